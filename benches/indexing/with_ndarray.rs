//! The measured loops with ndarray.

use crate::cases::{TILE, interior, neighbours, total};
use ndarray::{ArrayView2, ArrayView4, ArrayViewMut2, Axis, s};

pub fn access(matrix: ArrayView2<u32>) -> u32 {
    total(matrix.dim().into(), |row, column| matrix[(row, column)])
}

pub fn stencil(from: ArrayView2<u32>, mut to: ArrayViewMut2<u32>) {
    assert!(from.dim() == to.dim());
    interior(from.dim().into(), |i, j| to[(i, j)] = neighbours(|i, j| from[(i, j)], i, j));
}

pub fn tile_copy(from: ArrayView2<u32>, mut to: ArrayViewMut2<u32>) {
    for (from, mut to) in
        from.exact_chunks((TILE, TILE)).into_iter().zip(to.exact_chunks_mut((TILE, TILE)))
    {
        to.assign(&from);
    }
}

/// The axes are the column of fractals, the row, and the column within a fractal.
pub fn nz_access(matrix: ndarray::ArrayView3<u32>) -> u32 {
    total([matrix.dim().1, 8 * matrix.dim().0], |row, column| matrix[(column / 8, row, column % 8)])
}

pub fn chain(batches: ArrayView4<u32>) -> u32 {
    let windows = || batches.slice(s![.., .., 8..40, 16..48]).remove_axis(Axis(1));
    (0..batches.dim().0)
        .fold(0, |sum, batch| sum.wrapping_add(access(windows().index_axis(Axis(0), batch))))
}
