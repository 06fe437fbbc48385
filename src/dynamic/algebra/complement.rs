//! The layout of the places that another leaves free.

use alloc::vec::Vec;

use super::coalesce::{filtered, merged};
use crate::dynamic::basis::Basis;
use crate::dynamic::leaf::{Leaf, Mode, divide_up};
use crate::dynamic::tree::Outcome;
use crate::dynamic::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The complement within the layout's own span: `self.complement_in(self.cosize())`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new((2, 2), (1, 6)).complement().to_string(), "3:2");
        /// ```
        pub fn complement / try_complement(&self) -> Self,
        errors "As for [`Self::complement_in`].",
        { Self::checked(complement(self.root(), &[Leaf::new(self.root().cosize(), 0)])?) }
    }

    fallible! {
        /// The offsets at which copies of the layout fill `target`, a size or a shape.
        ///
        /// Law: the result is strictly increasing, the copies are disjoint, and together they span at
        /// least `target`. They leave no holes if each stride is a multiple of `extent * stride` of the
        /// leaf with the next smaller one.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new(4, 2).complement_in(24).to_string(), "(2,3):(1,8)");
        /// assert!(DynLayout::new((4, 2), (1, 2)).try_complement_in(16).is_err());
        /// ```
        pub fn complement_in / try_complement_in(&self, target: impl Into<DynTuple>) -> Self,
        errors "If the layout is empty, has a negative stride, overlaps or interleaves, or leaves a hole at \
            the end of `target`.",
        {
            let target = Mode::of_shape(&target.into().0)?;
            Self::checked(complement(self.root(), &target.leaves())?)
        }
    }
}

fn complement(layout: &Mode, target: &[Leaf]) -> Outcome<Mode> {
    let gaps = Gaps::of(layout)?;
    let result = gaps.repeated(gaps.periods_in(target));
    result.check()?;
    let span = layout.cosize().saturating_add(result.cosize() - 1);
    let size: isize = target.iter().map(|leaf| leaf.extent).product();
    match gaps.first_hole {
        Some((_, refusal)) if span < size => Err(refusal),
        _ => Ok(result),
    }
}

/// The free places between the leaves of a layout.
pub(super) struct Gaps {
    between: Vec<Leaf>,
    /// Where the layout and its gaps start over.
    pub period: isize,
    /// The lowest offset that no copy of the layout covers, and why.
    pub first_hole: Option<(isize, Refusal)>,
}

impl Gaps {
    pub(super) fn of(layout: &Mode) -> Outcome<Self> {
        let mut gaps = Self { between: Vec::new(), period: 1, first_hole: None };
        for (leaf, _) in ascending(&filtered(layout))? {
            let (stride, span) = (leaf.stride, gaps.period);
            if stride % span != 0 {
                let hole = (stride - stride % span, Refusal::LeavesHoles { stride, span });
                gaps.first_hole.get_or_insert(hole);
            }
            gaps.between.push(Leaf::new(stride / span, span));
            gaps.period = leaf.end()?;
        }
        Ok(gaps)
    }

    /// How many periods cover a shape. Each extent rounds up on its own, as in CuTe.
    pub(super) fn periods_in(&self, shape: &[Leaf]) -> isize {
        let size = shape.iter().map(|leaf| leaf.extent).product();
        if size == 0 {
            return 0;
        }
        let (mut periods, mut left) = (1, self.period);
        for leaf in shape {
            periods *= divide_up(leaf.extent, left);
            left = divide_up(left, leaf.extent);
        }
        // Rounding `left` up can leave CuTe's count short.
        periods.max(divide_up(size, self.period))
    }

    /// The number of copies in one period.
    pub(super) fn copies(&self) -> isize {
        self.between.iter().map(|leaf| leaf.extent).product()
    }

    /// The complement over that many periods.
    pub(super) fn repeated(&self, periods: isize) -> Mode {
        let rest = Leaf::new(periods, self.period);
        Mode::bare_or_flat(merged(self.between.iter().copied().chain([rest])))
    }
}

/// Each of the coalesced `leaves` with its weight: the product of the extents before it.
pub(super) fn weighted(leaves: &[Leaf]) -> impl Iterator<Item = (Leaf, isize)> {
    leaves.iter().scan(1, |next, &leaf| Some((leaf, core::mem::replace(next, *next * leaf.extent))))
}

/// The [`weighted`] leaves of non-zero stride, sorted, if each starts after the previous one ends.
pub(super) fn ascending(leaves: &[Leaf]) -> Outcome<Vec<(Leaf, isize)>> {
    if leaves.iter().any(|leaf| leaf.extent == 0) {
        return Err(Refusal::Empty {});
    }
    if leaves.iter().any(|leaf| leaf.basis != Basis::PLAIN) {
        return Err(Refusal::BasisStrides {});
    }
    let mut sorted: Vec<_> = weighted(leaves).filter(|(leaf, _)| leaf.stride != 0).collect();
    sorted.sort_by_key(|(leaf, _)| leaf.stride);
    let mut previous = Leaf::POINT;
    for &(leaf, _) in &sorted {
        let (stride, span) = (leaf.stride, previous.end()?);
        if stride < 0 {
            return Err(Refusal::NegativeStride { stride });
        }
        if stride < span {
            return Err(Refusal::Interleaved { stride, span });
        }
        previous = leaf;
    }
    Ok(sorted)
}
