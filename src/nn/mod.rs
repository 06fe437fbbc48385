//! Network operators, forward and backward, with PyTorch's semantics.
//!
//! These are plain functions: there is no autograd. They take tensors of any layout. Images have shape
//! `(images, channels, height, width)` whatever their order in memory, so NCHW and NHWC differ only
//! in their strides.
//!
//! Outputs come last, are overwritten, and must have exactly the right shape. Static ranks and sizes
//! that do not fit fail `cargo build`. The rest is checked at run time, and a refused call has written
//! nothing.
//!
//! ```
//! use tile_algebra::{nn, prelude::*};
//!
//! let sliding = nn::Sliding::new().padding((1, 1));
//! let image = Owned::from_vec(vec![1.0_f32; 2 * 4 * 4], row_major((1, 2, 4, 4)))?;
//! let weight = Owned::from_vec(vec![0.5; 3 * 2 * 3 * 3], row_major((3, 2, 3, 3)))?;
//! let mut nhwc = Owned::zeros(layout!((1, 3, 4, 4):(48, 1, 12, 3)))?;
//! nn::conv2d(&image, &weight, nn::NoBias, sliding, &mut nhwc);
//! assert_eq!((nhwc[(0, 2, 0, 0)], nhwc[(0, 2, 1, 1)]), (4.0, 9.0));
//! # Ok::<(), LayoutError>(())
//! ```

mod activation;
mod arguments;
mod batch_norm;
mod bias;
mod centring;
mod checks;
mod convolution;
mod declared;
mod depthwise;
mod error;
mod geometry;
mod grid;
mod linear;
mod loss;
mod planes;
mod pool_kernels;
mod pooling;
mod real;
mod sliding;
mod statistics;
mod unfolding;
mod windows;

pub use activation::*;
pub use batch_norm::*;
pub use bias::{Bias, NoBias};
pub use convolution::*;
pub use error::{ArgumentError, NnError};
pub use linear::*;
pub use loss::*;
pub use pooling::*;
pub use real::Real;
pub use sliding::Sliding;
pub use statistics::{RunningStatistics, SavedStatistics};
