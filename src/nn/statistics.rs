//! The statistics that a batch norm saves, and those that it keeps up.

use core::fmt;
use std::vec::Vec;

use super::Real;
use super::arguments::Output;
use super::centring::Centre;
use super::declared::declared;
use super::error::Outcome;
use super::grid::{CHANNEL, GridMut, GridView, by_channel, narrowed, per_channel};
use crate::cpu;
use crate::layout::{LayoutError, Mapping, Rearranging, row_major};
use crate::tensor::{EngineMut, Number, Tensor, ViewMut};

/// What a batch norm normalised with, saved for [`batch_norm_backward`](super::batch_norm_backward).
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let (input, one) = (View::new(&[1.0, 5.0], row_major((2, 1)))?, View::new(&[1.0], row_major(1))?);
/// let saved = nn::batch_norm_training(&input, &one, &one, None, 12.0, &mut input.zeros_like()?);
/// assert_eq!((saved.mean(), saved.inverse_deviation()), (&[3.0][..], &[0.25][..]));
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SavedStatistics<T> {
    mean: Vec<T>,
    inverse_deviation: Vec<T>,
    /// For each channel that the two above do not serve.
    centres: Vec<Option<Centre>>,
    pub(super) depend_on_input: bool,
}

impl<T: Real> SavedStatistics<T> {
    pub(super) fn given(mean: Vec<T>, variance: &[T], epsilon: T) -> Self {
        let inverse_deviation =
            variance.iter().map(|&variance| (variance + epsilon).sqrt().recip()).collect();
        let mut saved = Self {
            mean,
            inverse_deviation,
            centres: std::vec![None; variance.len()],
            depend_on_input: false,
        };
        for (channel, &variance) in variance.iter().enumerate() {
            let mean = saved.mean[channel];
            // Only from a huge mean can the distance overflow.
            if mean.abs() > T::min_positive_value().sqrt().recip()
                || (variance + epsilon).is_infinite()
            {
                let quarter = variance.cast::<f64>() / 4.0 + epsilon.cast::<f64>() / 4.0;
                saved.set_centre(channel, Centre::new(mean.cast(), 2.0 * quarter.sqrt()));
            }
        }
        saved
    }

    /// The statistics of a batch, and each channel's deviation without `epsilon`.
    pub(super) fn of(input: GridView<'_, T>, epsilon: T) -> Result<(Self, Vec<f64>), LayoutError> {
        /// In deviations. The rounding of a mean that is farther from 0 would show in the output.
        const FARTHEST_MEAN: f64 = 64.0;

        let (values, channels) = (by_channel(input), input.mode_size(CHANNEL));
        let [mut mean, mut variance] = [(); 2].map(|()| std::vec![T::zero(); channels]);
        cpu::mean_into(&values, 1, &mut ViewMut::new(&mut mean, row_major(channels))?);
        cpu::variance_into(&values, 1, 0, &mut ViewMut::new(&mut variance, row_major(channels))?);
        let mut deviations: Vec<f64> =
            variance.iter().map(|variance| variance.cast::<f64>().sqrt()).collect();
        let mut saved = Self { depend_on_input: true, ..Self::given(mean, &variance, epsilon) };
        for (channel, deviation) in deviations.iter_mut().enumerate().filter(|_| input.size() > 0) {
            let is_plain = ((variance[channel] + epsilon) * T::epsilon()).is_normal()
                && saved.mean[channel].cast::<f64>().abs() <= FARTHEST_MEAN * *deviation;
            if !is_plain {
                let centre;
                (centre, *deviation) =
                    Centre::of(narrowed(input, CHANNEL, &(channel..channel + 1)), epsilon.cast());
                saved.set_centre(channel, centre);
            }
        }
        Ok((saved, deviations))
    }

    fn set_centre(&mut self, channel: usize, centre: Centre) {
        self.mean[channel] = centre.mean().cast();
        self.inverse_deviation[channel] = centre.scaled(1.0).cast();
        self.centres[channel] = Some(centre);
    }

