//! Tiles, raw buffers and windows: the on-chip operands.

use core::marker::PhantomData;
use core::panic::Location;

use super::backend::{BufferId, Site};
use super::lower::clamp;
use super::operand::sealed::{Erase, Fill};
use super::state::{End, Local};
use super::{Core, KernelError, Misuse, Operand, Source, Target, Vector};

/// The right to use a buffer. Dropping it hands the buffer back to its ring.
#[derive(Debug)]
pub(super) struct Lease<'r> {
    pub(super) core: Core<'r>,
    pub(super) id: BufferId,
}

impl Lease<'_> {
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
/// It has the extent of whatever was last written to it, so ragged edges need no masks.
#[derive(Debug)]
#[must_use = "dropping a tile frees its buffer"]
pub struct LocalTile<'r, T, Loc, F, P> {
    pub(super) lease: Lease<'r>,
    types: PhantomData<(T, Loc, F, P)>,
}

/// An on-chip buffer with no flags of its own. Its valid extent starts as its shape, and follows each write to the
/// whole buffer.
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
///         load.copy(x.view(), &staging)?;
///         if with_flag {
///             load.set_flag(Store, 0)?;
///             store.wait_flag(Load, 0)?;
///         }
///         outputs.try_for_each(|output| store.copy(&staging, output))
///     })
/// };
/// assert!(copy(true).is_ok());
/// assert!(copy(false).is_err());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Buffer<'c, T, Loc, F> {
    core: Core<'c>,
    id: BufferId,
    types: PhantomData<(T, Loc, F)>,
}

/// Part of a [`LocalTile`] or of a [`Buffer`]. `P` says which pipes may use it.
#[derive(Debug)]
pub struct Window<'t, T, Loc, F, P = AnyPipe> {
    core: Core<'t>,
    pub(super) local: Local,
    types: PhantomData<(T, Loc, F, P)>,
}

/// Marks a window of a [`LocalTile`] that is meant for pipe `P`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Only<P>(PhantomData<P>);

/// Marks a window of a raw [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnyPipe {}

impl<'r, T, Loc, F, P> LocalTile<'r, T, Loc, F, P> {
    pub(super) fn new(lease: Lease<'r>) -> Self {
        Self { lease, types: PhantomData }
    }

    /// Lends the part at `origin`, cut short at the valid extent.
    ///
    /// # Errors
    /// If the origin is beyond the valid extent.
    #[track_caller]
    pub fn window(
        &self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Window<'_, T, Loc, F, Only<P>>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).window(origin, extent)
    }

    /// Lends one matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(&self, index: usize) -> Result<Window<'_, T, Loc, F, Only<P>>, KernelError> {
        Window::new(self.lease.core, self.lease.whole()).batch(index)
    }

    /// The valid rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        extent(self.lease.core, self.lease.whole())
    }
}

impl<'c, T, Loc, F> Buffer<'c, T, Loc, F> {
    pub(super) fn new(core: Core<'c>, id: BufferId) -> Self {
        Self { core, id, types: PhantomData }
    }

    /// Lends the part at `origin`, cut short at the buffer's shape. It may cover elements that were never written.
    ///
    /// # Errors
    /// If the origin is beyond the buffer's shape.
    #[track_caller]
    pub fn window(
        &self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Window<'_, T, Loc, F>, KernelError> {
        let spec = self.core.ask(|state| state.buffer(self.id).spec)?;
        let window = Some(([0; 3], [spec.batches, spec.rows, spec.columns]));
        Window::new(self.core, Local { buffer: self.id, window }).window(origin, extent)
    }

    /// Lends the valid part of one matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(&self, index: usize) -> Result<Window<'_, T, Loc, F>, KernelError> {
        Window::new(self.core, self.whole()).batch(index)
    }

    /// The valid rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        extent(self.core, self.whole())
    }

    pub(super) fn whole(&self) -> Local {
        Local { buffer: self.id, window: None }
    }
}

