//! The rules of the checker, written the slow way: every byte remembers every access to it.

use std::collections::BTreeMap;

use tile_algebra::device::PipeId;
use tile_algebra::npu::Hazard;

use super::program::{Op, Pair};
use crate::graph::{Graph, Moment};

const NAMES: [&str; 7] = ["ub0", "ub1", "l1", "a0", "b0", "c0", "global"];
const L1: usize = 2;
const A0: usize = 3;
const B0: usize = 4;
const C0: usize = 5;
const GLOBAL: usize = 6;

/// A buffer's name, a row and a column. In global memory they count from the operand's origin.
pub type Element = (String, usize, usize);

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Race(Hazard, PipeId, Element),
    Conflict(Hazard, Element),
    /// Whether the element is padding.
    Unwritten(bool, Element),
    Hang,
    SetTwice,
    LeftSet,
}

impl Finding {
    /// Common findings need more daring, so that each kind ends some programs.
    pub fn dare_needed(&self) -> u8 {
        match self {
            Self::Race(_, _, (name, ..)) if name == "global" => 200,
            Self::Unwritten(false, _) | Self::Hang => 255,
            Self::Conflict(Hazard::WriteAfterWrite, _) => 150,
            _ => 249,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Read,
    Write,
    Add,
    /// These two change what a byte holds, and are no access.
    Spoil,
    Define,
}

#[derive(Clone, Default)]
struct Byte {
    /// The core, the pipe, the effect and its end.
    accesses: Vec<(usize, PipeId, Effect, Moment)>,
    is_defined: Option<bool>,
}

#[derive(Clone, Copy)]
enum FlagState {
    Up(Moment),
    Lowered(Moment),
}

#[derive(Default)]
pub struct Model {
    core: usize,
    graph: Graph,
    flags: BTreeMap<(PipeId, PipeId, usize), FlagState>,
    /// By buffer, row and byte of the row.
    bytes: Vec<Byte>,
}

/// The pipe of an instruction, and its effects on boxes of (buffer, origin, extent).
fn effects(op: Op) -> (PipeId, Vec<(Effect, usize, Pair, Pair)>) {
    use Effect::{Add, Define, Read, Spoil, Write};
    let up = |(rows, columns): Pair, (down, across): Pair| {
        (rows.next_multiple_of(down), columns.next_multiple_of(across))
    };
    let padded = |read, buffer, origin, extent, unit| {
        let whole = up(extent, unit);
        vec![
            read,
            (Write, buffer, origin, whole),
            (Spoil, buffer, origin, whole),
            (Define, buffer, origin, extent),
        ]
    };
    let stored =
        |read, to, extent, adds| vec![read, (if adds { Add } else { Write }, GLOBAL, to, extent)];
    let zero = (0, 0);
    match op {
        Op::Load { from, to, extent } => {
            (PipeId::Load, padded((Read, GLOBAL, from, extent), to.0, to.1, extent, (1, 8)))
        }
        Op::Store { from, to, extent, adds } => {
            (PipeId::Store, stored((Read, from.0, from.1, extent), to, extent, adds))
        }
        Op::Abs { from, to, extent } => {
            (PipeId::Vector, padded((Read, from.0, from.1, extent), 1 - from.0, to, extent, (1, 1)))
        }
        Op::Stage { from, extent } => {
            let (filled, fractals) = (up(extent, (1, 8)), up(extent, (16, 8)));
            (
                PipeId::Load,
                vec![
                    (Read, GLOBAL, from, extent),
                    (Write, L1, zero, filled),
                    (Spoil, L1, zero, fractals),
                    (Define, L1, zero, extent),
                ],
            )
        }
        Op::FeedLeft { extent } => {
            (PipeId::Feed, padded((Read, L1, zero, extent), A0, zero, extent, (16, 8)))
        }
        Op::FeedRight { extent } => {
            (PipeId::Feed, padded((Read, L1, zero, extent), B0, zero, extent, (8, 16)))
        }
        Op::Mma { extent, depth, accumulates } => {
            let mut effects =
                vec![(Read, A0, zero, (extent.0, depth)), (Read, B0, zero, (depth, extent.1))];
            effects.extend(padded(
                (Read, C0, zero, if accumulates { extent } else { zero }),
                C0,
                zero,
                extent,
                (16, 16),
            ));
            (PipeId::Cube, effects)
        }
        Op::FixToUb { to, extent } => {
            (PipeId::Fix, padded((Read, C0, zero, extent), to.0, to.1, extent, (1, 8)))
        }
        Op::FixToGlobal { to, extent, adds } => {
            (PipeId::Fix, stored((Read, C0, zero, extent), to, extent, adds))
        }
        Op::Set(..) | Op::Wait(..) | Op::Barrier(_) => unreachable!(),
    }
}

/// The index, row and column of each byte of a box.
fn bytes(
    buffer: usize,
    (top, left): Pair,
    (rows, columns): Pair,
) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..rows * columns * 4).map(move |byte| {
        let (row, in_row) = (top + byte / (columns * 4), left * 4 + byte % (columns * 4));
        ((buffer * 16 + row) * 64 + in_row, row, in_row / 4)
    })
}

