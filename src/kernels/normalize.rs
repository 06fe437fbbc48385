//! Row softmax and layer norm. Each passes over a band of rows twice, in chunks, so a row may be longer than UB.
//!
//! The second pass runs backwards, from the chunk that is still on the chip. A row of one chunk is thus loaded once.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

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
    mut y: ViewMut<'_, T, Y>,
) -> Result<D::Report, KernelError> {
    const { Check::static_alike::<X, Y>() };
    let sizes @ [_, columns] = x.mode_sizes();
    Check::new("softmax").extent("the output", y.mode_sizes::<2>(), sizes)?;
    let chunk @ (rows, width) = chunk::<T>(device, sizes, 2, 0);
    let mut y = Output::new(&mut y);

    device.launch_vector_shared(y.tiles((rows, columns.max(1)))?, x, |core, bands, x| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "output", chunk, 2)?);
        let powers = core.scratch::<f32>("powers", chunk)?;
        let column = |name| core.scratch::<f32>(name, (rows, 1));
        let (max, sum, part) = (column("max")?, column("sum")?, column("part")?);
        for ([row, _], mut band) in bands {
            let fetch = |first| load.copy(x.slice((row, first), chunk)?, input.next());
            for first in (0..columns).step_by(width) {
                let scores = fetch(first)?;
                vector.eval(scores.expr().reduce_rows(Reduction::Max), &part)?;
                if first == 0 {
                    // A finite maximum keeps a chunk of nothing but -∞ from giving ∞ - ∞.
                    vector.max(&part, f32::MIN, &max)?;
                    vector.eval((scores.expr() - &max).exp(), &powers)?;
                    vector.reduce_rows(Reduction::Sum, &powers, &sum)?;
                    continue;
                }
                vector.eval(sum.expr() * (max.expr() - part.expr().max(&max)).exp(), &sum)?;
                vector.max(&part, &max, &max)?;
                vector.eval((scores.expr() - &max).exp(), &powers)?;
                vector.reduce_rows(Reduction::Sum, &powers, &part)?;
                vector.add(&sum, &part, &sum)?;
            }
            vector.div(1.0, &sum, &part)?;
            for first in (0..columns).step_by(width).rev() {
                let result = if first + width >= columns {
                    vector.eval(powers.expr() * &part, output.next())?
                } else {
                    vector.eval((fetch(first)?.expr() - &max).exp() * &part, output.next())?
                };
                store.copy(result, band.window((0, first), chunk)?)?;
            }
        }
        Ok(())
    })
}

/// `y(i, j) = (x(i, j) - mean) / sqrt(variance + epsilon) · gamma[j] + beta[j]`, with the mean and the biased variance
/// of row `i`, computed in `f32`. A row is NaN if `variance + epsilon`, or its reciprocal, overflows that.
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
    mut y: ViewMut<'_, T, Y>,
) -> Result<D::Report, KernelError> {
    const { Check::static_alike::<X, Y>() };
    let (check, sizes @ [_, columns]) = (Check::new("layer_norm"), x.mode_sizes());
    check.extent("the output", y.mode_sizes::<2>(), sizes)?;
    check.equal("the length of gamma", gamma.len(), columns)?;
    check.equal("the length of beta", beta.len(), columns)?;
    let chunk @ (rows, width) = chunk::<T>(device, sizes, 1, 4);
    let mut y = Output::new(&mut y);
    let bands = y.tiles((rows, columns.max(1)))?;

    device.launch_vector_shared(bands, (x, gamma, beta), |core, bands, (x, gamma, beta)| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "output", chunk, 2)?);
        let weights = core.ring(Ub, "weights", (1, width), 2)?;
        let column = |name| core.scratch::<f32>(name, (rows, 1));
        let (mean, spread, centre, part) =
            (column("mean")?, column("spread")?, column("centre")?, column("part")?);
        // The first column of the weights that are on the chip, with gamma and beta from there on.
        let mut held: Option<(usize, LocalTile<T>, LocalTile<T>)> = None;
        for ([row, _], mut band) in bands {
            let fetch = |first| load.copy(x.slice((row, first), chunk)?, input.next());
            let mut last = None;
            for first in (0..columns).step_by(width) {
                drop(last.take());
                let tile = &*last.insert(fetch(first)?);
                let (before, count) = (first as f32, tile.extent().1 as f32);
                let (centre, part) = if first == 0 { (&mean, &spread) } else { (&centre, &part) };
                // Taking the mean about one of the elements makes that of a constant row exact.
                let (x, pivot) = (tile.expr(), tile.column(0)?);
                vector.eval((x - pivot).reduce_rows(Reduction::Sum), centre)?;
                vector.eval(centre.expr() / count + pivot, centre)?;
                vector.eval((x - centre).square().reduce_rows(Reduction::Sum), part)?;
                if first > 0 {
                    // Chan's formula merges the chunk into the row, with no cancellation.
                    let (shift, share) = (centre.expr() - &mean, count / (before + count));
                    vector.eval(shift.square() * (before * share) + part + &spread, &spread)?;
                    vector.eval(shift * share + &mean, &mean)?;
                }
            }
            vector.eval(spread.expr() / columns as f32 + epsilon, &spread)?;
            let overflow = (spread.expr() + 1.0 / spread.expr()) * 0.0;
            vector.eval(1.0 / spread.expr().sqrt() + overflow, &part)?;
            for first in (0..columns).step_by(width).rev() {
                let tile = last.take().map_or_else(|| fetch(first), Ok)?;
                let (_, gamma, beta) = &*match held.take().filter(|&(at, ..)| at == first) {
                    Some(same) => held.insert(same),
                    None => {
                        let fetch =
                            |row: Input<T>| load.copy(row.slice([first], [width])?, weights.next());
                        held.insert((first, fetch(gamma)?, fetch(beta)?))
                    }
                };
                let y = ((tile.expr() - &mean) * &part).mul_add(gamma, beta);
                store.copy(vector.eval(y, output.next())?, band.window((0, first), chunk)?)?;
            }
        }
        Ok(())
    })
}

/// The rows and columns to work on at a time. UB must hold four such chunks of `T`, `wide_chunks` of `f32` counting an
/// expression's own, `wide_rows` rows of `f32`, and six columns padded to 32 bytes.
pub(super) fn chunk<T>(
    device: &impl Device,
    [rows, columns]: [usize; 2],
    wide_chunks: usize,
    wide_rows: usize,
) -> (usize, usize) {
    /// Enough to outweigh the cost of issuing instructions. More would crowd a processor's L2.
    const MOST_ELEMENTS: usize = 16384;
    const COLUMN_BYTES: usize = 6 * 32;
    let (ub, element_bytes, row_bytes) =
        (device.capacity(Memory::Ub), 4 * size_of::<T>() + 4 * wide_chunks, 4 * wide_rows);
    let widest = (ub.saturating_sub(COLUMN_BYTES) / (element_bytes + row_bytes) / 16).max(1) * 16;
    let width = columns.div_ceil(columns.div_ceil(widest).max(1)).max(1).next_multiple_of(16);
    let room = ub.saturating_sub(row_bytes * width) / (element_bytes * width + COLUMN_BYTES);
    (room.min(MOST_ELEMENTS / width).min(rows.div_ceil(device.vector_cores())).max(1), width)
}
