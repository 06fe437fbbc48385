//! Flash attention: the scores are never all in memory at once.
//!
//! A band of queries meets the keys a span at a time. The cube takes both products, and between them each vector core
//! runs the [`Softmax`] of its share of the band's rows.

use core::ops::Range;
use std::vec::Vec;

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::online_softmax::Softmax;

/// Which keys a query may look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mask {
    /// All of them.
    #[default]
    None,
    /// Query `i` sees keys `0..=i`.
    Causal,
    /// Query `i` sees keys `0..=i + keys - queries`: the queries are the last tokens, as when the keys are a cache.
    CausalToLast,
}

/// `out[h] = softmax(q[h] · k[h / g]ᵀ / √d) · v[h / g]` for each head `h`, where `g` heads of `q` share one of `k` and
/// `v`. A query that sees no key gives zero. Keys and values that no query may see are not read.
///
/// Shapes are `(heads, queries, d)` for `q`, `(heads / g, keys, d)` for `k`, `(heads / g, keys, e)` for `v` and
/// `(heads, queries, e)` for `out`. The softmax runs in `f32`, and its weights are rounded to `T` for the second product.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Mask, flash_attention};
/// use tile_algebra::prelude::*;
///
/// let zeros = Owned::<f32, _>::zeros(row_major((1, 2, 4)))?;
/// let v = Owned::from_vec(vec![2.0, 4.0], row_major((1, 2, 1)))?;
/// let mut out = Owned::zeros(row_major((1, 2, 1)))?;
/// flash_attention(&mut Cpu::new(), zeros.view(), zeros.view(), v.view(), Mask::Causal, out.view_mut())?;
/// assert_eq!((out[(0, 0, 0)], out[(0, 1, 0)]), (2.0, 3.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the shapes disagree, or the device finds a fault. Sixteen keys and their values must fit in L0B.
#[track_caller]
pub fn flash_attention<D: Device, T: VectorFloat>(
    device: &mut D,
    q: View<'_, T, impl FixedRank>,
    k: View<'_, T, impl FixedRank>,
    v: View<'_, T, impl FixedRank>,
    mask: Mask,
    out: ViewMut<'_, T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let (check, sizes @ [[_, _, d], ..]) = (
        Check::new("flash_attention"),
        [q.mode_sizes(), k.mode_sizes(), v.mode_sizes(), out.mode_sizes()],
    );
    Problem::new(check, sizes, mask, 1.0 / (d.max(1) as f32).sqrt())?.solve(device, (q, k, v), out)
}

/// As [`flash_attention`], with the scores multiplied by `scale` in place of `1 / √d`, and an output of any float type.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Mask, flash_attention_with};
/// use tile_algebra::prelude::*;
///
/// // Equal scores, and key `j` holds the value `j`.
/// let q = View::new(&[1.0_f32; 2], row_major((1, 2, 1)))?;
/// let cache = Owned::from_fn(row_major((1, 6, 1)), |(_, j, _)| j as f32)?;
/// let mut out = Owned::<f32, _>::zeros(row_major((1, 2, 1)))?;
/// flash_attention_with(&mut Cpu::new(), q, cache.view(), cache.view(), Mask::CausalToLast, 0.0, out.view_mut())?;
/// assert_eq!((out[(0, 0, 0)], out[(0, 1, 0)]), (2.0, 2.5));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Also unless the scale is finite.
#[track_caller]
pub fn flash_attention_with<D: Device, T: VectorFloat>(
    device: &mut D,
    q: View<'_, T, impl FixedRank>,
    k: View<'_, T, impl FixedRank>,
    v: View<'_, T, impl FixedRank>,
    mask: Mask,
    scale: f32,
    out: ViewMut<'_, impl VectorFloat, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let sizes = [q.mode_sizes(), k.mode_sizes(), v.mode_sizes(), out.mode_sizes()];
    Problem::new(Check::new("flash_attention_with"), sizes, mask, scale)?.solve(
        device,
        (q, k, v),
        out,
    )
}

/// The keys and values of many sequences, in blocks that lie in any order. See [`paged_attention`] for an example.
#[derive(Clone, Copy, Debug)]
pub struct PagedCache<'a, T, K: FixedRank, V: FixedRank> {
    /// `(blocks, heads, keys in a block, d)`.
    pub keys: View<'a, T, K>,
    /// `(blocks, heads, keys in a block, e)`.
    pub values: View<'a, T, V>,
    /// The blocks of each sequence in turn, equally many for each. Those beyond its length are ignored.
    pub table: &'a [u32],
    /// The number of keys of each sequence.
    pub lengths: &'a [u32],
}

