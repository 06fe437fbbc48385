//! Views of 4-bit elements, packed two to a byte with the even offset in the low half.

use core::fmt::{self, Debug};
use core::marker::PhantomData;

use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};
use typenum::{U2, U32, U64};

use super::formats::sealed::Width;
use super::placement::{check_fits, suits_elements};
use super::tiles::tiling;
use super::{BorrowingEngine, CacheHint, FractalElement, Tensor, Tiles};
use crate::layout::arranged::Access;
use crate::layout::form::outline;
use crate::layout::locate::refuse_coordinate;
use crate::layout::mapping::Part;
use crate::layout::modes::has_flat_rank;
use crate::layout::sealed::Trusted;
use crate::layout::verdict::refuse;
use crate::layout::{Coordinate, FixedRank, IntTuple, LayoutError, Mapping, Refusal};
use crate::tuple::nth_integer;

macro_rules! narrow_floats {
    ($($type:ty: $bits:literal, $c0:ty;)*) => {$(
        impl FractalElement for $type {
            type C0 = $c0;
        }

        impl Width for $type {
            const BITS: usize = $bits;
        }
    )*};
}

narrow_floats! {
    f4e2m1fn: 4, U64;
    f8e4m3fn: 8, U32;
    f8e5m2: 8, U32;
    f8e8m0fnu: 8, U2;
}

/// The engine of a [`PackedView`] or a [`PackedViewMut`]. `Borrow` is the reference that it was made from.
///
/// Half a byte has no address, so this is not an [`Engine`](super::Engine): elements are read and written by value.
//
// Invariants of a tensor with this engine, for each offset of its layout:
// 1. The byte at `(origin + offset) / 2` from `bytes` is in the borrowed buffer.
// 2. The whole of that byte is borrowed as `Borrow` says, even if its other half is not an element of this view.
#[derive(Clone, Copy, Debug)]
pub struct PackedEngine<Borrow> {
    bytes: *mut u8,
    /// In elements, so that odd steps add up.
    origin: isize,
    hint: CacheHint,
    borrow: PhantomData<Borrow>,
}

// SAFETY: by invariant 2 the engine stands for a `Borrow`.
unsafe impl<Borrow: Send> Send for PackedEngine<Borrow> {}
// SAFETY: as above.
unsafe impl<Borrow: Sync> Sync for PackedEngine<Borrow> {}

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

impl<Borrow> PackedEngine<Borrow> {
    fn over(bytes: *mut u8, length: usize, layout: &impl Mapping) -> Result<Self, Refusal> {
        check_fits(layout, 0, length.saturating_mul(2))?;
        Ok(Self { bytes, origin: 0, hint: CacheHint::Normal, borrow: PhantomData })
    }

    /// An engine alone gives no access: pairing it with a layout is the unsafe step.
    fn lent<Other>(&self) -> PackedEngine<Other> {
        PackedEngine {
            bytes: self.bytes,
            origin: self.origin,
            hint: self.hint,
            borrow: PhantomData,
        }
    }

    /// The byte that holds an offset, and the element's place in it.
    pub(crate) fn place(&self, offset: isize) -> (*mut u8, u32) {
        let position = self.origin.wrapping_add(offset);
        (self.bytes.wrapping_offset(position >> 1), if position & 1 == 0 { 0 } else { 4 })
    }
}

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
        let engine = PackedEngine::over(bytes.as_ptr().cast_mut(), bytes.len(), &layout);
        // SAFETY: `over` checked invariant 1, and the borrow gives 2.
        engine
            .map(|engine| unsafe { Self::from_parts(engine, layout) })
            .map_err(|refusal| refusal.of("PackedView::new"))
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
        let engine = layout
            .check_injective()
            .and_then(|()| PackedEngine::over(bytes.as_mut_ptr(), bytes.len(), &layout));
        // SAFETY: `over` checked invariant 1, and the borrow gives 2.
        engine
            .map(|engine| unsafe { Self::from_parts(engine, layout) })
            .map_err(|refusal| refusal.of("PackedViewMut::new"))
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
        // SAFETY: the same bytes, for as long as `self` is borrowed exclusively.
        unsafe { Tensor::from_parts(self.engine().lent(), self.layout().clone()) }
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
        refuse_coordinate!(C, L);
        let (byte, shift) = self
            .engine()
            .place(self.layout().locate(&coordinate).map_err(|refusal| refusal.of("set"))?);
        // SAFETY: the layout gave this offset, so by invariants 1 and 2 the byte is ours alone.
        let byte = unsafe { &mut *byte };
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
        |shape| {
            check_whole_bytes(self.layout(), self.engine().origin, |mode| nth_integer(shape, mode))?;
            Tiles::new(self, shape)
        }
    }
}

/// A sufficient test that no byte is shared by two tiles: the halves of each byte must be indices `2i` and `2i + 1` of
/// one mode, along which tiles are even.
fn check_whole_bytes(
    layout: &impl Mapping,
    origin: isize,
    tile_along: impl Fn(usize) -> usize,
) -> Result<(), Refusal> {
    let mut odd_step = if origin & 1 == 1 { Some(origin) } else { layout.scramble().map(|_| 1) };
    let (mut tile, mut size, mut is_first, mut last_mode) = (0, 0, false, None);
    layout.for_each_part(|part| match part {
        Part::Axis { mode, extent } => {
            (tile, size, is_first) = (
                tile_along(mode),
                layout.mode_size(mode),
                last_mode != Some(mode) && extent == layout.mode_size(mode),
            );
            last_mode = Some(mode);
        }
        Part::Leaf { extent: 0 | 1, .. } => {}
        Part::Leaf { extent, stride } => {
            let pairs_up = stride == 1 && is_first && (extent % 2 == 0 || extent >= size);
            if stride % 2 != 0 && size > 1 && !pairs_up {
                odd_step = Some(stride);
            } else if pairs_up && tile % 2 == 1 && tile < size {
                odd_step = Some(tile as isize);
            }
            is_first = false;
        }
    });
    odd_step.map_or(Ok(()), |step| Err(Refusal::SplitsByte { step }))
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
        // SAFETY: the same bytes, for as long as `self` is borrowed.
        unsafe { Tensor::from_parts(self.engine().lent(), self.layout().clone()) }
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
        refuse_coordinate!(C, L);
        let (byte, shift) = self.engine().place(self.layout().locate(&coordinate).ok()?);
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover the byte.
        Some(f4e2m1fn::from_bits((unsafe { byte.read() } >> shift) & 0xf))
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
        // SAFETY: the same bytes and layout, and `self` is consumed.
        unsafe {
            Tensor::from_parts(PackedEngine { hint, ..self.engine().lent() }, self.layout().clone())
        }
    }
}

macro_rules! borrowing {
    ($($Borrow:ty: $access:ident),*) => {$(
        impl BorrowingEngine for PackedEngine<$Borrow> {
            const ACCESS: Access = Access::$access;

            fn shifted(&self, offset: isize, _: Trusted) -> Self {
                Self { origin: self.origin.wrapping_add(offset), ..self.lent() }
            }
        }
    )*};
}

borrowing!(&[u8]: Shared, &mut [u8]: Exclusive);

impl<Borrow, L: Mapping> Debug for Tensor<PackedEngine<Borrow>, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GM {} of packed fp4", self.layout())
    }
}
