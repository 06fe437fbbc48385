//! Why a launch failed.

use core::error::Error;
use core::fmt;
use core::mem::discriminant;
use core::panic::Location;
use std::boxed::Box;
use std::string::ToString;
use std::sync::Arc;

use super::{Cross, Dims, Memory, PipeId};
use crate::layout::LayoutError;

/// The line of the kernel that issued an instruction.
pub type Site = &'static Location<'static>;

/// The operation that a kernel called, and where.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The name of the method.
    pub operation: &'static str,
    /// The line of the call.
    pub site: &'static Location<'static>,
}

impl Call {
    #[track_caller]
    pub(crate) fn here(operation: &'static str) -> Self {
        Self { operation, site: Location::caller() }
    }
}

/// Why a kernel was refused or stopped.
///
/// The library's kernels check their arguments before they write anything. A fault found later leaves the output
/// partly written. `Debug` prints the same report as `Display`, so `unwrap` and `?` in a test show it.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// A view could not be made.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// An operation got operands that no device accepts.
    #[error("`{operation}` at {site}: {misuse}")]
    #[non_exhaustive]
    Misuse {
        /// The function that was called.
        operation: &'static str,
        /// What is wrong.
        misuse: Misuse,
        /// The line of the call.
        site: &'static Location<'static>,
    },
    /// The device found a fault, such as a race. With the `npu` feature, the method `fault` gives the typed report.
    #[error(transparent)]
    Device(Arc<dyn Error + Send + Sync>),
    /// A kernel's own error, from [`KernelError::other`].
    #[error(transparent)]
    Other(Arc<dyn Error + Send + Sync>),
}

impl KernelError {
    /// An error of the kernel's own, from a message or from any error type.
    ///
    /// ```
    /// use tile_algebra::prelude::*;
    ///
    /// let error = KernelError::other(format!("rms_norm: {} weights for rows of {}", 3, 4));
    /// assert_eq!(error.to_string(), "rms_norm: 3 weights for rows of 4");
    /// ```
    #[must_use]
    pub fn other(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Other(error.into().into())
    }
}

/// Errors are equal if they are of one variant and print alike.
impl PartialEq for KernelError {
    fn eq(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other) && self.to_string() == other.to_string()
    }
}

impl Eq for KernelError {}

