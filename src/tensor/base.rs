//! [`Tensor`]: its invariants, the checks that establish them, and the references to elements that rest on them.
#![allow(unsafe_code)]

#[cfg(feature = "fp8")]
use super::PackedEngine;
use super::{
    BorrowingEngine, CacheHint, Engine, EngineMut, Global, Local, Location, OffChip, OwningEngine,
    Relocatable, ViewEngine, ViewMutEngine,
    placement::{check_fits, suits_memory},
};
use crate::{
    layout::{
        Coordinate, FixedRank, LayoutError, Mapping, Refusal,
        arranged::{Access, Arranged},
        iterators::Offsets,
        locate::must_suit,
        measure::Measure,
        sealed::Trusted,
        verdict::refuse,
    },
    tuple::outline::Outline,
};
use bytemuck::Pod;
use core::{hint, ptr, slice};

/// Elements held by an [`Engine`] and arranged by a layout. Use it through the aliases [`View`], [`ViewMut`],
/// [`Array`](super::Array) and `Owned`.
///
/// A tensor is validated once, when it is made; indexing then only compares each index with its extent.
///
/// `slice`, `fix`, `transpose`, `reshape`, the divides and the other operations that make views come from the traits
/// in [`layout`](mod@crate::layout); the methods of those names on this page are for layouts of run-time rank. They
/// consume a mutable view, so call them on [`view_mut`](Self::view_mut) to get it back afterwards.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let mut data = [0; 6];
/// let mut matrix = ViewMut::new(&mut data, row_major((2, 3)))?;
/// matrix[(0, 2)] = 5;
/// matrix.view_mut().fix((1, ..))[0] = 7;
/// assert_eq!(matrix.get((2, 0)), None);
/// assert_eq!(data, [0, 0, 5, 7, 0, 0]);
/// # Ok::<(), LayoutError>(())
/// ```
//
// Invariants, for every offset that the layout gives to one of its coordinates:
// 1. The engine's origin plus that offset is an initialised element, in the allocation that the origin is in.
// 2. The engine owns that element, or borrows it as its type says.
// 3. If the engine is mutable, no other coordinate has that offset.
#[derive(Clone, Copy)]
pub struct Tensor<E, L> {
    engine: E,
    layout: L,
}

/// A shared view of elements of any type. Like `&T`, it is `Copy`. Its coordinates may share elements.
pub type View<'a, T, L, Memory = Global> = Tensor<ViewEngine<'a, T, Memory>, L>;

/// A mutable view of elements of any type. Like `&mut T`, it moves.
pub type ViewMut<'a, T, L, Memory = Global> = Tensor<ViewMutEngine<'a, T, Memory>, L>;

impl<E, L> Tensor<E, L> {
    /// # Safety
    /// The pair must keep the invariants of [`Tensor`].
    #[inline(always)]
    pub(crate) unsafe fn from_parts(engine: E, layout: L) -> Self {
        Self { engine, layout }
    }

    #[inline(always)]
    pub(crate) fn engine(&self) -> &E {
        &self.engine
    }

    #[cfg(feature = "alloc")]
    pub(crate) fn into_engine(self) -> E {
        self.engine
    }

    /// The layout.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[0; 6], row_major((2, 3)))?;
    /// assert_eq!(matrix.layout().to_string(), "(2,3):(3,_1)");
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn layout(&self) -> &L {
        &self.layout
    }
}

impl<'a, T, L: Mapping> View<'a, T, L> {
    #[inline(always)]
    pub(super) fn over(data: &'a [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        let checks = layout.measure().and_then(|measure| check_fits(measure, origin, data.len()));
        checks.map_err(|refusal| refusal.of("View::new"))?;
        // The check gives invariant 1, and the borrow gives 2.
        let engine = ViewEngine::new(data.as_ptr().wrapping_add(origin), CacheHint::Normal);
        Ok(Self { engine, layout })
    }
}

impl<'a, T, L: Mapping> ViewMut<'a, T, L> {
    #[inline(always)]
    pub(super) fn over(data: &'a mut [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        let checks = layout.measure().and_then(|measure| check_fits(measure, origin, data.len()));
        checks
            .and_then(|()| layout.check_injective())
            .map_err(|refusal| refusal.of("ViewMut::new"))?;
        // The checks give invariants 1 and 3, and the borrow gives 2.
        let engine = ViewMutEngine::new(data.as_mut_ptr().wrapping_add(origin), CacheHint::Normal);
        Ok(Self { engine, layout })
    }
}

