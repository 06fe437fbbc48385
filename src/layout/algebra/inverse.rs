//! Inverting, and the longest vector that two layouts share.

use crate::{
    int::{
        arithmetic::{Int, IsKnown, IsSame, IsZero, Magnitude, Min, Mul},
        boolean::{And, IfInt, No, Not},
        natural::Natural,
    },
    layout::{
        FixedRank, Refusal,
        arranged::{TreeIn, name_of, unpadded, unswizzled, without_basis},
        checked::{laws, obey},
        choose::IfFlat,
        coalesce::{FewestLeaves, fewest_leaves},
        computed::computed,
        deferred::{Deferred, tree_function},
        fallible::fallible,
        flat::{Flat, Run},
        kind::{SwizzleOf, TreeOf, described},
        leaves::Leaves,
        list::{IsNil, Pair, Second},
        measure::{measured, representable},
        sealed::TRUSTED,
        sorted::{ByStride, Weighing, Weighted},
        swizzle::MaybeSwizzle,
        tree::{Head, LayoutOf, Leaf, Simplest, SizeOf, Tree},
        verdict::{Verdict, static_leaves},
    },
    tuple::Nil,
};
use typenum::{U0, U1};

type Coalesced<T> = FewestLeaves<T, No>;
type IsStatic<T> = <Coalesced<T> as Tree>::IsStatic;
type Erased<T> = <Coalesced<T> as Weighing>::Erased;
type Sorted<T> = ByStride<Coalesced<T>, U1>;

type RightLeaves<T> =
    IfFlat<IsStatic<T>, <<Sorted<T> as Weighted>::Chain<U1> as Flat>::Coalesced, Erased<T>>;
type LeftLeaves<T> = IfFlat<
    IsStatic<T>,
    <<Sorted<T> as Weighted>::Digits<U1, U0, U1> as Flat>::Coalesced,
    Run<isize, isize, Erased<T>>,
>;

/// Follows the leaves whose strides continue the offsets `0, 1, 2, ..`.
pub const fn right_inverse_by_value(leaves: &Leaves) -> Result<Leaves, Refusal> {
    if leaves.size() == 0 {
        return Err(Refusal::Empty {});
    }
    let (leaves, mut inverse, mut place) = (leaves.coalesced(), Leaves::EMPTY, 0);
    let order = leaves.by_stride();
    while place < leaves.count {
        if leaves.strides[order[place]] == inverse.size() {
            inverse.push(leaves.extents[order[place]], leaves.weight(order[place]));
        }
        place += 1;
    }
    Ok(inverse.coalesced())
}

/// Reads an offset as digits, with one digit from each stride to the next.
const fn left_inverse_by_value(leaves: &Leaves) -> Result<Leaves, Refusal> {
    if leaves.size() == 0 {
        return Err(Refusal::Empty {});
    }
    let (leaves, mut inverse, mut place) = (leaves.coalesced(), Leaves::EMPTY, 0);
    let (order, mut below, mut span, mut weight, mut extent) = (leaves.by_stride(), 1, 1, 0, 1);
    while place < leaves.count {
        let (leaf, stride) = (order[place], leaves.strides[order[place]]);
        (extent, place) = (leaves.extents[leaf], place + 1);
        if stride == 0 {
            continue;
        } else if stride < 0 {
            return Err(Refusal::NegativeStride { stride });
        } else if stride < span {
            return Err(Refusal::Interleaved { stride, span });
        } else if stride % below != 0 {
            return Err(Refusal::NotDivisible { value: stride, divisor: below });
        }
        inverse.push(stride / below, weight);
        (below, span, weight) = (stride, stride.saturating_mul(extent), leaves.weight(leaf));
    }
    inverse.push(extent, weight);
    Ok(inverse)
}

const fn has_right_inverse<T: Tree>() -> Verdict {
    representable::<RightLeaves<T>>()
        .and(Verdict::unless(matches!(T::SHAPE.size(), Some(0)), Refusal::Empty {}))
}

