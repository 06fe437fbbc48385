//! What all layouts of fixed rank share: each is a tree, and a kind that dresses trees as layouts.
//!
//! An operation is written once, on trees, and hands its result to the kind of its operand.

use crate::{
    int::{arithmetic::Int, boolean::IfInt},
    layout::{
        IntTuple, Mapping, PlainLayout, Refusal,
        deferred::Deferred,
        extents::Fixed,
        list::ModeSizes,
        locate::Locate,
        mapping::{Addressing, FormatRule, Part},
        measure::{check_injective, injective_outline},
        sealed::{TRUSTED, Trusted},
        swizzle::Scramble,
        tree::{AxisMap, Leaf, ShapeOf, Tree},
        verdict::Verdict,
    },
    tuple::{Nested, nth_integer, outline::Outline},
};
use core::fmt::{Debug, Display};
use typenum::{U0, U1};

/// A [`Mapping`] whose nesting is part of its type: a [`Layout`](struct@crate::layout::Layout), a
/// [`Formatted`](crate::layout::Formatted) one, a [`Tile`](crate::layout::Tile) or a [`Swizzled`](crate::layout::Swizzled) one.
///
/// This one bound lets generic code slice, squeeze and tile, and each result is again `FixedRank`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn corner(matrix: View<f32, impl FixedRank>) -> f32 {
///     matrix.slice((0, 0), (2, 2)).iter().sum()
/// }
/// let ones = [1.0; 512];
/// assert_eq!(corner(View::new(&ones, row_major((3, 4)))?), 4.0);
/// assert_eq!(corner(View::new(&ones, Nz::<f32>::layout(20, 10))?), 4.0);
/// # Ok::<(), LayoutError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layout whose rank is known at compile time",
    note = "build one with `layout!`, `row_major` or `col_major`"
)]
pub trait FixedRank: Mapping + Structured {}
#[diagnostic::do_not_recommend]
impl<L: Structured> FixedRank for L {}

pub trait Structured: Copy + Debug + Display + Eq + Send + Sync + 'static {
    type Tree: Tree;
    type Kind: Kind;
    /// A `usize` for each axis. It comes from the layout's own parameters, and not from its tree, so that generic
    /// code can see that a tile of a matrix has pairs for coordinates.
    type Axes: IntTuple<Index = Self::Axes>;

    /// The logical extent of each axis.
    fn axes(&self) -> Self::Axes;
    fn tree(&self) -> Self::Tree;
    fn kind(&self) -> Self::Kind;
}

pub type TreeOf<L> = <L as Structured>::Tree;
pub type KindOf<L> = <L as Structured>::Kind;
pub type Dressed<K, T> = <K as Kind>::Dressed<T>;
/// The tree `T` as a layout like `L`, whose modes it has rearranged.
pub type Rearranged<L, T> = Dressed<<KindOf<L> as Kind>::Untagged, T>;
/// The tree `T`, which has no clips, as a layout with `L`'s swizzle.
pub type Bare<L, T> = Dressed<<KindOf<L> as Kind>::Bare, T>;

/// The tree `T` as a layout like `L`, with `L`'s tag if the function `KeepsTag` gives a true [`Flag`].
pub type Retagged<L, KeepsTag, T> =
    Dressed<<KindOf<L> as Kind>::TaggedIf<Deferred<TreeOf<L>, KeepsTag>>, T>;
pub type Flag<Condition> = Leaf<IfInt<Condition, U1, U0>, U0>;

/// A layout's type, for messages.
pub const fn described<L: Structured>() -> Outline {
    match L::Kind::NAME {
        Some(name) => Outline::Named(name, &L::Tree::SHAPE),
        None => Outline::Layout(&L::Tree::SHAPE, &L::Tree::STRIDE),
    }
}

pub trait Kind: Copy {
    /// The name of a storage format.
    const NAME: Option<&'static str> = None;
    const FORMAT: Option<FormatRule> = None;

    /// Without a format's tag.
    type Untagged: Kind;
    /// Without logical extents either.
    type Bare: Kind;
    /// Untagged, unless the tree `Keep` has size 1. It is a tree so that it can be deferred.
    type TaggedIf<Keep: Tree>: Kind;
    type Dressed<T: Tree>: FixedRank;

