//! What a tensor tells of its layout.

use super::Tensor;
use crate::layout::{
    FixedRank, Formatted, Indices, IntTuple, Mapping, Tile, fallible::fallible,
    locate::must_have_rank,
};

/// The sizes of the layout, for any tensor.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let matrix = View::new(&[0; 6], row_major((2, 3)))?;
/// let [rows, columns] = matrix.mode_sizes();
/// assert_eq!((matrix.rank(), matrix.size(), matrix.mode_size(1)), (2, rows * columns, 3));
/// # Ok::<(), LayoutError>(())
/// ```
impl<E, L: Mapping> Tensor<E, L> {
    /// The layout's [`rank`](Mapping::rank).
    #[inline(always)]
    #[must_use]
    pub fn rank(&self) -> usize {
        self.layout().rank()
    }

    /// The number of elements: the layout's [`size`](Mapping::size).
    #[inline(always)]
    #[must_use]
    pub fn size(&self) -> usize {
        self.layout().size()
    }

    fallible! {
        /// The layout's [`mode_size`](Mapping::mode_size).
        pub fn mode_size / try_mode_size(&self, mode: usize) -> usize,
        errors "If there is no such mode.",
        { self.layout().checked_mode_size(mode) }
    }

    fallible! {
        /// The layout's [`mode_sizes`](Mapping::mode_sizes).
        pub fn mode_sizes / try_mode_sizes [const RANK: usize] (&self) -> [usize; RANK],
        errors "If a run-time rank is not `RANK`. A static one does not compile.",
        checks { const { must_have_rank::<L, RANK>() } }
        { self.layout().all_mode_sizes() }
    }
}

/// The extents of a tile.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let edge = View::new(&[0; 50], row_major((10, 5)))?.tiles(ints!((4, 4))).tile((2, 1));
/// assert_eq!((edge.extent(), edge.max_extent()), ((2, 1), ints!((4, 4))));
/// # Ok::<(), LayoutError>(())
/// ```
impl<E, L: FixedRank, Max: IntTuple, Valid: IntTuple> Tensor<E, Tile<L, Max, Valid>> {
    /// The tile's valid [`extent`](Tile::extent).
    #[inline(always)]
    #[must_use]
    pub fn extent(&self) -> Indices<Max> {
        self.layout().extent()
    }

    /// The tile's [`max_extent`](Tile::max_extent).
    #[inline(always)]
    #[must_use]
    pub fn max_extent(&self) -> Max {
        self.layout().max_extent()
    }
}

impl<E, Format, L, Extent: IntTuple> Tensor<E, Formatted<Format, L, Extent>> {
    /// The format's logical [`extent`](Formatted::extent).
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[0_u16; 256], Nz::<u16>::layout(3, 5))?.extent(), (3, 5));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn extent(&self) -> Extent {
        self.layout().extent()
    }
}
