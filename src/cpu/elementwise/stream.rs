//! Writes the results of an inner loop past the cache, in whole lines.

use pulp::Simd;

use super::rows::{Addresses, Aligned, InnerLoop, Rows, each};
use crate::cpu::cache::{Fetch, prefetch, stream_line};
use crate::cpu::plan::{INPUT, OPERANDS, OUTPUT};
use crate::cpu::scratch::LINE;

/// How many rows ahead the partly written lines of the output are fetched.
const ROWS_AHEAD: usize = 4;
/// The bytes that are computed before any of them is streamed. They fit in registers. Fewer halve
/// the speed if the output lies just above an input within its page, as it often does: a load then
/// waits for the slow store before it, whose address looks the same.
pub const BURST: usize = 4 * LINE;

/// The bytes of one row that are streamed before the next row has its turn.
const TURN: usize = 2 * BURST;
/// The most streams that are read from memory side by side. It serves several faster than one.
const STREAMS: usize = 4;
/// Fetching along a row of no more bytes gains too little.
const SHORT_ROW: usize = 4 * Fetch::AHEAD;

/// Whole cache lines of a row of the output, and where each operand has their first element.
struct Lines {
    start: Addresses,
    bytes: usize,
}

impl Lines {
    const NONE: Self = Self { start: [core::ptr::null_mut(); OPERANDS], bytes: 0 };
}

/// The bytes from `address` to the next start of a line.
#[inline(always)]
fn to_line(address: *mut u8) -> usize {
    address.addr().wrapping_neg() % LINE
}

/// The addresses `elements` further on.
#[inline(always)]
fn advanced<L: InnerLoop>(addresses: Addresses, elements: usize) -> Addresses {
    each::<L>(addresses, |operand, at| at.wrapping_add(elements * L::SIZES[operand]))
}

/// The unsafe methods need the type's invariants to hold, with `streams` set.
impl Rows {
    /// A long single row as several, which are then streamed side by side, and what is left of it.
    pub fn split(&self) -> Option<[Self; 2]> {
        let is_alone = self.streams && self.count == 1 && self.writes_edges == [true; 2];
        (is_alone && self.length / (8 * STREAMS) >= self.chunk).then(|| {
            let part = self.length / STREAMS / self.chunk * self.chunk;
            let pitches = self.steps.map(|step| (part * step) as isize);
            let (starts, length) = (self.chunk_at(0, STREAMS * part), self.length - STREAMS * part);
            [
                Self { pitches, length: part, count: STREAMS, ..*self },
                Self { starts, length, ..*self },
            ]
        })
    }

    /// Runs `inner` on every element.
    #[inline(always)]
    pub(super) unsafe fn stream<S: Simd, L: InnerLoop>(&self, simd: S, inner: &L) {
        let ahead = [0, self.ahead(1), self.ahead(2), self.ahead(3)];
        let row_bytes = self.length * L::SIZES[OUTPUT];
        let bounds = self.starts[OUTPUT].addr() | self.pitches[OUTPUT] as usize | row_bytes;
        let has_edges = self.writes_edges.contains(&true) && !bounds.is_multiple_of(LINE);
        let far_inputs = self.fetches.iter().filter(|&&fetch| fetch == Fetch::Once).count();
        let repeats = (INPUT..OPERANDS).any(|k| L::SIZES[k] > 0 && self.steps[k] == 0);
        // SAFETY: the caller's promise.
        unsafe {
            if L::IS_LIGHT && !repeats && (far_inputs == 0 || row_bytes <= SHORT_ROW) {
                self.stream_in_order(simd, inner, ahead, has_edges);
            } else {
                let at_once = STREAMS / far_inputs.max(1);
                self.stream_in_turns(simd, inner, ahead, has_edges, at_once);
            }
        }
    }

