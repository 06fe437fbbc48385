//! Buffers that take turns, and look after their own flags.

use core::cell::Cell;
use core::marker::PhantomData;

use super::buffer::{Cut, Lease, narrow};
use super::example::{kernel_end, kernel_start};
use super::global::Erasure;
use super::operand::sealed::{Erase, Fill, Sealed};
use super::rules::{Fills, ReadsEmptySlots};
use super::state::{Local, Part};
use super::{Core, Dims, KernelError, LocalTile, Misuse, Operand, Source, Target};
use crate::isa::{BufferId, Call};

/// Buffers that pipe `Producer` fills and pipe `Consumer` reads, in turn. A depth of 2 is double buffering.
///
/// [`next`](Self::next) gives an empty [`Slot`]. A copy turns it into a [`LocalTile`], and dropping the tile frees the
/// buffer. The ring sets and awaits the flags in between, so reading too early, reading after the release and using
/// the wrong pipe do not compile.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::prelude::*;
///
/// let x = Owned::from_vec(vec![1.0_f32, 4.0, 9.0, 16.0], row_major((2, 2)))?;
/// let mut y = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// Cpu::new().launch(y.view_mut().tiles_mut((1, 2)), |core, rows| {
///     let Pipes { load, vector, store, .. } = core.pipes();
///     let (input, output) = (core.ring(Ub, "input", (1, 2), 2)?, core.ring(Ub, "output", (1, 2), 2)?);
///     for (at, row) in rows {
///         let squares = load.copy(x.view().tiles((1, 2)).tile(at), input.next())?;
///         store.copy(vector.sqrt(squares, output.next())?, row)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(y[(1, 1)], 4.0);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Ring<'c, T, At, Producer, Consumer> {
    slots: Slots<'c>,
    types: PhantomData<(T, At, Producer, Consumer)>,
}

impl<'c, T, At, Producer, Consumer> Ring<'c, T, At, Producer, Consumer> {
    pub(super) fn new(core: Core<'c>, first: BufferId, depth: usize, call: Call) -> Self {
        Self { slots: Slots { core, first, depth, turn: Cell::new(0), call }, types: PhantomData }
    }

    /// The next free buffer. As many may be in use at once as the ring is deep; asking for one more makes the core's
    /// next operation fail with [`Misuse::RingExhausted`].
    #[track_caller]
    pub fn next(&self) -> Slot<'_, T, At, Producer, Consumer> {
        Slot { lease: self.slots.take(Call::here("next")), types: PhantomData }
    }
}

#[derive(Debug)]
struct Slots<'c> {
    core: Core<'c>,
    first: BufferId,
    depth: usize,
    turn: Cell<usize>,
    call: Call,
}

impl Slots<'_> {
    fn take(&self, call: Call) -> Lease<'_> {
        let mut id = self.first;
        self.core.quietly(&mut |state| {
            let mut turns = (self.turn.get()..self.depth).chain(0..self.turn.get());
            let Some(turn) = turns.find(|turn| !state.buffer(BufferId(self.first.0 + turn)).taken)
            else {
                return Err(Misuse::RingExhausted {
                    name: state.buffer(id).spec.name,
                    depth: self.depth,
                }
                .at(call));
            };
            id.0 += turn;
            state.buffer(id).taken = true;
            self.turn.set(turn + 1);
            Ok(())
        });
        Lease { core: self.core, id }
    }
}

impl Drop for Slots<'_> {
    fn drop(&mut self) {
        self.core.quietly(&mut |state| state.end_ring(self.first, self.depth, self.call));
    }
}

/// An empty buffer of a [`Ring`], for `Producer` to fill.
#[derive(Debug)]
#[must_use = "a slot is the target of an operation"]
pub struct Slot<'r, T, At, Producer, Consumer> {
    pub(super) lease: Lease<'r>,
    types: PhantomData<(T, At, Producer, Consumer)>,
}

