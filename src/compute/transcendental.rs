//! `tanh`, `erf`, the sigmoid, `sin` and `cos` on vectors of `f32`.
//!
//! The polynomials are minimax fits, lowest power first, whose errors are below 1e-8.

use core::f64::consts::{FRAC_1_PI, PI};
use core::slice;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::exp::exp;
use super::real::Real;

/// `tanh(x) / x - 1`, over `x²`, in `x²`, up to `x = 0.625`.
const TANH: [f32; 5] = [-0.333_332_8, 0.133_314_1, -0.053_737_14, 0.020_630_825, -0.005_695_813];
/// `sin(x) / x - 1`, over `x²`, in `x²`, up to `x = 1.65`.
const SIN: [f32; 5] =
    [-0.166_666_67, 0.008_333_349, -1.984_268_9e-4, 2.760_068e-6, -2.497_031_6e-8];
/// `erf(x) / x - 1` in `x²`, up to `x = 1`.
const ERF: [f32; 7] = [
    0.128_379_17,
    -0.376_126_26,
    0.112_835_79,
    -0.026_853_347,
    0.005_187_162,
    -7.997_853e-4,
    7.806_903e-5,
];
/// `ln(1 - erf(x))` in `x - 1`, from `x = 1` to 4, where `erf` rounds to 1.
const LN_ERFC: [f32; 8] = [
    -1.849_605_6,
    -2.638_962,
    -0.843_195_56,
    -0.041_069_444,
    0.008_822_193,
    -5.499_59e-4,
    -5.279_822e-4,
    1.487_124e-4,
];

/// Three floats that add up to π.
const PI_PARTS: [f32; 3] = [PI as f32, -8.742_278e-8, -3.430_249e-15];
/// Up to here those are exact enough.
const MOST_ANGLE: f32 = (1 << 20) as f32;
/// Adding this rounds to an integer, and leaves that in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// `1 / (1 + exp(-x))`. The power is never above 1, so small results keep their precision.
#[inline(always)]
pub fn sigmoid<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [S::f32s; N] {
    let (zero, one, mut powers) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0), x);
    for power in &mut powers {
        *power = simd.or_f32s(*power, simd.splat_f32s(-0.0));
    }
    let mut results = exp::<f32, S, N>(simd, powers);
    for k in 0..N {
        let numerator = simd.select_f32s(simd.less_than_f32s(x[k], zero), results[k], one);
        results[k] = simd.div_f32s(numerator, simd.add_f32s(results[k], one));
    }
    results
}

/// A polynomial near 0, and `1 - 2 / (exp(2x) + 1)` beyond.
#[inline(always)]
pub fn tanh<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [S::f32s; N] {
    let (one, two, mut doubled) = (simd.splat_f32s(1.0), simd.splat_f32s(2.0), x);
    for value in &mut doubled {
        // From here on the result is 1. A subnormal quotient would be slow.
        let bounded = f32::less_or(simd, simd.splat_f32s(10.0), simd.abs_f32s(*value));
        *value = simd.add_f32s(bounded, bounded);
    }
    let mut results = exp::<f32, S, N>(simd, doubled);
    for k in 0..N {
        let (size, square) = (simd.abs_f32s(x[k]), simd.mul_f32s(x[k], x[k]));
        let near = simd.mul_f32s(square, polynomial(simd, &TANH, square));
        let near = simd.mul_add_e_f32s(near, size, size);
        let far = simd.sub_f32s(one, simd.div_f32s(two, simd.add_f32s(results[k], one)));
        let is_near = simd.less_than_f32s(size, simd.splat_f32s(0.625));
        results[k] = times_sign(simd, simd.select_f32s(is_near, near, far), x[k]);
    }
    results
}

