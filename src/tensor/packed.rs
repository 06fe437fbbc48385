//! Views of 4-bit elements, packed two to a byte with the even offset in the low half.

use core::fmt::{self, Debug};

use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};
use typenum::{U2, U32, U64};

use super::formats::{fractal_elements, sealed};
use super::placement::suits_elements;
use super::tiles::tiling;
use super::{CacheHint, FractalElement, PackedEngine, Tensor, Tiles};
use crate::layout::form::outline;
use crate::layout::locate::must_suit;
use crate::layout::modes::has_flat_rank;
use crate::layout::verdict::refuse;
use crate::layout::{Coordinate, FixedRank, IntTuple, LayoutError, Mapping};

fractal_elements! {
    4 bits, U64: f4e2m1fn;
    8 bits, U32: f8e4m3fn, f8e5m2;
    8 bits, U2: f8e8m0fnu;
}

/// A shared view of packed fp4 (e2m1) elements in global memory. It can be sliced like any other view.
///
/// ```
/// use tile_algebra::prelude::*;
/// use tile_algebra::tensor::PackedView;
///
/// let row = PackedView::new(&[0x21, 0xf4], row_major((4,)))?;
/// assert_eq!(row.get(1).unwrap().to_f32(), 1.0);
/// assert_eq!(row.tail((1,)).tail((2,)).get(0).unwrap().to_f32(), -6.0);
/// # Ok::<(), LayoutError>(())
/// ```
pub type PackedView<'a, L> = Tensor<PackedEngine<&'a [u8]>, L>;

/// A mutable view of packed fp4 (e2m1) elements in global memory.
///
/// ```
/// use tile_algebra::microfloat::f4e2m1fn;
/// use tile_algebra::prelude::*;
/// use tile_algebra::tensor::PackedViewMut;
///
/// let mut bytes = [0; 4];
/// for (_, mut tile) in PackedViewMut::new(&mut bytes, row_major((2, 4)))?.tiles_mut((2, 2)) {
///     tile.set((0, 1), f4e2m1fn::ONE)?;
/// }
/// assert_eq!(bytes, [0x20, 0x20, 0, 0]);
/// # Ok::<(), LayoutError>(())
/// ```
pub type PackedViewMut<'a, L> = Tensor<PackedEngine<&'a mut [u8]>, L>;

impl<'a, L: Mapping> PackedView<'a, L> {
    /// Views `bytes` through `layout`, whose offsets count 4-bit elements.
    ///
    /// ```
    /// # use tile_algebra::{prelude::*, tensor::PackedView};
    /// assert!(PackedView::new(&[0; 3], row_major((2, 3))).is_ok());
    /// assert!(PackedView::new(&[0; 3], row_major((1, 7))).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If an offset, padding included, lies outside `bytes`.
    pub fn new(bytes: &'a [u8], layout: L) -> Result<Self, LayoutError> {
        refuse!(
            suits_elements::<L>(4, false),
            "cannot view packed elements through {}",
            L::DESCRIPTION
        );
        Self::over(bytes, layout).map_err(|refusal| refusal.of("PackedView::new"))
    }
}

impl<'a, L: Mapping> PackedViewMut<'a, L> {
    /// Views `bytes` mutably through `layout`, whose offsets count 4-bit elements.
    ///
    /// ```
    /// # use tile_algebra::{prelude::*, tensor::PackedViewMut};
    /// assert_eq!(PackedViewMut::new(&mut [0; 3], row_major((2, 3)))?.size(), 6);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If an offset, padding included, lies outside `bytes`, or two coordinates might share one.
    pub fn new(bytes: &'a mut [u8], layout: L) -> Result<Self, LayoutError> {
        refuse!(
            suits_elements::<L>(4, true),
            "cannot view packed elements mutably through {}",
            L::DESCRIPTION
        );
        Self::over(bytes, layout).map_err(|refusal| refusal.of("PackedViewMut::new"))
    }

