//! Cross-core flags: counters that rise once every sender has set them.
//!
//! The n-th wait is taken to follow the n-th set of each sender. A chip promises that only if neither sets nor waits
//! can overtake one another, so that is checked too.

use std::collections::{BTreeMap, VecDeque};
use std::prelude::rust_2024::*;

use super::clock::{Clock, Clocks, Signal};
use crate::isa::{Cross, CrossFlag, PipeId, Site, Unit};
use crate::npu::tables::Queue;
use crate::npu::{Checked, Chip, CounterFault, FaultKind, Remedy};

/// The most that a counter holds.
pub(crate) const MOST_COUNT: usize = 15;

/// The ids of mode 4, for each vector core.
const SINGLE_IDS: usize = 16;

#[derive(Debug)]
struct Set {
    signal: Signal,
    pipe: PipeId,
    site: Site,
}

#[derive(Clone, Copy, Debug)]
struct Wait {
    /// The pipe that the kernel named.
    pipe: PipeId,
    /// The one that it holds up, and its number there.
    queue: Queue,
    number: u64,
    site: Site,
}

/// The latest sets or waits of one core: all that can still matter.
#[derive(Debug)]
struct Log<T> {
    count: usize,
    latest: VecDeque<T>,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { count: 0, latest: VecDeque::new() }
    }
}

impl<T> Log<T> {
    fn push(&mut self, entry: T) {
        if self.latest.len() > MOST_COUNT {
            self.latest.pop_front();
        }
        self.latest.push_back(entry);
        self.count += 1;
    }

    /// Entry `index`, or the oldest that is kept.
    fn get(&self, index: usize) -> Option<&T> {
        self.latest.get(index.saturating_sub(self.count - self.latest.len()))
    }
}

#[derive(Debug, Default)]
struct Counter {
    sets: [Log<Set>; 3],
    waits: [Log<Wait>; 3],
}

#[derive(Debug)]
pub(crate) struct Counters {
    counters: BTreeMap<CrossFlag, Counter>,
    ids: usize,
    vector_only: bool,
    waits_stall_core: bool,
    /// A flag and its two pipes, for each slot of a ring that shares it.
    of_rings: Vec<(CrossFlag, [PipeId; 2])>,
    /// Whether the second vector core has done more than the first's sets and waits. Until then the kernel could be
    /// declared with one, so the second has no faults of its own.
    pub(crate) uses_second: bool,
}

impl Counters {
    pub(crate) fn new(chip: &Chip, vector_only: bool) -> Self {
        Self {
            counters: BTreeMap::new(),
            ids: chip.cross_flags.ids,
            vector_only,
            waits_stall_core: chip.cross_flags.waits_stall_core,
            of_rings: Vec::new(),
            uses_second: false,
        }
    }

    pub(crate) fn note_ring_flag(&mut self, flag: CrossFlag, pipes: [PipeId; 2], is_taken: bool) {
        if is_taken {
            self.of_rings.push((flag, pipes))
        } else {
            self.of_rings.retain(|&(taken, _)| taken != flag)
        }
    }

    /// The pipe that a wait on `queue` holds up.
    pub(crate) fn held(&self, queue: Queue) -> Queue {
        if self.waits_stall_core { Queue { pipe: PipeId::Scalar, ..queue } } else { queue }
    }

    fn is_judged(&self, unit: Unit) -> bool {
        unit != Unit::Vector1 || self.uses_second
    }

    /// Returns how many sets of this core came before.
    pub(crate) fn set(
        &mut self,
        flag: CrossFlag,
        queue: Queue,
        signal: Signal,
        site: Site,
    ) -> Checked<usize> {
        let Queue { unit, pipe } = queue;
        self.check_id(flag, unit, site)?;
        if self.is_judged(unit)
            && let Some(cause) = self.fault_of_set(flag, unit, &signal.clock)
        {
            return Err(FaultKind::Counter { flag, unit, site, cause }.into());
        }
        let sets = &mut self.counters.entry(flag).or_default().sets[unit as usize];
        sets.push(Set { signal, pipe, site });
        Ok(sets.count - 1)
    }

