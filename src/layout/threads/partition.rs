//! One tile of a divide, or one thread's share.

use crate::{
    int::{Extent, arithmetic::Int},
    layout::{
        IntTuple, Pattern, PlainLayout, Refusal, TiledCopy, Tiler,
        arranged::{
            Arranged, Like, TreeIn, bare, is_confined, kind_of, moved_to, name_of, tree_of,
        },
        checked::{laws, obey},
        compose::{Applied, Compose, applicable, applied, measured_part, unmeasured},
        computed::computed,
        copy::{is_bijection, numbers_each_once},
        deferred::{Deferred, deferred, tree_function},
        divide::{Divide, Zipped, unzipped, zippable, zipped},
        fallible::fallible,
        form::{FormOf, outline},
        kind::{Bare, BareAt, Kind, TreeOf, described},
        leaves::Leaves,
        list::{ModeSizes, Second, Spread, mode_sizes, spread},
        locate::{Picking, fits},
        mapping::in_range,
        measure::measured,
        ordered::{Compacting, LeftFirst},
        projection::{ProjectedPattern, ProjectedTiler, projects},
        reach::Reaching,
        sealed::TRUSTED,
        share::{
            Group, Regrouped, Regrouping, Share, is_fragment_of, retiles, shareable, shared_out,
            without_second,
        },
        tiler::Law,
        tree::{Head, LayoutOf, ShapeOf, Tail, Tree},
        verdict::Verdict,
    },
    tuple::{Nested, Nil, Number, outline::Outline},
};
use core::marker::PhantomData;
use typenum::U1;

type Steps<T, B> = Second<Zipped<Divide, T, B>>;
tree_function!(TileIn<Position: Pattern> given (), |Z| Spread<
    Head<Z>,
    <FormOf<Position> as Picking>::Kept<Second<Z>, <FormOf<Position> as Picking>::Beyond<Second<Z>>>,
>);
type TileAt<T, B, Position> = Deferred<Zipped<Divide, T, B>, TileIn<Position>>;
/// Only the tiles that are taken need lie inside `A`.
type Overhanging<A> = Like<A, <A as Arranged>::Layout, true>;

/// [`fits`], for a tuple that may stop early.
const fn fits_leading_modes(position: Outline, steps: Outline) -> Verdict {
    if !position.is_tuple() {
        return fits(position, steps);
    }
    let (expected, found, mut mode) = (steps.modes(), position.modes(), 0);
    let mut verdict = Verdict::unless(found > expected, Refusal::RankMismatch { expected, found });
    while mode < found {
        verdict = verdict.and(fits(position.mode(mode), steps.mode(mode)));
        mode += 1;
    }
    verdict
}

const fn has_tile<A: Arranged, B: Tiler, Position: Pattern>() -> Verdict {
    let inside = <FormOf<B> as Reaching>::Inside::<TreeIn<A>, Steps<TreeIn<A>, B>, FormOf<Position>>::VERDICT;
    zippable::<Divide, Overhanging<A>, B, TileAt<TreeIn<A>, B, Position>>()
        .and(fits_leading_modes(outline::<Position>(), Steps::<TreeIn<A>, B>::SHAPE))
        .and(if is_confined::<A>() { inside } else { Verdict::Holds })
}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "the public aliases name each case")]
fn tile_at<A: Arranged, B: Tiler, Position: Pattern>(
    parent: A,
    tiler: B,
    position: Position,
) -> Result<A::At<LocalTile<A::Layout, B, Position>>, Refusal> {
    let pairs = unmeasured::<Divide, _, _>(&Overhanging::<A>::new(parent.arrangement()), tiler)?;
    let divided =
        unzipped::<_, B>(if const { A::ACCESS.is_bounded() } { pairs } else { measured(pairs)? });
    let (steps, kind) = (divided.tail().head(), kind_of(&parent).bare());
    if const { is_confined::<A>() } {
        position.form().locate(steps)?;
        tiler.form().check_inside(tree_of(&parent), steps, position.form())?;
    }
    let kept = FormOf::<Position>::kept(steps, FormOf::<Position>::beyond(steps));
    let tile = measured_part::<A, _>(spread(divided.head(), kept))?;
    let tile = deferred::<Zipped<Divide, TreeIn<A>, B>, TileIn<Position>>(tile);
    // Of an empty parent, some mode of `steps` is empty. It is either kept, or has no position.
    moved_to(parent, kind, tile, position.form(), steps)
}

