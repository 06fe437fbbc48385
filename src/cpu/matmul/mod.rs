//! Matrix multiplication.
//!
//! `functions` is what users call. `batches` pairs up the matrices and shares them among threads, and `tiles` brings
//! those of any layout and output type to [`mma`](crate::compute::mma). `small` unrolls tiny static products.
//!
//! | Case | Method |
//! |---|---|
//! | Strided matrices with static extents of at most 16, except `f16` | Unrolled, with no packing or allocation |
//! | At most 8 rows or columns, by a matrix that is contiguous either way | That matrix is read once, where it lies, in any element type |
//! | Other strided matrices | Blocks of the right operand are packed into panels. The left one is read in place if its rows are contiguous and need no widening |
//! | Nested or swizzled inputs | Tiles are gathered first. A swizzle is followed one element at a time |
//! | Another output type or layout, an `alpha` other than 1, or a `beta` other than 0 and 1 | The sums of a tile are staged, then scaled, cast and stored |
//!
//! Batches that share one input are multiplied as one matrix where their strides allow.
//!
//! The micro-kernel keeps 6 rows of sums in registers: 2 vectors wide with AVX2, and 4 with AVX-512, NEON and scalars. `i8` is
//! widened to 16 bits and multiplied with integer instructions. Both devices use the same code. Each thread keeps
//! its packing buffers, whose size does not grow with the matrices, between calls.
//!
//! Where an integer total may not fit, as beyond a depth of 131,071, the product is first computed in `f64` to find out.

mod batches;
mod element;
mod functions;
mod range;
mod shapes;
mod small;
mod tiles;

pub use element::MatmulElement;
pub use functions::{gemm, matmul_into, try_gemm, try_matmul_into};
