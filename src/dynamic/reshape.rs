//! New shapes for the same elements in row-major order, and the contiguity that allows them.

use alloc::vec::Vec;

use super::algebra::merged;
use super::layout::row_major;
use super::leaf::{Leaf, Mode};
use super::tree::{Outcome, Tree};
use super::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    /// Whether the offsets count from 0 without gaps, last mode fastest.
    ///
    /// Extents of 1 do not matter, and an empty layout is contiguous in any order.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert!(DynLayout::new((1, 2048), (16384, 1)).is_row_major());
    /// ```
    #[must_use]
    pub fn is_row_major(&self) -> bool {
        self.transpose().is_col_major()
    }

    /// Whether the offsets count from 0 without gaps, first mode fastest.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert!(DynLayout::new((4, 1, 3), (1, 99, 4)).is_col_major());
    /// ```
    #[must_use]
    pub fn is_col_major(&self) -> bool {
        self.size() == 0
            || matches!(merged(self.root().leaves())[..], [] | [Leaf { stride: 1, .. }])
    }

    fallible! {
        /// The same elements under a flat `shape`, read in row-major order as in NumPy.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let padded = DynLayout::new((4, 6), (8, 1));
        /// assert_eq!(padded.reshape((2, 2, 6)).to_string(), "(2,2,6):(16,8,1)");
        /// assert!(padded.try_reshape(24).is_err());
        /// ```
        pub fn reshape / try_reshape(&self, shape: impl Into<DynTuple>) -> Self,
        errors "If the sizes differ or overflow, or if no strides give that view, so that NumPy would copy.",
        { Self::checked(reshape(self.root().modes(), &DynTuple::from(shape.into().sizes()?).0)?) }
    }

    fallible! {
        /// Merges each group of neighbouring modes into one, in row-major order.
        ///
        /// No groups at all collapse a single element to rank 0.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new((2, 3, 4), (24, 8, 1));
        /// assert_eq!(layout.collapse(((0, 1), 2)).to_string(), "(6,4):(8,1)");
        /// ```
        pub fn collapse / try_collapse(&self, groups: impl Into<DynTuple>) -> Self,
        errors "If the groups do not list every mode once and in order, or one is not contiguous.",
        { Self::checked(collapse(self.root(), &groups.into().0)?) }
    }

    fallible! {
        /// Splits each mode into the extents that `shape` groups in its place, in row-major order.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new((6, 4), (8, 1));
        /// assert_eq!(layout.expand(((2, 3), 4)).to_string(), "(2,3,4):(24,8,1)");
        /// ```
        pub fn expand / try_expand(&self, shape: impl Into<DynTuple>) -> Self,
        errors "If there is not one group for each mode, or a group has another size than its mode.",
        { Self::checked(expand(self.root(), &shape.into().0)?) }
    }
}

/// Gives `axes` the leaves of `shape` as a flat shape.
fn reshape(axes: &[Mode], shape: &Tree<i128>) -> Outcome<Mode> {
    let shape = Mode::of_shape(&Tree::flat(shape.leaves()))?;
    let size: isize = axes.iter().map(Mode::size).product();
    if shape.size() != size {
        let (expected, found) = (size.unsigned_abs(), shape.size().unsigned_abs());
        return Err(Refusal::SizeMismatch { expected, found });
    }
    if size == 0 {
        return Ok(row_major(&shape));
    }
    let mut runs = merged(axes.iter().rev().flat_map(Mode::leaves)).into_iter().peekable();
    let mut run = runs.next().unwrap_or(Leaf::new(1, 1));
    let mut leaves = shape.leaves();
    for leaf in leaves.iter_mut().rev() {
        if run.extent == 1 && leaf.extent != 1 {
            run = runs.next().unwrap_or(run);
        }
        if run.extent % leaf.extent != 0 {
            let (extent, stride) = (run.extent.unsigned_abs(), run.stride);
            let next_stride = runs.peek().map_or(0, |next| next.stride);
            return Err(Refusal::NoView { extent, stride, next_stride });
        }
        *leaf = run.with(leaf.extent, run.stride);
        // The stride can overflow only once the run is used up, when extents of 1 alone take it.
        let beyond = leaf.end().ok().filter(|&stride| stride != isize::MIN);
        run = run.with(run.extent / leaf.extent, beyond.unwrap_or(0));
    }
    Ok(Tree::flat(leaves))
}

/// The number of axes in each of `groups`, which must list `0..rank` in order.
fn group_lengths(groups: &Tree<i128>, rank: usize) -> Outcome<Vec<usize>> {
    let mut axis = 0;
    let mut lengths = Vec::new();
    for group in groups.modes().iter().map(Tree::leaves) {
        if group.is_empty() {
            return Err(Refusal::BadGroups { axis });
        }
        lengths.push(group.len());
        for listed in group {
            if listed != axis as i128 || axis == rank {
                return Err(Refusal::BadGroups { axis });
            }
            axis += 1;
        }
    }
    if axis == rank { Ok(lengths) } else { Err(Refusal::BadGroups { axis }) }
}

fn collapse(layout: &Mode, groups: &Tree<i128>) -> Outcome<Mode> {
    if groups.rank() == 0 {
        return reshape(layout.modes(), groups);
    }
    let mut rest = layout.modes();
    let mut leaves = Vec::new();
    for length in group_lengths(groups, layout.rank())? {
        let group;
        (group, rest) = rest.split_at(length);
        let size: isize = group.iter().map(Mode::size).product();
        leaves.extend(match reshape(group, &Tree::Leaf(size as i128)) {
            Err(_) if layout.size() == 0 => [Leaf::new(size, 0)].into(),
            merged => merged?.leaves(),
        });
    }
    Ok(Tree::flat(leaves))
}

fn expand(layout: &Mode, shape: &Tree<i128>) -> Outcome<Mode> {
    if layout.rank() == 0 {
        return reshape(&[], shape);
    }
    let mut leaves = Vec::new();
    for (axis, group) in layout.modes_for(shape.rank())?.iter().zip(shape.modes()) {
        leaves.extend(reshape(core::slice::from_ref(axis), group)?.leaves());
    }
    Ok(Tree::flat(leaves))
}
