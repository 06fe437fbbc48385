//! The inner loops of reductions.

use pulp::Arch;

use super::fold::TEAM;
use super::rules::{Indices, Progress, Rule};
use crate::cpu::cache::Fetch;
use crate::cpu::parallel::Share;
use crate::cpu::port::{Matrix, STRIP, column};
use crate::cpu::simd::vectorize;
use crate::cpu::veil::Veil;

/// How many rows go into a column's state at a time.
pub const ROWS: usize = 8;
/// Shorter runs spend their time on joining lanes, not on waiting for memory.
const SHORTEST_TEAM_RUN: usize = 128;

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
            let is_far = matrix.fetch != Fetch::Plain && matrix.width() >= SHORTEST_TEAM_RUN;
            let gap = if R::HAS_TEAMS && is_far { matrix.height() / TEAM } else { 0 };
            for row in 0..gap {
                for (member, run) in
                    R::of_team(matrix.rows(row, gap), indices, matrix.fetch).into_iter().enumerate()
                {
                    let state = &mut states[row + member * gap];
                    *state = R::merge(*state, run, counts);
                }
            }
            for (row, state) in states[..matrix.height()].iter_mut().enumerate().skip(TEAM * gap) {
                *state =
                    R::merge(*state, R::of_run(matrix.row(row), indices, matrix.fetch), counts);
            }
        },
    );
}

/// Merges a share of each column into its own state, which stood for `count` elements. Returns the
/// number of rows in that share. They are spread over the whole matrix, so that a thread which takes
/// one share after another goes on in the same streams.
pub fn down_columns<R: Rule>(
    arch: Arch,
    states: &mut [R::State],
    count: usize,
    matrix: Matrix<'_, R::Input>,
    indices: Indices,
    share: Share,
) -> usize {
    vectorize(
        arch,
        #[inline(always)]
        move || {
            let mut progress = Progress { share, next_row: 0, count };
            R::merge_tall(states, matrix, &mut progress);
            merge_rows::<R, ROWS>(states, matrix, &mut progress, indices);
            merge_rows::<R, 4>(states, matrix, &mut progress, indices);
            merge_rows::<R, 2>(states, matrix, &mut progress, indices);
            merge_rows::<R, 1>(states, matrix, &mut progress, indices);
            progress.count - count
        },
    )
}

/// Merges a share of the groups of `N` rows that are left.
#[inline(always)]
fn merge_rows<R: Rule, const N: usize>(
    states: &mut [R::State],
    matrix: Matrix<'_, R::Input>,
    progress: &mut Progress,
    Indices { first: origin, step }: Indices,
) {
    let (states, (rows, gap)) =
        (&mut states[..matrix.width()], progress.groups(matrix.height(), N));
    let veil = Veil::new();
    for row in rows {
        let counts = progress.merging(N);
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
            states[index] = R::merge(veil.over(states[index]), group, counts);
        }
    }
}
