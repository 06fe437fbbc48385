//! Batch statistics in `f64`, for a channel on which plain arithmetic would overflow, underflow or cancel.

use super::Real;
use super::grid::GridView;
use crate::layout::Rearranging;

/// A channel's mean and deviation. Distances are halved, so that none overflows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Centre {
    /// A number near the mean. A distance from it is exact where the values lie close together.
    pivot: f64,
    /// Half the distance from the pivot to the mean.
    offset: f64,
    /// Half of `sqrt(variance + epsilon)`.
    spread: f64,
}

impl Centre {
    pub(super) fn new(mean: f64, deviation: f64) -> Self {
        Self { pivot: mean, offset: 0.0, spread: deviation / 2.0 }
    }

    /// The centre of some values, of which there is at least one, and their deviation without `epsilon`.
    pub(super) fn of<T: Real>(channel: GridView<'_, T>, epsilon: f64) -> (Self, f64) {
        let (values, count) = (channel.transpose(), channel.size() as f64);
        let mut centre = Self::new(values[0].cast(), 0.0);
        centre.offset = values.iter().map(|&value| centre.centred(value) / count).sum();
        let distances = || values.iter().map(|&value| centre.centred(value));
        let unit = distances().fold(f64::MIN_POSITIVE, |most, distance| most.max(distance.abs()));
        let squares: f64 = distances().map(|distance| (distance / unit).powi(2)).sum();
        let half = (squares / count).sqrt() * unit;
        (Self { spread: half.hypot(epsilon.sqrt() / 2.0), ..centre }, 2.0 * half)
    }

    fn centred(self, value: impl Real) -> f64 {
        value.cast::<f64>() / 2.0 - self.pivot / 2.0 - self.offset
    }

    pub(super) fn mean(self) -> f64 {
        self.pivot + self.offset + self.offset
    }

    /// `(value - mean) / sqrt(variance + epsilon)`
    pub(super) fn normalised(self, value: impl Real) -> f64 {
        self.centred(value) / self.spread
    }

    /// `value / sqrt(variance + epsilon)`
    pub(super) fn scaled(self, value: f64) -> f64 {
        value / 2.0 / self.spread
    }
}
