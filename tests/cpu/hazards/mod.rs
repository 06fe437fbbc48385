//! Inputs on which other tensor libraries have gone wrong.

mod simd;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

#[test]
fn a_mode_of_size_one_may_have_any_stride() {
    let data: Vec<f32> = (0..2048).map(|index| index as f32).collect();
    let row = View::new(&data, DynLayout::new((1, 2048), (16_384, 1))).unwrap();
    assert!(row.to_contiguous().is_borrowed());
    assert_eq!(row.to_dense().storage(), data);
    assert_eq!(row.sum(), 2047.0 * 1024.0);
    assert!(
        View::new(&data, DynLayout::new((0, 4), (7, 3))).unwrap().to_contiguous().is_borrowed()
    );
}

#[test]
fn repeated_elements_are_copied_out_in_full() {
    let rows = View::new(&[1, 2, 3], DynLayout::new((2, 3), (0, 1))).unwrap();
    assert_eq!(rows.to_contiguous().as_slice(), Some(&[1, 2, 3, 1, 2, 3][..]));
}

#[test]
fn a_panic_in_a_closure_drops_each_result_once() {
    let token = Rc::new(());
    let clone_until_three =
        |&value: &i32| if value < 3 { Rc::clone(&token) } else { panic!("three") };
    assert!(
        catch_unwind(AssertUnwindSafe(|| vector(&[1, 2, 3, 4, 5]).map_ref(clone_until_three)))
            .is_err()
    );
    assert_eq!(Rc::strong_count(&token), 1);
    assert!(catch_unwind(|| vector(&[1, 2, 3, 4, 5]).map(|value| 6 / (3 - value))).is_err());
}

#[test]
fn nan_wins_in_every_lane_and_at_every_length() {
    for_each_case(1, |_| {
        for length in (1..=34).chain([65, 130]) {
            for place in 0..length {
                let mut data: Vec<f32> = (0..length).map(|index| index as f32).collect();
                data[length - 1] = f32::NAN;
                data[place] = if place % 2 == 0 { f32::NAN } else { -f32::NAN };
                let all = View::new(&data, row_major(length)).unwrap();
                assert!(all.max().is_nan() && all.min().is_nan());
                assert_eq!([all.argmax(), all.argmin()], [place; 2]);
            }
        }
        let mut data = vec![1.0_f32; 11 * 40];
        (0..40).for_each(|column| data[column % 11 * 40 + column] = f32::NAN);
        assert!(shaped(&data, &[11, 40]).max_over(0).iter().all(|peak| peak.is_nan()));
        assert!(
            shaped(&data, &[11, 40])
                .argmax_over(0)
                .iter()
                .copied()
                .eq((0..40).map(|column| column % 11))
        );
    });
}

#[test]
fn a_long_sum_does_not_stick() {
    let ones = View::new(&[1.0_f32; 2], DynLayout::new((20_000_000, 2), (0, 1))).unwrap();
    assert_eq!(ones.mean_over(0).storage(), [1.0, 1.0]);
    assert_eq!(vector(&vec![f16::ONE; 50_000]).mean(), f16::ONE);
}

/// Under a sanitizer this also shows that nothing is read past the end of an allocation.
#[test]
fn every_short_length_works_from_an_odd_start() {
    for_each_case(1, |_| {
        for length in 0..=129 {
            let data: Box<[f32]> = (0..=length).map(|index| index as f32).collect();
            let tail = vector(&data[1..]);
            assert_eq!(tail.sum(), (length * (length + 1) / 2) as f32);
            assert!(
                (&tail + &tail)
                    .cast::<f16>()
                    .iter()
                    .map(|x| x.to_f32() / 2.0)
                    .eq(data[1..].iter().copied())
            );
        }
    });
}

#[test]
fn integers_are_exact_and_wrap() {
    let large = (1_i64 << 53) + 1;
    assert_eq!((vector(&[large]) - vector(&[0])).storage(), [large]);
    assert_eq!((vector(&[0]) + large).storage(), [large]);
    assert_eq!(vector(&[large, 2]).sum(), large + 2);
    assert_eq!((vector(&[i64::MAX]) + 1).storage(), [i64::MIN]);
    assert_eq!((vector(&[i64::MIN, -7]) / vector(&[-1, 2])).storage(), [i64::MIN, -3]);
}

#[test]
fn zeros_keep_their_sign() {
    let negative = (-0.0_f32).to_bits();
    assert_eq!((-vector(&[0.0_f32])).storage()[0].to_bits(), negative);
    assert_eq!((-1.0 * vector(&[0.0_f32])).storage()[0].to_bits(), negative);
    assert_eq!(vector(&[-0.0_f32; 70]).sum().to_bits(), negative);
    assert_eq!(vector(&[0.0_f32, -0.0]).min().to_bits(), negative);
    assert_eq!(vector(&[-0.0_f32, 0.0]).max().to_bits(), 0);
}

#[test]
fn a_shape_whose_size_wraps_is_refused() {
    let half_way: usize = (1 << (usize::BITS - 2)) + 1;
    assert!(vector(&[0; 4]).try_to_shape((half_way, 4)).is_err());
    let error = vector(&[0; 4]).try_to_shape((3, 2)).unwrap_err();
    assert_eq!(error.to_string(), "to_shape: shapes (4) and (3,2) differ in size");
}

