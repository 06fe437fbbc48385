//! Layouts with a logical extent: storage formats, and tiles.

use super::{
    FixedRank, Indices, IntTuple, PlainLayout,
    choose::{Choose, IfKind},
    form::{AtInteger, Form, FormOf, Numbers},
    kind::{Kind, PerAxis, Plain, Structured, ToMax, ToValid, per_axis},
    mapping::FormatRule,
    notation::write_shape,
    sealed::Trusted,
    swizzle::NoSwizzle,
    tree::{Clip, Tree},
};
use crate::{
    int::arithmetic::{Int, IsOne},
    tuple::nth_integer,
};
use core::{
    convert::Infallible,
    fmt::{self, Debug, Display},
    hash::{Hash, Hasher},
    marker::PhantomData,
};

/// Puts the part of a tree under each valid extent in a clip.
pub struct ClipTo;
impl AtInteger for ClipTo {
    type Error = Infallible;
    type Output<Valid: Int, Part: Tree, Max: Form> =
        Clip<Valid, Max::IntOr<Valid>, Part::Cover<Valid>>;

    #[inline(always)]
    fn apply<Valid: Int, Part: Tree, Max: Form>(
        &mut self,
        valid: Valid,
        part: Part,
        max: Max,
    ) -> Result<Self::Output<Valid, Part, Max>, Infallible> {
        Ok(Clip { valid, max: max.int_or(valid), padded: part.cover(valid) })
    }
}

type Clipped<T, Valid, Max> = <FormOf<Valid> as Numbers>::Zip<ClipTo, T, FormOf<Max>>;
#[inline(always)]
fn clipped<T: Tree, Valid: IntTuple, Max: IntTuple>(
    tree: T,
    valid: Valid,
    max: Max,
) -> Clipped<T, Valid, Max> {
    let Ok(tree) = valid.form().zip(&mut ClipTo, tree, max.form());
    tree
}

#[inline(always)]
pub fn valid_extent<T: Tree>(tree: T) -> PerAxis<T, ToValid> {
    per_axis::<_, ToValid>(tree, |valid, _| valid)
}

/// The tag of a storage format.
pub trait Tag: 'static {
    const NAME: &'static str;
    const RULE: Option<FormatRule> = None;
}

/// A layout in a storage format: the format's tag, the padded layout, and the logical extent.
///
/// Indexing, slicing, copying and `==` use the logical extent, and allocation the padded one.
/// [`plain`](super::Rearranging::plain) drops the tag and the extent.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let nz = Nz::<f16>::layout(20, 40);
/// assert_eq!((nz.extent(), nz.size(), nz.cosize()), ((20, 40), 800, 1536));
/// assert_ne!(nz, Nz::<f16>::layout(32, 48));
/// assert_eq!(nz.plain(), Nz::<f16>::layout(32, 48).plain());
/// ```
pub struct Formatted<Format, L, Extent> {
    padded: L,
    extent: Extent,
    format: PhantomData<fn() -> Format>,
}

impl<Format, L, Extent: IntTuple> Formatted<Format, L, Extent> {
    /// The logical extent.
    #[inline(always)]
    #[must_use]
    pub fn extent(&self) -> Extent {
        self.extent
    }
}

impl<Format, L: Copy, Extent: Copy> Copy for Formatted<Format, L, Extent> {}
impl<Format, L: Copy, Extent: Copy> Clone for Formatted<Format, L, Extent> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Format, L: Eq, Extent: Eq> Eq for Formatted<Format, L, Extent> {}
impl<Format, L: Eq, Extent: Eq> PartialEq for Formatted<Format, L, Extent> {
    fn eq(&self, other: &Self) -> bool {
        self.padded == other.padded && self.extent == other.extent
    }
}

impl<Format, L: Hash, Extent: Hash> Hash for Formatted<Format, L, Extent> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.padded, &self.extent).hash(state);
    }
}

impl<Format: Tag, L: PlainLayout, Extent: IntTuple> Structured for Formatted<Format, L, Extent> {
    const FROM_TYPE: Self =
        Self { padded: L::FROM_TYPE, extent: Extent::KNOWN_PART, format: PhantomData };

    type Tree = Clipped<L::Tree, Extent, Extent>;
    type Kind = Tagged<Format>;
    type Axes = Extent::Index;

    #[inline(always)]
    fn axes(&self) -> Self::Axes {
        self.extent.map_to_index(&mut |extent| extent)
    }
    #[inline(always)]
    fn tree(&self) -> Self::Tree {
        clipped(self.padded.tree(), self.extent, self.extent)
    }
    #[inline(always)]
    fn kind(&self) -> Tagged<Format> {
        Tagged::NEW
    }
}

/// The format, the logical extent and the padded layout: `NZ(20,40) in ((_16,2),(_16,3)):((_16,_256),(_1,512))`.
impl<Format: Tag, L: PlainLayout, Extent: IntTuple> Display for Formatted<Format, L, Extent> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Format::NAME)?;
        write_shape(f, self.extent.form().shape_tree())?;
        write!(f, " in {}", self.padded)
    }
}

impl<Format: Tag, L: PlainLayout, Extent: IntTuple> Debug for Formatted<Format, L, Extent> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

pub struct Tagged<Format>(PhantomData<fn() -> Format>);

impl<Format> Tagged<Format> {
    pub const NEW: Self = Self(PhantomData);
}

impl<Format> Copy for Tagged<Format> {}
impl<Format> Clone for Tagged<Format> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Format: Tag> Kind for Tagged<Format> {
    const NAME: Option<&'static str> = Some(Format::NAME);
    const FORMAT: Option<FormatRule> = Format::RULE;

