//! Embedding lookup.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::weights::{GroupRings, Groups, Lent, Weights, slabs};

/// `y(i, j) = table(ids[i], j)`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let table = View::new(&[0.0_f32, 0.5, 1.0, 1.5, 2.0, 2.5], row_major((3, 2)))?;
/// let mut y = [0.0; 4];
/// kernels::embedding(&mut Cpu::new(), table, &[2, 0], ViewMut::new(&mut y, row_major((2, 2)))?)?;
/// assert_eq!(y, [2.0, 2.5, 0.0, 0.5]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `y` has a row of the table's width for each id, and the table has that id. Also if the device finds a fault.
#[track_caller]
pub fn embedding<D: Device, T: VectorFloat, W: Weights<T>>(
    device: &mut D,
    table: W,
    ids: &[u32],
    mut y: ViewMut<'_, T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let (check, [count, columns]) = (Check::new("embedding"), y.mode_sizes());
    let entries = table.rows(check, columns)?;
    check.equal("the number of ids", ids.len(), count)?;
    if let Some(&highest) = ids.iter().max() {
        check.within("the number of rows of the table", entries, 1..=usize::MAX)?;
        check.within("an id", highest as usize, 0..=entries - 1)?;
    }
    let bytes = 2 * size_of::<T>() + table.format().map_or(0, GroupRings::<W::Scale>::bytes);
    let room = device.capacity(Memory::Ub) / bytes;
    let width = columns.min(room / 64 * 32).max(1).next_multiple_of(32);
    let band = (room / (width + 16)).min(count.div_ceil(device.vector_cores())).max(1);
    let mut y = Output::new(&mut y);

    device.launch_vector_shared(
        y.tiles((band, columns.max(1)))?,
        table.operands(),
        |core, bands, handles| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let wanted = |first: usize| ids[first..].iter().take(band).map(|&id| id as usize);
            match table.lent(handles) {
                Lent::Quantized(groups @ Groups { format, .. }) => {
                    let (rings, output) = (
                        GroupRings::new(core, format, (band, width))?,
                        core.ring(Ub, "output", (band, width), 2)?,
                    );
                    for ([first, _], mut out) in bands {
                        for slab in slabs(Some(format), columns, width) {
                            let (values, scales) = groups.slice(0, entries, &slab)?;
                            let values =
                                load.gather_rows(values, wanted(first), rings.values.next())?;
                            let scales =
                                load.gather_rows(scales, wanted(first), rings.scales.next())?;
                            let rows = vector.dequantize(
                                values,
                                scales,
                                format.bits,
                                format.group,
                                output.next(),
                            )?;
                            let extent = (band, slab.len());
                            store.copy(
                                rows.window((0, 0), extent)?,
                                out.window((0, slab.start), extent)?,
                            )?;
                        }
                    }
                }
                Lent::Floats(table) => {
                    let staging = core.ring(Ub, "rows", (band, width), 2)?;
                    for ([first, _], mut out) in bands {
                        for column in (0..columns).step_by(width) {
                            let part = table.slice((0, column), (entries, width))?;
                            let rows = load.gather_rows(part, wanted(first), staging.next())?;
                            store.copy(rows, out.window((0, column), (band, width))?)?;
                        }
                    }
                }
            }
            Ok(())
        },
    )
}
