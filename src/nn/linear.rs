//! The fully connected layer.

use std::vec::Vec;

use super::arguments::{Folding::Rows, Input, Output};
use super::checks::{Named, expect_rank, expect_shape};
use super::declared::{Declared, FEATURES, WEIGHTS, declared};
use super::error::Outcome;
use super::grid::{by_channel, channel_sums, fill_channels};
use super::{ArgumentError, Bias, NnError, Real};
use crate::cpu;
use crate::device::{CastFrom, Device, MatrixInput};
use crate::kernels;
use crate::layout::fallible::{OperationFailure, fallible};
use crate::layout::{Mapping, Rearranging, Slicing};
use crate::tensor::{Engine, EngineMut, Tensor};

/// The shape of the output for an input and a weight, and the number of its features.
fn output_shape(
    (argument, mut input): Named,
    (weight_argument, weight): Named,
) -> Result<(Vec<usize>, usize), ArgumentError> {
    let [outputs, inputs] = expect_rank(weight_argument, weight, WEIGHTS)?;
    let features = features(argument, &input)?;
    if features != inputs {
        return Err(ArgumentError::Features { input: features, weight: inputs });
    }
    input.pop();
    input.push(outputs);
    Ok((input, outputs))
}

fn features(argument: &'static str, shape: &[usize]) -> Result<usize, ArgumentError> {
    shape.last().copied().ok_or(ArgumentError::Rank {
        argument,
        expected: FEATURES,
        found: Vec::new(),
    })
}

#[track_caller]
const fn must_fit(input: Declared, weight: Declared, output: Declared) {
    let (input, weight) =
        (input.with_rank(1, usize::MAX, FEATURES), weight.with_rank(2, 2, WEIGHTS));
    input.shares(input.last(), weight, 1, "inputs");
    output.like_but_last(input);
    output.shares(output.last(), weight, 0, "outputs");
}

fallible! {
    /// `output = input * weightᵀ + bias`, with shapes `(.., inputs)`, `(outputs, inputs)`, `(outputs)`
    /// and `(.., outputs)`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 2.0], row_major((1, 2)))?;
    /// let weight = View::new(&[1.0, 1.0, 0.0, 3.0], row_major((2, 2)))?;
    /// let mut output = Owned::zeros(row_major((1, 2)))?;
    /// nn::linear(&input, &weight, &View::new(&[10.0, 20.0], row_major(2))?, &mut output);
    /// assert_eq!(output.storage(), [13.0, 26.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn linear / try_linear [T: Real, I: Mapping, W: Mapping, B: Bias<T>, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        weight: &Tensor<impl Engine<Element = T>, W>,
        bias: B,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), declared::<W>("weight"), declared::<O>("output"));
            Declared("bias", B::SHAPE).one_for_each(declared::<W>("weight"), 0, "outputs");
        }
    }
    { project(input.into(), weight.into(), bias.tensor(), output.into()) }
}

fn project<T: Real>(
    input: Input<'_, T>,
    weight: Input<'_, T>,
    bias: Option<Input<'_, T>>,
    output: Output<'_, T>,
) -> Outcome {
    let (shape, outputs) = output_shape(input.named("input"), weight.named("weight"))?;
    expect_shape("output", output.shape(), &shape)?;
    let bias = bias.map(|bias| bias.vector("bias", outputs)).transpose()?;
    let (input, weight) = (input.reading(Rows)?, weight.reading(Rows)?);
    let mut output = output.writing(Rows)?;

    if let Some(bias) = &bias {
        fill_channels(bias, &mut output.view_mut());
    }
    let beta = if bias.is_some() { T::one() } else { T::zero() };
    let (input, weight) = (by_channel(input.view()).transpose(), by_channel(weight.view()));
    cpu::gemm(T::one(), &input, &weight, beta, &mut by_channel(output.view_mut()).transpose());
    Ok(())
}

/// [`linear`] on any device, through [`kernels::matmul`], and in any type that the device multiplies.
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let ones = View::new(&[f16::ONE; 6], row_major((2, 3)))?;
/// let mut output = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// nn::linear_on(&mut Cpu::new(), &ones, &ones, nn::NoBias, &mut output)?;
/// assert_eq!(output.storage(), [3.0; 4]);
/// # Ok::<(), nn::NnError>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, or the device refuses the kernel.
pub fn linear_on<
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
    output: &mut Tensor<impl EngineMut<Element = U>, O>,
) -> Result<D::Report, NnError> {
    const {
        must_fit(declared::<I>("input"), declared::<W>("weight"), declared::<O>("output"));
        Declared("bias", B::SHAPE).one_for_each(declared::<W>("weight"), 0, "outputs");
    }
    launch(device, input.into(), weight.into(), bias.tensor(), output.into())
        .map_err(|failure| NnError::of(failure, "linear_on"))
}

