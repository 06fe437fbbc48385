//! What the simulator reports.

mod advice;
mod text;

use core::panic::Location;
use std::prelude::rust_2024::*;

pub(super) use self::advice::Spot;
use super::tables::Queue;
pub use crate::isa::{CrossFlag, Flag};
use crate::isa::{Dims, KernelError, Memory, PipeId, Unit};

/// A bug that would hang a real NPU, corrupt its data or be refused by it.
///
/// A launch stops at its first fault, before the faulty instruction has any effect unless that is the fault. Get the fault from the launch's
/// error with [`KernelError::fault`]. It prints as a full report.
///
/// ```
/// use tile_algebra::npu::{Fault, FaultKind};
/// use tile_algebra::prelude::*;
///
/// let launch = Npu::default().launch([()], |core, _| {
///     let Pipes { feed, cube, .. } = core.pipes();
///     cube.wait_flag(feed, 0)
/// });
/// let error = launch.unwrap_err();
/// assert!(matches!(error.fault(), Some(Fault { kind: FaultKind::Hang { .. }, .. })));
/// assert!(error.to_string().contains("fix: call `feed.set_flag(cube, 0)`"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("core {core}: {kind}")]
#[non_exhaustive]
pub struct Fault {
    /// The core that ran into it.
    pub core: usize,
    /// What happened.
    pub kind: FaultKind,
    /// Its place among the instructions of the launch.
    pub(super) step: u64,
}

impl KernelError {
    /// The simulated NPU's report, if this is one. See [`Fault`] for an example.
    #[must_use]
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Device(fault) => fault.downcast_ref(),
            _ => None,
        }
    }
}

pub(super) type Checked<T = ()> = Result<T, Box<FaultKind>>;

/// The kinds of [`Fault`]. Each `Location` is a line of the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum FaultKind {
    /// Two operations of a core, or of a cube core and its vector cores, touch `position`, one writes it, and nothing makes `later` wait for `earlier`.
    #[non_exhaustive]
    Race {
        hazard: Hazard,
        position: Position,
        earlier: Operation,
        later: Operation,
        remedy: Remedy,
    },
    /// A `wait` for a flag that is not set. If it ever was, the wait at `lowered` took that.
    #[non_exhaustive]
    Hang {
        flag: Flag,
        wait: &'static Location<'static>,
        lowered: Option<&'static Location<'static>>,
    },
    /// A flag set at `first` and again at `second`, with no wait between them, or a `wait` that `second` can overtake.
    #[non_exhaustive]
    SetTwice {
        flag: Flag,
        first: &'static Location<'static>,
        second: &'static Location<'static>,
        wait: Option<&'static Location<'static>>,
    },
    /// A flag that is still up from `set` when the core's program ends.
    #[non_exhaustive]
    LeftSet { flag: Flag, set: &'static Location<'static> },
    /// A flag whose id is not below `ids`.
    #[non_exhaustive]
    OutOfIds { flag: Flag, ids: usize, site: &'static Location<'static> },
    /// A set of a cross-core `flag`, or a wait for it, by `unit` at `site`.
    #[non_exhaustive]
    Counter { flag: CrossFlag, unit: Unit, site: &'static Location<'static>, cause: CounterFault },
    /// A `wait` for all the cores of the launch, in which `other_core` does not take part.
    #[non_exhaustive]
    Stranded { wait: &'static Location<'static>, other_core: usize },
    /// A `read` of `position`, which holds no value, in the buffer made at `allocated`. If it is padding, `padded_by` left it so.
    #[non_exhaustive]
    Unwritten {
        position: Position,
        read: Operation,
        allocated: &'static Location<'static>,
        padded_by: Option<Operation>,
    },
    /// The `buffers` of `memory` bring its use to `needed`, beyond its `capacity`. The first not to fit is `buffer`, of `bytes` bytes.
    #[non_exhaustive]
    Overflow {
        memory: Memory,
        buffer: String,
        bytes: usize,
        needed: usize,
        capacity: usize,
        site: &'static Location<'static>,
        buffers: Vec<Allocation>,
    },
    /// A `quantity` of the operand that starts at `position` is `value`, and not a multiple of `multiple`.
    #[non_exhaustive]
    Misaligned {
        operation: Operation,
        position: Position,
        quantity: &'static str,
        value: usize,
        multiple: usize,
    },
    /// An input of `operation` shares `position` with its target, but is not the same window.
    #[non_exhaustive]
    Overlap { operation: Operation, position: Position },
    /// The operation `ours` touches `position`, as `theirs` did on `other_core`, and one of them writes it.
    #[non_exhaustive]
    CoreConflict {
        hazard: Hazard,
        position: Position,
        ours: Operation,
        other_core: usize,
        theirs: Operation,
    },
    /// A `quantity` of `operation` is `value`, more than the `limit` that an instruction can encode.
    #[non_exhaustive]
    TooLarge { operation: Operation, quantity: &'static str, value: usize, limit: usize },
    /// An operand of a product, of this `extent` from `position` on, has other fractals between its own.
    #[non_exhaustive]
    Strided { operation: Operation, position: Position, extent: Dims },
    /// The integer sum at `position` comes to `total`. A chip would saturate it, and the CPU wraps.
    #[non_exhaustive]
    SumOverflow { operation: Operation, position: Position, total: i64 },
    /// A quantisation's `scale`, for one `column` or for all, is infinite, NaN or subnormal.
    #[non_exhaustive]
    BadScale { operation: Operation, column: Option<usize>, scale: String },
    /// Under `Npu::checking_finite`, `operation` made `position` NaN or infinite out of finite inputs.
    #[non_exhaustive]
    NotFinite { operation: Operation, position: Position, is_nan: bool },
    /// The kernel's own code would `read` a value, but the launch only keeps time.
    #[non_exhaustive]
    NoData { read: Operation },
    /// The `chip` lacks a `feature`: a memory, a route, a type, or flags between two pipes.
    #[non_exhaustive]
    Unsupported {
        chip: String,
        feature: String,
        site: &'static Location<'static>,
        advice: Option<&'static str>,
    },
}

