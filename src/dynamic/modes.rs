//! Picking, grouping and adding modes. No extent or stride changes.

use alloc::vec::Vec;
use core::ops::{Bound, Range, RangeBounds};

use super::leaf::Mode;
use super::tree::{Outcome, Tree, distinct_modes};
use super::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The layout with the given modes.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let modes = [DynLayout::new(4, 1), DynLayout::new((2, 3), (4, 8))];
        /// assert_eq!(DynLayout::from_modes(&modes).to_string(), "(4,(2,3)):(1,(4,8))");
        /// ```
        pub fn from_modes / try_from_modes(modes: &[DynLayout]) -> Self,
        errors "If the result is too large or too deep.",
        { Self::checked(modes.iter().map(|mode| mode.root().clone()).collect()) }
    }

    fallible! {
        /// One mode, or the part at the end of a path into the nesting.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::col_major((4, (2, 3))).mode(1).to_string(), "(2,3):(4,8)");
        /// assert_eq!(DynLayout::col_major((4, (2, 3))).mode((1, 0)).to_string(), "2:4");
        /// ```
        pub fn mode / try_mode(&self, path: impl Into<DynTuple>) -> Self,
        errors "If there is no such mode.",
        {
            let path = path.into().indices(self.rank())?;
            Self::checked(path.into_iter().try_fold(self.root(), Mode::mode).cloned()?)
        }
    }

    /// The same leaves in one flat tuple. A bare leaf stays bare.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::col_major((4, (2, 3))).flatten().to_string(), "(4,2,3):(1,4,8)");
    /// ```
    #[must_use]
    pub fn flatten(&self) -> Self {
        match self.root() {
            Tree::Leaf(_) => self.clone(),
            nested => Self::rearranged(Tree::flat(nested.leaves())),
        }
    }

    fallible! {
        /// Nests a range of modes into one. The function stays the same.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::col_major((4, 2, 3)).group(1..3).to_string(), "(4,(2,3)):(1,(4,8))");
        /// ```
        pub fn group / try_group(&self, modes: impl RangeBounds<usize>) -> Self,
        errors "If the range is empty or runs past the rank, or the result is too deep.",
        { Self::checked(group(self.root(), between(modes, self.rank()))?) }
    }

    fallible! {
        /// The tuple of the named modes, in the order given.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::col_major((4, 2, 3)).select((2, 0)).to_string(), "(3,4):(8,1)");
        /// ```
        pub fn select / try_select(&self, modes: impl Into<DynTuple>) -> Self,
        errors "If a mode does not exist or is named twice.",
        { Self::checked(select(self.root(), &modes.into().indices(self.rank())?)?) }
    }

    fallible! {
        /// Adds `mode` as the last mode.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new(4, 1).append(&DynLayout::new(2, 8)).to_string(), "(4,2):(1,8)");
        /// ```
        pub fn append / try_append(&self, mode: &DynLayout) -> Self,
        errors "If the result is too large or too deep.",
        { Self::checked(insert(self.root(), self.rank(), mode.root().clone())?) }
    }

    fallible! {
        /// Adds `mode` as the first mode.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new(4, 1).prepend(&DynLayout::new(2, 8)).to_string(), "(2,4):(8,1)");
        /// ```
        pub fn prepend / try_prepend(&self, mode: &DynLayout) -> Self,
        errors "If the result is too large or too deep.",
        { Self::checked(insert(self.root(), 0, mode.root().clone())?) }
    }
}

/// `range` with both ends given. One that is open ends at `last`.
pub(super) fn between(range: impl RangeBounds<usize>, last: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    match range.end_bound() {
        Bound::Included(&end) => start..end.saturating_add(1),
        Bound::Excluded(&end) => start..end,
        Bound::Unbounded => start..last,
    }
}

fn group(layout: &Mode, range: Range<usize>) -> Outcome<Mode> {
    if range.end > layout.rank() {
        return Err(Refusal::NoSuchMode { mode: range.end - 1, rank: layout.rank() });
    }
    if range.is_empty() {
        return Err(Refusal::Empty {});
    }
    let mut modes = layout.modes().to_vec();
    let grouped = modes.drain(range.clone()).collect();
    modes.insert(range.start, grouped);
    Ok(Tree::Tuple(modes))
}

pub(super) fn select(layout: &Mode, named: &[usize]) -> Outcome<Mode> {
    distinct_modes(named, layout.rank())?;
    Ok(named.iter().map(|&mode| layout.modes()[mode].clone()).collect())
}

/// Makes `mode` the mode at `position`.
pub(super) fn insert(layout: &Mode, position: usize, mode: Mode) -> Outcome<Mode> {
    if position > layout.rank() {
        return Err(Refusal::NoSuchMode { mode: position, rank: layout.rank() + 1 });
    }
    let mut modes = layout.modes().to_vec();
    modes.insert(position, mode);
    Ok(Tree::Tuple(modes))
}

/// Adds the modes that `coordinate` keeps to `kept`, and returns the offset of the others.
pub(super) fn fix(
    mode: &Mode,
    coordinate: &Tree<Option<i128>>,
    kept: &mut Vec<Mode>,
) -> Outcome<isize> {
    match coordinate {
        Tree::Leaf(None) => {
            kept.push(mode.clone());
            Ok(0)
        }
        &Tree::Leaf(Some(index)) => Ok(mode.offset(mode.index(index)?)),
        Tree::Tuple(entries) => {
            mode.modes_for(entries.len())?.iter().zip(entries).map(|(m, c)| fix(m, c, kept)).sum()
        }
    }
}
