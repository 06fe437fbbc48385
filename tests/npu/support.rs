//! Small kernels' common parts.

use tile_algebra::device::{Core, Device, KernelError, Memory, Misuse, Pipes};
use tile_algebra::layout::FixedRank;
use tile_algebra::npu::{Chip, Fault, Npu, Profile};
use tile_algebra::prelude::*;

pub type Outcome = Result<Profile, KernelError>;

/// A row-major matrix of small integers, which every type holds and sums exactly.
pub fn matrix<T: Number>(
    rows: usize,
    columns: usize,
) -> Owned<T, impl FixedRank + Send + Sync + use<T>> {
    Owned::from_vec(numbers(rows * columns), row_major((rows, columns))).unwrap()
}

pub fn numbers<T: Number>(count: usize) -> Vec<T> {
    (0..count).map(|index| ((index * 7 + index / 5) as i32 % 5 - 2).cast()).collect()
}

/// Runs a program on one core.
pub fn run_on(
    mut npu: Npu,
    program: impl Fn(Core<'_>, Pipes<'_>) -> Result<(), KernelError> + Sync,
) -> Outcome {
    npu.launch([()], |core, _| program(core, core.pipes()))
}

pub fn run(program: impl Fn(Core<'_>, Pipes<'_>) -> Result<(), KernelError> + Sync) -> Outcome {
    run_on(Npu::default(), program)
}

#[track_caller]
pub fn fault(outcome: Outcome) -> Fault {
    let error = outcome.expect_err("the kernel should draw a report");
    error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone()
}

#[track_caller]
pub fn misuse<T: std::fmt::Debug>(outcome: Result<T, KernelError>) -> Misuse {
    match outcome {
        Err(KernelError::Misuse { misuse, .. }) => misuse,
        other => panic!("not a misuse: {other:?}"),
    }
}

/// Checks the whole text of a report. Each source position in it is replaced by the comment on that line.
#[track_caller]
pub fn assert_reads(outcome: Outcome, source: &str, expected: &str) {
    let (file, mut text) = (std::panic::Location::caller().file(), fault(outcome).to_string());
    while let Some(start) = text.find(file) {
        let rest = &text[start + file.len()..];
        let position = rest.split(|c: char| c != ':' && !c.is_ascii_digit()).next().unwrap();
        let line: usize = position.split(':').nth(1).unwrap().parse().unwrap();
        let label =
            source.lines().nth(line - 1).unwrap().split_once("// ").map_or("?", |(_, label)| label);
        text.replace_range(start..start + file.len() + position.len(), &format!("<{label}>"));
    }
    let expected: Vec<&str> = expected.lines().map(str::trim).collect();
    assert_eq!(text.lines().map(str::trim).collect::<Vec<_>>(), expected, "\n{text}");
}

/// A chip whose memories are so small that tiny problems take many tiles.
pub fn tiny(chip: Chip, cores: usize) -> Chip {
    let capacities =
        [(Memory::L1, 8), (Memory::L0A, 2), (Memory::L0B, 2), (Memory::L0C, 2), (Memory::Ub, 12)];
    let builder = chip.builder().cores(cores).vector_cores(cores);
    let shrunk = capacities
        .into_iter()
        .fold(builder, |chip, (memory, kib)| chip.capacity(memory, kib << 10));
    shrunk.build().unwrap()
}

/// The events of a launch's trace.
pub fn events(profile: &Profile) -> Vec<serde_json::Value> {
    let mut json = Vec::new();
    profile.trace().expect("the device was tracing").write_json(&mut json).unwrap();
    let mut trace: serde_json::Value = serde_json::from_slice(&json).unwrap();
    serde_json::from_value(trace["traceEvents"].take()).unwrap()
}

#[track_caller]
pub fn assert_in_manual(page: &str, text: &str) {
    let manual = std::fs::read_to_string(page).unwrap().replace('\r', "");
    assert!(manual.contains(text), "{page} should have:\n{text}");
}