/// As [`flash_attention_with`], for each sequence of a paged cache. `q` and `out` have the sequences as a first mode.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Mask, PagedCache, paged_attention};
/// use tile_algebra::prelude::*;
///
/// // Three blocks of two keys. The sequence has the last block, and one key of the first.
/// let blocks = View::new(&[1.0_f32, 99.0, 99.0, 99.0, 3.0, 5.0], row_major((3, 1, 2, 1)))?;
/// let cache = PagedCache { keys: blocks, values: blocks, table: &[2, 0], lengths: &[3] };
/// let (q, mut out) = (View::new(&[0.0], row_major((1, 1, 1, 1)))?, [0.0_f32]);
/// paged_attention(&mut Cpu::new(), q, cache, Mask::CausalToLast, 1.0, ViewMut::new(&mut out, row_major((1, 1, 1, 1)))?)?;
/// assert_eq!(out, [3.0]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Also if a sequence is longer than its row of the table, or uses a block that does not exist.
#[track_caller]
pub fn paged_attention<D: Device, T: VectorFloat>(
    device: &mut D,
    q: View<'_, T, impl FixedRank>,
    cache: PagedCache<'_, T, impl FixedRank, impl FixedRank>,
    mask: Mask,
    scale: f32,
    out: ViewMut<'_, impl VectorFloat, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let (check, PagedCache { keys: k, values: v, table, lengths }) =
        (Check::new("paged_attention"), cache);
    let sizes: [[usize; 4]; 4] = [q.mode_sizes(), k.mode_sizes(), v.mode_sizes(), out.mode_sizes()];
    let [sequences, blocks, value_blocks, outputs] = sizes.map(|[first, ..]| first);
    let mut problem = Problem::new(check, sizes.map(|[_, rest @ ..]| rest), mask, scale)?;
    check.equal("the number of blocks of values", value_blocks, blocks)?;
    check.equal("the number of sequences of `out`", outputs, sequences)?;
    check.equal("the number of lengths", lengths.len(), sequences)?;
    check.multiple("the length of the table", table.len(), sequences.max(1))?;
    let (block, entries) = (problem.keys, table.len() / sequences.max(1));
    for (sequence, &length) in lengths.iter().enumerate() {
        check.within(
            "the length of a sequence",
            length as usize,
            0..=entries.saturating_mul(block),
        )?;
        for &used in &table[sequence * entries..][..(length as usize).div_ceil(block.max(1))] {
            check.within("the number of blocks", blocks, 1..=usize::MAX)?;
            check.within("a block in the table", used as usize, 0..=blocks - 1)?;
        }
    }
    problem.keys = lengths.iter().max().map_or(0, |&longest| longest as usize);
    problem.pages = Some(Pages { block, entries, table, lengths });
    problem.solve(device, (q, k, v), out)
}

struct Problem<'a> {
    /// The heads of queries that share one of keys.
    group: usize,
    queries: usize,
    /// Those of the longest sequence.
    keys: usize,
    widths: [usize; 2],
    mask: Mask,
    scale: f32,
    pages: Option<Pages<'a>>,
}

#[derive(Clone, Copy)]
struct Pages<'a> {
    block: usize,
    entries: usize,
    table: &'a [u32],
    lengths: &'a [u32],
}

/// The sequence, the head and the first query of a part of the output.
type Origin = [usize; 3];

