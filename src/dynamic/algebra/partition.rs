//! The share of a layout that one block or one thread works on.

use alloc::vec::Vec;

use super::compose::compose;
use super::divide::divide;
use super::tiler::{spread, zipped};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::leaf::Mode;
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::window::fix;
use crate::dynamic::{DynCoord, DynLayout, DynTiler};
use crate::layout::{LayoutError, Refusal};

impl DynLayout {
    /// The tile at `coord` of the zipped divide, and its offset.
    ///
    /// A `..` in `coord`, and each entry that a short tuple lacks, keeps that mode of the tiles.
    ///
    /// # Errors
    /// As for [`Self::try_zipped_divide`], and if there is no such tile.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let (tiles, offset) = DynLayout::row_major((8, 6)).local_tile((4, 2), (1, ..));
    /// assert_eq!((tiles.to_string().as_str(), offset), ("(4,2,3):(6,1,2)", 24));
    /// ```
    pub fn try_local_tile(
        &self,
        tiler: impl Into<DynTiler>,
        coord: impl Into<DynCoord>,
    ) -> Result<(Self, isize), LayoutError> {
        Self::finish_moved("local_tile", local_tile(self.root(), &tiler.into().0, coord.into().0))
    }

    /// Like [`Self::local_tile`], without the entries of `tiler` and `coord` where `projection`
    /// holds `..`. One tiler and one coordinate then serve all operands of a matrix product.
    ///
    /// # Errors
    /// As for [`Self::try_local_tile`], and if the three do not nest alike.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let lhs = DynLayout::row_major((8, 6));
    /// let projected = lhs.local_tile_projected((4, 5, 2), (1, 3, ..), (1, .., 1));
    /// assert_eq!(projected, lhs.local_tile((4, 2), (1, ..)));
    /// ```
    pub fn try_local_tile_projected(
        &self,
        tiler: impl Into<DynTiler>,
        coord: impl Into<DynCoord>,
        projection: impl Into<DynCoord>,
    ) -> Result<(Self, isize), LayoutError> {
        let projection = projection.into();
        let coord = project(&coord.into().0, &projection.0).map_err(|r| r.of("local_tile"))?;
        self.try_local_tile(tiler.into().projected(&projection)?, DynCoord(coord))
    }

    /// The elements of one thread, and their offset, when tiles shaped like `threads` cover the
    /// layout and `threads` numbers the elements of each.
    ///
    /// # Errors
    /// If `threads` is no bijection onto `0..size`, `thread` is not one of them, or the divide is
    /// refused.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let threads = DynLayout::row_major((2, 3));
    /// let (mine, offset) = DynLayout::row_major((8, 6)).local_partition(&threads, 4);
    /// assert_eq!((mine.to_string().as_str(), offset), ("(4,2):(12,3)", 7));
    /// ```
    pub fn try_local_partition(
        &self,
        threads: &DynLayout,
        thread: usize,
    ) -> Result<(Self, isize), LayoutError> {
        Self::finish_moved("local_partition", local_partition(self.root(), threads, thread))
    }

    /// The values of one thread, and their offset. `thread_values` takes `(thread, value)` to an
    /// index of `self`.
    ///
    /// Law: this is `self.compose(thread_values).fix((thread, ..))`.
    ///
    /// # Errors
    /// If `thread_values` does not have rank 2, the composition is refused, or there is no such thread.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let thread_values = DynLayout::new((4, 2), (2, 1));
    /// let (mine, offset) = DynLayout::new(8, 10).thread_partition(&thread_values, 3);
    /// assert_eq!((mine.to_string().as_str(), offset), ("(2):(10)", 60));
    /// ```
    pub fn try_thread_partition(
        &self,
        thread_values: &DynLayout,
        thread: usize,
    ) -> Result<(Self, isize), LayoutError> {
        let share = thread_partition(self.root(), thread_values.root(), thread);
        Self::finish_moved("thread_partition", share)
    }

    /// Refuses a layout that does not reach each of `0..size` once.
    pub(in crate::dynamic) fn check_threads(&self) -> Outcome<()> {
        let bijective = self.size() > 0 && self.right_inverse().size() == self.size();
        bijective.then_some(()).ok_or(Refusal::ThreadsNotBijective { size: self.size() })
    }

    panicking! {
        fn local_tile = try_local_tile(
            &self, tiler: impl Into<DynTiler>, coord: impl Into<DynCoord>
        ) -> (Self, isize);
        fn local_tile_projected = try_local_tile_projected(
            &self,
            tiler: impl Into<DynTiler>,
            coord: impl Into<DynCoord>,
            projection: impl Into<DynCoord>
        ) -> (Self, isize);
        fn local_partition = try_local_partition(
            &self, threads: &DynLayout, thread: usize
        ) -> (Self, isize);
        fn thread_partition = try_thread_partition(
            &self, thread_values: &DynLayout, thread: usize
        ) -> (Self, isize);
    }
}

impl DynTiler {
    pub(crate) fn projected(&self, projection: &DynCoord) -> Result<Self, LayoutError> {
        project(&self.0, &projection.0).map(Self).map_err(|reason| reason.of("local_tile"))
    }
}

fn local_tile(
    layout: &Mode,
    tiler: &Tree<TilerEntry>,
    mut coord: Tree<Option<i128>>,
) -> Outcome<(Mode, isize)> {
    let [tile, tiles] = zipped(divide, layout, tiler)?;
    Tree::pair(tile.clone(), tiles.clone()).check()?;
    if let Tree::Tuple(entries) = &mut coord {
        entries.resize(entries.len().max(tiles.rank()), Tree::Leaf(None));
    }
    let mut kept = spread(&tile).to_vec();
    let offset = fix(&tiles, &coord, &mut kept)?;
    Ok((Tree::Tuple(kept), offset))
}

/// The parts of `whole` under the integers of `projection`, in one tuple.
fn project<T: Clone>(whole: &Tree<T>, projection: &Tree<Option<i128>>) -> Outcome<Tree<T>> {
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

fn local_partition(layout: &Mode, threads: &DynLayout, thread: usize) -> Outcome<(Mode, isize)> {
    threads.check_threads()?;
    let position = threads.right_inverse().root().offset(threads.root().index(thread as i128)?);
    let sizes = threads.root().modes().iter().map(|mode| TilerEntry::Extent(mode.size() as i128));
    let [tile, tiles] = zipped(divide, layout, &Tree::flat(sizes))?;
    tile.check()?;
    Ok((Tree::Tuple(spread(&tiles).to_vec()), tile.offset(position)))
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
