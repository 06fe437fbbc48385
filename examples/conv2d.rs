//! A strided, padded convolution from an NHWC image to an NCHW one, on both devices.

mod common;

use std::io::{self, Write};

use tile_algebra::kernels::conv2d;
use tile_algebra::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (channels, size, count) = (24, 57, 40);
    let window = Img2Col::new((3, 3)).stride((2, 2)).padding((1, 1), (1, 1));
    let (height, width) = window.positions((size, size));
    let wave = |phase: usize| f16::from_f32((phase as f32).sin());

    // The modes are always (image, channel, y, x). These strides make the storage NHWC.
    let nhwc = layout!((2, channels, size, size):({ size * size * channels }, 1, { size * channels }, channels));
    let input = Owned::from_fn(nhwc, |(n, c, y, x)| wave(n + 3 * c + 5 * y + 7 * x))?;
    let filters =
        Owned::from_fn(row_major((count, channels, 3, 3)), |(o, c, y, x)| wave(o * c + y + 2 * x))?;
    let bias = vec![0.5; count];

    let nchw = row_major((2, count, height, width));
    let (mut on_cpu, mut on_npu) = (Owned::<f32, _>::zeros(nchw)?, Owned::<f32, _>::zeros(nchw)?);
    let seconds = common::best_time(|cpu| {
        conv2d(cpu, input.view(), filters.view(), Some(&bias), window, on_cpu.view_mut())
    })?;
    let speed = 2e-9 * (on_cpu.size() * channels * 9) as f64 / seconds;
    writeln!(io::stdout(), "CPU: {:.2} ms, {speed:.1} GFLOP/s", seconds * 1e3)?;
    let profile = conv2d(
        &mut Npu::default(),
        input.view(),
        filters.view(),
        Some(&bias),
        window,
        on_npu.view_mut(),
    )?;

    let difference =
        on_cpu.iter().zip(on_npu.iter()).map(|(x, y)| (x - y).abs()).fold(0.0, f32::max);
    writeln!(
        io::stdout(),
        "2×{count}×{height}×{width} outputs; the devices differ by at most {difference:.1e}\n\n{profile}"
    )?;
    Ok(())
}
