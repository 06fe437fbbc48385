//! The latest accesses to each byte of a memory, and the races that a new one has with them.
//!
//! A clock covers a prefix of a pipe's instructions, so the latest access of each kind by each
//! pipe stands for all earlier ones. The size of a shadow is thus bounded by that of its memory.

use core::ops::Range;
use std::vec::Vec;

use rangemap::RangeMap;

use super::Order;
use super::runs::RunMap;
use crate::npu::tables::PerPipe;
use crate::npu::{Checked, FaultKind, Hazard, Operation, Position};

/// An instruction, as the checker remembers it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) operation: Operation,
    /// Its place among the instructions of its pipe.
    pub(crate) number: u64,
    /// Whether it needs no barrier after an instruction of its pipe that `leads`.
    pub(crate) follows: bool,
    pub(crate) leads: bool,
}

impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.operation.pipe == other.operation.pipe
    }
}

impl Access {
    pub(super) fn is_after(&self, earlier: &Self, order: &Order) -> bool {
        let (pipe, earlier_pipe) = (self.operation.pipe, earlier.operation.pipe);
        order.precedes(earlier_pipe, earlier.number, pipe)
            || (pipe == earlier_pipe && self.follows && earlier.leads)
            || self == earlier
    }
}

/// What an instruction does to bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// An atomic add.
    Add,
}

impl Touch {
    /// The earlier touches that this one conflicts with.
    ///
    /// Reads come first, as the flag that puts a write after them covers the write that they read.
    pub(super) fn hazards(self) -> &'static [(Self, Hazard)] {
        use Hazard::{ReadAfterWrite, WriteAfterRead, WriteAfterWrite};
        use Touch::{Add, Read, Write};
        match self {
            Read => &[(Add, ReadAfterWrite), (Write, ReadAfterWrite)],
            Write => &[(Read, WriteAfterRead), (Add, WriteAfterWrite), (Write, WriteAfterWrite)],
            Add => &[(Read, WriteAfterRead), (Write, WriteAfterWrite)],
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Shadow<Map> {
    reads: PerPipe<Map>,
    /// Writes are ordered among themselves, so one map serves all pipes.
    writes: Map,
    adds: PerPipe<Map>,
}

impl<Map: RunMap<Access>> Shadow<Map> {
    pub(super) fn maps(&self, touch: Touch) -> &[Map] {
        match touch {
            Touch::Read => &self.reads.0,
            Touch::Write => core::slice::from_ref(&self.writes),
            Touch::Add => &self.adds.0,
        }
    }

    /// Reports the race, if any, that `access` has on `runs`. `position` names the element at an address.
    pub(super) fn check(
        &self,
        runs: &[Range<usize>],
        touch: Touch,
        access: &Access,
        order: &Order,
        position: &dyn Fn(usize) -> Position,
    ) -> Checked {
        for &(earlier_touch, hazard) in touch.hazards() {
            for map in self.maps(earlier_touch) {
                if let Some((address, earlier)) = map.find(runs, |met| !access.is_after(met, order))
                {
                    let (number, earlier, later) =
                        (earlier.number, earlier.operation, access.operation);
                    let (position, remedy) =
                        (position(address), order.remedy(earlier.pipe, number, later.pipe));
                    return Err(FaultKind::Race { hazard, position, earlier, later, remedy }.into());
                }
            }
        }
        Ok(())
    }

    /// A read hides the earlier ones of its pipe, so it is recorded only after the same instruction's write is checked.
    pub(super) fn record(&mut self, runs: &[Range<usize>], touch: Touch, access: Access) {
        match touch {
            Touch::Read => self.reads[access.operation.pipe].assign(runs, access),
            Touch::Write => self.writes.assign(runs, access),
            Touch::Add => self.adds[access.operation.pipe].assign(runs, access),
        }
    }
}

impl Shadow<RangeMap<usize, Access>> {
    /// Records a read that may be older than some that are already there, which must stay.
    pub(super) fn record_old_read(&mut self, bytes: Range<usize>, access: Access) {
        let reads = &mut self.reads[access.operation.pipe];
        let newer = reads.overlapping(&bytes).filter(|(_, read)| read.number > access.number);
        let newer: Vec<_> = newer.map(|(range, &read)| (range.clone(), read)).collect();
        reads.insert(bytes, access);
        reads.extend(newer);
    }
}
