//! Two-dimensional convolution, as matrix products with overlapping windows of the image.
//!
//! Convolution is a `cpu::gemm` whose right operand is a layout of overlapping windows. The product packs its
//! blocks straight from the image, so the unfolded matrix is never built. With padding, a few images at a time are first copied
//! into a frame of zeros. Each group is a product of its own.

use super::arguments::{Folding::Channels, Input, Output};
use super::checks::{expect_images, expect_shape};
use super::declared::{Declared, FILTERS, declared};
use super::depthwise::{Convolve, InputGradient, Runs, WeightGradient};
use super::error::Outcome;
use super::geometry::Geometry;
use super::grid::{
    CHANNEL, IMAGE, Walk, by_channel, channel_sums, dense_grid, fill_channels, for_each_image,
    matrix, narrowed, per_channel, repeated,
};
use super::planes::for_each_block;
use super::unfolding::{Frame, for_each_unfolded, planes_of};
use super::{ArgumentError, Bias, NnError, Real, Sliding};
use crate::cpu;
use crate::device::{CastFrom, Device, Img2Col, MatrixInput};
use crate::kernels;
use crate::layout::fallible::{OperationFailure, fallible};
use crate::layout::{Mapping, Rearranging, Slicing};
use crate::tensor::{Engine, EngineMut, Owned, Tensor};

/// The output's height and width and the number of groups depend on the [`Sliding`], so they wait for run time.
#[track_caller]
const fn must_fit(input: Declared, weight: Declared, output: Declared) {
    let (input, weight, output) =
        (input.images(), weight.with_rank(4, 4, FILTERS), output.images());
    input.repeats(CHANNEL, weight, CHANNEL, "channels");
    output.shares(IMAGE, input, IMAGE, "images");
    output.shares(CHANNEL, weight, 0, "output channels");
}

fallible! {
    /// The cross-correlation that networks call convolution, with zeros as padding.
    ///
    /// The shapes are `(images, channels, height, width)` for `input`, `(filters, channels / groups, ..)`
    /// with the window's size for `weight`, `(filters)` for `bias`, and `(images, filters, ..)` with the
    /// [`output_size`](Sliding::output_size) for `output`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 2.0, 4.0], row_major((1, 1, 1, 3)))?;
    /// let weight = View::new(&[-1.0, 1.0], row_major((1, 1, 1, 2)))?;
    /// let mut output = Owned::zeros(row_major((1, 1, 1, 2)))?;
    /// nn::conv2d(&input, &weight, nn::NoBias, nn::Sliding::new(), &mut output);
    /// assert_eq!(output.storage(), [1.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d / try_conv2d [T: Real, I: Mapping, W: Mapping, B: Bias<T>, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        weight: &Tensor<impl Engine<Element = T>, W>,
        bias: B,
        sliding: Sliding,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes do not fit, or [`Sliding::try_output_size`] refuses them." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), declared::<W>("weight"), declared::<O>("output"));
            Declared("bias", B::SHAPE).one_for_each(declared::<W>("weight"), 0, "filters");
        }
    }
    { convolve(input.into(), weight.into(), bias.tensor(), sliding, output.into()) }
}

fn convolve<T: Real>(
    input: Input<'_, T>,
    weight: Input<'_, T>,
    bias: Option<Input<'_, T>>,
    sliding: Sliding,
    output: Output<'_, T>,
) -> Outcome {
    let geometry = Geometry::new(
        input.named("input"),
        weight.named("weight"),
        sliding,
        output.named("output"),
    )?;
    let bias = bias.map(|bias| bias.vector("bias", geometry.weight[0])).transpose()?;
    let (input, weight) = (input.reading(Channels)?, weight.reading(Channels)?);
    let mut output = output.writing(Channels)?;

    if geometry.is_depthwise() {
        let [images, channels, ..] = geometry.input;
        let bias = bias.map_or_else(|| repeated(T::zero(), channels), Ok)?;
        let [weight, bias] = [(weight.view(), 0), (per_channel(&bias), CHANNEL)]
            .map(|(view, mode)| for_each_image(view, mode, images));
        let kernel = Convolve(Runs::new(&geometry));
        return Ok(for_each_block([input.view(), weight, bias], output.view_mut(), &kernel)?);
    }
    let (input, weight, mut output) = (input.view(), weight.view(), output.view_mut());
    let beta = if bias.is_some() { T::one() } else { T::zero() };
    Ok(for_each_unfolded(&geometry, input, |batch, group, unfolded| {
        let mut output = planes_of(output.view_mut(), batch, &group.filters);
        if let Some(bias) = &bias {
            fill_channels(&bias[group.filters.clone()], &mut output);
        }
        let filters = geometry.filters(weight, group, input.layout());
        cpu::gemm(T::one(), &filters, &unfolded, beta, &mut by_channel(output));
    })?)
}

