//! Max pooling and adaptive average pooling.

use super::arguments::{Folding::Channels, Input, Output};
use super::checks::expect_shape;
use super::declared::{Declared, declared};
use super::error::Outcome;
use super::grid::{CHANNEL, COLUMN, IMAGE, ROW, by_plane};
use super::planes::for_each_block;
use super::pool_kernels::{Max, MaxGradient, Mean, MeanGradient};
use super::windows::Windows;
use super::{NnError, Real, Sliding};
use crate::cpu::{self, KeepDims};
use crate::layout::Mapping;
use crate::layout::fallible::fallible;
use crate::tensor::{Engine, EngineMut, Number, Tensor};

#[track_caller]
const fn must_fit(input: Declared, output: Declared) {
    let (input, output) = (input.images(), output.images());
    output.shares(IMAGE, input, IMAGE, "images");
    output.shares(CHANNEL, input, CHANNEL, "channels");
}

/// Whether a plane has one output, which makes an average pool a plain reduction that needs no copy.
fn is_global(output: &[usize; 4]) -> bool {
    output[ROW..] == [1, 1]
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
        or the padding is more than half the window. Unequal padding need only be less than the window." => NnError,
    checks { const { must_fit(declared::<I>("input"), declared::<O>("output")) } }
    { maxima(input.into(), window, sliding, output.into()) }
}

fn maxima<T: Real>(
    input: Input<'_, T>,
    window: (usize, usize),
    sliding: Sliding,
    output: Output<'_, T>,
) -> Outcome {
    let windows = Windows::sliding(input.named("input"), window, sliding, output.named("output"))?;
    let (input, mut output) = (input.reading(Channels)?, output.writing(Channels)?);
    Ok(for_each_block([input.view()], output.view_mut(), &Max(windows))?)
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
    { route_to_maxima(grad_output.into(), input.into(), window, sliding, grad_input.into()) }
}

fn route_to_maxima<T: Real>(
    grad_output: Input<'_, T>,
    input: Input<'_, T>,
    window: (usize, usize),
    sliding: Sliding,
    grad_input: Output<'_, T>,
) -> Outcome {
    let windows =
        Windows::sliding(input.named("input"), window, sliding, grad_output.named("grad_output"))?;
    expect_shape("grad_input", grad_input.shape(), &input.shape())?;
    let grad_output = grad_output.reading(Channels)?;
    let input = input.reading(Channels)?;
    let mut grad_input = grad_input.writing(Channels)?;

    let sources = [grad_output.view(), input.view()];
    Ok(for_each_block(sources, grad_input.view_mut(), &MaxGradient(windows))?)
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
    { means(input.into(), output.into()) }
}

fn means<T: Real>(input: Input<'_, T>, output: Output<'_, T>) -> Outcome {
    let windows = Windows::adaptive(input.named("input"), output.named("output"))?;
    let (input, mut output) = (input.reading(Channels)?, output.writing(Channels)?);
    let (input, output) = (input.view(), output.view_mut());
    if is_global(&output.mode_sizes()) {
        cpu::mean_into(&by_plane(input), KeepDims(1), &mut by_plane(output));
        return Ok(());
    }
    Ok(for_each_block([input], output, &Mean(windows))?)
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
    { spread_evenly(grad_output.into(), grad_input.into()) }
}

fn spread_evenly<T: Real>(grad_output: Input<'_, T>, grad_input: Output<'_, T>) -> Outcome {
    let windows =
        Windows::adaptive(grad_input.named("grad_input"), grad_output.named("grad_output"))?;
    let grad_output = grad_output.reading(Channels)?;
    let mut grad_input = grad_input.writing(Channels)?;

    let (grad_output, mut grad_input) = (grad_output.view(), grad_input.view_mut());
    if is_global(&grad_output.mode_sizes()) {
        let area: T = ((grad_input.mode_size(ROW) * grad_input.mode_size(COLUMN)) as u64).cast();
        cpu::div_into(&grad_output, &Tensor::scalar(area), &mut grad_input);
        return Ok(());
    }
    Ok(for_each_block([grad_output], grad_input, &MeanGradient(windows))?)
}
