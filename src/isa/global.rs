//! An operand in global memory.

use core::array;
use core::cell::RefCell;
use core::fmt;
use core::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::ElementType;
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo, Mat};
use crate::erased::{Axes, Erased, ErasedMut, Slab, SlabMut, SlabRef};

/// How the axes of a tensor make up the four dimensions of a [`GlobalView`]: where each starts, and where the last ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions([u32; 5]);

impl Dimensions {
    /// The last four axes. There are none if an axis before those has more than one index, or none.
    pub fn by_axes(axes: &Axes) -> Option<Self> {
        let count = axes.axes.len();
        Self::starting(axes, array::from_fn(|dimension| (count + dimension).saturating_sub(4)))
    }

    /// Likewise the last four modes.
    pub fn by_modes(axes: &Axes) -> Option<Self> {
        let mode = |dimension: usize| (axes.rank() + dimension).saturating_sub(4);
        Self::starting(axes, array::from_fn(|dimension| axes.of_mode(mode(dimension)).start))
    }

    fn starting(axes: &Axes, starts: [usize; 5]) -> Option<Self> {
        let fits = axes.axes[..starts[0]].iter().all(|axis| axis.extent == 1);
        (fits && u32::try_from(starts[4]).is_ok()).then(|| Self(starts.map(|start| start as u32)))
    }

    #[inline]
    pub fn ranges(self) -> [Range<usize>; 4] {
        array::from_fn(|dimension| self.0[dimension] as usize..self.0[dimension + 1] as usize)
    }

    /// How many of the four the tensor has.
    pub fn rank(self) -> usize {
        self.ranges().iter().filter(|range| !range.is_empty()).count()
    }
}

