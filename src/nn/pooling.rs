//! Max pooling and adaptive average pooling.

use core::iter::StepBy;
use core::ops::Range;
use std::vec::Vec;

use super::arguments::{Folding, Reading, Writing};
use super::error::{Named, expect_images, expect_positive, expect_shape};
use super::grid::GridView;
use super::{Input, NnError, Output, Real, Sliding, operator};
use crate::cpu;
use crate::tensor::Number;

/// Visits the coordinates of a shape in row-major order.
fn for_each_coordinate(
    [images, channels, height, width]: [usize; 4],
    mut visit: impl FnMut([usize; 4]),
) {
    for image in 0..images {
        for channel in 0..channels {
            for row in 0..height {
                (0..width).for_each(|column| visit([image, channel, row, column]));
            }
        }
    }
}

/// The rows under each row of windows, and the columns under each column of them.
struct Windows {
    output: [usize; 4],
    rows: Vec<StepBy<Range<usize>>>,
    columns: Vec<StepBy<Range<usize>>>,
}

impl Windows {
    fn sliding(
        input: Named,
        window: (usize, usize),
        sliding: Sliding,
        output: Named,
    ) -> Result<Self, NnError> {
        let [images, channels, height, width] = expect_images(input.0, input.1)?;
        expect_positive("image's size", (height, width))?;
        let (down, across) = sliding.try_output_size((height, width), window)?;
        sliding.limit_padding((window.0 / 2, window.1 / 2))?;
        expect_shape(output.0, output.1, &[images, channels, down, across])?;

        let Sliding { stride, padding, dilation } = sliding;
        let clipped = |start: usize, taps: usize, dilation: usize, padding: usize, size: usize| {
            let first = start + padding.saturating_sub(start).next_multiple_of(dilation);
            let end = start + (taps - 1) * dilation + 1;
            (first - padding..size.min(end.saturating_sub(padding))).step_by(dilation)
        };
        Ok(Self::new(
            [images, channels, down, across],
            |row| clipped(row * stride.0, window.0, dilation.0, padding.0, height),
            |column| clipped(column * stride.1, window.1, dilation.1, padding.1, width),
        ))
    }

    fn adaptive(input: Named, (argument, found): Named) -> Result<Self, NnError> {
        let [images, channels, height, width] = expect_images(input.0, input.1)?;
        expect_positive("image's size", (height, width))?;
        let [.., down, across] = expect_images(argument, found.clone())?;
        expect_shape(argument, found, &[images, channels, down, across])?;

        let share = |index: usize, count: usize, size: usize| {
            let [index, count, size] = [index, count, size].map(|value| value as u128);
            ((index * size / count) as usize..((index + 1) * size).div_ceil(count) as usize)
                .step_by(1)
        };
        let output = [images, channels, down, across];
        Ok(Self::new(output, |row| share(row, down, height), |column| share(column, across, width)))
    }

    fn new(
        output: [usize; 4],
        rows: impl Fn(usize) -> StepBy<Range<usize>>,
        columns: impl Fn(usize) -> StepBy<Range<usize>>,
    ) -> Self {
        let output @ [.., down, across] = if output.contains(&0) { [0; 4] } else { output };
        Self {
            output,
            rows: (0..down).map(rows).collect(),
            columns: (0..across).map(columns).collect(),
        }
    }

    /// Visits the input's coordinates under one of the output's, in row-major order.
    #[inline]
    fn for_each_tap(
        &self,
        [image, channel, row, column]: [usize; 4],
        mut visit: impl FnMut([usize; 4]),
    ) {
        for row in self.rows[row].clone() {
            self.columns[column].clone().for_each(|column| visit([image, channel, row, column]));
        }
    }

    fn area<T: Real>(&self, [.., row, column]: [usize; 4]) -> T {
        ((self.rows[row].len() * self.columns[column].len()) as u64).cast()
    }

    /// The greatest value in a window, or NaN if there is one.
    #[inline]
    fn greatest<T: Real>(&self, input: &GridView<'_, T>, at: [usize; 4]) -> T {
        let (mut greatest, mut has_nan) = (T::neg_infinity(), false);
        self.for_each_tap(at, |tap| {
            has_nan |= input[tap].is_nan();
            greatest = if input[tap] > greatest { input[tap] } else { greatest };
        });
        if has_nan { T::nan() } else { greatest }
    }
}

