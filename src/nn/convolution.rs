//! Two-dimensional convolution, as matrix products with overlapping windows of the image.
//!
//! The unfolded matrix is only ever a layout: the product packs its blocks straight from the image.

use core::ops::Range;
use std::vec::Vec;

use super::arguments::{Folding, Reading, Writing, vector};
use super::error::{expect_images, expect_rank, expect_shape};
use super::grid::{
    CHANNEL, COLUMN, Grid, GridMut, GridView, IMAGE, Matrix, ROW, Walk, by_channel, channel_sums,
    fill_channels, grid, matrix,
};
use super::{Input, NnError, Output, Real, Sliding, operator};
use crate::device::{CastFrom, Device, Img2Col, MatrixInput};
use crate::layout::arranged::Arranged;
use crate::layout::sealed::TRUSTED;
use crate::layout::{LayoutError, Modes, PlainLayout, Slicing, try_row_major};
use crate::tensor::Owned;
use crate::{cpu, kernels};

/// An argument's name and shape.
type Named = (&'static str, Vec<usize>);

/// Shapes that fit together.
struct Geometry {
    input: [usize; 4],
    weight: [usize; 4],
    output: [usize; 4],
    sliding: Sliding,
}

impl Geometry {
    fn new(input: Named, weight: Named, sliding: Sliding, output: Named) -> Result<Self, NnError> {
        let input @ [images, channels, height, width] = expect_images(input.0, input.1)?;
        let weight @ [filters, expected, high, wide] =
            expect_rank(weight.0, weight.1, "(filters,channels,height,width)")?;
        if channels != expected {
            return Err(NnError::Channels { input: channels, weight: expected });
        }
        let (down, across) = sliding.try_output_size((height, width), (high, wide))?;
        let shape = [images, filters, down, across];
        expect_shape(output.0, output.1, &shape)?;
        Ok(Self { input, weight, output: shape, sliding })
    }

    /// The images of one product: enough to pay for reading the weights, and few enough to stay in
    /// the cache once they are padded.
    fn group_size(&self) -> usize {
        const PIXELS: usize = 2048;
        (PIXELS / (self.output[ROW] * self.output[COLUMN])).min(self.input[IMAGE]).max(1)
    }

    fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let (images, size) = (self.input[IMAGE], self.group_size());
        (0..images).step_by(size).map(move |first| first..images.min(first + size))
    }

    /// The walks over one window, in the order that is most nearly contiguous in `image`.
    fn taps(&self, image: &Grid, dilation: (usize, usize)) -> [Walk; 3] {
        let [channels, rows, columns] =
            [CHANNEL, ROW, COLUMN].map(|mode| Walk::along(mode, self.weight[mode]));
        let (rows, columns) = (rows.by(dilation.0), columns.by(dilation.1));
        if has_channels_last(image) { [channels, columns, rows] } else { [columns, rows, channels] }
    }

    /// The walks over the first tap of every window of some images.
    fn positions(&self, images: usize) -> [Walk; 3] {
        let ([_, _, down, across], stride) = (self.output, self.sliding.stride);
        [
            Walk::along(COLUMN, across).by(stride.1),
            Walk::along(ROW, down).by(stride.0),
            Walk::along(IMAGE, images),
        ]
    }

    /// The weight with a row for each filter, and the columns that match [`unfolded`](Self::unfolded).
    fn filters<V: Arranged<Layout = Grid>>(&self, weight: V, image: &Grid) -> V::At<Matrix> {
        matrix(weight, [0; 4], [Walk::along(0, self.weight[0]).alone(), self.taps(image, (1, 1))])
    }

    /// Padded images with a column for each window.
    fn unfolded<'a, T>(
        &self,
        padded: GridView<'a, T>,
        image: &Grid,
    ) -> crate::tensor::View<'a, T, Matrix> {
        let walks =
            [self.taps(image, self.sliding.dilation), self.positions(padded.mode_size(IMAGE))];
        matrix(padded, [0; 4], walks)
    }
}

