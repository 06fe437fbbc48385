//! The planner behind copy, map and reduce. It knows no layout types and no element types.
//!
//! An [`Operand`] describes one tensor. A [`Plan`] lines up the modes of several operands and cuts
//! their common index space into rectangular loop [`Nest`]s. [`Tiles`] cuts a nest into blocks.

#[forbid(unsafe_code)]
mod nest;
mod operand;
#[forbid(unsafe_code)]
mod refine;

pub(super) use nest::{Blocks, Loop, Loops, Nest, OPERANDS, Offsets, Tiles, is_dense, size, walk};
pub(super) use operand::{Axis, Memory, Operand, Shape};
pub(super) use refine::Plan;

/// The place of the output among the operands.
pub(super) const OUTPUT: usize = 0;
/// The place of the first input.
pub(super) const INPUT: usize = 1;
