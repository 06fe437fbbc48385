//! The checker: program order is a kernel's meaning, and its flags and barriers must justify it.

mod clock;
mod counters;
mod events;
pub(super) mod finite;
mod global;
mod local;
pub(super) mod rules;
mod runs;
mod shadow;
pub(super) mod values;
mod vector;

pub(super) use self::clock::{Meeting, Signal};
pub(super) use self::counters::MOST_COUNT;
pub(super) use self::global::{GlobalChecker, SharedShadow};
pub(super) use self::local::LocalChecker;
pub(super) use self::shadow::Access;
use super::tables::Queue;
use super::{Chip, Remedy};
use crate::isa::Link;

/// What orders the pipes of one group.
#[derive(Debug)]
pub(super) struct Order {
    pub(super) clocks: clock::Clocks,
    pub(super) events: events::Events,
    pub(super) counters: counters::Counters,
}

impl Order {
    pub(super) fn new(chip: &Chip, vector_only: bool) -> Self {
        Self {
            clocks: clock::Clocks::default(),
            events: events::Events::new(chip.flag_ids),
            counters: counters::Counters::new(chip, vector_only),
        }
    }

    pub(super) fn note_ring_flag(&mut self, link: Link, is_taken: bool) {
        match link {
            Link::Event(flag) => self.events.note_ring_flag(flag, is_taken),
            Link::Cross { flag, from, to } => {
                self.counters.note_ring_flag(flag, [from, to], is_taken)
            }
        }
    }

    /// What would make `to` wait for instruction `number` of `from`.
    fn remedy(&self, from: Queue, number: u64, to: Queue) -> Remedy {
        if from.unit == to.unit {
            self.events.remedy(from, number, to.pipe)
        } else {
            self.counters.remedy(from, to)
        }
    }
}
