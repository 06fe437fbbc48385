//! The complement: the layout that steps over copies of another.

use crate::{
    int::{
        arithmetic::{CeilDiv, Int, IsOne, Max, Mul, ceil_div, mul},
        boolean::{And, Yes},
    },
    layout::{
        IntTuple, PlainLayout, Refusal,
        arranged::{TreeIn, name_of, unswizzled},
        checked::{laws, obey},
        choose::IfFlat,
        coalesce::{FewestLeaves, fewest_leaves},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        flat::{Flat, Run},
        form::{Numbers, ShapeTree, outline},
        kind::TreeOf,
        leaves::Leaves,
        list::{HasOneMode, Pair, pair},
        measure::{Measure, measured, representable},
        sealed::TRUSTED,
        sorted::{ByStride, Weighing, Weighted},
        tree::{LayoutOf, Leaf, LeavesOf, Simplest, SizeOf, Tree},
        verdict::{Verdict, attempt, static_leaves},
    },
    tuple::{Cons, Nil},
};
use typenum::{Bit, U0, U1};

type Moving<A> = FewestLeaves<A, Yes>;
type IsOneRun<List> = And<HasOneMode<List>, IsOne<<List as Flat>::Stride>>;
type FrameOf<List> = IfFlat<
    <List as Tree>::IsStatic,
    Run<U1, <ByStride<List, U0> as Weighted>::End<U1>, <ByStride<List, U0> as Weighted>::Gaps<U1>>,
    IfFlat<
        IsOneRun<List>,
        Run<U1, <List as Flat>::Extent, Nil>,
        Run<U1, isize, <List as Weighing>::Erased>,
    >,
>;

tree_function!(Framing<> given (), |T| FrameOf<Moving<T>>);

/// What every complement of `A` shares: first `1:period`, where the period is the distance between copies of the
/// filled-in `A`, and then the leaves that fill its gaps.
pub type Frame<A> = LeavesOf<Deferred<A, Framing>>;
pub type Period<A> = <Frame<A> as Flat>::Stride;
pub type Gaps<A> = <Frame<A> as Flat>::Rest;

/// Whether gaps must be filled exactly.
#[derive(Clone, Copy)]
pub enum Holes {
    Allowed,
    Refused,
}

const fn frame_by_value(leaves: &Leaves, holes: Holes) -> Result<Leaves, Refusal> {
    let (order, mut frame, mut span, mut place) = (leaves.by_stride(), Leaves::EMPTY, 1, 0);
    frame.push(1, 0);
    while place < leaves.count {
        let (extent, stride) = (leaves.extents[order[place]], leaves.strides[order[place]]);
        place += 1;
        if extent <= 1 || stride == 0 {
            continue;
        } else if stride < 0 {
            return Err(Refusal::NegativeStride { stride });
        } else if stride < span {
            return Err(Refusal::Interleaved { stride, span });
        } else if stride % span != 0 && matches!(holes, Holes::Refused) {
            return Err(Refusal::LeavesHoles { stride, span });
        }
        frame.push(stride / span, span);
        span = stride.saturating_mul(extent);
    }
    frame.strides[0] = span;
    Ok(frame)
}

/// What the type of `A` decides about its [`Frame`].
pub const fn has_frame<A: Tree>(holes: Holes) -> Verdict {
    if let Some(0) = A::SHAPE.size() {
        return Verdict::Refused(Refusal::Empty {});
    }
    Verdict::of(frame_by_value(&static_leaves!(Moving<A>), holes))
}

/// The caller has refused what [`has_frame`] does.
#[inline(always)]
pub fn frame<A: Tree>(a: A, holes: Holes) -> Result<Frame<A>, Refusal> {
    if a.count() == 0 {
        Err(Refusal::Empty {})
    } else if const { size_of::<Moving<A>>() == 0 } {
        Ok(Tree::BLANK)
    } else if const { IsOneRun::<Moving<A>>::BOOL } {
        Ok(Tree::from_leaves(&mut || (1, fewest_leaves::<_, Yes>(a).extent().value())))
    } else {
        Ok(frame_by_value(&Leaves::of(fewest_leaves::<_, Yes>(a))?, holes)?.into_tree())
    }
}

/// The gaps of `A`, and then `Count` periods.
pub type Repeated<A, Count> =
    Simplest<<<Gaps<A> as Tree>::Leaves<Run<Count, Period<A>, Nil>> as Flat>::Coalesced>;
#[inline(always)]
pub fn repeated<A: Tree, Count: Int>(frame: Frame<A>, count: Count) -> Repeated<A, Count> {
    Tree::simplest(frame.rest().leaves(Cons(Leaf(count, frame.stride()), Nil)).coalesced())
}

pub trait Dividing {
    /// The size of a shape after dividing its extents from the left by `Period` in all, each rounded up.
    type Periods<Period: Int>: Int;
    fn periods<Period: Int>(self, period: Period) -> Self::Periods<Period>;
}

