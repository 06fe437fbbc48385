//! Event flags: one bit between two pipes of a core.

use std::collections::BTreeMap;
use std::vec::Vec;

use super::clock::{Clocks, Signal};
use crate::isa::{Flag, PipeId, Site};
use crate::npu::tables::Queue;
use crate::npu::{Checked, FaultKind, Remedy};

#[derive(Debug)]
enum State {
    /// Set and not yet waited for.
    Up { set: Site, signal: Signal },
    /// Lowered by instruction `number` of the waiting pipe.
    Lowered { set: Site, wait: Site, number: u64 },
}

#[derive(Debug)]
pub(crate) struct Events {
    /// A flag that was never set has no entry.
    states: BTreeMap<Flag, State>,
    ids: usize,
    of_rings: Vec<Flag>,
}

fn ends(Flag { unit, from, to, .. }: Flag) -> [Queue; 2] {
    [from, to].map(|pipe| Queue { unit, pipe })
}

impl Events {
    pub(crate) fn new(ids: usize) -> Self {
        Self { states: BTreeMap::new(), ids, of_rings: Vec::new() }
    }

    pub(crate) fn note_ring_flag(&mut self, flag: Flag, is_taken: bool) {
        if is_taken {
            self.of_rings.push(flag)
        } else {
            self.of_rings.retain(|&taken| taken != flag)
        }
    }

    /// The flag goes up at `cycle`.
    pub(crate) fn set(&mut self, flag: Flag, site: Site, cycle: f64, clocks: &Clocks) -> Checked {
        self.check_id(flag, site)?;
        // A larger input would take the rings round to their last id.
        let is_beyond =
            |other: &&Flag| other.id >= self.ids && Flag { id: flag.id, ..**other } == flag;
        if let Some(&last) =
            self.of_rings.iter().rfind(is_beyond).filter(|_| self.of_rings.contains(&flag))
        {
            self.check_id(last, site)?;
        }
        let [from, to] = ends(flag);
        let twice =
            |first, wait| Err(FaultKind::SetTwice { flag, first, second: site, wait }.into());
        match self.states.get(&flag) {
            Some(&State::Up { set, .. }) => return twice(set, None),
            // The setting pipe can run ahead, and raise the flag before the wait has lowered it.
            Some(&State::Lowered { set, wait, number }) if !clocks.precedes(to, number, from) => {
                return twice(set, Some(wait));
            }
            _ => {}
        }
        let signal = Signal { clock: clocks.after([from]), cycle };
        self.states.insert(flag, State::Up { set: site, signal });
        Ok(())
    }

    /// Lowers the flag, and returns the cycle at which it went up.
    pub(crate) fn wait(&mut self, flag: Flag, site: Site, clocks: &mut Clocks) -> Checked<f64> {
        self.check_id(flag, site)?;
        let lowered = match self.states.get(&flag) {
            Some(&State::Up { set, signal: Signal { ref clock, cycle } }) => {
                let number = clocks.wait(ends(flag)[1], clock);
                self.states.insert(flag, State::Lowered { set, wait: site, number });
                return Ok(cycle);
            }
            Some(&State::Lowered { wait, .. }) => Some(wait),
            None => None,
        };
        Err(FaultKind::Hang { flag, wait: site, lowered }.into())
    }

    /// What would make the pipe `to` of the same core wait for instruction `number` of `from`.
    pub(super) fn remedy(&self, from: Queue, number: u64, to: PipeId) -> Remedy {
        if from.pipe == to {
            return Remedy::Barrier(to);
        }
        // A ring waits for its own flags, and would hang if the kernel had taken one.
        let flags = (0..self.ids).map(|id| Flag { unit: from.unit, from: from.pipe, to, id });
        let mut own = flags.filter(|flag| !self.of_rings.contains(flag));
        let covered = |flag: Flag| match self.states.get(&flag)? {
            State::Up { signal, .. } => Some((signal.clock.count(from), flag)),
            State::Lowered { .. } => None,
        };
        let first_set_after =
            own.clone().filter_map(covered).filter(|&(count, _)| count >= number).min();
        let already_set = first_set_after.map(|(_, flag)| Remedy::Wait(flag));
        // A flag that nothing has used yet disturbs no other, and the last is the least likely to be used later.
        let is_unused =
            |flag: Flag| !self.states.contains_key(&flag) && !self.of_rings.contains(&flag);
        let unused = own
            .rfind(|&flag| is_unused(flag) && is_unused(Flag { from: to, to: from.pipe, ..flag }))
            .map(Remedy::Flag);
        already_set.or(unused).unwrap_or(Remedy::CoreBarrier)
    }

    /// Checks that the core leaves no flag up.
    pub(crate) fn finish(&self) -> Checked {
        self.states.iter().try_for_each(|(&flag, state)| match *state {
            State::Up { set, .. } => Err(FaultKind::LeftSet { flag, set }.into()),
            State::Lowered { .. } => Ok(()),
        })
    }

    fn check_id(&self, flag: Flag, site: Site) -> Checked {
        if flag.id >= self.ids {
            return Err(FaultKind::OutOfIds { flag, ids: self.ids, site }.into());
        }
        Ok(())
    }
}
