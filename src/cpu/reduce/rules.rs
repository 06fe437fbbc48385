//! How each reduction summarises rows and columns of elements as states, and merges the states.

use core::marker::PhantomData;

use num_traits::One;
use pulp::Simd;
use smallvec::SmallVec;

use crate::compute::mat::MatRef;
use crate::compute::reduce::{
    Order, add_columns, fold_columns, for_each_group, negative_zero, row_blocks, sum, sum_distances,
};
use crate::tensor::Number;
use crate::tensor::element::sealed::{Arithmetic, Kind};

/// A value for each lane of a tile.
pub type PerLane<T> = SmallVec<[T; 16]>;

/// The flat indices of evenly spaced elements.
#[derive(Clone, Copy)]
pub struct Indices {
    pub first: isize,
    pub step: isize,
}

pub trait Rule {
    type Input: Number;
    type State: Copy + Send + Sync;

    /// The state of no elements.
    fn empty() -> Self::State;

    /// Joins two groups, given the number of elements in each. The second is not empty.
    fn merge(a: Self::State, b: Self::State, counts: [f64; 2]) -> Self::State;

    /// The state that a group would have if its indices were `distance` greater.
    fn shifted(state: Self::State, _distance: isize) -> Self::State {
        state
    }

    /// The state of 1 to [`run_length`](crate::compute::reduce::run_length) elements.
    fn of_run<S: Simd>(simd: S, run: &[Self::Input], indices: Indices) -> Self::State;

    /// Merges each column into its state, which stood for `count` elements. The rows have the `indices`.
    fn merge_columns(
        states: &mut [Self::State],
        count: usize,
        from: MatRef<'_, Self::Input>,
        indices: Indices,
    );
}

/// The sum of floats, carried in `f64`.
pub struct FloatSum<T>(PhantomData<T>);

impl<T: Number> Rule for FloatSum<T> {
    type Input = T;
    type State = T::Total;

    fn empty() -> T::Total {
        negative_zero()
    }

    #[inline(always)]
    fn merge(a: T::Total, b: T::Total, _: [f64; 2]) -> T::Total {
        a + b
    }

    #[inline(always)]
    fn of_run<S: Simd>(simd: S, run: &[T], _: Indices) -> T::Total {
        sum(simd, run)
    }

    #[inline(always)]
    fn merge_columns(totals: &mut [T::Total], _: usize, from: MatRef<'_, T>, _: Indices) {
        add_columns(from, totals, &mut PerLane::from_elem(T::zero(), from.columns()));
    }
}

/// The exact sum of integers. A run or a block is added in a type that it cannot overflow.
pub struct IntegerSum<T>(PhantomData<T>);

impl<T: Number> IntegerSum<T> {
    #[inline(always)]
    fn add_run<W: Number>(run: &[T]) -> i128 {
        let mut sum = W::zero();
        for value in run {
            sum = sum.add_wrapping(value.cast());
        }
        widened(sum)
    }

    #[inline(always)]
    fn add_columns<W: Number>(totals: &mut [i128], from: MatRef<'_, T>) {
        let sums = &mut PerLane::from_elem(W::zero(), from.columns())[..];
        for block in row_blocks(from) {
            fold_columns(block, sums, |value, _, _| value.cast(), W::add_wrapping);
            for (total, sum) in totals.iter_mut().zip(&mut *sums) {
                *total += widened(core::mem::take(sum));
            }
        }
    }
}

/// The value of an integer.
#[inline(always)]
pub fn widened<T: Number>(integer: T) -> i128 {
    if T::KIND == Kind::U64 { integer.cast::<u64>().into() } else { integer.cast::<i64>().into() }
}

impl<T: Number> Rule for IntegerSum<T> {
    type Input = T;
    type State = i128;

    fn empty() -> i128 {
        0
    }

    #[inline(always)]
    fn merge(a: i128, b: i128, _: [f64; 2]) -> i128 {
        a + b
    }