type ThreadShape<Threads> = ShapeOf<ModeSizes<TreeOf<Threads>>>;
tree_function!(StepsOf<> given (), |Z| Spread<Second<Z>, Nil>);
/// One element of every tile.
type Across<T, Tile> = Deferred<Zipped<Divide, T, Tile>, StepsOf>;

const fn has_thread<A: Arranged, Threads: PlainLayout, Thread: Extent, Tile: Tiler>() -> Verdict {
    is_bijection::<Threads::Tree>()
        .and(fits(Outline::Int(Thread::KNOWN), Threads::Tree::SHAPE))
        .and(zippable::<Divide, A, Tile, Across<TreeIn<A>, Tile>>())
}

/// The sizes of the modes of a bijection, and the flat index at which it has the value `thread`.
#[inline(always)]
fn find_thread<Threads: PlainLayout>(
    threads: Threads,
    thread: usize,
) -> Result<(ThreadShape<Threads>, usize), Refusal> {
    if const { is_bijection::<Threads::Tree>().is_undecided() } {
        numbers_each_once(&Leaves::of(threads.tree())?).into_result()?;
    }
    in_range(thread, threads.size())?;
    let (mut index, mut weight) = (0, 1);
    threads.tree().for_each_leaf(&mut |extent, stride| {
        if extent > 1 {
            index += thread / stride.unsigned_abs() % extent * weight;
        }
        weight *= extent;
    });
    Ok((mode_sizes(threads.tree()).layout(TRUSTED).shape(), index))
}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "the public aliases name each case")]
fn across<A: Arranged, Tile: Tiler>(
    parent: A,
    tile: Tile,
    position: impl Picking,
) -> Result<A::At<BareAt<A::Layout, Across<TreeIn<A>, Tile>>>, Refusal> {
    let (divided, kind) = (zipped::<Divide, _, _>(&parent, tile)?, kind_of(&parent).bare());
    let steps =
        deferred::<Zipped<Divide, TreeIn<A>, Tile>, StepsOf>(spread(divided.tail().head(), Nil));
    moved_to(parent, kind, steps, position, divided.head())
}

tree_function!(Compacted<> given (), |T| LeftFirst<T>);

computed! {
    /// The result of [`Partitioning::local_tile`].
    pub type LocalTile<L, B, Position> = BareAt<L, TileAt<TreeOf<L>, B, Position>>;
    /// The result of [`Partitioning::local_tile_projected`].
    pub type ProjectedTile<L, B, Position, Projection> =
        BareAt<L, TileAt<TreeOf<L>, ProjectedTiler<B, Projection>, ProjectedPattern<Position, Projection>>>;
    /// The result of [`Partitioning::local_partition`].
    pub type LocalPartition<L, Threads> = BareAt<L, Across<TreeOf<L>, ThreadShape<Threads>>>;
    /// The result of [`Partitioning::local_partition_projected`].
    pub type ProjectedPartition<L, Threads, Projection> =
        BareAt<L, Across<TreeOf<L>, ProjectedTiler<ThreadShape<Threads>, Projection>>>;
    /// The result of [`Partitioning::thread_partition`].
    pub type ThreadPartition<L, ThreadValues> = BareAt<L, Tail<Applied<Compose, TreeOf<L>, ThreadValues>>>;
    /// The result of [`Partitioning::partition`].
    pub type Partition<L, Tv, Tile> = BareAt<L, Share<TreeOf<L>, Tv, Tile>>;
    /// The result of [`Partitioning::retile`].
    pub type Retiled<L, From, Small, To, Large> = Bare<L, Regrouped<TreeOf<L>, From, Small, To, Large>>;
    /// The result of [`Partitioning::fragment_layout`].
    pub type FragmentLayout<L> = LayoutOf<Deferred<TreeOf<L>, Compacted>>;
}

