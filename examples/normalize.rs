//! Softmax and layer norm over rows that are longer than the NPU's unified buffer, on both devices.

use std::io::{self, Write};

use tile_algebra::kernels::{layer_norm, softmax};
use tile_algebra::prelude::*;

const COLUMNS: usize = 100_000;

fn run<D: Device>(name: &str, device: &mut D) -> Result<D::Report, Box<dyn std::error::Error>> {
    let layout = row_major((8, COLUMNS));
    let x = Owned::from_fn(layout, |(i, j)| 500.0 + ((i + 1) as f32 * j as f32).sin())?;
    let mut y = Owned::<f32, _>::zeros(layout)?;
    let first_row = |y: &Owned<f32, _>, power| {
        (0..COLUMNS).map(|j| f64::from(y[(0, j)]).powi(power)).sum::<f64>()
    };

    softmax(device, x.view(), y.view_mut())?;
    writeln!(io::stdout(), "{name}: a row of the softmax sums to {:.6}", first_row(&y, 1))?;

    let report =
        layer_norm(device, x.view(), &vec![1.0; COLUMNS], &vec![0.0; COLUMNS], 1e-5, y.view_mut())?;
    let [mean, variance] = [1, 2].map(|power| first_row(&y, power) / COLUMNS as f64);
    writeln!(
        io::stdout(),
        "{name}: a row of the layer norm has mean {mean:.4} and variance {variance:.4}"
    )?;
    Ok(report)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    run("CPU", &mut Cpu::new())?;
    writeln!(io::stdout(), "\n{}", run("NPU", &mut Npu::default())?)?;
    Ok(())
}
