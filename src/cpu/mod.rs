//! The SIMD CPU backend: copies, elementwise arithmetic, reductions and matmul on tensors of any
//! layout, and the device that runs kernels on the CPU.
//!
//! The functions here write into an output, which comes after the inputs. Their allocating forms are
//! methods and operators of [`Tensor`](crate::tensor::Tensor).
//!
//! ```
//! use tile_algebra::prelude::*;
//!
//! let a = View::new(&[1.0, 2.0, 3.0, 4.0], row_major((2, 2)))?;
//! let mut out = Owned::zeros(row_major((2, 2)))?;
//! cpu::add_into(&a, &a.transpose(), &mut out);
//! out *= 0.5;
//! assert_eq!(out.sum_over(0).storage(), [3.5, 6.5]);
//! # Ok::<(), LayoutError>(())
//! ```

mod device;
mod elementwise;
pub(crate) mod error;
pub(crate) mod matmul;
mod ops;
pub(crate) mod parallel;
mod plan;
mod processor;
mod reduce;
mod softmax;
mod veil;

pub(crate) use crate::compute::simd;
pub use device::*;
pub use error::OperationError;
pub use matmul::*;
pub use ops::*;
pub use simd::{SimdLevel, SimdUnavailable};
