//! Copies, maps and reductions, against naive loops.
#![cfg(feature = "cpu")]

mod casts;
mod consecutive;
mod elementwise;
mod formats;
mod hazards;
mod interface;
mod reductions;
mod resources;
mod samples;
mod short_rows;
