//! One launch: its cores run one after another, each with memories and clocks of its own.

use std::collections::BTreeMap;
use std::format;
use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::check::{Access, GlobalChecker, LocalChecker, Order, OtherCores, rules};
use super::cost::{self, Timeline, Traffic, VectorPlan};
use super::memory::{self, BAND, Memories};
use super::tables::{PerMemory, PerPipe};
use super::trace::{Detail, Event, TracedOperand};
use super::work::Work;
use super::{Checked, Fault, FaultKind, Flag, Npu, Trace};
use crate::exec::{self, Buffers, Storage, Workspace};
use crate::isa::{BufferSpec, Call, CoreBackend, Init, Instruction, Program, Region, Site};
use crate::isa::{KernelError, Overlap, PipeId};

/// From this many fractals of output on, one multiplication can accumulate onto another with no barrier.
const PIPELINED_FRACTALS: usize = 10;

/// What the cores of a launch share and add up.
#[derive(Debug)]
pub(super) struct Simulation<'a> {
    pub(super) npu: &'a Npu,
    pub(super) vector_only: bool,
    others: OtherCores,
    pub(super) traffic: Traffic,
    /// The longest time of a core, the longest busy time of each pipe, and the greatest use of each memory.
    pub(super) cycles: f64,
    pub(super) busy_cycles: PerPipe<f64>,
    pub(super) peaks: PerMemory<usize>,
    pub(super) operations: u64,
    /// How often each missing instruction was built from others.
    pub(super) built: BTreeMap<String, u64>,
    pub(super) syncs: usize,
    pub(super) trace: Option<Trace>,
    /// Memory that each core hands on to the next.
    storage: Vec<Storage>,
    workspace: Workspace,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(npu: &'a Npu, vector_only: bool) -> Self {
        Self {
            npu,
            vector_only,
            others: OtherCores::default(),
            traffic: Traffic::default(),
            cycles: 0.0,
            busy_cycles: PerPipe::default(),
            peaks: PerMemory::default(),
            operations: 0,
            built: BTreeMap::new(),
            syncs: 0,
            trace: npu.traces.then(|| Trace::new(npu.chip.clock_hz)),
            storage: Vec::new(),
            workspace: npu.chip.workspace(),
        }
    }

    pub(super) fn run_core(
        &mut self,
        index: usize,
        program: &Program<'_>,
    ) -> Result<(), KernelError> {
        let mut core = Core {
            index,
            order: Order::new(self.npu.chip.flag_ids),
            data: Buffers::reusing(core::mem::take(&mut self.storage)),
            launch: self,
            memories: Memories::default(),
            local: LocalChecker::default(),
            global: GlobalChecker::default(),
            timeline: Timeline::default(),
        };
        program(index, &mut core)?;
        let room = core.memories.check_room(&core.launch.npu.chip);
        room.and(core.order.finish()).map_err(|kind| core.error(*kind))?;
        let Core { memories, data, global, timeline, .. } = core;
        self.storage = data.into_storage();
        global.finish(index, &mut self.others);
        self.cycles = self.cycles.max(timeline.end());
        for (pipe, &busy) in timeline.busy().iter() {
            self.busy_cycles[pipe] = self.busy_cycles[pipe].max(busy);
        }
        for (memory, used) in memories.peaks() {
            self.peaks[memory] = self.peaks[memory].max(used);
        }
        Ok(())
    }
}

struct Core<'a, 'n> {
    index: usize,
    launch: &'a mut Simulation<'n>,
    memories: Memories,
    data: Buffers<'static>,
    order: Order,
    local: LocalChecker,
    global: GlobalChecker,
    timeline: Timeline,
}

impl CoreBackend for Core<'_, '_> {
    fn allocate(&mut self, spec: &BufferSpec, Call { site, .. }: Call) -> Result<(), KernelError> {
        let (npu, memory) = (self.launch.npu, spec.memory);
        if npu.chip.capacity(memory) == 0 {
            return Err(self.error(*rules::unsupported(&npu.chip, memory.to_string(), site)));
        }
        if self.memories.allocate(spec, site, &npu.chip) {
            self.data.allocate(spec);
        }
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        self.memories.check_room(&self.launch.npu.chip).map_err(|kind| self.error(*kind))?;
        if self.launch.npu.moves_data {
            exec::check_indices(instruction, &mut self.data).map_err(|misuse| misuse.at(call))?;
        }
        let outcome = match *instruction {
            Instruction::SetFlag(flag) => self.sync(Sync::Set(flag), call.site),
            Instruction::WaitFlag(flag) => self.sync(Sync::Wait(flag), call.site),
            Instruction::Barrier(pipe) => self.sync(Sync::Barrier(pipe), call.site),
            Instruction::Release(buffer) => {
                self.local.release(&self.memories[buffer]);
                self.data.release(buffer);
                Ok(())
            }
            _ => {
                Work::of(instruction, call, &self.memories).map_or(Ok(()), |work| self.work(&work))
            }
        };
        outcome.map_err(|kind| self.error(*kind))
    }

