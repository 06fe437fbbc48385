//! Products of a few rows. Each element of the right operand is used only so many times, so packing it would add to
//! the memory traffic. It is read once, where it lies, in whichever direction it is contiguous.

use bytemuck::{Zeroable, cast_slice};

use super::blocked::{block_depth, merge};
use super::element::{Multiplicand, Widened, Word, Words, lanes};
use super::level::{Level, read};
use super::pack::{self, lines, load_end};
use super::{Product, Workspace, even_step, pieces};
use crate::compute::mat::{MatMut, MatRef};
use crate::tensor::Number;

/// Lines that are read side by side: enough streams to keep the memory busy.
const STREAMS: usize = 8;

/// Adds up multiples of the contiguous rows of `rhs`.
pub(super) fn add_rows<T: Multiplicand, L: Level>(
    level: L,
    Product { mut sums, lhs, rhs, accumulate }: Product<'_, T>,
    Workspace { lhs: packed, rhs: partial, staging, .. }: &mut Workspace,
) {
    /// Partial sums that stay in L1d, and the fewest columns that make a stream.
    const SUMS: usize = 4096;
    const LEAST_COLUMNS: usize = 1024;

    let ([rows, columns], lanes) = (sums.extent(), lanes::<T::Sum, L>());
    let step = even_step(columns, LEAST_COLUMNS.max(SUMS / rows), 64);
    for (column, wide) in pieces(columns, step) {
        let vectors = wide.div_ceil(lanes);
        let partial = partial.take::<Widened<T, L>>(rows * vectors);
        for (k, deep) in pieces(lhs.columns(), block_depth::<T>(lhs.columns())) {
            let factors = pack::rows(level, lhs.slice([0, k], [rows, deep]), packed, staging);
            let rhs = rhs.slice([k, column], [deep, wide]);
            let mut sums = sums.reborrow().slice([0, column], [rows, wide]);
            partial.fill(Zeroable::zeroed());
            level.run(
                #[inline(always)]
                || {
                    let mut word = 0;
                    while word < factors.columns() {
                        word += if factors.columns() - word < STREAMS / T::PER_WORD {
                            add_group::<T, L, 1>(level, partial, factors, rhs, word)
                        } else if const { T::PER_WORD == 1 } {
                            add_group::<T, L, STREAMS>(level, partial, factors, rhs, word)
                        } else {
                            add_group::<T, L, { STREAMS / 2 }>(level, partial, factors, rhs, word)
                        };
                    }
                    let adds = accumulate || k > 0;
                    for (i, partial) in partial.chunks_exact(vectors).enumerate() {
                        if sums.has_rows() {
                            merge::<T::Sum, L>(level, sums.row_mut(i), partial, adds);
                        } else {
                            for (j, &part) in cast_slice(partial)[..wide].iter().enumerate() {
                                merge_one(sums.get_mut([i, j]), part, adds);
                            }
                        }
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn merge_one<W: Number>(sum: &mut W, part: W, adds: bool) {
    *sum = if adds { sum.add_wrapping(part) } else { part };
}

/// Adds the terms of `N` words of the depth, from `first` on, to each row of `partial`. Gives `N`.
#[inline(always)]
fn add_group<T: Multiplicand, L: Level, const N: usize>(
    level: L,
    partial: &mut [Widened<T, L>],
    factors: MatRef<'_, T::Sum>,
    rhs: MatRef<'_, T>,
    first: usize,
) -> usize {
    let lanes = lanes::<T::Sum, L>();
    let (whole, vectors) = (rhs.columns() / lanes, rhs.columns().div_ceil(lanes));
    let mut group: [[&[T]; 2]; N] = [[&[]; 2]; N];
    for (word, pair) in group.iter_mut().enumerate() {
        *pair = lines(rhs, first + word);
    }
    for i in 0..factors.rows() {
        let mut splats = [Widened::<T, L>::zeroed(); N];
        for (splat, &factor) in splats.iter_mut().zip(&factors.row(i)[first..][..N]) {
            *splat = Word::splat(level, factor);
        }
        let partial = &mut partial[i * vectors..][..vectors];
        let mut column = 0;
        for place in &mut partial[..whole] {
            let (mut sum, end) = (*place, column + lanes);
            for (word, &splat) in splats.iter().enumerate() {
                let [first, last] = group[word];
                let vector = T::load_across(level, [&first[column..end], &last[column..end]]);
                sum = T::Sum::add_products(level, splat, vector, sum);
            }
            (*place, column) = (sum, end);
        }
        if let Some(sum) = partial.get_mut(whole) {
            for (pair, splat) in group.into_iter().zip(splats) {
                *sum =
                    T::Sum::add_products(level, splat, load_end::<T, L>(level, pair, column), *sum);
            }
        }
    }
    N
}

/// Takes dot products with the columns of `rhs`, which are contiguous or few.
pub(super) fn dot_columns<T: Multiplicand, L: Level>(
    level: L,
    Product { mut sums, lhs, rhs, accumulate }: Product<'_, T>,
    Workspace { lhs: packed, rhs: gathered, staging, .. }: &mut Workspace,
) {
    /// A row of so many elements stays in L1d.
    const DEPTH: usize = 4096;

    let [rows, columns] = sums.extent();
    for (k, deep) in pieces(lhs.columns(), even_step(lhs.columns(), DEPTH, 64)) {
        let mut dots = Dots {
            sums: sums.reborrow(),
            rows: pack::rows(level, lhs.slice([0, k], [rows, deep]), packed, staging),
            columns: gathered.with_rows(rhs.slice([k, 0], [deep, columns]).transposed()),
            adds: accumulate || k > 0,
        };
        level.run(
            #[inline(always)]
            move || {
                if [rows, columns] == [1, 1] {
                    dots.block::<L, 1, 1>(level, [0, 0], 1);
                    return;
                } else if rows == 1 {
                    let distance = columns.div_ceil(STREAMS);
                    for column in 0..distance {
                        dots.block::<L, 1, STREAMS>(level, [0, column], distance);
                    }
                    return;
                }
                let distance = columns.div_ceil(4);
                for column in 0..distance {
                    for ahead in (0..4).map(|stream| column + stream * distance + 4) {
                        pack::prefetch_short_rows(dots.columns, ahead..ahead + 1);
                    }
                    let mut row = 0;
                    while row < rows {
                        row += match rows - row {
                            2 | 4 => dots.block::<L, 2, 4>(level, [row, column], distance),
                            _ => dots.block::<L, 3, 4>(level, [row, column], distance),
                        };
                    }
                }
            },
        );
    }
}

struct Dots<'a, T: Multiplicand> {
    sums: MatMut<'a, T::Sum>,
    rows: MatRef<'a, T::Sum>,
    /// Those of the right operand, as rows.
    columns: MatRef<'a, T>,
    adds: bool,
}

impl<T: Multiplicand> Dots<'_, T> {
    /// Multiplies `R` rows by those that exist of `C` columns. As these lie `distance` apart, each stream carries on
    /// in the next block, however short a column is. Gives `R`.
    #[inline(always)]
    fn block<L: Level, const R: usize, const C: usize>(
        &mut self,
        level: L,
        [row, column]: [usize; 2],
        distance: usize,
    ) -> usize {
        let (mut rows, mut columns): ([&[T::Sum]; R], [&[T]; C]) = ([&[]; R], [&[]; C]);
        for (i, line) in rows.iter_mut().enumerate() {
            *line = self.rows.row(row + i);
        }
        for (j, line) in columns.iter_mut().enumerate() {
            *line = self.columns.row((column + j * distance).min(self.columns.rows() - 1));
        }

        let (lanes, depth) = (lanes::<T::Sum, L>(), self.columns.columns());
        let step = lanes * T::PER_WORD;
        let mut sums = [[Widened::<T, L>::zeroed(); R]; C];
        let mut factors = [Words::<T::Sum, L>::zeroed(); R];
        let (mut word, mut k) = (0, 0);
        for _ in 0..depth / step {
            for (factor, line) in factors.iter_mut().zip(rows) {
                *factor = read(&line[word..word + lanes]);
            }
            for (sums, line) in sums.iter_mut().zip(columns) {
                add_each::<T, L, R>(level, sums, factors, T::load_along(level, &line[k..k + step]));
            }
            (word, k) = (word + lanes, k + step);
        }
        let mut totals = [[T::Sum::zeroed(); R]; C];
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total = T::Sum::total(level, sum);
        }
        if k < depth {
            for (totals, line) in totals.iter_mut().zip(columns) {
                for (total, words) in totals.iter_mut().zip(rows) {
                    merge_one(total, short_dot(&words[word..], &line[k..]), true);
                }
            }
        }

        for (j, totals) in totals.into_iter().enumerate() {
            let column = column + j * distance;
            if column < self.columns.rows() {
                for (i, total) in totals.into_iter().enumerate() {
                    merge_one(self.sums.get_mut([row + i, column]), total, self.adds);
                }
            }
        }
        R
    }
}

#[inline(always)]
fn add_each<T: Multiplicand, L: Level, const R: usize>(
    level: L,
    sums: &mut [Widened<T, L>; R],
    factors: [Widened<T, L>; R],
    vector: Widened<T, L>,
) {
    for (sum, factor) in sums.iter_mut().zip(factors) {
        *sum = T::Sum::add_products(level, factor, vector, *sum);
    }
}

/// The dot product of the ends of two lines, which do not fill a vector.
fn short_dot<T: Multiplicand>(words: &[T::Sum], line: &[T]) -> T::Sum {
    let mut sum = Widened::<T, pulp::Scalar>::zeroed();
    for (&word, elements) in words.iter().zip(line.chunks(T::PER_WORD)) {
        let pair = [elements[0], elements[elements.len() - 1]];
        let (a, b) = (Word::splat(pulp::Scalar, word), T::load_along(pulp::Scalar, &pair));
        sum = T::Sum::add_products(pulp::Scalar, a, b, sum);
    }
    T::Sum::total(pulp::Scalar, sum)
}
