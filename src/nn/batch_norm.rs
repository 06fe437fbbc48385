//! Batch normalisation.

use std::vec::Vec;

use super::arguments::{Folding::Channels, Input, Output};
use super::centring::Centre;
use super::checks::expect_shape;
use super::declared::{Declared, SAMPLES, declared};
use super::error::Outcome;
use super::grid::{CHANNEL, GridMut, GridView, channel_sums, narrowed, per_channel};
use super::{ArgumentError, NnError, Real, RunningStatistics, SavedStatistics};
use crate::cpu;
use crate::layout::fallible::fallible;
use crate::layout::{Mapping, Rearranging};
use crate::tensor::{Engine, EngineMut, Number, Tensor};

/// The number of channels, and of values in each.
fn channels_of(shape: Vec<usize>) -> Result<(usize, usize), ArgumentError> {
    match *shape {
        [samples, channels, ref rest @ ..] => {
            Ok((channels, samples * rest.iter().product::<usize>()))
        }
        _ => Err(ArgumentError::Rank { argument: "input", expected: SAMPLES, found: shape }),
    }
}

fn check_epsilon<T: Real>(epsilon: T) -> Result<(), ArgumentError> {
    if epsilon >= T::zero() {
        Ok(())
    } else {
        Err(ArgumentError::Epsilon { epsilon: epsilon.cast() })
    }
}

/// `alike` have the input's shape, and `vectors` a value for each of its channels.
#[track_caller]
const fn must_fit(input: Declared, mut alike: &[Declared], mut vectors: &[Declared]) {
    input.with_rank(2, usize::MAX, SAMPLES);
    while let [first, rest @ ..] = alike {
        first.like(input);
        alike = rest;
    }
    while let [first, rest @ ..] = vectors {
        first.one_for_each(input, CHANNEL, "channels");
        vectors = rest;
    }
}

fallible! {
    /// `output = (input - mean) / sqrt(variance + epsilon) * gamma + beta`, with each channel's own
    /// mean and biased variance over the batch. A constant channel gives `beta`.
    ///
    /// `input` and `output` have shape `(samples, channels, ..)`, and all else `(channels)`. An empty batch
    /// leaves the running statistics as they are.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let one = |value: f64| Owned::from_vec(vec![value], row_major(1));
    /// let (mut mean, mut variance) = (one(0.0)?, one(1.0)?);
    /// let running = nn::RunningStatistics::new(&mut mean, &mut variance, 0.5);
    /// let input = View::new(&[1.0, 5.0], row_major((2, 1)))?;
    /// let mut output = input.zeros_like()?;
    /// let saved = nn::batch_norm_training(&input, &one(1.0)?, &one(0.0)?, Some(running), 12.0, &mut output);
    /// assert_eq!(output.storage(), [-0.5, 0.5]);
    /// assert_eq!((saved.mean()[0], saved.inverse_deviation()[0]), (3.0, 0.25));
    /// assert_eq!((mean[0], variance[0]), (1.5, 4.5));
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn batch_norm_training / try_batch_norm_training [T: Real, I: Mapping, G: Mapping, B: Mapping, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        gamma: &Tensor<impl Engine<Element = T>, G>,
        beta: &Tensor<impl Engine<Element = T>, B>,
        running: Option<RunningStatistics<'_, T>>,
        epsilon: T,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> SavedStatistics<T>,
    errors "If the shapes do not fit, a channel has just one value, or `epsilon` is not positive." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), &[declared::<O>("output")], &[declared::<G>("gamma"), declared::<B>("beta")]);
        }
    }
    { normalise_by_batch(input.into(), gamma.into(), beta.into(), running, epsilon, output.into()) }
}

fn normalise_by_batch<T: Real>(
    input: Input<'_, T>,
    gamma: Input<'_, T>,
    beta: Input<'_, T>,
    running: Option<RunningStatistics<'_, T>>,
    epsilon: T,
    output: Output<'_, T>,
) -> Outcome<SavedStatistics<T>> {
    let (channels, count) = channels_of(input.shape())?;
    expect_shape("output", output.shape(), &input.shape())?;
    check_epsilon(epsilon)?;
    if epsilon == T::zero() {
        return Err(ArgumentError::ZeroEpsilon {}.into());
    }
    if count == 1 {
        return Err(ArgumentError::TooFewValues { count }.into());
    }
    let (gamma, beta) = (gamma.vector("gamma", channels)?, beta.vector("beta", channels)?);
    let (input, mut output) = (input.reading(Channels)?, output.writing(Channels)?);

    let (saved, deviations) = SavedStatistics::of(input.view(), epsilon)?;
    running.map(|running| running.update(saved.mean(), &deviations, count)).transpose()?;
    saved.normalise(input.view(), &gamma, &beta, output.view_mut());
    Ok(saved)
}

