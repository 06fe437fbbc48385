//! The vector cores' part of flash attention: a softmax that takes its scores a span at a time.

use tile_algebra::device::place::UbNz;
use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// Some rows of a band, on one vector core.
pub(super) struct Softmax<'c, T, Y> {
    pipes: Pipes<'c>,
    first_row: usize,
    /// The most rows, keys in a span, and columns of the result.
    sizes: [usize; 3],
    scale: f32,
    scores: Ring<'c, f32, Ub, Fix, Vector>,
    weights: LocalTile<'c, T>,
    packed: Ring<'c, T, UbNz, Vector, Store>,
    product: Ring<'c, f32, Ub, Fix, Vector>,
    result: Ring<'c, Y, Ub, Vector, Store>,
    /// The greatest score so far, and the sums of the weights and of the weighted values, which are relative to it.
    max: LocalTile<'c, f32>,
    sum: LocalTile<'c, f32>,
    total: LocalTile<'c, f32>,
    /// What the last span's maximum scales those sums by.
    shrink: LocalTile<'c, f32>,
    part: LocalTile<'c, f32>,
    /// On the diagonal, how far each key comes after each query, and which are hidden at a lag.
    lead: LocalTile<'c, i16>,
    hidden: LocalTile<'c, u8>,
    lag: Option<usize>,
}

/// What a [`Softmax`] of these sizes takes, if its weights have so many `bytes`.
pub(super) fn ub_bytes(
    device: &impl Device,
    [m, n, e]: [usize; 3],
    diagonal: usize,
    bytes: usize,
) -> usize {
    let intermediate = if device.limit(Memory::Ub).is_some() { 4 * n.max(e) + 64 } else { 0 };
    // Columns take 32 bytes a row.
    m.next_multiple_of(16) * n * bytes
        + m * (n * (4 + bytes) + e * 12 + 3 * diagonal + 5 * 32 + intermediate)
}

impl<'c, T: VectorFloat, Y: VectorFloat> Softmax<'c, T, Y> {
    /// The band has a `diagonal` of so many queries, which repeats if it stacks heads.
    pub(super) fn new(
        core: Core<'c>,
        first_row: usize,
        sizes @ [m, n, e]: [usize; 3],
        diagonal: usize,
        scale: f32,
    ) -> Result<Self, KernelError> {
        let (pipes, column) = (core.pipes(), |name| core.scratch(name, (m, 1)));
        let lead = core.scratch("lead", (m, diagonal))?;
        for row in (0..m).step_by(diagonal.max(1)).filter(|_| diagonal > 0) {
            let square = lead.window((row, 0), (diagonal, diagonal))?;
            pipes.vector.ramp(-(first_row as i32), (-1, 1), square.extent(), square)?;
        }
        Ok(Self {
            pipes,
            first_row,
            sizes,
            scale,
            scores: core.ring(Ub, "scores", (m, n), 1)?,
            weights: core.scratch("p", (m, n))?,
            packed: core.ring(Ub.nz(), "p nz", (m, n), 1)?,
            product: core.ring(Ub, "part", (m, e), 1)?,
            result: core.ring(Ub, "result", (m, e), 1)?,
            max: column("max")?,
            sum: column("sum")?,
            total: core.scratch("total", (m, e))?,
            shrink: column("shrink")?,
            part: column("new")?,
            lead,
            hidden: core.scratch("hidden", (m, diagonal))?,
            lag: None,
        })
    }

    /// Starts on a band of so many `rows`.
    pub(super) fn start(&self, rows: usize) -> Result<(), KernelError> {
        let (vector, [m, _, e]) = (self.pipes.vector, self.sizes);
        let rows = m.min(rows - self.first_row);
        // A finite maximum keeps scores of nothing but -∞ from giving ∞ - ∞.
        vector.broadcast(f32::MIN, (rows, 1), &self.max)?;
        vector.broadcast(0.0, (rows, 1), &self.sum)?;
        vector.broadcast(0.0, (rows, e), &self.total)
    }

    /// Turns its rows of a span's scores into those of the weights in `slot`. On the diagonal, query `i` sees the keys
    /// up to `i - lag`.
    pub(super) fn weigh(
        &mut self,
        scores: &LocalTile<f32, L0C, Fix>,
        lag: Option<usize>,
        slot: &Slot<T, L1, Store, Feed>,
    ) -> Result<(), KernelError> {
        let Self {
            pipes: Pipes { fix, vector, store, .. },
            sizes: [m, n, _],
            ref max,
            ref sum,
            ref shrink,
            ref part,
            ..
        } = *self;
        let scores = fix.store(
            scores.window((self.first_row, 0), (m, n))?,
            self.scores.next(),
            Epilogue::cast(),
        )?;
        // Only a positive scale keeps the greatest score the greatest, and can wait.
        let scale = if self.scale > 0.0 {
            self.scale
        } else {
            vector.mul(&scores, self.scale, &scores).map(|()| 1.0)?
        };
        if let Some(lag) = lag {
            if self.lag.replace(lag) != Some(lag) {
                vector.compare(&self.lead, Comparison::Greater, -(lag as i16), &self.hidden)?;
            }
            vector.select(
                self.hidden.window((0, 0), scores.extent())?,
                f32::NEG_INFINITY,
                &scores,
                &scores,
            )?;
        }
        vector.reduce_rows(Reduction::Max, &scores, part)?;
        vector.eval(((max.expr() - part.expr().max(max)) * scale).exp(), shrink)?;
        vector.max(part, max, max)?;
        vector.eval(((scores.expr() - max) * scale).exp(), &scores)?;
        vector.reduce_rows(Reduction::Sum, &scores, part)?;
        vector.mul_add(sum, shrink, part, sum)?;
        vector.cast(scores, &self.weights)?;
        store.copy(
            vector.pack(&self.weights, self.packed.next())?,
            slot.window((self.first_row, 0), (m, n))?,
        )
    }

    /// Adds its rows of the product of those weights and the span's values.
    pub(super) fn add(&self, product: &LocalTile<f32, L0C, Fix>) -> Result<(), KernelError> {
        let (Pipes { fix, vector, .. }, [m, _, e]) = (self.pipes, self.sizes);
        let product = fix.store(
            product.window((self.first_row, 0), (m, e))?,
            self.product.next(),
            Epilogue::cast(),
        )?;
        vector.mul_add(&self.total, &self.shrink, product, &self.total)
    }

    /// Stores its rows of the result into the `heads` that the band stacks. Only a band of one head is ever shared.
    pub(super) fn finish<'a, 't: 'a>(
        &self,
        heads: impl Iterator<Item = &'a mut OutputTile<'t, Y>>,
    ) -> Result<(), KernelError> {
        let (Pipes { vector, store, .. }, [m, _, e]) = (self.pipes, self.sizes);
        // The best key alone adds 1 to the sum, so the maximum only matters when there is none.
        let result =
            vector.eval(self.total.expr() / self.sum.expr().max(1.0), self.result.next())?;
        heads.enumerate().try_for_each(|(index, head)| {
            let place = head.window((self.first_row, 0), (m, e))?;
            store.copy(result.window((index * place.extent().0, 0), place.extent())?, place)
        })
    }
}
