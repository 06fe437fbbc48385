//! The operators `+`, `-`, `*` and `/`, on tensors by value or by reference, and on scalars.
//!
//! A binary operator broadcasts and allocates a row-major result. An assigning one works in place.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use half::{bf16, f16};

use super::arithmetic::check_divisor;
use super::shapes::{common, must_broadcast, must_stretch};
use super::typed;
use super::{allocate, formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::results::{Broadcast, Dense};
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::element::sealed::Arithmetic;
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

/// The check on the right operand of the operators that accept any.
fn accept<R>(_: &'static str, _: &R) -> Result<(), OperationError> {
    Ok(())
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// A new row-major tensor of `formula` at each element, computed in the working type.
    #[track_caller]
    fn computed(
        &self,
        operation: &'static str,
        formula: impl Fn((T::Working,)) -> T::Working + Sync,
    ) -> Owned<T, Dense<L>> {
        or_panic(allocate(operation, self.layout().dense(), |sink| {
            typed::arithmetic(operation, sink, (self,), formula)
        }))
    }
}

/// The allocating form of a binary operator. Its callers make the static check, each in its own body.
#[inline]
fn combined<T: Number, A: Mapping, B: Mapping>(
    operation: &'static str,
    left: &Tensor<impl Engine<Element = T>, A>,
    right: &Tensor<impl Engine<Element = T>, B>,
    combine: impl Fn(T::Working, T::Working) -> T::Working + Sync,
) -> Result<Owned<T, Broadcast<A, B>>, OperationError> {
    let (layout, formula) =
        (common(operation, left.layout(), right.layout())?, formulas::pairwise(combine));
    allocate(operation, layout, |sink| typed::arithmetic(operation, sink, (left, right), formula))
}

/// The assigning form of a binary operator.
#[inline]
fn updated<T: Number>(
    operation: &'static str,
    left: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    right: &Tensor<impl Engine<Element = T>, impl Mapping>,
    combine: impl Fn(T::Working, T::Working) -> T::Working + Sync,
) -> Result<(), OperationError> {
    typed::update_arithmetic(operation, left, (right,), formulas::in_place(combine))
}

/// `$result` is what the operator makes of `[6, 8]` and 2.
macro_rules! operators {
    ($(
        $symbol:literal $combine:ident $result:literal, $check:ident $also:literal:
        $Trait:ident $method:ident $try_method:ident, $Assign:ident $assign:ident $try_assign:ident;
    )*) => {$(
        impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
            #[doc = concat!("`self ", $symbol, " other`, returning an error instead of panicking.")]
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            /// let a = View::new(&[6, 8], row_major(2))?;
            #[doc = concat!("assert_eq!(a.", stringify!($try_method), "(&Tensor::scalar(2))?.storage(), ", $result, ");")]
            /// # Ok::<(), OperationError>(())
            /// ```
            ///
            /// # Errors
            #[doc = concat!("If the shapes do not broadcast together", $also, ", or the result cannot be allocated.")]
            pub fn $try_method<B: Mapping>(
                &self,
                other: &Tensor<impl Engine<Element = T>, B>,
            ) -> Result<Owned<T, Broadcast<L, B>>, OperationError> {
                must_broadcast!(L, B);
                $check(stringify!($method), other)?;
                combined(stringify!($method), self, other, T::Working::$combine)
            }
        }

        impl<T: Number, E: EngineMut<Element = T>, L: Mapping> Tensor<E, L> {
            #[doc = concat!("`self ", $symbol, "= other`, returning an error instead of panicking.")]
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            /// let mut a = Owned::from_vec(vec![6, 8], row_major(2))?;
            #[doc = concat!("a.", stringify!($try_assign), "(&Tensor::scalar(2))?;")]
            #[doc = concat!("assert_eq!(a.storage(), ", $result, ");")]
            /// # Ok::<(), OperationError>(())
            /// ```
            ///
            /// # Errors
            #[doc = concat!("If `other` does not broadcast to this shape", $also, ".")]
            pub fn $try_assign<B: Mapping>(
                &mut self,
                other: &Tensor<impl Engine<Element = T>, B>,
            ) -> Result<(), OperationError> {
                must_stretch!(B => L);
                $check(stringify!($method), other)?;
                updated(stringify!($method), self, other, T::Working::$combine)
            }
        }

        with_tensor!($Trait $method $combine $check, Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $combine $check, Tensor<E, L>, &Tensor<F, B>);
        with_tensor!($Trait $method $combine $check, &Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $combine $check, &Tensor<E, L>, &Tensor<F, B>);
        with_scalar!($Trait $method $combine $check, Tensor<E, L>);
        with_scalar!($Trait $method $combine $check, &Tensor<E, L>);
        assigning!($Assign $assign $method $combine $check, Tensor<F, B>);
        assigning!($Assign $assign $method $combine $check, &Tensor<F, B>);

        impl<T: Number, E: EngineMut<Element = T>, L: Mapping> $Assign<T> for Tensor<E, L> {
            #[track_caller]
            fn $assign(&mut self, scalar: T) {
                or_panic($check(stringify!($method), &Tensor::scalar(scalar)));
                let formula = formulas::in_place_with(T::Working::$combine, scalar.cast());
                or_panic(typed::update_arithmetic(stringify!($method), self, (), formula));
            }
        }
    )*};
}