fallible! {
    /// As [`batch_norm_training`], but with a given mean and variance.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let one = |value: f64| Owned::from_vec(vec![value], row_major(1));
    /// let input = View::new(&[7.0], row_major((1, 1)))?;
    /// let mut output = input.zeros_like()?;
    /// nn::batch_norm_inference(&input, &one(3.0)?, &one(10.0)?, &one(5.0)?, &one(4.0)?, 0.0, &mut output);
    /// assert_eq!(output.storage(), [13.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn batch_norm_inference / try_batch_norm_inference [T: Real, I: Mapping, G: Mapping, B: Mapping, M: Mapping, V: Mapping, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        gamma: &Tensor<impl Engine<Element = T>, G>,
        beta: &Tensor<impl Engine<Element = T>, B>,
        mean: &Tensor<impl Engine<Element = T>, M>,
        variance: &Tensor<impl Engine<Element = T>, V>,
        epsilon: T,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> SavedStatistics<T>,
    errors "If the shapes do not fit, or `epsilon` is negative or NaN." => NnError,
    checks {
        const {
            let vectors = [declared::<G>("gamma"), declared::<B>("beta"), declared::<M>("mean"), declared::<V>("variance")];
            must_fit(declared::<I>("input"), &[declared::<O>("output")], &vectors);
        }
    }
    { normalise_by_given(input.into(), gamma.into(), beta.into(), mean.into(), variance.into(), epsilon, output.into()) }
}

fn normalise_by_given<T: Real>(
    input: Input<'_, T>,
    gamma: Input<'_, T>,
    beta: Input<'_, T>,
    mean: Input<'_, T>,
    variance: Input<'_, T>,
    epsilon: T,
    output: Output<'_, T>,
) -> Outcome<SavedStatistics<T>> {
    let (channels, _) = channels_of(input.shape())?;
    expect_shape("output", output.shape(), &input.shape())?;
    check_epsilon(epsilon)?;
    let (gamma, beta) = (gamma.vector("gamma", channels)?, beta.vector("beta", channels)?);
    let (mean, variance) = (mean.vector("mean", channels)?, variance.vector("variance", channels)?);
    let (input, mut output) = (input.reading(Channels)?, output.writing(Channels)?);

    let saved = SavedStatistics::given(mean, &variance, epsilon);
    saved.normalise(input.view(), &gamma, &beta, output.view_mut());
    Ok(saved)
}

fallible! {
    /// The gradients of whichever batch norm returned `saved`. In training the mean and the variance
    /// depend on the input, and the input's gradient takes that into account.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let one = |value: f64| Owned::from_vec(vec![value], row_major(1));
    /// let input = View::new(&[1.0, 5.0], row_major((2, 1)))?;
    /// let saved = nn::batch_norm_training(&input, &one(1.0)?, &one(0.0)?, None, 12.0, &mut input.zeros_like()?);
    ///
    /// let grad = View::new(&[1.0, 3.0], row_major((2, 1)))?;
    /// let (mut grad_input, mut grad_gamma, mut grad_beta) = (input.zeros_like()?, one(0.0)?, one(0.0)?);
    /// nn::batch_norm_backward(&grad, &input, &one(1.0)?, &saved, &mut grad_input, &mut grad_gamma, &mut grad_beta);
    /// assert_eq!((grad_input.storage(), grad_gamma[0], grad_beta[0]), (&[-0.1875, 0.1875][..], 1.0, 4.0));
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn batch_norm_backward / try_batch_norm_backward [T: Real, DO: Mapping, I: Mapping, G: Mapping, DI: Mapping, DG: Mapping, DB: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        input: &Tensor<impl Engine<Element = T>, I>,
        gamma: &Tensor<impl Engine<Element = T>, G>,
        saved: &SavedStatistics<T>,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
        grad_gamma: &mut Tensor<impl EngineMut<Element = T>, DG>,
        grad_beta: &mut Tensor<impl EngineMut<Element = T>, DB>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            let vectors = [declared::<G>("gamma"), declared::<DG>("grad_gamma"), declared::<DB>("grad_beta")];
            must_fit(declared::<I>("input"), &[declared::<DO>("grad_output"), declared::<DI>("grad_input")], &vectors);
        }
    }
    { gradients(grad_output.into(), input.into(), gamma.into(), saved, grad_input.into(), grad_gamma.into(), grad_beta.into()) }
}

