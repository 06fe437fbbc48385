//! What lets one operation serve layouts and views alike.

use crate::{
    layout::{
        FixedRank, Refusal,
        kind::{Bare, Kind, KindOf, Rearranged, Shifted, Structured, SwizzleOf, TreeOf, described},
        locate::{Picking, check_unpadded},
        sealed::{TRUSTED, Trusted},
        swizzle::MaybeSwizzle,
        tree::Tree,
        verdict::Verdict,
    },
    tuple::outline::Outline,
};
use core::marker::PhantomData;

/// What an operation must guarantee about the layout that it derives.
#[derive(Clone, Copy)]
pub enum Access {
    /// Only its law: there is no memory.
    None,
    /// Each coordinate also stands for a coordinate of the parent.
    Shared,
    /// No two stand for the same one, either.
    Exclusive,
}

impl Access {
    pub const fn is_bounded(self) -> bool {
        !matches!(self, Self::None)
    }

    pub const fn is_exclusive(self) -> bool {
        matches!(self, Self::Exclusive)
    }
}

/// What the operations that make views apply to: a [`FixedRank`] layout, a view with one, or a reference to a
/// tensor that owns its elements.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let layout = row_major((3, 4));
/// let (row_layout, offset) = layout.fix((1, ..));
/// let data: Vec<i32> = (0..12).collect();
/// let row = View::new(&data, layout)?.fix((1, ..));
/// assert_eq!((*row.layout(), row[0]), (row_layout, data[offset as usize]));
/// # Ok::<(), LayoutError>(())
/// ```
//
// `Trusted` stands for the caller's promise that the new layout meets `ACCESS`. It also seals the trait.
#[diagnostic::on_unimplemented(
    message = "this operation needs a layout whose rank is known at compile time, or a view with one",
    note = "in generic code, bound the layout by `FixedRank`"
)]
pub trait Arranged: Sized {
    /// The operand's layout.
    type Layout: FixedRank;
    /// A result with the layout `L`: that layout itself, or a view with it.
    type With<L: FixedRank>;
    /// A result with the layout `L` and a new origin: the pair `(L, offset)`, or a view that starts there.
    type At<L: FixedRank>;

    #[doc(hidden)]
    const ACCESS: Access;
    /// Whether a composition may reach past the end, although the access is bounded.
    #[doc(hidden)]
    const OVERHANGS: bool = false;
    /// Whether the strides are basis strides, whose values say nothing without their entries.
    #[doc(hidden)]
    const HAS_BASIS: bool = false;
    #[doc(hidden)]
    fn arrangement(&self) -> Self::Layout;
    #[doc(hidden)]
    fn with<L: FixedRank>(self, layout: L, trusted: Trusted) -> Self::With<L>;
    #[doc(hidden)]
    fn at<L: FixedRank>(self, layout: L, offset: isize, trusted: Trusted) -> Self::At<L>;

    /// [`at`](Self::at), where the origin has moved to the position `from.0` of the tree `from.1`.
    #[doc(hidden)]
    #[inline(always)]
    fn at_position<L: FixedRank>(
        self,
        layout: L,
        offset: isize,
        _from: (impl Picking, impl Tree),
        trusted: Trusted,
    ) -> Self::At<L> {
        self.at(layout, offset, trusted)
    }
}

impl<Own: FixedRank> Arranged for Own {
    const ACCESS: Access = Access::None;

    type Layout = Own;
    type With<L: FixedRank> = L;
    type At<L: FixedRank> = (L, isize);

    #[inline(always)]
    fn arrangement(&self) -> Own {
        *self
    }
    #[inline(always)]
    fn with<L: FixedRank>(self, layout: L, _: Trusted) -> L {
        layout
    }
    #[inline(always)]
    fn at<L: FixedRank>(self, layout: L, offset: isize, _: Trusted) -> (L, isize) {
        (layout, offset)
    }
}

/// The layout `L`, with the obligations of `Owner`. It lets a law run without the view that it is about.
pub struct Like<Owner, L, const OVERHANGS: bool = false>(L, PhantomData<fn() -> Owner>);

impl<Owner, L, const OVERHANGS: bool> Like<Owner, L, OVERHANGS> {
    #[inline(always)]
    pub fn new(layout: L) -> Self {
        Self(layout, PhantomData)
    }
}

