//! Tensors that borrow their elements where they can, and copy them where they must.
#![allow(unsafe_code)]

use core::fmt;

use super::shapes::shape_of;
use super::typed;
use super::{CopyElement, allocate, or_panic};
use crate::cpu::OperationError;
use crate::erased::Axes;
use crate::int::natural::Natural;
use crate::layout::computed::computed;
use crate::layout::fallible::fallible;
use crate::layout::form::{ShapeTree, outline};
use crate::layout::list::{AsList, Fold, mode_fold};
use crate::layout::measure::measured;
use crate::layout::modes::is_flat;
use crate::layout::results::{Dense, RowMajor};
use crate::layout::sealed::TRUSTED;
use crate::layout::tree::{LayoutOf, Leaf, Tree};
use crate::layout::verdict::refuse;
use crate::layout::{IntTuple, Mapping, ResultLayouts, try_row_major};
use crate::tensor::engine::HintOf;
use crate::tensor::engine::sealed::Sealed;
use crate::tensor::{Engine, Global, HeapEngine, Owned, Tensor, ViewEngine};
use crate::tuple::Cons;

/// A read-only tensor that is either a view of another, or a copy of it.
///
/// Call [`view`](Tensor::view) on it to slice or tile it.
pub type CowTensor<'a, T, L> = Tensor<CowEngine<'a, T>, L>;

/// The engine of a [`CowTensor`].
#[derive(Clone)]
pub struct CowEngine<'a, T>(Holder<'a, T>);

#[derive(Clone)]
enum Holder<'a, T> {
    Borrowed(ViewEngine<'a, T, Global>),
    Copied(HeapEngine<T, Global>),
}

impl<T> fmt::Debug for CowEngine<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_borrowed = matches!(self.0, Holder::Borrowed(_));
        f.debug_struct("CowEngine").field("is_borrowed", &is_borrowed).finish_non_exhaustive()
    }
}

impl<T> Sealed for CowEngine<'_, T> {}

impl<T> Engine for CowEngine<'_, T> {
    type Element = T;
    type Location = Global;

    #[inline]
    fn origin(&self) -> *const T {
        match &self.0 {
            Holder::Borrowed(engine) => engine.origin(),
            Holder::Copied(engine) => engine.origin(),
        }
    }

    fn hint(&self) -> HintOf<Self> {
        match &self.0 {
            Holder::Borrowed(engine) => engine.hint(),
            Holder::Copied(engine) => engine.hint(),
        }
    }

    fn hint_mut(&mut self) -> &mut HintOf<Self> {
        match &mut self.0 {
            Holder::Borrowed(engine) => engine.hint_mut(),
            Holder::Copied(engine) => engine.hint_mut(),
        }
    }
}

impl<'a, T, L: Mapping> CowTensor<'a, T, L> {
    /// # Safety
    /// `layout` reaches only elements of `tensor`.
    unsafe fn borrowing(
        tensor: &'a Tensor<impl Engine<Element = T>, impl Mapping>,
        layout: L,
    ) -> Self {
        let engine =
            CowEngine(Holder::Borrowed(ViewEngine::new(tensor.as_ptr(), Default::default())));
        // SAFETY: the caller's promise, and the elements stay borrowed.
        unsafe { Self::from_parts(engine, layout) }
    }

    /// # Safety
    /// `layout` reaches only elements of `tensor`.
    unsafe fn owning(tensor: Owned<T, impl Mapping>, layout: L) -> Self {
        // SAFETY: the caller's promise, and the engine owns the elements.
        unsafe { Self::from_parts(CowEngine(Holder::Copied(tensor.into_engine())), layout) }
    }

    /// Whether this is a view, so that nothing was copied.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert!(View::new(&[1, 2, 3, 4], row_major(4))?.to_shape((2, 2)).is_borrowed());
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn is_borrowed(&self) -> bool {
        matches!(self.engine().0, Holder::Borrowed(_))
    }
}

impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// A row-major copy that owns its elements.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[1, 2, 3, 4], col_major((2, 2)))?.to_dense().storage(), [1, 3, 2, 4]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If the result cannot be allocated.
    #[must_use]
    #[track_caller]
    #[doc(alias = "to_owned")]
    pub fn to_dense(&self) -> Owned<T, Dense<L>> {
        or_panic(allocate("to_dense", self.layout().dense(), |sink| {
            typed::copy("to_dense", sink, self)
        }))
    }

    /// The same elements in row-major order: borrowed if they already [are](Mapping::is_row_major),
    /// else copied.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// assert!(a.to_contiguous().is_borrowed());
    /// assert!(!a.transpose().to_contiguous().is_borrowed());
    /// assert_eq!(a.transpose().to_contiguous().as_slice(), Some(&[1, 3, 2, 4][..]));
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If a copy cannot be allocated.
    #[must_use]
    #[track_caller]
    #[doc(alias = "as_standard_layout")]
    pub fn to_contiguous(&self) -> CowTensor<'_, T, Dense<L>> {
        let dense = self.layout().dense();
        // SAFETY: a row-major tensor has the offsets of the dense layout of its shape.
        unsafe {
            match self.layout().is_row_major() {
                true => CowTensor::borrowing(self, dense),
                false => CowTensor::owning(self.to_dense(), dense),
            }
        }
    }

    fallible! {
        /// The same elements under a flat `shape`, read in row-major order as in NumPy: a view if
        /// any strides give one, else a row-major copy.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let padded = View::new(&[1, 2, 3, 4, 0, 5, 6, 7, 8], layout!((2, 4):(5, 1)))?;
        /// assert!(padded.to_shape((2, 2, 2)).is_borrowed());
        /// assert!(!padded.to_shape(8).is_borrowed());
        /// assert_eq!(padded.to_shape((4, 2))[(2, 1)], 6);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn to_shape / try_to_shape [S: IntTuple] (&self, shape: S) -> CowTensor<'_, T, Strided<S>>,
        errors "If the shape has another size, or a copy cannot be allocated." => OperationError,
        checks {
            refuse!(is_flat(outline::<S>()), "cannot reshape to {}", outline::<S>());
            refuse!(
                if matches!((L::SHAPE.size(), outline::<S>().size()), (Some(a), Some(b)) if a != b),
                "cannot reshape {} to {}: the sizes differ", L::SHAPE, outline::<S>(),
            );
        }
        { self.view_or_copy::<S>(&try_row_major(shape).map_err(|error| error.reason().of("to_shape"))?) }
    }

    fn view_or_copy<S: IntTuple>(
        &self,
        dense: &RowMajor<S>,
    ) -> Result<CowTensor<'_, T, Strided<S>>, OperationError> {
        let shape = shape_of(dense);
        if dense.size() != self.size() {
            let (from, to) = (shape_of(self.layout()).to_vec(), shape.to_vec());
            return Err(OperationError::SizeMismatch { operation: "to_shape", from, to });
        }
        let layout = |strides: &[isize]| {
            let mut leaves =
                shape.iter().zip(strides).map(|(&size, &stride)| (size as isize, stride));
            let tree =
                StridedTree::<S>::from_leaves(&mut || leaves.next().expect("a leaf for each mode"));
            measured(tree)
                .map(|tree| tree.layout(TRUSTED))
                .map_err(|refusal| refusal.of("to_shape"))
        };
        if let Some(strides) = Axes::of(self.layout()).strides_as(&shape) {
            // SAFETY: these strides visit the elements of `self`.
            return Ok(unsafe { CowTensor::borrowing(self, layout(&strides)?) });
        }
        let copy = allocate("to_shape", self.layout().dense(), |sink| {
            typed::copy("to_shape", sink, self)
        })?;
        let strides = Axes::of(copy.layout()).strides_as(&shape);
        let layout = layout(&strides.expect("a row-major tensor has a view of every shape"))?;
        // SAFETY: these strides visit the elements of `copy`.
        Ok(unsafe { CowTensor::owning(copy, layout) })
    }
}

computed! {
    /// The layout of [`Tensor::to_shape`]: the flat shape `S`, with run-time strides.
    pub type Strided<S> = LayoutOf<StridedTree<S>>;
}

type StridedTree<S> = Fold<AsList<ShapeTree<S>>, AnyStride>;

#[derive(Clone, Copy)]
pub struct AnyStride;
mode_fold!(impl for AnyStride, <At, Mode, Other, Rest> -> Cons<Leaf<Mode::Size, isize>, Rest>);
