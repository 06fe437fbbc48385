//! Composition, and the test that makes it sound.

use crate::{
    int::{
        arithmetic::{CeilDiv, Int, IsOne, IsZero, Min, Mul, ceil_div, min, mul},
        boolean::{And, Bool, IfInt, No, Not, Or},
    },
    layout::{
        Refusal, Tiler,
        arranged::{
            Arranged, TreeIn, bare, check_inhabited, is_confined, name_of, unpadded_tree_of,
        },
        checked::{laws, obey},
        choose::{Choose, IfFlat, IfTree},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        flat::{Flat, Merged, Run, merged},
        form::{Form, FormOf, outline},
        kind::{Bare, TreeOf},
        leaves::{Leaves, MOST_LEAVES},
        list::IsNil,
        measure::{Measure, check_injective, injective_outline, measured, representable},
        tiler::{Law, TilerOp, Tiling},
        tree::{Leaf, LeafMap, LeavesOf, Simplest, Tree},
        verdict::{Verdict, attempt},
    },
    tuple::{Cons, Nil},
};
use core::marker::PhantomData;
use typenum::{U0, U1, U2};

/// The walk of one leaf `Count:Step` of the inner layout through the leaves of the outer one.
pub trait Walking {
    /// Coalesced, but a last leaf of extent 1 stays, since its stride continues the layout past its size.
    type Extended: Flat;
    /// The leaves that the walk emits in `(Extent:Stride, Self..)`. Dispatching on the tail tells the last leaf.
    type Walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool>: Flat;

    fn extended(self) -> Self::Extended;
    fn walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool>(
        self,
        leaf: Leaf<Extent, Stride>,
        steps: Leaf<Count, Step>,
        fits: bool,
    ) -> Self::Walk<Extent, Stride, Count, Step, Emitted>;
}

impl Walking for Nil {
    type Extended = Nil;
    type Walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool> =
        IfFlat<And<Emitted, IsOne<Count>>, Nil, Run<Count, Mul<Stride, Step>, Nil>>;

    #[inline(always)]
    fn extended(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool>(
        self,
        Leaf(_, stride): Leaf<Extent, Stride>,
        Leaf(count, step): Leaf<Count, Step>,
        fits: bool,
    ) -> Self::Walk<Extent, Stride, Count, Step, Emitted> {
        And::<Emitted, IsOne<Count>>::if_flat(
            Nil,
            Cons(Leaf(count, scaled(stride, step, fits)), Nil),
        )
    }
}

/// If the steps are known to stay inside a layout, the product `fits`. Otherwise it saturates, to be refused later.
#[inline(always)]
fn scaled<Stride: Int, Step: Int>(stride: Stride, step: Step, fits: bool) -> Mul<Stride, Step> {
    if fits { stride.value().wrapping_mul(step.value()).cast() } else { mul(stride, step) }
}

/// How many of the steps fall in a leaf of this extent.
type Here<Extent, Count, Step> = Min<CeilDiv<Extent, Step>, Count>;
type Skips<Extent, Count, Step> = Or<IsOne<CeilDiv<Extent, Step>>, IsOne<Count>>;
type Later<Extent, Count, Step> =
    IfInt<Skips<Extent, Count, Step>, Count, CeilDiv<Count, Here<Extent, Count, Step>>>;
type Onward<Next, Extent, Count, Step, Emitted> = <<Next as Flat>::Rest as Walking>::Walk<
    <Next as Flat>::Extent,
    <Next as Flat>::Stride,
    Later<Extent, Count, Step>,
    CeilDiv<Step, Extent>,
    Or<Emitted, Not<Skips<Extent, Count, Step>>>,
>;

impl<S: Int, D: Int, R: Flat> Walking for Run<S, D, R> {
    type Extended = Merged<IfInt<And<IsNil<R>, IsOne<S>>, U2, S>, D, R::Extended>;
    type Walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool> = IfFlat<
        Skips<Extent, Count, Step>,
        Onward<Self, Extent, Count, Step, Emitted>,
        Run<
            Here<Extent, Count, Step>,
            Mul<Stride, Step>,
            Onward<Self, Extent, Count, Step, Emitted>,
        >,
    >;

