//! Element types and the casts between them.

use core::fmt::{Debug, Display};

use half::{bf16, f16};

/// An element that tensors can do arithmetic on: `f64`, `f32`, [`f16`](struct@f16), [`bf16`], and
/// the signed and unsigned integers of 8 to 64 bits.
///
/// Elementwise arithmetic on integer tensors wraps on overflow, in debug and release builds alike. A reduction never does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that tensors compute with",
    note = "use `f64`, `f32`, `f16`, `bf16`, or an integer of 8 to 64 bits"
)]
pub trait Number:
    sealed::Arithmetic
    + num_traits::NumAssign
    + num_traits::Bounded
    + bytemuck::Pod
    + super::Recastable
    + PartialOrd
    + Default
    + Debug
    + Display
    + Send
    + Sync
{
    /// Converts to another number type. `Fp8` has the rules of the 8-bit floats.
    ///
    /// | To | Rule |
    /// |---|---|
    /// | a float | Rounds once, to the nearest value, ties to even. Too large a value becomes infinite. NaN stays NaN. |
    /// | an integer | Drops the fraction, then saturates: a cast never wraps. NaN becomes 0. |
    ///
    /// ```
    /// use tile_algebra::{f16, tensor::Number};
    ///
    /// assert_eq!(300_i32.cast::<u8>(), 255);
    /// assert_eq!((-2.9_f32).cast::<i8>(), -2);
    /// assert_eq!(1e6_f64.cast::<f16>(), f16::INFINITY);
    /// ```
    #[must_use]
    #[inline(always)]
    fn cast<U: Castable>(self) -> U {
        U::from_number(self)
    }
}

/// What a cast takes and gives: a [`Number`] or, with the `fp8` feature, an 8-bit float (`Fp8`).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that tensors can cast",
    note = "use `f64`, `f32`, `f16`, `bf16`, an fp8 type, or an integer of 8 to 64 bits"
)]
pub trait Castable: sealed::Conversion {}

#[diagnostic::do_not_recommend]
impl<T: Number> Castable for T {}

impl<T: Number> sealed::Conversion for T {
    const IS_NUMBER: bool = true;
    type Exact = T;

    #[inline(always)]
    fn to_number(self) -> T {
        self
    }
    #[inline(always)]
    fn from_number<N: Number>(number: N) -> T {
        number.convert()
    }
}

/// A floating-point [`Number`]: `f64`, `f32`, [`f16`](struct@f16) or [`bf16`].
///
/// Operations on the two 16-bit types compute in `f32` and round their result once.
#[diagnostic::on_unimplemented(
    message = "this operation needs floating-point elements, not `{Self}`",
    note = "cast to `f64`, `f32`, `f16` or `bf16` first"
)]
pub trait Float: Number + num_traits::Float {}

pub(crate) mod sealed {
    use super::Number;

    /// Names a [`Number`] type at run time, so that a kernel can be compiled once, in this crate.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Kind {
        F64,
        F32,
        F16,
        Bf16,
        I8,
        I16,
        I32,
        I64,
        U8,
        U16,
        U32,
        U64,
    }

    /// A cast is a detour through a [`Number`].
    pub trait Conversion: bytemuck::Pod + Send + Sync {
        /// Whether `Exact` is `Self`.
        const IS_NUMBER: bool;
        /// A type that has every value of this one.
        type Exact: Number;

        fn to_number(self) -> Self::Exact;
        fn from_number<N: Number>(number: N) -> Self;
    }

    /// What the backends need of a number. Unsafe code believes that `KIND` names `Self`.
    pub trait Arithmetic: Copy + 'static {
        const KIND: Kind;
        /// The type's name in Rust.
        const TYPE_NAME: &'static str;
        const IS_FLOAT: bool;
        /// The identity of `max`: minus infinity, or the least integer.
        const LOWEST: Self;
        /// The identity of `min`: infinity, or the greatest integer.
        const HIGHEST: Self;

        /// The type that arithmetic runs in: `f32` for the 16-bit floats, else `Self`.
        type Working: Number;
        /// The type that long sums run in: `f64` for floats, else `Self`.
        type Total: Number;
        /// An integer that sorts as the number does, with `-0.0` below `0.0` and any NaN on top.
        type Key: Number + Ord;

        fn sort_key(self) -> Self::Key;
        fn from_sort_key(key: Self::Key) -> Self;
        /// Reverses the order of numbers, and is its own inverse.
        fn mirrored(self) -> Self;

        fn convert<U: Number>(self) -> U;
        fn convert_f64(value: f64) -> Self;
        fn convert_f32(value: f32) -> Self;
        fn convert_i64(value: i64) -> Self;
        fn convert_u64(value: u64) -> Self;

        // Integers wrap, and dividing one by zero gives zero, so that none of these panics.
        fn add_wrapping(self, other: Self) -> Self;
        fn sub_wrapping(self, other: Self) -> Self;
        fn mul_wrapping(self, other: Self) -> Self;
        fn div_wrapping(self, other: Self) -> Self;
        fn neg_wrapping(self) -> Self;
        /// `self * factor + addend`, fused in the working type.
        fn mul_add_wrapping(self, factor: Self, addend: Self) -> Self;
    }
}

