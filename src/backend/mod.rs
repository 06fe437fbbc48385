//! Writing a device of your own: the instruction set, the two traits that a device implements, and a core to wrap.
//!
//! Whatever implements [`Backend`] is a [`Device`](crate::device::Device), and runs every kernel. It makes a
//! [`CoreBackend`] for each core of a launch, and gives it to the [`Program`]. That core may pass what it does not do
//! itself to a [`ReferenceCore`], or to the core that another device's `run` hands it.
//!
//! ```
//! use tile_algebra::backend::*;
//! use tile_algebra::{kernels, prelude::*};
//!
//! /// Counts the matrix products of a launch.
//! #[derive(Clone, Debug)]
//! struct Counter;
//!
//! struct Counting<'a>(ReferenceCore, &'a mut usize);
//!
//! impl CoreBackend for Counting<'_> {
//!     fn allocate(&mut self, id: BufferId, buffer: &BufferSpec, call: Call) -> Result<(), KernelError> {
//!         self.0.allocate(id, buffer, call)
//!     }
//!
//!     fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
//!         *self.1 += usize::from(matches!(instruction, Instruction::Mma { .. }));
//!         self.0.execute(instruction, call)
//!     }
//!
//!     fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
//!         self.0.peek(region, bytes)
//!     }
//! }
//!
//! impl Backend for Counter {
//!     type Outcome = usize;
//!
//!     fn run(&mut self, cores: usize, _: &Launch<'_>, program: &Program<'_>) -> Result<usize, KernelError> {
//!         let mut count = 0;
//!         (0..cores).try_for_each(|core| program(core, &mut Counting(ReferenceCore::default(), &mut count)))?;
//!         Ok(count)
//!     }
//! }
//!
//! let a = Owned::from_vec(vec![1.0_f32; 128 * 128], row_major((128, 128)))?;
//! let mut c = a.zeros_like()?;
//! assert_eq!(kernels::matmul(&mut Counter, a.view(), a.view(), c.view_mut())?, 8);
//! assert_eq!(c[(127, 0)], 128.0);
//! # Ok::<(), KernelError>(())
//! ```
//!
//! No `unsafe` code believes a device. One that breaks a rule here gets an error, a panic or wrong numbers, and nothing
//! worse. The instruction set may grow in any release.

mod reference;

pub use self::reference::ReferenceCore;
pub use crate::compute::formula::Along;
pub use crate::isa::{
    Backend, BufferId, BufferSpec, Call, CoreBackend, CoreRules, CrossFlag, CrossLane, CrossOp,
    Endpoint, Flag, FormatId, Fused, GlobalView, Init, Instruction, Launch, Link, Padding, Product,
    Program, Quantize, Region, Step, Successor, SyncOp, Term, VectorOp, VectorWork,
};
