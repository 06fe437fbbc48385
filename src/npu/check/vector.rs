//! What a chip demands of vector operations and of atomics.

use std::format;

use super::rules::Rules;
use crate::compute::formula::Along;
use crate::isa::{CrossLane, Endpoint, Instruction, PipeId, Region, VectorOp, VectorWork};
use crate::npu::expansion::signed_twin;
use crate::npu::{Checked, FaultKind, Position};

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
        match self.work.reads.iter().find_map(|input| self.partial_overlap(input, &target)) {
            Some(position) => {
                Err(FaultKind::Overlap { operation: self.work.operation, position }.into())
            }
            None => Ok(()),
        }
    }

    /// The first element of the target that the input covers, unless the two are the same element for element.
    fn partial_overlap(&self, input: &Region, target: &Region) -> Option<Position> {
        let (from, to) = (self.buffer(input), self.buffer(target));
        if input.buffer == target.buffer {
            let first = core::array::from_fn(|axis| input.origin[axis].max(target.origin[axis]));
            return (input != target && input.overlaps(target)).then(|| to.position(first));
        }
        if from.spec.view_of.unwrap_or(input.buffer) != to.spec.view_of.unwrap_or(target.buffer) {
            return None;
        }
        let (read, written) =
            (from.runs(&from.geometry.window(input)), to.runs(&to.geometry.window(target)));
        if read == written && input.extent == target.extent {
            return None;
        }
        let first_shared = written.iter().find_map(|run| {
            let other = read.get(read.partition_point(|other| other.end <= run.start))?;
            (other.start < run.end).then(|| other.start.max(run.start))
        });
        first_shared.map(|byte| to.position_of_byte(byte))
    }
}
