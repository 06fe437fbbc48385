//! Borrowed boxes of elements in any number of dimensions, and the memory that stages them.
//!
//! This is where the planner's offsets become addresses. It believes that [`region`](super::region), the only maker
//! of blocks over a tensor, keeps their invariants.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use aligned_vec::{AVec, RuntimeAlign};
use smallvec::SmallVec;

use super::nest::{Loop, Nest, walk};
use crate::compute::copy::{Plane, Step};
use crate::compute::map::Target;
use crate::compute::mat::{AnyRef, ElementInfo};
use crate::compute::simd::LINE;
use crate::erased::{Axes, Erased, ErasedMut, Leaf};
use crate::layout::swizzle::Scramble;

/// Dimensions, fastest first.
pub type Dims = SmallVec<[Leaf; 6]>;

/// Where the elements of a tensor are.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    base: *mut u8,
    scramble: Option<Scramble>,
    pub element: &'static ElementInfo,
    is_initialized: bool,
}

// SAFETY: only blocks access it, as their borrows allow, and an `ElementInfo` exists only for `Send + Sync` types.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn of(tensor: &Erased<'_>) -> Self {
        let (base, scramble) = (tensor.base(), tensor.axes().scramble);
        Self { base, scramble, element: tensor.element(), is_initialized: true }
    }

    pub fn is_swizzled(&self) -> bool {
        self.scramble.is_some()
    }

    /// The address of the element whose leaves add up to `offset`.
    #[inline]
    fn address(&self, offset: isize) -> *mut u8 {
        let offset = self.scramble.map_or(offset, |scramble| scramble.apply(offset));
        self.base.wrapping_offset(self.bytes(offset))
    }

    #[inline]
    fn bytes(&self, elements: isize) -> isize {
        elements.wrapping_mul(self.element.size() as isize)
    }
}

/// A tensor that is to be written. It has the invariants of an [`ErasedMut`], but may be uninitialised if it says so.
pub struct Output<'a> {
    pub(super) memory: Memory,
    pub(super) axes: &'a Axes,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Output<'a> {
    pub fn new(tensor: &'a mut ErasedMut<'_>) -> Self {
        let (base, axes) = (tensor.base(), tensor.axes());
        let memory = Memory {
            base,
            scramble: axes.scramble,
            element: tensor.element(),
            is_initialized: true,
        };
        Self { memory, axes, borrow: PhantomData }
    }

    /// # Safety
    /// The type's invariants must hold.
    #[inline]
    pub unsafe fn from_raw(
        base: *mut u8,
        element: &'static ElementInfo,
        axes: &'a Axes,
        is_initialized: bool,
    ) -> Self {
        Self {
            memory: Memory { base, scramble: axes.scramble, element, is_initialized },
            axes,
            borrow: PhantomData,
        }
    }

    pub fn axes(&self) -> &'a Axes {
        self.axes
    }

    pub fn element(&self) -> &'static ElementInfo {
        self.memory.element
    }

    pub fn is_initialized(&self) -> bool {
        self.memory.is_initialized
    }
}

/// A box of elements that are borrowed as the slice `Borrow` would be.
///
/// Invariants, for each choice of an index from every dimension, none of which is empty:
/// 1. `start` plus their offsets is that of an element of `memory`, which is valid if `memory` is initialised.
/// 2. That element is borrowed as `Borrow` says.
/// 3. If `Borrow` is mutable, no other choice has that element.
#[derive(Clone)]
pub struct Block<Borrow> {
    pub(super) memory: Memory,
    pub(super) start: isize,
    pub(super) dims: Dims,
    pub(super) borrow: PhantomData<Borrow>,
}

pub type BlockRef<'a> = Block<&'a [u8]>;
pub type BlockMut<'a> = Block<&'a mut [u8]>;

/// One dimension that visits what `dims` do, in the same order, if there is one.
#[inline]
fn merged(dims: &[Leaf]) -> Option<Leaf> {
    dims.iter().try_fold(Leaf { extent: 1, stride: 1 }, |all, &next| {
        match (all.extent, next.extent) {
            (_, 1) => Some(all),
            (1, _) => Some(next),
            _ => (all.stride.checked_mul(all.extent as isize) == Some(next.stride))
                .then_some(Leaf { extent: all.extent.strict_mul(next.extent), ..all }),
        }
    })
}

impl<Borrow> Block<Borrow> {
    /// The same box under another borrow, which each caller in this file shortens or shares.
    fn lent<B>(&self) -> Block<B> {
        let dims = Dims::from_slice(&self.dims);
        Block { memory: self.memory, start: self.start, dims, borrow: PhantomData }
    }

    pub fn dims(&self) -> &[Leaf] {
        &self.dims
    }

