//! The four divides: a layout as a tile, and steps over tiles.

use crate::{
    int::{
        arithmetic::{CeilDiv, Int, IsOne},
        boolean::IfInt,
    },
    layout::{
        Refusal, Tiler,
        arranged::{Arranged, TreeIn, bare, name_of},
        checked::{laws, obey},
        complement::{Holes, Period, Repeated, frame, has_frame, repeated},
        compose::{Applied, Composable, Composition, applicable, applied, composition},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        flat::Flat,
        form::{FormOf, outline},
        kind::{Bare, TreeOf},
        list::{Pair, Second, Spread, pair, spread},
        measure::representable,
        tiler::{Law, TilerOp, Tiling},
        tree::{Head, Leaf, SizeOf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Nil},
};
use core::marker::PhantomData;
use typenum::{U0, U1};

/// The layout `n:1`, or `1:0` for a static 1.
pub type Contiguous<I> = Leaf<I, IfInt<IsOne<I>, U0, U1>>;
#[inline(always)]
pub fn contiguous<I: Int>(extent: I) -> Contiguous<I> {
    Leaf(extent, Int::BLANK)
}

/// The indices of `A` at which the copies of the tile `B` start.
pub type Rest<A, B> = Repeated<B, CeilDiv<SizeOf<A>, Period<B>>>;
#[inline(always)]
pub fn rest<A: Tree, B: Tree>(a: A, b: B) -> Result<Rest<A, B>, Refusal> {
    let frame = frame(b, Holes::Refused)?;
    // Both are below `isize::MAX`, so their sum fits. That spares `ceil_div`'s look at the sign and at the remainder.
    let period = frame.stride().value().unsigned_abs().max(1);
    let periods = a.count().wrapping_add(period - 1) / period;
    Ok(repeated::<B, _>(frame, periods.cast::<CeilDiv<SizeOf<A>, Period<B>>>()))
}

type TileAndRest<A, B> = Pair<B, Rest<A, B>>;

pub struct Divide;

impl TilerOp for Divide {
    type Integer<I: Int> = Contiguous<I>;
    type Output<A: Tree, B: Tree> = Composition<A, TileAndRest<A, B>>;
    type Further<A: Tree> = A;
    type Law<A: Tree, B: Tree, Owner: Arranged> = Divisible<A, B, Owner>;

    #[inline(always)]
    fn integer<I: Int>(integer: I) -> Contiguous<I> {
        contiguous(integer)
    }
    #[inline(always)]
    fn apply<A: Tree, B: Tree, Owner: Arranged>(a: A, b: B) -> Result<Self::Output<A, B>, Refusal> {
        composition::<_, _, Owner>(a, pair(b, rest(a, b)?))
    }
    #[inline(always)]
    fn further<A: Tree>(a: A) -> A {
        a
    }
}

pub struct Divisible<A, B, Owner>(PhantomData<(A, B, Owner)>);
impl<A: Tree, B: Tree, Owner: Arranged> Law for Divisible<A, B, Owner> {
    const VERDICT: Verdict =
        has_frame::<B>(Holes::Refused).and(Composable::<A, TileAndRest<A, B>, Owner>::VERDICT);
}

tree_function!(Unzip<B: Tiler> given (), |Pairs| <FormOf<B> as Tiling>::Unzipped<Pairs>);
tree_function!(SpreadSecond<> given (), |Z| Cons<Head<Z>, Spread<Second<Z>, Nil>>);
tree_function!(SpreadBoth<> given (), |Z| Spread<Head<Z>, Spread<Second<Z>, Nil>>);

/// The result of `Op` as a pair: what each entry of the tiler `B` put first, and all the rest.
pub type Zipped<Op, T, B> = Deferred<Applied<Op, T, B>, Unzip<B>>;
#[inline(always)]
pub fn zipped<Op: TilerOp, A: Arranged, B: Tiler>(
    parent: &A,
    tiler: B,
) -> Result<Zipped<Op, TreeIn<A>, B>, Refusal> {
    applied::<Op, _, _>(parent, tiler).map(unzipped::<_, B>)
}

#[inline(always)]
pub fn unzipped<Pairs: Tree, B: Tiler>(pairs: Pairs) -> Deferred<Pairs, Unzip<B>> {
    deferred::<Pairs, Unzip<B>>(FormOf::<B>::unzipped(pairs))
}

/// Whether `Op` applies and can be zipped, and the regrouped result `Final` is a layout.
pub const fn zippable<Op: TilerOp, A: Arranged, B: Tiler, Final: Tree>() -> Verdict {
    Verdict::unless(outline::<B>().has_placeholders(), Refusal::SkippedMode {})
        .and(applicable::<Op, A, B>())
        .and(representable::<Final>())
}

pub type SecondSpread<Zipped> = Deferred<Zipped, SpreadSecond>;
#[inline(always)]
pub fn second_spread<Z: Tree>(zipped: Z) -> SecondSpread<Z> {
    deferred::<Z, SpreadSecond>(Cons(zipped.head(), spread(zipped.tail().head(), Nil)))
}

pub type BothSpread<Zipped> = Deferred<Zipped, SpreadBoth>;
#[inline(always)]
pub fn both_spread<Z: Tree>(zipped: Z) -> BothSpread<Z> {
    deferred::<Z, SpreadBoth>(spread(zipped.head(), spread(zipped.tail().head(), Nil)))
}

computed! {
    /// The result of [`Dividing::logical_divide`].
    pub type LogicalDivide<L, B> = Bare<L, Applied<Divide, TreeOf<L>, B>>;
    /// The result of [`Dividing::zipped_divide`].
    pub type ZippedDivide<L, B> = Bare<L, Zipped<Divide, TreeOf<L>, B>>;
    /// The result of [`Dividing::tiled_divide`].
    pub type TiledDivide<L, B> = Bare<L, SecondSpread<Zipped<Divide, TreeOf<L>, B>>>;
    /// The result of [`Dividing::flat_divide`].
    pub type FlatDivide<L, B> = Bare<L, BothSpread<Zipped<Divide, TreeOf<L>, B>>>;
}

laws! {
    logical_divide [B: Tiler](tiler: B) -> LogicalDivide<A::Layout, B>:
        applicable::<Divide, A, B>(), "cannot divide {} by {}", name_of::<A>(), outline::<B>();
    zipped_divide [B: Tiler](tiler: B) -> ZippedDivide<A::Layout, B>:
        zippable::<Divide, A, B, Nil>(), "cannot divide {} by {}", name_of::<A>(), outline::<B>();
    tiled_divide [B: Tiler](tiler: B) -> TiledDivide<A::Layout, B>:
        zippable::<Divide, A, B, SecondSpread<Zipped<Divide, TreeIn<A>, B>>>(),
        "cannot divide {} by {}", name_of::<A>(), outline::<B>();
    flat_divide [B: Tiler](tiler: B) -> FlatDivide<A::Layout, B>:
        zippable::<Divide, A, B, BothSpread<Zipped<Divide, TreeIn<A>, B>>>(),
        "cannot divide {} by {}", name_of::<A>(), outline::<B>();
}

/// Splitting a layout or a view into a tile and steps over tiles. Each element is reached exactly once, not counting
/// the tiler's leaves of stride 0.
///
/// A tile that does not divide a layout overhangs it. A view refuses that; its `tiles` and `masked` handle ragged edges.
pub trait Dividing: Arranged {
    fallible! {
        /// `self.compose((tiler, complement of tiler))`: each divided mode becomes a pair of the tile and the rest.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let divided = layout!((8, 6):(6, 1)).logical_divide(ints!((4, 3)));
        /// assert_eq!(divided, layout!(((4, 2), (3, 2)):((6, 24), (1, 3))));
        /// ```
        fn logical_divide / try_logical_divide [B: Tiler] (self, tiler: B) -> Self::With<LogicalDivide<Self::Layout, B>>,
        errors "If copies of the tile cannot cover the layout without overlap, or as for \
            [`compose`](crate::layout::Composing::compose).",
        checks { const { obey::<logical_divide<Self, B>>() } }
        { applied::<Divide, _, _>(&self, tiler).map(|tree| bare(self, tree)) }
    }

    fallible! {
        /// The divide as `((tiles..), (rests.., further modes..))`. The tiler holds no `..`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let divided = layout!((8, 6):(6, 1)).zipped_divide(ints!((4, 3)));
        /// assert_eq!(divided, layout!(((4, 3), (2, 2)):((6, 1), (24, 3))));
        /// ```
        fn zipped_divide / try_zipped_divide [B: Tiler] (self, tiler: B) -> Self::With<ZippedDivide<Self::Layout, B>>,
        errors "As for [`logical_divide`](Self::logical_divide).",
        checks { const { obey::<zipped_divide<Self, B>>() } }
        { zipped::<Divide, _, _>(&self, tiler).map(|tree| bare(self, tree)) }
    }

    fallible! {
        /// The divide as `((tiles..), rests.., further modes..)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let divided = layout!((8, 6):(6, 1)).tiled_divide(ints!((4, 3)));
        /// assert_eq!(divided, layout!(((4, 3), 2, 2):((6, 1), 24, 3)));
        /// ```
        fn tiled_divide / try_tiled_divide [B: Tiler] (self, tiler: B) -> Self::With<TiledDivide<Self::Layout, B>>,
        errors "As for [`logical_divide`](Self::logical_divide).",
        checks { const { obey::<tiled_divide<Self, B>>() } }
        { zipped::<Divide, _, _>(&self, tiler).map(|tree| bare(self, second_spread(tree))) }
    }

    fallible! {
        /// The divide as `(tiles.., rests.., further modes..)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((8, 6):(6, 1)).flat_divide(ints!((4, 3))), layout!((4, 3, 2, 2):(6, 1, 24, 3)));
        /// ```
        fn flat_divide / try_flat_divide [B: Tiler] (self, tiler: B) -> Self::With<FlatDivide<Self::Layout, B>>,
        errors "As for [`logical_divide`](Self::logical_divide).",
        checks { const { obey::<flat_divide<Self, B>>() } }
        { zipped::<Divide, _, _>(&self, tiler).map(|tree| bare(self, both_spread(tree))) }
    }
}

impl<A: Arranged> Dividing for A {}
