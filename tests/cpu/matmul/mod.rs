//! The matrix product on tensors, against naive loops.

mod edges;
mod layouts;
mod random;
mod small;
mod support;
#[cfg(feature = "rayon")]
mod threads;
