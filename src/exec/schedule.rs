//! Running the cores of a launch, which may wait for one another.
//!
//! A thread runs cores one after another. A core that waits for all the others keeps its thread, and a new thread takes
//! the cores that are left. Once every core has paused or ended, a *round* is over, and those whose wait is met go on, in
//! order. So who has done what when a core goes on does not depend on timing.

use core::any::Any;
use core::panic::AssertUnwindSafe;
use std::boxed::Box;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope, Thread};
use std::vec::Vec;

use crate::compute::simd::Override;
use crate::isa::{CrossFlag, KernelError, SyncOp, Unit};

type Outcome = Result<(), KernelError>;

/// How a launch runs its cores.
pub(crate) struct Schedule<'a> {
    pub(crate) cores: usize,
    /// The most that run at a time.
    pub(crate) width: usize,
    pub(crate) vector_only: bool,
    /// Called while no core runs.
    pub(crate) between_rounds: &'a (dyn Fn() + Sync),
    /// What a new thread does, which is to call [`Turns::work`].
    pub(crate) help: &'a (dyn Fn(&dyn Turns) + Sync),
}

/// A launch that is under way.
pub(crate) trait Turns: Sync {
    /// Runs cores that nobody has started, until there are none or one has failed.
    fn work(&self, core: &mut dyn FnMut(usize) -> Outcome);

    /// Does the part of `op` that concerns all the cores of the launch. A wait calls `before_pause`, and pauses.
    fn meet(&self, core: usize, op: SyncOp, before_pause: &mut dyn FnMut()) -> Result<(), Stop>;
}

/// Why a core's wait does not end well.
#[derive(Debug)]
pub(crate) enum Stop {
    /// This core does not do its part.
    Stranded(usize),
    Failed(KernelError),
}

impl Stop {
    pub(crate) fn into_error(self, stranded: impl FnOnce(usize) -> KernelError) -> KernelError {
        match self {
            Self::Stranded(other) => stranded(other),
            Self::Failed(error) => error,
        }
    }
}

/// A flag of mode 0, or else the all-core barrier, and the core of each group that sets it or waits for it.
type Counter = (Option<CrossFlag>, Unit);

/// So many sets of each of these counters, by every group.
type Need = Vec<(Counter, u64)>;

#[derive(Default)]
struct State {
    /// The first core that has not started.
    next: usize,
    running: usize,
    sets: BTreeMap<(Counter, usize), u64>,
    waits: BTreeMap<(Counter, usize), u64>,
    paused: BTreeMap<usize, (Need, Thread)>,
    /// Paused cores whose wait is met.
    ready: VecDeque<usize>,
    /// What cores that were woken have yet to read.
    verdicts: BTreeMap<usize, Result<(), Stop>>,
    /// Cores that were stopped for another's failure.
    cancelled: BTreeSet<usize>,
    failure: Option<(usize, KernelError)>,
    panic: Option<Box<dyn Any + Send>>,
}

#[derive(Clone, Copy)]
struct Running<'scope, 'env> {
    schedule: &'env Schedule<'env>,
    state: &'env Mutex<State>,
    scope: &'scope Scope<'scope, 'env>,
}

