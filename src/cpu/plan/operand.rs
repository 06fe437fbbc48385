//! One tensor as the planner sees it: its layout and its element type are erased.

use core::any::TypeId;

use half::{bf16, f16};
use smallvec::SmallVec;

use crate::erased::{Axis, Leaf, Shape};
use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::layout::swizzle::Scramble;

/// Where an operand's elements are, and what has to be known to move them.
#[derive(Clone, Copy)]
pub struct Memory {
    base: *mut u8,
    scramble: Option<Scramble>,
    pub size: usize,
    pub align: usize,
    /// Whether an element is known to hold neither padding nor pointers, and so to survive a trip
    /// through an integer vector.
    pub is_plain: bool,
}

// SAFETY: it only computes addresses. Whoever accesses them answers for the threads involved.
unsafe impl Sync for Memory {}

impl Memory {
    /// Stands in for an operand that an operation does not have.
    pub const NONE: Self = Self {
        base: core::ptr::dangling_mut(),
        scramble: None,
        size: 0,
        align: 1,
        is_plain: false,
    };

    /// Elements of `T`, with offset 0 at `base`.
    #[inline]
    pub fn at<T: 'static>(base: *const T) -> Self {
        macro_rules! is_one_of {
            ($($type:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$type>())||* };
        }
        let is_plain = is_one_of!(f64, f32, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64)
            || is_one_of!(isize, usize, bool, char);
        let (size, align) = (size_of::<T>(), align_of::<T>());
        Self { base: base.cast_mut().cast(), scramble: None, size, align, is_plain }
    }

    /// Elements of the same type at `base`, unswizzled.
    pub fn moved_to(&self, base: *mut u8) -> Self {
        Self { base, scramble: None, ..*self }
    }

    pub fn is_swizzled(&self) -> bool {
        self.scramble.is_some()
    }

    /// The address of the element whose leaves add up to `offset`.
    #[inline]
    pub fn address(&self, offset: isize) -> *mut u8 {
        let offset = self.scramble.map_or(offset, |scramble| scramble.apply(offset));
        self.base.wrapping_offset(offset.wrapping_mul(self.size as isize))
    }
}

pub struct Operand {
    pub memory: Memory,
    pub shape: Shape,
    /// In the order of their modes.
    axes: SmallVec<[Axis; 3]>,
}

impl Operand {
    /// The elements at the offsets of `layout` from `base`.
    #[inline]
    pub fn new<T: 'static>(base: *const T, layout: &impl Mapping) -> Self {
        let memory = Memory { scramble: layout.scramble(), ..Memory::at(base) };
        let mut operand = Self { memory, shape: Shape::new(), axes: SmallVec::new() };
        layout.for_each_part(|part| operand.push(part));
        operand
    }

    fn push(&mut self, part: Part) {
        match part {
            Part::Axis { mode, extent } => {
                self.shape.resize(mode + 1, 1);
                self.shape[mode] = self.shape[mode].saturating_mul(extent);
                self.axes.push(Axis { mode, extent, leaves: SmallVec::new() });
            }
            Part::Leaf { extent, stride } => {
                self.axes
                    .last_mut()
                    .expect("an axis precedes its leaves")
                    .push(Leaf { extent, stride });
            }
        }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, &extent| extent.saturating_mul(size))
    }

    pub fn bytes(&self) -> usize {
        self.size().saturating_mul(self.memory.size)
    }

    /// The axes of a mode, or none if its size is 1 and so it broadcasts.
    pub fn axes(&self, mode: usize) -> &[Axis] {
        if self.shape[mode] == 1 {
            return &[];
        }
        let before = |mode: usize| self.axes.iter().take_while(|axis| axis.mode < mode).count();
        &self.axes[before(mode)..before(mode + 1)]
    }

    /// As [`axes`](Self::axes), counting modes from the last, as broadcasting lines them up.
    pub fn broadcast_axes(&self, from_end: usize) -> &[Axis] {
        self.shape.len().checked_sub(from_end + 1).map_or(&[], |mode| self.axes(mode))
    }
}
