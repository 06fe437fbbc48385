//! Arguments as lists, and the traits that say which arguments an operation takes.

use crate::{
    int::{
        arithmetic::{Int, Min, min},
        boolean::{Bool, Both, No, Or, Yes},
    },
    layout::{
        Refusal,
        basis::Numbering,
        computed::computed,
        locate::Picking,
        shapes::Shaping,
        tiler::Tiling,
        tree::{Leaf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Keep, Nested, Nil, Number, outline::Outline},
};
use typenum::U0;

/// An [`Extent`](crate::int::Extent), or nested tuples of them: a shape, a coordinate, or a list of modes.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn count(shape: impl IntTuple) -> usize {
///     row_major(shape).size()
/// }
/// assert_eq!((count(5), count((2, 3)), count(ints!((2, (3, 4))))), (5, 6, 24));
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a shape or a coordinate: a `usize`, a static number, or nested tuples of them",
    note = "write static numbers with `ints!`, as in `ints!((4, 8))`; a tuple holds at most 12 entries"
)]
pub trait IntTuple: NestedNumbers {}
#[diagnostic::do_not_recommend]
impl<T: NestedNumbers> IntTuple for T {}

/// The second bound makes the [`Indices`] of any tuple an [`IntTuple`] again.
pub trait NestedNumbers: Nested<Form: Numbers, Index: Nested<Form: Numbers>> {}
#[diagnostic::do_not_recommend]
impl<T: Nested<Form: Numbers, Index: Nested<Form: Numbers>>> NestedNumbers for T {}

computed! {
    /// The tuple that is nested like the [`IntTuple`] `Shape`, with a `usize` in each place.
    ///
    /// ```
    /// # use tile_algebra::{layout::Indices, prelude::*};
    /// let _: Indices<Ints!((4, (?, 2)))> = (3, (0, 1));
    /// ```
    pub type Indices<Shape> = <Shape as Nested>::Index;
}

/// An [`IntTuple`] that may hold the placeholder `..`, such as `(.., 3)`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn kept(pattern: impl Pattern) -> usize {
///     row_major((4, 5)).fix(pattern).0.size()
/// }
/// assert_eq!((kept((.., 3)), kept((3, ..))), (4, 5));
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a pattern: a `usize`, a static number, `..`, or nested tuples of them"
)]
pub trait Pattern: Nested<Form: Picking> {}
#[diagnostic::do_not_recommend]
impl<T: Nested<Form: Picking>> Pattern for T {}

/// A layout, an integer `n` that stands for `n:1`, the placeholder `..`, or a tuple of tilers.
///
/// A tuple applies its entry `k` to mode `k`, and `..` leaves its mode alone.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let matrix = layout!((8, 6):(6, 1));
/// assert_eq!(matrix.compose((layout!(4:2), ..)), layout!((4, 6):(12, 1)));
/// assert_eq!(matrix.compose(ints!((4, 3))), layout!((4, 3):(6, 1)));
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a tiler: a `Layout`, a `usize`, a static number, `..`, or nested tuples of them"
)]
pub trait Tiler: Nested<Form: Tiling> {}
#[diagnostic::do_not_recommend]
impl<T: Nested<Form: Tiling>> Tiler for T {}

pub type FormOf<T> = <T as Nested>::Form;
/// A shape as a tree with zero strides.
pub type ShapeTree<S> = <FormOf<S> as Numbers>::Tree;
pub type Limit<Window, Room> = <Window as Form>::Limit<Room>;

/// Whether a projection drops the first entry of a tuple.
pub type Drops<Projection> = <<Projection as Form>::First as Form>::IsPlaceholder;

pub const fn outline<T: Nested<Form: Form>>() -> Outline {
    <T::Form as Form>::OUTLINE
}

/// A layout in a list.
#[derive(Clone, Copy)]
pub struct Whole<T>(pub(crate) T);

