//! One `extent:stride` pair, trees of them, and the checked arithmetic on both.

use alloc::vec::Vec;

use super::basis::Basis;
use super::tree::{Outcome, Tree};
use crate::layout::Refusal;
use crate::layout::measure::Measure;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Leaf {
    /// Never negative.
    pub extent: isize,
    pub stride: isize,
    /// Plain, except inside a [`DynBasisLayout`](super::DynBasisLayout).
    pub basis: Basis,
}

/// A layout or a part of one. Methods that return no `Outcome` expect it to pass [`Mode::check`].
pub(super) type Mode = Tree<Leaf>;

impl Leaf {
    /// The layout of a single element.
    pub(super) const POINT: Self = Self::new(1, 0);

    pub(super) const fn new(extent: isize, stride: isize) -> Self {
        Self { extent, stride, basis: Basis::PLAIN }
    }

    /// A leaf along the same basis.
    pub(super) const fn with(self, extent: isize, stride: isize) -> Self {
        Self { extent, stride, ..self }
    }

    /// The stride that a leaf needs to continue this one.
    pub(super) fn end(self) -> Outcome<isize> {
        multiply(self.extent, self.stride)
    }

    /// The offset of the last index.
    pub(super) fn reach(self) -> isize {
        (self.extent - 1).max(0) * self.stride
    }
}

impl Mode {
    /// One leaf stays bare, and none at all is `1:0`.
    pub(super) fn bare_or_flat(leaves: Vec<Leaf>) -> Self {
        match leaves[..] {
            [] => Self::Leaf(Leaf::POINT),
            [only] => Self::Leaf(only),
            _ => Self::flat(leaves),
        }
    }

    /// Refuses a tree if the size or the span of any selection of its leaves overflows.
    pub(super) fn check(&self) -> Outcome<()> {
        let mut measure = Measure::POINT;
        for Leaf { extent, stride, .. } in self.leaves() {
            // Each stride must have a magnitude, even one that is never stepped along.
            multiply(stride, -1)?;
            measure = measure.with(extent.unsigned_abs(), stride)?;
        }
        Ok(())
    }

    pub(super) fn size(&self) -> isize {
        let mut size = 1;
        self.for_each(&mut |leaf| size *= leaf.extent);
        size
    }

    /// The lowest and the highest offset of a tree that is not empty.
    pub(super) fn bounds(&self) -> (isize, isize) {
        let (mut lowest, mut highest) = (0, 0);
        self.for_each(&mut |leaf| {
            lowest += leaf.reach().min(0);
            highest += leaf.reach().max(0);
        });
        (lowest, highest)
    }

    pub(super) fn cosize(&self) -> isize {
        let (lowest, highest) = self.bounds();
        if self.size() == 0 { 0 } else { highest - lowest + 1 }
    }

    /// `index`, if it is below the size.
    pub(super) fn index(&self, index: i128) -> Outcome<isize> {
        let size = self.size();
        let inside = isize::try_from(index).ok().filter(|index| (0..size).contains(index));
        inside.ok_or(Refusal::OutOfRange { index, extent: size.unsigned_abs() })
    }

    /// The offset of an index below the size.
    pub(super) fn offset(&self, mut index: isize) -> isize {
        let mut offset = 0;
        self.for_each(&mut |leaf| {
            offset += index % leaf.extent * leaf.stride;
            index /= leaf.extent;
        });
        offset
    }

    /// The same shape with the strides of column-major order, counted from `first`.
    pub(super) fn compact(&self, first: &mut isize) -> Self {
        self.map(|&Leaf { extent, .. }| {
            let stride = if extent == 1 { 0 } else { *first };
            *first *= extent;
            Leaf::new(extent, stride)
        })
    }

    /// The given shape with all strides 0.
    pub(super) fn of_shape(shape: &Tree<i128>) -> Outcome<Self> {
        let mode = shape.try_map(|&value| Ok(Leaf::new(extent(value)?, 0)))?;
        mode.check()?;
        Ok(mode)
    }
}

pub(super) fn multiply(left: isize, right: isize) -> Outcome<isize> {
    left.checked_mul(right).ok_or(Refusal::Overflow { left: left as i128, right: right as i128 })
}

pub(super) fn add(left: isize, right: isize) -> Outcome<isize> {
    left.checked_add(right).ok_or(Refusal::Overflow { left: left as i128, right: right as i128 })
}

/// `value / divisor` rounded away from zero, for a positive divisor.
pub(super) fn divide_up(value: isize, divisor: isize) -> isize {
    value / divisor + (value % divisor).signum()
}

pub(super) fn divide_exactly(value: isize, divisor: isize) -> Outcome<isize> {
    let exact = value.checked_rem(divisor) == Some(0);
    exact.then(|| value / divisor).ok_or(Refusal::NotDivisible { value, divisor })
}

pub(super) fn narrow(value: i128) -> Outcome<isize> {
    isize::try_from(value).map_err(|_| Refusal::Overflow { left: value, right: 1 })
}

pub(super) fn extent(value: i128) -> Outcome<isize> {
    match narrow(value)? {
        extent @ ..0 => Err(Refusal::NegativeExtent { extent }),
        extent => Ok(extent),
    }
}

pub(super) fn positive(value: usize) -> Outcome<isize> {
    match narrow(value as i128)? {
        0 => Err(Refusal::NotPositive { value: 0 }),
        value => Ok(value),
    }
}
