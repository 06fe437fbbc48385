//! A tensor without its types, which keeps its borrow.
//!
//! Code behind it is compiled once, not once for each layout. It reaches the elements as strided windows.
#![cfg_attr(
    not(all(feature = "nn", feature = "npu", feature = "fp8")),
    allow(dead_code, unused_imports, reason = "each feature uses a part")
)]

mod axis;
mod tensor;

pub use self::axis::{Axes, Axis, Leaf, Run, Shape, last_matrix, run_at, size};
pub use self::tensor::{
    Erased, ErasedMut, ErasedTensor, Grid, Slab, SlabMut, SlabRef, window, window_mut,
};
