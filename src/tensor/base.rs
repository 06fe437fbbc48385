//! [`Tensor`], its invariants, and the ways to reach its elements.

use super::{
    CacheHint, Cached, Engine, EngineMut, Global, Local, Location, ViewEngine, ViewMutEngine,
    engine::sealed::{Borrowed, Owning, Relocate},
    placement::{check_fits, suits, suits_memory},
};
use crate::layout::{
    Coord, FixedRank, LayoutError, Mapping,
    arranged::{Access, Arranged},
    error::or_panic,
    locate::suits as coordinate_suits,
    sealed::Trusted,
    verdict::refuse,
};
use core::{
    fmt::{self, Debug},
    ops::{Index, IndexMut},
    ptr,
};

/// Elements held by an [`Engine`] and arranged by a layout. Use it through the aliases [`View`], [`ViewMut`],
/// [`Array`](super::Array) and `Owned`.
///
/// A tensor is validated once, when it is made; indexing then only compares each index with its extent.
/// The operations that make views are those of layouts: see [`layout`](mod@crate::layout). They consume a
/// mutable view, so call them on [`view_mut`](Self::view_mut) to get it back afterwards.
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

    #[cfg(feature = "cpu")]
    pub(crate) fn into_engine(self) -> E {
        self.engine
    }

    /// The layout.
    #[inline(always)]
    pub fn layout(&self) -> &L {
        &self.layout
    }
}

impl<'a, T, L: Mapping> View<'a, T, L> {
    /// Views `data` through `layout`, with offset 0 at the first element.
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

impl<E, L: Mapping> Tensor<E, L> {
    /// The layout's [`rank`](Mapping::rank).
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements: the layout's [`size`](Mapping::size).
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// The layout's [`mode_size`](Mapping::mode_size).
    #[inline(always)]
    #[track_caller]
    pub fn mode_size(&self, mode: usize) -> usize {
        self.layout.mode_size(mode)
    }

    /// The layout's [`mode_sizes`](Mapping::mode_sizes), as in `let [rows, columns] = matrix.mode_sizes()`.
    #[inline(always)]
    #[track_caller]
    pub fn mode_sizes<const RANK: usize>(&self) -> [usize; RANK] {
        refuse!(
            coordinate_suits::<[usize; RANK]>(L::SHAPE),
            "cannot list the mode sizes of {}",
            L::DESCRIPTION
        );
        or_panic(self.layout.all_mode_sizes(), "mode_sizes")
    }
}

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// A shared view of the whole tensor.
    #[inline(always)]
    pub fn view(&self) -> View<'_, E::Element, L, E::Location> {
        // The same elements, borrowed for as long as `self` is.
        Tensor {
            engine: ViewEngine::new(self.as_ptr(), self.engine.hint()),
            layout: self.layout.clone(),
        }
    }

    /// The address of offset 0. It dangles if the tensor is empty.
    #[inline(always)]
    pub fn as_ptr(&self) -> *const E::Element {
        self.engine.origin()
    }

    /// The element at a coordinate, unless that is out of range.
    #[inline(always)]
    pub fn get<C: Coord>(&self, coordinate: C) -> Option<&E::Element> {
        refuse!(
            coordinate_suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let offset = self.layout.locate(&coordinate).ok()?;
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed.
        Some(unsafe { &*self.as_ptr().offset(offset) })
    }

    /// The L2 cache hint of a global tensor.
    pub fn cache_hint(&self) -> CacheHint
    where
        E::Location: Cached,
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
        E::Location: Cached,
    {
        E::Location::write(self.engine.hint_mut(), hint);
        self
    }
}

impl<E: Relocate, L: Mapping> Tensor<E, L> {
    /// Declares that this global tensor stands for one in an on-chip memory. Nothing is copied.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let staged: View<f32, _, L1> = View::new(&[0.0; 8], layout!(8:1))?.into_local(L1);
    /// let _: View<f32, _, L1> = staged.tail(4);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn into_local<Memory: Local>(self, _memory: Memory) -> Tensor<E::In<Memory>, L> {
        refuse!(suits_memory::<L, Memory>(), "this memory cannot hold {}", L::DESCRIPTION);
        Tensor { engine: self.engine.relocated(), layout: self.layout }
    }
}

