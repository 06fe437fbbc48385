//! Flags and barriers that a kernel issues itself.

use super::example::{kernel_end, kernel_start};
use super::life::Users;
use super::{Core, Cross, KernelError, Misuse, Pipe, PipeId, PipeKind, Unit};
use crate::isa::{Call, CrossFlag, CrossOp, Flag, SyncOp};

impl Core<'_> {
    /// Returns a flag id that no ring of this core uses or will use. Rings count their ids from 0. See
    /// [`Pipe::mma_into`] for an example.
    #[must_use]
    #[track_caller]
    pub fn reserve_flag<From: PipeKind, To: PipeKind>(
        self,
        from: Pipe<'_, From>,
        to: Pipe<'_, To>,
    ) -> usize {
        let call = Call::here("reserve_flag");
        let id = self.run(|state| {
            let Flag { unit, from, to, .. } = event(from, to, 0, call)?;
            state.outlast(unit, Users::None, call)?;
            Ok(state.ids.take_event(unit, from, to).id)
        });
        id.unwrap_or_default()
    }

    /// As [`reserve_flag`](Self::reserve_flag), for a cross-core flag. See [`Pipe::set_cross_flag`] for an example.
    #[must_use]
    #[track_caller]
    pub fn reserve_cross_flag(self) -> usize {
        let call = Call::here("reserve_cross_flag");
        let id = self.run(|state| {
            Unit::ALL.into_iter().try_for_each(|unit| state.outlast(unit, Users::None, call))?;
            Ok(state.ids.take_counter())
        });
        id.unwrap_or_default()
    }

    /// Makes every pipe finish its earlier work before any pipe of the same core starts later work. The cube core and
    /// the vector cores each do so alone, and do not wait for one another. See [`Pipe::barrier`] for an example.
    ///
    /// # Errors
    /// Only if the core has already failed.
    #[track_caller]
    pub fn barrier(self) -> Result<(), KernelError> {
        self.sync(SyncOp::Barrier(self.only, None), Call::here("barrier"))
    }

    /// Waits until every core of the launch has come here and finished its work. A core may then touch what others
    /// wrote to a [`Shared`](super::Shared) output.
    ///
    /// On the CPU each core then needs a thread of its own, so two launches are quicker.
    ///
    /// ```
    /// # #[cfg(feature = "cpu")] {
    /// use tile_algebra::prelude::*;
    ///
    /// let (mut total, mut y) = (Owned::<f32, _>::zeros(row_major((1, 1)))?, [0.0; 2]);
    /// let items = [1.0_f32, 3.0].chunks(1).zip(y.chunks_mut(1));
    /// Cpu::new().launch_vector_shared(items, total.view_mut(), |core, items, total| {
    ///     let Pipes { load, vector, store, .. } = core.pipes();
    ///     let (part, items) = (core.ring(Ub, "part", (1, 1), 1)?, items.collect::<Vec<_>>());
    ///     items.iter().try_for_each(|(x, _)| store.copy(load.copy(*x, part.next())?, total.adding()))?;
    ///     core.all_core_barrier()?;
    ///     let (input, output) = (core.ring(Ub, "input", (1, 1), 2)?, core.ring(Ub, "output", (1, 1), 1)?);
    ///     let total = load.copy(&total, input.next())?;
    ///     for (x, y) in items {
    ///         store.copy(vector.div(load.copy(x, input.next())?, &total, output.next())?, y)?;
    ///     }
    ///     Ok(())
    /// })?;
    /// assert_eq!(y, [0.25, 0.75]);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If another core never comes. Cores get different numbers of items, so call it outside the loop over them.
    #[track_caller]
    pub fn all_core_barrier(self) -> Result<(), KernelError> {
        self.sync(SyncOp::AllCoreBarrier, Call::here("all_core_barrier"))
    }

    fn sync(self, op: SyncOp, call: Call) -> Result<(), KernelError> {
        self.state.enter(&mut |state| state.sync(op, call))
    }
}

