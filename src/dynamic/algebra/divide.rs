//! Cutting a layout into tiles.

use super::coalesce::merged;
use super::complement::Gaps;
use super::compose::compose;
use super::tiler::{Grouping, zipped};
use crate::dynamic::leaf::Mode;
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTiler, DynTuple};
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// Splits the layout into `(tile, tiles)`; with a tuple tiler, each mode in its place.
        ///
        /// Law: each element is reached exactly once, not counting stride-0 leaves of the tiler. A tile
        /// that does not divide rounds the count up, so the last one overhangs.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new(10, 1).logical_divide(4).to_string(), "(4,3):(1,4)");
        /// assert!(DynLayout::new((6, 4), (1, 8)).try_logical_divide(4).is_err());
        /// ```
        pub fn logical_divide / try_logical_divide(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "If copies of the tile overlap or miss an element, or the result is no layout.",
        { Self::checked(Grouping::Logical.apply(divide, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The divide grouped as `((tile, ..), (tiles, .., further modes))`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let tiles = DynLayout::col_major((8, 6)).zipped_divide((4, 2));
        /// assert_eq!(tiles.to_string(), "((4,2),(2,3)):((1,8),(4,16))");
        /// ```
        pub fn zipped_divide / try_zipped_divide(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::logical_divide`], and if the tiler holds `..`.",
        { Self::checked(Grouping::Zipped.apply(divide, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The divide grouped as `((tile, ..), tiles, .., further modes)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let tiles = DynLayout::col_major((8, 6)).tiled_divide((4, 2));
        /// assert_eq!(tiles.to_string(), "((4,2),2,3):((1,8),4,16)");
        /// ```
        pub fn tiled_divide / try_tiled_divide(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::zipped_divide`].",
        { Self::checked(Grouping::Tiled.apply(divide, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The divide grouped as `(tile, .., tiles, .., further modes)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let tiles = DynLayout::col_major((8, 6)).flat_divide((4, 2));
        /// assert_eq!(tiles.to_string(), "(4,2,2,3):(1,8,4,16)");
        /// ```
        pub fn flat_divide / try_flat_divide(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::zipped_divide`].",
        { Self::checked(Grouping::Flat.apply(divide, self.root(), &tiler.into().0)?) }
    }
}

/// The index in `layout` of each element of each tile.
pub(super) fn tiled_indices(layout: &Mode, tile: &Mode) -> Outcome<Mode> {
    let gaps = Gaps::of(tile)?;
    if let Some((hole, refusal)) = gaps.first_hole
        && hole < layout.size()
    {
        return Err(refusal);
    }
    let tiles = gaps.repeated(gaps.periods_in(&merged(layout.leaves())));
    Ok(Tree::pair(tile.clone(), tiles))
}

/// The two modes of the zipped divide by a shape.
pub(in crate::dynamic) fn tiles_of(layout: &Mode, shape: &DynTuple) -> Outcome<[Mode; 2]> {
    let halves = zipped(divide, layout, &DynTiler::from(shape.clone()).0)?;
    Tree::Tuple(halves.to_vec()).check()?;
    Ok(halves)
}

pub(super) fn divide(layout: &Mode, tile: &Mode) -> Outcome<[Mode; 2]> {
    let both = compose(layout, &tiled_indices(layout, tile)?)?;
    both.check()?;
    Ok([0, 1].map(|half| both.modes()[half].clone()))
}
