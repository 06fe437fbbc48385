//! Repeating a layout in the places that it leaves free.

use super::complement::Gaps;
use super::compose::compose;
use super::tiler::Grouping;
use crate::dynamic::layout::ordered;
use crate::dynamic::leaf::{Leaf, Mode, divide_exactly, multiply};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTiler, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The layout `(self, copies)`; with a tuple tiler, each mode in its place.
        ///
        /// Law: copy `j` sits in the `tiler.offset(j)`-th free slot, and different slots are disjoint.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let block = DynLayout::new((2, 2), (4, 1));
        /// assert_eq!(block.logical_product(6).to_string(), "((2,2),(2,3)):((4,1),(2,8))");
        /// ```
        pub fn logical_product / try_logical_product(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "If `self` has no complement, or the offsets of the copies are no layout.",
        { Self::checked(Grouping::Logical.apply(product, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The product grouped as `((block, ..), (copies, .., further modes))`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let copies = DynLayout::new((2, 5), (1, 6)).zipped_product((3, 4));
        /// assert_eq!(copies.to_string(), "((2,5),(3,4)):((1,6),(2,1))");
        /// ```
        pub fn zipped_product / try_zipped_product(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::logical_product`], and if the tiler holds `..`.",
        { Self::checked(Grouping::Zipped.apply(product, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The product grouped as `((block, ..), copies, .., further modes)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let copies = DynLayout::col_major((2, 2)).tiled_product(DynLayout::col_major((3, 4)));
        /// assert_eq!(copies.to_string(), "((2,2),3,4):((1,2),4,12)");
        /// ```
        pub fn tiled_product / try_tiled_product(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::zipped_product`].",
        { Self::checked(Grouping::Tiled.apply(product, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The product grouped as `(block, .., copies, .., further modes)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let copies = DynLayout::col_major((2, 2)).flat_product(DynLayout::col_major((3, 4)));
        /// assert_eq!(copies.to_string(), "(2,2,3,4):(1,2,4,12)");
        /// ```
        pub fn flat_product / try_flat_product(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`Self::zipped_product`].",
        { Self::checked(Grouping::Flat.apply(product, self.root(), &tiler.into().0)?) }
    }

    fallible! {
        /// The logical product with mode `k` as `(block_k, copies_k)`: each copy stays in one piece.
        ///
        /// The layout of lower rank is padded with modes `1:0`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let blocks = DynLayout::col_major((2, 2)).blocked_product(&DynLayout::col_major((3, 4)));
        /// assert_eq!(blocks.to_string(), "((2,3),(2,4)):((1,4),(2,12))");
        /// ```
        pub fn blocked_product / try_blocked_product(&self, copies: &DynLayout) -> Self,
        errors "As for [`Self::logical_product`].",
        { Self::checked(interleave(self.root(), copies.root(), Tree::pair)?) }
    }

    fallible! {
        /// The logical product with mode `k` as `(copies_k, block_k)`: the copies interleave.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let raked = DynLayout::col_major((2, 2)).raked_product(&DynLayout::col_major((3, 4)));
        /// assert_eq!(raked.to_string(), "((3,2),(4,2)):((4,1),(12,2))");
        /// ```
        pub fn raked_product / try_raked_product(&self, copies: &DynLayout) -> Self,
        errors "As for [`Self::logical_product`].",
        {
            let raked = interleave(self.root(), copies.root(), |block, steps| Tree::pair(steps, block));
            Self::checked(raked?)
        }
    }

    fallible! {
        /// The blocked product whose modes have the sizes of `target`, with the blocks in column-major order.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let tiled = DynLayout::row_major((2, 3)).tile_to_shape((4, 6));
        /// assert_eq!(tiled.to_string(), "((2,2),(3,2)):((3,6),(1,12))");
        /// ```
        pub fn tile_to_shape / try_tile_to_shape(&self, target: impl Into<DynTuple>) -> Self,
        errors "If the block has more modes than `target` or does not divide it, or the product is refused.",
        { Self::checked(tile_to_shape(self.root(), &target.into().0, &Tree::Leaf(0))?) }
    }

    fallible! {
        /// Like [`Self::tile_to_shape`], with the blocks laid out as by [`Self::ordered`].
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let tiled = DynLayout::row_major((2, 3)).tile_to_shape_ordered((4, 6), (1, 0));
        /// assert_eq!(tiled.to_string(), "((2,2),(3,2)):((3,12),(1,6))");
        /// ```
        pub fn tile_to_shape_ordered / try_tile_to_shape_ordered(&self, target: impl Into<DynTuple>, order: impl Into<DynTuple>)
            -> Self,
        errors "As for [`Self::tile_to_shape`] and [`Self::ordered`].",
        { Self::checked(tile_to_shape(self.root(), &target.into().0, &order.into().0)?) }
    }
}

fn product(block: &Mode, grid: &Mode) -> Outcome<[Mode; 2]> {
    let gaps = Gaps::of(block)?;
    let mut periods = gaps.periods_in(&[Leaf::new(multiply(block.size(), grid.cosize())?, 0)]);
    if periods == 1 && gaps.copies() < grid.cosize() {
        // Holes leave too few slots. Further ones lie in later periods, not along the last gap.
        periods = 2;
    }
    let slots = gaps.repeated(periods);
    slots.check()?;
    Ok([block.clone(), compose(&slots, grid)?])
}

/// The modes of `layout`, then `1:0` up to `rank`.
pub(in crate::dynamic) fn padded(layout: &Mode, rank: usize) -> Mode {
    let padding = core::iter::repeat(Tree::Leaf(Leaf::POINT));
    layout.modes().iter().cloned().chain(padding).take(rank).collect()
}

fn interleave(block: &Mode, grid: &Mode, pair: fn(Mode, Mode) -> Mode) -> Outcome<Mode> {
    let rank = block.rank().max(grid.rank());
    if rank == 1 && (block.depth() == 0 || grid.depth() == 0) {
        // As in CuTe, the partner of a bare leaf stays whole.
        let [block, copies] = product(block, grid)?;
        return Ok(Tree::Tuple([pair(block, copies)].into()));
    }
    let [block, copies] = product(&padded(block, rank), &padded(grid, rank))?;
    Ok(block.modes().iter().zip(copies.modes()).map(|(a, b)| pair(a.clone(), b.clone())).collect())
}

fn tile_to_shape(block: &Mode, target: &Tree<i128>, order: &Tree<i128>) -> Outcome<Mode> {
    let target = Mode::of_shape(target)?;
    if block.rank() > target.rank() {
        return Err(Refusal::TilerTooLong { entries: block.rank(), rank: target.rank() });
    }
    let parts = padded(block, target.rank());
    let counts = target.modes().iter().zip(parts.modes()).map(|(whole, part)| {
        Ok(Tree::Leaf(Leaf::new(divide_exactly(whole.size(), part.size())?, 0)))
    });
    interleave(block, &ordered(&counts.collect::<Outcome<_>>()?, order)?, Tree::pair)
}
