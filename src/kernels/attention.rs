//! Flash attention: the scores are never all in memory at once.

use super::normalize::RunningSoftmax;
use super::shapes;
use crate::device::backend::Call;
use crate::device::*;
use crate::layout::{FixedRank, Rearranging, Slicing};
use crate::tensor::{L0A, L0B, L0C, L1, Ub, View, ViewMut};

/// Which keys a query may look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mask {
    /// All of them.
    #[default]
    None,
    /// Query `i` sees keys `0..=i`.
    Causal,
}

/// `out[h] = softmax(q[h] · k[h]ᵀ / √d) · v[h]` for each head `h`. With no keys the result is zero.
///
/// Shapes are `(heads, queries, d)` for `q`, `(heads, keys, d)` for `k`, `(heads, keys, e)` for `v` and
/// `(heads, queries, e)` for `out`. The softmax runs in `f32`, and its weights are rounded to `T` for the second product.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Mask, flash_attention};
/// use tile_algebra::prelude::*;
///
/// let zeros = Owned::<f32, _>::zeros(row_major((1, 2, 4)))?;
/// let v = Owned::from_vec(vec![2.0, 4.0], row_major((1, 2, 1)))?;
/// let mut out = Owned::zeros(row_major((1, 2, 1)))?;
/// flash_attention(&mut Cpu::new(), zeros.view(), zeros.view(), v.view(), Mask::Causal, out.view_mut())?;
/// assert_eq!((out[(0, 0, 0)], out[(0, 1, 0)]), (2.0, 3.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the shapes disagree, or the device finds a fault. Sixteen keys and their values must fit in L0B, and the chip
/// needs the routes L0C → UB → L1, which the 2201 lacks.
#[track_caller]
pub fn flash_attention<D: Device, T: VectorFloat>(
    device: &mut D,
    q: View<'_, T, impl FixedRank>,
    k: View<'_, T, impl FixedRank>,
    v: View<'_, T, impl FixedRank>,
    mask: Mask,
    out: ViewMut<'_, T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let call = Call::here("flash_attention");
    let [keys, d, e] =
        shapes::attention(call, q.mode_sizes(), k.mode_sizes(), v.mode_sizes(), out.mode_sizes())?;
    let scale = 1.0 / (d.max(1) as f32).sqrt();
    let side = tile_side(device, size_of::<T>(), d, e);

    device.launch(out.try_tiles_mut((1, side, e.max(1)))?, |core, bands| {
        let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();
        let (q1, q0) = (core.ring(L1, "q1", (side, d), 1)?, core.ring(L0A, "q0", (side, d), 1)?);
        let (k1, k0) =
            (core.ring(L1.zn(), "k1", (d, side), 2)?, core.ring(L0B, "k0", (d, side), 1)?);
        let (v1, v0) =
            (core.ring(L1.zn(), "v1", (side, e), 2)?, core.ring(L0B, "v0", (side, e), 1)?);
        let (s0, s_ub) =
            (core.ring(L0C, "s0", (side, side), 1)?, core.ring(Ub, "scores", (side, side), 1)?);
        let (p1, p0) =
            (core.ring(L1, "p1", (side, side), 1)?, core.ring(L0A, "p0", (side, side), 1)?);
        let (p, p_nz) =
            (core.scratch::<T>("p", (side, side))?, core.ring(Ub.nz(), "p nz", (side, side), 1)?);
        let (o0, o_ub) =
            (core.ring(L0C, "o0", (side, e), 1)?, core.ring(Ub, "part", (side, e), 1)?);
        let (total, result) =
            (core.scratch("total", (side, e))?, core.ring(Ub, "result", (side, e), 1)?);
        let (lead, hidden) =
            (core.scratch::<i16>("lead", (side, side))?, core.scratch("hidden", (side, side))?);
        let running = RunningSoftmax::new(core, side)?;
        // On the diagonal, a key is hidden if it comes after the query.
        vector.ramp(0, (-1, 1), (side, side), &lead)?;
        vector.compare(&lead, Comparison::Greater, 0, &hidden)?;

        for ((head, i, _), out) in bands {
            let rows = out.extent().1;
            let queries =
                load.copy(q.batch(head).try_slice((i * side, 0), (side, ..))?, q1.next())?;
            let queries = feed.copy(queries, q0.next())?;
            running.reset(rows)?;
            vector.broadcast(0.0_f32, (rows, e), &total)?;
            let visible = if mask == Mask::Causal { keys.min((i + 1) * side) } else { keys };
            for first in (0..visible).step_by(side) {
                let keys = load.copy(
                    k.batch(head).try_slice((first, 0), (side, ..))?.transpose(),
                    k1.next(),
                )?;
                let values =
                    load.copy(v.batch(head).try_slice((first, 0), (side, ..))?, v1.next())?;
                let extent = (rows, keys.extent().1);

                let mut scores = cube.zeroed(s0.next(), extent);
                cube.mma(&mut scores, &queries, feed.copy(keys, k0.next())?)?;
                let scores = fix.store(scores.finish(), s_ub.next(), Epilogue::cast())?;
                vector.mul(&scores, scale, &scores)?;
                if mask == Mask::Causal && first == i * side {
                    vector.select(
                        hidden.window((0, 0), extent)?,
                        f32::NEG_INFINITY,
                        &scores,
                        &scores,
                    )?;
                }
                running.absorb(&scores)?;
                vector.cast(scores, &p)?;

                let weights = store.copy(vector.pack(&p, p_nz.next())?, p1.next())?;
                let mut part = cube.zeroed(o0.next(), (rows, e));
                cube.mma(&mut part, feed.copy(weights, p0.next())?, feed.copy(values, v0.next())?)?;
                vector.mul_add(
                    &total,
                    &running.shrink,
                    fix.store(part.finish(), o_ub.next(), Epilogue::cast())?,
                    &total,
                )?;
            }
            // The best key alone adds 1 to the sum, so this only matters when there is none.
            vector.max(&running.sum, 1.0, &running.sum)?;
            vector.div(&total, &running.sum, &total)?;
            store.copy(vector.cast(&total, result.next())?, out)?;
        }
        Ok(())
    })
}

/// The most queries, and keys, per tile for which the buffers above fit.
fn tile_side(device: &impl Device, element_bytes: usize, d: usize, e: usize) -> usize {
    let [d, e] = [d, e].map(|width| width.clamp(1, 1 << 16).next_multiple_of(16));
    let fits = |&side: &usize| {
        let needs = [
            (Memory::L1, (3 * d + 2 * e + side) * element_bytes),
            (Memory::L0A, (d + side) * element_bytes),
            (Memory::L0B, (d + e) * element_bytes),
            (Memory::L0C, (side + e) * 4),
            (Memory::Ub, side * (7 + 2 * element_bytes) + e * (8 + element_bytes) + 5 * 32),
        ];
        needs.into_iter().all(|(memory, row_bytes)| side * row_bytes <= device.capacity(memory))
    };
    [128, 96, 64, 48, 32].into_iter().find(fits).unwrap_or(16)
}
