//! Applying an operation mode by mode, as a tiler directs.

use crate::{
    int::arithmetic::Int,
    layout::{
        Refusal,
        arranged::Arranged,
        choose::{Choose, IfTiling},
        form::{Drops, Form, Whole},
        list::{Pair, Second, pair},
        reach::Reaching,
        tree::{Head, Tree, UNIT, Unit},
        verdict::Verdict,
    },
    tuple::{Cons, Keep, Nil, Number},
};
use core::marker::PhantomData;

/// What the types alone decide about an operation.
pub trait Law {
    const VERDICT: Verdict;
}

/// An operation on a tree `A` and one layout `B`. `Owner` is the layout or view that `A` is part of.
pub trait TilerOp {
    /// The layout that an integer stands for.
    type Integer<I: Int>: Tree;
    type Output<A: Tree, B: Tree>: Tree;
    /// What becomes of the modes past the end of a tuple.
    type Further<A: Tree>: Tree;
    type Law<A: Tree, B: Tree, Owner: Arranged>: Law;

    fn integer<I: Int>(integer: I) -> Self::Integer<I>;
    /// Checks whatever `Law` left undecided.
    fn apply<A: Tree, B: Tree, Owner: Arranged>(a: A, b: B) -> Result<Self::Output<A, B>, Refusal>;
    fn further<A: Tree>(a: A) -> Self::Further<A>;
}

/// The form of a [`Tiler`](crate::layout::Tiler).
pub trait Tiling: Form + Reaching {
    type Applied<Op: TilerOp, A: Tree>: Tree;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged>: Law;
    /// Regroups a result that has a pair for each entry into a pair of the firsts and the seconds.
    type Unzipped<Pairs: Tree>: Tree;
    /// This tuple without the entries where `Projection` holds `..`.
    type Projected<Projection: Form>: Tiling;

    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(
        self,
        a: A,
    ) -> Result<Self::Applied<Op, A>, Refusal>;
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Self::Unzipped<Pairs>;
    fn projected<Projection: Form>(self) -> Self::Projected<Projection>;
}

impl<B: Tree> Tiling for Whole<B> {
    type Applied<Op: TilerOp, A: Tree> = Op::Output<A, B>;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged> = Op::Law<A, B, Owner>;
    type Unzipped<Pairs: Tree> = Pairs;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(
        self,
        a: A,
    ) -> Result<Op::Output<A, B>, Refusal> {
        Op::apply::<_, _, Owner>(a, self.0)
    }
    #[inline(always)]
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Pairs {
        pairs
    }
}

impl<I: Int> Tiling for Number<I> {
    type Applied<Op: TilerOp, A: Tree> = Op::Output<A, Op::Integer<I>>;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged> = Op::Law<A, Op::Integer<I>, Owner>;
    type Unzipped<Pairs: Tree> = Pairs;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(
        self,
        a: A,
    ) -> Result<Self::Applied<Op, A>, Refusal> {
        Op::apply::<_, _, Owner>(a, crate::layout::measure::measured(Op::integer(self.0))?)
    }
    #[inline(always)]
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Pairs {
        pairs
    }
}

pub struct Always;
impl Law for Always {
    const VERDICT: Verdict = Verdict::Holds;
}

impl Tiling for Keep {
    type Applied<Op: TilerOp, A: Tree> = A;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged> = Always;
    /// Only there to keep the type total: regrouping operations refuse `..`.
    type Unzipped<Pairs: Tree> = Pair<Unit, Pairs>;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(self, a: A) -> Result<A, Refusal> {
        Ok(a)
    }
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Pair<Unit, Pairs> {
        pair(UNIT, pairs)
    }
}

impl Tiling for Nil {
    type Applied<Op: TilerOp, A: Tree> = Op::Further<A>;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged> = Always;
    type Unzipped<Pairs: Tree> = Pair<Nil, Pairs>;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(
        self,
        a: A,
    ) -> Result<Op::Further<A>, Refusal> {
        Ok(Op::further(a))
    }
    #[inline(always)]
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Pair<Nil, Pairs> {
        pair(Nil, pairs)
    }
}

pub struct EachMode<Tuple, A, First, Rest>(PhantomData<(Tuple, A, First, Rest)>);
impl<Tuple: Form, A: Tree, First: Law, Rest: Law> Law for EachMode<Tuple, A, First, Rest> {
    const VERDICT: Verdict = {
        let (entries, rank) = (Tuple::OUTLINE.modes(), A::SHAPE.opened().modes());
        Verdict::unless(entries > rank, Refusal::TilerTooLong { entries, rank })
            .and(First::VERDICT)
            .and(Rest::VERDICT)
    };
}

type Joined<First, Rest> = Pair<Cons<Head<First>, Head<Rest>>, Cons<Second<First>, Second<Rest>>>;
type Opened<A> = <A as Tree>::Opened;

impl<H: Tiling, R: Tiling> Tiling for Cons<H, R> {
    type Applied<Op: TilerOp, A: Tree> =
        Cons<H::Applied<Op, Head<Opened<A>>>, R::Applied<Op, <Opened<A> as Tree>::Tail>>;
    type Law<Op: TilerOp, A: Tree, Owner: Arranged> = EachMode<
        Self,
        A,
        H::Law<Op, Head<Opened<A>>, Owner>,
        R::Law<Op, <Opened<A> as Tree>::Tail, Owner>,
    >;
    type Unzipped<Pairs: Tree> = Joined<H::Unzipped<Pairs::Head>, R::Unzipped<Pairs::Tail>>;
    type Projected<Projection: Form> = IfTiling<
        Drops<Projection>,
        R::Projected<Projection::Rest>,
        Cons<H, R::Projected<Projection::Rest>>,
    >;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self::Projected<Projection> {
        let rest = self.1.projected::<Projection::Rest>();
        Drops::<Projection>::if_tiling(rest, Cons(self.0, rest))
    }
    #[inline(always)]
    fn applied<Op: TilerOp, A: Tree, Owner: Arranged>(
        self,
        a: A,
    ) -> Result<Self::Applied<Op, A>, Refusal> {
        let a = a.opened();
        Ok(Cons(
            self.0.applied::<Op, _, Owner>(a.head())?,
            self.1.applied::<Op, _, Owner>(a.tail())?,
        ))
    }
    #[inline(always)]
    fn unzipped<Pairs: Tree>(pairs: Pairs) -> Self::Unzipped<Pairs> {
        let (first, rest) = (H::unzipped(pairs.head()), R::unzipped(pairs.tail()));
        pair(Cons(first.head(), rest.head()), Cons(first.tail().head(), rest.tail().head()))
    }
}
