//! Values on which the plain formulas overflow, underflow or cancel although the answer fits.

use tile_algebra::nn;
use tile_algebra::prelude::*;

use crate::operators::{Named, Operator, Results, run};
use crate::support::{Data, Order, Random, unwritten};

const GAMMA: [f64; 2] = [1.5, -2.0];
const BETA: [f64; 2] = [0.25, 3.0];

fn vector(values: &[f64]) -> Data {
    Data { shape: vec![values.len()], values: values.into() }
}

fn scaled(data: &Data, map: impl Fn(f64) -> f64) -> Data {
    Data { shape: data.shape.clone(), values: data.values.iter().copied().map(map).collect() }
}

fn batch(input: Data, mean: f64, variance: f64) -> Named {
    let vectors = [
        ("gamma", GAMMA),
        ("beta", BETA),
        ("running_mean", [mean; 2]),
        ("running_var", [variance; 2]),
    ];
    let vectors = vectors.map(|(name, values)| (name.to_string(), vector(&values)));
    vectors.into_iter().chain([("input".into(), input)]).collect()
}

fn train<T: nn::Real>(input: Data, grad: &Data, epsilon: f64, order: Order) -> Results {
    run::<T>(
        Operator::BatchNormTraining { momentum: 0.5, epsilon },
        &batch(input, 0.0, 1.0),
        grad,
        order,
    )
}

/// The output and the gradients for the input and for gamma, of a batch of shape `(samples, 2)`.
fn naive_batch_norm(input: &Data, grad: &Data, epsilon: f64) -> [Data; 3] {
    let (mut output, mut grad_input, mut grad_gamma) =
        (input.clone(), input.clone(), vector(&[0.0; 2]));
    let (x, dy, count) = (&input.values, &grad.values, input.shape[0] as f64);
    for channel in 0..2 {
        let places = || (channel..x.len()).step_by(2);
        let average = |term: &dyn Fn(usize) -> f64| places().map(term).sum::<f64>() / count;
        let mean = average(&|i| x[i]);
        let deviation = (average(&|i| (x[i] - mean).powi(2)) + epsilon).sqrt();
        let normal = |i: usize| (x[i] - mean) / deviation;
        let (level, slope) = (average(&|i| dy[i]), average(&|i| dy[i] * normal(i)));
        grad_gamma.values[channel] = slope * count;
        for i in places() {
            output.values[i] = normal(i) * GAMMA[channel] + BETA[channel];
            grad_input.values[i] = (dy[i] - level - normal(i) * slope) * GAMMA[channel] / deviation;
        }
    }
    [output, grad_input, grad_gamma]
}

/// A batch norm is blind to a shift and a scale of its input, so small integers predict each of these batches.
fn check_batch_norm<T: nn::Real>(shift: f64, unit: f64, grad_unit: f64, epsilon: f64) {
    let mut random = Random(21);
    let (steps, grad) =
        (scaled(&random.data(&[37, 2]), |x| (x * 3.4).round()), random.data(&[37, 2]));
    let epsilon = epsilon.cast::<T>().cast::<f64>();
    let [output, grad_input, grad_gamma] = naive_batch_norm(&steps, &grad, epsilon / unit / unit);
    for order in Order::ALL {
        let what = format!("{shift:e} + {unit:e} n, gradients of {grad_unit:e}, {order:?}");
        let (input, grad) =
            (scaled(&steps, |x| shift + x * unit), scaled(&grad, |x| x * grad_unit));
        let Results { outputs, grads } = train::<T>(input, &grad, epsilon, order);
        let tolerance = 64.0 * T::epsilon().cast::<f64>();
        outputs["output"].assert_close(&output, tolerance, &what);
        scaled(&grads["input"], |x| x * unit / grad_unit).assert_close(
            &grad_input,
            tolerance,
            &what,
        );
        scaled(&grads["gamma"], |x| x / grad_unit).assert_close(&grad_gamma, tolerance, &what);
    }
}

