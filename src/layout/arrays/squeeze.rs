//! Dropping and adding modes of extent 1.

use crate::{
    int::{
        Extent, Static,
        arithmetic::IsOne,
        boolean::{And, Bool, No, Not, Or, Yes},
        natural::{Difference, Natural},
    },
    layout::{
        IntTuple, Pattern, Refusal,
        arranged::{Arranged, TreeIn, kind_of, name_of, rearranged, shape_of, tree_of},
        checked::{laws, obey},
        choose::{Choose, IfTree},
        computed::computed,
        deferred::{Deferred, TreeFunction, deferred, tree_function},
        fallible::fallible,
        form::{FormOf, ShapeTree, nested_alike, outline},
        kind::{Flag, Kind, Rearranged, Retagged, TreeOf},
        list::{
            Fold, Inserted, IsList, Lists, Nth, RankOf, Second, Unwrapped, fold, inserted,
            mode_fold, unwrapped,
        },
        locate::Picking,
        measure::representable,
        modes::{static_list, within_rank},
        sealed::TRUSTED,
        tree::{Head, Leaf, SizeOf, Tree, UNIT, Unit},
        verdict::Verdict,
    },
    tuple::{Cons, outline::Outline},
};
use core::marker::PhantomData;
use typenum::{U0, U1};

/// Drops the listed modes: all of them if `Exact`, else those of static size 1.
pub struct DropListed<Modes, Exact>(PhantomData<(Modes, Exact)>);

impl<Modes, Exact> Copy for DropListed<Modes, Exact> {}
impl<Modes, Exact> Clone for DropListed<Modes, Exact> {
    fn clone(&self) -> Self {
        *self
    }
}

type Drops<Modes, Exact, At, Mode> = And<Lists<Modes, At>, Or<Exact, IsOne<SizeOf<Mode>>>>;
mode_fold!(
    impl<Modes: Tree, Exact: Bool> for DropListed<Modes, Exact>,
    <At, Mode, Other, Rest> -> IfTree<Drops<Modes, Exact, At, Mode>, Rest, Cons<Mode, Rest>>,
    |self, mode, _, rest| Drops::<Modes, Exact, At, Mode>::if_tree(rest, Cons(mode, rest)),
);

type LastAt<T> = Difference<RankOf<T>, U1>;
type Last<T> = Nth<T, LastAt<T>>;
/// A batched format keeps its tag as long as it keeps its matrix.
type KeepsMatrix<T, Loses> = Flag<And<IsList<Last<T>>, Not<Loses>>>;

tree_function!(WithoutListed<Modes: IntTuple, Exact: Bool> given Modes, |T| Unwrapped<Fold<T, DropListed<ShapeTree<Modes>, Exact>>>);
tree_function!(SparesMatrix<Modes: IntTuple, Exact: Bool> given Modes, |T| KeepsMatrix<T, Drops<ShapeTree<Modes>, Exact, LastAt<T>, Last<T>>>);
tree_function!(WithoutMarked<P: Pattern> given P, |T| Unwrapped<<FormOf<P> as Picking>::SqueezedModes<T>>);
tree_function!(HasWideMatrix<> given (), |T| KeepsMatrix<T, Or<IsOne<SizeOf<Head<Last<T>>>>, IsOne<SizeOf<Second<Last<T>>>>>>);
tree_function!(WithRepeats<Position: Static, Count: Extent> given (Position, Count), |T| Inserted<T, Position, Leaf<Count, U0>>);

type Remainder<L, KeepsTag, Function> = Retagged<L, KeepsTag, Deferred<TreeOf<L>, Function>>;
#[inline(always)]
fn remainder<A: Arranged, KeepsTag: TreeFunction, Function: TreeFunction>(
    parent: A,
    tree: Function::Output<TreeIn<A>>,
) -> A::With<Remainder<A::Layout, KeepsTag, Function>> {
    let kind = kind_of(&parent).tagged_if::<Deferred<TreeIn<A>, KeepsTag>>();
    parent.with(kind.dress(deferred::<_, Function>(tree), TRUSTED), TRUSTED)
}

type Unlisted<L, Modes, Exact> =
    Remainder<L, SparesMatrix<Modes, Exact>, WithoutListed<Modes, Exact>>;
#[inline(always)]
fn without_listed<A: Arranged, Modes: IntTuple, Exact: Bool>(
    parent: A,
) -> A::With<Unlisted<A::Layout, Modes, Exact>> {
    let list = fold(tree_of(&parent), DropListed::<ShapeTree<Modes>, Exact>(PhantomData));
    remainder::<_, SparesMatrix<Modes, Exact>, WithoutListed<Modes, Exact>>(parent, unwrapped(list))
}

computed! {
    /// The result of [`Squeezing::squeeze`].
    pub type Squeezed<L, Modes> = Unlisted<L, Modes, No>;
    /// The result of [`Squeezing::squeeze_exact`].
    pub type SqueezedExactly<L, Modes> = Unlisted<L, Modes, Yes>;
    /// The result of [`Squeezing::squeeze_by`].
    pub type SqueezedBy<L, P> = Remainder<L, HasWideMatrix, WithoutMarked<P>>;
    /// The result of [`Squeezing::unsqueeze`].
    pub type Unsqueezed<L, Position> = Rearranged<L, Deferred<TreeOf<L>, WithRepeats<Position, U1>>>;
}

