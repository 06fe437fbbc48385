//! An output that can be cut into tiles anywhere.

use core::cell::RefCell;
use core::marker::PhantomData;
use std::vec;
use std::vec::Vec;

use super::global::{Erasure, Holder, Traits};
use super::input::{clipped, dimensions_for};
use super::operand::sealed::{Erase, Fill, Sealed};
use super::{Element, KernelError, Misuse, Operand, Source, Target};
use crate::erased::{ErasedMut, SlabMut};
use crate::isa::Call;
use crate::layout::Mapping;
use crate::tensor::{Global, ViewMut};

/// A mutable view whose tiles are the work items of a launch. Unlike those of `tiles_mut`, they may cut through the
/// blocks of any layout.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{device::Output, prelude::*};
///
/// let mut y = Owned::<i32, _>::zeros(Nz::<i32>::layout(20, 20))?;
/// Cpu::new().launch_vector(Output::new(&mut y.view_mut()).tiles((7, 20))?, |core, tiles| {
///     let Pipes { vector, store, .. } = core.pipes();
///     let numbers = core.ring(Ub, "numbers", (7, 20), 2)?;
///     for ([row, _], tile) in tiles {
///         store.copy(vector.ramp(row as i32, (1, 0), tile.extent(), numbers.next())?, tile)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!((y[(6, 0)], y[(19, 19)]), (6, 19));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Output<'a, T> {
    tensor: ErasedMut<'a>,
    traits: Traits,
    element: PhantomData<T>,
}

/// A part of an [`Output`], which one core may write, or load to update it in place.
#[derive(Debug)]
pub struct OutputTile<'a, T> {
    slab: SlabMut<'a, 4>,
    traits: Traits,
    element: PhantomData<T>,
}

/// Each tile with its origin.
type OutputTiles<'a, T, const N: usize> = Vec<([usize; N], OutputTile<'a, T>)>;

impl<'a, T: Element> Output<'a, T> {
    /// Borrows the view. See [`Output`] for an example.
    pub fn new<L: Mapping>(view: &'a mut ViewMut<'_, T, L>) -> Self {
        let (hint, tensor) = (view.cache_hint(), ErasedMut::of_pod(view));
        Self { traits: Traits::of::<L>(T::TYPE, tensor.axes(), hint), tensor, element: PhantomData }
    }

    /// Each tile of this `shape` with the coordinate of its first element, the last mode fastest. Those at the edges
    /// are cut short. The shape has an entry for each of up to four modes, or for the batches, rows and columns of a
    /// batched format. See [`Output`] for an example.
    ///
    /// # Errors
    /// If the shape has an entry of 0, or too few entries.
    #[track_caller]
    pub fn tiles<const N: usize>(
        &mut self,
        shape: impl Into<[usize; N]>,
    ) -> Result<OutputTiles<'_, T, N>, KernelError> {
        const { assert!(0 < N && N <= 4, "the tiles of an output have one to four modes") };
        let (traits, shape) = (self.traits, shape.into());
        let slabs = cut_up(&mut self.tensor, &shape, Call::here("tiles"))?;
        let tile = |(origin, slab): ([usize; 4], _)| {
            (
                core::array::from_fn(|mode| origin[4 - N + mode]),
                OutputTile { slab, traits, element: PhantomData },
            )
        };
        Ok(slabs.into_iter().map(tile).collect())
    }
}

fn cut_up<'t>(
    tensor: &'t mut ErasedMut<'_>,
    shape: &[usize],
    call: Call,
) -> Result<Vec<([usize; 4], SlabMut<'t, 4>)>, KernelError> {
    let (rank, found) = (shape.len(), tensor.axes().axes.len());
    let dimensions =
        dimensions_for(tensor.axes(), rank).filter(|dimensions| dimensions.rank() <= rank);
    let too_many = Misuse::TooLarge { what: "the rank of the output", most: rank, found };
    let whole = tensor.slab_mut(dimensions.ok_or_else(|| too_many.at(call))?.ranges());
    let mut tiles = if whole.extent().contains(&0) { Vec::new() } else { vec![([0; 4], whole)] };
    for (dimension, &side) in (4 - rank..).zip(shape) {
        Misuse::within("a side of a tile", side, 1, usize::MAX, call)?;
        let Some(size) =
            tiles.first().map(|(_, slab)| slab.extent()[dimension]).filter(|&size| size > side)
        else {
            continue;
        };
        let mut parts = Vec::with_capacity(tiles.len() * size.div_ceil(side));
        for (mut origin, mut rest) in tiles {
            for start in (0..size).step_by(side) {
                let part;
                ((part, rest), origin[dimension]) =
                    (rest.split(dimension, side.min(size - start)), start);
                parts.push((origin, part));
            }
        }
        tiles = parts;
    }
    Ok(tiles)
}

impl<T> OutputTile<'_, T> {
    /// The sizes of the last two modes.
    #[must_use]
    pub fn extent(&self) -> (usize, usize) {
        let [.., rows, columns] = self.slab.extent();
        (rows, columns)
    }

    /// Lends the part of the last two modes at `origin`, cut short at the edges.
    ///
    /// ```
    /// use tile_algebra::{device::Output, prelude::*};
    ///
    /// let mut y = Owned::<f32, _>::zeros(row_major((4, 10)))?;
    /// for (_, mut band) in Output::new(&mut y.view_mut()).tiles((2, 10))? {
    ///     assert_eq!(band.window((0, 8), (2, 8))?.extent(), (2, 2));
    /// }
    /// # Ok::<(), KernelError>(())
    /// ```
    ///
    /// # Errors
    /// If the origin is beyond an edge.
    #[track_caller]
    pub fn window(
        &mut self,
        origin: (usize, usize),
        extent: (usize, usize),
    ) -> Result<OutputTile<'_, T>, KernelError> {
        let ((rows, columns), call) = (self.extent(), Call::here("window"));
        let rows = clipped(rows, origin.0, extent.0, call)?;
        let columns = clipped(columns, origin.1, extent.1, call)?;
        let slab = self.slab.reborrow().narrow(2, origin.0, rows).narrow(3, origin.1, columns);
        Ok(OutputTile { slab, traits: self.traits, element: PhantomData })
    }
}

impl<T> Sealed for OutputTile<'_, T> {}

impl<T> Operand for OutputTile<'_, T> {
    type Element = T;
    type Place = Global;
}

impl<T> Erase for OutputTile<'_, T> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::global(Holder::ReadTile(self.slab.as_ref()), self.traits))
    }
}

impl<T, P> Source<P> for OutputTile<'_, T> {}

impl<T> Fill<()> for OutputTile<'_, T> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Ok(Erasure::global(Holder::Tile(RefCell::new(self.slab.reborrow())), self.traits))
    }

    fn filled(self) {}
}

impl<T, P> Target<P> for OutputTile<'_, T> {
    type Output = ();
}
