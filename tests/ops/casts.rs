//! The rules of casts, and the bulk conversions against the single ones.

use tile_algebra::prelude::*;

use crate::samples::*;

#[test]
fn integers_saturate_and_floats_truncate() {
    assert_eq!([300, -300, -1].map(i32::cast::<i8>), [127, -128, -1]);
    assert_eq!([-1, i64::MAX].map(i64::cast::<u64>), [0, i64::MAX as u64]);
    assert_eq!(u64::MAX.cast::<i64>(), i64::MAX);
    assert_eq!([f32::NAN, -0.9, 255.9, f32::INFINITY].map(f32::cast::<u8>), [0, 0, 255, 255]);
    assert_eq!(((1_i64 << 53) + 1).cast::<u64>(), (1 << 53) + 1);
}

#[test]
fn narrow_floats_are_rounded_once() {
    // Each is just above a tie, by less than `f32` can hold.
    let tiny = 2_f64.powi(-40);
    assert_eq!((1.0 + 2_f64.powi(-11) + tiny).cast::<f16>(), f16::ONE + f16::EPSILON);
    assert_eq!((1.0 + 2_f64.powi(-8) + tiny).cast::<bf16>(), bf16::ONE + bf16::EPSILON);
    assert_eq!(
        (-(1_i64 << 40) - (1 << 32) - 1).cast::<bf16>().cast::<i64>(),
        -(1 << 40) - (1 << 33)
    );
    assert_eq!((1.0 + 2_f64.powi(-11)).cast::<f16>(), f16::ONE);
    assert_eq!([1e300, -1e-300].map(|x: f64| x.cast::<bf16>().to_bits()), [0x7f80, 0x8000]);
    assert!(f64::NAN.cast::<f16>().is_nan() && f32::from_bits(0x7f80_0001).cast::<bf16>().is_nan());
}

#[test]
fn bulk_casts_agree_with_half() {
    let halves: Vec<f16> =
        (0..=u16::MAX).step_by(7).map(f16::from_bits).filter(|x| !x.is_nan()).collect();
    let singles: Vec<f32> =
        (0..u32::MAX).step_by(0x6_8000).map(f32::from_bits).filter(|x| !x.is_nan()).collect();
    for_each_case(1, |_| {
        assert!(
            vector(&halves).cast::<f32>().iter().copied().eq(halves.iter().map(|x| x.to_f32()))
        );
        assert!(
            vector(&halves)
                .cast::<i16>()
                .iter()
                .copied()
                .eq(halves.iter().map(|x| x.to_f32() as i16))
        );
        assert!(
            vector(&singles)
                .cast::<f16>()
                .iter()
                .copied()
                .eq(singles.iter().map(|&x| f16::from_f32(x)))
        );
        assert!(
            vector(&singles)
                .cast::<bf16>()
                .iter()
                .copied()
                .eq(singles.iter().map(|&x| bf16::from_f32(x)))
        );
    });
}
