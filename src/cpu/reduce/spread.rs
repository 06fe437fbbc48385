//! Variance and standard deviation.

use core::marker::PhantomData;

use super::rules::{Indices, Progress, Rule, sum_of_few, sum_of_run};
use crate::cpu::cache::Fetch;
use crate::cpu::port::{Matrix, column};
use crate::tensor::Number;

/// The rows that are read together, and the groups of them and the columns in a tall block.
const GROUP: usize = 4;
const BLOCK_GROUPS: usize = 16;
const BAND: usize = 1024;

/// Two passes over each small group, merged by Chan's formula.
pub struct Spread<T> {
    correction: f64,
    takes_root: bool,
    element: PhantomData<T>,
}

impl<T> Spread<T> {
    pub fn variance(correction: usize) -> Self {
        Self { correction: correction as f64, takes_root: false, element: PhantomData }
    }

    pub fn deviation(correction: usize) -> Self {
        Self { takes_root: true, ..Self::variance(correction) }
    }
}

#[derive(Clone, Copy)]
pub struct Moments {
    mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

/// Measuring from the first value keeps a large common part out of the rounding errors.
macro_rules! moments {
    ($sum:ident, $values:expr $(, $fetch:expr)?) => {{
        let values = $values;
        let origin = values[0];
        let offset = $sum(values, $($fetch,)? |value| value - origin) / (values.len() as u64).cast();
        let square = |value: T| (value - origin - offset) * (value - origin - offset);
        let squares = $sum(values, $($fetch,)? square);
        Moments { mean: origin.cast::<f64>() + offset.cast::<f64>(), squares: squares.cast() }
    }};
}

/// Adds up each column's distances from its origin, and their squares, from column `first` on.
#[inline(always)]
fn add_distances<T: Number>(
    [sums, squares]: [&mut [T]; 2],
    origins: &[T],
    rows: [&[T]; GROUP],
    first: usize,
) {
    let width = rows[0].len();
    let (sums, squares, origins) = (&mut sums[..width], &mut squares[..width], &origins[..width]);
    for index in first..width {
        let (values, origin) = (column(&rows, index), origins[index]);
        sums[index] += sum_of_few(&values, |value| value - origin);
        squares[index] += sum_of_few(&values, |value| (value - origin) * (value - origin));
    }
}

impl<T: Number> Rule for Spread<T> {
    type Input = T;
    type State = Moments;
    type Output = T;

    fn empty() -> Moments {
        Moments { mean: 0.0, squares: 0.0 }
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices, _: Fetch) -> Moments {
        moments!(sum_of_run, values, Fetch::Plain)
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], _: Indices) -> Moments {
        moments!(sum_of_few, &values)
    }

    #[inline(always)]
    fn merge(a: Moments, b: Moments, [in_a, in_b]: [f64; 2]) -> Moments {
        let (gap, share) = (b.mean - a.mean, in_b / (in_a + in_b));
        let squares = a.squares + b.squares + gap * (in_a * share) * gap;
        Moments { mean: a.mean + gap * share, squares }
    }

    /// Merging in `f64` costs more than reading, so it waits for a tall block. The block is measured
    /// from the mean of its first group, which bounds what the correction to its true mean can cancel.
    #[inline(always)]
    fn merge_tall(states: &mut [Moments], matrix: Matrix<'_, T>, progress: &mut Progress) {
        if matrix.height() < 4 * GROUP {
            return;
        }
        let (all, gap) = progress.groups(matrix.height(), GROUP);
        for first in all.clone().step_by(BLOCK_GROUPS) {
            let groups = first..all.end.min(first + BLOCK_GROUPS);
            let counts = progress.merging(groups.len() * GROUP);
            for (band, states) in states[..matrix.width()].chunks_mut(BAND).enumerate() {
                let band = matrix.columns(band * BAND, states.len().min(BAND));
                let [mut origins, mut sums, mut squares] = [[T::zero(); BAND]; 3];
                let rows = band.rows::<GROUP>(first, gap);
                for (index, origin) in origins[..band.width()].iter_mut().enumerate() {
                    let values = column(&rows, index);
                    let distances = sum_of_few(&values, |value| value - values[0]);
                    *origin = values[0] + distances / (GROUP as u64).cast();
                }
                for row in groups.clone() {
                    let rows = band.rows::<GROUP>(row, gap);
                    let done = band.for_each_strip(
                        rows,
                        #[inline(always)]
                        |first, strips| {
                            let totals = [&mut sums[first..], &mut squares[first..]];
                            add_distances(totals, &origins[first..], strips, 0);
                        },
                    );
                    add_distances([&mut sums, &mut squares], &origins, rows, done);
                }
                for (state, ((origin, sum), squares)) in
                    states.iter_mut().zip(origins.iter().zip(&sums).zip(&squares))
                {
                    let (sum, squares): (f64, f64) = (sum.cast(), squares.cast());
                    let offset = sum * counts[1].recip();
                    // Tiny squares underflow where their sum does not. NaN passes through.
                    let squares = (squares - sum * offset).clamp(0.0, f64::INFINITY);
                    let block = Moments { mean: origin.cast::<f64>() + offset, squares };
                    *state = Self::merge(*state, block, counts);
                }
            }
        }
    }

    #[inline(always)]
    fn settle(&self, states: &mut [Moments], count: f64) {
        let freedom = if count > self.correction { count - self.correction } else { f64::NAN };
        states.iter_mut().for_each(|state| state.squares /= freedom);
        if self.takes_root {
            states.iter_mut().for_each(|state| state.squares = state.squares.sqrt());
        }
    }

    #[inline(always)]
    fn finish(settled: Moments, _: Option<T>) -> T {
        settled.squares.cast()
    }
}
