//! Every route and operation, on both devices, against naive references.
#![cfg(all(feature = "cpu", feature = "npu"))]

#[macro_use]
#[path = "../support/strided.rs"]
mod strided;
#[macro_use]
#[path = "../support/devices.rs"]
mod support;

mod authoring;
mod elision;
mod expressions;
mod fixpipe;
mod hazards;
mod lanes;
mod misuse;
#[cfg(feature = "fp8")]
mod narrow;
mod parts;
mod ragged;
mod routes;
mod shared;
mod vector;
