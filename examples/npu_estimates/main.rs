//! Prints the simulator's estimates beside published measurements, and then how its own run time scales.
//!
//! Run it with `cargo run --release --features fp8 --example npu_estimates`.

mod rows;

use std::io::{self, Write};
use std::time::Instant;

use rows::{Add, Outcome, Part, SIDE};
use tile_algebra::kernels;
use tile_algebra::prelude::*;

fn row(
    part: Part,
    name: &str,
    published: f64,
    launch: impl FnOnce() -> Outcome,
) -> Result<(), Box<dyn std::error::Error>> {
    let start = Instant::now();
    let profile = launch()?;
    let (estimate, took) =
        (profile.estimated_time().as_secs_f64() * 1e6, start.elapsed().as_secs_f64());
    let (part, error) =
        (if part == Part::A2 { "A2" } else { "950PR" }, 100.0 * (estimate / published - 1.0));
    writeln!(
        io::stdout(),
        "{part:<7}{name:<24}{published:>10.1}{estimate:>10.1}{error:>+7.1}%{took:>7.2} s  {}",
        profile.bottleneck()
    )?;
    Ok(())
}

/// The best of three runs of a product of 256 × `k` and `k` × 256, with every check on.
fn seconds_to_simulate(k: usize) -> Result<f64, KernelError> {
    let (a, b) = (Owned::<f16, _>::zeros(row_major((256, k)))?, Owned::zeros(row_major((k, 256)))?);
    let mut c = Owned::<f32, _>::zeros(row_major((256, 256)))?;
    (0..3).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        kernels::matmul_with(
            &mut Npu::default(),
            a.view(),
            b.view(),
            c.view_mut(),
            Tiling::new(64, 64, 32),
        )?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    writeln!(
        io::stdout(),
        "{:<31}{:>10}{:>10}{:>8}{:>9}  bottleneck",
        "Fitted on (times in µs)",
        "published",
        "estimate",
        "error",
        "took"
    )?;
    for (part, [add, narrow, wide]) in
        [(Part::A2, [6909.6, 564.8, 215.8]), (Part::Pr950, [8924.0, 884.1, 188.5])]
    {
        let one_core = Add { cores: Some(1), ..rows::all_core_adds(part)[0].1 };
        row(part, "add, one core", add, || rows::add(part, one_core))?;
        row(part, "load, 1 × 64 tiles", narrow, || rows::load(part, (1, 64)))?;
        row(part, "load, 64 × 1024 tiles", wide, || rows::load(part, (64, 1024)))?;
    }

    writeln!(io::stdout(), "\nValidated on")?;
    row(Part::Pr950, "matmul, MX fp4", 682.3, || rows::scaled_matmul((SIDE, SIDE)))?;
    for (part, [matmul, square]) in [(Part::Pr950, [2572.0, 208.6]), (Part::A2, [4121.2, 233.5])] {
        row(part, "matmul, f16", matmul, || rows::matmul(part, (SIDE, SIDE)))?;
        for (name, add, published) in rows::all_core_adds(part) {
            row(part, name, published, || rows::add(part, add))?;
        }
        row(part, "load, 64 × 64 tiles", square, || rows::load(part, (64, 64)))?;
    }

    let (once, tenfold) = (seconds_to_simulate(4096)?, seconds_to_simulate(40960)?);
    writeln!(
        io::stdout(),
        "\nWith every check on, ten times the work takes {:.1} times as long ({once:.3} s, {tenfold:.3} s).",
        tenfold / once
    )?;
    Ok(())
}