/// [`conv2d`] on any device, through [`kernels::conv2d`], and in any type that the device multiplies.
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let ones = View::new(&[f16::ONE; 4], row_major((1, 1, 2, 2)))?;
/// let mut output = Owned::<f32, _>::zeros(row_major((1, 1, 1, 1)))?;
/// nn::conv2d_on(&mut Cpu::new(), &ones, &ones, nn::NoBias, nn::Sliding::new(), &mut output)?;
/// assert_eq!(output.storage(), [4.0]);
/// # Ok::<(), nn::NnError>(())
/// ```
///
/// # Errors
/// As [`try_conv2d`], if there are several groups, or if the device refuses the kernel, as it does beyond the limits
/// of [`Img2Col`].
pub fn conv2d_on<
    D: Device,
    T: MatrixInput,
    U: CastFrom<T::Accumulator>,
    I: Mapping,
    W: Mapping,
    B: Bias<T::Accumulator>,
    O: Mapping,
>(
    device: &mut D,
    input: &Tensor<impl Engine<Element = T>, I>,
    weight: &Tensor<impl Engine<Element = T>, W>,
    bias: B,
    sliding: Sliding,
    output: &mut Tensor<impl EngineMut<Element = U>, O>,
) -> Result<D::Report, NnError> {
    const {
        must_fit(declared::<I>("input"), declared::<W>("weight"), declared::<O>("output"));
        Declared("bias", B::SHAPE).one_for_each(declared::<W>("weight"), 0, "filters");
    }
    launch(device, input.into(), weight.into(), bias.tensor(), sliding, output.into())
        .map_err(|failure| NnError::of(failure, "conv2d_on"))
}

fn launch<D: Device, T: MatrixInput, U: CastFrom<T::Accumulator>>(
    device: &mut D,
    input: Input<'_, T>,
    weight: Input<'_, T>,
    bias: Option<Input<'_, T::Accumulator>>,
    sliding: Sliding,
    output: Output<'_, U>,
) -> Outcome<D::Report> {
    let Geometry { weight: [filters, _, high, wide], .. } = Geometry::new(
        input.named("input"),
        weight.named("weight"),
        sliding,
        output.named("output"),
    )?;
    if sliding.groups > 1 {
        return Err(ArgumentError::GroupsOnDevice { groups: sliding.groups }.into());
    }
    let bias = bias.map(|bias| bias.vector("bias", filters)).transpose()?;
    let (input, weight) = (input.reading(Channels)?, weight.reading(Channels)?);
    let mut output = output.writing(Channels)?;

    let (Sliding { stride, padding: (top, left), dilation, .. }, (bottom, right)) =
        (sliding, sliding.trailing());
    let window = Img2Col::new((high, wide))
        .stride(stride)
        .dilation(dilation)
        .padding((top, bottom), (left, right));
    Ok(kernels::conv2d(
        device,
        input.view(),
        weight.view(),
        bias.as_deref(),
        window,
        output.view_mut(),
    )?)
}