#[test]
fn a_missing_axis_is_refused_whether_kept_or_dropped() {
    let matrix = shaped(&[0.0_f32; 6], &[2, 3]);
    assert_eq!(matrix.try_sum_over(5).unwrap_err().to_string(), "sum: shape (2,3) has no axis 5");
    assert_eq!(matrix.try_sum_over(KeepDims(5)).unwrap_err(), matrix.try_sum_over(5).unwrap_err());
    assert!(matches!(matrix.try_softmax(2), Err(OperationError::NoSuchAxis { axis: 2, .. })));
}

#[test]
fn reducing_everything_keeps_or_drops_every_axis() {
    let matrix = shaped(&[1.0_f32; 6], &[2, 3]);
    assert_eq!(matrix.sum_over(KeepDims(..)), shaped(&[6.0], &[1, 1]));
    assert_eq!(matrix.sum_over(..), Tensor::scalar(6.0));
    assert_eq!(vector(&[1.0_f32; 6]).sum_over(0).rank(), 0);
}

#[test]
fn unlike_shapes_are_named_and_nothing_is_written() {
    let (three, four, mut out) = (vector(&[1_i64; 3]), vector(&[1_i64; 4]), filled(9_i64, &[3]));
    let text = |result: Result<(), OperationError>| result.unwrap_err().to_string();
    assert_eq!(
        text(cpu::try_add_into(&three, &four, &mut out)),
        "add: shape (4) does not broadcast to (3)"
    );
    assert_eq!(
        text(cpu::try_copy(&four, &mut out)),
        "copy: the result has shape (4), but the output (3)"
    );
    assert_eq!(
        text(cpu::try_sum_into(&four, 0, &mut out)),
        "sum: the result has shape (), but the output (3)"
    );
    assert_eq!(
        text(cpu::try_sum_to_into(&four, &mut out)),
        "sum_to: shape (3) does not broadcast to (4)"
    );
    assert_eq!(
        text(out.try_div_assign(&vector(&[1, 0, 1]))),
        "div: element 1 of the integer divisor is zero"
    );
    assert_eq!(out.storage(), [9; 3]);
    assert_eq!(
        three.try_add(&four).unwrap_err().to_string(),
        "add: shapes (3) and (4) do not broadcast together"
    );
    assert_eq!((vector::<i64>(&[]) + vector(&[1])).mode_sizes(), [0]);
}

#[test]
fn deviation_follows_its_axis_and_ignores_old_output() {
    let cube = shaped(&[0.0_f32, 0.0, 0.0, 2.0, 0.0, 4.0, 0.0, 6.0], &[2, 2, 2]);
    assert_eq!(cube.std_over(2, 0).storage(), [0.0, 1.0, 2.0, 3.0]);
    let mut out = filled(f32::NAN, &[2]);
    cpu::std_into(&shaped(&[0.0, 10.0].repeat(4), &[4, 2]), 0, 0, &mut out);
    assert_eq!(out.storage(), [0.0, 0.0]);
    assert_eq!(vector(&[1.0_f32, 3.0]).variance(1), 2.0);
    assert!(vector(&[1.0_f32]).variance(1).is_nan());

    let tiny: Vec<f32> = (0..32 * 40).map(|index| (index / 40) as f32 * 1e-30).collect();
    let tall = shaped(&tiny, &[32, 40]);
    assert!(
        tall.std_over(0, 0).iter().all(|deviation| (deviation / 9.233_093e-30 - 1.0).abs() < 1e-5)
    );
}

#[test]
fn empty_axes_have_a_sum_but_no_maximum() {
    assert_eq!(vector(&[f32::NEG_INFINITY]).max(), f32::NEG_INFINITY);
    let empty = shaped::<f32>(&[], &[0, 3]);
    assert!(empty.sum_over(0).iter().map(|sum| sum.to_bits()).eq([0; 3]));
    assert!(empty.mean().is_nan());
    assert_eq!(
        empty.try_max_over(0).unwrap_err().to_string(),
        "max: axis 0 of shape (0,3) is empty"
    );
    assert!(empty.try_argmax().is_err());
    assert_eq!(empty.max_over(1).size(), 0);
    assert_eq!([empty.softmax(0).size(), empty.softmax(1).size()], [0, 0]);
}

#[test]
fn softmax_masks_and_spoils_lane_by_lane() {
    let (low, high) = (f32::NEG_INFINITY, f32::INFINITY);
    for_each_case(1, |_| {
        for repeats in [1, 64] {
            let lanes = [[0.0, low], [f32::NAN, 0.0], [high, 0.0], [low, low]]
                .map(|lane| lane.repeat(repeats));
            let result = shaped(&lanes.concat(), &[4, 2 * repeats]).softmax(1);
            let (masked, spoilt) = result.storage().split_at(2 * repeats);
            assert_eq!(masked, [1.0 / repeats as f32, 0.0].repeat(repeats));
            assert!(spoilt.iter().all(|value| value.is_nan()));
        }
    });
}
