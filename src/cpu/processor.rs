//! What the processor says of itself. Only speed may depend on it.
#![allow(dead_code)]

use std::sync::LazyLock;

/// The constants that differ between processors.
#[derive(Clone, Copy, Debug)]
pub(super) struct Processor {
    /// The part of the last cache that one operation can count on, where stores can bypass it.
    pub last_cache_bytes: Option<usize>,
    /// The most bytes that an operand has in a staged tile, which must stay in L2 while others pass through.
    pub tile_bytes: usize,
}

impl Processor {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Processor> = LazyLock::new(Processor::detect);
        &CURRENT
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Self {
        Self { last_cache_bytes: None, tile_bytes: 160 << 10 }
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        let caches = || raw_cpuid::CpuId::new().get_cache_parameters().into_iter().flatten();
        let bytes = |cache: raw_cpuid::CacheParameter| {
            let line = cache.coherency_line_size() * cache.physical_line_partitions();
            line.saturating_mul(cache.associativity()).saturating_mul(cache.sets())
        };
        let l2 = caches().find(|cache| cache.level() == 2).map_or(0, bytes);
        Self {
            // A larger cache is shared by many cores, or is hardly faster than memory.
            last_cache_bytes: Some(
                caches().map(bytes).max().unwrap_or(8 << 20).clamp(2 << 20, 32 << 20),
            ),
            tile_bytes: (l2 / 4).clamp(160 << 10, 256 << 10),
        }
    }

    /// Whether an operation that touches `bytes` should write past the cache, as its output would not stay there. That
    /// starts earlier if its stores `jump` about, since nothing prefetches the lines that they miss.
    pub fn should_stream(&self, bytes: usize, jump: bool) -> bool {
        self.last_cache_bytes.is_some_and(|cache| bytes >= cache / 4 * if jump { 1 } else { 3 })
    }
}

/// The families of processors that call for different code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    /// Later Zens, for which the defaults are chosen, and all that are unknown.
    Other,
    /// It runs each 256-bit instruction as two halves.
    FirstZen,
    /// Its last cache is far away, and its prefetcher for the first cache does not look far ahead.
    Intel,
    /// Intel's Skylake, Cascade Lake and Cooper Lake servers. A core has few lines under way at a
    /// time, and a streamed one takes as long alone as it does among its neighbours.
    SkylakeServer,
}

#[cfg(test)]
std::thread_local! {
    /// Lets tests take the paths of any family.
    pub(super) static PRETENDED: core::cell::Cell<Option<Family>> = const { core::cell::Cell::new(None) };
}

static FAMILY: LazyLock<Family> = LazyLock::new(ask::family);

impl Family {
    /// Whether this is the processor's family.
    #[inline(always)]
    pub fn is_present(self) -> bool {
        #[cfg(test)]
        if let Some(family) = PRETENDED.get() {
            return family == self;
        }
        cfg!(target_arch = "x86_64") && *FAMILY == self
    }
}

#[inline(always)]
pub(super) fn is_intel() -> bool {
    Family::Intel.is_present() || Family::SkylakeServer.is_present()
}

/// The size of the largest cache, which is known only on x86-64.
pub(super) fn last_cache_bytes() -> Option<usize> {
    static BYTES: LazyLock<Option<usize>> = LazyLock::new(ask::last_cache_bytes);
    *BYTES
}

#[cfg(target_arch = "x86_64")]
mod ask {
    use core::arch::x86_64::{__cpuid, __cpuid_count, CpuidResult};

    use super::Family;

    pub fn family() -> Family {
        /// AMD's leaf of tuning hints, whose lowest bit stands for 128-bit units.
        const HINTS: u32 = 0x8000_001a;
        /// The bits of the signature that give the family and the model, and those of 6 and 0x55.
        const MODEL: u32 = 0x0fff_0ff0;
        const SKYLAKE_SERVER: u32 = 0x0005_0650;
        let CpuidResult { ebx, edx, ecx, .. } = __cpuid(0);
        if [ebx, edx, ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel" {
            if __cpuid(1).eax & MODEL == SKYLAKE_SERVER {
                Family::SkylakeServer
            } else {
                Family::Intel
            }
        } else if __cpuid(0x8000_0000).eax >= HINTS && __cpuid(HINTS).eax & 1 == 1 {
            Family::FirstZen
        } else {
            Family::Other
        }
    }

    pub fn last_cache_bytes() -> Option<usize> {
        // Intel and AMD list their caches in the same form, under different leaves.
        let leaves = [(0, 4), (0x8000_0000, 0x8000_001d)];
        let listed = leaves.into_iter().filter(|&(range, leaf)| __cpuid(range).eax >= leaf);
        let all = listed.flat_map(|(_, leaf)| {
            let entries = (0..8).map(move |index| __cpuid_count(leaf, index));
            entries.take_while(|cache| cache.eax & 0x1f != 0)
        });
        Some(all.map(bytes).max().unwrap_or(8 << 20))
    }

    fn bytes(cache: CpuidResult) -> usize {
        let (ways, partitions) = (cache.ebx >> 22, (cache.ebx >> 12) & 0x3ff);
        let factors = [ways, partitions, cache.ebx & 0xfff, cache.ecx];
        factors.into_iter().fold(1, |size: usize, factor| size.saturating_mul(factor as usize + 1))
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod ask {
    use super::Family;

    pub fn family() -> Family {
        Family::Other
    }

    pub fn last_cache_bytes() -> Option<usize> {
        None
    }
}
