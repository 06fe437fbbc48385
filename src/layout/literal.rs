//! The macros that write layouts.

/// A [`Layout`](struct@crate::layout::Layout), written `shape:stride` by the rules of [`ints!`](crate::ints).
/// Run-time strides become `isize`, and may be negative.
///
/// ```
/// # use tile_algebra::prelude::*;
/// const TILE: usize = 16;
/// let m = 4;
/// assert_eq!(layout!((6, 2):(8, -2)).to_string(), "(_6,_2):(_8,_-2)");
/// assert_eq!(layout!((m, 8):(1, m)).to_string(), "(4,_8):(_1,4)");
/// assert_eq!(layout!(const { TILE * 2 }:{ -m }).to_string(), "_32:-4");
/// ```
///
/// # Panics
/// If a run-time extent is negative, or as [`Layout::new`](struct@crate::layout::Layout#method.new) does.
#[macro_export]
macro_rules! layout {
    (const $shape:tt : $($stride:tt)+) => { $crate::layout!([const $shape] : $($stride)+) };
    ($shape:tt : $($stride:tt)+) => {
        $crate::layout::Layout::new($crate::__ints!(extent $shape), $crate::__ints!(stride [$($stride)+]))
    };
}

/// The type of a [`layout!`] value, written by the rules of [`Ints!`](crate::Ints).
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn columns(m: usize) -> Layout!((?, 8):(1, ?)) {
///     layout!((m, 8):(1, m))
/// }
/// assert_eq!(columns(3).size(), 24);
/// ```
#[macro_export]
macro_rules! Layout {
    (const $shape:tt : $($stride:tt)+) => { $crate::Layout!([const $shape] : $($stride)+) };
    ($shape:tt : $($stride:tt)+) => {
        $crate::layout::Layout<$crate::__ints!(usize $shape), $crate::__ints!(isize [$($stride)+])>
    };
}
