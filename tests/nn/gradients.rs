//! Each backward operator against central differences of its forward one, on random shapes.

use tile_algebra::nn::Sliding;

use crate::operators::{Named, Operator, run};
use crate::support::{Data, Order, Random};

const STEP: f64 = 1e-7;
const CASES: usize = 12;

fn inputs<const N: usize>(random: &mut Random, shapes: [(&str, &[usize]); N]) -> Named {
    shapes.into_iter().map(|(name, shape)| (name.into(), random.data(shape))).collect()
}

fn dot(left: &Data, right: &Data) -> f64 {
    left.values.iter().zip(&right.values).map(|(left, right)| left * right).sum()
}

/// Moves each input along random directions, in which every element of its gradient counts.
fn check(random: &mut Random, operator: Operator, inputs: &Named, output: &[usize]) {
    let (grad_output, order) = (random.data(output), Order::ALL[random.within(0..=2)]);
    for (name, gradient) in run::<f64>(operator, inputs, &grad_output, order).grads {
        for _ in 0..2 {
            let direction = random.data(&gradient.shape);
            let loss = |step: f64| {
                let mut moved = inputs.clone();
                let values = moved.get_mut(&name).unwrap().values.iter_mut();
                values.zip(&direction.values).for_each(|(value, along)| *value += step * along);
                dot(
                    &run::<f64>(operator, &moved, &grad_output, order).outputs["output"],
                    &grad_output,
                )
            };
            let (found, expected) =
                (dot(&gradient, &direction), (loss(STEP) - loss(-STEP)) / (2.0 * STEP));
            let is_close = (found - expected).abs() < 1e-6 * expected.abs().max(1.0);
            assert!(
                is_close,
                "{operator:?}, `{name}` {:?}: {found}, not {expected}",
                gradient.shape
            );
        }
    }
}

fn for_each_case(seed: u64, mut case: impl FnMut(&mut Random)) {
    let mut random = Random(seed);
    (0..CASES).for_each(|_| case(&mut random));
}

/// A shape of 2 to 5 modes.
fn any_shape(random: &mut Random) -> Vec<usize> {
    (0..random.within(2..=5)).map(|_| random.within(2..=4)).collect()
}

#[test]
fn conv2d() {
    for_each_case(1, |random| {
        let sliding = Sliding::new()
            .stride(random.pair(1..=3))
            .padding(random.pair(0..=2))
            .dilation(random.pair(1..=2));
        let (image, window, (c, f), n) =
            (random.pair(5..=8), random.pair(1..=3), random.pair(1..=3), random.within(1..=2));
        let (down, across) = sliding.output_size(image, window);
        let shapes = [
            ("input", &[n, c, image.0, image.1][..]),
            ("weight", &[f, c, window.0, window.1]),
            ("bias", &[f]),
        ];
        let inputs = inputs(random, shapes);
        check(random, Operator::Conv2d(sliding), &inputs, &[n, f, down, across]);
    });
}

#[test]
fn linear() {
    for_each_case(2, |random| {
        let (samples, (k, n)) = (&any_shape(random)[2..], random.pair(1..=6));
        let inputs = inputs(
            random,
            [("input", &[samples, &[k]].concat()), ("weight", &[n, k]), ("bias", &[n])],
        );
        check(random, Operator::Linear, &inputs, &[samples, &[n]].concat());
    });
}

#[test]
fn relu() {
    for_each_case(3, |random| {
        let shape = &any_shape(random)[random.within(0..=2)..];
        let inputs = inputs(random, [("input", shape)]);
        check(random, Operator::Relu, &inputs, shape);
    });
}

#[test]
fn max_pool() {
    for_each_case(4, |random| {
        let (image, window, (n, c)) = (random.pair(5..=8), random.pair(1..=3), random.pair(1..=2));
        let padding = (random.within(0..=window.0 / 2), random.within(0..=window.1 / 2));
        let sliding =
            Sliding::new().stride(random.pair(1..=3)).padding(padding).dilation(random.pair(1..=2));
        let (down, across) = sliding.output_size(image, window);
        let inputs = inputs(random, [("input", &[n, c, image.0, image.1])]);
        check(random, Operator::MaxPool(window, sliding), &inputs, &[n, c, down, across]);
    });
}

#[test]
fn adaptive_average_pool() {
    for_each_case(5, |random| {
        let (image, output, (n, c)) = (random.pair(1..=8), random.pair(1..=6), random.pair(1..=2));
        let inputs = inputs(random, [("input", &[n, c, image.0, image.1])]);
        check(random, Operator::AveragePool, &inputs, &[n, c, output.0, output.1]);
    });
}

#[test]
fn batch_norms() {
    for_each_case(6, |random| {
        let shape = any_shape(random);
        let each = &shape[1..2];
        let mut inputs = inputs(
            random,
            [("input", &shape), ("gamma", each), ("beta", each), ("running_mean", each)],
        );
        inputs.insert("running_var".into(), Data::filled(each, 0.7));
        check(
            random,
            Operator::BatchNormTraining { momentum: 0.1, epsilon: 1e-3 },
            &inputs,
            &shape,
        );
        check(random, Operator::BatchNormInference { epsilon: 1e-3 }, &inputs, &shape);
    });
}

#[test]
fn cross_entropies() {
    for_each_case(7, |random| {
        let (samples, classes) = random.pair(1..=7);
        let mut inputs =
            inputs(random, [("logits", &[samples, classes]), ("targets", &[samples, classes])]);
        let labels = (0..samples).map(|_| random.within(0..=classes - 1) as f64).collect();
        inputs.insert("labels".into(), Data { shape: vec![samples], values: labels });
        check(random, Operator::CrossEntropy, &inputs, &[]);
        check(random, Operator::CrossEntropyLabels, &inputs, &[]);
    });
}
