//! One core of a launch: a cube core and its two vector cores, or a single vector core. It checks each instruction, runs
//! it and charges it.

mod sync;

use core::ops::Range;
use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::check::{Access, GlobalChecker, LocalChecker, Order, finite, rules, values};
use super::cost::{self, Timeline, VectorPlan};
use super::launch::{Common, Simulation};
use super::memory::{self, BAND, Buffer, Memories};
use super::trace::{Detail, Event, TracedOperand, describe};
use super::work::Work;
use super::{Checked, Chip, Fault, FaultKind, Spot};
use crate::exec::schedule::Turns;
use crate::exec::{self, Buffers};
use crate::isa::{
    BufferId, BufferSpec, Call, CoreBackend, CoreRules, Flag, Init, Instruction, KernelError, Link,
    Memory, PipeId, Region, Site, Successor, SyncOp, Unit,
};

/// From this many fractals of output on, one multiplication can accumulate onto another with no barrier.
const PIPELINED_FRACTALS: usize = 10;

pub(super) struct Group<'a> {
    index: usize,
    launch: &'a Simulation<'a>,
    chip: &'a Chip,
    turns: &'a dyn Turns,
    common: &'a mut Box<Common>,
    memories: Memories,
    data: Buffers<'static>,
    order: Order,
    local: LocalChecker,
    global: GlobalChecker,
    timeline: Timeline,
    all_core_barriers: usize,
    /// For each core, whether an instruction has used free UB since that was last asked.
    has_borrowed: [bool; 3],
    /// The flags whose next wait has been moved forward, as advised.
    waited_early: Vec<Flag>,
}

impl CoreBackend for Group<'_> {
    fn allocate(&mut self, id: BufferId, spec: &BufferSpec, call: Call) -> Result<(), KernelError> {
        if self.chip.capacity(spec.memory) == 0 && spec.memory != Memory::Global {
            return Err(self.error(*rules::unsupported(
                self.chip,
                spec.memory.to_string(),
                call.site,
            )));
        }
        self.order.counters.uses_second |= spec.unit == Unit::Vector1;
        self.memories.allocate(id, spec, call.site, self.chip);
        self.data.allocate(id, spec);
        self.record_buffer(id, "buffer", call.site, describe::buffer);
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        self.step(call.site)?;
        match *instruction {
            Instruction::Sync(op) => {
                let number = self.common.syncs;
                self.common.syncs += 1;
                let is_moved =
                    matches!(op, SyncOp::Wait(flag) if self.waited_early.contains(&flag));
                if let SyncOp::Set(flag) | SyncOp::Wait(flag) = op {
                    self.waited_early.retain(|&early| early != flag);
                }
                let is_omitted = is_moved || self.launch.npu.omitted_syncs.contains(&number);
                if is_omitted { Ok(()) } else { self.sync(op, Some(number), call.site) }
            }
            Instruction::Release(id) | Instruction::Free(id) => {
                self.check_room()?;
                self.local.release(&self.memories[id]);
                self.data.release(id);
                if matches!(instruction, Instruction::Free(_)) {
                    self.memories.free(id);
                    self.record_buffer(id, "free", call.site, |buffer| memory::name(&buffer.spec));
                }
                Ok(())
            }
            _ => {
                self.check_room()?;
                if self.launch.npu.moves_data {
                    exec::check_indices(instruction, &mut self.data)
                        .map_err(|misuse| misuse.at(call))?;
                }
                let work = Work::of(instruction, call, &self.memories);
                self.follow_advice(Spot::Before(work.operation), call.site)?;
                self.work(&work).map_err(|kind| self.error(*kind))?;
                self.follow_advice(Spot::After(work.operation), call.site)
            }
        }
    }

    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
        self.launch.npu.moves_data.then(|| self.data.peek(region, bytes)).is_some()
    }

    fn rules(&mut self) -> Option<&mut dyn CoreRules> {
        Some(self)
    }
}

