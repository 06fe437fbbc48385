//! What each reduction computes. The order of operations is the same at every SIMD level.

use core::marker::PhantomData;

use num_traits::{One, Zero};

use super::strategy::SHORT_LOOP;
use crate::cpu::cache::Fetch;
use crate::cpu::port::Matrix;
use crate::tensor::Number;
use crate::tensor::element::sealed::Arithmetic;

/// The indices of evenly spaced elements.
#[derive(Clone, Copy)]
pub struct Indices {
    pub first: isize,
    pub step: isize,
}

/// Summarises groups of elements as states, and merges the states.
pub trait Rule: Sync {
    type Input: Number;
    type State: Copy + Send + Sync;
    type Output: Copy;
    /// The fewest elements for which [`of_run`](Self::of_run) beats turning the runs on their side.
    const SHORTEST_RUN: usize = SHORT_LOOP;

    /// The state of no elements.
    fn empty() -> Self::State;
    /// The state of a few thousand elements at most, and at least one. Vectorises along them.
    fn of_run(values: &[Self::Input], indices: Indices, fetch: Fetch) -> Self::State;
    /// The same for a few, a power of two. Vectorises across calls.
    fn of_few<const N: usize>(values: [Self::Input; N], indices: Indices) -> Self::State;
    /// Joins two groups, given the number of elements in each. The second is not empty.
    fn merge(a: Self::State, b: Self::State, counts: [f64; 2]) -> Self::State;
    /// Merges the first rows of `matrix` into the states of its columns, if the rule has a better way
    /// than a few at a time. Returns how many it took.
    #[inline(always)]
    fn merge_tall(_: &mut [Self::State], _count: usize, _matrix: Matrix<'_, Self::Input>) -> usize {
        0
    }
    /// The state that the group would have if its indices were `distance` greater.
    #[inline(always)]
    fn shifted(state: Self::State, _distance: isize) -> Self::State {
        state
    }
    /// The result for `count` elements. `old` is the output so far, if the reduction updates it.
    fn finish(&self, state: Self::State, count: f64, old: Option<Self::Output>) -> Self::Output;
}

/// Combines `term` of each value in 32 independent lanes, and then the lanes in pairs.
#[inline(always)]
pub fn fold_lanes<V: Copy, T: Copy>(
    values: &[V],
    fetch: Fetch,
    identity: T,
    term: impl Fn(V) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    const GROUP: usize = 8;
    let mut lanes = [identity; 4 * GROUP];
    let (blocks, rest) = values.as_chunks::<{ 4 * GROUP }>();
    for block in blocks {
        fetch.beyond(block, Fetch::AHEAD as isize);
        for (lane, &value) in lanes.iter_mut().zip(block) {
            *lane = combine(*lane, term(value));
        }
    }
    let mut group = [identity; GROUP];
    for (index, lane) in group.iter_mut().enumerate() {
        let [a, b, c, d] = [0, 1, 2, 3].map(|quarter| lanes[quarter * GROUP + index]);
        *lane = combine(combine(a, c), combine(b, d));
    }
    let (groups, rest) = rest.as_chunks::<GROUP>();
    for values in groups {
        for (lane, &value) in group.iter_mut().zip(values) {
            *lane = combine(*lane, term(value));
        }
    }
    // Were the compiler to see the last steps, it would use their narrow vectors throughout.
    let [a, b, c, d, e, f, g, h] = core::hint::black_box(group);
    let all = combine(combine(combine(a, e), combine(c, g)), combine(combine(b, f), combine(d, h)));
    rest.iter().fold(all, |all, &value| combine(all, term(value)))
}

/// As [`fold_lanes`], where the order does not matter. The compiler then finds a better one, but
/// not in a loop that fetches ahead.
#[inline(always)]
fn fold_freely<V: Copy, T: Copy>(
    values: &[V],
    fetch: Fetch,
    identity: T,
    term: impl Fn(V) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    if fetch == Fetch::Once {
        return fold_lanes(values, Fetch::Once, identity, term, combine);
    }
    let mut all = identity;
    for &value in values {
        all = combine(all, term(value));
    }
    all
}

/// The identity of addition, which for floats is `-0.0`.
#[inline(always)]
fn nothing<T: Number>() -> T {
    T::zero().negated()
}

#[inline(always)]
pub fn sum_of_run<T: Number>(values: &[T], fetch: Fetch, term: impl Fn(T) -> T) -> T {
    if T::IS_FLOAT {
        fold_lanes(values, fetch, nothing(), term, T::plus)
    } else {
        fold_freely(values, fetch, nothing(), term, T::plus)
    }
}

/// Adds in pairs. `N` is a power of two.
#[inline(always)]
pub fn sum_of_few<T: Number, const N: usize>(values: &[T; N], term: impl Fn(T) -> T) -> T {
    let mut sums = *values;
    for sum in &mut sums {
        *sum = term(*sum);
    }
    for round in 1..N.ilog2() + 1 {
        for index in 0..N >> round {
            sums[index] = sums[index].plus(sums[index + (N >> round)]);
        }
    }
    sums[0]
}

