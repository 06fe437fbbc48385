//! Reductions at the ends of each type's range, where only the answer is sure to fit.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

/// Runs `check` on matrices with `lane` in their even rows and `0, 1, 2, ..` in the odd ones, which are reduced along
/// rows, down columns, down folded columns, and from staged windows.
fn for_each_layout<T: Number>(lane: &[T], check: impl Fn(View<'_, T, DynLayout>)) {
    let length = lane.len();
    for rows in [3, if length < 1000 { 37 } else { 9 }] {
        for [down, across] in [[length, 1], [1, rows], [2 * length, 2]] {
            let mut data = vec![T::zero(); 2 * rows * length];
            for (i, j) in (0..rows).flat_map(|i| (0..length).map(move |j| (i, j))) {
                data[i * down + j * across] =
                    if i % 2 == 0 { lane[j] } else { (j as u64 % 3).cast() };
            }
            let layout = DynLayout::new((rows, length), (down as isize, across as isize));
            check(View::new(&data, layout).unwrap());
        }
    }
}

const LENGTHS: [usize; 6] = [2, 3, 7, 70, 333, 1100];

#[test]
fn a_constant_lane_has_its_value_as_mean_and_no_spread() {
    fn check<T: Float>(values: &[f64]) {
        for (value, length) in
            values.iter().flat_map(|&value| LENGTHS.map(|length| (value, length)))
        {
            let value: T = value.cast();
            for_each_layout(&vec![value; length], |a| {
                let found = [a.mean_over(1)[2], a.variance_over(1, 0)[2], a.std_over(1, 1)[2]];
                assert_eq!(found, [value, T::zero(), T::zero()], "{}", a.layout());
            });
        }
    }
    check::<f32>(&[0.1, -1234.567, 1e36, f32::MAX.into(), 1.1e-20, 1.3e-38, -3e-44, 0.0]);
    check::<f64>(&[0.1, -1234.567, 1e306, f64::MIN, 1.1e-160, 2.3e-308, 3e-322]);
    check::<f64>(&[1e-40, 1e-41, 1e-42, 4.8e-91, 5e-91, 1e-120]);
    check::<f32>(&[1.5e-5, 1.6e-5, 1e-10]);
    check::<bf16>(&[0.1, 3e38]);
    check::<f16>(&[65_504.0]);
}

#[test]
fn a_constant_tensor_in_any_layout_has_its_value_as_mean() {
    for_each_case(40, |random| {
        let (shape, value) = (random.shape(6000), 1.0 / (3 + random.below(1000)) as f64);
        let double = Sample::new(random, &shape, true, |_| value);
        assert_eq!([double.view().mean(), double.view().variance(0)], [value, 0.0]);
        let single = Sample::new(random, &shape, true, |_| value as f32);
        assert_eq!([single.view().mean(), single.view().variance(0)], [value as f32, 0.0]);
    });
}

/// The statistics of small whole numbers are known, and a power of two scales them exactly.
#[test]
fn statistics_scale_with_their_elements() {
    fn check<T: Float>(exponents: &[i32], tolerance: f64) {
        for (exponent, length) in
            exponents.iter().flat_map(|&power| LENGTHS.map(|length| (power, length)))
        {
            let scaled =
                |x: f64| x * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
            let plain: Vec<f64> =
                (0..length).map(|k| [15.0, 14.0, -15.0, 9.0, 13.0][k % 5]).collect();
            let mean = plain.iter().sum::<f64>() / length as f64;
            let variance = plain.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / length as f64;
            let expected = [scaled(mean), scaled(scaled(variance)), scaled(variance.sqrt())];
            let lane: Vec<T> = plain.iter().map(|&x| scaled(x).cast()).collect();
            for_each_layout(&lane, |a| {
                let results = [a.mean_over(1), a.variance_over(1, 0), a.std_over(1, 0)];
                for (result, expected) in results.iter().zip(expected) {
                    let (found, expected) =
                        (result[2].cast::<f64>(), expected.cast::<T>().cast::<f64>());
                    let step = (T::min_positive_value() * T::epsilon()).cast::<f64>();
                    let is_close = expected.is_finite()
                        && (found - expected).abs() <= tolerance * expected + step;
                    assert!(
                        found == expected || is_close,
                        "{found:e}, not {expected:e}: {}",
                        a.layout()
                    );
                }
                // The lanes between are as they would be alone.
                let ordinary = (0..length).map(|j| (j % 3) as f64).sum::<f64>() / length as f64;
                assert!((results[0][1].cast::<f64>() - ordinary).abs() <= tolerance);
            });
        }
    }
    check::<f32>(&[124, 60, 59, -66, -72, -100, -140], 2e-6);
    check::<f64>(&[1020, 508, -514, -530, -900, -1060], 1e-14);
    check::<bf16>(&[124, -100], 1.0 / 128.0);
}

#[test]
fn a_float_sum_survives_its_partial_sums() {
    fn check<T: Float>(large: T) {
        for length in LENGTHS {
            let mut lane = [vec![large; length + 1], vec![-large; length]].concat();
            for_each_layout(&lane, |a| assert_eq!(a.sum_over(1)[0], large, "{}", a.layout()));
            lane[2 * length] = T::neg_infinity();
            for_each_layout(&lane, |a| {
                assert_eq!([a.sum_over(1)[0], a.mean_over(1)[0]], [T::neg_infinity(); 2]);
                assert!(a.variance_over(1, 0)[0].is_nan());
            });
        }
        assert_eq!(vector(&[large; 2]).sum(), T::infinity());
        let mut total = filled(-large, &[1]);
        cpu::sum_to_accumulate(&vector(&[large; 2]), &mut total);
        assert_eq!(total[0], large);
    }
    check(2_f32.powi(127));
    check(2_f64.powi(1023));
}

#[test]
fn an_integer_total_is_exact_or_refused() {
    fn check<T: Number>(lowest: i128, highest: i128) {
        let (low, high) = (T::min_value(), T::max_value());
        for length in [2, 7, 70, 4200] {
            for (value, total) in [(high, highest), (low, lowest)] {
                let total = total * length as i128;
                for_each_layout(&vec![value; length], |a| match a.try_sum_over(1) {
                    Err(OperationError::SumOverflow { total: found, .. }) if total != 0 => {
                        assert_eq!(found, total);
                    }
                    _ => assert_eq!(total, 0),
                });
            }
        }
        // Partial sums may leave the range.
        if lowest < 0 {
            let lane = [vec![high; 40], vec![low; 40]].concat();
            for_each_layout(&lane, |a| assert_eq!(a.sum_over(1)[0], (-40).cast()));
        }
        assert_eq!(vector(&[high - T::one(), T::one()]).sum(), high);
        assert!(vector(&[high, T::one()]).try_sum().is_err());
    }
    check::<u8>(0, u8::MAX.into());
    check::<i16>(i16::MIN.into(), i16::MAX.into());
    check::<i32>(i32::MIN.into(), i32::MAX.into());
    check::<u32>(0, u32::MAX.into());
    check::<i64>(i64::MIN.into(), i64::MAX.into());
    check::<u64>(0, u64::MAX.into());
}

#[test]
fn a_refused_sum_names_its_total_and_writes_nothing() {
    let text = |result: Result<(), OperationError>| result.unwrap_err().to_string();
    for columns in [3, 2500, 140_000] {
        let mut data = vec![1_u8; 2 * columns];
        (data[columns - 1], data[2 * columns - 1]) = (200, 100);
        let (a, mut out) = (shaped(&data, &[2, columns]), filled(9_u8, &[columns]));
        assert_eq!(
            text(cpu::try_sum_into(&a, 0, &mut out)),
            "sum: a total of 300 does not fit in u8"
        );
        assert_eq!(
            text(cpu::try_sum_to_into(&a, &mut out)),
            "sum_to: a total of 300 does not fit in u8"
        );
        assert!(a.try_sum_to(columns).is_err());

        (data[columns - 1], data[2 * columns - 1]) = (200, 50);
        let a = shaped(&data, &[2, columns]);
        assert_eq!(
            text(cpu::try_sum_to_accumulate(&a, &mut out)),
            "sum_to: a total of 259 does not fit in u8"
        );
        assert!(out.iter().all(|&old| old == 9));

        cpu::sum_into(&a, 0, &mut out);
        assert_eq!([out[0], out[columns - 1]], [2, 250]);
        cpu::sum_to_accumulate(&filled(1, &[2, columns]), &mut out);
        assert_eq!([out[0], out[columns - 1]], [4, 252]);
    }
}

#[test]
fn a_sum_goes_into_any_wider_type() {
    for_each_layout(&[255_u8; 300], |a| {
        assert_eq!(a.sum_as_over::<u32, _>(1)[0], 76_500);
        assert_eq!(a.sum_as_over::<f32, _>(1)[0], 76_500.0);
        assert!(matches!(
            a.try_sum_as_over::<u16, _>(1),
            Err(OperationError::SumOverflow { total: 76_500, .. })
        ));
    });
    for_each_layout(&[i32::MIN; 50], |a| assert_eq!(a.sum_as_over::<i64, _>(1)[0], -50 << 31));
    assert_eq!(vector(&[f16::MAX; 4]).sum_as::<f32>(), 262_016.0);
    // In `f32` the ones would be lost.
    let lane = [[1e9_f32, 1.0]; 40].concat();
    for_each_layout(&lane, |a| assert_eq!(a.sum_as_over::<f64, _>(1)[0], 40_000_000_040.0));
}

#[test]
fn extremes_of_long_lanes_order_zeros_and_find_the_first() {
    let mut lane = vec![0.0_f32; 2500];
    (lane[1300], lane[2400]) = (-0.0, -0.0);
    for_each_layout(&lane, |a| {
        assert_eq!([a.argmin_over(1)[0], a.argmax_over(1)[0]], [1300, 0]);
        assert_eq!([a.min_over(1)[0], a.max_over(1)[0]].map(f32::to_bits), [1 << 31, 0]);
    });
}

#[test]
fn a_lane_in_several_segments_is_rescued_whole() {
    let data = [f64::MAX, f64::MAX / 2.0].repeat(140_000);
    let lane = vector(&data);
    for (found, share) in [(lane.mean(), 0.75), (lane.std(0), 0.25)] {
        assert!((found / f64::MAX - share).abs() < 1e-13, "{found:e}");
    }
}
