//! Layouts whose nesting is part of their type, and their algebra.

mod error;

pub use error::{LayoutError, Refusal};
