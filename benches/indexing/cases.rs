//! The measured loops, each through this crate and by hand with raw pointers.
//!
//! The static ones are exported by name, so that `scripts/compare-assembly.py` can find them.
#![allow(unsafe_code)]

use tile_algebra::{prelude::*, tensor::MatrixLayout};

pub const SIDE: usize = 64;
pub const TILE: usize = 8;
pub const BATCHES: usize = 4;

pub type Square = Layout!((64, 64):(64, 1));
pub type Fractal = MatrixLayout<Nz<u32>, Ints!(64), Ints!(64)>;
pub type Batches = Layout!((4, 1, 64, 64):(4096, 0, 64, 1));

/// The extents and strides of a matrix, for the loops by hand. Constant fields fold away.
#[derive(Clone, Copy)]
pub struct Raw {
    pub rows: usize,
    pub columns: usize,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Raw {
    pub const SQUARE: Self =
        Self { rows: SIDE, columns: SIDE, row_stride: SIDE as isize, column_stride: 1 };

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> isize {
        row as isize * self.row_stride + column as isize * self.column_stride
    }
}

/// Adds up `element(row, column)`, row by row.
#[inline(always)]
pub fn total([rows, columns]: [usize; 2], element: impl Fn(usize, usize) -> u32) -> u32 {
    let mut total = 0u32;
    for row in 0..rows {
        for column in 0..columns {
            total = total.wrapping_add(element(row, column));
        }
    }
    total
}

/// Calls `visit` for each point that has four neighbours.
#[inline(always)]
pub fn interior([rows, columns]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
    for row in 1..rows.saturating_sub(1) {
        for column in 1..columns.saturating_sub(1) {
            visit(row, column);
        }
    }
}

#[inline(always)]
pub fn neighbours(element: impl Fn(usize, usize) -> u32, i: usize, j: usize) -> u32 {
    element(i - 1, j) ^ element(i + 1, j) ^ element(i, j - 1) ^ element(i, j + 1)
}

pub mod typed {
    use super::*;

    #[inline(always)]
    pub fn access(matrix: View<u32, impl FixedRank>) -> u32 {
        total(matrix.mode_sizes(), |row, column| matrix[(row, column)])
    }

    #[inline(always)]
    pub fn stencil<L: FixedRank>(from: View<u32, L>, mut to: ViewMut<u32, L>) {
        assert!(from.mode_sizes::<2>() == to.mode_sizes());
        interior(from.mode_sizes(), |i, j| to[(i, j)] = neighbours(|i, j| from[(i, j)], i, j));
    }

    #[inline(always)]
    pub fn tile_copy<L: FixedRank>(from: View<u32, L>, to: ViewMut<u32, L>) {
        let shape = ints!((const { TILE }, const { TILE }));
        let (from, mut to) = (from.tiles(shape), to.tiles_mut(shape));
        let (tile_rows, tile_columns) = from.grid();
        for i in 0..tile_rows {
            for j in 0..tile_columns {
                let (from, mut to) = (from.tile((i, j)), to.tile_mut((i, j)));
                let (rows, columns) = from.extent();
                // Lets the optimiser drop the check on each element of `to`.
                assert!(to.extent() == (rows, columns));
                for row in 0..rows {
                    for column in 0..columns {
                        to[(row, column)] = from[(row, column)];
                    }
                }
            }
        }
    }

    /// Adds up the same window of each batch.
    #[inline(always)]
    pub fn chain(batches: View<u32, impl FixedRank>) -> u32 {
        let mut sum = 0u32;
        for batch in 0..batches.mode_size(0) {
            let windows =
                batches.slice(ints!((0, 0, 8, 16)), ints!((.., .., 32, 32))).squeeze(ints!(1));
            sum = sum.wrapping_add(access(windows.batch(batch)));
        }
        sum
    }
}

/// Every function needs pointers to matrices of the given extents and strides.
#[expect(clippy::undocumented_unsafe_blocks, reason = "see above")]
pub mod by_hand {
    use super::*;