    #[inline(always)]
    fn extended(self) -> Self::Extended {
        let extent: IfInt<And<IsNil<R>, IsOne<S>>, U2, S> = self.extent().cast();
        merged(extent, self.stride(), self.rest().extended())
    }
    #[inline(always)]
    fn walk<Extent: Int, Stride: Int, Count: Int, Step: Int, Emitted: Bool>(
        self,
        Leaf(extent, stride): Leaf<Extent, Stride>,
        Leaf(count, step): Leaf<Count, Step>,
        fits: bool,
    ) -> Self::Walk<Extent, Stride, Count, Step, Emitted> {
        // Steps of a run-time 0 all stay in the first leaf.
        let here =
            if step.value() == 0 { count.cast() } else { min(ceil_div(extent, step), count) };
        let steps = Leaf(ceil_div(count, here).cast(), ceil_div(step, extent));
        let onward = self
            .1
            .walk::<_, _, _, _, Or<Emitted, Not<Skips<Extent, Count, Step>>>>(self.0, steps, fits);
        Skips::<Extent, Count, Step>::if_flat(
            onward,
            Cons(Leaf(here, scaled(stride, step, fits)), onward),
        )
    }
}

/// Sends each leaf of the inner layout through the outer one's leaves.
#[derive(Clone, Copy)]
pub struct Through<Outer> {
    outer: Outer,
    fits: bool,
}

impl<Outer: Flat> LeafMap for Through<Outer> {
    type Output<Count: Int, Step: Int> = IfTree<
        IsZero<Step>,
        Leaf<Count, U0>,
        Simplest<<Outer::Rest as Walking>::Walk<Outer::Extent, Outer::Stride, Count, Step, No>>,
    >;

