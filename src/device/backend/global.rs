//! A view of global memory with its layout type erased.

use core::marker::PhantomData;
use std::vec::Vec;

use crate::device::ElementType;

/// The offset, in elements, of each index along one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Offsets {
    Strided {
        extent: usize,
        stride: isize,
    },
    /// Offsets that no stride describes. An entry of [`Offsets::HOLE`] has no memory and reads as zero.
    Table(Vec<isize>),
}

impl Offsets {
    pub const HOLE: isize = isize::MIN;

    pub fn extent(&self) -> usize {
        match self {
            Self::Strided { extent, .. } => *extent,
            Self::Table(table) => table.len(),
        }
    }

    #[inline]
    pub fn at(&self, index: usize) -> isize {
        match self {
            Self::Strided { stride, .. } => index as isize * stride,
            Self::Table(table) => table[index],
        }
    }

    /// Whether consecutive indices are `step` elements apart.
    fn steps_by(&self, step: usize) -> bool {
        matches!(*self, Self::Strided { extent, stride } if extent <= 1 || stride == step as isize)
    }

    fn ascends_evenly(&self) -> bool {
        matches!(*self, Self::Strided { extent, stride } if extent <= 1 || stride > 0)
    }

    /// The maximal stretches of adjacent elements, as (first index, length).
    fn stretches(&self) -> Vec<(usize, usize)> {
        if self.steps_by(1) {
            return std::vec![(0, self.extent())];
        }
        let mut stretches: Vec<(usize, usize)> = Vec::new();
        for index in (0..self.extent()).filter(|&index| self.at(index) != Self::HOLE) {
            match stretches.last_mut() {
                Some((first, length))
                    if *first + *length == index
                        && self.at(*first) + *length as isize == self.at(index) =>
                {
                    *length += 1
                }
                _ => stretches.push((index, 1)),
            }
        }
        stretches
    }

    /// Whether the axis is cut into evenly spaced strips of `width` adjacent elements.
    fn is_strips_of(&self, width: usize) -> bool {
        let Self::Table(table) = self else { return false };
        let Some(&pitch) = table.get(width).filter(|&&pitch| pitch > 0) else { return false };
        table.iter().enumerate().all(|(i, &offset)| {
            offset == ((i / width) as isize).wrapping_mul(pitch) + (i % width) as isize
        })
    }
}

/// The storage order of a global operand, as far as a copy engine can follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Nd,
    Dn,
    Nz,
    Zn,
    /// Any other: the copy goes run by run.
    Gather,
}

/// Elements that are adjacent in memory.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The offset of the first, in elements from [`GlobalView::address`].
    pub offset: isize,
    pub length: usize,
    /// The `[batch, row, column]` of the first.
    pub coordinate: [usize; 3],
    /// The axis along which the others follow: 1 or 2.
    pub axis: usize,
}

/// `[batch, row, column]` elements of global memory.
///
/// Invariants, for every coordinate whose offsets hold no hole: (1) the element at the sum of its offsets from `base`
/// is initialised and may be read during `'a`; (2) if `writable`, no other thread touches it during `'a`.
#[derive(Debug)]
pub struct GlobalView<'a> {
    base: *mut u8,
    element: ElementType,
    axes: [Offsets; 3],
    writable: bool,
    /// Whether writes add to what is there, atomically.
    pub adds: bool,
    /// Whether other cores of the launch can reach the same elements.
    pub shared: bool,
    /// Whether the cache hint asks to bypass L2.
    pub bypasses_l2: bool,
    borrow: PhantomData<&'a ()>,
}

impl GlobalView<'_> {
    /// # Safety
    /// The type's invariants must hold.
    pub unsafe fn new(
        base: *mut u8,
        element: ElementType,
        axes: [Offsets; 3],
        writable: bool,
    ) -> Self {
        Self {
            base,
            element,
            axes,
            writable,
            adds: false,
            shared: false,
            bypasses_l2: false,
            borrow: PhantomData,
        }
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn extent(&self) -> [usize; 3] {
        self.axes.each_ref().map(Offsets::extent)
    }

    /// The byte address of offset 0.
    pub fn address(&self) -> usize {
        self.base.addr()
    }

    /// The strides of the three axes, in elements, if strides describe the view.
    pub fn strides(&self) -> Option<[isize; 3]> {
        let stride = |axis: &Offsets| {
            if let Offsets::Strided { stride, .. } = *axis { Some(stride) } else { None }
        };
        Some([stride(&self.axes[0])?, stride(&self.axes[1])?, stride(&self.axes[2])?])
    }

    pub fn pattern(&self) -> Pattern {
        let ([_, rows, columns], c0) = (&self.axes, self.element.c0());
        if columns.steps_by(1) && rows.ascends_evenly() {
            Pattern::Nd
        } else if rows.steps_by(1) && columns.ascends_evenly() {
            Pattern::Dn
        } else if rows.steps_by(c0) && columns.is_strips_of(c0) {
            Pattern::Nz
        } else if columns.steps_by(c0) && rows.is_strips_of(c0) {
            Pattern::Zn
        } else {
            Pattern::Gather
        }
    }

    /// Visits every element of matrix `batch` once, in runs along whichever axis makes fewer.
    pub fn for_each_run(&self, batch: usize, mut visit: impl FnMut(Run)) {
        let [batches, rows, columns] = &self.axes;
        assert!(batch < batches.extent(), "batch {batch} of {}", batches.extent());
        let (down, across) = (rows.stretches(), columns.stretches());
        let (axis, along, stretches, lines) =
            if across.len() * rows.extent() <= down.len() * columns.extent() {
                (2, columns, across, rows)
            } else {
                (1, rows, down, columns)
            };
        for line in (0..lines.extent()).filter(|&line| lines.at(line) != Offsets::HOLE) {
            for &(first, length) in &stretches {
                let offset = batches.at(batch) + lines.at(line) + along.at(first);
                let coordinate =
                    if axis == 2 { [batch, line, first] } else { [batch, first, line] };
                visit(Run { offset, length, coordinate, axis });
            }
        }
    }
}
