//! Kernels written once, for any [`Device`](crate::device::Device).
//!
//! Each takes views of any layout and any sizes, and returns the device's report. Their sources are short, and use
//! only the crate's public interface: copy a file into your own crate, and change it. It needs beside it the files that it
//! imports from `super`.

mod attention;
mod batched;
mod conv;
mod embedding;
mod linear;
mod matmul;
mod normalize;
mod online_softmax;
mod quantize;
mod rms_norm;
mod rotary;
mod sampling;
mod staging;
mod weights;

pub use self::attention::{
    Mask, PagedCache, flash_attention, flash_attention_with, paged_attention,
};
pub use self::batched::quantized_batched_matmul;
pub use self::conv::conv2d;
pub use self::embedding::embedding;
pub use self::linear::{Activation, gated_linear, linear};
pub use self::matmul::{matmul, matmul_bias, matmul_with};
pub use self::normalize::{layer_norm, softmax};
pub use self::quantize::quantize;
pub use self::rms_norm::{add_rms_norm, rms_norm};
pub use self::rotary::{Pairs, rotary};
pub use self::sampling::{argmax, sample_top_k};
pub use self::weights::{Quantization, Quantized, Weights};
