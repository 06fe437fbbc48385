//! Drops each set, wait and barrier of each kernel in turn, and then each set together with its wait.
//!
//! A mutant must be reported, unless the other syncs imply the order that it gave. That is shown from the trace of the
//! whole kernel: every two instructions that touch the same bytes, and were ordered, still are. Following the reports'
//! advice must then repair the mutant. The counts are those in `docs/testing.md`.

mod kernels;
mod replay;

use tile_algebra::npu::{Chip, CounterFault, Fault, FaultKind, Npu};

use self::replay::Replay;
use crate::support::{Outcome, assert_in_manual, fault};

type Kernel<'a> = dyn FnMut(&mut Npu) -> Outcome + 'a;

/// The flag that a fault is about, and whether the fault is a hang.
fn flag_of(fault: &Fault) -> Option<(String, bool)> {
    match &fault.kind {
        FaultKind::Race { .. } => None,
        FaultKind::Hang { flag, .. } => Some((flag.to_string(), true)),
        FaultKind::SetTwice { flag, .. } | FaultKind::LeftSet { flag, .. } => {
            Some((flag.to_string(), false))
        }
        FaultKind::Counter { flag, cause, .. } => {
            Some((flag.to_string(), matches!(cause, CounterFault::Hang { .. })))
        }
        other => panic!("no missing sync explains this: {other}"),
    }
}

/// One missing sync can leave several faults, so this goes on until none is left. Each must go when its advice is
/// followed, and none may be the advice's own doing: a fault of a flag that it brought in, or a hang on one that was whole.
fn repair(mut npu: Npu, first: Fault, replay: &Replay, omitted: &[usize], kernel: &mut Kernel<'_>) {
    let mut faults = vec![first];
    loop {
        npu = npu.following(&faults[faults.len() - 1]);
        let Err(error) = kernel(&mut npu) else { return };
        let next = fault(Err(error));
        let is_new = flag_of(&next).is_some_and(|(flag, hangs)| {
            let mut uses = replay.uses_of(&flag);
            if hangs {
                !uses.any(|number| omitted.contains(&number))
            } else {
                uses.next().is_none()
            }
        });
        let story =
            || faults.iter().chain([&next]).map(Fault::to_string).collect::<Vec<_>>().join("\n");
        assert!(
            !is_new && !faults.contains(&next) && faults.len() < 32,
            "without {omitted:?}:\n{}",
            story()
        );
        faults.push(next);
    }
}

/// Returns how many mutants there are, and how many of them were reported.
fn mutate_on(name: &str, chip: Chip, kernel: &mut Kernel<'_>) -> (usize, usize) {
    let npu = || Npu::new(chip.clone());
    let profile = kernel(&mut npu().tracing()).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(profile.cores(), 1);
    let replay = Replay::of(&profile, chip.name().contains("2201"));
    assert!(replay.is_ordered(&[]), "the checker passed a kernel with a race");

    let mutants: Vec<Vec<usize>> =
        (0..profile.syncs()).map(|number| vec![number]).chain(replay.pairs()).collect();
    let (mut races, mut reported) = (0, 0);
    for omitted in &mutants {
        let mut mutant = npu().omitting_syncs(omitted.clone());
        let Err(error) = kernel(&mut mutant) else {
            assert!(replay.is_ordered(omitted), "{name} on {}: missed {omitted:?}", chip.name());
            continue;
        };
        let fault = fault(Err(error));
        if flag_of(&fault).is_none() {
            // The graph must see these races too, or its word for the others means nothing.
            assert!(
                omitted.len() == 1 || !replay.is_ordered(omitted),
                "without {omitted:?}: {fault}"
            );
            races += 1;
        }
        reported += 1;
        repair(mutant, fault, &replay, omitted, kernel);
    }
    assert!(races > 0, "{name} is too small to show a race");
    (mutants.len(), reported)
}

fn mutate(name: &str, chips: [Chip; 2], kernel: &mut Kernel<'_>) {
    let counts = chips.map(|chip| mutate_on(name, chip, kernel));
    let cells = counts.map(|(mutants, reported)| format!(" {reported} of {mutants} |"));
    assert_in_manual("docs/testing.md", &format!("| {name} |{}", cells.concat()));
}
