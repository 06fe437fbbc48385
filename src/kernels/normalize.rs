//! Row softmax and layer norm. Each passes over a band of rows twice, in chunks, so a row may be longer than UB.

use super::shapes;
use crate::device::backend::Call;
use crate::device::*;
use crate::layout::FixedRank;
use crate::tensor::{Ub, View, ViewMut};

/// `y(i, j) = exp(x(i, j)) / Σⱼ exp(x(i, j))`, computed in `f32` and without overflow.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let x = Owned::from_vec(vec![1000.0_f32, 1000.0, f32::NEG_INFINITY], row_major((1, 3)))?;
/// let mut y = Owned::zeros(row_major((1, 3)))?;
/// kernels::softmax(&mut Cpu::new(), x.view(), y.view_mut())?;
/// assert_eq!((y[(0, 1)], y[(0, 2)]), (0.5, 0.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `x` and `y` are matrices of one shape, or if the device finds a fault.
#[track_caller]
pub fn softmax<D: Device, T: VectorFloat, X: FixedRank, Y: FixedRank>(
    device: &mut D,
    x: View<'_, T, X>,
    y: ViewMut<'_, T, Y>,
) -> Result<D::Report, KernelError> {
    shapes::require_alike!(X, Y);
    let call = Call::here("softmax");
    let [_, columns] = shapes::alike(call, x.mode_sizes(), y.mode_sizes())?;
    let chunk @ (rows, _) = chunk(device.capacity(Memory::Ub), columns);
    let x = x.try_tiles(chunk)?;

    device.launch_vector(y.try_tiles_mut((rows, columns.max(1)))?, |core, bands| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "output", chunk, 2)?);
        let wide = core.scratch::<f32>("wide", chunk)?;
        let running = RunningSoftmax::new(core, rows)?;
        for ((i, _), band) in bands {
            running.reset(band.extent().0)?;
            for j in 0..x.grid().1 {
                vector.cast(load.copy(x.tile((i, j)), input.next())?, &wide)?;
                running.absorb(&wide)?;
            }
            for ((_, j), out) in band.try_tiles_mut(chunk)? {
                vector.cast(load.copy(x.tile((i, j)), input.next())?, &wide)?;
                vector.exp_diff(&wide, &running.max, &wide)?;
                vector.div(&wide, &running.sum, &wide)?;
                store.copy(vector.cast(&wide, output.next())?, out)?;
            }
        }
        Ok(())
    })
}

/// For each row, the greatest score so far and the sum of `exp(score - max)`.
pub(super) struct RunningSoftmax<'c> {
    vector: Pipe<'c, Vector>,
    max: LocalTile<'c, f32>,
    pub(super) sum: LocalTile<'c, f32>,
    /// The factor by which the last chunk shrank everything before it.
    pub(super) shrink: LocalTile<'c, f32>,
    part: LocalTile<'c, f32>,
}

impl<'c> RunningSoftmax<'c> {
    pub(super) fn new(core: Core<'c>, rows: usize) -> Result<Self, KernelError> {
        let column = |name| core.scratch(name, (rows, 1));
        let (max, sum, shrink, part) =
            (column("max")?, column("sum")?, column("shrink")?, column("part")?);
        Ok(Self { vector: core.pipes().vector, max, sum, shrink, part })
    }

    pub(super) fn reset(&self, rows: usize) -> Result<(), KernelError> {
        // A finite start keeps a chunk of nothing but -∞ from giving ∞ - ∞.
        self.vector.broadcast(f32::MIN, (rows, 1), &self.max)?;
        self.vector.broadcast(0.0, (rows, 1), &self.sum)
    }

    /// Takes in more columns, and turns each score into `exp(score - max)`.
    pub(super) fn absorb(&self, scores: &LocalTile<'_, f32>) -> Result<(), KernelError> {
        let Self { vector, max, sum, shrink, part } = self;
        vector.reduce_rows(Reduction::Max, scores, part)?;
        vector.max(part, max, part)?;
        vector.exp_diff(max, part, shrink)?;
        vector.copy(part, max)?;
        vector.exp_diff(scores, max, scores)?;
        vector.reduce_rows(Reduction::Sum, scores, part)?;
        vector.mul_add(sum, shrink, part, sum)
    }
}

