//! Finds the ends of streamed rows that fill no line. They are written through the cache.

use core::ops::Range;

use super::rows::Rows;
use crate::cpu::cache::{Fetch, prefetch};
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::scratch::{LINE, to_line};

/// The edges that are written while as many more are fetched. A line that is only partly written
/// has to be read first.
const BATCH: usize = 8;

const HEAD: usize = 0;
const TAIL: usize = 1;

impl Rows<'_> {
    /// Which of the head and the tail these streamed rows have to write.
    #[inline]
    pub(super) fn sides_with_edges(&self) -> Range<usize> {
        let (start, pitch) = (self.starts[OUTPUT].addr(), self.pitches[OUTPUT] as usize);
        let exists = |side: usize| {
            let place = start + side * self.length * self.sizes[OUTPUT];
            self.writes_edges[side] && !(place | pitch).is_multiple_of(LINE)
        };
        usize::from(!exists(HEAD))..TAIL + usize::from(exists(TAIL))
    }

    /// The columns of one side of the row whose output, of elements of `size`, begins at `start`.
    #[inline(always)]
    pub(super) fn edge(&self, side: usize, start: *const u8, size: usize) -> Range<usize> {
        let head = (to_line(start) / size).min(self.length);
        let tail = (self.length - head) % (LINE / size);
        if side == HEAD { 0..head } else { self.length - tail..self.length }
    }

    /// Whether an operand's edges have to come from memory.
    #[inline(always)]
    pub(super) fn is_far(&self, operand: usize) -> bool {
        operand == OUTPUT || self.fetches[operand] != Fetch::Plain
    }

    /// Gives `write` what these streamed rows have before and after their whole lines, unless it is
    /// part of a seam. Each part is made of their elements, and is not streamed.
    pub(super) fn for_each_edge(&self, write: &dyn Fn(&Rows)) {
        let (period, last) = (self.period(), self.count - 1);
        for side in self.sides_with_edges() {
            let rows = if self.has_seams() { side * last..side * last + 1 } else { 0..self.count };
            for first in rows.clone().take(period) {
                let edges = self.edges(side, first, (rows.end - first).div_ceil(period));
                if edges.length > 0 {
                    edges.in_batches(write);
                }
            }
        }
    }

    /// One side of `count` rows from `first` on. They lie a period apart, and so are cut alike.
    fn edges(&self, side: usize, first: usize, count: usize) -> Self {
        let columns = self.edge(side, self.chunk_at(first, 0)[OUTPUT], self.sizes[OUTPUT]);
        // An edge starts in a chunk and is shorter than a line, so a repeating operand holds it.
        let within = columns.start % self.chunk;
        let chunk = self.chunk_at(first, columns.start - within);
        let starts = core::array::from_fn(|k| chunk[k].wrapping_add(within * self.sizes[k]));
        let pitches = self.pitches.map(|pitch| pitch.wrapping_mul(self.period() as isize));
        let row = Rows::single(self.arch, starts, self.sizes, columns.len());
        Self { pitches, count, fetches: self.fetches, ..row }
    }

    fn in_batches(&self, write: &dyn Fn(&Rows)) {
        for first in (0..self.count).step_by(BATCH) {
            let later = self.chunk_at(first + BATCH, 0);
            for operand in (0..OPERANDS).filter(|&operand| self.is_far(operand)) {
                for row in 0..BATCH.min(self.count.saturating_sub(first + BATCH)) as isize {
                    prefetch(later[operand].wrapping_offset(row * self.pitches[operand]));
                }
            }
            let (starts, count) = (self.chunk_at(first, 0), BATCH.min(self.count - first));
            write(&Self { starts, count, ..*self });
        }
    }
}