    #[inline(always)]
    pub unsafe fn access(matrix: *const u32, raw: Raw) -> u32 {
        total([raw.rows, raw.columns], |row, column| unsafe { *matrix.offset(raw.at(row, column)) })
    }

    #[inline(always)]
    pub unsafe fn stencil(from: *const u32, to: *mut u32, raw: Raw) {
        interior([raw.rows, raw.columns], |i, j| unsafe {
            *to.offset(raw.at(i, j)) = neighbours(|i, j| *from.offset(raw.at(i, j)), i, j);
        });
    }

    #[inline(always)]
    pub unsafe fn tile_copy(from: *const u32, to: *mut u32, raw: Raw) {
        for i in 0..raw.rows.div_ceil(TILE) {
            for j in 0..raw.columns.div_ceil(TILE) {
                let corner = raw.at(i * TILE, j * TILE);
                for row in 0..TILE.min(raw.rows - i * TILE) {
                    for column in 0..TILE.min(raw.columns - j * TILE) {
                        let offset = raw.at(row, column);
                        unsafe {
                            *to.offset(corner).offset(offset) = *from.offset(corner).offset(offset)
                        };
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub unsafe fn nz_access(matrix: *const u32, rows: usize, columns: usize) -> u32 {
        let panel = 8 * rows.next_multiple_of(16);
        total([rows, columns], |row, column| unsafe {
            *matrix.add(row * 8 + column % 8 + column / 8 * panel)
        })
    }

    #[inline(always)]
    pub unsafe fn chain(batches: *const u32, count: usize, batch_stride: isize, raw: Raw) -> u32 {
        let (mut sum, window) =
            (0u32, Raw { rows: 32.min(raw.rows - 8), columns: 32.min(raw.columns - 16), ..raw });
        for batch in 0..count {
            sum = sum.wrapping_add(unsafe {
                access(batches.offset(batch as isize * batch_stride + raw.at(8, 16)), window)
            });
        }
        sum
    }
}

macro_rules! static_pairs {
    ($($typed:ident($($view:ident: $View:ty),*) = $through_crate:expr, $by_hand:ident($($pointer:ident: $Pointer:ty),*) = $raw:expr => $Output:ty;)*) => {$(
        #[unsafe(no_mangle)]
        #[inline(never)]
        pub fn $typed($($view: $View),*) -> $Output {
            $through_crate
        }

        /// # Safety
        /// The pointers are those of the views that the typed twin takes.
        #[unsafe(no_mangle)]
        #[inline(never)]
        pub unsafe fn $by_hand($($pointer: $Pointer),*) -> $Output {
            // SAFETY: the caller's promise.
            unsafe { $raw }
        }
    )*};
}

static_pairs! {
    typed_access(matrix: View<u32, Square>) = typed::access(matrix),
    by_hand_access(matrix: *const u32) = by_hand::access(matrix, Raw::SQUARE) => u32;

    typed_stencil(from: View<u32, Square>, to: ViewMut<u32, Square>) = typed::stencil(from, to),
    by_hand_stencil(from: *const u32, to: *mut u32) = by_hand::stencil(from, to, Raw::SQUARE) => ();

    typed_tile_copy(from: View<u32, Square>, to: ViewMut<u32, Square>) = typed::tile_copy(from, to),
    by_hand_tile_copy(from: *const u32, to: *mut u32) = by_hand::tile_copy(from, to, Raw::SQUARE) => ();

    typed_nz_access(matrix: View<u32, Fractal>) = typed::access(matrix),
    by_hand_nz_access(matrix: *const u32) = by_hand::nz_access(matrix, SIDE, SIDE) => u32;

    typed_chain(batches: View<u32, Batches>) = typed::chain(batches),
    by_hand_chain(batches: *const u32) = by_hand::chain(batches, BATCHES, 4096, Raw::SQUARE) => u32;
}
