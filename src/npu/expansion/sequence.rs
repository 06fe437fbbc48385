//! What a run of vector instructions takes.

use crate::isa::ElementType;
use crate::npu::Chip;

/// The bytes in a block of UB, and the blocks in a step of the vector unit.
pub(super) const BLOCK: usize = 32;
pub(super) const STEP: usize = 8;

/// Rows and columns.
pub(super) type Extent = [usize; 2];

/// Instructions, each of which needs the result of the one before.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sequence {
    /// Without any waits between them.
    pub(crate) cycles: f64,
    pub(crate) operations: u64,
    /// The most UB that intermediate results take at a time.
    pub(crate) scratch_bytes: usize,
}

impl Sequence {
    pub(super) fn single(cycles: f64) -> Self {
        Self { cycles, operations: 1, scratch_bytes: 0 }
    }

    pub(super) fn then(self, next: Self) -> Self {
        Self {
            cycles: self.cycles + next.cycles,
            operations: self.operations + next.operations,
            scratch_bytes: self.scratch_bytes.max(next.scratch_bytes),
        }
    }

    pub(super) fn times(self, count: usize) -> Self {
        Self {
            cycles: self.cycles * count as f64,
            operations: self.operations * count as u64,
            ..self
        }
    }

    /// With so many more bytes in use throughout.
    pub(super) fn holding(self, bytes: usize) -> Self {
        Self { scratch_bytes: self.scratch_bytes + bytes, ..self }
    }

    /// The cycles between its instructions. Where they overlap, each must wait for the one before.
    pub(crate) fn waits(&self, chip: &Chip) -> f64 {
        let waits =
            if chip.overlaps_vector_operations { self.operations.saturating_sub(1) } else { 0 };
        waits as f64 * chip.latencies.vector
    }
}

/// The room for a matrix in UB, whose rows are whole blocks.
pub(super) fn bytes(element: ElementType, [rows, columns]: Extent) -> usize {
    rows * (columns * element.bits()).div_ceil(8 * BLOCK) * BLOCK
}

pub(super) fn steps(element: ElementType, extent: Extent) -> usize {
    bytes(element, extent).div_ceil(BLOCK * STEP)
}

/// The vector unit of a chip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit<'c>(pub(super) &'c Chip);

impl Unit<'_> {
    /// A unit that does not order its operations has no registers to pass results in.
    pub(super) fn computes_in_ub(self) -> bool {
        self.0.overlaps_vector_operations
    }

    /// The UB that an element-wise intermediate result takes.
    pub(super) fn temporary(self, element: ElementType, extent: Extent) -> usize {
        if self.computes_in_ub() { bytes(element, extent) } else { 0 }
    }

    /// One instruction at the full rate, such as a copy.
    pub(super) fn pass(self, element: ElementType, extent: Extent) -> Sequence {
        Sequence::single(steps(element, extent) as f64)
    }

    pub(super) fn cheapest(self, ways: impl IntoIterator<Item = Sequence>) -> Option<Sequence> {
        let time = |way: &Sequence| way.cycles + way.waits(self.0);
        ways.into_iter().min_by(|a, b| time(a).total_cmp(&time(b)))
    }
}
