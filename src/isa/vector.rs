//! What the vector unit can be told to do.
//!
//! # Adding a vector operation
//!
//! 1. Write it on one vector, in the table of `compute/formula/operations.rs`.
//! 2. Add it to `isa::VectorOp`, and give it its loop in `exec/vector.rs`.
//! 3. Add a line, with an example, to the table in `device/vector.rs`. For expressions, add one to each table in `device/expr.rs`.
//! 4. Say which chips have it in `npu/chip/instructions.rs`, and how the others build it in `npu/expansion/recipes.rs`.
//! 5. Test it against `f64` in `tests/device/vector.rs`, which runs both devices.
#![allow(
    missing_docs,
    reason = "a field or a variant has its own text only where its name does not say it all"
)]

use std::vec::Vec;

use super::{Comparison, ElementType, Reduction, Region, Rounding};
use crate::compute::formula::{Along, Kernel, SumKernel};

/// An input of a vector instruction. A region with one row or one column is repeated to fit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Term {
    Region(Region),
    /// The bits of one element of this type.
    Scalar(ElementType, u32),
}

impl Term {
    pub(crate) fn element(&self) -> ElementType {
        match *self {
            Self::Region(Region { element, .. }) | Self::Scalar(element, _) => element,
        }
    }

    /// The rows and columns.
    pub(crate) fn matrix(&self) -> [usize; 2] {
        match self {
            Self::Region(region) => region.matrix(),
            Self::Scalar(..) => [1, 1],
        }
    }
}

impl Region {
    /// Whether the two have an element in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let end = |region: &Self, axis: usize| region.origin[axis] + region.extent[axis];
        let meet = |axis: usize| {
            self.origin[axis].max(other.origin[axis]) < end(self, axis).min(end(other, axis))
        };
        self.buffer == other.buffer && (0..3).all(meet)
    }
}

/// A fused expression over floats, which computes in `f32`.
#[derive(Debug)]
pub struct Fused {
    /// Evaluates it in one pass.
    pub(crate) kernel: Kernel,
    /// Sums its rows in one pass, if it is ever reduced.
    pub(crate) sums: Option<SumKernel>,
    /// Whether it is one operand, and no more.
    pub(crate) is_leaf: bool,
    /// Lists the steps that it stands for, operands first.
    pub(crate) steps: fn(&mut dyn FnMut(Step)),
}

impl Fused {
    /// The steps that it stands for, operands first.
    #[must_use]
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        (self.steps)(&mut |step| steps.push(step));
        steps
    }
}

/// One step of a [`Fused`] expression, as for a stack machine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Step {
    /// Pushes the next input.
    Input,
    /// Replaces so many values with the result of an operation on them.
    Apply(VectorOp, usize),
}

/// A vector instruction: an operation on each element of `extent`, and then perhaps a reduction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VectorWork<'a> {
    pub op: VectorOp,
    pub inputs: &'a [Term],
    pub extent: [usize; 2],
    /// Only after `Repeat` or `Fused`. The target then has one column, or one row.
    pub reduction: Option<(Along, Reduction)>,
}

impl<'a> VectorWork<'a> {
    /// The inputs that are in UB.
    pub(crate) fn regions(&self) -> impl Iterator<Item = &'a Region> + Clone + use<'a> {
        self.inputs.iter().filter_map(|input| match input {
            Term::Region(region) => Some(region),
            Term::Scalar(..) => None,
        })
    }
}

/// What a vector instruction does to each element.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum VectorOp {
    /// Fill or broadcast: the input itself.
    Repeat,
    /// `start + row · row_step + column · column_step`, with no input.
    Ramp {
        start: i32,
        row_step: i32,
        column_step: i32,
    },
    Abs,
    Exp,
    Ln,
    Sqrt,
    Recip,
    Rsqrt,
    Tanh,
    Erf,
    Sigmoid,
    Sin,
    Cos,
    Not,
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Prelu,
    AbsDiff,
    ExpDiff,
    MulAdd,
    Cast {
        to: ElementType,
        rounding: Rounding,
        saturate: bool,
    },
    /// Into a `u8` mask.
    Compare(Comparison),
    /// The inputs are a `u8` mask and the values for true and for false.
    Select,
    Fused(&'static Fused),
    /// The instruction's extent is that of its target.
    CrossLane(CrossLane),
}

/// An operation whose results depend on other elements than those in their own place. Indices are `u32` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CrossLane {
    /// Of a table and indices, which a device must check.
    Gather,
    /// Of a table, indices and values. A device must check that the indices are in range, and distinct in each row.
    Scatter,
    Transpose,
    Interleave,
    EvenColumns,
    OddColumns,
    Argmax,
    /// The first columns of a stable descending sort's indices, up to so many.
    TopIndices(usize),
    /// Of a table and its `TopIndices`, which the instruction before wrote: the other result of that sort.
    TopValues,
    Cumsum,
    /// From bytes of two halves, which are signed if the bytes are.
    UnpackInt4,
    PackInt4,
    /// Of float scales, one for each `group` columns, and of `i8`s that each hold one value of 8 `bits` or two of 4.
    Dequantize {
        bits: usize,
        group: usize,
    },
}

impl CrossLane {
    /// Whether the first input is a table, whose columns are looked up for those of the others.
    pub(crate) fn has_table(self) -> bool {
        matches!(self, Self::Gather | Self::Scatter | Self::TopValues | Self::Dequantize { .. })
    }
}
