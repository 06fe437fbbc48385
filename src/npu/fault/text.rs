//! How faults read: what is wrong, the lines that take part, and what to do.

use core::fmt::{self, Display, Formatter};
use std::format;
use std::prelude::rust_2024::*;

use super::advice::source;
use super::{Allocation, CounterFault, FaultKind, Hazard, Operation, Position, Remedy};
use crate::isa::Unit;
use crate::npu::check::MOST_COUNT;

impl Display for FaultKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let calls = self.calls().into_iter().map(source).collect::<Vec<_>>().join(" and then ");
        match self {
            Self::Race { hazard, position, earlier, later, remedy } => {
                let (first, second) = hazard.verbs();
                writeln!(f, "{hazard} race on {position}")?;
                writeln!(f, "  first {first} by {earlier}")?;
                writeln!(f, "  then {second} by {later}, which does not wait for it")?;
                if earlier.unit != later.unit {
                    let (first, second) = (earlier.unit, later.unit);
                    writeln!(
                        f,
                        "  they run on {first} and {second}, and no event flag or barrier reaches from one to the other"
                    )?;
                }
                write!(f, "  fix: {remedy}")
            }
            Self::Hang { flag, wait, lowered } => {
                writeln!(f, "the wait at {wait} would hang: {flag} is not set")?;
                if let Some(lowered) = lowered {
                    writeln!(f, "  its last set was taken by the wait at {lowered}")?;
                }
                write!(f, "  fix: call {calls} earlier in the program")
            }
            Self::SetTwice { flag, first, second, wait } => {
                writeln!(f, "{flag} is set twice")?;
                writeln!(f, "  first at {first}")?;
                match wait {
                    Some(wait) => {
                        writeln!(f, "  again at {second}, which can run before the wait at {wait}")?
                    }
                    None => writeln!(f, "  again at {second}, with no wait in between")?,
                }
                write!(f, "  fix: call {calls} before the second, or give it another id")
            }
            Self::LeftSet { flag, set } => {
                writeln!(f, "{flag} is left set, which would corrupt the next kernel")?;
                writeln!(f, "  set at {set}")?;
                write!(f, "  fix: call {calls} before the program ends")
            }
            Self::OutOfIds { flag, ids, site } => {
                writeln!(f, "out of flag ids: {flag} is used at {site}")?;
                write!(
                    f,
                    "  fix: keep to ids below {ids}; rings between two pipes take one id per slot"
                )
            }
            Self::Counter { flag, unit, site, cause } => {
                write!(f, "{flag}, used by {unit} at {site}, ")?;
                cause.explain(&calls, f)
            }
            Self::Stranded { wait, other_core } => {
                writeln!(
                    f,
                    "the wait for all cores at {wait} would hang: core {other_core} does not take part"
                )?;
                write!(f, "  fix: make every core do so equally often, whatever its items")
            }
            Self::Unwritten { position, read, allocated, padded_by } => {
                writeln!(f, "read of unwritten bytes at {position}")?;
                writeln!(f, "  read by {read}")?;
                match padded_by {
                    Some(write) => writeln!(f, "  left as padding by {write}")?,
                    None => writeln!(
                        f,
                        "  not written since it was made at {allocated}, or freed by its ring"
                    )?,
                }
                write!(
                    f,
                    "  fix: write that element first, or read only the extent that was written"
                )
            }
            Self::Overflow { memory, buffer, bytes, needed, capacity, site, buffers } => {
                writeln!(
                    f,
                    "{memory} overflows: {needed} bytes are needed, but it holds {capacity}"
                )?;
                writeln!(f, "  `{buffer}`, made at {site}, takes {bytes} bytes with its padding")?;
                let entry = |Allocation { name, count, bytes }: &Allocation| {
                    format!("`{name}` {count} × {bytes}")
                };
                writeln!(
                    f,
                    "  the buffers there are {}",
                    buffers.iter().map(entry).collect::<Vec<_>>().join(", ")
                )?;
                write!(f, "  fix: use smaller tiles or fewer buffers")
            }
            Self::Misaligned { operation, position, quantity, value, multiple } => {
                writeln!(f, "misaligned operand from {position}")?;
                writeln!(f, "  used by {operation}")?;
                write!(f, "  fix: its {quantity} is {value}; make it a multiple of {multiple}")
            }
            Self::Overlap { operation, position } => {
                writeln!(f, "an input partly overlaps the target on {position}")?;
                writeln!(f, "  both belong to {operation}")?;
                write!(f, "  fix: make them the same window, or disjoint")
            }
            Self::CoreConflict { hazard, position, ours, other_core, theirs } => {
                let (first, second) = hazard.verbs();
                writeln!(f, "conflict with core {other_core} on {position}")?;
                writeln!(f, "  {first} on core {other_core} by {theirs}")?;
                writeln!(f, "  {second} on this core by {ours}")?;
                write!(
                    f,
                    "  fix: use disjoint tiles or only atomic adds, or let every core call `core.all_core_barrier()` between them"
                )
            }
            Self::TooLarge { operation, quantity, value, limit } => {
                writeln!(f, "operand too large for {operation}")?;
                write!(
                    f,
                    "  fix: its {quantity} is {value}; split it into parts of at most {limit}"
                )
            }
            Self::Strided { operation, position, extent } => {
                writeln!(f, "the window of {extent} from {position} is not one run of fractals")?;
                writeln!(f, "  used by {operation}, which takes no strides")?;
                write!(
                    f,
                    "  fix: give that part a buffer of its own, and feed it from a window of L1"
                )
            }
            Self::SumOverflow { operation, position, total } => {
                writeln!(f, "the sum at {position} comes to {total}, which a chip would saturate")?;
                writeln!(f, "  added by {operation}")?;
                write!(f, "  fix: split the depth, or add the bias in a wider type")
            }
            Self::BadScale { operation, column, scale } => {
                let of = column.map_or(String::new(), |column| format!(" of column {column}"));
                writeln!(f, "the scale{of} is {scale}")?;
                writeln!(f, "  used by {operation}")?;
                write!(f, "  fix: make it finite, and not subnormal")
            }
            Self::NotFinite { operation, position, is_nan } => {
                writeln!(
                    f,
                    "{position} becomes {}, from finite inputs",
                    if *is_nan { "NaN" } else { "infinite" }
                )?;
                write!(f, "  made by {operation}")
            }
            Self::NoData { read } => {
                writeln!(f, "{read} needs a value, but `timing_only` computes none")?;
                write!(f, "  fix: run this kernel with the data")
            }
            Self::Unsupported { chip, feature, site, advice } => {
                write!(f, "{chip} has no {feature}, which {site} needs")?;
                advice.map_or(Ok(()), |advice| write!(f, "\n  fix: {advice}"))
            }
        }
    }
}