impl Schedule<'_> {
    /// Calls `lead`, which calls [`Turns::work`] on up to `width` threads. Returns the error of the lowest core that
    /// fails in the first round with a failure.
    pub(crate) fn run(&self, lead: &dyn Fn(&dyn Turns)) -> Outcome {
        let state = Mutex::default();
        thread::scope(|scope| lead(&Running { schedule: self, state: &state, scope }));
        let State { failure, panic, .. } =
            state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Turns for Running<'_, '_> {
    fn work(&self, core: &mut dyn FnMut(usize) -> Outcome) {
        let mut state = self.lock();
        while state.next < self.schedule.cores && !state.has_failed() {
            let index = state.next;
            (state.next, state.running) = (index + 1, state.running + 1);
            drop(state);
            let outcome = catch_unwind(AssertUnwindSafe(|| core(index)));
            state = self.lock();
            let is_lowest = state.failure.as_ref().is_none_or(|&(lowest, _)| index < lowest);
            match outcome {
                _ if state.cancelled.contains(&index) => {}
                Ok(Err(error)) if is_lowest => state.failure = Some((index, error)),
                Ok(_) => {}
                Err(payload) => _ = state.panic.get_or_insert(payload),
            }
            self.yield_turn(&mut state);
        }
    }

    fn meet(&self, core: usize, op: SyncOp, before_pause: &mut dyn FnMut()) -> Result<(), Stop> {
        let need = match op {
            SyncOp::CrossSet(op) if op.flag.route.mode() == 0 => {
                let [units, _] = op.flag.route.ends(self.schedule.vector_only);
                let sets = &mut self.lock().sets;
                op.among(units).for_each(|unit| _ = count(sets, (Some(op.flag), unit), core));
                return Ok(());
            }
            SyncOp::CrossWait(op) if op.flag.route.mode() == 0 => {
                let [units, _] = op.flag.route.ends(self.schedule.vector_only);
                let waits = &mut self.lock().waits;
                let most =
                    op.among(units).map(|unit| count(waits, (Some(op.flag), unit), core)).max();
                units.iter().map(|&unit| ((Some(op.flag), unit), most.unwrap_or(0))).collect()
            }
            SyncOp::AllCoreBarrier => {
                let barrier = (None, Unit::Cube);
                Need::from([(barrier, count(&mut self.lock().sets, barrier, core))])
            }
            _ => return Ok(()),
        };
        before_pause();
        self.pause(core, need)
    }
}

fn count(counts: &mut BTreeMap<(Counter, usize), u64>, counter: Counter, core: usize) -> u64 {
    let count = counts.entry((counter, core)).or_default();
    *count += 1;
    *count
}

impl Running<'_, '_> {
    /// No kernel runs under this lock.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pause(&self, core: usize, need: Need) -> Result<(), Stop> {
        let mut state = self.lock();
        if state.next < self.schedule.cores && !state.has_failed() {
            let (this, level) = (*self, Override::current());
            let helper = thread::Builder::new().spawn_scoped(self.scope, move || {
                drop(level);
                (this.schedule.help)(&this);
            });
            helper.map_err(|error| Stop::Failed(KernelError::other(error)))?;
        }
        state.paused.insert(core, (need, thread::current()));
        self.yield_turn(&mut state);
        loop {
            if let Some(verdict) = state.verdicts.remove(&core) {
                return verdict;
            }
            drop(state);
            thread::park();
            state = self.lock();
        }
    }

    /// Wakes whoever may go on, now that a core has paused or ended.
    fn yield_turn(&self, state: &mut State) {
        let Schedule { cores, width, between_rounds, .. } = *self.schedule;
        state.running -= 1;
        if state.has_failed() {
            while let Some((&core, _)) = state.paused.first_key_value() {
                state.cancelled.insert(core);
                state.wake(core, Err(Stop::Failed(KernelError::other("another core has failed"))));
            }
            return;
        }
        if state.running == 0
            && state.next == cores
            && state.ready.is_empty()
            && let Some((&first, _)) = state.paused.first_key_value()
        {
            between_rounds();
            let paused = state.paused.keys().copied();
            state.ready = paused.filter(|&core| state.laggard(core, cores).is_none()).collect();
            if let Some(other) = state.laggard(first, cores).filter(|_| state.ready.is_empty()) {
                state.wake(first, Err(Stop::Stranded(other)));
            }
        }
        while state.running < width
            && let Some(core) = state.ready.pop_front()
        {
            state.wake(core, Ok(()));
        }
    }
}

impl State {
    fn has_failed(&self) -> bool {
        self.failure.is_some() || self.panic.is_some()
    }

    /// The first core that has not done what a paused one waits for.
    fn laggard(&self, core: usize, cores: usize) -> Option<usize> {
        let lags = |other: &usize| {
            let sets = |counter| self.sets.get(&(counter, *other)).copied().unwrap_or(0);
            self.paused[&core].0.iter().any(|&(counter, needed)| sets(counter) < needed)
        };
        (0..cores).find(lags)
    }

    fn wake(&mut self, core: usize, verdict: Result<(), Stop>) {
        if let Some((_, thread)) = self.paused.remove(&core) {
            self.verdicts.insert(core, verdict);
            self.running += 1;
            thread.unpark();
        }
    }
}
