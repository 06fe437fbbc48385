//! Cutting a view of run-time rank into disjoint tiles.

use alloc::vec::Vec;
use core::fmt::{self, Debug};
use core::iter::FusedIterator;
use core::ops::Range;

use crate::dynamic::{DynLayout, DynTuple, TileGrid};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;
use crate::tensor::{
    BorrowingEngine, Location, Owned, Tensor, View, ViewEngine, ViewMut, ViewMutEngine,
};

/// [`Tiles`](crate::tensor::Tiles), for a view with a [`DynLayout`].
///
/// A position has an index for each integer of the tile shape. A tile is a view with a `DynLayout`,
/// and those at the far edges may be smaller.
///
/// ```
/// # use tile_algebra::{dynamic::DynLayout, prelude::*};
/// let mut matrix = Owned::zeros(DynLayout::row_major((3, 5)))?;
/// for (position, mut tile) in matrix.tiles_mut((2, 3)) {
///     tile.iter_mut().for_each(|element| *element = (10 * position[0] + position[1]) as u8);
/// }
/// assert_eq!(matrix.storage(), [0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 10, 10, 10, 11, 11]);
///
/// matrix.tiles_mut((2, 3)).tile_mut((1, 1))[0] = 7;
/// let tiles = matrix.tiles((2, 3));
/// assert_eq!((tiles.grid(), tiles.len(), tiles.is_empty()), (&[2, 2][..], 4, false));
/// assert!(tiles.tile((1, 1)).iter().eq(&[7, 11]));
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone)]
pub struct DynTiles<E> {
    view: Tensor<E, DynLayout>,
    /// Made for the layout of `view`.
    grid: TileGrid,
}

macro_rules! cutting {
    ($(impl<$a:lifetime> $Tensor:ty {$(
        fn $name:ident / $try_name:ident($($receiver:tt)+) -> $Engine:ty = $view:expr;
    )+})+) => {$(
        impl<$a, T, Memory: Location> $Tensor {$(
            fallible! {
                /// Cuts the tensor into [`DynTiles`]. `shape` has an extent for each mode, or for each part of
                /// a nested mode.
                pub fn $name / $try_name($($receiver)+, shape: impl Into<DynTuple>) -> DynTiles<$Engine>,
                errors "If `shape` does not fit the nesting, an extent is not positive, or tiles would cut across \
                    the blocks of a nested mode.",
                { DynTiles::new($view, shape.into()) }
            }
        )+}
    )+};
}

