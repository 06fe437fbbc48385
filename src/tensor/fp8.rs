//! Casts to and from the 8-bit floats. They have no branch, so loops over them vectorise.

use microfloat::{f8e4m3fn, f8e5m2, f8e8m0fnu};

use super::element::{Castable, Number, sealed::Conversion, to_odd_f32};

/// An 8-bit float: e4m3, e5m2, or the scale e8m0. Tensors store and cast these, but do no arithmetic on them.
///
/// A cast to one rounds once, to the nearest value, ties to even, and NaN stays NaN.
///
/// | Type | Too large a value becomes | Also |
/// |---|---|---|
/// | `f8e4m3fn` | ±448, as it has no infinity | |
/// | `f8e5m2` | Infinite | |
/// | `f8e8m0fnu` | 2¹²⁷ | Ties go up. Zero becomes 2⁻¹²⁷, and a negative number NaN |
///
/// ```
/// use tile_algebra::{microfloat::f8e4m3fn, prelude::*};
///
/// assert_eq!((-464.0_f32).cast::<f8e4m3fn>().cast::<i32>(), -448);
/// ```
pub trait Fp8: Castable {
    /// Converts to another type, by the rules of [`Number::cast`].
    #[must_use]
    #[inline(always)]
    fn cast<U: Castable>(self) -> U {
        self.to_number().cast()
    }
}

/// A signed format, with subnormals.
struct Format {
    fraction_bits: u32,
    bias: u32,
    /// The greatest magnitude that is no NaN.
    top: u32,
    /// Whether `top` is infinity.
    has_infinity: bool,
}

const E4M3: Format = Format { fraction_bits: 3, bias: 7, top: 0x7e, has_infinity: false };
const E5M2: Format = Format { fraction_bits: 2, bias: 15, top: 0x7c, has_infinity: true };

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const BIAS: u32 = 127;

impl Format {
    /// The least positive value, times `2^power`.
    #[inline(always)]
    fn least(&self, power: u32) -> f32 {
        f32::from_bits((BIAS + 1 + power - self.bias - self.fraction_bits) << FRACTION_BITS)
    }

    #[inline(always)]
    fn encode(&self, value: f32) -> u8 {
        let (dropped, magnitude) = (FRACTION_BITS - self.fraction_bits, value.abs());
        let bits = magnitude.to_bits();
        let rounded = (bits + (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
        let normal = rounded.wrapping_sub((BIAS - self.bias) << self.fraction_bits).min(self.top);
        // In this sum the last bit is worth the least value, so the addition rounds to a multiple of that.
        let anchor = self.least(FRACTION_BITS);
        let subnormal = (magnitude + anchor).to_bits().wrapping_sub(anchor.to_bits());
        let finite = if magnitude < self.least(self.fraction_bits) { subnormal } else { normal };
        (if value.is_nan() { 0x7f } else { finite } | (value.to_bits() >> 24 & 0x80)) as u8
    }

    #[inline(always)]
    fn decode(&self, code: u8) -> f32 {
        let (sign, code) = (u32::from(code & 0x80) << 24, u32::from(code & 0x7f));
        let normal =
            (code << (FRACTION_BITS - self.fraction_bits)) + ((BIAS - self.bias) << FRACTION_BITS);
        let subnormal = code.cast_signed() as f32 * self.least(0);
        let finite = if code >> self.fraction_bits == 0 { subnormal.to_bits() } else { normal };
        let number =
            if self.has_infinity && code == self.top { f32::INFINITY.to_bits() } else { finite };
        f32::from_bits(sign | if code > self.top { f32::NAN.to_bits() } else { number })
    }
}

/// The least scale, 2⁻¹²⁷, is a subnormal `f32`.
const LEAST_SCALE: u32 = 1 << (FRACTION_BITS - 1);

#[inline(always)]
fn encode_scale(value: f32) -> u8 {
    let bits = value.abs().to_bits();
    let exponent = ((bits + LEAST_SCALE) >> FRACTION_BITS).min(0xfe);
    let code = if bits < LEAST_SCALE + LEAST_SCALE / 2 { 0 } else { exponent };
    if value >= 0.0 { code as u8 } else { 0xff }
}

#[inline(always)]
fn decode_scale(code: u8) -> f32 {
    let power = f32::from_bits((u32::from(code) << FRACTION_BITS).max(LEAST_SCALE));
    if code == 0xff { f32::NAN } else { power }
}

macro_rules! fp8 {
    ($($type:ty: $encode:expr, $decode:expr;)*) => {$(
        impl Fp8 for $type {}
        #[diagnostic::do_not_recommend]
        impl Castable for $type {}

        impl Conversion for $type {
            const IS_NUMBER: bool = false;
            type Exact = f32;

            #[inline(always)]
            fn to_number(self) -> f32 {
                $decode(self.to_bits())
            }
            #[inline(always)]
            fn from_number<N: Number>(number: N) -> Self {
                Self::from_bits($encode(to_odd_f32(number)))
            }
        }
    )*};
}

fp8! {
    f8e4m3fn: |value| E4M3.encode(value), |code| E4M3.decode(code);
    f8e5m2: |value| E5M2.encode(value), |code| E5M2.decode(code);
    f8e8m0fnu: encode_scale, decode_scale;
}
