//! Means, spreads and softmax.

use super::axes::{Axes, Empty, must_have_axis, of_all, resolve};
use super::fallible;
use super::shapes::{check_axis, check_match, must_match, shape_of};
use super::typed::{self, Sink, allocate};
use crate::cpu::error::or_panic;
use crate::cpu::reduce::rules::Sum;
use crate::cpu::reduce::spread::Spread;
use crate::int::Extent;
use crate::layout::mapping::Addressing;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Engine, EngineMut, Float, Owned, Tensor};

fallible! {
    /// The mean over [`Axes`], summed as in [`sum_into`](super::sum_into). That of no elements is NaN.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::mean_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [2.0, 3.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn mean_into / try_mean_into [T: Float, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("mean", a.layout(), axes, Empty::Allowed)?;
        check_match("mean", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Sum::MEAN)
    }
}

fallible! {
    /// The variance over [`Axes`]: the squared distances from the mean, summed and divided by
    /// `count - correction`.
    ///
    /// Pass 0 for a population and 1 for a sample. The result is NaN if `count <= correction`. A large
    /// common offset in the data costs no accuracy.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::variance_into(&a, 0, 0, &mut out);
    /// assert_eq!(out.storage(), [1.0, 1.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn variance_into / try_variance_into [T: Float, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        correction: usize,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("variance", a.layout(), axes, Empty::Allowed)?;
        check_match("variance", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Spread::variance(correction))
    }
}

fallible! {
    /// The standard deviation over [`Axes`]: the square root of the [variance](variance_into).
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::std_into(&a, 0, 0, &mut out);
    /// assert_eq!(out.storage(), [1.0, 1.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn std_into / try_std_into [T: Float, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        correction: usize,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If there is no such axis, or the output does not have the reduced shape.",
    checks { must_have_axis!(A, X::AXIS); must_match!(X::Reduced<A>, O); }
    {
        let (layout, targets) = resolve("std", a.layout(), axes, Empty::Allowed)?;
        check_match("std", &layout, out.layout())?;
        let sink = &mut Sink::new(out);
        typed::reduce(sink, a, &targets, &Spread::deviation(correction))
    }
}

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
    errors "If there is no such axis, or the shapes differ.",
    checks { must_have_axis!(A, Some(X::KNOWN)); must_match!(A, O); }
    { typed::softmax(&mut Sink::new(out), a, axis.get()) }
}

impl<T: Float, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// [`mean_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.mean_over(0).storage(), [2.0, 3.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn mean_over / try_mean_over [X: Axes] (&self, axes: X) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("mean", self.layout(), axes, Empty::Allowed)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Sum::MEAN))
        }
    }

    /// [`mean_into`], over all elements.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// assert_eq!(a.mean(), 2.5);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn mean(&self) -> T {
        or_panic(of_all("mean", self.layout(), Empty::Allowed, |sink, targets| {
            typed::reduce(sink, self, targets, &Sum::MEAN)
        }))
    }

    fallible! {
        /// [`variance_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.variance_over(0, 0).storage(), [1.0, 1.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn variance_over / try_variance_over [X: Axes] (
            &self,
            axes: X,
            correction: usize,
        ) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("variance", self.layout(), axes, Empty::Allowed)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Spread::variance(correction)))
        }
    }

    /// [`variance_into`], over all elements.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// assert_eq!(a.variance(0), 1.25);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn variance(&self, correction: usize) -> T {
        or_panic(of_all("variance", self.layout(), Empty::Allowed, |sink, targets| {
            typed::reduce(sink, self, targets, &Spread::variance(correction))
        }))
    }

    fallible! {
        /// [`std_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
        /// assert_eq!(a.std_over(0, 0).storage(), [1.0, 1.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn std_over / try_std_over [X: Axes] (
            &self,
            axes: X,
            correction: usize,
        ) -> Owned<T, X::Reduced<L>>,
        errors "If there is no such axis, or the result cannot be allocated.",
        checks { must_have_axis!(L, X::AXIS); }
        {
            let (layout, targets) = resolve("std", self.layout(), axes, Empty::Allowed)?;
            allocate(layout, |sink| typed::reduce(sink, self, &targets, &Spread::deviation(correction)))
        }
    }

    /// [`std_into`], over all elements.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
    /// assert_eq!(a.std(0), 1.25_f64.sqrt());
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn std(&self, correction: usize) -> T {
        or_panic(of_all("std", self.layout(), Empty::Allowed, |sink, targets| {
            typed::reduce(sink, self, targets, &Spread::deviation(correction))
        }))
    }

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
        errors "If there is no such axis, or the result cannot be allocated.",
        checks { must_have_axis!(L, Some(X::KNOWN)); }
        {
            check_axis("softmax", axis.get(), &shape_of(self.layout()))?;
            allocate(self.layout().dense(), |sink| typed::softmax(sink, self, axis.get()))
        }
    }
}
