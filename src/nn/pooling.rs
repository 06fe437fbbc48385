//! Max pooling and adaptive average pooling.

use core::array;

use super::arguments::{Folding, Input, Output, Reading, Writing};
use super::checks::expect_shape;
use super::declared::{Declared, declared};
use super::error::Outcome;
use super::grid::{CHANNEL, IMAGE};
use super::planes::{LANES, Lanes, for_each_block};
use super::windows::{Window, Windows};
use super::{NnError, Real, Sliding};
use crate::cpu::fallible;
use crate::layout::Mapping;
use crate::tensor::{Engine, EngineMut, Number, Tensor};

#[track_caller]
const fn must_fit(input: Declared, output: Declared) {
    let (input, output) = (input.images(), output.images());
    output.shares(IMAGE, input, IMAGE, "images");
    output.shares(CHANNEL, input, CHANNEL, "channels");
}

fallible! {
    /// The greatest value in each window, or NaN if it holds one. Padding never wins.
    ///
    /// The output has the input's images and channels, and the [`output_size`](Sliding::output_size).
    /// PyTorch's default stride is the window's size; here it is whatever `sliding` says.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((1, 1, 1, 4)))?;
    /// let mut output = Owned::zeros(row_major((1, 1, 1, 2)))?;
    /// nn::max_pool2d(&input, (1, 2), nn::Sliding::new().stride((1, 2)), &mut output);
    /// assert_eq!(output.storage(), [4.0, 3.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn max_pool2d / try_max_pool2d [T: Real, I: Mapping, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        window: (usize, usize),
        sliding: Sliding,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes do not fit, [`Sliding::try_output_size`] refuses them, the images have no pixels, \
        or the padding is more than half the window." => NnError,
    checks { const { must_fit(declared::<I>("input"), declared::<O>("output")) } }
    { maxima(input, window, sliding, output) }
}

fn maxima<T: Real>(
    input: &dyn Input<T>,
    window: (usize, usize),
    sliding: Sliding,
    output: &mut dyn Output<T>,
) -> Outcome {
    let windows =
        Windows::sliding(("input", input.shape()), window, sliding, ("output", output.shape()))?;
    let (input, mut output) =
        (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);
    Ok(for_each_block(
        [input.view()],
        output.view_mut(),
        #[inline(always)]
        |[input], output| {
            windows.for_each(
                #[inline(always)]
                |at, window| output[at] = greatest(input, window),
            )
        },
    )?)
}

#[inline(always)]
fn beats<T: Real>(value: T, best: T) -> bool {
    (value > best) | value.is_nan()
}

#[inline(always)]
fn greatest<T: Real>(input: &[Lanes<T>], window: Window) -> Lanes<T> {
    let mut best = [T::neg_infinity(); LANES];
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (best, value) in best.iter_mut().zip(input[pixel]) {
                *best = if beats(value, *best) { value } else { *best };
            }
        },
    );
    best
}

/// The pixel that holds the [`greatest`] value of each lane, unless the window covers none.
#[inline(always)]
fn winners<T: Real>(input: &[Lanes<T>], window: Window) -> Option<Lanes<usize>> {
    let (mut best, mut winners) = ([T::neg_infinity(); LANES], [window.first()?; LANES]);
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (lane, value) in input[pixel].into_iter().enumerate() {
                let wins = beats(value, best[lane]);
                best[lane] = if wins { value } else { best[lane] };
                winners[lane] = if wins { pixel } else { winners[lane] };
            }
        },
    );
    Some(winners)
}

fallible! {
    /// The gradient of [`max_pool2d`]. A window's goes to the first of its greatest values in
    /// row-major order, or to its last NaN.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 4.0, 4.0], row_major((1, 1, 1, 3)))?;
    /// let grad = View::new(&[1.0, 10.0], row_major((1, 1, 1, 2)))?;
    /// let mut grad_input = Owned::zeros(row_major((1, 1, 1, 3)))?;
    /// nn::max_pool2d_backward(&grad, &input, (1, 2), nn::Sliding::new(), &mut grad_input);
    /// assert_eq!(grad_input.storage(), [0.0, 11.0, 0.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn max_pool2d_backward / try_max_pool2d_backward [T: Real, DO: Mapping, I: Mapping, DI: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        input: &Tensor<impl Engine<Element = T>, I>,
        window: (usize, usize),
        sliding: Sliding,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "As for [`max_pool2d`]." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), declared::<DO>("grad_output"));
            declared::<DI>("grad_input").like(declared::<I>("input"));
        }
    }
    { route_to_maxima(grad_output, input, window, sliding, grad_input) }
}

