//! What the processor says of itself. Only speed may depend on it.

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
