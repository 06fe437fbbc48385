//! The calls that a report's advice asks for. Its text, and [`Npu::following`](crate::npu::Npu::following), come from here.

use std::prelude::rust_2024::*;
use std::{format, vec};

use super::{CounterFault, Fault, FaultKind, Operation, Remedy};
use crate::isa::{CrossOp, Flag, Link, PipeId, SyncOp, Unit};

const CORE_BARRIER: SyncOp = SyncOp::Barrier(None, None);

/// Where advice goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::npu) enum Spot {
    /// Before one instruction of the launch, by its place among them.
    Step(u64),
    /// Before each run of this operation, as if the calls stood in the kernel's source.
    Before(Operation),
    After(Operation),
}

impl Fault {
    /// The calls to add, each with its place.
    pub(in crate::npu) fn advice(&self) -> impl Iterator<Item = (Spot, SyncOp)> {
        self.kind.calls().into_iter().enumerate().map(|(index, op)| match self.kind {
            // The second pair answers the first, and so also keeps the next turn of a loop off the data.
            FaultKind::Race { later, remedy, .. } if !matches!(remedy, Remedy::Wait(_)) => {
                (if index < 2 { Spot::Before(later) } else { Spot::After(later) }, op)
            }
            _ => (Spot::Step(self.step), op),
        })
    }
}

impl FaultKind {
    /// Nothing, where no flag or barrier would help.
    pub(super) fn calls(&self) -> Vec<SyncOp> {
        match *self {
            Self::Race { remedy, .. } => remedy.calls(),
            Self::Hang { flag, .. } => vec![SyncOp::Set(flag)],
            Self::SetTwice { flag, wait: None, .. } => vec![SyncOp::Wait(flag), CORE_BARRIER],
            Self::SetTwice { .. } | Self::Counter { cause: CounterFault::Overtakes { .. }, .. } => {
                vec![CORE_BARRIER]
            }
            Self::LeftSet { flag, .. } => vec![SyncOp::Wait(flag)],
            Self::Counter {
                flag,
                cause: CounterFault::Hang { missing: only, pipe: Some(pipe) },
                ..
            } => {
                vec![SyncOp::CrossSet(CrossOp { flag, pipe, only })]
            }
            Self::Counter {
                flag, cause: CounterFault::LeftSet { missing: only, pipe }, ..
            } => {
                vec![SyncOp::CrossWait(CrossOp { flag, pipe, only })]
            }
            _ => Vec::new(),
        }
    }
}

impl Remedy {
    pub(super) fn calls(self) -> Vec<SyncOp> {
        let both = |link: Link| [link.set(), link.wait()];
        match self {
            Self::Flag(flag @ Flag { from, to, .. }) => {
                [flag, Flag { from: to, to: from, ..flag }].map(Link::Event).map(both).concat()
            }
            Self::Wait(flag) => vec![SyncOp::Wait(flag)],
            Self::Barrier(pipe) => vec![SyncOp::Barrier(None, Some(pipe))],
            Self::CoreBarrier => vec![CORE_BARRIER],
            Self::CrossFlag { flag, back, from, to } => {
                [Link::Cross { flag, from, to }, Link::Cross { flag: back, from: to, to: from }]
                    .map(both)
                    .concat()
            }
            Self::FreeCrossFlag => Vec::new(),
        }
    }
}

/// The call as a kernel would write it.
pub(super) fn source(op: SyncOp) -> String {
    let name = |pipe: PipeId| format!("{pipe:?}").to_lowercase();
    let event = |verb, pipe, other, Flag { unit, id, .. }: Flag| {
        (
            format!("{}.{verb}_flag({}, {id})", name(pipe), name(other)),
            Some(unit).filter(|&unit| unit == Unit::Vector1),
        )
    };
    let cross = |verb, CrossOp { flag, pipe, only }| {
        // A kernel's own reads and writes wait for the vector pipe, and it for them.
        let pipe = if pipe == PipeId::Scalar { PipeId::Vector } else { pipe };
        (format!("{}.{verb}_cross_flag(Cross::{:?}, {})", name(pipe), flag.route, flag.id), only)
    };
    let (call, unit) = match op {
        SyncOp::Set(flag) => event("set", flag.from, flag.to, flag),
        SyncOp::Wait(flag) => event("wait", flag.to, flag.from, flag),
        SyncOp::CrossSet(op) => cross("set", op),
        SyncOp::CrossWait(op) => cross("wait", op),
        SyncOp::Barrier(unit, pipe) => {
            (format!("{}.barrier()", pipe.map_or("core".into(), name)), unit)
        }
        SyncOp::AllCoreBarrier => ("core.all_core_barrier()".into(), None),
    };
    unit.map_or_else(|| format!("`{call}`"), |unit| format!("`{call}` with the pipes of {unit}"))
}
