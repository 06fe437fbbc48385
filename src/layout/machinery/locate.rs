//! From coordinates to offsets.

use crate::{
    int::{
        arithmetic::{Int, IsOne},
        boolean::And,
    },
    layout::{
        IntTuple, Refusal,
        choose::{Choose, IfPicking, IfTree},
        form::{Drops, FirstOpened, Form, RestOpened, outline, same_rank},
        list::IsNil,
        mapping::{Addressing, in_range},
        tree::{Simplest, Tree},
        verdict::{Verdict, enforce},
    },
    tuple::{Cons, Keep, Nil, Number, outline::Outline},
};

/// Names one element: a flat index, a tuple nested like the shape or more coarsely, or an array or slice
/// with an index for each mode.
///
/// An index into several leaves runs over the leftmost fastest, as in CuTe.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let layout = row_major((4, (2, 3)));
/// assert_eq!(layout.offset((1, (1, 2))), 11);
/// assert_eq!([layout.offset((1, 5)), layout.offset([1, 5]), layout.offset(21)], [11; 3]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a coordinate",
    note = "use a `usize`, or a tuple or array of them; to keep a whole mode with `..`, call `fix`"
)]
pub trait Coordinate: Locate {}
#[diagnostic::do_not_recommend]
impl<C: Locate> Coordinate for C {}

/// One step of a walk through a coordinate.
#[derive(Clone, Copy, Debug)]
pub enum Token {
    /// A tuple starts, and this many entries follow.
    Tuple(usize),
    Index(usize),
}

pub trait Locate {
    /// `Unknown` for arrays and slices.
    const COORDINATE: Outline;
    /// The number of entries, for an array.
    const LENGTH: Option<usize> = None;

    /// The offset of a coordinate whose type [`fits`] the tree, or else an unspecified offset of it.
    fn locate_in<T: Tree>(&self, tree: T) -> Result<isize, Refusal>;
    fn for_each_token(&self, visit: &mut impl FnMut(Token));
}

/// Whether the type of a coordinate suits a shape.
pub const fn suits<C: Locate>(shape: Outline) -> Verdict {
    match (C::LENGTH, shape.rank()) {
        (_, None) => Verdict::Undecided,
        (Some(found), Some(expected)) => {
            Verdict::unless(found != expected, Refusal::RankMismatch { expected, found })
        }
        (None, _) => fits(C::COORDINATE, shape),
    }
}

/// In a `const` block, fails the build unless the coordinate type `C` suits the mapping `L`.
#[track_caller]
pub const fn must_suit<C: Locate, L: Addressing>() {
    enforce(
        suits::<C>(L::SHAPE),
        "coordinate {} does not fit {}",
        &[C::COORDINATE, L::DESCRIPTION],
    );
}

/// Likewise, unless `L` may have the rank `RANK`.
#[track_caller]
pub const fn must_have_rank<L: Addressing, const RANK: usize>() {
    enforce(
        suits::<[usize; RANK]>(L::SHAPE),
        "cannot list {} mode sizes of {}",
        &[Outline::of(RANK), L::DESCRIPTION],
    );
}

/// Whether a pattern is nested like a shape or more coarsely, with its static indices in range.
pub const fn fits(pattern: Outline, shape: Outline) -> Verdict {
    match (pattern, shape.size()) {
        (Outline::Int(Some(index)), Some(extent)) => Verdict::unless(
            index as usize >= extent,
            Refusal::OutOfRange { index: index as i128, extent },
        ),
        (Outline::Nil | Outline::Cons(..), _) => {
            let (mut verdict, mut mode) = (same_rank(pattern, shape.opened()), 0);
            while mode < pattern.modes() {
                verdict = verdict.and(fits(pattern.mode(mode), shape.opened().mode(mode)));
                mode += 1;
            }
            verdict
        }
        _ => Verdict::Holds,
    }
}

/// [`fits`], for integers that are no indices.
pub const fn nested_within(argument: Outline, shape: Outline) -> Verdict {
    if !argument.is_tuple() {
        return Verdict::Holds;
    }
    let (mut verdict, mut mode) = (same_rank(argument, shape), 0);
    while mode < argument.modes() {
        verdict = verdict.and(nested_within(argument.mode(mode), shape.mode(mode)));
        mode += 1;
    }
    verdict
}

#[diagnostic::do_not_recommend]
impl<C: IntTuple> Locate for C {
    const COORDINATE: Outline = outline::<C>();

    #[inline(always)]
    fn locate_in<T: Tree>(&self, tree: T) -> Result<isize, Refusal> {
        self.form().locate(tree)
    }
    #[inline]
    fn for_each_token(&self, visit: &mut impl FnMut(Token)) {
        self.form().tokens(true, visit);
    }
}

#[inline(always)]
fn locate_by_mode<T: Tree>(indices: &[usize], tree: T) -> Result<isize, Refusal> {
    match indices {
        [index, rest @ ..] if const { T::SHAPE.modes() > 0 } => {
            Ok(Number(*index).locate(tree.head())?.wrapping_add(locate_by_mode(rest, tree.tail())?))
        }
        _ => Ok(0),
    }
}

