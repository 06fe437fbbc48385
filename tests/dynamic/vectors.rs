//! C++ CuTe's results, and the right answers to faults reported against other libraries.

use serde_json::Value as Json;
use tile_algebra::dynamic::{EvalError, ParseErrorKind, Value, evaluate};

use crate::reference::same_function;

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn passes(case: &Json, result: &Result<Value, EvalError>) -> bool {
    let Some(expected) = case.get("expect").map(text) else {
        return match result {
            Err(EvalError::Parse(error)) => matches!(error.kind(), ParseErrorKind::Invalid(_)),
            other => other.is_err(),
        };
    };
    let origin = case.get("offset").map_or(String::new(), |offset| format!("{} + ", text(offset)));
    let expected = evaluate(&(origin + expected)).unwrap();
    let tagged = |tag: &str| case["tags"].as_array().is_some_and(|tags| tags.contains(&tag.into()));
    match (result, &expected) {
        (Ok(Value::Tuple(found)), Value::Tuple(least)) if tagged("conservative") => {
            found.value() >= least.value()
        }
        (Ok(Value::Layout(found)), Value::Layout(expected)) if tagged("dynamic") => {
            same_function(found, expected)
        }
        (Ok(Value::Moved(found, at)), Value::Moved(expected, origin)) if tagged("dynamic") => {
            at == origin && same_function(found, expected)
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
fn reported_faults() {
    assert_all_pass(include_str!("../data/reported-faults.jsonl"), 10);
}

#[test]
fn compile_cost_cases() {
    assert_all_pass(include_str!("../data/compile-cost-cases.jsonl"), 100);
}
