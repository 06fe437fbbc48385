//! Those that are tried with each set of SIMD instructions.

use crate::strided::{Strided, at_every_level, filled, matrix};
use std::ops::Add;
use tile_algebra::prelude::*;

// A scalar has the elements' type, so it is never converted on the way.
static_assertions::assert_not_impl_any!(Owned<i8, Strided>: Add<i64>, Add<f64>);
static_assertions::assert_not_impl_any!(Owned<i64, Strided>: Add<f64>);

#[test]
fn every_operation_ignores_the_stride_of_a_single_row() {
    for (columns, stride) in [(2048, 16_384), (4, 99)] {
        let data: Vec<f32> = (0..columns).map(|index| (index % 7) as f32).collect();
        let (packed, layout) = (matrix(&data, 1, columns), Layout::new((1, columns), (stride, 1)));
        let row = View::new(&data, layout).unwrap();
        assert_eq!(row.as_slice(), Some(&data[..]));
        at_every_level(|| {
            let mut out = Owned::zeros(layout).unwrap();
            cpu::add_into(&row, &row, &mut out);
            assert!(out.storage().iter().copied().eq(data.iter().map(|value| 2.0 * value)));
            assert_eq!(row.sum_over(0).storage(), data);
            assert_eq!(row.cast::<f16>(), packed.cast::<f16>());
            assert_eq!(row.softmax(1), packed.softmax(1));
            let squares: f32 = data.iter().map(|value| value * value).sum();
            assert_eq!(row.matmul(&row.transpose()).storage(), [squares]);
        });
    }
}

#[test]
fn updating_in_place_takes_a_step_for_each_element() {
    at_every_level(|| {
        let mut data = [1, -1, 2, -1, 3];
        let mut odd = ViewMut::new(&mut data, layout!(3:2)).unwrap();
        odd += 10;
        cpu::map_in_place(&mut odd, |value| if value > 0 { 2 * value } else { panic!("a gap") });
        assert_eq!(data, [22, -1, 24, -1, 26]);
    });
}

#[test]
fn a_copy_writes_out_repeated_elements() {
    let mut out = filled(0, 2, 3);
    cpu::copy(&View::new(&[1, 2, 3], layout!((2, 3):(0, 1))).unwrap(), &mut out);
    assert_eq!(out.storage(), [1, 2, 3, 1, 2, 3]);
}

#[test]
fn the_first_nan_is_the_maximum() {
    at_every_level(|| {
        let values = matrix(&[1.0, f32::NAN, 3.0], 1, 3);
        assert!(values.max().is_nan());
        assert_eq!(values.argmax(), 1);
        assert_eq!(matrix(&[f32::NEG_INFINITY], 1, 1).max(), f32::NEG_INFINITY);
    });
}

#[test]
fn a_mean_of_twenty_million_stored_rows_does_not_stick() {
    assert_eq!(filled(1.0_f32, 20_000_000, 2).mean_over(0).storage(), [1.0, 1.0]);
}

#[test]
fn every_lane_keeps_large_integers_and_the_sign_of_zero() {
    let large = (1_i64 << 53) + 1;
    let is_negative = |zero: &f32| zero.to_bits() == (-0.0_f32).to_bits();
    at_every_level(|| {
        for length in [1, 70] {
            let expected = filled(large, 1, length);
            assert_eq!(&expected - &filled(0, 1, length), expected);
            assert_eq!(&filled(0, 1, length) + large, expected);
            let zeros = filled(0.0_f32, 1, length);
            assert!((-&zeros).iter().chain(&(-1.0 * &zeros)).all(is_negative));
        }
    });
}

#[test]
fn extents_broadcast_only_from_one() {
    assert!(filled(0, 1, 2).try_add(&filled(0, 1, 3)).is_err());
    assert_eq!((&filled(0, 1, 0) + &filled(0, 1, 1)).mode_sizes(), [1, 0]);
}