    /// The `extent` indices of a dimension from `start` on. There must be some.
    #[must_use]
    pub fn narrow(mut self, dim: usize, start: usize, extent: usize) -> Self {
        let old = &mut self.dims[dim];
        assert!(start < old.extent && (1..=old.extent - start).contains(&extent));
        (self.start, old.extent) = (self.start + start as isize * old.stride, extent);
        self
    }

    /// Shortens a dimension to one `group`, and adds a last one that counts the whole groups.
    #[must_use]
    pub fn grouped(mut self, dim: usize, group: usize) -> Self {
        let Leaf { extent, stride } = self.dims[dim];
        assert!((1..=extent).contains(&group));
        self.dims[dim].extent = group;
        self.dims
            .push(Leaf { extent: extent / group, stride: stride.wrapping_mul(group as isize) });
        self
    }

    /// Some distinct dimensions, in this order. The others stay at index 0.
    #[must_use]
    pub fn arranged(mut self, order: &[usize]) -> Self {
        assert!((1..order.len()).all(|place| !order[..place].contains(&order[place])));
        self.dims = order.iter().map(|&dim| self.dims[dim]).collect();
        self
    }

    /// Whether the first `run` dimensions are consecutive elements.
    pub fn is_direct(&self, run: usize) -> bool {
        !self.memory.is_swizzled() && merged(&self.dims[..run]).is_some_and(|row| row.stride == 1)
    }

    /// Whether [`window`](BlockRef::window) can have all the elements, with `run` consecutive dimensions in a row.
    pub fn is_matrix(&self, run: usize) -> bool {
        self.is_direct(run) && merged(&self.dims[run..]).is_some()
    }

    /// The origin, the extent and the steps of the window whose rows have the first `run` dimensions. It is `at` some
    /// indices of the last dimensions, and those between give its rows.
    #[inline]
    fn geometry(&self, run: usize, at: &[usize]) -> (*mut u8, [usize; 2], [isize; 2]) {
        let (inner, outer) = self.dims.split_at(self.dims.len() - at.len());
        let sides = [&inner[run..], &inner[..run]]
            .map(|dims| merged(dims).expect("a window has two strides"));
        assert!(
            !self.memory.is_swizzled()
                && outer.iter().zip(at).all(|(dim, &index)| index < dim.extent)
        );
        let offset: isize =
            outer.iter().zip(at).map(|(dim, &index)| index as isize * dim.stride).sum();
        let steps = sides.map(|side| self.memory.bytes(side.stride));
        (self.memory.address(self.start + offset), sides.map(|side| side.extent), steps)
    }
}

impl<'a> BlockRef<'a> {
    /// Whether the two have the same elements in the same places, given that they are of one tensor.
    pub fn coincides_with(&self, other: &BlockRef<'_>) -> bool {
        self.start == other.start && self.dims == other.dims
    }

    /// The window whose rows have the first `run` dimensions, `at` some indices of the last ones.
    ///
    /// # Panics
    /// Unless one stride leads along its rows, and one from row to row.
    #[inline]
    pub fn window(&self, run: usize, at: &[usize]) -> AnyRef<'a> {
        let (origin, extent, steps) = self.geometry(run, at);
        assert!(self.memory.is_initialized);
        // SAFETY: the window is part of the block, so invariants 1 and 2 cover it.
        unsafe { AnyRef::from_raw(origin, extent, steps, self.memory.element) }
    }
}

impl<'a> BlockMut<'a> {
    pub fn as_ref(&self) -> BlockRef<'_> {
        self.lent()
    }

    /// Cuts the block into the [windows](BlockRef::window) at each index of its last `outer` dimensions.
    #[inline]
    pub fn for_each_window(
        self,
        run: usize,
        outer: usize,
        mut visit: impl FnMut(&[usize], Target<'a>),
    ) {
        let (dims, Memory { element, is_initialized, .. }) =
            (&self.dims[self.dims.len() - outer..], self.memory);
        let mut at = SmallVec::<[usize; 6]>::from_elem(0, outer);
        loop {
            let (origin, extent, steps) = self.geometry(run, &at);
            // SAFETY: the window is part of the block, which is consumed, and by invariant 3 no other has its elements.
            visit(&at, unsafe { Target::from_raw(origin, extent, steps, element, is_initialized) });
            let Some(carry) = at.iter().zip(dims).position(|(index, dim)| index + 1 < dim.extent)
            else {
                return;
            };
            at[..carry].fill(0);
            at[carry] += 1;
        }
    }

    /// Copies each element from the same place in `source`.
    pub fn copy_from(self, source: &BlockRef<'_>) {
        const TO: usize = 0;
        const FROM: usize = 1;
        let (to, from) = (self.memory, source.memory);
        assert!(to.element == from.element && (from.is_initialized || !to.is_initialized));
        assert!(
            self.dims.iter().map(|dim| dim.extent).eq(source.dims.iter().map(|dim| dim.extent))
        );
        let pair = |(to, from): (&Leaf, &Leaf)| Loop {
            extent: to.extent,
            strides: [to.stride, from.stride, 0, 0],
        };
        let loops = self.dims.iter().zip(&source.dims).map(pair).collect();
        let mut nest = Nest { start: [self.start, source.start, 0, 0], loops };
        nest.face_forwards(TO);
        nest.simplify(TO);
        let (mut cell, mut plane) = (to.element.size(), [Step::ONCE; 2]);
        if !to.is_swizzled() && !from.is_swizzled() {
            if nest.loops[0].strides[..=FROM] == [1, 1] {
                cell *= nest.loops.remove(0).extent;
            }
            // The best plane has the fastest loop of each side.
            plane = [TO, FROM].map(|side| {
                let fastest =
                    (0..nest.loops.len()).min_by_key(|&place| nest.loops[place].distance(side));
                let Loop { extent, strides } =
                    fastest.map_or(Loop::ONCE, |place| nest.loops.remove(place));
                Step { extent, to: to.bytes(strides[TO]), from: from.bytes(strides[FROM]) }
            });
            nest.loops.sort_unstable_by_key(|each| each.distance(FROM));
        }
        let is_plain = from.is_initialized && from.element.is_plain();
        walk(&nest.loops, nest.start, &mut |at| {
            // SAFETY: the cell, the plane and the other loops span the two blocks, whose borrows keep them apart.
            unsafe {
                Plane::new(from.address(at[FROM]), to.address(at[TO]), cell, plane, is_plain)
            }
            .copy();
        });
    }
}

