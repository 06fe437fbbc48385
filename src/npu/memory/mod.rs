//! The on-chip memories of one group, and the buffers placed in them.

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
use crate::isa::{
    BufferId, BufferSpec, ElementType, FormatId, Init, Instruction, Memory, Region, Site, Unit,
};

/// What reports call the free UB that an instruction uses.
pub(super) const INTERMEDIATES: &str = "intermediate results";

/// The alignment of block-scaled fp8 operands in L0A and L0B.
pub(super) const SCALED_FP8_ALIGNMENT: usize = 1024;

#[derive(Debug)]
pub(super) struct Buffer {
    pub(super) spec: BufferSpec,
    /// That of the spec, unless the chip has another for this memory.
    pub(super) format: FormatId,
    pub(super) geometry: Geometry,
    pub(super) bytes: Range<usize>,
    pub(super) site: Site,
    /// The rows and columns that its fractals are laid out for. A kernel for a chip packs a ragged tile tightly.
    laid_out: [usize; 2],
    is_live: bool,
}

/// The address spaces of a group: each memory, and the second vector core's UB.
pub(super) const SPACES: usize = Memory::ALL.len() + 1;

pub(super) fn space(memory: Memory, unit: Unit) -> usize {
    if unit == Unit::Vector1 { SPACES - 1 } else { memory as usize }
}

impl Buffer {
    pub(super) fn space(&self) -> usize {
        space(self.spec.memory, self.spec.unit)
    }

    /// Whether the fractals of a window follow one another, with no others between.
    pub(super) fn is_one_run(&self, region: &Region) -> bool {
        let fits = (0..2)
            .all(|axis| region.origin[axis + 1] + region.extent[axis + 1] <= self.laid_out[axis]);
        let geometry = if fits { self.geometry.resized(self.laid_out) } else { self.geometry };
        geometry.is_one_run(&geometry.window(region))
    }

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
    /// The bytes that are taken in each space, ascending.
    taken: [Vec<Range<usize>>; SPACES],
    /// The highest address that was ever taken, with the intermediate results of an expression.
    peaks: PerMemory<usize>,
    /// The first buffer that did not fit.
    overflowing: Option<BufferId>,
}

impl Memories {
    /// Places a buffer in the first gap of its memory that holds it.
    pub(super) fn allocate(&mut self, id: BufferId, spec: &BufferSpec, site: Site, chip: &Chip) {
        let (memory, laid_out) = (spec.memory, [spec.rows, spec.columns]);
        let is_zz = memory == Memory::L0A && chip.left_operand_is_zz;
        let format = if is_zz { FormatId::Zz } else { spec.format };
        let geometry = Geometry::new(memory, format, spec.element, laid_out);
        let may_be_scaled = matches!(memory, Memory::L0A | Memory::L0B)
            && matches!(spec.element, ElementType::Fp8E4M3 | ElementType::Fp8E5M2);
        let alignment =
            chip.alignment(memory).max(if may_be_scaled { SCALED_FP8_ALIGNMENT } else { 1 });
        let (space, size) = (space(memory, spec.unit), geometry.bytes(spec.batches));
        let (index, mut bytes) = self.first_gap(space, size, alignment);
        if let Some(host) = spec.view_of {
            bytes = self[host].bytes.clone();
        } else if size > 0 {
            self.taken[space].insert(index, bytes.clone());
            self.peaks[memory] = self.peaks[memory].max(bytes.end);
            if bytes.end > chip.capacity(memory) && memory != Memory::Global {
                self.overflowing.get_or_insert(id);
            }
        }
        let buffer = Buffer {
            spec: *spec,
            format,
            geometry,
            bytes,
            site,
            laid_out,
            is_live: spec.view_of.is_none(),
        };
        match self.buffers.get_mut(id.0) {
            Some(freed) => *freed = buffer,
            None => self.buffers.push(buffer),
        }
    }

    /// How many buffers come before it, and its bytes.
    fn first_gap(&self, space: usize, size: usize, alignment: usize) -> (usize, Range<usize>) {
        let (taken, mut bytes) = (&self.taken[space], 0..size);
        for (index, next) in taken.iter().enumerate() {
            if bytes.end <= next.start {
                return (index, bytes);
            }
            let start = next.end.checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
            bytes = start..start.saturating_add(size);
        }
        (taken.len(), bytes)
    }

    pub(super) fn free(&mut self, id: BufferId) {
        let buffer = &mut self.buffers[id.0];
        buffer.is_live = false;
        self.taken[buffer.space()].retain(|bytes| *bytes != buffer.bytes);
    }

    /// Notes how an instruction lays out the buffer that it writes.
    pub(super) fn lay_out(&mut self, instruction: &Instruction<'_>, written: Option<Region>) {
        let Some(region) = written else { return };
        let buffer = &mut self.buffers[region.buffer.0];
        buffer.laid_out = match instruction {
            Instruction::Mma { init: Init::Accumulate, .. } => return,
            Instruction::Copy { into_window: true, .. }
            | Instruction::Mma { into_window: true, .. } => [buffer.spec.rows, buffer.spec.columns],
            _ if region.origin != [0; 3] => [buffer.spec.rows, buffer.spec.columns],
            _ => region.matrix(),
        };
    }

    /// Reports an overflow. That waits for the next instruction, so that it counts all the buffers made before then.
    pub(super) fn check_room(&self, chip: &Chip) -> Checked {
        let Some(buffer @ Buffer { spec, bytes, site, .. }) = self.overflowing.map(|id| &self[id])
        else {
            return Ok(());
        };
        let needed = self.taken[buffer.space()].last().map_or(0, |last| last.end);
        Err(self.overflow((spec.memory, spec.unit), (name(spec), bytes.len(), site), needed, chip))
    }

    fn overflow(
        &self,
        (memory, unit): (Memory, Unit),
        (buffer, bytes, site): (String, usize, Site),
        needed: usize,
        chip: &Chip,
    ) -> Box<FaultKind> {
        let mut buffers: Vec<Allocation> = Vec::new();
        for each in
            self.buffers.iter().filter(|each| each.is_live && each.space() == space(memory, unit))
        {
            let (name, bytes) = (each.spec.name, each.bytes.len());
            match buffers.iter_mut().find(|old| (old.name, old.bytes) == (name, bytes)) {
                Some(old) => old.count += 1,
                None => buffers.push(Allocation { name, count: 1, bytes }),
            }
        }
        let capacity = chip.capacity(memory);
        FaultKind::Overflow { memory, buffer, bytes, needed, capacity, site, buffers }.into()
    }

    /// Takes free UB for the length of one instruction.
    pub(super) fn borrow_ub(
        &mut self,
        unit: Unit,
        bytes: usize,
        site: Site,
        chip: &Chip,
    ) -> Checked<Range<usize>> {
        if bytes == 0 {
            return Ok(0..0);
        }
        let needed = self.first_gap(space(Memory::Ub, unit), bytes, 1).1.end;
        if needed > chip.capacity(Memory::Ub) {
            let buffer = INTERMEDIATES.into();
            return Err(self.overflow((Memory::Ub, unit), (buffer, bytes, site), needed, chip));
        }
        self.peaks[Memory::Ub] = self.peaks[Memory::Ub].max(needed);
        Ok(needed - bytes..needed)
    }

    pub(super) fn peaks(&self) -> &PerMemory<usize> {
        &self.peaks
    }
}

impl Index<BufferId> for Memories {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}
