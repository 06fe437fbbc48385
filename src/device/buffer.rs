//! Tiles, raw buffers and windows: the on-chip operands.

use core::marker::PhantomData;

use super::example::{kernel_end, kernel_start};
use super::global::Erasure;
use super::lower::clamp;
use super::operand::sealed::{Erase, Fill, Sealed};
use super::rules::Reads;
use super::state::{Local, Part};
use super::{Core, KernelError, Misuse, Operand, Source, Target, Vector};
use crate::isa::{BufferId, Call};
use crate::tensor::Ub;

/// The right to use a buffer. Dropping it hands the buffer back to its ring, or frees a scratch tile.
#[derive(Debug)]
pub(super) struct Lease<'r> {
    pub(super) core: Core<'r>,
    pub(super) id: BufferId,
}

impl Lease<'_> {
    #[inline]
    pub(super) fn whole(&self) -> Local {
        Local { buffer: self.id, window: None }
    }

    pub(super) fn published(self) -> Self {
        self.core.quietly(&mut |state| state.publish(self.id));
        self
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.core.quietly(&mut |state| state.release(self.id));
    }
}

/// A filled on-chip buffer that pipe `P` may read. Passing it by value frees the buffer afterwards.
///
/// It has the extent of whatever was last written to it, so ragged edges need no masks. `LocalTile<T>` is a tile of
/// the vector pipe, such as a [`scratch`](Core::scratch) tile:
#[doc = kernel_start!(f32; 2)]
/// fn sigmoid(core: Core, x: &LocalTile<f32>) -> Result<(), KernelError> {
///     let vector = core.pipes().vector;
///     vector.exp_diff(0.0, x, x)?;
///     vector.add(x, 1.0, x)?;
///     vector.div(1.0, x, x)
/// }
///
/// let (input, output) = (core.ring(Ub, "input", (1, 2), 1)?, core.ring(Ub, "output", (1, 2), 1)?);
/// let x = load.copy(&[0.0, 100.0], input.next())?;
/// sigmoid(core, &x)?;
/// store.copy(vector.copy(x, output.next())?, y)?;
#[doc = kernel_end!("[0.5, 1.0]")]
#[derive(Debug)]
#[must_use = "dropping a tile frees its buffer"]
pub struct LocalTile<'r, T, At = Ub, P = Vector> {
    pub(super) lease: Lease<'r>,
    types: PhantomData<(T, At, P)>,
}

/// An on-chip buffer with no flags of its own, or part of one. Any pipe may touch it, and a copy of this handle stands
/// for the same bytes.
///
/// Its valid extent starts as its shape, and follows each write to the whole buffer.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::prelude::*;
///
/// let x = Owned::from_vec(vec![1_i32; 8], row_major((1, 8)))?;
/// let mut y = Owned::<i32, _>::zeros(row_major((1, 8)))?;
/// let mut copy = |with_flag: bool| {
///     Npu::default().launch([y.view_mut()], |core, mut outputs| {
///         let Pipes { load, store, .. } = core.pipes();
///         let staging = core.buffer(Ub, "staging", (1, 8))?;
///         load.copy(x.view(), staging)?;
///         if with_flag {
///             load.set_flag(store, 0)?;
///             store.wait_flag(load, 0)?;
///         }
///         outputs.try_for_each(|output| store.copy(staging, output))
///     })
/// };
/// assert!(copy(true).is_ok());
/// assert!(copy(false).is_err());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Buffer<'c, T, At> {
    pub(super) core: Core<'c>,
    pub(super) local: Local,
    types: PhantomData<(T, At)>,
}

/// Part of a [`LocalTile`], which stays in use for as long as this does. See [`LocalTile::window`] for an example.
#[derive(Debug)]
pub struct Window<'t, T, At = Ub, P = Vector> {
    pub(super) core: Core<'t>,
    pub(super) local: Local,
    types: PhantomData<(T, At, P)>,
}

impl<'r, T, At, P> LocalTile<'r, T, At, P> {
    pub(super) fn new(lease: Lease<'r>) -> Self {
        Self { lease, types: PhantomData }
    }

    /// Lends the part at `origin`, cut short at the valid extent.
    #[doc = kernel_start!(i32; 2)]
    /// let staging = core.ring(Ub, "staging", (2, 2), 1)?;
    /// let tile = load.copy(View::new(&[1, 2, 3, 4], row_major((2, 2)))?, staging.next())?;
    /// store.copy(tile.window((1, 0), (16, 16))?, y)?;
    #[doc = kernel_end!("[3, 4]")]
    ///
    /// # Errors
    /// If the origin is beyond the valid extent.
    #[track_caller]
    pub fn window(
        &self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Window<'_, T, At, P>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).window(origin, extent)
    }

