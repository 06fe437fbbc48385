//! What a launch moved and held, and how long it would take.

use core::fmt;
use core::time::Duration;
use std::collections::BTreeMap;
use std::format;
use std::prelude::rust_2024::*;

use super::launch::Common;
use super::tables::{PerMemory, PerPipe};
use super::{Chip, Npu, Trace};
use crate::isa::{Backend, Launch, Memory, PipeId};

/// What limits the speed of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// The cores, of whose pipes this one is busy for longest.
    Pipe(PipeId),
    /// The bandwidth of global memory.
    GlobalMemory,
    /// The bandwidth of the L2 cache.
    L2,
    /// Starting the launch, which takes no less than its work.
    Launch,
}

/// The report of a launch on the [`Npu`](super::Npu). It prints as a table.
///
/// Its times are estimates from a simple model, which is not cycle-accurate.
///
/// ```
/// use tile_algebra::{device::PipeId, kernels, prelude::*};
///
/// let a = Owned::<f16, _>::zeros(row_major((64, 64)))?;
/// let mut c = a.zeros_like()?;
/// let profile = kernels::matmul(&mut Npu::default(), a.view(), a.view(), c.view_mut())?;
/// assert_eq!(profile.bytes(Memory::Global, Memory::L1), 2 * 64 * 64 * 2);
/// assert!(profile.busy_time(PipeId::Cube) < profile.estimated_time());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    chip: Chip,
    cores: usize,
    most_items: usize,
    seconds: f64,
    bottleneck: Bottleneck,
    busy_seconds: PerPipe<f64>,
    routes: BTreeMap<(Memory, Memory), u64>,
    peaks: PerMemory<usize>,
    gathered_bytes: u64,
    bank_conflict_cycles: u64,
    operations: u64,
    built: BTreeMap<String, u64>,
    syncs: usize,
    trace: Option<Trace>,
}

impl Profile {
    /// A launch takes as long as its slowest core, or as the memory that all cores share needs.
    pub(super) fn new(
        npu: &Npu,
        launch: Common,
        cores: usize,
        &Launch { vector_only, items, .. }: &Launch<'_>,
    ) -> Self {
        let (chip, all_cores) = (npu.chip(), npu.parallel_cores(vector_only));
        let overhead = chip.launch_overhead.as_secs_f64() * cores as f64 / all_cores as f64;
        let busy_seconds = PerPipe(launch.busy_cycles.0.map(|cycles| cycles / chip.clock_hz));
        let busiest =
            longest(PipeId::Load, busy_seconds.iter().map(|(pipe, &busy)| (pipe, busy))).0;
        let limits = [
            (Bottleneck::Pipe(busiest), launch.cycles / chip.clock_hz),
            (Bottleneck::GlobalMemory, launch.traffic.global_seconds(chip)),
            (Bottleneck::L2, launch.traffic.l2_seconds(chip)),
        ];
        let (limit, seconds) = longest(Bottleneck::Launch, limits.into_iter());
        Self {
            chip: chip.clone(),
            cores,
            most_items: items.div_ceil(cores.max(1)),
            seconds: overhead + seconds,
            bottleneck: if overhead >= seconds { Bottleneck::Launch } else { limit },
            busy_seconds,
            routes: launch.traffic.routes,
            peaks: launch.peaks,
            gathered_bytes: launch.traffic.gathered_bytes,
            bank_conflict_cycles: launch.traffic.bank_conflict_cycles,
            operations: launch.operations,
            built: launch.traffic.built,
            syncs: launch.syncs,
            trace: launch.trace,
        }
    }

    /// The number of cores that had work.
    #[must_use]
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// The most work items that a core had. With just one, the flags between an item and the next were never tried.
    #[must_use]
    pub fn most_items(&self) -> usize {
        self.most_items
    }

    /// The estimated time from the start of the launch to the end of its last core.
    #[must_use]
    pub fn estimated_time(&self) -> Duration {
        duration(self.seconds)
    }

    /// What limits [`estimated_time`](Self::estimated_time).
    #[must_use]
    pub fn bottleneck(&self) -> Bottleneck {
        self.bottleneck
    }

    /// For how long a pipe has an instruction in flight, on the core where that is longest.
    #[must_use]
    pub fn busy_time(&self, pipe: PipeId) -> Duration {
        duration(self.busy_seconds[pipe])
    }

