//! Erased tensors, and the boxes of them that lend windows.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::axis::{Axes, Axis, Run, last_matrix, run_at, size};
use crate::compute::mat::{ElementInfo, Mat, MatMut, MatRef};
use crate::layout::swizzle::Scramble;
use crate::layout::{Layout, Mapping};
use crate::tensor::{
    CacheHint, Engine, EngineMut, Tensor, View, ViewEngine, ViewMut, ViewMutEngine,
};

/// A tensor whose elements are borrowed as the slice `Borrow` would be.
///
/// Invariants, for each choice of one index from every axis:
/// 1. The swizzled sum of their offsets, in elements from `base`, is a valid element, and all lie in one allocation.
/// 2. That element is borrowed as `Borrow` says.
/// 3. If `Borrow` is mutable, no other choice has that element.
#[derive(Clone, Debug)]
pub struct ErasedTensor<Borrow> {
    base: *mut u8,
    element: &'static ElementInfo,
    axes: Axes,
    borrow: PhantomData<Borrow>,
}

pub type Erased<'a> = ErasedTensor<&'a [u8]>;
pub type ErasedMut<'a> = ErasedTensor<&'a mut [u8]>;

// SAFETY: by invariant 2 it stands for a `Borrow`, and an `ElementInfo` exists only for types that are `Send + Sync`.
unsafe impl<Borrow: Send> Send for ErasedTensor<Borrow> {}
// SAFETY: as above.
unsafe impl<Borrow: Sync> Sync for ErasedTensor<Borrow> {}

impl<Borrow> ErasedTensor<Borrow> {
    /// # Safety
    /// The type's invariants must hold.
    #[inline]
    pub unsafe fn from_raw(base: *mut u8, element: &'static ElementInfo, axes: Axes) -> Self {
        Self { base, element, axes, borrow: PhantomData }
    }

    /// The address of offset 0.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.base
    }

    #[inline]
    pub fn element(&self) -> &'static ElementInfo {
        self.element
    }

    #[inline]
    pub fn axes(&self) -> &Axes {
        &self.axes
    }

    /// Moves the indices of one mode into a faster one, as [`Axes::joined`] says, and tells whether it could.
    pub fn join(&mut self, modes @ [slower, _]: [usize; 2]) -> bool {
        let Some(joined) = self.axes.joined(modes) else { return false };
        // The choices of indices give the same sums of offsets as before, so the invariants hold.
        let [emptied, grown] = modes.map(|mode| self.axes.of_mode(mode).start);
        self.axes.axes[emptied] = Axis { mode: slower, extent: 1, leaves: Default::default() };
        self.axes.axes[grown] = joined;
        true
    }

    /// All the elements, in `N` dimensions that each take a range of axes.
    ///
    /// # Panics
    /// Unless the ranges follow one another to the last axis, and the axes before them have one index each.
    #[inline]
    pub fn slab<const N: usize>(&self, dimensions: [Range<usize>; N]) -> SlabRef<'_, N> {
        self.whole(dimensions)
    }

    #[inline]
    fn whole<B, const N: usize>(&self, ranges: [Range<usize>; N]) -> Slab<'_, B, N> {
        let axes = &self.axes.axes[..];
        let first = ranges
            .iter()
            .rev()
            .try_fold(axes.len(), |end, range| (range.end == end).then_some(range.start));
        assert!(first.is_some_and(|first| size(&axes[..first]) == 1));
        let dimensions = ranges.map(|range| {
            let axes = &axes[range];
            Dimension { axes, start: 0, extent: size(axes) }
        });
        let Self { base, element, .. } = *self;
        Slab { base, element, all: &self.axes, sum: 0, dimensions, borrow: PhantomData }
    }
}

impl<'a> Erased<'a> {
    #[inline]
    pub fn new<T: Copy + Send + Sync + 'static>(
        tensor: &'a Tensor<impl Engine<Element = T>, impl Mapping>,
    ) -> Self {
        let (base, axes) = (tensor.as_ptr().cast_mut().cast(), Axes::of(tensor.layout()));
        // The invariants are those of a tensor, which stays borrowed.
        Self { base, element: ElementInfo::of::<T>(), axes, borrow: PhantomData }
    }

    /// As [`new`](Self::new), for elements that may then be read as any bits of their width.
    #[inline]
    pub fn of_pod<T: Pod + Send + Sync>(
        tensor: &'a Tensor<impl Engine<Element = T>, impl Mapping>,
    ) -> Self {
        Self { element: ElementInfo::of_pod::<T>(), ..Self::new(tensor) }
    }

    #[inline]
    pub fn of_row<T: Pod + Send + Sync>(row: &'a [T]) -> Self {
        let (base, axes) = (row.as_ptr().cast_mut().cast(), Axes::of_row(row.len()));
        Self { base, element: ElementInfo::of_pod::<T>(), axes, borrow: PhantomData }
    }
}

