//! Hints to the memory system: prefetching, and stores that bypass the cache.
#![allow(dead_code)]

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64 as x86;

use pulp::{Arch, Simd};

use super::processor::{Family, is_intel, last_cache_bytes};
use super::scratch::LINE;
use super::simd::SimdLevel;

/// Asks for the line at `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE, and a prefetch accesses nothing.
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The runs that [`prefetch_early`] should go along side by side, as a team. Memory serves a few
/// streams faster than one, or than many.
pub(super) const STREAMS: usize = 8;

/// As [`prefetch`], for a line that is not due yet, and so should wait in the second cache.
#[inline(always)]
pub(super) fn prefetch_early(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE, and a prefetch accesses nothing.
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Whether fetching a whole tile early, between streamed stores, saves more than it slows them down.
pub(super) fn gains_from_lookahead() -> bool {
    cfg!(target_arch = "x86_64")
        && !Family::FirstZen.is_present()
        && !Family::SkylakeServer.is_present()
}

/// Whether short streamed rows should take turns. On Zen 3 that takes up to a third longer.
#[inline]
pub(super) fn gains_from_bands() -> bool {
    Family::FirstZen.is_present()
}

/// Whether streamed lines may each go to another page, with no loss of speed. On Zen 3 that halves it.
#[cfg(target_arch = "x86_64")]
pub(super) fn gains_from_scattering() -> bool {
    Family::SkylakeServer.is_present()
}

/// Whether a tile that one input is read across should fill a quarter of a second cache of 1 MiB.
pub(super) fn gains_from_large_tiles() -> bool {
    Family::SkylakeServer.is_present()
}

/// Whether half of a streamed output should go through the cache.
#[inline(always)]
pub(super) fn gains_from_mixing(arch: Arch) -> bool {
    Family::SkylakeServer.is_present() && SimdLevel::of(arch) == SimdLevel::Avx512
}

/// As [`prefetch`], for a line that should leave the caches as they were once it has been read.
#[inline(always)]
fn prefetch_once(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE, and a prefetch accesses nothing.
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_NTA }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for `bytes` from `start`.
#[inline(always)]
pub(super) fn prefetch_run(start: *const u8, bytes: usize) {
    (0..bytes.div_ceil(LINE)).for_each(|line| prefetch(start.wrapping_add(line * LINE)));
}

/// How an input gets to the processor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    /// Unaided. It stays in the caches, where a later operation may find it.
    Plain,
    /// Asked for ahead, and passing through the caches, which is faster if it comes from memory.
    Once,
    /// Asked for ahead, and staying in the caches.
    Keep,
}

impl Fetch {
    /// How many bytes ahead a contiguous input is asked for.
    pub const AHEAD: usize = 512;

    /// What suits inputs of so many bytes, by the nearest cache that could hold them.
    pub fn for_reading(bytes: usize) -> Self {
        match last_level(bytes) {
            // On Intel's, a line that is asked for once comes more slowly than one that is not asked for.
            Some(cache) if bytes > cache && !is_intel() => Self::Once,
            Some(_) => Self::Keep,
            None => Self::Plain,
        }
    }

    /// What suits the only stream that is being read. From the cache, it needs help only on Intel's.
    #[inline(always)]
    pub fn alone(self) -> Self {
        if self == Self::Keep && !is_intel() { Self::Plain } else { self }
    }

    /// Announces `bytes` from `start`, which need not be valid.
    #[inline(always)]
    pub fn run(self, start: *const u8, bytes: usize) {
        if self == Self::Plain {
            return;
        }
        let lines = (0..bytes.div_ceil(LINE)).map(|line| start.wrapping_add(line * LINE));
        if self == Self::Once { lines.for_each(prefetch_once) } else { lines.for_each(prefetch) }
    }

    /// Announces as many bytes as `values` has, `distance` bytes further on.
    #[inline(always)]
    pub fn beyond<T>(self, values: &[T], distance: isize) {
        self.run(values.as_ptr().cast::<u8>().wrapping_offset(distance), size_of_val(values));
    }
}

/// Whether inputs of so many `bytes` must come from memory.
pub(super) fn exceeds_cache(bytes: usize) -> bool {
    last_level(bytes).is_some_and(|cache| bytes > cache)
}

/// Whether an operation that touches `bytes` would push its own output out of the cache anyway.
pub(super) fn outgrows_cache(bytes: usize) -> bool {
    last_level(bytes).is_some_and(|cache| bytes >= cache / 4 * 3)
}

