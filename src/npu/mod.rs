//! A simulated NPU that runs kernels, reports what would hang or corrupt a real one, and estimates their time.
//!
//! [`Npu`] is the device, and a [`Chip`] describes what it simulates. A launch returns a [`Profile`], or stops at its
//! first [`Fault`]. The [manual](crate::manual::npu) describes the model and its limits.

mod check;
mod chip;
mod cost;
mod expansion;
mod fault;
mod group;
mod launch;
mod memory;
mod profile;
mod tables;
mod trace;
mod work;

use core::time::Duration;
use std::prelude::rust_2024::*;

pub use self::chip::{Chip, ChipBuilder, ChipError, VectorInstruction};
pub use self::fault::{
    Allocation, CounterFault, CrossFlag, Fault, FaultKind, Flag, Hazard, Operation, Position,
    Remedy,
};
use self::fault::{Checked, Spot};
use self::launch::Simulation;
pub use self::profile::{Bottleneck, Profile};
pub use self::trace::{Listing, Trace};
use crate::isa::{self, Backend, ElementType, KernelError, Memory, Program, SyncOp, Tiling};

/// The simulated NPU. By default it is an [Ascend 3510](Chip::ascend_3510) with every check on.
///
/// Each launch starts afresh, and is deterministic.
///
/// ```
/// use tile_algebra::{kernels, prelude::*};
///
/// let a = Owned::from_vec(vec![1.0_f32; 20 * 20], row_major((20, 20)))?;
/// let mut c = Owned::<f32, _>::zeros(row_major((20, 20)))?;
/// let profile = kernels::matmul(&mut Npu::default(), a.view(), a.view(), c.view_mut())?;
/// assert_eq!(c[(19, 19)], 20.0);
/// assert_eq!(profile.peak_bytes(Memory::L0C), 32 * 32 * 4); // whole fractals
///
/// // The kernel needs its first flag.
/// let mut forgetful = Npu::default().omitting_syncs([0]);
/// assert!(kernels::matmul(&mut forgetful, a.view(), a.view(), c.view_mut()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Npu {
    chip: Chip,
    moves_data: bool,
    traces: bool,
    checks_finite: bool,
    omitted_syncs: Vec<usize>,
    advice: Vec<(Spot, SyncOp)>,
}

impl Npu {
    /// A device that simulates `chip`.
    #[must_use]
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            moves_data: true,
            traces: false,
            checks_finite: false,
            omitted_syncs: Vec::new(),
            advice: Vec::new(),
        }
    }

    /// Makes launches skip the data, to estimate large problems quickly. The profile is the same.
    ///
    /// Outputs stay as they were, and a kernel that reads a value is refused. Races, unwritten reads, conflicts between
    /// cores and bad values go unreported; all other faults are still found.
    #[must_use]
    pub fn timing_only(self) -> Self {
        Self { moves_data: false, ..self }
    }

    /// Makes launches record a [`Trace`], which takes memory for every instruction.
    #[must_use]
    pub fn tracing(self) -> Self {
        Self { traces: true, ..self }
    }

    /// Makes launches stop at the first instruction that makes a NaN or an infinity out of finite inputs. That is judged
    /// element by element, so a mask of infinities is no alarm. It needs the data.
    ///
    /// ```
    /// use tile_algebra::prelude::*;
    ///
    /// let launch = Npu::default().checking_finite().launch([()], |core, _| {
    ///     core.pipes().vector.div(1.0, 0.0, &core.scratch::<f32>("x", (1, 1))?)
    /// });
    /// assert!(launch.unwrap_err().to_string().contains("element (0, 0) of `x` in UB becomes infinite"));
    /// ```
    #[must_use]
    pub fn checking_finite(self) -> Self {
        Self { checks_finite: true, moves_data: true, ..self }
    }

    /// Makes launches skip some sets, waits and barriers, to test whether a kernel needs them.
    ///
    /// They are numbered from 0 to [`Profile::syncs`] in program order, core after core.
    #[must_use]
    pub fn omitting_syncs(self, numbers: impl IntoIterator<Item = usize>) -> Self {
        Self { omitted_syncs: numbers.into_iter().collect(), ..self }
    }

    /// Makes launches add the flags or barriers that a report advises. That shows what they cost, and what the next fault
    /// would be. New ones for a race go around each run of its later operation, as they would in the source; a missing set
    /// or wait is added once. Other advice is not followed.
    ///
    /// ```
    /// use tile_algebra::prelude::*;
    ///
    /// let kernel = |core: Core<'_>, _| core.pipes().cube.wait_flag(core.pipes().feed, 0);
    /// let error = Npu::default().launch([()], kernel).unwrap_err();
    /// assert!(Npu::default().following(error.fault().unwrap()).launch([()], kernel).is_ok());
    /// ```
    #[must_use]
    pub fn following(mut self, fault: &Fault) -> Self {
        self.advice.extend(fault.advice());
        self
    }

    /// What this device simulates.
    #[must_use]
    pub fn chip(&self) -> &Chip {
        &self.chip
    }
}

impl Default for Npu {
    fn default() -> Self {
        Self::new(Chip::default())
    }
}

impl Backend for Npu {
    type Outcome = Profile;

    fn parallel_cores(&self, vector_only: bool) -> usize {
        if vector_only { self.chip.vector_cores } else { self.chip.cores }
    }

    fn memory_bytes(&self, memory: Memory) -> usize {
        self.chip.capacity(memory)
    }

    fn copies(&self, from: Memory, to: Memory) -> bool {
        self.chip.has_route(from, to)
    }

    fn default_tiling(&self, element: ElementType, sizes: Option<[usize; 4]>) -> Tiling {
        sizes
            .map_or_else(|| self.chip.tiling(element), |sizes| self.chip.tiling_for(element, sizes))
    }

    fn estimate(profile: &Profile) -> Option<Duration> {
        Some(profile.estimated_time())
    }

    fn run(
        &mut self,
        cores: usize,
        launch: &isa::Launch<'_>,
        program: &Program<'_>,
    ) -> Result<Profile, KernelError> {
        Simulation::run(self, cores, launch, program)
    }
}
