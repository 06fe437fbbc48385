//! Comparing a typed result with what CuTe printed.

use std::fmt::Display;

use tile_algebra::dynamic::{DynTuple, Value, evaluate};
use tile_algebra::layout::{FixedRank, LayoutError, Refusal};

use crate::reference::same_function;

pub fn moved((layout, offset): (impl Display, isize)) -> String {
    format!("{offset} + {layout}")
}

/// The same structure, with the same values static.
#[track_caller]
pub fn same_text(found: Result<impl Display, LayoutError>, expected: &str) {
    assert_eq!(printed(found.as_ref().map(|found| found as _)), expected);
}

/// The same structure, whichever values are static.
#[track_caller]
pub fn same_unmarked(found: Result<impl Display, LayoutError>, expected: &str) {
    assert_eq!(
        printed(found.as_ref().map(|found| found as _)).replace('_', ""),
        expected.replace('_', "")
    );
}

/// The constant and the method, which must agree.
#[track_caller]
pub fn cosize_of<L: FixedRank>(layout: L) -> usize {
    assert_eq!(L::COSIZE, layout.cosize());
    L::COSIZE
}

/// The same integers, or a layout with the same function.
#[track_caller]
pub fn same_value(found: Result<impl Display, LayoutError>, expected: &str) {
    assert_same_value(&printed(found.as_ref().map(|found| found as _)), expected);
}

/// For an input whose contiguity is hidden from the types.
#[track_caller]
pub fn same_value_or_refused(found: Result<impl Display, LayoutError>, expected: &str) {
    match found {
        Err(error) => assert!(matches!(error.reason(), Refusal::Straddles { .. }), "{error}"),
        found => same_value(found, expected),
    }
}

#[track_caller]
pub fn at_least(found: Result<DynTuple, LayoutError>, expected: &str) {
    assert!(found.unwrap().value() >= expected.parse::<DynTuple>().unwrap().value());
}

#[track_caller]
fn printed(found: Result<&dyn Display, &LayoutError>) -> String {
    found.unwrap().to_string()
}

#[track_caller]
fn assert_same_value(found: &str, expected: &str) {
    let same = match (evaluate(found).unwrap(), evaluate(expected).unwrap()) {
        (Value::Layout(found), Value::Layout(expected)) => same_function(&found, &expected),
        (Value::Moved(found, at), Value::Moved(expected, origin)) => {
            at == origin && same_function(&found, &expected)
        }
        (found, expected) => found == expected,
    };
    assert!(same, "found {found}, but expected {expected}");
}
