//! Two-dimensional convolution, as matrix products with overlapping windows of the image.

use super::arguments::{Folding, Input, Output, Reading, Writing};
use super::checks::{expect_images, expect_shape};
use super::declared::{Declared, FILTERS, declared};
use super::error::Outcome;
use super::grid::{CHANNEL, IMAGE, Walk, by_channel, channel_sums, fill_channels, matrix};
use super::unfolding::{Frame, Geometry, for_each_unfolded, images_of};
use super::{Bias, NnError, Real, Sliding};
use crate::cpu;
use crate::device::{CastFrom, Device, Img2Col, MatrixInput};
use crate::kernels;
use crate::layout::fallible::{OperationFailure, fallible};
use crate::layout::{Mapping, Rearranging};
use crate::tensor::{Engine, EngineMut, Tensor};

/// The output's height and width depend on the [`Sliding`], so they wait for run time.
#[track_caller]
const fn must_fit(input: Declared, weight: Declared, output: Declared) {
    let (input, weight, output) =
        (input.images(), weight.with_rank(4, 4, FILTERS), output.images());
    input.shares(CHANNEL, weight, CHANNEL, "channels");
    output.shares(IMAGE, input, IMAGE, "images");
    output.shares(CHANNEL, weight, 0, "output channels");
}

fallible! {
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
        ("input", input.shape()),
        ("weight", weight.shape()),
        sliding,
        ("output", output.shape()),
    )?;
    let bias = bias.map(|bias| bias.vector("bias", geometry.weight[0])).transpose()?;
    let (input, weight) =
        (Reading::new(input, Folding::Channels)?, Reading::new(weight, Folding::Channels)?);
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
/// As [`try_conv2d`], or if the device refuses the kernel, as it does beyond the limits of [`Img2Col`].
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
        ("input", input.shape()),
        ("weight", weight.shape()),
        sliding,
        ("output", output.shape()),
    )?;
    let bias = bias.map(|bias| bias.vector("bias", filters)).transpose()?;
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
    let (input, output) =
        (("grad_input", grad_input.shape()), ("grad_output", grad_output.shape()));
    let geometry = Geometry::new(input, ("weight", weight.shape()), sliding, output)?;
    let grad_output = Reading::new(grad_output, Folding::Channels)?;
    let weight = Reading::new(weight, Folding::Channels)?;
    let mut grad_input = Writing::new(grad_input, Folding::Channels)?;
    let mut frame = Frame::new(&geometry, grad_input.view_mut().layout())?;

    let [filters, channels, high, wide] = geometry.weight;
    let (filters, channels) =
        (Walk::along(0, filters).alone(), Walk::along(CHANNEL, channels).alone());
    for group in geometry.groups() {
        let grad_output = by_channel(images_of(grad_output.view(), &group));
        frame.padded.storage_mut().fill(T::zero());
        // Whole windows overlap, so they cannot be written at once. One tap of each can.
        for (row, column) in (0..high).flat_map(|row| (0..wide).map(move |column| (row, column))) {
            let tap = matrix(weight.view(), [0, 0, row, column], [channels, filters]);
            let origin = [0, 0, row * sliding.dilation.0, column * sliding.dilation.1];
            let mut under = matrix(
                frame.padded.view_mut(),
                origin,
                [channels, geometry.positions(group.len())],
            );
            cpu::gemm(T::one(), &tap, &grad_output, T::one(), &mut under);
        }
        cpu::copy(&frame.interior(group.len()), &mut images_of(grad_input.view_mut(), &group));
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
    let (weight, output) =
        (("grad_weight", grad_weight.shape()), ("grad_output", grad_output.shape()));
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
    grad_bias.assign(&channel_sums(Reading::new(grad_output, Folding::Channels)?.view())?);
    Ok(())
}
