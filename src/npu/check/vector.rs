//! What a chip demands of vector operations and of atomics.

use super::rules::Rules;
use crate::isa::{PipeId, Region};
use crate::npu::{Checked, FaultKind};

impl Rules<'_> {
    /// Every instruction comes here.
    pub(super) fn vector_unit(&self) -> Checked {
        if self.work.operation.pipe != PipeId::Vector {
            return Ok(());
        }
        self.work
            .reads
            .iter()
            .chain(&self.work.write)
            .try_for_each(|region| self.origin(region))?;
        self.no_partial_overlap()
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
