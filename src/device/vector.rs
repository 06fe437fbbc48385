//! Arithmetic in UB.

use super::LocalTile;
use super::example::{kernel_end, kernel_start};
use super::lower::{Argument, Reach, VectorCall};
use super::pipe::local;
use super::place::UbNz;
use super::{
    Comparison, Dims, ElementType, KernelError, OutOfRange, Pipe, Reduction, Rounding, Source,
    Storable, Target, Vector,
};
use super::{VectorCast, VectorElement, VectorFloat, VectorInput, VectorInteger, VectorTarget};
use crate::compute::formula::Along;
use crate::isa::{Call, VectorOp};
use crate::tensor::Ub;

macro_rules! elementwise {
    ($($(#[$doc:meta])* $name:ident($($input:ident),+): $bound:ident = $op:ident,
        $type:ty: $row:literal $(, $scalar:literal)* => $expected:literal;)*) => {$(
        $(#[$doc])*
        #[doc = kernel_start!($type => $type; 2)]
        #[doc = concat!("let a = load.copy(&", $row, ", input.next())?;")]
        #[doc = concat!("store.copy(vector.", stringify!($name), "(a, ", $($scalar, ", ",)* "output.next())?, y)?;")]
        #[doc = kernel_end!($expected)]
        #[track_caller]
        pub fn $name<T: $bound, D: VectorTarget<T>>(
            &self,
            $($input: impl VectorInput<T>,)+
            target: D,
        ) -> Result<D::Output, KernelError> {
            self.compute(VectorOp::$op, &[$(&$input.argument()),+], Reach::Common, target, Call::here(stringify!($name)))
        }
    )*};
}

/// Vector operations.
///
/// An input is a tile or a scalar. Inputs broadcast: a single row, a single column or a scalar is repeated to match
/// the others, and the result has their common extent. The target may be one of the inputs. Floats compute in `f32`
/// and round once; integers wrap. [`eval`](Self::eval) runs several operations as one. The examples of the methods use
/// this one's pipes and rings. A batch is worked on matrix by matrix, and a single matrix is repeated over it.
///
/// An input repeats only along a side that is 1 by construction, since a ragged edge may be 1 by chance. That is a side
/// that its buffer has as 1, that a window or an [`Input::slice`](super::Input::slice) asked to be 1, that a reduction
/// made, or that the type of a loaded view fixes, as for the one row of a slice. Results inherit it.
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
        abs(a): VectorElement = Abs, f32: "[-1.0, 2.0]" => "[1.0, 2.0]";
        /// `eᵃ`.
        exp(a): VectorFloat = Exp, f32: "[0.0, f32::NEG_INFINITY]" => "[1.0, 0.0]";
        /// The natural logarithm.
        ln(a): VectorFloat = Ln, f32: "[1.0, 0.0]" => "[0.0, f32::NEG_INFINITY]";
        /// The square root.
        sqrt(a): VectorFloat = Sqrt, f32: "[4.0, 9.0]" => "[2.0, 3.0]";
        /// `1 / a`.
        recip(a): VectorFloat = Recip, f32: "[2.0, -0.25]" => "[0.5, -4.0]";
        /// `1 / √a`.
        rsqrt(a): VectorFloat = Rsqrt, f32: "[4.0, 0.0]" => "[0.5, f32::INFINITY]";
        /// The hyperbolic tangent.
        tanh(a): VectorFloat = Tanh, f32: "[0.0, -20.0]" => "[0.0, -1.0]";
        /// The error function.
        erf(a): VectorFloat = Erf, f32: "[0.0, -5.0]" => "[0.0, -1.0]";
        /// `1 / (1 + exp(-a))`.
        sigmoid(a): VectorFloat = Sigmoid, f32: "[0.0, 100.0]" => "[0.5, 1.0]";
        /// The sine, of radians.
        sin(a): VectorFloat = Sin, f32: "[0.0, 1e-5]" => "[0.0, 1e-5]";
        /// The cosine, of radians.
        cos(a): VectorFloat = Cos, f32: "[0.0, std::f32::consts::PI]" => "[1.0, -1.0]";
        /// `!a`, bit by bit.
        not(a): VectorInteger = Not, u8: "[0, 1]" => "[255, 254]";
        /// `a + b`.
        add(a, b): VectorElement = Add, f32: "[1.0, 2.0]", "0.5" => "[1.5, 2.5]";
        /// `a - b`.
        sub(a, b): VectorElement = Sub, f32: "[1.0, 2.0]", "0.5" => "[0.5, 1.5]";
        /// `a · b`.
        mul(a, b): VectorElement = Mul, f32: "[1.0, 2.0]", "0.5" => "[0.5, 1.0]";
        /// `a / b`. Integers round toward zero, and dividing one by zero gives zero.
        div(a, b): VectorElement = Div, i32: "[7, -7]", "2" => "[3, -3]";
        /// The lesser, or NaN if either is.
        min(a, b): VectorElement = Min, f32: "[1.0, 8.0]", "6.0" => "[1.0, 6.0]";
        /// The greater, or NaN if either is.
        max(a, b): VectorElement = Max, f32: "[-1.0, 2.0]", "0.0" => "[0.0, 2.0]";
        /// `a & b`.
        and(a, b): VectorInteger = And, u8: "[0b01, 0b11]", "0b10" => "[0b00, 0b10]";
        /// `a | b`.
        or(a, b): VectorInteger = Or, u8: "[0b00, 0b01]", "0b10" => "[0b10, 0b11]";
        /// `a ^ b`.
        xor(a, b): VectorInteger = Xor, u8: "[0b01, 0b10]", "0b11" => "[0b10, 0b01]";
        /// `a << places`. A negative or too large count shifts every bit out.
        shift_left(a, places): VectorInteger = ShiftLeft, u8: "[1, 129]", "1" => "[2, 2]";
        /// `a >> places`, keeping the sign. A negative or too large count shifts every bit out.
        shift_right(a, places): VectorInteger = ShiftRight, i32: "[8, -8]", "2" => "[2, -2]";
        /// `a · slope` where `a` is negative, and `a` elsewhere.
        prelu(a, slope): VectorElement = Prelu, f32: "[-4.0, 4.0]", "0.25" => "[-1.0, 4.0]";
        /// `|a - b|`.
        abs_diff(a, b): VectorElement = AbsDiff, f32: "[1.0, 5.0]", "2.0" => "[1.0, 3.0]";
        /// `exp(a - b)`.
        exp_diff(a, b): VectorFloat = ExpDiff, f32: "[1000.0, 0.0]", "1000.0" => "[1.0, 0.0]";
        /// `a · b + c`, fused. With a scalar `b` this is axpy.
        mul_add(a, b, c): VectorElement = MulAdd, f32: "[1.0, 2.0]", "10.0", "0.5" => "[10.5, 20.5]";
    }

    /// Repeats a scalar, a row or a column over `(rows, columns)` or `(batches, rows, columns)`.
    #[doc = kernel_start!(f32 => f32; 3)]
    /// store.copy(vector.broadcast(0.5, (1, 3), output.next())?, y)?;
    #[doc = kernel_end!("[0.5, 0.5, 0.5]")]
    #[track_caller]
    pub fn broadcast<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        extent: impl Into<Dims>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let Dims { batches, rows, columns } = extent.into();
        self.compute(
            VectorOp::Repeat,
            &[&a.argument()],
            Reach::AtLeast([batches, rows, columns]),
            target,
            Call::here("broadcast"),
        )
    }

    /// Writes `start + row · row_step + column · column_step` over `(rows, columns)`, as for a mask.
    #[doc = kernel_start!(i32 => i32; 3)]
    /// store.copy(vector.ramp(10, (0, -1), (1, 3), output.next())?, y)?;
    #[doc = kernel_end!("[10, 9, 8]")]
    #[track_caller]
    pub fn ramp<T: VectorElement, D: VectorTarget<T>>(
        &self,
        start: i32,
        (row_step, column_step): (i32, i32),
        extent: impl Into<Dims>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let Dims { batches, rows, columns } = extent.into();
        let op = VectorOp::Ramp { start, row_step, column_step };
        self.compute(op, &[], Reach::AtLeast([batches, rows, columns]), target, Call::here("ramp"))
    }

    /// Converts to the target's type, to nearest with ties to even. Too large a value becomes infinite, or saturates in
    /// a type that has no infinity. NaN becomes 0 in integers and fp4.
    #[doc = kernel_start!(f32 => i8; 2)]
    /// let a = load.copy(&[2.5, 300.0], input.next())?;
    /// store.copy(vector.cast(a, output.next())?, y)?;
    #[doc = kernel_end!("[2, 127]")]
    #[track_caller]
    pub fn cast<T: VectorCast, U: VectorCast, D: VectorTarget<U>>(
        &self,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let saturate = !matches!(
            U::TYPE,
            ElementType::F32 | ElementType::F16 | ElementType::Bf16 | ElementType::Fp8E5M2
        );
        let op = VectorOp::Cast { to: U::TYPE, rounding: Rounding::NearestEven, saturate };
        self.compute(op, &[&a.argument()], Reach::Common, target, Call::here("cast"))
    }

    /// As [`cast`](Self::cast), with the given rules for values that the target's type lacks. Overflow is NaN in e4m3
    /// and e8m0, and fp4 always saturates.
    #[doc = kernel_start!(f32 => u8; 2)]
    /// let a = load.copy(&[2.1, -1.0], input.next())?;
    /// store.copy(vector.cast_with(Rounding::Ceil, OutOfRange::Saturate, a, output.next())?, y)?;
    #[doc = kernel_end!("[3, 0]")]
    #[track_caller]
    pub fn cast_with<T: VectorCast, U: VectorCast, D: VectorTarget<U>>(
        &self,
        rounding: Rounding,
        out_of_range: OutOfRange,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::Cast {
                to: U::TYPE,
                rounding,
                saturate: out_of_range == OutOfRange::Saturate,
            },
            &[&a.argument()],
            Reach::Common,
            target,
            Call::here("cast_with"),
        )
    }

    /// Writes a mask: 1 where the comparison of `a` with `b` holds, and 0 elsewhere.
    #[doc = kernel_start!(f32 => u8; 2)]
    /// let a = load.copy(&[-1.0, 2.0], input.next())?;
    /// store.copy(vector.compare(a, Comparison::Less, 0.0, output.next())?, y)?;
    #[doc = kernel_end!("[1, 0]")]
    #[track_caller]
    pub fn compare<T: VectorElement, D: VectorTarget<u8>>(
        &self,
        a: impl VectorInput<T>,
        comparison: Comparison,
        b: impl VectorInput<T>,
        mask: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::Compare(comparison),
            &[&a.argument(), &b.argument()],
            Reach::Common,
            mask,
            Call::here("compare"),
        )
    }

    /// `a` where the mask is not 0, and `b` elsewhere.
    #[doc = kernel_start!(u8 => f32; 2)]
    /// let mask = load.copy(&[1, 0], input.next())?;
    /// store.copy(vector.select(mask, 0.5, -0.5, output.next())?, y)?;
    #[doc = kernel_end!("[0.5, -0.5]")]
    #[track_caller]
    pub fn select<T: VectorElement, D: VectorTarget<T>>(
        &self,
        mask: impl VectorInput<u8>,
        a: impl VectorInput<T>,
        b: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.compute(
            VectorOp::Select,
            &[&mask.argument(), &a.argument(), &b.argument()],
            Reach::Common,
            target,
            Call::here("select"),
        )
    }

    /// Reduces the valid part of each row, giving one column. An empty row gives the reduction's identity.
    #[doc = kernel_start!(f32 => f32; 1)]
    /// let a = load.copy(&[1.0, 2.0, 4.0], input.next())?;
    /// store.copy(vector.reduce_rows(Reduction::Sum, a, output.next())?, y)?;
    #[doc = kernel_end!("[7.0]")]
    #[track_caller]
    pub fn reduce_rows<T: VectorElement, D: VectorTarget<T>>(
        &self,
        reduction: Reduction,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let (op, reach) = (VectorOp::Repeat, reduced::<T>(Along::Rows, reduction));
        self.compute(op, &[&a.argument()], reach, target, Call::here("reduce_rows"))
    }

    /// Reduces the valid part of each column, giving one row. An empty column gives the reduction's identity.
    #[doc = kernel_start!(i32 => i32; 2)]
    /// let a = load.copy(View::new(&[1, 9, 5, 2], row_major((2, 2)))?, input.next())?;
    /// store.copy(vector.reduce_columns(Reduction::Max, a, output.next())?, y)?;
    #[doc = kernel_end!("[5, 9]")]
    #[track_caller]
    pub fn reduce_columns<T: VectorElement, D: VectorTarget<T>>(
        &self,
        reduction: Reduction,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let (op, reach) = (VectorOp::Repeat, reduced::<T>(Along::Columns, reduction));
        self.compute(op, &[&a.argument()], reach, target, Call::here("reduce_columns"))
    }

    /// Combines each element of `a` into the same place of `totals`, and leaves the rest of `totals` as it is. So `a`
    /// may be a ragged edge.
    #[doc = kernel_start!(f32 => f32; 3)]
    /// let totals = core.scratch("totals", (1, 3))?;
    /// vector.broadcast(0.0, (1, 3), &totals)?;
    /// for chunk in [1.0, 2.0, 3.0, 40.0].chunks(3) {
    ///     vector.accumulate(Reduction::Sum, load.copy(chunk, input.next())?, &totals)?;
    /// }
    /// store.copy(vector.copy(&totals, output.next())?, y)?;
    #[doc = kernel_end!("[41.0, 2.0, 3.0]")]
    ///
    /// # Errors
    /// Also if `a` is larger than the valid extent of `totals`.
    #[track_caller]
    pub fn accumulate<T: VectorElement>(
        &self,
        reduction: Reduction,
        a: impl Source<Vector, Element = T, Place = Ub>,
        totals: &LocalTile<'_, T>,
    ) -> Result<(), KernelError> {
        let op = match reduction {
            Reduction::Sum => VectorOp::Add,
            Reduction::Min => VectorOp::Min,
            Reduction::Max => VectorOp::Max,
        };
        let (from, call) = (local(&a), Call::here("accumulate"));
        self.fill(totals, call, &mut |state, to| state.accumulate(op, from, to.local(), call))
    }

    /// Rearranges a row-major tile as NZ, so that it can go through L1 to the cube.
    #[doc = kernel_start!(f32; 2)]
    /// let (input, packed) = (core.ring(Ub, "input", (1, 2), 1)?, core.ring(Ub.nz(), "packed", (1, 2), 1)?);
    /// let a = load.copy(&[1.0, 2.0], input.next())?;
    /// store.copy(vector.pack(a, packed.next())?, y)?;
    #[doc = kernel_end!("[1.0, 2.0]")]
    #[track_caller]
    pub fn pack<T: Storable, D>(
        &self,
        a: impl Source<Vector, Element = T, Place = Ub>,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Vector, Element = T, Place = UbNz>,
    {
        self.transfer(&a, target, None, Call::here("pack"))
    }

    #[inline(always)]
    pub(super) fn compute<D: Target<Vector>>(
        &self,
        op: VectorOp,
        inputs: &[&Argument],
        reach: Reach,
        mut target: D,
        call: Call,
    ) -> Result<D::Output, KernelError> {
        let to = target.erase_mut().expect("only global views can be refused").local();
        self.core.state.vector(&VectorCall { op, inputs, reach, to: &to, call })?;
        self.pass_on(target)
    }
}

pub(super) fn reduced<T: VectorElement>(along: Along, reduction: Reduction) -> Reach {
    let identity = match reduction {
        Reduction::Sum => T::zero(),
        Reduction::Min => T::HIGHEST,
        Reduction::Max => T::LOWEST,
    };
    Reach::Reduced { along, reduction, identity: identity.raw_bits() as u32 }
}
