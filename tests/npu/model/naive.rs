//! The rules of the checker, written the slow way: every element remembers every access to it.

use std::collections::BTreeMap;

use tile_algebra::device::{Cross, PipeId};
use tile_algebra::npu::Hazard;

use super::program::{Count, Event, Meeting, Op, Pair};
use crate::graph::{Graph, Moment, Queue, queues};

pub const NAMES: [&str; 9] = ["ub0", "ub1", "ub2", "ub3", "l1", "a0", "b0", "c0", "global"];
const L1: usize = 4;
const A0: usize = 5;
const B0: usize = 6;
const C0: usize = 7;
const GLOBAL: usize = 8;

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
    Overtakes,
    Overflow,
}

impl Finding {
    /// Common findings need more daring, so that each kind ends some programs.
    pub fn dare_needed(&self) -> u8 {
        match self {
            Self::Race(_, _, (name, ..)) if name == "global" => 235,
            Self::Race(_, PipeId::Vector, (name, ..)) if name == "ub1" || name == "ub3" => 200,
            Self::Overflow => 230,
            Self::Overtakes => 253,
            Self::Unwritten(false, _) | Self::Hang => 255,
            Self::Conflict(..) => 200,
            _ => 249,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Read,
    Write,
    Add,
    /// These change what an element holds, and are no access.
    Spoil,
    Define,
    Free,
}

#[derive(Clone, Default)]
struct Cell {
    /// Each with its end.
    accesses: Vec<(Queue, Effect, Moment)>,
    is_defined: Option<bool>,
}

#[derive(Clone, Copy)]
enum FlagState {
    Up(Moment),
    Lowered(Moment),
}

/// The sets and the waits of a cross-core flag, by core.
#[derive(Default)]
struct Counter {
    ups: [Vec<Moment>; 3],
    downs: [Vec<Moment>; 3],
}

#[derive(Default)]
struct Group {
    flags: BTreeMap<Event, FlagState>,
    counters: BTreeMap<(Cross, usize), Counter>,
    /// For each vector core, whether its second buffer's bytes had another life, and whether that buffer is made.
    borrowed: [bool; 2],
    made: [bool; 2],
}

#[derive(Default)]
pub struct Model {
    is_2201: bool,
    pub group: usize,
    groups: Vec<Group>,
    graph: Graph,
    /// By group, buffer, row and column. The groups share global memory. An `f32` is touched whole.
    elements: BTreeMap<[usize; 4], Cell>,
}

/// The senders and the receivers within a group.
fn ends(route: Cross) -> [Vec<usize>; 2] {
    match route {
        Cross::AllCubes => [vec![0], vec![0]],
        Cross::AllVectors | Cross::BetweenVectors => [vec![1, 2], vec![1, 2]],
        Cross::CubeToVectors => [vec![0], vec![1, 2]],
        Cross::VectorsToCube => [vec![1, 2], vec![0]],
        Cross::CubeToVector(half) => [vec![0], vec![1 + half]],
        Cross::VectorToCube(half) => [vec![1 + half], vec![0]],
        _ => unreachable!(),
    }
}

/// The cores at one end of a flag that set it or wait for it.
fn doers((route, _, _, half): Count, end: usize) -> impl Iterator<Item = usize> {
    ends(route)[end]
        .clone()
        .into_iter()
        .filter(move |&core| half.is_none_or(|half| core == 1 + half))
}

fn is_on_cube(pipe: PipeId) -> bool {
    matches!(pipe, PipeId::Feed | PipeId::Cube | PipeId::Fix)
}

/// The pipe of an instruction, and its effects on boxes of (buffer, origin, extent).
fn effects(op: Op) -> (PipeId, Vec<(Effect, usize, Pair, Pair)>) {
    use Effect::{Add, Define, Free, Read, Spoil, Write};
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
            (PipeId::Vector, padded((Read, from.0, from.1, extent), from.0 ^ 1, to, extent, (1, 1)))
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
        Op::Borrow(half) => (
            PipeId::Vector,
            vec![(Write, 2 * half + 1, zero, (2, 16)), (Free, 2 * half + 1, zero, (2, 16))],
        ),
        _ => unreachable!(),
    }
}

impl Model {
    pub fn new(is_2201: bool, groups: usize) -> Self {
        Self { is_2201, groups: (0..groups).map(|_| Group::default()).collect(), ..Self::default() }
    }

