//! Matrix multiplication.
#![allow(dead_code, unused_imports)]

mod kernel;
mod pack;
mod panels;
mod real;
#[cfg(test)]
mod tests;

pub(crate) use kernel::{mma, mma_i8};
pub(crate) use pack::Gather;
pub(crate) use panels::{Block, Panels};
