//! Plane copies in which one side is short rows that lie back to back, and so is one stream.
//!
//! A vector that is longer than such a row spills into the next. That is within the plane, except
//! in the last few rows, which go cell by cell.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

use core::mem::MaybeUninit;

use pulp::Arch;

use super::transpose::{LANE, Lanes, bands, transposed};
use super::{Plane, PlaneCopy, cells};
use crate::cpu::cache::prefetch_run;
use crate::cpu::simd::vectorize_narrow;

/// Up to so many cells to a row, [`cells`] has loops that the compiler vectorises.
const WOVEN: usize = 4;
/// A smaller plane does not repay the work at its ends.
const LEAST_BYTES: usize = 1024;
/// Longer rows are streams of their own.
const LONGEST_ROW_BYTES: usize = 128;
/// A row is filled by a few stores of so many cells. Wider ones are slow where they are unaligned.
const SPLAT: usize = 8;
const MOST_SPLATS: usize = 4;

/// The copy for a transpose of plain cells from or into rows shorter than a lane, or from short
/// rows that are to be prefetched. `Half` has a single lane.
pub(super) fn choose_transpose<V: Lanes, Half: Lanes>(plane: &Plane) -> Option<PlaneCopy> {
    let &Plane { cell, inner, outer, ahead } = plane;
    let (source_row, target_row) = (outer.extent * cell, inner.extent * cell);
    if !plane.is_transpose() || source_row * inner.extent < LEAST_BYTES {
        return None;
    }
    let splits = inner.from == source_row as isize
        && source_row <= LONGEST_ROW_BYTES
        && if source_row < LANE { outer.extent > WOVEN } else { ahead.is_some() }
        && target_row >= 2 * V::COUNT * LANE;
    let joins = outer.to == target_row as isize && target_row < LANE && inner.extent > WOVEN;
    match cell {
        1 if splits => Some(split::<V, 1, 16>),
        2 if splits => Some(split::<V, 2, 8>),
        4 if splits => Some(split::<V, 4, 4>),
        8 if splits => Some(split::<V, 8, 2>),
        1 if joins => Some(join::<Half, 1, 16>),
        2 if joins => Some(join::<Half, 2, 8>),
        _ => None,
    }
}

/// The copy for a plane that fills each short row with one cell, of any type.
pub(super) fn choose_splat(&Plane { cell, inner, outer, .. }: &Plane) -> Option<PlaneCopy> {
    let row = inner.extent * cell;
    let fills = inner.from == 0 && inner.to == cell as isize && outer.to == row as isize;
    match cell {
        _ if !(fills && (WOVEN + 1..=MOST_SPLATS * SPLAT).contains(&inner.extent)) => None,
        _ if row * outer.extent < LEAST_BYTES => None,
        1 => Some(splat::<u8>),
        2 => Some(splat::<u16>),
        4 => Some(splat::<u32>),
        8 => Some(splat::<u64>),
        _ => None,
    }
}

/// How many of `rows` can have `reach` bytes accessed from their start, if each has `row` bytes.
fn rows_with_room(rows: usize, row: usize, reach: usize) -> usize {
    rows - (reach.div_ceil(row) - 1)
}

