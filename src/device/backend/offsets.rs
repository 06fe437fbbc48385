//! One axis of a view of global memory.

use std::vec::Vec;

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
