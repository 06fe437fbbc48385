//! Picking, regrouping and reordering modes.

use crate::{
    int::{Static, arithmetic::Magnitude, natural::Natural},
    layout::{
        IntTuple, Refusal,
        arranged::{
            Arranged, TreeIn, bare, check_inhabited, name_of, rearranged, shape_of, tree_of,
            unpadded_tree_of,
        },
        checked::{laws, obey},
        choose::{Choose, IfTree},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        form::{ShapeTree, outline},
        kind::{Bare, Rearranged, TreeOf},
        list::{
            Between, Fold, IsList, Nth, Replaced, Reversed, between, fold, mode_fold, nth,
            replaced, reversed,
        },
        measure::{measured, representable},
        tree::{LeavesOf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Nil, outline::Outline},
};
use typenum::U0;

/// Whether a list of modes is one static number, or a flat tuple of them.
pub const fn static_list(modes: Outline) -> Verdict {
    let (mut verdict, mut entry) = (Verdict::Holds, 0);
    while entry < modes.modes() {
        let mode = modes.mode(entry);
        verdict = verdict
            .and(Verdict::unless(mode.is_tuple(), Refusal::TupleForLeaf { entries: mode.modes() }))
            .and(Verdict::unless(mode.size().is_none(), Refusal::NotStatic {}));
        entry += 1;
    }
    verdict
}

/// Whether `modes` is a [`static_list`] of modes that exist.
pub const fn within_rank(modes: Outline, rank: usize) -> Verdict {
    let (mut verdict, mut entry) = (static_list(modes), 0);
    while entry < modes.modes() {
        if let Some(mode) = modes.mode_size(entry) {
            verdict =
                verdict.and(Verdict::unless(mode >= rank, Refusal::NoSuchMode { mode, rank }));
        }
        entry += 1;
    }
    verdict
}

pub const fn is_flat(shape: Outline) -> Verdict {
    let (mut verdict, mut mode) = (Verdict::Holds, 0);
    while mode < shape.modes() {
        verdict =
            verdict.and(Verdict::unless(shape.mode(mode).is_tuple(), Refusal::NestedMode { mode }));
        mode += 1;
    }
    verdict
}

pub const fn has_flat_rank(shape: Outline, expected: usize) -> Verdict {
    let found = shape.modes();
    Verdict::unless(found != expected, Refusal::RankMismatch { expected, found })
        .and(is_flat(shape))
}

const fn distinct(modes: Outline) -> Verdict {
    let (count, mut pair) = (modes.modes(), 0);
    while pair < count * count {
        if let (Some(mode), Some(other)) =
            (modes.mode_size(pair / count), modes.mode_size(pair % count))
            && mode == other
            && pair / count != pair % count
        {
            return Verdict::Refused(Refusal::RepeatedMode { mode });
        }
        pair += 1;
    }
    Verdict::Holds
}

const fn selectable<A: Arranged, Modes: IntTuple>() -> Verdict {
    within_rank(outline::<Modes>(), shape_of::<A>().modes())
        .and(if A::ACCESS.is_bounded() { distinct(outline::<Modes>()) } else { Verdict::Holds })
        .and(representable::<Picked<TreeIn<A>, Modes>>())
}

const fn permutes(order: Outline, rank: usize) -> Verdict {
    Verdict::unless(
        order.modes() != rank,
        Refusal::RankMismatch { expected: rank, found: order.modes() },
    )
    .and(within_rank(order, rank))
    .and(distinct(order))
}

const fn leads_somewhere(path: Outline, mut shape: Outline) -> Verdict {
    let (mut verdict, mut step) = (static_list(path), 0);
    while step < path.modes() {
        verdict = verdict.and(within_rank(path.mode(step), shape.modes()));
        if let Some(mode) = path.mode_size(step) {
            shape = shape.mode(mode);
        }
        step += 1;
    }
    verdict
}

const fn groupable<T: Tree>(start: usize, end: usize) -> Verdict {
    let rank = T::SHAPE.modes();
    Verdict::unless(end > rank, Refusal::NoSuchMode { mode: end.saturating_sub(1), rank })
        .and(Verdict::unless(start >= end, Refusal::Empty {}))
}

/// Looks up each number of a list among the modes of a tree.
#[derive(Clone, Copy)]
pub struct Pick<T>(pub(super) T);
mode_fold!(
    impl<T: Tree> for Pick<T>,
    <At, Number, Other, Rest> -> Cons<Nth<T, Magnitude<Number::Size>>, Rest>,
    |self, _, _, rest| Cons(nth::<_, Magnitude<Number::Size>>(self.0), rest),
);
type Picked<T, Modes> = Fold<ShapeTree<Modes>, Pick<T>>;
#[inline(always)]
fn picked<T: Tree, Modes: IntTuple>(tree: T) -> Picked<T, Modes> {
    fold(ShapeTree::<Modes>::BLANK, Pick(tree))
}

/// Takes one step down a path. The fold runs from the right, so the path is reversed.
#[derive(Clone, Copy)]
pub struct Descend;
mode_fold!(
    impl for Descend,
    <At, Number, Other, Parent> -> Nth<Parent, Magnitude<Number::Size>>,
    |self, _, _, parent| nth::<_, Magnitude<Number::Size>>(parent),
);

tree_function!(Picks<Modes: IntTuple> given Modes, |T| Picked<T, Modes>);
tree_function!(Mirrored<> given (), |T| IfTree<IsList<T>, Reversed<T>, T>);
tree_function!(Nesting<Start: Static, End: Static> given (Start, End), |T| Replaced<T, Start, End, Between<T, Start, End>>);
tree_function!(Unnested<> given (), |T| FlatTree<T>);

computed! {
    /// The result of [`Rearranging::mode`].
    pub type Mode<L, Path> = Rearranged<L, Fold<Reversed<ShapeTree<Path>>, Descend, Nil, TreeOf<L>>>;
    /// The result of [`Rearranging::select`] and [`Rearranging::permute`].
    pub type Selected<L, Modes> = Rearranged<L, Deferred<TreeOf<L>, Picks<Modes>>>;
    /// The result of [`Rearranging::transpose`].
    pub type Transposed<L> = Rearranged<L, Deferred<TreeOf<L>, Mirrored>>;
    /// The result of [`Rearranging::group`].
    pub type Grouped<L, Start, End> = Rearranged<L, Deferred<TreeOf<L>, Nesting<Start, End>>>;
    /// The result of [`Rearranging::flatten`].
    pub type Flattened<L> = Bare<L, Deferred<TreeOf<L>, Unnested>>;
    /// The result of [`Rearranging::plain`].
    pub type Untagged<L> = Bare<L, TreeOf<L>>;
}

type FlatTree<T> = IfTree<IsList<<T as Tree>::Opened>, LeavesOf<T>, T>;

laws! {
    mode [Path: IntTuple](path: Path) -> Mode<A::Layout, Path>:
        leads_somewhere(outline::<Path>(), shape_of::<A>()), "cannot take mode {} of {}", outline::<Path>(), name_of::<A>();
    select [Listed: IntTuple](modes: Listed) -> Selected<A::Layout, Listed>:
        selectable::<A, Listed>(), "cannot select modes {} of {}", outline::<Listed>(), name_of::<A>();
    permute [Order: IntTuple](order: Order) -> Selected<A::Layout, Order>:
        permutes(outline::<Order>(), shape_of::<A>().modes()),
        "cannot permute {} by {}",
        name_of::<A>(),
        outline::<Order>();
    group [Start: Static, End: Static](modes: (Start, End)) -> Grouped<A::Layout, Start, End>:
        groupable::<TreeIn<A>>(Start::SATURATED as usize, End::SATURATED as usize),
        "cannot group modes {}..{} of {}",
        Outline::Int(Start::KNOWN),
        Outline::Int(End::KNOWN),
        name_of::<A>();
    flatten []() -> Flattened<A::Layout>:
        representable::<FlatTree<TreeIn<A>>>(), "cannot flatten {}", name_of::<A>();
    transpose []() -> Transposed<A::Layout>: Verdict::Holds, "";
    plain []() -> Untagged<A::Layout>: Verdict::Holds, "";
}

/// Picking, regrouping and reordering the modes of a layout or a view. Modes are named by static numbers.
pub trait Rearranging: Arranged {
    fallible! {
        /// One mode, or the part at the end of a path into the nesting. The other modes stay at index 0.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let layout = layout!((3, (4, 5)):(1, (3, 12)));
        /// assert_eq!(layout.mode(ints!(1)), layout!((4, 5):(3, 12)));
        /// assert_eq!(layout.mode(ints!((1, 0))), layout!(4:3));
        /// ```
        fn mode / try_mode [Path: IntTuple] (self, _path: Path) -> Self::With<Mode<Self::Layout, Path>>,
        errors "If a view is empty in a mode that is left out.",
        checks { const { obey::<mode<Self, Path>>() } }
        {
            let part = Reversed::<ShapeTree<Path>>::BLANK.fold::<_, U0, _, _>(Descend, Nil, tree_of(&self));
            check_inhabited(&self, part).map(|()| rearranged(self, part))
        }
    }

    fallible! {
        /// The listed modes, in that order. The other modes stay at index 0.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3, 4):(12, 4, 1)).select(ints!((2, 0))), layout!((4, 2):(1, 12)));
        /// ```
        fn select / try_select [Listed: IntTuple] (self, _modes: Listed) -> Self::With<Selected<Self::Layout, Listed>>,
        errors "If a view is empty in a mode that is left out, or a layout overflows because a mode is listed twice. A view cannot list one twice.",
        checks { const { obey::<select<Self, Listed>>() } }
        {
            let selected = measured(picked::<_, Listed>(tree_of(&self)))?;
            check_inhabited(&self, selected).map(|()| rearranged(self, deferred::<TreeIn<Self>, Picks<Listed>>(selected)))
        }
    }

    /// Reorders the modes: mode `k` of the result is mode `order[k]`, as in NumPy.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(layout!((2, 3, 4):(12, 4, 1)).permute(ints!((2, 0, 1))), layout!((4, 2, 3):(1, 12, 4)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn permute<Order: IntTuple>(self, _order: Order) -> Self::With<Selected<Self::Layout, Order>> {
        const { obey::<permute<Self, Order>>() }
        let permuted = picked::<_, Order>(tree_of(&self));
        rearranged(self, deferred::<TreeIn<Self>, Picks<Order>>(permuted))
    }

    /// Reverses the order of the modes: `transposed[(j, i)] == matrix[(i, j)]`.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((2, 3)).transpose(), col_major((3, 2)));
    /// ```
    #[inline(always)]
    #[must_use]
    fn transpose(self) -> Self::With<Transposed<Self::Layout>> {
        let tree = tree_of(&self);
        let mirrored = IsList::<TreeIn<Self>>::if_tree(reversed(tree), tree);
        rearranged(self, deferred::<TreeIn<Self>, Mirrored>(mirrored))
    }

    /// Nests the modes from `start` to before `end`, given as a static pair, into one. Flat indices keep their meaning.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(layout!((2, 3, 4):(12, 4, 1)).group(ints!((1, 3))), layout!((2, (3, 4)):(12, (4, 1))));
    /// ```
    #[inline(always)]
    #[must_use]
    fn group<Start: Static, End: Static>(
        self,
        _modes: (Start, End),
    ) -> Self::With<Grouped<Self::Layout, Start, End>> {
        const { obey::<group<Self, Start, End>>() }
        let tree = tree_of(&self);
        let grouped = replaced::<_, Start, End, _>(tree, between::<_, Start, End>(tree));
        rearranged(self, deferred::<TreeIn<Self>, Nesting<Start, End>>(grouped))
    }

    fallible! {
        /// Makes each leaf a mode. Flat indices keep their meaning, and a bare leaf stays bare.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, (3, 4)):(12, (4, 1))).flatten(), layout!((2, 3, 4):(12, 4, 1)));
        /// ```
        fn flatten / try_flatten(self) -> Self::With<Flattened<Self::Layout>>,
        errors "If a format or a tile is padded.",
        checks { const { obey::<flatten<Self>>() } }
        {
            let tree = unpadded_tree_of(&self)?;
            let flat = IsList::<<TreeIn<Self> as Tree>::Opened>::if_tree(tree.leaves(Nil), tree);
            Ok(bare(self, deferred::<TreeIn<Self>, Unnested>(flat)))
        }
    }

    fallible! {
        /// Drops a format's tag and the logical extent, which turns padding into elements. A swizzle stays.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let nz = Nz::<f16>::layout(ints!(20), ints!(40));
        /// assert_eq!(nz.plain(), layout!(((16, 2), (16, 3)):((16, 256), (1, 512))));
        /// ```
        fn plain / try_plain(self) -> Self::With<Untagged<Self::Layout>>,
        errors "If a view is padded, since its padding may be another view's elements. \
            To reach padding, view the buffer through the plain layout.",
        {
            let tree = if Self::ACCESS.is_bounded() { unpadded_tree_of(&self)? } else { tree_of(&self) };
            Ok(bare(self, tree))
        }
    }
}

impl<A: Arranged> Rearranging for A {}
