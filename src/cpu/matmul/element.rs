//! The element types that matrices can be multiplied in.

use half::{bf16, f16};

use super::batches::Operands;
use super::tiles::{self, Finish, Scaling};
use crate::compute::mat::{AnyMut, MatRef};
use crate::compute::real::Real;
use crate::tensor::Number;

/// An element of the inputs of a matrix product.
///
/// | Input | [`Sum`](Self::Sum) | [`Product`](Self::Product) |
/// |---|---|---|
/// | `f64` | `f64` | `f64` |
/// | `f32` | `f32` | `f32` |
/// | [`f16`](struct@f16), [`bf16`] | `f32` | the input's type |
/// | `i8` | `i32`, exact. A total that does not fit is refused | `i32` |
#[diagnostic::on_unimplemented(
    message = "matrices of `{Self}` cannot be multiplied",
    note = "cast to `f64`, `f32`, `f16`, `bf16` or `i8` first"
)]
pub trait MatmulElement: Number + Multiplied<<Self as MatmulElement>::Sum> {
    /// The type that products are added up in, and that of `alpha` and `beta`.
    type Sum: Number;
    /// The element of the tensor that [`matmul`](crate::tensor::Tensor::matmul) allocates.
    type Product: Number;
}

/// Seals [`MatmulElement`], and keeps the loops compiled in this crate.
pub trait Multiplied<Sum>: Number {
    /// What an unrolled product is summed in. `f32` is exact for so few products of `i8`s.
    type Unrolled: Real;

    fn multiply_if_simple(
        inputs: [MatRef<'_, Self>; 2],
        out: AnyMut<'_>,
        scaling: Scaling<Sum>,
    ) -> bool;
    fn multiply_matrices(operands: &mut Operands<'_>, finish: Finish<Sum>);
}

macro_rules! elements {
    ($($type:ident in $sum:ident or $unrolled:ident to $product:ident,)*) => {$(
        impl MatmulElement for $type {
            type Sum = $sum;
            type Product = $product;
        }

        impl Multiplied<$sum> for $type {
            type Unrolled = $unrolled;

            #[inline(never)]
            fn multiply_if_simple(inputs: [MatRef<'_, Self>; 2], out: AnyMut<'_>, scaling: Scaling<$sum>) -> bool {
                tiles::multiply_if_simple(inputs, out, scaling)
            }
            #[inline(never)]
            fn multiply_matrices(operands: &mut Operands<'_>, finish: Finish<$sum>) {
                tiles::multiply::<Self>(operands, finish);
            }
        }
    )*};
}

elements! {
    f64 in f64 or f64 to f64,
    f32 in f32 or f32 to f32,
    f16 in f32 or f32 to f16,
    bf16 in f32 or f32 to bf16,
    i8 in i32 or f32 to i32,
}
