//! Floats of 8 and 4 bits, which the buffers hold as bytes.

use std::sync::LazyLock;

use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};

use super::cast::{Steps, round_floats};
use super::epilogue::each;
use crate::compute::lanes;
use crate::compute::mat::{MatMut, MatRef};
use crate::isa::{ElementType, Rounding};
use crate::tensor::{Fp8, Number};

/// The value of each code of a type.
pub(super) fn values(element: ElementType) -> &'static [f32; 256] {
    static TABLES: LazyLock<[[f32; 256]; 4]> = LazyLock::new(|| {
        let decoders: [fn(u8) -> f32; 4] = [
            |code| f8e4m3fn::from_bits(code).to_f32(),
            |code| f8e5m2::from_bits(code).to_f32(),
            |code| f4e2m1fn::from_bits(code & 0xf).to_f32(),
            |code| f8e8m0fnu::from_bits(code).to_f32(),
        ];
        decoders.map(|decode| core::array::from_fn(|code| decode(code as u8)))
    });
    match element {
        ElementType::Fp8E4M3 => &TABLES[0],
        ElementType::Fp8E5M2 => &TABLES[1],
        ElementType::Fp4E2M1 => &TABLES[2],
        _ => &TABLES[3],
    }
}

pub(super) fn widen(element: ElementType, from: MatRef<'_, u8>, to: MatMut<'_, f32>) {
    let values = values(element);
    map(from, to, |code| values[usize::from(code)]);
}

/// As [`widen`], with SIMD, for windows whose rows are contiguous.
pub(super) fn decode(element: ElementType, from: MatRef<'_, u8>, to: MatMut<'_, f32>) {
    match element {
        ElementType::Fp8E4M3 => lanes::map(from, to, |code| f8e4m3fn::from_bits(code).cast()),
        ElementType::Fp8E5M2 => lanes::map(from, to, |code| f8e5m2::from_bits(code).cast()),
        ElementType::ScaleE8M0 => lanes::map(from, to, |code| f8e8m0fnu::from_bits(code).cast()),
        _ => lanes::map(from, to, |code| {
            let (sign, size) = (u32::from(code & 8) << 28, u32::from(code & 7));
            // The codes above 1 are the exponent and the first bit of the fraction, counted from those of 0.5.
            let bits = 0.5_f32.to_bits() + if size > 1 { size << 22 } else { 0 };
            f32::from_bits(sign | if size > 0 { bits } else { 0 })
        }),
    }
}

/// Writes the code of the nearest value. fp4 has neither infinity nor NaN, so it always saturates, and NaN becomes 0.
pub(super) fn encode(
    element: ElementType,
    from: MatRef<'_, f32>,
    to: MatMut<'_, u8>,
    saturate: bool,
) {
    match element {
        ElementType::Fp8E4M3 => lanes::map(
            from,
            to,
            #[inline(always)]
            move |x| e4m3(x, saturate),
        ),
        ElementType::Fp8E5M2 => {
            let limit = if saturate { 57344.0 } else { f32::INFINITY };
            let bounded = move |x: f32| if x.abs() > limit { limit.copysign(x) } else { x };
            lanes::map(
                from,
                to,
                #[inline(always)]
                move |x| bounded(x).cast::<f8e5m2>().to_bits(),
            );
        }
        ElementType::ScaleE8M0 => {
            let overflows = move |x: f32| !saturate & (x >= 1.5 * power(127) as f32);
            lanes::map(
                from,
                to,
                #[inline(always)]
                move |x| if overflows(x) { f32::NAN } else { x }.cast::<f8e8m0fnu>().to_bits(),
            );
        }
        _ => lanes::map(
            from,
            to,
            #[inline(always)]
            move |x| {
                // The code is the number of midpoints below. Ties go to an even one.
                let size = x.abs();
                let passed = [
                    size > 0.25,
                    size >= 0.75,
                    size > 1.25,
                    size >= 1.75,
                    size > 2.5,
                    size >= 3.5,
                    size > 5.0,
                ];
                let sign = if x.is_nan() { 0 } else { x.to_bits() >> 28 & 8 };
                passed.iter().fold(sign, |code, &is_past| code + u32::from(is_past)) as u8
            },
        ),
    }
}

/// Rounds each value to one that [`encode`] leaves as it is, unless it is out of range.
pub(super) fn round(
    element: ElementType,
    values: &mut [f64],
    (rounding, saturate): (Rounding, bool),
) {
    let (fraction_bits, least, limit) = match element {
        ElementType::Fp8E4M3 => (3, -9, 448.0),
        ElementType::Fp8E5M2 => (2, -16, 57344.0),
        ElementType::Fp4E2M1 => (1, -1, 6.0),
        _ => {
            each(MatMut::of_row(values), |x, _| if x < 0.0 { f64::NAN } else { x });
            (0, -127, power(127))
        }
    };
    let steps = Steps { relative: power(-fraction_bits), least: power(least) };
    round_floats(values, steps, limit, rounding, saturate);
}

const fn power(exponent: i64) -> f64 {
    f64::from_bits((1023 + exponent).cast_unsigned() << 52)
}

/// e4m3 has no infinity, so what would round beyond its range saturates or becomes NaN.
#[inline(always)]
fn e4m3(value: f32, saturate: bool) -> u8 {
    if saturate | (value.abs() <= 464.0) { value } else { f32::NAN }.cast::<f8e4m3fn>().to_bits()
}

/// As [`encode`], for windows of any strides.
pub(super) fn to_e4m3(from: MatRef<'_, f32>, to: MatMut<'_, u8>, saturate: bool) {
    map(from, to, |value| e4m3(value, saturate));
}

fn map<A: Copy, B>(from: MatRef<'_, A>, mut to: MatMut<'_, B>, function: impl Fn(A) -> B) {
    for i in 0..from.rows() {
        (0..from.columns()).for_each(|j| *to.get_mut([i, j]) = function(*from.get([i, j])));
    }
}
