//! The three operands of a product, matched up.

use super::kernel::ROWS;
use super::operand::{Erased, Operand};
use super::shapes::product_shape;
use crate::cpu::{OperationError, parallel};

/// Batches of matrices, for `out = alpha * lhs * rhs + beta * out`.
///
/// Invariants: (1) all three have the same batch extents, and rows and columns that fit a product;
/// (2) every element of `lhs` and `rhs` is readable; (3) every element of `out` is writable, has
/// its own address, and belongs to neither input.
pub struct Operands {
    pub(super) lhs: Operand,
    pub(super) rhs: Operand,
    pub(super) out: Operand,
}

// SAFETY: threads only read the inputs, and write disjoint windows of the output, whose elements
// are distinct by (3). All elements are numbers.
unsafe impl Sync for Operands {}

/// So few rows of the left operand do not repay the packing of the right one.
pub(super) const FEW_ROWS: usize = 2 * ROWS;

/// The threads to share this many multiplications among.
pub(super) fn threads_for(multiplications: usize) -> usize {
    /// Fewer take less time than waking a thread.
    const LEAST: usize = 1 << 22;
    if multiplications < LEAST { 1 } else { parallel::threads() }
}

impl Operands {
    /// # Safety
    /// Invariants (2) and (3) must hold for as long as the result lives.
    pub(super) unsafe fn new(
        lhs: Erased,
        rhs: Erased,
        out: Erased,
    ) -> Result<Self, OperationError> {
        let (left, right, found) = (lhs.shape(), rhs.shape(), out.shape());
        let expected = product_shape(&left, &right)?;
        if found != expected {
            let (result, output) = (expected.to_vec(), found.to_vec());
            return Err(OperationError::ShapeMismatch { operation: "matmul", result, output });
        }
        let (has_rows, has_columns) = (left.len() > 1, right.len() > 1);
        let batches = &found[..found.len() - usize::from(has_rows) - usize::from(has_columns)];
        Ok(Self {
            lhs: lhs.into_operand([has_rows, true], batches),
            rhs: rhs.into_operand([true, has_columns], batches),
            out: out.into_operand([has_rows, has_columns], batches),
        })
    }

    pub(super) fn batch_count(&self) -> usize {
        self.out.batches.iter().map(|axis| axis.extent()).product()
    }

    /// The addresses of element `(0, 0)` in each matrix of a batch.
    #[inline]
    pub(super) fn origins<T, U>(&self, batch: usize) -> (*const T, *const T, *mut U) {
        (self.lhs.matrix(batch).at(0), self.rhs.matrix(batch).at(0), self.out.matrix(batch).at(0))
    }

    /// Calls `product` with each batch's number, on several threads if the work is large.
    pub(super) fn for_each_batch(&self, product: &(dyn Fn(usize) + Sync)) {
        /// What a product costs beyond its multiplications, counted in those.
        const OVERHEAD: usize = 512;
        let (count, Operand { rows, columns, .. }) = (self.batch_count(), &self.out);
        let each = rows.extent() * columns.extent() * self.lhs.columns.extent() + OVERHEAD;
        let per_task = count.div_ceil(threads_for(count.saturating_mul(each))).max(1);
        parallel::for_each_task(count.div_ceil(per_task), &|task| {
            (task * per_task..count.min((task + 1) * per_task)).for_each(product);
        });
    }

    /// Restates the products in the way that suits the micro-kernel best.
    pub(super) fn simplify(&mut self) {
        self.fold_batches();
        self.orient();
        self.fold_batches();
    }

    /// Turns batches that share their right matrix into more rows, so that it is packed once.
    fn fold_batches(&mut self) {
        while self.rhs.batches.first().is_some_and(|axis| axis.stride() == Some(0)) {
            let joined = |operand: &Operand| operand.rows.joined(&operand.batches[0]);
            let (Some(lhs), Some(out)) = (joined(&self.lhs), joined(&self.out)) else { return };
            (self.lhs.rows, self.out.rows) = (lhs, out);
            for operand in [&mut self.lhs, &mut self.rhs, &mut self.out] {
                operand.batches.remove(0);
            }
        }
    }

    /// Vectors run along the output's rows, so transposes the whole product if columns suit better.
    fn orient(&mut self) {
        let Operand { rows, columns, .. } = &self.out;
        let by_columns = rows.starts_contiguous() && !columns.starts_contiguous();
        if rows.extent() > 1 && (columns.extent() == 1 || by_columns || self.is_mostly_packing()) {
            core::mem::swap(&mut self.lhs, &mut self.rhs);
            [&mut self.lhs, &mut self.rhs, &mut self.out].into_iter().for_each(Operand::transpose);
        }
    }

    /// Whether the left operand is tall and column-major, and has few columns to meet. As the right
    /// operand it needs no transposing.
    fn is_mostly_packing(&self) -> bool {
        /// A shallower product loses more by storing its output across.
        const LEAST_DEPTH: usize = 32;
        let Operand { rows, columns: depth, .. } = &self.lhs;
        (rows.is_contiguous() && rows.extent() >= 8 * FEW_ROWS)
            && (depth.extent() >= LEAST_DEPTH && self.out.columns.extent() <= FEW_ROWS)
    }
}