    /// Row after row, with no operand that repeats. A short row may be on a page of its own, and
    /// the fewer instructions it takes, the more of those pages are looked up at once.
    #[inline(always)]
    unsafe fn stream_in_order<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        ahead: [isize; OPERANDS],
        has_edges: bool,
    ) {
        let mut at = self.starts;
        for row in 0..self.count {
            let Lines { start, bytes } = self.whole_lines::<L>(at);
            // SAFETY: these lines lie in the row, which exists.
            unsafe {
                self.stream_lines(simd, inner, start, bytes, ahead);
                if has_edges {
                    self.write_edges::<S, L>(inner, row);
                }
            }
            at = self.next_row::<L>(at);
        }
    }

    /// Takes turns among so many distant rows, which are at most [`STREAMS`].
    #[inline(always)]
    unsafe fn stream_in_turns<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        ahead: [isize; OPERANDS],
        has_edges: bool,
        at_once: usize,
    ) {
        let (size, gap) = (L::SIZES[OUTPUT], self.count.div_ceil(at_once));
        let chunk_bytes = self.chunk * size;
        let mut rows = [Lines::NONE; STREAMS];
        for first in 0..gap {
            let (mut count, mut longest) = (0, 0);
            while first + count * gap < self.count {
                rows[count] = self.whole_lines::<L>(self.chunk_at(first + count * gap, 0));
                (longest, count) = (rows[count].bytes.max(longest), count + 1);
            }
            // Bytes of the output: from the first whole line, and since the chunk began.
            let (mut done, mut within) = (0, 0);
            while done < longest {
                let turn = TURN.min(chunk_bytes - within);
                let offset = |k: usize| if self.steps[k] == 0 { within } else { done } / size;
                for row in &rows[..count] {
                    let at = each::<L>(row.start, |k, at| at.wrapping_add(offset(k) * L::SIZES[k]));
                    let bytes = turn.min(row.bytes.saturating_sub(done));
                    // SAFETY: these lines lie in the row. They end less than a line past a chunk,
                    // which (2) allows for.
                    unsafe { self.stream_lines(simd, inner, at, bytes, ahead) };
                }
                done += turn;
                within = if within + turn < chunk_bytes { within + turn } else { 0 };
            }
            for row in 0..if has_edges { count } else { 0 } {
                // SAFETY: the row exists.
                unsafe { self.write_edges::<S, L>(inner, first + row * gap) };
            }
        }
    }

    #[inline(always)]
    fn whole_lines<L: InnerLoop>(&self, start: Addresses) -> Lines {
        let (size, head) = (L::SIZES[OUTPUT], to_line(start[OUTPUT]));
        let bytes = (self.length * size).saturating_sub(head) / LINE * LINE;
        Lines { start: advanced::<L>(start, head / size), bytes }
    }

    /// How far ahead to fetch an input: along its row, unless that is short and the next is elsewhere.
    #[inline]
    fn ahead(&self, input: usize) -> isize {
        let (bytes, pitch) = (self.length * self.steps[input], self.pitches[input]);
        if self.count > 1 && (1..=SHORT_ROW).contains(&bytes) && pitch != bytes as isize {
            return pitch.wrapping_mul(SHORT_ROW.div_ceil(bytes) as isize);
        }
        Fetch::AHEAD as isize
    }

    /// Streams `left` bytes of the output, which are whole lines that every operand has elements for.
    #[inline(always)]
    unsafe fn stream_lines<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        mut at: Addresses,
        left: usize,
        ahead: [isize; OPERANDS],
    ) {
        // SAFETY: the bursts and the rest make up the caller's lines.
        unsafe {
            for _ in 0..left / BURST {
                self.stream_burst(simd, inner, at, BURST, ahead);
                at = advanced::<L>(at, BURST / L::SIZES[OUTPUT]);
            }
            if !left.is_multiple_of(BURST) {
                self.stream_burst(simd, inner, at, left % BURST / LINE * LINE, ahead);
            }
        }
    }

    /// As [`stream_lines`](Self::stream_lines), for at most [`BURST`] bytes.
    #[inline(always)]
    unsafe fn stream_burst<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        at: Addresses,
        bytes: usize,
        ahead: [isize; OPERANDS],
    ) {
        let length = bytes / L::SIZES[OUTPUT];
        for input in INPUT..OPERANDS {
            let later = at[input].wrapping_offset(ahead[input]);
            self.fetches[input].run(later, length * L::SIZES[input]);
        }
        let mut buffer = Aligned::<[u8; BURST]>::new();
        let results = buffer.start();
        // SAFETY: the caller's promise. The lines fit the buffer, and by (3) they may be streamed.
        unsafe {
            let into_buffer = [results, at[1], at[2], at[3]];
            if L::IS_LIGHT {
                let per_line = LINE / L::SIZES[OUTPUT];
                for line in 0..bytes / LINE {
                    inner.run::<S>(advanced::<L>(into_buffer, line * per_line), per_line);
                }
            } else {
                inner.run::<S>(into_buffer, length);
            }
            for line in 0..bytes / LINE {
                stream_line(simd, at[OUTPUT].add(line * LINE), results.add(line * LINE));
            }
        }
    }

    /// Writes what a row has before and after its whole lines.
    #[inline(always)]
    unsafe fn write_edges<S: Simd, L: InnerLoop>(&self, inner: &L, row: usize) {
        let (size, per_line) = (L::SIZES[OUTPUT], LINE / L::SIZES[OUTPUT]);
        let head = (to_line(self.chunk_at(row, 0)[OUTPUT]) / size).min(self.length);
        for side in usize::from(!self.writes_edges[0])..1 + usize::from(self.writes_edges[1]) {
            let length = if side == 0 { head } else { self.length - head } % per_line;
            let column = if side == 0 { 0 } else { self.length - length };
            let within = column % self.chunk;
            let at = advanced::<L>(self.chunk_at(row, column - within), within);
            // A line that is only partly written has to be read first.
            let ahead = self.pitches[OUTPUT].wrapping_mul(ROWS_AHEAD as isize);
            if length > 0 {
                prefetch(at[OUTPUT].wrapping_offset(ahead));
                // SAFETY: an edge lies in the row, starts in a chunk and is shorter than a line.
                unsafe { inner.run::<S>(at, length) };
            }
        }
    }
}
