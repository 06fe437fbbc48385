//! The inputs of a closure, as tuples of up to three elements.

use core::slice;

use crate::compute::mat::{AnyRef, MatRef};

/// The most inputs that a kernel has.
pub const MOST_INPUTS: usize = 3;

/// One element of each input. If `HOLDS`, the last input has one element for a whole row.
pub trait Values: Copy + 'static {
    const COUNT: usize;
    type Windows<'a>;
    /// A slice of each input.
    type Row<'a>: Copy;

    fn windows<'a>(inputs: &[AnyRef<'a>]) -> Self::Windows<'a>;
    fn row<'a, const HOLDS: bool>(windows: &Self::Windows<'a>, row: usize) -> Self::Row<'a>;
    /// Shows the compiler that each slice is as long as the output's.
    fn cut<const HOLDS: bool>(row: Self::Row<'_>, length: usize) -> Self::Row<'_>;
    fn at<const HOLDS: bool>(row: Self::Row<'_>, index: usize) -> Self;
}

#[inline(always)]
fn row_of<T>(window: MatRef<'_, T>, row: usize, is_held: bool) -> &[T] {
    if is_held { slice::from_ref(window.get([row, 0])) } else { window.row(row) }
}

macro_rules! tuples {
    ($($count:literal: ($($T:ident $place:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($T: Copy + 'static),*> Values for ($($T,)*) {
            const COUNT: usize = $count;
            type Windows<'a> = ($(MatRef<'a, $T>,)*);
            type Row<'a> = ($(&'a [$T],)*);

            #[inline(always)]
            fn windows<'a>(inputs: &[AnyRef<'a>]) -> Self::Windows<'a> {
                ($(inputs[$place].typed(),)*)
            }

            #[inline(always)]
            fn row<'a, const HOLDS: bool>(windows: &Self::Windows<'a>, row: usize) -> Self::Row<'a> {
                ($(row_of(windows.$place, row, HOLDS && $place + 1 == $count),)*)
            }

            #[inline(always)]
            fn cut<const HOLDS: bool>(row: Self::Row<'_>, length: usize) -> Self::Row<'_> {
                ($(&row.$place[..if HOLDS && $place + 1 == $count { 1 } else { length }],)*)
            }

            #[inline(always)]
            fn at<const HOLDS: bool>(row: Self::Row<'_>, index: usize) -> Self {
                ($(row.$place[if HOLDS && $place + 1 == $count { 0 } else { index }],)*)
            }
        }
    )*};
}

tuples! { 0: () 1: (A 0) 2: (A 0, B 1) 3: (A 0, B 1, C 2) }
