//! Rotary position embedding.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// Which elements of a head turn together, if it has `n` frequencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pairs {
    /// `j` and `j + n`, as in GPT-NeoX and Hugging Face's Llama.
    Halves,
    /// `2j` and `2j + 1`, as in GPT-J and Meta's Llama.
    Interleaved,
}

/// Turns pair `j` of token `t` of each head by the angle `positions[t] · frequencies[j]`, which is rounded to `f32`:
/// `(a, b)` becomes `(a cos - b sin, b cos + a sin)`. Elements beyond the pairs are copied.
///
/// Both shapes are `(heads, tokens, width)`. The usual frequencies are `θ^(-j / n)`, for `n = width / 2`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Pairs, rotary};
/// use tile_algebra::prelude::*;
///
/// let x = View::new(&[1.0_f32, 0.0, 7.0], row_major((1, 1, 3)))?;
/// let mut y = Owned::zeros(row_major((1, 1, 3)))?;
/// rotary(&mut Cpu::new(), x, &[3], &[0.5], Pairs::Interleaved, y.view_mut())?;
/// assert!((y[(0, 0, 1)] - 1.5_f32.sin()).abs() < 1e-6 && y[(0, 0, 2)] == 7.0);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless the shapes agree, each token has a position and each frequency a pair. Also if the device finds a fault.
#[track_caller]
pub fn rotary<D: Device, T: VectorFloat>(
    device: &mut D,
    x: View<'_, T, impl FixedRank>,
    positions: &[u32],
    frequencies: &[f32],
    pairs: Pairs,
    mut y: ViewMut<'_, T, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let (check, sizes @ [heads, tokens, width], n) =
        (Check::new("rotary"), x.mode_sizes(), frequencies.len());
    check.extent("the output", y.mode_sizes::<3>(), sizes)?;
    check.equal("the number of positions", positions.len(), tokens)?;
    check.within("the number of frequencies", n, 0..=width / 2)?;
    // A pair takes up to 64 bytes of UB, and its angle as many.
    let room = device.capacity(Memory::Ub) / 64;
    let span = n.min(room / 64 * 16).max(1).next_multiple_of(16);
    // A few heads repay computing the angles. Beyond that, more tokens make longer instructions.
    let band =
        (room / span / (heads.min(4) + 2)).min(tokens.div_ceil(device.vector_cores())).max(1);
    let stack = heads.min((room / span / band).saturating_sub(2)).max(1);
    let (mut y, half) = (Output::new(&mut y), (stack, band, span));
    let whole = (stack, band, 2 * span);

    device.launch_vector_shared(
        y.tiles((stack, band, width.max(1)))?,
        (x, positions, frequencies),
        |core, tiles, (x, positions, frequencies)| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (places, rates) = (
                core.ring(Ub, "positions", (band, 1), 1)?,
                core.ring(Ub, "frequencies", (1, span), 1)?,
            );
            let time = core.scratch::<f32>("time", (band, 1))?;
            let (cos, sin) = (
                core.scratch::<f32>("cos", (band, span))?,
                core.scratch::<f32>("sin", (band, span))?,
            );
            let (shape, depth) = if pairs == Pairs::Halves { (half, 2) } else { (whole, 1) };
            let (input, output) =
                (core.ring(Ub, "input", shape, depth)?, core.ring(Ub, "output", shape, depth)?);
            let parts = |name| {
                core.scratch::<T>(name, if pairs == Pairs::Halves { (0, 0, 0) } else { half })
            };
            let (even, odd, new_even) = (parts("even")?, parts("odd")?, parts("new even")?);
            for ([head, token, _], mut out) in tiles {
                let fetch = |first, count| {
                    load.copy(x.slice((head, token, first), (stack, band, count))?, input.next())
                };
                vector.cast(
                    load.copy(positions.slice([token], [band])?.transpose(), places.next())?,
                    &time,
                )?;
                for first in (0..n).step_by(span) {
                    let count = span.min(n - first);
                    vector.mul(
                        &time,
                        load.copy(frequencies.slice([first], [count])?, rates.next())?,
                        &sin,
                    )?;
                    vector.cos(&sin, &cos)?;
                    vector.sin(&sin, &sin)?;
                    if pairs == Pairs::Halves {
                        let (a, b) = (fetch(first, count)?, fetch(n + first, count)?);
                        let low = vector.eval(a.expr() * &cos - b.expr() * &sin, output.next())?;
                        store.copy(low, out.window((0, first), (band, count))?)?;
                        let high = vector.eval(b.expr() * &cos + a.expr() * &sin, output.next())?;
                        store.copy(high, out.window((0, n + first), (band, count))?)?;
                    } else {
                        vector.deinterleave(fetch(2 * first, 2 * count)?, &even, &odd)?;
                        vector.eval(even.expr() * &cos - odd.expr() * &sin, &new_even)?;
                        vector.eval(odd.expr() * &cos + even.expr() * &sin, &odd)?;
                        let both = vector.interleave(&new_even, &odd, output.next())?;
                        store.copy(both, out.window((0, 2 * first), (band, 2 * count))?)?;
                    }
                }
                for first in (2 * n..width).step_by(span) {
                    let same = vector.copy(fetch(first, span)?, output.next())?;
                    store.copy(same, out.window((0, first), (band, span))?)?;
                }
            }
            Ok(())
        },
    )
}