/// Short sums run in `T`, and their total in `f64` if `T` is a float.
pub struct Sum<T> {
    is_mean: bool,
    element: PhantomData<T>,
}

impl<T> Sum<T> {
    pub const TOTAL: Self = Self { is_mean: false, element: PhantomData };
    pub const MEAN: Self = Self { is_mean: true, element: PhantomData };
}

impl<T: Number> Rule for Sum<T> {
    type Input = T;
    type State = T::Total;
    type Output = T;
    const SHORTEST_RUN: usize = if T::IS_FLOAT { SHORT_LOOP / 2 } else { SHORT_LOOP };

    fn empty() -> T::Total {
        nothing()
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices, fetch: Fetch) -> T::Total {
        sum_of_run(values, fetch, |value| value).cast()
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], _: Indices) -> T::Total {
        sum_of_few(&values, |value| value).cast()
    }

    #[inline(always)]
    fn merge(a: T::Total, b: T::Total, _: [f64; 2]) -> T::Total {
        a.plus(b)
    }

    #[inline(always)]
    fn finish(&self, sum: T::Total, count: f64, old: Option<T>) -> T {
        let sum = if count == 0.0 { T::Total::zero() } else { sum };
        let result = if self.is_mean { sum.over(count.cast()) } else { sum };
        old.map_or(result, |old| result.plus(old.cast())).cast()
    }
}

/// The greatest element, or the least. Comparing sort keys makes the order of visits irrelevant.
pub struct Extreme<T, const LEAST: bool>(pub PhantomData<T>);

impl<T: Number, const LEAST: bool> Extreme<T, LEAST> {
    #[inline(always)]
    fn facing_up(value: T) -> T {
        if LEAST { value.mirrored() } else { value }
    }

    #[inline(always)]
    fn key(value: T) -> T::Key {
        Self::facing_up(value).sort_key()
    }
}

impl<T: Number, const LEAST: bool> Rule for Extreme<T, LEAST> {
    type Input = T;
    type State = T::Key;
    type Output = T;

    #[inline(always)]
    fn empty() -> T::Key {
        T::Key::LOWEST
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices, fetch: Fetch) -> T::Key {
        fold_freely(values, fetch, Self::empty(), Self::key, Ord::max)
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], _: Indices) -> T::Key {
        let mut best = Self::empty();
        for value in values {
            best = best.max(Self::key(value));
        }
        best
    }

    #[inline(always)]
    fn merge(a: T::Key, b: T::Key, _: [f64; 2]) -> T::Key {
        a.max(b)
    }

    #[inline(always)]
    fn finish(&self, key: T::Key, _: f64, _: Option<T>) -> T {
        Self::facing_up(T::from_sort_key(key))
    }
}

/// The least index that holds the greatest element.
pub struct ArgMax<T>(pub PhantomData<T>);

impl<T: Number> ArgMax<T> {
    /// Gives all NaNs one key, so that the first of them wins.
    #[inline(always)]
    fn level(key: T::Key) -> T::Key {
        if T::IS_FLOAT { key.min(T::HIGHEST.sort_key().plus(T::Key::one())) } else { key }
    }
}

impl<T: Number> Rule for ArgMax<T> {
    type Input = T;
    type State = (T::Key, isize);
    type Output = usize;

    fn empty() -> Self::State {
        (T::Key::LOWEST, isize::MAX)
    }

    #[inline(always)]
    fn of_run(values: &[T], indices: Indices, fetch: Fetch) -> Self::State {
        let best = Self::level(Extreme::<T, false>::of_run(values, indices, fetch));
        // Unlike a search that stops early, a minimum vectorises.
        let mut place = u32::MAX;
        for (index, value) in (0..values.len() as u32).zip(values) {
            place = place.min(if value.sort_key() >= best { index } else { u32::MAX });
        }
        (best, indices.first + place as isize * indices.step)
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], indices: Indices) -> Self::State {
        let (mut best, mut index) = (Self::level(values[0].sort_key()), indices.first);
        for (place, value) in values.iter().enumerate().skip(1) {
            let key = Self::level(value.sort_key());
            index = if key > best { indices.first + place as isize * indices.step } else { index };
            best = best.max(key);
        }
        (best, index)
    }

    #[inline(always)]
    fn merge(a: Self::State, b: Self::State, _: [f64; 2]) -> Self::State {
        let wins = (b.0 > a.0) | ((b.0 == a.0) & (b.1 < a.1));
        (a.0.max(b.0), if wins { b.1 } else { a.1 })
    }

    #[inline(always)]
    fn shifted((key, index): Self::State, distance: isize) -> Self::State {
        (key, index + distance)
    }

    #[inline(always)]
    fn finish(&self, (_, index): Self::State, _: f64, _: Option<usize>) -> usize {
        index as usize
    }
}
