//! Views of 4-bit elements, packed two to a byte with the even offset in the low half.

use core::fmt::{self, Debug};
use core::marker::PhantomData;

use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};
use typenum::{U2, U32, U64};

use super::formats::sealed::Width;
use super::placement::{check_fits, suits_elements};
use super::{CacheHint, FractalElement, Tensor};
use crate::layout::arranged::{Access, Arranged};
use crate::layout::locate::suits;
use crate::layout::mapping::Part;
use crate::layout::results::Sliced;
use crate::layout::sealed::Trusted;
use crate::layout::verdict::refuse;
use crate::layout::{Coord, FixedRank, LayoutError, Mapping, Refusal, Slicing};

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
#[derive(Clone, Copy)]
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

type Pair = (usize, usize);

/// A tile, with its position in the grid.
type PlacedTile<'a, L> = (Pair, PackedViewMut<'a, Sliced<L, Pair, Pair>>);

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
    pub fn view_mut(&mut self) -> PackedViewMut<'_, L> {
        // SAFETY: the same bytes, for as long as `self` is borrowed exclusively.
        unsafe { Tensor::from_parts(self.engine().lent(), self.layout().clone()) }
    }

    /// Writes one element.
    ///
    /// # Errors
    /// If the coordinate is out of range.
    pub fn set<C: Coord>(&mut self, coordinate: C, value: f4e2m1fn) -> Result<(), LayoutError> {
        refuse!(
            suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let (byte, shift) = self
            .engine()
            .place(self.layout().locate(&coordinate).map_err(|refusal| refusal.of("set"))?);
        // SAFETY: the layout gave this offset, so by invariants 1 and 2 the byte is ours alone.
        let byte = unsafe { &mut *byte };
        *byte = (*byte & !(0xf << shift)) | ((value.to_bits() & 0xf) << shift);
        Ok(())
    }
}

impl<'a, L: FixedRank> PackedViewMut<'a, L> {
    /// Cuts a matrix into disjoint tiles, which may go to other threads. The first index runs fastest.
    ///
    /// # Panics
    /// Where [`try_tiles_mut`](Self::try_tiles_mut) returns an error.
    #[track_caller]
    pub fn tiles_mut(self, shape: Pair) -> impl ExactSizeIterator<Item = PlacedTile<'a, L>> {
        match self.try_tiles_mut(shape) {
            Ok(tiles) => tiles,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`tiles_mut`](Self::tiles_mut), returning a refusal instead of panicking.
    ///
    /// # Errors
    /// If an extent of `shape` is 0, tiles would cut across the blocks of a nested mode, or two might share a byte.
    pub fn try_tiles_mut(
        self,
        shape: Pair,
    ) -> Result<impl ExactSizeIterator<Item = PlacedTile<'a, L>>, LayoutError> {
        let [rows, columns] = self.mode_sizes();
        check_whole_bytes(self.layout(), self.engine().origin, shape.into())
            .map_err(|refusal| refusal.of("tiles_mut"))?;
        let (down, across) = (rows.div_ceil(shape.0), columns.div_ceil(shape.1));
        let cut = move |tile: usize| {
            let (i, j) = (tile % down, tile / down);
            // SAFETY: only the slice is kept. Slices are disjoint, and were just shown to share no byte.
            let whole: Self = unsafe { Tensor::from_parts(self.engine().lent(), *self.layout()) };
            whole.try_slice((i * shape.0, j * shape.1), shape).map(|slice| ((i, j), slice))
        };
        (0..down * across).try_for_each(|tile| cut(tile).map(drop))?;
        Ok((0..down * across).map(move |tile| cut(tile).expect("every tile was cut once already")))
    }
}

/// A sufficient test that no byte is shared by two tiles: the halves of each byte must be indices `2i` and `2i + 1` of
/// one mode, along which tiles are even.
fn check_whole_bytes(
    layout: &impl Mapping,
    origin: isize,
    shape: [usize; 2],
) -> Result<(), Refusal> {
    if shape.contains(&0) {
        return Err(Refusal::NotPositive { value: 0 });
    }
    let mut odd_step = if origin & 1 == 1 { Some(origin) } else { layout.scramble().map(|_| 1) };
    let (mut tile, mut size, mut is_first, mut last_mode) = (0, 0, false, None);
    layout.for_each_part(|part| match part {
        Part::Axis { mode, extent } => {
            (tile, size, is_first) = (
                shape[mode],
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
    pub fn view(&self) -> PackedView<'_, L> {
        // SAFETY: the same bytes, for as long as `self` is borrowed.
        unsafe { Tensor::from_parts(self.engine().lent(), self.layout().clone()) }
    }

    /// The element at a coordinate, unless that is out of range.
    pub fn get<C: Coord>(&self, coordinate: C) -> Option<f4e2m1fn> {
        refuse!(
            suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let (byte, shift) = self.engine().place(self.layout().locate(&coordinate).ok()?);
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover the byte.
        Some(f4e2m1fn::from_bits((unsafe { byte.read() } >> shift) & 0xf))
    }

    /// The L2 cache hint.
    pub fn cache_hint(&self) -> CacheHint {
        self.engine().hint
    }

    /// Sets the L2 cache hint. Views made from now on inherit it.
    #[must_use]
    pub fn with_cache_hint(self, hint: CacheHint) -> Self {
        // SAFETY: the same bytes and layout, and `self` is consumed.
        unsafe {
            Tensor::from_parts(PackedEngine { hint, ..self.engine().lent() }, self.layout().clone())
        }
    }
}

macro_rules! arranged {
    ($($view:ident: $access:ident),*) => {$(
        impl<'a, Own: FixedRank> Arranged for $view<'a, Own> {
            const ACCESS: Access = Access::$access;

            type Layout = Own;
            type With<L: FixedRank> = $view<'a, L>;
            type At<L: FixedRank> = $view<'a, L>;

            fn arrangement(&self) -> Own {
                *self.layout()
            }

            fn with<L: FixedRank>(self, layout: L, trusted: Trusted) -> $view<'a, L> {
                self.at(layout, 0, trusted)
            }

            fn at<L: FixedRank>(self, layout: L, offset: isize, _: Trusted) -> $view<'a, L> {
                let origin = self.engine().origin.wrapping_add(offset);
                // SAFETY: `Trusted` promises that the layout reaches only elements of `self`, which is consumed.
                unsafe { Tensor::from_parts(PackedEngine { origin, ..self.engine().lent() }, layout) }
            }
        }
    )*};
}

arranged!(PackedView: Shared, PackedViewMut: Exclusive);

impl<Borrow, L: Mapping> Debug for Tensor<PackedEngine<Borrow>, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GM {} of packed fp4", self.layout())
    }
}