impl<E: OwningEngine, L: Mapping> Tensor<E, L> {
    /// `engine` is told which offsets its storage must hold.
    #[inline(always)]
    pub(super) fn owning(
        layout: L,
        engine: impl FnOnce(Measure) -> Result<E, Refusal>,
    ) -> Result<Self, Refusal> {
        let measure = layout.measure()?;
        layout.check_injective()?;
        let engine = engine(measure)?;
        check_fits(measure, engine.origin_index(), engine.storage().len())?;
        // The checks give invariants 1 and 3, and the engine owns its elements.
        Ok(Self { engine, layout })
    }
}

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// A shared view of the whole tensor.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let owned = Owned::from_iter(0.., row_major((2, 3)))?;
    /// let (one, other) = (owned.view(), owned.view());
    /// assert_eq!(one, other);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn view(&self) -> View<'_, E::Element, L, E::Location> {
        // The same elements, borrowed for as long as `self` is.
        Tensor {
            engine: ViewEngine::new(self.as_ptr(), self.engine.hint()),
            layout: self.layout.clone(),
        }
    }

    /// The address of offset 0. It dangles if the tensor is empty.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let data = [0; 6];
    /// assert_eq!(View::new(&data, layout!(6:1))?.tail(2).as_ptr(), &raw const data[2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn as_ptr(&self) -> *const E::Element {
        self.engine.origin()
    }

    /// The L2 cache hint of a global tensor, as [`with_cache_hint`](Self::with_cache_hint) sets it.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[0; 8], layout!(8:1))?.cache_hint(), CacheHint::Normal);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn cache_hint(&self) -> CacheHint
    where
        E::Location: OffChip,
    {
        E::Location::read(self.engine.hint())
    }

    /// Sets the L2 cache hint of a global tensor. Views made from now on inherit it. An `Array` has no room for one.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let streamed = View::new(&[0; 8], layout!(8:1))?.with_cache_hint(CacheHint::Disable);
    /// assert_eq!(streamed.tail(4).cache_hint(), CacheHint::Disable);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn with_cache_hint(mut self, hint: CacheHint) -> Self
    where
        E::Location: OffChip,
    {
        refuse!(if !E::HOLDS_HINT, "an `Array` has no room for a cache hint: set it on a view of the array");
        E::Location::write(self.engine.hint_mut(), hint);
        self
    }
}

impl<E: Relocatable, L: Mapping> Tensor<E, L> {
    /// Declares that this global tensor stands for one in an on-chip memory. Nothing is copied.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let staged: View<f32, _, L1> = View::new(&[0.0; 8], layout!(8:1))?.into_local(L1);
    /// let _: View<f32, _, L1> = staged.tail(4);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn into_local<Memory: Local>(self, _memory: Memory) -> Tensor<E::In<Memory>, L>
    where
        E::Location: OffChip,
    {
        refuse!(
            suits_memory::<L, Memory>(),
            "{} cannot hold {}",
            Outline::Text(Memory::NAME),
            L::DESCRIPTION
        );
        Tensor { engine: self.engine.relocated(), layout: self.layout }
    }
}

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// A mutable view of the whole tensor. On a mutable view, this lends it out for a while.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut matrix = Owned::from_iter(0.., row_major((2, 2)))?;
    /// matrix.view_mut().fix((.., 0))[1] = 9;
    /// assert_eq!(matrix.storage(), [0, 1, 9, 3]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_, E::Element, L, E::Location>
    where
        E: EngineMut,
    {
        // The same elements, borrowed exclusively for as long as `self` is.
        let (layout, hint) = (self.layout.clone(), self.engine.hint());
        Tensor { engine: ViewMutEngine::new(self.as_mut_ptr(), hint), layout }
    }

    /// [`as_ptr`](Self::as_ptr), for writing.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 6];
    /// let third = &raw mut data[2];
    /// assert_eq!(ViewMut::new(&mut data, layout!(6:1))?.tail(2).as_mut_ptr(), third);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut E::Element
    where
        E: EngineMut,
    {
        self.engine.origin_mut()
    }
}

