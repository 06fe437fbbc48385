//! Streams a transpose straight from the registers, if each column gives whole lines.
//!
//! A store to a buffer waits behind the streamed ones before it, so that transposing and streaming
//! take turns. Without such stores they overlap.

use core::arch::x86_64::__m256i as Vector;

use pulp::x86::V3;

use super::{MOST_ROWS, Scout, Strips};
use crate::cpu::cache::{sets_at_pitch, stream_line};
use crate::cpu::mover::Plane;
use crate::cpu::mover::transpose::{LANE, Lanes, store_transposed};
use crate::cpu::scratch::{Aligned, LINE, to_line};
use crate::cpu::simd::{avx2, with_avx2};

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
                2 if suits => with_avx2(
                    simd,
                    #[inline(always)]
                    || self.stream::<2, 8>(simd),
                ),
                4 if suits => with_avx2(
                    simd,
                    #[inline(always)]
                    || self.stream::<4, 4>(simd),
                ),
                8 if suits => with_avx2(
                    simd,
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

        let whole_columns = outer.extent - usize::from(skew > 0);
        let mut scout = Scout::new(&self.plane, from, self.next_plane);
        let target = |column: usize| to.wrapping_add((skew + column * rows) * CELL);
        for column in (0..whole_columns / N).map(|square| square * N) {
            let (mut to, from) = (target(column), from.wrapping_add(column * CELL));
            for starts in starts.chunks_exact(LINE / CELL) {
                scout.advance::<N>();
                // SAFETY: these are `N` whole columns, whose lines lie within the plane.
                unsafe { stream_lines::<CELL, N>(simd, to, rows * CELL, from, starts) }
                to = to.wrapping_add(LINE);
            }
        }
        for column in whole_columns / N * N..outer.extent {
            let length = if column < whole_columns { rows } else { rows - skew };
            let from = from.wrapping_add(column * CELL);
            for (line, starts) in starts[..length].chunks(LINE / CELL).enumerate() {
                scout.advance::<1>();
                // SAFETY: these cells follow those that were streamed, up to the end of the plane.
                unsafe { gather::<CELL>(simd, target(column).add(line * LINE), from, starts) }
            }
        }
        // SAFETY: these are the cells before the first line.
        unsafe { gather::<CELL>(simd, to, from.wrapping_sub(CELL), &starts[rows - skew..]) }
    }
}

/// Copies a cell from each of `starts`, and streams them if they fill a line.
///
/// # Safety
/// The cells are readable at those offsets from `from`, and writable one after another at `to`.
/// They are less than a line, or else a line as [`stream_line`] asks.
#[inline(always)]
unsafe fn gather<const CELL: usize>(simd: V3, to: *mut u8, from: *const u8, starts: &[isize]) {
    let (mut buffer, is_line) = (Aligned::<[u8; LINE]>::new(), starts.len() * CELL == LINE);
    let cells = if is_line { buffer.start() } else { to };
    // SAFETY: the caller's promise.
    unsafe {
        for (index, &start) in starts.iter().enumerate() {
            cells.add(index * CELL).copy_from_nonoverlapping(from.wrapping_offset(start), CELL);
        }
        if is_line {
            stream_line(simd, to, cells);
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
