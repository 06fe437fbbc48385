//! Brings tensors of any layout to one, [`Grid`], so that each operator is written for that alone.

use core::array;
use core::ops::Range;
use std::vec::Vec;

use super::checks::expect_shape;
use super::error::Outcome;
use super::grid::{Grid, GridMut, GridView, grid};
use crate::cpu::{self, CopyElement, MatmulElement};
use crate::layout::mapping::Part;
use crate::layout::{LayoutError, Mapping, Refusal, ResultLayouts};
use crate::tensor::{
    CacheHint, Engine, EngineMut, Float, Tensor, View, ViewEngine, ViewMut, ViewMutEngine,
};

/// The element types of the operators: `f32` and `f64`.
#[diagnostic::on_unimplemented(message = "network operators work on `f32` and `f64`, not `{Self}`")]
pub trait Real: Float + MatmulElement<Sum = Self, Product = Self> {}
impl Real for f32 {}
impl Real for f64 {}

/// A tensor without its engine's and its layout's types, so that an operator is compiled once for
/// each element type.
///
/// Unsafe code believes that `origin`, `shape` and `strides` describe the tensor's elements.
pub trait Input<T> {
    fn origin(&self) -> *const T;
    fn shape(&self) -> Vec<usize>;
    /// The stride of each mode, if it has just one.
    fn strides(&self) -> Option<Vec<isize>>;
    /// The elements in row-major order.
    fn listed(&self) -> Result<Vec<T>, LayoutError>;
}

pub(super) trait Output<T>: Input<T> {
    fn origin_mut(&mut self) -> *mut T;
    /// Takes the elements from a row-major list of them all.
    fn assign(&mut self, listed: &[T]);
}

impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Input<T> for Tensor<E, L> {
    fn origin(&self) -> *const T {
        self.as_ptr()
    }

    fn shape(&self) -> Vec<usize> {
        (0..self.rank()).map(|mode| self.mode_size(mode)).collect()
    }

    fn strides(&self) -> Option<Vec<isize>> {
        let mut strides = std::vec![None; self.rank()];
        let (mut current, mut is_flat) = (0, self.layout().scramble().is_none());
        self.layout().for_each_part(|part| match part {
            Part::Axis { mode, .. } => current = mode,
            Part::Leaf { extent: 1, .. } => {}
            Part::Leaf { stride, .. } => is_flat &= strides[current].replace(stride).is_none(),
        });
        is_flat.then(|| strides.into_iter().map(|stride| stride.unwrap_or(0)).collect())
    }

    fn listed(&self) -> Result<Vec<T>, LayoutError> {
        let Some(&first) = self.iter().next() else { return Ok(Vec::new()) };
        let mut listed = repeated(first, self.size())?;
        cpu::copy(self, &mut ViewMut::new(&mut listed, self.layout().dense())?);
        Ok(listed)
    }
}

impl<T: CopyElement, E: EngineMut<Element = T>, L: Mapping> Output<T> for Tensor<E, L> {
    fn origin_mut(&mut self) -> *mut T {
        self.as_mut_ptr()
    }

    fn assign(&mut self, listed: &[T]) {
        cpu::copy(
            &View::new(listed, self.layout().dense()).expect("a list of every element"),
            self,
        );
    }
}

/// `count` copies of `value`, or an error if there is no memory for them.
pub(super) fn repeated<T: Copy>(value: T, count: usize) -> Result<Vec<T>, LayoutError> {
    let mut list = Vec::new();
    let too_large = Refusal::TooManyBytes { elements: count, element_size: size_of::<T>() };
    list.try_reserve_exact(count).map_err(|_| too_large.of("allocation"))?;
    list.resize(count, value);
    Ok(list)
}

/// The values of a vector that must have this length.
pub(super) fn vector<T>(
    argument: &'static str,
    tensor: &dyn Input<T>,
    length: usize,
) -> Outcome<Vec<T>> {
    expect_shape(argument, tensor.shape(), &[length])?;
    Ok(tensor.listed()?)
}

