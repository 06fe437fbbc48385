//! The parts of a view whose layout has a run-time rank: derived views, and disjoint tiles.
#![allow(unsafe_code)]

use alloc::vec::Vec;
use core::fmt::{self, Debug};
use core::iter::FusedIterator;
use core::ops::{Range, RangeBounds};

use super::{BorrowingEngine, Location, Owned, Tensor, View, ViewEngine, ViewMut, ViewMutEngine};
use crate::dynamic::{
    Cut, DynLayout, DynPattern, DynSwizzled, DynTiledCopy, DynTiler, DynTuple, TileGrid,
};
use crate::layout::fallible::fallible;
use crate::layout::sealed::TRUSTED;
use crate::layout::{LayoutError, Mapping, PlainLayout, Refusal};

impl<E: BorrowingEngine, L: Mapping> Tensor<E, L> {
    /// # Safety
    /// From `offset`, each coordinate of `layout` must reach an element of `self`, and if the view is
    /// mutable, no two the same one, nor one that is reached through `self` or another part
    /// of it while the result lives.
    unsafe fn relaid<New>(&self, layout: New, offset: isize) -> Tensor<E, New> {
        // SAFETY: the caller's promise carries invariants 1 to 3 over from `self`.
        unsafe { Tensor::from_parts(self.engine().shifted(offset, TRUSTED), layout) }
    }
}

impl<E: BorrowingEngine, L: PlainLayout> Tensor<E, L> {
    /// The same view, with its layout as a [`DynLayout`].
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let view = View::new(&[0, 1, 2, 3, 4, 5], row_major((2, 3)))?.into_dyn();
    /// assert_eq!(view.reshape((3, 2))[(2, 0)], 4);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn into_dyn(self) -> Tensor<E, DynLayout> {
        let layout = DynLayout::from(*self.layout());
        // SAFETY: the conversion keeps every offset.
        unsafe { self.relaid(layout, 0) }
    }
}

/// A layout and its offset, from an operation that may or may not move the origin.
trait Placement {
    fn placed(self) -> (DynLayout, isize);
}

impl Placement for DynLayout {
    fn placed(self) -> (DynLayout, isize) {
        (self, 0)
    }
}

impl Placement for (DynLayout, isize) {
    fn placed(self) -> (DynLayout, isize) {
        self
    }
}

/// Gives each listed operation, which cannot fail, to views and to owned tensors. It must keep the set
/// of elements.
macro_rules! infallible_views {
    ($(fn $name:ident($($arg:ident: $type:ty),*);)*) => {
        impl<E: BorrowingEngine> Tensor<E, DynLayout> {$(
            #[doc = concat!("The view through [`DynLayout::", stringify!($name), "`].")]
            #[must_use]
            pub fn $name(self $(, $arg: $type)*) -> Self {
                let layout = self.layout().$name($($arg),*);
                // SAFETY: by its law, the operation reaches the same elements, and none more often.
                unsafe { self.relaid(layout, 0) }
            }
        )*}

        impl<T, Memory: Location> Owned<T, DynLayout, Memory> {$(
            #[doc = concat!("The view through [`DynLayout::", stringify!($name), "`].")]
            #[must_use]
            pub fn $name(&self $(, $arg: $type)*) -> View<'_, T, DynLayout, Memory> {
                self.view().$name($($arg),*)
            }
        )*}
    };
}

