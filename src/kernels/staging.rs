//! The way of weights into L1. Quantised ones take a detour through UB, where the vector cores turn them into floats.

use core::ops::Range;
use std::vec::Vec;

use tile_algebra::device::place::UbNz;
use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::weights::{GroupRings, Lent, Quantization};

pub(super) struct Staging<'c, T, S>(Pipes<'c>, Rings<'c, T, S>);

enum Rings<'c, T, S> {
    Floats(Ring<'c, T, L1, Load, Feed>),
    /// With the rows of a tile that each vector core takes.
    Quantized(Ring<'c, T, L1, Store, Feed>, usize, Vec<Dequantizer<'c, T, S>>),
}

struct Dequantizer<'c, T, S> {
    groups: GroupRings<'c, S>,
    floats: Ring<'c, T, Ub, Vector, Vector>,
    packed: Ring<'c, T, UbNz, Vector, Store>,
}

impl<'c, T: VectorFloat, S: VectorFloat> Staging<'c, T, S> {
    /// Shrinks a tiling until its weights take at most `bytes` of each of so many `ubs`.
    pub(super) fn fit(
        mut tiling: Tiling,
        format: Quantization,
        bytes: usize,
        ubs: usize,
    ) -> Tiling {
        let weights = bytes / (GroupRings::<S>::bytes(format) + 2 * size_of::<T>());
        tiling.n = tiling.n.min(ubs * (weights.isqrt() / 16).max(1) * 16);
        // Each row of scales is padded to a block.
        let depth = (weights / share(tiling.n, ubs)).saturating_sub(8);
        tiling.l1_k = tiling.l1_k.min((depth / 32).max(1) * 32);
        tiling.l0_k = tiling.l0_k.min(tiling.l1_k);
        tiling
    }

    pub(super) fn new(
        core: Core<'c>,
        tiling: Tiling,
        format: Option<Quantization>,
        ubs: usize,
    ) -> Result<Self, KernelError> {
        let Tiling { n, l1_k, l1_depth, .. } = tiling;
        let Some(format) = format else {
            return Ok(Self(
                core.pipes(),
                Rings::Floats(core.ring(L1, "w1", (n, l1_k), l1_depth)?),
            ));
        };
        let part @ (rows, _) = (share(n, ubs).min(n), l1_k);
        let dequantizer = |core: Core<'c>| {
            let groups = GroupRings::new(core, format, part)?;
            Ok(Dequantizer {
                groups,
                floats: core.ring(Ub, "weights", part, 1)?,
                packed: core.ring(Ub.nz(), "weights nz", part, 1)?,
            })
        };
        let cores = core.vector_cores()?.into_iter().take(n.div_ceil(rows));
        let dequantizers = cores.map(dequantizer).collect::<Result<_, KernelError>>()?;
        Ok(Self(
            core.pipes(),
            Rings::Quantized(core.ring(L1, "w1", (n, l1_k), l1_depth)?, rows, dequantizers),
        ))
    }

    /// Brings a slab of some rows into L1.
    pub(super) fn load(
        &self,
        weights: Lent<'_, T, S>,
        rows: Range<usize>,
        slab: &Range<usize>,
    ) -> Result<LocalTile<'_, T, L1, Feed>, KernelError> {
        let (Pipes { load, vector, store, .. }, extent) = (self.0, (rows.len(), slab.len()));
        match (weights, &self.1) {
            (Lent::Floats(all), Rings::Floats(w1)) => {
                load.copy(all.slice((rows.start, slab.start), extent)?, w1.next())
            }
            (Lent::Quantized(all), Rings::Quantized(w1, share, dequantizers)) => {
                let (slot, Quantization { bits, group }) = (w1.next(), all.format);
                for (first, rings) in (0..rows.len()).step_by(*share).zip(dequantizers) {
                    let part = ((rows.len() - first).min(*share), slab.len());
                    let (values, scales) = all.slice(rows.start + first, part.0, slab)?;
                    let values = load.copy(values, rings.groups.values.next())?;
                    let scales = load.copy(scales, rings.groups.scales.next())?;
                    let floats =
                        vector.dequantize(values, scales, bits, group, rings.floats.next())?;
                    let packed = vector.pack(floats.window((0, 0), part)?, rings.packed.next())?;
                    store.copy(packed, slot.window((first, 0), part)?)?;
                }
                slot.finish(extent)
            }
            _ => unreachable!("the rings were made for the format of the weights"),
        }
    }
}

/// The rows of a tile that each of some vector cores takes, in whole fractals.
fn share(rows: usize, ubs: usize) -> usize {
    rows.div_ceil(ubs).next_multiple_of(16)
}
