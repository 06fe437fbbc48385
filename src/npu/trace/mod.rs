//! The record of a launch, and its timeline in Chrome's trace format.

pub(super) mod describe;
mod listing;

use core::ops::Range;
use std::collections::BTreeSet;
use std::prelude::rust_2024::*;
use std::{format, io};

use serde_json::{Value, json};

pub use self::listing::Listing;
use super::tables::Queue;
use crate::isa::{Memory, PipeId, Site, SyncOp, Unit};

/// The instructions of a launch in time, recorded by [`Npu::tracing`](super::Npu::tracing).
///
/// It holds at most 2²⁰ instructions, and counts the rest.
///
/// ```
/// use tile_algebra::prelude::*;
///
/// let profile = Npu::default().tracing().launch([()], |core, _| core.barrier())?;
/// let mut json = Vec::new(); // or a file
/// profile.trace().unwrap().write_json(&mut json)?;
/// assert!(String::from_utf8(json)?.contains(r#""name":"barrier""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    events: Vec<Event>,
    dropped: u64,
    microseconds_per_cycle: f64,
    vector_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Event {
    pub(super) core: usize,
    pub(super) unit: Unit,
    /// None, for a barrier on all pipes.
    pub(super) pipe: Option<PipeId>,
    pub(super) name: &'static str,
    pub(super) site: Site,
    pub(super) cycle: f64,
    pub(super) detail: Detail,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Detail {
    Work {
        cycles: f64,
        operands: Vec<TracedOperand>,
        summary: describe::Summary,
    },
    /// Its start or its end, which only a listing shows.
    Buffer {
        summary: String,
    },
    Sync {
        number: Option<usize>,
        op: SyncOp,
    },
}

/// An on-chip operand, from its first byte to its last.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TracedOperand {
    pub(super) buffer: String,
    pub(super) memory: Memory,
    pub(super) unit: Unit,
    pub(super) bytes: Range<usize>,
    pub(super) written: bool,
}

impl Trace {
    const MOST_EVENTS: usize = 1 << 20;

    pub(super) fn new(clock_hz: f64, vector_only: bool) -> Self {
        Self { events: Vec::new(), dropped: 0, microseconds_per_cycle: 1e6 / clock_hz, vector_only }
    }

    pub(super) fn record(&mut self, event: impl FnOnce() -> Event) {
        if self.events.len() < Self::MOST_EVENTS {
            self.events.push(event());
        } else {
            self.dropped += 1;
        }
    }

    /// The number of instructions that came after the trace was full.
    #[must_use]
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Writes the JSON that Perfetto and `chrome://tracing` open: a process for each cube core and vector core,
    /// and a track for each of its pipes.
    ///
    /// Events come in program order, with their source lines. An operation is a slice for the time that it adds to its
    /// pipe's busy time, and lists its on-chip operands. A set, wait or barrier is an instant, whose `sync` is its
    /// number for [`Npu::omitting_syncs`](super::Npu::omitting_syncs).
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        self.write_to(&mut io::BufWriter::new(writer))
    }

    fn write_to(&self, writer: &mut dyn io::Write) -> io::Result<()> {
        let timed =
            self.events.iter().filter(|event| !matches!(event.detail, Detail::Buffer { .. }));
        let cores: BTreeSet<(usize, Unit)> =
            timed.clone().map(|event| (event.core, event.unit)).collect();
        let names = cores.into_iter().flat_map(|(core, unit)| self.track_names(core, unit));
        let events = names.chain(timed.map(|event| self.json(event)));
        write!(
            writer,
            r#"{{"displayTimeUnit":"ns","otherData":{{"dropped":{}}},"traceEvents":["#,
            self.dropped
        )?;
        for (index, event) in events.enumerate() {
            write!(writer, "{}\n{event}", if index == 0 { "" } else { "," })?;
        }
        writeln!(writer, "\n]}}")?;
        writer.flush()
    }

    fn process(&self, core: usize, unit: Unit) -> usize {
        if self.vector_only { core } else { Unit::ALL.len() * core + unit as usize }
    }

    fn track_names(&self, core: usize, unit: Unit) -> impl Iterator<Item = Value> {
        let process = self.process(core, unit);
        let name = move |kind: &str, track: usize, name: &str| json!({ "ph": "M", "name": kind, "pid": process, "tid": track, "args": { "name": name } });
        let title =
            if self.vector_only { format!("core {core}") } else { format!("core {core}: {unit}") };
        let pipes = Queue::of(unit)
            .map(move |Queue { pipe, .. }| name("thread_name", track(pipe), pipe.name()));
        [name("process_name", 0, &title)].into_iter().chain(pipes)
    }

    fn json(&self, event: &Event) -> Value {
        // Viewers count whole nanoseconds, and reject slices that overlap by a rounding error.
        let nanoseconds = |cycle: f64| (cycle * self.microseconds_per_cycle * 1e3).round();
        let mut json = json!({
            "name": event.name,
            "pid": self.process(event.core, event.unit),
            "tid": track(event.pipe.unwrap_or(PipeId::Load)),
            "ts": nanoseconds(event.cycle) / 1e3,
            "args": { "line": event.site.to_string() },
        });
        match &event.detail {
            Detail::Buffer { .. } => {}
            Detail::Work { cycles, operands, summary } => {
                json["args"]["what"] = summary.exact.as_str().into();
                json["ph"] = "X".into();
                json["dur"] =
                    ((nanoseconds(event.cycle + cycles) - nanoseconds(event.cycle)) / 1e3).into();
                json["args"]["operands"] = operands.iter().map(operand_json).collect();
            }
            Detail::Sync { number, op } => {
                json["ph"] = "i".into();
                json["s"] = if event.pipe.is_some() { "t" } else { "p" }.into();
                json["args"]["sync"] = (*number).into();
                match op {
                    SyncOp::Set(flag) | SyncOp::Wait(flag) => {
                        json["args"]["flag"] = flag.to_string().into()
                    }
                    SyncOp::CrossSet(op) | SyncOp::CrossWait(op) => {
                        json["args"]["flag"] = op.flag.to_string().into()
                    }
                    SyncOp::Barrier(..) | SyncOp::AllCoreBarrier => {}
                }
            }
        }
        json
    }
}

/// Perfetto takes thread 0 for the idle task.
fn track(pipe: PipeId) -> usize {
    pipe as usize + 1
}

fn operand_json(operand: &TracedOperand) -> Value {
    json!({
        "buffer": operand.buffer,
        "memory": operand.memory.name(),
        "of": operand.unit.to_string(),
        "bytes": [operand.bytes.start, operand.bytes.end],
        "written": operand.written,
    })
}
