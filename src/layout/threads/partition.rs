//! One tile of a divide, or one thread's share.

use crate::{
    int::Extent,
    layout::{
        Pattern, PlainLayout, Refusal, Tiler,
        arranged::{Arranged, TreeIn, kind_of, moved, name_of},
        compose::{Applied, Compose, applicable, applied},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        divide::{Divide, Zipped, zippable, zipped},
        fallible::fallible,
        form::{FormOf, outline},
        inverse::right_inverse_by_value,
        kind::{Bare, Kind, TreeOf, described},
        leaves::Leaves,
        list::{ModeSizes, Second, Spread, mode_sizes, spread},
        locate::{Picking, fits},
        mapping::in_range,
        sealed::TRUSTED,
        tree::{Head, ShapeOf, Tail, Tree},
        verdict::{Verdict, refuse, static_leaves},
    },
    tuple::{Nil, Number, outline::Outline},
};

type Steps<T, B> = Second<Zipped<Divide, T, B>>;
tree_function!(TileIn<Position: Pattern> given (), |Z| Spread<
    Head<Z>,
    <FormOf<Position> as Picking>::Kept<Second<Z>, <FormOf<Position> as Picking>::Beyond<Second<Z>>>,
>);
type TileAt<T, B, Position> = Deferred<Zipped<Divide, T, B>, TileIn<Position>>;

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

type ThreadShape<Threads> = ShapeOf<ModeSizes<TreeOf<Threads>>>;
tree_function!(StepsOf<> given (), |Z| Spread<Second<Z>, Nil>);
type Share<T, Threads> = Deferred<Zipped<Divide, T, ThreadShape<Threads>>, StepsOf>;

const fn numbers_each_once(threads: &Leaves) -> Verdict {
    let covered = match right_inverse_by_value(threads) {
        Ok(inverse) => inverse.size() == threads.size(),
        Err(_) => false,
    };
    Verdict::unless(!covered, Refusal::ThreadsNotBijective { size: threads.size() as usize })
}

const fn is_bijection<Threads: Tree>() -> Verdict {
    numbers_each_once(&static_leaves!(Threads))
}

/// The flat index at which a bijection has the value `thread`.
#[inline(always)]
fn index_of_thread(threads: impl Tree, thread: usize) -> usize {
    let (mut index, mut weight) = (0, 1);
    threads.for_each_leaf(&mut |extent, stride| {
        if extent > 1 {
            index += thread / stride.unsigned_abs() % extent * weight;
        }
        weight *= extent;
    });
    index
}

computed! {
    /// The result of [`Partitioning::local_tile`].
    pub type LocalTile<L, B, Position> = Bare<L, TileAt<TreeOf<L>, B, Position>>;
    /// The result of [`Partitioning::local_partition`].
    pub type LocalPartition<L, Threads> = Bare<L, Share<TreeOf<L>, Threads>>;
    /// The result of [`Partitioning::thread_partition`].
    pub type ThreadPartition<L, ThreadValues> =
        Bare<L, Tail<Applied<Compose, TreeOf<L>, ThreadValues>>>;
}

/// Parts of a layout or a view for one core or thread. A view gives a view; a layout gives the part and its offset.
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
        /// ```
        fn local_tile / try_local_tile [B: Tiler, Position: Pattern] (self, tiler: B, position: Position)
            -> Self::At<LocalTile<Self::Layout, B, Position>>,
        errors "If there is no such tile, or as for [`logical_divide`](crate::layout::Dividing::logical_divide).",
        checks {
            refuse!(
                zippable::<Divide, Self, B, TileAt<TreeIn<Self>, B, Position>>()
                    .and(fits_leading_modes(outline::<Position>(), Steps::<TreeIn<Self>, B>::SHAPE)),
                "cannot take tile {} of {} divided by {}", outline::<Position>(), name_of::<Self>(), outline::<B>()
            );
        }
        {
            let (divided, kind) = (zipped::<Divide, _, _>(&self, tiler)?, kind_of(&self).bare());
            let steps = divided.tail().head();
            let offset = position.form().locate(steps)?;
            let kept = FormOf::<Position>::kept(steps, FormOf::<Position>::beyond(steps));
            let tile = deferred::<Zipped<Divide, TreeIn<Self>, B>, TileIn<Position>>(spread(divided.head(), kept));
            Ok(moved(self, kind, tile, offset))
        }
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
        checks {
            refuse!(
                is_bijection::<Threads::Tree>()
                    .and(fits(Outline::Int(Thread::KNOWN), Threads::Tree::SHAPE))
                    .and(zippable::<Divide, Self, ThreadShape<Threads>, Share<TreeIn<Self>, Threads>>()),
                "cannot partition {} over the threads {}", name_of::<Self>(), described::<Threads>()
            );
        }
        {
            if const { is_bijection::<Threads::Tree>().is_undecided() } {
                numbers_each_once(&Leaves::of(threads.tree())?).into_result()?;
            }
            in_range(thread.get(), threads.size())?;
            let tile = mode_sizes(threads.tree()).layout(TRUSTED).shape();
            let (divided, kind) = (zipped::<Divide, _, _>(&self, tile)?, kind_of(&self).bare());
            let offset = divided.head().offset_at(index_of_thread(threads.tree(), thread.get()));
            let steps = spread(divided.tail().head(), Nil);
            Ok(moved(self, kind, deferred::<Zipped<Divide, TreeIn<Self>, ThreadShape<Threads>>, StepsOf>(steps), offset))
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
        checks {
            refuse!(
                fits(Outline::Cons(&Outline::Keep, &Outline::Cons(&Outline::Keep, &Outline::Nil)), ThreadValues::Tree::SHAPE)
                    .and(fits(Outline::Int(Thread::KNOWN), Head::<ThreadValues::Tree>::SHAPE))
                    .and(applicable::<Compose, Self, ThreadValues>()),
                "cannot partition {} by the threads and values {}", name_of::<Self>(), described::<ThreadValues>()
            );
        }
        {
            let (composed, kind) = (applied::<Compose, _, _>(&self, thread_values)?, kind_of(&self).bare());
            let offset = Number(thread).locate(composed.head())?;
            Ok(moved(self, kind, composed.tail(), offset))
        }
    }
}

impl<A: Arranged> Partitioning for A {}