    /// Lends one matrix of a batch.
    #[doc = kernel_start!(i32; 2)]
    /// let staging = core.ring(Ub, "staging", (2, 1, 2), 1)?;
    /// let tile = load.copy(View::new(&[1, 2, 3, 4], row_major((2, 1, 2)))?, staging.next())?;
    /// store.copy(tile.batch(1)?, y)?;
    #[doc = kernel_end!("[3, 4]")]
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(&self, index: usize) -> Result<Window<'_, T, At, P>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).batch(index)
    }

    /// Lends one row, which a vector operation repeats down its other inputs. A window of one row is not repeated.
    #[doc = kernel_start!(i32; 4)]
    /// let (input, output) = (core.ring(Ub, "input", (2, 2), 1)?, core.ring(Ub, "output", (2, 2), 1)?);
    /// let tile = load.copy(View::new(&[1, 2, 30, 40], row_major((2, 2)))?, input.next())?;
    /// let rise = vector.sub(&tile, tile.row(0)?, output.next())?;
    /// store.copy(rise, ViewMut::new(y, row_major((2, 2)))?)?;
    #[doc = kernel_end!("[0, 0, 29, 38]")]
    ///
    /// # Errors
    /// If there is no such row.
    #[track_caller]
    pub fn row(&self, index: usize) -> Result<Window<'_, T, At, P>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).row(index)
    }

    /// Lends one column, which repeats across as a [`row`](Self::row) does down.
    ///
    /// # Errors
    /// If there is no such column.
    #[track_caller]
    pub fn column(&self, index: usize) -> Result<Window<'_, T, At, P>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).column(index)
    }

    /// The valid rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        extent(self.lease.core, self.lease.whole())
    }
}

impl<'c, T, At> Buffer<'c, T, At> {
    pub(super) fn new(core: Core<'c>, local: Local) -> Self {
        Self { core, local, types: PhantomData }
    }

    /// The part at `origin`, cut short at the buffer's shape. It may cover elements that were never written.
    #[doc = kernel_start!(i32; 2)]
    /// let rows = core.buffer(Ub, "rows", (4, 2))?;
    /// let last = rows.window((3, 0), (1, 2))?;
    /// load.copy(&[1, 2], last)?;
    /// core.barrier()?;
    /// store.copy(last, y)?;
    #[doc = kernel_end!("[1, 2]")]
    ///
    /// # Errors
    /// If the origin is beyond the buffer's shape.
    #[track_caller]
    pub fn window(
        self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Self, KernelError> {
        let spec = self.core.ask(|state| state.buffer(self.local.buffer).spec)?;
        let window = self.local.window.or(Some(Part::whole(&spec)));
        let cut = Cut::Window(origin.into(), extent.into());
        Ok(Self { local: narrow(self.core, Local { window, ..self.local }, cut)?, ..self })
    }

    /// The valid part of one matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: narrow(self.core, self.local, Cut::Batch(index))?, ..self })
    }

    /// One valid row, as [`LocalTile::row`].
    ///
    /// # Errors
    /// If there is no such row.
    #[track_caller]
    pub fn row(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: line(self.core, self.local, 0, index)?, ..self })
    }

    /// One valid column, as [`LocalTile::column`].
    ///
    /// # Errors
    /// If there is no such column.
    #[track_caller]
    pub fn column(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: line(self.core, self.local, 1, index)?, ..self })
    }

    /// The valid rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        extent(self.core, self.local)
    }
}

impl<'t, T, At, P> Window<'t, T, At, P> {
    pub(super) fn new(core: Core<'t>, local: Local) -> Self {
        Self { core, local, types: PhantomData }
    }

    /// The part at `origin`, cut short at this window's edges.
    ///
    /// # Errors
    /// If the origin is beyond this window.
    #[track_caller]
    pub fn window(
        self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Self, KernelError> {
        Ok(Self {
            local: narrow(self.core, self.local, Cut::Window(origin.into(), extent.into()))?,
            ..self
        })
    }

    /// One matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: narrow(self.core, self.local, Cut::Batch(index))?, ..self })
    }

    /// One valid row, as [`LocalTile::row`].
    ///
    /// # Errors
    /// If there is no such row.
    #[track_caller]
    pub fn row(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: line(self.core, self.local, 0, index)?, ..self })
    }

    /// One valid column, as [`LocalTile::column`].
    ///
    /// # Errors
    /// If there is no such column.
    #[track_caller]
    pub fn column(self, index: usize) -> Result<Self, KernelError> {
        Ok(Self { local: line(self.core, self.local, 1, index)?, ..self })
    }

    /// The rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        extent(self.core, self.local)
    }
}

