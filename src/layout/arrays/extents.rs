//! The row-major layouts that hold the results of elementwise operations and reductions.

use crate::{
    int::{
        Extent,
        arithmetic::{Int, IsKnown, IsOne, Magnitude},
        boolean::{And, IfInt, Not},
        natural::{Equals, IsBelow, Natural, Next},
    },
    layout::{
        FixedRank, Mapping, Refusal,
        arranged::shape_of,
        checked::laws,
        choose::IfTree,
        computed::computed,
        fallible::fallible,
        list::{Fold, HasOneMode, RankOf, Replaced, Reversed, Second, Units, mode_fold},
        mapping::Addressing,
        measure::measured,
        ordered::RightFirst,
        sealed::TRUSTED,
        tree::{Head, LayoutOf, Leaf, Tail, Tree, Unit},
        verdict::{Verdict, refuse},
    },
    tuple::{Cons, outline::Outline},
};
use core::marker::PhantomData;
use typenum::{U0, U1};

/// What a mapping's type knows about the sizes of its modes.
pub trait Extents {
    type Dense: Mapping;
    type Broadcast<Other: Extents>: Extents;
    /// `Fixed<Sizes>` broadcast with `Self`.
    type BroadcastFixed<Sizes: Tree>: Extents;
    type Product<Other: Extents>: Extents;
    /// The matrix product of `Fixed<Sizes>` and `Self`.
    type ProductFixed<Sizes: Tree>: Extents;
    type Without<Axis: Int>: Extents;
    type OneAt<Axis: Int>: Extents;
    type Ones: Extents;

    /// The row-major layout with these sizes, which agree with the static ones.
    fn dense(rank: usize, size_of_mode: impl Fn(usize) -> usize) -> Result<Self::Dense, Refusal>;
}

/// A static rank. `Sizes` is a list of leaves.
pub struct Fixed<Sizes>(PhantomData<Sizes>);

type CommonFromRight<Longer, Shorter> =
    Reversed<Fold<Reversed<Longer>, CommonSize, Reversed<Shorter>>>;

type CommonReversed<A, B> =
    IfTree<IsBelow<RankOf<A>, RankOf<B>>, Fold<B, CommonSize, A>, Fold<A, CommonSize, B>>;
/// `Mode` before `Rest`, unless `Operand` is a vector.
type UnlessVector<Operand, Mode, Rest> = IfTree<HasOneMode<Operand>, Rest, Cons<Mode, Rest>>;
/// The columns, rows and batches of a matrix product, from operands that also list their last mode first.
type ProductReversed<A, B> = UnlessVector<
    B,
    Head<B>,
    UnlessVector<A, Second<A>, CommonReversed<Tail<Tail<A>>, Tail<Tail<B>>>>,
>;

impl<Sizes: Tree> Extents for Fixed<Sizes> {
    type Dense = LayoutOf<RightFirst<Sizes>>;
    type Broadcast<Other: Extents> = Other::BroadcastFixed<Sizes>;
    type BroadcastFixed<Other: Tree> = Fixed<
        IfTree<
            IsBelow<Sizes::Rank, Other::Rank>,
            CommonFromRight<Other, Sizes>,
            CommonFromRight<Sizes, Other>,
        >,
    >;
    type Product<Other: Extents> = Other::ProductFixed<Sizes>;
    type ProductFixed<Other: Tree> =
        Fixed<Reversed<ProductReversed<Reversed<Other>, Reversed<Sizes>>>>;
    type Without<Axis: Int> =
        Fixed<IfTree<IsKnown<Axis>, Fold<Sizes, Skip<Magnitude<Axis>>>, Tail<Fold<Sizes, Forget>>>>;
    type OneAt<Axis: Int> = Fixed<
        IfTree<
            IsKnown<Axis>,
            Replaced<Sizes, Magnitude<Axis>, Next<Magnitude<Axis>>, Unit>,
            Fold<Sizes, Forget>,
        >,
    >;
    type Ones = Fixed<Units<Sizes>>;

    #[inline(always)]
    fn dense(_: usize, size_of_mode: impl Fn(usize) -> usize) -> Result<Self::Dense, Refusal> {
        let mut mode = 0;
        let sizes = Sizes::from_leaves(&mut || {
            mode += 1;
            (size_of_mode(mode - 1) as isize, 0)
        });
        Ok(measured(sizes)?.right_first(U1::BLANK).layout(TRUSTED))
    }
}

