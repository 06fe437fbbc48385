//! Static leaves in order of stride, and what complements and inverses read off them.
//!
//! These are types alone. Leaves with run-time values cannot be sorted in types, so their results are computed from
//! [`Leaves`](crate::layout::leaves::Leaves), by the same functions that check static ones.

use crate::{
    int::{
        arithmetic::{Div, Int, IsLess, IsSame, IsZero, Mul},
        boolean::IfInt,
    },
    layout::flat::{Flat, Run},
    tuple::Nil,
};
use core::marker::PhantomData;
use typenum::U1;

pub trait Weighing {
    /// Each leaf with its weight: `Start` times the extents before it.
    type Weighed<Start: Int>: Weighted;
    /// As many leaves, with run-time values.
    type Erased: Flat;
}

impl Weighing for Nil {
    type Weighed<Start: Int> = Nil;
    type Erased = Nil;
}

impl<S: Int, D: Int, R: Flat> Weighing for Run<S, D, R> {
    type Weighed<Start: Int> = Entry<S, D, Start, R::Weighed<Mul<Start, S>>>;
    type Erased = Run<isize, isize, R::Erased>;
}

pub type ByStride<List, FirstWeight> =
    <<List as Weighing>::Weighed<FirstWeight> as Weighted>::Sorted;

pub struct Entry<Extent, Stride, Weight, Rest>(PhantomData<(Extent, Stride, Weight, Rest)>);

/// A list of [`Entry`]s.
pub trait Weighted {
    /// CuTe's exchange sort, which decides the order of ties.
    type Sorted: Weighted;
    type WithSortedTail: Weighted;
    /// The given entry, then this list, after swapping into first place each entry of a smaller stride.
    type Exchanged<S: Int, D: Int, W: Int>: Weighted;
    type WithSecond<S: Int, D: Int, W: Int>: Weighted;

    /// The gap below each leaf, when offsets up to `Covered` are taken.
    type Gaps<Covered: Int>: Flat;
    /// Where the last leaf ends.
    type End<Covered: Int>: Int;
    /// `extent:weight` for each leaf that continues the offsets `0..Covered`.
    type Chain<Covered: Int>: Flat;
    /// A digit from each stride to the next, given the leaf before.
    type Digits<Stride: Int, Weight: Int, Extent: Int>: Flat;
}

impl Weighted for Nil {
    type Sorted = Nil;
    type WithSortedTail = Nil;
    type Exchanged<S: Int, D: Int, W: Int> = Entry<S, D, W, Nil>;
    type WithSecond<S: Int, D: Int, W: Int> = Entry<S, D, W, Nil>;

    type Gaps<Covered: Int> = Nil;
    type End<Covered: Int> = Covered;
    type Chain<Covered: Int> = Nil;
    type Digits<Stride: Int, Weight: Int, Extent: Int> = Run<Extent, Weight, Nil>;
}

type ExchangedOnward<Rest, Swap, S0, D0, W0, S, D, W> = <<Rest as Weighted>::Exchanged<
    IfInt<Swap, S0, S>,
    IfInt<Swap, D0, D>,
    IfInt<Swap, W0, W>,
> as Weighted>::WithSecond<
    IfInt<Swap, S, S0>,
    IfInt<Swap, D, D0>,
    IfInt<Swap, W, W0>,
>;

impl<S0: Int, D0: Int, W0: Int, Rest: Weighted> Weighted for Entry<S0, D0, W0, Rest> {
    type Sorted = <Rest::Exchanged<S0, D0, W0> as Weighted>::WithSortedTail;
    type WithSortedTail = Entry<S0, D0, W0, Rest::Sorted>;
    type Exchanged<S: Int, D: Int, W: Int> =
        ExchangedOnward<Rest, IsLess<D0, D>, S0, D0, W0, S, D, W>;
    type WithSecond<S: Int, D: Int, W: Int> = Entry<S0, D0, W0, Entry<S, D, W, Rest>>;

    type Gaps<Covered: Int> = Run<Div<D0, Covered>, Covered, Rest::Gaps<Mul<S0, D0>>>;
    type End<Covered: Int> = Rest::End<Mul<S0, D0>>;
    type Chain<Covered: Int> = Run<
        IfInt<IsSame<D0, Covered>, S0, U1>,
        W0,
        Rest::Chain<IfInt<IsSame<D0, Covered>, Mul<S0, D0>, Covered>>,
    >;
    type Digits<Stride: Int, Weight: Int, Extent: Int> = Run<
        IfInt<IsZero<D0>, U1, Div<D0, Stride>>,
        Weight,
        Rest::Digits<IfInt<IsZero<D0>, Stride, D0>, IfInt<IsZero<D0>, Weight, W0>, S0>,
    >;
}