fn route_to_maxima<T: Real>(
    grad_output: &dyn Input<T>,
    input: &dyn Input<T>,
    window: (usize, usize),
    sliding: Sliding,
    grad_input: &mut dyn Output<T>,
) -> Outcome {
    let windows = Windows::sliding(
        ("input", input.shape()),
        window,
        sliding,
        ("grad_output", grad_output.shape()),
    )?;
    expect_shape("grad_input", grad_input.shape(), &input.shape())?;
    let grad_output = Reading::new(grad_output, Folding::Channels)?;
    let input = Reading::new(input, Folding::Channels)?;
    let mut grad_input = Writing::new(grad_input, Folding::Channels)?;

    let sources = [grad_output.view(), input.view()];
    Ok(for_each_block(
        sources,
        grad_input.view_mut(),
        #[inline(always)]
        |[grad_output, input], grad_input| {
            grad_input.fill([T::zero(); LANES]);
            windows.for_each(
                #[inline(always)]
                |at, window| {
                    let Some(winners) = winners(input, window) else { return };
                    for (lane, winner) in winners.into_iter().enumerate() {
                        grad_input[winner][lane] += grad_output[at][lane];
                    }
                },
            );
        },
    )?)
}

fallible! {
    /// Averages each image down, or up, to the height and width of `output`.
    ///
    /// Of `n` outputs along an axis of `size` pixels, output `i` is the mean of pixels
    /// `floor(i * size / n)..ceil((i + 1) * size / n)`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut output = Owned::zeros(row_major((1, 1, 1, 2)))?;
    /// nn::adaptive_avg_pool2d(&View::new(&[1.0, 3.0, 7.0], row_major((1, 1, 1, 3)))?, &mut output);
    /// assert_eq!(output.storage(), [2.0, 5.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn adaptive_avg_pool2d / try_adaptive_avg_pool2d [T: Real, I: Mapping, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the numbers of images or channels differ, or the input's images have no pixels." => NnError,
    checks { const { must_fit(declared::<I>("input"), declared::<O>("output")) } }
    { means(input, output) }
}

fn means<T: Real>(input: &dyn Input<T>, output: &mut dyn Output<T>) -> Outcome {
    let windows = Windows::adaptive(("input", input.shape()), ("output", output.shape()))?;
    let (input, mut output) =
        (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);
    Ok(for_each_block(
        [input.view()],
        output.view_mut(),
        #[inline(always)]
        |[input], output| {
            windows.for_each(
                #[inline(always)]
                |at, window| output[at] = mean(input, window),
            )
        },
    )?)
}

#[inline(always)]
fn mean<T: Real>(input: &[Lanes<T>], window: Window) -> Lanes<T> {
    let mut sums = [0.0; LANES];
    window.for_each_pixel(
        #[inline(always)]
        |pixel| {
            for (sum, value) in sums.iter_mut().zip(input[pixel]) {
                *sum += value.cast::<f64>();
            }
        },
    );
    array::from_fn(|lane| (sums[lane] / window.area() as f64).cast())
}

fallible! {
    /// The gradient of [`adaptive_avg_pool2d`].
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut grad_input = Owned::zeros(row_major((1, 1, 1, 3)))?;
    /// nn::adaptive_avg_pool2d_backward(&View::new(&[2.0, 4.0], row_major((1, 1, 1, 2)))?, &mut grad_input);
    /// assert_eq!(grad_input.storage(), [1.0, 3.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn adaptive_avg_pool2d_backward / try_adaptive_avg_pool2d_backward [T: Real, DO: Mapping, DI: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "As for [`adaptive_avg_pool2d`]." => NnError,
    checks { const { must_fit(declared::<DI>("grad_input"), declared::<DO>("grad_output")) } }
    { spread_evenly(grad_output, grad_input) }
}

fn spread_evenly<T: Real>(grad_output: &dyn Input<T>, grad_input: &mut dyn Output<T>) -> Outcome {
    let windows = Windows::adaptive(
        ("grad_input", grad_input.shape()),
        ("grad_output", grad_output.shape()),
    )?;
    let grad_output = Reading::new(grad_output, Folding::Channels)?;
    let mut grad_input = Writing::new(grad_input, Folding::Channels)?;

    Ok(for_each_block(
        [grad_output.view()],
        grad_input.view_mut(),
        #[inline(always)]
        |[grad_output], grad_input| {
            grad_input.fill([T::zero(); LANES]);
            windows.for_each(
                #[inline(always)]
                |at, window| add_shares(grad_output[at], window, grad_input),
            );
        },
    )?)
}

#[inline(always)]
fn add_shares<T: Real>(total: Lanes<T>, window: Window, sums: &mut [Lanes<T>]) {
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
