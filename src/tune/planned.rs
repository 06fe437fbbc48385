//! A device that answers a kernel's questions from a plan, and measures its launches for a tuner.

use core::time::Duration;
use std::format;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::Plan;
use super::plans::Questions;
use crate::device::Device;
use crate::isa::{
    Backend, BufferId, BufferSpec, Call, CoreBackend, CoreRules, ElementType, Instruction,
    KernelError, Launch, Memory, Program, Region, Tiling,
};

/// A device under a [`Plan`]. Any kernel that asks it for a tiling or a capacity then runs with the plan's.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::tune::{Planned, Tuner};
/// use tile_algebra::{kernels, prelude::*};
///
/// let x = Owned::<f32, _>::zeros(row_major((64, 512)))?;
/// let mut y = x.zeros_like()?;
/// let mut softmax = |device: &mut Planned<Npu>| kernels::softmax(device, x.view(), y.view_mut());
///
/// let mut tuner = Tuner::new(Npu::default());
/// let plans = tuner.plans(&mut softmax)?;
/// let ranking = tuner.rank(plans, |device, &plan| softmax(device.with(plan)));
/// let tuned = softmax(Planned::new(Npu::default()).with(*ranking.best()?))?;
/// assert_eq!(tuned.estimated_time(), ranking.ranked[0].1);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Planned<D> {
    device: D,
    plan: Plan,
    mode: Mode,
}

#[derive(Debug)]
enum Mode {
    Running,
    /// A launch is refused, and noted.
    Listening {
        questions: Mutex<Questions>,
        has_launched: bool,
    },
    Measuring {
        start: Instant,
        limit: Option<Duration>,
        time: Duration,
        is_timed: bool,
    },
}

impl<D: Device> Planned<D> {
    /// The device under the default plan.
    #[must_use]
    pub fn new(device: D) -> Self {
        Self { device, plan: Plan::default(), mode: Mode::Running }
    }

    /// Changes the plan, for this use and later ones.
    pub fn with(&mut self, plan: Plan) -> &mut Self {
        self.plan = plan;
        self
    }

    pub(super) fn inner(&self) -> &D {
        &self.device
    }

    /// What a kernel asks before its first launch.
    pub(super) fn questions<R>(
        &mut self,
        kernel: impl FnOnce(&mut Self) -> Result<R, KernelError>,
    ) -> Result<Questions, KernelError> {
        self.mode = Mode::Listening { questions: Mutex::default(), has_launched: false };
        let outcome = kernel(self);
        match (core::mem::replace(&mut self.mode, Mode::Running), outcome) {
            (Mode::Listening { has_launched: false, .. }, Err(error)) => Err(error),
            (Mode::Listening { questions, .. }, _) => {
                Ok(questions.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            _ => Ok(Questions::default()),
        }
    }

    /// The time of a kernel's launches, and whether it is from the clock. They are given up after `limit`.
    pub(super) fn trial(
        &mut self,
        limit: Option<Duration>,
        kernel: &mut dyn FnMut(&mut Self) -> Result<(), KernelError>,
    ) -> Result<(Duration, bool), KernelError> {
        self.mode =
            Mode::Measuring { start: Instant::now(), limit, time: Duration::ZERO, is_timed: false };
        let outcome = kernel(self.with(Plan::default()));
        match core::mem::replace(&mut self.mode, Mode::Running) {
            Mode::Measuring { time, is_timed, .. } => outcome.map(|()| (time, is_timed)),
            _ => Err(KernelError::other("the kernel replaced the device that it was given")),
        }
    }

    fn note(&self, question: impl FnOnce(&mut Questions)) {
        if let Mode::Listening { questions, .. } = &self.mode {
            question(&mut questions.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

impl<D: Clone> Clone for Planned<D> {
    fn clone(&self) -> Self {
        Self { device: self.device.clone(), plan: self.plan, mode: Mode::Running }
    }
}

impl<D: Device> Backend for Planned<D> {
    type Outcome = D::Report;

    fn parallel_cores(&self, vector_only: bool) -> usize {
        self.device.parallel_cores(vector_only)
    }

    fn cores_for(&self, launch: &Launch<'_>) -> usize {
        self.device.cores_for(launch)
    }

    fn memory_bytes(&self, memory: Memory) -> usize {
        self.note(|questions| questions.capacity = true);
        self.device.memory_bytes(memory).unbounded_shr(self.plan.halvings)
    }

    fn overflows(&self) -> bool {
        self.device.overflows()
    }

    fn copies(&self, from: Memory, to: Memory) -> bool {
        self.device.copies(from, to)
    }

    fn default_tiling(&self, element: ElementType, sizes: Option<[usize; 4]>) -> Tiling {
        self.note(|questions| _ = questions.tiling.get_or_insert((element, sizes)));
        self.plan.tiling.unwrap_or_else(|| self.device.default_tiling(element, sizes))
    }

    fn estimate(outcome: &D::Report) -> Option<Duration> {
        D::estimate(outcome)
    }

    fn run(
        &mut self,
        cores: usize,
        launch: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<D::Report, KernelError> {
        match &mut self.mode {
            Mode::Running => self.device.run(cores, launch, program),
            Mode::Listening { has_launched, .. } => {
                *has_launched = true;
                Err(KernelError::other("a kernel is not run while its plans are sought"))
            }
            &mut Mode::Measuring { start, limit, ref mut time, ref mut is_timed } => {
                let (began, limit) = (Instant::now(), limit.unwrap_or(Duration::MAX));
                let watched = |index, core: &mut dyn CoreBackend| {
                    program(index, &mut Watched { core, start, limit, steps: 0 })
                };
                let report = self.device.run(cores, launch, &watched)?;
                let (elapsed, estimate) = (began.elapsed(), D::estimate(&report));
                (*time, *is_timed) =
                    (time.saturating_add(estimate.unwrap_or(elapsed)), estimate.is_none());
                Ok(report)
            }
        }
    }
}

/// A core that gives up in time.
struct Watched<'a> {
    core: &'a mut dyn CoreBackend,
    start: Instant,
    limit: Duration,
    steps: usize,
}

impl CoreBackend for Watched<'_> {
    fn allocate(
        &mut self,
        id: BufferId,
        buffer: &BufferSpec,
        call: Call,
    ) -> Result<(), KernelError> {
        self.core.allocate(id, buffer, call)
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        /// Reading the clock takes about as long as a small instruction.
        const STEPS_PER_LOOK: usize = 64;
        if self.steps.is_multiple_of(STEPS_PER_LOOK) && self.start.elapsed() > self.limit {
            return Err(KernelError::other(format!("given up after {:.2?}", self.limit)));
        }
        self.steps += 1;
        self.core.execute(instruction, call)
    }

    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
        self.core.peek(region, bytes)
    }

    fn rules(&mut self) -> Option<&mut dyn CoreRules> {
        self.core.rules()
    }
}
