//! When each instruction of one group starts and ends.

use crate::isa::{PipeId, Unit};
use crate::npu::tables::{PerQueue, Queue};

/// What one instruction costs, in cycles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// How long the pipe cannot start its next instruction.
    pub(crate) occupancy: f64,
    /// How much later the result is there. The next instruction of the pipe overlaps this.
    pub(crate) latency: f64,
}

/// The clocks of one group's pipes. Issue is free, so only waits and barriers hold a pipe back.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    /// When the pipe can start its next instruction.
    ready: PerQueue<f64>,
    /// When all that the pipe has started is complete.
    done: PerQueue<f64>,
    /// For how long the pipe had an instruction in flight.
    busy: PerQueue<f64>,
}

impl Timeline {
    /// Runs an instruction, and returns the stretch that it adds to its pipe's busy time.
    pub(crate) fn run(&mut self, queue: Queue, cost: Cost) -> (f64, f64) {
        let start = self.ready[queue];
        let from = start.max(self.done[queue]);
        let to = from.max(start + cost.occupancy + cost.latency);
        self.ready[queue] = start + cost.occupancy;
        self.done[queue] = to;
        self.busy[queue] += to - from;
        (from, to)
    }

    /// When all that these pipes have been given is complete.
    pub(crate) fn drained(&self, queues: impl IntoIterator<Item = Queue>) -> f64 {
        queues.into_iter().map(|queue| self.ready[queue].max(self.done[queue])).fold(0.0, f64::max)
    }

    /// Holds a pipe back, and returns when it goes on. The scalar pipe holds back all that it has yet to issue.
    pub(crate) fn stall(&mut self, queue: Queue, until: f64) -> f64 {
        if queue.pipe == PipeId::Scalar {
            self.stall_core(queue.unit, until);
        }
        self.ready[queue] = self.ready[queue].max(until);
        self.ready[queue]
    }

    pub(crate) fn stall_core(&mut self, unit: Unit, until: f64) {
        Queue::of(unit).for_each(|queue| self.ready[queue] = self.ready[queue].max(until));
    }

    pub(crate) fn end(&self) -> f64 {
        self.done.iter().map(|(_, &done)| done).fold(0.0, f64::max)
    }

    pub(crate) fn busy(&self) -> PerQueue<f64> {
        self.busy
    }
}
