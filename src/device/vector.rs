//! Arithmetic in UB.

use core::panic::Location;

use super::backend::{Site, VectorOp};
use super::format::{Nd, Nz};
use super::lower::Reach;
use super::operand::sealed::Input;
use super::{Comparison, KernelError, Pipe, Reduction, Rounding, Source, Storable, Target, Vector};
use super::{VectorElement, VectorFloat, VectorInput, VectorInteger, VectorTarget};
use crate::tensor::Ub;

const BROADCAST: Reach = Reach::AtLeast([1, 1]);

macro_rules! elementwise {
    ($($(#[$doc:meta])* $name:ident($($input:ident),+): $bound:ident = $op:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $bound, D: VectorTarget<T>>(
            &self,
            $($input: impl VectorInput<T>,)+
            target: D,
        ) -> Result<D::Output, KernelError> {
            self.compute(VectorOp::$op, &[$(&$input),+], BROADCAST, target, Location::caller())
        }
    )*};
}

/// Vector operations.
///
/// An input is a tile or a scalar. Inputs broadcast: a single row, a single column or a scalar is repeated to match
/// the others, and the result has their common extent. The target may be one of the inputs. Floats compute in `f32`
/// and round once; integers wrap.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::prelude::*;
///
/// let x = Owned::from_vec(vec![1.0_f32, 3.0, 5.0, 9.0], row_major((2, 2)))?;
/// let mut centred = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// Cpu::new().launch_vector([centred.view_mut()], |core, outputs| {
///     let Pipes { load, vector, store, .. } = core.pipes();
///     let (input, output) = (core.ring(Ub, "input", (2, 2), 1)?, core.ring(Ub, "output", (2, 2), 1)?);
///     let mean = core.scratch("mean", (2, 1))?;
///     for result in outputs {
///         let rows = load.copy(x.view(), input.next())?;
///         vector.reduce_rows(Reduction::Sum, &rows, &mean)?;
///         vector.div(&mean, 2.0, &mean)?;
///         store.copy(vector.sub(rows, &mean, output.next())?, result)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!((centred[(0, 1)], centred[(1, 0)]), (1.0, -2.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl Pipe<'_, Vector> {
    elementwise! {
        /// `|a|`.
        abs(a): VectorElement = Abs;
        /// `eᵃ`.
        exp(a): VectorFloat = Exp;
        /// The natural logarithm.
        ln(a): VectorFloat = Ln;
        /// The square root.
        sqrt(a): VectorFloat = Sqrt;
        /// `!a`, bit by bit.
        not(a): VectorInteger = Not;
        /// `a + b`.
        add(a, b): VectorElement = Add;
        /// `a - b`.
        sub(a, b): VectorElement = Sub;
        /// `a · b`.
        mul(a, b): VectorElement = Mul;
        /// `a / b`. Integers round toward zero, and dividing one by zero gives zero.
        div(a, b): VectorElement = Div;
        /// The lesser, or NaN if either is.
        min(a, b): VectorElement = Min;
        /// The greater, or NaN if either is.
        max(a, b): VectorElement = Max;
        /// `a & b`.
        and(a, b): VectorInteger = And;
        /// `a | b`.
        or(a, b): VectorInteger = Or;
        /// `a ^ b`.
        xor(a, b): VectorInteger = Xor;
        /// `a << places`. A negative or too large count shifts every bit out.
        shift_left(a, places): VectorInteger = ShiftLeft;
        /// `a >> places`, keeping the sign. A negative or too large count shifts every bit out.
        shift_right(a, places): VectorInteger = ShiftRight;
        /// `a · slope` where `a` is negative, and `a` elsewhere.
        prelu(a, slope): VectorElement = Prelu;
        /// `|a - b|`.
        abs_diff(a, b): VectorElement = AbsDiff;
        /// `exp(a - b)`.
        exp_diff(a, b): VectorFloat = ExpDiff;
        /// `a · b + c`, fused. With a scalar `b` this is axpy.
        mul_add(a, b, c): VectorElement = MulAdd;
    }

    /// Repeats a scalar, a row or a column over `(rows, columns)`.
    #[track_caller]
    pub fn broadcast<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        extent: (usize, usize),
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::Repeat,
            &[&a],
            Reach::AtLeast(extent.into()),
            target,
            Location::caller(),
        )
    }

    /// Writes `start + row · row_step + column · column_step` over `(rows, columns)`, as for a mask.
    #[track_caller]
    pub fn ramp<T: VectorElement, D: VectorTarget<T>>(
        &self,
        start: i32,
        (row_step, column_step): (i32, i32),
        extent: (usize, usize),
        target: D,
    ) -> Result<D::Output, KernelError> {
        let op = VectorOp::Ramp { start, row_step, column_step };
        self.compute(op, &[], Reach::AtLeast(extent.into()), target, Location::caller())
    }

    /// Converts to the target's type, to nearest with ties to even. Too large a value becomes infinite in a float and
    /// saturates in an integer, where NaN becomes 0.
    #[track_caller]
    pub fn cast<T: VectorElement, U: VectorElement, D: VectorTarget<U>>(
        &self,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.cast_with(Rounding::NearestEven, U::TYPE.is_integer(), a, target)
    }

    /// Converts with the given rounding. With `saturate`, a value out of range becomes the nearest finite one. Without
    /// it, an integer keeps its low bits and a float may become infinite.
    #[track_caller]
    pub fn cast_with<T: VectorElement, U: VectorElement, D: VectorTarget<U>>(
        &self,
        rounding: Rounding,
        saturate: bool,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::Cast { rounding, saturate },
            &[&a],
            BROADCAST,
            target,
            Location::caller(),
        )
    }

    /// Writes a mask: 1 where the comparison of `a` with `b` holds, and 0 elsewhere.
    #[track_caller]
    pub fn compare<T: VectorElement, D: VectorTarget<u8>>(
        &self,
        a: impl VectorInput<T>,
        comparison: Comparison,
        b: impl VectorInput<T>,
        mask: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(VectorOp::Compare(comparison), &[&a, &b], BROADCAST, mask, Location::caller())
    }

    /// `a` where the mask is not 0, and `b` elsewhere.
    #[track_caller]
    pub fn select<T: VectorElement, D: VectorTarget<T>>(
        &self,
        mask: impl VectorInput<u8>,
        a: impl VectorInput<T>,
        b: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(VectorOp::Select, &[&mask, &a, &b], BROADCAST, target, Location::caller())
    }

    /// Reduces the valid part of each row, giving one column. An empty row gives the reduction's identity.
    #[track_caller]
    pub fn reduce_rows<T: VectorElement, D: VectorTarget<T>>(
        &self,
        reduction: Reduction,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::ReduceRows(reduction),
            &[&a],
            reduced::<T>(reduction, 2),
            target,
            Location::caller(),
        )
    }

    /// Reduces the valid part of each column, giving one row. An empty column gives the reduction's identity.
    #[track_caller]
    pub fn reduce_columns<T: VectorElement, D: VectorTarget<T>>(
        &self,
        reduction: Reduction,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::ReduceColumns(reduction),
            &[&a],
            reduced::<T>(reduction, 1),
            target,
            Location::caller(),
        )
    }

    /// Rearranges a row-major tile as NZ, so that it can go through L1 to the cube.
    #[track_caller]
    pub fn pack<T: Storable, D>(
        &self,
        a: impl Source<Vector, Element = T, Location = Ub, Format = Nd>,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Vector, Element = T, Location = Ub, Format = Nz>,
    {
        self.transfer(&a, target, None, Location::caller())
    }

    fn compute<D: Target<Vector>>(
        &self,
        op: VectorOp,
        inputs: &[&dyn Input],
        reach: Reach,
        target: D,
        site: Site,
    ) -> Result<D::Output, KernelError> {
        self.fill(target, site, &mut |state, to| state.vector(op, inputs, reach, to.local(), site))
    }
}

fn reduced<T: VectorElement>(reduction: Reduction, axis: usize) -> Reach {
    let identity = match reduction {
        Reduction::Sum => T::zero(),
        Reduction::Min => T::HIGHEST,
        Reduction::Max => T::LOWEST,
    };
    Reach::Reduced { axis, identity: identity.raw_bits() }
}
