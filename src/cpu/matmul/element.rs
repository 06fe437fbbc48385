//! The element types that matrices can be multiplied in.

use half::{bf16, f16};

use super::blocked::multiply;
use super::product::Operands;
use super::real::Widen;
use super::sum::Finish;
use crate::tensor::Number;

/// An element of the inputs of a matrix product.
///
/// | Input | [`Sum`](Self::Sum) | [`Product`](Self::Product) |
/// |---|---|---|
/// | `f64` | `f64` | `f64` |
/// | `f32` | `f32` | `f32` |
/// | [`f16`](struct@f16), [`bf16`] | `f32` | the input's type |
/// | `i8` | `i32`, exact, and wrapping on overflow | `i32` |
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
pub trait Multiplied<Sum>: Widen {
    /// # Safety
    /// The inputs must hold `Self`, and the output the type that `finish` was made for.
    unsafe fn multiply_matrices(operands: &mut Operands, finish: Finish<Sum>);
}

macro_rules! elements {
    ($($type:ident in $sum:ident to $product:ident,)*) => {$(
        impl MatmulElement for $type {
            type Sum = $sum;
            type Product = $product;
        }

        impl Multiplied<$sum> for $type {
            #[inline(never)]
            unsafe fn multiply_matrices(operands: &mut Operands, finish: Finish<$sum>) {
                // SAFETY: the caller's promise.
                unsafe { multiply::<$type, $sum>(operands, finish) }
            }
        }
    )*};
}

elements! {
    f64 in f64 to f64,
    f32 in f32 to f32,
    f16 in f32 to f16,
    bf16 in f32 to bf16,
    i8 in i32 to i32,
}
