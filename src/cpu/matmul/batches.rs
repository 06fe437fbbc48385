//! Pairs up the matrices of a batched product, and shares them among threads.

use core::ops::Range;
use std::sync::Mutex;
use std::vec::Vec;

use smallvec::SmallVec;

use super::shapes::product_shape;
use crate::compute::mma::{ROWS, THIN, even_step, pieces};
use crate::cpu::{OperationError, parallel};
use crate::erased::{Axes, Erased, ErasedMut, Shape, SlabMut, SlabRef};

/// Columns that make whole panels at every SIMD level, and whole cache lines.
pub(super) const COLUMNS: usize = 64;

/// Whether a product of these rows, depth and columns is over before another thread could help.
#[inline]
pub(super) fn is_quick(batches: usize, [rows, depth, columns]: [usize; 3]) -> bool {
    /// What a product costs beyond its multiplications, counted in those.
    const OVERHEAD: usize = 1 << 10;
    // A thin product is bound by memory, and takes as long as a thicker one.
    let area = rows.min(columns).max(THIN).saturating_mul(rows.max(columns));
    area.saturating_mul(depth).saturating_add(OVERHEAD).saturating_mul(batches) < 1 << 22
}

/// Cuts `0..extent` into `(start, length)` parts of about `most` at most, which start at multiples of `unit`. Cutting
/// makes no part thin, so it changes no bit of a product.
pub(super) fn parts(
    extent: usize,
    most: usize,
    unit: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let (step, mut next) = (even_step(extent, most.max(4 * THIN), unit), 0);
    core::iter::from_fn(move || {
        let (start, left) = (next, extent - next);
        next += if left <= step + THIN { left } else { step };
        (left > 0).then_some((start, next - start))
    })
}

/// Three tensors whose shapes make a product.
pub struct Operands<'a> {
    inputs: [Erased<'a>; 2],
    out: ErasedMut<'a>,
    shapes: [Shape; 2],
    /// The sizes of the output's batch modes.
    batches: Shape,
}

/// One product, or a part of its output with the rows and columns that this needs.
pub(super) struct Matrices<'a> {
    pub(super) lhs: SlabRef<'a, 2>,
    pub(super) rhs: SlabRef<'a, 2>,
    pub(super) out: SlabMut<'a, 2>,
}

/// Products, as boxes of batches, rows and columns.
pub(super) struct Batches<'a> {
    inputs: [SlabRef<'a, 3>; 2],
    out: SlabMut<'a, 3>,
    /// The size of each batch mode, fastest first, and what a step along it adds to the batch of each input.
    modes: SmallVec<[(usize, [usize; 2]); 3]>,
    /// The place of the first batch of `out` among all.
    first: usize,
}

impl<'a> Operands<'a> {
    pub(super) fn new(inputs: [Erased<'a>; 2], out: ErasedMut<'a>) -> Result<Self, OperationError> {
        let shapes = [inputs[0].axes().shape(), inputs[1].axes().shape()];
        let (expected, mut batches) = (product_shape(&shapes[0], &shapes[1])?, out.axes().shape());
        if batches != expected {
            let (result, output) = (expected.to_vec(), batches.to_vec());
            return Err(OperationError::ShapeMismatch { operation: "matmul", result, output });
        }
        batches.truncate(batches.len() - shapes.iter().filter(|shape| shape.len() > 1).count());
        Ok(Self { inputs, out, shapes, batches })
    }

    /// The mode of an input that lines up with a batch mode of the output, unless the input is repeated along that.
    fn own_mode(&self, side: usize, mode: usize) -> Option<usize> {
        let shape = &self.shapes[side];
        (mode + shape.len()).checked_sub(self.batches.len() + 2).filter(|&own| shape[own] != 1)
    }

    /// Turns batches that share one input into more rows or columns of the other, so that it is read once.
    pub(super) fn fold_batches(&mut self) {
        for mode in (0..self.batches.len()).rev() {
            let (side, own) = match [0, 1].map(|side| self.own_mode(side, mode)) {
                [Some(own), None] => (0, own),
                [None, Some(own)] => (1, own),
                _ => continue,
            };
            let of_input = [own, self.shapes[side].len() - 2 + side];
            let of_out = [mode, [self.batches.len(), self.out.axes().rank() - 1][side]];
            if self.inputs[side].axes().joined(of_input).is_some() && self.out.join(of_out) {
                self.inputs[side].join(of_input);
                (self.shapes[side][own], self.batches[mode]) = (1, 1);
            }
        }
    }

    /// `None` if the output is empty.
    pub(super) fn batches(&mut self) -> Option<Batches<'_>> {
        if self.out.axes().size() == 0 {
            return None;
        }
        let (mut modes, mut counts) = (SmallVec::new(), [1_usize; 2]);
        for (mode, &size) in self.batches.iter().enumerate().filter(|&(_, &size)| size > 1) {
            let mut steps = [0; 2];
            for side in (0..2).filter(|&side| self.own_mode(side, mode).is_some()) {
                (steps[side], counts[side]) = (counts[side], counts[side] * size);
            }
            modes.push((size, steps));
        }
        let [has_rows, has_columns] = [0, 1].map(|side| self.shapes[side].len() > 1);
        let [lhs, rhs] = &self.inputs;
        let lhs = lhs.slab(dimensions(lhs.axes(), [has_rows, true]));
        let rhs = rhs.slab(dimensions(rhs.axes(), [true, has_columns]));
        let out = self.out.slab_mut(dimensions(self.out.axes(), [has_rows, has_columns]));
        Some(Batches { inputs: [lhs, rhs], out, modes, first: 0 })
    }
}