laws! {
    squeeze [Modes: IntTuple](modes: Modes) -> Squeezed<A::Layout, Modes>:
        static_list(outline::<Modes>()),
        "cannot squeeze modes {} of {}",
        outline::<Modes>(),
        name_of::<A>();
    squeeze_exact [Modes: IntTuple](modes: Modes) -> SqueezedExactly<A::Layout, Modes>:
        all_of_size_one(outline::<Modes>(), shape_of::<A>()),
        "cannot squeeze modes {} of {}", outline::<Modes>(), name_of::<A>();
    squeeze_by [P: Pattern](pattern: P) -> SqueezedBy<A::Layout, P>:
        nested_alike(outline::<P>(), shape_of::<A>()).and(static_marks(outline::<P>())),
        "pattern {} cannot squeeze {}",
        outline::<P>(),
        name_of::<A>();
    unsqueeze [Position: Static](position: Position) -> Unsqueezed<A::Layout, Position>:
        insertable::<TreeIn<A>, Position>(),
        "cannot insert a mode at {} in {}",
        Outline::Int(Position::KNOWN),
        name_of::<A>();
}

/// Dropping and adding modes of extent 1, in a layout or a view. The elements stay the same, in the same order.
///
/// If squeezing leaves one mode and that is nested, it is unwrapped: `(1,(M,K))` gives `(M,K)`.
pub trait Squeezing: Arranged {
    /// Drops those of the listed modes whose size is a static 1, and keeps every other.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let one = 1;
    /// let layout = layout!((1, 4, one):(0, 1, 4));
    /// assert_eq!(layout.squeeze(ints!((0, 1, 2))), layout!((4, one):(1, 4)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn squeeze<Modes: IntTuple>(self, _modes: Modes) -> Self::With<Squeezed<Self::Layout, Modes>> {
        const { obey::<squeeze<Self, Modes>>() }
        without_listed::<_, Modes, No>(self)
    }

    fallible! {
        /// Drops every listed mode, run-time ones too.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(row_major((1, 4)).squeeze_exact(ints!(0)), row_major((4,)));
        /// assert!(row_major((2, 4)).try_squeeze_exact(ints!(0)).is_err());
        /// ```
        fn squeeze_exact / try_squeeze_exact [Modes: IntTuple] (self, modes: Modes)
            -> Self::With<SqueezedExactly<Self::Layout, Modes>>,
        errors "If the size of a listed mode is not 1.",
        checks { const { obey::<squeeze_exact<Self, Modes>>() } }
        {
            let (tree, mut checked) = (tree_of(&self), Ok(()));
            modes.map_to_index(&mut |mode| {
                let size = tree.mode_size(mode);
                checked = checked.and(Verdict::unless(size != 1, Refusal::NotSqueezable { mode, size }).into_result());
                mode
            });
            checked.map(|()| without_listed::<_, Modes, Yes>(self))
        }
    }

    /// Drops each leaf of static extent 1 that `pattern` marks with a static 1. The pattern is nested exactly
    /// like the shape, with `..` for a leaf to keep. A tuple left with one entry becomes that entry, and one left
    /// with none goes.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let layout = layout!(((1, 4), (1, 5)):((0, 5), (0, 1)));
    /// assert_eq!(layout.squeeze_by(ints!(((1, ..), (1, ..)))), layout!((4, 5):(5, 1)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn squeeze_by<P: Pattern>(self, _pattern: P) -> Self::With<SqueezedBy<Self::Layout, P>> {
        const { obey::<squeeze_by<Self, P>>() }
        let list = FormOf::<P>::squeezed_modes(tree_of(&self));
        remainder::<_, HasWideMatrix, WithoutMarked<P>>(self, unwrapped(list))
    }

    /// Inserts a mode `1:0`, which becomes mode `position`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(layout!((4, 5):(5, 1)).unsqueeze(ints!(1)), layout!((4, 1, 5):(5, 0, 1)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn unsqueeze<Position: Static>(
        self,
        _position: Position,
    ) -> Self::With<Unsqueezed<Self::Layout, Position>> {
        const { obey::<unsqueeze<Self, Position>>() }
        let tree = inserted::<_, Position, _>(tree_of(&self), UNIT);
        rearranged(self, deferred::<TreeIn<Self>, WithRepeats<Position, U1>>(tree))
    }
}

impl<A: Arranged> Squeezing for A {}

/// Whether a new mode can become mode `Position` of `T`.
pub const fn insertable<T: Tree, Position: Natural>() -> Verdict {
    within_rank(Outline::Int(Some(Position::SATURATED)), T::SHAPE.modes() + 1)
        .and(representable::<Inserted<T, Position, Unit>>())
}

const fn all_of_size_one(modes: Outline, shape: Outline) -> Verdict {
    let (mut verdict, mut entry) = (within_rank(modes, shape.modes()), 0);
    while entry < modes.modes() {
        if let Some(mode) = modes.mode_size(entry)
            && let Some(size) = shape.mode_size(mode)
        {
            verdict =
                verdict.and(Verdict::unless(size != 1, Refusal::NotSqueezable { mode, size }));
        }
        entry += 1;
    }
    verdict
}

/// A run-time 1 could not decide the result's type, and ignoring it would surprise.
const fn static_marks(pattern: Outline) -> Verdict {
    match pattern {
        Outline::Int(None) => Verdict::Refused(Refusal::NotStatic {}),
        Outline::Cons(head, tail) => static_marks(*head).and(static_marks(*tail)),
        _ => Verdict::Holds,
    }
}