/// Whether `bytes` are likely to be pushed out of the last cache in part, as other cores use it too.
pub(super) fn outgrows_share(bytes: usize) -> bool {
    last_level(bytes).is_some_and(|cache| bytes >= cache / 4)
}

/// Whether `bytes` are known to fit a core's share of the caches.
pub(super) fn fits_share(bytes: usize) -> bool {
    last_level(bytes).map_or(bytes <= ANY_CACHE, |_| !outgrows_share(bytes))
}

/// The sets of the first cache, each of which holds eight lines or more.
pub(super) const SETS: usize = 64;

/// The lines of a column that fit a set of the first cache, beside those of another operand.
pub(super) const FREE_WAYS: usize = 6;

/// Over how many of the [`SETS`] a column is spread, if its rows are `pitch` bytes apart. Near a
/// simple fraction of a page, that is as few as at the fraction itself.
pub(super) fn sets_at_pitch(pitch: usize) -> usize {
    /// Columns that are spread wider than this suffer only from powers of two.
    const FEW_SETS: usize = 8;
    let exact = SETS >> pitch.trailing_zeros().saturating_sub(LINE.ilog2()).min(SETS.ilog2());
    // Rows that lie `sets` apart then stay within a line of each other, for a set's worth of them.
    let comes_round = |&sets: &usize| {
        let drift = pitch.wrapping_mul(sets) % (SETS * LINE);
        drift.min(SETS * LINE - drift) * FREE_WAYS < LINE
    };
    (1..=FEW_SETS).find(comes_round).filter(|_| pitch >= LINE).unwrap_or(exact)
}

#[cfg(test)]
std::thread_local! {
    /// Lets small tests take the paths of large work.
    pub(super) static HAS_NO_CACHE: core::cell::Cell<bool> = const { core::cell::Cell::new(false) };
}

/// The bytes that fit in any last cache.
const ANY_CACHE: usize = 2 << 20;

/// The last cache, if its size is known and matters to so many `bytes`.
fn last_level(bytes: usize) -> Option<usize> {
    /// A larger cache is shared by many cores, or is hardly faster than memory.
    const LARGE: usize = 32 << 20;
    #[cfg(test)]
    if HAS_NO_CACHE.get() {
        return Some(0);
    }
    if bytes <= ANY_CACHE { None } else { last_cache_bytes().map(|cache| cache.min(LARGE)) }
}

/// Orders this thread's streamed stores before whatever follows, when dropped.
pub(super) struct StreamFence;

impl Drop for StreamFence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: x86-64 has SSE.
        unsafe {
            x86::_mm_sfence();
        }
    }
}

/// The fewest bytes that can be streamed.
pub(super) const UNIT: usize = 16;

/// Copies a [`UNIT`] straight to memory. That is quick if the rest of its line follows at once.
///
/// # Safety
/// As `copy_nonoverlapping`. `to` is aligned to the unit, and the bytes are initialised and hold no
/// pointer. Nothing may touch the written bytes again until this thread has dropped a [`StreamFence`].
#[inline(always)]
pub(super) unsafe fn stream_unit(to: *mut u8, from: *const u8) {
    // SAFETY: the caller's promise, and x86-64 has SSE2.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        x86::_mm_stream_si128(to.cast(), from.cast::<x86::__m128i>().read_unaligned());
        #[cfg(not(target_arch = "x86_64"))]
        to.copy_from_nonoverlapping(from, UNIT);
    }
}

/// # Safety
/// As [`stream_unit`], for a line. The level is one that `simd::dispatch` chooses.
#[inline(always)]
pub(super) unsafe fn stream_line<S: Simd>(_: S, to: *mut u8, from: *const u8) {
    // SAFETY: the vectors make up the caller's line, and such a level has those of its own width.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if const { size_of::<S::u8s>() == LINE } {
            return x86::_mm512_stream_si512(to.cast(), x86::_mm512_loadu_si512(from.cast()));
        } else if const { size_of::<S::u8s>() == LINE / 2 } {
            for half in [0, LINE / 2] {
                let vector = x86::_mm256_loadu_si256(from.add(half).cast());
                x86::_mm256_stream_si256(to.add(half).cast(), vector);
            }
            return;
        }
        for unit in 0..LINE / UNIT {
            stream_unit(to.add(unit * UNIT), from.add(unit * UNIT));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pitch_near_a_fraction_of_a_page_has_as_few_sets() {
        let pitches = [4, 64, 256, 2048, 2052, 2728, 2000, 4092, 4096, 4100, 4160, 12_544];
        assert_eq!(pitches.map(sets_at_pitch), [64, 64, 16, 2, 2, 3, 64, 1, 1, 1, 64, 16]);
    }
}
