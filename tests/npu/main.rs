//! The simulated NPU: its reports, its profile, and the proofs that they can be trusted.
#![cfg(feature = "npu")]

mod chips;
mod cores;
mod counters;
mod estimates;
mod finite;
mod graph;
mod instructions;
mod listing;
#[cfg(feature = "cpu")]
mod manual;
mod model;
mod mutation;
mod profile;
#[cfg(feature = "cpu")]
#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/raw_flags.rs"]
mod raw_flags;
mod reports;
mod reuse;
mod rings;
mod rules;
mod scalar;
mod scaling;
mod support;
mod timeline;
