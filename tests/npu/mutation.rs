//! Drops each set, wait and barrier of each kernel in turn, and then each set together with its wait.
//!
//! A mutant must be reported, unless the other syncs imply the order that it gave. That is shown from the trace of the
//! whole kernel: every two instructions that touch the same on-chip bytes, and were ordered, still are.
//! The counts are those in `docs/npu.md`.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;
use tile_algebra::device::{Memory, PipeId};
use tile_algebra::kernels::{self, Mask};
use tile_algebra::npu::{Chip, FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::graph::{Graph, Span};
use crate::support::{Outcome, assert_in_manual, events, fault, matrix, numbers, tiny};

enum Step {
    Work { pipe: usize, operands: Vec<Operand> },
    Set { number: usize, pipe: usize, flag: String },
    Wait { number: usize, pipe: usize, flag: String },
    Barrier { number: usize, pipe: Option<usize> },
}

struct Operand {
    memory: String,
    bytes: Range<usize>,
    written: bool,
}

fn step(event: &Value) -> Option<Step> {
    let (integer, text) = (
        |value: &Value| value.as_u64().unwrap() as usize,
        |value: &Value| value.as_str().unwrap().to_owned(),
    );
    let (args, pipe) = (&event["args"], integer(&event["tid"]).checked_sub(1)?);
    let operand = |operand: &Value| Operand {
        memory: text(&operand["memory"]),
        bytes: integer(&operand["bytes"][0])..integer(&operand["bytes"][1]),
        written: operand["written"] == true,
    };
    Some(match (event["ph"].as_str()?, event["name"].as_str()?) {
        ("X", _) => Step::Work {
            pipe,
            operands: args["operands"].as_array()?.iter().map(operand).collect(),
        },
        ("i", "set_flag") => {
            Step::Set { number: integer(&args["sync"]), pipe, flag: text(&args["flag"]) }
        }
        ("i", "wait_flag") => {
            Step::Wait { number: integer(&args["sync"]), pipe, flag: text(&args["flag"]) }
        }
        ("i", _) => Step::Barrier {
            number: integer(&args["sync"]),
            pipe: (event["s"] == "t").then_some(pipe),
        },
        _ => return None,
    })
}

/// For each pair of conflicting instructions, whether the syncs that are not `omitted` order them.
fn orders(steps: &[Step], omitted: &[usize], vector_is_in_order: bool) -> Vec<bool> {
    let (mut graph, mut ups, mut orders) = (Graph::default(), HashMap::new(), Vec::new());
    let mut done: Vec<(usize, &[Operand], Span)> = Vec::new();
    for step in steps {
        match step {
            Step::Set { number, .. } | Step::Wait { number, .. } | Step::Barrier { number, .. }
                if omitted.contains(number) => {}
            Step::Set { pipe, flag, .. } => _ = ups.insert(flag, graph.set(*pipe)),
            Step::Wait { pipe, flag, .. } => _ = graph.wait(*pipe, ups.remove(flag).unwrap()),
            Step::Barrier { pipe, .. } => graph.barrier(*pipe),
            Step::Work { pipe, operands } => {
                let span = graph.work(*pipe);
                for (earlier_pipe, earlier_operands, earlier) in &done {
                    let in_order = vector_is_in_order
                        && [*pipe, *earlier_pipe] == [PipeId::Vector as usize; 2];
                    if operands.iter().any(|a| earlier_operands.iter().any(|b| conflict(a, b))) {
                        orders.push(in_order || graph.precedes(earlier.end, span.start));
                    }
                }
                done.push((*pipe, operands, span));
            }
        }
    }
    orders
}

fn conflict(a: &Operand, b: &Operand) -> bool {
    (a.written || b.written)
        && a.bytes.start < b.bytes.end
        && b.bytes.start < a.bytes.end
        && a.memory == b.memory
}

/// The numbers of each set and of the wait that takes it.
fn pairs(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut sets = HashMap::new();
    let pair = |step: &Step| match step {
        Step::Set { number, flag, .. } => sets.insert(flag.clone(), *number).and(None),
        Step::Wait { number, flag, .. } => Some(vec![sets[flag], *number]),
        _ => None,
    };
    steps.iter().filter_map(pair).collect()
}

fn mutate(name: &str, chip: Chip, mut kernel: impl FnMut(&mut Npu) -> Outcome) {
    let vector_is_in_order = !chip.name().contains("2201");
    let npu = || Npu::new(chip.clone());
    let profile = kernel(&mut npu().tracing()).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(profile.cores(), 1);
    let steps: Vec<Step> = events(&profile).iter().filter_map(step).collect();
    let whole = orders(&steps, &[], vector_is_in_order);
    assert!(!whole.contains(&false), "the checker passed a kernel with a race");

    let singles = (0..profile.syncs()).map(|number| vec![number]).collect();
    let mut row = format!("| {name} |");
    for mutants in [singles, pairs(&steps)] {
        let (mut races, mut flag_faults, mut implied) = (0, 0, 0);
        for omitted in &mutants {
            let outcome = kernel(&mut npu().omitting_syncs(omitted.clone()));
            if outcome.is_ok() {
                assert!(
                    orders(&steps, omitted, vector_is_in_order) == whole,
                    "{name}: missed {omitted:?}"
                );
                implied += 1;
                continue;
            }
            match fault(outcome).kind {
                FaultKind::Race { .. } => {
                    // The graph must see these races too, or its word for the others means nothing.
                    assert!(
                        omitted.len() == 1 || orders(&steps, omitted, vector_is_in_order) != whole
                    );
                    races += 1;
                }
                FaultKind::Hang { .. } | FaultKind::SetTwice { .. } | FaultKind::LeftSet { .. } => {
                    flag_faults += 1
                }
                other => panic!("{name} without {omitted:?}: {other}"),
            }
        }
        assert!(races > 0, "{name} is too small to show a race");
        row += &format!(" {} | {} | {implied} |", mutants.len(), races + flag_faults);
    }
    assert_in_manual(&row);
}

fn chip() -> Chip {
    tiny(Chip::ascend_3510(), 1)
}

#[test]
fn matmul() {
    let (a, b, mut c) = (matrix::<f16>(17, 130), matrix::<f16>(130, 3), matrix::<f32>(17, 3));
    let mut tiling = Tiling::new(16, 16, 32);
    tiling.l1_k = 64;
    mutate("matmul", chip(), |npu| {
        kernels::matmul_with(npu, a.view(), b.view(), c.view_mut(), tiling)
    });
}

#[cfg(feature = "cpu")]
#[test]
fn matmul_with_raw_flags() {
    let (a, b, mut c) = (matrix::<f32>(33, 70), matrix::<f32>(70, 3), matrix::<f32>(33, 3));
    let chip = Chip::default().builder().cores(1).build().unwrap();
    mutate("raw flags", chip, |npu| {
        crate::raw_flags::matmul(npu, a.view(), b.view(), c.view_mut())
    });
}

#[test]
fn quantized_batched_matmul() {
    let batch = |rows, columns| {
        Owned::from_vec(numbers::<i8>(2 * rows * columns), row_major((2, rows, columns))).unwrap()
    };
    let (a, b, mut c, words) =
        (batch(2, 130), batch(130, 3), batch(2, 3), [Quantizer::new(0.5); 3]);
    mutate("batched matmul", chip(), |npu| {
        kernels::quantized_batched_matmul(npu, a.view(), b.view(), &[1, 2, 3], &words, c.view_mut())
    });
}

/// The 2201 needs barriers between vector operations, and the 3510 none.
fn vector_chips() -> [Chip; 2] {
    [Chip::ascend_3510(), Chip::ascend_2201()]
        .map(|chip| tiny(chip, 1).builder().capacity(Memory::Ub, 1024).build().unwrap())
}

#[test]
fn softmax() {
    let (x, mut y) = (matrix::<f32>(1, 40), matrix::<f32>(1, 40));
    for chip in vector_chips() {
        mutate(&format!("softmax on {}", chip.name()), chip, |npu| {
            kernels::softmax(npu, x.view(), y.view_mut())
        });
    }
}

#[test]
fn layer_norm() {
    let (x, mut y, row) = (matrix::<f32>(1, 40), matrix::<f32>(1, 40), numbers(40));
    for chip in vector_chips() {
        mutate(&format!("layer norm on {}", chip.name()), chip, |npu| {
            kernels::layer_norm(npu, x.view(), &row, &row, 1e-5, y.view_mut())
        });
    }
}

#[test]
fn conv2d() {
    let images = |count, channels, side| {
        Owned::from_vec(
            numbers::<f16>(count * channels * side * side),
            row_major((count, channels, side, side)),
        )
        .unwrap()
    };
    let (x, filters, mut y) = (images(3, 1, 3), images(2, 1, 2), images(3, 2, 2));
    mutate("conv2d", chip(), |npu| {
        kernels::conv2d(
            npu,
            x.view(),
            filters.view(),
            Some(&[1.0, 2.0]),
            Img2Col::new((2, 2)),
            y.view_mut(),
        )
    });
}

#[test]
fn flash_attention() {
    let heads = || Owned::from_vec(numbers::<f16>(17 * 2), row_major((1, 17, 2))).unwrap();
    let (x, mut y) = (heads(), heads());
    mutate("flash attention", chip(), |npu| {
        kernels::flash_attention(npu, x.view(), x.view(), x.view(), Mask::Causal, y.view_mut())
    });
}