impl Dividing for Nil {
    type Periods<Period: Int> = U1;

    #[inline(always)]
    fn periods<Period: Int>(self, _: Period) -> U1 {
        U1::BLANK
    }
}

impl<S: Int, D: Int, R: Flat> Dividing for Run<S, D, R> {
    type Periods<Period: Int> = Mul<CeilDiv<S, Period>, R::Periods<CeilDiv<Period, S>>>;

    #[inline(always)]
    fn periods<Period: Int>(self, period: Period) -> Self::Periods<Period> {
        mul(ceil_div(self.extent(), period), self.rest().periods(ceil_div(period, self.extent())))
    }
}

/// CuTe's count, unless that falls short of the target, as it does for `5:1` in `(4,4)`.
type PeriodsIn<A, Target> =
    Max<<LeavesOf<Target> as Dividing>::Periods<Period<A>>, CeilDiv<SizeOf<Target>, Period<A>>>;
type Filling<A, Target> = Repeated<A, PeriodsIn<A, Target>>;

/// Holes can make the copies end before the target does.
#[inline(always)]
const fn covers(copies: Measure, size: usize) -> Verdict {
    Verdict::unless(copies.cosize() < size, Refusal::FallsShort { span: copies.cosize(), size })
}

const fn fills<A: Tree, Target: Tree>() -> Verdict {
    let verdict = has_frame::<A>(Holes::Allowed)
        .and(representable::<Target>())
        .and(representable::<Filling<A, Target>>());
    match (verdict, Target::SHAPE.size()) {
        (Verdict::Holds, Some(size)) => {
            covers(attempt!(Measure::of_type::<Pair<Moving<A>, Filling<A, Target>>>()), size)
        }
        _ => verdict,
    }
}

tree_function!(OwnGaps<> given (), |T| Repeated<T, U1>);
tree_function!(GapsIn<Target: IntTuple> given Target, |T| Filling<T, ShapeTree<Target>>);

computed! {
    /// The result of [`Complementing::complement`].
    pub type Complement<L> = LayoutOf<Deferred<TreeOf<L>, OwnGaps>>;
    /// The result of [`Complementing::complement_in`].
    pub type ComplementIn<L, Target> = LayoutOf<Deferred<TreeOf<L>, GapsIn<Target>>>;
}

laws! {
    complement []() -> Complement<A::Layout>:
        unswizzled::<A>().and(has_frame::<TreeIn<A>>(Holes::Allowed)), "{} has no complement", name_of::<A>();
    complement_in [Target: IntTuple](target: Target) -> ComplementIn<A::Layout, Target>:
        unswizzled::<A>().and(fills::<TreeIn<A>, ShapeTree<Target>>()), "{} has no complement in {}", name_of::<A>(), outline::<Target>();
}

/// Complements of a layout.
///
/// A complement is strictly increasing, and the copies of the layout's offsets that it shifts are disjoint. If each
/// stride is a multiple of where the leaf below it ends, the copies leave no holes. Leaves with run-time values
/// are sorted at run time, which makes the result's values run-time ones too.
pub trait Complementing: PlainLayout {
    fallible! {
        /// The complement that fills the gaps within this layout's own span.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 2):(1, 6)).complement(), layout!(3:2));
        /// ```
        fn complement / try_complement(self) -> Complement<Self>,
        errors "If the layout is empty, has a negative stride, or has leaves that overlap or interleave.",
        checks { const { obey::<complement<Self>>() } }
        {
            let gaps = repeated::<Self::Tree, _>(frame(self.tree(), Holes::Allowed)?, U1::BLANK);
            Ok(deferred::<Self::Tree, OwnGaps>(gaps).layout(TRUSTED))
        }
    }

    fallible! {
        /// The complement whose copies span at least the size of `target`, an integer or a shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!(4:2).complement_in(ints!(24)), layout!((2, 3):(1, 8)));
        /// ```
        fn complement_in / try_complement_in [Target: IntTuple] (self, target: Target) -> ComplementIn<Self, Target>,
        errors "As for [`complement`](Self::complement), or if holes make the copies end short of the target.",
        checks { const { obey::<complement_in<Self, Target>>() } }
        {
            let (frame, target) = (frame(self.tree(), Holes::Allowed)?, measured(target.form().shape_tree())?);
            let count = target.leaves(Nil).periods(frame.stride()).value().max(ceil_div(target.size(), frame.stride()).value());
            let filling: Filling<Self::Tree, ShapeTree<Target>> = repeated::<Self::Tree, _>(frame, count.cast());
            covers(Measure::of(pair(fewest_leaves::<_, Yes>(self.tree()), filling))?, target.count()).into_result()?;
            Ok(deferred::<Self::Tree, GapsIn<Target>>(filling).layout(TRUSTED))
        }
    }
}

impl<L: PlainLayout> Complementing for L {}