    fn reserve_for_ring(&mut self, flag: Flag) {
        self.order.reserve_for_ring(flag);
    }

    fn overlap(&self) -> Overlap {
        if self.launch.npu.chip.overlaps_vector_operations {
            Overlap::VectorOperations
        } else {
            Overlap::Pipes
        }
    }
}

#[derive(Clone, Copy)]
enum Sync {
    Set(Flag),
    Wait(Flag),
    Barrier(Option<PipeId>),
}

impl Core<'_, '_> {
    fn error(&self, kind: FaultKind) -> KernelError {
        KernelError::Device(Arc::new(Fault { core: self.index, kind }))
    }

    fn sync(&mut self, sync: Sync, site: Site) -> Checked {
        let (npu, number) = (self.launch.npu, self.launch.syncs);
        self.launch.syncs += 1;
        if npu.omitted_syncs.contains(&number) {
            return Ok(());
        }
        if let Sync::Set(Flag { from, to, .. }) | Sync::Wait(Flag { from, to, .. }) = sync
            && !npu.chip.pairs(from, to)
        {
            return Err(rules::unsupported(&npu.chip, format!("flags from {from} to {to}"), site));
        }
        let (name, pipe, flag, cycle) = match sync {
            Sync::Set(flag) => {
                let cycle = self.timeline.drained(flag.from);
                self.order.set(flag, site, cycle)?;
                ("set_flag", Some(flag.from), Some(flag), cycle)
            }
            Sync::Wait(flag) => {
                let cycle = self.timeline.stall(flag.to, self.order.wait(flag, site)?);
                ("wait_flag", Some(flag.to), Some(flag), cycle)
            }
            Sync::Barrier(pipe) => {
                self.order.barrier(pipe);
                ("barrier", pipe, None, self.timeline.barrier(pipe))
            }
        };
        if let Some(trace) = &mut self.launch.trace {
            let (core, detail) = (self.index, Detail::Sync { number, flag });
            trace.record(|| Event { core, pipe, name, site, cycle, detail });
        }
        Ok(())
    }

    fn work(&mut self, work: &Work<'_>) -> Checked {
        let (npu, operation) = (self.launch.npu, work.operation);
        rules::check(work, &self.memories, &npu.chip)?;
        let plan = VectorPlan::of(work, &self.memories, &npu.chip)?;
        if let Some(plan) = &plan {
            self.memories.borrow_ub(plan.scratch_bytes, operation.site, &npu.chip)?;
            self.launch.traffic.bank_conflict_cycles += plan.conflict_cycles;
            for built in &plan.built {
                *self.launch.built.entry(built.clone()).or_default() += 1;
            }
        }
        if npu.moves_data {
            self.check_bytes(work)?;
            exec::execute(work.instruction, &mut self.data, &mut self.launch.workspace);
        }
        let cost =
            cost::charge(work, &self.memories, &npu.chip, plan.as_ref(), &mut self.launch.traffic);
        let (cycle, end) = self.timeline.run(operation.pipe, cost);
        self.launch.operations += plan.map_or(1, |plan| plan.operations);
        if let Some(trace) = &mut self.launch.trace {
            trace.record(|| {
                let reads = work.reads.iter().map(|region| traced(&self.memories, region, false));
                let write = work.write.map(|region| traced(&self.memories, &region, true));
                let detail =
                    Detail::Work { cycles: end - cycle, operands: reads.chain(write).collect() };
                let (name, pipe, site) = (operation.name, Some(operation.pipe), operation.site);
                Event { core: self.index, pipe, name, site, cycle, detail }
            });
        }
        Ok(())
    }

    fn check_bytes(&mut self, work: &Work<'_>) -> Checked {
        let operation = work.operation;
        let (leads, follows) = match work.instruction {
            Instruction::Mma { target, init, .. } => {
                let fractals = (target.extent[1] / BAND) * (target.extent[2] / BAND);
                let is_large = fractals >= PIPELINED_FRACTALS;
                (is_large, is_large && matches!(init, Init::Accumulate))
            }
            _ => {
                let in_order = operation.pipe == PipeId::Vector && self.overlap() == Overlap::Pipes;
                (in_order, in_order)
            }
        };
        let access = Access { operation, number: self.order.issue(operation.pipe), leads, follows };
        self.local.touch(work, &self.memories, access, &self.order)?;
        let Some(global) = &work.global else { return Ok(()) };
        self.global.touch(global, work.write.is_none(), access, &self.order, &self.launch.others)
    }
}

fn traced(memories: &Memories, region: &Region, written: bool) -> TracedOperand {
    let buffer = &memories[region.buffer];
    let end = buffer.runs(&buffer.geometry.window(region)).last().map_or(0, |run| run.end);
    let (name, memory) = (memory::name(&buffer.spec), buffer.spec.memory);
    TracedOperand { buffer: name, memory, bytes: buffer.address(region)..end, written }
}
