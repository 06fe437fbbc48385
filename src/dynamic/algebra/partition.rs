//! The share of a layout that one block or one thread works on.

use alloc::vec::Vec;

use super::compose::compose;
use super::divide::{divide, tiles_of};
use super::tiler::{spread, zipped};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::layout::offset;
use crate::dynamic::leaf::Mode;
use crate::dynamic::modes::fix;
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynPattern, DynTiler, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The tile at `position` of the zipped divide, and its offset.
        ///
        /// A `..` in `position`, and each entry that a short tuple lacks, keeps that mode of the tiles.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (tiles, offset) = DynLayout::row_major((8, 6)).local_tile((4, 2), (1, ..));
        /// assert_eq!((tiles.to_string().as_str(), offset), ("(4,2,3):(6,1,2)", 24));
        /// ```
        pub fn local_tile / try_local_tile(&self, tiler: impl Into<DynTiler>, position: impl Into<DynPattern>)
            -> (Self, isize),
        errors "As for [`Self::zipped_divide`], and if there is no such tile.",
        { Self::moved(local_tile(self.root(), &tiler.into().0, position.into().0)?) }
    }

    fallible! {
        /// The elements of one thread, and their offset, when tiles shaped like `threads` cover the
        /// layout and `threads` numbers the elements of each.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let threads = DynLayout::row_major((2, 3));
        /// let (mine, offset) = DynLayout::row_major((8, 6)).local_partition(&threads, 4);
        /// assert_eq!((mine.to_string().as_str(), offset), ("(4,2):(12,3)", 7));
        /// ```
        pub fn local_partition / try_local_partition(&self, threads: &DynLayout, thread: usize) -> (Self, isize),
        errors "If `threads` is no bijection onto `0..size`, `thread` is not one of them, or the divide is \
            refused.",
        { Self::moved(local_partition(self.root(), threads, thread, &Tree::Leaf(Some(1)))?) }
    }

    fallible! {
        /// [`Self::local_tile`], without the entries of `tiler` and `position` where `projection` holds `..`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (tiles, offset) = DynLayout::row_major((8, 6)).local_tile_projected((4, 5, 2), (1, 3, ..), (1, .., 1));
        /// assert_eq!((tiles.to_string().as_str(), offset), ("(4,2,3):(6,1,2)", 24));
        /// ```
        pub fn local_tile_projected / try_local_tile_projected(
            &self, tiler: impl Into<DynTiler>, position: impl Into<DynPattern>, projection: impl Into<DynPattern>
        ) -> (Self, isize),
        errors "As for [`Self::local_tile`], and if `projection` does not fit the other two.",
        {
            let projection = projection.into().0;
            let position = project(&position.into().0, &projection)?;
            Self::moved(local_tile(self.root(), &project(&tiler.into().0, &projection)?, position)?)
        }
    }

    fallible! {
        /// [`Self::local_partition`], without the modes of `threads` where `projection` holds `..`.
        ///
        /// Law: threads that differ only in those modes share their elements.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let threads = DynLayout::row_major((2, 4));
        /// let (mine, offset) = DynLayout::col_major((8, 6)).local_partition_projected(&threads, 6, (1, ..));
        /// assert_eq!((mine.to_string().as_str(), offset), ("(4,6):(2,8)", 1));
        /// ```
        pub fn local_partition_projected / try_local_partition_projected(
            &self, threads: &DynLayout, thread: usize, projection: impl Into<DynPattern>
        ) -> (Self, isize),
        errors "As for [`Self::local_partition`], and if `projection` lacks an entry for each mode of `threads`.",
        { Self::moved(local_partition(self.root(), threads, thread, &projection.into().0)?) }
    }

    fallible! {
        /// The values of one thread, and their offset. `thread_values` takes `(thread, value)` to an
        /// index of `self`.
        ///
        /// Law: this is `self.compose(thread_values).fix((thread, ..))`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let thread_values = DynLayout::new((4, 2), (2, 1));
        /// let (mine, offset) = DynLayout::new(8, 10).thread_partition(&thread_values, 3);
        /// assert_eq!((mine.to_string().as_str(), offset), ("(2):(10)", 60));
        /// ```
        pub fn thread_partition / try_thread_partition(&self, thread_values: &DynLayout, thread: usize)
            -> (Self, isize),
        errors "If `thread_values` does not have rank 2, the composition is refused, or there is no such thread.",
        {
            let share = thread_partition(self.root(), thread_values.root(), thread);
            Self::moved(share?)
        }
    }

    /// Refuses a layout that does not reach each of `0..size` once.
    pub(in crate::dynamic) fn check_threads(&self) -> Outcome<()> {
        let bijective = self.size() > 0 && self.right_inverse().size() == self.size();
        bijective.then_some(()).ok_or(Refusal::ThreadsNotBijective { size: self.size() })
    }

    /// The index along each mode at which a bijection takes `value`.
    fn position(&self, value: usize) -> Outcome<Vec<usize>> {
        let index = self.right_inverse().root().offset(self.root().index(value as i128)?);
        Ok(self.root().mode_indices(index.unsigned_abs()))
    }
}

