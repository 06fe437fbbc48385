//! Elements, memory locations, engines and tensors.

mod element;

pub use element::{Float, Number};
