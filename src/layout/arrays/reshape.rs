//! New flat shapes over the same elements, in NumPy's order: the last mode runs fastest.

use crate::{
    int::{
        arithmetic::{BothKnown, Int},
        boolean::{And, IfInt, Or},
        natural::Natural,
    },
    layout::{
        IntTuple, Refusal,
        arranged::{
            Arranged, TreeIn, bare, name_of, shape_of, tree_of, unpadded_tree_of, without_basis,
        },
        checked::{laws, obey},
        compose::{Composition, Outer},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        flat::Flat,
        form::{Numbers, ShapeTree, outline},
        kind::{Bare, TreeOf},
        leaves::Leaves,
        list::{
            AsList, Fold, HasOneMode, Pair, Reversed, Second, as_list, fold, mode_fold, reversed,
        },
        measure::{measured, representable},
        modes::{Pick, is_flat},
        ordered::RightFirst,
        tree::{Head, Leaf, LeafMap, LeavesOf, SizeOf, Tree},
        verdict::{Verdict, attempt, static_leaves},
    },
    tuple::{Cons, Nil, outline::Outline},
};
use typenum::{U0, U1};

/// Turns each `extent:weight` of a row-major shape into `extent:source(weight)`.
#[derive(Clone, Copy)]
pub struct StrideIn<Source>(Source);

/// Whether composing in types gives the stride: it splits no leaf at a run-time value.
type IsDecided<Source, Extent, Weight> = Or<
    HasOneMode<Outer<Source>>,
    And<<Outer<Source> as Tree>::IsStatic, BothKnown<Extent, Weight>>,
>;

impl<Source: Tree> LeafMap for StrideIn<Source> {
    type Output<Extent: Int, Weight: Int> = Leaf<
        Extent,
        IfInt<
            IsDecided<Source, Extent, Weight>,
            <LeavesOf<Composition<Source, Leaf<Extent, Weight>>> as Flat>::Stride,
            isize,
        >,
    >;

    #[inline(always)]
    fn apply<Extent: Int, Weight: Int>(
        self,
        extent: Extent,
        weight: Weight,
    ) -> Self::Output<Extent, Weight> {
        Leaf(extent, self.0.offset_at(weight.cast()).cast())
    }
}

tree_function!(Restride<> given (), |Operands| <RightFirst<Second<Operands>> as Tree>::MapLeaves<StrideIn<Reversed<Head<Operands>>>>);
type Reshape<T, Target> = Deferred<Pair<T, Target>, Restride>;

/// A view exists if every jump in the source's offsets falls between two modes of the target. Both run fastest first.
const fn has_view(source: &Leaves, target: &Leaves) -> Verdict {
    let (expected, found) = (source.size() as usize, target.size() as usize);
    if expected != found || expected == 0 {
        return Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found });
    }
    let (source, mut leaf, mut mode) = (source.coalesced(), 1, 0);
    while leaf < source.count {
        while target.weight(mode) < source.weight(leaf) {
            mode += 1;
        }
        if target.weight(mode) != source.weight(leaf) {
            let (extent, stride) = (source.extents[leaf - 1] as usize, source.strides[leaf - 1]);
            return Verdict::Refused(Refusal::NoView {
                extent,
                stride,
                next_stride: source.strides[leaf],
            });
        }
        leaf += 1;
    }
    Verdict::Holds
}

const fn reshapable<T: Tree, Target: Tree>() -> Verdict {
    if let (Some(expected), Some(found)) = (T::SHAPE.size(), Target::SHAPE.size())
        && expected != found
    {
        return Verdict::Refused(Refusal::SizeMismatch { expected, found });
    }
    if let refused @ Verdict::Refused(_) = representable::<Target>() {
        return refused;
    }
    has_view(&static_leaves!(Reversed<T>), &static_leaves!(Reversed<Target>))
}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "the public aliases name each case")]
fn reshaped<A: Arranged, Target: Tree>(
    parent: A,
    target: Target,
) -> Result<A::With<Bare<A::Layout, Reshape<TreeIn<A>, Target>>>, Refusal> {
    let (source, target) = (reversed(unpadded_tree_of(&parent)?), measured(target)?);
    if const { reshapable::<TreeIn<A>, Target>().is_undecided() } {
        has_view(&Leaves::of(source)?, &Leaves::of(reversed(target))?).into_result()?;
    }
    let reshaped = measured(target.right_first(U1::BLANK).map_leaves(StrideIn(source)))?;
    Ok(bare(parent, deferred::<Pair<TreeIn<A>, Target>, Restride>(reshaped)))
}

/// The size of the modes of a tree that each group lists.
#[derive(Clone, Copy)]
pub struct GroupSize<T>(T);
mode_fold!(
    impl<T: Tree> for GroupSize<T>,
    <At, Group, Other, Rest> -> Cons<Leaf<SizeOf<Fold<Group, Pick<T>>>, U0>, Rest>,
    |self, group, _, rest| Cons(Leaf(fold(group, Pick(self.0)).size(), U0::BLANK), rest),
);
type GroupSizes<T, Groups> = Fold<ShapeTree<Groups>, GroupSize<T>>;

