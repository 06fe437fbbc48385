//! The optional bias of a convolution or a linear layer.

use super::arguments::Input;
use crate::cpu::CopyElement;
use crate::layout::Mapping;
use crate::tensor::{Engine, Tensor};
use crate::tuple::outline::Outline;

/// A bias of `T`: `&tensor`, [`NoBias`], or an `Option<&Tensor>` to choose at run time.
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// let one = View::new(&[1.0], row_major((1, 1)))?;
/// let (bias, mut output) = (Some(View::new(&[5.0], row_major(1))?), one.zeros_like()?);
/// nn::linear(&one, &one, bias.as_ref(), &mut output);
/// assert_eq!(output[0], 6.0);
/// nn::linear(&one, &one, nn::NoBias, &mut output);
/// assert_eq!(output[0], 1.0);
/// # Ok::<(), LayoutError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not a bias of `{T}`",
    note = "pass `&tensor`, `nn::NoBias`, or an `Option` of a reference to a tensor"
)]
pub trait Bias<T>: Optional<T> {}

/// The [`Bias`] of an operator that has none. A bare `None` would not say which tensor type it lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NoBias;

pub trait Optional<T> {
    const SHAPE: Outline;

    fn tensor(&self) -> Option<Input<'_, T>>;
}

impl<T> Bias<T> for NoBias {}
impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Bias<T> for &Tensor<E, L> {}
impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Bias<T> for Option<&Tensor<E, L>> {}

impl<T> Optional<T> for NoBias {
    const SHAPE: Outline = Outline::Unknown;

    fn tensor(&self) -> Option<Input<'_, T>> {
        None
    }
}

impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Optional<T> for &Tensor<E, L> {
    const SHAPE: Outline = L::SHAPE;

    fn tensor(&self) -> Option<Input<'_, T>> {
        Some((*self).into())
    }
}

impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Optional<T> for Option<&Tensor<E, L>> {
    const SHAPE: Outline = L::SHAPE;

    fn tensor(&self) -> Option<Input<'_, T>> {
        self.as_ref().and_then(Optional::tensor)
    }
}
