//! How faults read: what is wrong, the lines that take part, and what to do.

use core::fmt::{self, Display, Formatter};
use std::format;
use std::prelude::rust_2024::*;

use super::{Allocation, FaultKind, Flag, Hazard, Operation, Position, Remedy};
use crate::isa::PipeId;

impl Display for FaultKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Race { hazard, position, earlier, later, remedy } => {
                let (first, second) = hazard.verbs();
                writeln!(f, "{hazard} race on {position}")?;
                writeln!(f, "  first {first} by {earlier}")?;
                writeln!(f, "  then {second} by {later}, which does not wait for it")?;
                write!(f, "  fix: {remedy}")
            }
            Self::Hang { flag, wait, lowered } => {
                writeln!(f, "the wait at {wait} would hang: {flag} is not set")?;
                if let Some(lowered) = lowered {
                    writeln!(f, "  its last set was taken by the wait at {lowered}")?;
                }
                write!(f, "  fix: call {} earlier in the program", flag.set_call())
            }
            Self::SetTwice { flag, first, second, wait } => {
                writeln!(f, "{flag} is set twice")?;
                writeln!(f, "  first at {first}")?;
                let Some(wait) = wait else {
                    writeln!(f, "  again at {second}, with no wait in between")?;
                    return write!(
                        f,
                        "  fix: call {} between them, or use another id",
                        flag.wait_call()
                    );
                };
                let (from, to) = (flag.from, flag.to);
                writeln!(f, "  again at {second}, which can run before the wait at {wait}")?;
                write!(
                    f,
                    "  fix: use another id, or make {from} wait for a flag that {to} sets after that wait"
                )
            }
            Self::LeftSet { flag, set } => {
                writeln!(f, "{flag} is left set, which would corrupt the next kernel")?;
                writeln!(f, "  set at {set}")?;
                write!(f, "  fix: call {} before the program ends", flag.wait_call())
            }
            Self::OutOfIds { flag, ids, site } => {
                writeln!(f, "out of flag ids: {flag} is used at {site}")?;
                write!(
                    f,
                    "  fix: keep to ids below {ids}; rings between two pipes take one id per slot"
                )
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
                    "  fix: no flag orders two cores; use disjoint tiles, only atomic adds, or two launches"
                )
            }
            Self::TooLarge { operation, quantity, value, limit } => {
                writeln!(f, "operand too large for {operation}")?;
                write!(
                    f,
                    "  fix: its {quantity} is {value}; split it into parts of at most {limit}"
                )
            }
            Self::Unsupported { chip, feature, site } => {
                write!(f, "{chip} has no {feature}, which {site} needs")
            }
        }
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
        match self {
            Self::Flag(flag) => {
                let (set, wait) = (flag.set_call(), flag.wait_call());
                write!(f, "call {set} after the first, and {wait} before the second")
            }
            Self::Wait(flag) => {
                write!(f, "call {} before the second; that flag is already set", flag.wait_call())
            }
            Self::Barrier(pipe) => write!(f, "call `{}.barrier()` between them", handle(*pipe)),
            Self::CoreBarrier => {
                f.write_str("call `core.barrier()` between them; no flag id is free")
            }
        }
    }
}

/// The name of a pipe's field in `Pipes`.
fn handle(pipe: PipeId) -> String {
    format!("{pipe:?}").to_lowercase()
}

impl Flag {
    fn set_call(&self) -> String {
        format!("`{}.set_flag({}, {})`", handle(self.from), handle(self.to), self.id)
    }

    fn wait_call(&self) -> String {
        format!("`{}.wait_flag({}, {})`", handle(self.to), handle(self.from), self.id)
    }
}

impl Display for Flag {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "flag {} from {} to {}", self.id, self.from, self.to)
    }
}

impl Display for Operation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {} at {}", self.name, self.pipe, self.site)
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
