//! Every thread's share of a view at once.

use super::{BorrowingEngine, Engine, Masked, Tensor};
use crate::layout::{
    Arranged, FixedRank, IntTuple, PlainLayout, TiledCopy,
    arranged::{TreeIn, kind_of, moved_to, name_of},
    checked::{laws, obey},
    fallible::{fallible, or_panic},
    form::outline,
    kind::{Kind, described},
    results::Partition,
    sealed::TRUSTED,
    share::{Origins, Share, lends, shareable, shared_out},
};
use crate::{layout::Refusal, tuple::Number};
use core::{
    fmt::{self, Debug},
    iter::FusedIterator,
    ops::Range,
};

/// The iterator of [`Tensor::shares`] and [`Masked::shares`], in the order of the threads.
pub struct Shares<V: Arranged, Tv: PlainLayout, Tile: IntTuple> {
    /// It is only used to make shares. Those of different threads are disjoint if it is mutable.
    parent: V,
    alias: fn(&V) -> V,
    origins: Origins<TreeIn<V>, Tv, Tile>,
    share: Share<TreeIn<V>, Tv, Tile>,
    /// The threads whose shares have not been handed out.
    threads: Range<usize>,
}

laws! {
    /// Its layout is that of one share.
    shares [Tv: PlainLayout, Tile: IntTuple](copy: TiledCopy<Tv, Tile>) -> Partition<A::Layout, Tv, Tile>:
        shareable::<A, Tv, Tile>().and(lends::<A, Tv::Tree>()),
        "cannot share {} out in tiles of {} by the threads and values {}", name_of::<A>(), outline::<Tile>(), described::<Tv>();
}

impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> Shares<V, Tv, Tile> {
    /// The caller has obeyed [`shares`].
    #[inline(always)]
    fn new(parent: V, alias: fn(&V) -> V, copy: TiledCopy<Tv, Tile>) -> Result<Self, Refusal> {
        let (origins, share) = shared_out::<_, Tv, Tile>(&parent)?;
        Ok(Self { parent, alias, origins, share, threads: 0..copy.threads() })
    }

    /// For a thread that has just left `threads`.
    #[inline(always)]
    fn hand_out(&self, thread: usize) -> <Self as Iterator>::Item {
        let (parent, kind) = ((self.alias)(&self.parent), kind_of(&self.parent).bare());
        or_panic(moved_to(parent, kind, self.share, Number(thread), self.origins), "shares")
    }
}

impl<E: Engine + BorrowingEngine, L: FixedRank> Tensor<E, L> {
    fallible! {
        /// The [`partition`](crate::layout::Partitioning::partition) of each thread in turn. Mutable shares are all live at once,
        /// and can go to other threads; a copy that gives an element to two threads then does not compile.
        ///
        /// ```
        /// # use tile_algebra::{layout::tiled_copy, prelude::*};
        /// let (mut data, pairs) = ([0; 8], tiled_copy(layout!(2:1), layout!(2:1), ints!(2)));
        /// std::thread::scope(|scope| {
        ///     for (thread, mut share) in ViewMut::new(&mut data, layout!(8:1)).unwrap().shares(pairs).enumerate() {
        ///         scope.spawn(move || share.iter_mut().for_each(|element| *element = thread));
        ///     }
        /// });
        /// assert_eq!(data, [0, 0, 1, 1, 0, 0, 1, 1]);
        /// ```
        pub fn shares / try_shares [Tv: PlainLayout, Tile: IntTuple] (self, copy: TiledCopy<Tv, Tile>) -> Shares<Self, Tv, Tile>,
        errors "As for `partition`.",
        checks { const { obey::<shares<Self, Tv, Tile>>() } }
        { Shares::new(self, |view| view.alias(TRUSTED), copy) }
    }
}

impl<E: Engine + BorrowingEngine, P: FixedRank, L: FixedRank, const WHOLE: bool>
    Masked<Tensor<E, P>, L, WHOLE>
{
    fallible! {
        /// [`Tensor::shares`], for a masked view.
        ///
        /// ```
        /// # use tile_algebra::{layout::tiled_copy, prelude::*};
        /// let pairs = tiled_copy(layout!(2:1), layout!(2:1), ints!(2));
        /// let shares = View::new(&[0; 5], layout!(5:1))?.masked().shares(pairs);
        /// assert!(shares.map(|share| share.iter().flatten().count()).eq([3, 2]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn shares / try_shares [Tv: PlainLayout, Tile: IntTuple] (self, copy: TiledCopy<Tv, Tile>) -> Shares<Self, Tv, Tile>,
        errors "As for `partition`.",
        checks { const { obey::<shares<Self, Tv, Tile>>() } }
        { Shares::new(self, Self::alias, copy) }
    }
}

impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> Iterator for Shares<V, Tv, Tile> {
    type Item = V::At<Partition<V::Layout, Tv, Tile>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.threads.next().map(|thread| self.hand_out(thread))
    }
    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.threads.nth(skipped).map(|thread| self.hand_out(thread))
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.threads.size_hint()
    }
}

impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> DoubleEndedIterator for Shares<V, Tv, Tile> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.threads.next_back().map(|thread| self.hand_out(thread))
    }
}

impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> ExactSizeIterator for Shares<V, Tv, Tile> {}
impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> FusedIterator for Shares<V, Tv, Tile> {}

impl<V: Arranged, Tv: PlainLayout, Tile: IntTuple> Debug for Shares<V, Tv, Tile> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shares").field("threads", &self.threads).finish_non_exhaustive()
    }
}
