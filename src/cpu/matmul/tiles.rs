//! Brings matrices of any layout to [`mma`], and its sums to an output of any type.
//!
//! What two strides cannot describe is gathered a tile at a time. Sums that cannot go straight to the output are staged.

use core::cell::RefCell;

use bytemuck::Pod;
use num_traits::{One, Zero};

use super::batches::{COLUMNS, Matrices, Operands, is_quick, parts};
use crate::compute::convert::convert;
use crate::compute::copy::copy;
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef};
use crate::compute::mma::{Buffer, Multiplicand, ROWS, Workspace, block_depth, mma, pieces};
use crate::erased::{SlabMut, SlabRef};
use crate::tensor::Number;

/// The factors of `out = alpha * sum + beta * out`. A `beta` of zero leaves `out` unread.
#[derive(Clone, Copy)]
pub struct Scaling<S> {
    pub(super) alpha: S,
    pub(super) beta: S,
}

impl<S: Number> Scaling<S> {
    /// Whether [`mma`] can do it all, in this window of the output.
    fn is_direct(&self, out: AnyRef<'_>) -> bool {
        let is_plain = self.alpha.is_one() && (self.beta.is_zero() || self.beta.is_one());
        is_plain && out.element().is::<S>() && out.has_rows()
    }
}

/// How sums become elements of the output.
#[derive(Clone, Copy)]
pub struct Finish<S> {
    scaling: Scaling<S>,
    load: fn(AnyRef<'_>, MatMut<'_, S>),
    store: fn(MatRef<'_, S>, AnyMut<'_>),
}

impl<S: Number> Finish<S> {
    /// For an output whose elements are of type `U`.
    pub(super) fn new<U: Number>(scaling: Scaling<S>) -> Self {
        Self {
            scaling,
            load: |from, to| convert(from.typed::<U>(), to),
            store: |from, to| convert(from, to.typed::<U>()),
        }
    }

    fn merge(&self, mut sums: MatMut<'_, S>, out: SlabMut<'_, 2>, old: &mut Buffer) {
        let Scaling { alpha, beta } = self.scaling;
        if !beta.is_zero() {
            let mut old = old.matrix(sums.extent());
            out.as_ref().for_each_patch(|at, patch| {
                (self.load)(patch, old.reborrow().slice(at, patch.extent()));
            });
            for row in 0..sums.rows() {
                for (sum, &old) in sums.row_mut(row).iter_mut().zip(&*old.row_mut(row)) {
                    *sum = alpha.mul_wrapping(*sum).add_wrapping(beta.mul_wrapping(old));
                }
            }
        } else if !alpha.is_one() {
            for row in 0..sums.rows() {
                sums.row_mut(row).iter_mut().for_each(|sum| *sum = alpha.mul_wrapping(*sum));
            }
        }
        out.for_each_patch(|at, patch| {
            (self.store)(sums.as_ref().slice(at, patch.extent()), patch)
        });
    }
}

/// The memory of one thread. It is kept, as fresh pages would cost as much as a small product.
#[derive(Default)]
struct Buffers {
    workspace: Workspace,
    inputs: [Buffer; 2],
    sums: Buffer,
}

fn with_buffers(mut work: impl FnMut(&mut Buffers)) {
    std::thread_local!(static KEPT: RefCell<Buffers> = RefCell::default());
    // During a thread's shutdown they may be gone.
    if KEPT.try_with(|kept| work(&mut kept.borrow_mut())).is_err() {
        work(&mut Buffers::default());
    }
}

