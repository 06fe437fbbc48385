//! What a device implements.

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
    pub inputs: &'a [Erased<'a>],
    /// Outputs that every core can reach, as [`GlobalView::shared`](super::GlobalView::shared) numbers them.
    pub outputs: &'a [&'a (dyn Writable + Sync)],
}

/// What one core runs, given its number.
pub type Program<'a> = dyn Fn(usize, &mut dyn CoreBackend) -> Result<(), KernelError> + Sync + 'a;

/// One core of a device: a cube core and its two vector cores, or one vector core.
pub trait CoreBackend {
    /// Makes a buffer. Its `id` is the next number, or that of one that was freed.
    fn allocate(
        &mut self,
        id: BufferId,
        buffer: &BufferSpec,
        call: Call,
    ) -> Result<(), KernelError>;

    /// Runs the next instruction in program order. After an error, no more are issued.
    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError>;

    /// Copies out the elements of a region, row after row, with no other effect. Returns whether the device has them.
    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool;

    /// Whether pipes overlap. If not, rings issue no flags, and the methods below are not called.
    fn is_concurrent(&self) -> bool {
        false
    }

    /// Whether a pipe needs a barrier to see its own results before such an instruction.
    fn needs_barrier(&self, _before: Successor) -> bool {
        false
    }

    fn has_route(&self, _from: Memory, _to: Memory) -> bool {
        true
    }

    /// Whether a core's vector pipe has kept intermediate results in free UB, since this was last asked.
    fn has_used_free_memory(&mut self, _unit: Unit) -> bool {
        false
    }

    /// Says that a slot of a ring has taken this flag, whether or not it comes to use it, or has given it back.
    fn note_ring_flag(&mut self, _link: Link, _is_taken: bool) {}
}

/// An instruction that may depend on the one before it on its pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    VectorOperation,
    /// A product that adds to a sum of so many rows and columns.
    Accumulation([usize; 2]),
}

/// The private half of `Device`, which it seals.
pub trait Backend {
    /// What a launch returns.
    type Outcome;

    /// How many cores run at the same time.
    fn parallel_cores(&self, vector_only: bool) -> usize;

    /// The cores among which `items` work items are dealt: at most `items`, and at least 1 if there are any.
    fn cores_for(&self, items: usize, launch: &Launch<'_>) -> usize;

    /// The bytes of an on-chip memory that kernels should plan for.
    fn memory_bytes(&self, memory: Memory) -> usize;

    /// Whether buffers beyond those bytes are a fault.
    fn overflows(&self) -> bool {
        true
    }

    fn copies(&self, from: Memory, to: Memory) -> bool;

    /// The tiling that suits matrix operands of this type, and `[products, m, k, n]` if that is known.
    fn default_tiling(&self, element: ElementType, sizes: Option<[usize; 4]>) -> Tiling;

    /// Calls `program` once for each core in `0..cores`, and returns the error of the lowest core that fails.
    fn run(
        &mut self,
        cores: usize,
        launch: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<Self::Outcome, KernelError>;
}