impl CoreRules for Group<'_> {
    fn needs_barrier(&self, before: Successor) -> bool {
        match before {
            Successor::VectorOperation => self.chip.overlaps_vector_operations,
            Successor::Accumulation([rows, columns]) => {
                (rows / BAND) * (columns / BAND) < PIPELINED_FRACTALS
            }
        }
    }

    fn has_route(&self, from: Memory, to: Memory) -> bool {
        self.chip.has_route(from, to)
    }

    fn has_used_free_memory(&mut self, unit: Unit) -> bool {
        core::mem::take(&mut self.has_borrowed[unit as usize])
    }

    fn note_ring_flag(&mut self, link: Link, is_taken: bool) {
        self.order.note_ring_flag(link, is_taken);
    }
}

impl<'a> Group<'a> {
    pub(super) fn new(
        index: usize,
        launch: &'a Simulation<'a>,
        turns: &'a dyn Turns,
        common: &'a mut Box<Common>,
    ) -> Self {
        let chip = &launch.npu.chip;
        Self {
            index,
            launch,
            chip,
            turns,
            data: Buffers::reusing(core::mem::take(&mut common.storage)),
            common,
            memories: Memories::default(),
            order: Order::new(chip, launch.vector_only),
            local: LocalChecker::default(),
            global: GlobalChecker::default(),
            timeline: Timeline::default(),
            all_core_barriers: 0,
            has_borrowed: [false; 3],
            waited_early: Vec::new(),
        }
    }

    /// Checks the end of the program, and adds this core's figures to the launch's.
    pub(super) fn finish(mut self) -> Result<(), KernelError> {
        self.step(core::panic::Location::caller())?;
        self.check_room()?;
        let flags = self.order.events.finish().and(self.order.counters.finish());
        flags.map_err(|kind| self.error(*kind))?;
        let Self { common, memories, data, timeline, .. } = self;
        common.storage = data.into_storage();
        common.cycles = common.cycles.max(timeline.end());
        for (queue, &busy) in timeline.busy().iter() {
            common.busy_cycles[queue.pipe] = common.busy_cycles[queue.pipe].max(busy);
        }
        for (memory, &used) in memories.peaks().iter() {
            common.peaks[memory] = common.peaks[memory].max(used);
        }
        Ok(())
    }

    /// Reports buffers that do not fit. That waits for an instruction that needs them, so that all are counted.
    fn check_room(&self) -> Result<(), KernelError> {
        self.memories.check_room(self.chip).map_err(|kind| self.error(*kind))
    }

    fn step(&mut self, site: Site) -> Result<(), KernelError> {
        self.common.steps += 1;
        self.follow_advice(Spot::Step(self.common.steps), site)
    }

    fn follow_advice(&mut self, place: Spot, site: Site) -> Result<(), KernelError> {
        let mut advice = self.launch.npu.advice.iter().filter(|&&(spot, _)| spot == place);
        advice.try_for_each(|&(_, op)| {
            if let (SyncOp::Wait(flag), Spot::Step(_)) = (op, place) {
                self.waited_early.push(flag);
            }
            self.sync(op, None, site)
        })
    }

    fn record_buffer(
        &mut self,
        id: BufferId,
        name: &'static str,
        site: Site,
        describe: fn(&Buffer) -> String,
    ) {
        let (Some(trace), buffer) = (&mut self.common.trace, &self.memories[id]) else { return };
        let (core, unit) = (self.index, buffer.spec.unit);
        trace.record(|| Event {
            core,
            unit,
            pipe: None,
            name,
            site,
            cycle: 0.0,
            detail: Detail::Buffer { summary: describe(buffer) },
        });
    }

    fn error(&self, kind: FaultKind) -> KernelError {
        KernelError::Device(Arc::new(Fault { core: self.index, kind, step: self.common.steps }))
    }