cutting! {
    impl<'a> View<'a, T, DynLayout, Memory> {
        fn tiles / try_tiles(self) -> ViewEngine<'a, T, Memory> = self;
    }
    impl<'a> ViewMut<'a, T, DynLayout, Memory> {
        fn tiles_mut / try_tiles_mut(self) -> ViewMutEngine<'a, T, Memory> = self;
    }
    impl<'a> Owned<T, DynLayout, Memory> {
        fn tiles / try_tiles(&'a self) -> ViewEngine<'a, T, Memory> = self.view();
        fn tiles_mut / try_tiles_mut(&'a mut self) -> ViewMutEngine<'a, T, Memory> = self.view_mut();
    }
}

impl<E: BorrowingEngine> DynTiles<E> {
    fn new(view: Tensor<E, DynLayout>, shape: DynTuple) -> Result<Self, Refusal> {
        Ok(Self { grid: TileGrid::new(view.layout(), shape)?, view })
    }

    /// The number of tiles for each integer of the tile shape.
    #[must_use]
    pub fn grid(&self) -> &[usize] {
        self.grid.counts()
    }

    /// The number of tiles.
    #[must_use]
    pub fn len(&self) -> usize {
        self.grid().iter().product()
    }

    /// Whether there is no tile, because the view is empty.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// # Safety
    /// `position` is inside the grid. If the view is mutable, this tile is not cut again while the result lives.
    unsafe fn cut(&self, position: &[usize]) -> Tensor<E, DynLayout> {
        let (layout, offset) = self.grid.tile(self.view.layout(), position);
        // SAFETY: a tile is a window of the view, and the windows at other positions have other coordinates.
        unsafe { self.view.relaid(layout, offset) }
    }
}

impl<'a, T, Memory: Location> DynTiles<ViewEngine<'a, T, Memory>> {
    fallible! {
        /// The tile at a position of the grid.
        pub fn tile / try_tile(&self, position: impl Into<DynTuple>) -> View<'a, T, DynLayout, Memory>,
        errors "If the position is outside the grid.",
        {
            let position = self.grid.locate(&position.into())?;
            // SAFETY: the position was just checked, and the view is shared.
            Ok(unsafe { self.cut(&position) })
        }
    }
}

impl<T, Memory: Location> DynTiles<ViewMutEngine<'_, T, Memory>> {
    fallible! {
        /// Lends out the tile at a position of the grid. Iterate to get several at once.
        pub fn tile_mut / try_tile_mut(&mut self, position: impl Into<DynTuple>) -> ViewMut<'_, T, DynLayout, Memory>,
        errors "If the position is outside the grid.",
        {
            let position = self.grid.locate(&position.into())?;
            // SAFETY: the position was just checked, and the result keeps `self` borrowed exclusively.
            Ok(unsafe { self.cut(&position) })
        }
    }
}

impl<E: BorrowingEngine> Debug for DynTiles<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = self.view.layout();
        f.debug_struct("DynTiles")
            .field("layout", layout)
            .field("grid", &self.grid())
            .finish_non_exhaustive()
    }
}

/// The iterator over [`DynTiles`]: each position with its tile, the leftmost index running fastest.
#[derive(Clone)]
#[must_use = "iterators are lazy"]
pub struct DynTileIter<E> {
    tiles: DynTiles<E>,
    /// The flat positions that have not been handed out.
    remaining: Range<usize>,
}

impl<E: BorrowingEngine> IntoIterator for DynTiles<E> {
    type Item = (Vec<usize>, Tensor<E, DynLayout>);
    type IntoIter = DynTileIter<E>;

    fn into_iter(self) -> DynTileIter<E> {
        DynTileIter { remaining: 0..self.len(), tiles: self }
    }
}

impl<E: BorrowingEngine> DynTileIter<E> {
    /// Hands out the tile whose flat position `take` removes from those that remain.
    fn hand_out(
        &mut self,
        take: impl FnOnce(&mut Range<usize>) -> Option<usize>,
    ) -> Option<<Self as Iterator>::Item> {
        let mut flat = take(&mut self.remaining)?;
        let digit = |&count: &usize| {
            let digit = flat % count;
            flat /= count;
            digit
        };
        let position: Vec<usize> = self.tiles.grid().iter().map(digit).collect();
        // SAFETY: each digit is below the grid's size, and each flat position leaves `remaining` once.
        let tile = unsafe { self.tiles.cut(&position) };
        Some((position, tile))
    }
}

impl<E: BorrowingEngine> Iterator for DynTileIter<E> {
    type Item = (Vec<usize>, Tensor<E, DynLayout>);

    fn next(&mut self) -> Option<Self::Item> {
        self.hand_out(Iterator::next)
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.hand_out(|remaining| remaining.nth(skipped))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl<E: BorrowingEngine> DoubleEndedIterator for DynTileIter<E> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.hand_out(DoubleEndedIterator::next_back)
    }
}

impl<E: BorrowingEngine> ExactSizeIterator for DynTileIter<E> {}
impl<E: BorrowingEngine> FusedIterator for DynTileIter<E> {}

impl<E: BorrowingEngine> Debug for DynTileIter<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynTileIter")
            .field("tiles", &self.tiles)
            .field("remaining", &self.remaining)
            .finish()
    }
}
