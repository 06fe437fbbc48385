//! Happens-before as plain reachability between the starts and ends of instructions.
//!
//! It shares nothing with the simulator's vector clocks, so it serves as their oracle.

use std::collections::BTreeMap;

use tile_algebra::device::PipeId;

/// A point in time, numbered in order of creation.
pub type Moment = usize;

/// A core, and one of its pipes. Group `g` has the cube core `3g` and the vector cores `3g + 1` and `3g + 2`.
pub type Queue = (usize, PipeId);

pub fn queues(core: usize) -> impl Iterator<Item = Queue> {
    PipeId::ALL.iter().map(move |&pipe| (core, pipe))
}

#[derive(Default)]
pub struct Graph {
    /// For each moment, a bit for each moment that cannot come after it.
    before: Vec<Vec<u64>>,
    last_start: BTreeMap<Queue, Moment>,
    ends: BTreeMap<Queue, Vec<Moment>>,
    /// The ends of instructions and the waits, each with its core.
    pub events: Vec<(usize, Moment)>,
}

impl Graph {
    pub fn precedes(&self, earlier: Moment, later: Moment) -> bool {
        self.before[later].get(earlier / 64).is_some_and(|word| word >> (earlier % 64) & 1 == 1)
    }

    pub fn precedes_next_start(&self, earlier: Moment, queue: Queue) -> bool {
        self.last_start.get(&queue).is_some_and(|&start| self.precedes(earlier, start))
    }

    pub fn precedes_next_set(&self, earlier: Moment, queue: Queue) -> bool {
        self.drained(queue).any(|moment| self.precedes(earlier, moment))
    }

    fn drained(&self, queue: Queue) -> impl Iterator<Item = Moment> {
        self.ends.get(&queue).into_iter().flatten().chain(self.last_start.get(&queue)).copied()
    }

    fn moment(&mut self, after: &[Moment]) -> Moment {
        let moment = self.before.len();
        let mut bits = vec![0; moment / 64 + 1];
        bits[moment / 64] = 1 << (moment % 64);
        for &earlier in after {
            bits.iter_mut().zip(&self.before[earlier]).for_each(|(bits, more)| *bits |= more);
        }
        self.before.push(bits);
        moment
    }

    /// The instructions of a pipe start in order.
    fn start(&mut self, queue: Queue, after: &[Moment]) -> Moment {
        let start = self.moment(&[after, self.last_start.get(&queue).copied().as_slice()].concat());
        self.last_start.insert(queue, start);
        start
    }

    /// Returns its end.
    pub fn work(&mut self, queue: Queue) -> Moment {
        let start = self.start(queue, &[]);
        let end = self.moment(&[start]);
        self.ends.entry(queue).or_default().push(end);
        self.events.push((queue.0, end));
        end
    }

    /// Returns when a flag goes up: after the earlier work of these pipes, which does not hold up their later work.
    pub fn set(&mut self, queues: impl IntoIterator<Item = Queue>) -> Moment {
        let after: Vec<Moment> = queues.into_iter().flat_map(|queue| self.drained(queue)).collect();
        self.moment(&after)
    }

    /// Returns when the flag goes down. The scalar pipe issues all the others' instructions, so they wait with it.
    pub fn wait(&mut self, queue @ (core, pipe): Queue, ups: &[Moment]) -> Moment {
        let down = self.start(queue, ups);
        self.events.push((core, down));
        if pipe == PipeId::Scalar {
            let issue = self.set([queue]);
            self.hold(queues(core), issue);
        }
        down
    }

    pub fn hold(&mut self, queues: impl IntoIterator<Item = Queue>, until: Moment) {
        queues.into_iter().for_each(|queue| _ = self.start(queue, &[until]));
    }

    pub fn barrier(&mut self, queues: impl IntoIterator<Item = Queue>) {
        let queues: Vec<Queue> = queues.into_iter().collect();
        let all_done = self.set(queues.iter().copied());
        self.last_start.extend(queues.into_iter().map(|queue| (queue, all_done)));
    }
}
