//! The four arithmetic operators, in each form that they take. The callers make the static checks of shapes.

use super::shapes::common;
use super::typed::{self, Sink};
use super::{allocate, formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::Mapping;
use crate::layout::results::{Broadcast, Dense};
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

pub trait Operator {
    const NAME: &str;
    const DIVIDES: bool = false;

    fn apply<T: Number>(a: T, b: T) -> T;

    /// Refuses a divisor with an integer zero, before anything is written.
    #[inline]
    fn check<T: Number>(
        right: &Tensor<impl Engine<Element = T>, impl Mapping>,
    ) -> Result<(), OperationError> {
        let zero = if const { Self::DIVIDES && !T::IS_FLOAT } {
            right.iter().position(T::is_zero)
        } else {
            None
        };
        zero.map_or(Ok(()), |index| {
            Err(OperationError::DivisionByZero { operation: Self::NAME, index })
        })
    }

    #[inline]
    fn write<T: Number>(
        left: &Tensor<impl Engine<Element = T>, impl Mapping>,
        right: &Tensor<impl Engine<Element = T>, impl Mapping>,
        out: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    ) -> Result<(), OperationError> {
        Self::check(right)?;
        typed::arithmetic(
            Self::NAME,
            &mut Sink::new(out),
            (left, right),
            formulas::pairwise(Self::apply),
        )
    }

    #[inline]
    fn allocate<T: Number, A: Mapping, B: Mapping>(
        left: &Tensor<impl Engine<Element = T>, A>,
        right: &Tensor<impl Engine<Element = T>, B>,
    ) -> Result<Owned<T, Broadcast<A, B>>, OperationError> {
        Self::check(right)?;
        allocate(Self::NAME, common(Self::NAME, left.layout(), right.layout())?, |sink| {
            typed::arithmetic(Self::NAME, sink, (left, right), formulas::pairwise(Self::apply))
        })
    }

    #[inline]
    fn update<T: Number>(
        left: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
        right: &Tensor<impl Engine<Element = T>, impl Mapping>,
    ) -> Result<(), OperationError> {
        Self::check(right)?;
        typed::update_arithmetic(Self::NAME, left, (right,), formulas::in_place(Self::apply))
    }

    #[track_caller]
    fn update_by_scalar<T: Number>(
        left: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
        right: T,
    ) {
        or_panic(Self::check(&Tensor::scalar(right)));
        or_panic(typed::update_arithmetic(
            Self::NAME,
            left,
            (),
            formulas::in_place_with(Self::apply, right.cast()),
        ));
    }

    #[track_caller]
    fn scalar_on_right<T: Number, L: Mapping>(
        left: &Tensor<impl Engine<Element = T>, L>,
        right: T,
    ) -> Owned<T, Dense<L>> {
        or_panic(Self::check(&Tensor::scalar(right)));
        left.computed(Self::NAME, formulas::with_right(Self::apply, right.cast()))
    }

    #[track_caller]
    fn scalar_on_left<T: Number, L: Mapping>(
        left: T,
        right: &Tensor<impl Engine<Element = T>, L>,
    ) -> Owned<T, Dense<L>> {
        or_panic(Self::check(right));
        right.computed(Self::NAME, formulas::with_left(Self::apply, left.cast()))
    }
}

pub struct Addition;

impl Operator for Addition {
    const NAME: &str = "add";

    #[inline(always)]
    fn apply<T: Number>(a: T, b: T) -> T {
        a.add_wrapping(b)
    }
}

pub struct Subtraction;

impl Operator for Subtraction {
    const NAME: &str = "sub";

    #[inline(always)]
    fn apply<T: Number>(a: T, b: T) -> T {
        a.sub_wrapping(b)
    }
}

pub struct Multiplication;

impl Operator for Multiplication {
    const NAME: &str = "mul";

    #[inline(always)]
    fn apply<T: Number>(a: T, b: T) -> T {
        a.mul_wrapping(b)
    }
}

pub struct Division;

impl Operator for Division {
    const NAME: &str = "div";
    const DIVIDES: bool = true;

    #[inline(always)]
    fn apply<T: Number>(a: T, b: T) -> T {
        a.div_wrapping(b)
    }
}
