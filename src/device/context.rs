//! The handle through which a kernel reaches its core.

use core::cell::RefCell;
use core::fmt;

use super::buffer::Lease;
use super::example::{kernel_end, kernel_start};
use super::lower::VectorCall;
use super::place::Place;
use super::state::State;
use super::{Buffer, Dims, KernelError, LocalTile, Misuse, Pipe, PipeKind, Pipes, Ring, Storable};
use crate::isa::{BufferId, BufferSpec, Call, Instruction};
use crate::tensor::Ub;

/// Hides the lifetime of the device's own core, which would make every handle invariant.
pub(super) trait Access {
    fn enter(
        &self,
        work: &mut dyn FnMut(&mut State<'_>) -> Result<(), KernelError>,
    ) -> Result<(), KernelError>;

    /// Enters for a vector operation. They are so many that the step through a closure shows.
    fn vector(&self, operation: &VectorCall<'_>) -> Result<(), KernelError>;
}

impl Access for RefCell<State<'_>> {
    fn enter(
        &self,
        work: &mut dyn FnMut(&mut State<'_>) -> Result<(), KernelError>,
    ) -> Result<(), KernelError> {
        unless_failed(self, work)
    }

    fn vector(&self, operation: &VectorCall<'_>) -> Result<(), KernelError> {
        unless_failed(self, |state| state.vector(operation))
    }
}

#[inline]
fn unless_failed(
    state: &RefCell<State<'_>>,
    work: impl FnOnce(&mut State<'_>) -> Result<(), KernelError>,
) -> Result<(), KernelError> {
    let state = &mut *state.borrow_mut();
    if let Some(failure) = &state.failure {
        return Err(failure.clone());
    }
    let Err(error) = work(state) else { return Ok(()) };
    Err(state.failure.insert(error).clone())
}

/// One core of a launch: its memories and its pipes.
///
/// The first error that an operation meets ends the launch: every later operation on the core returns it again, and
/// so does the launch, even if the kernel drops it.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::prelude::*;
///
/// let mut seen = [(0, 0); 2];
/// Npu::default().launch(&mut seen, |core, mine| {
///     mine.for_each(|entry| *entry = (core.index(), core.count()));
///     Ok(())
/// })?;
/// assert_eq!(seen, [(0, 2), (1, 2)]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Core<'c> {
    pub(super) state: &'c dyn Access,
    pub(super) index: usize,
    pub(super) count: usize,
}

impl<'c> Core<'c> {
    /// This core's number, from 0.
    #[must_use]
    pub fn index(self) -> usize {
        self.index
    }

    /// The number of cores in the launch.
    #[must_use]
    pub fn count(self) -> usize {
        self.count
    }

    /// The six pipes.
    #[must_use]
    pub fn pipes(self) -> Pipes<'c> {
        Pipes::of(self)
    }

    /// Makes a ring of `depth` buffers of this shape, with their flags. See [`Ring`] for an example.
    ///
    /// The element type and the two pipes are inferred from the copies that fill and read it. The memory and `depth`
    /// flag ids in each direction stay taken until the kernel ends, so make rings outside loops.
    ///
    /// # Errors
    /// If `depth` is not from 1 to 64, the shape is too large, or the core lacks that memory.
    /// An overflow is reported by the next instruction.
    #[track_caller]
    pub fn ring<T: Storable, At: Place, Producer: PipeKind, Consumer: PipeKind>(
        self,
        place: At,
        name: &'static str,
        shape: impl Into<Dims>,
        depth: usize,
    ) -> Result<Ring<'c, T, At, Producer, Consumer>, KernelError> {
        const DEEPEST: usize = 64;
        let (spec, call, mut first) =
            (spec::<T, _>(place, name, shape.into()), Call::here("ring"), None);
        self.state.enter(&mut |state| {
            Misuse::within("the depth of a ring", depth, 1, DEEPEST, call)?;
            (0..depth).try_for_each(|slot| {
                let spec = BufferSpec { slot: Some(slot), consumer: Some(Consumer::ID), ..spec };
                let id = state.allocate(spec, true, call)?;
                state.guard(id, Producer::ID, Consumer::ID);
                first.get_or_insert(id);
                Ok(())
            })
        })?;
        Ok(Ring::new(self, first.expect("the depth is positive"), depth, call))
    }

