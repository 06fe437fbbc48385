//! Minimum, maximum and argmax.

use core::marker::PhantomData;

use num_traits::One;

use super::fold::{BLOCK, Combining, Fold, GROUP, TEAM};
use super::rules::{Indices, Rule, nothing};
use crate::cpu::cache::Fetch;
use crate::tensor::Number;
use crate::tensor::element::sealed::{Arithmetic, Kind};

/// Compares floats as they are, which takes a fifth of the steps of sort keys, but loses NaNs and
/// takes both zeros for equal. Gives their sum too, which shows whether there may be a NaN.
struct Roughly<const LEAST: bool>;

impl<const LEAST: bool> Roughly<LEAST> {
    #[inline(always)]
    fn join<T: Number>((a, sum_a): (T, T), (b, sum_b): (T, T)) -> (T, T) {
        let stays = if LEAST { a < b } else { a > b };
        (if stays { a } else { b }, sum_a + sum_b)
    }
}

impl<T: Number, const LEAST: bool> Fold<T> for Roughly<LEAST> {
    type Lanes = ([T; GROUP], [T; GROUP]);
    type Output = (T, T);

    #[inline(always)]
    fn start(&self) -> Self::Lanes {
        ([if LEAST { T::HIGHEST } else { T::LOWEST }; GROUP], [T::zero(); GROUP])
    }

    #[inline(always)]
    fn add(&self, (bests, sums): &mut Self::Lanes, block: &[T; BLOCK]) {
        for lane in 0..GROUP {
            let at =
                |quarter: usize| (block[quarter * GROUP + lane], block[quarter * GROUP + lane]);
            let all = Self::join(Self::join(at(0), at(1)), Self::join(at(2), at(3)));
            (bests[lane], sums[lane]) = Self::join((bests[lane], sums[lane]), all);
        }
    }

    #[inline(always)]
    fn finish(&self, lanes: Self::Lanes, rest: &[T]) -> (T, T) {
        let (mut bests, mut sums) = lanes;
        let (groups, rest) = rest.as_chunks::<GROUP>();
        for values in groups {
            for (lane, &value) in values.iter().enumerate() {
                (bests[lane], sums[lane]) = Self::join((bests[lane], sums[lane]), (value, value));
            }
        }
        // As in `Combining`, the last steps must not decide the width of the vectors.
        let (bests, sums) = core::hint::black_box((bests, sums));
        let lanes = (1..GROUP).map(|lane| (bests[lane], sums[lane]));
        let all = lanes.fold((bests[0], sums[0]), Self::join);
        rest.iter().fold(all, |all, &value| Self::join(all, (value, value)))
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

    #[inline(always)]
    fn by_keys() -> impl Fold<T, Output = T::Key> {
        Combining { identity: T::Key::LOWEST, term: Self::key, combine: Ord::max }
    }

    /// The key of `values`, given what they came to [`Roughly`].
    #[inline(always)]
    fn exactly(values: &[T], (best, sum): (T, T)) -> T::Key {
        let may_be_wrong =
            sum.partial_cmp(&sum).is_none() || Self::key(best) == nothing::<T>().sort_key();
        if may_be_wrong {
            Self::by_keys().in_any_order(values, Fetch::Plain)
        } else {
            Self::key(best)
        }
    }
}

impl<T: Number, const LEAST: bool> Rule for Extreme<T, LEAST> {
    type Input = T;
    type State = T::Key;
    type Output = T;
    const HAS_TEAMS: bool = true;

    #[inline(always)]
    fn empty() -> T::Key {
        T::Key::LOWEST
    }

    #[inline(always)]
    fn of_run(values: &[T], _: Indices, fetch: Fetch) -> T::Key {
        /// A shorter run does not repay the joining of two sets of lanes.
        const LONG_RUN: usize = 128;
        if T::IS_FLOAT && values.len() >= LONG_RUN {
            return Self::exactly(values, Roughly::<LEAST>.of_run(values, fetch));
        }
        Self::by_keys().in_any_order(values, fetch)
    }

    #[inline(always)]
    fn of_team(runs: [&[T]; TEAM], _: Indices, fetch: Fetch) -> [T::Key; TEAM] {
        let mut keys = [Self::empty(); TEAM];
        if T::IS_FLOAT {
            Roughly::<LEAST>.of_team(
                runs,
                fetch,
                #[inline(always)]
                |member, rough| keys[member] = Self::exactly(runs[member], rough),
            );
        } else {
            Self::by_keys().of_team(
                runs,
                fetch,
                #[inline(always)]
                |member, key| keys[member] = key,
            );
        }
        keys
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
    fn finish(key: T::Key, _: Option<T>) -> T {
        Self::facing_up(T::from_sort_key(key))
    }
}

/// The least index that holds the greatest element.
pub struct ArgMax<T>(pub PhantomData<T>);

impl<T: Number> ArgMax<T> {
    /// Gives all NaNs one key, so that the first of them wins.
    #[inline(always)]
    fn level(key: T::Key) -> T::Key {
        if T::IS_FLOAT { key.min(T::HIGHEST.sort_key().add_wrapping(T::Key::one())) } else { key }
    }

    /// Sorts as `key` does. The compiler vectorises states only if both halves are equally wide.
    #[inline(always)]
    fn widened(key: T::Key) -> i64 {
        match T::Key::KIND {
            Kind::U64 => key.cast::<u64>().cast_signed() ^ i64::MIN,
            _ => key.cast(),
        }
    }
}

impl<T: Number> Rule for ArgMax<T> {
    type Input = T;
    type State = (i64, isize);
    type Output = usize;

    fn empty() -> Self::State {
        (i64::MIN, isize::MAX)
    }

    #[inline(always)]
    fn of_run(values: &[T], indices: Indices, fetch: Fetch) -> Self::State {
        let best = Self::level(Extreme::<T, false>::of_run(values, indices, fetch));
        // Unlike a search that stops early, a minimum vectorises.
        let mut place = u32::MAX;
        for (index, value) in (0..values.len() as u32).zip(values) {
            place = place.min(if value.sort_key() >= best { index } else { u32::MAX });
        }
        (Self::widened(best), indices.first + place as isize * indices.step)
    }

    #[inline(always)]
    fn of_few<const N: usize>(values: [T; N], indices: Indices) -> Self::State {
        let (mut best, mut index) =
            (Self::widened(Self::level(values[0].sort_key())), indices.first);
        for (place, value) in values.iter().enumerate().skip(1) {
            let key = Self::widened(Self::level(value.sort_key()));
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
    fn finish((_, index): Self::State, _: Option<usize>) -> usize {
        index as usize
    }
}
