//! Finding the quickest of a kernel's variants: by the clock on the CPU, and by estimate on the NPU.
//!
//! A [`Tuner`] ranks any candidates. A kernel that asks its device for a tiling or a capacity, as the library's do, also
//! offers [`Plan`]s.

mod planned;
mod plans;
mod ranking;

use core::any::{Any, TypeId};
use core::fmt;
use core::time::Duration;
use std::collections::BTreeMap;
use std::format;
use std::prelude::rust_2024::*;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

pub use self::planned::Planned;
pub use self::plans::Plan;
pub use self::ranking::Ranking;
use crate::device::{Device, KernelError};

/// The most runs of one candidate on a device that is timed.
const RUNS: usize = 12;
/// A run is given up when it has taken this many times the best, and a little more.
const PATIENCE: (u32, Duration) = (4, Duration::from_millis(20));

/// The choices so far, by the device, the key and the type of the candidates.
static CHOICES: Mutex<BTreeMap<(String, TypeId), Box<dyn Any + Send>>> =
    Mutex::new(BTreeMap::new());

/// How far a [`Tuner`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The candidates that have been run.
    pub tried: usize,
    /// All the candidates.
    pub candidates: usize,
    /// The least time so far.
    pub best: Option<Duration>,
}

/// Runs a kernel with each of some candidates, and ranks them.
///
/// The kernel runs many times, and a run may be cut short, so it must not depend on what it wrote before, and its
/// outputs are of no use afterwards.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::{kernels, prelude::*, tune::Tuner};
///
/// let a = Owned::<f16, _>::zeros(row_major((512, 512)))?;
/// let mut c = a.zeros_like()?;
/// let ranking = Tuner::new(Npu::default().timing_only()).rank([32, 128, 512], |device, &side| {
///     kernels::matmul_with(device, a.view(), a.view(), c.view_mut(), Tiling::new(side, side, 64))
/// });
/// assert_eq!(ranking.best(), Ok(&128));
/// assert!(ranking.to_string().contains("512: core 0: L0A overflows"));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tuner<'p, D> {
    device: Planned<D>,
    /// What the device is, for the key of a choice.
    identity: String,
    budget: Duration,
    progress: Box<dyn FnMut(Progress) + 'p>,
}

type Run<'r, D> = dyn FnMut(&mut Planned<D>, usize) -> Result<(), KernelError> + 'r;

impl<'p, D: Device> Tuner<'p, D> {
    /// A tuner with a budget of ten seconds. Give it an `Npu` with every check on to drop candidates that race, or one
    /// that is `timing_only` to try many more.
    #[must_use]
    pub fn new(device: D) -> Self {
        let (identity, budget) = (format!("{device:?}"), Duration::from_secs(10));
        Self { device: Planned::new(device), identity, budget, progress: Box::new(|_| {}) }
    }

