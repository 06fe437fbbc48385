//! Batch normalisation.

use core::fmt;
use std::vec::Vec;

use super::arguments::{Folding, Reading, Writing, vector};
use super::error::expect_shape;
use super::grid::{GridMut, GridView, by_channel, channel_sums, per_channel};
use super::{Input, NnError, Output, Real, operator};
use crate::cpu;
use crate::layout::row_major;
use crate::tensor::{Number, ViewMut};

/// What a batch norm normalised with, saved for [`batch_norm_backward`].
#[derive(Clone, Debug, PartialEq)]
pub struct SavedStatistics<T> {
    mean: Vec<T>,
    inverse_deviation: Vec<T>,
    depend_on_input: bool,
}

impl<T: Real> SavedStatistics<T> {
    fn new(mean: Vec<T>, variance: &[T], epsilon: T, depend_on_input: bool) -> Self {
        let inverse_deviation =
            variance.iter().map(|&variance| (variance + epsilon).sqrt().recip());
        Self { mean, inverse_deviation: inverse_deviation.collect(), depend_on_input }
    }

    /// The mean of each channel.
    #[must_use]
    pub fn mean(&self) -> &[T] {
        &self.mean
    }

    /// `1 / sqrt(variance + epsilon)` for each channel.
    #[must_use]
    pub fn inverse_deviation(&self) -> &[T] {
        &self.inverse_deviation
    }

    fn normalise(
        &self,
        input: GridView<'_, T>,
        gamma: &[T],
        beta: &[T],
        mut output: GridMut<'_, T>,
    ) {
        let scale: Vec<T> = gamma
            .iter()
            .zip(&self.inverse_deviation)
            .map(|(&gamma, &inverse)| gamma * inverse)
            .collect();
        // Folding the mean into `beta` would save a pass, but cancel digits where the mean is large.
        let (mean, scale) = (per_channel(&self.mean), per_channel(&scale));
        cpu::zip3_into(&input, &mean, &scale, &mut output, |x, mean, scale| (x - mean) * scale);
        output += &per_channel(beta);
    }
}

/// The statistics that [`batch_norm_training`] keeps up for inference.
pub struct RunningStatistics<'a, T> {
    mean: &'a mut dyn Output<T>,
    variance: &'a mut dyn Output<T>,
    momentum: T,
}

impl<'a, T: Real> RunningStatistics<'a, T> {
    /// Each batch sets a statistic to `(1 - momentum) * old + momentum * new`, where the new
    /// variance is the unbiased one. PyTorch's default momentum is 0.1.
    pub fn new(mean: &'a mut dyn Output<T>, variance: &'a mut dyn Output<T>, momentum: T) -> Self {
        Self { mean, variance, momentum }
    }

    fn update(self, mean: &[T], variance: &[T], count: usize) -> Result<(), NnError> {
        let blend = |old: Vec<T>, new: &[T], weight: T| -> Vec<T> {
            old.iter()
                .zip(new)
                .map(|(&old, &new)| (T::one() - self.momentum) * old + weight * new)
                .collect()
        };
        let unbiased = (count as f64 / (count - 1) as f64).cast();
        let mean = blend(vector("running mean", self.mean, mean.len())?, mean, self.momentum);
        let variance = blend(
            vector("running variance", self.variance, mean.len())?,
            variance,
            self.momentum * unbiased,
        );
        self.mean.assign(&mean);
        self.variance.assign(&variance);
        Ok(())
    }
}

impl<T: fmt::Debug> fmt::Debug for RunningStatistics<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunningStatistics")
            .field("momentum", &self.momentum)
            .finish_non_exhaustive()
    }
}

/// The number of channels, and of values in each.
fn channels_of(shape: Vec<usize>) -> Result<(usize, usize), NnError> {
    match *shape {
        [samples, channels, ref rest @ ..] => {
            Ok((channels, samples * rest.iter().product::<usize>()))
        }
        _ => Err(NnError::Rank {
            argument: "input",
            expected: "(samples,channels,..)",
            found: shape,
        }),
    }
}

fn check_epsilon<T: Real>(epsilon: T) -> Result<(), NnError> {
    if epsilon >= T::zero() { Ok(()) } else { Err(NnError::Epsilon { epsilon: epsilon.cast() }) }
}

operator! {
    /// `output = (input - mean) / sqrt(variance + epsilon) * gamma + beta`, with each channel's own
    /// mean and biased variance over the batch.
    ///
    /// `input` and `output` have shape `(samples, channels, ..)`, and all else `(channels)`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let one = |value: f64| Owned::from_vec(vec![value], row_major(1));
    /// let (mut mean, mut variance) = (one(0.0)?, one(1.0)?);
    /// let running = nn::RunningStatistics::new(&mut mean, &mut variance, 0.5);
    /// let input = View::new(&[1.0, 5.0], row_major((2, 1)))?;
    /// let mut output = input.zeros_like()?;
    /// let saved = nn::batch_norm_training(&input, &one(1.0)?, &one(0.0)?, Some(running), 0.0, &mut output);
    /// assert_eq!(output.storage(), [-1.0, 1.0]);
    /// assert_eq!((saved.mean()[0], saved.inverse_deviation()[0]), (3.0, 0.5));
    /// assert_eq!((mean[0], variance[0]), (1.5, 4.5));
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn batch_norm_training / try_batch_norm_training <T: Real>(
        input: &dyn Input<T>,
        gamma: &dyn Input<T>,
        beta: &dyn Input<T>,
        running: Option<RunningStatistics<'_, T>>,
        epsilon: T,
        output: &mut dyn Output<T>,
    ) -> SavedStatistics<T>,
    errors "If the shapes do not fit, a channel has fewer than two values, or `epsilon` is negative or NaN.",
    {
        let (channels, count) = channels_of(input.shape())?;
        expect_shape("output", output.shape(), &input.shape())?;
        check_epsilon(epsilon)?;
        if count < 2 {
            return Err(NnError::TooFewValues { count });
        }
        let (gamma, beta) = (vector("gamma", gamma, channels)?, vector("beta", beta, channels)?);
        let (input, mut output) = (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);

        let (values, mut mean) = (by_channel(input.view()), std::vec![T::zero(); channels]);
        let mut variance = mean.clone();
        cpu::mean_into(&values, 1, &mut ViewMut::new(&mut mean, row_major(channels))?);
        cpu::variance_into(&values, 1, 0, &mut ViewMut::new(&mut variance, row_major(channels))?);
        running.map(|running| running.update(&mean, &variance, count)).transpose()?;
        let saved = SavedStatistics::new(mean, &variance, epsilon, true);
        saved.normalise(input.view(), &gamma, &beta, output.view_mut());
        Ok(saved)
    }
}