fn gradients<T: Real>(
    grad_output: Input<'_, T>,
    input: Input<'_, T>,
    gamma: Input<'_, T>,
    saved: &SavedStatistics<T>,
    grad_input: Output<'_, T>,
    mut grad_gamma: Output<'_, T>,
    mut grad_beta: Output<'_, T>,
) -> Outcome {
    let (channels, count) = channels_of(input.shape())?;
    expect_shape("grad_output", grad_output.shape(), &input.shape())?;
    expect_shape("saved", std::vec![saved.mean().len()], &[channels])?;
    expect_shape("grad_input", grad_input.shape(), &input.shape())?;
    expect_shape("grad_gamma", grad_gamma.shape(), &[channels])?;
    expect_shape("grad_beta", grad_beta.shape(), &[channels])?;
    let gamma = gamma.vector("gamma", channels)?;
    let grad_output = grad_output.reading(Channels)?;
    let input = input.reading(Channels)?;
    let mut grad_input = grad_input.writing(Channels)?;

    let (grad, input, mut grad_input) = (grad_output.view(), input.view(), grad_input.view_mut());
    let (mean, inverse) = (saved.mean(), saved.inverse_deviation());
    let mut for_beta = channel_sums(grad)?;
    // `grad_input` holds the terms of the sum until it gets its own values.
    let statistics: Vec<[T; 2]> = (0..channels).map(|c| [mean[c], inverse[c]]).collect();
    cpu::zip3_into(
        &grad,
        &input,
        &per_channel(&statistics),
        &mut grad_input,
        |grad, x, [mean, inverse]| (x - mean) * inverse * grad,
    );
    let mut for_gamma = channel_sums(grad_input.view())?;

    let count: T = (count as u64).cast();
    let terms = |c: usize| {
        [mean[c], for_gamma[c] / count * inverse[c], for_beta[c] / count, gamma[c] * inverse[c]]
    };
    let terms: Vec<[T; 4]> = (0..channels).map(terms).collect();
    if saved.depend_on_input {
        let gradient = |grad, x, [mean, slope, level, scale]: [T; 4]| {
            (grad - level - (x - mean) * slope) * scale
        };
        cpu::zip3_into(&grad, &input, &per_channel(&terms), &mut grad_input, gradient);
    } else {
        let scales: Vec<T> = terms.iter().map(|&[.., scale]| scale).collect();
        cpu::mul_into(&grad, &per_channel(&scales), &mut grad_input);
    }
    for (c, &[_, slope, level, scale]) in terms.iter().enumerate().filter(|_| input.size() > 0) {
        let in_range = |product: T, factor: T| product.is_normal() || factor == T::zero();
        if !(saved.is_plain(c)
            && [level, for_gamma[c]]
                .iter()
                .all(|term| term.abs() <= T::min_positive_value().sqrt().recip())
            && in_range(slope, for_gamma[c])
            && in_range(scale, gamma[c]))
        {
            let [grad, input] = [grad, input].map(|view| narrowed(view, CHANNEL, &(c..c + 1)));
            let grad_input = narrowed(grad_input.view_mut(), CHANNEL, &(c..c + 1));
            [for_gamma[c], for_beta[c]] = centred_gradients(
                grad,
                input,
                gamma[c],
                saved.centre(c),
                saved.depend_on_input,
                grad_input,
            );
        }
    }
    grad_gamma.assign(&for_gamma);
    grad_beta.assign(&for_beta);
    Ok(())
}

/// The gradients of one channel in `f64`. Those for its gamma and its beta are returned.
fn centred_gradients<T: Real>(
    grad: GridView<'_, T>,
    input: GridView<'_, T>,
    gamma: T,
    centre: Centre,
    depend_on_input: bool,
    grad_input: GridMut<'_, T>,
) -> [T; 2] {
    let (count, grad, input) = (input.size() as f64, grad.transpose(), input.transpose());
    let pairs =
        || grad.iter().zip(input).map(|(grad, &x)| (grad.cast::<f64>(), centre.normalised(x)));
    let means = pairs().fold([0.0; 2], |[slope, level], (grad, x)| {
        [slope + grad / count * x, level + grad / count]
    });
    let [slope, level] = means;
    for (target, (grad, x)) in grad_input.transpose().into_iter().zip(pairs()) {
        let own = if depend_on_input { grad - level - x * slope } else { grad };
        *target = (centre.scaled(own) * gamma.cast::<f64>()).cast();
    }
    means.map(|mean| (mean * count).cast())
}