    fn queue(&self, core: usize, pipe: PipeId) -> Queue {
        (3 * self.group + core, pipe)
    }

    /// The pipe that a wait for a cross-core flag holds up.
    fn held(&self, core: usize, pipe: PipeId) -> Queue {
        self.queue(core, if self.is_2201 { PipeId::Scalar } else { pipe })
    }

    fn pipes_of(&self, (half, from, to, _): Event) -> [Queue; 2] {
        [from, to].map(|pipe| {
            self.queue(if is_on_cube(from) || is_on_cube(to) { 0 } else { 1 + half }, pipe)
        })
    }

    /// An instruction's pipe, and each element that it has an effect on: where it is kept, and what a report calls it.
    fn touches(&self, op: Op) -> (Queue, Vec<(Effect, [usize; 4], Pair)>) {
        let (pipe, effects) = effects(op);
        let in_ub = effects.iter().map(|effect| effect.1).find(|&buffer| buffer < L1);
        let core = in_ub.filter(|_| !is_on_cube(pipe)).map_or(0, |buffer| 1 + buffer / 2);
        let mut touches = Vec::new();
        for (effect, buffer, (top, left), (rows, columns)) in effects {
            for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                let (group, named) =
                    if buffer == GLOBAL { (0, (i, j)) } else { (self.group, (top + i, left + j)) };
                touches.push((effect, [group, buffer, top + i, left + j], named));
            }
        }
        (self.queue(core, pipe), touches)
    }

    /// `op` after what it needs, or nothing if it cannot be issued.
    pub fn prepared(&self, op: Op) -> Vec<Op> {
        let made = self.groups[self.group].made;
        let buffer = match op {
            Op::FixToUb { .. }
            | Op::CrossSet((Cross::CubeToVector(_) | Cross::VectorToCube(_), ..))
            | Op::CrossWait((Cross::CubeToVector(_) | Cross::VectorToCube(_), ..))
                if self.is_2201 =>
            {
                return vec![];
            }
            Op::Borrow(half) if made[half] => return vec![],
            Op::Load { to: (buffer, _), .. }
            | Op::Store { from: (buffer, _), .. }
            | Op::FixToUb { to: (buffer, _), .. } => buffer,
            Op::Abs { from: (buffer, _), .. } => buffer | 1,
            _ => 0,
        };
        if buffer % 2 == 1 && !made[buffer / 2] { vec![Op::Make(buffer / 2), op] } else { vec![op] }
    }

    /// All that would be wrong with `op`.
    pub fn findings(&self, op: Op) -> Vec<Finding> {
        let (group, unused) = (&self.groups[self.group], Counter::default());
        match op {
            Op::Set(event) => match group.flags.get(&event) {
                Some(&FlagState::Lowered(down))
                    if self.graph.precedes_next_set(down, self.pipes_of(event)[0]) =>
                {
                    vec![]
                }
                Some(_) => vec![Finding::SetTwice],
                None => vec![],
            },
            Op::Wait(event) if matches!(group.flags.get(&event), Some(FlagState::Up(_))) => vec![],
            Op::Wait(_) => vec![Finding::Hang],
            Op::CrossSet(count @ (route, id, pipe, _))
            | Op::CrossWait(count @ (route, id, pipe, _)) => {
                let counter = group.counters.get(&(route, id)).unwrap_or(&unused);
                match op {
                    Op::CrossSet(_) => doers(count, 0)
                        .flat_map(|core| self.set_findings(route, counter, core, pipe))
                        .collect(),
                    _ => doers(count, 1)
                        .flat_map(|core| self.wait_findings(route, counter, core, pipe))
                        .collect(),
                }
            }
            // A scratch tile brings its own barriers, and so races with nothing.
            Op::Barrier(..) | Op::Meet(_) | Op::Make(_) | Op::Borrow(_) => vec![],
            _ => self.element_findings(op),
        }
    }

