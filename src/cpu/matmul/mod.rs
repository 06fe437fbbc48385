//! Matrix multiplication.
//!
//! `functions` is what users call. `batches` pairs up the matrices and shares them among threads, and `tiles` brings
//! those of any layout and output type to [`mma`](crate::compute::mma). `small` unrolls tiny static products.

mod batches;
mod element;
mod functions;
mod range;
mod shapes;
mod small;
mod tiles;

pub use element::MatmulElement;
pub use functions::{gemm, matmul_into, try_gemm, try_matmul_into};
