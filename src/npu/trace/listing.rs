//! One core's program as text, with its loops folded.

use core::fmt;
use core::hash::Hash;
use std::collections::HashMap;
use std::format;
use std::prelude::rust_2024::*;

use super::describe::Summary;
use super::{Detail, Event, Trace};
use crate::isa::{SyncOp, Unit};

/// The most lines and inner loops in a loop that is found.
const LONGEST_BODY: usize = 2048;

/// What one core did, in program order, from [`Trace::listing`]: each buffer with its memory and its addresses, and each
/// instruction and flag with its core, its pipe and its source line. What repeats is folded into a loop. A scalar
/// shows its value, unless that changes from one run of its line to another.
///
/// ```
/// use tile_algebra::prelude::*;
///
/// let profile = Npu::default().tracing().launch_vector([()], |core, _| {
///     let x = core.scratch::<f32>("x", (1, 8))?;
///     core.pipes().vector.broadcast(0.0, (1, 8), &x)?;
///     (0..100).try_for_each(|_| core.pipes().vector.cos(&x, &x))
/// })?;
/// let listing = profile.trace().unwrap().listing(0).to_string();
/// assert!(listing.contains("x: UB 0x0..0x20, 1×8 f32 ND") && listing.contains("100 times {"));
/// # Ok::<(), KernelError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    lines: Vec<Line>,
    bodies: Vec<Vec<Node>>,
    program: Vec<Node>,
    is_cut_short: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Line {
    place: String,
    text: String,
    site: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Line(usize),
    Loop { body: usize, times: usize },
}

/// Numbers equal values alike.
struct Interner<T> {
    values: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }

    fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

impl Trace {
    /// The program of one core, for porting it by hand. See [`Listing`] for an example.
    #[must_use]
    pub fn listing(&self, core: usize) -> Listing {
        let (mut lines, mut bodies, mut program) = (Interner::new(), Interner::new(), Vec::new());
        // Each line as it is shown: with its scalars, unless they change.
        let mut shown = Vec::new();
        for event in self.events.iter().filter(|event| event.core == core) {
            let general = Line::of(event, |summary| &summary.general);
            let (number, exact) =
                (lines.number(general), Line::of(event, |summary| &summary.exact));
            match shown.get_mut(number) {
                None => shown.push(exact),
                Some(line) if *line != exact => line.clone_from(&lines.values[number]),
                Some(_) => {}
            }
            program.push(Node::Line(number));
            while fold_end(&mut program, &mut bodies) {}
        }
        Listing { lines: shown, bodies: bodies.values, program, is_cut_short: self.dropped > 0 }
    }
}

/// Folds the last nodes, if they are one more turn of the loop before them or the same as those before them.
fn fold_end(program: &mut Vec<Node>, bodies: &mut Interner<Vec<Node>>) -> bool {
    for length in 1..program.len().min(LONGEST_BODY + 1) {
        let (before, turn) = program.split_at(program.len() - length);
        let (start, body, times) = match before[before.len() - 1] {
            Node::Loop { body, times } if bodies.values[body] == turn => {
                (before.len() - 1, body, times + 1)
            }
            last if last == turn[length - 1] && before.ends_with(turn) => {
                (before.len() - length, bodies.number(turn.to_vec()), 2)
            }
            _ => continue,
        };
        program.truncate(start);
        program.push(Node::Loop { body, times });
        return true;
    }
    false
}

impl Line {
    fn of(
        Event { unit, pipe, name, site, detail, .. }: &Event,
        text: fn(&Summary) -> &String,
    ) -> Self {
        let core = match unit {
            Unit::Cube => "AIC",
            Unit::Vector0 => "AIV0",
            Unit::Vector1 => "AIV1",
        };
        let operands = match detail {
            Detail::Work { summary, .. } => text(summary).clone(),
            Detail::Buffer { summary } => summary.clone(),
            Detail::Sync { op: SyncOp::Set(flag), .. } => {
                format!("{} to {}", flag.id, flag.to.mnemonic())
            }
            Detail::Sync { op: SyncOp::Wait(flag), .. } => {
                format!("{} from {}", flag.id, flag.from.mnemonic())
            }
            Detail::Sync { op: SyncOp::CrossSet(op) | SyncOp::CrossWait(op), .. } => {
                format!("{}, mode {} ({:?})", op.flag.id, op.flag.route.mode(), op.flag.route)
            }
            Detail::Sync { op: SyncOp::Barrier(..) | SyncOp::AllCoreBarrier, .. } => String::new(),
        };
        let (pipe, site) =
            (pipe.map_or("", |pipe| pipe.mnemonic()), format!("{}:{}", site.file(), site.line()));
        Self { place: format!("{core:<5}{pipe:<5}"), text: format!("{name} {operands}"), site }
    }
}

impl Listing {
    fn write(&self, nodes: &[Node], indent: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Where the source line starts, if the text leaves room.
        const COLUMN: usize = 72;
        for &node in nodes {
            match node {
                Node::Line(number) => {
                    let (Line { place, text, site }, width) =
                        (&self.lines[number], COLUMN.saturating_sub(indent));
                    writeln!(f, "{place}{:indent$}{text:<width$} // {site}", "")?;
                }
                Node::Loop { body, times } => {
                    writeln!(f, "{:10}{:indent$}{times} times {{", "", "")?;
                    self.write(&self.bodies[body], indent + 2, f)?;
                    writeln!(f, "{:10}{:indent$}}}", "", "")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(&self.program, 0, f)?;
        if self.is_cut_short {
            writeln!(f, "The trace was full, so the end may be missing.")
        } else {
            Ok(())
        }
    }
}