    fn fault_of_set(&self, flag: CrossFlag, unit: Unit, clock: &Clock) -> Option<CounterFault> {
        // A larger input would fill the whole ring, and a ring that follows another sets once more.
        if self.of_rings.iter().filter(|&&(taken, _)| taken == flag).count() >= MOST_COUNT {
            return Some(CounterFault::Overflow);
        }
        if let Some(earlier) = self.other_mode(flag, clock) {
            return Some(CounterFault::ModeChange { earlier });
        }
        let counter = self.counters.get(&flag)?;
        let sets = &counter.sets[unit as usize];
        if let Some(last) = sets.latest.back().filter(|last| !clock.covers(&last.signal.clock)) {
            return Some(CounterFault::Overtakes { earlier: last.site });
        }
        let needed = sets.count.checked_sub(MOST_COUNT)?;
        let may_be_full = |&receiver: &Unit| {
            let wait = counter.waits[receiver as usize].get(needed);
            self.is_judged(receiver)
                && !wait.is_some_and(|wait| clock.knows(wait.queue, wait.number))
        };
        flag.route.ends(self.vector_only)[1]
            .iter()
            .any(may_be_full)
            .then_some(CounterFault::Overflow)
    }

    /// A set or a wait of the same id in another mode, on a core that `flag` involves, which may not be done.
    fn other_mode(&self, flag: CrossFlag, clock: &Clock) -> Option<Site> {
        let (mode, involved) = (flag.route.mode(), flag.route.ends(self.vector_only));
        let shares_id = |other: &CrossFlag| {
            other.id == flag.id && other.route.mode() != mode && other.route.mode().max(mode) < 4
        };
        let counts =
            |unit: &&Unit| self.is_judged(**unit) && involved.iter().any(|end| end.contains(unit));
        self.counters.iter().filter(|(other, _)| shares_id(other)).find_map(|(other, counter)| {
            let [senders, receivers] = other.route.ends(self.vector_only);
            let sets = senders
                .iter()
                .map(|&unit| &counter.sets[unit as usize])
                .max_by_key(|sets| sets.count)?;
            receivers.iter().filter(counts).find_map(|&unit| {
                let waits = &counter.waits[unit as usize];
                match waits.latest.back() {
                    _ if waits.count < sets.count => sets.latest.back().map(|set| set.site),
                    last => last
                        .filter(|wait| !clock.knows(wait.queue, wait.number))
                        .map(|wait| wait.site),
                }
            })
        })
    }

    /// What the next wait on `queue` hears from its own group, and how many waits of that core came before.
    pub(crate) fn awaited(
        &self,
        flag: CrossFlag,
        queue: Queue,
        site: Site,
        clocks: &Clocks,
    ) -> Checked<(Signal, usize)> {
        let (unit, held, unused) = (queue.unit, self.held(queue), Counter::default());
        self.check_id(flag, unit, site)?;
        let counter = self.counters.get(&flag).unwrap_or(&unused);
        let (waits, mut signal) = (&counter.waits[unit as usize], Signal::default());
        for &sender in flag.route.ends(self.vector_only)[0] {
            let sets = &counter.sets[sender as usize];
            let Some(set) = sets.get(waits.count) else {
                let pipe = self.ring_pipe(flag, 0).or(sets.latest.back().map(|set| set.pipe));
                let missing =
                    self.missing(flag, 0, sender, |unit| counter.sets[unit as usize].count);
                return Err(FaultKind::Counter {
                    flag,
                    unit,
                    site,
                    cause: CounterFault::Hang { missing, pipe },
                }
                .into());
            };
            signal.join(&set.signal);
        }
        let can_be_overtaken =
            |last: &&Wait| last.queue != held && !clocks.precedes(last.queue, last.number, held);
        if let Some(last) =
            waits.latest.back().filter(can_be_overtaken).filter(|_| self.is_judged(unit))
        {
            let cause = CounterFault::Overtakes { earlier: last.site };
            return Err(FaultKind::Counter { flag, unit, site, cause }.into());
        }
        Ok((signal, waits.count))
    }

