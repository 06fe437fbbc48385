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

/// Values at and around every power of two that ends an integer's range or its exact floats.
fn awkward_values() -> Vec<f64> {
    let powers = (0..=65).map(|power| 2_f64.powi(power));
    let near = powers.flat_map(|x| {
        let single = x as f32;
        let neighbours = [single.next_down(), single.next_up()].map(f64::from);
        [x, x - 0.5, x - 1.0, x + 0.5, x + 1.0, x.next_down(), x * 1.003_906_25 + 1.0]
            .into_iter()
            .chain(neighbours)
    });
    near.chain([f64::NAN, f64::INFINITY, f64::MAX, 1e-310]).flat_map(|x| [x, -x]).collect()
}

#[track_caller]
fn check_bulk<A: Number, U: Number>(values: &[f64]) {
    let inputs: Vec<A> = values.iter().map(|value| value.cast()).collect();
    for_each_case(1, |_| {
        for (input, found) in inputs.iter().zip(vector(&inputs).cast::<U>().iter()) {
            let (found, expected) = (found.cast::<f64>(), input.cast::<U>().cast::<f64>());
            let agree =
                found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
            assert!(agree, "{input} became {found}, not {expected}");
        }
    });
}

#[test]
fn bulk_casts_saturate_and_round_as_single_ones() {
    fn to_integers<A: Number>(values: &[f64]) {
        check_bulk::<A, i8>(values);
        check_bulk::<A, u8>(values);
        check_bulk::<A, i16>(values);
        check_bulk::<A, u16>(values);
        check_bulk::<A, i32>(values);
        check_bulk::<A, u32>(values);
        check_bulk::<A, i64>(values);
    }
    let values = awkward_values();
    to_integers::<f64>(&values);
    to_integers::<f32>(&values);
    to_integers::<bf16>(&values);
    check_bulk::<i16, bf16>(&values);
    check_bulk::<i32, bf16>(&values);
    check_bulk::<u32, bf16>(&values);
}

#[test]
fn doubles_in_bulk_are_rounded_once_to_halves() {
    // Each is off a tie, by less than `f32` can hold. One of its neighbours has an even last bit.
    let (tie, tiny) = (2_f64.powi(-11), 2_f64.powi(-40));
    let doubles = [1.0 + tie + tiny, 1.0 + 3.0 * tie - tiny].repeat(21);
    for_each_case(1, |_| {
        assert!(vector(&doubles).cast::<f16>().iter().all(|&x| x == f16::ONE + f16::EPSILON));
    });
}
