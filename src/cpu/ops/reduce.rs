//! The reductions, each in three forms: into an output, into a new tensor, and to a scalar.

use core::marker::PhantomData;

use super::axes::{Axes, Empty, lacks_axis, must_have_axis, of_all, resolve};
use super::shapes::{check_match, differ};
use super::typed::{self, Sink};
use super::{allocate, fallible, or_panic};
use crate::cpu::reduce::extreme::Extreme;
use crate::cpu::reduce::rules::Sum;
use crate::cpu::reduce::spread::Spread;
use crate::layout::Mapping;
use crate::layout::mapping::Addressing;
use crate::layout::verdict::refuse;
use crate::tensor::{Engine, EngineMut, Float, Number, Owned, Tensor};

/// Declares the forms of a reduction. The scalar one has a `try_` form if no elements are refused.
///
/// The example gives its results for `[[1, 4], [3, 2]]`: over axis 0, and over all.
macro_rules! reduction {
    (
        $(#[$documentation:meta])*
        $into:ident / $try_into:ident, $over:ident / $try_over:ident, $all:ident $(/ $try_all:ident)?:
        <T: $Bound:ident>($($option:ident)?) -> $Output:ty = $engine:ident($($rule:expr)?),
        empty $empty:ident, errors $errors:literal,
        example $($value:literal)? => $by_column:literal, $in_all:literal
    ) => {
        fallible! {
            $(#[$documentation])*
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
            /// let mut out = Owned::from_fn(row_major(2), |_| Default::default())?;
            #[doc = concat!("cpu::", stringify!($into), "(&a, 0, ", $($value, ", ",)? "&mut out);")]
            #[doc = concat!("assert_eq!(out.storage(), ", $by_column, ");")]
            /// # Ok::<(), LayoutError>(())
            /// ```
            pub fn $into / $try_into [T: $Bound, X: Axes, A: Mapping, O: Mapping] (
                a: &Tensor<impl Engine<Element = T>, A>,
                axes: X,
                $($option: usize,)?
                out: &mut Tensor<impl EngineMut<Element = $Output>, O>,
            ) -> (),
            errors concat!($errors, ", or the output does not have the reduced shape."),
            checks {
                must_have_axis!(A, X::AXIS);
                refuse!(
                    if !lacks_axis(A::SHAPE, X::AXIS) && differ(X::Reduced::<A>::SHAPE, O::SHAPE),
                    "the result has shape {}, but the output {}", X::Reduced::<A>::SHAPE, O::SHAPE,
                );
            }
            {
                let (layout, targets) = resolve(stringify!($all), a.layout(), axes, Empty::$empty)?;
                check_match(stringify!($all), &layout, out.layout())?;
                typed::$engine(&mut Sink::new(out), a, &targets $(, &$rule)?)
            }
        }

        impl<T: $Bound, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
            fallible! {
                #[doc = concat!("[`", stringify!($into), "`], into a new row-major tensor.")]
                ///
                /// ```
                /// # use tile_algebra::prelude::*;
                /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
                #[doc = concat!("assert_eq!(a.", stringify!($over), "(0", $(", ", $value,)? ").storage(), ", $by_column, ");")]
                /// # Ok::<(), LayoutError>(())
                /// ```
                #[must_use]
                pub fn $over / $try_over [X: Axes] (&self, axes: X $(, $option: usize)?)
                    -> Owned<$Output, X::Reduced<L>>,
                errors concat!($errors, ", or the result cannot be allocated."),
                checks { must_have_axis!(L, X::AXIS); }
                {
                    let (layout, targets) = resolve(stringify!($all), self.layout(), axes, Empty::$empty)?;
                    allocate(stringify!($all), layout, |sink| typed::$engine(sink, self, &targets $(, &$rule)?))
                }
            }

            to_scalar! {
                #[doc = concat!("[`", stringify!($into), "`], over all elements.")]
                ///
                /// ```
                /// # use tile_algebra::prelude::*;
                /// let a = View::new(&[1.0, 4.0, 3.0, 2.0], row_major((2, 2)))?;
                #[doc = concat!("assert_eq!(a.", stringify!($all), "(", $($value,)? "), ", $in_all, ");")]
                /// # Ok::<(), LayoutError>(())
                /// ```
                #[must_use]
                pub fn $all $(/ $try_all)? (&self $(, $option: usize)?) -> $Output,
                {
                    of_all(stringify!($all), self.layout(), Empty::$empty, |sink, targets| {
                        typed::$engine(sink, self, targets $(, &$rule)?)
                    })
                }
            }
        }
    };
}

macro_rules! to_scalar {
    ($(#[$attribute:meta])* pub fn $name:ident $parameters:tt -> $Output:ty, $body:block) => {
        $(#[$attribute])*
        pub fn $name $parameters -> $Output {
            or_panic($body)
        }
    };
    ($(#[$attribute:meta])* pub fn $name:ident / $try_name:ident $parameters:tt -> $Output:ty, $body:block) => {
        fallible! {
            $(#[$attribute])*
            pub fn $name / $try_name [] $parameters -> $Output,
            errors "If the tensor is empty.",
            checks {}
            $body
        }
    };
}

reduction! {
    /// The sum over [`Axes`]. Integers wrap, and the sum of no elements is 0.
    ///
    /// Floats are added in short blocks whose total is kept in `f64`, so a long sum does not drift.
    #[doc(alias = "sum_axis")]
    sum_into / try_sum_into, sum_over / try_sum_over, sum:
    <T: Number>() -> T = reduce(Sum::TOTAL),
    empty Allowed, errors "If there is no such axis",
    example => "[4.0, 6.0]", "10.0"
}

reduction! {
    /// The mean over [`Axes`], summed as in [`sum_into`]. That of no elements is NaN.
    #[doc(alias = "mean_axis")]
    mean_into / try_mean_into, mean_over / try_mean_over, mean:
    <T: Float>() -> T = reduce(Sum::MEAN),
    empty Allowed, errors "If there is no such axis",
    example => "[2.0, 3.0]", "2.5"
}

reduction! {
    /// The variance over [`Axes`]: the squared distances from the mean, summed and divided by
    /// `count - correction`.
    ///
    /// Pass 0 for a population and 1 for a sample. The result is NaN if `count <= correction`. A large
    /// common offset in the data costs no accuracy.
    #[doc(alias = "var_axis")]
    variance_into / try_variance_into, variance_over / try_variance_over, variance:
    <T: Float>(correction) -> T = reduce(Spread::variance(correction)),
    empty Allowed, errors "If there is no such axis",
    example "0" => "[1.0, 1.0]", "1.25"
}

reduction! {
    /// The standard deviation over [`Axes`]: the square root of the [variance](variance_into).
    #[doc(alias = "std_axis")]
    std_into / try_std_into, std_over / try_std_over, std:
    <T: Float>(correction) -> T = reduce(Spread::deviation(correction)),
    empty Allowed, errors "If there is no such axis",
    example "0" => "[1.0, 1.0]", "1.25_f64.sqrt()"
}

reduction! {
    /// The least element over [`Axes`]. It is NaN if any element is, and `-0.0` is less than `0.0`.
    min_into / try_min_into, min_over / try_min_over, min / try_min:
    <T: Number>() -> T = reduce(Extreme::<_, true>(PhantomData)),
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[1.0, 2.0]", "1.0"
}

reduction! {
    /// The greatest element over [`Axes`]. It is NaN if any element is, and `0.0` is greater than `-0.0`.
    max_into / try_max_into, max_over / try_max_over, max / try_max:
    <T: Number>() -> T = reduce(Extreme::<_, false>(PhantomData)),
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[3.0, 4.0]", "4.0"
}

reduction! {
    /// The first index along [`Axes`] that holds the [maximum](max_into), or else the first NaN.
    ///
    /// Over all axes it is a flat index, in which the leftmost mode runs fastest: `a[a.argmax()]` is
    /// `a.max()`.
    argmax_into / try_argmax_into, argmax_over / try_argmax_over, argmax / try_argmax:
    <T: Number>() -> usize = reduce_to_index(),
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[1, 0]", "2"
}