    /// Makes a tile in UB that only the vector pipe touches, for intermediate results. It starts unwritten.
    #[doc = kernel_start!(f32; 3)]
    /// let output = core.ring(Ub, "output", (1, 3), 1)?;
    /// let steps = core.scratch::<i16>("steps", (1, 3))?;
    /// vector.ramp(0, (0, 1), (1, 3), &steps)?;
    /// store.copy(vector.cast(&steps, output.next())?, y)?;
    #[doc = kernel_end!("[0.0, 1.0, 2.0]")]
    ///
    /// # Errors
    /// If the shape is too large. An overflow of UB is reported by the next instruction.
    #[track_caller]
    pub fn scratch<T: Storable>(
        self,
        name: &'static str,
        shape: impl Into<Dims>,
    ) -> Result<LocalTile<'c, T>, KernelError> {
        let id =
            self.allocate(spec::<T, _>(Ub, name, shape.into()), true, Call::here("scratch"))?;
        Ok(LocalTile::new(Lease { core: self, id }))
    }

    /// Makes a raw buffer, which any pipe may touch and the kernel must guard with flags. See [`Buffer`].
    ///
    /// # Errors
    /// If the shape is too large, or the core lacks that memory. An overflow is reported by the next instruction.
    #[track_caller]
    pub fn buffer<T: Storable, At: Place>(
        self,
        place: At,
        name: &'static str,
        shape: impl Into<Dims>,
    ) -> Result<Buffer<'c, T, At>, KernelError> {
        self.allocate(spec::<T, _>(place, name, shape.into()), false, Call::here("buffer"))
            .map(|id| Buffer::new(self, id))
    }

    /// Returns a flag id that no ring of this core uses or will use. Rings count their ids from 0. See
    /// [`Pipe::mma_into`] for an example.
    #[must_use]
    pub fn reserve_flag<From: PipeKind, To: PipeKind>(
        self,
        from: Pipe<'_, From>,
        to: Pipe<'_, To>,
    ) -> usize {
        self.ask(|state| state.reserve_flag(from.id(), to.id()).id).unwrap_or_default()
    }

    /// Makes every pipe finish its earlier work before any starts later work. See [`Pipe::barrier`] for an example.
    ///
    /// # Errors
    /// Only if the core has already failed.
    #[track_caller]
    pub fn barrier(self) -> Result<(), KernelError> {
        self.issue(Instruction::Barrier(None), Call::here("barrier"))
    }

    pub(super) fn issue(self, instruction: Instruction<'_>, call: Call) -> Result<(), KernelError> {
        self.state.enter(&mut |state| state.issue(instruction, call))
    }

    pub(super) fn ask<R>(self, question: impl Fn(&mut State<'_>) -> R) -> Result<R, KernelError> {
        let mut answer = None;
        self.state.enter(&mut |state| {
            answer = Some(question(state));
            Ok(())
        })?;
        Ok(answer.expect("a core that has not failed runs the question"))
    }

    /// Runs work that has no way to return an error; the core keeps it for the next operation.
    pub(super) fn quietly(self, work: &mut dyn FnMut(&mut State<'_>) -> Result<(), KernelError>) {
        if !std::thread::panicking() {
            _ = self.state.enter(work);
        }
    }

    fn allocate(
        self,
        spec: BufferSpec,
        managed: bool,
        call: Call,
    ) -> Result<BufferId, KernelError> {
        let mut id = BufferId(0);
        self.state.enter(&mut |state| state.allocate(spec, managed, call).map(|made| id = made))?;
        Ok(id)
    }
}

fn spec<T: Storable, At: Place>(
    _: At,
    name: &'static str,
    Dims { batches, rows, columns }: Dims,
) -> BufferSpec {
    BufferSpec {
        name,
        slot: None,
        consumer: None,
        memory: At::MEMORY,
        format: At::FORMAT,
        element: T::TYPE,
        batches,
        rows,
        columns,
    }
}

impl fmt::Debug for Core<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Core({} of {})", self.index, self.count)
    }
}
