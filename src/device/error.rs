//! Why a launch failed.

use core::panic::Location;
use std::boxed::Box;

use crate::layout::LayoutError;

/// Why a kernel was refused or stopped.
#[derive(Debug, thiserror::Error)]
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
    Device(Box<dyn core::error::Error + Send + Sync>),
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
        Self::Device(Box::new(fault))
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
    #[error("a quantisation offset must be from -256 to 255, but is {offset}")]
    #[non_exhaustive]
    QuantizerOffset { offset: i16 },
}
