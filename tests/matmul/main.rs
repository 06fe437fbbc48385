//! The matrix product on tensors, against naive loops.
#![cfg(feature = "cpu")]

mod edges;
mod layouts;
mod random;
mod small;
mod support;
#[cfg(feature = "rayon")]
mod threads;