impl<Owner: Arranged, Own: FixedRank, const OVERHANGS: bool> Arranged
    for Like<Owner, Own, OVERHANGS>
{
    const ACCESS: Access = Owner::ACCESS;
    const OVERHANGS: bool = OVERHANGS;
    const HAS_BASIS: bool = Owner::HAS_BASIS;

    type Layout = Own;
    type With<L: FixedRank> = L;
    type At<L: FixedRank> = (L, isize);

    #[inline(always)]
    fn arrangement(&self) -> Own {
        self.0
    }
    fn with<L: FixedRank>(self, layout: L, _: Trusted) -> L {
        layout
    }
    fn at<L: FixedRank>(self, layout: L, offset: isize, _: Trusted) -> (L, isize) {
        (layout, offset)
    }
}

/// Whether every coordinate of a result must stand for one of `A`.
pub const fn is_confined<A: Arranged>() -> bool {
    A::ACCESS.is_bounded() && !A::OVERHANGS
}

/// For an operation that compares or adds up the values of strides.
pub const fn without_basis<A: Arranged>() -> Verdict {
    Verdict::unless(A::HAS_BASIS, Refusal::BasisStrides {})
}

/// For an operation that needs the offsets to be sums of strides.
pub const fn unswizzled<A: Arranged>() -> Verdict {
    without_basis::<A>()
        .and(Verdict::unless(SwizzleOf::<A::Layout>::SCRAMBLE.is_some(), Refusal::Swizzled {}))
}

pub type TreeIn<A> = TreeOf<<A as Arranged>::Layout>;

pub const fn shape_of<A: Arranged>() -> Outline {
    TreeIn::<A>::SHAPE
}

pub const fn name_of<A: Arranged>() -> Outline {
    if A::HAS_BASIS {
        Outline::Named("the coordinates ", const { &TreeIn::<A>::SHAPE })
    } else {
        described::<A::Layout>()
    }
}

#[inline(always)]
pub fn tree_of<A: Arranged>(parent: &A) -> TreeIn<A> {
    parent.arrangement().tree()
}

#[inline(always)]
pub fn kind_of<A: Arranged>(parent: &A) -> KindOf<A::Layout> {
    parent.arrangement().kind()
}

/// The parent's tree for the algebra, which sees leaves and not logical extents.
#[inline(always)]
pub fn unpadded_tree_of<A: Arranged>(parent: &A) -> Result<TreeIn<A>, Refusal> {
    unpadded(tree_of(parent))
}

#[inline(always)]
pub fn unpadded<T: Tree>(tree: T) -> Result<T, Refusal> {
    if const { T::SHAPE.is_tuple() && T::SHAPE.has_clips() } {
        unpadded(tree.head())?;
        unpadded(tree.tail())?;
    } else {
        check_unpadded(tree)?;
    }
    Ok(tree)
}

/// A result that drops modes keeps their index 0, which an empty parent does not have.
#[inline(always)]
pub fn check_inhabited<A: Arranged>(parent: &A, result: impl Tree) -> Result<(), Refusal> {
    let conjured = A::ACCESS.is_bounded() && tree_of(parent).count() == 0 && result.count() != 0;
    if conjured { Err(Refusal::Empty {}) } else { Ok(()) }
}

#[inline(always)]
pub fn rearranged<A: Arranged, T: Tree>(parent: A, tree: T) -> A::With<Rearranged<A::Layout, T>> {
    let layout = kind_of(&parent).untagged().dress(tree, TRUSTED);
    parent.with(layout, TRUSTED)
}

#[inline(always)]
pub fn bare<A: Arranged, T: Tree>(parent: A, tree: T) -> A::With<Bare<A::Layout, T>> {
    let layout = kind_of(&parent).bare().dress(tree, TRUSTED);
    parent.with(layout, TRUSTED)
}

#[inline(always)]
pub fn moved<A: Arranged, K: Kind, T: Tree>(
    parent: A,
    kind: K,
    tree: T,
    offset: isize,
) -> A::At<Shifted<K, T>> {
    let (kind, offset) = kind.moved(offset);
    parent.at(kind.dress(tree, TRUSTED), offset, TRUSTED)
}

/// [`moved`] to a position of the tree `within`. Unlike that, it serves basis strides too.
#[inline(always)]
pub fn moved_to<A: Arranged, K: Kind, T: Tree>(
    parent: A,
    kind: K,
    tree: T,
    position: impl Picking,
    within: impl Tree,
) -> Result<A::At<Shifted<K, T>>, Refusal> {
    let (kind, offset) = kind.moved(position.locate(within)?);
    Ok(parent.at_position(kind.dress(tree, TRUSTED), offset, (position, within), TRUSTED))
}
