//! A batch of `i8` products with a bias, quantised back to `i8` per column, on both devices.

use std::io::{self, Write};

use tile_algebra::kernels::quantized_batched_matmul;
use tile_algebra::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (batches, m, k, n) = (4, 100, 300, 70);
    let a = Owned::from_fn(row_major((batches, m, k)), |(p, i, k)| (p * 31 + i * 7 + k * k) as i8)?;
    let weights: Vec<i8> = (0..k * n).map(|at| (at * at / 7) as i8).collect();
    // A batch stride of 0 gives every batch the same weights.
    let b = View::new(&weights, layout!((batches, k, n):(0, n, 1)))?;
    let bias: Vec<i32> = (0..n as i32).map(|j| 100 * j).collect();
    let quantizers: Vec<_> =
        (0..n).map(|j| Quantizer::new(1.0 / (2000 + j) as f32).with_offset(3)).collect();

    let layout = row_major((batches, m, n));
    let (mut on_cpu, mut on_npu) = (Owned::<i8, _>::zeros(layout)?, Owned::<i8, _>::zeros(layout)?);
    quantized_batched_matmul(&mut Cpu::new(), a.view(), b, &bias, &quantizers, on_cpu.view_mut())?;
    let profile = quantized_batched_matmul(
        &mut Npu::default(),
        a.view(),
        b,
        &bias,
        &quantizers,
        on_npu.view_mut(),
    )?;

    let different = on_cpu.iter().zip(on_npu.iter()).filter(|(x, y)| x != y).count();
    writeln!(
        io::stdout(),
        "{different} of {} results differ between the CPU and the NPU\n\n{profile}",
        layout.size()
    )?;
    Ok(())
}
