//! The checker: program order is a kernel's meaning, and its flags and barriers must justify it.
//!
//! It keeps only the latest accesses to each run of bytes, so its memory is bounded by the on-chip memories and the global
//! memory that a core touches, whatever the number of instructions. An `Input` takes none.
//!
//! # Where the documentation is silent
//!
//! | Question | The stricter reading taken here |
//! |---|---|
//! | Do copies on MTE1 or FIX need barriers? | Yes, like those on MTE2 and MTE3 |
//! | Does a product that starts a new sum need one? | Yes, whatever its size |
//! | What fills a UB row up to 32 bytes? | Nothing defined |
//! | What is in a fractal's padding? | Nothing defined, even if it was written before. That includes the zeros that hardware puts after each row in L1, as the CPU device has none. A load that converts into a window of L1 leaves the other rows as they were |
//! | Which set of a counter does a wait take? | The n-th takes the n-th, so uses of one id on different pipes must be ordered |
//! | May vector operands partly overlap on the 3510? | No, as on the 2201 |
//! | Is the fixpipe buffer aligned to 64 or 128 bytes? | 128 |
//! | Are flag ids 6 and 7, and the last 8 KiB of UB, usable? | No; the builder can release them |
//! | Does the compiler add barriers between vector operations on the 2201? | Only for rings and scratch tiles; raw buffers need their own |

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
