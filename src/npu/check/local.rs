//! Races and unwritten reads in the on-chip memories of one group, and in its workspace.

use core::ops::Range;
use std::vec::Vec;

use super::runs::SortedRuns;
use super::shadow::{Shadow, Touch};
use super::{Access, Order};
use crate::isa::{Memory, Region};
use crate::npu::memory::{Buffer, INTERMEDIATES, Memories, SPACES, space};
use crate::npu::work::{Spill, Work};
use crate::npu::{Checked, FaultKind, Operation, Position};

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
        // A ring's stage is fetched with any holes that it has.
        let is_fetch = matches!(work.route, Some((Memory::Global, _))) && work.global.is_none();
        let mut reads = Vec::with_capacity(work.reads.len());
        for region in &work.reads {
            let buffer = &memories[region.buffer];
            let (space, runs) =
                (buffer.space(), buffer.checked_runs(&buffer.geometry.window(region)));
            self.shadows[space]
                .check(&runs, Touch::Read, &access, order, &|byte| buffer.position_of_byte(byte))?;
            if let Some((byte, contents)) =
                self.contents[space].find_other(&runs, Contents::Value).filter(|_| !is_fetch)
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
            if is_fetch {
                self.carry_over(&memories[work.reads[0].buffer], &memories[region.buffer]);
            }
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

    /// Gives a buffer the contents of another of the same shape.
    fn carry_over(&mut self, from: &Buffer, to: &Buffer) {
        let moved = |address: usize| {
            address.clamp(from.bytes.start, from.bytes.end) - from.bytes.start + to.bytes.start
        };
        let near = self.contents[from.space()]
            .from(from.bytes.start)
            .iter()
            .take_while(|(run, _)| run.start < from.bytes.end);
        let entries: Vec<_> =
            near.map(|(run, contents)| (moved(run.start)..moved(run.end), *contents)).collect();
        self.release(to);
        entries
            .into_iter()
            .for_each(|(run, contents)| self.contents[to.space()].set(&[run], Some(contents)));
    }

    /// Checks and records the free UB in which an instruction keeps its intermediate results.
    pub(crate) fn borrow(
        &mut self,
        bytes: &Range<usize>,
        access: Access,
        order: &Order,
    ) -> Checked {
        if bytes.is_empty() {
            return Ok(());
        }
        let (shadow, runs) = (
            &mut self.shadows[space(Memory::Ub, access.operation.unit)],
            core::slice::from_ref(bytes),
        );
        let position = |address: usize| {
            let (buffer, column) =
                (Some(INTERMEDIATES.into()), (address - bytes.start) / size_of::<f32>());
            Position { buffer, memory: Memory::Ub, batch: None, row: 0, column }
        };
        shadow.check(runs, Touch::Write, &access, order, &position)?;
        shadow.record(runs, Touch::Write, access);
        Ok(())
    }

    /// Forgets the contents of a buffer, so that its next user cannot rely on them.
    pub(crate) fn release(&mut self, buffer: &Buffer) {
        if !buffer.bytes.is_empty() {
            self.contents[buffer.space()].set(core::slice::from_ref(&buffer.bytes), None);
        }
    }
}