/// `y(i, j) = (x(i, j) - mean) / sqrt(variance + epsilon) · gamma[j] + beta[j]`, with the mean and the biased variance
/// of row `i`, computed in `f32`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let x = Owned::from_vec(vec![10.0_f32, 30.0], row_major((1, 2)))?;
/// let mut y = Owned::zeros(row_major((1, 2)))?;
/// kernels::layer_norm(&mut Cpu::new(), x.view(), &[1.0, 2.0], &[0.0, 0.5], 0.0, y.view_mut())?;
/// assert_eq!((y[(0, 0)], y[(0, 1)]), (-1.0, 2.5));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `x` and `y` are matrices of one shape, with a gamma and a beta per column. Also if the device finds a fault.
#[track_caller]
pub fn layer_norm<D: Device, T: VectorFloat, X: FixedRank, Y: FixedRank>(
    device: &mut D,
    x: View<'_, T, X>,
    gamma: &[T],
    beta: &[T],
    epsilon: f32,
    y: ViewMut<'_, T, Y>,
) -> Result<D::Report, KernelError> {
    shapes::require_alike!(X, Y);
    let call = Call::here("layer_norm");
    let [_, columns] = shapes::alike(call, x.mode_sizes(), y.mode_sizes())?;
    shapes::one_each(call, "the length of gamma", Some(gamma), columns)?;
    shapes::one_each(call, "the length of beta", Some(beta), columns)?;
    let chunk @ (rows, width) = chunk(device.capacity(Memory::Ub), columns);
    let x = x.try_tiles(chunk)?;

    device.launch_vector(y.try_tiles_mut((rows, columns.max(1)))?, |core, bands| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "output", chunk, 2)?);
        let (weights, weight) =
            (core.ring(Ub, "weights", (1, width), 2)?, core.scratch("weight", (1, width))?);
        let wide = core.scratch::<f32>("wide", chunk)?;
        let column = |name| core.scratch::<f32>(name, (rows, 1));
        let (mean, spread, shift, part) =
            (column("mean")?, column("spread")?, column("shift")?, column("part")?);
        for ((i, _), band) in bands {
            let height = band.extent().0;
            vector.broadcast(0.0, (height, 1), &mean)?;
            vector.broadcast(0.0, (height, 1), &spread)?;
            for j in 0..x.grid().1 {
                vector.cast(load.copy(x.tile((i, j)), input.next())?, &wide)?;
                let (before, count) = ((j * width) as f32, wide.extent().1 as f32);
                // The chunk's own mean, and its sum of squares about that.
                vector.reduce_rows(Reduction::Sum, &wide, &shift)?;
                vector.div(&shift, count, &shift)?;
                vector.sub(&wide, &shift, &wide)?;
                vector.mul(&wide, &wide, &wide)?;
                vector.reduce_rows(Reduction::Sum, &wide, &part)?;
                // Chan's formula merges them into the row's, with no cancellation.
                vector.sub(&shift, &mean, &shift)?;
                vector.mul_add(&shift, count / (before + count), &mean, &mean)?;
                vector.add(&spread, &part, &spread)?;
                vector.mul(&shift, before * count / (before + count), &part)?;
                vector.mul_add(&shift, &part, &spread, &spread)?;
            }
            vector.mul_add(&spread, 1.0 / columns as f32, epsilon, &spread)?;
            vector.sqrt(&spread, &spread)?;
            for ((_, j), out) in band.try_tiles_mut(chunk)? {
                vector.cast(load.copy(x.tile((i, j)), input.next())?, &wide)?;
                let these = j * width..j * width + wide.extent().1;
                vector.sub(&wide, &mean, &wide)?;
                vector.div(&wide, &spread, &wide)?;
                vector.cast(load.copy(&gamma[these.clone()], weights.next())?, &weight)?;
                vector.mul(&wide, &weight, &wide)?;
                vector.cast(load.copy(&beta[these], weights.next())?, &weight)?;
                vector.add(&wide, &weight, &wide)?;
                store.copy(vector.cast(&wide, output.next())?, out)?;
            }
        }
        Ok(())
    })
}

/// The rows and columns to work on at a time. UB must hold five such chunks, three of their rows, and four columns
/// padded to 32 bytes, all as `f32`.
fn chunk(ub_bytes: usize, columns: usize) -> (usize, usize) {
    const MOST_ROWS: usize = 64;
    let widest = (ub_bytes.saturating_sub(4 * 32) / (8 * 4) / 16).max(1) * 16;
    let width = columns.clamp(1, widest).next_multiple_of(16);
    let rows =
        (ub_bytes.saturating_sub(3 * 4 * width) / (5 * 4 * width + 4 * 32)).clamp(1, MOST_ROWS);
    // Tiles of a fractal format must divide its blocks, or be made of whole ones.
    (if rows < 16 { 1 << rows.ilog2() } else { rows / 16 * 16 }, width)
}