/// The axes of the batches, the rows and the columns. A vector lacks one of the last two.
fn dimensions(axes: &Axes, [has_rows, has_columns]: [bool; 2]) -> [Range<usize>; 3] {
    let mode_of_columns = axes.rank() - usize::from(has_columns);
    let rows = axes.of_mode(mode_of_columns - usize::from(has_rows)).start;
    let columns = axes.of_mode(mode_of_columns).start;
    [0..rows, rows..columns, columns..axes.axes.len()]
}

impl Batches<'_> {
    #[inline]
    pub(super) fn matrices(&mut self, batch: usize) -> Matrices<'_> {
        let (mut rest, mut own) = (self.first + batch, [0; 2]);
        for &(size, steps) in &self.modes {
            let index;
            (rest, index) = if rest < size { (0, rest) } else { (rest / size, rest % size) };
            own = [own[0] + index * steps[0], own[1] + index * steps[1]];
        }
        Matrices {
            lhs: self.inputs[0].matrix([1, 2], [own[0], 0, 0]),
            rhs: self.inputs[1].matrix([1, 2], [own[1], 0, 0]),
            out: self.out.reborrow().matrix([1, 2], [batch, 0, 0]),
        }
    }

    /// Turns each `a · b` into `bᵀ · aᵀ`.
    pub(super) fn transposed(mut self) -> Self {
        self.modes.iter_mut().for_each(|(_, steps)| steps.reverse());
        let [lhs, rhs] = self.inputs.map(|input| input.swapped(1, 2));
        Self { inputs: [rhs, lhs], out: self.out.swapped(1, 2), ..self }
    }

    /// Calls `multiply` with parts that cover the products, on several threads if the work is large. A matrix of at
    /// most `4 * THIN` rows and columns is never cut.
    pub(super) fn for_each(self, multiply: &(dyn Fn(Matrices<'_>) + Sync)) {
        let run = |mut task: Batches<'_>| {
            (0..task.out.extent()[0]).for_each(|batch| multiply(task.matrices(batch)));
        };
        let ([count, rows, columns], depth) = (self.out.extent(), self.inputs[0].extent()[2]);
        if is_quick(count, [rows, depth, columns]) || parallel::threads() == 1 {
            return run(self);
        }
        // Each cut of one input means packing the other again, so parts stay nearly square.
        let (wanted, mut down, mut across) = (2 * parallel::threads(), 1, 1);
        while count * down * across < wanted {
            if rows / down > columns / across { down *= 2 } else { across *= 2 }
        }
        let (per_task, mut tasks) = (count.div_ceil(4 * wanted), Vec::new());
        for batches in self.cut(0, pieces(count, per_task)) {
            for band in batches.cut(1, parts(rows, rows.div_ceil(down), ROWS)) {
                let blocks = band.cut(2, parts(columns, columns.div_ceil(across), COLUMNS));
                tasks.extend(blocks.map(|block| Mutex::new(Some(block))));
            }
        }
        parallel::for_each_task(tasks.len(), &|index| {
            let task = tasks[index].lock().ok().and_then(|mut task| task.take());
            run(task.expect("each task runs once"));
        });
    }

    /// Cuts the output along a dimension into consecutive parts.
    fn cut(
        self,
        dimension: usize,
        parts: impl Iterator<Item = (usize, usize)>,
    ) -> impl Iterator<Item = Self> {
        let Self { inputs, out, modes, first } = self;
        let mut rest = Some(out);
        parts.map_while(move |(start, length)| {
            let (out, after) = rest.take()?.split(dimension, length);
            rest = Some(after);
            let mut part = Self { inputs, out, modes: modes.clone(), first };
            match dimension.checked_sub(1) {
                Some(side) => part.inputs[side] = inputs[side].narrow(dimension, start, length),
                None => part.first += start,
            }
            Some(part)
        })
    }
}
