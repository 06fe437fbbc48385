//! Every kernel, route and operation, on both devices, against naive references.
#![cfg(all(feature = "cpu", feature = "npu"))]

#[macro_use]
mod support;

mod attention;
mod authoring;
mod backend;
mod conv;
mod copied;
mod elision;
mod example;
mod expressions;
mod fixpipe;
mod lanes;
mod layouts;
mod matmul;
mod misuse;
#[cfg(feature = "fp8")]
mod narrow;
mod normalize;
mod parts;
mod ragged;
mod routes;
mod shared;
mod transformer;
mod tune;
mod vector;
