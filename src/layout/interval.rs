//! Ranges of indices whose ends may be static.

use super::Pattern;
use crate::int::{Extent, arithmetic::Int};
use core::ops::{Range, RangeFrom, RangeFull, RangeTo};
use typenum::U0;

/// A range of indices: `a..b`, `a..`, `..b` or `..`, or the pair `(a, b)`, whose ends may be static.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let row = layout!(10:1);
/// assert_eq!(row.step_slice(ints!(0), 2..8, ints!(2)).0.to_string(), "(3):(_2)");
/// assert_eq!(row.step_slice(ints!(0), ints!((2, 8)), ints!(2)).0.to_string(), "(_3):(_2)");
/// ```
pub trait Interval: Ends {}
impl<R: Ends> Interval for R {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of indices",
    note = "write `a..b`, `a..`, `..b` or `..` with `usize`s, or a pair such as `ints!((1, 9))`"
)]
pub trait Ends {
    type Start: Extent;
    /// An integer, or `..` for the end of the mode.
    type End: Pattern;

    fn ends(self) -> (Self::Start, Self::End);
}

macro_rules! intervals {
    ($($(<$($Parameter:ident),+>)? for $Range:ty = |$this:ident| ($Start:ty, $End:ty) $ends:block)*) => {$(
        impl$(<$($Parameter: Extent),+>)? Ends for $Range {
            type Start = $Start;
            type End = $End;

            #[inline(always)]
            fn ends($this) -> ($Start, $End) $ends
        }
    )*};
}
intervals! {
    <A, B> for (A, B) = |self| (A, B) { self }
    for Range<usize> = |self| (usize, usize) { (self.start, self.end) }
    for RangeFrom<usize> = |self| (usize, RangeFull) { (self.start, ..) }
    for RangeTo<usize> = |self| (U0, usize) { (U0::BLANK, self.end) }
    for RangeFull = |self| (U0, RangeFull) { (U0::BLANK, ..) }
}
