//! Why an operator was refused.

use std::vec::Vec;

use crate::cpu::error::Sizes;
use crate::device::KernelError;
use crate::layout::LayoutError;

/// Why a network operator was refused. Pairs are (vertical, horizontal).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum NnError {
    #[error("`{argument}` must have shape {expected}, but has {}", Sizes(found))]
    #[non_exhaustive]
    Rank { argument: &'static str, expected: &'static str, found: Vec<usize> },
    #[error("`{argument}` must have shape {}, but has {}", Sizes(expected), Sizes(found))]
    #[non_exhaustive]
    Shape { argument: &'static str, expected: Vec<usize>, found: Vec<usize> },
    #[error("the input has {input} channels, but the weight is for {weight}")]
    #[non_exhaustive]
    Channels { input: usize, weight: usize },
    #[error("the {parameter} must be positive, but is {found:?}")]
    #[non_exhaustive]
    NotPositive { parameter: &'static str, found: (usize, usize) },
    #[error(
        "a window of {window:?} with dilation {dilation:?} is larger than the padded image, {padded:?}"
    )]
    #[non_exhaustive]
    WindowTooLarge { window: (usize, usize), dilation: (usize, usize), padded: (usize, usize) },
    #[error("padding of {padding:?} is too much: the most is {most:?}")]
    #[non_exhaustive]
    TooMuchPadding { padding: (usize, usize), most: (usize, usize) },
    #[error("batch statistics need at least 2 values in each channel, but there are {count}")]
    #[non_exhaustive]
    TooFewValues { count: usize },
    #[error("epsilon must be 0 or more, but is {epsilon}")]
    #[non_exhaustive]
    Epsilon { epsilon: f64 },
    #[error("label {label} of sample {sample} is out of range for {classes} classes")]
    #[non_exhaustive]
    Label { label: i128, sample: usize, classes: usize },
    /// Working memory could not be allocated.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// The device refused the kernel, or found a fault in it. The output may be partly written.
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

/// An argument's name and shape.
pub(super) type Named = (&'static str, Vec<usize>);

#[track_caller]
pub(super) fn or_panic<T>(result: Result<T, NnError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

pub(super) fn expect_shape(
    argument: &'static str,
    found: Vec<usize>,
    expected: &[usize],
) -> Result<(), NnError> {
    if found == expected {
        Ok(())
    } else {
        Err(NnError::Shape { argument, expected: expected.into(), found })
    }
}

/// The sizes of a shape that must have `RANK` modes, which `expected` names.
pub(super) fn expect_rank<const RANK: usize>(
    argument: &'static str,
    found: Vec<usize>,
    expected: &'static str,
) -> Result<[usize; RANK], NnError> {
    found.try_into().map_err(|found| NnError::Rank { argument, expected, found })
}

pub(super) fn expect_images(
    argument: &'static str,
    found: Vec<usize>,
) -> Result<[usize; 4], NnError> {
    expect_rank(argument, found, "(images,channels,height,width)")
}

pub(super) fn expect_positive(
    parameter: &'static str,
    found: (usize, usize),
) -> Result<(), NnError> {
    if found.0 > 0 && found.1 > 0 { Ok(()) } else { Err(NnError::NotPositive { parameter, found }) }
}
