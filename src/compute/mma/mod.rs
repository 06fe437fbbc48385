//! The matrix product of two windows.
//!
//! `level` has the instructions, and `element` the types that use them. `pack` widens operands into words, `blocked`
//! multiplies those in registers, and `thin` reads an operand that is used only a few times where it lies. `scaled`
//! has quantised operands.

mod blocked;
mod element;
mod level;
mod pack;
mod scaled;
#[cfg(test)]
mod tests;
mod thin;

use bytemuck::Zeroable;
use pulp::Arch;

pub use self::blocked::{ROWS, block_depth};
pub use self::element::Multiplicand;
use self::level::Level;
pub use self::pack::Buffer;
pub use self::scaled::{Scaled, mma_scaled};
use super::mat::{MatMut, MatRef};
use super::simd;

/// A product is thin if it has at most this many rows, or columns.
pub const THIN: usize = 8;

/// Room for packed operands. It grows to a bounded size, and can serve any number of products.
#[derive(Debug, Default)]
pub struct Workspace {
    lhs: Buffer,
    rhs: Buffer,
    /// The last, narrower panel of the right operand.
    edge: Buffer,
    /// Holds an operand that must be transposed or gathered before it is widened.
    staging: Buffer,
    /// A strip of a quantised operand.
    dequantized: Buffer,
}

/// Sets `sums` to `lhs · rhs`, or adds that to them. The rows of `sums` are contiguous.
///
/// An element's rounding depends on the depth, the SIMD level and the directions in which the operands are contiguous.
/// It depends on the number of rows or of columns only up to [`THIN`], so a product keeps its bits when it is cut into
/// parts that are larger than that.
pub fn mma<T: Multiplicand>(
    mut sums: MatMut<'_, T::Sum>,
    lhs: MatRef<'_, T>,
    rhs: MatRef<'_, T>,
    accumulate: bool,
    workspace: &mut Workspace,
) {
    assert!(sums.extent() == [lhs.rows(), rhs.columns()] && lhs.columns() == rhs.rows());
    assert!(sums.has_rows());
    if sums.extent().contains(&0) {
        return;
    }
    if lhs.columns() == 0 {
        if !accumulate {
            (0..sums.rows()).for_each(|row| sums.row_mut(row).fill(Zeroable::zeroed()));
        }
        return;
    }
    let product = Product { sums, lhs, rhs, accumulate };
    match simd::arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(avx512) if product.suits_narrow_vectors() => product.run(*avx512, workspace),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(avx512) => product.run(avx512, workspace),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(avx2) => product.run(avx2, workspace),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(neon) => product.run(neon, workspace),
        _ => product.run(pulp::Scalar, workspace),
    }
}

/// The arguments of [`mma`]. No extent is 0.
struct Product<'a, T: Multiplicand> {
    sums: MatMut<'a, T::Sum>,
    lhs: MatRef<'a, T>,
    rhs: MatRef<'a, T>,
    accumulate: bool,
}

impl<T: Multiplicand> Product<'_, T> {
    fn run(self, level: impl Level, workspace: &mut Workspace) {
        /// The depth that repays adding up the lanes of a dot product, for each row.
        const DEPTH_PER_ROW: usize = 16;
        /// More rows of words do better in the registers of the blocked product.
        const SWEPT_ROWS: usize = 2;

        let is_tall = self.sums.rows() > self.sums.columns();
        let flat = self.transposed_if(is_tall);
        let ([rows, columns], depth) = (flat.sums.extent(), flat.lhs.columns());
        let has_columns = flat.rhs.transposed().has_rows() || columns <= THIN;
        let most_swept = if T::IS_WORD && !is_tall { SWEPT_ROWS } else { THIN };
        if rows <= THIN && has_columns && depth >= DEPTH_PER_ROW * rows {
            thin::dot_columns(level, flat, workspace);
        } else if rows <= most_swept && flat.rhs.has_rows() && columns > THIN {
            thin::add_rows(level, flat, workspace);
        } else {
            blocked::multiply(level, flat.transposed_if(is_tall), workspace);
        }
    }

    /// Whether its few columns fill vectors of 32 bytes but not of 64, so that only those need no packing. It is too
    /// shallow for dot products, so both round alike.
    #[cfg(target_arch = "x86_64")]
    fn suits_narrow_vectors(&self) -> bool {
        let ([rows, columns], depth) = (self.sums.extent(), self.lhs.columns());
        let is_small = rows.max(columns).max(depth) <= 32 && rows.min(columns) > 2;
        is_small && columns * size_of::<T::Sum>() % 64 == 32
    }

    fn transposed_if(self, condition: bool) -> Self {
        if !condition {
            return self;
        }
        let (lhs, rhs) = (self.rhs.transposed(), self.lhs.transposed());
        Self { sums: self.sums.transposed(), lhs, rhs, ..self }
    }
}

/// Cuts `0..extent` into `(start, length)` pieces of at most `step`.
#[inline(always)]
pub fn pieces(extent: usize, step: usize) -> impl Iterator<Item = (usize, usize)> {
    let mut next = 0;
    core::iter::from_fn(move || {
        let (start, length) = (next, step.min(extent - next));
        next += length;
        (length > 0).then_some((start, length))
    })
}

/// The length of the fewest equal pieces of at most about `most`, as a multiple of `unit` if there are several.
#[inline]
pub fn even_step(extent: usize, most: usize, unit: usize) -> usize {
    if extent <= most {
        extent
    } else {
        extent.div_ceil(extent.div_ceil(most)).next_multiple_of(unit)
    }
}
