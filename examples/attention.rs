//! Causal flash attention over several heads, on both devices.

mod common;

use std::io::{self, Write};

use tile_algebra::kernels::{Mask, flash_attention};
use tile_algebra::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (heads, tokens, width) = (4, 300, 64);
    // As a projection leaves them: the heads of a token lie side by side.
    let layout = layout!((heads, tokens, width):(width, { heads * width }, 1));
    let wave = |step: usize| {
        Owned::from_fn(layout, |(h, t, d)| f16::from_f32(((h + t * step + d * d) as f32).sin()))
    };
    let (q, k, v) = (wave(3)?, wave(5)?, wave(7)?);

    let (mut on_cpu, mut on_npu) = (Owned::zeros(layout)?, Owned::zeros(layout)?);
    let seconds = common::best_time(|cpu| {
        flash_attention(cpu, q.view(), k.view(), v.view(), Mask::Causal, on_cpu.view_mut())
    })?;
    // Each query sees half the keys, in two products.
    let speed = 2e-9 * (heads * tokens * tokens * width) as f64 / seconds;
    writeln!(io::stdout(), "CPU: {:.2} ms, {speed:.1} GFLOP/s", seconds * 1e3)?;
    let profile = flash_attention(
        &mut Npu::default(),
        q.view(),
        k.view(),
        v.view(),
        Mask::Causal,
        on_npu.view_mut(),
    )?;

    let difference =
        on_cpu.iter().zip(on_npu.iter()).map(|(x, y)| (*x - *y).to_f32().abs()).fold(0.0, f32::max);
    writeln!(
        io::stdout(),
        "the first token sees only itself: output {}, value {}",
        on_npu[(0, 0, 1)],
        v[(0, 0, 1)]
    )?;
    writeln!(io::stdout(), "the devices differ by at most {difference:.1e}\n\n{profile}")?;
    Ok(())
}
