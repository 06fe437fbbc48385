//! Tensors that hold their elements inline, with no allocation.

use super::{
    Engine, EngineMut, Global, Location, Number, OwningEngine, Relocatable, Tensor,
    engine::sealed::Sealed, memory::InlineBuffer, placement::suits,
};
use crate::{
    int::{arithmetic::Magnitude, natural::Natural},
    layout::{
        CoordinateOf, FixedRank, Layout, LayoutError, Refusal,
        fallible::or_panic,
        flat::Flat,
        kind::{TreeOf, static_cosize},
        measure::Measure,
        tree::LeavesOf,
        verdict::{enforce, forbid},
    },
};
use core::{
    fmt::{self, Debug},
    marker::PhantomData,
};

type Length<L> = Magnitude<<LeavesOf<TreeOf<L>> as Flat>::Cosize>;

/// The engine of an [`Array`]: as many elements as the static layout `L` spans.
pub struct InlineEngine<T, L: FixedRank, Memory: Location> {
    elements: InlineBuffer<T, Length<L>>,
    memory: PhantomData<Memory>,
}

/// A tensor with a static layout that holds its elements inline, like `[T; N]`: it is as large, and `Copy` if they are.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let mut scratch = Array::<f32, _>::zeros(row_major(ints!((4, 8))));
/// scratch[(1, 2)] = 1.0;
/// assert_eq!(scratch.storage()[10], 1.0);
/// ```
pub type Array<T, L, Memory = Global> = Tensor<InlineEngine<T, L, Memory>, L>;

impl<T, L: FixedRank, Memory: Location> InlineEngine<T, L, Memory> {
    const ORIGIN: usize = match Measure::of_type::<L::Tree>() {
        Ok(measure) => measure.lowest.unsigned_abs(),
        Err(_) => 0,
    };
}

/// In a `const` block, fails the build unless `L` can be the layout of an array of `T`s.
#[track_caller]
const fn must_be_inline<T, L: FixedRank>() {
    let layout = &[L::DESCRIPTION];
    forbid(
        size_of::<L>() > 0,
        "an `Array` needs a static layout, but {} has run-time values: write it with `ints!`, or use `Owned`",
        layout,
    );
    enforce(suits::<T, L>(true), "an `Array` cannot have the layout {}", layout);
    forbid(
        static_cosize::<L>() > Length::<L>::SATURATED as usize,
        "an `Array` cannot have the layout {}: its swizzle reaches beyond the layout under it; use a view, or `Owned`",
        layout,
    );
}

impl<T, L: FixedRank> Array<T, L> {
    #[inline(always)]
    #[track_caller]
    fn holding(elements: InlineBuffer<T, Length<L>>, layout: L) -> Self {
        let engine = |_| Ok(InlineEngine { elements, memory: PhantomData });
        or_panic(Self::owning(layout, engine), "Array")
    }

    /// Zeros, in the padding too.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let zeros: Array<f32, _> = Array::zeros(layout!((2, 3):(3, 1)));
    /// assert_eq!(zeros.storage(), [0.0; 6]);
    /// ```
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn zeros(layout: L) -> Self
    where
        T: Number,
    {
        const { must_be_inline::<T, L>() }
        Self::holding(InlineBuffer::zeros(), layout)
    }

    /// `element(coordinate)` at each coordinate, and the default value in gaps and padding.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let table = Array::from_fn(row_major(ints!((2, 3))), |(i, j)| 10 * i + j);
    /// assert_eq!(table.storage(), [0, 1, 2, 10, 11, 12]);
    /// ```
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn from_fn(layout: L, mut element: impl FnMut(CoordinateOf<L>) -> T) -> Self
    where
        T: Default,
    {
        const { must_be_inline::<T, L>() }
        let mut array = Self::holding(InlineBuffer::from_fn(T::default), layout);
        array.indexed_iter_mut().for_each(|(coordinate, place)| *place = element(coordinate));
        array
    }

