//! Which element types each unit of a core accepts.

use half::{bf16, f16};
#[cfg(feature = "fp8")]
use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};

use super::operand::VectorInput;
use super::{ElementType, Quantizer};
use crate::tensor::{Float, Number};

pub(super) mod sealed {
    pub trait Bits: bytemuck::Pod + Send + Sync {
        const TYPE: super::ElementType;

        fn raw_bits(self) -> u64;
    }
}

/// What an on-chip buffer can hold: any [`Element`], or packed fp4.
#[diagnostic::on_unimplemented(
    message = "a device cannot hold `{Self}`",
    note = "devices have no `f64`"
)]
pub trait Storable: sealed::Bits {}

/// What a device can copy out of an ordinary view: integers of 8 to 64 bits, `f16`, `bf16`, `f32`, [`Quantizer`], and,
/// with the `fp8` feature, e4m3, e5m2 and e8m0.
#[diagnostic::on_unimplemented(
    message = "a device cannot copy elements of type `{Self}`",
    note = "devices have no `f64`, and fp4 must be packed"
)]
pub trait Element: Storable {}

/// What L0A and L0B can hold: a [`MatrixInput`] or a [`ScaledInput`].
#[diagnostic::on_unimplemented(
    message = "the cube cannot multiply `{Self}`",
    note = "it takes `f32`, `f16`, `bf16`, `i8`, fp8 and block-scaled fp4"
)]
pub trait Factor: Storable {
    /// The type of its sums: `i32` for `i8`, and `f32` for the rest.
    type Accumulator: Sum;
}

/// What the cube multiplies without scales: `f32`, `f16`, `bf16`, `i8` and fp8.
#[diagnostic::on_unimplemented(
    message = "the cube cannot multiply `{Self}`",
    note = "it takes `f32`, `f16`, `bf16`, `i8` and fp8; fp4 needs scales"
)]
pub trait MatrixInput: Factor + Element {}

/// What the cube multiplies with MX block scales: fp8 and fp4.
#[diagnostic::on_unimplemented(
    message = "`{Self}` takes no block scales",
    note = "only fp8 and fp4 do"
)]
pub trait ScaledInput: Factor<Accumulator = f32> {}

/// A right factor that goes with the left factor `Lhs`: the same type, or the other kind of fp8.
#[diagnostic::on_unimplemented(message = "the cube cannot multiply `{Lhs}` by `{Self}`")]
pub trait Multiplies<Lhs>: Factor {}

/// What L0C holds: `f32` or `i32`.
#[diagnostic::on_unimplemented(message = "the cube sums in `f32` or `i32`, not in `{Self}`")]
pub trait Sum: VectorElement + Bias<Accumulator = Self> + CastFrom<Self> {}

/// What a sum can start from: `f16`, `bf16` or `f32` for `f32` sums, and `i32` for `i32` sums.
#[diagnostic::on_unimplemented(
    message = "a bias cannot be `{Self}`",
    note = "use `f32`, `f16`, `bf16` or `i32`"
)]
pub trait Bias: Element {
    /// What it becomes in the bias table.
    type Accumulator: Sum;
}

/// What a sum of type `S` can leave L0C as without quantisation: `f32` as `f32`, `f16` or `bf16`, and `i32` as itself.
#[diagnostic::on_unimplemented(
    message = "`{S}` sums cannot be stored as `{Self}` without quantisation",
    note = "`f32` casts to `f32`, `f16` or `bf16`, and `i32` stays `i32`"
)]
pub trait CastFrom<S>: Element {}

/// What a sum of type `S` can be quantised to: `i8`, `u8`, `f16` and `bf16`, and from `f32` also `f32` and fp8 e4m3.
#[diagnostic::on_unimplemented(message = "`{S}` sums cannot be quantised to `{Self}`")]
pub trait QuantizedFrom<S>: Element {}

/// What the vector unit casts: a [`VectorElement`] and, with the `fp8` feature, fp8, fp4 and e8m0.
#[diagnostic::on_unimplemented(message = "the vector unit cannot cast `{Self}`")]
pub trait VectorCast: Storable {}

/// What the vector unit computes with: `f32`, `f16`, `bf16`, and integers of 8 to 32 bits.
#[diagnostic::on_unimplemented(message = "the vector unit cannot compute with `{Self}`")]
pub trait VectorElement: Element + VectorCast + Number + VectorInput<Self> {}

