//! The kernel's own code as a pipe: it reads and writes elements of tiles, and prints them.

use core::fmt::{self, Display};
use std::vec;
use std::vec::Vec;

use super::example::{kernel_end, kernel_start};
use super::life::Life;
use super::pipe::local;
use super::place::In;
use super::state::{Issued, Local, Part, State};
use super::{
    Buffer, Core, Element, KernelError, LocalTile, Misuse, PipeId, Source, Storable, Target,
    Vector, Window,
};
use crate::isa::{BufferId, Call, Flag, Instruction, Region, SyncOp};
use crate::layout::row_major;
use crate::tensor::{Ub, View};

impl Core<'_> {
    /// Waits for a tile of the vector pipe, or a raw buffer in UB, and reads one element: for a loop bound, an address or
    /// a branch. No later instruction is issued until then, so read once, or use [`read_all`](Self::read_all).
    #[doc = kernel_start!(i32 => i32; 1)]
    /// let counts = load.copy(&[3, 1, 2], input.next())?;
    /// let total = core.scratch("total", (1, 1))?;
    /// vector.reduce_rows(Reduction::Sum, counts, &total)?;
    /// assert_eq!(core.read(&total, (0, 0))?, 6);
    /// # store.copy(vector.copy(&total, output.next())?, y)?;
    #[doc = kernel_end!("[6]")]
    ///
    /// # Errors
    /// If there is no such element, or the device keeps no data, as with `Npu::timing_only`.
    #[track_caller]
    pub fn read<T: Element>(
        self,
        source: impl Source<Vector, Element = T, Place: In<Ub>>,
        at: (usize, usize),
    ) -> Result<T, KernelError> {
        let (from, call, mut value) = (local(&source), Call::here("read"), T::zeroed());
        self.state.enter(&mut |state| {
            let from = state.element(from, at, call)?;
            state.read(self, from, bytemuck::bytes_of_mut(&mut value), call)
        })?;
        Ok(value)
    }

    /// As [`read`](Self::read), for all the valid elements, row after row.
    #[doc = kernel_start!(i32 => i32; 2)]
    /// let tile = load.copy(View::new(&[1, 2, 3, 4], row_major((2, 2)))?, input.next())?;
    /// assert_eq!(core.read_all(tile.column(1)?)?, [2, 4]);
    /// # store.copy(vector.copy(tile.row(0)?, output.next())?, y)?;
    #[doc = kernel_end!("[1, 2]")]
    ///
    /// # Errors
    /// If the device keeps no data.
    #[track_caller]
    pub fn read_all<T: Element>(
        self,
        source: impl Source<Vector, Element = T, Place: In<Ub>>,
    ) -> Result<Vec<T>, KernelError> {
        let (from, call) = (local(&source), Call::here("read_all"));
        self.run(|state| {
            let mut values = vec![T::zeroed(); state.part(&from).extent.iter().product()];
            state.read(self, from, bytemuck::cast_slice_mut(&mut values), call).map(|()| values)
        })
    }

    /// Writes one element of a tile of the vector pipe, or of a raw buffer in UB. It waits for earlier work on the tile,
    /// and later work waits for it.
    #[doc = kernel_start!(i32 => i32; 3)]
    /// let tile = load.copy(&[1, 2, 3], input.next())?;
    /// core.write(&tile, (0, 1), 20)?;
    /// store.copy(vector.copy(tile, output.next())?, y)?;
    #[doc = kernel_end!("[1, 20, 3]")]
    ///
    /// # Errors
    /// If there is no such element.
    #[track_caller]
    pub fn write<T: Element>(
        self,
        target: impl Source<Vector> + Target<Vector, Element = T, Place: In<Ub>, Output = ()>,
        at: (usize, usize),
        value: T,
    ) -> Result<(), KernelError> {
        let (to, bits, call) = (local(&target), value.raw_bits(), Call::here("write"));
        self.state.enter(&mut |state| {
            let to = state.element(to, at, call)?;
            // The inward flag also shows that the last write's outward one has been lowered.
            state.host(to.buffer).is_settled = false;
            state.settle(to.buffer, call)?;
            state.issue(Instruction::ScalarWrite { target: state.region(to), bits }, call)?;
            state.host(to.buffer).is_settled = false;
            state.exchange(to.buffer, false, call)
        })
    }
}

