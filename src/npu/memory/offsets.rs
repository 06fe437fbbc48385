//! One axis of a view of global memory.

use std::vec::Vec;

use crate::erased::{Run, SlabRef};

/// The offset, in elements, of each index along one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Offsets {
    Strided {
        extent: usize,
        stride: isize,
    },
    /// Offsets that no stride describes. An entry of [`Offsets::HOLE`] has no memory and reads as zero.
    Table(Vec<isize>),
}

impl Offsets {
    pub(super) const HOLE: isize = isize::MIN;

    /// Along one dimension of a box, from its first index, whose own offset is returned too.
    pub(super) fn along(slab: &SlabRef<'_, 4>, dimension: usize) -> (isize, Self) {
        let (extent, Run { offset: first, stride, length }) =
            (slab.extent()[dimension], slab.run(dimension, 0));
        let table = || (0..extent).map(|index| slab.run(dimension, index).offset - first).collect();
        (
            first,
            if length == extent {
                Self::Strided { extent, stride }
            } else {
                Self::of_table(table())
            },
        )
    }

    /// The table, or the stride that gives it.
    pub(super) fn of_table(table: Vec<isize>) -> Self {
        let stride = table.get(1).copied().unwrap_or(0);
        let even = stride != Self::HOLE
            && (0..).zip(&table).all(|(index, &offset)| stride.checked_mul(index) == Some(offset));
        if even { Self::Strided { extent: table.len(), stride } } else { Self::Table(table) }
    }

    pub(super) fn extent(&self) -> usize {
        match self {
            Self::Strided { extent, .. } => *extent,
            Self::Table(table) => table.len(),
        }
    }

    #[inline]
    pub(super) fn at(&self, index: usize) -> isize {
        match self {
            Self::Strided { stride, .. } => index as isize * stride,
            Self::Table(table) => table[index],
        }
    }

    /// Whether consecutive indices are `step` elements apart.
    pub(super) fn steps_by(&self, step: usize) -> bool {
        matches!(*self, Self::Strided { extent, stride } if extent <= 1 || stride == step as isize)
    }

    pub(super) fn ascends_evenly(&self) -> bool {
        matches!(*self, Self::Strided { extent, stride } if extent <= 1 || stride > 0)
    }

    /// The maximal stretches of adjacent elements, as (first index, length).
    pub(super) fn stretches(&self) -> Vec<(usize, usize)> {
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
    pub(super) fn is_strips_of(&self, width: usize) -> bool {
        let Self::Table(table) = self else { return false };
        let Some(&pitch) = table.get(width).filter(|&&pitch| pitch > 0) else { return false };
        table.iter().enumerate().all(|(i, &offset)| {
            offset == ((i / width) as isize).wrapping_mul(pitch) + (i % width) as isize
        })
    }
}