#[test]
fn batch_norm_of_huge_tiny_and_close_values() {
    let two = |power: i32| 2_f64.powi(power);
    check_batch_norm::<f32>(0.0, 1.0, 1.0, 1e-5);
    check_batch_norm::<f32>(0.0, two(126), two(100), 1e-5);
    check_batch_norm::<f32>(0.0, two(70), 1.0, 1e-5);
    check_batch_norm::<f32>(0.0, two(50), two(90), 1e-5);
    check_batch_norm::<f32>(0.0, two(-40), two(-120), 1e-30);
    check_batch_norm::<f32>(0.0, two(-73), 1.0, 1e-44);
    check_batch_norm::<f32>(two(23) + 5.0, 1.0, 1.0, 1e-5);
    check_batch_norm::<f64>(0.0, two(1022), two(900), 1e-5);
    check_batch_norm::<f64>(0.0, two(-535), 1.0, 1e-323);
    check_batch_norm::<f64>(two(52) + 5.0, 1.0, 1.0, 1e-5);
}

#[test]
fn batch_norm_applies_gamma_before_a_value_overflows() {
    let of = |values: &'static [f32]| View::new(values, row_major(values.len())).unwrap();
    let (input, zeros) = (View::new(&[1e37_f32; 2], row_major((1, 2))).unwrap(), of(&[0.0; 2]));
    let mut output = input.zeros_like().unwrap();
    let (gamma, beta) = (of(&[1e-3, 0.0]), of(&[0.0, 2.0]));
    nn::batch_norm_inference(&input, &gamma, &beta, &zeros, &zeros, 1e-6, &mut output);
    assert!((output[(0, 0)] / 1e37 - 1.0).abs() < 1e-6 && output[(0, 1)] == 2.0, "{output}");
}

#[test]
fn a_huge_gradient_may_lie_farther_from_its_mean_than_its_type_holds() {
    let twice =
        |values: [f64; 3]| Data { shape: vec![3, 2], values: values.map(|x| [x; 2]).concat() };
    let (input, grad) = (twice([0.0, -1e3, 1e3]), twice([3e38, -2.5e38, -2.5e38]));
    let [_, expected, _] = naive_batch_norm(&input, &grad, 1e-5);
    let found = train::<f32>(input, &grad, 1e-5, Order::RowMajor).grads;
    found["input"].assert_close(&expected, 1e-5, "input");
}

fn check_constant<T: nn::Real>(value: f64) {
    let (shape, value) = ([3, 2, 7, 11], value.cast::<T>().cast());
    for order in Order::ALL {
        let grad = Random(22).data(&shape);
        let Results { outputs, grads } =
            train::<T>(Data::filled(&shape, value), &grad, 1e-5, order);
        let mut output = outputs["output"].values.iter().enumerate();
        assert!(output.all(|(at, &y)| y == BETA[at / 77 % 2]), "{value:e}, {order:?}");
        assert_eq!(outputs["running_mean"].values, [value / 2.0; 2]);
        assert_eq!(outputs["running_var"].values, [0.5; 2]);
        assert_eq!(grads["gamma"].values, [0.0; 2]);
    }
}

#[test]
fn batch_norm_of_a_constant_channel_is_beta() {
    [0.0, 0.1, 12345.678, -7.7e7, 1e-30, 3.3e38].into_iter().for_each(check_constant::<f32>);
    [0.1, 12345.678, -7.7e17, 1e-300, 1.7e308].into_iter().for_each(check_constant::<f64>);
}

#[test]
fn a_running_variance_fits_where_the_batchs_does_not() {
    let input = Data { shape: vec![2, 2], values: vec![1.5e19, 0.0, -1.5e19, 0.0] };
    let operator = Operator::BatchNormTraining { momentum: 0.125, epsilon: 1e-5 };
    let large = scaled(&input, |x| 2.0 * x);
    let results = run::<f32>(operator, &batch(large, 0.0, 0.0), &input, Order::RowMajor);
    results.outputs["running_var"].assert_close(&vector(&[2.25e38, 0.0]), 1e-6, "variance");
}