impl<E: EngineMut, L: Mapping> Tensor<E, L> {
    /// A mutable view of the whole tensor. On a mutable view, this lends it out for a while.
    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_, E::Element, L, E::Location> {
        // The same elements, borrowed exclusively for as long as `self` is.
        let (layout, hint) = (self.layout.clone(), self.engine.hint());
        Tensor { engine: ViewMutEngine::new(self.as_mut_ptr(), hint), layout }
    }

    /// The address of offset 0, for writing. It dangles if the tensor is empty.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut E::Element {
        self.engine.origin_mut()
    }

    /// The element at a coordinate, mutably, unless that is out of range.
    #[inline(always)]
    pub fn get_mut<C: Coord>(&mut self, coordinate: C) -> Option<&mut E::Element> {
        refuse!(
            coordinate_suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let offset = self.layout.locate(&coordinate).ok()?;
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed exclusively.
        Some(unsafe { &mut *self.as_mut_ptr().offset(offset) })
    }

    /// Exchanges two elements, which may be the same one.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [1, 2, 3, 4];
    /// ViewMut::new(&mut data, row_major((2, 2)))?.swap((0, 1), (1, 0));
    /// assert_eq!(data, [1, 3, 2, 4]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If either coordinate is out of range.
    #[inline]
    #[track_caller]
    pub fn swap<A: Coord, B: Coord>(&mut self, one: A, other: B) {
        refuse!(
            coordinate_suits::<A>(L::SHAPE).and(coordinate_suits::<B>(L::SHAPE)),
            "cannot swap {} and {} in {}",
            A::COORDINATE,
            B::COORDINATE,
            L::DESCRIPTION
        );
        let (one, other) = (
            or_panic(self.layout.locate(&one), "swap"),
            or_panic(self.layout.locate(&other), "swap"),
        );
        let origin = self.as_mut_ptr();
        // SAFETY: the layout gave both offsets (invariants 1 and 2), and `ptr::swap` allows them to be equal.
        unsafe { ptr::swap(origin.offset(one), origin.offset(other)) }
    }
}

impl<E: Owning, L> Tensor<E, L> {
    /// The whole buffer in memory order, gaps and padding included.
    pub fn storage(&self) -> &[E::Element] {
        self.engine.storage()
    }

    /// [`storage`](Self::storage), mutably.
    pub fn storage_mut(&mut self) -> &mut [E::Element] {
        self.engine.storage_mut()
    }
}

impl<E: Engine, L: Mapping, C: Coord> Index<C> for Tensor<E, L> {
    type Output = E::Element;

    #[inline(always)]
    #[track_caller]
    fn index(&self, coordinate: C) -> &E::Element {
        refuse!(
            coordinate_suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let offset = or_panic(self.layout.locate(&coordinate), "indexing");
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed.
        unsafe { &*self.as_ptr().offset(offset) }
    }
}

impl<E: EngineMut, L: Mapping, C: Coord> IndexMut<C> for Tensor<E, L> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, coordinate: C) -> &mut E::Element {
        refuse!(
            coordinate_suits::<C>(L::SHAPE),
            "coordinate {} does not fit {}",
            C::COORDINATE,
            L::DESCRIPTION
        );
        let offset = or_panic(self.layout.locate(&coordinate), "indexing");
        // SAFETY: the layout gave this offset, so invariants 1 and 2 cover it while `self` is borrowed exclusively.
        unsafe { &mut *self.as_mut_ptr().offset(offset) }
    }
}

/// `Trusted` promises that the new layout reaches only the parent's elements, and for `Exclusive` access each at most
/// once. The parent is consumed, so that carries the invariants over.
impl<E: Borrowed, Own: FixedRank> Arranged for Tensor<E, Own> {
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
impl<'a, E: Owning, Own: FixedRank> Arranged for &'a Tensor<E, Own> {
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

/// The location, the layout and the first 64 elements, with the leftmost index running fastest.
impl<E: Engine<Element: Debug>, L: Mapping> Debug for Tensor<E, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        write!(f, "{} {} ", E::Location::NAME, self.layout)?;
        let mut list = f.debug_list();
        list.entries(self.iter().take(SHOWN));
        if self.size() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}
