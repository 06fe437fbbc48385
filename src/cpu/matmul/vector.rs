//! The product of one row and a matrix. Each element of the matrix is used once, so packing it
//! would only add to the memory traffic.

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::kernel::{EXACT_DEPTH, add_multiple};
use super::operand::{Matrix, Operand, Tables, Window};
use super::panels::Aligned;
use super::real::{MOST_LANES, Real, Widen, dispatch, lanes};
use crate::cpu::convert::convert_slice;
use crate::tensor::Number;

/// The direction in which the matrix is contiguous, and so is read.
#[derive(Clone, Copy)]
pub(super) enum Sweep {
    /// Adds up multiples of its rows.
    Rows,
    /// Takes a dot product with each of its columns.
    Columns,
}

impl Sweep {
    pub(super) fn of(matrix: &Operand) -> Option<Self> {
        let Operand { rows, columns, scramble, .. } = matrix;
        let long = |extent| extent >= MOST_LANES;
        match scramble {
            None if columns.is_contiguous() && long(columns.extent()) => Some(Self::Rows),
            None if rows.is_contiguous() && long(rows.extent()) => Some(Self::Columns),
            _ => None,
        }
    }

    /// The most rows and columns of the matrix to take at a time.
    pub(super) fn block<T: Widen>(self) -> (usize, usize) {
        match self {
            Self::Columns if T::IS_FLOAT => (4096, 1024),
            _ => (EXACT_DEPTH, 4096),
        }
    }

    /// Adds to `sums` the product of a window of `matrix` and the matching part of `row`.
    ///
    /// # Safety
    /// `self` must be the sweep of `matrix`. The window and the part must exist and be readable.
    pub(super) unsafe fn add_product<T: Widen, S: Number>(
        self,
        row: &Matrix<'_, T>,
        matrix: &Matrix<'_, T>,
        window: &Window,
        scratch: &mut Aligned<T::Wide>,
        tables: &mut Tables,
        sums: &mut [S],
    ) {
        let (depth, width) = window.extent();
        let padded = width.next_multiple_of(MOST_LANES);
        scratch.grow(padded + depth);
        let (partial, factors) = scratch.as_mut_slice()[..padded + depth].split_at_mut(padded);
        if row.operand.has_contiguous_rows() {
            let start = row.at(window.rows.start as isize);
            // SAFETY: the caller's promise. The part has no gaps, so it spans no other view's elements.
            convert_slice(unsafe { core::slice::from_raw_parts(start, depth) }, factors);
        } else {
            row.operand.columns.tabulate(window.rows.clone(), &mut tables.rows);
            for (factor, &offset) in factors.iter_mut().zip(&tables.rows) {
                // SAFETY: the caller's promise.
                *factor = unsafe { *row.at(offset) }.widen();
            }
        }

        let Operand { rows, columns, .. } = matrix.operand;
        let (start, length) = match self {
            Self::Rows => {
                rows.tabulate(window.rows.clone(), &mut tables.rows);
                (window.columns.start, width)
            }
            Self::Columns => {
                columns.tabulate(window.columns.clone(), &mut tables.rows);
                (window.rows.start, depth)
            }
        };
        let lines = Lines { base: matrix.at(start as isize), offsets: &tables.rows, length };
        dispatch(Product { sweep: self, lines, factors, out: partial });
        for (sum, &part) in sums.iter_mut().zip(&partial[..width]) {
            *sum = sum.add_wrapping(part.cast());
        }
    }
}

/// Invariant: `length` elements are readable at `base` plus each of `offsets`.
#[derive(Clone, Copy)]
struct Lines<'a, T> {
    base: *const T,
    offsets: &'a [isize],
    length: usize,
}

impl<T: Widen> Lines<'_, T> {
    /// The `N` lines from `first` on.
    #[inline(always)]
    fn group<const N: usize>(&self, first: usize) -> [&[T]; N] {
        let mut lines: [&[T]; N] = [&[]; N];
        for (line, &offset) in lines.iter_mut().zip(&self.offsets[first..first + N]) {
            // SAFETY: the type's invariant. A line has no gaps, so it spans no other view's elements.
            *line = unsafe {
                core::slice::from_raw_parts(self.base.wrapping_offset(offset), self.length)
            };
        }
        lines
    }
}

