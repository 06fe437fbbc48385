//! Basis strides, which make a layout's values coordinates.

use super::{
    Congruent, Coordinate, FixedRank, Indices, IntTuple, Layout, PlainLayout, Refusal, StrideTuple,
    arranged::{Access, Arranged},
    computed::computed,
    fallible::fallible,
    form::{FormOf, Numbers, ShapeTree, outline},
    leaves::Leaves,
    locate::{Picking, suits},
    measure::{measured, representable},
    notation::{nth_leaf, write_ints, write_shape},
    sealed::{TRUSTED, Trusted},
    tree::{LayoutOf, Leaf, LeafMap, Tree},
    verdict::{Verdict, attempt, refuse},
};
use crate::{
    int::{
        Static, Stride,
        arithmetic::Int,
        boolean::And,
        natural::{Equals, Natural, Next},
    },
    layout::measure::must_be_shape,
    tuple::{Cons, Nil, Number, nth_integer, outline::Outline},
};
use core::fmt::{self, Debug, Display};
use typenum::{U0, U1};

/// The stride `Scale@Entry`, which adds `Scale` to one integer of a coordinate. `Entry` counts the coordinate's
/// integers from 0, over all levels. Only a [`BasisLayout`] gives it that meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Basis<Scale, Entry>(pub Scale, pub Entry);

impl<Scale: Int, Place: Natural> Int for Basis<Scale, Place> {
    const KNOWN: Option<isize> = Scale::KNOWN;
    const BLANK: Self = Self(Scale::BLANK, Place::INSTANCE);

    type IsKnown = Scale::IsKnown;
    type IsNegative = Scale::IsNegative;
    type IsZero = Scale::IsZero;
    type IsOne = Scale::IsOne;
    type Magnitude = Scale::Magnitude;
    type Entry = Next<Place>;
    type AsExtent = Scale::AsExtent;
    type AsStride = Basis<Scale::AsStride, Place>;
    type Mul<Other: Int> = Basis<Scale::Mul<Other>, Place>;
    type CeilDiv<Other: Int> = Basis<Scale::CeilDiv<Other>, Place>;
    type Min<Other: Int> = Scale::Min<Other>;
    type Sub<Other: Int> = Scale::Sub<Other>;
    type IsSame<Other: Int> = And<Scale::IsSame<Other>, Equals<Next<Place>, Other::Entry>>;

    #[inline(always)]
    fn value(self) -> isize {
        self.0.value()
    }
    #[inline(always)]
    fn from_value(value: isize) -> Self {
        Self(Scale::from_value(value), Place::INSTANCE)
    }
}

#[diagnostic::do_not_recommend]
impl<Scale: Stride, Entry: Static> Stride for Basis<Scale, Entry> {}

/// Gives each integer of a shape the unit stride of its own place.
pub trait Numbering {
    /// The place after this part, which starts at `Place`.
    type After<Place: Natural>: Natural;
    type Identity<Place: Natural>: Tree;

    fn identity<Place: Natural>(self) -> Self::Identity<Place>;
}

impl<I: Int> Numbering for Number<I> {
    type After<Place: Natural> = Next<Place>;
    type Identity<Place: Natural> = Leaf<I, Basis<U1, Place>>;

    #[inline(always)]
    fn identity<Place: Natural>(self) -> Self::Identity<Place> {
        Leaf(self.0, Int::BLANK)
    }
}

impl Numbering for Nil {
    type After<Place: Natural> = Place;
    type Identity<Place: Natural> = Nil;

    #[inline(always)]
    fn identity<Place: Natural>(self) -> Nil {
        Nil
    }
}

impl<H: Numbering, R: Numbering> Numbering for Cons<H, R> {
    type After<Place: Natural> = R::After<H::After<Place>>;
    type Identity<Place: Natural> = Cons<H::Identity<Place>, R::Identity<H::After<Place>>>;

    #[inline(always)]
    fn identity<Place: Natural>(self) -> Self::Identity<Place> {
        Cons(self.0.identity::<Place>(), self.1.identity::<H::After<Place>>())
    }
}

/// Keeps the strides of one [`Int::Entry`], and makes the others 0.
#[derive(Clone, Copy)]
pub struct Along(isize);

impl LeafMap for Along {
    type Output<S: Int, D: Int> = Leaf<S, isize>;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Leaf<S, isize> {
        Leaf(extent, if D::Entry::SATURATED == self.0 { stride.value() } else { 0 })
    }
}

/// Puts each stride's [`Int::Entry`] in the place of the extent.
#[derive(Clone, Copy)]
pub struct Entries;

impl LeafMap for Entries {
    type Output<S: Int, D: Int> = Leaf<D::Entry, D>;

    fn apply<S: Int, D: Int>(self, _: S, stride: D) -> Leaf<D::Entry, D> {
        Leaf(Int::BLANK, stride)
    }
}