    fn set_findings(
        &self,
        route: Cross,
        counter: &Counter,
        core: usize,
        pipe: PipeId,
    ) -> Vec<Finding> {
        let (ups, follows) = (&counter.ups[core], |moment| {
            self.graph.precedes_next_set(moment, self.queue(core, pipe))
        });
        let mut own = self.graph.events.iter().filter(|(core, _)| core / 3 == self.group);
        let overtakes = ups.last().is_some_and(|&last| {
            own.any(|&(_, event)| self.graph.precedes(event, last) && !follows(event))
        });
        let most_count = |receiver: &usize| {
            ups.len() + 1 - counter.downs[*receiver].iter().filter(|&&down| follows(down)).count()
        };
        let overflows = ends(route)[1].iter().any(|receiver| most_count(receiver) > 15);
        overtakes
            .then_some(Finding::Overtakes)
            .into_iter()
            .chain(overflows.then_some(Finding::Overflow))
            .collect()
    }

    fn wait_findings(
        &self,
        route: Cross,
        counter: &Counter,
        core: usize,
        pipe: PipeId,
    ) -> Vec<Finding> {
        let downs = &counter.downs[core];
        let hangs = ends(route)[0].iter().any(|&sender| counter.ups[sender].len() <= downs.len());
        let overtakes =
            downs.iter().any(|&down| !self.graph.precedes_next_start(down, self.held(core, pipe)));
        hangs
            .then_some(Finding::Hang)
            .into_iter()
            .chain(overtakes.then_some(Finding::Overtakes))
            .collect()
    }

    fn element_findings(&self, op: Op) -> Vec<Finding> {
        let ((queue, touches), untouched, mut findings) =
            (self.touches(op), Cell::default(), Vec::new());
        for (effect, key @ [_, buffer, ..], (row, column)) in touches {
            let (cell, element) = (self.elements.get(&key).unwrap_or(&untouched), || {
                (NAMES[buffer].to_owned(), row, column)
            });
            if effect == Effect::Read && buffer != GLOBAL && cell.is_defined != Some(true) {
                findings.push(Finding::Unwritten(cell.is_defined.is_some(), element()));
            }
            for &(theirs, earlier, end) in &cell.accesses {
                let hazard = match (earlier, effect) {
                    (_, Effect::Spoil | Effect::Define | Effect::Free)
                    | (Effect::Read, Effect::Read)
                    | (Effect::Add, Effect::Add) => continue,
                    (Effect::Read, _) => Hazard::WriteAfterRead,
                    (_, Effect::Read) => Hazard::ReadAfterWrite,
                    _ => Hazard::WriteAfterWrite,
                };
                if self.graph.precedes_next_start(end, queue)
                    || (theirs == queue && queue.1 == PipeId::Vector && !self.is_2201)
                {
                    continue;
                }
                findings.push(match theirs.0 / 3 == self.group {
                    true => Finding::Race(hazard, theirs.1, element()),
                    false => Finding::Conflict(hazard, element()),
                });
            }
        }
        findings
    }

