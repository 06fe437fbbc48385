//! The rectified linear unit.

use super::arguments::{Folding::Channels, Input, Output};
use super::checks::expect_shape;
use super::declared::declared;
use super::error::Outcome;
use super::{NnError, Real};
use crate::cpu;
use crate::layout::Mapping;
use crate::layout::fallible::fallible;
use crate::tensor::{Engine, EngineMut, Tensor};

fallible! {
    /// `output = max(input, 0)`, for any rank. A NaN stays NaN.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let mut output = Owned::zeros(row_major(2))?;
    /// nn::relu(&View::new(&[-1.0, 2.0], row_major(2))?, &mut output);
    /// assert_eq!(output.storage(), [0.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn relu / try_relu [T: Real, I: Mapping, O: Mapping] (
        input: &Tensor<impl Engine<Element = T>, I>,
        output: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes differ." => NnError,
    checks { const { declared::<O>("output").like(declared::<I>("input")) } }
    { rectify(input.into(), output.into()) }
}

fn rectify<T: Real>(input: Input<'_, T>, output: Output<'_, T>) -> Outcome {
    expect_shape("output", output.shape(), &input.shape())?;
    let input = input.reading(Channels)?;
    let mut output = output.writing(Channels)?;
    cpu::map_into(
        &input.view(),
        &mut output.view_mut(),
        |x| if x < T::zero() { T::zero() } else { x },
    );
    Ok(())
}

fallible! {
    /// The gradient of [`relu`]: zero where `input <= 0`, and `grad_output` elsewhere. The forward
    /// output serves as `input` too.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let (input, grad) = (View::new(&[0.0, 2.0], row_major(2))?, View::new(&[5.0, 7.0], row_major(2))?);
    /// let mut grad_input = Owned::zeros(row_major(2))?;
    /// nn::relu_backward(&grad, &input, &mut grad_input);
    /// assert_eq!(grad_input.storage(), [0.0, 7.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn relu_backward / try_relu_backward [T: Real, DO: Mapping, I: Mapping, DI: Mapping] (
        grad_output: &Tensor<impl Engine<Element = T>, DO>,
        input: &Tensor<impl Engine<Element = T>, I>,
        grad_input: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "If the shapes differ." => NnError,
    checks {
        const {
            declared::<DO>("grad_output").like(declared::<I>("input"));
            declared::<DI>("grad_input").like(declared::<I>("input"));
        }
    }
    { pass_positive(grad_output.into(), input.into(), grad_input.into()) }
}

fn pass_positive<T: Real>(
    grad_output: Input<'_, T>,
    input: Input<'_, T>,
    grad_input: Output<'_, T>,
) -> Outcome {
    expect_shape("grad_output", grad_output.shape(), &input.shape())?;
    expect_shape("grad_input", grad_input.shape(), &input.shape())?;
    let grad_output = grad_output.reading(Channels)?;
    let input = input.reading(Channels)?;
    let mut grad_input = grad_input.writing(Channels)?;
    let passed = |grad, x| if x <= T::zero() { T::zero() } else { grad };
    cpu::zip_into(&grad_output.view(), &input.view(), &mut grad_input.view_mut(), passed);
    Ok(())
}
