//! The exponential function on vectors, without branches or tables.
//!
//! With `x = n ln 2 + r` and `|r| <= ln(2) / 2`, `exp(x)` is `2^n` times a polynomial in `r`.

use core::f64::consts::{LN_2, LOG2_E};
use core::slice;

use bytemuck::{cast, cast_slice_mut};
use pulp::Simd;

use super::real::{Real, Vector, map_lanes};
use crate::tensor::Number;

/// What the exponential needs to know of a float.
struct Precision {
    fraction_bits: u32,
    bias: u32,
    /// `ln 2` in two parts. The first is so short that its product with `n` is exact.
    ln_2: [f64; 2],
    /// Lowest power first.
    polynomial: &'static [f64],
    /// One that may be shorter and less exact.
    quick_polynomial: &'static [f64],
}

const SINGLE: Precision = Precision {
    fraction_bits: 23,
    bias: 127,
    ln_2: [0.693_145_751_953_125, 1.428_606_8e-6],
    // Minimax fits, with relative errors of 3.1e-9 and 9.2e-8.
    polynomial: &[1.0, 1.0, 0.499_999_94, 0.166_665_2, 0.041_668_39, 0.008_368_745, 0.001_381_454],
    quick_polynomial: &[1.0, 0.999_999_7, 0.499_991_48, 0.166_676_39, 0.041_898_16, 0.008_290_272],
};

const DOUBLE: Precision = Precision {
    fraction_bits: 52,
    bias: 1023,
    ln_2: [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10],
    polynomial: &TAYLOR,
    quick_polynomial: &TAYLOR,
};

const TAYLOR: [f64; 14] = {
    let (mut taylor, mut power) = ([1.0; 14], 1);
    while power < taylor.len() {
        taylor[power] = taylor[power - 1] / power as f64;
        power += 1;
    }
    taylor
};

const fn precision<F>() -> Precision {
    if size_of::<F>() == 4 { SINGLE } else { DOUBLE }
}

/// The exponential of each lane, within two units in the last place, subnormal results included.
///
/// One exponential is a long chain of steps, so `N` vectors advance together.
#[inline(always)]
pub fn exp<F: Real, S: Simd, const N: usize>(
    simd: S,
    mut x: [Vector<F, S>; N],
) -> [Vector<F, S>; N] {
    let Precision { fraction_bits, bias, ln_2, polynomial, .. } = const { precision::<F>() };
    // Beyond this the result is 0 or infinite.
    let limit = f64::from(bias + 2 * fraction_bits) * LN_2;
    let (lowest, highest) = (splat::<F, S>(simd, -limit), splat::<F, S>(simd, limit));
    // Adding this rounds to an integer, and leaves that plus twice the bias in the low bits.
    let rounder = splat::<F, S>(simd, ((3_u64 << (fraction_bits - 1)) + 2 * bias as u64) as f64);
    let (high, low) = (splat::<F, S>(simd, -ln_2[0]), splat::<F, S>(simd, -ln_2[1]));
    let log2_e = splat::<F, S>(simd, LOG2_E);

    let mut rounded = x;
    for k in 0..N {
        let bounded = F::less_or(simd, highest, F::greater_or(simd, lowest, x[k]));
        rounded[k] = F::fma(simd, bounded, log2_e, rounder);
        let n = F::sub_lanes(simd, rounded[k], rounder);
        x[k] = F::fma(simd, n, low, F::fma(simd, n, high, bounded));
    }
    let mut sum = horner::<F, S, N>(simd, polynomial, x);
    for k in 0..N {
        let [half, other] = halves::<F, S>(simd, rounded[k]);
        sum[k] = F::mul_lanes(simd, F::mul_lanes(simd, sum[k], half), other);
    }
    sum
}

