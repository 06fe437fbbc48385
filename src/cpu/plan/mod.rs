//! The planner behind copy, map and reduce. It knows no layout types and no element types.
//!
//! A plan lines up the modes of some erased tensors, and cuts their common index space into rectangular loop
//! [`Nest`]s. A [`Region`] is one nest with the tensors' borrows. It is cut into [`Tiles`] for caches and threads, and
//! lends each tensor as a block, which gives 2-D windows either in place or through a [`Staging`] buffer.
//!
//! # How an operation is planned
//!
//! | Step | What happens | In `src/cpu/` |
//! |---|---|---|
//! | Shortcuts | A static shape of up to 64 elements is a loop in line. Small row-major operands go straight to the kernel | `ops/typed` |
//! | Describe | Each layout becomes a list of axes and leaves, so nothing below is compiled for a layout type | `crate::erased` |
//! | Line up | The operands' leaves are split to common factors. A ragged mode becomes a few rectangular loop nests | `plan` |
//! | Simplify | Loops are sorted by stride, and merged where every operand allows | `plan` |
//! | Tile | Tiles are sized so that each operand uses the cache lines that it touches | `elementwise`, `reduce` |
//! | Stage | An operand that is not contiguous along the kernel's run is transposed or repeated into scratch memory. A copy often needs none | `plan` |
//! | Compute | The loops of `src/compute/` see only windows with contiguous rows. On x86-64, output that outgrows the cache is streamed past it | `elementwise`, `reduce`, `softmax` |
//!
//! Two cases take a slow path. A swizzled operand is staged one element at a time. Modes whose blocks share no factor,
//! such as `(3,4)` against `(4,3)`, are planned run by run.

mod block;
mod nest;
mod refine;
mod region;
mod staging;

pub(super) use block::{BlockMut, BlockRef, Buffer, Output, Spacing};
pub(super) use nest::{Extents, Loops, Nest, OPERANDS, Tiles, is_dense, size};
pub(super) use region::{ModeUse, Region, for_each_lanes, for_each_region};
pub(super) use staging::Staging;

/// The place of the output among the operands.
pub(super) const OUTPUT: usize = 0;
/// The place of the first input.
pub(super) const INPUT: usize = 1;
/// The place of the flat index within a lane, which no memory backs.
pub(super) const INDEX: usize = 2;
