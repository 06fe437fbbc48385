//! The simulated NPU: its reports, its profile, and the proofs that they can be trusted.
#![cfg(feature = "npu")]

mod chips;
mod estimates;
mod graph;
mod model;
mod mutation;
mod profile;
mod reports;
mod rules;
mod scaling;
mod support;
