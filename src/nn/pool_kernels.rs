//! The loops of the pools, over a block of planes.

use core::array;

use super::Real;
use super::planes::PlaneKernel;
use super::windows::{Window, Windows};
use crate::tensor::Number;

/// From the input, the greatest value of each window.
pub(super) struct Max(pub(super) Windows);
/// From the output's gradient and the input, the input's gradient.
pub(super) struct MaxGradient(pub(super) Windows);
/// From the input, the mean of each window.
pub(super) struct Mean(pub(super) Windows);
/// From the output's gradient, the input's.
pub(super) struct MeanGradient(pub(super) Windows);

impl<T: Real> PlaneKernel<T, 1> for Max {
    #[inline(always)]
    fn run<const L: usize>(&self, [input]: [&[[T; L]]; 1], output: &mut [[T; L]]) {
        self.0.for_each(
            #[inline(always)]
            |at, window| output[at] = greatest(input, window),
        );
    }
}

#[inline(always)]
fn greatest<T: Real, const L: usize>(input: &[[T; L]], window: Window) -> [T; L] {
    // Keeping NaNs apart leaves a plain maximum, which needs no branch even in a single lane.
    let (mut best, mut nans) = ([T::neg_infinity(); L], [0_u32; L]);
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (lane, value) in input[pixel].into_iter().enumerate() {
                best[lane] = if value > best[lane] { value } else { best[lane] };
                nans[lane] |= u32::from(value.is_nan());
            }
        },
    );
    array::from_fn(|lane| if nans[lane] == 0 { best[lane] } else { T::nan() })
}

impl<T: Real> PlaneKernel<T, 2> for MaxGradient {
    #[inline(always)]
    fn run<const L: usize>(&self, [grad, input]: [&[[T; L]]; 2], grad_input: &mut [[T; L]]) {
        grad_input.fill([T::zero(); L]);
        self.0.for_each(
            #[inline(always)]
            |at, window| {
                let Some(winners) = winners(input, window) else { return };
                for (lane, winner) in winners.into_iter().enumerate() {
                    grad_input[winner][lane] += grad[at][lane];
                }
            },
        );
    }
}

/// The pixel that holds the [`greatest`] value of each lane, unless the window covers none.
#[inline(always)]
fn winners<T: Real, const L: usize>(input: &[[T; L]], window: Window) -> Option<[usize; L]> {
    let (mut best, mut winners) = ([T::neg_infinity(); L], [window.first()?; L]);
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (lane, value) in input[pixel].into_iter().enumerate() {
                let wins = (value > best[lane]) | value.is_nan();
                best[lane] = if wins { value } else { best[lane] };
                winners[lane] = if wins { pixel } else { winners[lane] };
            }
        },
    );
    Some(winners)
}

impl<T: Real> PlaneKernel<T, 1> for Mean {
    #[inline(always)]
    fn run<const L: usize>(&self, [input]: [&[[T; L]]; 1], output: &mut [[T; L]]) {
        self.0.for_each(
            #[inline(always)]
            |at, window| output[at] = mean(input, window),
        );
    }
}

#[inline(always)]
fn mean<T: Real, const L: usize>(input: &[[T; L]], window: Window) -> [T; L] {
    let mut means = scaled_mean(input, window, 1.0);
    // Only a sum of `f64`s can overflow.
    if size_of::<T>() == size_of::<f64>() && means.iter().any(|mean| !mean.is_finite()) {
        let safe = scaled_mean(input, window, 0.5_f64.powi(64));
        means =
            array::from_fn(|lane| if means[lane].is_finite() { means[lane] } else { safe[lane] });
    }
    array::from_fn(|lane| means[lane].cast())
}

/// The means, from sums of the values times a power of two.
#[inline(always)]
fn scaled_mean<T: Real, const L: usize>(input: &[[T; L]], window: Window, scale: f64) -> [f64; L] {
    let mut sums = [0.0; L];
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (sum, value) in sums.iter_mut().zip(input[pixel]) {
                *sum += value.cast::<f64>() * scale;
            }
        },
    );
    array::from_fn(|lane| sums[lane] / (window.area() as f64 * scale))
}

impl<T: Real> PlaneKernel<T, 1> for MeanGradient {
    #[inline(always)]
    fn run<const L: usize>(&self, [grad]: [&[[T; L]]; 1], grad_input: &mut [[T; L]]) {
        grad_input.fill([T::zero(); L]);
        self.0.for_each(
            #[inline(always)]
            |at, window| add_shares(grad[at], window, grad_input),
        );
    }
}

#[inline(always)]
fn add_shares<T: Real, const L: usize>(total: [T; L], window: Window, sums: &mut [[T; L]]) {
    let area: T = (window.area() as u64).cast();
    let shares = total.map(|total| total / area);
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (sum, share) in sums[pixel].iter_mut().zip(shares) {
                *sum += share;
            }
        },
    );
}
