//! Why an operator was refused.

use std::vec::Vec;

use crate::cpu::OperationError;
use crate::cpu::error::Sizes;
use crate::device::KernelError;
use crate::layout::LayoutError;
use crate::layout::fallible::OperationFailure;

/// Why a network operator was refused.
///
/// The errors of layouts, CPU operations and kernels convert to it, so `?` serves a function that
/// mixes them.
///
/// ```
/// # use tile_algebra::{nn, prelude::*};
/// fn residual(features: usize) -> Result<f32, nn::NnError> {
///     let input = View::new(&[1.0; 6], row_major((2, 3)))?;
///     let weight = View::new(&[0.5; 9], row_major((3, features)))?;
///     let mut output = input.zeros_like()?;
///     nn::try_linear(&input, &weight, nn::NoBias, &mut output)?;
///     Ok(output.try_add(&input)?.sum())
/// }
/// assert_eq!(residual(3)?, 15.0);
/// let text = "linear: the input has 3 features, but the weight is for 2";
/// assert_eq!(residual(2).unwrap_err().to_string(), text);
/// # Ok::<(), nn::NnError>(())
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NnError {
    /// The arguments do not fit together. Nothing was written.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    Argument {
        /// The name of the operator, such as `"conv2d"`.
        operation: &'static str,
        /// What is wrong with them.
        reason: ArgumentError,
    },
    /// A layout was refused, or working memory could not be allocated.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// An operation of [`cpu`](crate::cpu) was refused.
    #[error(transparent)]
    Operation(#[from] OperationError),
    /// The device refused the kernel, or found a fault in it. The output may be partly written.
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

/// The reason inside an [`NnError::Argument`]. Pairs are (vertical, horizontal).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum ArgumentError {
    /// An argument does not have the modes that the operator needs.
    #[error("`{argument}` must have shape {expected}, but has {}", Sizes(found))]
    #[non_exhaustive]
    Rank { argument: &'static str, expected: &'static str, found: Vec<usize> },
    /// An argument does not have the shape that the others call for.
    #[error("`{argument}` must have shape {}, but has {}", Sizes(expected), Sizes(found))]
    #[non_exhaustive]
    Shape { argument: &'static str, expected: Vec<usize>, found: Vec<usize> },
    /// The input and the weight of a convolution differ in their channels.
    #[error("the input has {input} channels, but the weight is for {weight}")]
    #[non_exhaustive]
    Channels { input: usize, weight: usize },
    /// The groups of a convolution cannot be equal.
    #[error("{channels} channels and {filters} filters do not make {groups} equal groups")]
    #[non_exhaustive]
    Groups { groups: usize, channels: usize, filters: usize },
    /// A convolution on a device has several groups.
    #[error(
        "a launch computes one group, not {groups}: give each its own, with its slices of the tensors"
    )]
    #[non_exhaustive]
    GroupsOnDevice { groups: usize },
    /// The input and the weight of a linear layer differ in their features.
    #[error("the input has {input} features, but the weight is for {weight}")]
    #[non_exhaustive]
    Features { input: usize, weight: usize },
    /// A stride, a dilation or a size is zero.
    #[error("the {parameter} must be positive, but is {found:?}")]
    #[non_exhaustive]
    NotPositive { parameter: &'static str, found: (usize, usize) },
    /// No window fits the image.
    #[error(
        "a window of {window:?} with dilation {dilation:?} is larger than the padded image, {padded:?}"
    )]
    #[non_exhaustive]
    WindowTooLarge { window: (usize, usize), dilation: (usize, usize), padded: (usize, usize) },
    /// The padding overflows, or is too much for a pool's window.
    #[error("padding of {padding:?} is too much: the most is {most:?}")]
    #[non_exhaustive]
    TooMuchPadding { padding: (usize, usize), most: (usize, usize) },
    /// A batch is too small to have a variance.
    #[error("batch statistics need at least 2 values in each channel, but there are {count}")]
    #[non_exhaustive]
    TooFewValues { count: usize },
    /// A batch norm's `epsilon` is negative or NaN.
    #[error("epsilon must be 0 or more, but is {epsilon}")]
    #[non_exhaustive]
    Epsilon { epsilon: f64 },
    /// A batch norm in training has an `epsilon` of 0, by which a constant channel would be divided.
    #[error("epsilon must be positive in training, but is 0")]
    #[non_exhaustive]
    ZeroEpsilon {},
    /// A label is not a class.
    #[error("label {label} of sample {sample} is out of range for {classes} classes")]
    #[non_exhaustive]
    Label { label: i128, sample: usize, classes: usize },
}

/// An error that does not yet name its operator.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum Failure {
    Argument(#[from] ArgumentError),
    Layout(#[from] LayoutError),
    Kernel(#[from] KernelError),
}

pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl OperationFailure for NnError {
    type Cause = Failure;

    fn of(cause: Failure, operation: &'static str) -> Self {
        match cause {
            Failure::Argument(reason) => Self::Argument { operation, reason },
            Failure::Layout(error) => error.reason().of(operation).into(),
            Failure::Kernel(error) => error.into(),
        }
    }
}