/// Which of a tensor's modes make up each mode of a grid.
#[derive(Clone, Copy)]
pub(super) enum Folding {
    /// The first two, all from there to the last, and the last. Four modes stay as they are.
    Channels,
    /// All but the last, and the last.
    Rows,
}

impl Folding {
    fn groups(self, rank: usize) -> [Range<usize>; 4] {
        let last = rank.saturating_sub(1);
        let cuts = match self {
            Self::Channels => [0, 1, 2, last.max(2), rank],
            Self::Rows => [0, last, rank, rank, rank],
        };
        array::from_fn(|group| cuts[group].min(rank)..cuts[group + 1].min(rank))
    }

    /// The tensor's own elements as a grid, if each group of its modes has a single stride. If not,
    /// a row-major copy of them and its grid.
    fn apply<T>(self, tensor: &dyn Input<T>) -> Result<(Grid, Option<Vec<T>>), LayoutError> {
        let shape = tensor.shape();
        let groups = self.groups(shape.len());
        let sizes = groups.clone().map(|group| shape[group].iter().product());
        let in_place = tensor.strides().and_then(|strides| {
            let [n, c, h, w] =
                groups.map(|group| joint_stride(&shape[group.clone()], &strides[group]));
            Some([n?, c?, h?, w?])
        });
        match in_place {
            Some(strides) => Ok((grid(sizes, strides), None)),
            None => {
                let strides =
                    array::from_fn(|mode| sizes[mode + 1..].iter().product::<usize>() as isize);
                Ok((grid(sizes, strides), Some(tensor.listed()?)))
            }
        }
    }
}

/// The one stride that walks these modes with the last running fastest, if there is one.
fn joint_stride(shape: &[usize], strides: &[isize]) -> Option<isize> {
    let mut modes = shape.iter().zip(strides).rev().filter(|&(&extent, _)| extent != 1).peekable();
    let first = modes.peek().map_or(0, |&(_, &stride)| stride);
    let continues = |expected: isize, (&extent, &stride): (&usize, &isize)| {
        (stride == expected).then(|| stride.saturating_mul(extent as isize))
    };
    modes.try_fold(first, continues).map(|_| first)
}

/// An input that is ready to be read.
pub(super) struct Reading<'a, T> {
    tensor: &'a dyn Input<T>,
    /// Invariant: describes `copy` if there is one, and otherwise exactly the elements of `tensor`.
    grid: Grid,
    copy: Option<Vec<T>>,
}

impl<'a, T> Reading<'a, T> {
    pub(super) fn new(tensor: &'a dyn Input<T>, folding: Folding) -> Result<Self, LayoutError> {
        folding.apply(tensor).map(|(grid, copy)| Self { tensor, grid, copy })
    }

    pub(super) fn view(&self) -> GridView<'_, T> {
        let origin = self.copy.as_ref().map_or(self.tensor.origin(), Vec::as_ptr);
        // SAFETY: by the invariant these are elements that `self` owns or borrows.
        unsafe { Tensor::from_parts(ViewEngine::new(origin, CacheHint::Normal), self.grid) }
    }
}

/// An output that is ready to be written. A copy goes back to the tensor when this is dropped.
pub(super) struct Writing<'a, T> {
    tensor: &'a mut dyn Output<T>,
    /// The invariant is that of [`Reading`].
    grid: Grid,
    copy: Option<Vec<T>>,
}

impl<'a, T> Writing<'a, T> {
    pub(super) fn new(
        tensor: &'a mut dyn Output<T>,
        folding: Folding,
    ) -> Result<Self, LayoutError> {
        let (grid, copy) = folding.apply(tensor)?;
        Ok(Self { tensor, grid, copy })
    }

    pub(super) fn view_mut(&mut self) -> GridMut<'_, T> {
        let origin = self.copy.as_mut().map_or_else(|| self.tensor.origin_mut(), Vec::as_mut_ptr);
        // SAFETY: by the invariant these are distinct elements that `self` owns or borrows exclusively.
        unsafe { Tensor::from_parts(ViewMutEngine::new(origin, CacheHint::Normal), self.grid) }
    }
}

impl<T> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        if let Some(copy) = &self.copy {
            self.tensor.assign(copy);
        }
    }
}
