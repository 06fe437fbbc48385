//! Softmax along one axis.

use super::allocate;
use super::axes::must_have_axis;
use super::shapes::{check_axis, check_match, must_match, shape_of};
use crate::cpu::OperationError;
use crate::cpu::softmax::softmax;
use crate::erased::{Erased, ErasedMut};
use crate::int::Extent;
use crate::layout::fallible::fallible;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Engine, EngineMut, Float, Owned, Tensor};

fallible! {
    /// `exp(a - max) / sum` along `axis`, so that each lane along it sums to 1.
    ///
    /// Large scores do not overflow, and one of minus infinity gives exactly 0. A lane is all NaN if it
    /// holds a NaN or plus infinity, or nothing but minus infinity.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let scores = View::new(&[1000.0, 1000.0, 0.0, f32::NEG_INFINITY], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::softmax_into(&scores, 1, &mut out);
    /// assert_eq!(out.storage(), [0.5, 0.5, 1.0, 0.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn softmax_into / try_softmax_into [T: Float, X: Extent, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axis: X,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or the shapes differ." => OperationError,
    checks { must_have_axis!(A, Some(X::KNOWN)); must_match!(A, O); }
    {
        check_axis("softmax", axis.get(), &shape_of(a.layout()))?;
        check_match("softmax", a.layout(), out.layout())?;
        softmax::<T>(&mut ErasedMut::new(out), &Erased::new(a), axis.get());
        Ok(())
    }
}

impl<T: Float, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// [`softmax_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let scores = View::new(&[1000.0, 1000.0, 0.0, f32::NEG_INFINITY], row_major((2, 2)))?;
        /// assert_eq!(scores.softmax(1).storage(), [0.5, 0.5, 1.0, 0.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn softmax / try_softmax [X: Extent] (&self, axis: X) -> Owned<T, Dense<L>>,
        errors "If there is no such axis, or the result cannot be allocated." => OperationError,
        checks { must_have_axis!(L, Some(X::KNOWN)); }
        {
            check_axis("softmax", axis.get(), &shape_of(self.layout()))?;
            allocate("softmax", self.layout().dense(), |sink| {
                softmax::<T>(&mut sink.erased(), &Erased::new(self), axis.get());
                Ok(())
            })
        }
    }
}