fn launch<D: Device, T: MatrixInput, U: CastFrom<T::Accumulator>>(
    device: &mut D,
    input: Input<'_, T>,
    weight: Input<'_, T>,
    bias: Option<Input<'_, T::Accumulator>>,
    output: Output<'_, U>,
) -> Outcome<D::Report> {
    let (shape, outputs) = output_shape(input.named("input"), weight.named("weight"))?;
    expect_shape("output", output.shape(), &shape)?;
    let bias = bias.map(|bias| bias.vector("bias", outputs)).transpose()?;
    let (input, weight) = (input.reading(Rows)?, weight.reading(Rows)?);
    let mut output = output.writing(Rows)?;

    let plane = (.., .., 0_usize, 0_usize);
    let (input, weight) = (input.view().fix(plane), weight.view().fix(plane).transpose());
    let output = output.view_mut().fix(plane);
    Ok(match bias {
        Some(bias) => kernels::matmul_bias(device, input, weight, &bias, output)?,
        None => kernels::matmul(device, input, weight, output)?,
    })
}

fallible! {
    /// The gradient of [`linear`] for its input: `grad_output * weight`.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let weight = View::new(&[1.0, 2.0], row_major((1, 2)))?;
    /// let mut grad_input = Owned::zeros(row_major(2))?;
    /// nn::linear_backward_data(&View::new(&[3.0], row_major(1))?, &weight, &mut grad_input);
    /// assert_eq!(grad_input.storage(), [3.0, 6.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn linear_backward_data / try_linear_backward_data [T: Real, DO: Mapping, W: Mapping, DI: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        weight: &Tensor<impl Engine<Element = T>, W>,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            must_fit(declared::<DI>("grad_input"), declared::<W>("weight"), declared::<DO>("grad_output"));
        }
    }
    { input_gradient(grad_output.into(), weight.into(), grad_input.into()) }
}

fn input_gradient<T: Real>(
    grad_output: Input<'_, T>,
    weight: Input<'_, T>,
    grad_input: Output<'_, T>,
) -> Outcome {
    let (shape, _) = output_shape(grad_input.named("grad_input"), weight.named("weight"))?;
    expect_shape("grad_output", grad_output.shape(), &shape)?;
    let (grad_output, weight) = (grad_output.reading(Rows)?, weight.reading(Rows)?);
    let mut grad_input = grad_input.writing(Rows)?;

    let (grad_output, weight) = (by_channel(grad_output.view()), by_channel(weight.view()));
    cpu::matmul_into(&weight, &grad_output, &mut by_channel(grad_input.view_mut()));
    Ok(())
}

fallible! {
    /// The gradient of [`linear`] for its weight: `grad_outputᵀ * input`, summed over all samples.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 2.0], row_major(2))?;
    /// let mut grad_weight = Owned::zeros(row_major((1, 2)))?;
    /// nn::linear_backward_weight(&View::new(&[3.0], row_major(1))?, &input, &mut grad_weight);
    /// assert_eq!(grad_weight.storage(), [3.0, 6.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn linear_backward_weight / try_linear_backward_weight [T: Real, DO: Mapping, I: Mapping, DW: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        input: &Tensor<impl Engine<Element = T>, I>,
        grad_weight: &mut Tensor<impl EngineMut<Element = T>, DW>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            must_fit(declared::<I>("input"), declared::<DW>("grad_weight"), declared::<DO>("grad_output"));
        }
    }
    { weight_gradient(grad_output.into(), input.into(), grad_weight.into()) }
}

fn weight_gradient<T: Real>(
    grad_output: Input<'_, T>,
    input: Input<'_, T>,
    grad_weight: Output<'_, T>,
) -> Outcome {
    let (shape, _) = output_shape(input.named("input"), grad_weight.named("grad_weight"))?;
    expect_shape("grad_output", grad_output.shape(), &shape)?;
    let (grad_output, input) = (grad_output.reading(Rows)?, input.reading(Rows)?);
    let mut grad_weight = grad_weight.writing(Rows)?;

    let (grad_output, input) =
        (by_channel(grad_output.view()).transpose(), by_channel(input.view()));
    cpu::matmul_into(&input, &grad_output, &mut by_channel(grad_weight.view_mut()));
    Ok(())
}

fallible! {
    /// The gradient of [`linear`] for its bias: `grad_output`, summed over all samples.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut grad_bias = Owned::zeros(row_major(2))?;
    /// nn::linear_backward_bias(&View::new(&[1.0, 2.0, 3.0, 4.0], row_major((2, 2)))?, &mut grad_bias);
    /// assert_eq!(grad_bias.storage(), [4.0, 6.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn linear_backward_bias / try_linear_backward_bias [T: Real, DO: Mapping, DB: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        grad_bias: &mut Tensor<impl EngineMut<Element = T>, DB>,
    ) -> (),
    errors "If the shapes do not fit." => NnError,
    checks {
        const {
            let grad_output = declared::<DO>("grad_output").with_rank(1, usize::MAX, FEATURES);
            declared::<DB>("grad_bias").one_for_each(grad_output, grad_output.last(), "features");
        }
    }
    { bias_gradient(grad_output.into(), grad_bias.into()) }
}

fn bias_gradient<T: Real>(grad_output: Input<'_, T>, mut grad_bias: Output<'_, T>) -> Outcome {
    let features = features("grad_output", &grad_output.shape())?;
    expect_shape("grad_bias", grad_bias.shape(), &[features])?;
    grad_bias.assign(&channel_sums(grad_output.reading(Rows)?.view())?);
    Ok(())
}
