//! Rearranges short contiguous runs straight into memory, with no stop in the cache.

use pulp::Arch;

use super::{Plane, Side};
use crate::cpu::cache::{UNIT, stream_unit};
use crate::cpu::scratch::LINE;

/// How many rows of the source are read side by side, unless their cells are a single unit.
const BAND: usize = 8;
/// Longer runs stream well one after another.
const LARGEST_CELL: usize = 128;
/// A shorter row of the target has too large a share of its lines only partly written.
const SHORTEST_ROW: usize = 1024;

/// Whether a nest, ordered as its target is, transposes cells that [`copy`] is good at.
pub fn suits(to: Side<'_>, from: Side<'_>) -> bool {
    let [run, along, others @ ..] = to.nest.loops.as_slice() else { return false };
    let (size, cell) = (to.memory.size, run.extent * to.memory.size);
    let is_run = run.strides[to.operand] == 1 && run.strides[from.operand] == 1;
    let keeps_place_in_line =
        |stride: isize| stride.unsigned_abs().wrapping_mul(size).is_multiple_of(LINE);
    (is_run && cell.is_multiple_of(UNIT) && cell <= LARGEST_CELL)
        && (run.continues_in(along, to.operand) && along.extent * cell >= SHORTEST_ROW)
        && others.iter().any(|each| run.continues_in(each, from.operand))
        && others.iter().all(|each| keeps_place_in_line(each.strides[to.operand]))
        && !(to.memory.is_swizzled() || from.memory.is_swizzled())
        && to.memory.address(to.nest.start[to.operand]).addr().is_multiple_of(UNIT)
}

/// Whether [`copy`] is right for a plane whose target starts at `to`.
pub(super) fn accepts(&Plane { cell, inner, outer, .. }: &Plane, to: *mut u8) -> bool {
    let is_in_units = (cell | to.addr() | outer.to.unsigned_abs()).is_multiple_of(UNIT);
    is_in_units && cell <= LARGEST_CELL && inner.to == cell as isize
}

/// A [`PlaneCopy`](super::PlaneCopy) for plain cells that [`accepts`] allows. The caller holds a fence.
pub(super) unsafe fn copy(_: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { cell, inner, outer, ahead } = *plane;
    let per_cell = cell / UNIT;
    let (units, band) = (inner.extent * per_cell, BAND * per_cell.max(2));
    let mut offsets = [0; BAND * LARGEST_CELL / UNIT];
    // Bands are cut where the target's lines are, which may be inside a cell.
    let (mut first, mut end) = (0, band - to.addr() % LINE / UNIT);
    let (mut row, mut within) = (0, 0);
    while first < units {
        let first_row = row + usize::from(within > 0);
        let offsets = &mut offsets[..end.min(units) - first];
        for offset in offsets.iter_mut() {
            *offset = row as isize * inner.from + within as isize;
            (row, within) = if within + UNIT < cell { (row, within + UNIT) } else { (row + 1, 0) };
        }
        let rows = first_row..row + usize::from(within > 0);
        let (source_band, mut fetched) =
            (ahead.map(|ahead| plane.band(from, rows.clone(), ahead)), 0);
        for column in 0..outer.extent {
            while let Some(source_band) = source_band
                && fetched < (column + 1) * cell
            {
                source_band.fetch_first_lines(fetched, rows.len());
                source_band.fetch(source_band.due_after(fetched), rows.len());
                fetched += LINE;
            }
            let target = to.wrapping_offset(column as isize * outer.to).wrapping_add(first * UNIT);
            let source = from.wrapping_offset(column as isize * outer.from);
            // SAFETY: both units lie in the same cell of the plane, and the target's is aligned.
            let copy = |unit: usize, offset: isize| unsafe {
                stream_unit(target.add(unit * UNIT), source.wrapping_offset(offset));
            };
            let (lines, rest) = offsets.as_chunks::<{ LINE / UNIT }>();
            for (line, offsets) in lines.iter().enumerate() {
                (0..LINE / UNIT).for_each(|unit| copy(line * (LINE / UNIT) + unit, offsets[unit]));
            }
            (offsets.len() - rest.len()..).zip(rest).for_each(|(unit, &offset)| copy(unit, offset));
        }
        (first, end) = (end, end + band);
    }
}