const fn lists_each_axis(groups: Outline, rank: usize) -> Verdict {
    let (axes, mut axis) = (attempt!(Leaves::of_outline(groups, groups)), 0);
    while axis < rank && axis < axes.count && axes.extents[axis] == axis as isize {
        axis += 1;
    }
    Verdict::unless(!axes.is_known(), Refusal::NotStatic {})
        .and(Verdict::unless(groups.depth() > 2, Refusal::TooDeep { limit: 2 }))
        .and(Verdict::unless(axis != rank || axis != axes.count, Refusal::BadGroups { axis }))
}

const fn splits_each_mode(groups: Outline, shape: Outline) -> Verdict {
    let (expected, found, mut mode) = (shape.modes(), groups.modes(), 0);
    let mut verdict = Verdict::unless(expected != found, Refusal::RankMismatch { expected, found });
    while mode < expected {
        if let (Some(expected), Some(found)) = (shape.mode_size(mode), groups.mode_size(mode)) {
            verdict = verdict
                .and(Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found }));
        }
        mode += 1;
    }
    verdict
}

computed! {
    /// The result of [`Reshaping::reshape`].
    pub type Reshaped<L, Shape> = Bare<L, Reshape<TreeOf<L>, AsList<ShapeTree<Shape>>>>;
    /// The result of [`Reshaping::collapse`].
    pub type Collapsed<L, Groups> = Bare<L, Reshape<TreeOf<L>, GroupSizes<TreeOf<L>, Groups>>>;
    /// The result of [`Reshaping::expand`].
    pub type Expanded<L, Groups> = Bare<L, Reshape<TreeOf<L>, LeavesOf<ShapeTree<Groups>>>>;
}

laws! {
    reshape [Shape: IntTuple](shape: Shape) -> Reshaped<A::Layout, Shape>:
        is_flat(outline::<Shape>()).and(without_basis::<A>()).and(reshapable::<TreeIn<A>, AsList<ShapeTree<Shape>>>()),
        "cannot reshape {} to {}", name_of::<A>(), outline::<Shape>();
    collapse [Groups: IntTuple](groups: Groups) -> Collapsed<A::Layout, Groups>:
        lists_each_axis(outline::<Groups>(), shape_of::<A>().modes())
            .and(without_basis::<A>()).and(reshapable::<TreeIn<A>, GroupSizes<TreeIn<A>, Groups>>()),
        "cannot collapse {} by the groups {}", name_of::<A>(), outline::<Groups>();
    expand [Groups: IntTuple](groups: Groups) -> Expanded<A::Layout, Groups>:
        splits_each_mode(outline::<Groups>(), shape_of::<A>()).and(without_basis::<A>()).and(reshapable::<TreeIn<A>, LeavesOf<ShapeTree<Groups>>>()),
        "cannot expand {} to {}", name_of::<A>(), outline::<Groups>();
}

/// New flat shapes for a layout or a view, without copying.
///
/// As in NumPy, elements keep their order with the last mode running fastest. For CuTe's order, compose with a
/// column-major layout.
pub trait Reshaping: Arranged {
    fallible! {
        /// The same elements in a flat shape of the same size.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((4, 6):(6, 1)).reshape(ints!((2, 12))), layout!((2, 12):(12, 1)));
        /// assert!(col_major((4, 6)).try_reshape((2, 12)).is_err());
        /// ```
        fn reshape / try_reshape [Shape: IntTuple] (self, shape: Shape) -> Self::With<Reshaped<Self::Layout, Shape>>,
        errors "If the sizes differ, a new mode would span elements that are not evenly spaced, or a format or a tile is padded.",
        checks { const { obey::<reshape<Self, Shape>>() } }
        { reshaped(self, as_list(shape.form().shape_tree())) }
    }

    fallible! {
        /// Merges each group of modes into one. The groups are static, and list every mode once, in order.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3, 4):(24, 8, 1)).collapse(ints!(((0, 1), 2))), layout!((6, 4):(8, 1)));
        /// ```
        fn collapse / try_collapse [Groups: IntTuple] (self, groups: Groups) -> Self::With<Collapsed<Self::Layout, Groups>>,
        errors "As for [`reshape`](Self::reshape).",
        checks { const { obey::<collapse<Self, Groups>>() } }
        {
            let sizes = fold(groups.form().shape_tree(), GroupSize(tree_of(&self)));
            reshaped(self, sizes)
        }
    }

    fallible! {
        /// Splits each mode into the extents of its group.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((6, 4):(8, 1)).expand(ints!(((2, 3), 4))), layout!((2, 3, 4):(24, 8, 1)));
        /// ```
        fn expand / try_expand [Groups: IntTuple] (self, groups: Groups) -> Self::With<Expanded<Self::Layout, Groups>>,
        errors "If a group's size is not its mode's, or as for [`reshape`](Self::reshape).",
        checks { const { obey::<expand<Self, Groups>>() } }
        {
            let groups = measured(groups.form().shape_tree())?;
            for mode in 0..const { shape_of::<Self>().modes() } {
                let (expected, found) = (tree_of(&self).mode_size(mode), groups.mode_size(mode));
                Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found }).into_result()?;
            }
            reshaped(self, groups.leaves(Nil))
        }
    }
}

impl<A: Arranged> Reshaping for A {}
