//! The tile primitives under both devices and the tensor operations.
//!
//! They work on borrowed 2-D windows, and know nothing of threads or layouts. None allocates, except in a workspace
//! that its caller lends.
#![cfg_attr(
    not(all(feature = "cpu", feature = "npu")),
    allow(dead_code, unused_imports, reason = "each backend uses a part")
)]

pub mod convert;
pub mod copy;
pub mod exp;
pub mod formula;
pub mod lanes;
mod ln;
pub mod map;
pub mod mat;
pub mod mma;
pub mod rank;
pub mod real;
pub mod reduce;
pub mod simd;
mod transcendental;