    /// Fills the [`storage`](Self::storage) in memory order, taking no more items than it needs.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Array::from_iter(0.., col_major(ints!((2, 3))))?[(1, 2)], 5);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If there are too few items.
    #[track_caller]
    pub fn from_iter(items: impl IntoIterator<Item = T>, layout: L) -> Result<Self, LayoutError>
    where
        T: Default,
    {
        const { must_be_inline::<T, L>() }
        let mut array = Self::holding(InlineBuffer::from_fn(T::default), layout);
        let length =
            array.storage_mut().iter_mut().zip(items).map(|(place, item)| *place = item).count();
        let needed = if layout.size() == 0 { 0 } else { array.storage().len() };
        if length < needed {
            return Err(
                Refusal::ShortBuffer { needed: needed as i128, length }.of("Array::from_iter")
            );
        }
        Ok(array)
    }
}

impl<T> Array<T, Layout<(), ()>> {
    /// A tensor of rank 0: one element, at the coordinate `()`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Tensor::scalar(2.5)[()], 2.5);
    /// ```
    #[must_use]
    pub fn scalar(value: T) -> Self {
        let mut value = Some(value);
        Self::holding(
            InlineBuffer::from_fn(|| value.take().expect("a scalar has one element")),
            Layout::new((), ()),
        )
    }
}

impl<T, L: FixedRank, Memory: Location> Sealed for InlineEngine<T, L, Memory> {}

impl<T, L: FixedRank, Memory: Location> Engine for InlineEngine<T, L, Memory> {
    const HOLDS_HINT: bool = false;

    type Element = T;
    type Location = Memory;

    #[inline(always)]
    fn origin(&self) -> *const T {
        self.storage().as_ptr().wrapping_add(Self::ORIGIN)
    }
    #[inline(always)]
    fn hint(&self) -> Memory::Hint {
        Default::default()
    }
    fn hint_mut(&mut self) -> &mut Memory::Hint {
        unreachable!("an array holds no hint")
    }
}

#[diagnostic::do_not_recommend]
impl<T, L: FixedRank, Memory: Location> EngineMut for InlineEngine<T, L, Memory> {
    #[inline(always)]
    fn origin_mut(&mut self) -> *mut T {
        self.storage_mut().as_mut_ptr().wrapping_add(Self::ORIGIN)
    }
}

#[diagnostic::do_not_recommend]
impl<T, L: FixedRank, Memory: Location> OwningEngine for InlineEngine<T, L, Memory> {
    #[inline(always)]
    fn storage(&self) -> &[T] {
        self.elements.as_slice()
    }
    #[inline(always)]
    fn storage_mut(&mut self) -> &mut [T] {
        self.elements.as_mut_slice()
    }
    #[inline(always)]
    fn origin_index(&self) -> usize {
        Self::ORIGIN
    }
}

impl<T, L: FixedRank, Own: Location> Relocatable for InlineEngine<T, L, Own> {
    type In<Memory: Location> = InlineEngine<T, L, Memory>;

    fn relocated<Memory: Location>(self) -> Self::In<Memory> {
        InlineEngine { elements: self.elements, memory: PhantomData }
    }
}

impl<T: Copy, L: FixedRank, Memory: Location> Copy for InlineEngine<T, L, Memory> where
    InlineBuffer<T, Length<L>>: Copy
{
}

impl<T: Clone, L: FixedRank, Memory: Location> Clone for InlineEngine<T, L, Memory> {
    fn clone(&self) -> Self {
        let mut elements = self.storage().iter().cloned();
        let next = || elements.next().expect("both arrays have the same length");
        Self { elements: InlineBuffer::from_fn(next), memory: PhantomData }
    }
}

impl<T: Debug, L: FixedRank, Memory: Location> Debug for InlineEngine<T, L, Memory> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InlineEngine").field(&self.storage()).finish()
    }
}
