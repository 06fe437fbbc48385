//! The checks of arguments at run time.

use std::vec::Vec;

use super::ArgumentError;
use super::declared::IMAGES;

/// An argument's name and shape.
pub(super) type Named = (&'static str, Vec<usize>);

pub(super) fn expect_shape(
    argument: &'static str,
    found: Vec<usize>,
    expected: &[usize],
) -> Result<(), ArgumentError> {
    if found == expected {
        Ok(())
    } else {
        Err(ArgumentError::Shape { argument, expected: expected.into(), found })
    }
}

/// The sizes of a shape that must have `RANK` modes, which `expected` names.
pub(super) fn expect_rank<const RANK: usize>(
    argument: &'static str,
    found: Vec<usize>,
    expected: &'static str,
) -> Result<[usize; RANK], ArgumentError> {
    found.try_into().map_err(|found| ArgumentError::Rank { argument, expected, found })
}

pub(super) fn expect_images(
    argument: &'static str,
    found: Vec<usize>,
) -> Result<[usize; 4], ArgumentError> {
    expect_rank(argument, found, IMAGES)
}

pub(super) fn expect_positive(
    parameter: &'static str,
    found: (usize, usize),
) -> Result<(), ArgumentError> {
    if found.0 > 0 && found.1 > 0 {
        Ok(())
    } else {
        Err(ArgumentError::NotPositive { parameter, found })
    }
}
