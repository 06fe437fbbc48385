//! The named elementwise operations.

use super::shapes::must_stretch;
use super::typed::{self, Sink};
use super::{allocate, fallible, formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::element::sealed::Arithmetic;
use crate::tensor::{Engine, EngineMut, Float, Number, Owned, Tensor};

/// Declares operations on two tensors. `$result` is what one makes of the example's.
macro_rules! binary {
    ($(
        $(#[$documentation:meta])*
        $name:ident / $try_name:ident: $operation:literal by $combine:ident $(after $check:ident)?,
        example $result:literal, errors $errors:literal;
    )*) => {$(
        fallible! {
            $(#[$documentation])*
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            /// let a = View::new(&[10, 20, 35, 45], row_major((2, 2)))?;
            /// let row = View::new(&[10, 2], row_major(2))?;
            /// let mut out = a.zeros_like()?;
            #[doc = concat!("cpu::", stringify!($name), "(&a, &row, &mut out);")]
            #[doc = concat!("assert_eq!(out.storage(), ", $result, ");")]
            /// # Ok::<(), LayoutError>(())
            /// ```
            pub fn $name / $try_name [T: Number, A: Mapping, B: Mapping, O: Mapping] (
                a: &Tensor<impl Engine<Element = T>, A>,
                b: &Tensor<impl Engine<Element = T>, B>,
                out: &mut Tensor<impl EngineMut<Element = T>, O>,
            ) -> (),
            errors $errors,
            checks { must_stretch!(A, B => O); }
            {
                $($check($operation, b)?;)?
                let formula = formulas::pairwise(T::Working::$combine);
                typed::arithmetic($operation, &mut Sink::new(out), (a, b), formula)
            }
        }
    )*};
}

binary! {
    /// `out = a + b`, with broadcasting. Integers wrap.
    add_into / try_add_into: "add" by add_wrapping, example "[20, 22, 45, 47]",
    errors "If an input does not broadcast to the shape of the output.";

    /// `out = a - b`, with broadcasting. Integers wrap.
    sub_into / try_sub_into: "sub" by sub_wrapping, example "[0, 18, 25, 43]",
    errors "If an input does not broadcast to the shape of the output.";

    /// `out = a * b`, element by element and with broadcasting. Integers wrap.
    mul_into / try_mul_into: "mul" by mul_wrapping, example "[100, 40, 350, 90]",
    errors "If an input does not broadcast to the shape of the output.";

    /// `out = a / b`, with broadcasting. Integers round towards zero, and `MIN / -1` wraps.
    div_into / try_div_into: "div" by div_wrapping after check_divisor, example "[1, 10, 3, 22]",
    errors "If an input does not broadcast to the shape of the output, or an integer divisor holds a zero.";
}

/// Declares operations on one tensor and perhaps a scalar, each with its allocating method if it
/// names one. `$write` writes the result for `$input` to `$sink`.
macro_rules! unary {
    ($(
        $(#[$documentation:meta])*
        $name:ident / $try_name:ident <T: $Bound:ident> $scalar:tt $(and $method:ident)?,
        example $example:tt,
        |$input:ident, $sink:ident| $write:expr;
    )*) => {$(
        unary!(@into [$(#[$documentation])*] $name $try_name $Bound $scalar $example $input $sink $write);
        $(unary!(@method $method $name $Bound $scalar $example $input $sink $write);)?
    )*};
    (
        @into [$($documentation:tt)*] $name:ident $try_name:ident $Bound:ident ($($scalar:ident)?)
        ($elements:literal $(, $argument:literal)? => $result:literal) $input:ident $sink:ident $write:expr
    ) => {
        fallible! {
            $($documentation)*
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            #[doc = concat!("let a = View::new(&", $elements, ", row_major(2))?;")]
            /// let mut out = a.zeros_like()?;
            #[doc = concat!("cpu::", stringify!($name), "(&a, ", $($argument, ", ",)? "&mut out);")]
            #[doc = concat!("assert_eq!(out.storage(), ", $result, ");")]
            /// # Ok::<(), LayoutError>(())
            /// ```
            pub fn $name / $try_name [T: $Bound, A: Mapping, O: Mapping] (
                $input: &Tensor<impl Engine<Element = T>, A>,
                $($scalar: T,)?
                out: &mut Tensor<impl EngineMut<Element = T>, O>,
            ) -> (),
            errors "If the input does not broadcast to the shape of the output.",
            checks { must_stretch!(A => O); }
            {
                let $sink = &mut Sink::new(out);
                $write
            }
        }
    };
    (
        @method $method:ident $name:ident $Bound:ident ($($scalar:ident)?)
        ($elements:literal $(, $argument:literal)? => $result:literal) $input:ident $sink:ident $write:expr
    ) => {
        impl<T: $Bound, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
            #[doc = concat!("[`", stringify!($name), "`], into a new row-major tensor.")]
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            #[doc = concat!("let a = View::new(&", $elements, ", row_major(2))?;")]
            #[doc = concat!("assert_eq!(a.", stringify!($method), "(", $($argument,)? ").storage(), ", $result, ");")]
            /// # Ok::<(), LayoutError>(())
            /// ```
            ///
            /// # Panics
            /// If the result cannot be allocated.
            #[must_use]
            #[track_caller]
            pub fn $method(&self $(, $scalar: T)?) -> Owned<T, Dense<L>> {
                let $input = self;
                or_panic(allocate(stringify!($method), self.layout().dense(), |$sink| $write))
            }
        }
    };
}

unary! {
    /// `out = -a`. The sign of a zero flips too, and integers wrap.
    neg_into / try_neg_into <T: Number>(),
    example ("[1, -2]" => "[-1, 2]"),
    |a, sink| typed::arithmetic("neg", sink, (a,), formulas::negate);

    /// `out = a * factor`.
    scale_into / try_scale_into <T: Number>(factor),
    example ("[1, -2]", "3" => "[3, -6]"),
    |a, sink| typed::arithmetic("scale", sink, (a,), formulas::with_right(T::Working::mul_wrapping, factor.cast()));

    /// `out = a * a`.
    square_into / try_square_into <T: Number>() and square,
    example ("[3, -2]" => "[9, 4]"),
    |a, sink| typed::arithmetic("square", sink, (a,), formulas::square);

    /// The square root of each element.
    sqrt_into / try_sqrt_into <T: Float>() and sqrt,
    example ("[9.0, 4.0]" => "[3.0, 2.0]"),
    |a, sink| typed::arithmetic("sqrt", sink, (a,), formulas::sqrt);

    /// Each element to the power `exponent`, as [`f32::powf`] computes it.
    pow_into / try_pow_into <T: Float>(exponent) and pow,
    example ("[2.0, 3.0]", "3.0" => "[8.0, 27.0]"),
    |a, sink| typed::arithmetic("pow", sink, (a,), formulas::with_right(formulas::pow, exponent.cast()));

    /// The exponential of each element, within two units in the last place.
    exp_into / try_exp_into <T: Float>() and exp,
    example ("[0.0, f32::NEG_INFINITY]" => "[1.0, 0.0]"),
    |a, sink| typed::exponentials("exp", sink, a);
}

fallible! {
    /// `out = alpha * a + beta * b`, with broadcasting. A weight of zero does not hide a NaN.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, b) = (View::new(&[1, 2], row_major(2))?, View::new(&[3, 4], row_major(2))?);
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::blend_into(10, &a, -1, &b, &mut out);
    /// assert_eq!(out.storage(), [7, 16]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn blend_into / try_blend_into [T: Number, A: Mapping, B: Mapping, O: Mapping] (
        alpha: T,
        a: &Tensor<impl Engine<Element = T>, A>,
        beta: T,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B => O); }
    {
        let formula = formulas::blend(alpha.cast(), beta.cast());
        typed::arithmetic("blend", &mut Sink::new(out), (a, b), formula)
    }
}

fallible! {
    /// `out = a * b + c`, with broadcasting. The product is not rounded.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[2.0, 3.0], row_major(2))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::mul_add_into(&a, &a, &Tensor::scalar(0.5), &mut out);
    /// assert_eq!(out.storage(), [4.5, 9.5]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn mul_add_into / try_mul_add_into [T: Number, A: Mapping, B: Mapping, C: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        c: &Tensor<impl Engine<Element = T>, C>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output.",
    checks { must_stretch!(A, B, C => O); }
    { typed::arithmetic("mul_add", &mut Sink::new(out), (a, b, c), formulas::mul_add) }
}

/// Refuses integer zeros before anything is written.
pub(super) fn check_divisor<T: Number>(
    operation: &'static str,
    divisor: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Result<(), OperationError> {
    let zero = if T::IS_FLOAT { None } else { divisor.iter().position(T::is_zero) };
    zero.map_or(Ok(()), |index| Err(OperationError::DivisionByZero { operation, index }))
}
