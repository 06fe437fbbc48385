//! Running a kernel on the cores of a device.

use core::cell::RefCell;
use core::panic::Location;
use std::sync::{Mutex, PoisonError};
use std::vec::{IntoIter, Vec};

use super::backend::{Backend, CoreBackend, SharedOutput, WriteLog};
use super::global::Erased;
use super::global::sealed::Write;
use super::state::State;
use super::{Core, Element, Factor, KernelError, Memory, Shared, Tiling};
use crate::layout::Mapping;
use crate::tensor::ViewMut;

/// Something that runs kernels: `cpu::Cpu` or the simulated `npu::Npu`. It is sealed.
pub trait Device: Backend<Outcome = <Self as Device>::Report> {
    /// What a launch returns: nothing on the CPU, and a profile on the NPU.
    type Report;

    /// The tiling that suits a matrix product of `T` on this device.
    #[must_use]
    fn tiling<T: Factor>(&self) -> Tiling {
        self.default_tiling(T::TYPE)
    }

    /// The bytes of an on-chip memory that a kernel should plan for.
    #[must_use]
    fn capacity(&self, memory: Memory) -> usize {
        self.memory_bytes(memory)
    }

    /// Deals the work items out in consecutive runs, and calls `kernel` once on each core that got any.
    ///
    /// Cores are independent. Items are usually the disjoint tiles of an output; see [`Ring`](super::Ring) for an example.
    ///
    /// # Errors
    /// The first error of the lowest core that has one.
    fn launch<Item: Send>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        kernel: impl Fn(Core<'_>, IntoIter<Item>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items.into_iter().collect(), false, &kernel)
    }

    /// As [`launch`](Self::launch), on the vector cores alone. They have only UB, but an NPU has more of them.
    ///
    /// # Errors
    /// As for `launch`.
    fn launch_vector<Item: Send>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        kernel: impl Fn(Core<'_>, IntoIter<Item>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items.into_iter().collect(), true, &kernel)
    }

    /// As [`launch`](Self::launch), with an output that every core can reach. See [`Shared`] for an example.
    ///
    /// # Errors
    /// As for `launch`, or if the output is not a matrix or a batch of them.
    #[track_caller]
    fn launch_shared<Item: Send, T: Element>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        output: ViewMut<'_, T, impl Mapping>,
        kernel: impl Fn(Core<'_>, IntoIter<Item>, Shared<'_, T>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        let (mut output, site) = (output, Location::caller());
        let output = output.erased_mut().and_then(Erased::matrices).map(SharedOutput::new);
        let output = output.map_err(|misuse| misuse.at(site))?;
        let (in_order, logs) = (self.runs_cores_in_order(), Mutex::new(Vec::new()));
        let report = self.launch(items, |core, items| {
            let log = WriteLog::default();
            // SAFETY: either every core has a log, or no two run at once. `Shared` stays on this core's thread.
            kernel(core, items, Shared::new(unsafe { output.lend((!in_order).then_some(&log)) }))?;
            logs.lock().unwrap_or_else(PoisonError::into_inner).push((core.index, log));
            Ok(())
        })?;
        let mut logs = logs.into_inner().unwrap_or_else(PoisonError::into_inner);
        logs.sort_by_key(|&(core, _)| core);
        // SAFETY: the output is still borrowed, and every core has finished.
        logs.into_iter().for_each(|(_, log)| unsafe { log.apply() });
        Ok(report)
    }
}

type Kernel<'a, Item> = dyn Fn(Core<'_>, IntoIter<Item>) -> Result<(), KernelError> + Sync + 'a;

fn deal<D: Backend + ?Sized, Item: Send>(
    device: &mut D,
    items: Vec<Item>,
    vector_only: bool,
    kernel: &Kernel<'_, Item>,
) -> Result<D::Outcome, KernelError> {
    let (total, mut items) = (items.len(), items.into_iter());
    let count = device.cores_for(total, vector_only);
    let share = |core: usize| total / count + usize::from(core < total % count);
    let shares: Vec<Mutex<Vec<Item>>> =
        (0..count).map(|core| Mutex::new(items.by_ref().take(share(core)).collect())).collect();
    device.run(count, vector_only, &|index, backend| {
        let mine = || {
            core::mem::take(&mut *shares[index].lock().unwrap_or_else(PoisonError::into_inner))
                .into_iter()
        };
        run_core(backend, index, count, vector_only, &|core| kernel(core, mine()))
    })
}

fn run_core(
    backend: &mut dyn CoreBackend,
    index: usize,
    count: usize,
    vector_only: bool,
    kernel: &dyn Fn(Core<'_>) -> Result<(), KernelError>,
) -> Result<(), KernelError> {
    let state = RefCell::new(State::new(backend, vector_only));
    kernel(Core { state: &state, index, count })?;
    state.into_inner().failure.map_or(Ok(()), Err)
}
