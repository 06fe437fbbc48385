//! The six products, which repeat a block, and the plainer ways to make a larger layout.

use crate::{
    int::{
        arithmetic::{CeilDiv, Int, Max, Mul, ceil_div},
        boolean::{And, Bool, No, Not, Xor, Yes},
        natural::{IsBelow, Natural},
    },
    layout::{
        FixedRank, IntTuple, PlainLayout, Refusal, Tiler,
        arranged::{Arranged, TreeIn, bare, name_of, unpadded},
        checked::{laws, obey},
        choose::{Choose, IfTree},
        complement::{Gaps, Holes, Period, Repeated, frame, has_frame, repeated},
        compose::{Applied, Composable, Composition, applicable, applied, composition},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        divide::{
            BothSpread, Contiguous, SecondSpread, Zipped, both_spread, contiguous, second_spread,
            zippable, zipped,
        },
        fallible::fallible,
        flat::Flat,
        form::{FormOf, Numbers, ShapeTree, outline},
        kind::{Bare, TreeOf, described},
        list::{
            AsList, Concat, Fold, HasOneMode, IsList, Pair, RankOf, Second, Single, as_list,
            concat, mode_fold, pair,
        },
        measure::{measured, representable},
        ordered::{Compacting, InOrder, LeftFirst, in_order, orders},
        tiler::{Law, TilerOp},
        tree::{Head, Leaf, LeavesOf, SizeOf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Nil},
};
use core::marker::PhantomData;
use typenum::{U0, U1};

type CosizeOf<B> = <LeavesOf<B> as Flat>::Cosize;
/// CuTe's count of periods, unless that leaves too few slots for `B`, as it can when `A` has holes.
type Periods<A, B> =
    Max<CeilDiv<Mul<SizeOf<A>, CosizeOf<B>>, Period<A>>, CeilDiv<CosizeOf<B>, SizeOf<Gaps<A>>>>;
/// The free slots around `A`.
type Slots<A, B> = Deferred<Pair<A, B>, FreeSlots>;
tree_function!(FreeSlots<> given (), |Operands| Repeated<Head<Operands>, Periods<Head<Operands>, Second<Operands>>>);

pub struct Product;

impl TilerOp for Product {
    type Integer<I: Int> = Contiguous<I>;
    type Output<A: Tree, B: Tree> = Pair<A, Composition<Slots<A, B>, B>>;
    type Further<A: Tree> = A;
    type Law<A: Tree, B: Tree, Owner: Arranged> = Repeatable<A, B, Owner>;

    #[inline(always)]
    fn integer<I: Int>(integer: I) -> Contiguous<I> {
        contiguous(integer)
    }
    #[inline(always)]
    fn apply<A: Tree, B: Tree, Owner: Arranged>(a: A, b: B) -> Result<Self::Output<A, B>, Refusal> {
        // The last leaf of the slots continues past its extent, so any run-time count will do.
        let slots = repeated::<A, Periods<A, B>>(frame(a, Holes::Allowed)?, Int::from_value(1));
        Ok(pair(a, composition::<_, _, Owner>(deferred::<Pair<A, B>, FreeSlots>(slots), b)?))
    }
    #[inline(always)]
    fn further<A: Tree>(a: A) -> A {
        a
    }
}

pub struct Repeatable<A, B, Owner>(PhantomData<(A, B, Owner)>);
impl<A: Tree, B: Tree, Owner: Arranged> Law for Repeatable<A, B, Owner> {
    const VERDICT: Verdict =
        has_frame::<A>(Holes::Allowed).and(Composable::<Slots<A, B>, B, Owner>::VERDICT);
}

/// Pairs each mode with the other list's, in that order unless `Swap`.
#[derive(Clone, Copy)]
pub struct PairUp<Swap>(PhantomData<Swap>);
mode_fold!(
    impl<Swap: Bool> for PairUp<Swap>,
    <At, Mode, Other, Rest> -> Cons<IfTree<Swap, Pair<Other, Mode>, Pair<Mode, Other>>, Rest>,
    |self, mode, other, rest| Cons(Swap::if_tree(pair(other, mode), pair(mode, other)), rest),
);

type IsShorter<A, B> = IsBelow<RankOf<A>, RankOf<B>>;
/// At rank 1, CuTe pairs the whole operands if either is a bare leaf.
type PairsWholes<A, B> = And<And<HasOneMode<A>, HasOneMode<B>>, Not<And<IsList<A>, IsList<B>>>>;
tree_function!(FirstAsModes<> given (), |Both| IfTree<PairsWholes<Head<Both>, Second<Both>>, Single<Head<Both>>, AsList<Head<Both>>>);

/// `Operand` as the list of modes to pair with those of `Other`.
type ModesOf<Operand, Other> = Deferred<Pair<Operand, Other>, FirstAsModes>;
#[inline(always)]
fn modes_of<Operand: Tree, Other: Tree>(operand: Operand) -> ModesOf<Operand, Other> {
    deferred::<Pair<Operand, Other>, FirstAsModes>(PairsWholes::<Operand, Other>::if_tree(
        Cons(operand, Nil),
        as_list(operand),
    ))
}

type Copies<A, B> = Composition<Slots<A, ModesOf<B, A>>, ModesOf<B, A>>;

/// Mode `k` pairs mode `k` of the block `A` with that of its copies, which come first if `Raked`.
type Interleaved<A, B, Raked> = Deferred<Pair<A, B>, Interleave<Raked>>;
tree_function!(Interleave<Raked: Bool> given (), |Operands| ModePairs<Head<Operands>, Second<Operands>, Raked>);
type ModePairs<A, B, Raked> = IfTree<
    IsShorter<A, B>,
    Fold<Copies<A, B>, PairUp<Xor<Raked, Yes>>, ModesOf<A, B>>,
    Fold<ModesOf<A, B>, PairUp<Raked>, Copies<A, B>>,
>;

const fn interleavable<L: FixedRank, B: Tree>() -> Verdict {
    Repeatable::<L::Tree, ModesOf<B, L::Tree>, L>::VERDICT
        .and(representable::<Interleaved<L::Tree, B, No>>())
}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "the public aliases name each case")]
fn interleaved<L: FixedRank, B: Tree, Raked: Bool>(
    block: L,
    b: B,
) -> Result<Bare<L, Interleaved<L::Tree, B, Raked>>, Refusal> {
    let a = unpadded(block.tree())?;
    let (a_modes, b_modes) = (modes_of::<_, B>(a), modes_of::<_, L::Tree>(b));
    let copies = Product::apply::<_, _, L>(a, b_modes)?.tail().head();
    let modes = IsShorter::<L::Tree, B>::if_tree(
        copies.fold::<_, U0, _, _>(PairUp::<Xor<Raked, Yes>>(PhantomData), a_modes, Nil),
        a_modes.fold::<_, U0, _, _>(PairUp::<Raked>(PhantomData), copies, Nil),
    );
    Ok(bare(block, deferred::<Pair<L::Tree, B>, Interleave<Raked>>(measured(modes)?)))
}

