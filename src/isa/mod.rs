//! What a core can be told to do, and the traits of a device that does it. Nothing here is generic.
//!
//! `backend` exports it. The typed interface checks shapes, so a device may rely on what the documentation of [`Instruction`] states.
#![cfg_attr(
    not(all(feature = "cpu", feature = "npu")),
    allow(dead_code, unused_imports, reason = "each device uses a part")
)]

mod backend;
mod error;
mod global;
mod instruction;
mod names;
mod options;
mod quantizer;
mod sync;
mod tiling;
mod vector;

pub use self::backend::*;
pub use self::error::{Call, KernelError, Misuse, Site};
pub use self::global::*;
pub use self::instruction::*;
pub use self::names::{ElementType, FormatId, Memory, PipeId};
pub use self::options::{Comparison, Dims, Img2Col, OutOfRange, Reduction, Rounding};
pub use self::quantizer::Quantizer;
pub use self::sync::*;
pub use self::tiling::Tiling;
pub use self::vector::*;
