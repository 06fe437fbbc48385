//! How a matrix product is cut up.

/// The tile sizes and ring depths of a matrix kernel.
///
/// For a product of `m × k` and `k × n`, a core takes a *block* of the output at a time, and computes it one *tile* at
/// a time. Operands reach L1 in slabs of `l1_k` and L0 in slabs of `l0_k`.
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
}
