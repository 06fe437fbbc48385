//! The tile sizes that suit a processor's caches.

use crate::compute::mma::THIN;
use crate::isa::{Memory, Tiling};

/// Nothing overflows here; these sizes keep a kernel's tiles in L2.
pub(super) fn memory_bytes(memory: Memory) -> usize {
    match memory {
        Memory::Global => usize::MAX,
        Memory::L1 | Memory::L0A | Memory::L0B | Memory::L0C => 2 << 20,
        _ => 512 << 10,
    }
}

/// It must not depend on the number of threads, as the order of a sum may depend on the tile. Nothing overlaps, so a
/// second buffer would only take cache.
pub(super) fn tiling(sizes: Option<[usize; 4]>) -> Tiling {
    /// Whole register blocks, and whole fractals of any type. Packing the right operand costs about three rows.
    const ROWS: usize = 576;
    /// Tiles are cut until there are so many, to give each thread some.
    const TILES: usize = 8;

    let single = |m, n, k| Tiling { l1_depth: 1, l0_depth: 1, ..Tiling::new(m, n, k) };
    let Some([products, m, k, n]) = sizes else { return single(ROWS, 256, 256) };
    let even = |size: usize, most: usize| {
        size.div_ceil(size.div_ceil(most)).next_multiple_of(16).min(size)
    };
    if m.min(n) <= THIN {
        // Long lines stream well, whichever way the wide operand lies.
        let lines = (m.max(n) / 4).clamp(256, 1024);
        return single(even(m, lines), even(n, lines), even(k, 4096));
    }
    let tiles = |high: usize, wide: usize| {
        products.saturating_mul(m.div_ceil(high)).saturating_mul(n.div_ceil(wide))
    };
    let (high, wide) = [(ROWS, 256), (ROWS, 128)]
        .into_iter()
        .find(|&(high, wide)| tiles(high, wide) >= TILES)
        .unwrap_or((ROWS / 2, 128));
    single(even(m, high), even(n, wide), even(k, 1024))
}
