//! One launch. Its cores run one at a time, and hand on what they share.

use std::collections::BTreeMap;
use std::prelude::rust_2024::*;
use std::sync::{Mutex, PoisonError};

use super::check::{Meeting, SharedShadow};
use super::cost::Traffic;
use super::group::Group;
use super::tables::{PerMemory, PerPipe};
use super::{Npu, Profile, Trace};
use crate::exec::schedule::{Schedule, Turns};
use crate::exec::{Storage, Workspace};
use crate::isa::{CrossFlag, KernelError, Launch, Program};

/// What the cores of a launch share and add up. The core that is running holds it.
#[derive(Debug, Default)]
pub(super) struct Common {
    pub(super) shared: SharedShadow,
    /// By flag of mode 0, or none for the all-core barrier, and by how many sets of it came before. The count is of the
    /// waits still to come.
    pub(super) meetings: BTreeMap<(Option<CrossFlag>, usize), (Meeting, usize)>,
    pub(super) traffic: Traffic,
    /// The longest time of a core, the longest busy time of each pipe, and the greatest use of each memory.
    pub(super) cycles: f64,
    pub(super) busy_cycles: PerPipe<f64>,
    pub(super) peaks: PerMemory<usize>,
    pub(super) operations: u64,
    pub(super) syncs: usize,
    /// The instructions so far, and the ends of programs.
    pub(super) steps: u64,
    pub(super) trace: Option<Trace>,
    /// Memory that each core hands on to the next.
    pub(super) storage: Vec<Storage>,
    pub(super) workspace: Workspace,
}

pub(super) struct Simulation<'a> {
    pub(super) npu: &'a Npu,
    pub(super) vector_only: bool,
    pub(super) cores: usize,
    common: Mutex<Box<Common>>,
}

impl Simulation<'_> {
    pub(super) fn run(
        npu: &Npu,
        cores: usize,
        launch: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<Profile, KernelError> {
        let (vector_only, trace) = (
            launch.vector_only,
            npu.traces.then(|| Trace::new(npu.chip.clock_hz, launch.vector_only)),
        );
        let common = Common { trace, workspace: npu.chip.workspace(), ..Common::default() };
        let simulation =
            Simulation { npu, vector_only, cores, common: Mutex::new(Box::new(common)) };
        let work = |turns: &dyn Turns| {
            let mut common = Box::default();
            turns.work(&mut |index| {
                simulation.exchange(&mut common);
                let mut group = Group::new(index, &simulation, turns, &mut common);
                let outcome = program(index, &mut group).and_then(|()| group.finish());
                simulation.exchange(&mut common);
                outcome
            });
        };
        Schedule { cores, width: 1, vector_only, between_rounds: &|| {}, help: &work }
            .run(&work)?;
        let common = simulation.common.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Profile::new(npu, *common, cores, launch))
    }

    /// Takes what the cores share in exchange for a stand-in, or gives it back.
    pub(super) fn exchange(&self, common: &mut Box<Common>) {
        core::mem::swap(common, &mut self.common.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
