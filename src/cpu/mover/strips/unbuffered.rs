//! Streams a transpose straight from the registers, if each column gives whole lines.
//!
//! A store to a buffer waits behind the streamed ones before it, so that transposing and streaming
//! take turns. Without such stores they overlap.

use core::arch::x86_64::__m256i as Vector;

use pulp::x86::V3;

use super::{MOST_ROWS, Strips, width};
use crate::cpu::cache::{STREAMS, prefetch_early, sets_at_pitch, stream_line};
use crate::cpu::mover::Plane;
use crate::cpu::mover::transpose::{LANE, Lanes, store_transposed};
use crate::cpu::scratch::{Aligned, LINE, to_line};
use crate::cpu::simd::avx2;

/// The most rows that may share a set of the first cache, as a line of each is in use.
const MOST_WAYS: usize = 8;

impl Strips {
    /// Copies the plane if it suits this way. Tells whether it did.
    pub(super) fn copy_unbuffered(&self) -> bool {
        let Plane { cell, inner, .. } = self.plane;
        let Some(simd) = avx2(self.arch) else { return false };
        let suits = (inner.extent * cell).is_multiple_of(LINE)
            && to_line(self.to).is_multiple_of(cell)
            && inner.extent <= MOST_WAYS * sets_at_pitch(inner.from.unsigned_abs());
        // SAFETY: that was the test.
        unsafe {
            match cell {
                2 if suits => simd.vectorize(
                    #[inline(always)]
                    || self.stream::<2, 8>(simd),
                ),
                4 if suits => simd.vectorize(
                    #[inline(always)]
                    || self.stream::<4, 4>(simd),
                ),
                8 if suits => simd.vectorize(
                    #[inline(always)]
                    || self.stream::<8, 2>(simd),
                ),
                _ => return false,
            }
        }
        true
    }

    /// The target's lines begin `skew` cells into a column, and go on into the next column. So they
    /// are the transpose of rows `skew..`, followed by rows `..skew` from their second cell on.
    ///
    /// # Safety
    /// `N` cells of `CELL` bytes are a lane. A column is whole lines, and a line starts with a cell.
    #[inline(always)]
    unsafe fn stream<const CELL: usize, const N: usize>(&self, simd: V3) {
        let Self { plane: Plane { inner, outer, .. }, to, from, .. } = *self;
        let (rows, skew) = (inner.extent, to_line(to) / CELL);
        let source =
            |place: usize| (place % rows) as isize * inner.from + (place / rows * CELL) as isize;
        let mut starts = [0; MOST_ROWS];
        let starts = &mut starts[..rows];
        starts.iter_mut().zip(skew..).for_each(|(start, place)| *start = source(place));

        let columns = (outer.extent - usize::from(skew > 0)) / N * N;
        let width = width(rows, CELL);
        for first in (0..columns).step_by(width) {
            let ahead = self.ahead(first / width, width);
            let (mut due, mut member) = (from.wrapping_add(first * CELL).wrapping_offset(ahead), 0);
            for column in (first..columns.min(first + width)).step_by(N) {
                let mut target = to.wrapping_add((skew + column * rows) * CELL);
                for starts in starts.chunks_exact(LINE / CELL) {
                    // A column has a team of rows or more, and a team is a multiple of `N`.
                    for row in member..member + N {
                        prefetch_early(due.wrapping_offset(inner.from.wrapping_mul(row as isize)));
                    }
                    member = (member + N) % STREAMS;
                    due = due.wrapping_add(if member == 0 { LINE } else { 0 });
                    // SAFETY: these are `N` of the `columns`, whose lines lie within the plane.
                    unsafe {
                        stream_lines::<CELL, N>(
                            simd,
                            target,
                            rows * CELL,
                            from.add(column * CELL),
                            starts,
                        )
                    }
                    target = target.wrapping_add(LINE);
                }
            }
        }
        for place in (0..skew).chain(skew + columns * rows..outer.extent * rows) {
            // SAFETY: these are the cells of the plane that were not streamed.
            unsafe {
                to.add(place * CELL).copy_from_nonoverlapping(from.offset(source(place)), CELL)
            }
        }
    }
}

/// Transposes a lane from each of `starts` into `N` lines, which lie `pitch` bytes apart.
///
/// # Safety
/// The lanes are readable at those offsets from `from`, and the lines are as [`stream_line`] asks.
#[inline(always)]
unsafe fn stream_lines<const CELL: usize, const N: usize>(
    simd: V3,
    to: *mut u8,
    pitch: usize,
    from: *const u8,
    starts: &[isize],
) {
    // The compiler keeps it in registers.
    let mut buffer = Aligned::<[[u8; LINE]; N]>::new();
    let lines = buffer.start();
    // SAFETY: the caller's promise, and the token proves AVX2. The two halves fill the buffer.
    unsafe {
        for half in 0..2 {
            let starts = &starts[half * 2 * N..][..2 * N];
            store_transposed::<Vector, CELL, N>(
                lines.add(half * 2 * LANE),
                LINE as isize,
                #[inline(always)]
                |row| Vector::load(from.offset(starts[row]), starts[row + N] - starts[row]),
            );
        }
        for line in 0..N {
            stream_line(simd, to.add(line * pitch), lines.add(line * LINE));
        }
    }
}