impl State<'_> {
    fn element(
        &self,
        of: Local,
        (row, column): (usize, usize),
        call: Call,
    ) -> Result<Local, KernelError> {
        let Part { origin: [batch, top, left], extent: [batches, rows, columns], unit, is_picked } =
            *self.part(&of);
        Misuse::equal("the number of matrices", batches, 1, call)?;
        for (line, index, count) in [("row", row, rows), ("column", column, columns)] {
            if index >= count {
                return Err(Misuse::NoSuchLine { line, index, count }.at(call));
            }
        }
        let origin = [batch, top + row, left + column];
        Ok(Local { window: Some(Part { origin, extent: [1; 3], unit, is_picked }), ..of })
    }

    fn read(&mut self, by: Core<'_>, from: Local, bytes: &mut [u8], call: Call) -> Issued {
        let source = self.region(from);
        if !bytes.is_empty() {
            self.settle(from.buffer, call)?;
            self.issue(Instruction::ScalarRead { source, stalls: by.only }, call)?;
            self.backend.peek(&source, bytes);
        }
        Ok(())
    }

    /// Makes the kernel's own code wait for all that may have touched a buffer.
    fn settle(&mut self, id: BufferId, call: Call) -> Issued {
        if !self.host(id).is_settled {
            self.acquire(id, call)?;
            self.exchange(id, true, call)?;
            self.host(id).is_settled = true;
        }
        Ok(())
    }

    /// Passes a flag from each pipe that may touch a buffer to the kernel's own code, or the other way.
    fn exchange(&mut self, id: BufferId, inward: bool, call: Call) -> Issued {
        let (pipes, host) = ([PipeId::Vector, PipeId::Load, PipeId::Store], self.host(id));
        let (unit, count) = (host.spec.unit, if host.life == Life::Raw { 3 } else { 1 });
        for &pipe in &pipes[..count] {
            let (from, to) = if inward { (pipe, PipeId::Scalar) } else { (PipeId::Scalar, pipe) };
            let flag = Flag { unit, from, to, id: 0 };
            self.sync(SyncOp::Set(flag), call)?;
            self.sync(SyncOp::Wait(flag), call)?;
        }
        Ok(())
    }

    /// What a tile holds in program order, unless the device keeps no data. It issues nothing.
    fn peek<T: Storable>(&mut self, of: Local) -> Option<([usize; 3], Vec<T>)> {
        let buffer = self.full_stage(of.buffer).unwrap_or(of.buffer);
        let region = Region { buffer, ..self.region(of) };
        let mut values = vec![T::zeroed(); region.extent.iter().product()];
        let bytes = bytemuck::cast_slice_mut(&mut values);
        (bytes.is_empty() || self.backend.peek(&region, bytes)).then_some((region.extent, values))
    }
}

fn print<T: Storable + Display>(
    core: Core<'_>,
    of: Local,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let Ok(Some(([batches, rows, columns], values))) = core.ask(|state| state.peek::<T>(of)) else {
        return f.write_str("[no data]");
    };
    match batches {
        1 => View::new(&values, row_major((rows, columns)))
            .map_or(Err(fmt::Error), |view| Display::fmt(&view, f)),
        _ => View::new(&values, row_major((batches, rows, columns)))
            .map_or(Err(fmt::Error), |view| Display::fmt(&view, f)),
    }
}

/// `println!("{tile}")` shows the values in program order, on any device. That is no instruction: it costs nothing, and
/// neither hides a race nor causes one.
#[doc = kernel_start!(i32 => i32; 3)]
/// let tile = load.copy(&[1, 2, 3], input.next())?;
/// assert_eq!(tile.to_string(), "[[1, 2, 3]]");
/// # store.copy(vector.copy(tile, output.next())?, y)?;
#[doc = kernel_end!("[1, 2, 3]")]
impl<T: Storable + Display, At, P> Display for LocalTile<'_, T, At, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::<T>(self.lease.core, self.lease.whole(), f)
    }
}

impl<T: Storable + Display, At, P> Display for Window<'_, T, At, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::<T>(self.core, self.local, f)
    }
}

impl<T: Storable + Display, At> Display for Buffer<'_, T, At> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::<T>(self.core, self.local, f)
    }
}
