//! Hints to the memory system: prefetching, and stores that bypass the cache.

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64 as x86;
use core::mem::MaybeUninit;

use super::scratch::LINE;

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

/// Asks for `bytes` from `start`.
#[inline(always)]
pub(super) fn prefetch_run(start: *const u8, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE) {
        prefetch(start.wrapping_add(line * LINE));
    }
}

/// Whether an operation that touches `bytes` would push its own output out of the cache anyway.
pub(super) fn outgrows_cache(bytes: usize) -> bool {
    /// Nothing smaller is worth asking the processor about.
    const SMALL: usize = 2 << 20;
    /// A larger cache is shared by many cores, or is hardly faster than memory.
    const LARGE: usize = 32 << 20;
    static LAST_LEVEL: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(last_level_bytes);
    bytes > SMALL && LAST_LEVEL.is_some_and(|cache| bytes >= cache.min(LARGE) / 4 * 3)
}

/// The size of the largest cache, where [`stream`] can bypass it.
#[cfg(target_arch = "x86_64")]
fn last_level_bytes() -> Option<usize> {
    // Intel and AMD list their caches in the same form, under different leaves.
    let leaves = [(0, 4), (0x8000_0000, 0x8000_001d)];
    let listed = leaves.into_iter().filter(|&(range, leaf)| x86::__cpuid(range).eax >= leaf);
    let caches = listed.flat_map(|(_, leaf)| {
        let entries = (0..8).map(move |index| x86::__cpuid_count(leaf, index));
        entries.take_while(|cache| cache.eax & 0x1f != 0)
    });
    let sizes = caches.map(|cache| {
        let (ways, partitions) = (cache.ebx >> 22, (cache.ebx >> 12) & 0x3ff);
        let factors = [ways, partitions, cache.ebx & 0xfff, cache.ecx];
        factors.into_iter().fold(1, |size: usize, factor| size.saturating_mul(factor as usize + 1))
    });
    Some(sizes.max().unwrap_or(8 << 20))
}

#[cfg(not(target_arch = "x86_64"))]
fn last_level_bytes() -> Option<usize> {
    None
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

/// Copies `bytes`, and writes the whole cache lines among them straight to memory.
///
/// # Safety
/// As `copy_nonoverlapping`, and the bytes are initialised and hold no pointer. Nothing may touch
/// the written bytes again until this thread has dropped a [`StreamFence`].
#[inline(always)]
pub(super) unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize) {
    let head = (to.addr().wrapping_neg() % LINE).min(bytes);
    let lines = (bytes - head) / LINE;
    let done = head + lines * LINE;
    // SAFETY: the head, the lines and the tail partition the caller's bytes; the lines are aligned.
    unsafe {
        if head > 0 {
            to.copy_from_nonoverlapping(from, head);
        }
        for line in 0..lines {
            stream_line(to.add(head + line * LINE), from.add(head + line * LINE));
        }
        if done < bytes {
            to.add(done).copy_from_nonoverlapping(from.add(done), bytes - done);
        }
    }
}

/// The most bytes that a [`StreamBuffer`] takes at once.
pub(super) const STREAM_CHUNK: usize = 2048;

/// Streams output that is computed a chunk at a time. Where one chunk goes on from another, the
/// line that they share is streamed too.
#[repr(C, align(64))]
pub(super) struct StreamBuffer {
    /// Each byte lies at the same place within a line as it will in memory.
    bytes: MaybeUninit<[u8; STREAM_CHUNK + 2 * LINE]>,
    /// The `pending` bytes that belong before `end` wait in the buffer's first line.
    end: *mut u8,
    pending: usize,
}

impl StreamBuffer {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { bytes: MaybeUninit::uninit(), end: core::ptr::null_mut(), pending: 0 }
    }

    #[inline(always)]
    fn mirror(&mut self, address: *mut u8) -> *mut u8 {
        self.bytes.as_mut_ptr().cast::<u8>().wrapping_add(address.addr() % LINE)
    }

    /// Where to prepare a chunk that belongs at `to`.
    #[inline(always)]
    pub(super) fn room(&mut self, to: *mut u8) -> *mut u8 {
        if to != self.end {
            self.flush();
            self.end = to;
        }
        self.mirror(to)
    }

    /// Sends the chunk on its way. Its last bytes may wait until [`flush`](Self::flush).
    ///
    /// # Safety
    /// `bytes` were prepared, at most [`STREAM_CHUNK`]. Until the next flush they and their
    /// destination meet the needs of [`stream`].
    #[inline(always)]
    pub(super) unsafe fn commit(&mut self, bytes: usize) {
        let (start, waiting) = (self.end.wrapping_sub(self.pending), self.pending + bytes);
        self.end = self.end.wrapping_add(bytes);
        self.pending = waiting.min(self.end.addr() % LINE);
        let (from, ready) = (self.mirror(start), waiting - self.pending);
        if ready > 0 {
            // SAFETY: the ready bytes end with a line, and the buffer has one more after it.
            unsafe {
                stream(start, from, ready);
                from.sub(start.addr() % LINE).copy_from_nonoverlapping(from.add(ready), LINE);
            }
        }
    }

    #[inline(always)]
    pub(super) fn flush(&mut self) {
        if self.pending > 0 {
            let start = self.end.wrapping_sub(self.pending);
            // SAFETY: only `commit` leaves bytes pending, and its caller vouched for them.
            unsafe { start.copy_from_nonoverlapping(self.mirror(start), self.pending) }
            self.pending = 0;
        }
    }
}

/// # Safety
/// As [`stream`], for one line, at which `to` starts.
#[inline(always)]
unsafe fn stream_line(to: *mut u8, from: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE2, and the four vectors make up the caller's aligned line.
    unsafe {
        let (to, from) = (to.cast::<x86::__m128i>(), from.cast::<x86::__m128i>());
        for quarter in 0..4 {
            x86::_mm_stream_si128(to.add(quarter), from.add(quarter).read_unaligned());
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller's promise.
    unsafe {
        to.copy_from_nonoverlapping(from, LINE);
    }
}