fn has_channels_last(image: &Grid) -> bool {
    let ((_, channels, _, _), (_, channel_stride, _, _)) = (image.shape(), image.stride());
    channels > 1 && channel_stride == 1
}

/// A part of a grid, which is again a grid.
fn part<V: Arranged<Layout = Grid>>(view: V, origin: [usize; 4], shape: [usize; 4]) -> V::At<Grid> {
    let (layout, offset) =
        view.arrangement().slice(<(_, _, _, _)>::from(origin), <(_, _, _, _)>::from(shape));
    view.at(layout, offset, TRUSTED)
}

fn images_of<V: Arranged<Layout = Grid>>(view: V, images: &Range<usize>) -> V::At<Grid> {
    let (_, channels, height, width) = view.arrangement().shape();
    part(view, [images.start, 0, 0, 0], [images.len(), channels, height, width])
}

/// Room for a group of images with zeros around them.
struct Frame<T> {
    padded: Owned<T, Grid>,
    padding: (usize, usize),
    image: [usize; 4],
}

impl<T: Real> Frame<T> {
    /// Keeps the channels first or last, as `like` has them.
    fn new(geometry: &Geometry, like: &Grid) -> Result<Self, LayoutError> {
        let (image @ [_, c, height, width], padding) = (geometry.input, geometry.sliding.padding);
        let (n, h, w) = (geometry.group_size(), height + 2 * padding.0, width + 2 * padding.1);
        let strides = if has_channels_last(like) {
            let (per_image, per_row, per_column, _) = try_row_major((n, h, w, c))?.stride();
            [per_image, 1, per_row, per_column]
        } else {
            let (per_image, fill_channels, per_row, _) = try_row_major((n, c, h, w))?.stride();
            [per_image, fill_channels, per_row, 1]
        };
        Ok(Self { padded: Owned::zeros(grid([n, c, h, w], strides))?, padding, image })
    }

    fn interior(&mut self, images: usize) -> GridMut<'_, T> {
        let ([_, channels, height, width], (top, left)) = (self.image, self.padding);
        part(self.padded.view_mut(), [0, 0, top, left], [images, channels, height, width])
    }
}

/// Calls `product` with each group of images and its unfolded matrix.
fn for_each_unfolded<T: Real>(
    geometry: &Geometry,
    input: GridView<'_, T>,
    mut product: impl FnMut(&Range<usize>, crate::tensor::View<'_, T, Matrix>),
) -> Result<(), LayoutError> {
    let is_padded = geometry.sliding.padding != (0, 0);
    let mut frame = is_padded.then(|| Frame::new(geometry, input.layout())).transpose()?;
    for group in geometry.groups() {
        let mut images = images_of(input, &group);
        if let Some(frame) = &mut frame {
            cpu::copy(&images, &mut frame.interior(group.len()));
            images = images_of(frame.padded.view(), &(0..group.len()));
        }
        product(&group, geometry.unfolded(images, input.layout()));
    }
    Ok(())
}

operator! {
    /// The cross-correlation that networks call convolution, with zeros as padding.
    ///
    /// The shapes are `(images, channels, height, width)` for `input`, `(filters, channels, ..)` with
    /// the window's size for `weight`, `(filters)` for `bias`, and `(images, filters, ..)` with the
    /// [`output_size`](Sliding::output_size) for `output`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 2.0, 4.0], row_major((1, 1, 1, 3)))?;
    /// let weight = View::new(&[-1.0, 1.0], row_major((1, 1, 1, 2)))?;
    /// let mut output = Owned::zeros(row_major((1, 1, 1, 2)))?;
    /// nn::conv2d(&input, &weight, None, nn::Sliding::new(), &mut output);
    /// assert_eq!(output.storage(), [1.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d / try_conv2d <T: Real>(
        input: &dyn Input<T>,
        weight: &dyn Input<T>,
        bias: Option<&dyn Input<T>>,
        sliding: Sliding,
        output: &mut dyn Output<T>,
    ),
    errors "If the shapes do not fit, or [`Sliding::try_output_size`] refuses them.",
    {
        let geometry =
            Geometry::new(("input", input.shape()), ("weight", weight.shape()), sliding, ("output", output.shape()))?;
        let bias = bias.map(|bias| vector("bias", bias, geometry.weight[0])).transpose()?;
        let (input, weight) = (Reading::new(input, Folding::Channels)?, Reading::new(weight, Folding::Channels)?);
        let mut output = Writing::new(output, Folding::Channels)?;

        let filters = geometry.filters(weight.view(), input.view().layout());
        let beta = if bias.is_some() { T::one() } else { T::zero() };
        Ok(for_each_unfolded(&geometry, input.view(), |group, unfolded| {
            let mut output = images_of(output.view_mut(), group);
            if let Some(bias) = &bias {
                fill_channels(bias, &mut output);
            }
            cpu::gemm(T::one(), &filters, &unfolded, beta, &mut by_channel(output));
        })?)
    }
}

