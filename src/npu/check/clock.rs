//! Happens-before between pipes, kept as vector clocks.

use std::sync::Arc;
use std::vec;

use crate::isa::{PipeId, Unit};
use crate::npu::tables::{PerQueue, Queue};

/// How many instructions of each pipe of one group are complete.
type Counts = PerQueue<u64>;

fn raise(counts: &mut Counts, to: &Counts) {
    counts.0.iter_mut().zip(&to.0).for_each(|(count, &to)| *count = to.max(*count));
}

/// What is known to be complete at some point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    own: Counts,
    /// For each group of the launch. Only flags of mode 0 and the all-core barrier tell of these.
    groups: Option<Arc<[Counts]>>,
}

impl Clock {
    pub(crate) fn join(&mut self, other: &Self) {
        raise(&mut self.own, &other.own);
        match (&mut self.groups, &other.groups) {
            (Some(ours), Some(theirs)) if !Arc::ptr_eq(ours, theirs) => {
                Arc::make_mut(ours)
                    .iter_mut()
                    .zip(&**theirs)
                    .for_each(|(ours, theirs)| raise(ours, theirs));
            }
            (None, Some(theirs)) => self.groups = Some(theirs.clone()),
            _ => {}
        }
    }

    /// Whether this knows all that `other` does of its own group.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.own.0.iter().zip(&other.own.0).all(|(ours, theirs)| ours >= theirs)
    }

    pub(super) fn count(&self, queue: Queue) -> u64 {
        self.own[queue]
    }

    pub(super) fn knows(&self, queue: Queue, number: u64) -> bool {
        number <= self.own[queue]
    }
}

/// A set that has taken effect: what it tells, and at which cycle.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signal {
    pub(crate) clock: Clock,
    pub(crate) cycle: f64,
}

impl Signal {
    pub(crate) fn join(&mut self, other: &Self) {
        self.clock.join(&other.clock);
        self.cycle = self.cycle.max(other.cycle);
    }
}

/// The signals of all groups for one flag of mode 0, or for one all-core barrier.
#[derive(Debug)]
pub(crate) struct Meeting {
    groups: Arc<[Counts]>,
    cycle: f64,
}

impl Meeting {
    pub(crate) fn new(groups: usize) -> Self {
        Self { groups: vec![Counts::default(); groups].into(), cycle: 0.0 }
    }

    pub(crate) fn tell(&mut self, group: usize, Signal { clock, cycle }: &Signal) {
        let (groups, told) =
            (Arc::make_mut(&mut self.groups), clock.groups.as_deref().unwrap_or_default());
        groups.iter_mut().zip(told).for_each(|(ours, theirs)| raise(ours, theirs));
        raise(&mut groups[group], &clock.own);
        self.cycle = self.cycle.max(*cycle);
    }

    pub(crate) fn signal(&self, group: usize) -> Signal {
        let clock = Clock { own: self.groups[group], groups: Some(self.groups.clone()) };
        Signal { clock, cycle: self.cycle }
    }
}

/// The clocks of one group's pipes.
#[derive(Debug, Default)]
pub(crate) struct Clocks {
    issued: Counts,
    /// For each pipe, what is complete before its next instruction starts.
    known: PerQueue<Clock>,
}

impl Clocks {
    /// Numbers the next instruction of a pipe, from 1.
    pub(crate) fn issue(&mut self, queue: Queue) -> u64 {
        self.issued[queue] += 1;
        self.issued[queue]
    }

    /// Whether instruction `number` of `queue` ends before the next one of `observer` starts.
    pub(super) fn precedes(&self, queue: Queue, number: u64, observer: Queue) -> bool {
        self.known[observer].knows(queue, number)
    }

    /// Likewise for an instruction of another group.
    pub(super) fn precedes_in(
        &self,
        group: usize,
        queue: Queue,
        number: u64,
        observer: Queue,
    ) -> bool {
        self.known[observer].groups.as_ref().is_some_and(|groups| number <= groups[group][queue])
    }

    /// What is complete once all the earlier work of these pipes is.
    pub(crate) fn after(&self, queues: impl IntoIterator<Item = Queue>) -> Clock {
        let mut clock = Clock::default();
        for queue in queues {
            clock.join(&self.known[queue]);
            clock.own[queue] = self.issued[queue];
        }
        clock
    }

    pub(crate) fn learn(&mut self, queues: impl IntoIterator<Item = Queue>, clock: &Clock) {
        queues.into_iter().for_each(|queue| self.known[queue].join(clock));
    }

    /// Issues a wait on `queue`, and returns its number. One on the scalar pipe holds up the issue of all else on its core.
    pub(super) fn wait(&mut self, queue: Queue, clock: &Clock) -> u64 {
        self.known[queue].join(clock);
        let number = self.issue(queue);
        if queue.pipe == PipeId::Scalar {
            self.hold_issue(queue.unit);
        }
        number
    }

    /// Makes all later instructions of a core follow the earlier ones of its scalar pipe.
    pub(crate) fn hold_issue(&mut self, unit: Unit) {
        self.learn(Queue::of(unit), &self.after([Queue { unit, pipe: PipeId::Scalar }]));
    }
}
