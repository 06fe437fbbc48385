//! Walks over a mapping, with the leftmost index running fastest.

use super::{CoordinateOf, Mapping, mapping::Part};
use core::{iter::FusedIterator, mem, ops::Range};

/// The iterator of [`Mapping::coordinates`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Coordinates<L: Mapping> {
    mapping: L,
    indices: Range<usize>,
    /// The coordinate of `indices.start`.
    front: CoordinateOf<L>,
}

impl<L: Mapping> Coordinates<L> {
    #[inline(always)]
    pub(super) fn new(mapping: L) -> Self {
        Self { indices: 0..mapping.size(), front: mapping.coordinate_at(0), mapping }
    }
}

impl<L: Mapping> Iterator for Coordinates<L> {
    type Item = CoordinateOf<L>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let following = self.mapping.coordinate_after(&self.front, self.indices.next()?);
        Some(mem::replace(&mut self.front, following))
    }
    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let index = self.indices.nth(skipped)?;
        self.front = self.mapping.coordinate_at(index + 1);
        Some(self.mapping.coordinate_at(index))
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<L: Mapping> DoubleEndedIterator for Coordinates<L> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.indices.next_back().map(|index| self.mapping.coordinate_at(index))
    }
}

impl<L: Mapping> ExactSizeIterator for Coordinates<L> {}
impl<L: Mapping> FusedIterator for Coordinates<L> {}

/// The offset of each flat index, once. It steps along the fastest leaf, and divides only between such runs.
#[derive(Clone, Debug)]
pub struct Offsets<L> {
    mapping: L,
    /// The flat indices after the current run.
    later: Range<usize>,
    fastest: Fastest,
    left_in_run: usize,
    sum: isize,
}

/// The first leaf that moves, and the extent of its axis.
#[derive(Clone, Copy, Debug)]
struct Fastest {
    axis_extent: usize,
    extent: usize,
    stride: isize,
}

impl<L: Mapping> Offsets<L> {
    #[inline(always)]
    pub fn new(mapping: L) -> Self {
        let (mut fastest, mut axis_extent) = (None, 1);
        mapping.for_each_part(|part| match part {
            Part::Axis { extent, .. } => axis_extent = extent,
            Part::Leaf { extent, stride } if extent > 1 && axis_extent > 1 && fastest.is_none() => {
                fastest = Some(Fastest { axis_extent, extent, stride });
            }
            Part::Leaf { .. } => {}
        });
        let fastest = fastest.unwrap_or(Fastest { axis_extent: 1, extent: 1, stride: 0 });
        Self { later: 0..mapping.size(), mapping, fastest, left_in_run: 0, sum: 0 }
    }

    #[inline(always)]
    fn start_run(&mut self) -> Option<()> {
        let Fastest { axis_extent, extent, .. } = self.fastest;
        let index = self.later.clone().next()?;
        self.left_in_run = if extent == axis_extent {
            extent
        } else {
            extent.min(axis_extent - index % axis_extent)
        };
        self.later.start += self.left_in_run;
        self.sum = self.mapping.sum_at_index(index);
        Some(())
    }

    #[inline(always)]
    fn step(&mut self) -> isize {
        let offset = self.mapping.offset_of_sum(self.sum);
        self.sum = self.sum.wrapping_add(self.fastest.stride);
        offset
    }
}

impl<L: Mapping> Iterator for Offsets<L> {
    type Item = isize;

    #[inline(always)]
    fn next(&mut self) -> Option<isize> {
        if self.left_in_run == 0 {
            self.start_run()?;
        }
        self.left_in_run -= 1;
        Some(self.step())
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.later.len() + self.left_in_run;
        (left, Some(left))
    }

    /// Two nested loops, of which the inner one vectorises.
    #[inline(always)]
    fn fold<Total, Add: FnMut(Total, isize) -> Total>(
        mut self,
        mut total: Total,
        mut add: Add,
    ) -> Total {
        loop {
            for _ in 0..self.left_in_run {
                total = add(total, self.step());
            }
            if self.start_run().is_none() {
                return total;
            }
        }
    }
}
