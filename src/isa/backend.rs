//! What a device implements.

use super::{
    BufferSpec, Call, ElementType, Flag, Instruction, KernelError, Memory, Tiling, Writable,
};
use crate::erased::Erased;

/// What the cores of a launch have in common.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// Whether the cores allocate nothing but UB.
    pub vector_only: bool,
    /// Tensors that stay borrowed, and so unchanged, until the launch ends.
    pub inputs: &'a [Erased<'a>],
    /// Outputs that every core can reach, as [`GlobalView::shared`](super::GlobalView::shared) numbers them.
    pub outputs: &'a [&'a (dyn Writable + Sync)],
}

/// What one core runs, given its number.
pub type Program<'a> = dyn Fn(usize, &mut dyn CoreBackend) -> Result<(), KernelError> + Sync + 'a;

/// One core of a device.
pub trait CoreBackend {
    /// Makes a buffer that lasts until the core's program ends. The n-th call makes `BufferId(n)`.
    fn allocate(&mut self, buffer: &BufferSpec, call: Call) -> Result<(), KernelError>;

    /// Runs the next instruction in program order. After an error, no more are issued.
    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError>;

    /// Says that a ring owns this flag, whether or not it comes to use it.
    fn reserve_for_ring(&mut self, _flag: Flag) {}

    fn overlap(&self) -> Overlap;
}

/// How much of a core's work can run out of program order, and so what its rings must issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// None: flags and barriers do nothing.
    None,
    Pipes,
    /// Also a vector operation and the one before it.
    VectorOperations,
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