#[test]
fn batch_norm_by_a_distant_mean() {
    let (input, operator) =
        (Data::filled(&[1, 2], 3e38), Operator::BatchNormInference { epsilon: 0.0 });
    let (inputs, grad) = (batch(input, -3e38, 1e36), Data::filled(&[1, 2], 1e18));
    let Results { outputs, grads } =
        run::<f32>(operator, &inputs, &scaled(&grad, |x| x / 4.0), Order::RowMajor);
    assert_eq!(outputs["output"].shape, [1, 2]);
    vector(&outputs["output"].values).assert_close(&vector(&[9e20, -12e20]), 1e-6, "output");
    vector(&grads["input"].values).assert_close(&vector(&[0.375, -0.5]), 1e-6, "input");
    grads["gamma"].assert_close(&vector(&[1.5e38; 2]), 1e-6, "gamma");
}

#[test]
fn an_empty_batch_changes_no_statistics_and_has_no_gradient() {
    for shape in [[0, 2, 3], [4, 2, 0]] {
        let empty = Data::filled(&shape, 0.0);
        let Results { outputs, grads } = train::<f32>(empty.clone(), &empty, 1e-5, Order::RowMajor);
        assert_eq!(outputs["running_mean"].values, [0.0; 2]);
        assert_eq!(outputs["running_var"].values, [1.0; 2]);
        assert_eq!([&grads["gamma"].values, &grads["beta"].values], [&[0.0; 2]; 2]);
    }
}

fn cross_entropy<T: nn::Real>(logits: &[f64], targets: &[f64]) -> (f64, Vec<f64>) {
    let rows = |values: &[f64]| Data { shape: vec![values.len() / 3, 3], values: values.into() };
    let inputs = [("logits".into(), rows(logits)), ("targets".into(), rows(targets))].into();
    let results =
        run::<T>(Operator::CrossEntropy, &inputs, &Data::filled(&[], 1.0), Order::RowMajor);
    (results.outputs["output"].values[0], results.grads["logits"].values.clone())
}

#[test]
fn a_target_of_zero_adds_nothing_to_the_loss() {
    const MASKED: f64 = f64::NEG_INFINITY;
    let (loss, grad) = cross_entropy::<f32>(&[MASKED, 0.0, 0.0], &[0.0, 1.0, 0.0]);
    assert!((loss - 2_f64.ln()).abs() < 1e-7, "{loss}");
    assert_eq!(grad, [0.0, -0.5, 0.5]);

    let logits = [MASKED, MASKED, MASKED, 1.0, MASKED, 1.0];
    let (loss, grad) = cross_entropy::<f64>(&logits, &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert!((loss - 2_f64.ln() / 2.0).abs() < 1e-15, "{loss}");
    assert_eq!(grad, [0.0, 0.0, 0.0, -0.25, 0.0, 0.25]);

    assert_eq!(cross_entropy::<f64>(&[1e308, -1e308, 0.0], &[1.0, 0.0, 0.0]).0, 0.0);
    assert_eq!(cross_entropy::<f32>(&[MASKED, 0.0, 0.0], &[0.5, 0.5, 0.0]).0, f64::INFINITY);
    assert!(cross_entropy::<f32>(&[f64::NAN, 0.0, 0.0], &[0.0, 1.0, 0.0]).0.is_nan());
}

#[test]
fn the_mean_of_huge_losses_fits() {
    assert_eq!(cross_entropy::<f64>(&[1e308, -1e308, 0.0], &[0.75, 0.25, 0.0]).0, 5e307);
    let logits = View::new(&[1e308, 0.0, 1e308, 0.0], row_major((2, 2))).unwrap();
    assert_eq!(
        nn::cross_entropy_labels(&logits, &View::new(&[1, 1], row_major(2)).unwrap()),
        1e308
    );
}

#[test]
fn the_average_of_huge_pixels_fits() {
    fn check<T: nn::Real>(value: f64) {
        for shape in [[1, 3, 1, 1], [1, 3, 2, 2]] {
            let mut output = unwritten::<T>(&shape, Order::RowMajor);
            nn::adaptive_avg_pool2d(
                &Data::filled(&[1, 3, 4, 6], value).tensor(Order::RowMajor),
                &mut output,
            );
            Data::of(&output).assert_close(&Data::filled(&shape, value), 1e-6, "mean");
        }
    }
    check::<f32>(3e38);
    check::<f64>(1.7e308);
}
