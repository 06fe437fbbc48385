//! The view operations of tensors whose layout has a run-time rank.

mod tiles;

use core::ops::RangeBounds;

pub use self::tiles::{DynTileIter, DynTiles};
use super::{BorrowingEngine, Location, Owned, Tensor, View};
use crate::dynamic::{Cut, DynLayout, DynPattern, DynSwizzled, DynTiler, DynTuple};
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
/// tiler stays inside.
macro_rules! fallible_views {
    (impl[$($generics:tt)*] $View:ty {$(
        fn $name:ident / $try_name:ident($($arg:ident: $type:ty),*)
        $(where $cut:ident($tiler:expr) $(with $converted:ident)?)?;
    )*}) => {
        impl<$($generics)*> $View {$(
            fallible! {
                #[doc = concat!("The view through [`DynLayout::", stringify!($name), "`].")]
                pub fn $name / $try_name(self $(, $arg: $type)*) -> Self,
                errors "If the layout refuses, or the view would leave its parent or, being mutable, overlap itself.",
                {
                    $($(let $converted: DynTiler = $converted.into();)?)?
                    let cut = None $(.or(Some((Cut::$cut, DynTiler::from($tiler)))))?;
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

    fn check_part(&self, part: &DynLayout, cut: Option<(Cut, DynTiler)>) -> Result<(), Refusal> {
        // A dropped mode stays at index 0, which an empty parent does not have.
        if self.size() == 0 && part.size() != 0 {
            return Err(Refusal::Empty {});
        }
        let exclusive = E::ACCESS.is_exclusive();
        cut.map_or(Ok(()), |(cut, tiler)| self.layout().check_inside(cut, &tiler, exclusive))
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

        fn compose / try_compose(tiler: impl Into<DynTiler>) where Compose(&tiler) with tiler;
        fn logical_divide / try_logical_divide(tiler: impl Into<DynTiler>) where Divide(&tiler) with tiler;
        fn zipped_divide / try_zipped_divide(tiler: impl Into<DynTiler>) where Divide(&tiler) with tiler;
        fn tiled_divide / try_tiled_divide(tiler: impl Into<DynTiler>) where Divide(&tiler) with tiler;
        fn flat_divide / try_flat_divide(tiler: impl Into<DynTiler>) where Divide(&tiler) with tiler;
        fn local_tile / try_local_tile(tiler: impl Into<DynTiler>, position: impl Into<DynPattern>)
            where Divide(&tiler) with tiler;
        fn local_partition / try_local_partition(threads: &DynLayout, thread: usize)
            where Divide(threads.mode_sizes_vec());
        fn thread_partition / try_thread_partition(thread_values: &DynLayout, thread: usize)
            where Compose(thread_values);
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