/// As [`exp`], for no argument above 0. It is cheaper and a little less exact, and a subnormal result may come out as 0.
#[inline(always)]
pub fn exp_of_negative<F: Real, S: Simd, const N: usize>(
    simd: S,
    mut x: [Vector<F, S>; N],
) -> [Vector<F, S>; N] {
    let Precision { fraction_bits, bias, ln_2, quick_polynomial, .. } = const { precision::<F>() };
    // Here the exponent field of `2^n` comes out as 0, and so does the result.
    let lowest = splat::<F, S>(simd, -f64::from(bias) * LN_2);
    let rounder = splat::<F, S>(simd, ((3_u64 << (fraction_bits - 1)) + bias as u64) as f64);

    let mut rounded = x;
    for k in 0..N {
        let bounded = F::greater_or(simd, lowest, x[k]);
        rounded[k] = F::fma(simd, bounded, splat::<F, S>(simd, LOG2_E), rounder);
        let n = F::sub_lanes(simd, rounded[k], rounder);
        // Only a fused product with the whole of `ln 2` is exact enough.
        x[k] = if S::IS_SCALAR {
            let high = F::fma(simd, n, splat::<F, S>(simd, -ln_2[0]), bounded);
            F::fma(simd, n, splat::<F, S>(simd, -ln_2[1]), high)
        } else {
            F::fma(simd, n, splat::<F, S>(simd, -LN_2), bounded)
        };
    }
    let mut sum = horner::<F, S, N>(simd, quick_polynomial, x);
    for k in 0..N {
        sum[k] = F::mul_lanes(simd, sum[k], as_exponent::<F, S>(simd, rounded[k]));
    }
    sum
}

/// Sets `to` to the [`exp`] of `from`, which is as long.
#[inline(always)]
pub fn exp_slice<F: Real, S: Simd>(simd: S, from: &[F], to: &mut [F]) {
    map_lanes(
        simd,
        from,
        to,
        F::zero(),
        #[inline(always)]
        |_, values| exp::<F, S, 4>(simd, values),
    );
}

#[inline(always)]
fn horner<F: Real, S: Simd, const N: usize>(
    simd: S,
    polynomial: &[f64],
    x: [Vector<F, S>; N],
) -> [Vector<F, S>; N] {
    let mut power = polynomial.len() - 1;
    let mut sum = [splat::<F, S>(simd, polynomial[power]); N];
    while power > 0 {
        power -= 1;
        let coefficient = splat::<F, S>(simd, polynomial[power]);
        for k in 0..N {
            sum[k] = F::fma(simd, sum[k], x[k], coefficient);
        }
    }
    sum
}

/// Shifts the low bits of each lane into its exponent field.
#[inline(always)]
fn as_exponent<F: Real, S: Simd>(simd: S, mut bits: Vector<F, S>) -> Vector<F, S> {
    if const { size_of::<F>() == 4 } {
        return cast(simd.wrapping_dyn_shl_u32s(cast(bits), simd.splat_u32s(SINGLE.fraction_bits)));
    }
    for lane in cast_slice_mut::<_, u64>(slice::from_mut(&mut bits)) {
        *lane <<= DOUBLE.fraction_bits;
    }
    bits
}

#[inline(always)]
fn splat<F: Real, S: Simd>(simd: S, value: f64) -> Vector<F, S> {
    F::splat(simd, value.cast())
}

/// Two factors of `2^n`, which itself may not be representable. The shifts drop the rounder's high bits.
#[inline(always)]
fn halves<F: Real, S: Simd>(simd: S, rounded: Vector<F, S>) -> [Vector<F, S>; 2] {
    if const { size_of::<F>() == 4 } {
        let (both, places) = (cast(rounded), simd.splat_u32s(SINGLE.fraction_bits));
        let half = simd.wrapping_dyn_shr_u32s(both, simd.splat_u32s(1));
        let other = simd.sub_u32s(both, half);
        return [
            cast(simd.wrapping_dyn_shl_u32s(half, places)),
            cast(simd.wrapping_dyn_shl_u32s(other, places)),
        ];
    }
    // `pulp` has no shifts of 64-bit lanes.
    let (mut half, mut other) = (rounded, rounded);
    for both in cast_slice_mut::<_, u64>(slice::from_mut(&mut half)) {
        *both = (*both >> 1) << DOUBLE.fraction_bits;
    }
    for both in cast_slice_mut::<_, u64>(slice::from_mut(&mut other)) {
        *both = (*both - (*both >> 1)) << DOUBLE.fraction_bits;
    }
    [half, other]
}
