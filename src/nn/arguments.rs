//! Brings tensors of any layout to one, [`Grid`], so that each operator is written for that alone.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;
use std::vec::Vec;

use super::checks::{Named, expect_shape};
use super::error::Outcome;
use super::grid::{Grid, GridMut, GridView, dense_grid, repeated};
use crate::compute::copy::copy;
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef};
use crate::cpu::CopyElement;
use crate::erased::{Axes, Erased, ErasedMut, ErasedTensor};
use crate::layout::{LayoutError, Mapping};
use crate::tensor::{Engine, EngineMut, Tensor, View, ViewMut};

/// A tensor of `T` without its other types, so that an operator is compiled once for each element type.
pub struct Argument<Borrow, T>(ErasedTensor<Borrow>, PhantomData<T>);

pub type Input<'a, T> = Argument<&'a [u8], T>;
pub(super) type Output<'a, T> = Argument<&'a mut [u8], T>;

impl<'a, T: CopyElement, E: Engine<Element = T>, L: Mapping> From<&'a Tensor<E, L>>
    for Input<'a, T>
{
    fn from(tensor: &'a Tensor<E, L>) -> Self {
        Self(Erased::new(tensor), PhantomData)
    }
}

impl<'a, T: CopyElement, E: EngineMut<Element = T>, L: Mapping> From<&'a mut Tensor<E, L>>
    for Output<'a, T>
{
    fn from(tensor: &'a mut Tensor<E, L>) -> Self {
        Self(ErasedMut::new(tensor), PhantomData)
    }
}

impl<Borrow, T: CopyElement> Argument<Borrow, T> {
    pub(super) fn shape(&self) -> Vec<usize> {
        self.0.axes().shape().into_vec()
    }

    pub(super) fn named(&self, argument: &'static str) -> Named {
        (argument, self.shape())
    }

    /// The values of a vector that must have this length.
    pub(super) fn vector(&self, argument: &'static str, length: usize) -> Outcome<Vec<T>> {
        expect_shape(argument, self.shape(), &[length])?;
        Ok(self.listed()?)
    }

    /// The elements in row-major order.
    fn listed(&self) -> Result<Vec<T>, LayoutError> {
        let (stack, mut listed) = (Stack::of(self.0.axes()), Vec::new());
        for (index, start) in stack.matrices() {
            let matrix = self.0.slab(stack.axes.clone()).matrix([1, 2], [index, 0, 0]);
            if listed.is_empty() {
                let corner = matrix.narrow(0, 0, 1).narrow(1, 0, 1).strided();
                let any = *corner.expect("one element is a window").typed::<T>().get([0, 0]);
                listed = repeated(any, self.0.axes().size())?;
            }
            matrix.for_each_patch(|at, patch| {
                let place = &mut listed[start + at[0] * stack.columns + at[1]..];
                copy_window::<T>(patch, MatMut::new(place, patch.extent(), stack.columns).erased());
            });
        }
        Ok(listed)
    }
}

impl<'a, T: CopyElement> Input<'a, T> {
    pub(super) fn reading(self, folding: Folding) -> Result<Reading<'a, T>, LayoutError> {
        folding.place(&self).map(|place| Reading(self, place))
    }
}

impl<'a, T: CopyElement> Output<'a, T> {
    pub(super) fn writing(self, folding: Folding) -> Result<Writing<'a, T>, LayoutError> {
        folding.place(&self).map(|place| Writing(self, place))
    }

    /// Takes the elements from a row-major list of them all.
    pub(super) fn assign(&mut self, listed: &[T]) {
        let stack = Stack::of(self.0.axes());
        for (index, start) in stack.matrices() {
            let matrix = self.0.slab_mut(stack.axes.clone()).matrix([1, 2], [index, 0, 0]);
            matrix.for_each_patch(|at, patch| {
                let place = &listed[start + at[0] * stack.columns + at[1]..];
                copy_window::<T>(MatRef::new(place, patch.extent(), stack.columns).erased(), patch);
            });
        }
    }
}

