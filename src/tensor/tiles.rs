//! Cutting a view into disjoint tiles.

use super::{Location, Tensor, View, ViewEngine, ViewMut, ViewMutEngine, engine::sealed::Borrowed};
use crate::layout::computed::computed;
use crate::{
    layout::{
        FixedRank, Formatted, IntTuple, Refusal, Tile,
        arranged::operation,
        clipped::valid_extent,
        deferred::{Deferred, deferred, tree_function},
        error::or_panic,
        form::{FormOf, Numbers, outline},
        kind::{Bare, Kind, PerAxis, ToValid, TreeOf},
        mapping::in_range,
        sealed::TRUSTED,
        tree::Tree,
        window::{CountTiles, CutTile, PerTileAxis, tileable},
    },
    tuple::{Keep, Nested},
};
use core::{
    fmt::{self, Debug},
    iter::FusedIterator,
    ops::Range,
};

tree_function!(CutTo<Shape: IntTuple> given Shape, |T| <FormOf<Shape> as Numbers>::Zip<CutTile, T, Keep>);
type Cut<L, Shape> = Deferred<TreeOf<L>, CutTo<Shape>>;

computed! {
    /// The layout of the tiles of shape `Shape` in the layout `L`.
    pub type TileOf<L, Shape> = Tile<Bare<L, Cut<L, Shape>>, Shape, PerAxis<Cut<L, Shape>, ToValid>>;
}

/// The position of a tile in its grid, or the size of a grid: nested like the tile shape, with `usize` leaves.
pub type GridPosition<Shape> = <Shape as Nested>::Index;

/// A view cut into a grid of disjoint tiles. Those at the far edges may be smaller.
///
/// `tile(p)[c] == view[p * shape + c]`. Iterating gives each position with its tile, the leftmost index running
/// fastest. Mutable tiles from the iterator are all live at once, and can go to other threads.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let mut data = [0; 15];
/// std::thread::scope(|scope| {
///     for ((i, j), mut tile) in ViewMut::new(&mut data, row_major((3, 5))).unwrap().tiles_mut(ints!((2, 3))) {
///         scope.spawn(move || tile.iter_mut().for_each(|element| *element = 10 * i + j));
///     }
/// });
/// assert_eq!(data, [0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 10, 10, 10, 11, 11]);
/// ```
#[derive(Clone, Copy)]
pub struct Tiles<E, L, Shape> {
    view: Tensor<E, L>,
    shape: Shape,
    /// `CountTiles` accepted `shape` and gave this.
    grid: PerTileAxis,
}

impl<'a, T, L: FixedRank, Memory: Location> View<'a, T, L, Memory> {
    operation! {
        /// Cuts the view into [`Tiles`]. `shape` has an extent for each mode, or for each part of a nested mode.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let data: Vec<i32> = (0..50).collect();
        /// let tiles = View::new(&data, row_major((10, 5)))?.tiles(ints!((4, 4)));
        /// assert_eq!(tiles.grid(), (3, 2));
        /// assert!(tiles.tile((2, 1)).iter().eq(&[44, 49]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn tiles / try_tiles <Shape: IntTuple>(self, shape: Shape) -> Tiles<ViewEngine<'a, T, Memory>, L, Shape>,
        errors "If an extent of `shape` is 0, or tiles would cut across the blocks of a nested mode.",
        refuse (
            tileable(outline::<Shape>(), L::Tree::SHAPE, L::Tree::STRIDE),
            "cannot cut {} into tiles of {}", L::DESCRIPTION, outline::<Shape>()
        ),
        { Tiles::new(self, shape) }
    }
}

