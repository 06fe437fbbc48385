//! The reductions, each in three forms: into an output, into a new tensor, and to a scalar.

use super::axes::{Axes, must_have_axis, must_reduce_to};
use super::or_panic;
use super::reduction::{Empty, Reduction};
use crate::cpu::OperationError;
use crate::cpu::reduce;
use crate::layout::Mapping;
use crate::layout::fallible::fallible;
use crate::layout::mapping::Addressing;
use crate::tensor::{Engine, EngineMut, Float, Number, Owned, Tensor};

/// A number type that holds every value of `T`, as it converts [`From`] it. [`sum_as_into`] adds `T`s into one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not hold every `{T}`, so it cannot take their sum",
    note = "sum into a wider type, and `cast` the result"
)]
pub trait SumOf<T>: Number + From<T> {}

#[diagnostic::do_not_recommend]
impl<T: Number, U: Number + From<T>> SumOf<T> for U {}

/// Declares the forms of a reduction from a row of the table below. The scalar one has a `try_` form if it can fail.
///
/// The example gives its results for `[[1, 4], [3, 2]]`: over axis 0, and over all.
macro_rules! reduction {
    (
        $(#[$documentation:meta])*
        $into:ident / $try_into:ident, $over:ident / $try_over:ident, $all:ident
        $(/ $try_all:ident failing $all_errors:literal)?:
        <T: $Bound:ident>($($option:ident)?) -> $Output:ty = $run:expr,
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
            errors concat!($errors, ", or the output does not have the reduced shape.") => OperationError,
            checks { must_reduce_to!(A, X => O); }
            { Reduction::new(stringify!($all), a, Empty::$empty, |all| $run(all $(, $option)?)).over_into::<A, X>(axes, out) }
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
                errors concat!($errors, ", or the result cannot be allocated.") => OperationError,
                checks { must_have_axis!(L, X::AXIS); }
                { Reduction::new(stringify!($all), self, Empty::$empty, |all| $run(all $(, $option)?)).over::<L, X, _>(axes) }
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
                $(errors $all_errors,)?
                { Reduction::new(stringify!($all), self, Empty::$empty, |all| $run(all $(, $option)?)).over_all() }
            }
        }
    };
}

