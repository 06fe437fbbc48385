//! Kernels written once, for any [`Device`](crate::device::Device).
//!
//! Each takes views of any layout and any sizes, and returns the device's report. Their sources are short, and use
//! only the crate's public interface: copy a file into your own crate, and change it. `batched.rs` and `conv.rs` need `matmul.rs`
//! beside it.

mod attention;
mod batched;
mod conv;
mod matmul;
mod normalize;

pub use self::attention::{Mask, flash_attention};
pub use self::batched::quantized_batched_matmul;
pub use self::conv::conv2d;
pub use self::matmul::{matmul, matmul_bias, matmul_with};
pub use self::normalize::{layer_norm, softmax};

#[cfg(all(doctest, feature = "cpu", feature = "npu"))]
#[doc = include_str!("../../docs/kernels.md")]
struct Manual;
