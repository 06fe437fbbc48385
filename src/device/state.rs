//! A core's buffers and the flags that guard them.
//!
//! A ring's slot goes round one cycle: the producer waits for *free* (except the first time), writes, and sets
//! *filled*; the consumer waits for *filled* when it first reads, and sets *free* when the tile is dropped.

use std::vec::Vec;

use super::{ElementType, KernelError, Memory, Misuse, PipeId};
use crate::compute::formula::MOST_INPUTS;
use crate::isa::{
    BufferId, BufferSpec, Call, CoreBackend, Flag, GlobalView, Instruction, Overlap, Region, Term,
};

const PIPES: usize = PipeId::ALL.len();

/// The most elements in a buffer. It keeps the devices' size arithmetic from overflowing.
const MOST_ELEMENTS: usize = 1 << 30;

/// One end of a copy.
#[derive(Debug)]
pub enum End<'a> {
    /// With whether its rows, and its columns, are 1 by construction.
    Global(GlobalView<'a>, [bool; 2]),
    Local(Local),
}

/// A buffer's valid part, or else a window of it.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub(super) buffer: BufferId,
    pub(super) window: Option<Part>,
}

/// A box of a buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub(super) origin: [usize; 3],
    pub(super) extent: [usize; 3],
    /// Whether the rows, and the columns, are 1 by construction, and not as an edge may happen to be. Only then may a
    /// vector operation repeat them.
    pub(super) unit: [bool; 2],
}

impl Part {
    /// All of a buffer.
    pub(super) fn whole(spec: &BufferSpec) -> Self {
        Self::at_origin(
            [spec.batches, spec.rows, spec.columns],
            [spec.rows == 1, spec.columns == 1],
        )
    }

    #[inline]
    pub(super) fn at_origin(extent: [usize; 3], unit: [bool; 2]) -> Self {
        Self { origin: [0; 3], extent, unit }
    }
}

/// What is known of a buffer between instructions.
#[derive(Debug)]
pub(super) struct BufferState {
    pub(super) spec: BufferSpec,
    /// The last write to the whole buffer.
    pub(super) valid: Part,
    pub(super) map_size: Option<[usize; 2]>,
    /// Whether barriers are issued for it.
    pub(super) managed: bool,
    /// Whether a slot or a tile stands for it.
    pub(super) taken: bool,
    cycle: Option<Cycle>,
    /// `Drop` has no caller, so its flags name the last use.
    last_call: Call,
}

#[derive(Clone, Copy, Debug)]
struct Cycle {
    filled: Flag,
    free: Flag,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Unused,
    Writing,
    Filled,
    Reading,
    Freed,
}

/// The bookkeeping of one core, which issues everything that reaches the device.
pub(super) struct State<'d> {
    pub(super) backend: &'d mut dyn CoreBackend,
    /// The inputs of the vector instruction that is being issued.
    pub(super) terms: [Term; MOST_INPUTS],
    vector_only: bool,
    pub(super) buffers: Vec<BufferState>,
    pub(super) overlap: Overlap,
    next_flag_ids: [[usize; PIPES]; PIPES],
    /// The first error. It ends the launch even if the kernel drops it.
    pub(super) failure: Option<KernelError>,
}

impl<'d> State<'d> {
    pub(super) fn new(backend: &'d mut dyn CoreBackend, vector_only: bool) -> Self {
        Self {
            overlap: backend.overlap(),
            backend,
            terms: [Term::Scalar(ElementType::F32, 0); MOST_INPUTS],
            vector_only,
            buffers: Vec::with_capacity(16),
            next_flag_ids: Default::default(),
            failure: None,
        }
    }

    #[inline]
    pub(super) fn buffer(&mut self, id: BufferId) -> &mut BufferState {
        &mut self.buffers[id.0]
    }

    pub(super) fn issue(
        &mut self,
        instruction: Instruction<'_>,
        call: Call,
    ) -> Result<(), KernelError> {
        self.backend.execute(&instruction, call)
    }

    pub(super) fn allocate(
        &mut self,
        spec: BufferSpec,
        managed: bool,
        call: Call,
    ) -> Result<BufferId, KernelError> {
        let BufferSpec { name, memory, batches, rows, columns, .. } = spec;
        let extent = [batches, rows, columns];
        if extent
            .iter()
            .try_fold(1_usize, |size, &side| size.checked_mul(side.max(1)))
            .is_none_or(|size| size > MOST_ELEMENTS)
        {
            return Err(
                Misuse::HugeBuffer { name, shape: extent.into(), limit: MOST_ELEMENTS }.at(call)
            );
        }
        if self.vector_only && memory != Memory::Ub {
            return Err(Misuse::NotOnVectorCore { name, memory }.at(call));
        }
        self.backend.allocate(&spec, call)?;
        let (map_size, cycle, taken) = (None, None, false);
        self.buffers.push(BufferState {
            spec,
            valid: Part::whole(&spec),
            map_size,
            managed,
            taken,
            cycle,
            last_call: call,
        });
        Ok(BufferId(self.buffers.len() - 1))
    }

    pub(super) fn reserve_flag(&mut self, from: PipeId, to: PipeId) -> Flag {
        let next = &mut self.next_flag_ids[from as usize][to as usize];
        *next += 1;
        Flag { from, to, id: *next - 1 }
    }