/// Room for one block at a time, in which its first dimensions are consecutive elements.
pub struct Buffer {
    bytes: AVec<MaybeUninit<u8>, RuntimeAlign>,
    /// The block that it holds, with the invariants of a mutable one.
    held: Option<Block<()>>,
}

/// How a [`Buffer`] spaces its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    /// By one stride.
    Even,
    /// So that along no dimension do they crowd into a few sets of L1d.
    Spread,
}

impl Buffer {
    pub fn new() -> Self {
        Self { bytes: AVec::new(LINE), held: None }
    }

    /// Makes room for a block, whose elements are not valid yet.
    fn lay_out(
        &mut self,
        element: &'static ElementInfo,
        like: &[Leaf],
        run: usize,
        spacing: Spacing,
    ) -> Block<()> {
        let (size, mut dims, mut length) = (element.size(), Dims::from_slice(like), 1_usize);
        for (place, dim) in dims.iter_mut().enumerate() {
            let may_pad = place == run || (place > run && spacing == Spacing::Spread);
            if may_pad && size > 0 && length.strict_mul(size).is_multiple_of(4 * LINE) {
                length += LINE.div_ceil(size);
            }
            (dim.stride, length) = (length as isize, length.strict_mul(dim.extent));
        }
        let (bytes, align) = (length.strict_mul(size), element.align().max(LINE));
        self.held = None;
        if self.bytes.capacity() < bytes || self.bytes.alignment() < align {
            // `AVec` does not check this.
            assert!(bytes <= isize::MAX as usize - align, "cannot stage {bytes} bytes");
            self.bytes = AVec::with_capacity(align, bytes);
        }
        let memory = Memory {
            base: self.bytes.as_mut_ptr().cast(),
            scramble: None,
            element,
            is_initialized: false,
        };
        Block { memory, start: 0, dims, borrow: PhantomData }
    }

    /// Copies `source` in, with its first `run` dimensions as consecutive elements.
    pub fn gather(&mut self, source: &BlockRef<'_>, run: usize, spacing: Spacing) -> BlockMut<'_> {
        let mut block = self.lay_out(source.memory.element, &source.dims, run, spacing);
        block.lent::<&mut [u8]>().copy_from(source);
        block.memory.is_initialized = source.memory.is_initialized;
        self.held.insert(block).lent()
    }

    /// As [`gather`](Self::gather), for a block with the extents `like` of any plain values.
    pub fn room(
        &mut self,
        element: &'static ElementInfo,
        like: &[Leaf],
        run: usize,
        spacing: Spacing,
    ) -> BlockMut<'_> {
        assert!(element.is_plain());
        let old = self
            .held
            .take()
            .filter(|old| old.memory.is_initialized && old.memory.element == element);
        let mut block = self.lay_out(element, like, run, spacing);
        if !old.is_some_and(|old| old.memory.base == block.memory.base && old.dims == block.dims) {
            let length = block.dims.last().map_or(1, |dim| dim.extent * dim.stride as usize);
            // SAFETY: `lay_out` made room for this length, and zero is a value of each plain type.
            unsafe { block.memory.base.write_bytes(0, length * element.size()) }
        }
        block.memory.is_initialized = true;
        self.held.insert(block).lent()
    }

    /// What was last gathered, or written into the room.
    pub fn contents(&self) -> BlockRef<'_> {
        self.held.as_ref().expect("the buffer has been filled").lent()
    }
}