/// How many blocks make up each mode of a target shape.
#[derive(Clone, Copy)]
pub struct CountBlocks;
mode_fold!(
    impl for CountBlocks,
    <At, Target, Block, Rest> -> Cons<Leaf<CeilDiv<Target::Size, Block::Size>, U0>, Rest>,
    |self, target, block, rest| Cons(Leaf(ceil_div(target.size(), block.size()), U0::BLANK), rest),
);
tree_function!(BlocksIn<Target: IntTuple> given Target, |Block| Fold<ShapeTree<Target>, CountBlocks, Block>);
pub type Counts<Block, Target> = Deferred<Block, BlocksIn<Target>>;

#[inline(always)]
const fn divides(block: usize, target: usize) -> Verdict {
    Verdict::unless(
        !target.is_multiple_of(block),
        Refusal::NotDivisible { value: target as isize, divisor: block as isize },
    )
}

pub const fn fills_shape<Block: Tree, Target: Tree>() -> Verdict {
    let (expected, found, mut mode) = (Block::SHAPE.modes(), Target::SHAPE.modes(), 0);
    let mut verdict = Verdict::unless(found < expected, Refusal::RankMismatch { expected, found });
    while mode < expected {
        if let (Some(block), Some(target)) =
            (Block::SHAPE.mode_size(mode), Target::SHAPE.mode_size(mode))
        {
            verdict = verdict.and(divides(block, target));
        }
        mode += 1;
    }
    verdict
}

