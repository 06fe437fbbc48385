//! A device that keeps time: the clock's on the CPU, and the estimates' on the NPU.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tile_algebra::prelude::*;

pub struct Meter<D> {
    device: D,
    pub is_simulated: bool,
    start: Instant,
    /// The launches of each kernel, and their estimated time.
    kernels: BTreeMap<&'static str, (usize, Duration)>,
}

impl<D: Device> Meter<D> {
    pub fn new(device: D, is_simulated: bool) -> Self {
        Self { device, is_simulated, start: Instant::now(), kernels: BTreeMap::new() }
    }

    pub fn run(
        &mut self,
        name: &'static str,
        kernel: impl FnOnce(&mut D) -> Result<D::Report, KernelError>,
    ) -> Result<()> {
        let report =
            kernel(&mut self.device).with_context(|| format!("the kernel `{name}` failed"))?;
        if let Some(estimate) = D::estimate(&report) {
            let (launches, time) = self.kernels.entry(name).or_default();
            (*launches, *time) = (*launches + 1, *time + estimate);
        }
        Ok(())
    }

    /// The seconds since this was made.
    pub fn now(&self) -> f64 {
        let estimated = || self.kernels.values().map(|&(_, time)| time).sum();
        if self.is_simulated { estimated() } else { self.start.elapsed() }.as_secs_f64()
    }

    /// Lists the estimates, if there are any.
    pub fn report(&self, out: &mut impl Write) -> io::Result<()> {
        if self.is_simulated {
            writeln!(
                out,
                "{:<16} {:>8} {:>13} {:>6}",
                "kernel", "launches", "estimated µs", "share"
            )?;
        }
        for (name, (launches, time)) in &self.kernels {
            let (micros, share) =
                (1e6 * time.as_secs_f64(), 100.0 * time.as_secs_f64() / self.now());
            writeln!(out, "{name:<16} {launches:>8} {micros:>13.1} {share:>5.1}%")?;
        }
        Ok(())
    }
}
