//! A tiled transpose and a tensor-core matmul for NVIDIA GPUs.
//!
//! Each body is generic over its layouts and over a [`Block`] of threads: a real one on the GPU, and a loop
//! in the tests. [`raw`] holds the same kernels with pointer arithmetic, to compare their instructions with.
#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_ptx, abi_unadjusted, asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx)
)]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]

mod block;
#[cfg(target_arch = "nvptx64")]
mod device;
pub mod matmul;
pub mod raw;
pub mod transpose;

pub use block::{Block, Vector};