pub const fn has_left_inverse<T: Tree>() -> Verdict {
    Verdict::of(left_inverse_by_value(&static_leaves!(Coalesced<T>)))
}

/// A static result is already checked and needs no values.
#[inline(always)]
fn inverse<T: Tree, Inverse: Tree>(
    tree: T,
    by_value: impl Fn(&Leaves) -> Result<Leaves, Refusal>,
) -> Result<Inverse::Layout, Refusal> {
    let inverse = if const { size_of::<Inverse>() == 0 } {
        Inverse::BLANK
    } else {
        measured(by_value(&Leaves::of(fewest_leaves::<_, No>(tree))?)?.into_tree())?
    };
    Ok(inverse.layout(TRUSTED))
}

pub trait Sharing {
    /// For how many leading indices two static, coalesced lists have the same offsets.
    type SharedRun<Other: Flat>: Int;
}

impl Sharing for Nil {
    type SharedRun<Other: Flat> = U1;
}

impl<S: Int, D: Int, R: Flat> Sharing for Run<S, D, R> {
    type SharedRun<Other: Flat> = IfInt<
        And<Not<IsNil<Other>>, IsSame<D, Other::Stride>>,
        IfInt<IsSame<S, Other::Extent>, Mul<S, R::SharedRun<Other::Rest>>, Min<S, Other::Extent>>,
        U1,
    >;
}

fn shared_run(one: &Leaves, other: &Leaves) -> isize {
    let mut run = 1;
    for leaf in
        (0..one.count.min(other.count)).take_while(|&leaf| one.strides[leaf] == other.strides[leaf])
    {
        run *= one.extents[leaf].min(other.extents[leaf]);
        if one.extents[leaf] != other.extents[leaf] {
            break;
        }
    }
    run
}

type RunOf<A, B> = IfInt<
    And<IsStatic<A>, IsStatic<B>>,
    <RightLeaves<A> as Sharing>::SharedRun<RightLeaves<B>>,
    usize,
>;

/// The greatest common divisor of `Run` and `Limit`, which is a power of two, or 0 for no limit.
type Limited<Run, Limit> = IfInt<
    IsZero<Limit>,
    Run,
    IfInt<IsKnown<Run>, Min<<Magnitude<Run> as Natural>::EvenPart, Limit>, usize>,
>;
/// Types cannot compare all of two swizzles, so the values decide whether such layouts are equal.
type MayBeEqual<A, B, One, Other> = And<
    And<Not<IsZero<One>>, IsSame<One, Other>>,
    And<IsSame<RunOf<A, B>, RunOf<A, A>>, IsSame<RunOf<A, B>, RunOf<B, B>>>,
>;
type SwizzledRun<A, B, One, Other> =
    IfInt<MayBeEqual<A, B, One, Other>, usize, Limited<Limited<RunOf<A, B>, One>, Other>>;
type LimitOf<L> = <SwizzleOf<L> as MaybeSwizzle>::Limit;

tree_function!(CommonRun<> given (), |Operands| Leaf<
    SwizzledRun<Head<Head<Operands>>, Second<Head<Operands>>, SizeOf<Head<Second<Operands>>>, SizeOf<Second<Second<Operands>>>>,
    U0,
>);
pub type RightInverted<T> = Deferred<T, Right>;
pub type LeftInverted<T> = Deferred<T, Left>;
tree_function!(Right<> given (), |T| Simplest<RightLeaves<T>>);
tree_function!(Left<> given (), |T| Simplest<LeftLeaves<T>>);

computed! {
    /// The result of [`Inverting::right_inverse`].
    pub type RightInverse<L> = LayoutOf<RightInverted<TreeOf<L>>>;
    /// The result of [`Inverting::left_inverse`].
    pub type LeftInverse<L> = LayoutOf<LeftInverted<TreeOf<L>>>;
    /// The result of [`Inverting::max_common_vector`]: static if both layouts are, unless their swizzles may be equal.
    pub type CommonVector<A, B> =
        <SizeOf<Deferred<Pair<Pair<TreeOf<A>, TreeOf<B>>, Pair<Leaf<LimitOf<A>, U0>, Leaf<LimitOf<B>, U0>>>, CommonRun>> as Int>::AsExtent;
}

