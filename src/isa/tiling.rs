//! How a matrix product is cut up.

use super::{Call, KernelError, Misuse};

/// The tile sizes and ring depths of a matrix kernel.
///
/// For a product of `m × k` and `k × n`, a core takes a *block* of the output at a time, and computes it one *tile* at
/// a time. Operands reach L1 in slabs of `l1_k` and L0 in slabs of `l0_k`.
///
/// ```
/// use tile_algebra::prelude::*;
///
/// // Four products per copy into L1, and 2048 × 1024 outputs per block.
/// let mut tiling = Tiling::new(256, 256, 64);
/// (tiling.l1_k, tiling.block_tiles) = (256, (8, 4));
/// assert_eq!((tiling.l0_k, tiling.l0_depth), (64, 2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Tiling {
    /// The rows of an output tile.
    pub m: usize,
    /// The columns of an output tile.
    pub n: usize,
    /// The inner extent of one matrix multiplication.
    pub l0_k: usize,
    /// The inner extent of one copy into L1.
    pub l1_k: usize,
    /// The buffers per operand in L1; 2 is double buffering.
    pub l1_depth: usize,
    /// The buffers per operand in L0A and L0B.
    pub l0_depth: usize,
    /// The buffers in L0C.
    pub accumulators: usize,
    /// The tiles in a block, down and across.
    pub block_tiles: (usize, usize),
}

impl Tiling {
    /// Double-buffered `m × n × k` tiles with one accumulator, one tile per copy into L1, and one tile per block.
    #[must_use]
    pub const fn new(m: usize, n: usize, k: usize) -> Self {
        Self {
            m,
            n,
            l0_k: k,
            l1_k: k,
            l1_depth: 2,
            l0_depth: 2,
            accumulators: 1,
            block_tiles: (1, 1),
        }
    }

    /// Shrinks `m` and `n` until an output tile has at most `most` elements, or both are 16 or less. The longer side
    /// is halved each time, and rounded up to a multiple of 16.
    ///
    /// A kernel that passes its sums through UB needs this, as UB may be smaller than L0C.
    ///
    /// ```
    /// use tile_algebra::prelude::*;
    ///
    /// // Three `f32` tiles in 248 KiB.
    /// let tiling = Tiling::new(256, 256, 64).limit_outputs(248 * 1024 / (3 * 4));
    /// assert_eq!((tiling.m, tiling.n), (128, 128));
    /// ```
    #[must_use]
    pub const fn limit_outputs(mut self, most: usize) -> Self {
        while self.m.saturating_mul(self.n) > most {
            let side = if self.m >= self.n { &mut self.m } else { &mut self.n };
            if *side <= 16 {
                break;
            }
            *side = (*side / 2).next_multiple_of(16);
        }
        self
    }

    /// Checks the entries, and shrinks tiles that exceed a product of `[m, k, n]`, so that it takes no more memory
    /// than it needs.
    pub(crate) fn fitted(self, sizes: [usize; 3], call: Call) -> Result<Self, KernelError> {
        let entries = [
            ("the tiling's m", self.m),
            ("the tiling's n", self.n),
            ("the tiling's l0_k", self.l0_k),
            ("the tiling's l1_k", self.l1_k),
            ("the tiling's l1_depth", self.l1_depth),
            ("the tiling's l0_depth", self.l0_depth),
            ("the tiling's accumulators", self.accumulators),
            ("the tiling's block_tiles", self.block_tiles.0.min(self.block_tiles.1)),
        ];
        entries
            .into_iter()
            .try_for_each(|(what, entry)| Misuse::within(what, entry, 1, usize::MAX, call))?;
        Ok(self.cut_to(sizes))
    }

    pub(crate) fn cut_to(self, [m, k, n]: [usize; 3]) -> Self {
        let cut = |tile: usize, size: usize| tile.min(size.max(1));
        Self {
            m: cut(self.m, m),
            n: cut(self.n, n),
            l0_k: cut(self.l0_k, k),
            l1_k: cut(self.l1_k, k),
            ..self
        }
    }
}