/// Whether each stride is a static 0, or names an integer of the coordinate `C`.
const fn adds_to<T: Tree, C: IntTuple>() -> Verdict {
    let (leaves, rank) =
        (attempt!(Leaves::of_type::<T::MapLeaves<Entries>>()), outline::<C>().integers());
    let (mut verdict, mut leaf) = (
        Verdict::unless(
            has_plain_stride(T::MapLeaves::<Entries>::SHAPE, T::STRIDE),
            Refusal::PlainStride {},
        ),
        0,
    );
    while leaf < leaves.count {
        let entry = leaves.extents[leaf] as usize;
        verdict = verdict.and(Verdict::unless(
            entry > rank,
            Refusal::NoSuchMode { mode: entry.saturating_sub(1), rank },
        ));
        leaf += 1;
    }
    verdict
}

const fn has_plain_stride(entries: Outline, strides: Outline) -> bool {
    match (entries, strides) {
        (Outline::Cons(entry, entries), Outline::Cons(stride, strides)) => {
            has_plain_stride(*entry, *stride) || has_plain_stride(*entries, *strides)
        }
        (Outline::Int(Some(0)), stride) => !matches!(stride, Outline::Int(Some(0))),
        _ => false,
    }
}

/// A layout with [`Basis`] strides: a function from its coordinates to coordinates of the type `C`.
///
/// Give an [`identity_layout`] the operations that a data layout gets, and it tells where each element of the result came
/// from. It takes compositions, divides, partitions, `fix` and whatever rearranges modes; leaves merge only if they name
/// the same entry. It keeps its own origin, so an operation that moves that gives no pair. Slices, flips and reshapes
/// do not compile.
///
/// ```
/// # use tile_algebra::{layout::identity_layout, prelude::*};
/// let tile = identity_layout(ints!((8, 6))).local_tile(ints!((4, 2)), (1, 2));
/// assert_eq!(tile.to_string(), "(4,4) + (_4,_2):(_1@0,_1@1)");
/// assert_eq!((tile.origin(), tile.at((3, 1)), tile.size()), ((4, 4), (7, 5), 8));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BasisLayout<L, C> {
    layout: L,
    origin: C,
}

computed! {
    /// The layout inside the result of [`identity_layout`].
    pub type Identity<Shape> = LayoutOf<<FormOf<Shape> as Numbering>::Identity<U0>>;
}

fallible! {
    /// The [`BasisLayout`] that maps each coordinate of `shape` to itself. CuTe calls it `make_identity_layout`.
    ///
    /// ```
    /// # use tile_algebra::{layout::identity_layout, prelude::*};
    /// let identity = identity_layout((4, (2, 3)));
    /// assert_eq!(identity.to_string(), "(4,(2,3)):(_1@0,(_1@0@1,_1@1@1))");
    /// assert_eq!(identity.at(13), (1, (1, 1)));
    /// ```
    pub fn identity_layout / try_identity_layout [Shape: IntTuple] (shape: Shape) -> BasisLayout<Identity<Shape>, Indices<Shape>>,
    errors "If the size overflows an `isize`.",
    checks { const { must_be_shape::<ShapeTree<Shape>>() } }
    { measured(shape.form().shape_tree()).map(|_| identity_of(shape, TRUSTED)) }
}

/// `Trusted` promises that `shape` has been measured. Its identity then has a span no larger than its size.
#[inline(always)]
pub(crate) fn identity_of<Shape: IntTuple>(
    shape: Shape,
    trusted: Trusted,
) -> BasisLayout<Identity<Shape>, Indices<Shape>> {
    BasisLayout {
        layout: shape.form().identity::<U0>().layout(trusted),
        origin: shape.map_to_index(&mut |_| 0),
    }
}

impl<S: Congruent<D>, D: StrideTuple, C: IntTuple<Index = C>> BasisLayout<Layout<S, D>, C> {
    fallible! {
        /// Pairs a shape with strides, each a [`Basis`] or a static 0. The values are nested like `origin`, and start there.
        ///
        /// ```
        /// # use tile_algebra::{layout::{Basis, BasisLayout}, prelude::*};
        /// let strides = (Basis(ints!(2), ints!(1)), Basis(ints!(1), ints!(0)));
        /// assert_eq!(BasisLayout::new((0, 0), ints!((4, 3)), strides).at((3, 2)), (2, 6));
        /// ```
        pub fn new / try_new(origin: C, shape: S, stride: D) -> Self,
        errors "If the size or the sum of the strides' reaches overflows an `isize`.",
        checks {
            refuse!(
                representable::<S::Zipped>().and(adds_to::<S::Zipped, C>()),
                "the strides of {} do not add to {}", outline::<S>(), outline::<C>()
            );
        }
        { measured(shape.zipped(stride)).map(|_| Self { layout: Layout::from_parts(shape, stride, TRUSTED), origin }) }
    }
}

impl<L: FixedRank, C: IntTuple<Index = C>> BasisLayout<L, C> {
    /// The value at coordinate 0.
    #[inline(always)]
    #[must_use]
    pub fn origin(&self) -> C {
        self.origin
    }