/// Does a product that needs no plan and no threads, and says whether this is one.
pub(super) fn multiply_if_simple<T: Multiplicand>(
    [lhs, rhs]: [MatRef<'_, T>; 2],
    out: AnyMut<'_>,
    scaling: Scaling<T::Sum>,
) -> bool {
    let extents = [lhs.rows(), lhs.columns(), rhs.columns()];
    let is_simple = is_quick(1, extents) && scaling.is_direct(out.as_ref());
    if is_simple {
        let (mut sums, adds) = (out.typed(), scaling.beta.is_one());
        with_buffers(|buffers| mma(sums.reborrow(), lhs, rhs, adds, &mut buffers.workspace));
    }
    is_simple
}

pub(super) fn multiply<T: Multiplicand>(operands: &mut Operands<'_>, finish: Finish<T::Sum>) {
    operands.fold_batches();
    let Some(mut batches) = operands.batches() else { return };
    // Vectors run along the output's rows.
    if runs_down(batches.matrices(0).out.as_ref()) {
        batches = batches.transposed();
    }
    let plan = Plan::<T>::new(batches.matrices(0), finish);
    batches.for_each(&|mut matrices| with_buffers(|buffers| plan.run(&mut matrices, buffers)));
}

/// Whether the neighbours in a column lie closer than those in a row, at the start of a matrix.
fn runs_down(matrix: SlabRef<'_, 2>) -> bool {
    let step = |side: usize| {
        let pair = matrix.narrow(side, 0, 2).narrow(1 - side, 0, 1).strided();
        pair.map_or(usize::MAX, |pair| pair.steps()[side].unsigned_abs())
    };
    matrix.extent().iter().all(|&extent| extent > 1) && step(0) < step(1)
}

/// How an input reaches [`mma`].
#[derive(Clone, Copy, PartialEq)]
enum Source {
    InPlace,
    Gathered { column_major: bool },
}

impl Source {
    fn of(matrix: SlabRef<'_, 2>) -> Self {
        match matrix.strided() {
            Ok(_) => Self::InPlace,
            Err(_) => Self::Gathered { column_major: runs_down(matrix) },
        }
    }

    fn window<'a, T: Pod>(self, tile: SlabRef<'a, 2>, buffer: &'a mut Buffer) -> MatRef<'a, T> {
        let Self::Gathered { column_major } = self else {
            return tile.strided().expect("a part of a strided matrix is strided").typed();
        };
        let tile = if column_major { tile.swapped(0, 1) } else { tile };
        let mut dense = buffer.matrix(tile.extent());
        tile.for_each_patch(|at, patch| {
            copy(patch.typed(), dense.reborrow().slice(at, patch.extent()));
        });
        if column_major { dense.into_ref().transposed() } else { dense.into_ref() }
    }
}

/// The choices that affect rounding. They are made for whole matrices, before threads share them.
struct Plan<T: Multiplicand> {
    finish: Finish<T::Sum>,
    sources: [Source; 2],
    is_direct: bool,
    /// The most rows, depth and columns of a tile.
    tile: [usize; 3],
}

impl<T: Multiplicand> Plan<T> {
    fn new(Matrices { lhs, rhs, out }: Matrices<'_>, finish: Finish<T::Sum>) -> Self {
        /// The elements of a gathered tile of each input. The right one shares L2 with its packed copy.
        const GATHERED: [usize; 2] = [64 << 10, 32 << 10];
        const STAGED: usize = 128 << 10;

        let ([mut rows, mut depth], [_, mut columns]) = (lhs.extent(), rhs.extent());
        let sources = [Source::of(lhs), Source::of(rhs)];
        let is_direct = out.as_ref().strided().is_ok_and(|out| finish.scaling.is_direct(out));
        if sources != [Source::InPlace; 2] {
            depth = block_depth::<T>(depth).max(1);
        }
        if sources[0] != Source::InPlace {
            rows = rows.min(GATHERED[0] / depth.max(COLUMNS));
        }
        if sources[1] != Source::InPlace {
            columns = columns.min(GATHERED[1] / depth.max(COLUMNS));
        }
        if !is_direct {
            columns = columns.min((STAGED / rows).max(512));
            rows = rows.min(STAGED / columns.max(COLUMNS));
        }
        Self { finish, sources, is_direct, tile: [rows, depth, columns] }
    }

    fn run(&self, Matrices { lhs, rhs, out }: &mut Matrices<'_>, buffers: &mut Buffers) {
        let [rows, columns] = out.extent();
        for (row, high) in parts(rows, self.tile[0], ROWS) {
            for (column, wide) in parts(columns, self.tile[2], COLUMNS) {
                let out = out.reborrow().narrow(0, row, high).narrow(1, column, wide);
                let (lhs, rhs) = (lhs.narrow(0, row, high), rhs.narrow(1, column, wide));
                self.run_tile(Matrices { lhs, rhs, out }, buffers);
            }
        }
    }

    fn run_tile(&self, Matrices { lhs, rhs, out }: Matrices<'_>, buffers: &mut Buffers) {
        let Buffers { workspace, inputs: [left, right], sums } = buffers;
        let mut sum = |mut sums: MatMut<'_, T::Sum>, adds: bool| {
            let depth = lhs.extent()[1];
            if depth == 0 && !adds {
                (0..sums.rows()).for_each(|row| sums.row_mut(row).fill(Zero::zero()));
            }
            for (k, deep) in pieces(depth, self.tile[1]) {
                let lhs = self.sources[0].window(lhs.narrow(1, k, deep), left);
                let rhs = self.sources[1].window(rhs.narrow(0, k, deep), right);
                mma::<T>(sums.reborrow(), lhs, rhs, adds || k > 0, workspace);
            }
        };
        if self.is_direct {
            let sums = out.strided().expect("a part of a strided matrix is strided");
            return sum(sums.typed(), self.finish.scaling.beta.is_one());
        }
        let mut sums = sums.matrix(out.extent());
        sum(sums.reborrow(), false);
        self.finish.merge(sums, out, left);
    }
}