/// Any argument. Past its end, and inside `..`, every entry is `..`.
pub trait Form: Copy + Send + Sync + 'static {
    const OUTLINE: Outline;

    type AllStatic: Bool;
    type IsPlaceholder: Bool;
    type First: Form;
    type Rest: Form;
    /// `Room`, or this integer if that is smaller.
    type Limit<Room: Int>: Int;
    /// This integer, or else `Otherwise`.
    type IntOr<Otherwise: Int>: Int;

    fn first(self) -> Self::First;
    fn rest(self) -> Self::Rest;
    fn limit<Room: Int>(self, room: Room) -> Self::Limit<Room>;
    fn int_or<Otherwise: Int>(self, otherwise: Otherwise) -> Self::IntOr<Otherwise>;
}

impl<I: Int> Form for Number<I> {
    const OUTLINE: Outline = Outline::Int(I::KNOWN);

    type AllStatic = I::IsKnown;
    type IsPlaceholder = No;
    type First = Self;
    type Rest = Nil;
    type Limit<Room: Int> = Min<I, Room>;
    type IntOr<Otherwise: Int> = I;

    #[inline(always)]
    fn first(self) -> Self {
        self
    }
    #[inline(always)]
    fn rest(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn limit<Room: Int>(self, room: Room) -> Min<I, Room> {
        min(self.0, room)
    }
    #[inline(always)]
    fn int_or<Otherwise: Int>(self, _: Otherwise) -> I {
        self.0
    }
}

impl<T: Tree> Form for Whole<T> {
    const OUTLINE: Outline = Outline::Layout(&T::SHAPE, &T::STRIDE);

    type AllStatic = T::IsStatic;
    type IsPlaceholder = No;
    type First = Whole<T::Head>;
    type Rest = Whole<T::Tail>;
    type Limit<Room: Int> = Min<T::Size, Room>;
    type IntOr<Otherwise: Int> = T::Size;

    #[inline(always)]
    fn first(self) -> Self::First {
        Whole(self.0.head())
    }
    #[inline(always)]
    fn rest(self) -> Self::Rest {
        Whole(self.0.tail())
    }
    #[inline(always)]
    fn limit<Room: Int>(self, room: Room) -> Self::Limit<Room> {
        min(self.0.size(), room)
    }
    #[inline(always)]
    fn int_or<Otherwise: Int>(self, _: Otherwise) -> T::Size {
        self.0.size()
    }
}

/// The items of a form that is no integer.
macro_rules! not_an_integer {
    ($outline:expr, |$this:ident| $First:ty = $first:expr, $Rest:ty = $rest:expr) => {
        const OUTLINE: Outline = $outline;

        type First = $First;
        type Rest = $Rest;
        type Limit<Room: Int> = Room;
        type IntOr<Otherwise: Int> = Otherwise;

        #[inline(always)]
        fn first($this) -> $First {
            $first
        }
        #[inline(always)]
        fn rest($this) -> $Rest {
            $rest
        }
        #[inline(always)]
        fn limit<Room: Int>(self, room: Room) -> Room {
            room
        }
        #[inline(always)]
        fn int_or<Otherwise: Int>(self, otherwise: Otherwise) -> Otherwise {
            otherwise
        }
    };
}

impl Form for Keep {
    type AllStatic = Yes;
    type IsPlaceholder = Yes;
    not_an_integer!(Outline::Keep, |self| Keep = Keep, Keep = Keep);
}

impl Form for Nil {
    type AllStatic = Yes;
    type IsPlaceholder = No;
    not_an_integer!(Outline::Nil, |self| Keep = Keep, Nil = Nil);
}

impl<H: Form, T: Form> Form for Cons<H, T> {
    type AllStatic = Both<H::AllStatic, T::AllStatic>;
    type IsPlaceholder = No;
    not_an_integer!(Outline::Cons(&H::OUTLINE, &T::OUTLINE), |self| H = self.0, T = self.1);
}

/// The form of an [`IntTuple`].
pub trait Numbers: Picking + Tiling + Shaping + Numbering {
    type Tree: Tree;
    /// Replaces the part of `T` under each integer. Modes of `T` past the end of a tuple stay.
    type Zip<Op: AtInteger, T: Tree, Extra: Form>: Tree;
    /// Whether a tuple meets a clip of `T`, and so addresses its padded leaves.
    type Opens<T: Tree>: Bool;

