//! What a reduction runs over.

use core::ops::RangeFull;

use super::CopyElement;
use super::shapes::{check_axis, shape_of};
use super::typed::Sink;
use crate::cpu::OperationError;
use crate::cpu::reduce::strategy::Targets;
use crate::int::Extent;
use crate::layout::results::{Reduced, ReducedAllKeeping, ReducedKeeping};
use crate::layout::{Layout, LayoutError, Mapping, ResultLayouts};
use crate::tensor::Tensor;

/// The axes that a reduction runs over. An axis is a top-level mode.
///
/// | Written | Reduces | Shape `(2,3)` becomes |
/// |---|---|---|
/// | `0`, or `ints!(0)` to keep sizes static | one axis | `(3)` |
/// | `..` | all axes | `()` |
/// | `KeepDims(0)` | one axis, to size 1 | `(1,3)` |
/// | `KeepDims(..)` | all axes, to size 1 | `(1,1)` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name the axes of a reduction",
    note = "write a `usize`, `ints!(1)` or `..`, perhaps inside `KeepDims(..)`"
)]
pub trait Axes: sealed::Selection {
    /// The row-major layout of the result, for an input with the layout `L`.
    type Reduced<L: Mapping>: Mapping;

    #[doc(hidden)]
    fn reduced<L: Mapping>(self, input: &L) -> Result<Self::Reduced<L>, LayoutError>;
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

impl<N: Extent> Selection for N {
    const KEEPS: bool = false;
    const AXIS: Option<Option<isize>> = Some(N::KNOWN);

    fn axis(self) -> Option<usize> {
        Some(self.get())
    }
}

impl Selection for RangeFull {
    const KEEPS: bool = false;
    const AXIS: Option<Option<isize>> = None;

    fn axis(self) -> Option<usize> {
        None
    }
}

impl<A: Selection> Selection for KeepDims<A> {
    const KEEPS: bool = true;
    const AXIS: Option<Option<isize>> = A::AXIS;

    fn axis(self) -> Option<usize> {
        self.0.axis()
    }
}

#[diagnostic::do_not_recommend]
impl<N: Extent> Axes for N {
    type Reduced<L: Mapping> = Reduced<L, N>;

    fn reduced<L: Mapping>(self, input: &L) -> Result<Reduced<L, N>, LayoutError> {
        input.try_reduced(self)
    }
}

impl<N: Extent> Axes for KeepDims<N> {
    type Reduced<L: Mapping> = ReducedKeeping<L, N>;

    fn reduced<L: Mapping>(self, input: &L) -> Result<ReducedKeeping<L, N>, LayoutError> {
        input.try_reduced_keeping(self.0)
    }
}

impl Axes for RangeFull {
    type Reduced<L: Mapping> = Layout<(), ()>;

    fn reduced<L: Mapping>(self, _: &L) -> Result<Layout<(), ()>, LayoutError> {
        Ok(Layout::new((), ()))
    }
}

impl Axes for KeepDims<RangeFull> {
    type Reduced<L: Mapping> = ReducedAllKeeping<L>;

    fn reduced<L: Mapping>(self, input: &L) -> Result<ReducedAllKeeping<L>, LayoutError> {
        Ok(input.reduced_all_keeping())
    }
}

/// Fails the build if a static axis is not below a static rank.
macro_rules! must_have_axis {
    ($Layout:ty, $axis:expr) => {
        $crate::layout::verdict::refuse!(
            match $axis {
                Some(axis) => $crate::layout::extents::has_axis(<$Layout>::SHAPE.rank(), axis),
                None => $crate::layout::verdict::Verdict::Holds,
            },
            "shape {} lacks this axis",
            <$Layout>::SHAPE,
        );
    };
}
pub(super) use must_have_axis;

/// Whether a reduction has a result for no elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Empty {
    Allowed,
    Refused,
}

/// The layout of a reduction's result, and where each mode of the input goes in it.
#[inline]
pub(super) fn resolve<X: Axes, L: Mapping>(
    operation: &'static str,
    input: &L,
    axes: X,
    empty: Empty,
) -> Result<(X::Reduced<L>, Targets), OperationError> {
    let targets = targets(operation, &shape_of(input), axes.axis(), X::KEEPS, empty)?;
    Ok((axes.reduced(input).map_err(|error| error.reason().of(operation))?, targets))
}

/// Runs a reduction of all axes, without allocating its result.
#[inline]
pub(super) fn of_all<U: CopyElement + Default>(
    operation: &'static str,
    input: &impl Mapping,
    empty: Empty,
    reduce: impl FnOnce(&mut Sink<'_, U, Layout<(), ()>>, &Targets) -> Result<(), OperationError>,
) -> Result<U, OperationError> {
    let targets = targets(operation, &shape_of(input), None, false, empty)?;
    let mut result = Tensor::scalar(U::default());
    reduce(&mut Sink::new(&mut result), &targets)?;
    Ok(result.storage()[0])
}

fn targets(
    operation: &'static str,
    shape: &[usize],
    axis: Option<usize>,
    keeps: bool,
    empty: Empty,
) -> Result<Targets, OperationError> {
    axis.map_or(Ok(()), |axis| check_axis(operation, axis, shape))?;
    let target = |mode: usize| {
        let axis = axis.filter(|&axis| axis != mode)?;
        Some(if keeps || mode < axis { mode } else { mode - 1 })
    };
    match (0..shape.len()).find(|&mode| target(mode).is_none() && shape[mode] == 0) {
        Some(axis) if empty == Empty::Refused => {
            Err(OperationError::EmptyAxis { operation, axis, shape: shape.to_vec() })
        }
        _ => Ok((0..shape.len()).map(target).collect()),
    }
}
