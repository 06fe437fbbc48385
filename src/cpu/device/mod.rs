//! The CPU as a device.

mod buffer;
mod machine;

use core::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::vec::Vec;

use self::machine::Machine;
use super::parallel;
use crate::device::backend::{Backend, Program};
use crate::device::{Device, ElementType, KernelError, Memory, Tiling};

/// Runs kernels on this machine's processor, with SIMD chosen at run time and a share of the cores on each thread of
/// the caller's rayon pool.
///
/// A copy into L1 packs panels, a copy from there to L0A or L0B costs nothing, and `mma` is the same micro-kernel as
/// in the crate's own matrix product. Flags are ignored and memories have no limit, so check a kernel on the simulated NPU.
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
    idle: Mutex<Vec<Machine>>,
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

impl Device for Cpu {
    type Report = ();
}

impl Backend for Cpu {
    type Outcome = ();

    fn cores_for(&self, items: usize, _vector_only: bool) -> usize {
        /// More cores than threads let a thread that finishes early take another.
        const CORES_PER_THREAD: usize = 4;
        if items <= 1 { items } else { items.min(CORES_PER_THREAD * parallel::threads()) }
    }

    /// Nothing overflows here; these sizes keep a kernel's tiles in the caches.
    fn memory_bytes(&self, memory: Memory) -> usize {
        match memory {
            Memory::Global => usize::MAX,
            Memory::L1 | Memory::L0A | Memory::L0B | Memory::L0C => 1 << 20,
            _ => 256 << 10,
        }
    }

    /// Every type is packed to `f32`. The right operand stays in L2 while the rows of the left stream past it.
    fn default_tiling(&self, element: ElementType) -> Tiling {
        // Tiles must not cut the fractals of an operand, which span 32 elements of a byte.
        let m = if element.bits() <= 8 { 576 } else { 528 };
        Tiling { l1_depth: 1, l0_depth: 1, ..Tiling::new(m, 256, 256) }
    }

    fn runs_cores_in_order(&self) -> bool {
        false
    }

    fn run(
        &mut self,
        cores: usize,
        _vector_only: bool,
        program: &Program<'_>,
    ) -> Result<(), KernelError> {
        let failures = Mutex::new(Vec::new());
        parallel::for_each_task(cores, &|core| {
            let mut machine = lock(&self.idle).pop().unwrap_or_default();
            if let Err(error) = program(core, &mut machine) {
                lock(&failures).push((core, error));
            }
            machine.reset();
            lock(&self.idle).push(machine);
        });
        lock(&failures)
            .drain(..)
            .min_by_key(|&(core, _)| core)
            .map_or(Ok(()), |(_, error)| Err(error))
    }
}

/// A kernel's panic cannot happen under these locks, and would leave the lists whole anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
