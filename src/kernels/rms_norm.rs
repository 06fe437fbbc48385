//! RMS norm. It passes over a band of rows twice, in chunks, so a row may be longer than UB.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::normalize::chunk;

/// `y(i, j) = x(i, j) / sqrt(meanⱼ x(i, j)² + epsilon) · gamma[j]`, computed in `f32`. A row is NaN if its sum of squares
/// overflows that.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let x = View::new(&[4.0_f32, -4.0], row_major((1, 2)))?;
/// let mut y = Owned::<f32, _>::zeros(row_major((1, 2)))?;
/// kernels::rms_norm(&mut Cpu::new(), x, &[1.0, 3.0], 0.0, y.view_mut())?;
/// assert_eq!((y[(0, 0)], y[(0, 1)]), (1.0, -3.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `x` and `y` are matrices of one shape, with a gamma per column. Also if the device finds a fault.
#[track_caller]
pub fn rms_norm<D: Device, T: VectorFloat, X: FixedRank, Y: FixedRank>(
    device: &mut D,
    x: View<'_, T, X>,
    gamma: &[T],
    epsilon: f32,
    mut y: ViewMut<'_, impl VectorFloat, Y>,
) -> Result<D::Report, KernelError> {
    const { Check::static_alike::<X, Y>() };
    let (check, sizes @ [_, columns]) = (Check::new("rms_norm"), x.mode_sizes());
    check.extent("the output", y.mode_sizes::<2>(), sizes)?;
    check.equal("the length of gamma", gamma.len(), columns)?;
    let (chunk, mut y) = (chunk::<f32>(device, sizes, 1, 3), Output::new(&mut y));

    device.launch_vector_shared(
        y.tiles((chunk.0, columns.max(1)))?,
        (x, gamma),
        |core, bands, (x, gamma)| {
            let (norm, input) =
                (Norm::new(core, chunk, gamma, epsilon)?, core.ring(Ub, "input", chunk, 2)?);
            for ([row, _], out) in bands {
                norm.band(out, |first, _| {
                    core.pipes().load.copy(x.slice((row, first), chunk)?, input.next())
                })?;
            }
            Ok(())
        },
    )
}

/// `residual += x`, and then `y` is the [`rms_norm`] of `residual`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let (x, mut residual) = (View::new(&[1.0_f32, -6.0], row_major((1, 2)))?, [3.0_f32, 2.0]);
/// let mut y = Owned::<bf16, _>::zeros(row_major((1, 2)))?;
/// let sums = ViewMut::new(&mut residual, row_major((1, 2)))?;
/// kernels::add_rms_norm(&mut Cpu::new(), x, sums, &[1.0, 3.0], 0.0, y.view_mut())?;
/// assert_eq!((residual, y[(0, 1)].to_f32()), ([4.0, -4.0], -3.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Also unless the residual has that shape.
#[track_caller]
pub fn add_rms_norm<D: Device, T: VectorFloat, X: FixedRank, Y: FixedRank>(
    device: &mut D,
    x: View<'_, impl VectorFloat, X>,
    mut residual: ViewMut<'_, T, impl FixedRank>,
    gamma: &[T],
    epsilon: f32,
    mut y: ViewMut<'_, impl VectorFloat, Y>,
) -> Result<D::Report, KernelError> {
    const { Check::static_alike::<X, Y>() };
    let (check, sizes @ [_, columns]) = (Check::new("add_rms_norm"), x.mode_sizes());
    check.extent("the residual", residual.mode_sizes::<2>(), sizes)?;
    check.extent("the output", y.mode_sizes::<2>(), sizes)?;
    check.equal("the length of gamma", gamma.len(), columns)?;
    let chunk = chunk::<f32>(device, sizes, 5, 3);
    let (mut residual, mut y, band) =
        (Output::new(&mut residual), Output::new(&mut y), (chunk.0, columns.max(1)));
    let bands = y.tiles(band)?.into_iter().zip(residual.tiles(band)?);

    device.launch_vector_shared(bands, (x, gamma), |core, bands, (x, gamma)| {
        let (Pipes { load, vector, store, .. }, norm) =
            (core.pipes(), Norm::new(core, chunk, gamma, epsilon)?);
        let (input, old) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "residual", chunk, 2)?);
        let new = core.ring(Ub, "new residual", chunk, 1)?;
        for (([row, _], out), (_, mut residual)) in bands {
            norm.band(out, |first, is_last_time| {
                let place = residual.window((0, first), chunk)?;
                let (sum, x) = (
                    load.copy(&place, old.next())?,
                    load.copy(x.slice((row, first), chunk)?, input.next())?,
                );
                vector.eval(sum.expr() + &x, &sum)?;
                if is_last_time {
                    store.copy(vector.copy(&sum, new.next())?, place)?;
                }
                Ok(sum)
            })?;
        }
        Ok(())
    })
}

struct Norm<'c, T, Y> {
    pipes: Pipes<'c>,
    width: usize,
    gamma: Input<'c, T>,
    epsilon: f32,
    weights: Ring<'c, T, Ub, Load, Vector>,
    output: Ring<'c, Y, Ub, Vector, Store>,
    scale: LocalTile<'c, f32>,
    part: LocalTile<'c, f32>,
}

impl<'c, T: VectorFloat, Y: VectorFloat> Norm<'c, T, Y> {
    fn new(
        core: Core<'c>,
        chunk @ (rows, width): (usize, usize),
        gamma: Input<'c, T>,
        epsilon: f32,
    ) -> Result<Self, KernelError> {
        let (weights, output) =
            (core.ring(Ub, "gamma", (1, width), 2)?, core.ring(Ub, "output", chunk, 2)?);
        let (scale, part) = (core.scratch("scale", (rows, 1))?, core.scratch("part", (rows, 1))?);
        Ok(Self { pipes: core.pipes(), width, gamma, epsilon, weights, output, scale, part })
    }

    /// Normalises the rows whose chunks `fetch` gives, from their first column and whether it is for the last time.
    fn band<'r>(
        &self,
        mut out: OutputTile<'_, Y>,
        mut fetch: impl FnMut(usize, bool) -> Result<LocalTile<'r, T>, KernelError>,
    ) -> Result<(), KernelError> {
        let Self { pipes: Pipes { load, vector, store, .. }, width, ref scale, ref part, .. } =
            *self;
        let ((rows, columns), mut held) = (out.extent(), None);
        for first in (0..columns).step_by(width) {
            // The last chunk stays on the chip, so a row of one chunk is loaded once.
            let is_last = first + width >= columns;
            let tile = fetch(first, is_last)?;
            vector.eval(
                tile.expr().square().reduce_rows(Reduction::Sum),
                if first == 0 { scale } else { part },
            )?;
            if first > 0 {
                vector.add(scale, part, scale)?;
            }
            held = is_last.then_some(tile);
        }
        let overflow = scale.expr() * 0.0;
        vector
            .eval(1.0 / (scale.expr() / columns as f32 + self.epsilon).sqrt() + overflow, scale)?;
        for first in (0..columns).step_by(width).rev() {
            let tile = held.take().map_or_else(|| fetch(first, true), Ok)?;
            let gamma = load.copy(self.gamma.slice([first], [width])?, self.weights.next())?;
            let y = vector.eval(tile.expr() * scale * &gamma, self.output.next())?;
            store.copy(y, out.window((0, first), (rows, width))?)?;
        }
        Ok(())
    }
}