impl<'a, T, L: FixedRank, Memory: Location> ViewMut<'a, T, L, Memory> {
    operation! {
        /// Cuts the view into mutable [`Tiles`]. `shape` has an extent for each mode, or for each part of a nested mode.
        pub fn tiles_mut / try_tiles_mut <Shape: IntTuple>(self, shape: Shape) -> Tiles<ViewMutEngine<'a, T, Memory>, L, Shape>,
        errors "If an extent of `shape` is 0, or tiles would cut across the blocks of a nested mode.",
        refuse (
            tileable(outline::<Shape>(), L::Tree::SHAPE, L::Tree::STRIDE),
            "cannot cut {} into tiles of {}", L::DESCRIPTION, outline::<Shape>()
        ),
        { Tiles::new(self, shape) }
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> Tiles<E, L, Shape> {
    #[inline(always)]
    fn new(view: Tensor<E, L>, shape: Shape) -> Result<Self, Refusal> {
        let mut count = CountTiles::default();
        shape.form().zip(&mut count, view.layout().tree(), Keep)?;
        Ok(Self { view, shape, grid: count.grid })
    }

    /// The number of tiles along each mode.
    #[inline(always)]
    pub fn grid(&self) -> GridPosition<Shape> {
        self.nested(self.grid)
    }

    #[inline(always)]
    fn nested(&self, numbers: PerTileAxis) -> GridPosition<Shape> {
        let mut axis = 0;
        self.shape.map_to_index(&mut |_| {
            axis += 1;
            numbers[axis - 1]
        })
    }

    #[inline(always)]
    fn inside_grid(&self, position: GridPosition<Shape>) -> Result<PerTileAxis, Refusal> {
        let (mut numbers, mut axes) = (PerTileAxis::default(), 0);
        position.map_to_index(&mut |index| {
            numbers[axes] = index;
            axes += 1;
            index
        });
        // One branch per axis, so that the optimiser can match each with its own loop.
        for (&index, &along) in numbers.iter().zip(&self.grid).take(axes) {
            in_range(index, along)?;
        }
        Ok(numbers)
    }

    /// # Safety
    /// `position` is inside the grid. If the view is mutable, this tile is not cut again while the result lives.
    #[inline(always)]
    unsafe fn cut(&self, position: PerTileAxis) -> Tensor<E, TileOf<L, Shape>> {
        let (layout, mut cut) = (self.view.layout(), CutTile { position, axes: 0, offset: 0 });
        let Ok(tree) = self.shape.form().zip(&mut cut, layout.tree(), Keep);
        let tree = deferred::<L::Tree, CutTo<Shape>>(tree);
        let (kind, offset) = layout.kind().bare().moved(cut.offset);
        let tile = Tile::new(kind.dress(tree, TRUSTED), self.shape, valid_extent(tree));
        // SAFETY: `CountTiles` showed that coordinate `c` of this tile is the view's `position * shape + c`, and
        // `CutTile` clamps it to the view. So the view's invariants carry over, and other tiles have other elements.
        unsafe { Tensor::from_parts(self.view.engine().shifted(offset, TRUSTED), tile) }
    }
}

impl<'a, T, L: FixedRank, Shape: IntTuple, Memory: Location>
    Tiles<ViewEngine<'a, T, Memory>, L, Shape>
{
    /// The tile at a position of the grid.
    ///
    /// # Panics
    /// If the position is outside the grid.
    #[inline(always)]
    #[track_caller]
    pub fn tile(&self, position: GridPosition<Shape>) -> View<'a, T, TileOf<L, Shape>, Memory> {
        let position = or_panic(self.inside_grid(position), "tile");
        // SAFETY: the position was just checked, and the view is shared.
        unsafe { self.cut(position) }
    }

    /// The tile at a position, unless that is outside the grid.
    #[inline(always)]
    pub fn get(
        &self,
        position: GridPosition<Shape>,
    ) -> Option<View<'a, T, TileOf<L, Shape>, Memory>> {
        self.inside_grid(position).is_ok().then(|| self.tile(position))
    }
}

impl<T, L: FixedRank, Shape: IntTuple, Memory: Location>
    Tiles<ViewMutEngine<'_, T, Memory>, L, Shape>
{
    /// Lends out the tile at a position of the grid. Iterate to get several at once.
    ///
    /// # Panics
    /// If the position is outside the grid.
    #[inline(always)]
    #[track_caller]
    pub fn tile_mut(
        &mut self,
        position: GridPosition<Shape>,
    ) -> ViewMut<'_, T, TileOf<L, Shape>, Memory> {
        let position = or_panic(self.inside_grid(position), "tile_mut");
        // SAFETY: the position was just checked, and the result keeps `self` borrowed exclusively.
        unsafe { self.cut(position) }
    }

    /// Lends out the tile at a position, unless that is outside the grid.
    #[inline(always)]
    pub fn get_mut(
        &mut self,
        position: GridPosition<Shape>,
    ) -> Option<ViewMut<'_, T, TileOf<L, Shape>, Memory>> {
        self.inside_grid(position).is_ok().then(|| self.tile_mut(position))
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> Debug for Tiles<E, L, Shape> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tiles")
            .field("layout", self.view.layout())
            .field("grid", &self.grid())
            .finish_non_exhaustive()
    }
}

