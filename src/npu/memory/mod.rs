//! The on-chip memories of one core, and the buffers placed in them.

mod footprint;
mod geometry;
mod offsets;
mod placement;

use core::ops::{Index, Range};
use std::format;
use std::prelude::rust_2024::*;

pub(super) use self::footprint::Footprint;
pub(super) use self::geometry::{BAND, Geometry, Window};
pub(super) use self::placement::{Pattern, Placement};
use super::tables::PerMemory;
use super::{Allocation, Checked, Chip, FaultKind, Position};
use crate::isa::{BufferId, BufferSpec, ElementType, FormatId, Memory, Region, Site};

/// The alignment of block-scaled fp8 operands in L0A and L0B.
pub(super) const SCALED_FP8_ALIGNMENT: usize = 1024;

#[derive(Debug)]
pub(super) struct Buffer {
    pub(super) spec: BufferSpec,
    pub(super) geometry: Geometry,
    pub(super) bytes: Range<usize>,
    pub(super) site: Site,
}

impl Buffer {
    pub(super) fn runs(&self, window: &Window) -> Vec<Range<usize>> {
        self.geometry.runs(window, self.bytes.start)
    }

    /// As [`runs`](Self::runs), but the ends of lines take their padding along, which makes fewer. No instruction can touch
    /// that padding without touching that end.
    pub(super) fn checked_runs(&self, window: &Window) -> Vec<Range<usize>> {
        let (_, lanes) = self.geometry.orient(self.spec.rows, self.spec.columns);
        if window.lanes.end == lanes {
            self.runs(&self.geometry.whole_lanes(window))
        } else {
            self.runs(window)
        }
    }

    pub(super) fn address(&self, region: &Region) -> usize {
        let [batch, row, column] = region.origin;
        let (line, lane) = self.geometry.orient(row, column);
        self.bytes.start + self.geometry.offset(batch, line, lane) * self.geometry.bits / 8
    }

    pub(super) fn position(&self, [batch, row, column]: [usize; 3]) -> Position {
        let (buffer, memory) = (Some(name(&self.spec)), self.spec.memory);
        Position { buffer, memory, batch: (self.spec.batches > 1).then_some(batch), row, column }
    }

    pub(super) fn position_of_byte(&self, address: usize) -> Position {
        self.position(self.geometry.coordinate(address - self.bytes.start))
    }
}

pub(super) fn name(spec: &BufferSpec) -> String {
    match spec.slot {
        Some(slot) => format!("{}[{slot}]", spec.name),
        None => spec.name.into(),
    }
}

#[derive(Debug, Default)]
pub(super) struct Memories {
    buffers: Vec<Buffer>,
    used: PerMemory<usize>,
    /// The most of UB in use at a time, with the intermediate results of an expression.
    ub_peak: usize,
    /// The first buffer that did not fit.
    overflowing: Option<BufferId>,
}

impl Memories {
    /// Places a buffer after the last one of its memory. Returns whether all fit so far.
    pub(super) fn allocate(&mut self, spec: &BufferSpec, site: Site, chip: &Chip) -> bool {
        let memory = spec.memory;
        let is_zz = memory == Memory::L0A && chip.left_operand_is_zz;
        let format = if is_zz { FormatId::Zz } else { spec.format };
        let geometry = Geometry::new(memory, format, spec.element, [spec.rows, spec.columns]);
        let may_be_scaled = matches!(memory, Memory::L0A | Memory::L0B)
            && matches!(spec.element, ElementType::Fp8E4M3 | ElementType::Fp8E5M2);
        let alignment =
            chip.alignment(memory).max(if may_be_scaled { SCALED_FP8_ALIGNMENT } else { 1 });
        let start = self.used[memory].checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
        let end = start.saturating_add(geometry.bytes(spec.batches));
        if end > start {
            self.used[memory] = end;
        }
        if self.used[memory] > chip.capacity(memory) {
            self.overflowing.get_or_insert(BufferId(self.buffers.len()));
        }
        self.buffers.push(Buffer { spec: *spec, geometry, bytes: start..end, site });
        self.overflowing.is_none()
    }

    /// Reports an overflow. That waits for the next instruction, so that it counts all the buffers made before then.
    pub(super) fn check_room(&self, chip: &Chip) -> Checked {
        let Some(Buffer { spec, bytes, site, .. }) = self.overflowing.map(|id| &self[id]) else {
            return Ok(());
        };
        Err(self.overflow(
            spec.memory,
            (name(spec), bytes.len(), site),
            self.used[spec.memory],
            chip,
        ))
    }

    fn overflow(
        &self,
        memory: Memory,
        (buffer, bytes, site): (String, usize, Site),
        needed: usize,
        chip: &Chip,
    ) -> Box<FaultKind> {
        let mut buffers: Vec<Allocation> = Vec::new();
        for each in self.buffers.iter().filter(|each| each.spec.memory == memory) {
            let (name, bytes) = (each.spec.name, each.bytes.len());
            match buffers.iter_mut().find(|old| (old.name, old.bytes) == (name, bytes)) {
                Some(old) => old.count += 1,
                None => buffers.push(Allocation { name, count: 1, bytes }),
            }
        }
        let capacity = chip.capacity(memory);
        FaultKind::Overflow { memory, buffer, bytes, needed, capacity, site, buffers }.into()
    }

    /// Takes the UB after the last buffer, for the length of one expression.
    pub(super) fn borrow_ub(&mut self, bytes: usize, site: Site, chip: &Chip) -> Checked {
        let needed = self.used[Memory::Ub] + bytes;
        if needed > chip.capacity(Memory::Ub) {
            let buffer = "the intermediate results of an expression".into();
            return Err(self.overflow(Memory::Ub, (buffer, bytes, site), needed, chip));
        }
        self.ub_peak = self.ub_peak.max(needed);
        Ok(())
    }

    /// The most bytes that each memory has held.
    pub(super) fn peaks(&self) -> impl Iterator<Item = (Memory, usize)> {
        self.used.iter().map(|(memory, &used)| (memory, used)).chain([(Memory::Ub, self.ub_peak)])
    }
}

impl Index<BufferId> for Memories {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}
