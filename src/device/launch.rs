//! Running a kernel on the cores of a device.

use core::cell::RefCell;
use core::fmt::Debug;
use core::iter::FusedIterator;
use core::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::vec::{self, Vec};

use super::lend::sealed::{Cursor, Loans};
use super::state::State;
use super::{Core, Factor, KernelError, Memory, Misuse, SharedOperands, Tiling};
use crate::isa::{Backend, Call, CoreBackend, Launch, Writable};

/// Something that runs kernels: `cpu::Cpu`, the simulated `npu::Npu`, or any other [`Backend`].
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
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no device",
    note = "pass `&mut Cpu::new()` or `&mut Npu::default()`"
)]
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
        self.default_tiling(T::TYPE, None)
    }

    /// As [`tiling`](Self::tiling), for `products` products of `m × k` and `k × n`. It has work for every core that
    /// can help, and deeper slabs where the tiles are thin.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// let tiling = Npu::default().tiling_for::<f16>(1, [1, 4096, 1024]);
    /// assert!(tiling.m == 1 && 1024 / tiling.n >= 16);
    /// # }
    /// ```
    #[must_use]
    fn tiling_for<T: Factor>(&self, products: usize, [m, k, n]: [usize; 3]) -> Tiling {
        self.default_tiling(T::TYPE, Some([products, m, k, n].map(|size| size.max(1))))
    }

    /// How many cores of a [`launch`](Self::launch) run at the same time. On the CPU they are the pool's threads, so a
    /// result must not depend on it.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// assert_eq!((Npu::default().cores(), Npu::default().vector_cores()), (32, 64));
    /// # }
    /// ```
    #[must_use]
    fn cores(&self) -> usize {
        self.parallel_cores(false)
    }

    /// As [`cores`](Self::cores), which has an example, for [`launch_vector`](Self::launch_vector).
    #[must_use]
    fn vector_cores(&self) -> usize {
        self.parallel_cores(true)
    }

    /// Whether the device can copy straight from one memory to the other, by a [route](super::Route) that compiles. A
    /// ring between the cube core and a vector core works either way.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// assert!(Npu::default().has_route(Memory::L0C, Memory::Ub));
    /// assert!(!Npu::new(Chip::ascend_2201()).has_route(Memory::L0C, Memory::Ub));
    /// # }
    /// ```
    #[must_use]
    fn has_route(&self, from: Memory, to: Memory) -> bool {
        self.copies(from, to)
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

    /// The bytes beyond which a memory overflows. The CPU has no limit, and there a tile that is only passed on takes no room, so
    /// it need not be cut to the [`capacity`](Self::capacity).
    ///
    /// ```
    /// # #[cfg(all(feature = "cpu", feature = "npu"))] {
    /// use tile_algebra::prelude::*;
    ///
    /// assert_eq!((Npu::default().limit(Memory::Ub), Cpu::new().limit(Memory::Ub)), (Some(248 * 1024), None));
    /// # }
    /// ```
    #[must_use]
    fn limit(&self, memory: Memory) -> Option<usize> {
        self.overflows().then(|| self.memory_bytes(memory))
    }

    /// Deals the work items out in consecutive runs, and calls `kernel` once on each core that got any.
    ///
    /// Cores are independent. Items are usually the disjoint tiles of an output; see [`Ring`](super::Ring) for an example.
    ///
    /// # Errors
    /// The first error of the lowest core that has one. A core that leaves some of its items untaken has one, unless
    /// it got just a `()`.
    #[track_caller]
    fn launch<Item: Send>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        kernel: impl Fn(Core<'_>, Items<Item>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items, (), false, Call::here("launch"), |core, items, ()| kernel(core, items))
    }

    /// As [`launch`](Self::launch), on the vector cores alone. They have only UB, but an NPU has more of them. See
    /// [`Pipe`](super::Pipe)'s vector operations for an example.
    ///
    /// # Errors
    /// As for `launch`.
    #[track_caller]
    fn launch_vector<Item: Send>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        kernel: impl Fn(Core<'_>, Items<Item>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items, (), true, Call::here("launch_vector"), |core, items, ()| {
            kernel(core, items)
        })
    }

    /// As [`launch`](Self::launch), with [operands](SharedOperands) that every core can reach: inputs that are read
    /// without a copy on the CPU, and outputs for scattered writes and for sums. See [`Input`](super::Input) and
    /// [`Shared`](super::Shared) for examples.
    ///
    /// # Errors
    /// As for `launch`, or if an input has more than four modes, or an output more than three.
    #[track_caller]
    fn launch_shared<Item: Send, O: SharedOperands>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        operands: O,
        kernel: impl for<'c> Fn(Core<'c>, Items<Item>, O::Handles<'c>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items, operands, false, Call::here("launch_shared"), kernel)
    }

    /// As [`launch_shared`](Self::launch_shared), on the vector cores alone.
    ///
    /// ```
    /// # #[cfg(feature = "npu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// let (x, mut y) = ([4.0_f32, 9.0], [0.0; 2]);
    /// Npu::default().launch_vector_shared([&mut y], &x[..], |core, mut rows, x| {
    ///     let Pipes { load, vector, store, .. } = core.pipes();
    ///     let (input, output) = (core.ring(Ub, "input", (1, 2), 1)?, core.ring(Ub, "output", (1, 2), 1)?);
    ///     rows.try_for_each(|row| store.copy(vector.sqrt(load.copy(x, input.next())?, output.next())?, row))
    /// })?;
    /// assert_eq!(y, [2.0, 3.0]);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for `launch_shared`.
    #[track_caller]
    fn launch_vector_shared<Item: Send, O: SharedOperands>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        operands: O,
        kernel: impl for<'c> Fn(Core<'c>, Items<Item>, O::Handles<'c>) -> Result<(), KernelError> + Sync,
    ) -> Result<Self::Report, KernelError> {
        deal(self, items, operands, true, Call::here("launch_vector_shared"), kernel)
    }
}