/// A static size other than 1 wins, since the other must equal it or be 1.
type Common<A, B> = IfInt<IsOne<B>, A, IfInt<And<IsKnown<A>, Not<IsOne<A>>>, A, B>>;

#[derive(Clone, Copy)]
pub struct CommonSize;
mode_fold!(impl for CommonSize, <At, Mode, Other, Rest> -> Cons<Leaf<Common<Mode::Size, Other::Size>, U0>, Rest>);

#[derive(Clone, Copy)]
pub struct Skip<Axis>(PhantomData<Axis>);
mode_fold!(impl<Axis: Natural> for Skip<Axis>, <At, Mode, Other, Rest> -> IfTree<Equals<At, Axis>, Rest, Cons<Mode, Rest>>);

#[derive(Clone, Copy)]
pub struct Forget;
mode_fold!(impl for Forget, <At, Mode, Other, Rest> -> Cons<Leaf<usize, U0>, Rest>);

type ExtentsOf<L> = <L as Addressing>::Extents;
type DenseOf<E> = <E as Extents>::Dense;
type CommonOf<A, B> = <ExtentsOf<A> as Extents>::Broadcast<ExtentsOf<B>>;
pub type ProductOf<A, B> = <ExtentsOf<A> as Extents>::Product<ExtentsOf<B>>;
type WithoutOf<L, Axis> = <ExtentsOf<L> as Extents>::Without<Axis>;
type OneAtOf<L, Axis> = <ExtentsOf<L> as Extents>::OneAt<Axis>;
type OnesOf<L> = <ExtentsOf<L> as Extents>::Ones;

computed! {
    /// The result of [`ResultLayouts::dense`].
    pub type Dense<L> = DenseOf<ExtentsOf<L>>;
    /// The result of [`ResultLayouts::broadcast_with`].
    pub type Broadcast<A, B> = DenseOf<CommonOf<A, B>>;
    /// The layout of the matrix product of tensors with layouts `A` and `B`.
    pub type MatrixProduct<A, B> = DenseOf<ProductOf<A, B>>;
    /// The result of [`ResultLayouts::reduced`].
    pub type Reduced<L, Axis> = DenseOf<WithoutOf<L, Axis>>;
    /// The result of [`ResultLayouts::reduced_keeping`].
    pub type ReducedKeeping<L, Axis> = DenseOf<OneAtOf<L, Axis>>;
    /// The result of [`ResultLayouts::reduced_all_keeping`].
    pub type ReducedAllKeeping<L> = DenseOf<OnesOf<L>>;
}

// The methods serve layouts of run-time rank too, which are not `Arranged`, so they state these laws themselves.
laws! {
    broadcast_with [Other: FixedRank](other: &Other) -> Broadcast<A::Layout, Other>:
        broadcastable(shape_of::<A>(), Other::SHAPE), "cannot broadcast {} with {}", shape_of::<A>(), Other::SHAPE;
    reduced [Axis: Extent](axis: Axis) -> Reduced<A::Layout, Axis>:
        has_axis(shape_of::<A>().rank(), Axis::KNOWN), "cannot reduce {}", shape_of::<A>();
    reduced_keeping [Axis: Extent](axis: Axis) -> ReducedKeeping<A::Layout, Axis>:
        has_axis(shape_of::<A>().rank(), Axis::KNOWN), "cannot reduce {}", shape_of::<A>();
}

