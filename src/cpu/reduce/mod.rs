//! Reductions over any layouts.
//!
//! A lane is the elements of one output. `strategy` cuts the lanes into tiles, `gather` folds a tile's elements by one
//! of the `rules`, and `statistics` and `integers` make the results of that.

mod gather;
mod integers;
mod rules;
mod statistics;
pub(super) mod strategy;
mod tiles;

pub(super) use self::statistics::{arg_extreme, extreme, mean, std, sum, variance};
pub(super) use self::tiles::{Old, Operands};
