//! What a kernel is written against: pipes, copy routes, matrix and vector operations, and buffer rings.
#![allow(dead_code, unused_imports)]

pub(crate) mod backend;
mod error;
mod names;
mod options;
mod quantizer;
pub(crate) mod semantics;
mod tiling;

pub use self::error::{KernelError, Misuse};
pub use self::names::{ElementType, FormatId, Memory, PipeId};
pub use self::options::{Comparison, Img2Col, Reduction, Rounding};
pub use self::quantizer::Quantizer;
pub use self::tiling::Tiling;

/// Something that runs kernels.
pub trait Device: backend::Backend<Outcome = <Self as Device>::Report> {
    /// What a launch returns.
    type Report;
}