/// The iterator over [`Tiles`].
#[derive(Clone)]
#[must_use = "iterators are lazy"]
pub struct TileIter<E, L, Shape> {
    tiles: Tiles<E, L, Shape>,
    /// The flat positions that have not been handed out.
    remaining: Range<usize>,
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> IntoIterator for Tiles<E, L, Shape> {
    type Item = (GridPosition<Shape>, Tensor<E, TileOf<L, Shape>>);
    type IntoIter = TileIter<E, L, Shape>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        let mut count = 1;
        self.grid().map_to_index(&mut |along| {
            count *= along;
            along
        });
        TileIter { tiles: self, remaining: 0..count }
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> TileIter<E, L, Shape> {
    /// Hands out the tile whose flat position `take` removes from those that remain.
    #[inline(always)]
    fn hand_out(
        &mut self,
        take: impl FnOnce(&mut Range<usize>) -> Option<usize>,
    ) -> Option<<Self as Iterator>::Item> {
        let (mut flat, mut position, mut axis) =
            (take(&mut self.remaining)?, PerTileAxis::default(), 0);
        let nested = self.tiles.grid().map_to_index(&mut |along| {
            (position[axis], flat) = (flat % along, flat / along);
            axis += 1;
            position[axis - 1]
        });
        // SAFETY: each digit is below the grid's size, and each flat position leaves `remaining` once.
        Some((nested, unsafe { self.tiles.cut(position) }))
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> Iterator for TileIter<E, L, Shape> {
    type Item = (GridPosition<Shape>, Tensor<E, TileOf<L, Shape>>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.hand_out(Iterator::next)
    }
    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.hand_out(|remaining| remaining.nth(skipped))
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> DoubleEndedIterator for TileIter<E, L, Shape> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.hand_out(DoubleEndedIterator::next_back)
    }
}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> ExactSizeIterator for TileIter<E, L, Shape> {}
impl<E: Borrowed, L: FixedRank, Shape: IntTuple> FusedIterator for TileIter<E, L, Shape> {}

impl<E: Borrowed, L: FixedRank, Shape: IntTuple> Debug for TileIter<E, L, Shape> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TileIter")
            .field("tiles", &self.tiles)
            .field("remaining", &self.remaining)
            .finish()
    }
}

impl<E, L: FixedRank, Max: IntTuple, Valid: IntTuple> Tensor<E, Tile<L, Max, Valid>> {
    /// The tile's valid [`extent`](Tile::extent).
    #[inline(always)]
    pub fn extent(&self) -> GridPosition<Max> {
        self.layout().extent()
    }

    /// The tile's [`max_extent`](Tile::max_extent).
    #[inline(always)]
    pub fn max_extent(&self) -> Max {
        self.layout().max_extent()
    }
}

impl<E: Borrowed, L: FixedRank, Max: IntTuple, Valid: IntTuple> Tensor<E, Tile<L, Max, Valid>> {
    /// This tile with its maximum extent as its valid one, so that loops over it can be static.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let tiles = View::new(&[0; 6], row_major((6,)))?.tiles(ints!((4)));
    /// assert!(tiles.tile((0,)).into_full().is_ok());
    /// assert!(tiles.tile((1,)).into_full().is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// A smaller tile is handed back.
    #[inline(always)]
    pub fn into_full(self) -> Result<Tensor<E, Tile<L, Max, Max>>, Self> {
        match self.layout().full() {
            Some(full) => {
                // SAFETY: the new layout has the same coordinates and offsets, and `self` is consumed.
                Ok(unsafe { Tensor::from_parts(self.engine().shifted(0, TRUSTED), full) })
            }
            None => Err(self),
        }
    }
}

impl<E, Format, L, Extent: IntTuple> Tensor<E, Formatted<Format, L, Extent>> {
    /// The format's logical [`extent`](Formatted::extent).
    #[inline(always)]
    pub fn extent(&self) -> Extent {
        self.layout().extent()
    }
}
