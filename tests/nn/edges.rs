//! Special values and unusual layouts.

use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::support::{Any, Data, Order, unwritten};

fn tensor(shape: &[usize], values: &[f64]) -> Any<f32> {
    Data { shape: shape.into(), values: values.into() }.tensor(Order::RowMajor)
}

fn output(shape: &[usize]) -> Any<f32> {
    unwritten(shape, Order::RowMajor)
}

#[test]
fn large_logits_do_not_overflow() {
    let (logits, mut grad) = (tensor(&[1, 3], &[1e30, -1e30, 0.0]), output(&[1, 3]));
    let label = View::new(&[1_usize], row_major(1)).unwrap();
    assert_eq!(nn::cross_entropy_labels(&logits, &label), 2e30);
    assert_eq!(nn::cross_entropy(&logits, &tensor(&[1, 3], &[0.5, 0.0, 0.5])), 5e29);
    nn::cross_entropy_labels_backward(1.0, &logits, &label, &mut grad);
    assert_eq!(grad.storage(), [1.0, -1.0, 0.0]);
}

#[test]
fn a_masked_class_costs_nothing_and_no_samples_give_nan() {
    let logits = tensor(&[1, 2], &[f64::NEG_INFINITY, 5.0]);
    assert_eq!(nn::cross_entropy_labels(&logits, &View::new(&[1_u8], row_major(1)).unwrap()), 0.0);
    assert!(nn::cross_entropy(&output(&[0, 2]), &output(&[0, 2])).is_nan());
}

#[test]
fn nans_pass_through_relu_and_win_a_max_pool() {
    let (input, mut rectified) =
        (tensor(&[1, 1, 1, 4], &[f64::NAN, 9.0, f64::NAN, -1.0]), output(&[1, 1, 1, 4]));
    nn::relu(&input, &mut rectified);
    assert!(rectified.iter().map(|value| value.is_nan()).eq([true, false, true, false]));

    let (mut pooled, mut grad) = (output(&[1, 1, 1, 1]), output(&[1, 1, 1, 4]));
    nn::max_pool2d(&input, (1, 4), Sliding::new(), &mut pooled);
    nn::max_pool2d_backward(
        &tensor(&[1, 1, 1, 1], &[2.0]),
        &input,
        (1, 4),
        Sliding::new(),
        &mut grad,
    );
    assert!(pooled[0].is_nan());
    assert_eq!(grad.storage(), [0.0, 0.0, 2.0, 0.0]);
}

#[test]
fn a_dilated_pool_skips_pixels_and_ignores_its_padding() {
    let (input, mut pooled) =
        (tensor(&[1, 1, 1, 5], &[-5.0, -1.0, -4.0, -2.0, -3.0]), output(&[1, 1, 1, 5]));
    nn::max_pool2d(&input, (1, 2), Sliding::new().padding((0, 1)).dilation((1, 2)), &mut pooled);
    assert_eq!(pooled.storage(), [-1.0, -4.0, -1.0, -3.0, -2.0]);
}

#[test]
fn batch_norm_keeps_its_precision_around_a_large_mean() {
    let (input, mut normalised) = (tensor(&[2, 1], &[1e7 + 3.0, 1e7 - 3.0]), output(&[2, 1]));
    let saved = nn::batch_norm_training(
        &input,
        &tensor(&[1], &[1.0]),
        &tensor(&[1], &[0.5]),
        None,
        1e-20,
        &mut normalised,
    );
    assert_eq!((saved.mean(), saved.inverse_deviation()), (&[1e7][..], &[1.0 / 3.0][..]));
    assert_eq!(normalised.storage(), [1.5, -0.5]);
}

#[test]
fn fractal_and_swizzled_tensors_are_arguments_too() {
    let input = Owned::from_fn(Nz::<f32>::layout(19, 11), |(i, j)| (i + 2 * j) as f32).unwrap();
    let picks = Swizzle::<1, 0, 2>.over(row_major((12, 11)));
    let weight = Owned::from_fn(picks, |(i, j)| f32::from(i == j + 1)).unwrap();
    let mut shifted = Owned::<f32, _>::zeros(Nz::<f32>::layout(19, 12)).unwrap();
    nn::linear(&input, &weight, nn::NoBias, &mut shifted);
    assert!(
        shifted
            .indexed_iter()
            .all(|((i, j), &value)| value == if j == 0 { 0.0 } else { input[(i, j - 1)] })
    );
}

#[test]
fn nested_modes_of_any_rank_are_arguments_too() {
    let value = |(n, c, h, w)| (((n * 19 + c) * 3 + h) * 2 + w) as f32 - 100.0;
    let input = Owned::from_fn(Nc1hwc0::<f32>::layout((2, 19, 3, 2)), value).unwrap();
    let mut output = Owned::zeros(*input.layout()).unwrap();
    nn::relu(&input, &mut output);
    assert!(output.indexed_iter().all(|(at, &found)| found == value(at).max(0.0)));

    let value = |(a, b, c, d, e)| ((((a * 3 + b) * 2 + c) * 3 + d) * 2 + e) as f64;
    let input = Owned::from_fn(col_major((2, 3, 2, 3, 2)), value).unwrap();
    let mut output = input.zeros_like().unwrap();
    nn::relu(&input, &mut output);
    assert!(output.indexed_iter().all(|(at, &found)| found == value(at)));

    let labels = View::new(&[2_u8, 0, 1, 9], layout!(((2, 1)):((2, 1)))).unwrap();
    let logits = tensor(&[2, 3], &[0.0, 0.0, 900.0, 0.0, 900.0, 0.0]);
    assert_eq!(nn::cross_entropy_labels(&logits, &labels), 0.0);
}