#[inline(always)]
fn counts<L: FixedRank, Target: IntTuple>(
    block: L,
    target: Target,
) -> Result<Counts<L::Tree, Target>, Refusal> {
    let target = measured(target.form().shape_tree())?;
    (0..block.rank()).try_for_each(|mode| {
        divides(block.mode_size(mode), target.mode_size(mode)).into_result()
    })?;
    Ok(deferred::<L::Tree, BlocksIn<Target>>(target.fold::<_, U0, _, _>(
        CountBlocks,
        block.tree(),
        Nil,
    )))
}

computed! {
    /// The result of [`Repeating::logical_product`].
    pub type LogicalProduct<L, B> = Bare<L, Applied<Product, TreeOf<L>, B>>;
    /// The result of [`Repeating::zipped_product`].
    pub type ZippedProduct<L, B> = Bare<L, Zipped<Product, TreeOf<L>, B>>;
    /// The result of [`Repeating::tiled_product`].
    pub type TiledProduct<L, B> = Bare<L, SecondSpread<Zipped<Product, TreeOf<L>, B>>>;
    /// The result of [`Repeating::flat_product`].
    pub type FlatProduct<L, B> = Bare<L, BothSpread<Zipped<Product, TreeOf<L>, B>>>;
    /// The result of [`Repeating::blocked_product`].
    pub type BlockedProduct<L, B> = Bare<L, Interleaved<TreeOf<L>, TreeOf<B>, No>>;
    /// The result of [`Repeating::raked_product`].
    pub type RakedProduct<L, B> = Bare<L, Interleaved<TreeOf<L>, TreeOf<B>, Yes>>;
    /// The result of [`Repeating::tile_to_shape`].
    pub type TiledToShape<L, Target> =
        Bare<L, Interleaved<TreeOf<L>, LeftFirst<Counts<TreeOf<L>, Target>>, No>>;
    /// The result of [`Repeating::tile_to_shape_ordered`].
    pub type TiledToShapeOrdered<L, Target, Order> =
        Bare<L, Interleaved<TreeOf<L>, InOrder<Counts<TreeOf<L>, Target>, FormOf<Order>>, No>>;
    /// The result of [`Repeating::append`].
    pub type Appended<L, Mode> = Bare<L, Concat<TreeOf<L>, Single<TreeOf<Mode>>>>;
    /// The result of [`Repeating::prepend`].
    pub type Prepended<L, Mode> = Bare<L, Cons<TreeOf<Mode>, AsList<TreeOf<L>>>>;
}

laws! {
    logical_product [B: Tiler](tiler: B) -> LogicalProduct<A::Layout, B>:
        applicable::<Product, A, B>(), "cannot repeat {} by {}", name_of::<A>(), outline::<B>();
    zipped_product [B: Tiler](tiler: B) -> ZippedProduct<A::Layout, B>:
        zippable::<Product, A, B, Nil>(), "cannot repeat {} by {}", name_of::<A>(), outline::<B>();
    tiled_product [B: Tiler](tiler: B) -> TiledProduct<A::Layout, B>:
        zippable::<Product, A, B, SecondSpread<Zipped<Product, TreeIn<A>, B>>>(),
        "cannot repeat {} by {}", name_of::<A>(), outline::<B>();
    flat_product [B: Tiler](tiler: B) -> FlatProduct<A::Layout, B>:
        zippable::<Product, A, B, BothSpread<Zipped<Product, TreeIn<A>, B>>>(),
        "cannot repeat {} by {}", name_of::<A>(), outline::<B>();
    blocked_product [B: PlainLayout](copies: B) -> BlockedProduct<A::Layout, B>:
        interleavable::<A::Layout, B::Tree>(), "cannot repeat {} by {}", name_of::<A>(), described::<B>();
    raked_product [B: PlainLayout](copies: B) -> RakedProduct<A::Layout, B>:
        interleavable::<A::Layout, B::Tree>(), "cannot repeat {} by {}", name_of::<A>(), described::<B>();
    tile_to_shape [Target: IntTuple](target: Target) -> TiledToShape<A::Layout, Target>:
        fills_shape::<TreeIn<A>, ShapeTree<Target>>().and(interleavable::<A::Layout, LeftFirst<Counts<TreeIn<A>, Target>>>()),
        "cannot tile {} to the shape {}", name_of::<A>(), outline::<Target>();
    tile_to_shape_ordered [Target: IntTuple, Order: IntTuple](target: Target, order: Order) -> TiledToShapeOrdered<A::Layout, Target, Order>:
        fills_shape::<TreeIn<A>, ShapeTree<Target>>()
            .and(orders::<Counts<TreeIn<A>, Target>, FormOf<Order>>())
            .and(interleavable::<A::Layout, InOrder<Counts<TreeIn<A>, Target>, FormOf<Order>>>()),
        "cannot tile {} to the shape {} in the order {}", name_of::<A>(), outline::<Target>(), outline::<Order>();
    append [Mode: PlainLayout](mode: Mode) -> Appended<A::Layout, Mode>:
        representable::<Concat<TreeIn<A>, Single<Mode::Tree>>>(),
        "cannot append {} to {}", described::<Mode>(), name_of::<A>();
    prepend [Mode: PlainLayout](mode: Mode) -> Prepended<A::Layout, Mode>:
        representable::<Cons<Mode::Tree, AsList<TreeIn<A>>>>(),
        "cannot prepend {} to {}", described::<Mode>(), name_of::<A>();
}

