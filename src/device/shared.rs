//! An output that all cores of a launch can reach.

use core::marker::PhantomData;

use super::buffer::Cut;
use super::global::{Erasure, Holder, Traits};
use super::operand::sealed::{Erase, Fill, Sealed};
use super::{KernelError, Misuse, Operand, Source, Target, VectorElement};
use crate::isa::GlobalView;
use crate::tensor::Global;

/// An output of [`Device::launch_shared`](super::Device::launch_shared), or part of it. Only pipes can touch it.
///
/// Cores may write disjoint parts, or [add](Self::adding) to the same part. Any other contact between cores is a race,
/// which both devices report, unless an [all-core barrier](super::Core::all_core_barrier) comes between.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::prelude::*;
///
/// let x = Owned::from_vec(vec![1, 2, 30, 40, 500, 600], row_major((3, 2)))?;
/// let mut totals = Owned::<i32, _>::zeros(row_major((1, 2)))?;
/// Cpu::new().launch_shared(x.view().tiles((1, 2)), totals.view_mut(), |core, rows, totals| {
///     let Pipes { load, store, .. } = core.pipes();
///     let staging = core.ring(Ub, "staging", (1, 2), 2)?;
///     for (_, row) in rows {
///         store.copy(load.copy(row, staging.next())?, totals.adding())?;
///     }
///     Ok(())
/// })?;
/// assert_eq!((totals[(0, 0)], totals[(0, 1)]), (531, 642));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shared<'c, T> {
    view: GlobalView<'c>,
    traits: Traits,
    element: PhantomData<T>,
}

impl<'c, T> Shared<'c, T> {
    pub(super) fn new(view: GlobalView<'c>, traits: Traits) -> Self {
        Self { view, traits, element: PhantomData }
    }

    /// The part at `origin`, cut short at the edges.
    ///
    /// # Errors
    /// If the origin is beyond the extent.
    #[track_caller]
    pub fn window(
        &self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<Self, KernelError> {
        self.cut(Cut::Window(origin.into(), extent.into()))
    }

    /// One matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    #[track_caller]
    pub fn batch(&self, index: usize) -> Result<Self, KernelError> {
        self.cut(Cut::Batch(index))
    }

    /// The same elements, as a target that is added to atomically instead of overwritten.
    #[must_use]
    pub fn adding(&self) -> Self
    where
        T: VectorElement,
    {
        Self::new(GlobalView { adds: true, ..self.view }, self.traits)
    }

    /// The rows and columns.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        let [_, rows, columns] = self.view.extent();
        (rows, columns)
    }

    #[track_caller]
    fn cut(&self, cut: Cut) -> Result<Self, KernelError> {
        let (origin, extent) = cut.of(self.view.extent())?;
        let mut view = self.view;
        for axis in 0..3 {
            (view.origin[axis + 1], view.sizes[axis + 1]) =
                (view.origin[axis + 1] + origin[axis], extent[axis]);
        }
        Ok(Self::new(view, self.traits))
    }
}

impl<T> Sealed for Shared<'_, T> {}

impl<T> Operand for Shared<'_, T> {
    type Element = T;
    type Place = Global;
}

impl<T> Erase for Shared<'_, T> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::global(Holder::View(self.view), self.traits))
    }
}

impl<T, P> Source<P> for Shared<'_, T> {}

macro_rules! targets {
    ($($target:ty),*) => {$(
        impl<T> Fill<()> for $target {
            fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
                Self::erase(self)
            }

            fn filled(self) {}
        }

        impl<T, P> Target<P> for $target {
            type Output = ();
        }
    )*};
}

targets!(Shared<'_, T>, &Shared<'_, T>);
