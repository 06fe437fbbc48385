//! The general product: blocks that fit the caches, covered by a register-blocked micro-kernel.
//!
//! A packed block of the right operand stays in L2. Each strip of a few rows of the left one stays in L1d while that
//! block streams past.

use bytemuck::{Zeroable, bytes_of, cast_slice, cast_slice_mut};

use super::element::{Multiplicand, Word, Words, lanes};
use super::level::{Level, read};
use super::pack::{self, Panels};
use super::{Product, THIN, Workspace, even_step, pieces};
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::simd::{LINE, prefetch};

/// Rows in a full register block.
pub const ROWS: usize = 6;
/// Rows of the left operand that are packed at a time.
const PACKED_ROWS: usize = 8 * ROWS;

/// The depth of a block. Each is summed in order from zero, and then added to the sums.
pub fn block_depth<T: Multiplicand>(depth: usize) -> usize {
    const WORDS: usize = 384;
    even_step(depth, WORDS * T::PER_WORD, 16)
}

/// Bytes in a packed block: about half of L2, which is 1 MiB or more beside AVX-512.
const fn block_bytes<L: Level>() -> usize {
    if lanes::<f32, L>() >= 16 { 512 << 10 } else { 256 << 10 }
}

pub(super) fn multiply<T: Multiplicand, L: Level>(
    level: L,
    product: Product<'_, T>,
    workspace: &mut Workspace,
) {
    // The last panel takes the fewest vectors that hold it.
    let lanes = lanes::<T::Sum, L>();
    let last = (product.rhs.columns() % (L::VECTORS * lanes)).div_ceil(lanes);
    if const { L::VECTORS == 2 } {
        match last {
            1 => in_panels::<T, L, 2, 1>(level, product, workspace),
            _ => in_panels::<T, L, 2, 2>(level, product, workspace),
        }
    } else {
        match last {
            1 => in_panels::<T, L, 4, 1>(level, product, workspace),
            2 => in_panels::<T, L, 4, 2>(level, product, workspace),
            _ => in_panels::<T, L, 4, 4>(level, product, workspace),
        }
    }
}

/// Multiplies in panels of `V` vectors, and puts the columns that are left over into one of `LAST`.
fn in_panels<T: Multiplicand, L: Level, const V: usize, const LAST: usize>(
    level: L,
    Product { mut sums, lhs, rhs, accumulate }: Product<'_, T>,
    Workspace { lhs: packed_lhs, rhs: packed_rhs, edge, staging, .. }: &mut Workspace,
) {
    /// A right operand that spans so few bytes is in L1d already.
    const CACHED: usize = 24 << 10;
    /// The rows of a right operand in memory that are read side by side.
    const STREAMS: usize = 16;

    let ([rows, columns], width) = (sums.extent(), V * lanes::<T::Sum, L>());
    let can_stay = T::IS_WORD && rhs.has_rows();
    let is_streamed = can_stay && rows <= THIN;
    let stays = is_streamed
        || (can_stay && rhs.steps()[0].unsigned_abs().saturating_mul(rhs.rows()) <= CACHED);
    let depth_step = if is_streamed { STREAMS } else { block_depth::<T>(lhs.columns()) };
    let words = depth_step.div_ceil(T::PER_WORD).max(64);
    let most_columns = block_bytes::<L>() / size_of::<T::Sum>() / words;
    let row_step = if T::IS_WORD && lhs.has_rows() { rows } else { PACKED_ROWS };

    for (column, wide) in pieces(columns, even_step(columns, most_columns, width)) {
        let whole = wide / width * width;
        for (k, deep) in pieces(lhs.columns(), depth_step) {
            if is_streamed {
                pack::prefetch_short_rows(rhs, k + 2 * STREAMS..k + 3 * STREAMS);
            }
            let (left, right) = rhs.slice([k, column], [deep, wide]).split_columns(whole);
            let panels = pack::panels::<T, L, V>(level, left, stays, packed_rhs, staging);
            let last = pack::panels::<T, L, LAST>(level, right, stays, edge, staging);
            for (row, high) in pieces(rows, row_step) {
                let lhs = pack::rows(level, lhs.slice([row, k], [high, deep]), packed_lhs, staging);
                let mut sums = sums.reborrow().slice([row, column], [high, wide]);
                let (mut done, adds) = (0, accumulate || k > 0);
                while done < high {
                    let height = strip_height(high - done);
                    let lhs = lhs.slice([done, 0], [height, lhs.columns()]);
                    let (left, right) =
                        sums.reborrow().slice([done, 0], [height, wide]).split_columns(whole);
                    Strip { sums: left, lhs, panels: &panels, adds }.run(level);
                    Strip { sums: right, lhs, panels: &last, adds }.run(level);
                    done += height;
                }
            }
        }
    }
}

