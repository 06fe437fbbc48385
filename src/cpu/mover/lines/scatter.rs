//! Reads as many rows side by side as a line has cells, and streams each line to its own place.
//!
//! Nothing is staged, and the rows are few enough for the processor to fetch them unasked.

use pulp::Arch;
use pulp::x86::V4;
use smallvec::SmallVec;

use super::partition::{Lines, Partition};
use super::square::Square;
use crate::cpu::cache::{StreamFence, gains_from_scattering, stream_line};
use crate::cpu::mover::{FROM, Side, TO, paired, transfer};
use crate::cpu::parallel;
use crate::cpu::plan::{Blocks, Loop, Memory, Nest, Tiles, is_dense, size, walk};
use crate::cpu::scratch::{LINE, to_line};
use crate::cpu::simd::with_avx512;

/// The lines that are written before their neighbours are. Each may be in a page of its own, and the
/// processor remembers where 1536 pages lie.
const SWEEP: usize = 1024;
/// A shorter run of the target has too large a share of its lines only partly written.
const SHORTEST_RUN_BYTES: usize = 1024;

/// Streams a line for each of so many `columns`, which lie `pitch` bytes apart in the target. The
/// source's rows start `rows` bytes after `from`.
///
/// # Safety
/// Those cells are plain and readable, and the lines are as [`stream_line`] asks.
type BandCopy =
    unsafe fn(V4, to: *mut u8, pitch: isize, from: *const u8, rows: &[isize], columns: usize);

/// A copy that suits this way.
pub struct Scatter<'a> {
    simd: V4,
    band: BandCopy,
    to: &'a Memory,
    from: &'a Memory,
    parts: Partition,
}

impl<'a> Scatter<'a> {
    pub fn new(arch: Arch, to: Side<'a>, from: Side<'a>) -> Option<Self> {
        let (Arch::V4(simd), true) = (arch, gains_from_scattering()) else { return None };
        let (nest, to, from, cell) = (paired(to, from), to.memory, from.memory, to.memory.size);
        // Narrower cells would make for more rows than the processor follows.
        let band: BandCopy = match cell {
            4 => stream_band::<4, 4>,
            8 => stream_band::<8, 2>,
            _ => return None,
        };
        let (per_line, head) = (LINE / cell, to_line(to.address(nest.start[TO])));
        let (row, others) = nest.loops.split_first()?;
        let runs = (1..=nest.loops.len()).map(|count| &nest.loops[..count]);
        let run = runs.take_while(|loops| is_dense(loops, TO)).last()?;
        let suits = !(to.is_swizzled() || from.is_swizzled())
            && (row.extent >= per_line && size(run) * cell >= SHORTEST_RUN_BYTES)
            && others.iter().any(|each| each.strides[FROM] == 1 && each.extent >= per_line)
            && others.iter().all(|each| each.strides[TO].unsigned_abs().is_multiple_of(per_line))
            && head.is_multiple_of(cell);
        suits.then(|| Self {
            simd,
            band,
            to,
            from,
            parts: Partition::new(&nest, per_line, head / cell),
        })
    }

    /// As [`transfer`], with the caller's threads.
    ///
    /// # Safety
    /// Also, the elements are plain.
    pub unsafe fn copy(&self) {
        for nest in &self.parts.edges {
            let side = |memory, operand| Side { memory, nest, operand };
            // SAFETY: these are some of the caller's positions.
            unsafe { transfer(Arch::V4(self.simd), side(self.to, TO), side(self.from, FROM)) }
        }
        for lines in &self.parts.lines {
            // SAFETY: as above.
            unsafe { self.stream(lines) }
        }
    }

    /// # Safety
    /// The lines are a part of this copy, which is as [`copy`](Self::copy) asks.
    unsafe fn stream(&self, lines: &Lines) {
        let cell = self.to.size;
        let rows = (0..LINE / cell).map(|row| lines.distance(row).wrapping_mul(cell as isize));
        let rows: SmallVec<[isize; LINE / 4]> = rows.collect();
        let nest = along_source(&lines.firsts);
        let mut blocks = Blocks::from_elem(1, nest.loops.len());
        nest.grow(&mut blocks, FROM, SWEEP);
        // The processor fetches ahead only within a page.
        let skew = self.from.address(nest.start[FROM]).addr() / cell % blocks[0];
        let tiles = Tiles::new(&nest, blocks).shortening_first(skew).following(TO, usize::MAX);
        parallel::for_each_range(tiles.count(), nest.size() * 2 * LINE, &|range| {
            let _fence = StreamFence;
            for tile in range.map(|index| tiles.get(index)) {
                let Loop { extent, strides } = tile.loops[0];
                let pitch = strides[TO].wrapping_mul(cell as isize);
                walk(&tile.loops[1..], tile.start, &mut |at| {
                    let (to, from) = (self.to.address(at[TO]), self.from.address(at[FROM]));
                    // SAFETY: the parts and their tiles are disjoint, and the fence is held.
                    unsafe { (self.band)(self.simd, to, pitch, from, &rows, extent) }
                });
            }
        });
    }
}

/// The same positions as the source lies, from a loop that is contiguous there.
fn along_source(nest: &Nest) -> Nest {
    let mut nest = nest.clone();
    nest.simplify(FROM);
    match nest.loops.iter().position(|each| each.strides[FROM] == 1) {
        Some(place) => nest.loops.swap(0, place),
        None => nest.loops.insert(0, Loop::ONCE),
    }
    nest
}

/// A [`BandCopy`], with `N` cells to a lane.
unsafe fn stream_band<const CELL: usize, const N: usize>(
    simd: V4,
    to: *mut u8,
    pitch: isize,
    from: *const u8,
    rows: &[isize],
    columns: usize,
) {
    with_avx512(
        simd,
        #[inline(always)]
        move || {
            let rows = &rows[..Square::<CELL>::SIDE];
            for square in Square::<CELL>::across(from, columns) {
                // SAFETY: the caller's promise, and the token proves AVX-512.
                unsafe {
                    square.transpose::<N>(
                        #[inline(always)]
                        |row| from.offset(rows[row]),
                        #[inline(always)]
                        |column, line| {
                            let place = to.offset(column as isize * pitch);
                            stream_line(simd, place, (&raw const line).cast());
                        },
                    );
                }
            }
        },
    );
}
