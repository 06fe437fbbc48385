//! The latest accesses to each byte of a memory, and the races that a new one has with them.
//!
//! A clock covers a prefix of a pipe's instructions, so the latest access of each kind by each
//! pipe stands for all earlier ones. The size of a shadow is thus bounded by that of its memory.

use core::ops::Range;
use std::prelude::rust_2024::*;

use rangemap::RangeMap;

use super::Order;
use super::runs::RunMap;
use crate::npu::tables::Queue;
use crate::npu::{Checked, FaultKind, Hazard, Operation, Position};

/// An instruction, as the checker remembers it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) operation: Operation,
    pub(crate) core: u32,
    /// Its place among the instructions of its pipe.
    pub(crate) number: u64,
    /// Whether it needs no barrier after an instruction of its pipe that `leads`.
    pub(crate) follows: bool,
    pub(crate) leads: bool,
}

impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.author() == other.author()
    }
}

impl Access {
    fn author(&self) -> (u32, Queue) {
        (self.core, self.operation.queue())
    }

    pub(super) fn is_after(&self, earlier: &Self, Order { clocks, .. }: &Order) -> bool {
        let (queue, theirs) = (self.operation.queue(), earlier.operation.queue());
        if self.core != earlier.core {
            return clocks.precedes_in(earlier.core as usize, theirs, earlier.number, queue);
        }
        clocks.precedes(theirs, earlier.number, queue)
            || (queue == theirs
                && ((self.follows && earlier.leads) || self.number == earlier.number))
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

/// One pipe's touches of one kind.
#[derive(Debug)]
struct Layer<Map> {
    author: Option<(u32, Queue)>,
    /// From the first byte to the last.
    span: Range<usize>,
    map: Map,
}

/// The layers of each kind of touch. Writes are ordered among themselves, so one layer serves all pipes.
#[derive(Debug, Default)]
pub(crate) struct Shadow<Map>([Vec<Layer<Map>>; 3]);

impl<Map: RunMap<Access>> Shadow<Map> {
    /// The map that is to hold this touch of `span`.
    fn map(&mut self, touch: Touch, access: &Access, span: Range<usize>) -> &mut Map {
        let (layers, author) =
            (&mut self.0[touch as usize], (touch != Touch::Write).then(|| access.author()));
        let index =
            layers.binary_search_by_key(&author, |layer| layer.author).unwrap_or_else(|index| {
                layers.insert(index, Layer { author, span: span.clone(), map: Map::default() });
                index
            });
        let layer = &mut layers[index];
        layer.span = layer.span.start.min(span.start)..layer.span.end.max(span.end);
        &mut layer.map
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
        let span = span(runs);
        for &(earlier_touch, hazard) in touch.hazards() {
            let near =
                self.0[earlier_touch as usize].iter().filter(|layer| overlap(&layer.span, &span));
            let mut races =
                near.filter_map(|layer| layer.map.find(runs, |met| !access.is_after(met, order)));
            let Some((address, met)) = races.next() else { continue };
            let (position, earlier, later) = (position(address), met.operation, access.operation);
            return Err(Box::new(if met.core == access.core {
                let remedy = order.remedy(earlier.queue(), met.number, later.queue());
                FaultKind::Race { hazard, position, earlier, later, remedy }
            } else {
                FaultKind::CoreConflict {
                    hazard,
                    position,
                    ours: later,
                    other_core: met.core as usize,
                    theirs: earlier,
                }
            }));
        }
        Ok(())
    }

    /// A read hides the earlier ones of its pipe, so it is recorded only after the same instruction's write is checked.
    pub(super) fn record(&mut self, runs: &[Range<usize>], touch: Touch, access: Access) {
        self.map(touch, &access, span(runs)).assign(runs, access);
    }
}

impl Shadow<RangeMap<usize, Access>> {
    /// Records a read that may be older than some that are already there, which must stay.
    pub(super) fn record_old_read(&mut self, bytes: Range<usize>, access: Access) {
        let reads = self.map(Touch::Read, &access, bytes.clone());
        let newer = reads.overlapping(&bytes).filter(|(_, read)| read.number > access.number);
        let newer: Vec<_> = newer.map(|(range, &read)| (range.clone(), read)).collect();
        reads.insert(bytes, access);
        reads.extend(newer);
    }
}

fn span(runs: &[Range<usize>]) -> Range<usize> {
    runs[0].start..runs[runs.len() - 1].end
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
