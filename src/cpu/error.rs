//! Why an operation on tensors was refused.

use core::fmt;
use std::vec::Vec;

use crate::layout::LayoutError;
use crate::layout::fallible::{OperationFailure, or_fail};

/// A refused copy, map, reduction or product. It has written nothing. A shape lists the size of each mode.
///
/// A [`LayoutError`] converts to it, so `?` serves both.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn total(rows: usize) -> Result<i32, OperationError> {
///     let a = View::new(&[1, 2, 3, 4, 5, 6], row_major((rows, 2)))?;
///     Ok(a.try_add(&a.transpose())?.sum())
/// }
/// assert_eq!(total(2), Ok(20));
/// let error = total(3).unwrap_err();
/// assert_eq!(error.to_string(), "add: shapes (3,2) and (2,3) do not broadcast together");
/// assert_eq!(error.operation(), "add");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum OperationError {
    /// The output does not have the shape of the result.
    #[error(
        "{operation}: the result has shape {}, but the output {}",
        Sizes(result),
        Sizes(output)
    )]
    #[non_exhaustive]
    ShapeMismatch { operation: &'static str, result: Vec<usize>, output: Vec<usize> },
    /// One shape does not stretch to another.
    #[error("{operation}: shape {} does not broadcast to {}", Sizes(from), Sizes(to))]
    #[non_exhaustive]
    NoBroadcast { operation: &'static str, from: Vec<usize>, to: Vec<usize> },
    /// Two inputs do not stretch to any one shape.
    #[error("{operation}: shapes {} and {} do not broadcast together", Sizes(left), Sizes(right))]
    #[non_exhaustive]
    NoCommonShape { operation: &'static str, left: Vec<usize>, right: Vec<usize> },
    /// A new shape has another number of elements.
    #[error("{operation}: shapes {} and {} differ in size", Sizes(from), Sizes(to))]
    #[non_exhaustive]
    SizeMismatch { operation: &'static str, from: Vec<usize>, to: Vec<usize> },
    /// The inner extents of a matrix product differ, or an input has rank 0 and so has none.
    #[error("matmul: shapes {} and {} have no common inner extent", Sizes(left), Sizes(right))]
    #[non_exhaustive]
    InnerExtents { left: Vec<usize>, right: Vec<usize> },
    /// The modes before the matrices do not stretch to any one shape.
    #[error(
        "matmul: the batches of shapes {} and {} do not broadcast together",
        Sizes(left),
        Sizes(right)
    )]
    #[non_exhaustive]
    NoCommonBatches { left: Vec<usize>, right: Vec<usize> },
    /// The axis is not below the rank.
    #[error("{operation}: shape {} has no axis {axis}", Sizes(shape))]
    #[non_exhaustive]
    NoSuchAxis { operation: &'static str, axis: usize, shape: Vec<usize> },
    /// There is no least or greatest of no elements.
    #[error("{operation}: axis {axis} of shape {} is empty", Sizes(shape))]
    #[non_exhaustive]
    EmptyAxis { operation: &'static str, axis: usize, shape: Vec<usize> },
    /// An integer divisor holds a zero, at this flat index.
    #[error("{operation}: element {index} of the integer divisor is zero")]
    #[non_exhaustive]
    DivisionByZero { operation: &'static str, index: usize },
    /// An integer sum does not fit its type. If several do not, this is the one farthest from 0.
    #[error("{operation}: a total of {total} does not fit in {element}")]
    #[non_exhaustive]
    SumOverflow { operation: &'static str, total: i128, element: &'static str },
    /// The result has no layout, or cannot be allocated.
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

impl OperationError {
    /// The name of the refused operation. Its forms share one: `sum_into` and `sum_over` are `"sum"`.
    #[must_use]
    pub const fn operation(&self) -> &'static str {
        match self {
            Self::ShapeMismatch { operation, .. }
            | Self::NoBroadcast { operation, .. }
            | Self::NoCommonShape { operation, .. }
            | Self::SizeMismatch { operation, .. }
            | Self::NoSuchAxis { operation, .. }
            | Self::EmptyAxis { operation, .. }
            | Self::SumOverflow { operation, .. }
            | Self::DivisionByZero { operation, .. } => operation,
            Self::InnerExtents { .. } | Self::NoCommonBatches { .. } => "matmul",
            Self::Layout(error) => error.operation(),
        }
    }
}

impl OperationFailure for OperationError {
    /// It names its operation already.
    type Cause = Self;

    fn of(cause: Self, _: &'static str) -> Self {
        cause
    }
}

#[inline(always)]
#[track_caller]
pub(super) fn or_panic<T>(result: Result<T, impl Into<OperationError>>) -> T {
    or_fail::<OperationError, T>(result.map_err(Into::into), "")
}

/// Prints a shape as layouts do.
pub(crate) struct Sizes<'a>(pub &'a [usize]);

impl fmt::Display for Sizes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (mode, size) in self.0.iter().enumerate() {
            write!(f, "{}{size}", if mode > 0 { "," } else { "" })?;
        }
        f.write_str(")")
    }
}