/// The work items that a launch dealt to one core, in their order. The core must take them all.
#[derive(Clone, Debug)]
pub struct Items<Item> {
    rest: vec::IntoIter<Item>,
    /// The fewest that this or any clone has left.
    left: Arc<AtomicUsize>,
}

impl<Item> Iterator for Items<Item> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let item = self.rest.next()?;
        self.left.fetch_min(self.rest.len(), Ordering::Relaxed);
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl<Item> ExactSizeIterator for Items<Item> {}
impl<Item> FusedIterator for Items<Item> {}

#[diagnostic::do_not_recommend]
impl<B> Device for B
where
    B: Backend<Outcome: Clone + Debug + PartialEq + Send + Sync + 'static>
        + Clone
        + Debug
        + Send
        + Sync,
{
    type Report = B::Outcome;
}

fn deal<D: Backend + ?Sized, Item: Send, O: SharedOperands>(
    device: &mut D,
    items: impl IntoIterator<Item = Item>,
    mut operands: O,
    vector_only: bool,
    call: Call,
    kernel: impl for<'c> Fn(Core<'c>, Items<Item>, O::Handles<'c>) -> Result<(), KernelError> + Sync,
) -> Result<D::Outcome, KernelError> {
    let mut loans = Loans::default();
    operands.lend(&mut loans).map_err(|misuse| misuse.at(call))?;
    let outputs: Vec<&(dyn Writable + Sync)> =
        loans.outputs.iter().map(|output| output as _).collect();
    let mut items: Vec<Item> = items.into_iter().collect();
    let launch =
        Launch { vector_only, items: items.len(), inputs: &loans.inputs, outputs: &outputs };

    let (total, count) = (items.len(), device.cores_for(&launch).max(1).min(items.len()));
    let share = |core: usize| match core {
        0 => core::mem::take(&mut items),
        _ => items.split_off(total / count * core + core.min(total % count)),
    };
    let mut shares: Vec<Mutex<Vec<Item>>> = (0..count).rev().map(share).map(Mutex::new).collect();
    shares.reverse();
    let take = |core: usize| {
        let share =
            shares.get(core).map(|share| share.lock().unwrap_or_else(PoisonError::into_inner));
        share.map(|mut items| core::mem::take(&mut *items)).filter(|items| !items.is_empty())
    };
    let entries = &loans.entries;
    let outcome = device.run(count, &launch, &|index, backend| {
        let mine = take(index).ok_or_else(|| broken_device(index, count, true, call))?;
        let (dealt, left) = (mine.len(), Arc::new(AtomicUsize::new(mine.len())));
        let mut items = Some(Items { rest: mine.into_iter(), left: left.clone() });
        run_core(backend, index, count, vector_only, &mut |core| {
            let mut cursor =
                Cursor { inputs: launch.inputs, outputs: launch.outputs, entries: entries.iter() };
            kernel(core, items.take().expect("a core runs once"), O::handles(&mut cursor))
        })?;
        match left.load(Ordering::Relaxed) {
            // Running at all is the work of a single item that holds nothing.
            left if left > 0 && (dealt > 1 || size_of::<Item>() > 0) => {
                Err(Misuse::ItemsLeft { core: index, dealt, left }.at(call))
            }
            _ => Ok(()),
        }
    })?;
    let skipped = (0..count).find(|&core| take(core).is_some());
    skipped.map_or(Ok(outcome), |core| Err(broken_device(core, count, false, call)))
}

#[cold]
fn broken_device(
    core: usize,
    count: usize,
    has_run: bool,
    Call { operation, site }: Call,
) -> KernelError {
    let (what, why) = if has_run {
        ("ran", ", which is no core that is still to run")
    } else {
        ("did not run", "")
    };
    KernelError::other(std::format!(
        "`{operation}` at {site}: the device {what} core {core} of {count}{why}"
    ))
}

fn run_core(
    backend: &mut dyn CoreBackend,
    index: usize,
    count: usize,
    vector_only: bool,
    kernel: &mut dyn FnMut(Core<'_>) -> Result<(), KernelError>,
) -> Result<(), KernelError> {
    let state = RefCell::new(State::new(backend, vector_only));
    kernel(Core { state: &state, index, count, only: None })?;
    state.into_inner().failure.map_or(Ok(()), Err)
}
