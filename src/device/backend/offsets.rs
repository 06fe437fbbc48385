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

    /// A single index, at offset 0.
    pub const POINT: Self = Self::Strided { extent: 1, stride: 0 };

    /// The first `extent` indices of a mode with these `(extent, stride)` leaves, fastest first. There are none if that
    /// takes a table longer than `longest`.
    pub(crate) fn of_leaves(
        extent: usize,
        leaves: impl Iterator<Item = (usize, isize)> + Clone,
        longest: usize,
    ) -> Option<Self> {
        let (mut covered, mut step, mut even) = (1_usize, 0, true);
        for (count, stride) in leaves.clone().filter(|&(count, _)| count > 1) {
            if covered == 1 {
                step = stride;
            }
            even &= covered >= extent || step.checked_mul(covered as isize) == Some(stride);
            covered = covered.saturating_mul(count);
        }
        if even {
            return Some(Self::Strided { extent, stride: step });
        }
        let offset = |index| {
            leaves
                .clone()
                .fold((0, index), |(sum, rest), (count, stride)| {
                    (sum + (rest % count) as isize * stride, rest / count)
                })
                .0
        };
        (extent <= longest).then(|| Self::Table((0..extent).map(offset).collect()))
    }

    /// The table, or the stride that gives it.
    pub(crate) fn of_table(table: Vec<isize>) -> Self {
        let stride = table.get(1).copied().unwrap_or(0);
        let even = stride != Self::HOLE
            && (0..).zip(&table).all(|(index, &offset)| stride.checked_mul(index) == Some(offset));
        if even { Self::Strided { extent: table.len(), stride } } else { Self::Table(table) }
    }

    /// The offsets of `extent` indices from `first` on, less `origin`.
    pub(super) fn window(&self, first: usize, extent: usize, origin: isize) -> Self {
        match *self {
            Self::Strided { stride, .. } if origin == self.at(first) => {
                Self::Strided { extent, stride }
            }
            _ => Self::of_table(
                (first..first + extent).map(|index| self.at(index) - origin).collect(),
            ),
        }
    }

    pub(crate) fn extent(&self) -> usize {
        match self {
            Self::Strided { extent, .. } => *extent,
            Self::Table(table) => table.len(),
        }
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> isize {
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