    fn work(&mut self, work: &Work<'_>) -> Checked {
        let (chip, operation, moves_data) = (self.chip, work.operation, self.launch.npu.moves_data);
        self.memories.lay_out(work.instruction, work.write);
        rules::check(work, &self.memories, chip)?;
        let plan = VectorPlan::of(work, &self.memories, chip)?;
        let scratch_bytes = plan.as_ref().map_or(0, |plan| plan.scratch_bytes);
        let scratch =
            self.memories.borrow_ub(operation.unit, scratch_bytes, operation.site, chip)?;
        self.has_borrowed[operation.unit as usize] |= !scratch.is_empty();
        if moves_data {
            self.check_bytes(work, &scratch)?;
        } else if let Instruction::ScalarRead { .. } = work.instruction {
            return Err(FaultKind::NoData { read: operation }.into());
        }
        values::check(work, &self.memories, moves_data.then_some(&mut self.data))?;
        if moves_data {
            let inputs =
                self.launch.npu.checks_finite.then(|| finite::Inputs::of(work, &mut self.data));
            exec::execute(work.instruction, &mut self.data, &mut self.common.workspace);
            inputs
                .flatten()
                .map_or(Ok(()), |inputs| inputs.check(work, &self.memories, &mut self.data))?;
        }

        let cost =
            cost::charge(work, &self.memories, chip, plan.as_ref(), &mut self.common.traffic);
        let (cycle, end) = self.timeline.run(operation.queue(), cost);
        if let Instruction::ScalarRead { stalls, .. } = *work.instruction {
            // The other cores only lose time: a port may get them the value in a way that orders nothing.
            self.order.clocks.hold_issue(operation.unit);
            let stalled =
                |&unit: &Unit| unit == operation.unit || stalls.is_none_or(|only| only == unit);
            Unit::ALL
                .into_iter()
                .filter(stalled)
                .for_each(|unit| self.timeline.stall_core(unit, end));
        }
        self.common.operations += plan.as_ref().map_or(1, |plan| plan.operations);
        if let Some(trace) = &mut self.common.trace {
            trace.record(|| {
                let reads = work.reads.iter().map(|region| traced(&self.memories, region, false));
                let write = work.write.map(|region| traced(&self.memories, &region, true));
                let (buffer, memory, unit) =
                    (memory::INTERMEDIATES.into(), Memory::Ub, operation.unit);
                let scratch = (!scratch.is_empty()).then_some(TracedOperand {
                    buffer,
                    memory,
                    unit,
                    bytes: scratch,
                    written: true,
                });
                let detail = Detail::Work {
                    cycles: end - cycle,
                    operands: reads.chain(write).chain(scratch).collect(),
                    summary: describe::Summary::of(
                        work,
                        &self.memories,
                        plan.as_ref().map_or(&[], |plan| &plan.built),
                    ),
                };
                let super::Operation { name, unit, pipe, site } = operation;
                Event { core: self.index, unit, pipe: Some(pipe), name, site, cycle, detail }
            });
        }
        Ok(())
    }

    fn check_bytes(&mut self, work: &Work<'_>, scratch: &Range<usize>) -> Checked {
        let operation = work.operation;
        let (leads, follows) = match (work.instruction, operation.pipe) {
            (Instruction::Mma { target, init, .. }, _) => {
                let is_large = !self.needs_barrier(Successor::Accumulation(target.matrix()));
                (is_large, is_large && matches!(init, Init::Accumulate))
            }
            (_, PipeId::Vector) if !self.needs_barrier(Successor::VectorOperation) => (true, true),
            (_, pipe) => (pipe == PipeId::Scalar, pipe == PipeId::Scalar),
        };
        let number = self.order.clocks.issue(operation.queue());
        let access = Access { operation, core: self.index as u32, number, leads, follows };
        self.local.touch(work, &self.memories, access, &self.order)?;
        self.local.borrow(scratch, access, &self.order)?;
        let Some(global) = &work.global else { return Ok(()) };
        self.global.touch(
            global,
            work.write.is_none(),
            access,
            &self.order,
            &mut self.common.shared,
        )
    }
}

fn traced(memories: &Memories, region: &Region, written: bool) -> TracedOperand {
    let buffer = &memories[region.buffer];
    let end = buffer.runs(&buffer.geometry.window(region)).last().map_or(0, |run| run.end);
    let (name, BufferSpec { memory, unit, .. }) = (memory::name(&buffer.spec), buffer.spec);
    TracedOperand { buffer: name, memory, unit, bytes: buffer.address(region)..end, written }
}
