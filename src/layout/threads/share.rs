//! The trees and laws of a partition by a tiled copy, and of retiling its result.

use crate::{
    layout::{
        IntTuple, PlainLayout, Refusal,
        arranged::{Arranged, TreeIn},
        compose::{Composition, splits, through},
        copy::{Widened, distributes, static_size, widens},
        deferred::{Deferred, deferred, tree_function},
        divide::{Divide, Zipped, zippable, zipped},
        form::ShapeTree,
        inverse::{LeftInverted, has_left_inverse},
        kind::TreeOf,
        list::{Pair, Second},
        measure::injective_outline,
        product::Counts,
        tree::{Head, LayoutOf, Leaf, ShapeOf, SizeOf, Tail, Tree, Unit},
        verdict::{Verdict, static_leaves},
    },
    tuple::Cons,
};
use typenum::U0;

/// The offsets of `(thread, value)` in the first tile of the zipped divide `Z`.
type Held<Z, Tv> = Composition<Head<Z>, TreeOf<Tv>>;
tree_function!(ThreadsIn<Tv: PlainLayout> given Tv, |Z| Head<Held<Z, Tv>>);
tree_function!(ShareIn<Tv: PlainLayout> given Tv, |Z| Cons<Second<Held<Z, Tv>>, Second<Z>>);

/// From a thread to its origin in `T`.
pub type Origins<T, Tv, Tile> = Deferred<Zipped<Divide, T, Tile>, ThreadsIn<Tv>>;
/// What each thread holds of `T`: its values, and then the steps over tiles.
pub type Share<T, Tv, Tile> = Deferred<Zipped<Divide, T, Tile>, ShareIn<Tv>>;

/// Whether `Held`, a part of a thread-value layout, may be lent out of `A`.
pub const fn lends<A: Arranged, Held: Tree>() -> Verdict {
    if A::ACCESS.is_exclusive() {
        injective_outline(Held::SHAPE, Held::STRIDE)
    } else {
        Verdict::Holds
    }
}

pub const fn shareable<A: Arranged, Tv: PlainLayout, Tile: IntTuple>() -> Verdict {
    distributes::<Tv::Tree, Tile>()
        .and(zippable::<Divide, A, Tile, Share<TreeIn<A>, Tv, Tile>>())
        .and(splits::<Head<Zipped<Divide, TreeIn<A>, Tile>>, Tv::Tree>())
        .and(lends::<A, Second<Tv::Tree>>())
}

/// The caller has refused what [`shareable`] does. The divide meets the parent's access, and `Tv` stays in its tile.
#[inline(always)]
#[expect(clippy::type_complexity, reason = "both trees are named")]
pub fn shared_out<A: Arranged, Tv: PlainLayout, Tile: IntTuple>(
    parent: &A,
) -> Result<(Origins<TreeIn<A>, Tv, Tile>, Share<TreeIn<A>, Tv, Tile>), Refusal> {
    let tiles = zipped::<Divide, _, _>(parent, Tile::KNOWN_PART)?;
    let held = through(tiles.head(), Tv::Tree::BLANK, true)?;
    // Values of stride 0 can make a share larger than its parent.
    let share = Cons(held.tail().head(), tiles.tail().head());
    if const { injective_outline(Second::<Tv::Tree>::SHAPE, Second::<Tv::Tree>::STRIDE).is_refused() }
    {
        crate::layout::measure::measured(share)?;
    }
    Ok((
        deferred::<Zipped<Divide, TreeIn<A>, Tile>, ThreadsIn<Tv>>(held.head()),
        deferred::<Zipped<Divide, TreeIn<A>, Tile>, ShareIn<Tv>>(share),
    ))
}

/// From each value of `To` to the same element's place among those of `From`.
type Places<From, To> = Composition<LeftInverted<Second<From>>, Second<To>>;
tree_function!(Placing<> given (), |Both| Pair<Unit, Places<Head<Both>, Second<Both>>>);

/// Retiling partitions a fragment for a single thread. This is that partition's thread-value layout.
pub type Regrouping<From, Small, To, Large> =
    LayoutOf<Deferred<Pair<Widened<From, Small, Large>, TreeOf<To>>, Placing>>;
/// Its tile: the values of `From`, and as many small tiles as make a large one.
pub type Group<From, Small, Large> =
    ShapeOf<Cons<Leaf<SizeOf<Second<TreeOf<From>>>, U0>, Counts<ShapeTree<Small>, Large>>>;

tree_function!(WithoutSecond<> given (), |T| Cons<Head<T>, Tail<Tail<T>>>);
pub type Regrouped<T, From, Small, To, Large> = Deferred<
    Share<T, Regrouping<From, Small, To, Large>, Group<From, Small, Large>>,
    WithoutSecond,
>;

#[inline(always)]
pub fn without_second<T: Tree>(share: T) -> Deferred<T, WithoutSecond> {
    deferred::<T, WithoutSecond>(Cons(share.head(), share.tail().tail()))
}

/// Whether `Outer(Inner(i)) == Same(i)`, for all `i` of both.
const fn agree<Outer: Tree, Inner: Tree, Same: Tree>() -> Verdict {
    let (outer, inner, same) = (static_leaves!(Outer), static_leaves!(Inner), static_leaves!(Same));
    let (mut agrees, mut index) = (inner.size() == same.size(), 0);
    while agrees && index < same.size() as usize {
        let place = inner.offset_at(index);
        agrees = 0 <= place
            && place < outer.size()
            && outer.offset_at(place as usize) == same.offset_at(index);
        index += 1;
    }
    Verdict::unless(!agrees, Refusal::ThreadsDiffer {})
}

const fn holds_the_same<From: Tree, To: Tree>() -> Verdict {
    agree::<Head<From>, Leaf<SizeOf<Head<From>>, typenum::U1>, Head<To>>()
        .and(has_left_inverse::<Second<From>>())
        .and(agree::<Second<From>, Places<From, To>, Second<To>>())
}

#[inline(always)]
pub const fn is_fragment_of<From: PlainLayout>(found: Option<usize>) -> Verdict {
    let (expected, Some(found)) = (const { static_size::<Second<From::Tree>>() }, found) else {
        return Verdict::Undecided;
    };
    Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found })
}

pub const fn retiles<
    A: Arranged,
    From: PlainLayout,
    Small: IntTuple,
    To: PlainLayout,
    Large: IntTuple,
>() -> Verdict {
    widens::<From, Small, Large>()
        .and(distributes::<To::Tree, Large>())
        .and(holds_the_same::<Widened<From, Small, Large>, To::Tree>())
        .and(is_fragment_of::<From>(TreeIn::<A>::SHAPE.mode_size(0)))
        .and(shareable::<A, Regrouping<From, Small, To, Large>, Group<From, Small, Large>>())
}
