//! Iterators over a tensor's elements. The leftmost index runs fastest, as in flat indexing.

use super::{
    Engine, EngineMut, Global, Location, Tensor, View, ViewEngine, ViewMut, ViewMutEngine,
    base::Elements,
};
use crate::layout::{Coordinates, Mapping};
use core::{
    fmt::{self, Debug},
    iter::{FusedIterator, Zip},
};

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// The elements `self[0]`, `self[1]` and so on. For a matrix that is column by column, whatever its strides.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// assert!(matrix.iter().eq(&[1, 3, 2, 4]));
    /// assert!(matrix.transpose().iter().eq(&[1, 2, 3, 4]));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline(always)]
    pub fn iter(&self) -> Iter<'_, E::Element, L> {
        self.view().into_iter()
    }

    /// Each coordinate with its element, in the order of [`iter`](Self::iter).
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// assert_eq!(matrix.indexed_iter().nth(1), Some(((1, 0), &3)));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline]
    #[must_use = "iterators are lazy"]
    pub fn indexed_iter(&self) -> Zip<Coordinates<L>, Iter<'_, E::Element, L>> {
        self.layout().coordinates().zip(self.iter())
    }

    /// [`iter`](Self::iter), mutably. Gaps and padding stay untouched.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [1; 5];
    /// ViewMut::new(&mut data, layout!(3:2))?.iter_mut().for_each(|element| *element += 1);
    /// assert_eq!(data, [2, 1, 2, 1, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline(always)]
    pub fn iter_mut(&mut self) -> IterMut<'_, E::Element, L>
    where
        E: EngineMut,
    {
        self.view_mut().into_iter()
    }

    /// [`indexed_iter`](Self::indexed_iter), mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 4];
    /// for ((row, column), element) in ViewMut::new(&mut data, row_major((2, 2)))?.indexed_iter_mut() {
    ///     *element = 10 * row + column;
    /// }
    /// assert_eq!(data, [0, 1, 10, 11]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline]
    #[must_use = "iterators are lazy"]
    pub fn indexed_iter_mut(&mut self) -> Zip<Coordinates<L>, IterMut<'_, E::Element, L>>
    where
        E: EngineMut,
    {
        self.layout().coordinates().zip(self.iter_mut())
    }
}

macro_rules! element_iterator {
    ($(#[$documentation:meta])* $Iter:ident over $View:ident, $Engine:ident, $Bound:ident, $iter:ident, $($mutable:ident)?) => {
        $(#[$documentation])*
        #[must_use = "iterators are lazy"]
        pub struct $Iter<'a, T, L>(Elements<$Engine<'a, T, Global>, L>);

        impl<'a, T, L: Mapping, Memory: Location> IntoIterator for $View<'a, T, L, Memory> {
            type Item = &'a $($mutable)? T;
            type IntoIter = $Iter<'a, T, L>;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                $Iter(self.into_elements())
            }
        }

        impl<'a, E: $Bound, L: Mapping> IntoIterator for &'a $($mutable)? Tensor<E, L> {
            type Item = &'a $($mutable)? E::Element;
            type IntoIter = $Iter<'a, E::Element, L>;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                self.$iter()
            }
        }

        impl<'a, T, L: Mapping> Iterator for $Iter<'a, T, L> {
            type Item = &'a $($mutable)? T;

            #[inline(always)]
            fn next(&mut self) -> Option<Self::Item> {
                self.0.next()
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }

            #[inline(always)]
            fn fold<Total, Add: FnMut(Total, Self::Item) -> Total>(self, start: Total, add: Add) -> Total {
                self.0.fold(start, add)
            }
        }

        impl<T, L: Mapping> ExactSizeIterator for $Iter<'_, T, L> {}
        impl<T, L: Mapping> FusedIterator for $Iter<'_, T, L> {}

        impl<T, L: Mapping> Debug for $Iter<'_, T, L> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($Iter)).field("remaining", &self.len()).finish_non_exhaustive()
            }
        }
    };
}

element_iterator! {
    /// The iterator of [`Tensor::iter`].
    Iter over View, ViewEngine, Engine, iter,
}
element_iterator! {
    /// The iterator of [`Tensor::iter_mut`].
    IterMut over ViewMut, ViewMutEngine, EngineMut, iter_mut, mut
}

impl<T, L: Clone> Clone for Iter<'_, T, L> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
