//! The named elementwise operations.

use super::shapes::must_stretch;
use super::typed::{self, Sink, allocate};
use super::{fallible, formulas};
use crate::cpu::OperationError;
use crate::cpu::error::or_panic;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::element::sealed::Arithmetic;
use crate::tensor::{Engine, EngineMut, Float, Number, Owned, Tensor};

fallible! {
    /// `out = a + b`, with broadcasting.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::add_into(&a, &View::new(&[10, 20], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [11, 22, 13, 24]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn add_into / try_add_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B => O); }
    {
        let formula = formulas::pairwise(T::Working::plus);
        typed::arithmetic("add", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = a - b`, with broadcasting.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::subtract_into(&a, &View::new(&[10, 20], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [-9, -18, -7, -16]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn subtract_into / try_subtract_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B => O); }
    {
        let formula = formulas::pairwise(T::Working::minus);
        typed::arithmetic("subtract", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = a * b`, with broadcasting.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::multiply_into(&a, &View::new(&[10, 20], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [10, 40, 30, 80]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn multiply_into / try_multiply_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B => O); }
    {
        let formula = formulas::pairwise(T::Working::times);
        typed::arithmetic("multiply", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = a / b`, with broadcasting. Integers round towards zero, and `MIN / -1` wraps.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[10, 20, 35, 45], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::divide_into(&a, &View::new(&[10, 20], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [1, 1, 3, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn divide_into / try_divide_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output, or an integer divisor holds a zero.",
    checks { must_stretch!(A, B => O); }
    {
        check_divisor("divide", b)?;
        let formula = formulas::pairwise(T::Working::over);
        typed::arithmetic("divide", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = -a`. The sign of a zero flips too, and integers wrap.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::negate_into(&View::new(&[1, -2], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [-1, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn negate_into / try_negate_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A => O); }
    { typed::arithmetic("negate", &mut Sink::new(out), (a,), formulas::negate) }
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
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A => O); }
    {
        let formula = formulas::with_right(T::Working::times, factor.cast());
        typed::arithmetic("scale", &mut Sink::new(out), (a,), formula)
    }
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
    errors "If an input does not broadcast to the shape of the output.",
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
    errors "If an input does not broadcast to the shape of the output.",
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
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A => O); }
    {
        let formula = formulas::with_right(formulas::pow, exponent.cast());
        typed::arithmetic("pow", &mut Sink::new(out), (a,), formula)
    }
}

fallible! {
    /// The exponential of each element, within two units in the last place.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::exp_into(&View::new(&[0.0, f32::NEG_INFINITY], row_major(2))?, &mut out);
    /// assert_eq!(out.storage(), [1.0, 0.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn exp_into / try_exp_into [T: Float, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A => O); }
    { typed::exponentials("exp", &mut Sink::new(out), a) }
}

fallible! {
    /// `out = alpha * a + beta * b`, with broadcasting. A weight of zero does not hide a NaN.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, b) = (View::new(&[1, 2], row_major(2))?, View::new(&[3, 4], row_major(2))?);
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::blend_into(10, &a, -1, &b, &mut out);
    /// assert_eq!(out.storage(), [7, 16]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn blend_into / try_blend_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        alpha: T,
        a: &Tensor<impl Engine<Element = T>, A>,
        beta: T,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B => O); }
    {
        let formula = formulas::blend(alpha.cast(), beta.cast());
        typed::arithmetic("blend", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = a * b + c`, with broadcasting. The product is not rounded.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[2.0, 3.0], row_major(2))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::mul_add_into(&a, &a, &Tensor::scalar(0.5), &mut out);
    /// assert_eq!(out.storage(), [4.5, 9.5]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn mul_add_into / try_mul_add_into [T: Number, A: Mapping, B: Mapping, C: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        c: &Tensor<impl Engine<Element = T>, C>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B, C => O); }
    { typed::arithmetic("mul_add", &mut Sink::new(out), (a, b, c), formulas::mul_add) }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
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

    /// A new row-major tensor of `formula` at each element, computed in the working type.
    #[track_caller]
    pub(super) fn computed(
        &self,
        operation: &'static str,
        formula: impl Fn((T::Working,)) -> T::Working + Sync,
    ) -> Owned<T, Dense<L>> {
        or_panic(allocate(self.layout().dense(), |sink| {
            typed::arithmetic(operation, sink, (self,), formula)
        }))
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
        self.computed("pow", formulas::with_right(formulas::pow, exponent.cast()))
    }

    /// [`exp_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[0.0, f32::INFINITY], row_major(2))?.exp().storage(), [1.0, f32::INFINITY]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn exp(&self) -> Owned<T, Dense<L>> {
        or_panic(allocate(self.layout().dense(), |sink| typed::exponentials("exp", sink, self)))
    }
}

/// Refuses integer zeros before anything is written.
pub(super) fn check_divisor<T: Number>(
    operation: &'static str,
    divisor: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Result<(), OperationError> {
    let zero = if T::IS_FLOAT { None } else { divisor.iter().position(T::is_zero) };
    zero.map_or(Ok(()), |index| Err(OperationError::DivisionByZero { operation, index }))
}
