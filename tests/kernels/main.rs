//! The library's kernels, on both devices, against naive references.
#![cfg(all(feature = "cpu", feature = "npu"))]

#[macro_use]
#[path = "../support/strided.rs"]
mod strided;
#[macro_use]
#[path = "../support/devices.rs"]
mod support;

mod attention;
mod backend;
mod conv;
mod copied;
mod example;
mod hazards;
mod layouts;
mod matmul;
mod normalize;
mod transformer;
mod tune;
