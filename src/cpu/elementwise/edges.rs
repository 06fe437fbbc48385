//! Writes the ends of streamed rows that fill no line, through the cache.

use pulp::Simd;

use super::rows::{InnerLoop, Rows, Way, advanced, each};
use crate::cpu::cache::{Fetch, prefetch};
use crate::cpu::plan::OUTPUT;
use crate::cpu::scratch::{LINE, to_line};

/// How many rows ahead an edge is fetched. A line that is only partly written has to be read first.
const ROWS_AHEAD: isize = 6;

/// What streamed rows have before and after their whole lines, unless it is part of a seam.
pub(super) struct Edges;

impl Edges {
    /// False only if `rows` have none.
    #[inline]
    pub fn may_exist(rows: &Rows) -> bool {
        let (start, pitch) = (rows.starts[OUTPUT].addr(), rows.pitches[OUTPUT] as usize);
        let end = start + rows.length * rows.sizes[OUTPUT];
        let [heads, tails] = rows.writes_edges;
        (heads && !(start | pitch).is_multiple_of(LINE))
            || (tails && !(end | pitch).is_multiple_of(LINE))
    }
}

impl Way for Edges {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, _: S, inner: &L) {
        let (size, last) = (L::SIZES[OUTPUT], rows.count - 1);
        let (has_seams, repeats) = (rows.has_seams(), rows.steps != rows.sizes);
        for row in (0..rows.count).step_by(if has_seams { last.max(1) } else { 1 }) {
            let head = (to_line(rows.chunk_at(row, 0)[OUTPUT]) / size).min(rows.length);
            let tail = (rows.length - head) % (LINE / size);
            for side in 0..2 {
                let (column, length) =
                    if side == 0 { (0, head) } else { (rows.length - tail, tail) };
                if length == 0 || !rows.writes_edges[side] || (has_seams && row != side * last) {
                    continue;
                }
                let within = if repeats { column % rows.chunk } else { 0 };
                let at = advanced::<L>(rows.chunk_at(row, column - within), within);
                each::<L>(at, |operand, at| {
                    let later = at.wrapping_offset(rows.pitches[operand].wrapping_mul(ROWS_AHEAD));
                    if operand == OUTPUT || rows.fetches[operand] != Fetch::Plain {
                        prefetch(later);
                    }
                    later
                });
                // SAFETY: an edge lies in the row, starts in a chunk and is shorter than a line.
                unsafe { inner.run::<S>(at, length) };
            }
        }
    }
}