    fn shape_tree(self) -> Self::Tree;
    fn zip<Op: AtInteger, T: Tree, Extra: Form>(
        self,
        op: &mut Op,
        tree: T,
        extra: Extra,
    ) -> Result<Self::Zip<Op, T, Extra>, Op::Error>;
}

/// What [`Numbers::zip`] does with an integer and the part of a tree under it.
pub trait AtInteger {
    type Error;
    type Output<I: Int, Part: Tree, Extra: Form>: Tree;

    fn apply<I: Int, Part: Tree, Extra: Form>(
        &mut self,
        integer: I,
        part: Part,
        extra: Extra,
    ) -> Result<Self::Output<I, Part, Extra>, Self::Error>;

    /// Called before a tuple is applied to the modes of `part`.
    #[inline(always)]
    fn open(&mut self, _part: impl Tree) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl<I: Int> Numbers for Number<I> {
    type Tree = Leaf<I, U0>;
    type Zip<Op: AtInteger, T: Tree, Extra: Form> = Op::Output<I, T, Extra>;
    type Opens<T: Tree> = No;

    #[inline(always)]
    fn shape_tree(self) -> Leaf<I, U0> {
        Leaf(self.0, U0::BLANK)
    }
    #[inline(always)]
    fn zip<Op: AtInteger, T: Tree, Extra: Form>(
        self,
        op: &mut Op,
        tree: T,
        extra: Extra,
    ) -> Result<Self::Zip<Op, T, Extra>, Op::Error> {
        op.apply(self.0, tree, extra)
    }
}

impl Numbers for Nil {
    type Tree = Nil;
    type Zip<Op: AtInteger, T: Tree, Extra: Form> = T;
    type Opens<T: Tree> = No;

    #[inline(always)]
    fn shape_tree(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn zip<Op: AtInteger, T: Tree, Extra: Form>(
        self,
        _: &mut Op,
        tree: T,
        _: Extra,
    ) -> Result<T, Op::Error> {
        Ok(tree)
    }
}

pub type FirstOpened<T> = <<T as Tree>::Opened as Tree>::Head;
pub type RestOpened<T> = <<T as Tree>::Opened as Tree>::Tail;

impl<H: Numbers, R: Numbers> Numbers for Cons<H, R> {
    type Tree = Cons<H::Tree, R::Tree>;
    type Zip<Op: AtInteger, T: Tree, Extra: Form> =
        Cons<H::Zip<Op, FirstOpened<T>, Extra::First>, R::Zip<Op, RestOpened<T>, Extra::Rest>>;
    type Opens<T: Tree> = Or<T::IsClip, Or<H::Opens<T::Head>, R::Opens<T::Tail>>>;

    #[inline(always)]
    fn shape_tree(self) -> Self::Tree {
        Cons(self.0.shape_tree(), self.1.shape_tree())
    }
    #[inline(always)]
    fn zip<Op: AtInteger, T: Tree, Extra: Form>(
        self,
        op: &mut Op,
        tree: T,
        extra: Extra,
    ) -> Result<Self::Zip<Op, T, Extra>, Op::Error> {
        op.open(tree)?;
        let first = self.0.zip(op, tree.opened().head(), extra.first())?;
        Ok(Cons(first, self.1.zip(op, tree.opened().tail(), extra.rest())?))
    }
}

/// Whether the tuple `argument` has an entry for each mode of `shape`.
pub const fn same_rank(argument: Outline, shape: Outline) -> Verdict {
    let (expected, found) = (shape.modes(), argument.modes());
    Verdict::unless(!shape.is_tuple(), Refusal::TupleForLeaf { entries: found })
        .and(Verdict::unless(expected != found, Refusal::RankMismatch { expected, found }))
}

/// Whether `argument` has a tuple exactly where `shape` has one.
pub const fn nested_alike(argument: Outline, shape: Outline) -> Verdict {
    if !argument.is_tuple() {
        return Verdict::unless(shape.is_tuple(), Refusal::LeafForTuple { modes: shape.modes() });
    }
    let (mut verdict, mut mode) = (same_rank(argument, shape), 0);
    while mode < argument.modes() {
        verdict = verdict.and(nested_alike(argument.mode(mode), shape.mode(mode)));
        mode += 1;
    }
    verdict
}
