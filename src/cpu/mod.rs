//! The SIMD CPU backend.

mod device;
pub(crate) mod matmul;
pub(crate) mod parallel;
pub(crate) mod simd;

pub use device::*;
pub use matmul::*;
pub use simd::{SimdLevel, SimdUnavailable};
