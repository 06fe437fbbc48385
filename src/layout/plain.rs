//! [`Layout`]: a shape and a stride.

use super::{
    FixedRank, IntTuple, LayoutError,
    fallible::or_panic,
    form::Whole,
    kind::{Plain, Structured},
    measure::{measured, must_be_layout},
    notation::write_tree,
    sealed::Trusted,
    tree::{Leaf, Tree},
};
use crate::{
    int::{Extent, Stride},
    tuple::{Cons, Nested, Nil, for_each_arity, list},
};
use core::fmt::{self, Debug, Display};

/// A function from coordinates to offsets: the sum of each index times its stride.
///
/// `Shape` and `Stride` are tuples nested alike, with up to 12 modes on a level. Each leaf is static or
/// known only at run time; static leaves take no space. Write a layout with [`layout!`](crate::layout!), and
/// its type with [`Layout!`](macro@crate::Layout). Its size and the span of its offsets are below `isize::MAX`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let layout = layout!((3, (2, 2)):(4, (1, 2)));
/// assert_eq!(layout.offset((2, (1, 1))), 11);
/// assert_eq!(layout.offset((2, 3)), 11);
/// assert_eq!(layout.offset(11), 11);
/// assert_eq!(size_of_val(&layout), 0);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout<Shape, Stride> {
    shape: Shape,
    stride: Stride,
}

impl<S, D> Layout<S, D> {
    /// Pairs a shape with a stride that is nested alike.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Layout::new((3, ints!(4)), (-4, ints!(1))).to_string(), "(3,_4):(-4,_1)");
    /// ```
    ///
    /// # Panics
    /// Where [`try_new`](Self::try_new) returns an error.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn new(shape: S, stride: D) -> Self
    where
        S: Congruent<D>,
        D: StrideTuple,
    {
        const { must_be_layout::<S::Zipped>() }
        or_panic(measured(shape.zipped(stride)).map(|_| Self { shape, stride }), "Layout::new")
    }

    /// [`new`](Self::new), returning an error instead of panicking.
    ///
    /// # Errors
    /// If the size or the span of offsets overflows an `isize`. An extent of 0 does not excuse the others.
    #[inline]
    pub fn try_new(shape: S, stride: D) -> Result<Self, LayoutError>
    where
        S: Congruent<D>,
        D: StrideTuple,
    {
        const { must_be_layout::<S::Zipped>() }
        measured(shape.zipped(stride))
            .map(|_| Self { shape, stride })
            .map_err(|refusal| refusal.of("Layout::new"))
    }

    #[inline(always)]
    pub(crate) const fn from_parts(shape: S, stride: D, _: Trusted) -> Self {
        Self { shape, stride }
    }
}

/// Any [`Layout`]: the one bound that generic code needs for the whole algebra.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn rows_of(layout: impl PlainLayout) -> usize {
///     layout.mode(ints!(0)).size()
/// }
/// assert_eq!(rows_of(layout!(((2, 3), 4):((1, 2), 6))), 6);
/// ```
#[diagnostic::on_unimplemented(
    message = "this operation needs a plain `Layout`",
    note = "`.plain()` gives the layout under a storage format or a tile"
)]
pub trait PlainLayout: FixedRank + Undressed {
    /// The type of the shape.
    type Shape: Congruent<Self::Stride>;
    /// The type of the stride.
    type Stride: StrideTuple;

    /// The extents.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((2, 3)).shape(), (2, 3));
    /// ```
    #[must_use]
    fn shape(self) -> Self::Shape;
    /// The strides.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((2, 3)).stride(), (3, ints!(1)));
    /// ```
    #[must_use]
    fn stride(self) -> Self::Stride;
}

/// The private part of [`PlainLayout`].
pub trait Undressed:
    Structured<Kind = Plain> + Nested<Form = Whole<<Self as Structured>::Tree>> + Growing
{
}
impl<S: Congruent<D>, D: StrideTuple> Undressed for Layout<S, D> {}

impl<S: Congruent<D>, D: StrideTuple> PlainLayout for Layout<S, D> {
    type Shape = S;
    type Stride = D;

    #[inline(always)]
    fn shape(self) -> S {
        self.shape
    }
    #[inline(always)]
    fn stride(self) -> D {
        self.stride
    }
}

/// The usual traits, which a [`Stride`] and nested tuples of them have. [`Congruent`] decides whether they suit a shape.
pub trait StrideTuple: Copy + Debug + Eq + Send + Sync + 'static {}
impl<D: Copy + Debug + Eq + Send + Sync + 'static> StrideTuple for D {}

impl<S: Congruent<D>, D: StrideTuple> Structured for Layout<S, D> {
    const FROM_TYPE: Self = Self { shape: S::KNOWN_PART, stride: S::KNOWN_STRIDE };

    type Tree = S::Zipped;
    type Kind = Plain;
    type Axes = S::Index;

    #[inline(always)]
    fn axes(&self) -> Self::Axes {
        self.shape.map_to_index(&mut |extent| extent)
    }
    #[inline(always)]
    fn tree(&self) -> S::Zipped {
        self.shape.zipped(self.stride)
    }
    #[inline(always)]
    fn kind(&self) -> Plain {
        Plain
    }
}

impl<S: Congruent<D>, D: StrideTuple> Nested for Layout<S, D> {
    const KNOWN_PART: Self = Self::FROM_TYPE;

    type Form = Whole<S::Zipped>;
    type Index = ();

    #[inline(always)]
    fn form(self) -> Self::Form {
        Whole(self.tree())
    }
    fn map_to_index(self, _: &mut impl FnMut(usize) -> usize) {}
}