    /// Whether [`mean`](Self::mean) and [`inverse_deviation`](Self::inverse_deviation) normalise a channel well.
    pub(super) fn is_plain(&self, channel: usize) -> bool {
        self.centres[channel].is_none()
    }

    pub(super) fn centre(&self, channel: usize) -> Centre {
        let (mean, inverse) = (self.mean[channel], self.inverse_deviation[channel]);
        self.centres[channel]
            .unwrap_or_else(|| Centre::new(mean.cast(), inverse.cast::<f64>().recip()))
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

    pub(super) fn normalise(
        &self,
        input: GridView<'_, T>,
        gamma: &[T],
        beta: &[T],
        mut output: GridMut<'_, T>,
    ) {
        let scales: Vec<T> = self
            .inverse_deviation
            .iter()
            .zip(gamma)
            .map(|(&inverse, &gamma)| inverse * gamma)
            .collect();
        // Folding the mean into `beta` would save a pass, but cancel digits where the mean is large.
        let (mean, scale) = (per_channel(&self.mean), per_channel(&scales));
        cpu::zip3_into(&input, &mean, &scale, &mut output, |x, mean, scale| (x - mean) * scale);
        for (channel, (scale, gamma)) in scales.iter().zip(gamma).enumerate() {
            if self.is_plain(channel) && (scale.is_normal() || gamma.is_zero()) {
                continue;
            }
            let (centre, one) = (self.centre(channel), channel..channel + 1);
            let inputs = narrowed(input, CHANNEL, &one).transpose();
            let outputs = narrowed(output.view_mut(), CHANNEL, &one).transpose();
            for (y, &x) in outputs.into_iter().zip(inputs) {
                *y = (centre.normalised(x) * gamma.cast::<f64>()).cast();
            }
        }
        cpu::zip_in_place(&mut output, &per_channel(beta), |x, beta| x + beta);
    }
}

/// The statistics that [`batch_norm_training`](super::batch_norm_training) keeps up for inference.
pub struct RunningStatistics<'a, T> {
    mean: Output<'a, T>,
    variance: Output<'a, T>,
    momentum: T,
}

impl<'a, T: Real> RunningStatistics<'a, T> {
    /// Each batch sets a statistic to `(1 - momentum) * old + momentum * new`, where the new
    /// variance is the unbiased one. PyTorch's default momentum is 0.1.
    ///
    /// Both have shape `(channels)`, which is compared with the input's at run time.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let (input, one) = (View::new(&[1.0, 5.0], row_major((2, 1)))?, View::new(&[1.0], row_major(1))?);
    /// let (mut mean, mut variance) = (one.zeros_like()?, one.to_dense());
    /// let running = nn::RunningStatistics::new(&mut mean, &mut variance, 0.5);
    /// nn::batch_norm_training(&input, &one, &one, Some(running), 12.0, &mut input.zeros_like()?);
    /// assert_eq!((mean[0], variance[0]), (1.5, 4.5));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn new<M: Mapping, V: Mapping>(
        mean: &'a mut Tensor<impl EngineMut<Element = T>, M>,
        variance: &'a mut Tensor<impl EngineMut<Element = T>, V>,
        momentum: T,
    ) -> Self {
        const {
            let mean = declared::<M>("mean").with_rank(1, 1, "(channels)");
            declared::<V>("variance").one_for_each(mean, 0, "channels");
        }
        Self { mean: mean.into(), variance: variance.into(), momentum }
    }

    /// An empty batch changes nothing.
    pub(super) fn update(mut self, batch_mean: &[T], deviations: &[f64], count: usize) -> Outcome {
        let mut mean = self.mean.vector("running mean", batch_mean.len())?;
        let mut variance = self.variance.vector("running variance", batch_mean.len())?;
        if count == 0 {
            return Ok(());
        }
        let kept = T::one() - self.momentum;
        for (old, &new) in mean.iter_mut().zip(batch_mean) {
            *old = kept * *old + self.momentum * new;
        }
        let weight = self.momentum.cast::<f64>() * (count as f64 / (count - 1) as f64);
        for (old, deviation) in variance.iter_mut().zip(deviations) {
            *old = kept * *old + (weight * deviation * deviation).cast();
        }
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
