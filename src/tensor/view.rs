//! Views of slices.

use super::{View, ViewMut, placement::must_view};
use crate::layout::{LayoutError, Mapping};

impl<'a, T, L: Mapping> View<'a, T, L> {
    /// Views `data` through `layout`, with offset 0 at the first element.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[1, 2, 3, 4], col_major((2, 2)))?[(0, 1)], 3);
    /// assert!(View::new(&[1, 2, 3], col_major((2, 2))).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If an offset, padding included, lies outside `data`.
    #[inline(always)]
    pub fn new(data: &'a [T], layout: L) -> Result<Self, LayoutError> {
        const { must_view::<T, L>(false) }
        Self::over(data, 0, layout)
    }

    /// [`new`](Self::new), with offset 0 at `data[origin]`, as negative strides need.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let backwards = View::with_origin(&['a', 'b', 'c'], 2, layout!(3:-1))?;
    /// assert!(backwards.iter().eq(&['c', 'b', 'a']));
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the origin or an offset from it lies outside `data`.
    #[inline(always)]
    pub fn with_origin(data: &'a [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        const { must_view::<T, L>(false) }
        Self::over(data, origin, layout)
    }
}

impl<'a, T, L: Mapping> ViewMut<'a, T, L> {
    /// Views `data` mutably through `layout`, with offset 0 at the first element.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (mut data, repeat) = ([0; 4], 0);
    /// ViewMut::new(&mut data, layout!(2:3))?[1] = 7;
    /// assert_eq!(data, [0, 0, 0, 7]);
    /// assert!(ViewMut::new(&mut data, layout!(2:repeat)).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If an offset, padding included, lies outside `data`, or two coordinates might share an offset. That test is
    /// exact for two leaves; with more, each stride must exceed the combined reach of the smaller ones.
    #[inline(always)]
    pub fn new(data: &'a mut [T], layout: L) -> Result<Self, LayoutError> {
        const { must_view::<T, L>(true) }
        Self::over(data, 0, layout)
    }

    /// [`new`](Self::new), with offset 0 at `data[origin]`, as negative strides need.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 3];
    /// ViewMut::with_origin(&mut data, 2, layout!(3:-1))?[0] = 7;
    /// assert_eq!(data, [0, 0, 7]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if the origin lies outside `data`.
    #[inline(always)]
    pub fn with_origin(data: &'a mut [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        const { must_view::<T, L>(true) }
        Self::over(data, origin, layout)
    }
}
