//! Reductions over any layouts.
//!
//! A lane is the elements of one output. `strategy` cuts the lanes into tiles, `gather` folds a tile's elements by one
//! of the `rules`, and `statistics` and `integers` make the results of that.
//!
//! Being right in the rare cases takes extra passes, over only the tiles that need them: one where a result is not finite or
//! a variance and its mean are both nearly 0, and two where a mean all but equals the first element. An integer sum into
//! an existing output of over 128 KiB is checked in a pass of its own, unless the types show that it fits.
//!
//! Float sums add short blocks in `f32` or `f64`, and keep their total in `f64`. A variance is measured from a value near each
//! block's mean, and blocks are merged in `f64` by Chan's formula.

mod gather;
mod integers;
mod rules;
mod statistics;
pub(super) mod strategy;
mod tiles;

pub(super) use self::statistics::{arg_extreme, extreme, mean, std, sum, variance};
pub(super) use self::tiles::{Old, Operands};
