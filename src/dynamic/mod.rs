//! Layouts of run-time rank: the same algebra by value, their text, and pictures of any layout.
//!
//! [`DynLayout`] serves where the nesting is data: in a compiler, a file reader or a calculator.
//!
//! ```
//! use tile_algebra::dynamic::{DynLayout, evaluate};
//!
//! let matrix: DynLayout = "(8, 6):(6, 1)".parse()?;
//! let (tile, offset) = matrix.try_local_tile((4, 2), (1, 2))?;
//! assert_eq!(format!("{offset} + {tile}"), "28 + (4,2):(6,1)");
//!
//! let same = evaluate("local_tile((8,6):(6,1), (4,2), (1,2))")?;
//! assert_eq!(same.to_string(), "28 + (4,2):(6,1)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algebra;
mod argument;
mod array;
mod basis;
mod composed;
mod convert;
mod layout;
mod leaf;
mod mapping;
pub mod mlir;
mod modes;
mod picture;
mod reshape;
mod shapes;
mod swizzle;
mod text;
mod threads;
mod tiling;
mod tree;
mod window;

pub(crate) use algebra::Cut;
pub use argument::{DynPattern, DynTiler, DynTuple};
pub use basis::DynBasisLayout;
pub use composed::DynComposed;
pub use layout::DynLayout;
pub use picture::{Picture, PictureError};
pub use swizzle::{DynSwizzle, DynSwizzled};
pub use text::{EvalError, ParseError, ParseErrorKind, Value, evaluate, operations};
pub use threads::{DynCopyAtom, DynMmaAtom, DynTiledCopy, DynTiledMma, atoms};
pub(crate) use tiling::TileGrid;

/// The deepest nesting of a [`DynLayout`], and of brackets or of calls in a text.
pub const MAX_DEPTH: usize = 64;

/// The longest text that is parsed, in bytes.
pub const MAX_TEXT_BYTES: usize = 64 * 1024;