    /// The time after which a ranking stops. Only a run that comes before the first success may go beyond it.
    #[must_use]
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// Calls `report` after each run.
    #[must_use]
    pub fn progress(self, report: impl FnMut(Progress) + 'p) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// The plans that suit a kernel, going by what it asks of its device before its first launch, which is not run. The
    /// first is the default, and the nearest to that follow. See [`Planned`] for an example.
    ///
    /// # Errors
    /// Those of the kernel before that launch.
    pub fn plans<R>(
        &mut self,
        kernel: impl FnOnce(&mut Planned<D>) -> Result<R, KernelError>,
    ) -> Result<Vec<Plan>, KernelError> {
        let questions = self.device.with(Plan::default()).questions(kernel)?;
        Ok(plans::candidates(self.device.inner(), &questions))
    }

    /// Tries the candidates in their order. A kernel's time is the sum of its launches' estimates, or else the least time
    /// that its launches took in several runs. See [`Tuner`] for an example.
    pub fn rank<C, R>(
        &mut self,
        candidates: impl IntoIterator<Item = C>,
        mut kernel: impl FnMut(&mut Planned<D>, &C) -> Result<R, KernelError>,
    ) -> Ranking<C> {
        let candidates: Vec<C> = candidates.into_iter().collect();
        let run = &mut |device: &mut _, index: usize| kernel(device, &candidates[index]).map(drop);
        let outcomes = self.measure(candidates.len(), run);
        Ranking::new(candidates, outcomes)
    }

    /// The best candidate, which is remembered until the process ends. With the same `key` and an equal device, any tuner
    /// then returns it at once.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::{prelude::*, tune::Tuner};
    ///
    /// let mut runs = 0;
    /// for _ in 0..3 {
    ///     let rows = Tuner::new(Npu::default()).choose(("fill", 256), [1000, 8], |device, &rows| {
    ///         runs += 1;
    ///         device.launch_vector([()], |core, _| core.scratch::<f32>("tile", (rows, 256)).map(drop))
    ///     })?;
    ///     assert_eq!((rows, runs), (8, 2));
    /// }
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Ranking::best`].
    pub fn choose<C: Clone + Send + 'static, R>(
        &mut self,
        key: impl fmt::Debug,
        candidates: impl IntoIterator<Item = C>,
        kernel: impl FnMut(&mut Planned<D>, &C) -> Result<R, KernelError>,
    ) -> Result<C, KernelError> {
        let key = (
            format!("{} on {} cores: {key:?}", self.identity, self.device.cores()),
            TypeId::of::<C>(),
        );
        let choices = || CHOICES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(chosen) = choices().get(&key).and_then(|chosen| chosen.downcast_ref::<C>()) {
            return Ok(chosen.clone());
        }
        let best = self.rank(candidates, kernel).best()?.clone();
        choices().insert(key, Box::new(best.clone()));
        Ok(best)
    }

    /// The outcome of each candidate that there was time for.
    fn measure(
        &mut self,
        count: usize,
        run: &mut Run<'_, D>,
    ) -> Vec<Result<Duration, KernelError>> {
        let (start, mut outcomes, mut best) = (Instant::now(), Vec::new(), None);
        let left = |budget: Duration| budget.saturating_sub(start.elapsed());
        let mut is_timed = false;
        // Where times vary, a third of the budget is kept for second runs.
        while outcomes.len() < count
            && (best.is_none()
                || left(self.budget) > if is_timed { self.budget / 3 } else { Duration::ZERO })
        {
            let limit = best.map(|best: Duration| match is_timed {
                true => left(self.budget).min(best * PATIENCE.0 + PATIENCE.1),
                false => left(self.budget),
            });
            let outcome = self.device.trial(limit, &mut |device| run(device, outcomes.len()));
            if let Ok((time, was_timed)) = outcome {
                (best, is_timed) = (Some(best.map_or(time, |best| time.min(best))), was_timed);
            }
            outcomes.push(outcome.map(|(time, _)| time));
            (self.progress)(Progress { tried: outcomes.len(), candidates: count, best });
        }
        let mut finalists: Vec<usize> =
            (0..outcomes.len()).filter(|&index| is_timed && outcomes[index].is_ok()).collect();
        for _ in 1..RUNS {
            // The first stays in, as it ran on cold caches, and is what the others are compared with.
            finalists.sort_by_key(|&index| (index != 0, outcomes[index].clone().ok()));
            finalists.truncate((finalists.len() / 2).max(8));
            for &index in finalists.iter().take_while(|_| !left(self.budget).is_zero()) {
                let again =
                    self.device.trial(Some(left(self.budget)), &mut |device| run(device, index));
                if let (Ok((time, _)), Ok(least)) = (again, &mut outcomes[index]) {
                    (*least, best) = (time.min(*least), best.min(Some(time)));
                }
                (self.progress)(Progress { tried: outcomes.len(), candidates: count, best });
            }
        }
        outcomes
    }
}

impl<D> fmt::Debug for Tuner<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tuner({}, {:?})", self.identity, self.budget)
    }
}
