//! A tile that threads share out, and a layout's partition by it.

use core::fmt;

use crate::dynamic::algebra::{Cut, compose, padded, tiles_of};
use crate::dynamic::leaf::{Leaf, Mode, divide_exactly, positive};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

/// CuTe's `TiledCopy` by value: a tile, and which thread holds each element as which value.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, DynTiledCopy};
/// let copy = DynTiledCopy::from_blocks(&DynLayout::row_major((4, 8)), &DynLayout::row_major((1, 4)), 2);
/// assert_eq!(*copy.tile(), (4, 32).into());
/// assert_eq!(copy.thread_values().to_string(), "((8,4),(2,2)):((16,1),(4,8))");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DynTiledCopy {
    thread_values: DynLayout,
    tile: DynTuple,
}

impl DynTiledCopy {
    fallible! {
        /// `thread_values` takes `(thread, value)` to a column-major index in `tile`. Threads may share
        /// elements, and elements may go to none.
        pub fn new / try_new(thread_values: DynLayout, tile: impl Into<DynTuple>) -> Self,
        errors "Unless `thread_values` has rank 2 and stays inside `tile`.",
        {
            let tile = Mode::of_shape(&tile.into().0)?;
            thread_values.root().modes_for(2)?;
            DynLayout::checked(tile.clone())?.check_inside(Cut::Compose((&thread_values).into()), false)?;
            Ok(Self { thread_values, tile: tile.modes().iter().map(Mode::size).collect() })
        }
    }

    fallible! {
        /// CuTe's `make_tiled_copy`: each thread owns a block shaped like `values`, and moves `vector` of
        /// them at a time. The layout of lower rank is padded with `1:0`.
        ///
        /// Law: in mode `k`, value `v` of thread `t` lies at `position(v)[k] + size(values[k]) * position(t)[k]`.
        /// The values are split as `(vector, vectors)`.
        pub fn from_blocks / try_from_blocks(threads: &DynLayout, values: &DynLayout, vector: usize) -> Self,
        errors "If `threads` or `values` is no bijection onto `0..size`, or `vector` does not divide the values.",
        { Self::of_blocks(threads, values, Some(vector)) }
    }

    /// Without a `vector`, the values are not split.
    pub(in crate::dynamic) fn of_blocks(
        threads: &DynLayout,
        values: &DynLayout,
        vector: Option<usize>,
    ) -> Outcome<Self> {
        threads.check_threads()?;
        values.check_threads().or(Err(Refusal::ValuesNotBijective { size: values.size() }))?;
        let rank = threads.rank().max(values.rank());
        let [grid, block] =
            [threads, values].map(|layout| DynLayout::checked(padded(layout.root(), rank)));
        let owners = grid?.try_raked_product(&block?).map_err(|error| error.reason())?;

        let (leaf, count) = (|extent| Tree::Leaf(Leaf::new(extent, 0)), values.root().size());
        let split = match vector.map(positive).transpose()? {
            Some(vector) => Tree::pair(leaf(vector), leaf(divide_exactly(count, vector)?)),
            None => leaf(count),
        };
        let numbers = Tree::pair(leaf(threads.root().size()), split).compact(&mut 1);
        let thread_values = DynLayout::checked(compose(owners.right_inverse().root(), &numbers)?)?;
        Ok(Self { thread_values, tile: owners.mode_sizes_vec().into() })
    }

    /// The shape of the tile: CuTe's `Tiler_MN`.
    #[must_use]
    pub fn tile(&self) -> &DynTuple {
        &self.tile
    }

    /// The layout from `(thread, value)` to a column-major index in the tile: CuTe's `Layout_TV`.
    #[must_use]
    pub fn thread_values(&self) -> &DynLayout {
        &self.thread_values
    }
}

impl DynLayout {
    fallible! {
        /// A thread's elements in every tile, and their offset: CuTe's `partition_S`, `partition_A` and the like.
        ///
        /// Law: element `(v, i, j)` is the thread's value `v` in tile `(i, j)`. Further modes stay whole,
        /// and a tile that does not divide overhangs.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynTiledCopy};
        /// let copy = DynTiledCopy::from_blocks(&DynLayout::row_major((4, 8)), &DynLayout::row_major((1, 4)), 4);
        /// let (mine, offset) = DynLayout::row_major((8, 64)).partition(&copy, 9);
        /// assert_eq!(format!("{offset} + {mine}"), "68 + ((4,1),2,2):((1,0),256,32)");
        /// ```
        pub fn partition / try_partition(&self, copy: &DynTiledCopy, thread: usize) -> (Self, isize),
        errors "If there is no such thread, the layout has fewer modes than the tile, or the share is no layout.",
        {
            let [tile, tiles] = tiles_of(self.root(), &copy.tile)?;
            let [threads, values] = placed_in(&tile, &copy.thread_values)?;
            let offset = threads.offset(threads.index(thread as i128)?);
            Self::moved(([values].into_iter().chain(tiles.modes().iter().cloned()).collect(), offset))
        }
    }
}

/// The offsets in `tile` of the threads, and of their values.
pub(super) fn placed_in(tile: &Mode, thread_values: &DynLayout) -> Outcome<[Mode; 2]> {
    let both = compose(tile, thread_values.root())?;
    both.check()?;
    Ok([both.mode(0)?.clone(), both.mode(1)?.clone()])
}

impl fmt::Display for DynTiledCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TiledCopy({}, {})", self.thread_values, self.tile)
    }
}