/// What a tile in an [`Expr`](super::Expr) can hold, as `f32` has all its values: floats, and integers of 8 or 16 bits.
#[diagnostic::on_unimplemented(
    message = "an expression computes in `f32`, which lacks some values of `{Self}`",
    note = "`vector.cast` the tile first"
)]
pub trait ExprElement: VectorElement {}

/// A byte that holds two 4-bit integers: `i8` for signed ones, and `u8` for unsigned.
#[diagnostic::on_unimplemented(
    message = "4-bit integers are packed in `i8` or `u8`, not in `{Self}`"
)]
pub trait Int4Pair: VectorInteger + ExprElement {}

/// The floats among the [`VectorElement`]s: `f32`, `f16` and `bf16`. The cube multiplies them too, and sums in `f32`.
#[diagnostic::on_unimplemented(
    message = "this operation needs `f32`, `f16` or `bf16`, not `{Self}`"
)]
pub trait VectorFloat:
    ExprElement + Float + MatrixInput<Accumulator = f32> + CastFrom<f32>
{
}

/// The integers among the [`VectorElement`]s.
#[diagnostic::on_unimplemented(
    message = "this operation needs integers of 8 to 32 bits, not `{Self}`"
)]
pub trait VectorInteger: VectorElement {}

macro_rules! storable {
    ($bits:ident: $($type:ty => $name:ident),*) => {$(
        impl sealed::Bits for $type {
            const TYPE: ElementType = ElementType::$name;

            fn raw_bits(self) -> u64 {
                storable!(@$bits self)
            }
        }

        impl Storable for $type {}
    )*};
    (@integer $value:ident) => { $value as u64 };
    (@encoded $value:ident) => { $value.to_bits().into() };
}

macro_rules! implement {
    ($($trait:path $({ $item:item })? : $types:tt;)*) => { $(implement!(@each $trait, { $($item)? }, $types);)* };
    (@each $trait:path, $body:tt, [$($type:ty),*]) => {$(
        #[diagnostic::do_not_recommend]
        impl $trait for $type $body
    )*};
}

storable!(integer: i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64);
storable!(encoded: f16 => F16, bf16 => Bf16, f32 => F32, Quantizer => U64);

implement! {
    Element: [i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, Quantizer];
    Factor { type Accumulator = f32; }: [f16, bf16, f32];
    Factor { type Accumulator = i32; }: [i8];
    MatrixInput: [f16, bf16, f32, i8];
    Sum: [f32, i32];
    Bias { type Accumulator = f32; }: [f16, bf16, f32];
    Bias { type Accumulator = i32; }: [i32];
    CastFrom<f32>: [f16, bf16, f32];
    CastFrom<i32>: [i32];
    QuantizedFrom<f32>: [i8, u8, f16, bf16, f32];
    QuantizedFrom<i32>: [i8, u8, f16, bf16];
    VectorElement: [i8, u8, i16, u16, i32, u32, f16, bf16, f32];
    VectorCast: [i8, u8, i16, u16, i32, u32, f16, bf16, f32];
    ExprElement: [i8, u8, i16, u16, f16, bf16, f32];
    Int4Pair: [i8, u8];
    VectorFloat: [f16, bf16, f32];
    VectorInteger: [i8, u8, i16, u16, i32, u32];
}

impl<T: Factor> Multiplies<T> for T {}

#[cfg(feature = "fp8")]
storable!(encoded: f8e4m3fn => Fp8E4M3, f8e5m2 => Fp8E5M2, f8e8m0fnu => ScaleE8M0, f4e2m1fn => Fp4E2M1);

#[cfg(feature = "fp8")]
implement! {
    Element: [f8e4m3fn, f8e5m2, f8e8m0fnu];
    Factor { type Accumulator = f32; }: [f8e4m3fn, f8e5m2, f4e2m1fn];
    MatrixInput: [f8e4m3fn, f8e5m2];
    ScaledInput: [f8e4m3fn, f8e5m2, f4e2m1fn];
    Multiplies<f8e4m3fn>: [f8e5m2];
    Multiplies<f8e5m2>: [f8e4m3fn];
    QuantizedFrom<f32>: [f8e4m3fn];
    VectorCast: [f8e4m3fn, f8e5m2, f8e8m0fnu, f4e2m1fn];
}