laws! {
    local_tile [B: Tiler, Position: Pattern](tiler: B, position: Position) -> LocalTile<A::Layout, B, Position>:
        has_tile::<A, B, Position>(),
        "cannot take tile {} of {} divided by {}", outline::<Position>(), name_of::<A>(), outline::<B>();
    local_tile_projected [B: Tiler, Position: Pattern, Projection: Pattern](tiler: B, position: Position, projection: Projection)
        -> ProjectedTile<A::Layout, B, Position, Projection>:
        projects(outline::<Projection>(), outline::<B>())
            .and(projects(outline::<Projection>(), outline::<Position>()))
            .and(has_tile::<A, ProjectedTiler<B, Projection>, ProjectedPattern<Position, Projection>>()),
        "cannot take tile {} of {} divided by {} under the projection {}",
        outline::<Position>(), name_of::<A>(), outline::<B>(), outline::<Projection>();
    local_partition [Threads: PlainLayout, Thread: Extent](threads: Threads, thread: Thread) -> LocalPartition<A::Layout, Threads>:
        has_thread::<A, Threads, Thread, ThreadShape<Threads>>(),
        "cannot partition {} over the threads {}", name_of::<A>(), described::<Threads>();
    local_partition_projected [Threads: PlainLayout, Thread: Extent, Projection: Pattern](threads: Threads, thread: Thread, projection: Projection)
        -> ProjectedPartition<A::Layout, Threads, Projection>:
        projects(outline::<Projection>(), outline::<ThreadShape<Threads>>())
            .and(has_thread::<A, Threads, Thread, ProjectedTiler<ThreadShape<Threads>, Projection>>()),
        "cannot partition {} over the threads {} under the projection {}", name_of::<A>(), described::<Threads>(), outline::<Projection>();
    thread_partition [ThreadValues: PlainLayout, Thread: Extent](thread_values: ThreadValues, thread: Thread)
        -> ThreadPartition<A::Layout, ThreadValues>:
        fits(Outline::Cons(&Outline::Keep, &Outline::Cons(&Outline::Keep, &Outline::Nil)), ThreadValues::Tree::SHAPE)
            .and(fits(Outline::Int(Thread::KNOWN), Head::<ThreadValues::Tree>::SHAPE))
            .and(applicable::<Compose, A, ThreadValues>()),
        "cannot partition {} by the threads and values {}", name_of::<A>(), described::<ThreadValues>();
    partition [Tv: PlainLayout, Tile: IntTuple, Thread: Extent](copy: TiledCopy<Tv, Tile>, thread: Thread) -> Partition<A::Layout, Tv, Tile>:
        shareable::<A, Tv, Tile>().and(fits(Outline::Int(Thread::KNOWN), Head::<Tv::Tree>::SHAPE)),
        "cannot partition {} into tiles of {} by the threads and values {}", name_of::<A>(), outline::<Tile>(), described::<Tv>();
    retile [From: PlainLayout, Small: IntTuple, To: PlainLayout, Large: IntTuple](from: TiledCopy<From, Small>, to: TiledCopy<To, Large>)
        -> Retiled<A::Layout, From, Small, To, Large>:
        retiles::<A, From, Small, To, Large>(),
        "cannot retile {} from {} over {} to {} over {}",
        name_of::<A>(), described::<From>(), outline::<Small>(), described::<To>(), outline::<Large>();
}

/// Parts of a layout or a view for one core or thread. A view gives a view; a layout gives the part and its offset.
///
/// A part of a view must lie inside it. Where tiles or threads overhang a ragged edge, partition its `masked()` form.
pub trait Partitioning: Arranged {
    fallible! {
        /// The tile at `position` of the [zipped divide](crate::layout::Dividing::zipped_divide). A `..` in `position`, or a
        /// missing entry, keeps those steps over tiles as a further mode.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let matrix = layout!((8, 6):(6, 1));
        /// assert_eq!(matrix.local_tile(ints!((4, 3)), (1, 1)), (layout!((4, 3):(6, 1)), 27));
        /// assert_eq!(matrix.local_tile(ints!((4, 3)), (1, ..)), (layout!((4, 3, 2):(6, 1, 3)), 24));
        ///
        /// let ragged = View::new(&[0; 200], row_major(200))?;
        /// assert!(ragged.try_local_tile(ints!(128), 0).is_ok() && ragged.try_local_tile(ints!(128), 1).is_err());
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn local_tile / try_local_tile [B: Tiler, Position: Pattern] (self, tiler: B, position: Position)
            -> Self::At<LocalTile<Self::Layout, B, Position>>,
        errors "If there is no such tile, or as for [`logical_divide`](crate::layout::Dividing::logical_divide). Of a view, \
            only the tiles that are taken must not overhang.",
        checks { const { obey::<local_tile<Self, B, Position>>() } }
        { tile_at(self, tiler, position) }
    }