/// CuTe's notation, in which `_` marks a static value.
impl<S: Congruent<D>, D: StrideTuple> Display for Layout<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_tree(f, self.tree())
    }
}

impl<S: Congruent<D>, D: StrideTuple> Debug for Layout<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// A shape that is nested like the stride `D`. Only code that makes a layout from generic parts needs this bound.
///
/// ```
/// # use tile_algebra::{layout::{Congruent, StrideTuple}, prelude::*};
/// fn span<D: StrideTuple>(shape: impl Congruent<D>, stride: D) -> usize {
///     Layout::new(shape, stride).cosize()
/// }
/// assert_eq!(span((2, 3), ints!((8, 1))), 11);
/// ```
#[diagnostic::on_unimplemented(
    message = "the shape and the stride are not nested alike",
    label = "each extent needs exactly one stride",
    note = "an extent is a `usize` or a static number, and a stride an `isize` or a static number; `layout!` converts other integers",
    note = "a tuple holds at most 12 entries"
)]
pub trait Congruent<D>: IntTuple + Zipping<D> {}
#[diagnostic::do_not_recommend]
impl<S: Zipping<D>, D> Congruent<D> for S {}

pub trait Zipping<D>: IntTuple {
    /// The static strides, with 0 for the others.
    const KNOWN_STRIDE: D;

    type Zipped: Tree;
    /// The layout with the mode `First` before those of `Self:D`.
    type Preceded<First: PlainLayout>: PlainLayout;

    fn zipped(self, stride: D) -> Self::Zipped;
    fn preceded<First: PlainLayout>(
        self,
        stride: D,
        first: First,
        trusted: Trusted,
    ) -> Self::Preceded<First>;
}

/// Turns a list back into a tuple, one mode at a time.
pub trait Growing {
    type Preceded<First: PlainLayout>: PlainLayout;
    fn preceded<First: PlainLayout>(self, first: First, trusted: Trusted) -> Self::Preceded<First>;
}

impl<S: Congruent<D>, D: StrideTuple> Growing for Layout<S, D> {
    type Preceded<First: PlainLayout> = S::Preceded<First>;

    #[inline(always)]
    fn preceded<First: PlainLayout>(self, first: First, trusted: Trusted) -> Self::Preceded<First> {
        self.shape.preceded(self.stride, first, trusted)
    }
}

/// The two items of [`Zipping`] that put a mode before the entries `$shape: $stride`.
macro_rules! preceded {
    ($shapes:pat, $strides:pat, $Strides:ty => $($Shape:ty: $Stride:ty = $shape:ident: $stride:ident),*) => {
        type Preceded<First: PlainLayout> = Layout<(First::Shape, $($Shape,)*), (First::Stride, $($Stride,)*)>;

        #[inline(always)]
        fn preceded<First: PlainLayout>(self, stride: $Strides, first: First, trusted: Trusted) -> Self::Preceded<First> {
            let ($shapes, $strides) = (self, stride);
            Layout::from_parts((first.shape(), $($shape,)*), (first.stride(), $($stride,)*), trusted)
        }
    };
}

impl<S: Extent, D: Stride> Zipping<D> for S {
    const KNOWN_STRIDE: D = D::BLANK;

    type Zipped = Leaf<S, D>;

    #[inline(always)]
    fn zipped(self, stride: D) -> Leaf<S, D> {
        Leaf(self, stride)
    }
    preceded!(shape, stride, D => S: D = shape: stride);
}

impl Zipping<()> for () {
    const KNOWN_STRIDE: () = ();

    type Zipped = Nil;

    #[inline(always)]
    fn zipped(self, (): ()) -> Nil {
        Nil
    }
    preceded!((), (), () =>);
}

/// A stride that does not exist. Were there one candidate for a shape, the compiler would infer the stride's
/// nesting from it, and report a type mismatch full of binary digits in place of [`Congruent`]'s message.
pub enum NoStride {}

impl<S: IntTuple> Zipping<NoStride> for S {
    const KNOWN_STRIDE: NoStride = panic!("no such stride exists");

    type Zipped = Nil;
    type Preceded<First: PlainLayout> = First;

    fn zipped(self, stride: NoStride) -> Nil {
        match stride {}
    }
    fn preceded<First: PlainLayout>(self, stride: NoStride, _: First, _: Trusted) -> First {
        match stride {}
    }
}

macro_rules! zipping_tuple {
    ($(($S:ident $D:ident $shape:ident $stride:ident))+) => {
        impl<$($S: Zipping<$D>, $D: StrideTuple),+> Zipping<($($D,)+)> for ($($S,)+) {
            const KNOWN_STRIDE: ($($D,)+) = ($($S::KNOWN_STRIDE,)+);

            type Zipped = list!(type $($S::Zipped),+);

            #[inline(always)]
            fn zipped(self, ($($stride,)+): ($($D,)+)) -> Self::Zipped {
                let ($($shape,)+) = self;
                list!(value $($shape.zipped($stride)),+)
            }
            zipping_tuple!(@grow [$($S)+] $(($S $D $shape $stride))+);
        }
    };
    // The widest tuple, the one that starts with `A`, nests instead. `representable` refuses such a result.
    (@grow [A $($_rest:ident)+] $(($S:ident $D:ident $shape:ident $stride:ident))+) => {
        preceded!(shape, stride, ($($D,)+) => Self: ($($D,)+) = shape: stride);
    };
    (@grow $_names:tt $(($S:ident $D:ident $shape:ident $stride:ident))+) => {
        preceded!(($($shape,)+), ($($stride,)+), ($($D,)+) => $($S: $D = $shape: $stride),+);
    };
}
for_each_arity!(zipping_tuple);