impl<E: Engine, L> Tensor<E, L> {
    /// The whole buffer in memory order, gaps and padding included.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let spaced = Owned::from_fn(layout!(3:2), |i| i + 1)?;
    /// assert_eq!(spaced.storage(), [1, 0, 2, 0, 3]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn storage(&self) -> &[E::Element]
    where
        E: OwningEngine,
    {
        self.engine.storage()
    }

    /// [`storage`](Self::storage), mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut matrix = Array::zeros(layout!((2, 2):(1, 2)));
    /// matrix.storage_mut().copy_from_slice(&[1, 2, 3, 4]);
    /// assert_eq!(matrix[(0, 1)], 3);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn storage_mut(&mut self) -> &mut [E::Element]
    where
        E: OwningEngine,
    {
        self.engine.storage_mut()
    }
}

/// `Trusted` promises that the new layout reaches only the parent's elements, and for `Exclusive` access each at most
/// once. The parent is consumed, so that carries the invariants over.
impl<E: BorrowingEngine, Own: FixedRank> Arranged for Tensor<E, Own> {
    const ACCESS: Access = E::ACCESS;

    type Layout = Own;
    type With<L: FixedRank> = Tensor<E, L>;
    type At<L: FixedRank> = Tensor<E, L>;

    #[inline(always)]
    fn arrangement(&self) -> Own {
        self.layout
    }
    #[inline(always)]
    fn with<L: FixedRank>(self, layout: L, _: Trusted) -> Tensor<E, L> {
        Tensor { engine: self.engine, layout }
    }
    #[inline(always)]
    fn at<L: FixedRank>(self, layout: L, offset: isize, trusted: Trusted) -> Tensor<E, L> {
        Tensor { engine: self.engine.shifted(offset, trusted), layout }
    }
}

impl<E: BorrowingEngine, L: Clone> Tensor<E, L> {
    /// A second view of the same elements. `Trusted` promises that only parts of the two are used, and that mutable parts
    /// are disjoint, which keeps invariant 2 for those parts.
    #[inline(always)]
    pub(super) fn alias(&self, trusted: Trusted) -> Self {
        Tensor { engine: self.engine.shifted(0, trusted), layout: self.layout.clone() }
    }
}

// For both, `Trusted` promises that the origin is aligned for `U`, and that the new layout reaches only the bytes of the old
// elements, each no more often. Any bytes are a `Pod` value, so that carries the invariants over.
impl<'a, T: Pod, Own, Memory: Location> View<'a, T, Own, Memory> {
    #[inline(always)]
    pub(super) fn retyped<U: Pod, L>(self, layout: L, _: Trusted) -> View<'a, U, L, Memory> {
        Tensor { engine: ViewEngine::new(self.engine.origin().cast(), self.engine.hint()), layout }
    }
}

impl<'a, T: Pod, Own, Memory: Location> ViewMut<'a, T, Own, Memory> {
    #[inline(always)]
    pub(super) fn retyped<U: Pod, L>(mut self, layout: L, _: Trusted) -> ViewMut<'a, U, L, Memory> {
        Tensor {
            engine: ViewMutEngine::new(self.engine.origin_mut().cast(), self.engine.hint()),
            layout,
        }
    }
}

/// Lets `owned.slice(..)` stand for `owned.view().slice(..)`.
impl<'a, E: OwningEngine, Own: FixedRank> Arranged for &'a Tensor<E, Own> {
    const ACCESS: Access = Access::Shared;

    type Layout = Own;
    type With<L: FixedRank> = View<'a, E::Element, L, E::Location>;
    type At<L: FixedRank> = View<'a, E::Element, L, E::Location>;

    #[inline(always)]
    fn arrangement(&self) -> Own {
        self.layout
    }
    #[inline(always)]
    fn with<L: FixedRank>(self, layout: L, trusted: Trusted) -> Self::With<L> {
        self.view().with(layout, trusted)
    }
    #[inline(always)]
    fn at<L: FixedRank>(self, layout: L, offset: isize, trusted: Trusted) -> Self::At<L> {
        self.view().at(layout, offset, trusted)
    }
}

impl<E: Engine, L: Mapping> Tensor<E, L> {
    #[inline(always)]
    pub(super) fn element(&self, coordinate: &impl Coordinate) -> Result<&E::Element, Refusal> {
        let offset = self.layout.locate(coordinate)?;
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed.
        Ok(unsafe { &*self.as_ptr().offset(offset) })
    }

