//! Copies, maps and reductions, against naive loops.
#![cfg(feature = "cpu")]

mod casts;
mod consecutive;
mod elementwise;
mod formats;
#[cfg(feature = "fp8")]
mod fp8;
mod functions;
mod hazards;
mod interface;
mod ranges;
mod reductions;
mod resources;
mod samples;
mod short_rows;
mod views;
