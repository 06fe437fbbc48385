//! The sum, the least or the greatest of each row or column of a window.
//!
//! The order in which floats are added is the same at every SIMD level.

use core::slice;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::mat::MatRef;
use super::real::{MOST_LANES, Real, Vector, as_vectors, lanes, load_padded};
use super::simd::{LINE, arch, prefetch};
use crate::tensor::Number;
use crate::tensor::element::sealed::{Arithmetic, Kind};

/// The bytes of a row that go to independent accumulators, one element each.
const BLOCK_BYTES: usize = 128;
/// How far ahead a row is prefetched.
const PREFETCH_BYTES: usize = 4096;
/// How many terms an accumulator takes before its sum is carried on in `f64`.
pub const DEPTH: usize = 32;
/// The elements of a column that are added in their own type.
pub const BLOCK_ROWS: usize = 64;

/// The elements of a row that are added in their own type.
pub const fn run_length<F>() -> usize {
    DEPTH * BLOCK_BYTES / size_of::<F>()
}

/// How numbers combine. Integer sums wrap, a NaN wins a comparison, and `-0.0` is less than `0.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

/// Sets `results[i]` to the fold of row `i`. The rows are contiguous, and not empty.
#[inline]
pub fn reduce_rows<T: Number>(fold: Fold, from: MatRef<'_, T>, results: &mut [T]) {
    assert_eq!(from.rows(), results.len());
    arch().dispatch(Rows { fold, from: &from, results });
}

/// Sets `results[j]` to the fold of column `j`. The rows are contiguous, and there is at least one.
#[inline]
pub fn reduce_columns<T: Number>(fold: Fold, from: MatRef<'_, T>, results: &mut [T]) {
    assert_eq!(from.columns(), results.len());
    arch().dispatch(Columns { fold, from: &from, results });
}

struct Rows<'a, T> {
    fold: Fold,
    from: &'a MatRef<'a, T>,
    results: &'a mut [T],
}

impl<T: Number> WithSimd for Rows<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (index, result) in self.results.iter_mut().enumerate() {
            let row = self.from.row(index);
            *result = match self.fold {
                Fold::Sum => sum(simd, row).cast(),
                Fold::Min => Least::value(Least::of_row(simd, row)),
                Fold::Max => Greatest::value(Greatest::of_row(simd, row)),
            };
        }
    }
}

struct Columns<'a, T> {
    fold: Fold,
    from: &'a MatRef<'a, T>,
    results: &'a mut [T],
}

impl<T: Number> WithSimd for Columns<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        /// The columns whose totals are held at a time.
        const BAND: usize = 256;
        let Self { fold, from: &from, results } = self;
        match fold {
            Fold::Min => Least::of_columns(from, results),
            Fold::Max => Greatest::of_columns(from, results),
            Fold::Sum if !T::IS_FLOAT || from.rows() <= BLOCK_ROWS => sum_columns(from, results),
            Fold::Sum => {
                for (band, sums) in results.chunks_mut(BAND).enumerate() {
                    let totals = &mut [negative_zero(); BAND][..sums.len()];
                    let band = from.slice([0, band * BAND], [from.rows(), sums.len()]);
                    add_columns(band, totals, sums);
                    for (sum, total) in sums.iter_mut().zip(totals) {
                        *sum = total.cast();
                    }
                }
            }
        }
    }
}

/// The identity of addition.
#[inline(always)]
pub fn negative_zero<T: Number>() -> T {
    T::zero().neg_wrapping()
}

/// The sum of a row. Integers wrap.
#[inline(always)]
pub fn sum<T: Number, S: Simd>(simd: S, row: &[T]) -> T::Total {
    if const { matches!(T::KIND, Kind::F32) } {
        sum_of_reals::<f32, S>(simd, cast_slice(row)).cast()
    } else if const { matches!(T::KIND, Kind::F64) } {
        sum_of_reals::<f64, S>(simd, cast_slice(row)).cast()
    } else {
        let mut total = negative_zero::<T::Total>();
        for value in row {
            total = total.add_wrapping(value.cast());
        }
        total
    }
}

#[inline(always)]
fn sum_of_reals<F: Real, S: Simd>(simd: S, row: &[F]) -> f64 {
    let mut total = -0.0;
    for run in row.chunks(run_length::<F>()) {
        let sums = fold_lanes(
            simd,
            run,
            negative_zero(),
            #[inline(always)]
            |values| values,
            #[inline(always)]
            |a, b| F::add_lanes(simd, a, b),
        );
        total += join_lanes::<F, S>(sums, F::add_wrapping).cast::<f64>();
    }
    total
}