/// Gives both forms of each listed operation to views and to owned tensors. By its law, each coordinate
/// of the result must stand for a coordinate of its own in the parent: outright, or once the listed
/// cut stays inside.
macro_rules! fallible_views {
    (impl[$($generics:tt)*] $View:ty {$(
        fn $name:ident / $try_name:ident($($arg:ident: $type:ty),*)
        $(where $cut:expr $(, $converted:ident as $Converted:ty)*)?;
    )*}) => {
        impl<$($generics)*> $View {$(
            fallible! {
                #[doc = concat!("The view through [`DynLayout::", stringify!($name), "`].")]
                pub fn $name / $try_name(self $(, $arg: $type)*) -> Self,
                errors "If the layout refuses, or the view would leave its parent or, being mutable, overlap itself.",
                {
                    $($(let $converted: $Converted = $converted.into();)*)?
                    let cut = None $(.or(Some($cut)))?;
                    let part = self.layout().$try_name($($arg),*).map_err(|error| error.reason())?;
                    let (layout, offset) = part.placed();
                    self.check_part(&layout, cut)?;
                    // SAFETY: the operation's law and `check_part` give what `relaid` asks.
                    Ok(unsafe { self.relaid(layout, offset) })
                }
            }
        )*}

        impl<T, Memory: Location> Owned<T, DynLayout, Memory> {$(
            fallible! {
                #[doc = concat!("The view through [`DynLayout::", stringify!($name), "`].")]
                pub fn $name / $try_name(&self $(, $arg: $type)*) -> View<'_, T, DynLayout, Memory>,
                errors "If the layout refuses, or the view would leave this tensor.",
                { self.view().$try_name($($arg),*).map_err(|error| error.reason()) }
            }
        )*}
    };
}

/// Views and [`Owned`] tensors with a [`DynLayout`] have its operations, as far as they stay inside the parent.
///
/// ```
/// # use tile_algebra::{dynamic::DynLayout, prelude::*};
/// let mut data = [0; 12];
/// let mut matrix = ViewMut::new(&mut data, DynLayout::row_major((3, 4)))?;
/// matrix.view_mut().flip(1).fix((1, ..))[0] = 7;
/// assert!(matrix.try_zipped_divide((2, 2)).is_err()); // the last tiles would overhang
/// assert_eq!(data[7], 7);
/// # Ok::<(), LayoutError>(())
/// ```
impl<E: BorrowingEngine> Tensor<E, DynLayout> {
    /// The same view with a typed layout, such as a kernel takes.
    ///
    /// # Errors
    /// If the nesting or a static value of `L` differs.
    ///
    /// ```
    /// # use tile_algebra::{dynamic::DynLayout, prelude::*};
    /// let view = View::new(&[0, 1, 2, 3, 4, 5], DynLayout::row_major((2, 3)))?;
    /// let typed = view.try_into_typed::<Layout<(usize, usize), (isize, Ints!(1))>>()?;
    /// assert_eq!(typed[(1, 0)], 3);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn try_into_typed<L>(self) -> Result<Tensor<E, L>, LayoutError>
    where
        L: PlainLayout + for<'a> TryFrom<&'a DynLayout, Error = LayoutError>,
    {
        let layout = L::try_from(self.layout())?;
        // SAFETY: `PlainLayout` is sealed, and the conversion to a `Layout` keeps every offset.
        Ok(unsafe { self.relaid(layout, 0) })
    }

    fn check_part(&self, part: &DynLayout, cut: Option<Cut>) -> Result<(), Refusal> {
        // A dropped mode stays at index 0, which an empty parent does not have.
        if self.size() == 0 && part.size() != 0 {
            return Err(Refusal::Empty {});
        }
        let exclusive = E::ACCESS.is_exclusive();
        cut.map_or(Ok(()), |cut| self.layout().check_inside(cut, exclusive))
    }
}

infallible_views! {
    fn coalesce();
    fn filter();
    fn flatten();
    fn transpose();
    fn squeeze(modes: impl Into<DynTuple>);
}

