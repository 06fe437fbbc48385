//! Races and unwritten reads in the on-chip memories of one group, and in its workspace.

use std::vec::Vec;

use super::runs::SortedRuns;
use super::shadow::{Shadow, Touch};
use super::{Access, Order};
use crate::isa::Region;
use crate::npu::memory::{Buffer, Memories, SPACES};
use crate::npu::work::{Spill, Work};
use crate::npu::{Checked, FaultKind, Operation};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Contents {
    Value,
    Padding(Operation),
}

#[derive(Debug, Default)]
pub(crate) struct LocalChecker {
    shadows: [Shadow<SortedRuns<Access>>; SPACES],
    /// Bytes that were never written, or have been released, have no entry.
    contents: [SortedRuns<Contents>; SPACES],
}

impl LocalChecker {
    /// Checks the on-chip operands of an instruction, and records them.
    pub(crate) fn touch(
        &mut self,
        work: &Work<'_>,
        memories: &Memories,
        access: Access,
        order: &Order,
    ) -> Checked {
        let mut reads = Vec::with_capacity(work.reads.len());
        for region in &work.reads {
            let buffer = &memories[region.buffer];
            let (space, runs) =
                (buffer.space(), buffer.checked_runs(&buffer.geometry.window(region)));
            self.shadows[space]
                .check(&runs, Touch::Read, &access, order, &|byte| buffer.position_of_byte(byte))?;
            if let Some((byte, contents)) = self.contents[space].find_other(&runs, Contents::Value)
            {
                let padded_by = if let Some(Contents::Padding(operation)) = contents {
                    Some(operation)
                } else {
                    None
                };
                let (position, read) = (buffer.position_of_byte(byte), access.operation);
                return Err(FaultKind::Unwritten {
                    position,
                    read,
                    allocated: buffer.site,
                    padded_by,
                }
                .into());
            }
            reads.push((space, runs));
        }
        if let Some(region) = &work.write {
            self.write(&memories[region.buffer], region, work.spill, access, order)?;
        }
        reads
            .iter()
            .for_each(|(space, runs)| self.shadows[*space].record(runs, Touch::Read, access));
        Ok(())
    }

    fn write(
        &mut self,
        buffer: &Buffer,
        region: &Region,
        spill: Spill,
        access: Access,
        order: &Order,
    ) -> Checked {
        let (geometry, space) = (&buffer.geometry, buffer.space());
        let exact = geometry.window(region);
        let (lanes, fractals) = (geometry.whole_lanes(&exact), geometry.whole_fractals(&exact));
        let (written, spoilt) = match spill {
            Spill::None => (&exact, &exact),
            Spill::Blocks => (&lanes, &lanes),
            Spill::BlocksOfFractals => (&lanes, &fractals),
            Spill::Fractals => (&fractals, &fractals),
        };
        let mut runs = buffer.checked_runs(written);
        self.shadows[space]
            .check(&runs, Touch::Write, &access, order, &|byte| buffer.position_of_byte(byte))?;
        self.shadows[space].record(&runs, Touch::Write, access);
        if *spoilt != exact {
            self.contents[space]
                .set(&buffer.checked_runs(spoilt), Some(Contents::Padding(access.operation)));
            runs = buffer.checked_runs(&exact);
        }
        self.contents[space].set(&runs, Some(Contents::Value));
        Ok(())
    }

    /// Forgets the contents of a buffer, so that its next user cannot rely on them.
    pub(crate) fn release(&mut self, buffer: &Buffer) {
        if !buffer.bytes.is_empty() {
            self.contents[buffer.space()].set(core::slice::from_ref(&buffer.bytes), None);
        }
    }
}