/// The sum of the distances of a run of floats from `origin`, and that of their squares.
#[inline(always)]
pub fn sum_distances<T: Number, S: Simd>(simd: S, run: &[T], origin: T) -> [T; 2] {
    if const { matches!(T::KIND, Kind::F32) } {
        cast(distances_of_reals::<f32, S>(simd, cast_slice(run), cast(origin)))
    } else {
        cast(distances_of_reals::<f64, S>(simd, cast_slice(run), cast(origin)))
    }
}

#[inline(always)]
fn distances_of_reals<F: Real, S: Simd>(simd: S, run: &[F], origin: F) -> [F; 2] {
    let [sums, squares] = fold_lanes(
        simd,
        run,
        origin,
        #[inline(always)]
        |values| {
            let distances = F::sub_lanes(simd, values, F::splat(simd, origin));
            [distances, F::mul_lanes(simd, distances, distances)]
        },
        #[inline(always)]
        |a, b| [F::add_lanes(simd, a[0], b[0]), F::add_lanes(simd, a[1], b[1])],
    );
    [join_lanes::<F, S>(sums, F::add_wrapping), join_lanes::<F, S>(squares, F::add_wrapping)]
}

/// Adds each column to its total. `sums` is a workspace of one row.
#[inline(always)]
pub fn add_columns<T: Number>(from: MatRef<'_, T>, totals: &mut [T::Total], sums: &mut [T]) {
    for block in row_blocks(from) {
        sum_columns(block, sums);
        for (total, sum) in totals.iter_mut().zip(&*sums) {
            *total = total.add_wrapping(sum.cast());
        }
    }
}

#[inline(always)]
fn sum_columns<T: Number>(from: MatRef<'_, T>, sums: &mut [T]) {
    sums.fill(negative_zero());
    fold_columns(from, sums, |value, _, _| value, T::add_wrapping);
}

