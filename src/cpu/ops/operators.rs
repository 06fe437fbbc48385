//! The operators `+`, `-`, `*` and `/`, on tensors by value or by reference, and on scalars.
//!
//! A binary operator broadcasts and allocates a row-major result. An assigning one works in place.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use half::{bf16, f16};

use super::binary::{Addition, Division, Multiplication, Operator, Subtraction};
use super::shapes::{must_broadcast, must_stretch};
use super::{formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::Mapping;
use crate::layout::results::{Broadcast, Dense};
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

/// The table of impls, each of which forwards to an [`Operator`]. `$result` is what the operator makes of `[6, 8]` and 2.
macro_rules! operators {
    ($(
        $symbol:literal $Operator:ident $result:literal $also:literal:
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
                $Operator::allocate(self, other)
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
                $Operator::update(self, other)
            }
        }

        with_tensor!($Trait $method $Operator, Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $Operator, Tensor<E, L>, &Tensor<F, B>);
        with_tensor!($Trait $method $Operator, &Tensor<E, L>, Tensor<F, B>);
        with_tensor!($Trait $method $Operator, &Tensor<E, L>, &Tensor<F, B>);
        with_scalar!($Trait $method $Operator, Tensor<E, L>);
        with_scalar!($Trait $method $Operator, &Tensor<E, L>);
        assigning!($Assign $assign $Operator, Tensor<F, B>);
        assigning!($Assign $assign $Operator, &Tensor<F, B>);

        impl<T: Number, E: EngineMut<Element = T>, L: Mapping> $Assign<T> for Tensor<E, L> {
            #[track_caller]
            fn $assign(&mut self, scalar: T) {
                $Operator::update_by_scalar(self, scalar);
            }
        }
    )*};
}

macro_rules! with_tensor {
    ($Trait:ident $method:ident $Operator:ident, $Left:ty, $Right:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for $Left
        {
            type Output = Owned<T, Broadcast<L, B>>;

            #[track_caller]
            fn $method(self, other: $Right) -> Self::Output {
                must_broadcast!(L, B);
                or_panic($Operator::allocate(&self, &other))
            }
        }
    };
}

macro_rules! assigning {
    ($Trait:ident $assign:ident $Operator:ident, $Right:ty) => {
        impl<T: Number, E: EngineMut<Element = T>, L: Mapping, F: Engine<Element = T>, B: Mapping>
            $Trait<$Right> for Tensor<E, L>
        {
            #[track_caller]
            fn $assign(&mut self, other: $Right) {
                must_stretch!(B => L);
                or_panic($Operator::update(self, &other));
            }
        }
    };
}

macro_rules! with_scalar {
    ($Trait:ident $method:ident $Operator:ident, $Tensor:ty) => {
        impl<T: Number, E: Engine<Element = T>, L: Mapping> $Trait<T> for $Tensor {
            type Output = Owned<T, Dense<L>>;

            #[track_caller]
            fn $method(self, scalar: T) -> Self::Output {
                $Operator::scalar_on_right(&self, scalar)
            }
        }

        // The orphan rule asks for each scalar type on the left by name.
        with_scalar!($Trait $method $Operator, $Tensor, f64 f32 f16 bf16 i8 i16 i32 i64 u8 u16 u32 u64);
    };
    ($Trait:ident $method:ident $Operator:ident, $Tensor:ty, $($Scalar:ident)*) => {$(
        impl<E: Engine<Element = $Scalar>, L: Mapping> $Trait<$Tensor> for $Scalar {
            type Output = Owned<$Scalar, Dense<L>>;

            #[track_caller]
            fn $method(self, tensor: $Tensor) -> Self::Output {
                $Operator::scalar_on_left(self, &tensor)
            }
        }
    )*};
}

operators! {
    "+" Addition "[8, 10]" "": Add add try_add, AddAssign add_assign try_add_assign;
    "-" Subtraction "[4, 6]" "": Sub sub try_sub, SubAssign sub_assign try_sub_assign;
    "*" Multiplication "[12, 16]" "": Mul mul try_mul, MulAssign mul_assign try_mul_assign;
    "/" Division "[3, 4]" ", or an integer divisor holds a zero":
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