/// Larger layouts from smaller ones.
///
/// In a product, copy `j` of the block sits in the `tiler(j)`-th free slot, and different slots are disjoint. A swizzle
/// stays, over the repeated layout. A padded format or tile is refused.
pub trait Repeating: FixedRank {
    fallible! {
        /// Each repeated mode becomes a pair of the block and its copies.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 2):(4, 1)).logical_product(ints!(6)), layout!(((2, 2), (2, 3)):((4, 1), (2, 8))));
        /// ```
        fn logical_product / try_logical_product [B: Tiler] (self, tiler: B) -> LogicalProduct<Self, B>,
        errors "If the block has no [complement](crate::layout::Complementing::complement), the offsets of the copies are no \
            layout, or the result overflows.",
        checks { const { obey::<logical_product<Self, B>>() } }
        { Ok(bare(self, applied::<Product, _, _>(&self, tiler)?)) }
    }

    fallible! {
        /// The product as `((blocks..), (copies.., further modes..))`. The tiler holds no `..`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3):(1, 8)).zipped_product(ints!((4, 2))), layout!(((2, 3), (4, 2)):((1, 8), (2, 1))));
        /// ```
        fn zipped_product / try_zipped_product [B: Tiler] (self, tiler: B) -> ZippedProduct<Self, B>,
        errors "As for [`logical_product`](Self::logical_product).",
        checks { const { obey::<zipped_product<Self, B>>() } }
        { Ok(bare(self, zipped::<Product, _, _>(&self, tiler)?)) }
    }

    fallible! {
        /// The product as `((blocks..), copies.., further modes..)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let repeated = layout!((2, 2):(1, 2)).tiled_product(layout!((2, 8):(1, 2)));
        /// assert_eq!(repeated, layout!(((2, 2), 2, 8):((1, 2), 4, 8)));
        /// ```
        fn tiled_product / try_tiled_product [B: Tiler] (self, tiler: B) -> TiledProduct<Self, B>,
        errors "As for [`logical_product`](Self::logical_product).",
        checks { const { obey::<tiled_product<Self, B>>() } }
        { Ok(bare(self, second_spread(zipped::<Product, _, _>(&self, tiler)?))) }
    }

    fallible! {
        /// The product as `(blocks.., copies.., further modes..)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 2):(1, 2)).flat_product(layout!((2, 8):(1, 2))), layout!((2, 2, 2, 8):(1, 2, 4, 8)));
        /// ```
        fn flat_product / try_flat_product [B: Tiler] (self, tiler: B) -> FlatProduct<Self, B>,
        errors "As for [`logical_product`](Self::logical_product).",
        checks { const { obey::<flat_product<Self, B>>() } }
        { Ok(bare(self, both_spread(zipped::<Product, _, _>(&self, tiler)?))) }
    }

