//! The same kernels with pointer arithmetic: the same tiles, threads and swizzles.

use core::array::from_fn;
use core::hint::assert_unchecked;

use tile_algebra::f16;

use crate::{Block, Vector, matmul, transpose};

/// The twin of [`transpose::transpose`], for row-major matrices.
///
/// # Safety
/// `source` and `target` hold `rows * columns` elements and `shared` 32 * 32, and none overlap. The block has a tile.
#[inline(always)]
pub unsafe fn transpose(
    block: &impl Block<{ transpose::THREADS }>,
    (source, target, shared): (*const f32, *mut f32, *mut f32),
    (rows, columns): (usize, usize),
) {
    let (i, j) = block.position();
    // SAFETY: the caller vouches for it, and the twin is told as much.
    unsafe { assert_unchecked(i < rows.div_ceil(32) && j < columns.div_ceil(32)) };
    let (top, left) = (32 * i, 32 * j);
    for thread in block.threads() {
        for step in 0..4 {
            let (i, j) = (thread / 32 + 8 * step, thread % 32);
            let is_inside = top + i < rows && left + j < columns;
            // SAFETY: only an element inside the matrix is read, and `i` and `j` are below 32.
            unsafe {
                *shared.add(32 * i + (j ^ i)) =
                    if is_inside { *source.add((top + i) * columns + left + j) } else { 0.0 };
            }
        }
    }
    block.sync();
    for thread in block.threads() {
        for step in 0..4 {
            let (j, i) = (thread / 32 + 8 * step, thread % 32);
            if top + i < rows && left + j < columns {
                // SAFETY: as above.
                unsafe { *target.add((left + j) * rows + top + i) = *shared.add(32 * i + (j ^ i)) };
            }
        }
    }
}

/// The twin of [`matmul::matmul`], for row-major matrices.
///
/// # Safety
/// `a` is M×K, `b` N×K and `c` M×N, all in multiples of 64, and the block's tile is inside `c`. Each of
/// `shared` holds 64 * 64 elements. All are aligned to 16 bytes, and none overlap.
#[inline(always)]
pub unsafe fn matmul(
    block: &impl Block<{ matmul::THREADS }>,
    (a, b, c): (*const f16, *const f16, *mut f32),
    shared: [*mut f16; 2],
    (n, k): (usize, usize),
) {
    let (top, left) = (64 * block.position().0, 64 * block.position().1);
    let swizzled = |row: usize, vector: usize| 64 * row + 8 * (vector ^ (row % 8));
    let mut sums = block.registers(|_| [[[0.0; 4]; 2]; 4]);
    for step in 0..k / 64 {
        for thread in block.threads() {
            for (matrix, first, tile) in [(a, top, shared[0]), (b, left, shared[1])] {
                for repeat in 0..4 {
                    let (row, vector) = (thread / 8 + 16 * repeat, thread % 8);
                    // SAFETY: the vector is inside the block's tile, in the matrix and in shared memory.
                    unsafe {
                        *tile.add(swizzled(row, vector)).cast::<Vector>() =
                            *matrix.add((first + row) * k + 64 * step + 8 * vector).cast();
                    }
                }
            }
        }
        block.sync();
        for depth in 0..4 {
            let from_a = [0, 1].map(|i| {
                let row =
                    |t: usize| swizzled(32 * i + t / 32 % 2 * 16 + t % 16, 2 * depth + t / 16 % 2);
                // SAFETY: the row is below 64, and the vector below 8.
                unsafe { block.ldmatrix(|thread| shared[0].add(row(thread))) }
            });
            let from_b = [0, 1].map(|j| {
                let row = |t: usize| {
                    swizzled(32 * j + t / 16 % 2 * 16 + t / 64 * 8 + t % 8, 2 * depth + t / 8 % 2)
                };
                // SAFETY: as above.
                unsafe { block.ldmatrix(|thread| shared[1].add(row(thread))) }
            });
            for j in 0..4 {
                for (i, from_a) in from_a.iter().enumerate() {
                    let of_b = |thread| from_fn(|value| from_b[j / 2][thread][j % 2 * 4 + value]);
                    let sum =
                        block.mma(|thread| (from_a[thread], of_b(thread), sums[thread][j][i]));
                    block.threads().for_each(|thread| sums[thread][j][i] = sum[thread]);
                }
            }
        }
        block.sync();
    }
    for thread in block.threads() {
        let (row, column) =
            (top + thread / 32 % 2 * 16 + thread % 32 / 4, left + thread / 64 * 8 + thread % 4 * 2);
        for (j, sums) in sums[thread].iter().enumerate() {
            for (i, sums) in sums.iter().enumerate() {
                for (value, &sum) in sums.iter().enumerate() {
                    let (row, column) = (row + 32 * i + value / 2 * 8, column + 16 * j + value % 2);
                    // SAFETY: the element is inside the block's tile.
                    unsafe { *c.add(row * n + column) = sum };
                }
            }
        }
    }
}