use sealed::{Arithmetic, Kind};

/// Defines methods that are always inlined, as the loops around them only vectorise if they are.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

macro_rules! integers {
    ($($type:ident $kind:ident $convert:ident,)*) => {$(
        impl Number for $type {}

        impl Arithmetic for $type {
            const KIND: Kind = Kind::$kind;
            const TYPE_NAME: &'static str = stringify!($type);
            const IS_FLOAT: bool = false;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
            type Working = Self;
            type Total = Self;
            type Key = Self;

            inlined! {
                fn sort_key(self) -> Self { self }
                fn from_sort_key(key: Self) -> Self { key }
                fn mirrored(self) -> Self { !self }
                fn convert<U: Number>(self) -> U { U::$convert(self.into()) }
                fn convert_f64(value: f64) -> Self { value as Self }
                fn convert_f32(value: f32) -> Self { value as Self }
                fn convert_i64(value: i64) -> Self {
                    let highest = i64::try_from(Self::MAX).unwrap_or(i64::MAX);
                    value.clamp(Self::MIN as i64, highest) as Self
                }
                fn convert_u64(value: u64) -> Self { value.min(Self::MAX as u64) as Self }
                fn add_wrapping(self, other: Self) -> Self { self.wrapping_add(other) }
                fn sub_wrapping(self, other: Self) -> Self { self.wrapping_sub(other) }
                fn mul_wrapping(self, other: Self) -> Self { self.wrapping_mul(other) }
                fn div_wrapping(self, other: Self) -> Self {
                    if other == 0 { 0 } else { self.wrapping_div(other) }
                }
                fn neg_wrapping(self) -> Self { self.wrapping_neg() }
                fn mul_add_wrapping(self, factor: Self, addend: Self) -> Self {
                    self.mul_wrapping(factor).add_wrapping(addend)
                }
            }
        }
    )*};
}

integers! {
    i8 I8 convert_i64, i16 I16 convert_i64, i32 I32 convert_i64, i64 I64 convert_i64,
    u8 U8 convert_u64, u16 U16 convert_u64, u32 U32 convert_u64, u64 U64 convert_u64,
}

macro_rules! floats {
    ($($type:ident $kind:ident in $working:ident, key $key:ident { $($conversions:item)* })*) => {$(
        impl Number for $type {}
        impl Float for $type {}

        impl Arithmetic for $type {
            const KIND: Kind = Kind::$kind;
            const TYPE_NAME: &'static str = stringify!($type);
            const IS_FLOAT: bool = true;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;
            type Working = $working;
            type Total = f64;
            type Key = $key;

            inlined! {
                $($conversions)*
                // Flipping a negative number's magnitude sorts the bits. The subtraction then
                // wraps the negative NaNs, one for each nonzero fraction, round to the top.
                fn sort_key(self) -> $key {
                    let bits = self.to_bits().cast_signed();
                    let sorted = bits ^ ((bits >> ($key::BITS - 1)) & $key::MAX);
                    sorted.wrapping_sub((1 << (Self::MANTISSA_DIGITS - 1)) - 1)
                }
                fn from_sort_key(key: $key) -> Self {
                    let sorted = key.wrapping_add((1 << (Self::MANTISSA_DIGITS - 1)) - 1);
                    let bits = sorted ^ ((sorted >> ($key::BITS - 1)) & $key::MAX);
                    Self::from_bits(bits.cast_unsigned())
                }
                fn mirrored(self) -> Self { -self }
                fn add_wrapping(self, other: Self) -> Self { self + other }
                fn sub_wrapping(self, other: Self) -> Self { self - other }
                fn mul_wrapping(self, other: Self) -> Self { self * other }
                fn div_wrapping(self, other: Self) -> Self { self / other }
                fn neg_wrapping(self) -> Self { -self }
                fn mul_add_wrapping(self, factor: Self, addend: Self) -> Self {
                    num_traits::Float::mul_add(self.cast::<$working>(), factor.cast(), addend.cast())
                        .cast()
                }
            }
        }
    )*};
}

