//! The tile sizes that suit a chip.

use core::iter::successors;

use super::Chip;
use crate::isa::{ElementType, Memory, Tiling};
use crate::npu::memory::BAND;

/// Smaller tiles must promise to be this much quicker, since the promise is rough.
const WORTHWHILE: f64 = 0.8;

impl Chip {
    /// The largest double-buffered tiles, up to 256 × 256, that the memories hold.
    pub(in crate::npu) fn tiling(&self, element: ElementType) -> Tiling {
        let fits =
            |m, n| m * n * 4 <= self.capacity(Memory::L0C) && self.depths(element, m, n).0 > 0;
        let (mut m, mut n) = (256, 256);
        while n > BAND && !fits(m, n) {
            if m == n { m /= 2 } else { n /= 2 }
        }
        self.tiles_of(element, m, n)
    }

    /// The largest tiles that no smaller ones beat by much, for `[products, m, k, n]`.
    pub(in crate::npu) fn tiling_for(
        &self,
        element: ElementType,
        sizes @ [_, m, _, n]: [usize; 4],
    ) -> Tiling {
        let largest = self.tiling(element);
        let sides = |most: usize, size: usize| {
            let first = most.min(size.checked_next_power_of_two().unwrap_or(most).max(BAND));
            successors(Some(first), |&side| (side > BAND.max(element.c0())).then_some(side / 2))
        };
        let candidates =
            sides(largest.m, m).flat_map(|high| sides(largest.n, n).map(move |wide| [high, wide]));
        let timed = candidates.map(|tile| (tile, self.rough_cycles(element, sizes, tile)));
        let least = timed.clone().map(|(_, cycles)| cycles).fold(f64::INFINITY, f64::min);
        let good = timed.filter(|&(_, cycles)| WORTHWHILE * cycles <= least).map(|(tile, _)| tile);
        let [high, wide] =
            good.max_by_key(|&[high, wide]| high * wide).unwrap_or([largest.m, largest.n]);
        Tiling { m: high.min(m), n: wide.min(n), ..self.tiles_of(element, high, wide) }
    }

    /// Tiles of `m × n`, as deep as the memories allow.
    fn tiles_of(&self, element: ElementType, m: usize, n: usize) -> Tiling {
        let (l0_k, l1_k) = self.depths(element, m, n);
        let k = l0_k.clamp(depth_step(element), 1024);
        Tiling { l1_k: k * (l1_k / k).clamp(1, 2), ..Tiling::new(m, n, k) }
    }

    /// The deepest slabs of which two fit both L0 and L1, and L1 alone.
    fn depths(&self, element: ElementType, m: usize, n: usize) -> (usize, usize) {
        let step = depth_step(element);
        let depth_in = |memory, lines: usize| {
            self.capacity(memory) / (2 * lines) * 8 / element.bits() / step * step
        };
        // A quarter of L1 stays free for scales, bias and quantisation words.
        let l1_k = depth_in(Memory::L1, (m + n) * 4 / 3);
        (depth_in(Memory::L0A, m).min(depth_in(Memory::L0B, n)).min(l1_k), l1_k)
    }

    /// The time of the busiest core, which is bound by its loads or by its cube.
    fn rough_cycles(
        &self,
        element: ElementType,
        [products, m, k, n]: [usize; 4],
        [high, wide]: [usize; 2],
    ) -> f64 {
        let tiles = products as f64 * m.div_ceil(high) as f64 * n.div_ceil(wide) as f64;
        let (high, wide, k) = (high.min(m), wide.min(n), k as f64);
        let bytes = |elements: usize| (elements * element.bits()).div_ceil(8);
        // The rows of the right operand may be shorter than the pieces that a copy moves.
        let loaded =
            k * (bytes(high) + bytes(wide).next_multiple_of(self.global.piece_bytes)) as f64;
        let load = loaded / self.routes.get(&(Memory::Global, Memory::L1)).copied().unwrap_or(1.0);
        let depth = self.matrix_depths.get(&element).copied().unwrap_or(1);
        let cube = (high.div_ceil(BAND) * wide.div_ceil(BAND)) as f64 * k / depth as f64;
        let cores = self.cores as f64;
        let start = self.launch_overhead.as_secs_f64() * self.clock_hz * (tiles / cores).min(1.0);
        start + 2.0 * self.latencies.global_copy + (tiles / cores).ceil() * load.max(cube)
    }
}

/// Block scales cover the inner extent in steps of 64, and only types of a byte or less have them.
fn depth_step(element: ElementType) -> usize {
    if element.bits() <= 8 { 64 } else { 16 }
}
