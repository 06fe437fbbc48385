//! Variance and standard deviation.

use core::marker::PhantomData;

use super::rules::{Indices, Rule, sum_of_few, sum_of_run};
use crate::cpu::port::Panel;
use crate::tensor::Number;

/// The rows and columns of a tall block, and the rows that are read together.
const BLOCK_ROWS: usize = 64;
const BAND: usize = 1024;
const STEP: usize = 4;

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
    ($sum:ident, $values:expr) => {{
        let values = $values;
        let origin = values[0];
        let offset = $sum(values, |value| value - origin) / (values.len() as u64).cast();
        let squares = $sum(values, |value| (value - origin - offset) * (value - origin - offset));
        Moments { mean: origin.cast::<f64>() + offset.cast::<f64>(), squares: squares.cast() }
    }};
}

impl<T: Number> Rule for Spread<T> {
    type Input = T;
    type State = Moments;
    type Output = T;

    fn empty() -> Moments {
        Moments { mean: 0.0, squares: 0.0 }
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices) -> Moments {
        moments!(sum_of_run, values)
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
    /// from the mean of its first rows, which bounds what the correction to its true mean can cancel.
    #[inline(always)]
    unsafe fn merge_tall(states: &mut [Moments], count: usize, panel: Panel) -> usize {
        let tall = if panel.height < 4 * STEP { 0 } else { panel.height / STEP * STEP };
        for first in (0..tall).step_by(BLOCK_ROWS) {
            let rows = first..tall.min(first + BLOCK_ROWS);
            for (band, states) in states[..panel.width].chunks_mut(BAND).enumerate() {
                // SAFETY: only rows of the block, and columns of the band, are asked for.
                let read =
                    |row, column| unsafe { panel.column::<T, STEP>(row, band * BAND + column) };
                let [mut origins, mut sums, mut squares] = [[T::zero(); BAND]; 3];
                for (column, origin) in origins[..states.len()].iter_mut().enumerate() {
                    let values = read(first, column);
                    *origin = values[0]
                        + sum_of_few(&values, |value| value - values[0]) / (STEP as u64).cast();
                }
                for row in rows.clone().step_by(STEP) {
                    for column in 0..states.len().min(BAND) {
                        let (values, origin) = (read(row, column), origins[column]);
                        sums[column] += sum_of_few(&values, |value| value - origin);
                        squares[column] +=
                            sum_of_few(&values, |value| (value - origin) * (value - origin));
                    }
                }
                let counts = [(count + first) as f64, rows.len() as f64];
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
        tall
    }

    #[inline(always)]
    fn finish(&self, moments: Moments, count: f64, _: Option<T>) -> T {
        let freedom = if count > self.correction { count - self.correction } else { f64::NAN };
        let variance = moments.squares / freedom;
        if self.takes_root { variance.sqrt() } else { variance }.cast()
    }
}