    /// The number of coordinates.
    #[inline(always)]
    #[must_use]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// The extents.
    #[inline(always)]
    #[must_use]
    pub fn shape(&self) -> <LayoutOf<L::Tree> as PlainLayout>::Shape {
        self.layout.tree().layout(TRUSTED).shape()
    }

    fallible! {
        /// The value at a coordinate. After a divide that overhangs, it may lie outside the shape that was divided.
        ///
        /// ```
        /// # use tile_algebra::{layout::identity_layout, prelude::*};
        /// assert_eq!(identity_layout((10, 5)).local_tile(ints!((4, 4)), (2, 1)).at((1, 3)), (9, 7));
        /// ```
        pub fn at / try_at [At: Coordinate] (&self, coordinate: At) -> C,
        errors "If `coordinate` is out of range, or negative strides lead to a negative index.",
        checks { refuse!(suits::<At>(L::SHAPE), "coordinate {} does not fit {}", At::COORDINATE, L::SHAPE); }
        {
            let (value, mut least) = (self.wrapping_at(&coordinate)?, 0);
            value.map_to_index(&mut |index| {
                least = least.min(index as isize);
                index
            });
            if least < 0 { Err(Refusal::BeforeOrigin { index: least }) } else { Ok(value) }
        }
    }

    /// [`at`](Self::at), where a negative index wraps to one that no layout has.
    #[inline(always)]
    pub(crate) fn wrapping_at(&self, coordinate: &impl Coordinate) -> Result<C, Refusal> {
        let tree = self.layout.tree();
        coordinate.locate_in(tree)?;
        Ok(self.origin_plus(
            #[inline(always)]
            |along| coordinate.locate_in(tree.map_leaves(along)),
        ))
    }

    /// `offset` locates a position that is known to be in range.
    #[inline(always)]
    fn origin_plus(&self, offset: impl Fn(Along) -> Result<isize, Refusal>) -> C {
        let mut entry = 0;
        self.origin.map_to_index(&mut inlined(
            #[inline(always)]
            |origin| {
                entry += 1;
                origin.wrapping_add_signed(offset(Along(entry)).unwrap_or(0))
            },
        ))
    }
}

impl<Own: FixedRank, C: IntTuple<Index = C>> Arranged for BasisLayout<Own, C> {
    const ACCESS: Access = Access::None;
    const HAS_BASIS: bool = true;

    type Layout = Own;
    type With<L: FixedRank> = BasisLayout<L, C>;
    type At<L: FixedRank> = BasisLayout<L, C>;

    #[inline(always)]
    fn arrangement(&self) -> Own {
        self.layout
    }
    #[inline(always)]
    fn with<L: FixedRank>(self, layout: L, _: Trusted) -> BasisLayout<L, C> {
        BasisLayout { layout, origin: self.origin }
    }
    fn at<L: FixedRank>(self, _: L, _: isize, _: Trusted) -> BasisLayout<L, C> {
        unreachable!("an operation that gives no position refuses basis strides")
    }
    #[inline(always)]
    fn at_position<L: FixedRank>(
        self,
        layout: L,
        _: isize,
        (position, within): (impl Picking, impl Tree),
        _: Trusted,
    ) -> BasisLayout<L, C> {
        BasisLayout {
            layout,
            origin: self.origin_plus(
                #[inline(always)]
                |along| position.locate(within.map_leaves(along)),
            ),
        }
    }
}

/// A closure can only have an attribute where it is an argument.
#[inline(always)]
fn inlined<F: FnMut(usize) -> usize>(closure: F) -> F {
    closure
}

/// Writes `@j@i` for the integer at `place` of a coordinate, which is entry `j` of its entry `i`.
fn write_path(f: &mut fmt::Formatter<'_>, coordinate: Outline, mut place: usize) -> fmt::Result {
    for mode in (0..coordinate.modes()).filter(|_| coordinate.is_tuple()) {
        let integers = coordinate.mode(mode).integers();
        if place < integers {
            write_path(f, coordinate.mode(mode), place)?;
            return write!(f, "@{mode}");
        }
        place -= integers;
    }
    Ok(())
}

/// CuTe's notation, after the origin unless that is 0.
impl<L: FixedRank, C: IntTuple<Index = C>> Display for BasisLayout<L, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.origin != self.origin.map_to_index(&mut |_| 0) {
            write_ints(f, outline::<C>(), &mut 0, &|f, place| {
                write!(f, "{}", nth_integer(self.origin, place) as isize)
            })?;
            f.write_str(" + ")?;
        }
        write_shape(f, self.layout.tree())?;
        f.write_str(":")?;
        write_ints(f, L::Tree::STRIDE, &mut 0, &|f, leaf| {
            let (entry, stride) = nth_leaf(self.layout.tree().map_leaves(Entries), leaf);
            write!(f, "{stride}")?;
            entry.checked_sub(1).map_or(Ok(()), |place| write_path(f, outline::<C>(), place))
        })
    }
}

impl<L: FixedRank, C: IntTuple<Index = C>> Debug for BasisLayout<L, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