/// A way to pick part of a batch of matrices.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    Window([usize; 2], [usize; 2]),
    Batch(usize),
}

impl Cut {
    /// The origin and the extent of the part.
    #[track_caller]
    pub(super) fn of(self, whole: [usize; 3]) -> Result<([usize; 3], [usize; 3]), KernelError> {
        let (call, part) = match self {
            Self::Window(origin, extent) => {
                let extent = clamp(whole, origin, extent);
                (Call::here("window"), extent.map(|extent| ([0, origin[0], origin[1]], extent)))
            }
            Self::Batch(index) => {
                let part = (index < whole[0]).then_some(([index, 0, 0], [1, whole[1], whole[2]]));
                (Call::here("batch"), part.ok_or(Misuse::NoSuchBatch { index, batches: whole[0] }))
            }
        };
        part.map_err(|misuse| misuse.at(call))
    }
}

#[track_caller]
pub(super) fn narrow(core: Core<'_>, local: Local, cut: Cut) -> Result<Local, KernelError> {
    let whole = core.ask(|state| *state.part(&local))?;
    let (step, extent) = cut.of(whole.extent)?;
    let origin = core::array::from_fn(|axis| whole.origin[axis] + step[axis]);
    let is_picked = whole.is_picked || matches!(cut, Cut::Batch(_));
    Ok(Local { window: Some(Part { origin, extent, is_picked, ..whole }), ..local })
}

/// Row or column `index`, by `axis`. Only this cut is 1 by construction: a window's extent may be that of an edge.
#[track_caller]
fn line(core: Core<'_>, local: Local, axis: usize, index: usize) -> Result<Local, KernelError> {
    let mut part = core.ask(|state| *state.part(&local))?;
    let (call, count) = (Call::here(["row", "column"][axis]), part.extent[axis + 1]);
    if index >= count {
        return Err(Misuse::NoSuchLine { line: call.operation, index, count }.at(call));
    }
    part.origin[axis + 1] += index;
    (part.extent[axis + 1], part.unit[axis]) = (1, true);
    Ok(Local { window: Some(part), ..local })
}

/// A core that has failed has nothing valid left.
fn extent(core: Core<'_>, local: Local) -> (usize, usize) {
    core.ask(|state| state.part(&local).extent).map_or((0, 0), |[_, rows, columns]| (rows, columns))
}

impl<T, At, P> Clone for Window<'_, T, At, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, At, P> Copy for Window<'_, T, At, P> {}

impl<T, At> Clone for Buffer<'_, T, At> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, At> Copy for Buffer<'_, T, At> {}

macro_rules! operands {
    ($($name:ident $(<$pipe:ident>)?: |$this:ident| $local:expr, written as $target:ty;)*) => {$(
        impl<T, At $(, $pipe)?> Sealed for $name<'_, T, At $(, $pipe)?> {}

        impl<T, At $(, $pipe)?> Operand for $name<'_, T, At $(, $pipe)?> {
            type Element = T;
            type Place = At;
        }

        impl<T, At $(, $pipe)?> Erase for $name<'_, T, At $(, $pipe)?> {
            fn erase(&self) -> Result<Erasure<'_>, Misuse> {
                let $this = self;
                Ok(Erasure::Local($local))
            }
        }

        impl<T, At $(, $pipe)?> Fill<()> for $target {
            fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
                Self::erase(self)
            }

            fn filled(self) {}
        }
    )*};
}

operands! {
    LocalTile<P>: |tile| tile.lease.whole(), written as &LocalTile<'_, T, At, P>;
    Window<P>: |window| window.local, written as Window<'_, T, At, P>;
    Buffer: |buffer| buffer.local, written as Buffer<'_, T, At>;
}

#[doc(hidden)]
impl<T, At, P, Reader: Reads<P>> Source<Reader> for LocalTile<'_, T, At, P> {}
#[doc(hidden)]
impl<T, At, P, Reader: Reads<P>> Source<Reader> for Window<'_, T, At, P> {}
impl<T, At, P> Source<P> for Buffer<'_, T, At> {}

impl<T, At> Target<Vector> for &LocalTile<'_, T, At> {
    type Output = ();
}

impl<T, At> Target<Vector> for Window<'_, T, At> {
    type Output = ();
}

impl<T, At, P> Target<P> for Buffer<'_, T, At> {
    type Output = ();
}

impl<T, At> Fill<()> for &Buffer<'_, T, At> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Self::erase(self)
    }

    fn filled(self) {}
}

impl<T, At, P> Target<P> for &Buffer<'_, T, At> {
    type Output = ();
}
