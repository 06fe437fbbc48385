//! Reaching one element.

use super::{Engine, EngineMut, Tensor};
use crate::layout::{Coordinate, LayoutError, Mapping, fallible::or_panic, locate::must_suit};
use core::ops::{Index, IndexMut};

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// The element at a coordinate, unless that is out of range.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// assert_eq!((matrix.get((1, 0)), matrix.get((0, 2))), (Some(&3), None));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn get<C: Coordinate>(&self, coordinate: C) -> Option<&E::Element> {
        const { must_suit::<C, L>() }
        self.optional(&coordinate)
    }

    /// [`get`](Self::get), mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut row = Array::from_fn(layout!(3:1), |i| i);
    /// assert_eq!(row.get_mut(2), Some(&mut 2));
    /// assert_eq!(row.get_mut(3), None);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[inline(always)]
    pub fn get_mut<C: Coordinate>(&mut self, coordinate: C) -> Option<&mut E::Element>
    where
        E: EngineMut,
    {
        const { must_suit::<C, L>() }
        self.optional_mut(&coordinate)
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
    pub fn swap<A: Coordinate, B: Coordinate>(&mut self, one: A, other: B)
    where
        E: EngineMut,
    {
        const { must_suit::<A, L>() }
        const { must_suit::<B, L>() }
        or_panic(self.exchange(&one, &other), "swap");
    }

    /// [`swap`](Self::swap), returning an error instead of panicking.
    ///
    /// # Errors
    /// If either coordinate is out of range.
    #[inline]
    pub fn try_swap<A: Coordinate, B: Coordinate>(
        &mut self,
        one: A,
        other: B,
    ) -> Result<(), LayoutError>
    where
        E: EngineMut,
    {
        const { must_suit::<A, L>() }
        const { must_suit::<B, L>() }
        self.exchange(&one, &other).map_err(|refusal| refusal.of("swap"))
    }
}

impl<E: Engine, L: Mapping, C: Coordinate> Index<C> for Tensor<E, L> {
    type Output = E::Element;

    #[inline(always)]
    #[track_caller]
    fn index(&self, coordinate: C) -> &E::Element {
        const { must_suit::<C, L>() }
        or_panic(self.element(&coordinate), "indexing")
    }
}

impl<E: EngineMut, L: Mapping, C: Coordinate> IndexMut<C> for Tensor<E, L> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, coordinate: C) -> &mut E::Element {
        const { must_suit::<C, L>() }
        or_panic(self.element_mut(&coordinate), "indexing")
    }
}