/// What is wrong with a set of a cross-core flag, or with a wait for one. `missing` names a vector core if only that
/// one is behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum CounterFault {
    /// The wait lacks a set. `pipe` is the one that sets this flag at other times.
    #[non_exhaustive]
    Hang { missing: Option<Unit>, pipe: Option<PipeId> },
    /// The program ends with no wait for the set. One on `pipe` would do.
    #[non_exhaustive]
    LeftSet { missing: Option<Unit>, pipe: PipeId },
    /// Nothing keeps the counter from passing 15.
    Overflow,
    /// It can overtake the `earlier` set or wait, which is on another pipe.
    #[non_exhaustive]
    Overtakes { earlier: &'static Location<'static> },
    /// The `earlier` set or wait has the same id in another mode, and may not be done.
    #[non_exhaustive]
    ModeChange { earlier: &'static Location<'static> },
    /// The id is not below `ids`.
    #[non_exhaustive]
    OutOfIds { ids: usize },
}

/// Buffers of one name and size, such as the slots of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Allocation {
    /// The name that the kernel gave them.
    pub name: &'static str,
    /// How many there are.
    pub count: usize,
    /// The size of each, with its padding.
    pub bytes: usize,
}

/// The order, in the program, of two accesses to the same bytes. An atomic add counts as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Hazard {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

/// What would order the two operations of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Set this flag and wait for it, before the later one. In a loop, the same id must then go back the other way.
    Flag(Flag),
    /// Wait for this flag before the later one, in place of any later wait. It was set after the earlier one.
    Wait(Flag),
    /// Put a barrier on this pipe between them.
    Barrier(PipeId),
    /// Put a barrier on all pipes between them, as no flag id is free.
    CoreBarrier,
    /// As `Flag`, between cores: `flag` goes from the pipe `from` to the pipe `to`, and `back` the other way.
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the text explains them")]
    CrossFlag { flag: CrossFlag, back: CrossFlag, from: PipeId, to: PipeId },
    /// As `CrossFlag`, but every id has been used.
    FreeCrossFlag,
}

/// An instruction that moves or computes data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operation {
    /// The method that the kernel called, such as `"copy"` or `"mma"`.
    pub name: &'static str,
    /// The core that runs it.
    pub unit: Unit,
    /// The pipe that runs it.
    pub pipe: PipeId,
    /// The line of the kernel that issued it.
    pub site: &'static Location<'static>,
}

impl Operation {
    pub(super) fn queue(&self) -> Queue {
        Queue { unit: self.unit, pipe: self.pipe }
    }
}

/// An element of a buffer, or of the view of global memory that the faulty operation was given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Position {
    /// The name of an on-chip buffer, with its slot if it belongs to a ring, as in `a1[0]`.
    pub buffer: Option<String>,
    /// The memory that holds it.
    pub memory: Memory,
    /// The matrix, if there are several.
    pub batch: Option<usize>,
    /// The row.
    pub row: usize,
    /// The column.
    pub column: usize,
}
