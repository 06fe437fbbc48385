//! An input that stays borrowed for a whole launch.

use core::marker::PhantomData;

use super::global::{Erasure, Holder, Traits};
use super::operand::sealed::{Erase, Sealed};
use super::{KernelError, Misuse, Operand, Source};
use crate::erased::Axes;
use crate::isa::{Call, Dimensions, Elements, GlobalView};
use crate::tensor::Global;

/// An input of [`Device::launch_shared`](super::Device::launch_shared), or part of it.
///
/// It can be cut anywhere, whatever blocks its layout has. Nothing can change it until the launch ends, so the CPU
/// reads it where it lies: loading it into a ring, and feeding it on to the cube, copy nothing.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::prelude::*;
///
/// let x = Owned::from_fn(row_major((3, 2)), |(i, j)| (10 * i + j) as i32)?;
/// let mut y = [0; 6];
/// Cpu::new().launch_shared(y.chunks_mut(3).enumerate(), x.view(), |core, rows, x| {
///     let Pipes { load, store, .. } = core.pipes();
///     let staging = core.ring(Ub, "staging", (1, 8), 2)?;
///     for (j, row) in rows {
///         let column = x.slice((0, j), (8, 1))?; // cut short at the last row
///         store.copy(load.copy(column.transpose(), staging.next())?, row)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(y, [0, 10, 20, 1, 11, 21]);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Input<'c, T> {
    view: GlobalView<'c>,
    traits: Traits,
    /// Until it is first cut, its dimensions may be its modes or its axes.
    is_whole: bool,
    element: PhantomData<T>,
}

impl<'c, T> Input<'c, T> {
    pub(super) fn new(elements: Elements<'c>, traits: Traits) -> Self {
        let view = GlobalView { is_input: true, ..traits.view(elements) };
        Self { view, traits, is_whole: true, element: PhantomData }
    }

    /// The part at `origin`, cut short at the edges. The tuples stand for the last one to four modes, or for the
    /// batches, rows and columns of a batched format. See [`Input`] for an example.
    ///
    /// # Errors
    /// If the origin is beyond an edge.
    #[track_caller]
    pub fn slice<const N: usize>(
        mut self,
        origin: impl Into<[usize; N]>,
        extent: impl Into<[usize; N]>,
    ) -> Result<Self, KernelError> {
        const { assert!(0 < N && N <= 4, "a slice of an input has one to four modes") };
        let (is_whole, call) = (core::mem::take(&mut self.is_whole), Call::here("slice"));
        cut(&mut self.view, is_whole, &origin.into(), &extent.into(), call)?;
        Ok(self)
    }

    /// With the last two modes exchanged. See [`Input`] for an example.
    #[must_use]
    pub fn transpose(mut self) -> Self {
        self.view.transposed ^= true;
        self.traits.unit.reverse();
        self
    }
}

/// The dimensions in which a tensor is cut `rank` ways: its modes, unless it has not that many.
pub(super) fn dimensions_for(axes: &Axes, rank: usize) -> Option<Dimensions> {
    if axes.rank() == rank { Dimensions::by_modes(axes) } else { Dimensions::by_axes(axes) }
}

/// Cuts `length` indices short to those that `size` has from `start` on.
pub(super) fn clipped(
    size: usize,
    start: usize,
    length: usize,
    call: Call,
) -> Result<usize, KernelError> {
    Misuse::within("an entry of the origin", start, 0, size, call)
        .map(|()| length.min(size - start))
}

fn cut(
    view: &mut GlobalView<'_>,
    is_whole: bool,
    origin: &[usize],
    extent: &[usize],
    call: Call,
) -> Result<(), KernelError> {
    if let (Elements::Read(tensor, old), true) = (view.elements, is_whole)
        && tensor.axes().axes.len() != origin.len()
        && let Some(new) = dimensions_for(tensor.axes(), origin.len()).filter(|&new| new != old)
    {
        (view.elements, view.sizes) =
            (Elements::Read(tensor, new), tensor.slab(new.ranges()).extent());
    }
    for (dimension, (&start, &length)) in (4 - origin.len()..).zip(origin.iter().zip(extent)) {
        let stored = if view.transposed && dimension >= 2 { 5 - dimension } else { dimension };
        view.sizes[stored] = clipped(view.sizes[stored], start, length, call)?;
        view.origin[stored] += start;
    }
    Ok(())
}

impl<T> Sealed for Input<'_, T> {}

impl<T> Operand for Input<'_, T> {
    type Element = T;
    type Place = Global;
}

impl<T> Erase for Input<'_, T> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::global(Holder::View(self.view), self.traits))
    }
}

impl<T, P> Source<P> for Input<'_, T> {}
