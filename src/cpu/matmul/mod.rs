//! Matrix multiplication.
//!
//! From the bottom up: `panels` and `pack` hold operands in the form that `kernel` multiplies, and
//! are shared with the devices. `blocked` covers whole matrices of any layout, with `vector` and
//! `dots` for thin ones. `small` unrolls tiny static ones, and `functions` is what users call.

mod axis;
mod blocked;
mod dots;
mod element;
mod functions;
mod kernel;
mod operand;
mod pack;
mod panels;
mod product;
mod real;
mod shapes;
mod small;
mod sum;
#[cfg(test)]
mod tests;
mod vector;

pub use element::MatmulElement;
pub use functions::{gemm, matmul_into, try_gemm, try_matmul_into};
pub(crate) use kernel::{mma, mma_i8};
pub(crate) use pack::Gather;
pub(crate) use panels::Panels;