impl fmt::Debug for KernelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A mistake in the use of the device interface, which every device refuses alike.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum Misuse {
    /// The number `what` is `found` instead of `expected`.
    #[error("{what} must be {expected}, but is {found}")]
    #[non_exhaustive]
    Mismatch { what: &'static str, expected: usize, found: usize },
    /// The extent of `what` is `found` instead of `expected`.
    #[error("{what} must be {expected}, but is {found}")]
    #[non_exhaustive]
    Extent { what: &'static str, expected: Dims, found: Dims },
    /// The columns of `lhs` are not as many as the rows of `rhs`.
    #[error("cannot multiply {lhs} by {rhs}: the inner sizes differ")]
    #[non_exhaustive]
    InnerSizes { lhs: Dims, rhs: Dims },
    /// The number `what` is `found`, below `least`.
    #[error("{what} must be at least {least}, but is {found}")]
    #[non_exhaustive]
    TooSmall { what: &'static str, least: usize, found: usize },
    /// The number `what` is `found`, above `most`.
    #[error("{what} must be at most {most}, but is {found}")]
    #[non_exhaustive]
    TooLarge { what: &'static str, most: usize, found: usize },
    /// The number `what` is `found`, which `step` does not divide.
    #[error("{what} must be a multiple of {step}, but is {found}")]
    #[non_exhaustive]
    NotMultiple { what: &'static str, step: usize, found: usize },
    /// A result of `extent` exceeds the `room` in the buffer `name`.
    #[error("{extent} elements do not fit `{name}`, which has room for {room}")]
    #[non_exhaustive]
    DoesNotFit { name: &'static str, extent: Dims, room: Dims },
    /// A window's `origin` is beyond the `extent` that it is cut from.
    #[error("a window at {origin:?} starts outside the {extent} elements it is cut from")]
    #[non_exhaustive]
    Outside { origin: (usize, usize), extent: Dims },
    /// A batch's `index` is not below `batches`.
    #[error("there is no batch {index} among {batches}")]
    #[non_exhaustive]
    NoSuchBatch { index: usize, batches: usize },
    /// The `index` of a `line`, which is a row or a column, is not below `count`.
    #[error("there is no {line} {index} among {count}")]
    #[non_exhaustive]
    NoSuchLine { line: &'static str, index: usize, count: usize },
    /// The inputs `left` and `right` of a vector operation have no common extent.
    #[error("vector operands must broadcast, but are {left} and {right}")]
    #[non_exhaustive]
    NoBroadcast { left: Dims, right: Dims },
    /// An input of `extent` would have to repeat to reach `wanted`, along an axis that is 1 only this time.
    #[error(
        "the {extent} elements of `{name}` would be repeated to {wanted}, but may be a ragged edge: to add to part of \
         a tile, use `accumulate` or a window of it; to repeat them, take their `row(0)`, `column(0)` or `batch(0)`"
    )]
    #[non_exhaustive]
    RaggedBroadcast { name: &'static str, extent: Dims, wanted: Dims },
    /// The `index` at (`row`, `column`) of a tile of indices is not below `count`.
    #[error("index {index}, at ({row}, {column}), is out of range for rows of {count} elements")]
    #[non_exhaustive]
    IndexOutOfRange { index: u32, row: usize, column: usize, count: usize },
    /// The `index` at (`row`, `column`) of a scatter's indices stands earlier in that row too.
    #[error(
        "index {index}, at ({row}, {column}), stands twice in its row: a chip may keep either value"
    )]
    #[non_exhaustive]
    RepeatedIndex { index: u32, row: usize, column: usize },
    /// A vector operation would overwrite part of the buffer `name` that it has yet to use.
    #[error(
        "`{name}` would be overwritten while it is still needed: give that result a tile of its own"
    )]
    #[non_exhaustive]
    Overlapping { name: &'static str },
    /// A `core` returned with `left` of its `dealt` work items not taken.
    #[error(
        "core {core} took only {} of its {dealt} work items: a core may get any number, so loop over them all",
        dealt - left
    )]
    #[non_exhaustive]
    ItemsLeft { core: usize, dealt: usize, left: usize },
    /// Two cores touch one element of the shared output number `output`, and their order would matter.
    #[error(
        "cores collide on element ({row}, {column}) of batch {batch} of shared output {output}: keep to disjoint \
         parts, use only `adding()`, or make two launches"
    )]
    #[non_exhaustive]
    Collision { output: usize, batch: usize, row: usize, column: usize },
    /// The ring `name` was asked for more slots at once than its `depth`.
    #[error(
        "all {depth} buffers of ring `{name}` are in use: drop a tile first, or make the ring deeper"
    )]
    #[non_exhaustive]
    RingExhausted { name: &'static str, depth: usize },
    /// The `shape` of the buffer `name` has more than `limit` elements.
    #[error("buffer `{name}` of {shape} elements exceeds the limit of {limit}")]
    #[non_exhaustive]
    HugeBuffer { name: &'static str, shape: Dims, limit: usize },
    /// `depth` products of `i8`s, and a bias, may add up to `bound` in size.
    #[error(
        "a sum of {depth} products of these `i8`s may reach {bound}, which `i32` cannot hold: split the depth, or \
         add the bias in a wider type"
    )]
    #[non_exhaustive]
    SumOverflow { depth: usize, bound: u128 },
    /// A vector core was asked for the buffer `name` in a `memory` other than UB.
    #[error("buffer `{name}` is in {memory}, but the cores of `launch_vector` have only UB")]
    #[non_exhaustive]
    NotOnVectorCore { name: &'static str, memory: Memory },
    /// A core of `launch_vector` was asked for its two vector cores.
    #[error("a core of `launch_vector` is a single vector core; only a cube core has two")]
    #[non_exhaustive]
    SingleVectorCore {},
    /// A vector operation has the operands `first` and `second`, which belong to different vector cores.
    #[error(
        "`{first}` and `{second}` are in the UBs of different vector cores, and neither core can reach the other's"
    )]
    #[non_exhaustive]
    TwoUbs { first: &'static str, second: &'static str },
    /// An event flag goes `from` a pipe of one vector core `to` a pipe of the other.
    #[error(
        "{from} and {to} are of different vector cores, and no event flag reaches from one to the other: use \
         `Cross::BetweenVectors`"
    )]
    #[non_exhaustive]
    FlagBetweenVectorCores { from: PipeId, to: PipeId },
    /// The launch lacks a core at one end of this `route`.
    #[error(
        "`{route:?}` names a core that this launch lacks: a cube core has the vector cores 0 and 1, and \
         `launch_vector` has only `AllVectors`"
    )]
    #[non_exhaustive]
    NoSuchCore { route: Cross },
    /// The `pipe` is not on a core at that end of the `route`.
    #[error("this {pipe} is not on a core at that end of `{route:?}`")]
    #[non_exhaustive]
    WrongSide { route: Cross, pipe: PipeId },
    /// A `core` waits for all the others, and `other` does not come.
    #[error(
        "core {core} would wait for ever, as core {other} does not come: every core must do this equally often, \
         whatever its items"
    )]
    #[non_exhaustive]
    Stranded { core: usize, other: usize },
    /// The buffer `name` was not filled from `Pixels` as a whole.
    #[error("img2col needs a whole feature map that is not empty, but `{name}` holds none")]
    #[non_exhaustive]
    NoMap { name: &'static str },
    /// A view of packed 4-bit elements starts inside a byte.
    #[error(
        "a copy of 4-bit elements must start on a byte, but this view starts halfway through one"
    )]
    #[non_exhaustive]
    OddOrigin {},
    /// A quantizer's `offset` does not fit in 9 bits.
    #[error("with_offset: the offset must be from -256 to 255, but is {offset}")]
    #[non_exhaustive]
    QuantizerOffset { offset: i16 },
}

