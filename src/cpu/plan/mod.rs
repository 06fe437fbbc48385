//! The planner behind copy, map and reduce. It knows no layout types and no element types.
//!
//! A plan lines up the modes of some erased tensors, and cuts their common index space into rectangular loop
//! [`Nest`]s. A [`Region`] is one nest with the tensors' borrows. It is cut into [`Tiles`] for caches and threads, and
//! lends each tensor as a block, which gives 2-D windows either in place or through a [`Staging`] buffer.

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
