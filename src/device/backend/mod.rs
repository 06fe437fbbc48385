//! The boundary between the typed interface and a device. Nothing here is generic.
//!
//! The typed interface checks shapes, so a device may rely on what the documentation of [`Instruction`] states.

mod block;
mod global;
mod instruction;
mod log;
mod offsets;

use core::panic::Location;

pub(crate) use self::block::Block;
pub(crate) use self::global::{GlobalView, Pattern, Run, SharedOutput};
pub use self::instruction::*;
pub(crate) use self::log::WriteLog;
pub(crate) use self::offsets::Offsets;
use super::{ElementType, KernelError, Memory, Tiling};

/// The line of the kernel that issued an instruction.
pub(crate) type Site = &'static Location<'static>;

/// The operation that a kernel called, and where.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub operation: &'static str,
    pub site: Site,
}

impl Call {
    #[track_caller]
    pub(crate) fn here(operation: &'static str) -> Self {
        Self { operation, site: Location::caller() }
    }
}

/// What one core runs, given its number.
pub(crate) type Program<'a> =
    dyn Fn(usize, &mut dyn CoreBackend) -> Result<(), KernelError> + Sync + 'a;

/// One core of a device.
pub trait CoreBackend {
    /// Makes a buffer that lasts until the core's program ends. The n-th call makes `BufferId(n)`.
    fn allocate(&mut self, buffer: &BufferSpec, call: Call) -> Result<(), KernelError>;

    /// Runs the next instruction in program order. After an error, no more are issued.
    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError>;

    /// Whether a vector operation needs a barrier to see the one before it.
    fn overlaps_vector_operations(&self) -> bool {
        false
    }
}

/// The private half of [`Device`](super::Device), which it seals.
pub trait Backend {
    /// What a launch returns.
    type Outcome;

    /// The cores among which `items` work items are dealt: at most `items`, and at least 1 if there are any.
    /// A launch that is `vector_only` allocates nothing but UB.
    fn cores_for(&self, items: usize, vector_only: bool) -> usize;

    /// The bytes of an on-chip memory that kernels should plan for.
    fn memory_bytes(&self, memory: Memory) -> usize;

    /// The tiling that suits matrix operands of this type.
    fn default_tiling(&self, element: ElementType) -> Tiling;

    /// Whether `run` finishes each core before it starts the next. Writes to shared outputs rely on the answer.
    fn runs_cores_in_order(&self) -> bool;

    /// Calls `program` once for each core in `0..cores`, and returns the error of the lowest core that fails.
    fn run(
        &mut self,
        cores: usize,
        vector_only: bool,
        program: &Program<'_>,
    ) -> Result<Self::Outcome, KernelError>;
}