impl Misuse {
    #[cold]
    pub(crate) fn at(self, call: Call) -> KernelError {
        KernelError::Misuse { operation: call.operation, misuse: self, site: call.site }
    }

    pub(crate) fn equal(
        what: &'static str,
        found: usize,
        expected: usize,
        call: Call,
    ) -> Result<(), KernelError> {
        if found == expected {
            Ok(())
        } else {
            Err(Self::Mismatch { what, expected, found }.at(call))
        }
    }

    pub(crate) fn extent(
        what: &'static str,
        found: impl Into<Dims>,
        expected: impl Into<Dims>,
        call: Call,
    ) -> Result<(), KernelError> {
        let (found, expected) = (found.into(), expected.into());
        if found == expected {
            Ok(())
        } else {
            Err(Self::Extent { what, expected, found }.at(call))
        }
    }

    pub(crate) fn within(
        what: &'static str,
        found: usize,
        least: usize,
        most: usize,
        call: Call,
    ) -> Result<(), KernelError> {
        match found {
            _ if found < least => Err(Self::TooSmall { what, least, found }.at(call)),
            _ if found > most => Err(Self::TooLarge { what, most, found }.at(call)),
            _ => Ok(()),
        }
    }

    pub(crate) fn multiple(
        what: &'static str,
        found: usize,
        step: usize,
        call: Call,
    ) -> Result<(), KernelError> {
        if found.is_multiple_of(step) {
            Ok(())
        } else {
            Err(Self::NotMultiple { what, step, found }.at(call))
        }
    }
}
