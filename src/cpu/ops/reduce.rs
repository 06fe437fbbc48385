//! Sums and extremes.

use core::marker::PhantomData;

use super::axes::{Axes, Empty, must_have_axis, of_all, resolve};
use super::fallible;
use super::shapes::{check_match, check_stretch, must_match, must_stretch, shape_of};
use super::typed::{self, Sink, allocate};
use crate::cpu::OperationError;
use crate::cpu::error::or_panic;
use crate::cpu::reduce::rules::{Extreme, Sum};
use crate::cpu::reduce::strategy::Targets;
use crate::layout::mapping::Addressing;
use crate::layout::results::RowMajor;
use crate::layout::{IntTuple, Mapping, try_row_major};
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

fallible! {
    /// The sum over [`Axes`]. Integers wrap, and the sum of no elements is 0.
    ///
    /// Floats are added in short blocks whose total is kept in `f64`, so a long sum does not drift.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::sum_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [4.0, 6.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_into / try_sum_into [T: Number, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("sum", a.layout(), axes, Empty::Allowed)?;
        check_match("sum", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Sum::TOTAL)
    }
}

fallible! {
    /// The least element over [`Axes`]. It is NaN if any element is, and `-0.0` is less than `0.0`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::min_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [1.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn min_into / try_min_into [T: Number, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or it is empty, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("min", a.layout(), axes, Empty::Refused)?;
        check_match("min", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Extreme::<_, true>(PhantomData))
    }
}

fallible! {
    /// The greatest element over [`Axes`]. It is NaN if any element is, and `0.0` is greater than `-0.0`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::max_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [3.0, 4.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn max_into / try_max_into [T: Number, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or it is empty, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("max", a.layout(), axes, Empty::Refused)?;
        check_match("max", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Extreme::<_, false>(PhantomData))
    }
}

fallible! {
    /// The first index along [`Axes`] that holds the [maximum](max_into), or else the first NaN.
    ///
    /// Over all axes it is a flat index, in which the leftmost mode runs fastest: `a[a.argmax()]` is
    /// `a.max()`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::from_vec(vec![0; 2], row_major(2))?;
    /// cpu::argmax_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [1, 0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn argmax_into / try_argmax_into [T: Number, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = usize>, O>,
    ) -> (),
    errors "If there is no such axis, or it is empty, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("argmax", a.layout(), axes, Empty::Refused)?;
        check_match("argmax", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce_to_index(sink, a, &targets)
    }
}

fallible! {
    /// Undoes a broadcast: sums `a` over the axes along which the shape of `out` stretches to its own.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 1)))?;
    /// cpu::sum_to_into(&gradient, &mut out);
    /// assert_eq!(out.storage(), [3, 7]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_to_into / try_sum_to_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the output's shape does not broadcast to that of the input.",
    checks { must_stretch!(O => A); }
    {
        let targets = unbroadcast(&shape_of(a.layout()), &shape_of(out.layout()))?;
        typed::reduce(&mut Sink::new(out), a, &targets, &Sum::TOTAL)
    }
}

fallible! {
    /// As [`sum_to_into`], but adds the sums to what `out` holds.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::from_vec(vec![100, 200], row_major(2))?;
    /// cpu::sum_to_accumulate(&gradient, &mut out);
    /// assert_eq!(out.storage(), [104, 206]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_to_accumulate / try_sum_to_accumulate [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the output's shape does not broadcast to that of the input.",
    checks { must_stretch!(O => A); }
    {
        let targets = unbroadcast(&shape_of(a.layout()), &shape_of(out.layout()))?;
        typed::reduce(&mut Sink::updating(out), a, &targets, &Sum::TOTAL)
    }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// [`sum_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.sum_over(0).storage(), [4.0, 6.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn sum_over / try_sum_over [X: Axes] (&self, axes: X) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("sum", self.layout(), axes, Empty::Allowed)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Sum::TOTAL))
        }
    }

    /// [`sum_into`], over all elements.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// assert_eq!(a.sum(), 10.0);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn sum(&self) -> T {
        or_panic(of_all("sum", self.layout(), Empty::Allowed, |sink, targets| {
            typed::reduce(sink, self, targets, &Sum::TOTAL)
        }))
    }

    fallible! {
        /// [`min_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.min_over(0).storage(), [1.0, 2.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn min_over / try_min_over [X: Axes] (&self, axes: X) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or it is empty, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("min", self.layout(), axes, Empty::Refused)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Extreme::<_, true>(PhantomData)))
        }
    }

    fallible! {
        /// [`min_into`], over all elements.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.min(), 1.0);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn min / try_min [] (&self) -> T,
        errors "If the tensor is empty.",
        checks {  }
        {
            of_all("min", self.layout(), Empty::Refused, |sink, targets| {
                typed::reduce(sink, self, targets, &Extreme::<_, true>(PhantomData))
            })
        }
    }

    fallible! {
        /// [`max_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.max_over(0).storage(), [3.0, 4.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn max_over / try_max_over [X: Axes] (&self, axes: X) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or it is empty, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("max", self.layout(), axes, Empty::Refused)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Extreme::<_, false>(PhantomData)))
        }
    }

    fallible! {
        /// [`max_into`], over all elements.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.max(), 4.0);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn max / try_max [] (&self) -> T,
        errors "If the tensor is empty.",
        checks {  }
        {
            of_all("max", self.layout(), Empty::Refused, |sink, targets| {
                typed::reduce(sink, self, targets, &Extreme::<_, false>(PhantomData))
            })
        }
    }

    fallible! {
        /// [`argmax_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.argmax_over(0).storage(), [1, 0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn argmax_over / try_argmax_over [X: Axes] (
            &self,
            axes: X,
        ) -> Owned<usize, X::Reduced<L>>,
        errors "If there is no such axis, or it is empty, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("argmax", self.layout(), axes, Empty::Refused)?;
            allocate(layout, |sink| typed::reduce_to_index(sink, self, &targets))
        }
    }

    fallible! {
        /// [`argmax_into`], over all elements.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.argmax(), 2);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn argmax / try_argmax [] (&self) -> usize,
        errors "If the tensor is empty.",
        checks {  }
        {
            of_all("argmax", self.layout(), Empty::Refused, |sink, targets| {
                typed::reduce_to_index(sink, self, targets)
            })
        }
    }

    fallible! {
        /// [`sum_to_into`], into a new row-major tensor of this shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
        /// assert_eq!(gradient.sum_to((1, 2)).storage(), [4, 6]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn sum_to / try_sum_to [S: IntTuple] (&self, shape: S) -> Owned<T, RowMajor<S>>,
        errors "If the shape does not broadcast to that of the tensor, or cannot be allocated.",
        checks { must_stretch!(RowMajor<S> => L); }
        {
            let layout = try_row_major(shape)?;
            let targets = unbroadcast(&shape_of(self.layout()), &shape_of(&layout))?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Sum::TOTAL))
        }
    }
}

/// The modes of `output` that those of `input` become, unless `output` stretches along them.
fn unbroadcast(input: &[usize], output: &[usize]) -> Result<Targets, OperationError> {
    check_stretch("sum_to", output, input)?;
    let target = |mode: usize| mode.checked_sub(input.len() - output.len());
    Ok((0..input.len()).map(|mode| target(mode).filter(|&at| output[at] == input[mode])).collect())
}