/// Widens up to a vector's worth of elements. Any other lanes are zero.
#[inline(always)]
fn load<T: Widen, S: Simd>(elements: &[T]) -> <T::Wide as Real>::Vector<S> {
    let mut vector = Zeroable::zeroed();
    let lanes: &mut [T::Wide] = bytemuck::cast_slice_mut(core::slice::from_mut(&mut vector));
    // SAFETY: a `Product` is only run by `dispatch`.
    unsafe { T::widen_all::<S>(elements, lanes) };
    vector
}

struct Product<'a, T: Widen> {
    sweep: Sweep,
    lines: Lines<'a, T>,
    factors: &'a [T::Wide],
    /// Aligned for vectors, and a whole number of them.
    out: &'a mut [T::Wide],
}

/// Lines read side by side: enough streams to keep the memory busy.
const STREAMS: usize = 8;

impl<T: Widen> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        self.out.fill(Zeroable::zeroed());
        let (count, mut line) = (self.lines.offsets.len(), 0);
        while line < count {
            line += match (self.sweep, count - line) {
                (Sweep::Rows, STREAMS..) => self.add_rows::<S, STREAMS>(simd, line),
                (Sweep::Rows, 4..) => self.add_rows::<S, 4>(simd, line),
                (Sweep::Rows, _) => self.add_rows::<S, 1>(simd, line),
                (Sweep::Columns, STREAMS..) => self.dot_columns::<S, STREAMS>(simd, line),
                (Sweep::Columns, _) => self.dot_columns::<S, 1>(simd, line),
            };
        }
    }
}

impl<T: Widen> Product<'_, T> {
    #[inline(always)]
    fn add_rows<S: Simd, const N: usize>(&mut self, simd: S, first: usize) -> usize {
        let (lanes, rows) = (lanes::<T::Wide, S>(), self.lines.group::<N>(first));
        let factors: [_; N] = *self.factors[first..].first_chunk().expect("a factor for each row");
        let sums: &mut [[<T::Wide as Real>::Vector<S>; 1]] = bytemuck::cast_slice_mut(self.out);
        let whole = self.lines.length / lanes;
        for (index, place) in sums[..whole].iter_mut().enumerate() {
            let mut sum = *place;
            for (row, factor) in rows.iter().zip(factors) {
                add_multiple(
                    simd,
                    &mut sum,
                    factor,
                    &[load::<T, S>(&row[index * lanes..][..lanes])],
                );
            }
            *place = sum;
        }
        if whole * lanes < self.lines.length {
            for (row, factor) in rows.iter().zip(factors) {
                add_multiple(
                    simd,
                    &mut sums[whole],
                    factor,
                    &[load::<T, S>(&row[whole * lanes..])],
                );
            }
        }
        N
    }

    #[inline(always)]
    fn dot_columns<S: Simd, const N: usize>(&mut self, simd: S, first: usize) -> usize {
        let (lanes, columns) = (lanes::<T::Wide, S>(), self.lines.group::<N>(first));
        let mut sums = [Zeroable::zeroed(); N];
        let whole = self.lines.length / lanes;
        for index in 0..whole {
            let factors = load::<T::Wide, S>(&self.factors[index * lanes..][..lanes]);
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = T::Wide::fused(
                    simd,
                    factors,
                    load::<T, S>(&column[index * lanes..][..lanes]),
                    *sum,
                );
            }
        }
        for ((out, sum), column) in self.out[first..].iter_mut().zip(sums).zip(columns) {
            let tail = column[whole * lanes..].iter().zip(&self.factors[whole * lanes..]);
            *out = tail
                .fold(T::Wide::total(simd, sum), |total, (x, &factor)| total + x.widen() * factor);
        }
        N
    }
}
