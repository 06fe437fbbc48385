//! What a core knows of its buffers between instructions.

use std::vec::Vec;

use super::cycle::{Cycle, FlagIds};
use super::life::{Freed, Life};
use super::{ElementType, KernelError, Misuse};
use crate::compute::formula::MOST_INPUTS;
use crate::isa::{
    BufferId, BufferSpec, Call, CoreBackend, GlobalView, Instruction, Region, Successor, SyncOp,
    Term,
};

pub(super) type Issued = Result<(), KernelError>;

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
    /// Whether it is one matrix that was picked from a batch, and so may be repeated too.
    pub(super) is_picked: bool,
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
        Self { origin: [0; 3], extent, unit, is_picked: false }
    }
}

#[derive(Debug)]
pub(super) struct BufferState {
    pub(super) spec: BufferSpec,
    pub(super) life: Life,
    /// The last write to the whole buffer.
    pub(super) valid: Part,
    pub(super) map_size: Option<[usize; 2]>,
    /// Whether a slot or a tile stands for it.
    pub(super) taken: bool,
    pub(super) cycle: Option<Cycle>,
    /// The part of the global workspace that the producer writes, if it has no route to this slot.
    pub(super) stage: Option<BufferId>,
    pub(super) has_views: bool,
    /// Whether the kernel's own code has waited for all that touched it.
    pub(super) is_settled: bool,
    /// `Drop` has no caller, so its flags name the last use.
    pub(super) last_call: Call,
}

/// The bookkeeping of one core, which issues everything that reaches the device.
pub(super) struct State<'d> {
    pub(super) backend: &'d mut dyn CoreBackend,
    /// The inputs of the vector instruction that is being issued.
    pub(super) terms: [Term; MOST_INPUTS],
    pub(super) vector_only: bool,
    /// Whether pipes overlap. If not, rings issue no flags.
    pub(super) is_concurrent: bool,
    /// Whether the second vector core has had a buffer.
    pub(super) has_two_ubs: bool,
    pub(super) buffers: Vec<BufferState>,
    pub(super) ids: FlagIds,
    pub(super) freed: Freed,
    /// The first error. It ends the launch even if the kernel drops it.
    pub(super) failure: Option<KernelError>,
}

impl<'d> State<'d> {
    pub(super) fn new(backend: &'d mut dyn CoreBackend, vector_only: bool) -> Self {
        Self {
            is_concurrent: backend.rules().is_some(),
            backend,
            terms: [Term::Scalar(ElementType::F32, 0); MOST_INPUTS],
            vector_only,
            has_two_ubs: false,
            buffers: Vec::with_capacity(16),
            ids: FlagIds::default(),
            freed: Freed::default(),
            failure: None,
        }
    }

    #[inline]
    pub(super) fn buffer(&mut self, id: BufferId) -> &mut BufferState {
        &mut self.buffers[id.0]
    }

    /// The buffer whose bytes these are.
    #[inline]
    pub(super) fn host(&mut self, id: BufferId) -> &mut BufferState {
        let id = self.buffers[id.0].spec.view_of.unwrap_or(id);
        self.buffer(id)
    }

    pub(super) fn issue(&mut self, instruction: Instruction<'_>, call: Call) -> Issued {
        self.backend.execute(&instruction, call)
    }

    pub(super) fn needs_barrier(&mut self, before: Successor) -> bool {
        self.backend.rules().is_some_and(|rules| rules.needs_barrier(before))
    }

    pub(super) fn sync(&mut self, op: SyncOp, call: Call) -> Issued {
        self.issue(Instruction::Sync(op), call)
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

    /// As [`acquire`](Self::acquire), before a write.
    #[inline]
    pub(super) fn acquire_for(&mut self, local: &Local, written: Part, call: Call) -> Issued {
        self.acquire(local.buffer, call)?;
        if local.window.is_none() {
            let BufferState { spec, valid, .. } = self.buffer(local.buffer);
            valid.extent = written.extent;
            valid.unit = [written.unit[0] || spec.rows == 1, written.unit[1] || spec.columns == 1];
        }
        Ok(())
    }
}