impl Model {
    /// Only global memory outlives a core.
    pub fn next_core(&mut self) {
        self.bytes.resize(NAMES.len() * 1024, Byte::default());
        self.bytes[..GLOBAL * 1024].fill(Byte::default());
        (self.core, self.graph, self.flags) = (self.core + 1, Graph::default(), BTreeMap::new());
    }

    /// All that would be wrong with `op`.
    pub fn findings(&self, op: Op) -> Vec<Finding> {
        let mut graph = self.graph.clone();
        match op {
            Op::Set(from, to, id) => {
                let up = graph.set(from as usize);
                match self.flags.get(&(from, to, id)) {
                    Some(&FlagState::Lowered(down)) if graph.precedes(down, up) => vec![],
                    Some(_) => vec![Finding::SetTwice],
                    None => vec![],
                }
            }
            Op::Wait(from, to, id)
                if matches!(self.flags.get(&(from, to, id)), Some(FlagState::Up(_))) =>
            {
                vec![]
            }
            Op::Wait(..) => vec![Finding::Hang],
            Op::Barrier(_) => vec![],
            _ => self.byte_findings(op, graph),
        }
    }

    fn byte_findings(&self, op: Op, mut graph: Graph) -> Vec<Finding> {
        let (pipe, effects) = effects(op);
        let (start, mut findings) = (graph.work(pipe as usize).start, Vec::new());
        for (effect, buffer, origin, extent) in effects {
            for (index, row, column) in bytes(buffer, origin, extent) {
                let (top, left) = if buffer == GLOBAL { origin } else { (0, 0) };
                let element = || (NAMES[buffer].to_owned(), row - top, column - left);
                let byte = &self.bytes[index];
                if effect == Effect::Read && buffer != GLOBAL && byte.is_defined != Some(true) {
                    findings.push(Finding::Unwritten(byte.is_defined.is_some(), element()));
                }
                for &(core, earlier_pipe, earlier, end) in &byte.accesses {
                    let hazard = match (earlier, effect) {
                        (_, Effect::Spoil | Effect::Define)
                        | (Effect::Read, Effect::Read)
                        | (Effect::Add, Effect::Add) => continue,
                        (Effect::Read, _) => Hazard::WriteAfterRead,
                        (_, Effect::Read) => Hazard::ReadAfterWrite,
                        _ => Hazard::WriteAfterWrite,
                    };
                    if core != self.core {
                        findings.push(Finding::Conflict(hazard, element()));
                    } else if !graph.precedes(end, start)
                        && [earlier_pipe, pipe] != [PipeId::Vector; 2]
                    {
                        findings.push(Finding::Race(hazard, earlier_pipe, element()));
                    }
                }
            }
        }
        findings
    }

    pub fn apply(&mut self, op: Op) {
        match op {
            Op::Set(from, to, id) => {
                _ = self.flags.insert((from, to, id), FlagState::Up(self.graph.set(from as usize)))
            }
            Op::Wait(from, to, id) => {
                let FlagState::Up(up) = self.flags[&(from, to, id)] else { unreachable!() };
                self.flags
                    .insert((from, to, id), FlagState::Lowered(self.graph.wait(to as usize, up)));
            }
            Op::Barrier(pipe) => self.graph.barrier(pipe.map(|pipe| pipe as usize)),
            _ => {
                let (pipe, effects) = effects(op);
                let end = self.graph.work(pipe as usize).end;
                for (effect, buffer, origin, extent) in effects {
                    for (index, ..) in bytes(buffer, origin, extent) {
                        match effect {
                            Effect::Spoil | Effect::Define => {
                                self.bytes[index].is_defined = Some(effect == Effect::Define)
                            }
                            _ => self.bytes[index].accesses.push((self.core, pipe, effect, end)),
                        }
                    }
                }
            }
        }
    }

    /// The waits that would lower the flags that are up.
    pub fn waits_left(&self) -> Vec<Op> {
        let up = self.flags.iter().filter(|(_, state)| matches!(state, FlagState::Up(_)));
        up.map(|(&(from, to, id), _)| Op::Wait(from, to, id)).collect()
    }
}