/// A [`PlaneCopy`] from short rows, for a level that has `V`, with `N` cells to a lane.
unsafe fn split<V: Lanes, const CELL: usize, const N: usize>(
    arch: Arch,
    plane: &Plane,
    to: *mut u8,
    from: *const u8,
) {
    /// A block of rows stays in the first cache while each group of its columns is taken, and
    /// meanwhile the next is fetched.
    const BLOCK_BYTES: usize = 2048;
    let Plane { inner, outer, .. } = *plane;
    let (band, row) = (N * V::COUNT, outer.extent * CELL);
    let rows = rows_with_room(inner.extent, row, LANE);
    let most = (BLOCK_BYTES / row).next_multiple_of(band).min(rows / band * band);
    let columns = outer.extent.min(N);
    let due_per_square = (band * row).div_ceil(outer.extent.div_ceil(N));
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for first in (0..rows).step_by(most) {
                // The last block moves back to be whole bands, and repeats some rows.
                let height = most.min((rows - first).next_multiple_of(band));
                let first = first.min(rows - height);
                let mut due = from.wrapping_add((first + most) * row);
                for column in bands(outer.extent, columns) {
                    let mut source = from.wrapping_add(first * row + column * CELL);
                    let mut target =
                        to.wrapping_add(first * CELL).wrapping_offset(column as isize * outer.to);
                    for _ in 0..height / band {
                        prefetch_run(due, band * LANE);
                        // SAFETY: the level has `V`, and each of these rows has room for a lane.
                        // Only `columns` results are stored. A chosen plane has more than `WOVEN`
                        // of them, or else `N`.
                        unsafe {
                            let results = transposed::<V, CELL, N>(
                                #[inline(always)]
                                |index| V::load(source.add(index * row), (N * row) as isize),
                            );
                            for (index, result) in results.iter().enumerate() {
                                if N <= WOVEN || index < columns {
                                    result.store(target.offset(index as isize * outer.to));
                                }
                            }
                        }
                        due = due.wrapping_add(due_per_square);
                        source = source.wrapping_add(band * row);
                        target = target.wrapping_add(band * CELL);
                    }
                }
            }
        },
    );
    let rest = Plane { inner: inner.without(rows), ..*plane };
    // SAFETY: it is the rest of the plane.
    unsafe { copy_cells(arch, &rest, to.wrapping_add(rows * CELL), from.wrapping_add(rows * row)) }
}

/// A [`PlaneCopy`] into rows shorter than a lane. The level has `V`, which is one lane of `N` cells.
unsafe fn join<V: Lanes, const CELL: usize, const N: usize>(
    arch: Arch,
    plane: &Plane,
    to: *mut u8,
    from: *const u8,
) {
    let Plane { inner, outer, .. } = *plane;
    let row = inner.extent * CELL;
    let rows = rows_with_room(outer.extent, row, LANE) / N * N;
    // The last of the source's rows stands in for those that a square lacks.
    let starts: [isize; N] =
        core::array::from_fn(|k| k.min(inner.extent - 1) as isize * inner.from);
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for first in (0..rows).step_by(N) {
                // SAFETY: the level has `V`, the loads are of the plane's cells, and each row has
                // room for a lane. What spills is overwritten, as the rows go in order.
                unsafe {
                    let results = transposed::<V, CELL, N>(
                        #[inline(always)]
                        |index| V::load(from.offset(starts[index]).add(first * CELL), 0),
                    );
                    for (index, result) in results.iter().enumerate() {
                        result.store(to.add((first + index) * row));
                    }
                }
            }
        },
    );
    let rest = Plane { outer: outer.without(rows), ..*plane };
    // SAFETY: it is the rest of the plane.
    unsafe { copy_cells(arch, &rest, to.wrapping_add(rows * row), from.wrapping_add(rows * CELL)) }
}

/// A [`PlaneCopy`] that fills short rows with cells as large as `C`.
unsafe fn splat<C: Copy>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { inner, outer, .. } = *plane;
    let (row, stores) = (inner.extent * size_of::<C>(), inner.extent.div_ceil(SPLAT));
    let rows = rows_with_room(outer.extent, row, stores * size_of::<[C; SPLAT]>());
    let source = move |index: usize| from.wrapping_offset(index as isize * outer.from);
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for index in 0..rows {
                // SAFETY: the source is a cell of the plane, and the row has room for the stores.
                // What spills is overwritten, as the rows go in order.
                unsafe {
                    let cells = [source(index).cast::<MaybeUninit<C>>().read_unaligned(); SPLAT];
                    let target = to.add(index * row).cast::<[MaybeUninit<C>; SPLAT]>();
                    // A loop of a known length is unrolled.
                    for store in 0..MOST_SPLATS {
                        if store < stores {
                            target.add(store).write_unaligned(cells);
                        }
                    }
                }
            }
        },
    );
    let rest = Plane { outer: outer.without(rows), ..*plane };
    // SAFETY: it is the rest of the plane.
    unsafe { copy_cells(arch, &rest, to.wrapping_add(rows * row), source(rows)) }
}

/// A [`PlaneCopy`] for any plane, which may be empty.
unsafe fn copy_cells(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    if plane.inner.extent > 0 && plane.outer.extent > 0 {
        // SAFETY: the caller's promise.
        unsafe { cells::choose(plane)(arch, plane, to, from) }
    }
}