fallible! {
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
    pub fn conv2d_backward_data / try_conv2d_backward_data [T: Real, DO: Mapping, W: Mapping, DI: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        weight: &Tensor<impl Engine<Element = T>, W>,
        sliding: Sliding,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "As for [`conv2d`]." => NnError,
    checks {
        const {
            must_fit(declared::<DI>("grad_input"), declared::<W>("weight"), declared::<DO>("grad_output"));
        }
    }
    { input_gradient(grad_output.into(), weight.into(), sliding, grad_input.into()) }
}

fn input_gradient<T: Real>(
    grad_output: Input<'_, T>,
    weight: Input<'_, T>,
    sliding: Sliding,
    grad_input: Output<'_, T>,
) -> Outcome {
    let (input, output) = (grad_input.named("grad_input"), grad_output.named("grad_output"));
    let geometry = Geometry::new(input, weight.named("weight"), sliding, output)?;
    let grad_output = grad_output.reading(Channels)?;
    let weight = weight.reading(Channels)?;
    let mut grad_input = grad_input.writing(Channels)?;
    let (grad_output, weight, mut grad_input) =
        (grad_output.view(), weight.view(), grad_input.view_mut());

    if geometry.is_depthwise() {
        let sources = [grad_output, for_each_image(weight, 0, geometry.input[IMAGE])];
        return Ok(for_each_block(sources, grad_input, &InputGradient(Runs::new(&geometry)))?);
    }
    let mut frame = Frame::new(&geometry, grad_input.layout())?;
    let [_, channels, high, wide] = geometry.weight;
    let channels = Walk::along(CHANNEL, channels).alone();
    for batch in geometry.batches() {
        frame.padded.storage_mut().fill(T::zero());
        for group in geometry.groups() {
            let grad_output = by_channel(planes_of(grad_output, &batch, &group.filters));
            let filters = Walk::along(0, group.filters.len()).alone();
            // Whole windows overlap, so they cannot be written at once. One tap of each can.
            for (row, column) in
                (0..high).flat_map(|row| (0..wide).map(move |column| (row, column)))
            {
                let tap =
                    matrix(weight, [group.filters.start, 0, row, column], [channels, filters]);
                let origin = [
                    0,
                    group.channels.start,
                    row * sliding.dilation.0,
                    column * sliding.dilation.1,
                ];
                let mut under = matrix(
                    frame.padded.view_mut(),
                    origin,
                    [channels, geometry.positions(batch.len())],
                );
                cpu::gemm(T::one(), &tap, &grad_output, T::one(), &mut under);
            }
        }
        cpu::copy(
            &frame.interior(batch.len()),
            &mut narrowed(grad_input.view_mut(), IMAGE, &batch),
        );
    }
    Ok(())
}

fallible! {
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
    pub fn conv2d_backward_weight / try_conv2d_backward_weight [T: Real, DO: Mapping, I: Mapping, DW: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        input: &Tensor<impl Engine<Element = T>, I>,
        sliding: Sliding,
        grad_weight: &mut Tensor<impl EngineMut<Element = T>, DW>,
    ) -> (),
    errors "As for [`conv2d`]." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), declared::<DW>("grad_weight"), declared::<DO>("grad_output"));
        }
    }
    { weight_gradient(grad_output.into(), input.into(), sliding, grad_weight.into()) }
}

fn weight_gradient<T: Real>(
    grad_output: Input<'_, T>,
    input: Input<'_, T>,
    sliding: Sliding,
    grad_weight: Output<'_, T>,
) -> Outcome {
    let (weight, output) = (grad_weight.named("grad_weight"), grad_output.named("grad_output"));
    let geometry = Geometry::new(input.named("input"), weight, sliding, output)?;
    let grad_output = grad_output.reading(Channels)?;
    let input = input.reading(Channels)?;
    let mut grad_weight = grad_weight.writing(Channels)?;

    let (grad_output, input, mut grad_weight) =
        (grad_output.view(), input.view(), grad_weight.view_mut());
    let ([images, ..], [filters, _, high, wide]) = (geometry.input, geometry.weight);
    if geometry.is_depthwise() {
        let mut shares = Owned::zeros(dense_grid([images, filters, high, wide]))?;
        let kernel = WeightGradient(Runs::new(&geometry));
        for_each_block([grad_output, input], shares.view_mut(), &kernel)?;
        cpu::sum_into(&shares, IMAGE, &mut grad_weight.fix((.., 0_usize, .., ..)));
        return Ok(());
    }
    for_each_unfolded(&geometry, input, |batch, group, unfolded| {
        let beta = if batch.start == 0 { T::zero() } else { T::one() };
        let grad_output = by_channel(planes_of(grad_output, batch, &group.filters));
        let mut filters = geometry.filters(grad_weight.view_mut(), group, input.layout());
        cpu::gemm(T::one(), &grad_output, &unfolded.transpose(), beta, &mut filters);
    })?;
    if images == 0 {
        cpu::fill(&mut grad_weight, T::zero());
    }
    Ok(())
}

fallible! {
    /// The gradient of [`conv2d`] for its bias: the sum of each channel of `grad_output`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut grad_bias = Owned::zeros(row_major(2))?;
    /// nn::conv2d_backward_bias(&View::new(&[1.0, 2.0, 3.0, 4.0], row_major((1, 2, 1, 2)))?, &mut grad_bias);
    /// assert_eq!(grad_bias.storage(), [3.0, 7.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn conv2d_backward_bias / try_conv2d_backward_bias [T: Real, DO: Mapping, DB: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        grad_bias: &mut Tensor<impl EngineMut<Element = T>, DB>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            declared::<DB>("grad_bias").one_for_each(declared::<DO>("grad_output").images(), CHANNEL, "channels");
        }
    }
    { bias_gradient(grad_output.into(), grad_bias.into()) }
}

fn bias_gradient<T: Real>(grad_output: Input<'_, T>, mut grad_bias: Output<'_, T>) -> Outcome {
    let shape = expect_images("grad_output", grad_output.shape())?;
    expect_shape("grad_bias", grad_bias.shape(), &[shape[CHANNEL]])?;
    grad_bias.assign(&channel_sums(grad_output.reading(Channels)?.view())?);
    Ok(())
}