/// A tensor as a stack of matrices, which its last two modes make.
struct Stack {
    /// The axes of the leading modes, of the rows, and of the columns.
    axes: [Range<usize>; 3],
    leading: Vec<usize>,
    columns: usize,
    size: usize,
}

impl Stack {
    fn of(axes: &Axes) -> Self {
        let (shape, rank) = (axes.shape(), axes.rank());
        let (down, across) = (rank.saturating_sub(2), rank.saturating_sub(1));
        let [rows, columns] = [down, across].map(|mode| axes.of_mode(mode).start);
        Self {
            axes: [0..rows, rows..columns, columns..axes.axes.len()],
            leading: shape[..down].into(),
            columns: shape[across..].iter().product(),
            size: axes.size(),
        }
    }

    /// The index of each matrix, in which the first mode runs fastest, and where a row-major list has it.
    fn matrices(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = if self.size == 0 { 0 } else { self.leading.iter().product() };
        (0..count).map(move |index| {
            let step = |(place, rest), size| (place * size + rest % size, rest / size);
            (index, self.leading.iter().fold((0, index), step).0 * (self.size / count))
        })
    }
}

fn copy_window<T: CopyElement>(from: AnyRef<'_>, to: AnyMut<'_>) {
    if from.element().has_bits_of::<u32>() {
        copy::<u32>(from.bits(), to.bits());
    } else if from.element().has_bits_of::<u64>() {
        copy::<u64>(from.bits(), to.bits());
    } else {
        let (from, mut to) = (from.typed::<T>(), to.typed::<T>());
        for row in 0..from.rows() {
            (0..from.columns())
                .for_each(|column| *to.get_mut([row, column]) = *from.get([row, column]));
        }
    }
}

/// Which of a tensor's modes make up each mode of a grid.
#[derive(Clone, Copy)]
pub(super) enum Folding {
    /// The first two, all from there to the last, and the last. Four modes stay as they are.
    Channels,
    /// All but the last, and the last.
    Rows,
}

/// Where an operator finds the elements of an argument.
enum Place<T> {
    /// In the tensor, as each of these groups of its modes has a single stride.
    Own([Range<usize>; 4]),
    /// In a row-major copy.
    Copy(Vec<T>, Grid),
}

impl Folding {
    fn place<T: CopyElement>(
        self,
        tensor: &Argument<impl Sized, T>,
    ) -> Result<Place<T>, LayoutError> {
        let shape = tensor.0.axes().shape();
        let (rank, last) = (shape.len(), shape.len().saturating_sub(1));
        let cuts = match self {
            Self::Channels => [0, 1, 2, last.max(2), rank],
            Self::Rows => [0, last, rank, rank, rank],
        };
        let groups = array::from_fn(|group| cuts[group].min(rank)..cuts[group + 1].min(rank));
        if tensor.0.view::<T>(&groups).is_some() {
            return Ok(Place::Own(groups));
        }
        let sizes = groups.map(|group| shape[group].iter().product());
        Ok(Place::Copy(tensor.listed()?, dense_grid(sizes)))
    }
}

/// An input that is ready to be read.
pub(super) struct Reading<'a, T>(Input<'a, T>, Place<T>);

impl<T: CopyElement> Reading<'_, T> {
    pub(super) fn view(&self) -> GridView<'_, T> {
        match &self.1 {
            Place::Own(groups) => self.0.0.view(groups).expect("it had a view before"),
            Place::Copy(copy, grid) => View::new(copy, *grid).expect("the copy has every element"),
        }
    }
}

/// An output that is ready to be written. A copy goes back to the tensor when this is dropped.
pub(super) struct Writing<'a, T: CopyElement>(Output<'a, T>, Place<T>);

impl<T: CopyElement> Writing<'_, T> {
    pub(super) fn view_mut(&mut self) -> GridMut<'_, T> {
        match &mut self.1 {
            Place::Own(groups) => self.0.0.view_mut(groups).expect("it had a view before"),
            Place::Copy(copy, grid) => {
                ViewMut::new(copy, *grid).expect("the copy has every element")
            }
        }
    }
}

impl<T: CopyElement> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        if let Place::Copy(copy, _) = &self.1 {
            self.0.assign(copy);
        }
    }
}
