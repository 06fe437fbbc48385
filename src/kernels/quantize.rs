//! From floats to small integers, with a scale for each group.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::weights::Quantization;

/// Gives each group of weights the scale `max |weight| / 127`, or `/ 7` for 4 bits, and each weight the nearest
/// multiple of that. A group that is not finite gets a scale that is not.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Activation, Quantization, Quantized, linear, quantize};
/// use tile_algebra::prelude::*;
///
/// let (cpu, format) = (&mut Cpu::new(), Quantization::int4(2));
/// let weights = View::new(&[7.0_f32, -1.2, 0.5, 3.5], row_major((1, 4)))?;
/// let mut values = Owned::zeros(row_major((1, 2)))?;
/// let mut scales = Owned::<f16, _>::zeros(row_major((1, 2)))?;
/// quantize(cpu, weights, format, values.view_mut(), scales.view_mut())?;
///
/// let (x, mut y) = (View::new(&[1.0_f32; 4], row_major((1, 4)))?, Owned::<f32, _>::zeros(row_major((1, 1)))?);
/// linear(cpu, x, Quantized::new(values.view(), scales.view(), format), None, Activation::None, y.view_mut())?;
/// assert_eq!(y[(0, 0)], 7.0 - 1.0 + 0.5 + 3.5);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `values` and `scales` have the [columns](Quantization::columns) of the format, or if the device finds a fault.
#[track_caller]
pub fn quantize<D: Device, T: VectorFloat, S: VectorFloat>(
    device: &mut D,
    weights: View<'_, T, impl FixedRank>,
    format: Quantization,
    mut values: ViewMut<'_, i8, impl FixedRank>,
    mut scales: ViewMut<'_, S, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let sizes @ [rows, columns] = weights.mode_sizes();
    format.check(Check::new("quantize"), sizes, [values.mode_sizes(), scales.mode_sizes()])?;
    let (Quantization { bits, group }, (bytes, groups)) = (format, format.columns(columns));
    let largest = f32::from(i8::MAX >> (8 - bits));
    // A weight takes up to 32 bytes of UB, and the columns of a row as many as 8 weights.
    let room = device.capacity(Memory::Ub) / 32;
    let width = group.min(columns).min(room / 64 * 32).max(1).next_multiple_of(32);
    let band = (room / (width + 8)).min(rows.div_ceil(device.vector_cores())).max(1);
    let (mut values, mut scales) = (Output::new(&mut values), Output::new(&mut scales));
    let bands =
        values.tiles((band, bytes.max(1)))?.into_iter().zip(scales.tiles((band, groups.max(1)))?);

    device.launch_vector_shared(bands, weights, |core, bands, weights| {
        let (Pipes { load, vector, store, .. }, chunk) = (core.pipes(), (band, width));
        let (input, output) =
            (core.ring(Ub, "input", chunk, 2)?, core.ring(Ub, "output", chunk, 2)?);
        let (steps, scale) =
            (core.scratch::<f32>("steps", chunk)?, core.ring(Ub, "scale", (band, 1), 1)?);
        let (max, part) =
            (core.scratch::<f32>("max", (band, 1))?, core.scratch::<f32>("part", (band, 1))?);
        let rounded = core.scratch::<S>("rounded", (band, 1))?;
        for (([row, _], mut values), (_, mut scales)) in bands {
            for (index, start) in (0..columns).step_by(group).enumerate() {
                let end = columns.min(start.saturating_add(group));
                let fetch = |first: usize| {
                    load.copy(
                        weights.slice((row, first), (band, width.min(end - first)))?,
                        input.next(),
                    )
                };
                vector.broadcast(0.0, (values.extent().0, 1), &max)?;
                for first in (start..end).step_by(width) {
                    vector.eval(fetch(first)?.expr().abs().reduce_rows(Reduction::Max), &part)?;
                    vector.max(&part, &max, &max)?;
                }
                vector.eval(max.expr() / largest, &rounded)?;
                store.copy(
                    vector.copy(&rounded, scale.next())?,
                    scales.window((0, index), (band, 1))?,
                )?;
                for first in (start..end).step_by(width) {
                    let tile = fetch(first)?;
                    // In a group of zeros this is NaN, which becomes 0.
                    let (ratio, (rows, count)) =
                        ((tile.expr() / &rounded).max(-largest).min(largest), tile.extent());
                    if count.is_multiple_of(8 / bits) {
                        vector.eval(ratio, &steps)?;
                    } else {
                        vector.broadcast(0.0, (rows, count + 1), &steps)?;
                        vector.eval(ratio, steps.window((0, 0), (rows, count))?)?;
                    }
                    let whole = match bits {
                        8 => vector.cast(&steps, output.next())?,
                        _ => vector.pack_int4(&steps, output.next())?,
                    };
                    let place = values.window((0, first / (8 / bits)), whole.extent())?;
                    store.copy(whole, place)?;
                }
            }
        }
        Ok(())
    })
}
