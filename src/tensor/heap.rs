//! Tensors that own a buffer on the heap.

use super::{
    Engine, EngineMut, Global, Location, Number, OwningEngine, Relocatable, Tensor,
    engine::sealed::Sealed,
    memory::{self, AlignedBuffer},
    placement::{Allocation, suits},
};
use crate::layout::{
    CoordinateOf, LayoutError, Mapping, Refusal, ResultLayouts, results::Dense, verdict::refuse,
};
use alloc::vec::Vec;
use core::iter;

/// Memory is freed with the alignment that it was allocated with, so neither kind can become the other.
#[derive(Clone, Debug)]
enum Buffer<T> {
    Aligned(AlignedBuffer<T>),
    Adopted(Vec<T>),
}

/// The engine of an [`Owned`] tensor.
#[derive(Clone, Debug)]
pub struct HeapEngine<T, Memory: Location> {
    buffer: Buffer<T>,
    origin: usize,
    hint: Memory::Hint,
}

/// A tensor that owns a heap buffer, as long as its layout spans. The buffer is aligned to 64 bytes, unless it was
/// [a `Vec`](Owned::from_vec).
///
/// Every constructor refuses a layout that overlaps itself or cannot be allocated.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let nz = Owned::from_fn(Nz::<f32>::layout(20, 10), |(row, column)| (row * column) as f32)?;
/// assert_eq!((nz[(19, 9)], nz.size(), nz.storage().len()), (171.0, 200, 32 * 16));
/// # Ok::<(), LayoutError>(())
/// ```
pub type Owned<T, L, Memory = Global> = Tensor<HeapEngine<T, Memory>, L>;

impl<T, L: Mapping> Owned<T, L> {
    /// `fill` gets an empty buffer with room for the length that it must reach.
    pub(super) fn filled(
        layout: L,
        operation: &'static str,
        fill: impl FnOnce(&mut AlignedBuffer<T>, usize),
    ) -> Result<Self, LayoutError> {
        let engine = |measure| {
            let Allocation { origin, length } = Allocation::of(measure);
            let too_large =
                Refusal::TooManyBytes { elements: length, element_size: size_of::<T>() };
            let mut buffer = memory::reserve(length).ok_or(too_large)?;
            fill(&mut buffer, length);
            Ok(HeapEngine { buffer: Buffer::Aligned(buffer), origin, hint: Default::default() })
        };
        Self::owning(layout, engine).map_err(|refusal| refusal.of(operation))
    }

    fn collected(
        layout: L,
        operation: &'static str,
        items: impl Iterator<Item = T>,
    ) -> Result<Self, LayoutError> {
        Self::filled(layout, operation, |buffer, length| {
            items.take(length).for_each(|item| buffer.push(item))
        })
    }

    /// Zeros, in the padding too.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let zeros: Owned<f32, _> = Owned::zeros(row_major((2, 3)))?;
    /// assert_eq!(zeros.storage(), [0.0; 6]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the layout overlaps itself or cannot be allocated.
    pub fn zeros(layout: L) -> Result<Self, LayoutError>
    where
        T: Number,
    {
        refuse!(suits::<T, L>(true), "an `Owned` tensor cannot have the layout {}", L::DESCRIPTION);
        Self::filled(layout, "Owned::zeros", memory::set_to_zeros)
    }

    /// `element(coordinate)` at each coordinate, and the default value in gaps and padding.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let table = Owned::from_fn(col_major((2, 2)), |(i, j)| 10 * i + j)?;
    /// assert_eq!(table.storage(), [0, 10, 1, 11]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the layout overlaps itself or cannot be allocated.
    pub fn from_fn(
        layout: L,
        mut element: impl FnMut(CoordinateOf<L>) -> T,
    ) -> Result<Self, LayoutError>
    where
        T: Default,
    {
        refuse!(suits::<T, L>(true), "an `Owned` tensor cannot have the layout {}", L::DESCRIPTION);
        let mut tensor = Self::collected(layout, "Owned::from_fn", iter::repeat_with(T::default))?;
        tensor.indexed_iter_mut().for_each(|(coordinate, place)| *place = element(coordinate));
        Ok(tensor)
    }

    /// Fills the [`storage`](Self::storage) in memory order, taking no more items than it needs.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Owned::from_iter(0.., row_major((2, 3)))?[(1, 0)], 3);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If there are too few items, or the layout overlaps itself or cannot be allocated.
    pub fn from_iter(items: impl IntoIterator<Item = T>, layout: L) -> Result<Self, LayoutError> {
        refuse!(suits::<T, L>(true), "an `Owned` tensor cannot have the layout {}", L::DESCRIPTION);
        Self::collected(layout, "Owned::from_iter", items.into_iter())
    }