/// The window in blocks of at most [`BLOCK_ROWS`] rows.
#[inline(always)]
pub fn row_blocks<T>(from: MatRef<'_, T>) -> impl Iterator<Item = MatRef<'_, T>> {
    let [rows, columns] = from.extent();
    let block = move |first| from.slice([first, 0], [BLOCK_ROWS.min(rows - first), columns]);
    (0..rows).step_by(BLOCK_ROWS).map(block)
}

/// An order of numbers, by integer keys. The winner has the greatest key, so the order of visits does not matter.
pub struct Order<const LEAST: bool>;
pub type Least = Order<true>;
pub type Greatest = Order<false>;

impl<const LEAST: bool> Order<LEAST> {
    #[inline(always)]
    pub fn key<T: Number>(value: T) -> T::Key {
        if LEAST { value.mirrored() } else { value }.sort_key()
    }

    #[inline(always)]
    pub fn value<T: Number>(key: T::Key) -> T {
        if LEAST { T::from_sort_key(key).mirrored() } else { T::from_sort_key(key) }
    }

    /// The key of a row's winner.
    #[inline(always)]
    pub fn of_row<T: Number, S: Simd>(simd: S, row: &[T]) -> T::Key {
        let quick = if const { matches!(T::KIND, Kind::F32) } {
            Self::by_comparing::<f32, S>(simd, cast_slice(row)).map(cast)
        } else if const { matches!(T::KIND, Kind::F64) } {
            Self::by_comparing::<f64, S>(simd, cast_slice(row)).map(cast)
        } else {
            None
        };
        if let Some(winner) = quick {
            return Self::key::<T>(winner);
        }
        let mut best = T::Key::LOWEST;
        for &value in row {
            best = best.max(Self::key(value));
        }
        best
    }

    /// Comparing floats takes fewer steps than making keys, but loses NaNs and takes both zeros for equal. It gives
    /// `None` if either may have mattered. The sum of the row shows whether there may be a NaN.
    #[inline(always)]
    fn by_comparing<F: Real, S: Simd>(simd: S, row: &[F]) -> Option<F> {
        let [bests, sums] = fold_lanes(
            simd,
            row,
            if LEAST { F::HIGHEST } else { F::LOWEST },
            #[inline(always)]
            |values| [values; 2],
            #[inline(always)]
            |a, b| {
                let best = if LEAST {
                    F::less_or(simd, a[0], b[0])
                } else {
                    F::greater_or(simd, a[0], b[0])
                };
                [best, F::add_lanes(simd, a[1], b[1])]
            },
        );
        let best =
            join_lanes::<F, S>(bests, |a, b| if if LEAST { a < b } else { a > b } { a } else { b });
        let is_losing_zero = Self::key(best) == negative_zero::<F>().sort_key();
        (!F::sum_of_lanes(simd, sums).is_nan() && !is_losing_zero).then_some(best)
    }

    /// Raises each key to that of its column's winner.
    #[inline(always)]
    pub fn raise<T: Number>(from: MatRef<'_, T>, keys: &mut [T::Key]) {
        fold_columns(from, keys, |value, _, _| Self::key(value), Ord::max);
    }

    #[inline(always)]
    fn of_columns<T: Number>(from: MatRef<'_, T>, results: &mut [T]) {
        let keys = cast_slice_mut(results);
        keys.fill(T::Key::LOWEST);
        Self::raise(from, keys);
        for result in results {
            *result = Self::value(cast(*result));
        }
    }
}

/// Joins `term` of each vector of `row`, lane by lane. `padding` fills the last block, and must change nothing.
#[inline(always)]
pub fn fold_lanes<F: Real, S: Simd, A: Copy>(
    simd: S,
    row: &[F],
    padding: F,
    term: impl Fn(Vector<F, S>) -> A,
    join: impl Fn(A, A) -> A,
) -> A {
    let count = const { BLOCK_BYTES / size_of::<Vector<F, S>>() };
    let padding = F::splat(simd, padding);
    // Only `count` are used, but the length of an array cannot depend on the level.
    let mut accumulators = [term(padding); BLOCK_BYTES / size_of::<f32>()];
    let (vectors, tail) = as_vectors::<F, S>(row);
    let blocks = vectors.chunks_exact(count);
    let rest = blocks.remainder();
    for block in blocks {
        for line in 0..BLOCK_BYTES / LINE {
            prefetch(block.as_ptr().wrapping_byte_add(PREFETCH_BYTES + line * LINE));
        }
        for k in 0..count {
            accumulators[k] = join(accumulators[k], term(block[k]));
        }
    }
    if !rest.is_empty() || !tail.is_empty() {
        let last = load_padded(simd, tail, padding);
        for (k, accumulator) in accumulators[..count].iter_mut().enumerate() {
            let vector =
                rest.get(k).copied().unwrap_or(if k == rest.len() { last } else { padding });
            *accumulator = join(*accumulator, term(vector));
        }
    }
    join_in_pairs(&mut accumulators[..count], join)
}

/// Joins the lanes of a vector, going on in the order of [`fold_lanes`].
#[inline(always)]
pub fn join_lanes<F: Real, S: Simd>(vector: Vector<F, S>, join: impl Fn(F, F) -> F) -> F {
    let values = &mut [F::zero(); MOST_LANES][..lanes::<F, S>()];
    values.copy_from_slice(cast_slice(slice::from_ref(&vector)));
    join_in_pairs(values, join)
}

/// Joins the second half into the first, until one is left. The length is a power of two.
#[inline(always)]
fn join_in_pairs<A: Copy>(values: &mut [A], join: impl Fn(A, A) -> A) -> A {
    for round in 1..values.len().ilog2() + 1 {
        let half = values.len() >> round;
        for k in 0..half {
            values[k] = join(values[k], values[k + half]);
        }
    }
    values[0]
}

/// Joins `term(value, row, column)` of each element of a column into that column's state.
#[inline(always)]
pub fn fold_columns<T: Copy, A: Copy>(
    from: MatRef<'_, T>,
    states: &mut [A],
    term: impl Fn(T, usize, usize) -> A + Copy,
    join: impl Fn(A, A) -> A + Copy,
) {
    let states = &mut states[..from.columns()];
    for_each_group(from, term, join, |column, group| states[column] = join(states[column], group));
}

/// Joins `term(value, row, column)` over a few rows at a time, and gives `take` each column and its result.
#[inline(always)]
pub fn for_each_group<T: Copy, A: Copy>(
    from: MatRef<'_, T>,
    term: impl Fn(T, usize, usize) -> A + Copy,
    join: impl Fn(A, A) -> A + Copy,
    mut take: impl FnMut(usize, A),
) {
    // Eight rows at a pitch of whole pages would fill a set of L1d, and leave no way for the results.
    let done = for_each_group_of::<_, _, 4>(from, 0, term, join, &mut take);
    let done = for_each_group_of::<_, _, 2>(from, done, term, join, &mut take);
    for_each_group_of::<_, _, 1>(from, done, term, join, &mut take);
}

/// Takes groups of `N` rows from `first` on, and returns the first row that is left.
#[inline(always)]
fn for_each_group_of<T: Copy, A: Copy, const N: usize>(
    from: MatRef<'_, T>,
    first: usize,
    term: impl Fn(T, usize, usize) -> A + Copy,
    join: impl Fn(A, A) -> A + Copy,
    take: &mut impl FnMut(usize, A),
) -> usize {
    // The rows of a group lie far apart, so that each goes on as one long stream in the next group.
    let gap = (from.rows() - first) / N;
    for top in first..first + gap {
        let mut rows = [from.row(top); N];
        for (k, row) in rows.iter_mut().enumerate() {
            *row = from.row(top + k * gap);
        }
        #[expect(clippy::needless_range_loop, reason = "it indexes every row")]
        for column in 0..from.columns() {
            let mut terms = [term(rows[0][column], top, column); N];
            for k in 1..N {
                terms[k] = term(rows[k][column], top + k * gap, column);
            }
            take(column, join_in_pairs(&mut terms, join));
        }
    }
    first + N * gap
}

#[cfg(test)]
mod tests {
    use std::vec;
    use std::vec::Vec;

    use super::*;
    use crate::compute::simd::SimdLevel;

    /// The fold of each row and of each column, from a window with a gap after each row.
    fn both_ways<T: Number>(
        fold: Fold,
        extent: [usize; 2],
        at: impl Fn(usize, usize) -> T,
    ) -> [Vec<T>; 2] {
        let pitch = extent[1] + 1;
        let data: Vec<T> = (0..extent[0] * pitch - 1).map(|k| at(k / pitch, k % pitch)).collect();
        let [mut rows, mut columns] = extent.map(|length| vec![T::one(); length]);
        reduce_rows(fold, MatRef::new(&data, extent, pitch), &mut rows);
        reduce_columns(fold, MatRef::new(&data, extent, pitch), &mut columns);
        [rows, columns]
    }

    fn check_whole_numbers<T: Number>(extent @ [rows, columns]: [usize; 2]) {
        let at = |i: usize, j: usize| ((i * 7919 + j * 104_729) % 1009) as i64 - 900;
        type Join = fn(i64, i64) -> i64;
        let folds: [(Fold, Join); 3] =
            [(Fold::Sum, i64::wrapping_add), (Fold::Min, i64::min), (Fold::Max, i64::max)];
        for (fold, join) in folds {
            let of_row = |i| (0..columns).map(|j| at(i, j)).reduce(join).unwrap().cast();
            let of_column = |j| (0..rows).map(|i| at(i, j)).reduce(join).unwrap().cast();
            let expected: [Vec<T>; 2] =
                [(0..rows).map(of_row).collect(), (0..columns).map(of_column).collect()];
            assert_eq!(
                both_ways::<T>(fold, extent, |i, j| at(i, j).cast()),
                expected,
                "{extent:?}"
            );
        }
    }

    #[test]
    fn whole_numbers_are_exact_at_every_length() {
        for level in SimdLevel::available() {
            for extent in (1..70).map(|n| [n % 17 + 1, n]).chain([[2, 2061], [75, 259]]) {
                level.force(|| {
                    check_whole_numbers::<f32>(extent);
                    check_whole_numbers::<f64>(extent);
                    check_whole_numbers::<i32>(extent);
                });
            }
        }
    }

    #[test]
    fn integer_sums_wrap() {
        assert_eq!(both_ways(Fold::Sum, [2, 2], |_, _| u32::MAX), [[u32::MAX - 1; 2]; 2]);
    }

    #[test]
    fn sums_do_not_drift_or_depend_on_the_level() {
        let sums = || both_ways(Fold::Sum, [3, 1061], |i, j| ((i + 3 * j) as f32).sin());
        assert!(SimdLevel::available().all(|level| level.force(sums) == sums()));
        for (side, extent) in [[1, 50_000], [50_000, 1]].into_iter().enumerate() {
            assert!((both_ways(Fold::Sum, extent, |_, _| 0.1_f32)[side][0] - 5000.0).abs() < 5e-3);
        }
    }

    #[test]
    fn nans_and_zeros_are_ordered_in_any_place() {
        let [inf, nan] = [f32::INFINITY, f32::NAN];
        // What fills the window, what lies on its diagonal, and the greater of the two.
        let cases = [(-0.0, 0.0, 0.0), (0.0, -0.0, 0.0), (-1.0, -0.0, -0.0), (-inf, inf, inf)];
        let more = [(inf, nan, nan), (1.0, -nan, nan), (-inf, -inf, -inf)];
        for level in SimdLevel::available() {
            for (usual, odd, greatest) in cases.into_iter().chain(more) {
                for (fold, sign) in [(Fold::Max, 1.0), (Fold::Min, -1.0)] {
                    let at = |i, j| sign * if i == j { odd } else { usual };
                    for found in level.force(|| both_ways(fold, [43, 43], at)).concat() {
                        let is_same = (sign * found).to_bits() == greatest.to_bits();
                        assert!(is_same || found.is_nan() && greatest.is_nan(), "{usual}, {odd}");
                    }
                }
            }
        }
    }
}
