//! The types that hold a product's sums, and how sums reach an output of any type.

use core::cell::Cell;
use core::ops::Range;
use core::slice;
use std::boxed::Box;
use std::thread::LocalKey;

use super::blocked::Workspace;
use super::kernel::{Update, mma_i8};
use super::operand::{Operand, Tables, Window};
use super::panels::Block;
use super::real::Real;
use crate::cpu::convert::convert_slice;
use crate::tensor::Number;

/// `f32`, `f64` or `i32`.
pub(super) trait Sum: Number {
    /// What the micro-kernel computes in.
    type Real: Real;
    /// This thread's buffers. Fresh pages would cost as much as a small product.
    const WORKSPACE: &'static LocalKey<Cell<Option<Box<Workspace<Self>>>>>;

    /// Sets the row-major `sums` to `lhs * rhs`, or adds that to them.
    fn mma(
        sums: &mut [Self],
        pitch: usize,
        lhs: Block<'_, Self::Real>,
        rhs: Block<'_, Self::Real>,
        accumulate: bool,
    );
}

macro_rules! sums {
    ($($type:ident in $real:ident by $mma:ident,)*) => {$(
        impl Sum for $type {
            type Real = $real;
            const WORKSPACE: &'static LocalKey<Cell<Option<Box<Workspace<Self>>>>> = {
                std::thread_local!(static KEPT: Cell<Option<Box<Workspace<$type>>>> = const { Cell::new(None) });
                &KEPT
            };

            fn mma(sums: &mut [Self], pitch: usize, lhs: Block<'_, $real>, rhs: Block<'_, $real>, accumulate: bool) {
                $mma(sums, pitch, lhs, rhs, accumulate);
            }
        }
    )*};
}

sums! {
    f32 in f32 by mma_real,
    f64 in f64 by mma_real,
    i32 in f32 by mma_i8,
}

fn mma_real<F: Real>(
    sums: &mut [F],
    pitch: usize,
    lhs: Block<'_, F>,
    rhs: Block<'_, F>,
    accumulate: bool,
) {
    let beta = if accumulate { F::one() } else { F::zero() };
    Update::of_slice(sums, pitch, lhs, rhs, F::one(), beta).run();
}

/// The factors of `out = alpha * sum + beta * out`. A `beta` of zero leaves `out` unread.
#[derive(Clone, Copy)]
pub struct Scaling<S> {
    pub(super) alpha: S,
    pub(super) beta: S,
}

/// Merges a row of sums, which it overwrites, into the output's elements at a row offset plus each
/// of some column offsets. If its rows are contiguous, only the first offset is given.
///
/// # Safety
/// Those must be the caller's alone, and of the type that the function was chosen for.
type StoreRow<S> = unsafe fn(Scaling<S>, &Operand, usize, isize, &[isize], &mut [S]);

/// How sums become elements of the output.
#[derive(Clone, Copy)]
pub struct Finish<S> {
    pub(super) scaling: Scaling<S>,
    /// Whether the output's elements are of type `S`.
    pub(super) same_type: bool,
    store_row: StoreRow<S>,
}

impl<S: Number> Finish<S> {
    /// For an output whose elements are of type `U`.
    pub(super) fn new<U: Number>(scaling: Scaling<S>) -> Self {
        Self { scaling, same_type: S::KIND == U::KIND, store_row: store_row::<S, U> }
    }

    /// Merges the row-major `sums`, which it overwrites, into a window of one matrix of `out`.
    ///
    /// # Safety
    /// The window must exist, hold the type that `self` was made for, and be the caller's alone.
    pub(super) unsafe fn store(
        &self,
        out: &Operand,
        batch: usize,
        window: &Window,
        tables: &mut Tables,
        sums: &mut [S],
        pitch: usize,
    ) {
        // A contiguous row needs only the offset of its start.
        let Range { start, end } = window.columns;
        let columns = start..if out.has_contiguous_rows() { start + 1 } else { end };
        out.matrix::<()>(batch).tabulate(&Window { columns, ..window.clone() }, tables);
        for (&row, sums) in tables.rows.iter().zip(sums.chunks_mut(pitch)) {
            let sums = &mut sums[..window.columns.len()];
            // SAFETY: the caller's promise.
            unsafe { (self.store_row)(self.scaling, out, batch, row, &tables.columns, sums) }
        }
    }
}

/// The [`StoreRow`] for an output of `U`.
unsafe fn store_row<S: Number, U: Number>(
    Scaling { alpha, beta }: Scaling<S>,
    out: &Operand,
    batch: usize,
    row: isize,
    columns: &[isize],
    sums: &mut [S],
) {
    let matrix = out.matrix::<U>(batch);
    if !alpha.is_one() {
        sums.iter_mut().for_each(|sum| *sum = alpha.mul_wrapping(*sum));
    }
    let merged = |sum: S, old: U| sum.add_wrapping(beta.mul_wrapping(old.cast()));
    if out.has_contiguous_rows() {
        // SAFETY: the caller's promise; the elements are adjacent, so the slice spans no others.
        let elements =
            unsafe { slice::from_raw_parts_mut(matrix.at(row + columns[0]), sums.len()) };
        if !beta.is_zero() {
            sums.iter_mut().zip(&*elements).for_each(|(sum, &old)| *sum = merged(*sum, old));
        }
        return convert_slice(sums, elements);
    }
    for (&sum, column) in sums.iter().zip(columns) {
        let element = matrix.at(row + column);
        // SAFETY: the caller's promise.
        unsafe { *element = if beta.is_zero() { sum } else { merged(sum, *element) }.cast() };
    }
}
