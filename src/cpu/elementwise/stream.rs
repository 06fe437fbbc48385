//! Writes the results of an inner loop past the cache, in whole lines.
//!
//! Every instruction counts here. The processor looks only so far ahead, and the more rows it finds
//! there, the more of their pages and lines it waits for at once.

use pulp::Simd;

use super::rows::{Addresses, Cached, InnerLoop, Rows, Way, advanced, each};
use super::teams::InTeams;
use crate::cpu::cache::{Fetch, prefetch, stream_line};
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::scratch::{Aligned, LINE, to_line};

/// The bytes that are computed before any of them is streamed. They fit in registers. Fewer halve
/// the speed if the output lies just above an input within its page, as it often does: a load then
/// waits for the slow store before it, whose address looks the same.
pub const BURST: usize = 4 * LINE;

/// The bytes of output by which the inputs of rows that go in order are asked for early.
const ROWS_AHEAD_BYTES: usize = 3072;

/// Computes `BYTES` of the output, which are whole lines and at most a burst, and streams them.
///
/// # Safety
/// As [`InnerLoop::run`] for so many elements, and the output may be streamed.
#[inline(always)]
pub(super) unsafe fn write_lines<S: Simd, L: InnerLoop, const BYTES: usize>(
    simd: S,
    inner: &L,
    at: Addresses,
) {
    let mut buffer = Aligned::<[u8; BYTES]>::new();
    let results = buffer.start();
    let into_buffer = [results, at[1], at[2], at[3]];
    let per_run = if L::IS_LIGHT { LINE } else { BYTES } / L::SIZES[OUTPUT];
    // SAFETY: the caller's promise, and the runs fill the buffer.
    unsafe {
        for run in 0..BYTES / L::SIZES[OUTPUT] / per_run {
            inner.run::<S>(advanced::<L>(into_buffer, run * per_run), per_run);
        }
        for line in 0..BYTES / LINE {
            stream_line(simd, at[OUTPUT].add(line * LINE), results.add(line * LINE));
        }
    }
}

/// Streamed rows with their edges, one after another. Each has equally many whole lines, there are
/// no seams, and no operand repeats. Far inputs are asked for some rows further down.
struct InOrder;

impl Way for InOrder {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        let (size, mut lookahead) = (L::SIZES[OUTPUT], rows.lookahead);
        let lines = (rows.length * size).saturating_sub(to_line(rows.starts[OUTPUT])) / LINE;
        let (bursts, rest) = (lines / (BURST / LINE), lines % (BURST / LINE));
        let below = ROWS_AHEAD_BYTES.div_ceil(lines.max(1) * LINE) as isize;
        let distances = rows.pitches.map(|pitch| pitch.wrapping_mul(below));
        let ahead = |at| each::<L>(at, |operand, at| at.wrapping_offset(distances[operand]));
        let (mut row, sides) = (rows.starts, rows.sides_with_edges());
        for _ in 0..rows.count {
            // Edges cost least now, while their pages are open.
            for side in sides.clone() {
                let columns = rows.edge(side, row[OUTPUT], size);
                let end = advanced::<L>(ahead(row), side * (rows.length - 1));
                (0..OPERANDS).filter(|&it| rows.is_far(it)).for_each(|it| prefetch(end[it]));
                // SAFETY: an edge lies in its row.
                unsafe { inner.run::<S>(advanced::<L>(row, columns.start), columns.len()) };
            }
            let mut at = advanced::<L>(row, to_line(row[OUTPUT]) / size);
            for _ in 0..bursts {
                rows.announce::<L, BURST>(ahead(at));
                lookahead.step();
                // SAFETY: these lines lie in the row.
                unsafe { write_lines::<S, L, BURST>(simd, inner, at) };
                at = advanced::<L>(at, BURST / size);
            }
            for _ in 0..rest {
                rows.announce::<L, LINE>(ahead(at));
                // SAFETY: as above.
                unsafe { write_lines::<S, L, LINE>(simd, inner, at) };
                at = advanced::<L>(at, LINE / size);
            }
            row = rows.next_row::<L>(row);
        }
    }
}

/// The unsafe methods need the type's invariants to hold, with `streams` set.
impl Rows<'_> {
    /// The number of rows after which the output starts at the same place in a line again.
    #[inline]
    pub(super) fn period(&self) -> usize {
        LINE >> self.pitches[OUTPUT].trailing_zeros().min(LINE.ilog2())
    }

    /// Whether each row's output goes on in the next, so that the line which they share is streamed.
    #[inline]
    pub(super) fn has_seams(&self) -> bool {
        let bytes = self.length * self.steps[OUTPUT];
        self.writes_edges == [true; 2] && bytes >= LINE && self.pitches[OUTPUT] == bytes as isize
    }

    /// Whether [`InOrder`] can take these rows.
    #[inline]
    fn suit_order(&self) -> bool {
        let (row_bytes, head) = (self.length * self.sizes[OUTPUT], to_line(self.starts[OUTPUT]));
        let grain = if self.count == 1 { LINE } else { LINE / self.period() };
        let [shortest, longest] = [head % grain, head % grain + LINE - grain];
        let lines_after = |head: usize| row_bytes.saturating_sub(head) / LINE;
        // The rows of a staged tile are too short to gain from taking turns.
        let is_cut_short = self.writes_edges != [true; 2] && row_bytes <= ROWS_AHEAD_BYTES;
        lines_after(shortest) == lines_after(longest)
            && !(self.has_seams() && self.count > 1 && longest > 0)
            && self.steps == self.sizes
            && (is_cut_short || self.fetches == [Fetch::Plain; OPERANDS])
    }

    /// Asks for the inputs of `BYTES` of the output.
    #[inline(always)]
    pub(super) fn announce<L: InnerLoop, const BYTES: usize>(&self, at: Addresses) {
        // The compiler would not unroll a loop over the inputs, and their sizes would not be constants.
        self.fetches[1].run(at[1], BYTES / L::SIZES[OUTPUT] * L::SIZES[1]);
        self.fetches[2].run(at[2], BYTES / L::SIZES[OUTPUT] * L::SIZES[2]);
        self.fetches[3].run(at[3], BYTES / L::SIZES[OUTPUT] * L::SIZES[3]);
    }

    /// Runs `inner` on every element.
    #[inline(always)]
    pub(super) unsafe fn stream<L: InnerLoop>(&self, inner: &L) {
        if self.has_seams() {
            // The last tail is written through the cache.
            prefetch(self.chunk_at(self.count - 1, self.length - 1)[OUTPUT]);
        }
        // SAFETY: the caller's promise, and the test.
        unsafe {
            if self.suit_order() {
                self.dispatch::<InOrder, L>(inner);
            } else {
                self.dispatch::<InTeams, L>(inner);
                self.for_each_edge(&|edges| edges.dispatch::<Cached, L>(inner));
            }
        }
    }
}
