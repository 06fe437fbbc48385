//! Every kernel, route and operation, on both devices, against naive references.
#![cfg(all(feature = "cpu", feature = "npu"))]

#[macro_use]
mod support;

mod attention;
mod authoring;
mod conv;
mod example;
mod fixpipe;
mod matmul;
mod misuse;
#[cfg(feature = "fp8")]
mod narrow;
mod normalize;
mod routes;
mod shared;
mod vector;