macro_rules! with_tensor {
    ($Trait:ident $method:ident $combine:ident $check:ident, $Left:ty, $Right:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for $Left
        {
            type Output = Owned<T, Broadcast<L, B>>;

            #[track_caller]
            fn $method(self, other: $Right) -> Self::Output {
                must_broadcast!(L, B);
                or_panic($check(stringify!($method), &other));
                or_panic(combined(stringify!($method), &self, &other, T::Working::$combine))
            }
        }
    };
}

macro_rules! assigning {
    ($Trait:ident $assign:ident $method:ident $combine:ident $check:ident, $Right:ty) => {
        impl<T: Number, E: EngineMut<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for Tensor<E, L>
        {
            #[track_caller]
            fn $assign(&mut self, other: $Right) {
                must_stretch!(B => L);
                or_panic($check(stringify!($method), &other));
                or_panic(updated(stringify!($method), self, &other, T::Working::$combine));
            }
        }
    };
}

macro_rules! with_scalar {
    ($Trait:ident $method:ident $combine:ident $check:ident, $Tensor:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping> $Trait<T> for $Tensor {
            type Output = Owned<T, Dense<L>>;

            #[track_caller]
            fn $method(self, scalar: T) -> Self::Output {
                or_panic($check(stringify!($method), &Tensor::scalar(scalar)));
                self.computed(stringify!($method), formulas::with_right(T::Working::$combine, scalar.cast()))
            }
        }

        // The orphan rule asks for each scalar type on the left by name.
        with_scalar!($Trait $method $combine $check, $Tensor, f64 f32 f16 bf16 i8 i16 i32 i64 u8 u16 u32 u64);
    };
    ($Trait:ident $method:ident $combine:ident $check:ident, $Tensor:ty, $($Scalar:ident)*) => {$(
        impl<E: Engine<Element = $Scalar>, L: Mapping> $Trait<$Tensor> for $Scalar {
            type Output = Owned<$Scalar, Dense<L>>;

            #[track_caller]
            fn $method(self, tensor: $Tensor) -> Self::Output {
                or_panic($check(stringify!($method), &tensor));
                tensor.computed(stringify!($method), formulas::with_left(Arithmetic::$combine, self.cast()))
            }
        }
    )*};
}

operators! {
    "+" add_wrapping "[8, 10]", accept "": Add add try_add, AddAssign add_assign try_add_assign;
    "-" sub_wrapping "[4, 6]", accept "": Sub sub try_sub, SubAssign sub_assign try_sub_assign;
    "*" mul_wrapping "[12, 16]", accept "": Mul mul try_mul, MulAssign mul_assign try_mul_assign;
    "/" div_wrapping "[3, 4]", check_divisor ", or an integer divisor holds a zero":
        Div div try_div, DivAssign div_assign try_div_assign;
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Neg for &Tensor<E, L> {
    type Output = Owned<T, Dense<L>>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        self.computed("neg", formulas::negate)
    }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Neg for Tensor<E, L> {
    type Output = Owned<T, Dense<L>>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        -&self
    }
}
