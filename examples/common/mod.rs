//! What the examples share.

use std::time::Instant;

use tile_algebra::prelude::*;

/// The least seconds that a kernel takes on the CPU, of a few runs on one device.
pub fn best_time(
    mut kernel: impl FnMut(&mut Cpu) -> Result<(), KernelError>,
) -> Result<f64, KernelError> {
    let (mut cpu, mut best) = (Cpu::new(), f64::INFINITY);
    for _ in 0..5 {
        let start = Instant::now();
        kernel(&mut cpu)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}
