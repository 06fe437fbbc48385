//! What the vector unit can be told to do.

use super::{Comparison, ElementType, Reduction, Region, Rounding};
use crate::compute::formula::{Along, Kernel, SumKernel};

/// An input of a vector instruction. A region with one row or one column is repeated to fit.
#[derive(Clone, Copy, Debug)]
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
}

/// A fused expression over floats, which computes in `f32`.
#[derive(Debug)]
pub struct Fused {
    /// Evaluates it in one pass.
    pub kernel: Kernel,
    /// Sums its rows in one pass, if it is ever reduced.
    pub sums: Option<SumKernel>,
    /// Whether it is one operand, and no more.
    pub is_leaf: bool,
    /// Lists the steps that it stands for, operands first.
    pub steps: fn(&mut dyn FnMut(Step)),
}

/// One step of a [`Fused`] expression, as for a stack machine.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Pushes the next input.
    Input,
    /// Replaces so many values with the result of an operation on them.
    Apply(VectorOp, usize),
}

/// A vector instruction: an operation on each element of `extent`, and then perhaps a reduction.
#[derive(Clone, Copy, Debug)]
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
        rounding: Rounding,
        saturate: bool,
    },
    /// Into a `u8` mask.
    Compare(Comparison),
    /// The inputs are a `u8` mask and the values for true and for false.
    Select,
    Fused(&'static Fused),
}
