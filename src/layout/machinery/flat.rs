//! Lists of leaves, and their coalescing.

use crate::{
    int::{
        arithmetic::{Add, Int, IsOne, IsSame, Mul, Sub, mul},
        boolean::{And, Not},
    },
    layout::{
        choose::{Choose, IfFlat},
        complement::Dividing,
        compose::Walking,
        inverse::Sharing,
        list::IsNil,
        sorted::Weighing,
        tree::{Leaf, Tree},
    },
    tuple::{Cons, Nil},
};
use typenum::{U0, U1};

pub type Run<Extent, Stride, Rest> = Cons<Leaf<Extent, Stride>, Rest>;

/// A list of leaves. The empty one starts with `1:0`.
pub trait Flat: Tree + Walking + Weighing + Dividing + Sharing {
    type Extent: Int;
    type Stride: Int;
    type Rest: Flat;

    /// The span of offsets, for a list that is not empty.
    type Cosize: Int;
    /// Without leaves of static extent 1, and with neighbours merged where static values prove them contiguous.
    type Coalesced: Flat;

    fn extent(self) -> Self::Extent;
    fn stride(self) -> Self::Stride;
    fn rest(self) -> Self::Rest;
    fn coalesced(self) -> Self::Coalesced;
}

impl Flat for Nil {
    type Extent = U1;
    type Stride = U0;
    type Rest = Nil;

    type Cosize = U1;
    type Coalesced = Nil;

    #[inline(always)]
    fn extent(self) -> U1 {
        U1::BLANK
    }
    #[inline(always)]
    fn stride(self) -> U0 {
        U0::BLANK
    }
    #[inline(always)]
    fn rest(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn coalesced(self) -> Nil {
        Nil
    }
}

impl<S: Int, D: Int, R: Flat> Flat for Run<S, D, R> {
    type Extent = S;
    type Stride = D;
    type Rest = R;

    type Cosize = Add<Mul<Sub<S, U1>, D>, R::Cosize>;
    type Coalesced = Merged<S, D, R::Coalesced>;

    #[inline(always)]
    fn extent(self) -> S {
        self.0.0
    }
    #[inline(always)]
    fn stride(self) -> D {
        self.0.1
    }
    #[inline(always)]
    fn rest(self) -> R {
        self.1
    }
    #[inline(always)]
    fn coalesced(self) -> Self::Coalesced {
        merged(self.extent(), self.stride(), self.1.coalesced())
    }
}

type Continues<S, D, R> = And<Not<IsNil<R>>, IsSame<Mul<D, S>, <R as Flat>::Stride>>;

/// `S:D` put before the coalesced list `R`.
pub type Merged<S, D, R> = IfFlat<
    IsOne<S>,
    R,
    IfFlat<
        Continues<S, D, R>,
        Run<Mul<S, <R as Flat>::Extent>, D, <R as Flat>::Rest>,
        Run<S, D, R>,
    >,
>;
#[inline(always)]
pub fn merged<S: Int, D: Int, R: Flat>(extent: S, stride: D, rest: R) -> Merged<S, D, R> {
    let joined = Cons(Leaf(mul(extent, rest.extent()), stride), rest.rest());
    IsOne::<S>::if_flat(
        rest,
        Continues::<S, D, R>::if_flat(joined, Cons(Leaf(extent, stride), rest)),
    )
}
