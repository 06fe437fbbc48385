//! The ends of streamed rows that fill no line, as short rows which are written through the cache.

use super::rows::Rows;
use crate::cpu::cache::{Fetch, prefetch};
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::scratch::{LINE, to_line};

/// The edges that are fetched together. A line that is only partly written has to be read first.
const BATCH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Head,
    Tail,
}

impl Rows {
    /// Visits all that streaming leaves to be written. The parts keep the type's invariants.
    pub fn for_each_edge(&self, visit: &mut dyn FnMut(&Self)) {
        if self.has_seams() {
            self.edges(Edge::Head, 0, 1).for_each_batch(visit);
            return self.edges(Edge::Tail, self.count - 1, 1).for_each_batch(visit);
        }
        let period = self.period();
        for edge in [Edge::Head, Edge::Tail] {
            if self.writes_edges[edge as usize] {
                for first in 0..period.min(self.count) {
                    let count = (self.count - first).div_ceil(period);
                    self.edges(edge, first, count).for_each_batch(visit);
                }
            }
        }
    }

    /// One edge of `count` rows that are a period apart, and so equally long.
    fn edges(&self, edge: Edge, first: usize, count: usize) -> Self {
        let size = self.steps[OUTPUT];
        let head = (to_line(self.chunk_at(first, 0)[OUTPUT]) / size).min(self.length);
        let tail = (self.length - head) % (LINE / size);
        let (column, length) =
            if edge == Edge::Head { (0, head) } else { (self.length - tail, tail) };
        // A repeating operand is read from within its chunk, whose slack holds the edge.
        let within = column % self.chunk;
        let (chunk, pitches) = (self.chunk_at(first, column - within), self.pitches);
        Self {
            starts: core::array::from_fn(|k| chunk[k].wrapping_add(within * self.sizes[k])),
            pitches: pitches.map(|pitch| pitch.wrapping_mul(self.period() as isize)),
            length,
            count,
            streams: false,
            ..*self
        }
    }

    fn for_each_batch(&self, visit: &mut dyn FnMut(&Self)) {
        if self.length == 0 {
            return;
        }
        for first in (0..self.count).step_by(BATCH) {
            for row in first + BATCH..self.count.min(first + 2 * BATCH) {
                let later = self.chunk_at(row, 0);
                let far = (0..OPERANDS).filter(|&k| k == OUTPUT || self.fetches[k] != Fetch::Plain);
                far.for_each(|operand| prefetch(later[operand]));
            }
            let count = BATCH.min(self.count - first);
            visit(&Self { starts: self.chunk_at(first, 0), count, ..*self });
        }
    }
}
