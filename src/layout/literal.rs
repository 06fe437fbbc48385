//! The macros that write layouts, and what they expand to.

use super::{
    Congruent, Layout, StrideTuple, kind::Structured, measure::must_be_layout, plain::Zipping,
    tree::Tree,
};
use crate::int::boolean::Yes;
use core::ops::Deref;

/// A shape and a stride. Method lookup tries the `const` constructor first, and finds the other through `Deref`.
pub struct Parts<S, D>(AnyParts<S, D>);
pub struct AnyParts<S, D>(S, D);

#[inline(always)]
pub const fn parts<S, D>(shape: S, stride: D) -> Parts<S, D> {
    Parts(AnyParts(shape, stride))
}

impl<S: Zipping<D, Zipped: Tree<IsStatic = Yes>>, D: StrideTuple> Parts<S, D> {
    #[inline(always)]
    #[must_use]
    pub const fn layout(&self) -> Layout<S, D> {
        const { must_be_layout::<S::Zipped>() }
        <Layout<S, D> as Structured>::FROM_TYPE
    }
}

impl<S, D> Deref for Parts<S, D> {
    type Target = AnyParts<S, D>;

    #[inline(always)]
    fn deref(&self) -> &AnyParts<S, D> {
        &self.0
    }
}

impl<S, D> AnyParts<S, D> {
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn layout(&self) -> Layout<S, D>
    where
        S: Congruent<D>,
        D: StrideTuple,
    {
        Layout::new(self.0, self.1)
    }
}

/// A [`Layout`](struct@crate::layout::Layout), written `shape:stride` by the rules of [`ints!`](crate::ints).
/// Run-time strides become `isize`, and may be negative. Without run-time values, it can stand in a `const`.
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
        $crate::layout::literal::parts($crate::__ints!(extent $shape), $crate::__ints!(stride [$($stride)+])).layout()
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
