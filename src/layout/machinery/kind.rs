//! What all layouts of fixed rank share: each is a tree, and a kind that dresses trees as layouts.
//!
//! An operation is written once, on trees, and hands its result to the kind of its operand.

use crate::{
    int::{arithmetic::Int, boolean::IfInt},
    layout::{
        IntTuple, Mapping, PlainLayout, Refusal,
        computed::computed,
        deferred::{Deferred, tree_function},
        extents::Fixed,
        leaves::Leaves,
        list::ModeSizes,
        locate::Locate,
        mapping::{Addressing, FormatRule, Part},
        measure::{Measure, check_injective, injective_outline, representable},
        sealed::{TRUSTED, Trusted},
        swizzle::{MaybeSwizzle, NoSwizzle, Scramble},
        tree::{AxisMap, Leaf, ShapeOf, SizeOf, Tree},
        verdict::{Message, Verdict, enforce},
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
pub trait FixedRank: Mapping<Extents = Fixed<SizesOf<Self>>> + Structured {
    /// The number of top-level modes.
    const RANK: usize = Self::Tree::SHAPE.modes();

    /// The [`size`](Mapping::size), of a layout whose extents are static. For any other it does not compile.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// fn per_thread<L: FixedRank>(_: L) -> usize {
    ///     const { assert!(L::RANK == 2 && L::SIZE % 32 == 0 && L::COSIZE <= 1024) };
    ///     L::SIZE / 32
    /// }
    /// assert_eq!(per_thread(layout!((8, 16):(17, 1))), 4);
    /// ```
    const SIZE: usize = match Self::Tree::SHAPE.size() {
        Some(size) => size,
        None => Message::new("the size of {} is not static", &[described::<Self>()]).fail(),
    };

    /// The [`cosize`](Mapping::cosize) of a static layout. For any other it does not compile.
    const COSIZE: usize = {
        let _ = Self::STATIC;
        static_cosize::<Self>()
    };

    /// The one layout of this type, if all its values are static. For any other it does not compile.
    ///
    /// A result's type alone does not show that its operation was lawful: [`Checked`](crate::layout::Checked) does.
    ///
    /// ```
    /// # use tile_algebra::{layout::results::RowMajor, prelude::*};
    /// static TILE: RowMajor<Ints!((4, 8))> = FixedRank::STATIC;
    /// assert_eq!(TILE, layout!((4, 8):(8, 1)));
    /// ```
    const STATIC: Self = {
        enforce(is_its_type::<Self>(), "{} cannot be made from its type", &[described::<Self>()]);
        Self::FROM_TYPE
    };

    /// The [`size`](Mapping::size) as an [`Extent`](crate::int::Extent), which is static if the extents are.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let pitch = 20;
    /// assert_eq!(layout!((4, 8):(pitch, 1)).typed_size(), ints!(32));
    /// ```
    #[inline(always)]
    #[must_use]
    fn typed_size(&self) -> TypedSize<Self> {
        self.tree().size().cast()
    }
}
#[diagnostic::do_not_recommend]
impl<L: Structured> FixedRank for L {}

computed! {
    /// The result of [`FixedRank::typed_size`].
    pub type TypedSize<L> = <SizeOf<TreeOf<L>> as Int>::AsExtent;
}

tree_function!(Sizing<> given (), |T| ModeSizes<T>);
type SizesOf<L> = Deferred<TreeOf<L>, Sizing>;

/// Whether `L` has one value, and that is a layout.
pub const fn is_its_type<L: Structured>() -> Verdict {
    Verdict::unless(size_of::<L>() > 0, Refusal::RunTimeValues {})
        .and(SwizzleOf::<L>::VALID)
        .and(representable::<L::Tree>())
        .and(holds_its_clips(L::Tree::SHAPE))
}

const fn holds_its_clips(shape: Outline) -> Verdict {
    match (shape, shape.opened().size()) {
        (Outline::Cons(head, tail), _) => holds_its_clips(*head).and(holds_its_clips(*tail)),
        (Outline::Clip(Some(valid), _), Some(size)) => Verdict::unless(
            valid as usize > size,
            Refusal::Overhang { reach: valid as i128 - 1, size },
        ),
        _ => Verdict::Holds,
    }
}

/// The cosize of a layout that [is its type](is_its_type).
pub const fn static_cosize<L: Structured>() -> usize {
    match (SwizzleOf::<L>::SCRAMBLE, Measure::of_type::<L::Tree>()) {
        (_, Err(_)) => usize::MAX,
        (None, Ok(sums)) => sums.cosize(),
        (Some(scramble), Ok(sums)) => scramble.cosize(sums, &Leaves::of_type::<L::Tree>()),
    }
}

pub trait Structured: Copy + Debug + Display + Eq + Send + Sync + 'static {
    /// The static values, with 0 for the others. It has not been checked.
    const FROM_TYPE: Self;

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
pub type SwizzleOf<L> = <KindOf<L> as Kind>::Swizzle;
pub type Dressed<K, T> = <K as Kind>::Dressed<T>;
/// The tree `T` as a layout of kind `K` whose origin has moved.
pub type Shifted<K, T> = Dressed<<K as Kind>::Moved, T>;
/// [`Rearranged`], with a new origin.
pub type RearrangedAt<L, T> = Shifted<<KindOf<L> as Kind>::Untagged, T>;
/// [`Bare`], with a new origin.
pub type BareAt<L, T> = Shifted<<KindOf<L> as Kind>::Bare, T>;
/// The tree `T` as a layout like `L`, whose modes it has rearranged.
pub type Rearranged<L, T> = Dressed<<KindOf<L> as Kind>::Untagged, T>;
/// The tree `T`, which has no clips, as a layout with `L`'s swizzle.
pub type Bare<L, T> = Dressed<<KindOf<L> as Kind>::Bare, T>;

/// The tree `T` as a layout like `L`, with `L`'s tag if the function `KeepsTag` gives a true [`Flag`].
pub type Retagged<L, KeepsTag, T> = Dressed<RetaggedKind<L, KeepsTag>, T>;
pub type RetaggedKind<L, KeepsTag> = <KindOf<L> as Kind>::TaggedIf<Deferred<TreeOf<L>, KeepsTag>>;
pub type Flag<Condition> = Leaf<IfInt<Condition, U1, U0>, U0>;

/// A layout's type, for messages.
pub const fn described<L: Structured>() -> Outline {
    match L::Kind::NAME {
        Some(name) => Outline::Named(name, &L::Tree::SHAPE),
        None if SwizzleOf::<L>::SCRAMBLE.is_some() => Outline::Named(
            "swizzled ",
            const { &Outline::Layout(&L::Tree::SHAPE, &L::Tree::STRIDE) },
        ),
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
    /// With a run-time origin, if it has an origin.
    type Moved: Kind;
    type Swizzle: MaybeSwizzle;
    /// Untagged, unless the tree `Keep` has size 1. It is a tree so that it can be deferred.
    type TaggedIf<Keep: Tree>: Kind;
    type Dressed<T: Tree>: FixedRank;

    fn untagged(self) -> Self::Untagged;
    fn bare(self) -> Self::Bare;
    fn tagged_if<Keep: Tree>(self) -> Self::TaggedIf<Keep>;
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> Self::Dressed<T>;

    /// Moves the origin, and tells how far the pointer must follow.
    fn moved(self, offset: isize) -> (Self::Moved, isize);
    fn swizzle(self) -> Self::Swizzle;
}

#[derive(Clone, Copy)]
pub struct Plain;

impl Kind for Plain {
    type Untagged = Plain;
    type Bare = Plain;
    type Moved = Plain;
    type Swizzle = NoSwizzle;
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
    fn moved(self, offset: isize) -> (Plain, isize) {
        (Plain, offset)
    }
    #[inline(always)]
    fn swizzle(self) -> NoSwizzle {
        NoSwizzle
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
    type Extents = Fixed<SizesOf<L>>;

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
        self.kind().swizzle().scramble()
    }
    #[inline(always)]
    fn measure_sums(&self) -> Result<Measure, Refusal> {
        Ok(Measure::of_layout(self.tree()))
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
