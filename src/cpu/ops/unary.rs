//! The named operations on one tensor.

use super::shapes::must_stretch;
use super::typed::{self, Sink};
use super::{allocate, formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::fallible::fallible;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Engine, EngineMut, Float, Number, Owned, Tensor};

fallible! {
    /// `out = -a`. The sign of a zero flips too, and integers wrap.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::neg_into(&View::new(&[1, -2], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [-1, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn neg_into / try_neg_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::arithmetic("neg", &mut Sink::new(out), (a,), formulas::negate) }
}

fallible! {
    /// `out = a * factor`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::scale_into(&View::new(&[1, -2], row_major(2))?, 3, &mut out);
    /// assert_eq!(out.storage(), [3, -6]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn scale_into / try_scale_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        factor: T,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::arithmetic("scale", &mut Sink::new(out), (a,), formulas::scale(factor.cast())) }
}

fallible! {
    /// `out = a * a`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::square_into(&View::new(&[3, -2], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [9, 4]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn square_into / try_square_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::arithmetic("square", &mut Sink::new(out), (a,), formulas::square) }
}

fallible! {
    /// The square root of each element.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::sqrt_into(&View::new(&[9.0, 4.0], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [3.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sqrt_into / try_sqrt_into [T: Float, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::arithmetic("sqrt", &mut Sink::new(out), (a,), formulas::sqrt) }
}

fallible! {
    /// Each element to the power `exponent`, as [`f32::powf`] computes it.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::pow_into(&View::new(&[2.0, 3.0], row_major(2))?, 3.0, &mut out);
    /// assert_eq!(out.storage(), [8.0, 27.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn pow_into / try_pow_into [T: Float, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        exponent: T,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::arithmetic("pow", &mut Sink::new(out), (a,), formulas::pow(exponent.cast())) }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// A new row-major tensor of `formula` at each element, computed in the working type.
    #[track_caller]
    pub(super) fn computed(
        &self,
        operation: &'static str,
        formula: impl Fn((T::Working,)) -> T::Working + Sync,
    ) -> Owned<T, Dense<L>> {
        or_panic(allocate(operation, self.layout().dense(), |sink| {
            typed::arithmetic(operation, sink, (self,), formula)
        }))
    }

    /// [`square_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[3, -2], row_major(2))?.square().storage(), [9, 4]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn square(&self) -> Owned<T, Dense<L>> {
        self.computed("square", formulas::square)
    }
}

impl<T: Float, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// [`sqrt_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[9.0, 4.0], row_major(2))?.sqrt().storage(), [3.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sqrt(&self) -> Owned<T, Dense<L>> {
        self.computed("sqrt", formulas::sqrt)
    }

    /// [`pow_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[2.0, 3.0], row_major(2))?.pow(3.0).storage(), [8.0, 27.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn pow(&self, exponent: T) -> Owned<T, Dense<L>> {
        self.computed("pow", formulas::pow(exponent.cast()))
    }
}
