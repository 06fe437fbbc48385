//! The natural logarithm on vectors of `f32`, without branches or tables.
//!
//! With `x = 2^n (1 + f)` and `s = f / (2 + f)`, `ln(x)` is `n ln 2 + 2 atanh(s)`, whose series is short.

use core::f32::consts::FRAC_1_SQRT_2;

use pulp::Simd;

/// `ln 2` in two parts. The first is so short that its product with `n` is exact.
const LN_2: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];
/// A float with this exponent counts in its low bits.
const COUNTER: f32 = (1 << 23) as f32;

/// The logarithm of each lane, within two units in the last place.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
    let is_tiny = simd.less_than_f32s(x, simd.splat_f32s(f32::MIN_POSITIVE));
    let normal = simd.select_f32s(is_tiny, simd.mul_f32s(x, simd.splat_f32s(COUNTER)), x);
    let bias = simd.select_f32s(
        is_tiny,
        simd.splat_f32s(COUNTER + 127.0 + 23.0),
        simd.splat_f32s(COUNTER + 127.0),
    );

    // Moving the bits up makes the exponent step at √2, not at 2.
    let least = FRAC_1_SQRT_2.to_bits();
    let moved = simd.splat_u32s(1_f32.to_bits() - least);
    let moved = simd.add_u32s(simd.transmute_u32s_f32s(normal), moved);
    let exponent = simd.wrapping_dyn_shr_u32s(moved, simd.splat_u32s(23));
    let exponent = simd.or_u32s(exponent, simd.splat_u32s(COUNTER.to_bits()));
    let n = simd.sub_f32s(simd.transmute_f32s_u32s(exponent), bias);
    let fraction = simd.and_u32s(moved, simd.splat_u32s((1 << 23) - 1));
    let fraction = simd.add_u32s(fraction, simd.splat_u32s(least));
    let f = simd.sub_f32s(simd.transmute_f32s_u32s(fraction), one);

    let s = simd.div_f32s(f, simd.add_f32s(f, simd.splat_f32s(2.0)));
    let (square, mut series) = (simd.mul_f32s(s, s), zero);
    for power in [9.0, 7.0, 5.0, 3.0] {
        series = simd.mul_f32s(square, simd.add_f32s(series, simd.splat_f32s(2.0 / power)));
    }
    // `2s` is `f - s f`, which keeps the exact `f` apart from all that is rounded.
    let low = simd.mul_f32s(n, simd.splat_f32s(LN_2[1]));
    let rest = simd.mul_add_e_f32s(s, simd.sub_f32s(series, f), low);
    let finite = simd.mul_add_e_f32s(n, simd.splat_f32s(LN_2[0]), simd.add_f32s(f, rest));

    let (infinity, nan) = (simd.splat_f32s(f32::INFINITY), simd.splat_f32s(f32::NAN));
    let positive = simd.select_f32s(simd.less_than_f32s(x, infinity), finite, infinity);
    let other = simd.select_f32s(simd.equal_f32s(x, zero), simd.neg_f32s(infinity), nan);
    simd.select_f32s(simd.greater_than_f32s(x, zero), positive, other)
}