    /// [`element`](Self::element), telling the optimiser what spares a test of each `Some` for null.
    #[inline(always)]
    pub(super) fn optional(&self, coordinate: &impl Coordinate) -> Option<&E::Element> {
        // After `offset`, the hint would be moved to the origin, and lost.
        let element = self.as_ptr().wrapping_offset(self.layout.locate(coordinate).ok()?);
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed.
        unsafe {
            hint::assert_unchecked(!element.is_null());
            Some(&*element)
        }
    }

    /// [`get`](Self::get), without comparing the indices with their extents.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// // SAFETY: both indices are below 2.
    /// assert_eq!(unsafe { *matrix.get_unchecked((1, 0)) }, 3);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Safety
    /// The coordinate must be in range.
    #[must_use]
    #[inline(always)]
    pub unsafe fn get_unchecked<C: Coordinate>(&self, coordinate: C) -> &E::Element {
        const { must_suit::<C, L>() }
        // SAFETY: only a coordinate that is out of range is refused.
        unsafe { self.element(&coordinate).unwrap_unchecked() }
    }

    /// [`get_unchecked`](Self::get_unchecked), mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut row = Array::zeros(layout!(3:1));
    /// // SAFETY: 2 is below 3.
    /// unsafe { *row.get_unchecked_mut(2) = 7 };
    /// assert_eq!(row.storage(), [0, 0, 7]);
    /// ```
    ///
    /// # Safety
    /// The coordinate must be in range.
    #[must_use]
    #[inline(always)]
    pub unsafe fn get_unchecked_mut<C: Coordinate>(&mut self, coordinate: C) -> &mut E::Element
    where
        E: EngineMut,
    {
        const { must_suit::<C, L>() }
        // SAFETY: only a coordinate that is out of range is refused.
        unsafe { self.element_mut(&coordinate).unwrap_unchecked() }
    }

    /// All the elements, if they are adjacent and in row-major order.
    pub(super) fn row_major_elements(&self) -> Option<&[E::Element]> {
        match self.layout.size() {
            0 => Some(&[]),
            _ if !self.layout.is_row_major() => None,
            // SAFETY: the offsets are `0..size`, so invariants 1 and 2 cover the whole slice.
            size => Some(unsafe { slice::from_raw_parts(self.as_ptr(), size) }),
        }
    }
}

impl<E: EngineMut, L: Mapping> Tensor<E, L> {
    #[inline(always)]
    pub(super) fn element_mut(
        &mut self,
        coordinate: &impl Coordinate,
    ) -> Result<&mut E::Element, Refusal> {
        let offset = self.layout.locate(coordinate)?;
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed exclusively.
        Ok(unsafe { &mut *self.as_mut_ptr().offset(offset) })
    }

    #[inline(always)]
    pub(super) fn optional_mut(&mut self, coordinate: &impl Coordinate) -> Option<&mut E::Element> {
        let element = self.as_mut_ptr().wrapping_offset(self.layout.locate(coordinate).ok()?);
        // SAFETY: as in `optional` and `element_mut`.
        unsafe {
            hint::assert_unchecked(!element.is_null());
            Some(&mut *element)
        }
    }

    pub(super) fn row_major_elements_mut(&mut self) -> Option<&mut [E::Element]> {
        match self.row_major_elements()?.len() {
            0 => Some(&mut []),
            // SAFETY: these are the elements of the shared slice, and `self` is borrowed exclusively (invariant 2).
            size => Some(unsafe { slice::from_raw_parts_mut(self.as_mut_ptr(), size) }),
        }
    }

    #[inline(always)]
    pub(super) fn exchange(
        &mut self,
        one: &impl Coordinate,
        other: &impl Coordinate,
    ) -> Result<(), Refusal> {
        let (one, other) = (self.layout.locate(one)?, self.layout.locate(other)?);
        let origin = self.as_mut_ptr();
        // SAFETY: the layout gave both offsets (invariants 1 and 2), and `ptr::swap` allows them to be equal.
        unsafe { ptr::swap(origin.offset(one), origin.offset(other)) };
        Ok(())
    }
}

/// The elements of a view that have not been handed out.
#[derive(Clone)]
pub(super) struct Elements<E, L> {
    /// With the layout of `offsets`, this was a tensor.
    engine: E,
    offsets: Offsets<L>,
}

