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
    not(any(feature = "cpu", feature = "npu")),
    allow(dead_code, reason = "only a device runs a kernel")
)]

mod arrange;
mod buffer;
mod check;
mod context;
mod cube;
mod cycle;
mod element;
mod example;
mod expr;
mod fix;
mod global;
mod input;
mod lanes;
mod launch;
mod lend;
mod life;
mod lower;
mod operand;
mod output;
#[cfg(feature = "fp8")]
mod packed;
mod pipe;
pub mod place;
mod reinterpret;
mod ring;
mod route;
mod rules;
mod scalar;
mod shared;
mod state;
mod sync;
mod vector;

pub use self::arrange::{Filters, Pixels};
pub use self::buffer::{Buffer, LocalTile, Window};
pub use self::check::Check;
pub use self::context::Core;
pub use self::cube::{Accumulator, Start};
pub use self::element::{
    Bias, CastFrom, Element, ExprElement, Factor, Int4Pair, MatrixInput, Multiplies, QuantizedFrom,
    ScaledInput, Storable, Sum, VectorCast, VectorElement, VectorFloat, VectorInteger,
};
pub use self::expr::{Expr, IntoExpr, Node};
pub use self::fix::{Conversion, Epilogue};
pub use self::input::Input;
pub use self::launch::{Device, Items};
pub use self::lend::SharedOperands;
pub use self::operand::{Operand, Source, Target, VectorInput, VectorTarget};
pub use self::output::{Output, OutputTile};
pub use self::pipe::{Cube, Feed, Fix, Load, Pipe, PipeKind, Pipes, Store, Vector};
pub use self::ring::{Ring, Slot, SlotWindow};
pub use self::route::Route;
pub use self::shared::Shared;
use crate::isa::FormatId;
pub use crate::isa::{
    Comparison, Cross, Dims, ElementType, Img2Col, KernelError, Memory, Misuse, OutOfRange, PipeId,
    Quantizer, Reduction, Rounding, Tiling, Unit,
};