    #[inline(always)]
    fn apply<Count: Int, Step: Int>(self, count: Count, step: Step) -> Self::Output<Count, Step> {
        let Self { outer, fits } = self;
        let emitted = outer.rest().walk::<_, _, _, _, No>(
            Leaf(outer.extent(), outer.stride()),
            Leaf(count, step),
            fits,
        );
        IsZero::<Step>::if_tree(Leaf(count, U0::BLANK), Tree::simplest(emitted))
    }
}

pub type Outer<A> = <LeavesOf<A> as Walking>::Extended;

/// `A` after `B`, if that is [`sound`].
pub type Composition<A, B> = <B as Tree>::MapLeaves<Through<Outer<A>>>;

/// Whether walking each leaf of `inner` separately gives `outer(inner(i))`.
///
/// Each walk must split evenly at every leaf that it leaves, and the indices that all walks together reach in a leaf
/// must stay below its extent, or their sum would carry into the next. The last leaf has no end.
const fn sound(outer: &Leaves, inner: &Leaves) -> Verdict {
    if outer.count <= 1 {
        return Verdict::Holds;
    }
    let last = outer.count - 1;
    if outer.known_extents < last || !inner.is_known() {
        return Verdict::Undecided;
    }
    let (mut reach, mut signs, mut leaf) = ([0usize; MOST_LEAVES], [false; 2], 0);
    while leaf < inner.count {
        let (extent, stride) = (inner.extents[leaf] as usize, inner.strides[leaf]);
        if extent > 1 && stride != 0 {
            signs[(stride < 0) as usize] = true;
            attempt!(charge(outer, &mut reach, extent, stride));
        }
        leaf += 1;
    }
    let (mut reached, mut leaf) = (0, 0);
    while leaf <= last {
        let extent = outer.extents[leaf] as usize;
        if leaf < last && extent == 0 {
            return Verdict::Refused(Refusal::Empty {});
        } else if leaf < last && reach[leaf] >= extent {
            return Verdict::Refused(Refusal::Carries { reach: reach[leaf], extent });
        }
        reached += (reach[leaf] > 0) as usize;
        leaf += 1;
    }
    Verdict::unless(signs[0] && signs[1] && reached > 1, Refusal::MixedSigns {})
}

/// Adds to `reach` the highest index that `count` steps of `stride` touch in each leaf of `outer`.
const fn charge(
    outer: &Leaves,
    reach: &mut [usize],
    mut count: usize,
    stride: isize,
) -> Result<(), Refusal> {
    let (mut step, mut leaf) = (stride.unsigned_abs(), 0);
    loop {
        let (extent, furthest) = (outer.extents[leaf] as usize, (count - 1).saturating_mul(step));
        if leaf == outer.count - 1 || furthest < extent {
            reach[leaf] = reach[leaf].saturating_add(furthest);
            return Ok(());
        } else if extent == 0 {
            return Err(Refusal::Empty {});
        } else if step % extent == 0 {
            step /= extent;
        } else if extent % step == 0 && count.is_multiple_of(extent / step) {
            reach[leaf] = reach[leaf].saturating_add(extent - step);
            (count, step) = (count / (extent / step), 1);
        } else {
            return Err(Refusal::Straddles {
                count,
                step: step as isize * stride.signum(),
                extent,
            });
        }
        leaf += 1;
    }
}

/// Whether all values of a layout are indices below `size`.
#[inline(always)]
pub const fn stays_inside(inner: Measure, size: usize) -> Verdict {
    let reach = if inner.lowest < 0 { inner.lowest } else { inner.highest };
    Verdict::unless(
        !inner.is_empty && reach as usize >= size,
        Refusal::Overhang { reach: reach as i128, size },
    )
}

/// The law of `A` after `B`, where `A` is part of `Owner`.
pub struct Composable<A, B, Owner>(PhantomData<(A, B, Owner)>);

impl<A: Tree, B: Tree, Owner: Arranged> Composable<A, B, Owner> {
    const SOUND: Verdict = splits::<A, B>();
    const INSIDE: Verdict = match (A::SHAPE.size(), Measure::of_type::<B>()) {
        _ if !is_confined::<Owner>() => Verdict::Holds,
        (Some(size), Ok(inner)) if size_of::<B>() == 0 => stays_inside(inner, size),
        _ => Verdict::Undecided,
    };
}

/// What the types decide about whether `A` after `B` is [`sound`].
pub const fn splits<A: Tree, B: Tree>() -> Verdict {
    if Outer::<A>::SHAPE.modes() <= 1 {
        return Verdict::Holds;
    }
    sound(&attempt!(Leaves::of_type::<Outer<A>>()), &attempt!(Leaves::of_type::<B>()))
}

impl<A: Tree, B: Tree, Owner: Arranged> Law for Composable<A, B, Owner> {
    const VERDICT: Verdict = Self::SOUND.and(Self::INSIDE).and(if Owner::ACCESS.is_exclusive() {
        injective_outline(B::SHAPE, B::STRIDE)
    } else {
        Verdict::Holds
    });
}

/// `a` after `b`. The caller has refused what [`Composable`] does, and measures the result.
#[inline(always)]
pub fn composition<A: Tree, B: Tree, Owner: Arranged>(
    a: A,
    b: B,
) -> Result<Composition<A, B>, Refusal> {
    let composed = through(a, b, const { Owner::ACCESS.is_bounded() })?;
    if const { Composable::<A, B, Owner>::INSIDE.is_undecided() } {
        stays_inside(Measure::of(b)?, a.count()).into_result()?;
    }
    if const { Owner::ACCESS.is_exclusive() } {
        check_injective(b)?;
    }
    Ok(composed)
}

/// `a` after `b`, for a caller that has refused what [`splits`] does. With `fits`, it refuses a result that leaves `a`.
#[inline(always)]
pub fn through<A: Tree, B: Tree>(a: A, b: B, fits: bool) -> Result<Composition<A, B>, Refusal> {
    let outer = a.leaves(Nil).extended();
    if const { splits::<A, B>().is_undecided() } {
        sound(&Leaves::of(outer)?, &Leaves::of(b)?).into_result()?;
    }
    Ok(b.map_leaves(Through { outer, fits }))
}

pub struct Compose;

impl TilerOp for Compose {
    type Integer<I: Int> = Leaf<I, U1>;
    type Output<A: Tree, B: Tree> = Composition<A, B>;
    type Further<A: Tree> = Nil;
    type Law<A: Tree, B: Tree, Owner: Arranged> = Composable<A, B, Owner>;