impl Erased<'static> {
    /// The layout alone, over elements that have no size.
    pub fn of_layout(layout: &impl Mapping) -> Self {
        let (base, element) = (core::ptr::dangling_mut(), ElementInfo::of::<()>());
        Self { base, element, axes: Axes::of(layout), borrow: PhantomData }
    }
}

impl<'a> ErasedMut<'a> {
    #[inline]
    pub fn new<T: Copy + Send + Sync + 'static>(
        tensor: &'a mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    ) -> Self {
        // The layout is read first, as an array holds it beside its elements.
        let (axes, base) = (Axes::of(tensor.layout()), tensor.as_mut_ptr().cast());
        Self { base, element: ElementInfo::of::<T>(), axes, borrow: PhantomData }
    }

    /// As [`new`](Self::new), for elements that may then be written as any bits of their width.
    #[inline]
    pub fn of_pod<T: Pod + Send + Sync>(
        tensor: &'a mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    ) -> Self {
        Self { element: ElementInfo::of_pod::<T>(), ..Self::new(tensor) }
    }

    #[inline]
    pub fn of_row<T: Pod + Send + Sync>(row: &'a mut [T]) -> Self {
        let (axes, base) = (Axes::of_row(row.len()), row.as_mut_ptr().cast());
        Self { base, element: ElementInfo::of_pod::<T>(), axes, borrow: PhantomData }
    }

    /// As [`slab`](Self::slab), for writing.
    #[inline]
    pub fn slab_mut<const N: usize>(&mut self, dimensions: [Range<usize>; N]) -> SlabMut<'_, N> {
        self.whole(dimensions)
    }
}

/// Four modes, with any strides.
pub type Grid = Layout<(usize, usize, usize, usize), (isize, isize, isize, isize)>;

impl<Borrow> ErasedTensor<Borrow> {
    /// The tensor as a typed view, each mode of which is a range of its own modes with the last running fastest. There
    /// is none unless each range has a single stride.
    ///
    /// # Panics
    /// Unless the elements are `T`s, and the ranges follow one another from the first mode to the last.
    pub fn view<T: 'static>(&self, modes: &[Range<usize>; 4]) -> Option<View<'_, T, Grid>> {
        let engine = ViewEngine::new(self.base.cast(), CacheHint::Normal);
        // SAFETY: the grid has the tensor's offsets, so invariants 1 and 2 carry over while `self` is borrowed.
        self.grid::<T>(modes).map(|grid| unsafe { Tensor::from_parts(engine, grid) })
    }

    /// A layout with one coordinate for each element.
    fn grid<T: 'static>(&self, modes: &[Range<usize>; 4]) -> Option<Grid> {
        let end = modes.iter().try_fold(0, |start, modes| {
            (modes.start == start && start <= modes.end).then_some(modes.end)
        });
        assert!(self.element.is::<T>() && end == Some(self.axes.rank()));
        let (mut shape, mut strides, is_empty) =
            ([1_usize; 4], [0_isize; 4], self.axes.size() == 0);
        for ((modes, extent), stride) in modes.iter().zip(&mut shape).zip(&mut strides) {
            let axes =
                modes.clone().rev().flat_map(|mode| &self.axes.axes[self.axes.of_mode(mode)]);
            for axis in axes.filter(|axis| axis.extent != 1) {
                if !is_empty {
                    let run = run_at(core::slice::from_ref(axis), 0);
                    if *extent == 1 {
                        *stride = run.stride;
                    }
                    if run.length != axis.extent
                        || stride.checked_mul(*extent as isize) != Some(run.stride)
                    {
                        return None;
                    }
                }
                *extent = extent.checked_mul(axis.extent)?;
            }
        }
        Grid::try_new(shape.into(), strides.into()).ok().filter(|_| self.axes.scramble.is_none())
    }
}

