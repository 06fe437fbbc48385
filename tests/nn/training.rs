//! Trains a tiny convolutional net to tell which way the stripes of a noisy image run.

use tile_algebra::cpu;
use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::support::{Any, Data, Order, Random};

const SIZE: usize = 8;
const FILTERS: usize = 6;
/// Horizontal, vertical, and the two diagonals.
const CLASSES: usize = 4;
const PADDED: Sliding = Sliding::new().padding((1, 1));
const HALVING: Sliding = Sliding::new().stride((2, 2));

fn zeros(shape: &[usize]) -> Any<f32> {
    Owned::zeros(Order::RowMajor.layout(shape)).unwrap()
}

fn samples(random: &mut Random, count: usize) -> (Any<f32>, Any<u8>) {
    let (mut images, mut labels) =
        (random.data(&[count, 1, SIZE, SIZE]), Data::filled(&[count], 0.0));
    for (image, label) in images.values.chunks_mut(SIZE * SIZE).zip(&mut labels.values) {
        let (class, phase) = random.pair(0..=CLASSES - 1);
        let (down, across) = [(1, 0), (0, 1), (1, 1), (1, 3)][class];
        for (pixel, noise) in image.iter_mut().enumerate() {
            *noise += if (pixel / SIZE * down + pixel % SIZE * across + phase) % 4 < 2 {
                0.7
            } else {
                -0.7
            };
        }
        *label = class as f64;
    }
    (images.tensor(Order::RowMajor), labels.tensor(Order::RowMajor))
}

/// Convolution, batch norm, ReLU, max pool, average pool and linear.
struct Net {
    /// The filters, gamma, beta, and the last layer's weight and bias.
    parameters: [Any<f32>; 5],
    mean: Any<f32>,
    variance: Any<f32>,
}

impl Net {
    fn new(random: &mut Random) -> Self {
        let ones = || Data::filled(&[FILTERS], 1.0).tensor(Order::RowMajor);
        let filters = random.data(&[FILTERS, 1, 3, 3]).tensor(Order::RowMajor);
        let parameters =
            [filters, ones(), zeros(&[FILTERS]), zeros(&[CLASSES, FILTERS]), zeros(&[CLASSES])];
        Self { parameters, mean: zeros(&[FILTERS]), variance: ones() }
    }

    /// Returns the logits. Given labels, it also takes a step of gradient descent.
    fn run(&mut self, images: &Any<f32>, labels: Option<&Any<u8>>) -> Any<f32> {
        let ([filters, gamma, beta, weight, bias], count) = (&self.parameters, images.mode_size(0));
        let maps = |size| zeros(&[count, FILTERS, size, size]);
        let [mut sums, mut normal, mut active, mut pooled, mut means] =
            [SIZE, SIZE, SIZE, SIZE / 2, 1].map(maps);
        let mut logits = zeros(&[count, CLASSES]);

        nn::conv2d(images, filters, nn::NoBias, PADDED, &mut sums);
        let saved = if labels.is_some() {
            let running = nn::RunningStatistics::new(&mut self.mean, &mut self.variance, 0.2);
            nn::batch_norm_training(&sums, gamma, beta, Some(running), 1e-5, &mut normal)
        } else {
            nn::batch_norm_inference(
                &sums,
                gamma,
                beta,
                &self.mean,
                &self.variance,
                1e-5,
                &mut normal,
            )
        };
        nn::relu(&normal, &mut active);
        nn::max_pool2d(&active, (2, 2), HALVING, &mut pooled);
        nn::adaptive_avg_pool2d(&pooled, &mut means);
        let flat = row_major((count, FILTERS));
        let features = View::new(means.storage(), flat).unwrap();
        nn::linear(&features, weight, Some(bias), &mut logits);
        let Some(labels) = labels else { return logits };

        let [mut d_sums, mut d_normal, mut d_active, mut d_pooled, mut d_means] =
            [SIZE, SIZE, SIZE, SIZE / 2, 1].map(maps);
        let (mut d_logits, mut grads) = (logits.clone(), self.parameters.clone());
        let [d_filters, d_gamma, d_beta, d_weight, d_bias] = &mut grads;
        nn::cross_entropy_labels_backward(1.0, &logits, labels, &mut d_logits);
        nn::linear_backward_weight(&d_logits, &features, d_weight);
        nn::linear_backward_bias(&d_logits, d_bias);
        nn::linear_backward_data(
            &d_logits,
            weight,
            &mut ViewMut::new(d_means.storage_mut(), flat).unwrap(),
        );
        nn::adaptive_avg_pool2d_backward(&d_means, &mut d_pooled);
        nn::max_pool2d_backward(&d_pooled, &active, (2, 2), HALVING, &mut d_active);
        nn::relu_backward(&d_active, &normal, &mut d_normal);
        nn::batch_norm_backward(&d_normal, &sums, gamma, &saved, &mut d_sums, d_gamma, d_beta);
        nn::conv2d_backward_weight(&d_sums, images, PADDED, d_filters);
        for (parameter, grad) in self.parameters.iter_mut().zip(&grads) {
            cpu::zip_in_place(parameter, grad, |value, grad| value - 0.3 * grad);
        }
        logits
    }

    fn accuracy(&mut self, (images, labels): &(Any<f32>, Any<u8>)) -> f64 {
        let guesses = self.run(images, None).argmax_over(1);
        let right = guesses
            .iter()
            .zip(labels.iter())
            .filter(|&(&guess, &label)| guess == usize::from(label));
        right.count() as f64 / labels.size() as f64
    }
}

#[test]
fn a_tiny_net_reaches_95_percent_on_unseen_images() {
    let mut random = Random(1);
    let (mut net, unseen) = (Net::new(&mut random), samples(&mut random, 200));
    assert!(net.accuracy(&unseen) < 0.4);
    for _ in 0..80 {
        let (images, labels) = samples(&mut random, 16);
        net.run(&images, Some(&labels));
    }
    let accuracy = net.accuracy(&unseen);
    assert!(accuracy >= 0.95, "{accuracy}");
}