impl CounterFault {
    fn explain(self, calls: &str, f: &mut Formatter<'_>) -> fmt::Result {
        let (what, fix) = match self {
            Self::Hang { pipe: Some(_), .. } => (
                "would hang, as it is not set".into(),
                format!("call {calls} earlier in the program"),
            ),
            Self::Hang { missing, .. } => {
                let who = missing.map_or("each sender".into(), |unit| unit.to_string());
                (
                    "would hang, as it is not set".into(),
                    format!(
                        "make {who} call `set_cross_flag` earlier in the program, on the pipe to wait for"
                    ),
                )
            }
            Self::LeftSet { .. } => (
                "is left set, which would corrupt the next kernel".into(),
                format!("call {calls} before the program ends"),
            ),
            Self::Overflow => (
                format!("can count beyond {MOST_COUNT}"),
                format!(
                    "keep a ring between cores less than {MOST_COUNT} deep, or make the sender wait for a flag back at least every {MOST_COUNT} sets"
                ),
            ),
            Self::Overtakes { earlier } => (
                format!("can overtake its use on another pipe at {earlier}"),
                format!("call {calls} before the second, or give it another id"),
            ),
            Self::ModeChange { earlier } => (
                format!("may still be in use in another mode, from {earlier}"),
                "give it another id".into(),
            ),
            Self::OutOfIds { ids } => (
                "does not exist".into(),
                format!("keep to ids below {ids}; a ring between cores takes one"),
            ),
        };
        write!(f, "{what}\n  fix: {fix}")
    }
}

impl Hazard {
    fn verbs(self) -> (&'static str, &'static str) {
        match self {
            Self::ReadAfterWrite => ("written", "read"),
            Self::WriteAfterRead => ("read", "written"),
            Self::WriteAfterWrite => ("written", "written"),
        }
    }
}

impl Display for Hazard {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ReadAfterWrite => "read-after-write",
            Self::WriteAfterRead => "write-after-read",
            Self::WriteAfterWrite => "write-after-write",
        })
    }
}

impl Display for Remedy {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let calls: Vec<String> = self.calls().into_iter().map(source).collect();
        match (self, calls.as_slice()) {
            (_, [set, wait, set_back, wait_back]) => {
                let whose = if matches!(self, Self::CrossFlag { .. }) {
                    ", from `core.pipes()`"
                } else {
                    ""
                };
                writeln!(f, "before the second, call {set} and {wait}{whose}")?;
                write!(f, "    in a loop, also call {set_back} and {wait_back} after it")
            }
            (Self::Wait(_), [wait]) => {
                write!(f, "call {wait} before the second, and not later; that flag is already set")
            }
            (Self::CoreBarrier, [barrier]) => {
                write!(f, "call {barrier} between them; no flag id is free")
            }
            (_, [barrier]) => write!(f, "call {barrier} between them"),
            _ => f.write_str(
                "put a cross-core flag between them; every id has been used, so free one first",
            ),
        }
    }
}

impl Display for Operation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { name, unit, pipe, site } = self;
        match unit {
            Unit::Vector1 => write!(f, "`{name}` on {pipe} of {unit} at {site}"),
            _ => write!(f, "`{name}` on {pipe} at {site}"),
        }
    }
}

impl Display for Position {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "element ({}, {}) of ", self.row, self.column)?;
        if let Some(batch) = self.batch {
            write!(f, "batch {batch} of ")?;
        }
        match &self.buffer {
            Some(name) => write!(f, "`{name}` in {}", self.memory),
            None => write!(f, "the operand in {}", self.memory),
        }
    }
}
