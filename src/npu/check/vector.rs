//! What a chip demands of vector operations and of atomics.

use std::format;

use super::rules::Rules;
use crate::compute::formula::Along;
use crate::isa::{CrossLane, Endpoint, Instruction, PipeId, Region, VectorOp, VectorWork};
use crate::npu::expansion::signed_twin;
use crate::npu::{Checked, FaultKind};

impl Rules<'_> {
    /// Every instruction comes here.
    pub(super) fn vector_unit(&self) -> Checked {
        match *self.work.instruction {
            Instruction::Vector { ref work, ref target } => self.operands(work, target)?,
            _ if self.work.operation.pipe == PipeId::Vector => {
                self.work
                    .reads
                    .iter()
                    .chain(&self.work.write)
                    .try_for_each(|region| self.origin(region))?;
            }
            Instruction::Copy { target: Endpoint::Global(view), .. }
            | Instruction::Fixpipe { target: Endpoint::Global(view), .. }
                if view.adds =>
            {
                // Signed and unsigned sums have the same bits.
                let exists = self.chip.has_atomic_add(view.element)
                    || self.chip.has_atomic_add(signed_twin(view.element));
                return self.supports(exists, || format!("atomic add of {}", view.element));
            }
            _ => return Ok(()),
        }
        self.no_partial_overlap()
    }

    /// Operands start on a block. But any one column can be gathered, and a row's reduction can go to any element.
    fn operands(&self, work: &VectorWork<'_>, target: &Region) -> Checked {
        work.regions()
            .filter(|input| input.extent[2] > 1)
            .try_for_each(|input| self.origin(input))?;
        match (work.op, work.reduction) {
            (_, Some((Along::Rows, _))) | (VectorOp::CrossLane(CrossLane::Argmax), _) => {
                return Ok(());
            }
            (VectorOp::CrossLane(CrossLane::Gather | CrossLane::Scatter), _)
                if target.element.bits() < 32 =>
            {
                let reach = self.chip.instructions.narrow_gather_reach;
                self.at_most("length of an indexed row", work.inputs[0].matrix()[1], reach)?;
            }
            _ => {}
        }
        self.origin(target)
    }

    fn no_partial_overlap(&self) -> Checked {
        let Some(target) = self.work.write else { return Ok(()) };
        for input in self.work.reads.iter().filter(|input| input.buffer == target.buffer) {
            let first: [usize; 3] =
                core::array::from_fn(|axis| input.origin[axis].max(target.origin[axis]));
            let holds = |region: &Region| {
                (0..3).all(|axis| first[axis] < region.origin[axis] + region.extent[axis])
            };
            if *input != target && holds(input) && holds(&target) {
                let position = self.buffer(&target).position(first);
                return Err(FaultKind::Overlap { operation: self.work.operation, position }.into());
            }
        }
        Ok(())
    }
}
