//! One mode of a layout as a run-time value.

use core::ops::Range;
use std::boxed::Box;
use std::vec::Vec;

/// The offsets along one axis: a single stride, or several nested ones.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    extent: usize,
    /// The `(extent, stride)` of every leaf but the slowest, fastest first.
    inner: Vec<(usize, isize)>,
    outer: (usize, isize),
    /// What follows after `extent` indices, in a mode that holds two axes with padding between.
    slower: Option<Box<Axis>>,
}

impl Axis {
    /// An axis that stays at offset 0 until it is given leaves.
    pub(super) fn new(extent: usize) -> Self {
        Self { extent, inner: Vec::new(), outer: (1, 0), slower: None }
    }

    #[inline]
    pub(super) fn strided(extent: usize, stride: isize) -> Self {
        let outer = if extent > 1 { (extent, stride) } else { (1, 0) };
        Self { extent, inner: Vec::new(), outer, slower: None }
    }

    /// Starts a slower axis within the same mode.
    pub(super) fn nest(&mut self, extent: usize) {
        match &mut self.slower {
            Some(slower) => slower.nest(extent),
            None => self.slower = Some(Box::new(Self::new(extent))),
        }
    }

    /// Adds a leaf slower than the others, merging it with the last if it continues that.
    pub(super) fn push(&mut self, extent: usize, stride: isize) {
        let (last_extent, last_stride) = self.outer;
        if let Some(slower) = &mut self.slower {
            slower.push(extent, stride);
        } else if extent <= 1 || self.span() >= self.extent {
            // No index reaches this leaf's second element.
        } else if last_extent == 1 {
            self.outer = (extent, stride);
        } else if last_stride.checked_mul(last_extent as isize) == Some(stride) {
            self.outer.0 *= extent;
        } else {
            self.inner.push(core::mem::replace(&mut self.outer, (extent, stride)));
        }
    }

    /// The number of indices that the leaves cover.
    fn span(&self) -> usize {
        self.inner.iter().fold(self.outer.0, |span, leaf| span * leaf.0)
    }

    #[inline]
    pub(super) fn extent(&self) -> usize {
        self.slower.as_ref().map_or(self.extent, |slower| self.extent * slower.extent())
    }

    /// The step between neighbours, if it is constant.
    pub(super) fn stride(&self) -> Option<isize> {
        (self.inner.is_empty() && self.slower.is_none()).then_some(self.outer.1)
    }

    pub(super) fn is_contiguous(&self) -> bool {
        self.extent() <= 1 || self.stride() == Some(1)
    }

    /// Whether the fastest leaf has adjacent elements.
    pub(super) fn starts_contiguous(&self) -> bool {
        self.inner.first().unwrap_or(&self.outer).1 == 1
    }

    #[inline]
    pub(super) fn offset(&self, mut index: usize) -> isize {
        let mut offset = 0;
        if let Some(slower) = &self.slower {
            (offset, index) = (slower.offset(index / self.extent), index % self.extent);
        }
        for &(extent, stride) in &self.inner {
            offset += (index % extent) as isize * stride;
            index /= extent;
        }
        offset + index as isize * self.outer.1
    }

    /// Replaces `table` with the offsets of `indices`.
    pub(super) fn tabulate(&self, indices: Range<usize>, table: &mut Vec<isize>) {
        let (run, step) = *self.inner.first().unwrap_or(&self.outer);
        table.clear();
        if self.slower.is_some() {
            return table.extend(indices.map(|index| self.offset(index)));
        }
        if self.inner.is_empty() {
            return table.extend(indices.map(|index| index as isize * step));
        }
        while table.len() < indices.len() {
            let index = indices.start + table.len();
            let (first, length) =
                (self.offset(index), (run - index % run).min(indices.end - index));
            table.extend((0..length as isize).map(|position| first + position * step));
        }
    }

    /// This axis followed by a slower one, if together they have a single stride.
    pub(super) fn joined(&self, slower: &Self) -> Option<Self> {
        let (stride, next) = (self.stride()?, slower.stride()?);
        let extent = self.extent.checked_mul(slower.extent)?;
        let stride = if self.extent == 1 { next } else { stride };
        (stride.checked_mul(self.extent as isize) == Some(next))
            .then(|| Self::strided(extent, stride))
    }
}