impl ErasedMut<'_> {
    /// As [`view`](Self::view), for writing.
    pub fn view_mut<T: 'static>(
        &mut self,
        modes: &[Range<usize>; 4],
    ) -> Option<ViewMut<'_, T, Grid>> {
        let engine = ViewMutEngine::new(self.base.cast(), CacheHint::Normal);
        // SAFETY: as for `view`, and the grid has each element once (invariant 3).
        self.grid::<T>(modes).map(|grid| unsafe { Tensor::from_parts(engine, grid) })
    }
}

/// A matrix as one window, if [`last_matrix`] describes it. This is quicker than erasing it.
#[inline(always)]
pub fn window<T>(tensor: &Tensor<impl Engine<Element = T>, impl Mapping>) -> Option<MatRef<'_, T>> {
    let (extent, steps) = window_shape::<T>(tensor.layout())?;
    // SAFETY: these are the elements of the tensor, which stays borrowed.
    Some(unsafe { Mat::from_raw(tensor.as_ptr().cast_mut().cast(), extent, steps, ()) })
}

/// As [`window`], for writing.
#[inline(always)]
pub fn window_mut<T>(
    tensor: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
) -> Option<MatMut<'_, T>> {
    let (extent, steps) = window_shape::<T>(tensor.layout())?;
    // SAFETY: these are the elements of the tensor, which are distinct and stay borrowed exclusively.
    Some(unsafe { Mat::from_raw(tensor.as_mut_ptr().cast(), extent, steps, ()) })
}

#[inline(always)]
fn window_shape<T>(layout: &impl Mapping) -> Option<([usize; 2], [isize; 2])> {
    let (extent, [down, across]) =
        if layout.rank() == 2 { last_matrix(layout)? } else { return None };
    let size = size_of::<T>() as isize;
    Some((extent, [down.wrapping_mul(size), across.wrapping_mul(size)]))
}

/// The `extent` indices from `start` on, of some axes taken as one.
#[derive(Clone, Copy, Debug)]
struct Dimension<'a> {
    axes: &'a [Axis],
    start: usize,
    extent: usize,
}

/// A box of an erased tensor. It may be cut anywhere, whatever blocks the layout has.
///
/// Invariants: (4) the dimensions have distinct axes, and stay within their indices; (5) `sum` is the offset of one
/// index from each other axis; (6) the tensor's invariants hold for the elements in the box.
#[derive(Clone, Copy, Debug)]
pub struct Slab<'a, Borrow, const N: usize> {
    base: *mut u8,
    element: &'static ElementInfo,
    all: &'a Axes,
    sum: isize,
    dimensions: [Dimension<'a>; N],
    borrow: PhantomData<Borrow>,
}

pub type SlabRef<'a, const N: usize> = Slab<'a, &'a [u8], N>;
pub type SlabMut<'a, const N: usize> = Slab<'a, &'a mut [u8], N>;

// SAFETY: by invariant 6, as for the tensor.
unsafe impl<Borrow: Send, const N: usize> Send for Slab<'_, Borrow, N> {}
// SAFETY: as above.
unsafe impl<Borrow: Sync, const N: usize> Sync for Slab<'_, Borrow, N> {}