macro_rules! index_lists {
    ($($(#[$attribute:meta])* impl$(<const $N:ident>)? for $List:ty;)*) => {$(
        $(#[$attribute])*
        impl$(<const $N: usize>)? Locate for $List {
            const COORDINATE: Outline = Outline::Unknown;
            $(const LENGTH: Option<usize> = Some($N);)?

            #[inline(always)]
            fn locate_in<T: Tree>(&self, tree: T) -> Result<isize, Refusal> {
                let (expected, found) = (const { T::SHAPE.modes() }, self.len());
                if found != expected {
                    return Err(Refusal::RankMismatch { expected, found });
                }
                locate_by_mode(&self[..], tree)
            }
            #[inline]
            fn for_each_token(&self, visit: &mut impl FnMut(Token)) {
                visit(Token::Tuple(self.len()));
                self.iter().for_each(|&index| visit(Token::Index(index)));
            }
        }
    )*};
}
index_lists! {
    impl<const N> for [usize; N];
    impl<const N> for &[usize; N];
    impl for &[usize];
    #[cfg(feature = "alloc")] impl for alloc::vec::Vec<usize>;
    #[cfg(feature = "alloc")] impl for &alloc::vec::Vec<usize>;
}

/// Refuses a clip that hides some of its padded leaves' indices.
#[inline(always)]
pub fn check_unpadded(tree: impl Tree) -> Result<(), Refusal> {
    let (extent, padded) = (tree.count(), tree.opened().count());
    if extent == padded { Ok(()) } else { Err(Refusal::Padded { extent, padded }) }
}

/// The form of a [`Pattern`](crate::layout::Pattern).
pub trait Picking: Form {
    /// The parts of `T` under each `..`, put before `Rest`.
    type Kept<T: Tree, Rest: Tree>: Tree;
    /// The modes of `T` past the end of this tuple.
    type Beyond<T: Tree>: Tree;
    /// What squeezing leaves of the mode `T`, put before `Rest`.
    type SqueezedMode<T: Tree, Rest: Tree>: Tree;
    /// What squeezing leaves of each mode of `T`.
    type SqueezedModes<T: Tree>: Tree;
    /// This tuple without the entries where `Projection` holds `..`.
    type Projected<Projection: Form>: Picking;

    fn kept<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Self::Kept<T, Rest>;
    fn beyond<T: Tree>(tree: T) -> Self::Beyond<T>;
    fn squeezed_mode<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Self::SqueezedMode<T, Rest>;
    fn squeezed_modes<T: Tree>(tree: T) -> Self::SqueezedModes<T>;
    fn projected<Projection: Form>(self) -> Self::Projected<Projection>;

    /// The offset, with 0 for each `..`. Every integer is checked against its extent.
    fn locate<T: Tree>(self, tree: T) -> Result<isize, Refusal>;
    /// The flat index of a coordinate that was located.
    fn flat_index<T: Tree>(self, tree: T) -> usize;
    fn tokens(self, starts_tuple: bool, visit: &mut impl FnMut(Token));
}

impl<I: Int> Picking for Number<I> {
    type Beyond<T: Tree> = Nil;
    type Kept<T: Tree, Rest: Tree> = Rest;
    type SqueezedMode<T: Tree, Rest: Tree> =
        IfTree<And<IsOne<I>, IsOne<T::Size>>, Rest, Cons<T, Rest>>;
    type SqueezedModes<T: Tree> = Self::SqueezedMode<T, Nil>;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn beyond<T: Tree>(_: T) -> Self::Beyond<T> {
        Nil
    }
    #[inline(always)]
    fn kept<T: Tree, Rest: Tree>(_: T, rest: Rest) -> Rest {
        rest
    }
    #[inline(always)]
    fn squeezed_mode<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Self::SqueezedMode<T, Rest> {
        And::<IsOne<I>, IsOne<T::Size>>::if_tree(rest, Cons(tree, rest))
    }
    #[inline(always)]
    fn squeezed_modes<T: Tree>(tree: T) -> Self::SqueezedModes<T> {
        Self::squeezed_mode(tree, Nil)
    }
    #[inline(always)]
    fn locate<T: Tree>(self, tree: T) -> Result<isize, Refusal> {
        in_range(self.0.cast(), tree.count())?;
        Ok(tree.offset_at(self.0.cast()))
    }
    #[inline(always)]
    fn flat_index<T: Tree>(self, _: T) -> usize {
        self.0.cast()
    }
    #[inline(always)]
    fn tokens(self, _: bool, visit: &mut impl FnMut(Token)) {
        visit(Token::Index(self.0.cast()));
    }
}

impl Picking for Keep {
    type Beyond<T: Tree> = Nil;
    type Kept<T: Tree, Rest: Tree> = Cons<T, Rest>;
    type SqueezedMode<T: Tree, Rest: Tree> = Cons<T, Rest>;
    type SqueezedModes<T: Tree> = Cons<T, Nil>;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn beyond<T: Tree>(_: T) -> Self::Beyond<T> {
        Nil
    }
    #[inline(always)]
    fn kept<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Cons<T, Rest> {
        Cons(tree, rest)
    }
    #[inline(always)]
    fn squeezed_mode<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Cons<T, Rest> {
        Cons(tree, rest)
    }
    #[inline(always)]
    fn squeezed_modes<T: Tree>(tree: T) -> Cons<T, Nil> {
        Cons(tree, Nil)
    }
    #[inline(always)]
    fn locate<T: Tree>(self, _: T) -> Result<isize, Refusal> {
        Ok(0)
    }
    #[inline(always)]
    fn flat_index<T: Tree>(self, _: T) -> usize {
        0
    }
    fn tokens(self, _: bool, visit: &mut impl FnMut(Token)) {
        visit(Token::Index(0));
    }
}

impl Picking for Nil {
    type Beyond<T: Tree> = T;
    type Kept<T: Tree, Rest: Tree> = Rest;
    type SqueezedMode<T: Tree, Rest: Tree> = Rest;
    type SqueezedModes<T: Tree> = Nil;
    type Projected<Projection: Form> = Self;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self {
        self
    }
    #[inline(always)]
    fn beyond<T: Tree>(tree: T) -> Self::Beyond<T> {
        tree
    }
    #[inline(always)]
    fn kept<T: Tree, Rest: Tree>(_: T, rest: Rest) -> Rest {
        rest
    }
    #[inline(always)]
    fn squeezed_mode<T: Tree, Rest: Tree>(_: T, rest: Rest) -> Rest {
        rest
    }
    #[inline(always)]
    fn squeezed_modes<T: Tree>(_: T) -> Nil {
        Nil
    }
    #[inline(always)]
    fn locate<T: Tree>(self, tree: T) -> Result<isize, Refusal> {
        // A clip over `()` can be empty.
        Number(0usize).locate(tree)
    }
    #[inline(always)]
    fn flat_index<T: Tree>(self, _: T) -> usize {
        0
    }
    #[inline(always)]
    fn tokens(self, starts_tuple: bool, visit: &mut impl FnMut(Token)) {
        if starts_tuple {
            visit(Token::Tuple(0));
        }
    }
}

impl<H: Picking, R: Picking> Picking for Cons<H, R> {
    type Beyond<T: Tree> = R::Beyond<T::Tail>;
    type Kept<T: Tree, Rest: Tree> = H::Kept<FirstOpened<T>, R::Kept<RestOpened<T>, Rest>>;
    type SqueezedMode<T: Tree, Rest: Tree> =
        IfTree<IsNil<Self::SqueezedModes<T>>, Rest, Cons<Simplest<Self::SqueezedModes<T>>, Rest>>;
    type SqueezedModes<T: Tree> = H::SqueezedMode<T::Head, R::SqueezedModes<T::Tail>>;
    type Projected<Projection: Form> = IfPicking<
        Drops<Projection>,
        R::Projected<Projection::Rest>,
        Cons<H, R::Projected<Projection::Rest>>,
    >;

    #[inline(always)]
    fn projected<Projection: Form>(self) -> Self::Projected<Projection> {
        let rest = self.1.projected::<Projection::Rest>();
        Drops::<Projection>::if_picking(rest, Cons(self.0, rest))
    }
    #[inline(always)]
    fn beyond<T: Tree>(tree: T) -> Self::Beyond<T> {
        R::beyond(tree.tail())
    }
    #[inline(always)]
    fn kept<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Self::Kept<T, Rest> {
        H::kept(tree.opened().head(), R::kept(tree.opened().tail(), rest))
    }
    #[inline(always)]
    fn squeezed_mode<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Self::SqueezedMode<T, Rest> {
        IsNil::<Self::SqueezedModes<T>>::if_tree(
            rest,
            Cons(Tree::simplest(Self::squeezed_modes(tree)), rest),
        )
    }
    #[inline(always)]
    fn squeezed_modes<T: Tree>(tree: T) -> Self::SqueezedModes<T> {
        H::squeezed_mode(tree.head(), R::squeezed_modes(tree.tail()))
    }
    #[inline(always)]
    fn locate<T: Tree>(self, tree: T) -> Result<isize, Refusal> {
        let offset =
            self.0.locate(tree.opened().head())?.wrapping_add(self.1.locate(tree.opened().tail())?);
        if const { matches!(T::SHAPE, Outline::Clip(..)) } {
            if const { Self::OUTLINE.has_placeholders() } {
                check_unpadded(tree)?;
            } else {
                Number(self.flat_index(tree.opened())).locate(tree)?;
            }
        }
        Ok(offset)
    }
    #[inline(always)]
    fn flat_index<T: Tree>(self, tree: T) -> usize {
        self.0.flat_index(tree.head()) + tree.head().count() * self.1.flat_index(tree.tail())
    }
    #[inline(always)]
    fn tokens(self, starts_tuple: bool, visit: &mut impl FnMut(Token)) {
        if starts_tuple {
            visit(Token::Tuple(const { Self::OUTLINE.modes() }));
        }
        self.0.tokens(true, visit);
        self.1.tokens(false, visit);
    }
}
