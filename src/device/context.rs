//! The handle through which a kernel reaches its core.

use core::cell::RefCell;
use core::fmt;

use super::buffer::Lease;
use super::example::{kernel_end, kernel_start};
use super::life::Life;
use super::lower::VectorCall;
use super::place::Place;
use super::state::{Local, State};
use super::{
    Buffer, Dims, KernelError, LocalTile, Memory, Misuse, PipeId, PipeKind, Pipes, Ring, Storable,
    Unit,
};
use crate::isa::{BufferId, BufferSpec, Call};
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
/// On an NPU it is a cube core and two vector cores, which one program drives; in `launch_vector` it is one vector
/// core. An instruction runs on the core that has its buffers. UB is the first vector core's, unless the buffer was made
/// through [`vector_cores`](Self::vector_cores).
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
    /// The vector core that this handle stands for, if not the whole group.
    pub(super) only: Option<Unit>,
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

    /// A handle for each of the two vector cores, which work at the same time. Its buffers in UB, its event flags and its
    /// barriers are that core's own. The CPU runs both on one thread.
    #[doc = kernel_start!(i32; 4)]
    /// for ((half, x), y) in core.vector_cores()?.into_iter().zip([[1, -2], [-3, 4]]).zip(y.chunks_mut(2)) {
    ///     let (input, output) = (half.ring(Ub, "input", (1, 2), 1)?, half.ring(Ub, "output", (1, 2), 1)?);
    ///     store.copy(vector.abs(load.copy(&x, input.next())?, output.next())?, y)?;
    /// }
    #[doc = kernel_end!("[1, 2, 3, 4]")]
    ///
    /// # Errors
    /// In `launch_vector`.
    #[track_caller]
    pub fn vector_cores(self) -> Result<[Self; 2], KernelError> {
        let call = Call::here("vector_cores");
        self.run(|state| match state.vector_only {
            true => Err(Misuse::SingleVectorCore {}.at(call)),
            false => Ok(Unit::VECTORS.map(|unit| Self { only: Some(unit), ..self })),
        })
    }

    /// Makes a ring of `depth` buffers of this shape, with their flags. See [`Ring`] for an example.
    ///
    /// The element type and the two pipes are inferred from the copies that fill and read it. Dropping it frees
    /// its memory and its flag ids. The next buffer then waits for the core's pipes, so make rings outside inner loops.
    ///
    /// A ring may go from the cube core to a vector core or back. On a chip with no such route its tiles pass through a
    /// workspace in global memory.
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
        let (spec, call) = (self.spec::<T, _>(place, name, shape.into()), Call::here("ring"));
        let first = self.new_ring(spec, depth, [Producer::ID, Consumer::ID], call)?;
        Ok(Ring::new(self, first, depth, call))
    }

    /// Makes a tile in UB that only the vector pipe touches, for intermediate results. It starts unwritten, and
    /// dropping it frees its memory.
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
        let id = self.allocate(
            self.spec::<T, _>(Ub, name, shape.into()),
            Life::Scratch,
            Call::here("scratch"),
        )?;
        Ok(LocalTile::new(Lease { core: self, id }))
    }

    /// Makes a raw buffer, which any pipe may touch and the kernel must guard with flags. It is never freed. See [`Buffer`].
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
        self.allocate(self.spec::<T, _>(place, name, shape.into()), Life::Raw, Call::here("buffer"))
            .map(|id| Buffer::new(self, Local { buffer: id, window: None }))
    }

    /// Runs work that may fail, which then ends the launch.
    pub(super) fn run<R>(
        self,
        work: impl Fn(&mut State<'_>) -> Result<R, KernelError>,
    ) -> Result<R, KernelError> {
        let mut answer = None;
        self.state.enter(&mut |state| work(state).map(|found| answer = Some(found)))?;
        Ok(answer.expect("a core that has not failed runs the work"))
    }

    pub(super) fn ask<R>(self, question: impl Fn(&mut State<'_>) -> R) -> Result<R, KernelError> {
        self.run(|state| Ok(question(state)))
    }

    /// Runs work that has no way to return an error; the core keeps it for the next operation.
    pub(super) fn quietly(self, work: &mut dyn FnMut(&mut State<'_>) -> Result<(), KernelError>) {
        if !std::thread::panicking() {
            _ = self.state.enter(work);
        }
    }

    /// The vector core that has this handle's UB.
    pub(super) fn vector_unit(self) -> Unit {
        self.only.unwrap_or(Unit::Vector0)
    }

    fn allocate(self, spec: BufferSpec, life: Life, call: Call) -> Result<BufferId, KernelError> {
        self.run(|state| state.allocate(spec, life, 1, call))
    }

    fn new_ring(
        self,
        spec: BufferSpec,
        depth: usize,
        ends: [PipeId; 2],
        call: Call,
    ) -> Result<BufferId, KernelError> {
        const DEEPEST: usize = 64;
        self.run(|state| {
            Misuse::within("the depth of a ring", depth, 1, DEEPEST, call)?;
            state.ring(BufferSpec { consumer: Some(ends[1]), ..spec }, depth, ends, call)
        })
    }

    fn spec<T: Storable, At: Place>(
        self,
        _: At,
        name: &'static str,
        Dims { batches, rows, columns }: Dims,
    ) -> BufferSpec {
        BufferSpec {
            name,
            slot: None,
            consumer: None,
            view_of: None,
            unit: if At::MEMORY == Memory::Ub { self.vector_unit() } else { Unit::Cube },
            memory: At::MEMORY,
            format: At::FORMAT,
            element: T::TYPE,
            batches,
            rows,
            columns,
        }
    }
}

impl fmt::Debug for Core<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Core({} of {})", self.index, self.count)
    }
}