operator! {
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
    pub fn batch_norm_inference / try_batch_norm_inference <T: Real>(
        input: &dyn Input<T>,
        gamma: &dyn Input<T>,
        beta: &dyn Input<T>,
        mean: &dyn Input<T>,
        variance: &dyn Input<T>,
        epsilon: T,
        output: &mut dyn Output<T>,
    ) -> SavedStatistics<T>,
    errors "If the shapes do not fit, or `epsilon` is negative or NaN.",
    {
        let (channels, _) = channels_of(input.shape())?;
        expect_shape("output", output.shape(), &input.shape())?;
        check_epsilon(epsilon)?;
        let (gamma, beta) = (vector("gamma", gamma, channels)?, vector("beta", beta, channels)?);
        let (mean, variance) = (vector("mean", mean, channels)?, vector("variance", variance, channels)?);
        let (input, mut output) = (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);

        let saved = SavedStatistics::new(mean, &variance, epsilon, false);
        saved.normalise(input.view(), &gamma, &beta, output.view_mut());
        Ok(saved)
    }
}

operator! {
    /// The gradients of whichever batch norm returned `saved`. In training the mean and the variance
    /// depend on the input, and the input's gradient takes that into account.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let one = |value: f64| Owned::from_vec(vec![value], row_major(1));
    /// let input = View::new(&[1.0, 5.0], row_major((2, 1)))?;
    /// let saved = nn::batch_norm_training(&input, &one(1.0)?, &one(0.0)?, None, 0.0, &mut input.zeros_like()?);
    ///
    /// let grad = View::new(&[1.0, 3.0], row_major((2, 1)))?;
    /// let (mut grad_input, mut grad_gamma, mut grad_beta) = (input.zeros_like()?, one(0.0)?, one(0.0)?);
    /// nn::batch_norm_backward(&grad, &input, &one(1.0)?, &saved, &mut grad_input, &mut grad_gamma, &mut grad_beta);
    /// assert_eq!((grad_input.storage(), grad_gamma[0], grad_beta[0]), (&[0.0, 0.0][..], 2.0, 4.0));
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn batch_norm_backward / try_batch_norm_backward <T: Real>(
        grad_output: &dyn Input<T>,
        input: &dyn Input<T>,
        gamma: &dyn Input<T>,
        saved: &SavedStatistics<T>,
        grad_input: &mut dyn Output<T>,
        grad_gamma: &mut dyn Output<T>,
        grad_beta: &mut dyn Output<T>,
    ),
    errors "If the shapes do not fit.",
    {
        let (channels, count) = channels_of(input.shape())?;
        expect_shape("grad_output", grad_output.shape(), &input.shape())?;
        expect_shape("saved", std::vec![saved.mean.len()], &[channels])?;
        expect_shape("grad_input", grad_input.shape(), &input.shape())?;
        expect_shape("grad_gamma", grad_gamma.shape(), &[channels])?;
        expect_shape("grad_beta", grad_beta.shape(), &[channels])?;
        let gamma = vector("gamma", gamma, channels)?;
        let grad_output = Reading::new(grad_output, Folding::Channels)?;
        let input = Reading::new(input, Folding::Channels)?;
        let mut grad_input = Writing::new(grad_input, Folding::Channels)?;

        let (grad, input, mut grad_input) = (grad_output.view(), input.view(), grad_input.view_mut());
        let (mean, inverse) = (&saved.mean, &saved.inverse_deviation);
        let for_beta = channel_sums(grad)?;
        // `grad_input` holds the terms of the sum until it gets its own values.
        cpu::zip3_into(&grad, &input, &per_channel(mean), &mut grad_input, |grad, x, mean| grad * (x - mean));
        let mut for_gamma = channel_sums(grad_input.view())?;
        for_gamma.iter_mut().zip(inverse).for_each(|(sum, &inverse)| *sum *= inverse);

        if saved.depend_on_input {
            let count: T = (count as u64).cast();
            let terms = |c: usize| [mean[c], for_gamma[c] * inverse[c] / count, for_beta[c] / count, gamma[c] * inverse[c]];
            let terms: Vec<[T; 4]> = (0..channels).map(terms).collect();
            let gradient = |grad, x, [mean, slope, level, scale]: [T; 4]| (grad - level - (x - mean) * slope) * scale;
            cpu::zip3_into(&grad, &input, &per_channel(&terms), &mut grad_input, gradient);
        } else {
            let (gamma, inverse) = (per_channel(&gamma), per_channel(inverse));
            cpu::zip3_into(&grad, &gamma, &inverse, &mut grad_input, |grad, gamma, inverse| grad * gamma * inverse);
        }
        grad_gamma.assign(&for_gamma);
        grad_beta.assign(&for_beta);
        Ok(())
    }
}
