//! The kernel. It knows nothing of Python, and runs on any device.

use tile_algebra::device::{Check, Output};
use tile_algebra::prelude::*;

/// Divides each row of `x` by `√(mean(x²) + epsilon)` and multiplies it by `weight`, in `f32`.
pub fn rms_norm<D: Device, T: VectorFloat>(
    device: &mut D,
    x: View<T, impl FixedRank>,
    weight: View<T, impl FixedRank>,
    epsilon: f32,
    mut y: ViewMut<T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let (check, [rows, width]) = (Check::new("rms_norm"), x.mode_sizes());
    check.equal("the length of the weight", weight.size(), width)?;
    check.extent("the output", y.mode_sizes::<2>(), (rows, width))?;

    // Four bands of whole rows are in flight, and take at most half of UB.
    let row_bytes = width.max(1) * size_of::<T>();
    let band = ((device.capacity(Memory::Ub) / (8 * row_bytes)).clamp(1, 16), width.max(1));

    let mut y = Output::new(&mut y);
    device.launch_vector_shared(y.tiles(band)?, (x, weight), |core, bands, (x, weight)| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let input = core.ring(Ub, "input", band, 2)?;
        let output = core.ring(Ub, "output", band, 2)?;
        let weights = core.ring(Ub, "weight", (1, width), 1)?;
        let scale = core.scratch::<f32>("scale", (band.0, 1))?;

        let weight = load.copy(weight, weights.next())?;
        for (origin, out) in bands {
            let tile = load.copy(x.slice(origin, band)?, input.next())?;
            vector.eval(tile.expr().square().reduce_rows(Reduction::Sum), &scale)?;
            vector.eval((scale.expr() / width as f32 + epsilon).rsqrt(), &scale)?;
            store.copy(vector.eval(tile.expr() * &scale * &weight, output.next())?, out)?;
        }
        Ok(())
    })
}
