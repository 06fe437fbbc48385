//! Typed layouts and tensors for accelerator kernels.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

pub mod int;
mod tuple;

pub mod layout;

#[cfg(feature = "alloc")]
pub mod dynamic;

pub mod tensor;

#[cfg(feature = "std")]
pub mod device;
#[cfg(feature = "std")]
pub mod kernels;

#[cfg(feature = "cpu")]
pub mod cpu;
#[cfg(feature = "npu")]
pub mod npu;

#[cfg(feature = "nn")]
pub mod nn;

pub mod prelude;

pub use half::{bf16, f16};
#[cfg(feature = "fp8")]
pub use microfloat;
pub use typenum;