/// Elements that can be written through a shared reference, by one borrower at a time.
pub trait Writable {
    fn lend(&self, borrower: &mut dyn FnMut(SlabMut<'_, 4>));
}

impl Writable for RefCell<SlabMut<'_, 4>> {
    fn lend(&self, borrower: &mut dyn FnMut(SlabMut<'_, 4>)) {
        borrower(self.borrow_mut().reborrow());
    }
}

impl Writable for (RefCell<ErasedMut<'_>>, Dimensions) {
    fn lend(&self, borrower: &mut dyn FnMut(SlabMut<'_, 4>)) {
        borrower(self.0.borrow_mut().slab_mut(self.1.ranges()));
    }
}

impl Writable for (Mutex<ErasedMut<'_>>, Dimensions) {
    fn lend(&self, borrower: &mut dyn FnMut(SlabMut<'_, 4>)) {
        borrower(self.0.lock().unwrap_or_else(PoisonError::into_inner).slab_mut(self.1.ranges()));
    }
}

/// 4-bit elements, which have no addresses. An index runs through all of them, with the first axis fastest.
pub trait Nibbles {
    /// The byte whose low half is at offset 0.
    fn address(&self) -> usize;
    fn get(&self, index: usize) -> u8;
    /// Only for the target of an instruction.
    fn set(&self, index: usize, bits: u8);
}

/// The way to the elements of a [`GlobalView`].
#[derive(Clone, Copy)]
pub enum Elements<'a> {
    Read(&'a Erased<'a>, Dimensions),
    Write(&'a dyn Writable),
    /// A part of an output, as the source of a copy.
    Tile(&'a SlabRef<'a, 4>),
    /// The tensor gives only the layout.
    #[cfg_attr(not(feature = "fp8"), allow(dead_code, reason = "only `fp8` has packed tensors"))]
    Packed(&'a Erased<'a>, Dimensions, &'a dyn Nibbles),
}

/// How four dimensions appear as `[batch, row, column]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// The first has one index.
    Matrices,
    /// From `[1, channels, height, width]`: a row for each pixel, and a column for each channel.
    Pixels,
    /// From `[filters, channels, height, width]`: a column for each filter, and `count` of the rows that img2col has
    /// as columns. Those for channels beyond the last have no memory, and read as zero.
    Filters { first: usize, count: usize },
}

/// A box of a tensor in global memory, seen as a batch of matrices. A device reaches its elements by running the copy
/// on a [`ReferenceCore`](crate::backend::ReferenceCore).
#[derive(Clone, Copy)]
pub struct GlobalView<'a> {
    pub(crate) elements: Elements<'a>,
    /// The type of the elements.
    pub element: ElementType,
    pub(crate) origin: [usize; 4],
    pub(crate) sizes: [usize; 4],
    /// Whether the last two dimensions change places, after the box is cut.
    pub(crate) transposed: bool,
    pub(crate) arrangement: Arrangement,
    /// Which of the launch's shared outputs it is part of.
    pub(crate) shared: Option<usize>,
    /// Whether it is part of an input of the launch, which nothing can write.
    pub(crate) is_input: bool,
    /// Whether writes add to what is there, atomically.
    pub adds: bool,
    /// Whether the cache hint asks to bypass L2.
    pub bypasses_l2: bool,
}

impl<'a> GlobalView<'a> {
    /// All the elements, as matrices.
    #[inline]
    pub(crate) fn whole(elements: Elements<'a>, element: ElementType, bypasses_l2: bool) -> Self {
        let mut sizes = [0; 4];
        match elements {
            Elements::Read(tensor, dimensions) | Elements::Packed(tensor, dimensions, _) => {
                sizes = tensor.slab(dimensions.ranges()).extent();
            }
            Elements::Tile(slab) => sizes = slab.extent(),
            Elements::Write(tensor) => tensor.lend(&mut |slab| sizes = slab.extent()),
        }
        Self {
            elements,
            element,
            origin: [0; 4],
            sizes,
            transposed: false,
            arrangement: Arrangement::Matrices,
            shared: None,
            is_input: false,
            adds: false,
            bypasses_l2,
        }
    }

    /// The sizes of the dimensions, after any transposition.
    #[inline]
    pub(crate) fn shape(&self) -> [usize; 4] {
        let [a, b, c, d] = self.sizes;
        if self.transposed { [a, b, d, c] } else { self.sizes }
    }

    /// The batches, rows and columns.
    #[inline]
    #[must_use]
    pub fn extent(&self) -> [usize; 3] {
        let [a, b, c, d] = self.shape();
        match self.arrangement {
            Arrangement::Matrices => [b, c, d],
            Arrangement::Pixels => [1, c.saturating_mul(d), b],
            Arrangement::Filters { count, .. } => [1, count, a],
        }
    }

    /// `count` of the rows, from `first` on. The view is not of pixels.
    pub(crate) fn rows(mut self, first: usize, count: usize) -> Self {
        if let Arrangement::Filters { first: before, .. } = self.arrangement {
            self.arrangement = Arrangement::Filters { first: before + first, count };
        } else {
            let dimension = 2 + usize::from(self.transposed);
            (self.origin[dimension], self.sizes[dimension]) =
                (self.origin[dimension] + first, count);
        }
        self
    }

    /// This view's part of the whole tensor.
    #[inline]
    pub(crate) fn cut<'s, B>(&self, whole: Slab<'s, B, 4>) -> Slab<'s, B, 4> {
        let mut part = whole;
        for dimension in 0..4 {
            part = part.narrow(dimension, self.origin[dimension], self.sizes[dimension]);
        }
        if self.transposed { part.swapped(2, 3) } else { part }
    }

    /// Lends the box, whose elements have no size if they are packed.
    pub(crate) fn with_slab(&self, borrower: &mut dyn FnMut(SlabRef<'_, 4>)) {
        match self.elements {
            Elements::Read(tensor, dimensions) | Elements::Packed(tensor, dimensions, _) => {
                borrower(self.cut(tensor.slab(dimensions.ranges())));
            }
            Elements::Tile(&slab) => borrower(self.cut(slab)),
            Elements::Write(tensor) => tensor.lend(&mut |slab| borrower(self.cut(slab.as_ref()))),
        }
    }

    /// Cuts matrix `batch` into strided windows, and visits each with the `[row, column]` of its first element.
    pub(crate) fn read(&self, batch: usize, visit: &mut dyn FnMut([usize; 2], AnyRef<'_>)) {
        self.with_slab(&mut |slab| match self.arrangement {
            Arrangement::Filters { first, count } => {
                filters(slab, first..first + count, self.element.c0(), visit);
            }
            _ => self.patches(slab, batch, visit),
        });
    }

    /// As [`read`](Self::read), for the target of an instruction.
    pub(crate) fn write(&self, batch: usize, visit: &mut dyn FnMut([usize; 2], AnyMut<'_>)) {
        let Elements::Write(tensor) = self.elements else {
            unreachable!("the typed interface writes only to mutable views")
        };
        tensor.lend(&mut |slab| self.patches(self.cut(slab), batch, visit));
    }

    fn patches<B>(
        &self,
        mut slab: Slab<'_, B, 4>,
        batch: usize,
        visit: &mut (impl FnMut([usize; 2], Mat<B, &'static ElementInfo>) + ?Sized),
    ) {
        if self.arrangement == Arrangement::Matrices {
            return slab.matrix([2, 3], [0, batch, 0, 0]).for_each_patch(visit);
        }
        let [_, _, height, width] = slab.extent();
        for y in 0..height {
            let line;
            (line, slab) = slab.split(2, 1);
            let pixels = line.matrix([3, 1], [0; 4]);
            pixels.for_each_patch(|[x, channel], patch| visit([y * width + x, channel], patch));
        }
    }
}

/// Row `((c1 · height + y) · width + x) · c0 + c` is channel `c1 · c0 + c` under tap `(y, x)`.
fn filters(
    slab: SlabRef<'_, 4>,
    rows: Range<usize>,
    c0: usize,
    visit: &mut dyn FnMut([usize; 2], AnyRef<'_>),
) {
    let [_, channels, height, width] = slab.extent();
    for strip in rows.start / c0..rows.end.div_ceil(c0) {
        let (top, end) = (rows.start.max(strip * c0), rows.end.min((strip + 1) * c0));
        let (channel, tap) = (strip / (height * width) * c0 + top % c0, strip % (height * width));
        if channel < channels {
            let part = slab.narrow(1, channel, (end - top).min(channels - channel));
            let matrix = part.matrix([1, 0], [0, 0, tap / width, tap % width]);
            matrix.for_each_patch(|[i, j], patch| visit([top - rows.start + i, j], patch));
        }
    }
}

impl fmt::Debug for GlobalView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {} at {:?}", self.shape(), self.element, self.origin)
    }
}
