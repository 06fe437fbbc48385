//! Streams neighbouring rows from the first to the last.
//!
//! Every instruction counts here. The processor looks only so far ahead, and the more rows it finds
//! there, the more of their pages and lines it waits for at once.

use pulp::Simd;

use super::rows::{InnerLoop, Rows, Way, advanced, each};
use super::stream::{BURST, write_lines};
use crate::cpu::cache::{Fetch, gains_from_bands, prefetch};
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::scratch::{LINE, to_line};

/// The output of a short row, at most. Far inputs are asked for about so many such bytes early.
const SHORT_ROW_BYTES: usize = 3072;
/// The rows of a band.
const BAND: usize = 8;

/// Rows that [suit it](Rows::suit_order), with their edges, one after another.
pub(super) struct InOrder;

impl Way for InOrder {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        let (size, lines, mut lookahead) = (L::SIZES[OUTPUT], rows.lines(), rows.lookahead);
        let (bursts, rest) = (lines / (BURST / LINE), lines % (BURST / LINE));
        let below = SHORT_ROW_BYTES.div_ceil(lines.max(1) * LINE) as isize;
        let distances = rows.pitches.map(|pitch| pitch.wrapping_mul(below));
        let ahead = |at| each::<L>(at, |operand, at| at.wrapping_offset(distances[operand]));
        let (mut row, sides) = (rows.starts, rows.sides_with_edges());
        for _ in 0..rows.count {
            // Edges cost least now, while their pages are open.
            for side in sides.clone() {
                let columns = rows.edge(side, row[OUTPUT], size);
                let end = advanced::<L>(ahead(row), side * rows.length.saturating_sub(1));
                (0..OPERANDS).filter(|&it| rows.is_far(it)).for_each(|it| prefetch(end[it]));
                // SAFETY: an edge lies in its row.
                unsafe { inner.run::<S>(advanced::<L>(row, columns.start), columns.len()) };
            }
            let mut at = advanced::<L>(row, to_line(row[OUTPUT]) / size);
            for _ in 0..bursts {
                rows.announce::<L, BURST>(ahead(at));
                lookahead.step();
                // SAFETY: every row has so many whole lines.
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

/// Rows that [suit it](Rows::suit_bursts). It has fewer values than [`InOrder`] to keep on the
/// stack, where each store takes the place of a streamed one in the processor's queue.
pub(super) struct InBursts;

impl Way for InBursts {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        if gains_from_bands() {
            // SAFETY: the caller's promise.
            return unsafe { in_bands(rows, simd, inner) };
        }
        let (size, mut lookahead) = (L::SIZES[OUTPUT], rows.lookahead);
        let (mut row, bursts) = (rows.starts, rows.lines() / (BURST / LINE));
        for _ in 0..rows.count {
            let mut at = advanced::<L>(row, to_line(row[OUTPUT]) / size);
            for _ in 0..bursts {
                lookahead.step();
                // SAFETY: every row has so many bursts.
                unsafe { write_lines::<S, L, BURST>(simd, inner, at) };
                at = advanced::<L>(at, BURST / size);
            }
            row = rows.next_row::<L>(row);
        }
    }
}

/// As [`InBursts`], in bands whose rows take turns. Their pages are then looked up together.
///
/// # Safety
/// As [`Way::run`].
#[inline(always)]
unsafe fn in_bands<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
    let (size, mut lookahead) = (L::SIZES[OUTPUT], rows.lookahead);
    let bursts = rows.lines() / (BURST / LINE);
    for first in (0..rows.count).step_by(BAND) {
        let mut top = rows.chunk_at(first, 0);
        for _ in 0..bursts {
            let mut row = top;
            for _ in 0..BAND.min(rows.count - first) {
                lookahead.step();
                let at = advanced::<L>(row, to_line(row[OUTPUT]) / size);
                // SAFETY: the row exists, and every row has so many bursts.
                unsafe { write_lines::<S, L, BURST>(simd, inner, at) };
                row = rows.next_row::<L>(row);
            }
            top = advanced::<L>(top, BURST / size);
        }
    }
}

impl Rows<'_> {
    /// The whole lines of the first row's output.
    #[inline(always)]
    fn lines(&self) -> usize {
        self.row_bytes().saturating_sub(to_line(self.starts[OUTPUT])) / LINE
    }

    #[inline(always)]
    fn row_bytes(&self) -> usize {
        self.length * self.sizes[OUTPUT]
    }

    /// Whether they are short because they were cut for a staged tile.
    #[inline]
    fn are_cut_short(&self) -> bool {
        self.writes_edges != [true; 2] && self.row_bytes() <= SHORT_ROW_BYTES
    }

    /// Whether each row has equally many whole lines, there are no seams, no operand repeats, and
    /// a team would gain nothing.
    #[inline]
    pub(super) fn suit_order(&self) -> bool {
        let head = to_line(self.starts[OUTPUT]);
        let grain = if self.count == 1 { LINE } else { LINE / self.period() };
        let [shortest, longest] = [head % grain, head % grain + LINE - grain];
        let lines_after = |head: usize| self.row_bytes().saturating_sub(head) / LINE;
        lines_after(shortest) == lines_after(longest)
            && !(self.has_seams() && self.count > 1 && longest > 0)
            && self.steps == self.sizes
            && (self.are_cut_short() || self.fetches == [Fetch::Plain; OPERANDS])
    }

    /// Whether rows that suit order are whole bursts, with no edges to write and no far inputs.
    #[inline]
    pub(super) fn suit_bursts(&self) -> bool {
        self.are_cut_short()
            && self.lines().is_multiple_of(BURST / LINE)
            && self.sides_with_edges().is_empty()
            && self.fetches == [Fetch::Plain; OPERANDS]
    }
}