    /// The bytes that all cores copied along a route, without padding.
    #[must_use]
    pub fn bytes(&self, from: Memory, to: Memory) -> u64 {
        self.routes.get(&(from, to)).copied().unwrap_or(0)
    }

    /// The bytes of global memory whose strides no route takes, so that they moved slowly, piece by piece.
    #[must_use]
    pub fn gathered_bytes(&self) -> u64 {
        self.gathered_bytes
    }

    /// The instructions that the chip lacks and builds from others, such as a `bf16` add on the 2201, with how often
    /// each ran.
    pub fn built(&self) -> impl Iterator<Item = (&str, u64)> {
        self.built.iter().map(|(what, &count)| (what.as_str(), count))
    }

    /// The most bytes of an on-chip memory that any core held, with padding and gaps. For global memory, it is a
    /// core's workspace.
    #[must_use]
    pub fn peak_bytes(&self, memory: Memory) -> usize {
        self.peaks[memory]
    }

    /// The cycles that vector operations lost to bank conflicts in UB, over all cores.
    #[must_use]
    pub fn bank_conflict_cycles(&self) -> u64 {
        self.bank_conflict_cycles
    }

    /// The number of instructions that moved or computed data, over all cores.
    #[must_use]
    pub fn operations(&self) -> u64 {
        self.operations
    }

    /// The number of sets, waits and barriers, over all cores.
    #[must_use]
    pub fn syncs(&self) -> usize {
        self.syncs
    }

    /// The timeline, if the device was [`tracing`](super::Npu::tracing).
    #[must_use]
    pub fn trace(&self) -> Option<&Trace> {
        self.trace.as_ref()
    }
}

/// The first of the longest entries, or `idle` if none takes any time.
fn longest<T>(idle: T, entries: impl Iterator<Item = (T, f64)>) -> (T, f64) {
    entries.fold((idle, 0.0), |best, entry| if entry.1 > best.1 { entry } else { best })
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|&(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => format!("{bytes} B"),
    }
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pipe(pipe) => pipe.name(),
            Self::GlobalMemory => "global memory bandwidth",
            Self::L2 => "L2 bandwidth",
            Self::Launch => "launch overhead",
        })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { chip, cores, bottleneck, operations, syncs, .. } = self;
        let time = |seconds: f64| format!("{:.2} µs", seconds * 1e6);
        let plural = if *cores == 1 { "" } else { "s" };
        writeln!(
            f,
            "{}, {cores} core{plural}: about {}, bound by {bottleneck}",
            chip.name,
            time(self.seconds)
        )?;

        writeln!(f, "\n{:<22}{:>14}{:>12}", "pipe", "busy", "of total")?;
        for (pipe, &busy) in self.busy_seconds.iter().filter(|&(_, &busy)| busy > 0.0) {
            writeln!(f, "{pipe:<22}{:>14}{:>11.0}%", time(busy), 100.0 * busy / self.seconds)?;
        }
        writeln!(f, "\n{:<22}{:>14}{:>12}", "memory", "peak", "capacity")?;
        for (memory, &peak) in self.peaks.iter().filter(|&(_, &peak)| peak > 0) {
            let (peak, capacity) = (size(peak as u64), size(chip.capacity(memory) as u64));
            match memory {
                Memory::Global => writeln!(f, "{:<22}{peak:>14}", "workspace in GM")?,
                _ => writeln!(f, "{memory:<22}{peak:>14}{capacity:>12}")?,
            }
        }
        writeln!(f, "\n{:<22}{:>14}", "route", "moved")?;
        for ((from, to), &bytes) in &self.routes {
            writeln!(f, "{:<22}{:>14}", format!("{from} -> {to}"), size(bytes))?;
        }
        if self.gathered_bytes > 0 {
            writeln!(f, "{:<22}{:>14}", "of these, gathered", size(self.gathered_bytes))?;
        }
        if !self.built.is_empty() {
            writeln!(f, "\n{:<36}{:>12}", "built from other instructions", "times")?;
            self.built().try_for_each(|(what, count)| writeln!(f, "{what:<36}{count:>12}"))?;
        }
        let conflicts = self.bank_conflict_cycles;
        write!(
            f,
            "\n{operations} operations, {syncs} syncs, {conflicts} cycles of UB bank conflicts"
        )?;
        if self.most_items == 1 {
            write!(
                f,
                "\nNo core had a second item, so the flags between one item and the next were not tried."
            )?;
        }
        Ok(())
    }
}
