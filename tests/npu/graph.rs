//! Happens-before as plain reachability between the starts and ends of instructions.
//!
//! It shares nothing with the simulator's vector clocks, so it serves as their oracle.

const PIPES: usize = 6;

/// A point in time, numbered in order of creation.
pub type Moment = usize;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Moment,
    pub end: Moment,
}

#[derive(Clone, Default)]
pub struct Graph {
    /// For each moment, a bit for each moment that cannot come after it.
    before: Vec<Vec<u64>>,
    last_start: [Option<Moment>; PIPES],
    ends: [Vec<Moment>; PIPES],
}

impl Graph {
    pub fn precedes(&self, earlier: Moment, later: Moment) -> bool {
        self.before[later].get(earlier / 64).is_some_and(|word| word >> (earlier % 64) & 1 == 1)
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
    fn start(&mut self, pipes: &[usize], mut after: Vec<Moment>) -> Moment {
        after.extend(pipes.iter().filter_map(|&pipe| self.last_start[pipe]));
        let start = self.moment(&after);
        pipes.iter().for_each(|&pipe| self.last_start[pipe] = Some(start));
        start
    }

    pub fn work(&mut self, pipe: usize) -> Span {
        let start = self.start(&[pipe], vec![]);
        let end = self.moment(&[start]);
        self.ends[pipe].push(end);
        Span { start, end }
    }

    /// Returns when the flag goes up: after the pipe's earlier work, which does not hold up its later work.
    pub fn set(&mut self, pipe: usize) -> Moment {
        let after: Vec<Moment> =
            self.ends[pipe].iter().copied().chain(self.last_start[pipe]).collect();
        self.moment(&after)
    }

    /// Returns when the flag goes down.
    pub fn wait(&mut self, pipe: usize, up: Moment) -> Moment {
        self.start(&[pipe], vec![up])
    }

    pub fn barrier(&mut self, pipe: Option<usize>) {
        let pipes: Vec<usize> =
            (0..PIPES).filter(|&each| pipe.is_none_or(|pipe| pipe == each)).collect();
        let ends = pipes.iter().flat_map(|&pipe| self.ends[pipe].clone()).collect();
        self.start(&pipes, ends);
    }
}
