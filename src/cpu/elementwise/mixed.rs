//! Streams half of a team, and writes the other half through the cache.
//!
//! A streamed line holds one of the first cache's few buffers all the way to memory. Where that is
//! what limits a core, the second cache can bring in the other half's lines meanwhile.

use pulp::Simd;

use super::rows::{Addresses, InnerLoop, Rows, Way, advanced};
use super::stream::{BURST, write_lines};
use super::teams::{InTeams, can_go_abreast};
use crate::cpu::cache::prefetch_run;
use crate::cpu::plan::OUTPUT;

/// The bytes of output by which every operand is asked for early.
const AHEAD: usize = 2 * BURST;

/// As [`InTeams`], for loops and levels that [`can_go_abreast`]. The others get no copy of it.
pub(super) struct InMixedTeams;

impl Way for InMixedTeams {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        if const { can_go_abreast::<S, L>() } {
            // SAFETY: the caller's promise.
            unsafe { InTeams::<true>::run(rows, simd, inner) }
        } else {
            unreachable!("only light loops mix, and only with AVX-512");
        }
    }
}

/// Writes a burst of each of two members.
///
/// # Safety
/// As [`write_lines`], for both.
#[inline(always)]
pub(super) unsafe fn write_pair<S: Simd, L: InnerLoop>(
    simd: S,
    inner: &L,
    streamed: Addresses,
    cached: Addresses,
) {
    let length = BURST / L::SIZES[OUTPUT];
    let announce = |at: Addresses, operand: usize| {
        let later = advanced::<L>(at, AHEAD / L::SIZES[OUTPUT]);
        prefetch_run(later[operand], length * L::SIZES[operand]);
    };
    // The compiler would not unroll a loop over the operands.
    let announce_inputs = |at| [announce(at, 1), announce(at, 2), announce(at, 3)];
    announce_inputs(streamed);
    // SAFETY: the caller's promise.
    unsafe { write_lines::<S, L, BURST>(simd, inner, streamed) };
    announce_inputs(cached);
    announce(cached, OUTPUT);
    // SAFETY: as above.
    unsafe { inner.run::<S>(cached, length) }
}
