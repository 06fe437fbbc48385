//! The typed entries to the engines, which check the shapes.
//!
//! These functions are compiled for each combination of layouts, so they only describe their
//! operands and pass them on.

mod elementwise;
mod inputs;
mod sink;

pub use self::elementwise::{arithmetic, cast, copy, function, map, update, update_arithmetic};
pub use self::sink::{Sink, allocate};
