//! Writes the results of an inner loop past the cache, in whole lines.

use pulp::Simd;

use super::in_order::{InBursts, InOrder};
use super::mixed::InMixedTeams;
use super::rows::{Addresses, Cached, InnerLoop, Rows};
use super::teams::InTeams;
use crate::cpu::cache::{prefetch, stream_line};
use crate::cpu::plan::OUTPUT;
use crate::cpu::scratch::{Aligned, LINE};

/// The bytes that are computed before any of them is streamed. They fit in registers. Fewer halve
/// the speed if the output lies just above an input within its page, as it often does: a load then
/// waits for the slow store before it, whose address looks the same.
pub const BURST: usize = 4 * LINE;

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
    // With a run for each line, the compiler would unroll all but the simplest, and not vectorise them.
    // SAFETY: the caller's promise, and the run fills the buffer.
    unsafe {
        inner.run::<S>([results, at[1], at[2], at[3]], BYTES / L::SIZES[OUTPUT]);
        for line in 0..BYTES / LINE {
            stream_line(simd, at[OUTPUT].add(line * LINE), results.add(line * LINE));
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
            let mixes = const { L::IS_LIGHT } && self.suit_mixing();
            if mixes || !self.suit_order() {
                match mixes {
                    true => self.dispatch::<InMixedTeams, L>(inner),
                    false => self.dispatch::<InTeams<false>, L>(inner),
                }
                self.for_each_edge(&|edges| edges.dispatch::<Cached, L>(inner));
            } else if self.suit_bursts() {
                self.dispatch::<InBursts, L>(inner);
            } else {
                self.dispatch::<InOrder, L>(inner);
            }
        }
    }
}