impl<E: Relocatable, L: Mapping> Tensor<E, L> {
    #[inline(always)]
    pub(super) fn into_elements(self) -> Elements<E::In<Global>, L> {
        Elements { engine: self.engine.relocated(), offsets: Offsets::new(self.layout) }
    }
}

impl<'a, T, L: Mapping> Iterator for Elements<ViewEngine<'a, T, Global>, L> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        let offset = self.offsets.next()?;
        // SAFETY: the layout gave this offset, so invariants 1 and 2 lend its element for `'a`.
        Some(unsafe { &*self.engine.origin().offset(offset) })
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }
    #[inline(always)]
    fn fold<Total, Add: FnMut(Total, &'a T) -> Total>(self, start: Total, mut add: Add) -> Total {
        let origin = self.engine.origin();
        // SAFETY: as in `next`.
        self.offsets.fold(start, |total, offset| add(total, unsafe { &*origin.offset(offset) }))
    }
}

impl<'a, T, L: Mapping> Iterator for Elements<ViewMutEngine<'a, T, Global>, L> {
    type Item = &'a mut T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a mut T> {
        let offset = self.offsets.next()?;
        // SAFETY: each coordinate's offset comes once, so invariants 1 to 3 lend its element for `'a`.
        Some(unsafe { &mut *self.engine.origin_mut().offset(offset) })
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }
    #[inline(always)]
    fn fold<Total, Add: FnMut(Total, &'a mut T) -> Total>(
        mut self,
        start: Total,
        mut add: Add,
    ) -> Total {
        let origin = self.engine.origin_mut();
        // SAFETY: as in `next`.
        self.offsets.fold(start, |total, offset| add(total, unsafe { &mut *origin.offset(offset) }))
    }
}

// Tensors of 4-bit elements keep the invariants that `PackedEngine` lists.

#[cfg(feature = "fp8")]
impl<'a, L: Mapping> Tensor<PackedEngine<&'a [u8]>, L> {
    pub(super) fn over(bytes: &'a [u8], layout: L) -> Result<Self, Refusal> {
        check_fits(layout.measure()?, 0, bytes.len().saturating_mul(2))?;
        Ok(Self { engine: PackedEngine::new(bytes.as_ptr()), layout })
    }
}

#[cfg(feature = "fp8")]
impl<'a, L: Mapping> Tensor<PackedEngine<&'a mut [u8]>, L> {
    pub(super) fn over(bytes: &'a mut [u8], layout: L) -> Result<Self, Refusal> {
        layout.check_injective()?;
        check_fits(layout.measure()?, 0, bytes.len().saturating_mul(2))?;
        Ok(Self { engine: PackedEngine::new(bytes.as_mut_ptr()), layout })
    }

    pub(super) fn lend_mut(&mut self) -> Tensor<PackedEngine<&mut [u8]>, L> {
        Tensor { engine: self.engine.lent(), layout: self.layout.clone() }
    }

    pub(super) fn byte_mut(
        &mut self,
        coordinate: &impl Coordinate,
    ) -> Result<(&mut u8, u32), Refusal> {
        let (byte, shift) = self.engine.place(self.layout.locate(coordinate)?);
        // SAFETY: the layout gave this offset, so by the engine's invariants 1 and 2 the byte is ours alone.
        Ok((unsafe { &mut *byte }, shift))
    }
}

#[cfg(feature = "fp8")]
impl<Borrow, L: Mapping> Tensor<PackedEngine<Borrow>, L> {
    pub(super) fn lend(&self) -> Tensor<PackedEngine<&[u8]>, L> {
        Tensor { engine: self.engine.lent(), layout: self.layout.clone() }
    }

    pub(super) fn hinted(mut self, hint: CacheHint) -> Self {
        self.engine.hint = hint;
        self
    }

    /// The byte that holds an element, and the element's place in it.
    pub(super) fn byte(&self, coordinate: &impl Coordinate) -> Result<(u8, u32), Refusal> {
        let (byte, shift) = self.engine.place(self.layout.locate(coordinate)?);
        // SAFETY: the layout gave this offset, so the engine's invariants 1 and 2 cover the byte.
        Ok((unsafe { byte.read() }, shift))
    }
}
