//! The trace of one group, run again through the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::Value;
use tile_algebra::device::PipeId;
use tile_algebra::npu::Profile;

use crate::graph::{Graph, Moment, Queue, queues};
use crate::support::events;

enum Action {
    Work(Vec<Operand>),
    Set(String),
    Wait(String),
    /// Whether it is on all the pipes of its core.
    Barrier(bool),
}

struct Step {
    queue: Queue,
    /// Of a sync. One that several cores do has a step on each.
    number: Option<usize>,
    action: Action,
}

struct Operand {
    space: String,
    bytes: Range<usize>,
    written: bool,
}

pub struct Replay {
    steps: Vec<Step>,
    /// For each step, the earlier ones that it must follow.
    conflicts: Vec<Vec<usize>>,
    is_2201: bool,
}

fn step(event: &Value) -> Option<Step> {
    let integer = |value: &Value| value.as_u64().map(|integer| integer as usize);
    let (args, pipe) = (&event["args"], PipeId::ALL[integer(&event["tid"])?.checked_sub(1)?]);
    let operand = |operand: &Value| Operand {
        space: format!("{} of {}", operand["memory"], operand["of"]),
        bytes: integer(&operand["bytes"][0]).unwrap()..integer(&operand["bytes"][1]).unwrap(),
        written: operand["written"] == true,
    };
    let flag = || args["flag"].as_str().unwrap().to_owned();
    let action = match (event["ph"].as_str()?, event["name"].as_str()?) {
        ("X", _) => Action::Work(args["operands"].as_array()?.iter().map(operand).collect()),
        ("i", "set_flag" | "set_cross_flag") => Action::Set(flag()),
        ("i", "wait_flag" | "wait_cross_flag") => Action::Wait(flag()),
        ("i", "barrier") => Action::Barrier(event["s"] == "p"),
        ("i", other) => panic!("{other} needs several groups"),
        _ => return None,
    };
    Some(Step { queue: (integer(&event["pid"])?, pipe), number: integer(&args["sync"]), action })
}

fn conflict(a: &Operand, b: &Operand) -> bool {
    (a.written || b.written)
        && a.bytes.start < b.bytes.end
        && b.bytes.start < a.bytes.end
        && a.space == b.space
}

impl Replay {
    pub fn of(profile: &Profile, is_2201: bool) -> Self {
        let steps: Vec<Step> = events(profile).iter().filter_map(step).collect();
        let must_follow = |later: &Step, earlier: &Step| {
            let (Action::Work(ours), Action::Work(theirs)) = (&later.action, &earlier.action)
            else {
                return false;
            };
            let keeps_order =
                later.queue.1 == PipeId::Scalar || (later.queue.1 == PipeId::Vector && !is_2201);
            !(keeps_order && later.queue == earlier.queue)
                && ours.iter().any(|a| theirs.iter().any(|b| conflict(a, b)))
        };
        let conflicts = |later| {
            (0..later).filter(|&earlier| must_follow(&steps[later], &steps[earlier])).collect()
        };
        Self { conflicts: (0..steps.len()).map(conflicts).collect(), steps, is_2201 }
    }

    /// Whether the syncs that are not `omitted` order every two instructions that conflict.
    pub fn is_ordered(&self, omitted: &[usize]) -> bool {
        let (mut graph, mut ends) = (Graph::default(), vec![0; self.steps.len()]);
        let mut ups: BTreeMap<&str, BTreeMap<usize, Vec<Moment>>> = BTreeMap::new();
        let mut waits: BTreeMap<(&str, usize), usize> = BTreeMap::new();
        for (index, &Step { queue: queue @ (core, pipe), number, ref action }) in
            self.steps.iter().enumerate()
        {
            match action {
                _ if number.is_some_and(|number| omitted.contains(&number)) => {}
                Action::Set(flag) => {
                    ups.entry(flag).or_default().entry(core).or_default().push(graph.set([queue]))
                }
                Action::Wait(flag) => {
                    let turn = waits.entry((flag, core)).or_default();
                    let awaited: Vec<Moment> =
                        ups[&**flag].values().map(|sets| sets[*turn]).collect();
                    let stalls_core = self.is_2201 && flag.starts_with("cross-core");
                    graph.wait(if stalls_core { (core, PipeId::Scalar) } else { queue }, &awaited);
                    *turn += 1;
                }
                Action::Barrier(on_all) => {
                    graph.barrier(queues(core).filter(|&each| *on_all || each == queue))
                }
                Action::Work(operands) => {
                    if !self.conflicts[index]
                        .iter()
                        .all(|&earlier| graph.precedes_next_start(ends[earlier], queue))
                    {
                        return false;
                    }
                    ends[index] = graph.work(queue);
                    if pipe == PipeId::Scalar && !operands[0].written {
                        graph.wait(queue, &[ends[index]]);
                    }
                }
            }
        }
        true
    }

    /// The numbers of the sets and waits of a flag.
    pub fn uses_of(&self, flag: &str) -> impl Iterator<Item = usize> {
        let uses = move |step: &&Step| matches!(&step.action, Action::Set(name) | Action::Wait(name) if name == flag);
        self.steps.iter().filter(uses).filter_map(|step| step.number)
    }

    /// The numbers of each set and of the wait that takes it.
    pub fn pairs(&self) -> Vec<Vec<usize>> {
        let mut by_flag: BTreeMap<&str, [BTreeSet<usize>; 2]> = BTreeMap::new();
        for Step { number, action, .. } in &self.steps {
            if let Action::Set(flag) | Action::Wait(flag) = action {
                by_flag.entry(flag).or_default()[usize::from(matches!(action, Action::Wait(_)))]
                    .extend(*number);
            }
        }
        by_flag
            .into_values()
            .flat_map(|[sets, waits]| sets.into_iter().zip(waits))
            .map(|pair| <[usize; 2]>::from(pair).into())
            .collect()
    }
}