/// [`conv2d`] on any device, through [`kernels::conv2d`], and in any type that the device multiplies.
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let ones = View::new(&[f16::ONE; 4], row_major((1, 1, 2, 2)))?;
/// let mut output = Owned::<f32, _>::zeros(row_major((1, 1, 1, 1)))?;
/// nn::conv2d_on(&mut Cpu::new(), &ones, &ones, None, nn::Sliding::new(), &mut output)?;
/// assert_eq!(output.storage(), [4.0]);
/// # Ok::<(), nn::NnError>(())
/// ```
///
/// # Errors
/// As [`try_conv2d`], or if the device refuses the kernel, as it does beyond the limits of [`Img2Col`].
pub fn conv2d_on<D: Device, T: MatrixInput, U: CastFrom<T::Accumulator>>(
    device: &mut D,
    input: &dyn Input<T>,
    weight: &dyn Input<T>,
    bias: Option<&dyn Input<T::Accumulator>>,
    sliding: Sliding,
    output: &mut dyn Output<U>,
) -> Result<D::Report, NnError> {
    let Geometry { weight: [filters, _, high, wide], .. } = Geometry::new(
        ("input", input.shape()),
        ("weight", weight.shape()),
        sliding,
        ("output", output.shape()),
    )?;
    let bias = bias.map(|bias| vector("bias", bias, filters)).transpose()?;
    let (input, weight) =
        (Reading::new(input, Folding::Channels)?, Reading::new(weight, Folding::Channels)?);
    let mut output = Writing::new(output, Folding::Channels)?;

    let Sliding { stride, padding: (top, left), dilation } = sliding;
    let window = Img2Col::new((high, wide))
        .stride(stride)
        .dilation(dilation)
        .padding((top, top), (left, left));
    Ok(kernels::conv2d(
        device,
        input.view(),
        weight.view(),
        bias.as_deref(),
        window,
        output.view_mut(),
    )?)
}

