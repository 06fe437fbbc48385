//! What a device implements.

use core::time::Duration;

use super::{
    BufferId, BufferSpec, Call, ElementType, Instruction, KernelError, Link, Memory, Region,
    Tiling, Unit, Writable,
};
use crate::erased::Erased;

/// What the cores of a launch have in common.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// Whether the cores allocate nothing but UB.
    pub vector_only: bool,
    /// How many work items there are.
    pub items: usize,
    /// Tensors that stay borrowed, and so unchanged, until the launch ends.
    pub(crate) inputs: &'a [Erased<'a>],
    /// Outputs that every core can reach, as `GlobalView::shared` numbers them.
    pub(crate) outputs: &'a [&'a (dyn Writable + Sync)],
}

/// What one core runs, given its number.
pub type Program<'a> = dyn Fn(usize, &mut dyn CoreBackend) -> Result<(), KernelError> + Sync + 'a;

/// One core of a device: a cube core and its two vector cores, or one vector core. See the [module](crate::backend) for
/// an example.
pub trait CoreBackend {
    /// Makes a buffer. Its `id` is the next number, or that of one that was freed.
    ///
    /// # Errors
    /// Any, which ends the launch.
    fn allocate(
        &mut self,
        id: BufferId,
        buffer: &BufferSpec,
        call: Call,
    ) -> Result<(), KernelError>;

    /// Runs the next instruction in program order.
    ///
    /// # Errors
    /// Any, after which no more are issued.
    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError>;

    /// Copies out the elements of a region, row after row, with no other effect. Returns whether the device has them.
    /// The bytes are aligned, and a 4-bit element takes one.
    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool;

    /// What rings must heed, if pipes overlap. With none, they issue no flags or barriers.
    fn rules(&mut self) -> Option<&mut dyn CoreRules> {
        None
    }
}

/// What the rings of a core whose pipes overlap need to know.
pub trait CoreRules {
    /// Whether a pipe needs a barrier to see its own results before such an instruction.
    fn needs_barrier(&self, before: Successor) -> bool;

    /// Whether a copy can go straight from one memory to the other. If not, a ring tries a workspace in global memory.
    fn has_route(&self, from: Memory, to: Memory) -> bool;

    /// Whether a core's vector pipe has kept intermediate results in free UB, since this was last asked.
    fn has_used_free_memory(&mut self, _unit: Unit) -> bool {
        false
    }

    /// Says that a slot of a ring has taken this flag, whether or not it comes to use it, or has given it back.
    fn note_ring_flag(&mut self, _link: Link, _is_taken: bool) {}
}

/// An instruction that may depend on the one before it on its pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Successor {
    /// Any of the vector pipe.
    VectorOperation,
    /// A product that adds to a sum of so many rows and columns.
    Accumulation([usize; 2]),
}

/// The half of a [`Device`](crate::device::Device) that its author writes. The defaults are for one core with memories
/// of 256 KiB and every route. See the [module](crate::backend) for an example.
pub trait Backend {
    /// What a launch returns.
    type Outcome;

    /// Calls `program` once for each core in `0..cores`, in any order and on any threads.
    ///
    /// # Errors
    /// That of the lowest core that fails.
    fn run(
        &mut self,
        cores: usize,
        launch: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<Self::Outcome, KernelError>;

    /// How many cores run at the same time.
    fn parallel_cores(&self, _vector_only: bool) -> usize {
        1
    }

    /// The cores among which the work items are dealt. The launch makes it at least 1, and no more than the items.
    fn cores_for(&self, launch: &Launch<'_>) -> usize {
        self.parallel_cores(launch.vector_only)
    }

    /// The bytes of an on-chip memory that kernels should plan for.
    fn memory_bytes(&self, _memory: Memory) -> usize {
        256 << 10
    }

    /// Whether buffers beyond those bytes are a fault.
    fn overflows(&self) -> bool {
        true
    }

    /// Whether a copy can go straight from one memory to the other.
    fn copies(&self, _from: Memory, _to: Memory) -> bool {
        true
    }

    /// The tiling that suits matrix operands of this type, and `[products, m, k, n]` if that is known.
    fn default_tiling(&self, _element: ElementType, _sizes: Option<[usize; 4]>) -> Tiling {
        Tiling::new(64, 64, 64)
    }

    /// How long a launch would take, if the device only simulates it. A tuner otherwise goes by the clock.
    fn estimate(_outcome: &Self::Outcome) -> Option<Duration> {
        None
    }
}
