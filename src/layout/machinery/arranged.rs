//! What lets one operation serve layouts and views alike.

use crate::{
    layout::{
        FixedRank, Refusal,
        kind::{Bare, Dressed, Kind, KindOf, Rearranged, Structured, TreeOf, described},
        locate::check_unpadded,
        sealed::{TRUSTED, Trusted},
        tree::Tree,
    },
    tuple::outline::Outline,
};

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
    #[doc(hidden)]
    fn arrangement(&self) -> Self::Layout;
    #[doc(hidden)]
    fn with<L: FixedRank>(self, layout: L, trusted: Trusted) -> Self::With<L>;
    #[doc(hidden)]
    fn at<L: FixedRank>(self, layout: L, offset: isize, trusted: Trusted) -> Self::At<L>;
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

pub type TreeIn<A> = TreeOf<<A as Arranged>::Layout>;

pub const fn shape_of<A: Arranged>() -> Outline {
    TreeIn::<A>::SHAPE
}

pub const fn name_of<A: Arranged>() -> Outline {
    described::<A::Layout>()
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
) -> A::At<Dressed<K, T>> {
    let (kind, offset) = kind.moved(offset);
    parent.at(kind.dress(tree, TRUSTED), offset, TRUSTED)
}