    #[inline(always)]
    fn integer<I: Int>(integer: I) -> Leaf<I, U1> {
        Leaf(integer, U1::BLANK)
    }
    #[inline(always)]
    fn apply<A: Tree, B: Tree, Owner: Arranged>(a: A, b: B) -> Result<Composition<A, B>, Refusal> {
        composition::<_, _, Owner>(a, b)
    }
    #[inline(always)]
    fn further<A: Tree>(_: A) -> Nil {
        Nil
    }
}

tree_function!(Application<Op: TilerOp, B: Tiler> given B, |T| <FormOf<B> as Tiling>::Applied<Op, T>);

/// `Op` applied to the tree `T` as the tiler `B` directs.
pub type Applied<Op, T, B> = Deferred<T, Application<Op, B>>;

pub const fn applicable<Op: TilerOp, A: Arranged, B: Tiler>() -> Verdict {
    <FormOf<B> as Tiling>::Law::<Op, TreeIn<A>, A>::VERDICT
        .and(representable::<Applied<Op, TreeIn<A>, B>>())
}

/// The caller has refused what [`applicable`] does, which for static operands is everything.
#[inline(always)]
pub fn applied<Op: TilerOp, A: Arranged, B: Tiler>(
    parent: &A,
    tiler: B,
) -> Result<Applied<Op, TreeIn<A>, B>, Refusal> {
    let tree = measured_part::<A, _>(unmeasured::<Op, A, B>(parent, tiler)?)?;
    check_inhabited(parent, tree).map(|()| tree)
}

/// [`applied`], for a caller that measures what it keeps.
#[inline(always)]
pub fn unmeasured<Op: TilerOp, A: Arranged, B: Tiler>(
    parent: &A,
    tiler: B,
) -> Result<Applied<Op, TreeIn<A>, B>, Refusal> {
    let operand = unpadded_tree_of(parent)?;
    And::<<TreeIn<A> as Tree>::IsStatic, <FormOf<B> as Form>::AllStatic>::blank_or(
        #[inline(always)]
        || {
            Ok(deferred::<TreeIn<A>, Application<Op, B>>(
                tiler.form().applied::<Op, _, A>(operand)?,
            ))
        },
    )
}

/// Measures a tree that was derived from `A`. With a static size and only offsets of `A`, it cannot overflow.
#[inline(always)]
pub fn measured_part<A: Arranged, T: Tree>(tree: T) -> Result<T, Refusal> {
    if const { is_confined::<A>() && matches!(T::SHAPE.size(), Some(1..)) } {
        Ok(tree)
    } else {
        measured(tree)
    }
}

computed! {
    /// The result of [`Composing::compose`].
    pub type Composed<L, B> = Bare<L, Applied<Compose, TreeOf<L>, B>>;
}

laws! {
    compose [B: Tiler](tiler: B) -> Composed<A::Layout, B>:
        applicable::<Compose, A, B>(), "cannot compose {} with {}", name_of::<A>(), outline::<B>();
}

/// Composition, of a layout or a view with a tiler.
pub trait Composing: Arranged {
    fallible! {
        /// The layout with `result(i) == self(tiler(i))`. Its shape is the tiler's, with leaves possibly split.
        ///
        /// A tuple composes mode by mode and, as in CuTe, drops further modes. A layout's last leaf continues past
        /// its size; a view's does not.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((6, 2):(8, 2)).compose(layout!((4, 3):(3, 1))), layout!(((2, 2), 3):((24, 2), 8)));
        ///
        /// // Each mode of this tiler would compose alone, but their sum carries.
        /// let six = 6;
        /// assert!(layout!((six, 2):(1, 7)).try_compose(layout!((3, 2):(2, 3))).is_err());
        /// ```
        fn compose / try_compose [B: Tiler] (self, tiler: B) -> Self::With<Composed<Self::Layout, B>>,
        errors "If the tiler's steps do not split evenly over the leaves, or carry between them. Leaves count as \
            separate unless static values prove them contiguous. For a view, also if it is padded, or if the tiler \
            leaves it or, for a mutable one, repeats an index.",
        checks { const { obey::<compose<Self, B>>() } }
        { applied::<Compose, _, _>(&self, tiler).map(|tree| bare(self, tree)) }
    }
}

impl<A: Arranged> Composing for A {}
