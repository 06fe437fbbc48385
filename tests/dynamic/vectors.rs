//! C++ CuTe's results, and the right answers to faults reported against other libraries.

use serde_json::Value as Json;
use tile_algebra::dynamic::{DynLayout, EvalError, ParseErrorKind, Value, evaluate};

use crate::reference::same_function;

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn passes(case: &Json, result: &Result<Value, EvalError>) -> bool {
    let Some(expected) = case.get("expect").map(text) else {
        return match result {
            Err(EvalError::Parse(error)) => match text(&case["refuse"]) {
                "no such atom" => matches!(error.kind(), ParseErrorKind::UnknownName { .. }),
                "not a copy atom" | "basis strides have no order" => {
                    matches!(error.kind(), ParseErrorKind::WrongKind { .. })
                }
                _ => matches!(error.kind(), ParseErrorKind::Invalid(_)),
            },
            other => other.is_err(),
        };
    };
    let origin = case.get("offset").map_or(String::new(), |offset| format!("{} + ", text(offset)));
    let printed = origin + expected;
    if case.get("group").is_some() && case.get("match").is_none() {
        // Text against text, so that no fault of the parser can hide one of an operation.
        return result.as_ref().is_ok_and(|value| value.to_string() == printed.replace('_', ""));
    }
    let expected = evaluate(&printed).unwrap();
    let tagged = |tag: &str| case["tags"].as_array().is_some_and(|tags| tags.contains(&tag.into()));
    let same = |found: &DynLayout, expected: &DynLayout| {
        let modes =
            case.get("group").is_none() || found.mode_sizes_vec() == expected.mode_sizes_vec();
        modes && same_function(found, expected)
    };
    let is_free = tagged("dynamic") || case.get("group").is_some();
    match (result, &expected) {
        (Ok(Value::Tuple(found)), Value::Tuple(least)) if tagged("conservative") => {
            found.value() >= least.value()
        }
        (Ok(Value::Layout(found)), Value::Layout(expected)) if is_free => same(found, expected),
        (Ok(Value::Moved(found, at)), Value::Moved(expected, origin)) if is_free => {
            at == origin && same(found, expected)
        }
        _ => result.as_ref() == Ok(&expected),
    }
}

#[track_caller]
fn assert_all_pass(lines: &str, count: usize) {
    let mut failures = Vec::new();
    for line in lines.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let arguments: Vec<_> = case["args"].as_array().unwrap().iter().map(text).collect();
        let result = evaluate(&format!("{}({})", text(&case["op"]), arguments.join(", ")));
        if !passes(&case, &result) {
            failures.push(format!("{line}\n    gave {result:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(lines.lines().count(), count);
}

#[test]
fn cute_vectors() {
    assert_all_pass(include_str!("../data/cute-vectors.jsonl"), 1253);
}

#[test]
fn tiled_vectors() {
    assert_all_pass(include_str!("../data/tiled-vectors.jsonl"), 286);
}

#[test]
fn reported_faults() {
    assert_all_pass(include_str!("../data/reported-faults.jsonl"), 10);
}

#[test]
fn compile_cost_cases() {
    assert_all_pass(include_str!("../data/compile-cost-cases.jsonl"), 100);
}
