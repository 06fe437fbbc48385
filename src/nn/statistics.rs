//! The statistics that a batch norm saves, and those that it keeps up.

use core::fmt;
use std::vec::Vec;

use super::Real;
use super::arguments::Output;
use super::declared::declared;
use super::error::Outcome;
use super::grid::{GridMut, GridView, per_channel};
use crate::cpu;
use crate::layout::Mapping;
use crate::tensor::{EngineMut, Number, Tensor};

/// What a batch norm normalised with, saved for [`batch_norm_backward`](super::batch_norm_backward).
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let (input, one) = (View::new(&[1.0, 5.0], row_major((2, 1)))?, View::new(&[1.0], row_major(1))?);
/// let saved = nn::batch_norm_training(&input, &one, &one, None, 0.0, &mut input.zeros_like()?);
/// assert_eq!((saved.mean(), saved.inverse_deviation()), (&[3.0][..], &[0.5][..]));
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SavedStatistics<T> {
    mean: Vec<T>,
    inverse_deviation: Vec<T>,
    pub(super) depend_on_input: bool,
}

impl<T: Real> SavedStatistics<T> {
    pub(super) fn new(mean: Vec<T>, variance: &[T], epsilon: T, depend_on_input: bool) -> Self {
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

    pub(super) fn normalise(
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
    /// nn::batch_norm_training(&input, &one, &one, Some(running), 0.0, &mut input.zeros_like()?);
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

    pub(super) fn update(mut self, mean: &[T], variance: &[T], count: usize) -> Outcome {
        let blend = |old: Vec<T>, new: &[T], weight: T| -> Vec<T> {
            old.iter()
                .zip(new)
                .map(|(&old, &new)| (T::one() - self.momentum) * old + weight * new)
                .collect()
        };
        let unbiased = (count as f64 / (count - 1) as f64).cast();
        let mean = blend(self.mean.vector("running mean", mean.len())?, mean, self.momentum);
        let variance = blend(
            self.variance.vector("running variance", mean.len())?,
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
