//! What a kernel is written against: pipes, copy routes, matrix and vector operations, and buffer rings.
//!
//! [`Device::launch`] runs a kernel on each [`Core`]. The kernel makes [`Ring`]s of on-chip buffers, and tells the
//! core's [`Pipes`] to move tiles through them:
//!
//! ```text
//! global ──load──▶ L1 ──feed──▶ L0A, L0B ──cube──▶ L0C ──fix──▶ global, UB or L1
//! global ──load──▶ UB ──vector──▶ UB ──store──▶ global or L1
//! ```
//!
//! The examples on [`Ring`], [`Accumulator`], [`Buffer`] and [`Shared`] are complete kernels. Those on single
//! operations show only a kernel's body, which writes the row `y`.
#![cfg_attr(
    not(feature = "npu"),
    allow(dead_code, unused_imports, reason = "only the simulator uses all of the boundary")
)]

mod arrange;
pub(crate) mod backend;
mod buffer;
mod context;
mod cube;
mod element;
mod error;
mod example;
mod fix;
mod global;
mod launch;
mod lower;
mod names;
mod operand;
mod options;
mod pipe;
pub mod place;
mod quantizer;
mod ring;
mod route;
mod rules;
pub(crate) mod semantics;
mod shared;
mod state;
mod tiling;
mod vector;

pub use self::arrange::{Filters, Pixels};
pub use self::buffer::{Buffer, LocalTile, Window};
pub use self::context::Core;
pub use self::cube::{Accumulator, Start};
pub use self::element::{
    Bias, CastFrom, Element, Factor, MatrixInput, Multiplies, QuantizedFrom, ScaledInput, Storable,
    Sum, VectorElement, VectorFloat, VectorInteger,
};
pub use self::error::{KernelError, Misuse};
pub use self::fix::{Conversion, Epilogue};
pub use self::launch::{Device, Items};
pub(crate) use self::names::FormatId;
pub use self::names::{ElementType, Memory, PipeId};
pub use self::operand::{Operand, Source, Target, VectorInput, VectorTarget};
pub use self::options::{Comparison, Dims, Img2Col, OutOfRange, Reduction, Rounding};
pub use self::pipe::{Cube, Feed, Fix, Load, Pipe, PipeKind, Pipes, Store, Vector};
pub use self::quantizer::Quantizer;
pub use self::ring::{Ring, Slot};
pub use self::route::Route;
pub use self::shared::Shared;
pub use self::tiling::Tiling;
