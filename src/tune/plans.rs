//! Other answers to what a kernel asks of its device.

use core::fmt;
use core::iter::successors;
use std::collections::HashSet;
use std::prelude::rust_2024::*;

use crate::device::{Device, ElementType, Memory, Tiling};

/// What a [`Planned`](super::Planned) device tells a kernel. By default it is what the device itself would.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Plan {
    /// The answer of `tiling` and `tiling_for`.
    pub tiling: Option<Tiling>,
    /// How often the answer of `capacity` is halved, which makes a kernel's tiles smaller and more.
    pub halvings: u32,
}

/// What a kernel has asked.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Questions {
    /// With `[products, m, k, n]`, if it told them.
    pub(super) tiling: Option<(ElementType, Option<[usize; 4]>)>,
    pub(super) capacity: bool,
}

pub(super) fn candidates(device: &impl Device, questions: &Questions) -> Vec<Plan> {
    let halved =
        (0..if questions.capacity { 8 } else { 1 }).map(|halvings| Plan { tiling: None, halvings });
    let tilings = questions.tiling.map(|(element, sizes)| {
        let [_, m, k, n] = sizes.unwrap_or([usize::MAX; 4]);
        tilings(device.default_tiling(element, sizes), element, [m, k, n], &|memory| {
            device.capacity(memory)
        })
    });
    halved
        .chain(
            tilings.into_iter().flatten().map(|tiling| Plan { tiling: Some(tiling), halvings: 0 }),
        )
        .collect()
}

/// The tilings for `[m, k, n]` whose buffers can fit, other than the `usual` one, and the nearest to that first.
fn tilings(
    usual: Tiling,
    element: ElementType,
    [m, k, n]: [usize; 3],
    capacity: &dyn Fn(Memory) -> usize,
) -> Vec<Tiling> {
    // Block scales cover the inner extent in steps of 64.
    let least_depth = if element.bits() <= 8 { 64 } else { 32 };
    let sides = |least: usize, most: usize, own: usize, size: usize| -> Vec<usize> {
        let powers = successors(Some(least), |&side| (side < most.min(size)).then_some(2 * side));
        powers.chain([own]).collect()
    };
    let cut = |tiling: Tiling| tiling.cut_to([m, k, n]);
    let mut all = Vec::new();
    for high in sides(16, 512, usual.m, m) {
        for wide in sides(16, 1024, usual.n, n) {
            for l0_k in sides(least_depth, 4096, usual.l0_k, k) {
                for (slabs, accumulators) in
                    [1, 2, 4, 8].into_iter().flat_map(|slabs| [(slabs, 1), (slabs, 2)])
                {
                    all.push(Tiling {
                        m: high,
                        n: wide,
                        l0_k,
                        l1_k: slabs * l0_k,
                        accumulators,
                        ..usual
                    });
                }
            }
        }
    }
    let fits = |tiling: &Tiling| {
        let Tiling { m, n, l0_k, l1_k, l1_depth, l0_depth, accumulators, .. } = cut(*tiling);
        let ([m, n], bits) = ([m, n].map(|side| side.next_multiple_of(16)), element.bits());
        let needs = [
            (Memory::L1, l1_depth * (m + n) * l1_k * bits / 8),
            (Memory::L0A, l0_depth * m * l0_k * bits / 8),
            (Memory::L0B, l0_depth * n * l0_k * bits / 8),
            (Memory::L0C, accumulators * m * n * 4),
        ];
        needs.into_iter().all(|(memory, bytes)| bytes <= capacity(memory))
    };
    let mut seen = HashSet::from([cut(usual)]);
    all.retain(|tiling| fits(tiling) && seen.insert(cut(*tiling)));
    let place = |tiling| {
        let Tiling { m, n, l0_k, l1_k, accumulators, .. } = cut(tiling);
        [m, n, l0_k, l1_k.div_ceil(l0_k), accumulators].map(|entry| (entry as f64).log2())
    };
    let distance = |tiling: &Tiling| {
        place(*tiling).iter().zip(place(usual)).map(|(a, b)| (a - b).abs()).sum::<f64>()
    };
    all.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    all
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if let Some(Tiling { m, n, l0_k, l1_k, accumulators, .. }) = self.tiling {
            parts.push(std::format!(
                "m {m}, n {n}, l0_k {l0_k}, l1_k {l1_k}, accumulators {accumulators}"
            ));
        }
        if self.halvings > 0 {
            parts.push(std::format!("1/{} of each memory", 2_f64.powf(self.halvings.into())));
        }
        f.pad(&if parts.is_empty() { "default".into() } else { parts.join(", ") })
    }
}