    fallible! {
        /// [`local_tile`](Self::local_tile), without the entries of `tiler` and `position` where `projection` holds `..`.
        /// One tiler over M, N and K then serves all operands of a product.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = layout!((8, 6):(6, 1));
        /// let strip = a.local_tile_projected(ints!((4, 5, 3)), (1, 7, ..), ints!((1, .., 1)));
        /// assert_eq!(strip, a.local_tile(ints!((4, 3)), (1, ..)));
        /// ```
        fn local_tile_projected / try_local_tile_projected [B: Tiler, Position: Pattern, Projection: Pattern]
            (self, tiler: B, position: Position, _projection: Projection) -> Self::At<ProjectedTile<Self::Layout, B, Position, Projection>>,
        errors "As for [`local_tile`](Self::local_tile).",
        checks { const { obey::<local_tile_projected<Self, B, Position, Projection>>() } }
        { tile_at(self, ProjectedTiler(tiler, PhantomData::<Projection>), ProjectedPattern(position, PhantomData::<Projection>)) }
    }

    fallible! {
        /// One thread's element of every tile, where a tile has the mode sizes of `threads`, and `threads` gives each
        /// of its coordinates a thread number.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let share = layout!((8, 6):(6, 1)).local_partition(layout!((2, 3):(3, 1)), 4);
        /// assert_eq!(share, (layout!((4, 2):(12, 3)), 7));
        /// ```
        fn local_partition / try_local_partition [Threads: PlainLayout, Thread: Extent] (self, threads: Threads, thread: Thread)
            -> Self::At<LocalPartition<Self::Layout, Threads>>,
        errors "If `threads` does not number its coordinates from 0, each once, if there is no such thread, or as for \
            [`logical_divide`](crate::layout::Dividing::logical_divide).",
        checks { const { obey::<local_partition<Self, Threads, Thread>>() } }
        {
            let (tile, index) = find_thread(threads, thread.get())?;
            across(self, tile, Number(index))
        }
    }

    fallible! {
        /// [`local_partition`](Self::local_partition), without the modes of `threads` where `projection` holds `..`.
        /// Threads that differ only in those share their elements.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let rows = layout!((8, 6):(1, 8)).local_partition_projected(layout!((2, 4):(4, 1)), 6, ints!((1, ..)));
        /// assert_eq!(rows, (layout!((4, 6):(2, 8)), 1));
        /// ```
        fn local_partition_projected / try_local_partition_projected [Threads: PlainLayout, Thread: Extent, Projection: Pattern]
            (self, threads: Threads, thread: Thread, _projection: Projection) -> Self::At<ProjectedPartition<Self::Layout, Threads, Projection>>,
        errors "As for [`local_partition`](Self::local_partition).",
        checks { const { obey::<local_partition_projected<Self, Threads, Thread, Projection>>() } }
        {
            let (tile, mut index) = find_thread(threads, thread.get())?;
            let position = tile.map_to_index(&mut |size| {
                let digit = index % size;
                index /= size;
                digit
            });
            across(self, ProjectedTiler(tile, PhantomData::<Projection>), position.form().projected::<FormOf<Projection>>())
        }
    }

    fallible! {
        /// One thread's values, where `thread_values` maps `(thread, value)` to a flat index:
        /// `self.compose(thread_values).fix((thread, ..))`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let thread_values = layout!(((2, 4), (2, 2)):((8, 1), (4, 16)));
        /// let (values, offset) = layout!((4, 8):(8, 1)).thread_partition(thread_values, 3);
        /// assert_eq!((values, offset), (layout!(((2, 2)):((1, 4))), 10));
        /// ```
        fn thread_partition / try_thread_partition [ThreadValues: PlainLayout, Thread: Extent] (self, thread_values: ThreadValues, thread: Thread)
            -> Self::At<ThreadPartition<Self::Layout, ThreadValues>>,
        errors "If there is no such thread, or as for [`compose`](crate::layout::Composing::compose).",
        checks { const { obey::<thread_partition<Self, ThreadValues, Thread>>() } }
        {
            let (composed, kind) = (applied::<Compose, _, _>(&self, thread_values)?, kind_of(&self).bare());
            moved_to(self, kind, composed.tail(), Number(thread), composed.head())
        }
    }

