//! Flash attention: the scores are never all in memory at once.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// Which keys a query may look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mask {
    /// All of them.
    #[default]
    None,
    /// Query `i` sees keys `0..=i`.
    Causal,
}

/// `out[h] = softmax(q[h] · k[h]ᵀ / √d) · v[h]` for each head `h`. With no keys the result is zero. Keys and values
/// that no query may see are not read.
///
/// Shapes are `(heads, queries, d)` for `q`, `(heads, keys, d)` for `k`, `(heads, keys, e)` for `v` and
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
    mut out: ViewMut<'_, T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let check = Check::new("flash_attention");
    let ([heads, queries, d], [k_heads, keys, k_width]) = (q.mode_sizes(), k.mode_sizes());
    let ([v_heads, values, e], [out_heads, out_rows, out_width]) =
        (v.mode_sizes(), out.mode_sizes());
    check.equal("the number of heads of `k`", k_heads, heads)?;
    check.equal("the number of heads of `v`", v_heads, heads)?;
    check.equal("the number of heads of `out`", out_heads, heads)?;
    check.equal("the width of a key", k_width, d)?;
    check.equal("the number of values", values, keys)?;
    check.equal("the number of rows of `out`", out_rows, queries)?;
    check.equal("the width of `out`", out_width, e)?;
    let scale = 1.0 / (d.max(1) as f32).sqrt();
    let (m, n) = tile::<T>(device, [queries, keys], [d, e]);
    let mut out = Output::new(&mut out);

    device.launch_shared(out.tiles((1, m, e.max(1)))?, (q, k, v), |core, bands, (q, k, v)| {
        let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();
        let (q1, q0) = (core.ring(L1, "q1", (m, d), 1)?, core.ring(L0A, "q0", (m, d), 1)?);
        let (k1, k0) = (core.ring(L1.zn(), "k1", (d, n), 2)?, core.ring(L0B, "k0", (d, n), 1)?);
        let (v1, v0) = (core.ring(L1.zn(), "v1", (n, e), 2)?, core.ring(L0B, "v0", (n, e), 1)?);
        let (s0, s_ub) = (core.ring(L0C, "s0", (m, n), 1)?, core.ring(Ub, "scores", (m, n), 1)?);
        let (p, p_nz) = (core.scratch::<T>("p", (m, n))?, core.ring(Ub.nz(), "p nz", (m, n), 1)?);
        let (p1, p0) = (core.ring(L1, "p1", (m, n), 1)?, core.ring(L0A, "p0", (m, n), 1)?);
        let (o0, o_ub) = (core.ring(L0C, "o0", (m, e), 1)?, core.ring(Ub, "part", (m, e), 1)?);
        let (total, result) = (core.scratch("total", (m, e))?, core.ring(Ub, "result", (m, e), 1)?);
        let column = |name| core.scratch::<f32>(name, (m, 1));
        let (max, sum, shrink, part) =
            (column("max")?, column("sum")?, column("shrink")?, column("new")?);
        // On the diagonal, a key is hidden if it comes after the query.
        let side = if mask == Mask::Causal { m } else { 0 };
        let (lead, hidden) =
            (core.scratch::<i16>("lead", (side, side))?, core.scratch("hidden", (side, side))?);
        vector.ramp(0, (-1, 1), (side, side), &lead)?;
        vector.compare(&lead, Comparison::Greater, 0, &hidden)?;

        for ([head, first_query, _], out) in bands {
            let rows = out.extent().0;
            let band = load.copy(q.slice((head, first_query, 0), (1, m, d))?, q1.next())?;
            let band = feed.copy(band, q0.next())?;
            // A finite maximum keeps scores of nothing but -∞ from giving ∞ - ∞.
            vector.broadcast(f32::MIN, (rows, 1), &max)?;
            vector.broadcast(0.0, (rows, 1), &sum)?;
            vector.broadcast(0.0, (rows, e), &total)?;
            // The keys that every query of the band sees, and then those on its diagonal.
            let (open, end) = match mask {
                Mask::Causal => (keys.min(first_query), keys.min(first_query + rows)),
                Mask::None => (keys, keys),
            };
            let spans = (0..open).step_by(n).map(|first| (first, n.min(open - first)));
            for (first, count) in spans.chain((open < end).then_some((open, end - open))) {
                let keys =
                    load.copy(k.slice((head, first, 0), (1, count, d))?.transpose(), k1.next())?;
                let values = load.copy(v.slice((head, first, 0), (1, count, e))?, v1.next())?;

                let mut scores = cube.zeroed(s0.next(), (rows, count));
                cube.mma(&mut scores, &band, feed.copy(keys, k0.next())?)?;
                let scores = fix.store(scores.finish(), s_ub.next(), Epilogue::cast())?;
                if first == open {
                    vector.select(
                        hidden.window((0, 0), (rows, count))?,
                        f32::NEG_INFINITY,
                        &scores,
                        &scores,
                    )?;
                }
                vector.reduce_rows(Reduction::Max, &scores, &part)?;
                vector.eval(((max.expr() - part.expr().max(&max)) * scale).exp(), &shrink)?;
                vector.max(&part, &max, &max)?;
                vector.eval(((scores.expr() - &max) * scale).exp(), &scores)?;
                vector.reduce_rows(Reduction::Sum, &scores, &part)?;
                vector.mul_add(&sum, &shrink, &part, &sum)?;
                vector.cast(scores, &p)?;

                let weights = store.copy(vector.pack(&p, p_nz.next())?, p1.next())?;
                let mut product = cube.zeroed(o0.next(), (rows, e));
                cube.mma(
                    &mut product,
                    feed.copy(weights, p0.next())?,
                    feed.copy(values, v0.next())?,
                )?;
                let product = fix.store(product.finish(), o_ub.next(), Epilogue::cast())?;
                vector.mul_add(&total, &shrink, product, &total)?;
            }
            // The best key alone adds 1 to the sum, so the maximum only matters when there is none.
            store.copy(vector.eval(total.expr() / sum.expr().max(1.0), result.next())?, out)?;
        }
        Ok(())
    })
}

/// The most queries, and then the most keys, per tile for which the buffers above fit. There are no fewer keys.
fn tile<T>(
    device: &impl Device,
    [queries, keys]: [usize; 2],
    widths: [usize; 2],
) -> (usize, usize) {
    let ([d, e], bytes) =
        (widths.map(|width| width.clamp(1, 1 << 16).next_multiple_of(16)), size_of::<T>());
    let fits = |m: usize, n: usize| {
        // Buffers of fractals have whole ones, and columns in UB take 32 bytes a row.
        let tall = m.next_multiple_of(16);
        let needs = [
            (Memory::L1, (tall * (d + n) + 2 * n * (d + e)) * bytes),
            (Memory::L0A, tall * (d + n) * bytes),
            (Memory::L0B, n * (d + e) * bytes),
            (Memory::L0C, tall * (n + e) * 4),
            (
                Memory::Ub,
                tall * n * bytes + m * (n * (4 + bytes) + e * (8 + bytes) + 3 * tall + 5 * 32),
            ),
        ];
        needs.into_iter().all(|(memory, needed)| needed <= device.capacity(memory))
    };
    let m =
        [128, 96, 64, 48, 32].into_iter().find(|&m| fits(m, m)).unwrap_or(16).min(queries.max(1));
    let least = m.next_multiple_of(16);
    let mut wider = (1..=128).rev().map(|sixteens| 16 * sixteens).filter(|&n| n < keys + 16);
    (m, wider.find(|&n| fits(m, n)).unwrap_or(least).max(least))
}
