//! The batched matrix product of a quantised network.

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::matmul::{Operands, Sums};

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
    mut c: ViewMut<'_, impl QuantizedFrom<T::Accumulator>, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let check = Check::new("quantized_batched_matmul");
    let ([batches, a_sizes @ ..], [of_b, b_sizes @ ..], [of_c, c_sizes @ ..]) =
        (check.batch(&a)?, check.batch(&b)?, check.batch(&c)?);
    check.equal("the number of batches of `b`", of_b, batches)?;
    check.equal("the number of batches of `c`", of_c, batches)?;
    let sizes @ [_, k, n] = check.product(a_sizes, b_sizes, c_sizes)?;
    check.equal("the length of the bias", bias.len(), n)?;
    check.equal("the number of quantizers", quantizers.len(), n)?;
    check.sums(k, &a, &b, bias)?;
    let tiling = check.tiling(device.tiling_for::<T>(batches, sizes), sizes)?;
    let mut c = Output::new(&mut c);
    let tiles = c.tiles((1, tiling.m, tiling.n))?;

    device.launch_shared(
        tiles,
        (a, b, bias, quantizers),
        |core, tiles, (a, b, bias, quantizers)| {
            let Pipes { load, fix, .. } = core.pipes();
            let (operands, sums) =
                (Operands::new(core, tiling)?, Sums::new(core, tiling, Some(bias))?);
            let words1 = core.ring(L1.nd(), "words1", (1, tiling.n), 1)?;
            let words = core.ring(FixpipeBuffer, "words", (1, tiling.n), 1)?;
            for ([p, row, column], out) in tiles {
                let mut sum = sums.start(column, out.extent())?;
                let (rows, columns) = (
                    a.slice((p, row, 0), (1, tiling.m, k))?,
                    b.slice((p, 0, column), (1, k, tiling.n))?,
                );
                operands.multiply(&mut sum, rows, columns, k)?;
                let row = load.copy(quantizers.slice([column], [tiling.n])?, words1.next())?;
                fix.store(
                    sum.finish(),
                    out,
                    Epilogue::quantize_columns(fix.copy(row, words.next())?),
                )?;
            }
            Ok(())
        },
    )
}
