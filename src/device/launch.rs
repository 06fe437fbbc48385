//! Running a kernel on the cores of a device.

use core::cell::RefCell;
use core::fmt::Debug;
use core::iter::FusedIterator;
use std::sync::{Mutex, PoisonError};
use std::vec::{self, Vec};

use super::backend::Call;
use super::backend::{Backend, CoreBackend, SharedOutput, WriteLog};
use super::global::Erased;
use super::global::sealed::Write;
use super::state::State;
use super::{Core, Element, Factor, KernelError, Memory, Shared, Tiling};
use crate::layout::Mapping;
use crate::tensor::ViewMut;

/// Something that runs kernels: `cpu::Cpu` or the simulated `npu::Npu`. It is sealed.
///
/// ```
/// # #[cfg(all(feature = "cpu", feature = "npu"))] {
/// use tile_algebra::prelude::*;
///
/// fn copy<D: Device>(device: &mut D, x: &[f32], y: &mut [f32]) -> Result<D::Report, KernelError> {
///     device.launch(x.chunks(64).zip(y.chunks_mut(64)), |core, chunks| {
///         let Pipes { load, store, .. } = core.pipes();
///         let staging = core.ring(Ub, "staging", (1, 64), 2)?;
///         for (from, to) in chunks {
///             store.copy(load.copy(from, staging.next())?, to)?;
///         }
///         Ok(())
///     })
/// }
///
/// let (x, mut y) = ([1.5; 100], [0.0; 100]);
/// copy(&mut Cpu::new(), &x, &mut y)?;
/// assert_eq!(x, y);
/// assert_eq!(copy(&mut Npu::default(), &x, &mut y)?.cores(), 2);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Device:
    Backend<Outcome = <Self as Device>::Report> + Clone + Debug + Send + Sync
{
    /// What a launch returns: nothing on the CPU, and a profile on the NPU.
    type Report: Clone + Debug + PartialEq + Send + Sync + 'static;

    /// The tiling that suits a matrix product of `T` on this device. It may fill L0A, L0B and L0C, and plans for
    /// nothing in UB: see [`Tiling::limit_outputs`].
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// let npu = Npu::default();
    /// assert_eq!((npu.tiling::<f16>().l0_k, npu.tiling::<f32>().l0_k), (64, 32));
    /// # }
    /// ```
    #[must_use]
    fn tiling<T: Factor>(&self) -> Tiling {
        self.default_tiling(T::TYPE)
    }

    /// The bytes of an on-chip memory that a kernel should plan for.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// assert_eq!(Npu::default().capacity(Memory::Ub), 248 * 1024);
    /// # }
    /// ```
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
        kernel: impl Fn(Core<'_>, Items<Item>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items.into_iter().collect(), false, &kernel)
    }

    /// As [`launch`](Self::launch), on the vector cores alone. They have only UB, but an NPU has more of them. See
    /// [`Pipe`](super::Pipe)'s vector operations for an example.
    ///
    /// # Errors
    /// As for `launch`.
    fn launch_vector<Item: Send>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        kernel: impl Fn(Core<'_>, Items<Item>) -> Result<(), KernelError> + Sync,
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
        kernel: impl Fn(Core<'_>, Items<Item>, Shared<'_, T>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        let (mut output, call) = (output, Call::here("launch_shared"));
        let output = output.erased_mut().and_then(Erased::matrices).map(SharedOutput::new);
        let output = output.map_err(|misuse| misuse.at(call))?;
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

/// The work items that a launch dealt to one core, in their order.
#[derive(Clone, Debug)]
pub struct Items<Item>(vec::IntoIter<Item>);

impl<Item> Iterator for Items<Item> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<Item> ExactSizeIterator for Items<Item> {}
impl<Item> FusedIterator for Items<Item> {}

type Kernel<'a, Item> = dyn Fn(Core<'_>, Items<Item>) -> Result<(), KernelError> + Sync + 'a;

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
        run_core(backend, index, count, vector_only, &|core| kernel(core, Items(mine())))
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