    fn untagged(self) -> Self::Untagged;
    fn bare(self) -> Self::Bare;
    fn tagged_if<Keep: Tree>(self) -> Self::TaggedIf<Keep>;
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> Self::Dressed<T>;

    /// Moves the origin, and tells how far the pointer must follow.
    #[inline(always)]
    fn moved(self, offset: isize) -> (Self, isize) {
        (self, offset)
    }

    #[inline(always)]
    fn scramble(self) -> Option<Scramble> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Plain;

impl Kind for Plain {
    type Untagged = Plain;
    type Bare = Plain;
    type TaggedIf<Keep: Tree> = Self;
    type Dressed<T: Tree> = T::Layout;

    #[inline(always)]
    fn untagged(self) -> Plain {
        Plain
    }
    #[inline(always)]
    fn bare(self) -> Plain {
        Plain
    }
    #[inline(always)]
    fn tagged_if<Keep: Tree>(self) -> Self {
        self
    }
    #[inline(always)]
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> T::Layout {
        tree.layout(trusted)
    }
}

pub struct ToValid;
impl AxisMap for ToValid {
    type Output<Valid: Int, Max: Int> = Valid;
}

pub struct ToMax;
impl AxisMap for ToMax {
    type Output<Valid: Int, Max: Int> = Max;
}

/// A tuple with one number for each axis of `T`.
pub type PerAxis<T, Map> = ShapeOf<<T as Tree>::MapAxes<Map>>;
#[inline(always)]
pub fn per_axis<T: Tree, Map: AxisMap>(
    tree: T,
    mut map: impl FnMut(usize, usize) -> usize,
) -> PerAxis<T, Map> {
    tree.map_axes::<Map>(&mut map).layout(TRUSTED).shape()
}

#[diagnostic::do_not_recommend]
impl<L: Structured> Addressing for L {
    const SHAPE: Outline = L::Tree::SHAPE;
    const DESCRIPTION: Outline = described::<L>();
    const INJECTIVE: Verdict = injective_outline(L::Tree::SHAPE, L::Tree::STRIDE);
    const FORMAT: Option<FormatRule> = L::Kind::FORMAT;

    type Coordinate = L::Axes;
    type Extents = Fixed<ModeSizes<L::Tree>>;

    #[inline(always)]
    fn mode_count(&self) -> usize {
        const { L::Tree::SHAPE.modes() }
    }
    #[inline(always)]
    fn element_count(&self) -> usize {
        self.tree().count()
    }
    #[inline(always)]
    fn size_of_mode(&self, mode: usize) -> usize {
        self.tree().mode_size(mode)
    }
    fn height(&self) -> usize {
        const { L::Tree::SHAPE.depth() }
    }
    #[inline(always)]
    fn for_each_part(&self, mut visit: impl FnMut(Part)) {
        self.tree().for_each_part(0, &mut visit);
    }
    #[inline(always)]
    fn scramble(&self) -> Option<Scramble> {
        self.kind().scramble()
    }
    #[inline(always)]
    fn sum_at<C: Locate>(&self, coordinate: &C) -> Result<isize, Refusal> {
        coordinate.locate_in(self.tree())
    }
    #[inline(always)]
    fn sum_at_index(&self, index: usize) -> isize {
        self.tree().offset_at(index)
    }
    #[inline(always)]
    fn coordinate_at(&self, mut index: usize) -> Self::Coordinate {
        self.axes().map_to_index(&mut |extent| {
            let digit = index % extent.max(1);
            index /= extent.max(1);
            digit
        })
    }
    #[inline(always)]
    fn coordinate_after(&self, coordinate: &Self::Coordinate, _: usize) -> Self::Coordinate {
        let (mut axis, mut carries) = (0, true);
        self.axes().map_to_index(&mut |extent| {
            let digit = nth_integer(*coordinate, axis) + usize::from(carries);
            (axis, carries) = (axis + 1, digit == extent);
            if carries { 0 } else { digit }
        })
    }
    #[inline(always)]
    fn check_injective(&self) -> Result<(), Refusal> {
        check_injective(self.tree())
    }
}
