//! Choosing a token from each row of logits. A row passes through UB in chunks, so it may be of any length.

use std::format;

use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// Greedy sampling: `ids[i]` is the column of the first greatest element of row `i`. NaN is greater than any number.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let (logits, mut ids) = (View::new(&[1.0_f32, 5.0, 5.0, 9.0, 0.0, 2.0], row_major((2, 3)))?, [0; 2]);
/// kernels::argmax(&mut Cpu::new(), logits, &mut ids)?;
/// assert_eq!(ids, [1, 0]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless there is an id for each row, and from 1 to 2³¹ - 1 columns. Also if the device finds a fault.
#[track_caller]
pub fn argmax<D: Device, T: VectorFloat>(
    device: &mut D,
    logits: View<'_, T, impl FixedRank>,
    ids: &mut [u32],
) -> Result<D::Report, KernelError> {
    let [rows, columns] = sizes(Check::new("argmax"), logits.mode_sizes(), ids)?;
    let (width, room) = (chunk_width(device, columns, 32), device.capacity(Memory::Ub) / 32);
    let band = (room / (width + 16)).min(rows.div_ceil(device.vector_cores())).max(1);

    device.launch_vector_shared(ids.chunks_mut(band).enumerate(), logits, |core, bands, logits| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", (band, width), 2)?, core.ring(Ub, "ids", (band, 1), 2)?);
        // The best so far and that of a chunk, alone and side by side.
        let values = |name, columns| core.scratch::<T>(name, (band, columns));
        let places = |name, columns| core.scratch::<u32>(name, (band, columns));
        let (best, rival, both) = (values("best", 1)?, values("rival", 1)?, values("both", 2)?);
        let (place, winner, choices) =
            (places("place", 1)?, places("winner", 1)?, places("choices", 2)?);
        for (index, ids) in bands {
            vector.broadcast(f32::NEG_INFINITY.cast::<T>(), (ids.len(), 1), &best)?;
            vector.broadcast(0, (ids.len(), 1), &place)?;
            for first in (0..columns).step_by(width) {
                let tile =
                    load.copy(logits.slice((index * band, first), (band, width))?, input.next())?;
                vector.argmax(&tile, &winner)?;
                vector.gather(&tile, &winner, &rival)?;
                vector.add(&winner, first as u32, &winner)?;
                vector.interleave(&best, &rival, &both)?;
                vector.interleave(&place, &winner, &choices)?;
                vector.argmax(&both, &winner)?;
                vector.gather(&both, &winner, &best)?;
                vector.gather(&choices, &winner, &place)?;
            }
            let column = ViewMut::new(ids, row_major((place.extent().0, 1)))?;
            store.copy(vector.copy(&place, output.next())?, column)?;
        }
        Ok(())
    })
}

/// Draws `ids[i]` from the softmax of the `k` greatest of `logits(i, ·) / temperature`, and of any that tie with the last.
///
/// `draws[i]`, from `0.0..1.0`, is the row's random number: the tokens share that range in the order of their ids. A row
/// with NaN, +∞ or nothing but -∞ gives `u32::MAX`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// // Two rows with the same logits.
/// let (logits, mut ids) = (View::new(&[3.0_f32, 2.9, 3.0], Layout::new((2, 3), (0, 1)))?, [0; 2]);
/// kernels::sample_top_k(&mut Cpu::new(), logits, 2, 1.0, &[0.49, 0.51], &mut ids)?;
/// assert_eq!(ids, [0, 2]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`argmax`], and unless `k` and the temperature are positive and finite, and each row has a draw in range.
#[track_caller]
pub fn sample_top_k<D: Device, T: VectorFloat>(
    device: &mut D,
    logits: View<'_, T, impl FixedRank>,
    k: usize,
    temperature: f32,
    draws: &[f32],
    ids: &mut [u32],
) -> Result<D::Report, KernelError> {
    let check = Check::new("sample_top_k");
    let [rows, columns] = sizes(check, logits.mode_sizes(), ids)?;
    check.equal("the number of draws", draws.len(), rows)?;
    check.within("k", k, 1..=usize::MAX)?;
    if !(temperature > 0.0 && temperature.is_finite()) {
        return Err(KernelError::other(format!(
            "`sample_top_k`: the temperature must be positive and finite, but is {temperature}"
        )));
    }
    if let Some(draw) = draws.iter().find(|draw| !(0.0..1.0).contains(*draw)) {
        return Err(KernelError::other(format!(
            "`sample_top_k`: a draw must be in 0.0..1.0, but is {draw}"
        )));
    }
    let width = chunk_width(device, columns, 112);

    device.launch_vector_shared(ids.chunks_mut(1).enumerate(), logits, |core, rows, logits| {
        let (Pipes { vector, store, .. }, chunk) = (core.pipes(), (1, width));
        let (reader, output) =
            (Reader::new(core, columns, width)?, core.ring(Ub, "id", (1, 1), 2)?);
        let (sums, places) =
            (core.scratch::<f32>("sums", chunk)?, core.scratch::<i32>("places", chunk)?);
        let single = |name| core.scratch::<f32>(name, (1, 1));
        let (least, max, left, part) =
            (single("least")?, single("max")?, single("left")?, single("part")?);
        let (id, later) =
            (core.scratch::<i32>("id", (1, 1))?, core.scratch::<i32>("later", (1, 1))?);
        let Reader { x, mask, .. } = &reader;
        for (row, out) in rows {
            let row_logits = logits.slice((row, 0), (1, columns))?;
            reader.kth_greatest(row_logits, k, &least)?;
            vector.broadcast(f32::NEG_INFINITY, (1, 1), &max)?;
            reader.for_each_chunk(row_logits, |_| {
                vector.reduce_rows(Reduction::Max, x, &part)?;
                vector.max(&part, &max, &max)
            })?;
            // Turns a chunk into weights, and sums them.
            let weigh = || {
                vector.compare(x, Comparison::Less, &least, mask)?;
                vector.select(mask, f32::NEG_INFINITY, x, x)?;
                vector.eval(((x.expr() - &max) / temperature).exp(), x)?;
                vector.reduce_rows(Reduction::Sum, x, &part)
            };
            vector.broadcast(0.0, (1, 1), &left)?;
            reader.for_each_chunk(row_logits, |_| {
                weigh().and_then(|()| vector.add(&left, &part, &left))
            })?;
            vector.mul(&left, draws[row], &left)?;

            // The last token whose share is not empty, and starts within what is left of the draw.
            vector.broadcast(-1, (1, 1), &id)?;
            reader.for_each_chunk(row_logits, |first| {
                weigh()?;
                vector.cumsum(x, &sums)?;
                vector.sub(&sums, x, &sums)?;
                vector.compare(x, Comparison::Greater, 0.0, mask)?;
                vector.select(mask, &sums, f32::INFINITY, &sums)?;
                vector.compare(&sums, Comparison::LessOrEqual, &left, mask)?;
                vector.ramp(first as i32, (0, 1), x.extent(), &places)?;
                vector.select(mask, &places, -1, &places)?;
                vector.reduce_rows(Reduction::Max, &places, &later)?;
                vector.max(&id, &later, &id)?;
                vector.sub(&left, &part, &left)
            })?;
            store.copy(
                vector.cast_with(
                    Rounding::NearestEven,
                    OutOfRange::Overflow,
                    &id,
                    output.next(),
                )?,
                out,
            )?;
        }
        Ok(())
    })
}