macro_rules! to_scalar {
    ($(#[$attribute:meta])* pub fn $name:ident $parameters:tt -> $Output:ty, $body:block) => {
        $(#[$attribute])*
        #[inline]
        pub fn $name $parameters -> $Output {
            or_panic($body)
        }
    };
    ($(#[$attribute:meta])* pub fn $name:ident / $try_name:ident $parameters:tt -> $Output:ty, errors $errors:literal, $body:block) => {
        fallible! {
            $(#[$attribute])*
            pub fn $name / $try_name $parameters -> $Output,
            errors $errors => OperationError,
            $body
        }
    };
}

reduction! {
    /// The sum over [`Axes`]. That of no elements is 0.
    ///
    /// Integers are added exactly, and a total that does not fit is refused: [`sum_as_into`] gives a wider type.
    /// Floats are added in short blocks whose total is kept in `f64`, so a long sum does not drift.
    #[doc(alias = "sum_axis")]
    sum_into / try_sum_into, sum_over / try_sum_over, sum / try_sum failing "If an integer total does not fit.":
    <T: Number>() -> T = reduce::sum::<T, T>,
    empty Allowed, errors "If there is no such axis, an integer total does not fit",
    example => "[4.0, 6.0]", "10.0"
}

fallible! {
    /// [`sum_into`], into a wider type: any that is a [`SumOf`] the input's.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[200_u8, 1, 100, 2], row_major((2, 2)))?;
    /// let mut out = Owned::<u32, _>::zeros(row_major(2))?;
    /// cpu::sum_as_into(&a, 0, &mut out);
    /// assert_eq!(out.storage(), [300, 3]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_as_into / try_sum_as_into [T: Number, U: SumOf<T>, X: Axes, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element = U>, O>,
    ) -> (),
    errors "If there is no such axis, an integer total does not fit, or the output does not have the reduced shape." => OperationError,
    checks { must_reduce_to!(A, X => O); }
    { Reduction::new("sum_as", a, Empty::Allowed, reduce::sum::<T, U>).over_into::<A, X>(axes, out) }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// [`sum_as_into`], into a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[200_u8, 1, 100, 2], row_major((2, 2)))?;
        /// assert_eq!(a.sum_as_over::<u32, _>(0).storage(), [300, 3]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn sum_as_over / try_sum_as_over [U: SumOf<T>, X: Axes] (&self, axes: X) -> Owned<U, X::Reduced<L>>,
        errors "If there is no such axis, an integer total does not fit, or the result cannot be allocated." => OperationError,
        checks { must_have_axis!(L, X::AXIS); }
        { Reduction::new("sum_as", self, Empty::Allowed, reduce::sum::<T, U>).over::<L, X, U>(axes) }
    }

    fallible! {
        /// [`sum_as_into`], over all elements.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[200_u8, 100], row_major(2))?;
        /// assert_eq!(a.sum_as::<u32>(), 300);
        /// assert_eq!(a.try_sum().unwrap_err().to_string(), "sum: a total of 300 does not fit in u8");
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn sum_as / try_sum_as [U: SumOf<T>] (&self) -> U,
        errors "If an integer total does not fit." => OperationError,
        { Reduction::new("sum_as", self, Empty::Allowed, reduce::sum::<T, U>).over_all() }
    }
}

reduction! {
    /// The mean over [`Axes`], summed as in [`sum_into`]. That of no elements is NaN.
    ///
    /// It is finite if the elements are, even where their sum is not. The mean of equal elements is their value.
    #[doc(alias = "mean_axis")]
    mean_into / try_mean_into, mean_over / try_mean_over, mean:
    <T: Float>() -> T = reduce::mean::<T>,
    empty Allowed, errors "If there is no such axis",
    example => "[2.0, 3.0]", "2.5"
}

reduction! {
    /// The variance over [`Axes`]: the squared distances from the mean, summed and divided by
    /// `count - correction`.
    ///
    /// Pass 0 for a population and 1 for a sample. The result is NaN if `count <= correction`. A large
    /// common offset in the data costs no accuracy, and the variance of equal elements is 0.
    #[doc(alias = "var_axis")]
    variance_into / try_variance_into, variance_over / try_variance_over, variance:
    <T: Float>(correction) -> T = reduce::variance::<T>,
    empty Allowed, errors "If there is no such axis",
    example "0" => "[1.0, 1.0]", "1.25"
}

reduction! {
    /// The standard deviation over [`Axes`]: the square root of the [variance](variance_into).
    ///
    /// It is right even where the variance is too large or too small for the type.
    #[doc(alias = "std_axis")]
    std_into / try_std_into, std_over / try_std_over, std:
    <T: Float>(correction) -> T = reduce::std::<T>,
    empty Allowed, errors "If there is no such axis",
    example "0" => "[1.0, 1.0]", "1.25_f64.sqrt()"
}

reduction! {
    /// The least element over [`Axes`]. It is NaN if any element is, and `-0.0` is less than `0.0`.
    min_into / try_min_into, min_over / try_min_over, min / try_min failing "If the tensor is empty.":
    <T: Number>() -> T = reduce::extreme::<T, true>,
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[1.0, 2.0]", "1.0"
}

reduction! {
    /// The greatest element over [`Axes`]. It is NaN if any element is, and `0.0` is greater than `-0.0`.
    max_into / try_max_into, max_over / try_max_over, max / try_max failing "If the tensor is empty.":
    <T: Number>() -> T = reduce::extreme::<T, false>,
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[3.0, 4.0]", "4.0"
}

reduction! {
    /// The first index along [`Axes`] that holds the [minimum](min_into), or else the first NaN.
    ///
    /// Over all axes it is a flat index, in which the leftmost mode runs fastest: `a[a.argmin()]` is
    /// `a.min()`.
    argmin_into / try_argmin_into, argmin_over / try_argmin_over, argmin / try_argmin failing "If the tensor is empty.":
    <T: Number>() -> usize = reduce::arg_extreme::<T, true>,
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[0, 1]", "0"
}

reduction! {
    /// The first index along [`Axes`] that holds the [maximum](max_into), or else the first NaN.
    ///
    /// Over all axes it is a flat index, in which the leftmost mode runs fastest: `a[a.argmax()]` is
    /// `a.max()`.
    argmax_into / try_argmax_into, argmax_over / try_argmax_over, argmax / try_argmax failing "If the tensor is empty.":
    <T: Number>() -> usize = reduce::arg_extreme::<T, false>,
    empty Refused, errors "If there is no such axis, or it is empty",
    example => "[1, 0]", "2"
}