fallible_views! {
    impl[E: BorrowingEngine] Tensor<E, DynLayout> {
        fn coalesce_by / try_coalesce_by(profile: impl Into<DynTuple>);
        fn filter_by / try_filter_by(profile: impl Into<DynTuple>);
        fn mode / try_mode(path: impl Into<DynTuple>);
        fn group / try_group(modes: impl RangeBounds<usize>);
        fn select / try_select(modes: impl Into<DynTuple>);
        fn fix / try_fix(coordinate: impl Into<DynPattern>);
        fn slice / try_slice(origin: impl Into<DynTuple>, extent: impl Into<DynPattern>);
        fn tail / try_tail(origin: impl Into<DynTuple>);
        fn batch / try_batch(index: usize);
        fn squeeze_exact / try_squeeze_exact(modes: impl Into<DynTuple>);
        fn squeeze_by / try_squeeze_by(pattern: impl Into<DynPattern>);
        fn permute / try_permute(order: impl Into<DynTuple>);
        fn unsqueeze / try_unsqueeze(mode: usize);
        fn flip / try_flip(mode: usize);
        fn step_slice / try_step_slice(mode: usize, range: impl RangeBounds<usize>, step: isize);
        fn reshape / try_reshape(shape: impl Into<DynTuple>);
        fn collapse / try_collapse(groups: impl Into<DynTuple>);
        fn expand / try_expand(shape: impl Into<DynTuple>);

        fn compose / try_compose(tiler: impl Into<DynTiler>) where Cut::Compose(tiler.clone()), tiler as DynTiler;
        fn logical_divide / try_logical_divide(tiler: impl Into<DynTiler>) where Cut::Divide(tiler.clone()), tiler as DynTiler;
        fn zipped_divide / try_zipped_divide(tiler: impl Into<DynTiler>) where Cut::Divide(tiler.clone()), tiler as DynTiler;
        fn tiled_divide / try_tiled_divide(tiler: impl Into<DynTiler>) where Cut::Divide(tiler.clone()), tiler as DynTiler;
        fn flat_divide / try_flat_divide(tiler: impl Into<DynTiler>) where Cut::Divide(tiler.clone()), tiler as DynTiler;
        fn local_tile / try_local_tile(tiler: impl Into<DynTiler>, position: impl Into<DynPattern>)
            where Cut::Tiles(tiler.clone(), position.clone()), tiler as DynTiler, position as DynPattern;
        fn local_tile_projected / try_local_tile_projected(
            tiler: impl Into<DynTiler>, position: impl Into<DynPattern>, projection: impl Into<DynPattern>
        ) where Cut::Tiles(tiler.clone(), position.clone()).projected(&projection)?,
            tiler as DynTiler, position as DynPattern, projection as DynPattern;
        fn local_partition / try_local_partition(threads: &DynLayout, thread: usize)
            where Cut::Divide(threads.mode_sizes_vec().into());
        fn local_partition_projected / try_local_partition_projected(
            threads: &DynLayout, thread: usize, projection: impl Into<DynPattern>
        ) where Cut::Divide(threads.mode_sizes_vec().into()).projected(&projection)?, projection as DynPattern;
        fn thread_partition / try_thread_partition(thread_values: &DynLayout, thread: usize)
            where Cut::Compose(thread_values.into());
        fn partition / try_partition(copy: &DynTiledCopy, thread: usize) where Cut::Share(copy.clone());
    }
}

// Only shared views can repeat their elements.
fallible_views! {
    impl[T, Memory: Location] View<'_, T, DynLayout, Memory> {
        fn broadcast_to / try_broadcast_to(shape: impl Into<DynTuple>);
        fn broadcast_along / try_broadcast_along(mode: usize, count: usize);
    }
}

impl<E: BorrowingEngine> Tensor<E, DynSwizzled> {
    fallible! {
        /// The view through [`DynSwizzled::fix`].
        pub fn fix / try_fix(self, coordinate: impl Into<DynPattern>) -> Self,
        errors "If the layout refuses.",
        {
            let layout = self.layout().try_fix(coordinate).map_err(|error| error.reason())?;
            // SAFETY: each coordinate of the part stands for one of its own in the parent.
            Ok(unsafe { self.relaid(layout, 0) })
        }
    }

    fallible! {
        /// The view through [`DynSwizzled::slice`].
        pub fn slice / try_slice(self, origin: impl Into<DynTuple>, extent: impl Into<DynPattern>) -> Self,
        errors "If the layout refuses.",
        {
            let layout = self.layout().try_slice(origin, extent).map_err(|error| error.reason())?;
            // SAFETY: each coordinate of the window stands for one of its own in the parent.
            Ok(unsafe { self.relaid(layout, 0) })
        }
    }
}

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
