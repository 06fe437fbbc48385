//! A double-buffered matmul with every flag written out, and what the simulated NPU says when one is missing.
//!
//! This is what `kernels::matmul` gets from its rings. Run it with `cargo run --release --example raw_flags`.

use std::io::{self, Write};

use tile_algebra::device::Start;
use tile_algebra::prelude::*;

const TILE: usize = 32;

/// Counting flags and barriers from 0, the number of the first `feed.wait_flag(load, side)`.
pub const FIRST_WAIT: usize = 8;

/// `c = a · b`, for an inner size of at least 1.
pub fn matmul<D: Device>(
    device: &mut D,
    a: View<'_, f32, impl FixedRank>,
    b: View<'_, f32, impl FixedRank>,
    c: ViewMut<'_, f32, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let shape = (TILE, TILE);
    let (a, b) = (a.tiles(shape), b.tiles(shape));
    device.launch(c.tiles_mut(shape), |core, tiles| {
        let Pipes { load, feed, cube, fix, .. } = core.pipes();
        let a1 = [core.buffer(L1, "a1 ping", shape)?, core.buffer(L1, "a1 pong", shape)?];
        let b1 = [core.buffer(L1.zn(), "b1 ping", shape)?, core.buffer(L1.zn(), "b1 pong", shape)?];
        let a0 = [core.buffer(L0A, "a0 ping", shape)?, core.buffer(L0A, "a0 pong", shape)?];
        let b0 = [core.buffer(L0B, "b0 ping", shape)?, core.buffer(L0B, "b0 pong", shape)?];
        let c0 = core.buffer(L0C, "c0", shape)?;

        // A flag towards the cube says "filled", and one away from it "free". Every buffer starts free.
        for side in 0..2 {
            feed.set_flag(load, side)?;
            cube.set_flag(feed, side)?;
        }
        fix.set_flag(cube, 0)?;

        let mut side = 0;
        for ((i, j), out) in tiles {
            cube.wait_flag(fix, 0)?;
            for k in 0..a.grid().1 {
                load.wait_flag(feed, side)?;
                load.copy(a.tile((i, k)), a1[side])?;
                load.copy(b.tile((k, j)), b1[side])?;
                load.set_flag(feed, side)?;

                feed.wait_flag(load, side)?;
                feed.wait_flag(cube, side)?;
                feed.copy(a1[side], a0[side])?;
                feed.copy(b1[side], b0[side])?;
                feed.set_flag(load, side)?;
                feed.set_flag(cube, side)?;

                cube.wait_flag(feed, side)?;
                if k > 0 {
                    // A product of fewer than ten fractals is still running when the next one starts.
                    cube.barrier()?;
                }
                let start = if k == 0 { Start::Zero } else { Start::Accumulate };
                cube.mma_into(a0[side], b0[side], c0, start)?;
                cube.set_flag(feed, side)?;
                side = 1 - side;
            }
            cube.set_flag(fix, 0)?;
            fix.wait_flag(cube, 0)?;
            fix.store(c0, out, Epilogue::cast())?;
            fix.set_flag(cube, 0)?;
        }

        // A flag left up would corrupt the next kernel.
        for side in 0..2 {
            load.wait_flag(feed, side)?;
            feed.wait_flag(cube, side)?;
        }
        cube.wait_flag(fix, 0)
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let a = Owned::from_fn(row_major((50, 100)), |(i, k)| (i + k) as f32)?;
    let b = Owned::from_fn(row_major((100, 40)), |(k, j)| f32::from(k == j))?;
    let mut c = Owned::zeros(row_major((50, 40)))?;

    matmul(&mut Cpu::new(), a.view(), b.view(), c.view_mut())?;
    writeln!(io::stdout(), "CPU: c(49, 39) = {}", c[(49, 39)])?;
    let profile = matmul(&mut Npu::default(), a.view(), b.view(), c.view_mut())?;
    writeln!(
        io::stdout(),
        "NPU: c(49, 39) = {}, with {} flags and barriers\n",
        c[(49, 39)],
        profile.syncs()
    )?;

    let mut forgetful = Npu::default().omitting_syncs([FIRST_WAIT]);
    match matmul(&mut forgetful, a.view(), b.view(), c.view_mut()) {
        Err(report) => writeln!(io::stdout(), "Without the feed pipe's first wait:\n{report}")?,
        Ok(_) => return Err("the missing wait went unnoticed".into()),
    }
    Ok(())
}