impl<P: PipeKind> Pipe<'_, P> {
    /// Raises flag `id` for the pipe `to`, once this pipe's earlier work is complete. Ids run from 0 to 5 per pair of
    /// pipes. One core must have both: `load` pairs with `feed`, `cube` and `fix` on the cube core, and with `vector`
    /// and `store` on a vector core.
    #[doc = kernel_start!(i32; 2)]
    /// let staging = core.buffer(Ub, "staging", (1, 2))?;
    /// load.copy(&[1, 2], staging)?;
    /// load.set_flag(store, 0)?;
    /// store.wait_flag(load, 0)?;
    /// store.copy(staging, y)?;
    #[doc = kernel_end!("[1, 2]")]
    #[track_caller]
    pub fn set_flag<To: PipeKind>(&self, to: Pipe<'_, To>, id: usize) -> Result<(), KernelError> {
        let call = Call::here("set_flag");
        self.core.run(|state| state.sync(SyncOp::Set(event(*self, to, id, call)?), call))
    }

    /// Stalls this pipe until the pipe `from` has raised flag `id`, then lowers it. See [`set_flag`](Self::set_flag) for an
    /// example.
    #[track_caller]
    pub fn wait_flag<From: PipeKind>(
        &self,
        from: Pipe<'_, From>,
        id: usize,
    ) -> Result<(), KernelError> {
        let call = Call::here("wait_flag");
        self.core.run(|state| state.sync(SyncOp::Wait(event(from, *self, id, call)?), call))
    }

    /// Sets a flag for other cores, once this pipe's earlier work is complete. It is a counter of up to 15, so a sender
    /// may run that far ahead. Ids run from 0 to 10.
    ///
    /// Both vector cores do it, unless the pipe is from one of [`Core::vector_cores`].
    #[doc = kernel_start!(f32; 2)]
    /// let (c0, sums) = (core.ring(L0C, "c0", (1, 2), 1)?, core.buffer(Ub, "sums", (1, 2))?);
    /// fix.store(cube.zeroed::<f32>(c0.next(), (1, 2)).finish(), sums, Epilogue::cast())?;
    /// let done = core.reserve_cross_flag();
    /// fix.set_cross_flag(Cross::CubeToVectors, done)?;
    /// store.wait_cross_flag(Cross::CubeToVectors, done)?;
    /// store.copy(sums, y)?;
    #[doc = kernel_end!("[0.0, 0.0]")]
    ///
    /// # Errors
    /// Also if no sender of that route has this pipe.
    #[track_caller]
    pub fn set_cross_flag(&self, route: Cross, id: usize) -> Result<(), KernelError> {
        cross(self.core, P::ID, CrossFlag { route, id }, 0, Call::here("set_cross_flag"))
    }

    /// Stalls this pipe until the flag's counter is above 0, then lowers it by one. On the 2201 that holds up all later
    /// instructions of the core. See [`set_cross_flag`](Self::set_cross_flag) for an example.
    ///
    /// # Errors
    /// Also if no receiver of that route has this pipe.
    #[track_caller]
    pub fn wait_cross_flag(&self, route: Cross, id: usize) -> Result<(), KernelError> {
        cross(self.core, P::ID, CrossFlag { route, id }, 1, Call::here("wait_cross_flag"))
    }

    /// Makes this pipe finish its earlier work before it starts later work.
    #[doc = kernel_start!(i32; 2)]
    /// let staging = core.buffer(Ub, "staging", (1, 2))?;
    /// load.copy(&[1, 2], staging)?;
    /// load.barrier()?; // or the first copy could finish last
    /// load.copy(&[3, 4], staging)?;
    /// core.barrier()?;
    /// store.copy(staging, y)?;
    #[doc = kernel_end!("[3, 4]")]
    #[track_caller]
    pub fn barrier(&self) -> Result<(), KernelError> {
        let only = self.core.only.filter(|unit| unit.has(P::ID));
        self.core.sync(SyncOp::Barrier(only, Some(P::ID)), Call::here("barrier"))
    }
}

/// The flag between two pipes, on the core that has them both if there is one.
fn event<From: PipeKind, To: PipeKind>(
    from: Pipe<'_, From>,
    to: Pipe<'_, To>,
    id: usize,
    call: Call,
) -> Result<Flag, KernelError> {
    let (vector, other) = (from.core.vector_unit(), to.core.vector_unit());
    let (from, to) = (From::ID, To::ID);
    if !vector.has(from) || !vector.has(to) {
        Ok(Flag { unit: Unit::Cube, from, to, id })
    } else if vector == other {
        Ok(Flag { unit: vector, from, to, id })
    } else {
        Err(Misuse::FlagBetweenVectorCores { from, to }.at(call))
    }
}

/// Sets a flag, if `end` is 0, or waits for it.
fn cross(
    core: Core<'_>,
    pipe: PipeId,
    flag @ CrossFlag { route, .. }: CrossFlag,
    end: usize,
    call: Call,
) -> Result<(), KernelError> {
    core.run(|state| {
        let ends = route.ends(state.vector_only);
        if ends.contains(&&[][..]) || (state.vector_only && route != Cross::AllVectors) {
            return Err(Misuse::NoSuchCore { route }.at(call));
        }
        let op = CrossOp { flag, pipe, only: core.only.filter(|_| ends[end] != [Unit::Cube]) };
        if !op.among(ends[end]).any(|unit| unit.has(pipe)) {
            return Err(Misuse::WrongSide { route, pipe }.at(call));
        }
        state.sync([SyncOp::CrossSet, SyncOp::CrossWait][end](op), call)
    })
}
