//! The CPU as a device.

mod core;
mod shared;
mod tiling;

use ::core::cell::Cell;
use ::core::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::vec::Vec;

use self::core::CpuCore;
use self::shared::SharedOutputs;
use super::parallel;
use crate::exec::schedule::{Schedule, Turns};
use crate::exec::{Buffers, Storage, Workspace};
use crate::isa::{Backend, ElementType, KernelError, Launch, Memory, Program, Tiling};

/// More cores than threads let a thread that finishes early take another.
const CORES_PER_THREAD: usize = 4;
/// A launch that is over sooner than this gains nothing from waking other threads.
const SOLO_TIME: Duration = Duration::from_micros(20);
/// The elements that instructions pass over in about that time.
const SOLO_ELEMENTS: usize = 1 << 17;

/// Runs kernels on this machine's processor, with SIMD chosen at run time and a share of the cores on each thread of
/// the caller's rayon pool.
///
/// Instructions run with the same loops as the crate's tensor operations. Copies between buffers are skipped where the
/// values can be read where they lie, as are loads of an [`Input`](crate::device::Input), and the last vector operation
/// before a store writes straight to global memory. Flags within a core are ignored and memories have no limit, so check a kernel on
/// the simulated NPU.
///
/// | Instruction | What the CPU does |
/// |---|---|
/// | A load of an `Input` | Nothing, if two strides describe the tile and, for UB, its rows are contiguous |
/// | Any other load, and a store | One copy, with SIMD transposes |
/// | A vector operation or expression | One SIMD pass, in place. Narrow types are widened a strip at a time |
/// | `mma` | Packs its operands. With at most 8 rows or columns, it reads the wide operand where it lies |
/// | An add to a shared output | Sums each core's adds, and puts the cores' sums in in order |
/// | A wait for all cores | Gives each core a thread, of which no more run at a time than the pool has |
///
/// What was never written reads as zero. The calling thread starts alone, and wakes others only once there is enough work. A
/// launch with shared outputs has up to 64 cores however many threads there are, and keeps a byte for each of their elements
/// to find collisions.
///
/// A `Cpu` keeps its buffers between launches: reuse one rather than make one per call.
///
/// ```
/// use tile_algebra::prelude::*;
///
/// let a = Owned::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], row_major((2, 2)))?;
/// let mut c = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// tile_algebra::kernels::matmul(&mut Cpu::new(), a.view(), a.view(), c.view_mut())?;
/// assert_eq!(c[(1, 1)], 22.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Cpu {
    idle: Mutex<Vec<Memories>>,
}

/// What one thread keeps from core to core, and from launch to launch.
#[derive(Default)]
struct Memories {
    buffers: Vec<Storage>,
    workspace: Workspace,
}

impl Cpu {
    /// A device with no buffers yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }
}

impl Clone for Cpu {
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cpu")
    }
}

impl Backend for Cpu {
    type Outcome = ();

    fn parallel_cores(&self, _vector_only: bool) -> usize {
        parallel::threads()
    }

    fn cores_for(&self, launch: &Launch<'_>) -> usize {
        match launch.items {
            0 | 1 => 1,
            _ if !launch.outputs.is_empty() => shared::CORES,
            _ if parallel::threads() == 1 => 1,
            _ => CORES_PER_THREAD * parallel::threads(),
        }
    }

    fn memory_bytes(&self, memory: Memory) -> usize {
        tiling::memory_bytes(memory)
    }

    fn overflows(&self) -> bool {
        false
    }

    fn default_tiling(&self, _element: ElementType, sizes: Option<[usize; 4]>) -> Tiling {
        tiling::tiling(sizes)
    }

    fn run(
        &mut self,
        cores: usize,
        launch: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<(), KernelError> {
        let outputs = SharedOutputs::new(launch.outputs);
        // Each thread takes the cores that are left, in order.
        let take_cores =
            |turns: &dyn Turns, on_work: Option<&dyn Fn(usize)>, after: &dyn Fn(usize)| {
                let mut memories = lock(&self.idle).pop().unwrap_or_default();
                turns.work(&mut |index| {
                    let mut core = CpuCore {
                        index,
                        turns,
                        buffers: Buffers::reusing(::core::mem::take(&mut memories.buffers)),
                        workspace: &mut memories.workspace,
                        inputs: launch.inputs,
                        outputs: &outputs,
                        partials: Default::default(),
                        deferred: Default::default(),
                        on_work,
                    };
                    let outcome = program(index, &mut core);
                    outputs.hand_in(index, core.partials);
                    memories.buffers = core.buffers.into_storage();
                    after(index);
                    outcome
                });
                lock(&self.idle).push(memories);
            };
        let help = |turns: &dyn Turns| take_cores(turns, None, &|_| {});
        let width = if cores <= 1 { 1 } else { parallel::threads() };
        let lead = |turns: &dyn Turns| {
            if width == 1 {
                return help(turns);
            }
            let (start, elements) = (Instant::now(), Cell::new(0_usize));
            parallel::with_helpers(cores - 1, &|| help(turns), &|call_helpers| {
                // The cores still to come have about as much work as this one.
                let on_work = |count: usize| {
                    elements.set(elements.get().saturating_add(count));
                    if elements.get() >= SOLO_ELEMENTS / cores {
                        call_helpers();
                    }
                };
                take_cores(turns, Some(&on_work), &|index| {
                    if start.elapsed() > SOLO_TIME && index + 2 < cores {
                        call_helpers();
                    }
                });
            });
        };
        let (vector_only, between_rounds) = (launch.vector_only, &|| outputs.next_round());
        let outcome =
            Schedule { cores, width, vector_only, between_rounds, help: &help }.run(&lead);
        outputs.finish();
        outcome
    }
}

/// A kernel's panic cannot happen under these locks, and would leave the lists whole anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