impl<'a, Borrow, const N: usize> Slab<'a, Borrow, N> {
    /// The same box under another borrow, which each caller in this file shortens or shares.
    #[inline]
    fn lent<B>(&self) -> Slab<'a, B, N> {
        let Self { base, element, all, sum, dimensions, .. } = *self;
        Slab { base, element, all, sum, dimensions, borrow: PhantomData }
    }

    #[inline]
    pub fn extent(&self) -> [usize; N] {
        self.dimensions.map(|dimension| dimension.extent)
    }

    /// The address of offset 0, the offset that the other axes add, and the swizzle of the sum.
    pub fn placement(&self) -> (usize, isize, Option<Scramble>) {
        (self.base.addr(), self.sum, self.all.scramble)
    }

    /// The run of a dimension from `index` on, which is inside.
    #[inline]
    pub fn run(&self, dimension: usize, index: usize) -> Run {
        let Dimension { axes, start, extent } = self.dimensions[dimension];
        let run = run_at(axes, start + index);
        Run { length: run.length.min(extent - index), ..run }
    }

    /// The `extent` indices of a dimension from `start` on.
    ///
    /// # Panics
    /// If they reach outside.
    #[inline]
    #[must_use]
    pub fn narrow(mut self, dimension: usize, start: usize, extent: usize) -> Self {
        let old = &mut self.dimensions[dimension];
        assert!(start <= old.extent && extent <= old.extent - start);
        (old.start, old.extent) = (old.start + start, extent);
        self
    }

    /// The part before `index` along a dimension, and the rest.
    #[inline]
    pub fn split(self, dimension: usize, index: usize) -> (Self, Self) {
        let (first, extent) = (self.lent().narrow(dimension, 0, index), self.extent()[dimension]);
        (first, self.narrow(dimension, index, extent - index))
    }

    #[inline]
    #[must_use]
    pub fn swapped(mut self, a: usize, b: usize) -> Self {
        self.dimensions.swap(a, b);
        self
    }

    /// The matrix over the dimensions `[down, across]`, at the indices that `at` gives for the others.
    ///
    /// # Panics
    /// If the two are the same, or an index is outside.
    #[inline]
    pub fn matrix(self, [down, across]: [usize; 2], at: [usize; N]) -> Slab<'a, Borrow, 2> {
        let Self { base, element, all, mut sum, dimensions, borrow } = self;
        assert_ne!(down, across);
        for (index, Dimension { axes, start, extent }) in dimensions.into_iter().enumerate() {
            if index != down && index != across {
                assert!(at[index] < extent);
                sum += if axes.is_empty() { 0 } else { run_at(axes, start + at[index]).offset };
            }
        }
        Slab { base, element, all, sum, dimensions: [dimensions[down], dimensions[across]], borrow }
    }
}

impl<const N: usize> SlabMut<'_, N> {
    #[inline]
    pub fn reborrow(&mut self) -> SlabMut<'_, N> {
        self.lent()
    }

    #[inline]
    pub fn as_ref(&self) -> SlabRef<'_, N> {
        self.lent()
    }
}

impl<Borrow> Slab<'_, Borrow, 2> {
    /// As [`run`](Self::run), for the side of a window. Under a swizzle no two elements make one.
    #[inline]
    fn patch_run(&self, side: usize, index: usize) -> Run {
        let run = self.run(side, index);
        if self.all.scramble.is_some() { Run { length: 1, ..run } } else { run }
    }

    /// The window of a [`patch_run`](Self::patch_run) along each dimension.
    #[inline]
    fn window(&self, [down, across]: [Run; 2]) -> Mat<Borrow, &'static ElementInfo> {
        let (sum, size) = (self.sum + down.offset + across.offset, self.element.size() as isize);
        let offset = self.all.scramble.map_or(sum, |scramble| scramble.apply(sum));
        let origin = self.base.wrapping_offset(offset.wrapping_mul(size));
        let steps = [down.stride.wrapping_mul(size), across.stride.wrapping_mul(size)];
        // SAFETY: by invariants 4 and 5 the runs give distinct indices of the box, so invariant 6 covers them. The
        // callers consume the box, and ask for each element once.
        unsafe { Mat::from_raw(origin, [down.length, across.length], steps, self.element) }
    }

    /// The whole matrix as one window, if it is not empty and two strides describe it. Otherwise it comes back.
    #[inline]
    pub fn strided(self) -> Result<Mat<Borrow, &'static ElementInfo>, Self> {
        let extent = self.extent();
        match (!extent.contains(&0)).then(|| [self.patch_run(0, 0), self.patch_run(1, 0)]) {
            Some(runs) if runs.map(|run| run.length) == extent => Ok(self.window(runs)),
            _ => Err(self),
        }
    }

    /// Cuts the matrix into strided windows, and visits each with the coordinate of its first element.
    #[inline]
    pub fn for_each_patch(
        self,
        mut visit: impl FnMut([usize; 2], Mat<Borrow, &'static ElementInfo>),
    ) {
        /// Finding a run takes divisions, so those of the columns are kept, so many at a time.
        const KEPT: usize = 16;

        let ([rows, columns], mut column) = (self.extent(), 0);
        while rows > 0 && column < columns {
            let (mut runs, mut row) = (SmallVec::<[(usize, Run); KEPT]>::new(), 0);
            while column < columns && runs.len() < KEPT {
                let across = self.patch_run(1, column);
                runs.push((column, across));
                column += across.length;
            }
            while row < rows {
                let down = self.patch_run(0, row);
                for &(column, across) in &runs {
                    visit([row, column], self.window([down, across]));
                }
                row += down.length;
            }
        }
    }
}
