//! The exponential function without branches or tables, so that loops over it vectorise.
//!
//! With `x = n ln 2 + r` and `|r| <= ln(2) / 2`, `exp(x)` is `2^n` times a polynomial in `r`. The
//! level `S` only decides on fused multiply-adds, which are slow where the processor has none.

use core::mem::MaybeUninit;

use pulp::Simd;

use crate::tensor::Number;
use crate::tensor::element::sealed::Kind;

/// Any argument. Within two units in the last place, subnormal results included.
pub(crate) const ANY: bool = false;
/// No argument above 0. Cheaper, a little less exact, and a subnormal result may come out as 0.
pub(crate) const NEGATIVE: bool = true;

/// Writes `exp(argument(i))` to each `to[i]`, and asks `argument` for no other index.
/// `DOMAIN` is [`ANY`] or [`NEGATIVE`].
#[inline(always)]
pub(crate) fn write_exponentials<T: Number, S: Simd, const DOMAIN: bool>(
    to: &mut [MaybeUninit<T>],
    argument: impl Fn(usize) -> T,
) {
    // One exponential is a long chain of steps, so four quarters of the run advance together.
    let quarter = to.len() / 64 * 16;
    let (a, rest) = to.split_at_mut(quarter);
    let (b, rest) = rest.split_at_mut(quarter);
    let (c, rest) = rest.split_at_mut(quarter);
    let (d, rest) = rest.split_at_mut(quarter);
    for index in 0..quarter {
        let at = |part: usize| argument(part * quarter + index);
        let results = exp::<T, S, DOMAIN, 4>([at(0), at(1), at(2), at(3)]);
        a[index].write(results[0]);
        b[index].write(results[1]);
        c[index].write(results[2]);
        d[index].write(results[3]);
    }
    for (index, place) in rest.iter_mut().enumerate() {
        place.write(exp::<T, S, DOMAIN, 1>([argument(4 * quarter + index)])[0]);
    }
}

/// The exponential of each of `x`. They advance together.
#[inline(always)]
pub(super) fn exp<T: Number, S: Simd, const DOMAIN: bool, const N: usize>(x: [T; N]) -> [T; N] {
    if const { matches!(T::KIND, Kind::F64) } {
        cast_each(double::exp::<S, DOMAIN, N>(cast_each(x)))
    } else {
        cast_each(single::exp::<S, DOMAIN, N>(cast_each(x)))
    }
}

#[inline(always)]
fn cast_each<A: Number, U: Number, const N: usize>(values: [A; N]) -> [U; N] {
    let mut results = [U::zero(); N];
    for index in 0..N {
        results[index] = values[index].cast();
    }
    results
}

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut all, mut power) = ([1.0; 14], 1);
    while power < all.len() {
        all[power] = all[power - 1] / power as f64;
        power += 1;
    }
    all
};

/// Minimax fits, lowest power first. Their relative errors are 3.1e-9 and 9.2e-8.
const SINGLE_EXACT: [f32; 7] =
    [1.0, 1.0, 0.499_999_94, 0.166_665_2, 0.041_668_39, 0.008_368_745, 0.001_381_454];
const SINGLE_QUICK: [f32; 6] =
    [1.0, 0.999_999_7, 0.499_991_48, 0.166_676_39, 0.041_898_16, 0.008_290_272];

macro_rules! precisions {
    ($($module:ident: $float:ident, $bits:ident, $exact:ident, $quick:ident, $high:literal + $low:literal;)*) => {$(
        mod $module {
            use core::$float::consts::{LN_2, LOG2_E};

            use super::{NEGATIVE, Simd};

            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: $bits = $float::MAX_EXP as $bits - 1;
            /// Adding this rounds to an integer, and leaves that plus the bias in the low bits.
            const ROUNDER: $float = ((3 << (FRACTION_BITS - 1)) + BIAS) as $float;
            /// Beyond this the result is 0 or infinite.
            const LIMIT: $float = (BIAS + 2 * FRACTION_BITS as $bits) as $float * LN_2;
            /// Here the exponent field of `2^n` comes out as 0, and so does the result.
            const FLOOR: $float = -(BIAS as $float) * LN_2;

            #[inline(always)]
            fn mul_add<S: Simd>(a: $float, b: $float, c: $float) -> $float {
                if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
            }

            /// NaN passes through.
            #[inline(always)]
            fn bounded<const DOMAIN: bool>(x: $float) -> $float {
                match DOMAIN {
                    NEGATIVE => if x < FLOOR { FLOOR } else { x },
                    _ => x.clamp(-LIMIT, LIMIT),
                }
            }

            /// `x - n ln 2`. The first part of ln 2 is so short that its product is exact.
            #[inline(always)]
            fn remainder<S: Simd, const DOMAIN: bool>(x: $float, n: $float) -> $float {
                if DOMAIN == NEGATIVE && !S::IS_SCALAR {
                    return n.mul_add(-LN_2, x);
                }
                mul_add::<S>(n, -$low, mul_add::<S>(n, -$high, x))
            }

            /// `fraction * 2^n`, given `n + ROUNDER`.
            #[inline(always)]
            fn scaled<const DOMAIN: bool>(fraction: $float, rounded: $float) -> $float {
                if DOMAIN == NEGATIVE {
                    return fraction * $float::from_bits(rounded.to_bits() << FRACTION_BITS);
                }
                // `2^n` may not be representable, but its two halves are.
                let both = rounded.to_bits().wrapping_sub(ROUNDER.to_bits() - 2 * BIAS);
                let (half, other) = (both >> 1, both - (both >> 1));
                fraction
                    * $float::from_bits(half << FRACTION_BITS)
                    * $float::from_bits(other << FRACTION_BITS)
            }

            #[inline(always)]
            pub fn exp<S: Simd, const DOMAIN: bool, const N: usize>(mut x: [$float; N]) -> [$float; N] {
                let terms: &[$float] = if DOMAIN == NEGATIVE { &super::$quick } else { &super::$exact };
                let mut power = terms.len() - 1;
                let (mut rounded, mut sum) = ([0.0; N], [terms[power]; N]);
                for k in 0..N {
                    x[k] = bounded::<DOMAIN>(x[k]);
                    rounded[k] = mul_add::<S>(x[k], LOG2_E, ROUNDER);
                }
                for k in 0..N {
                    x[k] = remainder::<S, DOMAIN>(x[k], rounded[k] - ROUNDER);
                }
                while power > 0 {
                    power -= 1;
                    for k in 0..N {
                        sum[k] = mul_add::<S>(sum[k], x[k], terms[power]);
                    }
                }
                for k in 0..N {
                    sum[k] = scaled::<DOMAIN>(sum[k], rounded[k]);
                }
                sum
            }
        }
    )*};
}

precisions! {
    single: f32, u32, SINGLE_EXACT, SINGLE_QUICK, 0.693_145_75 + 1.428_606_8e-6;
    double: f64, u64, INVERSE_FACTORIALS, INVERSE_FACTORIALS,
        0.693_147_180_369_123_8 + 1.908_214_929_270_587_7e-10;
}
