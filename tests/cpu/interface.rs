//! Operators, equality and printing.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

#[test]
fn operators_take_tensors_and_scalars_on_either_side() {
    let (a, row) = (shaped(&[2.0_f32, 4.0, 6.0, 8.0], &[2, 2]), vector(&[1.0_f32, 2.0]));
    assert_eq!((-(&a / &row) * &a + 1.0).storage(), [-3.0, -7.0, -35.0, -31.0]);
    assert_eq!((24.0 / &a - (10.0 - &row)).storage(), [3.0, -2.0, -5.0, -5.0]);
    let mut b = a.to_dense();
    b /= &row;
    b -= 1.0;
    b *= row;
    assert_eq!(b.storage(), [1.0, 2.0, 5.0, 6.0]);
}

#[test]
#[should_panic(expected = "add: shapes (2) and (3) do not broadcast together")]
fn an_operator_panics_with_the_text_of_its_error() {
    let _ = vector(&[0.0_f32; 2]) + vector(&[0.0_f32; 3]);
}

#[test]
fn equality_looks_at_shapes_and_elements_only() {
    let rows = shaped(&[1, 2, 3, 4, 5, 6], &[2, 3]);
    assert_eq!(rows, View::new(&[1, 4, 2, 5, 3, 6], col_major((2, 3))).unwrap());
    assert_ne!(rows, View::new(&[1, 4, 2, 5, 3, 7], col_major((2, 3))).unwrap());
    assert_ne!(rows, shaped(&[1, 2, 3, 4, 5, 6], &[3, 2]));
    assert_ne!(shaped::<i32>(&[], &[0, 2]), shaped::<i32>(&[], &[0, 3]));

    let close = |a: f32, b: f32| vector(&[a]).approx_eq(&vector(&[b]), 0.1, 0.01);
    assert!(close(100.0, 109.0) && close(0.0, 0.005) && close(f32::INFINITY, f32::INFINITY));
    assert!(!close(100.0, 112.0) && !close(f32::NAN, f32::NAN) && !close(f32::INFINITY, f32::MAX));
}

#[test]
fn display_aligns_and_shortens() {
    let data: Vec<i32> = (0..2000).collect();
    assert_eq!(Tensor::scalar(5).to_string(), "5");
    assert_eq!(shaped::<i32>(&[], &[3, 0]).to_string(), "[]");
    assert_eq!(
        shaped(&data[6..], &[2, 2, 2]).to_string(),
        "[[[ 6,  7],\n  [ 8,  9]],\n\n [[10, 11],\n  [12, 13]]]"
    );
    assert_eq!(format!("{:<3}", vector(&data[9..11])), "[9  , 10 ]");
    assert_eq!(vector(&data).to_string(), "[   0,    1,    2, ..., 1997, 1998, 1999]");
    assert_eq!(shaped(&data, &[1000, 2]).to_string().lines().nth(3), Some(" ...,"));
    assert_eq!(format!("{:#}", vector(&data)).split(',').count(), 2000);

    let endless = View::new(&[7], DynLayout::new(&[2_usize; 30][..], &[0_isize; 30][..])).unwrap();
    assert_eq!(endless.to_string().matches('7').count(), 2000);
}
