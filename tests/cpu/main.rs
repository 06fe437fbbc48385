//! Copies, maps, reductions and products of tensors, against naive loops.
#![cfg(feature = "cpu")]

mod allocator;
mod casts;
mod consecutive;
mod elementwise;
mod formats;
#[cfg(feature = "fp8")]
mod fp8;
mod functions;
mod hazards;
mod interface;
mod matmul;
mod ranges;
mod reductions;
mod resources;
mod samples;
mod short_rows;
mod views;

#[path = "../support/strided.rs"]
mod strided;
