//! The network operators, against PyTorch, finite differences and naive loops.
#![cfg(feature = "nn")]

mod convolution;
mod edges;
mod extremes;
mod gradients;
mod operators;
mod pooling;
mod reference;
mod refusals;
mod static_shapes;
mod support;
mod training;