impl<'t, T, Loc, F, P> Window<'t, T, Loc, F, P> {
    fn new(core: Core<'t>, local: Local) -> Self {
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
        narrow(self.core, self.local, Cut::Window(origin.into(), extent.into()), Location::caller())
            .map(|local| Self { local, ..self })
    }

    /// One matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(self, index: usize) -> Result<Self, KernelError> {
        narrow(self.core, self.local, Cut::Batch(index), Location::caller())
            .map(|local| Self { local, ..self })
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
    pub(super) fn of(self, whole: [usize; 3]) -> Result<([usize; 3], [usize; 3]), Misuse> {
        match self {
            Self::Window(origin, extent) => {
                Ok(([0, origin[0], origin[1]], clamp(whole, origin, extent)?))
            }
            Self::Batch(index) if index < whole[0] => Ok(([index, 0, 0], [1, whole[1], whole[2]])),
            Self::Batch(index) => Err(Misuse::NoSuchBatch { index, batches: whole[0] }),
        }
    }
}

fn narrow(core: Core<'_>, local: Local, cut: Cut, site: Site) -> Result<Local, KernelError> {
    let whole = core.ask(|state| state.region(local))?;
    let (step, extent) = cut.of(whole.extent).map_err(|misuse| misuse.at(site))?;
    Ok(Local {
        window: Some((core::array::from_fn(|axis| whole.origin[axis] + step[axis]), extent)),
        ..local
    })
}

/// A core that has failed has nothing valid left.
fn extent(core: Core<'_>, local: Local) -> (usize, usize) {
    core.ask(|state| state.region(local).extent)
        .map_or((0, 0), |[_, rows, columns]| (rows, columns))
}

impl<T, Loc, F, P> Clone for Window<'_, T, Loc, F, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, Loc, F, P> Copy for Window<'_, T, Loc, F, P> {}

macro_rules! operands {
    ($($name:ident $(<$pipe:ident>)?: |$this:ident| $local:expr, written as $target:ty;)*) => {$(
        impl<T, Loc, F $(, $pipe)?> Operand for $name<'_, T, Loc, F $(, $pipe)?> {
            type Element = T;
            type Location = Loc;
            type Format = F;
        }

        impl<T, Loc, F $(, $pipe)?> Erase for $name<'_, T, Loc, F $(, $pipe)?> {
            fn erase(&self) -> Result<End<'_>, Misuse> {
                let $this = self;
                Ok(End::Local($local))
            }
        }

        impl<T, Loc, F $(, $pipe)?> Fill<()> for $target {
            fn erase_mut(&mut self) -> Result<End<'_>, Misuse> {
                Self::erase(self)
            }

            fn filled(self) {}
        }
    )*};
}

operands! {
    LocalTile<P>: |tile| tile.lease.whole(), written as &LocalTile<'_, T, Loc, F, P>;
    Window<P>: |window| window.local, written as Window<'_, T, Loc, F, P>;
    Buffer: |buffer| buffer.whole(), written as &Buffer<'_, T, Loc, F>;
}

impl<T, Loc, F, P> Source<P> for LocalTile<'_, T, Loc, F, P> {}
impl<T, Loc, F, P> Source<P> for Window<'_, T, Loc, F, Only<P>> {}
impl<T, Loc, F, P> Source<P> for Window<'_, T, Loc, F, AnyPipe> {}
impl<T, Loc, F, P> Source<P> for Buffer<'_, T, Loc, F> {}

impl<T, Loc, F> Target<Vector> for &LocalTile<'_, T, Loc, F, Vector> {
    type Output = ();
}

impl<T, Loc, F> Target<Vector> for Window<'_, T, Loc, F, Only<Vector>> {
    type Output = ();
}

impl<T, Loc, F, P> Target<P> for Window<'_, T, Loc, F, AnyPipe> {
    type Output = ();
}

impl<T, Loc, F, P> Target<P> for &Buffer<'_, T, Loc, F> {
    type Output = ();
}