    /// Makes the buffer a slot of a ring.
    pub(super) fn guard(&mut self, id: BufferId, producer: PipeId, consumer: PipeId) {
        let (filled, free) =
            (self.reserve_flag(producer, consumer), self.reserve_flag(consumer, producer));
        if self.overlap != Overlap::None {
            self.backend.reserve_for_ring(filled);
            self.backend.reserve_for_ring(free);
            self.buffer(id).cycle = Some(Cycle { filled, free, phase: Phase::Unused });
        }
    }

    /// The box that an operand stands for, which may be empty.
    #[inline]
    pub(super) fn part<'a>(&'a self, local: &'a Local) -> &'a Part {
        local.window.as_ref().unwrap_or(&self.buffers[local.buffer.0].valid)
    }

    #[inline]
    pub(super) fn region(&self, local: Local) -> Region {
        let (&Part { origin, extent, .. }, buffer) = (self.part(&local), local.buffer);
        Region { buffer, element: self.buffers[buffer.0].spec.element, origin, extent }
    }

    /// The region that a write of `extent` goes to. Nothing is issued yet.
    #[inline]
    pub(super) fn room(&self, local: &Local, extent: [usize; 3]) -> Result<Region, Misuse> {
        let spec = &self.buffers[local.buffer.0].spec;
        let whole = ([0; 3], [spec.batches, spec.rows, spec.columns]);
        let (origin, room) = local.window.as_ref().map_or(whole, |part| (part.origin, part.extent));
        if extent[0] > room[0] || extent[1] > room[1] || extent[2] > room[2] {
            return Err(Misuse::DoesNotFit {
                name: spec.name,
                extent: extent.into(),
                room: room.into(),
            });
        }
        Ok(Region { buffer: local.buffer, element: spec.element, origin, extent })
    }

    /// Waits until the pipe whose turn it is may touch the buffer.
    #[inline]
    pub(super) fn acquire(&mut self, id: BufferId, call: Call) -> Result<(), KernelError> {
        if self.overlap == Overlap::None { Ok(()) } else { self.await_turn(id, call) }
    }

    fn await_turn(&mut self, id: BufferId, call: Call) -> Result<(), KernelError> {
        let state = self.buffer(id);
        state.last_call = call;
        let Some(cycle) = &mut state.cycle else { return Ok(()) };
        let (phase, awaited) = match cycle.phase {
            Phase::Unused => (Phase::Writing, None),
            Phase::Freed => (Phase::Writing, Some(cycle.free)),
            Phase::Filled => (Phase::Reading, Some(cycle.filled)),
            unchanged => (unchanged, None),
        };
        cycle.phase = phase;
        awaited.map_or(Ok(()), |flag| self.wait(flag, call))
    }

    /// As [`acquire`](Self::acquire), before a write.
    #[inline]
    pub(super) fn acquire_for(
        &mut self,
        local: &Local,
        written: Part,
        call: Call,
    ) -> Result<(), KernelError> {
        if local.window.is_none() {
            let BufferState { spec, valid, .. } = self.buffer(local.buffer);
            valid.extent = written.extent;
            valid.unit = [written.unit[0] || spec.rows == 1, written.unit[1] || spec.columns == 1];
        }
        self.acquire(local.buffer, call)
    }

    /// Hands a written slot to its consumer.
    pub(super) fn publish(&mut self, id: BufferId) -> Result<(), KernelError> {
        self.advance(id, Phase::Writing, Phase::Filled, |cycle| cycle.filled)
    }

    /// Hands a slot back to its producer. One that was written goes round the whole cycle, read or not.
    pub(super) fn release(&mut self, id: BufferId) -> Result<(), KernelError> {
        let state = self.buffer(id);
        let (call, was_taken) = (state.last_call, core::mem::take(&mut state.taken));
        if !was_taken
            || state.cycle.is_some_and(|cycle| matches!(cycle.phase, Phase::Unused | Phase::Freed))
        {
            return Ok(());
        }
        self.publish(id)?;
        self.acquire(id, call)?;
        self.advance(id, Phase::Reading, Phase::Freed, |cycle| cycle.free)?;
        self.issue(Instruction::Release(id), call)
    }

    /// Lowers the flag that a slot would leave up when its ring ends.
    pub(super) fn drain(&mut self, id: BufferId, call: Call) -> Result<(), KernelError> {
        self.release(id)?;
        match self.buffer(id).cycle.take() {
            Some(Cycle { free, phase: Phase::Freed, .. }) if free.from != free.to => {
                self.wait(free, call)
            }
            _ => Ok(()),
        }
    }

    fn advance(
        &mut self,
        id: BufferId,
        from: Phase,
        to: Phase,
        flag: fn(&Cycle) -> Flag,
    ) -> Result<(), KernelError> {
        let state = self.buffer(id);
        let Some(cycle) = state.cycle.as_mut().filter(|cycle| cycle.phase == from) else {
            return Ok(());
        };
        cycle.phase = to;
        let (flag, call) = (flag(cycle), state.last_call);
        if flag.from == flag.to { Ok(()) } else { self.issue(Instruction::SetFlag(flag), call) }
    }

    /// A pipe waits for itself with a barrier. Vector operations bring their own.
    fn wait(&mut self, flag: Flag, call: Call) -> Result<(), KernelError> {
        match (flag.from, flag.to) {
            (PipeId::Vector, PipeId::Vector) => Ok(()),
            (from, to) if from == to => self.issue(Instruction::Barrier(Some(to)), call),
            _ => self.issue(Instruction::WaitFlag(flag), call),
        }
    }
}