fn local_tile(
    layout: &Mode,
    tiler: &Tree<TilerEntry>,
    position: Tree<Option<i128>>,
) -> Outcome<(Mode, isize)> {
    let [tile, tiles] = zipped(divide, layout, tiler)?;
    Tree::pair(tile.clone(), tiles.clone()).check()?;
    let mut kept = spread(&tile).to_vec();
    let offset = take_tiles(&tiles, position, &mut kept)?;
    Ok((Tree::Tuple(kept), offset))
}

/// [`fix`], where a short tuple keeps the further modes.
pub(super) fn take_tiles(
    tiles: &Mode,
    mut position: Tree<Option<i128>>,
    kept: &mut Vec<Mode>,
) -> Outcome<isize> {
    if let Tree::Tuple(entries) = &mut position {
        entries.resize(entries.len().max(tiles.rank()), Tree::Leaf(None));
    }
    fix(tiles, &position, kept)
}

/// The parts of `whole` under the integers of `projection`, in one tuple.
pub(super) fn project<T: Clone>(
    whole: &Tree<T>,
    projection: &Tree<Option<i128>>,
) -> Outcome<Tree<T>> {
    match projection {
        Tree::Leaf(None) => Ok(Tree::Tuple(Vec::new())),
        Tree::Leaf(Some(_)) => Ok(whole.clone()),
        Tree::Tuple(entries) => {
            let mut kept = Vec::new();
            for (part, entry) in whole.modes_for(entries.len())?.iter().zip(entries) {
                match entry {
                    Tree::Leaf(Some(_)) => kept.push(part.clone()),
                    _ => kept.extend_from_slice(project(part, entry)?.modes()),
                }
            }
            Ok(Tree::Tuple(kept))
        }
    }
}

fn local_partition(
    layout: &Mode,
    threads: &DynLayout,
    thread: usize,
    projection: &Tree<Option<i128>>,
) -> Outcome<(Mode, isize)> {
    threads.check_threads()?;
    let projected = |entries: Vec<usize>| project(&DynTuple::from(entries).0, projection);
    let position = projected(threads.position(thread)?)?;
    let [tile, tiles] = tiles_of(layout, &DynTuple(projected(threads.mode_sizes_vec())?))?;
    Ok((Tree::Tuple(spread(&tiles).to_vec()), offset(&tile, &position)?))
}

fn thread_partition(layout: &Mode, thread_values: &Mode, thread: usize) -> Outcome<(Mode, isize)> {
    if thread_values.rank() != 2 {
        return Err(Refusal::RankMismatch { expected: 2, found: thread_values.rank() });
    }
    let all = compose(layout, thread_values)?;
    all.check()?;
    let mut kept = Vec::new();
    let offset = fix(&all, &Tree::flat([Some(thread as i128), None]), &mut kept)?;
    Ok((Tree::Tuple(kept), offset))
}
