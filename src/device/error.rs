//! Why a launch failed.

use core::panic::Location;
use std::sync::Arc;

use super::backend::Site;
use super::{Dims, Memory};
use crate::layout::LayoutError;

/// Why a kernel was refused or stopped.
///
/// The library's kernels check their arguments before they write anything. A fault found later leaves the output
/// partly written.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// A view could not be made.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// An operation got operands that no device accepts.
    #[error("{site}: {misuse}")]
    #[non_exhaustive]
    Misuse {
        /// What is wrong.
        misuse: Misuse,
        /// The line of the call.
        site: &'static Location<'static>,
    },
    /// The device found a fault, such as a race. [`KernelError::fault`] gives it its type back.
    #[error(transparent)]
    Device(Arc<dyn core::error::Error + Send + Sync>),
}

impl KernelError {
    /// The device's own report, if this is one and has type `F`.
    pub fn fault<F: core::error::Error + 'static>(&self) -> Option<&F> {
        match self {
            Self::Device(fault) => fault.downcast_ref(),
            _ => None,
        }
    }

    pub(crate) fn device(fault: impl core::error::Error + Send + Sync + 'static) -> Self {
        Self::Device(Arc::new(fault))
    }
}

/// A mistake in the use of the device interface, which every device refuses alike.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum Misuse {
    #[error("{what} must be {expected}, but is {found}")]
    #[non_exhaustive]
    Mismatch { what: &'static str, expected: usize, found: usize },
    #[error("{what} must be {expected}, but is {found}")]
    #[non_exhaustive]
    Extent { what: &'static str, expected: Dims, found: Dims },
    #[error("cannot multiply {lhs} by {rhs}: the inner sizes differ")]
    #[non_exhaustive]
    InnerSizes { lhs: Dims, rhs: Dims },
    #[error("{what} must be at least {least}, but is {found}")]
    #[non_exhaustive]
    TooSmall { what: &'static str, least: usize, found: usize },
    #[error("{what} must be at most {most}, but is {found}")]
    #[non_exhaustive]
    TooLarge { what: &'static str, most: usize, found: usize },
    #[error("{what} must be a multiple of {step}, but is {found}")]
    #[non_exhaustive]
    NotMultiple { what: &'static str, step: usize, found: usize },
    #[error("{extent} elements do not fit `{name}`, which has room for {room}")]
    #[non_exhaustive]
    DoesNotFit { name: &'static str, extent: Dims, room: Dims },
    #[error("a window at {origin:?} starts outside the {extent} elements it is cut from")]
    #[non_exhaustive]
    Outside { origin: (usize, usize), extent: Dims },
    #[error("there is no batch {index} among {batches}")]
    #[non_exhaustive]
    NoSuchBatch { index: usize, batches: usize },
    #[error("vector operands must be single matrices that broadcast, but are {left} and {right}")]
    #[non_exhaustive]
    NoBroadcast { left: Dims, right: Dims },
    #[error(
        "all {depth} buffers of ring `{name}` are in use: drop a tile first, or make the ring deeper"
    )]
    #[non_exhaustive]
    RingExhausted { name: &'static str, depth: usize },
    #[error("buffer `{name}` of {shape} elements exceeds the limit of {limit}")]
    #[non_exhaustive]
    HugeBuffer { name: &'static str, shape: Dims, limit: usize },
    #[error("buffer `{name}` is in {memory}, but the cores of `launch_vector` have only UB")]
    #[non_exhaustive]
    NotOnVectorCore { name: &'static str, memory: Memory },
    #[error("img2col needs a whole feature map that is not empty, but `{name}` holds none")]
    #[non_exhaustive]
    NoMap { name: &'static str },
    #[error(
        "a copy of 4-bit elements must start on a byte, but this view starts halfway through one"
    )]
    #[non_exhaustive]
    OddOrigin {},
    #[error("a quantisation offset must be from -256 to 255, but is {offset}")]
    #[non_exhaustive]
    QuantizerOffset { offset: i16 },
}

impl Misuse {
    pub(crate) fn at(self, site: Site) -> KernelError {
        KernelError::Misuse { misuse: self, site }
    }

    pub(crate) fn equal(
        what: &'static str,
        found: usize,
        expected: usize,
        site: Site,
    ) -> Result<(), KernelError> {
        if found == expected {
            Ok(())
        } else {
            Err(Self::Mismatch { what, expected, found }.at(site))
        }
    }

    pub(crate) fn within(
        what: &'static str,
        found: usize,
        least: usize,
        most: usize,
        site: Site,
    ) -> Result<(), KernelError> {
        match found {
            _ if found < least => Err(Self::TooSmall { what, least, found }.at(site)),
            _ if found > most => Err(Self::TooLarge { what, most, found }.at(site)),
            _ => Ok(()),
        }
    }

    pub(crate) fn multiple(
        what: &'static str,
        found: usize,
        step: usize,
        site: Site,
    ) -> Result<(), KernelError> {
        if found.is_multiple_of(step) {
            Ok(())
        } else {
            Err(Self::NotMultiple { what, step, found }.at(site))
        }
    }
}
