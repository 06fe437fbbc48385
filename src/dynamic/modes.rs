//! Picking, grouping and adding modes. No extent or stride changes.

use core::ops::Range;

use super::DynLayout;
use super::leaf::Mode;
use super::tree::{Outcome, Tree, distinct_modes};
use crate::layout::{LayoutError, Refusal};

impl DynLayout {
    /// The layout with the given modes.
    ///
    /// # Errors
    /// If the result is too large or too deep.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let modes = [DynLayout::new(4, 1), DynLayout::new((2, 3), (4, 8))];
    /// assert_eq!(DynLayout::from_modes(&modes).to_string(), "(4,(2,3)):(1,(4,8))");
    /// ```
    pub fn try_from_modes(modes: &[DynLayout]) -> Result<Self, LayoutError> {
        Self::finish("from_modes", Ok(modes.iter().map(|mode| mode.root().clone()).collect()))
    }

    /// One mode, as a layout of its own.
    ///
    /// # Errors
    /// If there is no such mode.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::col_major((4, (2, 3))).mode(1).to_string(), "(2,3):(4,8)");
    /// ```
    pub fn try_mode(&self, mode: usize) -> Result<Self, LayoutError> {
        Self::finish("mode", self.root().mode(mode).cloned())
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

    /// Nests a range of modes into one. The function stays the same.
    ///
    /// # Errors
    /// If the range runs backwards or past the rank, or the result is too deep.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::col_major((4, 2, 3)).group(1..3).to_string(), "(4,(2,3)):(1,(4,8))");
    /// ```
    pub fn try_group(&self, modes: Range<usize>) -> Result<Self, LayoutError> {
        Self::finish("group", group(self.root(), modes))
    }

    /// The tuple of the named modes, in the order given.
    ///
    /// # Errors
    /// If a mode does not exist or is named twice.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::col_major((4, 2, 3)).select(&[2, 0]).to_string(), "(3,4):(8,1)");
    /// ```
    pub fn try_select(&self, modes: &[usize]) -> Result<Self, LayoutError> {
        Self::finish("select", select(self.root(), modes))
    }

    /// Adds `mode` as the last mode.
    ///
    /// # Errors
    /// If the result is too large or too deep.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new(4, 1).append(&DynLayout::new(2, 8)).to_string(), "(4,2):(1,8)");
    /// ```
    pub fn try_append(&self, mode: &DynLayout) -> Result<Self, LayoutError> {
        Self::finish("append", insert(self.root(), self.rank(), mode.root().clone()))
    }

    /// Adds `mode` as the first mode.
    ///
    /// # Errors
    /// If the result is too large or too deep.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new(4, 1).prepend(&DynLayout::new(2, 8)).to_string(), "(2,4):(8,1)");
    /// ```
    pub fn try_prepend(&self, mode: &DynLayout) -> Result<Self, LayoutError> {
        Self::finish("prepend", insert(self.root(), 0, mode.root().clone()))
    }

    panicking! {
        fn from_modes = try_from_modes(modes: &[DynLayout]) -> Self;
    }

    panicking! {
        fn mode = try_mode(&self, mode: usize) -> Self;
        fn group = try_group(&self, modes: Range<usize>) -> Self;
        fn select = try_select(&self, modes: &[usize]) -> Self;
        fn append = try_append(&self, mode: &DynLayout) -> Self;
        fn prepend = try_prepend(&self, mode: &DynLayout) -> Self;
    }
}

fn group(layout: &Mode, range: Range<usize>) -> Outcome<Mode> {
    if range.end > layout.rank() {
        return Err(Refusal::NoSuchMode { mode: range.end - 1, rank: layout.rank() });
    }
    if range.start > range.end {
        return Err(Refusal::OutOfRange { index: range.start as i128, extent: range.end });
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