floats! {
    f64 F64 in f64, key i64 {
        fn convert<U: Number>(self) -> U { U::convert_f64(self) }
        fn convert_f64(value: f64) -> Self { value }
        fn convert_f32(value: f32) -> Self { value.into() }
        fn convert_i64(value: i64) -> Self { value as Self }
        fn convert_u64(value: u64) -> Self { value as Self }
    }
    f32 F32 in f32, key i32 {
        fn convert<U: Number>(self) -> U { U::convert_f32(self) }
        fn convert_f64(value: f64) -> Self { value as Self }
        fn convert_f32(value: f32) -> Self { value }
        fn convert_i64(value: i64) -> Self { value as Self }
        fn convert_u64(value: u64) -> Self { value as Self }
    }
    f16 F16 in f32, key i16 {
        fn convert<U: Number>(self) -> U { U::convert_f32(self.to_f32()) }
        fn convert_f64(value: f64) -> Self { Self::convert_f32(narrow_to_odd(value)) }
        fn convert_f32(value: f32) -> Self { Self::from_f32(value) }
        // Whatever `f32` has to round is far beyond the range of `f16`.
        fn convert_i64(value: i64) -> Self { Self::convert_f32(value as f32) }
        fn convert_u64(value: u64) -> Self { Self::convert_f32(value as f32) }
    }
    bf16 Bf16 in f32, key i16 {
        fn convert<U: Number>(self) -> U {
            U::convert_f32(f32::from_bits(u32::from(self.to_bits()) << 16))
        }
        fn convert_f64(value: f64) -> Self { Self::convert_f32(narrow_to_odd(value)) }
        // Unlike `bf16::from_f32`, this has no branch, so it vectorises.
        fn convert_f32(value: f32) -> Self {
            let bits = value.to_bits();
            let rounded = bits.wrapping_add(0x7fff + ((bits >> 16) & 1));
            let quiet_nan = bits | 0x0040_0000;
            Self::from_bits((if value.is_nan() { quiet_nan } else { rounded } >> 16) as u16)
        }
        fn convert_i64(value: i64) -> Self {
            let magnitude = Self::convert_u64(value.unsigned_abs());
            if value < 0 { -magnitude } else { magnitude }
        }
        fn convert_u64(value: u64) -> Self { Self::convert_f32(integer_to_odd(value)) }
    }
}

/// Rounds an inexact value to its neighbour with an odd last bit. A second, coarser rounding then
/// gives what a single one would have, which the conversions of `half` do not promise.
#[inline(always)]
pub(crate) fn narrow_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let rounded_away = f64::from(nearest).abs() > value.abs();
    let inexact = f64::from(nearest) != value;
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away)) | u32::from(inexact))
}

/// As [`narrow_to_odd`], for an integer.
#[inline(always)]
fn integer_to_odd(value: u64) -> f32 {
    let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let inexact = value & ((1 << dropped) - 1) != 0;
    (((value >> dropped) | u64::from(inexact)) << dropped) as f32
}

/// As [`narrow_to_odd`], for any number.
#[cfg(feature = "fp8")]
#[inline(always)]
pub(super) fn to_odd_f32<N: Number>(number: N) -> f32 {
    match N::KIND {
        Kind::F64 | Kind::I32 | Kind::U32 => narrow_to_odd(number.cast()),
        Kind::I64 => integer_to_odd(number.cast::<i64>().unsigned_abs()).copysign(number.cast()),
        Kind::U64 => integer_to_odd(number.cast()),
        _ => number.cast(),
    }
}