    #[inline(always)]
    fn of_run<S: Simd>(_: S, run: &[T], _: Indices) -> i128 {
        if const { size_of::<T>() < 4 } {
            Self::add_run::<i32>(run)
        } else if const { size_of::<T>() == 4 } {
            Self::add_run::<i64>(run)
        } else {
            run.iter().map(|&value| widened(value)).sum()
        }
    }

    #[inline(always)]
    fn merge_columns(totals: &mut [i128], _: usize, from: MatRef<'_, T>, _: Indices) {
        if const { size_of::<T>() < 4 } {
            Self::add_columns::<i32>(totals, from);
        } else if const { size_of::<T>() == 4 } {
            Self::add_columns::<i64>(totals, from);
        } else {
            fold_columns(from, totals, |value, _, _| widened(value), |a, b| a + b);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
}

impl Moments {
    /// From the sum of `count` distances from `origin`, and that of their squares.
    #[inline(always)]
    fn around<T: Number>(origin: T, [sum, squares]: [T; 2], count: f64) -> Self {
        let (sum, squares): (f64, f64) = (sum.cast(), squares.cast());
        let offset = sum / count;
        // Rounding may leave less than 0. NaN passes through.
        let squares = (squares - sum * offset).clamp(0.0, f64::INFINITY);
        Self { mean: origin.cast::<f64>() + offset, squares }
    }
}

/// The moments of floats. Each run or block is measured from a value near its mean, which keeps a large common part out
/// of the rounding errors. They are merged by Chan's formula.
pub struct Variance<T>(PhantomData<T>);

impl<T: Number> Rule for Variance<T> {
    type Input = T;
    type State = Moments;

    fn empty() -> Moments {
        Moments { mean: 0.0, squares: 0.0 }
    }

    #[inline(always)]
    fn merge(a: Moments, b: Moments, [in_a, in_b]: [f64; 2]) -> Moments {
        let (gap, share) = (b.mean - a.mean, in_b / (in_a + in_b));
        let squares = a.squares + b.squares + gap * (in_a * share) * gap;
        Moments { mean: a.mean + gap * share, squares }
    }

    #[inline(always)]
    fn of_run<S: Simd>(simd: S, run: &[T], _: Indices) -> Moments {
        // For a constant run this is off by so few units in the last place that the sums below are exact.
        let origin: T = (sum(simd, run).cast::<f64>() / run.len() as f64).cast();
        Moments::around(origin, sum_distances(simd, run, origin), run.len() as f64)
    }

    /// A block is read once. Its origin is the mean of its first rows, which bounds what the correction can cancel.
    #[inline(always)]
    fn merge_columns(states: &mut [Moments], mut count: usize, from: MatRef<'_, T>, _: Indices) {
        const SAMPLED_ROWS: usize = 4;
        let mut workspace = SmallVec::<[T; 64]>::from_elem(T::zero(), 3 * from.columns());
        for block in row_blocks(from) {
            // Slices of evidently equal lengths need no checks in the loops.
            let (last, columns) = (block.rows() - 1, block.columns());
            let (origins, rest) = workspace.split_at_mut(columns);
            let (sums, rest) = rest.split_at_mut(columns);
            let squares = &mut rest[..columns];
            let row = |row: usize| block.row(last.min(row));
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            let share = T::one() / (SAMPLED_ROWS as u8).cast();
            for j in 0..columns {
                origins[j] = a[j] + ((b[j] - a[j]) + (c[j] - a[j]) + (d[j] - a[j])) * share;
            }
            let distances = |value: T, _, column: usize| {
                let distance = value - origins[column];
                [distance, distance * distance]
            };
            let join = |a: [T; 2], b: [T; 2]| [a[0] + b[0], a[1] + b[1]];
            for_each_group(block, distances, join, |j, group| {
                [sums[j], squares[j]] = join([sums[j], squares[j]], group);
            });
            let counts = [count as f64, block.rows() as f64];
            for (j, state) in states[..columns].iter_mut().enumerate() {
                let moments = Moments::around(origins[j], [sums[j], squares[j]], counts[1]);
                *state = Self::merge(*state, moments, counts);
            }
            sums.fill(T::zero());
            squares.fill(T::zero());
            count += block.rows();
        }
    }
}

/// The key of the least element, or of the greatest.
pub struct Extreme<T, const LEAST: bool>(PhantomData<T>);

impl<T: Number, const LEAST: bool> Rule for Extreme<T, LEAST> {
    type Input = T;
    type State = T::Key;

    fn empty() -> T::Key {
        T::Key::LOWEST
    }

    #[inline(always)]
    fn merge(a: T::Key, b: T::Key, _: [f64; 2]) -> T::Key {
        a.max(b)
    }

    #[inline(always)]
    fn of_run<S: Simd>(simd: S, run: &[T], _: Indices) -> T::Key {
        Order::<LEAST>::of_row(simd, run)
    }

    #[inline(always)]
    fn merge_columns(keys: &mut [T::Key], _: usize, from: MatRef<'_, T>, _: Indices) {
        Order::<LEAST>::raise(from, keys);
    }
}

/// The key of the least element or of the greatest, and the first index that holds it.
pub struct ArgExtreme<T, const LEAST: bool>(PhantomData<T>);

impl<T: Number, const LEAST: bool> ArgExtreme<T, LEAST> {
    /// Gives all NaNs one key, so that the first of them wins.
    #[inline(always)]
    fn levelled(key: T::Key) -> T::Key {
        if T::IS_FLOAT { key.min(T::HIGHEST.sort_key() + T::Key::one()) } else { key }
    }

    /// Unlike a search that stops early, the minimum of these vectorises.
    #[inline(always)]
    fn place_if_best(value: T, place: usize, best: T::Key) -> u32 {
        place as u32 | u32::from(Order::<LEAST>::key(value) < best).wrapping_neg()
    }
}

impl<T: Number, const LEAST: bool> Rule for ArgExtreme<T, LEAST> {
    type Input = T;
    type State = (T::Key, isize);

    fn empty() -> Self::State {
        (T::Key::LOWEST, isize::MAX)
    }

    #[inline(always)]
    fn merge(a: Self::State, b: Self::State, _: [f64; 2]) -> Self::State {
        core::hint::select_unpredictable((b.0 > a.0) | ((b.0 == a.0) & (b.1 < a.1)), b, a)
    }

    fn shifted((key, index): Self::State, distance: isize) -> Self::State {
        (key, index + distance)
    }

    #[inline(always)]
    fn of_run<S: Simd>(simd: S, run: &[T], indices: Indices) -> Self::State {
        let best = Self::levelled(Order::<LEAST>::of_row(simd, run));
        let mut first = u32::MAX;
        for (place, &value) in (0..run.len() as u32).zip(run) {
            first = first.min(Self::place_if_best(value, place as usize, best));
        }
        (best, indices.first + first as isize * indices.step)
    }

    #[inline(always)]
    fn merge_columns(states: &mut [Self::State], _: usize, from: MatRef<'_, T>, indices: Indices) {
        let (columns, mut done) = (from.columns(), 0);
        let keys = &mut PerLane::from_elem(T::Key::LOWEST, columns)[..columns];
        let rows = &mut PerLane::from_elem(u32::MAX, columns)[..columns];
        for block in row_blocks(from) {
            let keys = &mut keys[..block.columns()];
            keys.fill(T::Key::LOWEST);
            rows.fill(u32::MAX);
            Order::<LEAST>::raise(block, keys);
            keys.iter_mut().for_each(|key| *key = Self::levelled(*key));
            let place = |value, row, column: usize| Self::place_if_best(value, row, keys[column]);
            fold_columns(block, rows, place, u32::min);
            for ((state, &key), &row) in states.iter_mut().zip(&*keys).zip(&*rows) {
                let index = indices.first + (done + row as usize) as isize * indices.step;
                *state = Self::merge(*state, (key, index), [0.0; 2]);
            }
            done += block.rows();
        }
    }
}