laws! {
    right_inverse []() -> RightInverse<A::Layout>:
        unswizzled::<A>().and(has_right_inverse::<TreeIn<A>>()), "{} has no right inverse", name_of::<A>();
    left_inverse []() -> LeftInverse<A::Layout>:
        unswizzled::<A>().and(has_left_inverse::<TreeIn<A>>()).and(representable::<LeftLeaves<TreeIn<A>>>()),
        "{} has no left inverse", name_of::<A>();
    /// It keeps the layout.
    max_common_vector [Other: FixedRank](other: Other) -> A::Layout:
        without_basis::<A>().and(has_right_inverse::<TreeIn<A>>()).and(has_right_inverse::<Other::Tree>()),
        "{} and {} have no common vector", name_of::<A>(), described::<Other>();
}

/// From offsets back to flat indices. Leaves with run-time values are sorted at run time, which makes the result's
/// values run-time ones too. A padded format or tile is refused, and a swizzled layout has no inverse.
pub trait Inverting: FixedRank {
    fallible! {
        /// The layout with `self(result(i)) == i`, for as long as the offsets count up from 0.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((4, 2):(2, 1)).right_inverse(), layout!((2, 4):(4, 1)));
        /// ```
        fn right_inverse / try_right_inverse(self) -> RightInverse<Self>,
        errors "If the layout is empty.",
        checks { const { obey::<right_inverse<Self>>() } }
        { inverse::<_, Deferred<Self::Tree, Right>>(unpadded(self.tree())?, right_inverse_by_value) }
    }

    fallible! {
        /// The layout with `result(self(i)) == i`. With leaves of stride 0, only `self(result(self(i))) == self(i)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!(8:2).left_inverse(), layout!((2, 8):(0, 1)));
        /// ```
        fn left_inverse / try_left_inverse(self) -> LeftInverse<Self>,
        errors "If the layout is empty, has a negative stride or leaves that overlap, or a stride is no multiple of \
            the next smaller one.",
        checks { const { obey::<left_inverse<Self>>() } }
        { inverse::<_, Deferred<Self::Tree, Left>>(unpadded(self.tree())?, left_inverse_by_value) }
    }

    fallible! {
        /// A length `n` such that each offset below it has the same flat index in both layouts: the widest vector for
        /// a copy between them. It is the largest such `n` unless a layout overlaps itself.
        ///
        /// Unless the two are equal, it also divides the origin of each swizzle, and the run of offsets that it keeps together.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((6, 4):(1, 8)).max_common_vector(layout!((4, 6):(1, 8))), ints!(4));
        ///
        /// let rows = layout!((8, 64):(64, 1));
        /// assert_eq!(Swizzle::<3, 3, 3>.over(rows).max_common_vector(rows), ints!(8));
        /// ```
        fn max_common_vector / try_max_common_vector [Other: FixedRank] (self, other: Other) -> CommonVector<Self, Other>,
        errors "If either layout is empty.",
        checks { const { obey::<max_common_vector<Self, Other>>() } }
        {
            let trees = (unpadded(self.tree())?, unpadded(other.tree())?);
            if const { size_of::<CommonVector<Self, Other>>() == 0 } {
                return Ok(Int::BLANK);
            }
            let leaves = (Leaves::of(trees.0)?, Leaves::of(trees.1)?);
            let run = shared_run(&right_inverse_by_value(&leaves.0)?, &right_inverse_by_value(&leaves.1)?) as usize;
            let scrambles = [self.scramble(), other.scramble()];
            let is_same = scrambles[0] == scrambles[1] && leaves.0.extents == leaves.1.extents && leaves.0.strides == leaves.1.strides;
            Ok(if is_same { run } else { scrambles.into_iter().flatten().fold(run, |run, scramble| scramble.limit(run)) }.cast())
        }
    }
}

impl<L: FixedRank> Inverting for L {}
