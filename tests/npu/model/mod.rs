//! Random programs go through the checker and through a naive byte-by-byte model, and the two must agree: on whether
//! there is a fault, at which instruction, of which kind, and on which element.

mod naive;
mod program;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tile_algebra::npu::FaultKind;

use self::naive::{Finding, Model};
use self::program::{Op, simulate};

/// The name of a fault's kind, and what the model should have found.
fn finding(kind: &FaultKind) -> (String, Finding) {
    let at = |position: &tile_algebra::npu::Position| {
        (position.buffer.clone().unwrap_or("global".into()), position.row, position.column)
    };
    match kind {
        FaultKind::Race { hazard, position, earlier, .. } => {
            let name =
                format!("{hazard} {}", if position.buffer.is_some() { "on chip" } else { "in GM" });
            (name, Finding::Race(*hazard, earlier.pipe, at(position)))
        }
        FaultKind::CoreConflict { hazard, position, .. } => {
            (format!("{hazard} across cores"), Finding::Conflict(*hazard, at(position)))
        }
        FaultKind::Unwritten { position, padded_by, .. } => (
            if padded_by.is_some() { "padding" } else { "unwritten" }.into(),
            Finding::Unwritten(padded_by.is_some(), at(position)),
        ),
        FaultKind::Hang { .. } => ("hang".into(), Finding::Hang),
        FaultKind::SetTwice { wait, .. } => {
            (if wait.is_some() { "set overtakes" } else { "set twice" }.into(), Finding::SetTwice)
        }
        FaultKind::LeftSet { .. } => ("left set".into(), Finding::LeftSet),
        other => panic!("the programs are well formed, but: {other}"),
    }
}

/// Makes a program for each core from candidates. Faulty ones are left out unless their `dare` is high enough, so that
/// programs grow long before they go wrong. Returns the findings at the end of the last program.
fn build(cores: &[Vec<(Vec<Op>, u8)>], drains: bool) -> (Vec<Vec<Op>>, Vec<Finding>) {
    let (mut model, mut programs) = (Model::default(), Vec::new());
    for candidates in cores {
        model.next_core();
        programs.push(Vec::new());
        for (ops, dare) in candidates {
            for &op in ops {
                let findings = model.findings(op);
                if findings.iter().any(|finding| *dare < finding.dare_needed()) {
                    break;
                }
                programs.last_mut().unwrap().push(op);
                if !findings.is_empty() {
                    return (programs, findings);
                }
                model.apply(op);
            }
        }
        let waits = model.waits_left();
        if !drains && !waits.is_empty() {
            return (programs, vec![Finding::LeftSet]);
        }
        programs.last_mut().unwrap().extend(waits);
    }
    (programs, Vec::new())
}

#[test]
fn the_checker_agrees_with_a_naive_model() {
    let candidates = prop::collection::vec((program::ops(), any::<u8>()), 20..100);
    let strategy = (prop::collection::vec(candidates, 1..=2), prop::bool::weighted(0.9));
    let config = Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let seen = RefCell::new(BTreeMap::<String, usize>::new());
    let outcome = TestRunner::new(config).run(&strategy, |(cores, drains)| {
        let (programs, findings) = build(&cores, drains);
        let (fault, issued) = simulate(&programs);
        prop_assert_eq!(
            issued,
            programs.iter().map(Vec::len).sum::<usize>(),
            "stopped early: {:?}",
            fault
        );
        let name = match fault {
            Some(fault) => {
                let (name, finding) = finding(&fault.kind);
                prop_assert!(
                    findings.contains(&finding),
                    "{fault}\nbut the model has {findings:?}"
                );
                name
            }
            None => {
                prop_assert!(findings.is_empty(), "missed {findings:?}");
                "clean".into()
            }
        };
        *seen.borrow_mut().entry(name).or_default() += 1;
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    println!("{:#?}", seen.borrow());
    assert_eq!(seen.borrow().len(), 16, "some outcome never came up");
}