operator! {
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
    pub fn max_pool2d / try_max_pool2d <T: Real>(
        input: &dyn Input<T>,
        window: (usize, usize),
        sliding: Sliding,
        output: &mut dyn Output<T>,
    ),
    errors "If the shapes do not fit, [`Sliding::try_output_size`] refuses them, the images have no pixels, \
        or the padding is more than half the window.",
    {
        let windows = Windows::sliding(("input", input.shape()), window, sliding, ("output", output.shape()))?;
        let (input, mut output) = (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);
        let (input, mut output) = (input.view(), output.view_mut());
        for_each_coordinate(windows.output, |at| output[at] = windows.greatest(&input, at));
        Ok(())
    }
}

operator! {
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
    pub fn max_pool2d_backward / try_max_pool2d_backward <T: Real>(
        grad_output: &dyn Input<T>,
        input: &dyn Input<T>,
        window: (usize, usize),
        sliding: Sliding,
        grad_input: &mut dyn Output<T>,
    ),
    errors "As for [`max_pool2d`].",
    {
        let windows = Windows::sliding(("input", input.shape()), window, sliding, ("grad_output", grad_output.shape()))?;
        expect_shape("grad_input", grad_input.shape(), &input.shape())?;
        let grad_output = Reading::new(grad_output, Folding::Channels)?;
        let input = Reading::new(input, Folding::Channels)?;
        let mut grad_input = Writing::new(grad_input, Folding::Channels)?;

        let (grad_output, input, mut grad_input) = (grad_output.view(), input.view(), grad_input.view_mut());
        cpu::fill(&mut grad_input, T::zero());
        for_each_coordinate(windows.output, |at| {
            let mut winner = None;
            windows.for_each_tap(at, |tap| {
                if input[tap].is_nan() || winner.is_none_or(|best| input[tap] > input[best]) {
                    winner = Some(tap);
                }
            });
            if let Some(winner) = winner {
                grad_input[winner] += grad_output[at];
            }
        });
        Ok(())
    }
}

operator! {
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
    pub fn adaptive_avg_pool2d / try_adaptive_avg_pool2d <T: Real>(input: &dyn Input<T>, output: &mut dyn Output<T>),
    errors "If the numbers of images or channels differ, or the input's images have no pixels.",
    {
        let windows = Windows::adaptive(("input", input.shape()), ("output", output.shape()))?;
        let (input, mut output) = (Reading::new(input, Folding::Channels)?, Writing::new(output, Folding::Channels)?);
        let (input, mut output) = (input.view(), output.view_mut());
        for_each_coordinate(windows.output, |at| {
            let mut sum = 0.0;
            windows.for_each_tap(at, |tap| sum += input[tap].cast::<f64>());
            output[at] = (sum / windows.area::<f64>(at)).cast();
        });
        Ok(())
    }
}

operator! {
    /// The gradient of [`adaptive_avg_pool2d`].
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut grad_input = Owned::zeros(row_major((1, 1, 1, 3)))?;
    /// nn::adaptive_avg_pool2d_backward(&View::new(&[2.0, 4.0], row_major((1, 1, 1, 2)))?, &mut grad_input);
    /// assert_eq!(grad_input.storage(), [1.0, 3.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn adaptive_avg_pool2d_backward / try_adaptive_avg_pool2d_backward <T: Real>(
        grad_output: &dyn Input<T>,
        grad_input: &mut dyn Output<T>,
    ),
    errors "As for [`adaptive_avg_pool2d`].",
    {
        let windows = Windows::adaptive(("grad_input", grad_input.shape()), ("grad_output", grad_output.shape()))?;
        let grad_output = Reading::new(grad_output, Folding::Channels)?;
        let mut grad_input = Writing::new(grad_input, Folding::Channels)?;

        let (grad_output, mut grad_input) = (grad_output.view(), grad_input.view_mut());
        cpu::fill(&mut grad_input, T::zero());
        for_each_coordinate(windows.output, |at| {
            let share = grad_output[at] / windows.area(at);
            windows.for_each_tap(at, |tap| grad_input[tap] += share);
        });
        Ok(())
    }
}