/// The flat, row-major layouts for results computed from a mapping. A size is static wherever it can be, and
/// layouts of fixed rank give a [`PlainLayout`](crate::layout::PlainLayout).
///
/// Reducing all axes without keeping them gives rank 0, `layout!(():())`.
pub trait ResultLayouts: Mapping {
    /// The same mode sizes.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Nz::<f16>::layout(20, 40).dense(), row_major((20, 40)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn dense(&self) -> Dense<Self> {
        crate::layout::fallible::or_panic(
            ExtentsOf::<Self>::dense(self.rank(), |mode| self.size_of_mode(mode)),
            "dense",
        )
    }

    fallible! {
        /// The common shape by NumPy's rules: modes are matched from the right, and a size 1 stretches.
        /// Chain calls for more than two operands.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let common = row_major(ints!((5, 1, 3))).broadcast_with(&row_major(ints!((4, 1))));
        /// assert_eq!(common, row_major(ints!((5, 4, 3))));
        /// ```
        fn broadcast_with / try_broadcast_with [Other: Mapping] (&self, other: &Other) -> Broadcast<Self, Other>,
        errors "If two sizes differ and neither is 1, or the common size overflows.",
        checks { refuse!(broadcastable(Self::SHAPE, Other::SHAPE), "cannot broadcast {} with {}", Self::SHAPE, Other::SHAPE); }
        {
            let rank = self.rank().max(other.rank());
            let sizes = |mode| (size_from_right(self, rank - 1 - mode), size_from_right(other, rank - 1 - mode));
            (0..rank).map(sizes).try_for_each(|(left, right)| stretches(left, right).into_result())?;
            CommonOf::<Self, Other>::dense(rank, |mode| match sizes(mode) {
                (1, size) | (size, _) => size,
            })
        }
    }

    fallible! {
        /// The shape after reducing one axis and dropping it.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(row_major(ints!((2, 3, 4))).reduced(ints!(1)), row_major(ints!((2, 4))));
        /// assert_eq!(row_major(ints!((2, 3, 4))).reduced(1), row_major((2, 4)));
        /// ```
        fn reduced / try_reduced [Axis: Extent] (&self, axis: Axis) -> Reduced<Self, Axis>,
        errors "If there is no such axis.",
        checks { refuse!(has_axis(Self::SHAPE.rank(), Axis::KNOWN), "cannot reduce {}", Self::SHAPE); }
        {
            has_axis(Some(self.rank()), Some(axis.value())).into_result()?;
            WithoutOf::<Self, Axis>::dense(self.rank() - 1, |mode| self.size_of_mode(mode + usize::from(mode >= axis.get())))
        }
    }

    fallible! {
        /// The shape after reducing one axis to extent 1.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(row_major(ints!((2, 3))).reduced_keeping(ints!(1)), row_major(ints!((2, 1))));
        /// ```
        fn reduced_keeping / try_reduced_keeping [Axis: Extent] (&self, axis: Axis) -> ReducedKeeping<Self, Axis>,
        errors "If there is no such axis.",
        checks { refuse!(has_axis(Self::SHAPE.rank(), Axis::KNOWN), "cannot reduce {}", Self::SHAPE); }
        {
            has_axis(Some(self.rank()), Some(axis.value())).into_result()?;
            OneAtOf::<Self, Axis>::dense(self.rank(), |mode| if mode == axis.get() { 1 } else { self.size_of_mode(mode) })
        }
    }

    /// The shape after reducing every axis to extent 1.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((2, 3)).reduced_all_keeping(), row_major(ints!((1, 1))));
    /// ```
    #[inline(always)]
    #[must_use]
    fn reduced_all_keeping(&self) -> ReducedAllKeeping<Self> {
        crate::layout::fallible::or_panic(
            OnesOf::<Self>::dense(self.rank(), |_| 1),
            "reduced_all_keeping",
        )
    }
}

impl<L: Mapping> ResultLayouts for L {}

#[inline(always)]
fn size_from_right(mapping: &impl Mapping, position: usize) -> usize {
    mapping.rank().checked_sub(position + 1).map_or(1, |mode| mapping.size_of_mode(mode))
}

#[inline(always)]
const fn stretches(left: usize, right: usize) -> Verdict {
    Verdict::unless(left != right && left != 1 && right != 1, Refusal::NoBroadcast { left, right })
}

/// Whether the static sizes of two shapes allow broadcasting.
pub const fn broadcastable(left: Outline, right: Outline) -> Verdict {
    let (Some(mut left_mode), Some(mut right_mode)) = (left.rank(), right.rank()) else {
        return Verdict::Undecided;
    };
    let mut verdict = Verdict::Holds;
    while left_mode > 0 && right_mode > 0 {
        (left_mode, right_mode) = (left_mode - 1, right_mode - 1);
        verdict = verdict.and(match (left.mode_size(left_mode), right.mode_size(right_mode)) {
            (Some(left), Some(right)) => stretches(left, right),
            _ => Verdict::Undecided,
        });
    }
    verdict
}

#[inline(always)]
pub const fn has_axis(rank: Option<usize>, axis: Option<isize>) -> Verdict {
    match (rank, axis) {
        (Some(rank), Some(axis)) => Verdict::unless(
            axis as usize >= rank,
            Refusal::NoSuchMode { mode: axis as usize, rank },
        ),
        (Some(0), None) => Verdict::Refused(Refusal::NoSuchMode { mode: 0, rank: 0 }),
        _ => Verdict::Undecided,
    }
}