    type Untagged = Tiled<Plain>;
    type Bare = Plain;
    type Moved = Self;
    type Swizzle = NoSwizzle;
    type TaggedIf<Keep: Tree> = IfKind<IsOne<Keep::Size>, Self, Tiled<Plain>>;
    type Dressed<T: Tree> = Formatted<Format, T::Layout, PerAxis<T, ToValid>>;

    #[inline(always)]
    fn untagged(self) -> Tiled<Plain> {
        Tiled(Plain)
    }
    #[inline(always)]
    fn bare(self) -> Plain {
        Plain
    }
    #[inline(always)]
    fn moved(self, offset: isize) -> (Self, isize) {
        (self, offset)
    }
    #[inline(always)]
    fn swizzle(self) -> NoSwizzle {
        NoSwizzle
    }
    #[inline(always)]
    fn tagged_if<Keep: Tree>(self) -> Self::TaggedIf<Keep> {
        IsOne::<Keep::Size>::if_kind(self, Tiled(Plain))
    }
    #[inline(always)]
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> Self::Dressed<T> {
        Formatted { padded: tree.layout(trusted), extent: valid_extent(tree), format: PhantomData }
    }
}

/// The layout of a tile: a maximum extent, static where the tile shape is, and the valid extent, which is
/// smaller at a ragged edge. Only valid coordinates exist, so nobody writes a mask.
///
/// It is also what remains of a [`Formatted`] layout whose modes no longer fit its format.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let data = [0; 50];
/// let edge = View::new(&data, row_major((10, 5)))?.tiles(ints!((4, 4))).tile((2, 1));
/// assert_eq!((edge.extent(), edge.max_extent()), ((2, 1), ints!((4, 4))));
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile<L, Max, Valid> {
    padded: L,
    max: Max,
    valid: Valid,
}

impl<L: FixedRank, Max: IntTuple, Valid: IntTuple> Tile<L, Max, Valid> {
    /// `padded` has no clips, and `max` and `valid` are nested alike.
    #[inline(always)]
    pub(crate) fn new(padded: L, max: Max, valid: Valid) -> Self {
        Self { padded, max, valid }
    }

    /// The valid extent: nested like the maximum one, with a `usize` in each place.
    #[inline(always)]
    #[must_use]
    pub fn extent(&self) -> Indices<Max> {
        let mut position = 0;
        self.max.map_to_index(&mut |_| {
            position += 1;
            nth_integer(self.valid, position - 1)
        })
    }

    /// The extent of a tile that is not at an edge.
    #[inline(always)]
    #[must_use]
    pub fn max_extent(&self) -> Max {
        self.max
    }

    /// This tile with its maximum extent as its valid one, unless it is smaller.
    #[inline(always)]
    #[must_use]
    pub(crate) fn full(&self) -> Option<Tile<L, Max, Max>> {
        let is_full = self.extent() == self.max.map_to_index(&mut |max| max);
        is_full.then_some(Tile { padded: self.padded, max: self.max, valid: self.max })
    }
}

impl<L: FixedRank, Max: IntTuple, Valid: IntTuple> Structured for Tile<L, Max, Valid> {
    const FROM_TYPE: Self =
        Self { padded: L::FROM_TYPE, max: Max::KNOWN_PART, valid: Valid::KNOWN_PART };

    type Tree = Clipped<L::Tree, Valid, Max>;
    type Kind = Tiled<L::Kind>;
    type Axes = Max::Index;

    #[inline(always)]
    fn axes(&self) -> Self::Axes {
        self.extent()
    }
    #[inline(always)]
    fn tree(&self) -> Self::Tree {
        clipped(self.padded.tree(), self.valid, self.max)
    }
    #[inline(always)]
    fn kind(&self) -> Self::Kind {
        Tiled(self.padded.kind())
    }
}

/// The valid and maximum extents, and the layout that stores them: `(2,1) of (_4,_4) in (2,1):(5,_1)`.
impl<L: FixedRank, Max: IntTuple, Valid: IntTuple> Display for Tile<L, Max, Valid> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_shape(f, self.valid.form().shape_tree())?;
        f.write_str(" of ")?;
        write_shape(f, self.max.form().shape_tree())?;
        write!(f, " in {}", self.padded)
    }
}

impl<L: FixedRank, Max: IntTuple, Valid: IntTuple> Debug for Tile<L, Max, Valid> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

#[derive(Clone, Copy)]
pub struct Tiled<K>(K);

impl<K: Kind> Kind for Tiled<K> {
    type Untagged = Self;
    type Bare = K;
    type Moved = Tiled<K::Moved>;
    type Swizzle = K::Swizzle;
    type TaggedIf<Keep: Tree> = Self;
    type Dressed<T: Tree> = Tile<K::Dressed<T>, PerAxis<T, ToMax>, PerAxis<T, ToValid>>;

    #[inline(always)]
    fn untagged(self) -> Self {
        self
    }
    #[inline(always)]
    fn bare(self) -> K {
        self.0
    }
    #[inline(always)]
    fn tagged_if<Keep: Tree>(self) -> Self {
        self
    }
    #[inline(always)]
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> Self::Dressed<T> {
        Tile::new(
            self.0.dress(tree, trusted),
            per_axis::<_, ToMax>(tree, |_, max| max),
            valid_extent(tree),
        )
    }
    #[inline(always)]
    fn moved(self, offset: isize) -> (Self::Moved, isize) {
        let (kind, offset) = self.0.moved(offset);
        (Tiled(kind), offset)
    }
    #[inline(always)]
    fn swizzle(self) -> K::Swizzle {
        self.0.swizzle()
    }
}