impl Problem<'_> {
    /// From the sizes of `q`, `k`, `v` and `out`.
    fn new(
        check: Check,
        sizes: [[usize; 3]; 4],
        mask: Mask,
        scale: f32,
    ) -> Result<Self, KernelError> {
        let [[heads, queries, d], [k_heads, keys, k_width], [v_heads, values, e], out] = sizes;
        check.multiple("the number of heads of `q`", heads, k_heads)?;
        check.equal("the number of heads of `v`", v_heads, k_heads)?;
        check.equal("the number of heads of `out`", out[0], heads)?;
        check.equal("the width of a key", k_width, d)?;
        check.equal("the number of values", values, keys)?;
        check.equal("the number of rows of `out`", out[1], queries)?;
        check.equal("the width of `out`", out[2], e)?;
        if !scale.is_finite() {
            return Err(KernelError::other(std::format!(
                "the scale of attention must be finite, but is {scale}"
            )));
        }
        let group = (heads / k_heads.max(1)).max(1);
        Ok(Self { group, queries, keys, widths: [d, e], mask, scale, pages: None })
    }

    fn solve<D: Device, T: VectorFloat, Y: VectorFloat>(
        &self,
        device: &mut D,
        operands: (
            View<'_, T, impl FixedRank>,
            View<'_, T, impl FixedRank>,
            View<'_, T, impl FixedRank>,
        ),
        mut out: ViewMut<'_, Y, impl FixedRank>,
    ) -> Result<D::Report, KernelError> {
        let Self { group, queries, widths: [d, e], .. } = *self;
        // Heads with few queries are stacked into one band, which reads their keys once.
        let stack =
            (1..=16 / queries.max(1)).rev().find(|&stack| group.is_multiple_of(stack)).unwrap_or(1);
        let (m, share, n) = self.tile::<T>(device, stack * queries);
        let (band, mut out) = (m / stack, Output::new(&mut out));
        let tiles: Vec<(Origin, _)> = match self.pages {
            Some(_) => out
                .tiles((1, 1, band.max(1), e.max(1)))?
                .into_iter()
                .map(|([s, h, i, _], tile)| ([s, h, i], tile))
                .collect(),
            None => out
                .tiles((1, band.max(1), e.max(1)))?
                .into_iter()
                .map(|([h, i, _], tile)| ([0, h, i], tile))
                .collect(),
        };
        let (count, mut tiles) = (tiles.len() / stack, tiles.into_iter());
        let bands = (0..count).map(|_| tiles.by_ref().take(stack).collect::<Vec<_>>());

        device.launch_shared(bands, operands, |core, bands, (q, k, v)| {
            let Pipes { load, feed, cube, .. } = core.pipes();
            let (q1, q0) = (core.ring(L1, "q1", (m, d), 1)?, core.ring(L0A, "q0", (m, d), 1)?);
            let (k1, k0) = (core.ring(L1, "k1", (n, d), 2)?, core.ring(L0B, "k0", (d, n), 1)?);
            // The feed transposes values, in whole squares.
            let (v1, v0) = (
                core.ring(L1, "v1", (n, e.next_multiple_of(16)), 2)?,
                core.ring(L0B, "v0", (n, e), 1)?,
            );
            let (p1, p0) = (core.ring(L1, "p1", (m, n), 1)?, core.ring(L0A, "p0", (m, n), 1)?);
            let (s0, o0) = (core.ring(L0C, "s0", (m, n), 1)?, core.ring(L0C, "o0", (m, e), 1)?);
            let diagonal = if self.mask == Mask::None || band == 1 { 0 } else { band };
            let cores = if share < m { core.vector_cores()?.to_vec() } else { [core].into() };
            let softmax = |(index, core)| {
                Softmax::<T, Y>::new(core, index * share, [share, n, e], diagonal, self.scale)
            };
            let mut shares =
                cores.into_iter().enumerate().map(softmax).collect::<Result<Vec<_>, _>>()?;

            for mut heads in bands {
                let ([sequence, head, first_query], queries) = (heads[0].0, heads[0].1.extent().0);
                let (rows, slot) = (stack * queries, q1.next());
                for index in 0..stack {
                    let part = self.part(q, sequence, [head + index, first_query], (queries, d))?;
                    load.copy(part, slot.window((index * queries, 0), (queries, d))?)?;
                }
                let band = feed.copy(slot.finish((rows, d))?, q0.next())?;
                let shares = &mut shares[..rows.div_ceil(share)];
                shares.iter().try_for_each(|share| share.start(rows))?;

                for (span, lag) in self.spans(sequence, first_query..first_query + queries, n) {
                    let keys =
                        self.fetch(load, k, [sequence, head / group], &span, d, k1.next())?;
                    let values =
                        self.fetch(load, v, [sequence, head / group], &span, e, v1.next())?;
                    let mut scores = cube.zeroed(s0.next(), (rows, span.len()));
                    cube.mma(&mut scores, &band, feed.copy_transposed(keys, k0.next())?)?;
                    let (scores, slot) = (scores.finish(), p1.next());
                    shares.iter_mut().try_for_each(|share| share.weigh(&scores, lag, &slot))?;
                    drop(scores);

                    let weights = feed.copy(slot.finish((rows, span.len()))?, p0.next())?;
                    let mut product = cube.zeroed(o0.next(), (rows, e));
                    cube.mma(&mut product, weights, feed.copy(values, v0.next())?)?;
                    let product = product.finish();
                    shares.iter().try_for_each(|share| share.add(&product))?;
                }
                shares
                    .iter()
                    .try_for_each(|share| share.finish(heads.iter_mut().map(|(_, tile)| tile)))?;
            }
            Ok(())
        })
    }

    /// The keys that all of some queries see, `n` at a time, and then those on their diagonal. With those comes the
    /// number of queries before the first that sees any of them.
    fn spans(
        &self,
        sequence: usize,
        queries: Range<usize>,
        n: usize,
    ) -> impl Iterator<Item = (Range<usize>, Option<usize>)> {
        let keys = self.pages.map_or(self.keys, |pages| pages.lengths[sequence] as usize);
        // Query `i` sees the keys up to `i + ahead - behind`.
        let (ahead, behind) = match self.mask {
            Mask::None => (keys, 0),
            Mask::Causal => (0, 0),
            Mask::CausalToLast => (keys, self.queries),
        };
        let before = |query: usize| (query + ahead).saturating_sub(behind).min(keys);
        let (end, lag) = (before(queries.end), behind.saturating_sub(queries.start + ahead));
        let open = if queries.len() == 1 { end } else { before(queries.start) };
        let spans = (0..open).step_by(n).map(move |first| (first..open.min(first + n), None));
        spans.chain((open < end).then_some((open..end, Some(lag))))
    }

    /// Some rows of a head. Only paged operands have an `outer` mode.
    fn part<'c, T>(
        &self,
        all: Input<'c, T>,
        outer: usize,
        [head, row]: [usize; 2],
        (rows, width): (usize, usize),
    ) -> Result<Input<'c, T>, KernelError> {
        match self.pages {
            Some(_) => all.slice((outer, head, row, 0), (1, 1, rows, width)),
            None => all.slice((head, row, 0), (1, rows, width)),
        }
    }

    /// Loads a span of keys or values, a block at a time.
    fn fetch<'r, T: VectorFloat>(
        &self,
        load: Pipe<'_, Load>,
        all: Input<'_, T>,
        [sequence, head]: [usize; 2],
        span: &Range<usize>,
        width: usize,
        slot: Slot<'r, T, L1, Load, Feed>,
    ) -> Result<LocalTile<'r, T, L1, Feed>, KernelError> {
        let mut key = span.start;
        while key < span.end {
            let (outer, row, rows) = match self.pages {
                Some(Pages { block, entries, table, .. }) => (
                    table[sequence * entries + key / block] as usize,
                    key % block,
                    block - key % block,
                ),
                None => (0, key, span.len()),
            };
            let extent = (rows.min(span.end - key), width);
            load.copy(
                self.part(all, outer, [head, row], extent)?,
                slot.window((key - span.start, 0), extent)?,
            )?;
            key += extent.0;
        }
        slot.finish((span.len(), width))
    }

    /// The most rows of a band, a vector core's share of them, and then the most keys of a span, for which the buffers
    /// fit. There are no fewer keys than rows.
    fn tile<T>(&self, device: &impl Device, rows: usize) -> (usize, usize, usize) {
        let ([d, e], bytes) =
            (self.widths.map(|width| width.clamp(1, 1 << 16).next_multiple_of(16)), size_of::<T>());
        let has_two = device.vector_cores() > device.cores();
        let share = |m: usize| if has_two { m.div_ceil(2).next_multiple_of(16).min(m) } else { m };
        let fits = |m: usize, n: usize| {
            // Buffers of fractals have whole ones.
            let tall = m.next_multiple_of(16);
            let needs = [
                (Memory::L1, (tall * (d + n) + 2 * n * (d + e)) * bytes),
                (Memory::L0A, tall * (d + n) * bytes),
                (Memory::L0B, n * (d + e) * bytes),
                (Memory::L0C, tall * (n + e) * 4),
                (
                    Memory::Ub,
                    super::online_softmax::ub_bytes(device, [share(m), n, e], tall, bytes),
                ),
            ];
            needs.into_iter().all(|(memory, needed)| needed <= device.capacity(memory))
        };
        let m =
            [128, 96, 64, 48, 32].into_iter().find(|&m| fits(m, m)).unwrap_or(16).min(rows.max(1));
        let least = m.next_multiple_of(16);
        let mut wider = (1..=self.keys.div_ceil(16).min(128)).rev().map(|sixteens| 16 * sixteens);
        (m, share(m), wider.find(|&n| fits(m, n)).unwrap_or(least).max(least))
    }
}
