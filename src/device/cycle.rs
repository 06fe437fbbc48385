//! The flags of rings.
//!
//! A slot goes round one cycle: the producer waits for *free* (except the first time), writes, and sets *filled*; the
//! consumer waits for *filled* when it first reads, and sets *free* when the tile is dropped. Within a core each slot has
//! two event flags. Between cores the slots share two counters, and a slot waits until its own set has been counted.
//!
//! Where the producer has no route to a slot, it fills a *stage* in global memory, and the consumer's load pipe
//! fetches that. Each of the two has a cycle.

use std::vec::Vec;

use super::life::{Life, Users};
use super::state::{Issued, Local, State};
use super::{Cross, KernelError, Memory, PipeId, Unit};
use crate::isa::{
    BufferId, BufferSpec, Call, CrossFlag, Endpoint, Flag, Instruction, Link, SyncOp,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Cycle {
    filled: Link,
    free: Link,
    phase: Phase,
    /// On a counter, how many sets there have been, up to this slot's last.
    ticket: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Unused,
    Writing,
    Filled,
    Reading,
    Freed,
}

/// The flag ids that are taken.
#[derive(Debug, Default)]
pub(super) struct FlagIds {
    events: Vec<Flag>,
    counters: Vec<Option<Tally>>,
}

/// The sets and waits of one cross-core id, toward the vector cores and toward the cube core.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    sets: [u64; 2],
    waits: [u64; 2],
    /// Whether the producer is yet to hear that the other side has finished with what was freed before.
    follows_a_life: bool,
}

impl FlagIds {
    pub(super) fn take_event(&mut self, unit: Unit, from: PipeId, to: PipeId) -> Flag {
        let mut flag = Flag { unit, from, to, id: 0 };
        while self.events.contains(&flag) {
            flag.id += 1;
        }
        self.events.push(flag);
        flag
    }

    pub(super) fn take_counter(&mut self) -> usize {
        let id = self.counters.iter().position(Option::is_none).unwrap_or(self.counters.len());
        self.counters.resize(self.counters.len().max(id + 1), None);
        self.counters[id] = Some(Tally::default());
        id
    }

    /// The tally of a ring's flag, and which way it goes.
    fn tally(&mut self, flag: CrossFlag) -> (&mut Tally, usize) {
        let tally = self.counters[flag.id].as_mut().expect("the ring holds its id");
        (tally, usize::from(flag.route == Cross::VectorsToCube))
    }
}

/// The memory that a pipe copies from.
fn source(pipe: PipeId) -> Memory {
    match pipe {
        PipeId::Fix => Memory::L0C,
        PipeId::Feed => Memory::L1,
        _ => Memory::Ub,
    }
}

