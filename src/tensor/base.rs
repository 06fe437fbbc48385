//! [`Tensor`], its invariants, and the ways to make a view.

use super::{
    BorrowingEngine, CacheHint, Engine, EngineMut, Global, Local, OffChip, OwningEngine,
    Relocatable, ViewEngine, ViewMutEngine,
    placement::{check_fits, suits, suits_memory},
};
use crate::{
    layout::{
        FixedRank, LayoutError, Mapping,
        arranged::{Access, Arranged},
        sealed::Trusted,
        verdict::refuse,
    },
    tuple::outline::Outline,
};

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
        refuse!(suits::<T, L>(false), "cannot view these elements through {}", L::DESCRIPTION);
        Self::checked(data, 0, layout)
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
        refuse!(suits::<T, L>(false), "cannot view these elements through {}", L::DESCRIPTION);
        Self::checked(data, origin, layout)
    }

    #[inline(always)]
    fn checked(data: &'a [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        check_fits(&layout, origin, data.len()).map_err(|refusal| refusal.of("View::new"))?;
        // The check gives invariant 1, and the borrow gives 2.
        Ok(Self {
            engine: ViewEngine::new(data.as_ptr().wrapping_add(origin), CacheHint::Normal),
            layout,
        })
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
        refuse!(
            suits::<T, L>(true),
            "cannot view these elements mutably through {}",
            L::DESCRIPTION
        );
        Self::checked(data, 0, layout)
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
        refuse!(
            suits::<T, L>(true),
            "cannot view these elements mutably through {}",
            L::DESCRIPTION
        );
        Self::checked(data, origin, layout)
    }

    #[inline(always)]
    fn checked(data: &'a mut [T], origin: usize, layout: L) -> Result<Self, LayoutError> {
        let checks =
            check_fits(&layout, origin, data.len()).and_then(|()| layout.check_injective());
        checks.map_err(|refusal| refusal.of("ViewMut::new"))?;
        // The checks give invariants 1 and 3, and the borrow gives 2.
        Ok(Self {
            engine: ViewMutEngine::new(data.as_mut_ptr().wrapping_add(origin), CacheHint::Normal),
            layout,
        })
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

    /// Sets the L2 cache hint of a global tensor. Views made from now on inherit it.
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