/// A polynomial near 0, and 1 less the exponential of another beyond.
#[inline(always)]
pub fn erf<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [S::f32s; N] {
    let (one, mut logarithms) = (simd.splat_f32s(1.0), x);
    for value in &mut logarithms {
        let bounded = f32::less_or(simd, simd.splat_f32s(4.0), simd.abs_f32s(*value));
        *value = polynomial(simd, &LN_ERFC, simd.sub_f32s(bounded, one));
    }
    let mut results = exp::<f32, S, N>(simd, logarithms);
    for k in 0..N {
        let size = simd.abs_f32s(x[k]);
        let near = polynomial(simd, &ERF, simd.mul_f32s(size, size));
        let (near, far) = (simd.mul_add_e_f32s(near, size, size), simd.sub_f32s(one, results[k]));
        let is_near = simd.less_than_f32s(size, one);
        results[k] = times_sign(simd, simd.select_f32s(is_near, near, far), x[k]);
    }
    results
}

/// The sine, or if `IS_COSINE` the cosine: `±sin(r)`, where `r` is the distance to the nearest zero of the function.
#[inline(always)]
pub fn sinusoid<S: Simd, const N: usize, const IS_COSINE: bool>(
    simd: S,
    x: [S::f32s; N],
) -> [S::f32s; N] {
    let (rounder, half) = (simd.splat_f32s(ROUNDER), simd.splat_f32s(0.5));
    let (mut results, mut largest) = (x, simd.splat_f32s(0.0));
    for k in 0..N {
        let (mut r, inverse) = (simd.abs_f32s(x[k]), simd.splat_f32s(FRAC_1_PI as f32));
        largest = f32::greater_or(simd, r, largest);
        let rounded = match IS_COSINE {
            true => simd.add_f32s(simd.mul_add_f32s(r, inverse, half), rounder),
            false => simd.mul_add_f32s(r, inverse, rounder),
        };
        let whole = simd.sub_f32s(rounded, rounder);
        let half_turns = if IS_COSINE { simd.sub_f32s(whole, half) } else { whole };
        for part in PI_PARTS {
            // These products must not be rounded, even where fusing them is slow.
            r = simd.mul_add_f32s(half_turns, simd.splat_f32s(-part), r);
        }
        let square = simd.mul_f32s(r, r);
        let sine = simd.mul_add_e_f32s(simd.mul_f32s(square, polynomial(simd, &SIN, square)), r, r);
        let parity =
            simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(31));
        let value = simd.xor_f32s(sine, simd.transmute_f32s_u32s(parity));
        results[k] = if IS_COSINE { value } else { times_sign(simd, value, x[k]) };
    }
    if cast_slice::<_, f32>(slice::from_ref(&largest))
        .iter()
        .fold(false, |any, &size| any | (size > MOST_ANGLE))
    {
        // Only these copies need an address, so the vectors can stay in registers.
        let (angles, mut mended) = (x, results);
        mend_huge(
            cast_slice(&angles),
            cast_slice_mut(&mut mended),
            if IS_COSINE { f64::cos } else { f64::sin },
        );
        return mended;
    }
    results
}

#[cold]
fn mend_huge(angles: &[f32], results: &mut [f32], function: fn(f64) -> f64) {
    for (result, &angle) in results.iter_mut().zip(angles) {
        if angle.abs() > MOST_ANGLE {
            *result = function(angle.into()) as f32;
        }
    }
}

#[inline(always)]
fn polynomial<S: Simd, const TERMS: usize>(
    simd: S,
    coefficients: &[f32; TERMS],
    x: S::f32s,
) -> S::f32s {
    let mut sum = simd.splat_f32s(coefficients[TERMS - 1]);
    for power in (0..TERMS - 1).rev() {
        sum = simd.mul_add_e_f32s(sum, x, simd.splat_f32s(coefficients[power]));
    }
    sum
}

/// `value`, negated where `of` is negative.
#[inline(always)]
fn times_sign<S: Simd>(simd: S, value: S::f32s, of: S::f32s) -> S::f32s {
    simd.xor_f32s(value, simd.and_f32s(of, simd.splat_f32s(-0.0)))
}