    /// Lends the view out for a while.
    ///
    /// ```
    /// # use tile_algebra::{microfloat::f4e2m1fn, prelude::*, tensor::PackedViewMut};
    /// let mut bytes = [0; 2];
    /// let mut row = PackedViewMut::new(&mut bytes, layout!(4:1))?;
    /// row.view_mut().tail(3).set(0, f4e2m1fn::ONE)?;
    /// assert_eq!(row.get(3), Some(f4e2m1fn::ONE));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn view_mut(&mut self) -> PackedViewMut<'_, L> {
        self.lend_mut()
    }

    /// Writes one element.
    ///
    /// ```
    /// # use tile_algebra::{microfloat::f4e2m1fn, prelude::*, tensor::PackedViewMut};
    /// let mut bytes = [0x07];
    /// PackedViewMut::new(&mut bytes, layout!(2:1))?.set(1, f4e2m1fn::ONE)?;
    /// assert_eq!(bytes, [0x27]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the coordinate is out of range.
    pub fn set<C: Coordinate>(
        &mut self,
        coordinate: C,
        value: f4e2m1fn,
    ) -> Result<(), LayoutError> {
        const { must_suit::<C, L>() }
        let (byte, shift) = self.byte_mut(&coordinate).map_err(|refusal| refusal.of("set"))?;
        *byte = (*byte & !(0xf << shift)) | ((value.to_bits() & 0xf) << shift);
        Ok(())
    }
}

impl<'a, L: FixedRank> PackedView<'a, L> {
    tiling! {
        /// Cuts the view into [`Tiles`], as for any other view.
        ///
        /// ```
        /// # use tile_algebra::{prelude::*, tensor::PackedView};
        /// let tiles = PackedView::new(&[0x21, 0xf4], layout!(4:1))?.tiles(3);
        /// assert_eq!(tiles.tile(1).get(0).unwrap().to_f32(), -6.0);
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles / try_tiles(self) -> PackedEngine<&'a [u8]>,
        errors "As for a view's `tiles`.",
        |shape| Tiles::new(self, shape)
    }
}

impl<'a, L: FixedRank> PackedViewMut<'a, L> {
    tiling! {
        /// Cuts the view into mutable [`Tiles`], which may go to other threads. `shape` has one extent for each mode.
        ///
        /// ```
        /// # use tile_algebra::{prelude::*, tensor::PackedViewMut};
        /// let mut bytes = [0; 3];
        /// let mut row = PackedViewMut::new(&mut bytes, layout!(6:1))?;
        /// assert_eq!(row.view_mut().tiles_mut(2).len(), 3);
        /// assert!(row.try_tiles_mut(3).is_err());
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn tiles_mut / try_tiles_mut(self) -> PackedEngine<&'a mut [u8]>,
        errors "As for a view's `tiles`, or if two tiles might share a byte.",
        also has_flat_rank(outline::<Shape>(), L::SHAPE.modes()),
        |shape| Tiles::new(self, shape)
    }
}

impl<Borrow, L: Mapping> Tensor<PackedEngine<Borrow>, L> {
    /// A shared view of the whole tensor.
    ///
    /// ```
    /// # use tile_algebra::{prelude::*, tensor::PackedViewMut};
    /// let mut bytes = [0x21];
    /// let row = PackedViewMut::new(&mut bytes, layout!(2:1))?;
    /// assert_eq!(row.view().tail(1).get(0), row.get(1));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn view(&self) -> PackedView<'_, L> {
        self.lend()
    }

    /// The element at a coordinate, unless that is out of range.
    ///
    /// ```
    /// # use tile_algebra::{microfloat::f4e2m1fn, prelude::*, tensor::PackedView};
    /// let row = PackedView::new(&[0x21], layout!(2:1))?;
    /// assert_eq!((row.get(1), row.get(2)), (Some(f4e2m1fn::ONE), None));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn get<C: Coordinate>(&self, coordinate: C) -> Option<f4e2m1fn> {
        const { must_suit::<C, L>() }
        let (byte, shift) = self.byte(&coordinate).ok()?;
        Some(f4e2m1fn::from_bits((byte >> shift) & 0xf))
    }

    /// The L2 cache hint.
    ///
    /// ```
    /// # use tile_algebra::{prelude::*, tensor::PackedView};
    /// assert_eq!(PackedView::new(&[0], layout!(2:1))?.cache_hint(), CacheHint::Normal);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn cache_hint(&self) -> CacheHint {
        self.engine().hint
    }

    /// Sets the L2 cache hint. Views made from now on inherit it.
    ///
    /// ```
    /// # use tile_algebra::{prelude::*, tensor::PackedView};
    /// let streamed = PackedView::new(&[0], layout!(2:1))?.with_cache_hint(CacheHint::Disable);
    /// assert_eq!(streamed.tail(1).cache_hint(), CacheHint::Disable);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn with_cache_hint(self, hint: CacheHint) -> Self {
        self.hinted(hint)
    }
}

impl<Borrow, L: Mapping> Debug for Tensor<PackedEngine<Borrow>, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GM {} of packed fp4", self.layout())
    }
}
