//! The fewest leaves for the same function.

use alloc::vec::Vec;

use crate::dynamic::leaf::{Leaf, Mode};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTuple};
use crate::layout::fallible::fallible;

impl DynLayout {
    /// Drops extents of 1 and merges each leaf with the one that continues it.
    ///
    /// Law: the size and the function stay the same, and the depth is at most 1.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((2, (1, 6)), (1, (6, 2))).coalesce().to_string(), "12:1");
    /// ```
    #[must_use]
    pub fn coalesce(&self) -> Self {
        Self::rearranged(coalesce(self.root()))
    }

    fallible! {
        /// Coalesces the part under each integer of `profile`, and leaves further modes as they are.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new((2, (1, 6)), (1, (6, 2)));
        /// assert_eq!(layout.coalesce_by((1, 1)).to_string(), "(2,6):(1,2)");
        /// ```
        pub fn coalesce_by / try_coalesce_by(&self, profile: impl Into<DynTuple>) -> Self,
        errors "If a tuple of the profile has more entries than the layout has modes there.",
        { Self::checked(by_profile(self.root(), &profile.into().0, coalesce)?) }
    }

    /// Drops the leaves of stride 0, then coalesces.
    ///
    /// Law: the set of offsets stays the same.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((4, 3, 2), (1, 0, 4)).filter().to_string(), "8:1");
    /// ```
    #[must_use]
    pub fn filter(&self) -> Self {
        Self::rearranged(filter(self.root()))
    }

    fallible! {
        /// Filters the part under each integer of `profile`, and leaves further modes as they are.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new(((4, 3), 2), ((1, 0), 4));
        /// assert_eq!(layout.filter_by((1, 1)).to_string(), "(4,2):(1,4)");
        /// ```
        pub fn filter_by / try_filter_by(&self, profile: impl Into<DynTuple>) -> Self,
        errors "If a tuple of the profile has more entries than the layout has modes there.",
        { Self::checked(by_profile(self.root(), &profile.into().0, filter)?) }
    }
}

/// The leaves of the coalesced layout; none for a single element.
pub(in crate::dynamic) fn merged(leaves: impl IntoIterator<Item = Leaf>) -> Vec<Leaf> {
    let mut merged: Vec<Leaf> = Vec::new();
    for leaf in leaves.into_iter().filter(|leaf| leaf.extent != 1) {
        match merged.last_mut() {
            // Only a last leaf that composition has extended can saturate, and its extent is unused.
            Some(last) if last.end() == Ok(leaf.stride) && last.basis == leaf.basis => {
                last.extent = last.extent.saturating_mul(leaf.extent);
            }
            _ => merged.push(leaf),
        }
    }
    merged
}

/// The leaves of the filtered layout. An extent of 0 stays, so that an empty layout remains empty.
pub(super) fn filtered(mode: &Mode) -> Vec<Leaf> {
    merged(mode.leaves().into_iter().filter(|leaf| leaf.stride != 0 || leaf.extent == 0))
}

fn coalesce(mode: &Mode) -> Mode {
    Mode::bare_or_flat(merged(mode.leaves()))
}

fn filter(mode: &Mode) -> Mode {
    Mode::bare_or_flat(filtered(mode))
}

fn by_profile(mode: &Mode, profile: &Tree<i128>, simplify: fn(&Mode) -> Mode) -> Outcome<Mode> {
    let Tree::Tuple(entries) = profile else { return Ok(simplify(mode)) };
    let (named, further) = mode.split_modes(entries.len())?;
    let simplified = named.iter().zip(entries).map(|(m, entry)| by_profile(m, entry, simplify));
    simplified.chain(further.iter().cloned().map(Ok)).collect()
}