impl State<'_> {
    /// Makes the slots of a ring, and returns the first.
    pub(super) fn ring(
        &mut self,
        spec: BufferSpec,
        depth: usize,
        ends @ [producer, consumer]: [PipeId; 2],
        call: Call,
    ) -> Result<BufferId, KernelError> {
        let first = self.allocate(spec, Life::Slot, depth, call)?;
        let Some(rules) = self.backend.rules() else { return Ok(first) };
        let has = |from, to| rules.has_route(from, to);
        let (from, to) = (source(producer), spec.memory);
        if spec.unit.has(producer) {
            self.guard_within(first, depth, spec.unit, ends);
        } else if has(from, to) || !has(from, Memory::Global) || !has(Memory::Global, to) {
            self.guard_across(first, depth, ends, call)?;
        } else {
            let in_workspace = BufferSpec { memory: Memory::Global, unit: Unit::Cube, ..spec };
            let stages = self.allocate(in_workspace, Life::Slot, depth, call)?;
            self.guard_across(stages, depth, [producer, PipeId::Load], call)?;
            self.guard_within(first, depth, spec.unit, [PipeId::Load, consumer]);
            for slot in 0..depth {
                self.buffers[first.0 + slot].stage = Some(BufferId(stages.0 + slot));
            }
        }
        Ok(first)
    }

    fn guard_within(&mut self, first: BufferId, depth: usize, unit: Unit, [from, to]: [PipeId; 2]) {
        for slot in 0..depth {
            let links = [(from, to), (to, from)]
                .map(|(from, to)| Link::Event(self.ids.take_event(unit, from, to)));
            self.guard(BufferId(first.0 + slot), links);
        }
    }

    /// Both vector cores take part in the flags, as mode 2 demands, whichever has the buffer.
    fn guard_across(
        &mut self,
        first: BufferId,
        depth: usize,
        [from, to]: [PipeId; 2],
        call: Call,
    ) -> Issued {
        Unit::ALL.into_iter().try_for_each(|unit| self.outlast(unit, Users::None, call))?;
        let mut routes = [Cross::CubeToVectors, Cross::VectorsToCube];
        if !Unit::Cube.has(from) {
            routes.reverse();
        }
        let id = self.ids.take_counter();
        let [filled, free] = routes.map(|route| CrossFlag { route, id });
        self.ids.tally(free).0.follows_a_life = self.freed.anything;
        let links = [
            Link::Cross { flag: filled, from, to },
            Link::Cross { flag: free, from: to, to: from },
        ];
        (0..depth).for_each(|slot| self.guard(BufferId(first.0 + slot), links));
        Ok(())
    }

    fn guard(&mut self, id: BufferId, links @ [filled, free]: [Link; 2]) {
        links.into_iter().for_each(|link| self.note_ring_flag(link, true));
        self.buffer(id).cycle = Some(Cycle { filled, free, phase: Phase::Unused, ticket: 0 });
    }

    fn note_ring_flag(&mut self, link: Link, is_taken: bool) {
        if let Some(rules) = self.backend.rules() {
            rules.note_ring_flag(link, is_taken);
        }
    }

    /// Where a producer writes to fill `target`.
    pub(super) fn staged(&self, target: Local) -> Local {
        Local { buffer: self.buffers[target.buffer.0].stage.unwrap_or(target.buffer), ..target }
    }

    /// The stage of a slot, if that has the tile and the slot not yet.
    pub(super) fn full_stage(&self, id: BufferId) -> Option<BufferId> {
        let is_filled = |cycle: Cycle| cycle.phase == Phase::Filled;
        self.buffers[id.0].stage.filter(|stage| self.buffers[stage.0].cycle.is_some_and(is_filled))
    }

    /// Waits until the pipe whose turn it is may touch the buffer.
    #[inline]
    pub(super) fn acquire(&mut self, id: BufferId, call: Call) -> Issued {
        if self.is_concurrent { self.await_turn(id, call) } else { Ok(()) }
    }

    fn await_turn(&mut self, id: BufferId, call: Call) -> Issued {
        let id = self.buffer(id).spec.view_of.unwrap_or(id);
        if let Some(stage) = self.full_stage(id) {
            self.fetch(stage, id, call)?;
        }
        let state = self.buffer(id);
        (state.last_call, state.is_settled) = (call, false);
        let Some(cycle) = &mut state.cycle else { return Ok(()) };
        let Cycle { filled, free, phase, ticket } = *cycle;
        cycle.phase = match phase {
            Phase::Unused | Phase::Freed | Phase::Writing => Phase::Writing,
            Phase::Filled | Phase::Reading => Phase::Reading,
        };
        match (phase, free) {
            (Phase::Unused, Link::Cross { flag, .. }) if self.ids.tally(flag).0.follows_a_life => {
                self.ids.tally(flag).0.follows_a_life = false;
                let ticket = self.signal(free, call)?;
                self.wait(free, ticket, call)
            }
            (Phase::Freed, _) => self.wait(free, ticket, call),
            (Phase::Filled, _) => self.wait(filled, ticket, call),
            _ => Ok(()),
        }
    }

    /// Loads a stage into its slot.
    fn fetch(&mut self, stage: BufferId, slot: BufferId, call: Call) -> Issued {
        let call = Call { operation: "hand-off", ..call };
        self.await_turn(stage, call)?;
        self.await_turn(slot, call)?;
        let [from, to] = [stage, slot].map(|buffer| self.region(Local { buffer, window: None }));
        if !to.extent.contains(&0) {
            self.issue(
                Instruction::copy(PipeId::Load, Endpoint::Local(from), Endpoint::Local(to)),
                call,
            )?;
        }
        self.recycle(stage)?;
        self.advance(slot, Phase::Writing)
    }

    /// Hands a written slot to its consumer.
    pub(super) fn publish(&mut self, id: BufferId) -> Issued {
        let written = self.buffer(id).stage.unwrap_or(id);
        self.buffer(id).valid = self.buffer(written).valid;
        self.advance(written, Phase::Writing)
    }

    /// Hands a slot back to its producer, or frees a scratch tile.
    pub(super) fn release(&mut self, id: BufferId) -> Issued {
        let state = self.buffer(id);
        if state.life == Life::Scratch {
            let call = state.last_call;
            return self.free(id, Users::VectorPipe, call);
        }
        if !core::mem::take(&mut state.taken) {
            return Ok(());
        }
        state.stage.into_iter().chain([id]).try_for_each(|id| self.recycle(id))
    }

    /// A slot that was written goes round the whole cycle, read or not.
    fn recycle(&mut self, id: BufferId) -> Issued {
        let state = self.buffer(id);
        let call = state.last_call;
        match state.cycle.map(|cycle| cycle.phase) {
            Some(Phase::Unused | Phase::Freed) => return Ok(()),
            Some(_) => {
                self.advance(id, Phase::Writing)?;
                self.await_turn(id, call)?;
                self.advance(id, Phase::Reading)?;
            }
            None => {}
        }
        self.issue(Instruction::Release(id), call)
    }

    /// Lowers the flags that a ring would leave up, and frees its memory and its ids.
    pub(super) fn end_ring(&mut self, first: BufferId, depth: usize, call: Call) -> Issued {
        let slots = (first.0..first.0 + depth).map(BufferId);
        slots.clone().try_for_each(|id| self.release(id))?;
        if let Some(stages) = self.buffer(first).stage {
            self.end_ring(stages, depth, call)?;
        }
        let mut counter = None;
        for id in slots {
            let mut users = Users::Any;
            if let Some(Cycle { filled, free, phase, ticket }) = self.buffer(id).cycle.take() {
                if phase == Phase::Freed
                    && !matches!(free, Link::Event(flag) if flag.from == flag.to)
                {
                    self.wait(free, ticket, call)?;
                }
                for link in [filled, free] {
                    self.note_ring_flag(link, false);
                    match link {
                        Link::Event(flag) => {
                            self.ids.events.retain(|&taken| taken != flag);
                            users = Users::of_ring([flag.from, flag.to]);
                        }
                        Link::Cross { flag, .. } => counter = Some(flag.id),
                    }
                }
            }
            self.free(id, users, call)?;
        }
        if let Some(id) = counter {
            self.ids.counters[id] = None;
            Unit::ALL.into_iter().for_each(|unit| self.note_freed(unit, Users::VectorPipe));
        }
        Ok(())
    }

    /// Ends the turn of the producer, or of the consumer, if that is whose it is.
    fn advance(&mut self, id: BufferId, from: Phase) -> Issued {
        let state = self.buffer(id);
        let Some(cycle) = state.cycle.filter(|cycle| cycle.phase == from) else { return Ok(()) };
        let (link, phase) = match from {
            Phase::Writing => (cycle.filled, Phase::Filled),
            _ => (cycle.free, Phase::Freed),
        };
        let call = state.last_call;
        let ticket = self.signal(link, call)?;
        self.buffer(id).cycle = Some(Cycle { phase, ticket, ..cycle });
        Ok(())
    }

    /// Sets a flag, and returns its ticket.
    fn signal(&mut self, link: Link, call: Call) -> Result<u64, KernelError> {
        let ticket = match link {
            Link::Event(flag) if flag.from == flag.to => return Ok(0),
            Link::Event(_) => 0,
            Link::Cross { flag, .. } => {
                let (tally, way) = self.ids.tally(flag);
                tally.sets[way] += 1;
                tally.sets[way]
            }
        };
        self.sync(link.set(), call).map(|()| ticket)
    }

    /// A pipe waits for itself with a barrier. Vector operations bring their own.
    fn wait(&mut self, link: Link, ticket: u64, call: Call) -> Issued {
        match link {
            Link::Event(Flag { from: PipeId::Vector, to: PipeId::Vector, .. }) => Ok(()),
            Link::Event(Flag { unit, from, to, .. }) if from == to => {
                self.sync(SyncOp::Barrier(Some(unit), Some(to)), call)
            }
            Link::Event(_) => self.sync(link.wait(), call),
            Link::Cross { flag, .. } => {
                let (tally, way) = self.ids.tally(flag);
                let mut missing = tally.waits[way]..ticket;
                tally.waits[way] = tally.waits[way].max(ticket);
                missing.try_for_each(|_| self.sync(link.wait(), call))
            }
        }
    }
}