    fallible! {
        /// One thread's values in every tile of a [`TiledCopy`]: element `(v, i, j)` is value `v` in tile `(i, j)`.
        /// Further modes follow whole.
        ///
        /// ```
        /// # use tile_algebra::{layout::tiled_copy, prelude::*};
        /// let pairs = tiled_copy(layout!(3:1), layout!(2:1), ints!(2));
        /// let data: Vec<i32> = (0..12).collect();
        /// assert!(View::new(&data, layout!(12:1))?.partition(pairs, 1).iter().eq(&[2, 3, 8, 9]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn partition / try_partition [Tv: PlainLayout, Tile: IntTuple, Thread: Extent] (self, _copy: TiledCopy<Tv, Tile>, thread: Thread)
            -> Self::At<Partition<Self::Layout, Tv, Tile>>,
        errors "If there is no such thread, or as for [`logical_divide`](crate::layout::Dividing::logical_divide).",
        checks { const { obey::<partition<Self, Tv, Tile, Thread>>() } }
        {
            let ((origins, share), kind) = (shared_out::<_, Tv, Tile>(&self)?, kind_of(&self).bare());
            moved_to(self, kind, share, Number(thread), origins)
        }
    }

    fallible! {
        /// Takes a fragment that is indexed like a [`partition`](Self::partition) by `from`, and indexes it like one by `to`:
        /// `x.partition(from, t).retile(from, to)` is `x.partition(to, t)`. The tile of `to` is a multiple of that of `from`,
        /// and in it both give a thread the same elements.
        ///
        /// ```
        /// # use tile_algebra::{layout::{TiledMma, atoms::*}, prelude::*};
        /// // One `ldmatrix.x4` fills the registers of two instructions.
        /// let b = TiledMma::new(Sm80M16N8K16F16, layout!(1:0)).b();
        /// let load = b.tile_to_shape(ints!((16, 16))).destination(LdMatrixX4);
        /// let registers = layout!((32, 16):(16, 1)).partition(b, 0).0.fragment_layout();
        /// assert_eq!((registers.mode_sizes(), registers.retile(b, load).mode_sizes()), ([4, 4, 1], [8, 2, 1]));
        /// ```
        fn retile / try_retile [From: PlainLayout, Small: IntTuple, To: PlainLayout, Large: IntTuple]
            (self, _from: TiledCopy<From, Small>, _to: TiledCopy<To, Large>) -> Self::With<Retiled<Self::Layout, From, Small, To, Large>>,
        errors "If mode 0 is not the values of `from`, or as for [`logical_divide`](crate::layout::Dividing::logical_divide).",
        checks { const { obey::<retile<Self, From, Small, To, Large>>() } }
        {
            is_fragment_of::<From>(Some(tree_of(&self).mode_size(0))).into_result()?;
            let (_, share) = shared_out::<_, Regrouping<From, Small, To, Large>, Group<From, Small, Large>>(&self)?;
            Ok(bare(self, without_second(share)))
        }
    }

    /// The compact layout of the same shape, in which a flat index is its own offset: that of a share's registers.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let pitch = 100;
    /// let fragment = Array::<f32, _>::zeros(layout!(((2, 2), 3):((1, pitch), 8)).fragment_layout());
    /// assert_eq!(*fragment.layout(), layout!(((2, 2), 3):((1, 2), 4)));
    /// ```
    #[doc(alias = "make_fragment_like")]
    #[inline(always)]
    #[must_use]
    fn fragment_layout(&self) -> FragmentLayout<Self::Layout> {
        deferred::<TreeIn<Self>, Compacted>(tree_of(self).left_first(U1::BLANK)).layout(TRUSTED)
    }
}

impl<A: Arranged> Partitioning for A {}
