//! Happens-before between the pipes of one core, kept as vector clocks.

use std::prelude::rust_2024::*;
use std::vec;

use crate::isa::{PipeId, Site};
use crate::npu::tables::PerPipe;
use crate::npu::{Checked, FaultKind, Flag, Remedy};

const PIPES: usize = PipeId::ALL.len();

/// How many of each pipe's instructions are known to be complete.
type Clock = PerPipe<u64>;

#[derive(Clone, Copy, Debug)]
enum State {
    Unused,
    /// Set and not yet waited for. It goes up at cycle `time`.
    Up {
        flag: Flag,
        set: Site,
        clock: Clock,
        time: f64,
    },
    /// Lowered by instruction `number` of the waiting pipe.
    Lowered {
        set: Site,
        wait: Site,
        number: u64,
    },
}

#[derive(Debug)]
pub(crate) struct Order {
    issued: Clock,
    /// For each pipe, what is complete before its next instruction starts.
    known: PerPipe<Clock>,
    flags: Vec<State>,
    ids: usize,
    /// From each pipe to each other, the ids that rings own, ascending.
    ring_ids: PerPipe<PerPipe<Vec<usize>>>,
}

impl Order {
    pub(crate) fn new(ids: usize) -> Self {
        let flags = vec![State::Unused; PIPES * PIPES * ids];
        Self {
            issued: Clock::default(),
            known: PerPipe::default(),
            flags,
            ids,
            ring_ids: PerPipe::default(),
        }
    }

    pub(crate) fn reserve_for_ring(&mut self, flag: Flag) {
        self.ring_ids[flag.from][flag.to].push(flag.id);
    }

    /// Numbers the next instruction of `pipe`, from 1.
    pub(crate) fn issue(&mut self, pipe: PipeId) -> u64 {
        self.issued[pipe] += 1;
        self.issued[pipe]
    }

    /// Whether instruction `number` of `pipe` ends before the next one of `observer` starts.
    pub(crate) fn precedes(&self, pipe: PipeId, number: u64, observer: PipeId) -> bool {
        number <= self.known[observer][pipe]
    }

    pub(crate) fn set(&mut self, flag: Flag, site: Site, time: f64) -> Checked {
        // A larger input would take the rings round to their last id.
        let owned = &self.ring_ids[flag.from][flag.to];
        if let Some(&id) = owned.last().filter(|_| owned.contains(&flag.id)) {
            self.slot(Flag { id, ..flag }, site)?;
        }
        let slot = self.slot(flag, site)?;
        match self.flags[slot] {
            State::Up { set, .. } => {
                return Err(
                    FaultKind::SetTwice { flag, first: set, second: site, wait: None }.into()
                );
            }
            // The setting pipe can run ahead, and raise the flag before the wait has lowered it.
            State::Lowered { set, wait, number } if !self.precedes(flag.to, number, flag.from) => {
                let wait = Some(wait);
                return Err(FaultKind::SetTwice { flag, first: set, second: site, wait }.into());
            }
            _ => {}
        }
        let mut clock = self.known[flag.from];
        clock[flag.from] = self.issued[flag.from];
        self.flags[slot] = State::Up { flag, set: site, clock, time };
        Ok(())
    }

    /// Lowers the flag, and returns the cycle at which it went up.
    pub(crate) fn wait(&mut self, flag: Flag, site: Site) -> Checked<f64> {
        let slot = self.slot(flag, site)?;
        let lowered = match self.flags[slot] {
            State::Up { set, clock, time, .. } => {
                for (known, &told) in self.known[flag.to].0.iter_mut().zip(&clock.0) {
                    *known = told.max(*known);
                }
                self.flags[slot] = State::Lowered { set, wait: site, number: self.issue(flag.to) };
                return Ok(time);
            }
            State::Lowered { wait, .. } => Some(wait),
            State::Unused => None,
        };
        Err(FaultKind::Hang { flag, wait: site, lowered }.into())
    }

    pub(crate) fn barrier(&mut self, pipe: Option<PipeId>) {
        match pipe {
            Some(pipe) => self.known[pipe][pipe] = self.issued[pipe],
            None => self.known = PerPipe::splat(self.issued),
        }
    }

    /// What would make `to` wait for instruction `number` of `from`.
    pub(crate) fn remedy(&self, from: PipeId, number: u64, to: PipeId) -> Remedy {
        if from == to {
            return Remedy::Barrier(to);
        }
        let states = &self.flags[self.first_slot(from, to)..][..self.ids];
        // A ring waits for its own flags, and would hang if the kernel had taken one.
        let mut own =
            states.iter().enumerate().filter(|(id, _)| !self.ring_ids[from][to].contains(id));
        let already_set = own.clone().find_map(|(_, state)| match *state {
            State::Up { flag, clock, .. } if number <= clock[from] => Some(Remedy::Wait(flag)),
            _ => None,
        });
        // A flag that nothing has used yet disturbs no other.
        let unused = own.find(|(_, state)| matches!(state, State::Unused));
        already_set
            .or(unused.map(|(id, _)| Remedy::Flag(Flag { from, to, id })))
            .unwrap_or(Remedy::CoreBarrier)
    }

    /// Checks that the core leaves no flag up.
    pub(crate) fn finish(&self) -> Checked {
        self.flags.iter().try_for_each(|&state| match state {
            State::Up { flag, set, .. } => Err(FaultKind::LeftSet { flag, set }.into()),
            _ => Ok(()),
        })
    }

    fn first_slot(&self, from: PipeId, to: PipeId) -> usize {
        (from as usize * PIPES + to as usize) * self.ids
    }

    fn slot(&self, flag: Flag, site: Site) -> Checked<usize> {
        if flag.id >= self.ids {
            return Err(FaultKind::OutOfIds { flag, ids: self.ids, site }.into());
        }
        Ok(self.first_slot(flag.from, flag.to) + flag.id)
    }
}