    /// Lowers the counter, for a wait that has been [`awaited`](Self::awaited).
    pub(crate) fn lower(
        &mut self,
        flag: CrossFlag,
        named: Queue,
        clock: &Clock,
        site: Site,
        clocks: &mut Clocks,
    ) {
        let queue = self.held(named);
        let wait = Wait { pipe: named.pipe, queue, number: clocks.wait(queue, clock), site };
        self.counters.entry(flag).or_default().waits[queue.unit as usize].push(wait);
    }

    fn ring_pipe(&self, flag: CrossFlag, end: usize) -> Option<PipeId> {
        self.of_rings.iter().find(|&&(taken, _)| taken == flag).map(|&(_, pipes)| pipes[end])
    }

    /// `unit`, unless all the cores at its end of the flag are equally far.
    fn missing(
        &self,
        flag: CrossFlag,
        end: usize,
        unit: Unit,
        count: impl Fn(Unit) -> usize,
    ) -> Option<Unit> {
        let is_alone =
            flag.route.ends(self.vector_only)[end].iter().any(|&other| count(other) != count(unit));
        is_alone.then_some(unit)
    }

    /// What would make `to` wait for the earlier work of `from`, which is on another core of the group.
    pub(super) fn remedy(&self, from: Queue, to: Queue) -> Remedy {
        let is_unused = |&id: &usize| {
            let is_used = |flag: &CrossFlag| flag.id == id && flag.route.mode() < 4;
            !self.counters.keys().chain(self.of_rings.iter().map(|(flag, _)| flag)).any(is_used)
        };
        let mut unused = (0..self.ids).rev().filter(is_unused);
        let id = unused.next();
        let (route, back, back_id) = match (from.unit, to.unit) {
            (Unit::Cube, _) => (Cross::CubeToVectors, Cross::VectorsToCube, id),
            (_, Unit::Cube) => (Cross::VectorsToCube, Cross::CubeToVectors, id),
            _ => (Cross::BetweenVectors, Cross::BetweenVectors, unused.next()),
        };
        id.zip(back_id).map_or(Remedy::FreeCrossFlag, |(id, back_id)| {
            let (flag, back) = (CrossFlag { route, id }, CrossFlag { route: back, id: back_id });
            Remedy::CrossFlag { flag, back, from: from.pipe, to: to.pipe }
        })
    }

    /// Checks that each receiver has waited as often as each sender has set.
    pub(crate) fn finish(&self) -> Checked {
        for (&flag, counter) in &self.counters {
            let [senders, receivers] = flag.route.ends(self.vector_only);
            for (&unit, &receiver) in senders
                .iter()
                .flat_map(|sender| receivers.iter().map(move |receiver| (sender, receiver)))
            {
                let (sets, waits) =
                    (&counter.sets[unit as usize], &counter.waits[receiver as usize]);
                if let Some(&Set { site, .. }) = sets.get(waits.count) {
                    let missing =
                        self.missing(flag, 1, receiver, |unit| counter.waits[unit as usize].count);
                    let pipe = waits.latest.back().map_or(PipeId::Load, |wait| wait.pipe);
                    let cause = CounterFault::LeftSet { missing, pipe };
                    return Err(FaultKind::Counter { flag, unit, site, cause }.into());
                }
            }
        }
        Ok(())
    }

    fn check_id(&self, flag: CrossFlag, unit: Unit, site: Site) -> Checked {
        let ids = if flag.route.mode() == 4 { SINGLE_IDS } else { self.ids };
        if flag.id >= ids {
            return Err(FaultKind::Counter {
                flag,
                unit,
                site,
                cause: CounterFault::OutOfIds { ids },
            }
            .into());
        }
        Ok(())
    }
}
