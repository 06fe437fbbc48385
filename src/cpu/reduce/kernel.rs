//! The inner loops of reductions.

use pulp::Arch;

use super::rules::{Indices, Rule};
use crate::cpu::port::{Matrix, STRIP, column};
use crate::cpu::simd::vectorize;

/// How many rows go into a column's state at a time.
pub const ROWS: usize = 8;

/// Merges each row into its own state, which stood for `count` elements.
pub fn along_rows<R: Rule>(
    arch: Arch,
    states: &mut [R::State],
    count: usize,
    matrix: Matrix<'_, R::Input>,
    indices: Indices,
) {
    let counts = [count as f64, matrix.width() as f64];
    vectorize(
        arch,
        #[inline(always)]
        move || {
            for (row, state) in states[..matrix.height()].iter_mut().enumerate() {
                *state =
                    R::merge(*state, R::of_run(matrix.row(row), indices, matrix.fetch), counts);
            }
        },
    );
}

/// Merges each column into its own state, which stood for `count` elements.
pub fn down_columns<R: Rule>(
    arch: Arch,
    states: &mut [R::State],
    count: usize,
    matrix: Matrix<'_, R::Input>,
    indices: Indices,
) {
    vectorize(
        arch,
        #[inline(always)]
        move || {
            let done = R::merge_tall(states, count, matrix);
            let done = merge_rows::<R, ROWS>(states, count, matrix, done, indices);
            let done = merge_rows::<R, 4>(states, count, matrix, done, indices);
            let done = merge_rows::<R, 2>(states, count, matrix, done, indices);
            merge_rows::<R, 1>(states, count, matrix, done, indices);
        },
    );
}

/// Merges as many groups of `N` rows as there are from row `first`, and returns the next row. The
/// rows of a group lie far apart, so that memory is read in `N` long streams.
#[inline(always)]
fn merge_rows<R: Rule, const N: usize>(
    states: &mut [R::State],
    count: usize,
    matrix: Matrix<'_, R::Input>,
    first: usize,
    Indices { first: origin, step }: Indices,
) -> usize {
    let (states, gap) = (&mut states[..matrix.width()], (matrix.height() - first) / N);
    for group in 0..gap {
        let counts = [(count + first + group * N) as f64, N as f64];
        let row = first + group;
        let indices = Indices { first: origin + row as isize * step, step: gap as isize * step };
        let rows = matrix.rows::<N>(row, gap);
        let mut done = 0;
        if N == ROWS {
            done = matrix.for_each_strip(
                rows,
                #[inline(always)]
                |first, strips| {
                    // Writing last of all spares the compiler any doubt about overlaps.
                    let (states, mut merged) = (&mut states[first..][..STRIP], [R::empty(); STRIP]);
                    for index in 0..STRIP {
                        let group = R::of_few(column(&strips, index), indices);
                        merged[index] = R::merge(states[index], group, counts);
                    }
                    states.copy_from_slice(&merged);
                },
            );
        }
        #[expect(clippy::needless_range_loop, reason = "it shows that every row is long enough")]
        for index in done..states.len() {
            let group = R::of_few(column(&rows, index), indices);
            states[index] = R::merge(states[index], group, counts);
        }
    }
    first + gap * N
}