    fallible! {
        /// Blocks side by side: mode `k` is `(block's mode k, copies' mode k)`. The lower rank is padded with `1:0`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let blocked = layout!((2, 2):(1, 2)).blocked_product(layout!((3, 4):(4, 1)));
        /// assert_eq!(blocked, layout!(((2, 3), (2, 4)):((1, 16), (2, 4))));
        /// ```
        fn blocked_product / try_blocked_product [B: PlainLayout] (self, copies: B) -> BlockedProduct<Self, B>,
        errors "As for [`logical_product`](Self::logical_product).",
        checks { const { obey::<blocked_product<Self, B>>() } }
        { interleaved::<_, _, No>(self, copies.tree()) }
    }

    fallible! {
        /// Blocks interleaved: mode `k` is `(copies' mode k, block's mode k)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let raked = layout!((2, 2):(1, 2)).raked_product(layout!((3, 4):(4, 1)));
        /// assert_eq!(raked, layout!(((3, 2), (4, 2)):((16, 1), (4, 2))));
        /// ```
        fn raked_product / try_raked_product [B: PlainLayout] (self, copies: B) -> RakedProduct<Self, B>,
        errors "As for [`logical_product`](Self::logical_product).",
        checks { const { obey::<raked_product<Self, B>>() } }
        { interleaved::<_, _, Yes>(self, copies.tree()) }
    }

    fallible! {
        /// The blocked product with the mode sizes of `target`, in which blocks run column-major.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let tiled = layout!((2, 4):(4, 1)).tile_to_shape(ints!((6, 8)));
        /// assert_eq!(tiled, layout!(((2, 3), (4, 2)):((4, 8), (1, 24))));
        /// ```
        fn tile_to_shape / try_tile_to_shape [Target: IntTuple] (self, target: Target) -> TiledToShape<Self, Target>,
        errors "If a mode of the block does not divide the target's, or as for [`logical_product`](Self::logical_product).",
        checks { const { obey::<tile_to_shape<Self, Target>>() } }
        { interleaved::<_, _, No>(self, counts(self, target)?.left_first(U1::BLANK)) }
    }

    fallible! {
        /// [`tile_to_shape`](Self::tile_to_shape), with the blocks in the given [order](crate::layout::ordered()).
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let tiled = layout!((2, 4):(4, 1)).tile_to_shape_ordered(ints!((6, 8)), ints!((1, 0)));
        /// assert_eq!(tiled, layout!(((2, 3), (4, 2)):((4, 16), (1, 8))));
        /// ```
        fn tile_to_shape_ordered / try_tile_to_shape_ordered [Target: IntTuple, Order: IntTuple] (self, target: Target, order: Order)
            -> TiledToShapeOrdered<Self, Target, Order>,
        errors "As for [`tile_to_shape`](Self::tile_to_shape).",
        checks { const { obey::<tile_to_shape_ordered<Self, Target, Order>>() } }
        { interleaved::<_, _, No>(self, in_order(counts(self, target)?, order.form())) }
    }

    fallible! {
        /// This layout's modes, and then `mode` as one more.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!(4:1).append(layout!(3:4)), layout!((4, 3):(1, 4)));
        /// ```
        fn append / try_append [Mode: PlainLayout] (self, mode: Mode) -> Appended<Self, Mode>,
        errors "If the result overflows.",
        checks { const { obey::<append<Self, Mode>>() } }
        { Ok(bare(self, measured(concat(unpadded(self.tree())?, Cons(mode.tree(), Nil)))?)) }
    }

    fallible! {
        /// `mode` as the first mode, and then this layout's.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((4, 3):(1, 4)).prepend(layout!(2:12)), layout!((2, 4, 3):(12, 1, 4)));
        /// ```
        fn prepend / try_prepend [Mode: PlainLayout] (self, mode: Mode) -> Prepended<Self, Mode>,
        errors "If the result overflows.",
        checks { const { obey::<prepend<Self, Mode>>() } }
        { Ok(bare(self, measured(Cons(mode.tree(), as_list(unpadded(self.tree())?)))?)) }
    }
}

impl<L: FixedRank> Repeating for L {}
