//! The batched matrix product of a quantised network.

use super::matmul::{Operands, Sums};
use super::shapes::{self, batch_sizes};
use crate::device::backend::Call;
use crate::device::*;
use crate::layout::{FixedRank, Slicing};
use crate::tensor::{FixpipeBuffer, L1, View, ViewMut};

/// `c[p] = quantize(a[p] · b[p] + bias)` for each batch `p`, with a bias and a [`Quantizer`] per column.
///
/// A batch is a view of rank 3, or a batched format such as NZ. A batch stride of 0 shares one matrix among all.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let a = Owned::from_vec(vec![10_i8, 20, 30, 40], row_major((2, 1, 2)))?;
/// let b = Owned::from_vec(vec![1_i8, 2, 3, 4], row_major((2, 2, 1)))?;
/// let mut c = Owned::<i8, _>::zeros(row_major((2, 1, 1)))?;
/// let halve = [Quantizer::new(0.5)];
/// kernels::quantized_batched_matmul(&mut Cpu::new(), a.view(), b.view(), &[10], &halve, c.view_mut())?;
/// assert_eq!((c[(0, 0, 0)], c[(1, 0, 0)]), (30, 127)); // 130 saturates
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless the shapes are `p × m × k`, `p × k × n` and `p × m × n`, with `n` biases and quantizers. Also if the device
/// finds a fault.
#[track_caller]
pub fn quantized_batched_matmul<D: Device, T: MatrixInput>(
    device: &mut D,
    a: View<'_, T, impl FixedRank>,
    b: View<'_, T, impl FixedRank>,
    bias: &[T::Accumulator],
    quantizers: &[Quantizer],
    c: ViewMut<'_, impl QuantizedFrom<T::Accumulator>, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let call = Call::here("quantized_batched_matmul");
    let (batches, [m, k, n]) = shapes::batched_product(
        call,
        batch_sizes(call, &a)?,
        batch_sizes(call, &b)?,
        batch_sizes(call, &c)?,
    )?;
    shapes::one_each(call, "the length of the bias", Some(bias), n)?;
    shapes::one_each(call, "the number of quantizers", Some(quantizers), n)?;
    let tiling = device.tiling::<T>().fitted([m, n, k], call)?;
    let (down, across) = (m.div_ceil(tiling.m), n.div_ceil(tiling.n));
    let tiles = (0..batches * down * across)
        .map(|tile| (tile / (down * across), tile / across % down, tile % across));

    device.launch_shared(tiles, c, |core, tiles, c| {
        let Pipes { load, fix, .. } = core.pipes();
        let (operands, sums) = (Operands::new(core, tiling)?, Sums::new(core, tiling, Some(bias))?);
        let words1 = core.ring(L1.nd(), "words1", (1, tiling.n), 1)?;
        let words = core.ring(FixpipeBuffer, "words", (1, tiling.n), 1)?;
        for (p, i, j) in tiles {
            let out = c.batch(p)?.window((i * tiling.m, j * tiling.n), (tiling.m, tiling.n))?;
            let mut sum = sums.start(j, out.extent())?;
            operands.multiply(&mut sum, a.batch(p), b.batch(p), (i, j))?;
            let row = load.copy(&quantizers[j * tiling.n..][..out.extent().1], words1.next())?;
            fix.store(sum.finish(), out, Epilogue::quantize_columns(fix.copy(row, words.next())?))?;
        }
        Ok(())
    })
}
