//! Making buffers and freeing them, with the barriers that keep two lives of the same bytes or flag ids apart.

use super::state::{BufferState, Issued, Part, State};
use super::{KernelError, Memory, Misuse, PipeId, Unit};
use crate::isa::{BufferId, BufferSpec, Call, Instruction, SyncOp};

/// The most elements in a buffer. It keeps the devices' size arithmetic from overflowing.
const MOST_ELEMENTS: usize = 1 << 30;

/// What a buffer is, which decides when it ends and who guards it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    /// It lasts as long as the kernel, which issues its flags and barriers.
    Raw,
    Scratch,
    Slot,
    /// Other coordinates for another buffer's bytes. It ends with that one.
    View,
    /// Its number can be used again.
    Over,
}

/// Who may still be at work on what was freed. Each is worse than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Users {
    #[default]
    None,
    /// The vector pipe, and pipes that it has waited for.
    VectorPipe,
    Any,
}

#[derive(Debug, Default)]
pub(super) struct Freed {
    /// For each core, since its last barrier.
    users: [Users; 3],
    pub(super) anything: bool,
}

impl State<'_> {
    /// Makes `count` buffers with consecutive numbers, and returns the first.
    pub(super) fn allocate(
        &mut self,
        spec: BufferSpec,
        life: Life,
        count: usize,
        call: Call,
    ) -> Result<BufferId, KernelError> {
        let BufferSpec { name, memory, batches, rows, columns, unit, .. } = spec;
        let extent = [batches, rows, columns];
        let size = extent.iter().try_fold(1_usize, |size, &side| size.checked_mul(side.max(1)));
        if size.is_none_or(|size| size > MOST_ELEMENTS) {
            let shape = extent.into();
            return Err(Misuse::HugeBuffer { name, shape, limit: MOST_ELEMENTS }.at(call));
        }
        if self.vector_only && memory != Memory::Ub {
            return Err(Misuse::NotOnVectorCore { name, memory }.at(call));
        }
        self.has_two_ubs |= unit == Unit::Vector1;
        if memory == Memory::Ub
            && self.backend.rules().is_some_and(|rules| rules.has_used_free_memory(unit))
        {
            self.note_freed(unit, Users::VectorPipe);
        }
        match life {
            Life::View => {}
            Life::Scratch => self.outlast(unit, Users::VectorPipe, call)?,
            _ => self.outlast(unit, Users::None, call)?,
        }
        let first = self.unused_numbers(count);
        for slot in 0..count {
            let spec = BufferSpec { slot: (life == Life::Slot).then_some(slot), ..spec };
            self.backend.allocate(BufferId(first + slot), &spec, call)?;
            let state = BufferState {
                spec,
                life,
                valid: Part::whole(&spec),
                map_size: None,
                taken: false,
                cycle: None,
                stage: None,
                has_views: false,
                is_settled: false,
                last_call: call,
            };
            match self.buffers.get_mut(first + slot) {
                Some(over) => *over = state,
                None => self.buffers.push(state),
            }
        }
        Ok(BufferId(first))
    }

    fn unused_numbers(&self, count: usize) -> usize {
        let is_unused = |first: &usize| {
            self.buffers[*first..].iter().take(count).all(|buffer| buffer.life == Life::Over)
        };
        let mut candidates = 0..if self.freed.anything { self.buffers.len() } else { 0 };
        candidates.find(is_unused).unwrap_or(self.buffers.len())
    }

    /// Ends a buffer and its views.
    pub(super) fn free(&mut self, id: BufferId, users: Users, call: Call) -> Issued {
        self.note_freed(self.buffers[id.0].spec.unit, users);
        self.buffer(id).life = Life::Over;
        if self.buffer(id).has_views {
            let views = self.buffers.iter_mut().filter(|buffer| buffer.spec.view_of == Some(id));
            views.for_each(|view| view.life = Life::Over);
        }
        self.issue(Instruction::Free(id), call)
    }

    pub(super) fn note_freed(&mut self, unit: Unit, users: Users) {
        self.freed.anything = true;
        self.freed.users[unit as usize] = self.freed.users[unit as usize].max(users);
    }

    /// Makes a core finish with all that it has freed, unless only `harmless` users may be left.
    pub(super) fn outlast(&mut self, unit: Unit, harmless: Users, call: Call) -> Issued {
        if !self.is_concurrent || self.freed.users[unit as usize] <= harmless {
            return Ok(());
        }
        self.freed.users[unit as usize] = Users::None;
        self.sync(SyncOp::Barrier(Some(unit), None), call)
    }
}

impl Users {
    /// Those of a ring that has been drained.
    pub(super) fn of_ring(ends: [PipeId; 2]) -> Self {
        if ends.contains(&PipeId::Vector) { Self::VectorPipe } else { Self::Any }
    }
}
