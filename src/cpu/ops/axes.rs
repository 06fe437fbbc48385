//! What a reduction runs over.

use core::ops::RangeFull;

use crate::int::Extent;
use crate::layout::extents::{Extents, has_axis};
use crate::layout::mapping::Addressing;
use crate::layout::results::{Reduced, ReducedAllKeeping, ReducedKeeping};
use crate::layout::sealed::Trusted;
use crate::layout::verdict::Verdict;
use crate::layout::{Layout, Mapping, Refusal};
use crate::tuple::outline::Outline;

/// The axes that a reduction runs over. An axis is a top-level mode.
///
/// | Written | Reduces | Shape `(2,3)` becomes |
/// |---|---|---|
/// | `0`, or `ints!(0)` to keep sizes static | one axis | `(3)` |
/// | `..` | all axes | `()` |
/// | `KeepDims(0)` | one axis, to size 1 | `(1,3)` |
/// | `KeepDims(..)` | all axes, to size 1 | `(1,1)` |
#[diagnostic::on_unimplemented(
    message = "this does not name the axes of a reduction",
    note = "write a `usize`, `ints!(1)` or `..`, perhaps inside `KeepDims(..)`"
)]
pub trait Axes: sealed::Selection {
    /// The row-major layout of the result, for an input with the layout `L`.
    type Reduced<L: Mapping>: Mapping;

    // From the result's sizes. A layout's own `reduced` would repeat the static check as a second error.
    #[doc(hidden)]
    fn layout<L: Mapping>(sizes: &[usize], _: Trusted) -> Result<Self::Reduced<L>, Refusal>;
}

/// Keeps the reduced [`Axes`], with size 1, so that the result broadcasts against the input.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let a = View::new(&[1.0, 3.0, 2.0, 6.0], row_major((2, 2)))?;
/// assert_eq!((a / a.sum_over(KeepDims(1))).storage(), [0.25, 0.75, 0.25, 0.75]);
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeepDims<A>(pub A);

pub(super) mod sealed {
    pub trait Selection: Copy {
        const KEEPS: bool;
        /// `None` for all axes; else the axis, if it is static.
        const AXIS: Option<Option<isize>>;

        /// `None` for all axes.
        fn axis(self) -> Option<usize>;
    }
}

use sealed::Selection;

type ExtentsOf<L> = <L as Addressing>::Extents;

macro_rules! axes {
    ($(
        impl$(<$N:ident>)? for $Axes:ty: $keeps:literal, $known:expr, |$this:ident| $axis:expr,
        $Reduced:ty = $Extents:ty;
    )*) => {$(
        #[diagnostic::do_not_recommend]
        impl$(<$N: Extent>)? Axes for $Axes {
            type Reduced<L: Mapping> = $Reduced;

            #[inline]
            fn layout<L: Mapping>(sizes: &[usize], _: Trusted) -> Result<$Reduced, Refusal> {
                <$Extents>::dense(sizes.len(), |mode| sizes[mode])
            }
        }

        impl$(<$N: Extent>)? Selection for $Axes {
            const KEEPS: bool = $keeps;
            const AXIS: Option<Option<isize>> = $known;

            #[inline]
            fn axis($this) -> Option<usize> {
                $axis
            }
        }
    )*};
}

axes! {
    impl<N> for N: false, Some(N::KNOWN), |self| Some(self.get()),
    Reduced<L, N> = <ExtentsOf<L> as Extents>::Without<N>;

    impl<N> for KeepDims<N>: true, Some(N::KNOWN), |self| Some(self.0.get()),
    ReducedKeeping<L, N> = <ExtentsOf<L> as Extents>::OneAt<N>;

    impl for RangeFull: false, None, |self| None,
    Layout<(), ()> = ExtentsOf<Layout<(), ()>>;

    impl for KeepDims<RangeFull>: true, None, |self| None,
    ReducedAllKeeping<L> = <ExtentsOf<L> as Extents>::Ones;
}

/// Whether the types show that a shape does not have an axis, given as [`Selection::AXIS`].
pub(super) const fn lacks_axis(shape: Outline, axis: Option<Option<isize>>) -> bool {
    matches!(axis, Some(axis) if matches!(has_axis(shape.rank(), axis), Verdict::Refused(_)))
}

/// Fails the build if a static axis is not below a static rank.
macro_rules! must_have_axis {
    ($Layout:ty, $axis:expr) => {
        $crate::layout::verdict::refuse!(
            if $crate::cpu::ops::axes::lacks_axis(<$Layout>::SHAPE, $axis),
            "shape {} has no axis {}",
            <$Layout>::SHAPE,
            $crate::tuple::outline::Outline::Int($axis.flatten()),
        );
    };
}
pub(super) use must_have_axis;

/// Fails the build if the static shape of an output is not that of a layout reduced over some [`Axes`].
macro_rules! must_reduce_to {
    ($Layout:ty, $Axes:ident => $Output:ty) => {
        $crate::cpu::ops::axes::must_have_axis!($Layout, $Axes::AXIS);
        $crate::layout::verdict::refuse!(
            if !$crate::cpu::ops::axes::lacks_axis(<$Layout>::SHAPE, $Axes::AXIS)
                && $crate::cpu::ops::shapes::differ($Axes::Reduced::<$Layout>::SHAPE, <$Output>::SHAPE),
            "the result has shape {}, but the output {}",
            $Axes::Reduced::<$Layout>::SHAPE,
            <$Output>::SHAPE,
        );
    };
}
pub(super) use must_reduce_to;
