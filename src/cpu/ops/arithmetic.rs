//! The named operations on two or three tensors.

use super::binary::{Addition, Division, Multiplication, Operator, Subtraction};
use super::formulas;
use super::shapes::must_stretch;
use super::typed::{self, Sink};
use crate::cpu::OperationError;
use crate::layout::Mapping;
use crate::layout::fallible::fallible;
use crate::tensor::{Engine, EngineMut, Number, Tensor};

fallible! {
    /// `out = a + b`, with broadcasting. Integers wrap.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, row) = (View::new(&[10, 20, 35, 45], row_major((2, 2)))?, View::new(&[10, 2], row_major(2))?);
    /// let mut out = a.zeros_like()?;
    /// cpu::add_into(&a, &row, &mut out);
    /// assert_eq!(out.storage(), [20, 22, 45, 47]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn add_into / try_add_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B => O); }
    { Addition::write(a, b, out) }
}

fallible! {
    /// `out = a - b`, with broadcasting. Integers wrap.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, row) = (View::new(&[10, 20, 35, 45], row_major((2, 2)))?, View::new(&[10, 2], row_major(2))?);
    /// let mut out = a.zeros_like()?;
    /// cpu::sub_into(&a, &row, &mut out);
    /// assert_eq!(out.storage(), [0, 18, 25, 43]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sub_into / try_sub_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B => O); }
    { Subtraction::write(a, b, out) }
}

fallible! {
    /// `out = a * b`, element by element and with broadcasting. Integers wrap.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, row) = (View::new(&[10, 20, 35, 45], row_major((2, 2)))?, View::new(&[10, 2], row_major(2))?);
    /// let mut out = a.zeros_like()?;
    /// cpu::mul_into(&a, &row, &mut out);
    /// assert_eq!(out.storage(), [100, 40, 350, 90]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn mul_into / try_mul_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B => O); }
    { Multiplication::write(a, b, out) }
}

fallible! {
    /// `out = a / b`, with broadcasting. Integers round towards zero, and `MIN / -1` wraps.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, row) = (View::new(&[10, 20, 35, 45], row_major((2, 2)))?, View::new(&[10, 2], row_major(2))?);
    /// let mut out = a.zeros_like()?;
    /// cpu::div_into(&a, &row, &mut out);
    /// assert_eq!(out.storage(), [1, 10, 3, 22]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn div_into / try_div_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output, or an integer divisor holds a zero." => OperationError,
    checks { must_stretch!(A, B => O); }
    { Division::write(a, b, out) }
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
    errors "If an input does not broadcast to the shape of the output." => OperationError,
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
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B, C => O); }
    { typed::arithmetic("mul_add", &mut Sink::new(out), (a, b, c), formulas::mul_add) }
}
