//! The inner loops of reductions. Each needs a panel that holds `R::Input`.

use core::mem::MaybeUninit;

use pulp::Arch;

use super::rules::{Indices, Rule};
use crate::cpu::port::Panel;
use crate::cpu::simd::vectorize;

/// How many rows go into a column's state at a time.
pub const ROWS: usize = 8;

/// Merges each row of `panel` into its own state, which stood for `count` elements.
///
/// # Safety
/// The panel holds `R::Input`.
pub unsafe fn along_rows<R: Rule>(
    arch: Arch,
    states: &mut [R::State],
    count: usize,
    panel: Panel,
    indices: Indices,
) {
    let counts = [count as f64, panel.width as f64];
    vectorize(
        arch,
        #[inline(always)]
        move || {
            for (row, state) in states[..panel.height].iter_mut().enumerate() {
                // SAFETY: the row exists.
                *state = R::merge(*state, R::of_run(unsafe { panel.row(row) }, indices), counts);
            }
        },
    );
}

/// Merges each column of `panel` into its own state, which stood for `count` elements.
///
/// # Safety
/// The panel holds `R::Input`.
pub unsafe fn down_columns<R: Rule>(
    arch: Arch,
    states: &mut [R::State],
    count: usize,
    panel: Panel,
    indices: Indices,
) {
    vectorize(
        arch,
        #[inline(always)]
        move || {
            // SAFETY: the caller's promise.
            let mut done = unsafe { R::merge_tall(states, count, panel) };
            while done < panel.height {
                let first = indices.first + done as isize * indices.step;
                let (count, indices) = (count + done, Indices { first, ..indices });
                // SAFETY: each branch takes only rows that exist.
                done += unsafe {
                    match panel.height - done {
                        ROWS.. => merge_rows::<R, ROWS>(states, count, panel, done, indices),
                        2.. => merge_rows::<R, 2>(states, count, panel, done, indices),
                        _ => merge_rows::<R, 1>(states, count, panel, done, indices),
                    }
                };
            }
        },
    );
}

/// Merges `N` rows from row `first`, and returns `N`.
///
/// # Safety
/// The panel has those rows, and holds `R::Input`.
#[inline(always)]
unsafe fn merge_rows<R: Rule, const N: usize>(
    states: &mut [R::State],
    count: usize,
    panel: Panel,
    first: usize,
    indices: Indices,
) -> usize {
    let counts = [count as f64, N as f64];
    for (column, state) in states[..panel.width].iter_mut().enumerate() {
        // SAFETY: the rows exist, and so does the column.
        let values = unsafe { panel.column::<R::Input, N>(first, column) };
        *state = R::merge(*state, R::of_few(values, indices), counts);
    }
    N
}

/// Turns the states of `count` elements each into results.
///
/// # Safety
/// If `updates`, then `results` is initialised.
pub unsafe fn finish<R: Rule>(
    rule: &R,
    states: &[R::State],
    count: usize,
    results: &mut [MaybeUninit<R::Output>],
    updates: bool,
) {
    for (result, &state) in results.iter_mut().zip(states) {
        // SAFETY: the caller's promise.
        let old = updates.then(|| unsafe { result.assume_init() });
        result.write(rule.finish(state, count as f64, old));
    }
}
