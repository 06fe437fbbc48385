//! Softmax and layer norm over rows that are longer than the NPU's unified buffer, on both devices.

mod common;

use std::io::{self, Write};

use tile_algebra::kernels::{layer_norm, softmax};
use tile_algebra::prelude::*;

const ROWS: usize = 8;
const COLUMNS: usize = 100_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (layout, mut out) = (row_major((ROWS, COLUMNS)), io::stdout());
    let x = Owned::from_fn(layout, |(i, j)| 500.0 + ((i + 1) as f32 * j as f32).sin())?;
    let (mut on_cpu, mut on_npu) = (x.zeros_like()?, x.zeros_like()?);
    let moment = |y: &Owned<f32, _>, power| {
        (0..COLUMNS).map(|j| f64::from(y[(0, j)]).powi(power)).sum::<f64>()
    };
    let speed = |seconds: f64| {
        let bytes = 2 * ROWS * COLUMNS * size_of::<f32>();
        format!("{:.2} ms, {:.1} GB/s", seconds * 1e3, bytes as f64 / seconds * 1e-9)
    };

    let seconds = common::best_time(|cpu| softmax(cpu, x.view(), on_cpu.view_mut()))?;
    softmax(&mut Npu::default(), x.view(), on_npu.view_mut())?;
    writeln!(out, "CPU: softmax takes {}", speed(seconds))?;
    for (name, y) in [("CPU", &on_cpu), ("NPU", &on_npu)] {
        writeln!(out, "{name}: a row of the softmax sums to {:.6}", moment(y, 1))?;
    }

    let (gamma, beta) = (vec![1.0; COLUMNS], vec![0.0; COLUMNS]);
    let seconds =
        common::best_time(|cpu| layer_norm(cpu, x.view(), &gamma, &beta, 1e-5, on_cpu.view_mut()))?;
    let profile =
        layer_norm(&mut Npu::default(), x.view(), &gamma, &beta, 1e-5, on_npu.view_mut())?;
    writeln!(out, "CPU: layer norm takes {}", speed(seconds))?;
    for (name, y) in [("CPU", &on_cpu), ("NPU", &on_npu)] {
        let [mean, variance] = [1, 2].map(|power| moment(y, power) / COLUMNS as f64);
        writeln!(
            out,
            "{name}: a row of the layer norm has mean {mean:.4} and variance {variance:.4}"
        )?;
    }
    Ok(writeln!(out, "\n{profile}")?)
}
