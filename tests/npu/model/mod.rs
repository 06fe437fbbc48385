//! Random programs go through the checker and through a naive model, and the two must agree: on whether
//! there is a fault, at which instruction, of which kind, and on which element.

mod naive;
mod program;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tile_algebra::device::Unit;
use tile_algebra::npu::{Chip, CounterFault, FaultKind};

use self::naive::{Finding, Model};
use self::program::{Meeting, Op, simulate};

/// The name of a fault's kind, and what the model should have found.
fn finding(kind: &FaultKind) -> (String, Finding) {
    let at = |position: &tile_algebra::npu::Position| {
        (position.buffer.clone().unwrap_or("global".into()), position.row, position.column)
    };
    match kind {
        FaultKind::Race { hazard, position, earlier, later, .. } => {
            let place = if position.buffer.is_some() { "on chip" } else { "in GM" };
            let name = match (earlier.unit, later.unit) {
                _ if earlier.name == "broadcast" => "between two lives".into(),
                (first, second) if first == second => format!("{hazard} {place}"),
                (Unit::Cube, _) | (_, Unit::Cube) => format!("between the sides {place}"),
                _ => "between the vector cores".into(),
            };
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
        FaultKind::Counter { cause: CounterFault::Hang { .. }, .. } => {
            ("counter hangs".into(), Finding::Hang)
        }
        FaultKind::Counter { cause: CounterFault::LeftSet { .. }, .. } => {
            ("counter left set".into(), Finding::LeftSet)
        }
        FaultKind::Counter { cause: CounterFault::Overflow, .. } => {
            ("counter overflows".into(), Finding::Overflow)
        }
        FaultKind::Counter { cause: CounterFault::Overtakes { .. }, .. } => {
            ("counter overtaken".into(), Finding::Overtakes)
        }
        other => panic!("the programs are well formed, but: {other}"),
    }
}

/// Instructions to try, each run with how faulty it may be.
type Candidates = Vec<(Vec<Op>, u8)>;

/// Adds candidates to a program, and returns the findings that end it, if any. Faulty ones are left out unless their
/// `dare` is high enough, so that programs grow long before they go wrong.
fn extend(
    model: &mut Model,
    program: &mut Vec<Op>,
    candidates: &[(Vec<Op>, u8)],
) -> Result<(), Vec<Finding>> {
    'runs: for (ops, dare) in candidates {
        for &candidate in ops {
            for op in model.prepared(candidate) {
                let findings = model.findings(op);
                if findings.iter().any(|finding| *dare < finding.dare_needed()) {
                    continue 'runs;
                }
                program.push(op);
                if !findings.is_empty() {
                    return Err(findings);
                }
                model.apply(op);
            }
        }
    }
    Ok(())
}

/// Makes a program for each group, in the order in which the simulator runs them. With a meeting, that comes halfway.
fn build(
    model: &mut Model,
    programs: &mut [Vec<Op>],
    groups: &[Candidates],
    meeting: Option<Meeting>,
    drains: bool,
) -> Result<(), Vec<Finding>> {
    let middle = |candidates: &Candidates| meeting.map_or(0, |_| candidates.len() / 2);
    if let Some(meeting) = meeting {
        for (group, candidates) in groups.iter().enumerate() {
            model.group = group;
            extend(model, &mut programs[group], &candidates[..middle(candidates)])?;
            programs[group].push(Op::Meet(meeting));
        }
        model.meet(meeting);
    }
    for (group, candidates) in groups.iter().enumerate() {
        model.group = group;
        extend(model, &mut programs[group], &candidates[middle(candidates)..])?;
        let left = model.syncs_left();
        if !drains && !left.is_empty() {
            return Err(vec![Finding::LeftSet]);
        }
        extend(model, &mut programs[group], &[(left, u8::MAX)])?;
    }
    Ok(())
}

#[test]
fn the_checker_agrees_with_a_naive_model() {
    let candidates = prop::collection::vec((program::ops(), any::<u8>()), 20..100);
    let groups = prop::collection::vec(candidates, 1..=2);
    let strategy =
        (groups, prop::option::of(program::meeting()), prop::bool::weighted(0.9), any::<bool>());
    let config = Config {
        cases: 800,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let seen = RefCell::new(BTreeMap::<String, usize>::new());
    let outcome = TestRunner::new(config).run(&strategy, |(groups, meeting, drains, is_2201)| {
        let (mut model, mut programs) =
            (Model::new(is_2201, groups.len()), vec![Vec::new(); groups.len()]);
        let findings =
            build(&mut model, &mut programs, &groups, meeting, drains).err().unwrap_or_default();
        let (fault, issued) =
            simulate(if is_2201 { Chip::ascend_2201() } else { Chip::ascend_3510() }, &programs);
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
    assert_eq!(seen.borrow().len(), 24, "some outcome never came up");
}
