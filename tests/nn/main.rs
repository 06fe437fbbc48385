//! The network operators, against PyTorch, finite differences and naive loops.
#![cfg(feature = "nn")]

mod convolution;
mod edges;
mod gradients;
mod operators;
mod reference;
mod refusals;
mod support;
mod training;
