//! What each reduction computes. The order of operations is the same at every SIMD level.

use core::marker::PhantomData;
use core::ops::Range;

use num_traits::Zero;

use super::fold::{Combining, Fold, TEAM};
use super::strategy::SHORT_LOOP;
use crate::cpu::cache::Fetch;
use crate::cpu::parallel::Share;
use crate::cpu::port::Matrix;
use crate::tensor::Number;
use crate::tensor::element::sealed::Arithmetic;

/// The indices of evenly spaced elements.
#[derive(Clone, Copy)]
pub struct Indices {
    pub first: isize,
    pub step: isize,
}

/// How far a share of a matrix has been merged into the states of its columns.
pub struct Progress {
    pub share: Share,
    /// The first row that is in no group yet, of any share.
    pub next_row: usize,
    /// The elements that each state stands for.
    pub count: usize,
}

impl Progress {
    /// Forms groups of `size` from the rows that are left. Gives the first rows of this share's
    /// groups, and the gap between the rows of a group, which makes each a long stream of its own.
    #[inline(always)]
    pub fn groups(&mut self, height: usize, size: usize) -> (Range<usize>, usize) {
        let (first, gap) = (self.next_row, (height - self.next_row) / size);
        // With an odd gap, short rows start at different places in a page, and so in the cache.
        let gap = if size > 1 && gap > 64 { (gap - 1) | 1 } else { gap };
        self.next_row += gap * size;
        let groups = self.share.of(gap);
        (first + groups.start..first + groups.end, gap)
    }

    /// The counts with which to merge so many `rows`.
    #[inline(always)]
    pub fn merging(&mut self, rows: usize) -> [f64; 2] {
        self.count += rows;
        [(self.count - rows) as f64, rows as f64]
    }
}

/// Summarises groups of elements as states, and merges the states.
pub trait Rule: Sync {
    type Input: Number;
    type State: Copy + Send + Sync + 'static;
    type Output: Copy;
    /// The fewest elements for which [`of_run`](Self::of_run) beats turning the runs on their side.
    const SHORTEST_RUN: usize = SHORT_LOOP;
    /// Whether [`of_team`](Self::of_team) is quicker than one run after another.
    const HAS_TEAMS: bool = false;

    /// The state of no elements.
    fn empty() -> Self::State;
    /// The state of a few thousand elements at most, and at least one. Vectorises along them.
    fn of_run(values: &[Self::Input], indices: Indices, fetch: Fetch) -> Self::State;
    /// The same for each of a team of runs that are far away.
    #[inline(always)]
    fn of_team(
        runs: [&[Self::Input]; TEAM],
        indices: Indices,
        fetch: Fetch,
    ) -> [Self::State; TEAM] {
        let mut states = [Self::empty(); TEAM];
        for (state, run) in states.iter_mut().zip(runs) {
            *state = Self::of_run(run, indices, fetch);
        }
        states
    }
    /// The state of a few elements, a power of two. Vectorises across calls.
    fn of_few<const N: usize>(values: [Self::Input; N], indices: Indices) -> Self::State;
    /// Joins two groups, given the number of elements in each. The second is not empty.
    fn merge(a: Self::State, b: Self::State, counts: [f64; 2]) -> Self::State;
    /// Merges the first rows of `matrix` into the states of its columns, if the rule has a better way
    /// than a few at a time.
    #[inline(always)]
    fn merge_tall(_: &mut [Self::State], _matrix: Matrix<'_, Self::Input>, _: &mut Progress) {}
    /// The state that the group would have if its indices were `distance` greater.
    #[inline(always)]
    fn shifted(state: Self::State, _distance: isize) -> Self::State {
        state
    }
    /// Readies whole states of `count` elements for [`finish`](Self::finish). A costly step that is
    /// not always needed belongs here, as a vectorised loop would take it regardless.
    #[inline(always)]
    fn settle(&self, _: &mut [Self::State], _count: f64) {}
    /// The result, from a settled state. `old` is the output so far, if the reduction updates it.
    fn finish(state: Self::State, old: Option<Self::Output>) -> Self::Output;
}

/// The identity of addition, which for floats is `-0.0`.
#[inline(always)]
pub fn nothing<T: Number>() -> T {
    T::zero().neg_wrapping()
}

#[inline(always)]
pub fn adding<T: Number>(term: impl Fn(T) -> T) -> impl Fold<T, Output = T> {
    Combining { identity: nothing(), term, combine: T::add_wrapping }
}

#[inline(always)]
pub fn sum_of_run<T: Number>(values: &[T], fetch: Fetch, term: impl Fn(T) -> T) -> T {
    let sum = adding(term);
    if T::IS_FLOAT { sum.of_run(values, fetch) } else { sum.in_any_order(values, fetch) }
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
            sums[index] = sums[index].add_wrapping(sums[index + (N >> round)]);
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
    const HAS_TEAMS: bool = true;

    fn empty() -> T::Total {
        nothing()
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices, fetch: Fetch) -> T::Total {
        sum_of_run(values, fetch, |value| value).cast()
    }

    #[inline(always)]
    fn of_team(runs: [&[T]; TEAM], _: Indices, fetch: Fetch) -> [T::Total; TEAM] {
        let mut sums = [nothing(); TEAM];
        adding(|value: T| value).of_team(
            runs,
            fetch,
            #[inline(always)]
            |member, sum| sums[member] = sum.cast(),
        );
        sums
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], _: Indices) -> T::Total {
        sum_of_few(&values, |value| value).cast()
    }

    #[inline(always)]
    fn merge(a: T::Total, b: T::Total, _: [f64; 2]) -> T::Total {
        a.add_wrapping(b)
    }

    #[inline(always)]
    fn settle(&self, sums: &mut [T::Total], count: f64) {
        if count == 0.0 {
            sums.fill(T::Total::zero());
        }
        if self.is_mean {
            sums.iter_mut().for_each(|sum| *sum = sum.div_wrapping(count.cast()));
        }
    }

    #[inline(always)]
    fn finish(sum: T::Total, old: Option<T>) -> T {
        old.map_or(sum, |old| sum.add_wrapping(old.cast())).cast()
    }
}