operator! {
    /// The gradient of [`conv2d`] for its input.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let grad = View::new(&[1.0, 10.0], row_major((1, 1, 1, 2)))?;
    /// let weight = View::new(&[-1.0, 1.0], row_major((1, 1, 1, 2)))?;
    /// let mut grad_input = Owned::zeros(row_major((1, 1, 1, 3)))?;
    /// nn::conv2d_backward_data(&grad, &weight, nn::Sliding::new(), &mut grad_input);
    /// assert_eq!(grad_input.storage(), [-1.0, -9.0, 10.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d_backward_data / try_conv2d_backward_data <T: Real>(
        grad_output: &dyn Input<T>,
        weight: &dyn Input<T>,
        sliding: Sliding,
        grad_input: &mut dyn Output<T>,
    ),
    errors "As for [`conv2d`].",
    {
        let (input, output) = (("grad_input", grad_input.shape()), ("grad_output", grad_output.shape()));
        let geometry = Geometry::new(input, ("weight", weight.shape()), sliding, output)?;
        let grad_output = Reading::new(grad_output, Folding::Channels)?;
        let weight = Reading::new(weight, Folding::Channels)?;
        let mut grad_input = Writing::new(grad_input, Folding::Channels)?;
        let mut frame = Frame::new(&geometry, grad_input.view_mut().layout())?;

        let [filters, channels, high, wide] = geometry.weight;
        let (filters, channels) = (Walk::along(0, filters).alone(), Walk::along(CHANNEL, channels).alone());
        for group in geometry.groups() {
            let grad_output = by_channel(images_of(grad_output.view(), &group));
            frame.padded.storage_mut().fill(T::zero());
            // Whole windows overlap, so they cannot be written at once. One tap of each can.
            for (row, column) in (0..high).flat_map(|row| (0..wide).map(move |column| (row, column))) {
                let tap = matrix(weight.view(), [0, 0, row, column], [channels, filters]);
                let origin = [0, 0, row * sliding.dilation.0, column * sliding.dilation.1];
                let mut under = matrix(frame.padded.view_mut(), origin, [channels, geometry.positions(group.len())]);
                cpu::gemm(T::one(), &tap, &grad_output, T::one(), &mut under);
            }
            cpu::copy(&frame.interior(group.len()), &mut images_of(grad_input.view_mut(), &group));
        }
        Ok(())
    }
}

operator! {
    /// The gradient of [`conv2d`] for its weight.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let grad = View::new(&[1.0, 10.0], row_major((1, 1, 1, 2)))?;
    /// let input = View::new(&[1.0, 2.0, 4.0], row_major((1, 1, 1, 3)))?;
    /// let mut grad_weight = Owned::zeros(row_major((1, 1, 1, 2)))?;
    /// nn::conv2d_backward_weight(&grad, &input, nn::Sliding::new(), &mut grad_weight);
    /// assert_eq!(grad_weight.storage(), [21.0, 42.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d_backward_weight / try_conv2d_backward_weight <T: Real>(
        grad_output: &dyn Input<T>,
        input: &dyn Input<T>,
        sliding: Sliding,
        grad_weight: &mut dyn Output<T>,
    ),
    errors "As for [`conv2d`].",
    {
        let (weight, output) = (("grad_weight", grad_weight.shape()), ("grad_output", grad_output.shape()));
        let geometry = Geometry::new(("input", input.shape()), weight, sliding, output)?;
        let grad_output = Reading::new(grad_output, Folding::Channels)?;
        let input = Reading::new(input, Folding::Channels)?;
        let mut grad_weight = Writing::new(grad_weight, Folding::Channels)?;

        let mut filters = geometry.filters(grad_weight.view_mut(), input.view().layout());
        for_each_unfolded(&geometry, input.view(), |group, unfolded| {
            let beta = if group.start == 0 { T::zero() } else { T::one() };
            let grad_output = by_channel(images_of(grad_output.view(), group));
            cpu::gemm(T::one(), &grad_output, &unfolded.transpose(), beta, &mut filters);
        })?;
        if geometry.input[IMAGE] == 0 {
            cpu::fill(&mut filters, T::zero());
        }
        Ok(())
    }
}

operator! {
    /// The gradient of [`conv2d`] for its bias: the sum of each channel of `grad_output`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut grad_bias = Owned::zeros(row_major(2))?;
    /// nn::conv2d_backward_bias(&View::new(&[1.0, 2.0, 3.0, 4.0], row_major((1, 2, 1, 2)))?, &mut grad_bias);
    /// assert_eq!(grad_bias.storage(), [3.0, 7.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d_backward_bias / try_conv2d_backward_bias <T: Real>(
        grad_output: &dyn Input<T>,
        grad_bias: &mut dyn Output<T>,
    ),
    errors "If the shapes do not fit.",
    {
        let shape = expect_images("grad_output", grad_output.shape())?;
        expect_shape("grad_bias", grad_bias.shape(), &[shape[CHANNEL]])?;
        grad_bias.assign(&channel_sums(Reading::new(grad_output, Folding::Channels)?.view())?);
        Ok(())
    }
}