fn sizes(
    check: Check,
    sizes @ [rows, columns]: [usize; 2],
    ids: &[u32],
) -> Result<[usize; 2], KernelError> {
    check.equal("the number of ids", ids.len(), rows)?;
    check.within("the number of logits in a row", columns, 1..=i32::MAX as usize).map(|()| sizes)
}

/// The columns to take at a time, if each needs so many `bytes` of UB.
fn chunk_width(device: &impl Device, columns: usize, bytes: usize) -> usize {
    columns
        .next_multiple_of(32)
        .min((device.capacity(Memory::Ub).saturating_sub(512) / bytes / 32).max(1) * 32)
}

/// Brings the chunks of a row into `x`.
struct Reader<'c, T> {
    core: Core<'c>,
    columns: usize,
    width: usize,
    input: Ring<'c, T, Ub, Load, Vector>,
    x: LocalTile<'c, f32>,
    mask: LocalTile<'c, u8>,
}

impl<'c, T: VectorFloat> Reader<'c, T> {
    fn new(core: Core<'c>, columns: usize, width: usize) -> Result<Self, KernelError> {
        let (x, mask) = (core.scratch("x", (1, width))?, core.scratch("mask", (1, width))?);
        Ok(Self { core, columns, width, input: core.ring(Ub, "input", (1, width), 2)?, x, mask })
    }

    /// Visits each, with its first column.
    fn for_each_chunk(
        &self,
        row: Input<'_, T>,
        mut visit: impl FnMut(usize) -> Result<(), KernelError>,
    ) -> Result<(), KernelError> {
        let Pipes { load, vector, .. } = self.core.pipes();
        (0..self.columns).step_by(self.width).try_for_each(|first| {
            vector
                .cast(load.copy(row.slice([first], [self.width])?, self.input.next())?, &self.x)?;
            visit(first)
        })
    }

    /// Sets `least` to the `k`-th greatest of the row, or to -∞ if that leaves none out. A pass finds as many as a
    /// chunk holds, so a larger `k` takes more passes, each over what the last left out.
    fn kth_greatest(
        &self,
        row: Input<'_, T>,
        k: usize,
        least: &LocalTile<f32>,
    ) -> Result<(), KernelError> {
        let (Self { core, x, mask, width, .. }, vector) = (self, self.core.pipes().vector);
        vector.broadcast(f32::NEG_INFINITY, (1, 1), least)?;
        if k >= self.columns {
            return Ok(());
        }
        // The best so far, and then a chunk.
        let kept = k.min(*width).next_multiple_of(8);
        let candidates = core.scratch::<f32>("candidates", (1, kept + width))?;
        let (best, places) = (
            core.scratch::<f32>("best", (1, kept))?,
            core.scratch::<u32>("their places", (1, kept))?,
        );
        let (mut found, count) = (0, core.scratch::<f32>("count", (1, 1))?);
        while found < k {
            vector.broadcast(f32::NEG_INFINITY, (1, kept + width), &candidates)?;
            self.for_each_chunk(row, |_| {
                if found > 0 {
                    vector.compare(x, Comparison::Less, least, mask)?;
                    vector.select(mask, x, f32::NEG_INFINITY, x)?;
                }
                vector.copy(x, candidates.window((0, kept), x.extent())?)?;
                vector.top_k(
                    kept,
                    candidates.window((0, 0), (1, kept + x.extent().1))?,
                    &best,
                    &places,
                )?;
                vector.copy(&best, candidates.window((0, 0), (1, kept))?)
            })?;
            vector.broadcast(best.column((k - found).min(kept) - 1)?, (1, 1), least)?;
            if k - found <= kept {
                break;
            }
            // Ties may have put more above it than the pass took.
            found = self.columns;
            self.for_each_chunk(row, |_| {
                vector.compare(x, Comparison::Less, least, mask)?;
                vector.select(mask, 1.0, 0.0, x)?;
                vector.reduce_rows(Reduction::Sum, x, &count)?;
                core.read(&count, (0, 0)).map(|below| found -= below as usize)
            })?;
        }
        Ok(())
    }
}
