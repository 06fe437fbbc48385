//! When each instruction of one core starts and ends.

use crate::isa::PipeId;
use crate::npu::tables::PerPipe;

/// What one instruction costs, in cycles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// How long the pipe cannot start its next instruction.
    pub(crate) occupancy: f64,
    /// How much later the result is there. The next instruction of the pipe overlaps this.
    pub(crate) latency: f64,
}

/// The clocks of one core's pipes. Issue is free, so only waits and barriers hold a pipe back.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    /// When the pipe can start its next instruction.
    ready: PerPipe<f64>,
    /// When all that the pipe has started is complete.
    done: PerPipe<f64>,
    /// For how long the pipe had an instruction in flight.
    busy: PerPipe<f64>,
}

impl Timeline {
    /// Runs an instruction, and returns the stretch that it adds to its pipe's busy time.
    pub(crate) fn run(&mut self, pipe: PipeId, cost: Cost) -> (f64, f64) {
        let start = self.ready[pipe];
        let from = start.max(self.done[pipe]);
        let to = from.max(start + cost.occupancy + cost.latency);
        self.ready[pipe] = start + cost.occupancy;
        self.done[pipe] = to;
        self.busy[pipe] += to - from;
        (from, to)
    }

    /// When a flag that `pipe` sets now goes up.
    pub(crate) fn drained(&self, pipe: PipeId) -> f64 {
        self.ready[pipe].max(self.done[pipe])
    }

    /// Holds a pipe back, and returns when it goes on.
    pub(crate) fn stall(&mut self, pipe: PipeId, until: f64) -> f64 {
        self.ready[pipe] = self.ready[pipe].max(until);
        self.ready[pipe]
    }

    pub(crate) fn barrier(&mut self, pipe: Option<PipeId>) -> f64 {
        if let Some(pipe) = pipe {
            return self.stall(pipe, self.done[pipe]);
        }
        self.ready = PerPipe::splat(self.end());
        self.end()
    }

    pub(crate) fn end(&self) -> f64 {
        self.done.iter().map(|(_, &done)| done).fold(0.0, f64::max)
    }

    pub(crate) fn busy(&self) -> PerPipe<f64> {
        self.busy
    }
}
