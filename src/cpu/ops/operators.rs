//! The operators `+`, `-`, `*` and `/`, on tensors by value or by reference, and on scalars.
//!
//! A binary operator broadcasts and allocates a row-major result. An assigning one works in place.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use half::{bf16, f16};

use super::arithmetic::check_divisor;
use super::formulas;
use super::shapes::{common, must_broadcast, must_stretch};
use super::typed::{self, allocate};
use crate::cpu::OperationError;
use crate::cpu::error::or_panic;
use crate::layout::Mapping;
use crate::layout::results::{Broadcast, Dense};
use crate::tensor::element::sealed::Arithmetic;
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

/// The check on the right operand of the operators that accept any.
fn accept<R>(_: &'static str, _: &R) -> Result<(), OperationError> {
    Ok(())
}

macro_rules! operators {
    ($(
        $symbol:literal $name:literal, $combine:ident, $check:ident, $also:literal:
        $Trait:ident $method:ident $try_method:ident, $Assign:ident $assign:ident $try_assign:ident;
    )*) => {$(
        impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
            #[doc = concat!("`self ", $symbol, " other`, but returns an error instead of panicking.")]
            ///
            /// # Errors
            #[doc = concat!("If the shapes do not broadcast together", $also, ", or the result cannot be allocated.")]
            pub fn $try_method<B: Mapping>(
                &self,
                other: &Tensor<impl Engine<Element = T>, B>,
            ) -> Result<Owned<T, Broadcast<L, B>>, OperationError> {
                must_broadcast!(L, B);
                let layout = common($name, self.layout(), other.layout())?;
                $check($name, other)?;
                let formula = formulas::pairwise(T::Working::$combine);
                allocate(layout, |sink| typed::arithmetic($name, sink, (self, other), formula))
            }
        }

        impl<T: Number, E: EngineMut<Element = T>, L: Mapping> Tensor<E, L> {
            #[doc = concat!("`self ", $symbol, "= other`, but returns an error instead of panicking.")]
            ///
            /// # Errors
            #[doc = concat!("If `other` does not broadcast to this shape", $also, ".")]
            pub fn $try_assign<B: Mapping>(
                &mut self,
                other: &Tensor<impl Engine<Element = T>, B>,
            ) -> Result<(), OperationError> {
                must_stretch!(B => L);
                $check($name, other)?;
                typed::update_arithmetic($name, self, (other,), formulas::in_place(T::Working::$combine))
            }
        }

        with_tensor!($Trait $method $try_method, Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $try_method, Tensor<E, L>, &Tensor<F, B>);
        with_tensor!($Trait $method $try_method, &Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $try_method, &Tensor<E, L>, &Tensor<F, B>);
        with_scalar!($Trait $method $name $combine $check, Tensor<E, L>);
        with_scalar!($Trait $method $name $combine $check, &Tensor<E, L>);
        assigning!($Assign $assign $try_assign, Tensor<F, B>);
        assigning!($Assign $assign $try_assign, &Tensor<F, B>);

        impl<T: Number, E: EngineMut<Element = T>, L: Mapping> $Assign<T> for Tensor<E, L> {
            #[track_caller]
            fn $assign(&mut self, scalar: T) {
                or_panic($check($name, &Tensor::scalar(scalar)));
                let formula = formulas::in_place_with(T::Working::$combine, scalar.cast());
                or_panic(typed::update_arithmetic($name, self, (), formula));
            }
        }
    )*};
}

macro_rules! with_tensor {
    ($Trait:ident $method:ident $try_method:ident, $Left:ty, $Right:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for $Left
        {
            type Output = Owned<T, Broadcast<L, B>>;

            #[track_caller]
            fn $method(self, other: $Right) -> Self::Output {
                must_broadcast!(L, B);
                or_panic(self.$try_method(&other))
            }
        }
    };
}

macro_rules! assigning {
    ($Trait:ident $method:ident $try_method:ident, $Right:ty) => {
        impl<T: Number, E: EngineMut<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for Tensor<E, L>
        {
            #[track_caller]
            fn $method(&mut self, other: $Right) {
                must_stretch!(B => L);
                or_panic(self.$try_method(&other));
            }
        }
    };
}

macro_rules! with_scalar {
    ($Trait:ident $method:ident $name:literal $combine:ident $check:ident, $Tensor:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping> $Trait<T> for $Tensor {
            type Output = Owned<T, Dense<L>>;

            #[track_caller]
            fn $method(self, scalar: T) -> Self::Output {
                or_panic($check($name, &Tensor::scalar(scalar)));
                self.computed($name, formulas::with_right(T::Working::$combine, scalar.cast()))
            }
        }

        // The orphan rule asks for each scalar type on the left by name.
        with_scalar!($Trait $method $name $combine $check, $Tensor, f64 f32 f16 bf16 i8 i16 i32 i64 u8 u16 u32 u64);
    };
    ($Trait:ident $method:ident $name:literal $combine:ident $check:ident, $Tensor:ty, $($Scalar:ident)*) => {$(
        impl<E: Engine<Element = $Scalar>, L: Mapping> $Trait<$Tensor> for $Scalar {
            type Output = Owned<$Scalar, Dense<L>>;

            #[track_caller]
            fn $method(self, tensor: $Tensor) -> Self::Output {
                or_panic($check($name, &tensor));
                tensor.computed($name, formulas::with_left(Arithmetic::$combine, self.cast()))
            }
        }
    )*};
}

operators! {
    "+" "add", plus, accept, "": Add add try_add, AddAssign add_assign try_add_assign;
    "-" "subtract", minus, accept, "": Sub sub try_sub, SubAssign sub_assign try_sub_assign;
    "*" "multiply", times, accept, "": Mul mul try_mul, MulAssign mul_assign try_mul_assign;
    "/" "divide", over, check_divisor, ", or an integer divisor holds a zero":
        Div div try_div, DivAssign div_assign try_div_assign;
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Neg for &Tensor<E, L> {
    type Output = Owned<T, Dense<L>>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        self.computed("negate", formulas::negate)
    }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Neg for Tensor<E, L> {
    type Output = Owned<T, Dense<L>>;

    #[track_caller]
    fn neg(self) -> Self::Output {
        -&self
    }
}
