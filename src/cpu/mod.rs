//! The SIMD CPU backend.

mod device;
mod matmul;
