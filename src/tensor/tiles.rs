//! Cutting a view into disjoint tiles.
#![allow(unsafe_code)]

use super::{
    BorrowingEngine, EngineMut, Location, OwningEngine, Tensor, View, ViewEngine, ViewMut,
    ViewMutEngine,
};
use crate::layout::computed::computed;
use crate::{
    layout::{
        FixedRank, Indices, IntTuple, Refusal, Tile,
        arranged::name_of,
        checked::laws,
        clipped::valid_extent,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        form::{FormOf, Numbers, outline},
        kind::{BareAt, Kind, PerAxis, ToValid, TreeOf},
        mapping::in_range,
        sealed::TRUSTED,
        tree::Tree,
        verdict::Verdict,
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
    pub type TileOf<L, Shape> = Tile<BareAt<L, Cut<L, Shape>>, Shape, PerAxis<Cut<L, Shape>, ToValid>>;
}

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

/// Declares a method that makes [`Tiles`], and its `try_` form.
macro_rules! tiling {
    (
        $(#[$documentation:meta])*
        fn $name:ident / $try_name:ident($($receiver:tt)+) -> $Engine:ty, errors $errors:literal,
        $(also $verdict:expr,)? |$shape:ident| $body:expr
    ) => {
        $crate::layout::fallible::fallible! {
            $(#[$documentation])*
            pub fn $name / $try_name [Shape: IntTuple] ($($receiver)+, $shape: Shape) -> Tiles<$Engine, L, Shape>,
            errors $errors,
            checks {
                $crate::layout::verdict::refuse!(
                    $crate::tensor::tiles::cuts::<L, Shape>()$(.and($verdict))?,
                    "cannot cut {} into tiles of {}", L::DESCRIPTION, $crate::layout::form::outline::<Shape>()
                );
            }
            { $body }
        }
    };
}
#[cfg(feature = "fp8")]
pub(super) use tiling;

laws! {
    /// Its layout is that of one tile.
    tiles [Shape: IntTuple](shape: Shape) -> TileOf<A::Layout, Shape>:
        cuts::<A::Layout, Shape>(), "cannot cut {} into tiles of {}", name_of::<A>(), outline::<Shape>();
}

pub(super) const fn cuts<L: FixedRank, Shape: IntTuple>() -> Verdict {
    tileable(outline::<Shape>(), L::Tree::SHAPE, L::Tree::STRIDE)
}

impl<'a, T, L: FixedRank, Memory: Location> View<'a, T, L, Memory> {
    tiling! {
        /// Cuts the view into [`Tiles`]. `shape` has an extent for each mode, or for each part of a nested mode.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let data: Vec<i32> = (0..50).collect();
        /// let tiles = View::new(&data, row_major((10, 5)))?.tiles(ints!((4, 4)));
        /// assert!(tiles.tile((2, 1)).iter().eq(&[44, 49]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles / try_tiles(self) -> ViewEngine<'a, T, Memory>,
        errors "If an extent of `shape` is 0, or tiles would cut across the blocks of a nested mode.",
        |shape| Tiles::new(self, shape)
    }

    /// Never compiles. It is here for the message of its bound.
    #[doc(hidden)]
    pub fn tiles_mut<Shape: IntTuple>(
        self,
        _: Shape,
    ) -> Tiles<ViewMutEngine<'a, T, Memory>, L, Shape>
    where
        ViewEngine<'a, T, Memory>: EngineMut,
    {
        unreachable!("no shared engine is mutable")
    }
}

impl<'a, T, L: FixedRank, Memory: Location> ViewMut<'a, T, L, Memory> {
    tiling! {
        /// Cuts the view into mutable [`Tiles`], as `tiles` does a shared one.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let mut data = [0; 5];
        /// for (position, mut tile) in ViewMut::new(&mut data, layout!(5:1))?.tiles_mut(2) {
        ///     tile[0] = position + 1;
        /// }
        /// assert_eq!(data, [1, 0, 2, 0, 3]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles_mut / try_tiles_mut(self) -> ViewMutEngine<'a, T, Memory>,
        errors "As for `tiles`.",
        |shape| Tiles::new(self, shape)
    }
}

impl<E: EngineMut, L: FixedRank> Tensor<E, L> {
    tiling! {
        /// The [`Tiles`] of [`view`](Self::view).
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let matrix = Owned::from_iter(0.., row_major((3, 3)))?;
        /// assert_eq!(matrix.tiles((1, 3)).tile((2, 0)).as_slice(), Some(&[6, 7, 8][..]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles / try_tiles(&self) -> ViewEngine<'_, E::Element, E::Location>,
        errors "As for a view's `tiles`.",
        |shape| Tiles::new(self.view(), shape)
    }
}

impl<E: OwningEngine, L: FixedRank> Tensor<E, L> {
    tiling! {
        /// The [`Tiles`] of [`view_mut`](Self::view_mut).
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let mut matrix = Owned::from_iter(0.., row_major((3, 3)))?;
        /// matrix.tiles_mut((2, 2)).tile_mut((1, 1))[0] = -1;
        /// assert_eq!(matrix[(2, 2)], -1);
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles_mut / try_tiles_mut(&mut self) -> ViewMutEngine<'_, E::Element, E::Location>,
        errors "As for a view's `tiles`.",
        |shape| Tiles::new(self.view_mut(), shape)
    }
}

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> Tiles<E, L, Shape> {
    #[inline(always)]
    pub(super) fn new(view: Tensor<E, L>, shape: Shape) -> Result<Self, Refusal> {
        view.engine().check_tiles(view.layout(), shape)?;
        let mut count = CountTiles::default();
        shape.form().zip(&mut count, view.layout().tree(), Keep)?;
        Ok(Self { view, shape, grid: count.grid })
    }

    /// The number of tiles.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[0; 50], row_major((10, 5)))?.tiles((4, 4)).len(), 6);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn len(&self) -> usize {
        let mut count = 1;
        self.grid().map_to_index(&mut |along| {
            count *= along;
            along
        });
        count
    }

    /// Whether there is no tile, because the view is empty.
    #[inline(always)]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of tiles along each mode.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[0; 50], row_major((10, 5)))?.tiles((4, 4)).grid(), (3, 2));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn grid(&self) -> Indices<Shape> {
        self.nested(self.grid)
    }

    #[inline(always)]
    fn nested(&self, numbers: PerTileAxis) -> Indices<Shape> {
        let mut axis = 0;
        self.shape.map_to_index(&mut |_| {
            axis += 1;
            numbers[axis - 1]
        })
    }

    #[inline(always)]
    fn inside_grid(&self, position: Indices<Shape>) -> Result<PerTileAxis, Refusal> {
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
        // `CutTile` clamps it to the view. So the view's invariants carry over, and other tiles have other elements,
        // which `check_tiles` showed to be other memory.
        unsafe { Tensor::from_parts(self.view.engine().shifted(offset, TRUSTED), tile) }
    }
}

/// The tiles of a shared view.
impl<E: BorrowingEngine + Copy, L: FixedRank, Shape: IntTuple> Tiles<E, L, Shape> {
    fallible! {
        /// The tile at a position of the grid.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let tiles = View::new(&[1, 2, 3, 4, 5], layout!(5:1))?.tiles(2);
        /// assert!(tiles.tile(1).iter().eq(&[3, 4]));
        /// assert!(tiles.try_tile(3).is_err());
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn tile / try_tile(&self, position: Indices<Shape>) -> Tensor<E, TileOf<L, Shape>>,
        errors "If the position is outside the grid.",
        {
            let position = self.inside_grid(position)?;
            // SAFETY: the position was just checked, and an engine that is `Copy` is shared.
            Ok(unsafe { self.cut(position) })
        }
    }
}

impl<T, L: FixedRank, Shape: IntTuple, Memory: Location>
    Tiles<ViewMutEngine<'_, T, Memory>, L, Shape>
{
    fallible! {
        /// Lends out the tile at a position of the grid. Iterate to get several at once.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let mut data = [0; 5];
        /// ViewMut::new(&mut data, layout!(5:1))?.tiles_mut(2).tile_mut(1)[0] = 7;
        /// assert_eq!(data, [0, 0, 7, 0, 0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn tile_mut / try_tile_mut(&mut self, position: Indices<Shape>) -> ViewMut<'_, T, TileOf<L, Shape>, Memory>,
        errors "If the position is outside the grid.",
        {
            let position = self.inside_grid(position)?;
            // SAFETY: the position was just checked, and the result keeps `self` borrowed exclusively.
            Ok(unsafe { self.cut(position) })
        }
    }
}

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> Debug for Tiles<E, L, Shape> {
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

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> IntoIterator for Tiles<E, L, Shape> {
    type Item = (Indices<Shape>, Tensor<E, TileOf<L, Shape>>);
    type IntoIter = TileIter<E, L, Shape>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        TileIter { remaining: 0..self.len(), tiles: self }
    }
}

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> TileIter<E, L, Shape> {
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

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> Iterator for TileIter<E, L, Shape> {
    type Item = (Indices<Shape>, Tensor<E, TileOf<L, Shape>>);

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

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> DoubleEndedIterator
    for TileIter<E, L, Shape>
{
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.hand_out(DoubleEndedIterator::next_back)
    }
}

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> ExactSizeIterator
    for TileIter<E, L, Shape>
{
}
impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> FusedIterator for TileIter<E, L, Shape> {}

impl<E: BorrowingEngine, L: FixedRank, Shape: IntTuple> Debug for TileIter<E, L, Shape> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TileIter")
            .field("tiles", &self.tiles)
            .field("remaining", &self.remaining)
            .finish()
    }
}

impl<E: BorrowingEngine, L: FixedRank, Max: IntTuple, Valid: IntTuple>
    Tensor<E, Tile<L, Max, Valid>>
{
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