impl<'r, T, At, P, C> Slot<'r, T, At, P, C> {
    /// Lends the part at `origin`, cut short at the buffer's shape, to fill the slot piece by piece.
    #[doc = kernel_start!(i32; 4)]
    /// let pages = core.ring(Ub, "pages", (8, 2), 2)?;
    /// let slot = pages.next();
    /// load.copy(&[3, 4], slot.window((1, 0), (1, 2))?)?;
    /// load.copy(&[1, 2], slot.window((0, 0), (1, 2))?)?;
    /// store.copy(slot.finish((2, 2))?, ViewMut::new(y, row_major((2, 2)))?)?;
    #[doc = kernel_end!("[1, 2, 3, 4]")]
    ///
    /// # Errors
    /// If the origin is beyond the buffer's shape.
    #[track_caller]
    pub fn window(
        &self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<SlotWindow<'_, T, At, P>, KernelError> {
        let Lease { core, id: buffer } = self.lease;
        let window = Some(core.ask(|state| Part::whole(&state.buffer(buffer).spec))?);
        let local =
            narrow(core, Local { buffer, window }, Cut::Window(origin.into(), extent.into()))?;
        Ok(SlotWindow { local, types: PhantomData })
    }

    /// Hands the pieces to the consumer, as a tile of this `extent`. The NPU reports a read of what none of them wrote.
    /// See [`window`](Self::window) for an example.
    ///
    /// # Errors
    /// If the extent does not fit the buffer.
    #[track_caller]
    pub fn finish(self, extent: impl Into<Dims>) -> Result<LocalTile<'r, T, At, C>, KernelError> {
        let (Dims { batches, rows, columns }, call) = (extent.into(), Call::here("finish"));
        self.lease.core.run(|state| {
            let (slot, extent) = (state.staged(self.lease.whole()), [batches, rows, columns]);
            state.room(&slot, extent).map_err(|misuse| misuse.at(call))?;
            state.acquire_for(&slot, Part::at_origin(extent, [false; 2]), call)?;
            state.publish(self.lease.id)
        })?;
        Ok(LocalTile::new(self.lease))
    }
}

/// Part of a [`Slot`], for `Producer` to fill. See [`Slot::window`] for an example.
#[derive(Debug)]
#[must_use = "a window of a slot is the target of an operation"]
pub struct SlotWindow<'s, T, At, Producer> {
    local: Local,
    types: PhantomData<(&'s (), T, At, Producer)>,
}

impl<T, At, P> Sealed for SlotWindow<'_, T, At, P> {}

impl<T, At, P> Operand for SlotWindow<'_, T, At, P> {
    type Element = T;
    type Place = At;
}

impl<T, At, P> Fill<()> for SlotWindow<'_, T, At, P> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::Local(self.local))
    }

    fn filled(self) {}
}

#[doc(hidden)]
impl<T, At, P, Writer: Fills<P>> Target<Writer> for SlotWindow<'_, T, At, P> {
    type Output = ();
}

impl<T, At, P, C> Sealed for Slot<'_, T, At, P, C> {}

impl<T, At, P, C> Operand for Slot<'_, T, At, P, C> {
    type Element = T;
    type Place = At;
}

impl<T, At, P, C> Erase for Slot<'_, T, At, P, C> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::Local(self.lease.whole()))
    }
}

#[doc(hidden)]
impl<T, At, P, C, Reader: ReadsEmptySlots> Source<Reader> for Slot<'_, T, At, P, C> {}

impl<'r, T, At, P, C> Fill<LocalTile<'r, T, At, C>> for Slot<'r, T, At, P, C> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Self::erase(self)
    }

    fn filled(self) -> LocalTile<'r, T, At, C> {
        LocalTile::new(self.lease.published())
    }
}

#[doc(hidden)]
impl<'r, T, At, P, C, Writer: Fills<P>> Target<Writer> for Slot<'r, T, At, P, C> {
    type Output = LocalTile<'r, T, At, C>;
}