    /// Takes `data` as the [`storage`](Self::storage), without a copy. [`from_iter`](Self::from_iter) moves it into
    /// an aligned buffer.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Owned::from_vec(vec![1, 2, 3, 4], col_major((2, 2)))?[(1, 0)], 2);
    /// assert!(Owned::from_vec(vec![1, 2, 3, 4], col_major((3, 3))).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If `data` is not exactly as long as the layout spans, or the layout overlaps itself.
    pub fn from_vec(data: Vec<T>, layout: L) -> Result<Self, LayoutError> {
        refuse!(suits::<T, L>(true), "an `Owned` tensor cannot have the layout {}", L::DESCRIPTION);
        let engine = |measure| {
            let Allocation { origin, length: expected } = Allocation::of(measure);
            if data.len() != expected {
                return Err(Refusal::SizeMismatch { expected, found: data.len() });
            }
            Ok(HeapEngine { buffer: Buffer::Adopted(data), origin, hint: Default::default() })
        };
        Self::owning(layout, engine).map_err(|refusal| refusal.of("Owned::from_vec"))
    }
}

impl<T, L, Memory: Location> Owned<T, L, Memory> {
    /// The [`storage`](Self::storage). A buffer that was a `Vec` is handed back; the elements of any other are moved.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Owned::from_fn(col_major((2, 2)), |(i, j)| 10 * i + j)?.into_vec(), [0, 10, 1, 11]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn into_vec(self) -> Vec<T> {
        match self.into_engine().buffer {
            Buffer::Adopted(data) => data,
            Buffer::Aligned(buffer) => memory::move_to_vec(buffer),
        }
    }
}

impl<E: Engine<Element: Number>, L: Mapping> Tensor<E, L> {
    /// Row-major zeros with this tensor's element type and mode sizes.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let zeros = View::new(&[1.0], layout!((2, 3):(0, 0)))?.zeros_like()?;
    /// assert_eq!(zeros.storage(), [0.0; 6]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If they cannot be allocated.
    pub fn zeros_like(&self) -> Result<Owned<E::Element, Dense<L>>, LayoutError> {
        Owned::zeros(self.layout().dense())
    }
}

impl<T, Memory: Location> Sealed for HeapEngine<T, Memory> {}

impl<T, Memory: Location> Engine for HeapEngine<T, Memory> {
    type Element = T;
    type Location = Memory;

    #[inline(always)]
    fn origin(&self) -> *const T {
        let start = match &self.buffer {
            Buffer::Aligned(buffer) => buffer.as_ptr(),
            Buffer::Adopted(data) => data.as_ptr(),
        };
        start.wrapping_add(self.origin)
    }
    #[inline(always)]
    fn hint(&self) -> Memory::Hint {
        self.hint
    }
    #[inline(always)]
    fn hint_mut(&mut self) -> &mut Memory::Hint {
        &mut self.hint
    }
}

#[diagnostic::do_not_recommend]
impl<T, Memory: Location> EngineMut for HeapEngine<T, Memory> {
    #[inline(always)]
    fn origin_mut(&mut self) -> *mut T {
        let start = match &mut self.buffer {
            Buffer::Aligned(buffer) => buffer.as_mut_ptr(),
            Buffer::Adopted(data) => data.as_mut_ptr(),
        };
        start.wrapping_add(self.origin)
    }
}

#[diagnostic::do_not_recommend]
impl<T, Memory: Location> OwningEngine for HeapEngine<T, Memory> {
    #[inline(always)]
    fn storage(&self) -> &[T] {
        match &self.buffer {
            Buffer::Aligned(buffer) => buffer,
            Buffer::Adopted(data) => data,
        }
    }
    #[inline(always)]
    fn storage_mut(&mut self) -> &mut [T] {
        match &mut self.buffer {
            Buffer::Aligned(buffer) => buffer,
            Buffer::Adopted(data) => data,
        }
    }
    #[inline(always)]
    fn origin_index(&self) -> usize {
        self.origin
    }
}

impl<T, Own: Location> Relocatable for HeapEngine<T, Own> {
    type In<Memory: Location> = HeapEngine<T, Memory>;

    fn relocated<Memory: Location>(self) -> Self::In<Memory> {
        HeapEngine { buffer: self.buffer, origin: self.origin, hint: Default::default() }
    }
}
