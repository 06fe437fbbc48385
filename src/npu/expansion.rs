//! The instructions that a fused expression stands for.

use std::vec::Vec;

use crate::isa::{ElementType, Region, Rounding, Step, Term, VectorOp, VectorWork};

const CAST: VectorOp = VectorOp::Cast { rounding: Rounding::NearestEven, saturate: false };

#[derive(Debug, Default)]
pub(super) struct Expansion {
    /// Each operation, on so many rows and columns of `f32`. There is at least one.
    pub(super) steps: Vec<(VectorOp, [usize; 2])>,
    /// The most bytes that intermediate results take at a time, on a chip that keeps them in UB.
    pub(super) scratch_bytes: usize,
}

/// An operand on the stack of an expression.
#[derive(Clone, Copy)]
struct Value {
    extent: [usize; 2],
    /// The room that it takes, if it is an intermediate result.
    bytes: usize,
}

impl Expansion {
    /// Nothing, for a single instruction.
    pub(super) fn of(work: &VectorWork<'_>, target: &Region) -> Option<Self> {
        let VectorOp::Fused(fused) = work.op else { return None };
        let (mut program, mut inputs) = (Vec::new(), work.inputs.iter());
        (fused.steps)(&mut |step| program.push(step));
        let (mut expansion, mut stack) = (Self::default(), Vec::new());
        let (reduces, narrows) = (work.reduction.is_some(), target.element != ElementType::F32);
        for (index, &step) in program.iter().enumerate() {
            let is_intermediate = index + 1 < program.len() || reduces || narrows;
            if let Step::Apply(op, arity) = step {
                expansion.apply(op, arity, None, is_intermediate, &mut stack);
                continue;
            }
            let input = inputs.next().expect("an input for each leaf");
            let extent = if let Term::Region(region) = input { region.matrix() } else { [1, 1] };
            stack.push(Value { extent, bytes: 0 });
            if input.element() != ElementType::F32 {
                expansion.apply(CAST, 1, None, is_intermediate, &mut stack);
            }
        }
        if reduces {
            expansion.apply(VectorOp::Repeat, 1, Some(target.matrix()), narrows, &mut stack);
        }
        if narrows || expansion.steps.is_empty() {
            expansion.apply(CAST, 1, None, false, &mut stack);
        }
        Some(expansion)
    }

    /// The room for a matrix of `f32` in UB, whose rows are whole blocks.
    pub(super) fn bytes([rows, columns]: [usize; 2]) -> usize {
        rows * columns.next_multiple_of(ElementType::F32.c0()) * size_of::<f32>()
    }

    /// An intermediate result overwrites an operand that is one too, and has its extent.
    fn apply(
        &mut self,
        op: VectorOp,
        arity: usize,
        reduced: Option<[usize; 2]>,
        is_intermediate: bool,
        stack: &mut Vec<Value>,
    ) {
        let live: usize = stack.iter().map(|value| value.bytes).sum();
        let operands = stack.split_off(stack.len() - arity);
        let covered =
            [0, 1].map(|axis| operands.iter().map(|value| value.extent[axis]).fold(1, usize::max));
        let extent = reduced.unwrap_or(covered);
        let bytes = if is_intermediate { Self::bytes(extent) } else { 0 };
        let overwrites = operands.iter().any(|value| value.bytes > 0 && value.extent == extent);
        self.scratch_bytes = self.scratch_bytes.max(live + if overwrites { 0 } else { bytes });
        self.steps.push((op, covered));
        stack.push(Value { extent, bytes });
    }
}