fn strip_height(rows_left: usize) -> usize {
    match rows_left {
        // Two blocks of like height keep more sums in flight than a full one and a low one.
        7 | 8 => 4,
        5 => 3,
        _ => rows_left.min(ROWS),
    }
}

/// The product of a few rows and some panels.
struct Strip<'a, W, const V: usize> {
    sums: MatMut<'a, W>,
    lhs: MatRef<'a, W>,
    panels: &'a Panels<'a, W, V>,
    adds: bool,
}

impl<W: Word, const V: usize> Strip<'_, W, V> {
    #[inline(always)]
    fn run(self, level: impl Level) {
        match self.sums.extent() {
            [_, 0] => {}
            [ROWS, _] => self.run_rows::<_, ROWS>(level),
            [4, _] => self.run_rows::<_, 4>(level),
            [3, _] => self.run_rows::<_, 3>(level),
            [2, _] => self.run_rows::<_, 2>(level),
            _ => self.run_rows::<_, 1>(level),
        }
    }

    #[inline(always)]
    fn run_rows<L: Level, const R: usize>(self, level: L) {
        level.run(
            #[inline(always)]
            move || {
                let Self { mut sums, lhs, panels, adds } = self;
                let width = V * lanes::<W, L>();
                assert!(sums.rows() == R && sums.has_rows());
                let mut factors: [&[W]; R] = [&[]; R];
                for (i, factors) in factors.iter_mut().enumerate() {
                    *factors = lhs.row(i);
                }
                for (index, (column, wide)) in pieces(sums.columns(), width).enumerate() {
                    let mut sums = sums.reborrow().slice([0, column], [R, wide]);
                    for i in 0..R {
                        for line in 0..(width * size_of::<W>()).div_ceil(LINE) {
                            prefetch(sums.address([i, 0]).wrapping_add(line * LINE));
                        }
                    }
                    let panel = panels.get(index, [lhs.columns(), width]);
                    let block = micro_kernel::<W, L, R, V>(level, factors, panel);
                    if wide == width {
                        for (i, vectors) in block.into_iter().enumerate() {
                            merge::<W, L>(level, &mut sums.row_mut(i)[..width], &vectors, adds);
                        }
                    } else {
                        // A copy, as indexing the block at run time would keep it out of registers.
                        let spilled = core::hint::black_box(block);
                        for (i, vectors) in spilled.iter().enumerate() {
                            merge::<W, L>(level, sums.row_mut(i), vectors, adds);
                        }
                    }
                }
            },
        );
    }
}

/// The product of `R` rows and a panel.
#[inline(always)]
fn micro_kernel<W: Word, L: Level, const R: usize, const V: usize>(
    level: L,
    rows: [&[W]; R],
    panel: MatRef<'_, W>,
) -> [[Words<W, L>; V]; R] {
    let mut sums = [[Zeroable::zeroed(); V]; R];
    // Plain `while` loops keep unoptimised builds usable.
    let mut k = 0;
    while k < panel.rows() {
        let (vectors, mut i): ([Words<W, L>; V], _) = (read(panel.row(k)), 0);
        while i < R {
            let (factor, mut v) = (W::splat(level, rows[i][k]), 0);
            while v < V {
                sums[i][v] = W::add_products(level, factor, vectors[v], sums[i][v]);
                v += 1;
            }
            i += 1;
        }
        k += 1;
    }
    sums
}

/// Sets a row of sums to the first lanes of `vectors`, or adds those to it.
#[inline(always)]
pub fn merge<W: Word, L: Level>(level: L, row: &mut [W], vectors: &[Words<W, L>], adds: bool) {
    let lanes = lanes::<W, L>();
    let (whole, end) = row.split_at_mut(row.len() / lanes * lanes);
    for (sums, &vector) in whole.chunks_exact_mut(lanes).zip(vectors) {
        let new = if adds { W::add_sums(level, read(sums), vector) } else { vector };
        cast_slice_mut(sums).copy_from_slice(bytes_of(&new));
    }
    for (sum, &part) in end.iter_mut().zip(&cast_slice::<_, W>(vectors)[whole.len()..]) {
        *sum = if adds { sum.add_wrapping(part) } else { part };
    }
}