    /// A meeting is applied later, once all groups have come to it.
    pub fn apply(&mut self, op: Op) {
        match op {
            Op::Set(event) => {
                let up = self.graph.set([self.pipes_of(event)[0]]);
                self.groups[self.group].flags.insert(event, FlagState::Up(up));
            }
            Op::Wait(event) => {
                let FlagState::Up(up) = self.groups[self.group].flags[&event] else {
                    unreachable!()
                };
                let down = self.graph.wait(self.pipes_of(event)[1], &[up]);
                self.groups[self.group].flags.insert(event, FlagState::Lowered(down));
            }
            Op::CrossSet(count @ (route, id, pipe, _)) => doers(count, 0).for_each(|core| {
                let up = self.graph.set([self.queue(core, pipe)]);
                self.groups[self.group].counters.entry((route, id)).or_default().ups[core].push(up);
            }),
            Op::CrossWait(count @ (route, id, pipe, _)) => doers(count, 1).for_each(|core| {
                let held = self.held(core, pipe);
                let Counter { ups, downs } =
                    self.groups[self.group].counters.get_mut(&(route, id)).unwrap();
                let awaited: Vec<Moment> =
                    ends(route)[0].iter().map(|&sender| ups[sender][downs[core].len()]).collect();
                downs[core].push(self.graph.wait(held, &awaited));
            }),
            Op::Barrier(half, pipe) => {
                let half = half.filter(|_| !pipe.is_some_and(is_on_cube));
                for core in (0..3).filter(|&core| half.is_none_or(|half| core == 1 + half)) {
                    self.graph.barrier(
                        queues(3 * self.group + core)
                            .filter(|queue| pipe.is_none_or(|pipe| pipe == queue.1)),
                    );
                }
            }
            Op::Make(half) => {
                self.groups[self.group].made[half] = true;
                if self.groups[self.group].borrowed[half] {
                    self.apply(Op::Barrier(Some(half), None));
                }
            }
            Op::Meet(_) => {}
            _ => {
                if let Op::Borrow(half) = op {
                    self.groups[self.group].borrowed[half] = true;
                    if self.is_2201 {
                        self.apply(Op::Barrier(Some(half), Some(PipeId::Vector)));
                    }
                }
                let (queue, touches) = self.touches(op);
                let end = self.graph.work(queue);
                for (effect, key, _) in touches {
                    let cell = self.elements.entry(key).or_default();
                    match effect {
                        Effect::Spoil | Effect::Define => {
                            cell.is_defined = Some(effect == Effect::Define)
                        }
                        Effect::Free => cell.is_defined = None,
                        _ => cell.accesses.push((queue, effect, end)),
                    }
                }
            }
        }
    }

    pub fn meet(&mut self, meeting: Meeting) {
        let cores = 0..3 * self.groups.len();
        let Meeting::Flag(route, from, to) = meeting else {
            return self.graph.barrier(cores.flat_map(queues));
        };
        let cores = cores.filter(|core| ends(route)[0].contains(&(core % 3)));
        let up = self.graph.set(cores.clone().map(|core| (core, from)));
        cores.for_each(|core| {
            _ = self.graph.wait((core, if self.is_2201 { PipeId::Scalar } else { to }), &[up])
        });
    }

    /// What would balance the sets and waits of this group.
    pub fn syncs_left(&self) -> Vec<Op> {
        let Group { flags, counters, .. } = &self.groups[self.group];
        let up = flags.iter().filter(|(_, state)| matches!(state, FlagState::Up(_)));
        let mut ops: Vec<Op> = up.map(|(&event, _)| Op::Wait(event)).collect();
        for (&(route, id), Counter { ups, downs }) in counters {
            let most = ups.iter().map(Vec::len).max().unwrap();
            for (end, (done, op)) in
                [(ups, Op::CrossSet as fn(Count) -> Op), (downs, Op::CrossWait)]
                    .into_iter()
                    .enumerate()
            {
                for &core in &ends(route)[end] {
                    let missing = op((route, id, PipeId::Load, core.checked_sub(1)));
                    (done[core].len()..most)
                        .for_each(|_| ops.extend([Op::Barrier(None, None), missing]));
                }
            }
        }
        ops
    }
}
