//! Where the elements of a global operand lie, as a copy engine sees them.

use core::array;

use super::offsets::Offsets;
use crate::isa::{Arrangement, ElementType, Elements, GlobalView};
use crate::layout::swizzle::Scramble;

/// The storage order of a global operand, as far as a copy engine can follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    Nd,
    Dn,
    Nz,
    Zn,
    /// Any other: the copy goes run by run.
    Gather,
}

/// Elements that are adjacent in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    /// The offset of the first, in elements from [`Placement::address`].
    pub(super) offset: isize,
    pub(super) length: usize,
    /// The `[batch, row, column]` of the first.
    pub(super) coordinate: [usize; 3],
    /// The axis along which the others follow: 1 or 2.
    pub(super) axis: usize,
}

/// The offsets of `[batch, row, column]` elements of global memory.
#[derive(Debug)]
pub(crate) struct Placement {
    /// The byte address of offset 0.
    pub(super) address: usize,
    pub(super) element: ElementType,
    /// The offset of the first element, as far as the address does not account for it.
    first: isize,
    axes: [Offsets; 3],
    /// A swizzle, applied to each sum of offsets.
    scramble: Option<Scramble>,
}

impl Placement {
    /// The view is not empty.
    pub(crate) fn of(view: &GlobalView<'_>) -> Self {
        let mut found = None;
        view.with_slab(&mut |slab| {
            found = Some((
                slab.placement(),
                array::from_fn::<_, 4, _>(|dimension| Offsets::along(&slab, dimension)),
            ));
        });
        let ((mut address, sum, scramble), axes) = found.expect("a view lends its box");
        let mut first = sum + axes.iter().map(|(first, _)| first).sum::<isize>();
        if let Elements::Packed(_, _, nibbles) = view.elements {
            address = nibbles.address();
        } else if scramble.is_none() {
            address = address.wrapping_add_signed(
                core::mem::take(&mut first) * (view.element.bits() / 8) as isize,
            );
        }
        let axes = arranged(axes.map(|(_, axis)| axis), view.arrangement, view.element.c0());
        Self { address, element: view.element, first, axes, scramble }
    }

    pub(super) fn extent(&self) -> [usize; 3] {
        self.axes.each_ref().map(Offsets::extent)
    }

    /// The strides of the three axes, in elements, if strides describe the view.
    pub(crate) fn strides(&self) -> Option<[isize; 3]> {
        let stride = |axis: &Offsets| {
            if let Offsets::Strided { stride, .. } = *axis { Some(stride) } else { None }
        };
        Some([stride(&self.axes[0])?, stride(&self.axes[1])?, stride(&self.axes[2])?])
            .filter(|_| self.scramble.is_none())
    }

    pub(crate) fn pattern(&self) -> Pattern {
        let ([_, rows, columns], c0) = (&self.axes, self.element.c0());
        if self.scramble.is_some() {
            Pattern::Gather
        } else if columns.steps_by(1) && rows.ascends_evenly() {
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
    pub(super) fn for_each_run(&self, batch: usize, mut visit: impl FnMut(Stretch)) {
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
                let offset = self.first + batches.at(batch) + lines.at(line) + along.at(first);
                let at =
                    |i| if axis == 2 { [batch, line, first + i] } else { [batch, first + i, line] };
                match self.scramble {
                    None => visit(Stretch { offset, length, coordinate: at(0), axis }),
                    Some(scramble) => (0..length).for_each(|i| {
                        visit(Stretch {
                            offset: scramble.apply(offset + i as isize),
                            length: 1,
                            coordinate: at(i),
                            axis,
                        });
                    }),
                }
            }
        }
    }
}

fn arranged(
    [outer, second, down, across]: [Offsets; 4],
    arrangement: Arrangement,
    c0: usize,
) -> [Offsets; 3] {
    let (point, width) = (Offsets::Strided { extent: 1, stride: 0 }, across.extent());
    let (pixels, pixel) =
        (down.extent() * width, |index: usize| down.at(index / width) + across.at(index % width));
    match arrangement {
        Arrangement::Matrices => [second, down, across],
        Arrangement::Pixels => [point, Offsets::of_table((0..pixels).map(pixel).collect()), second],
        Arrangement::Filters { first, count } => {
            let offset = |row: usize| match row / c0 / pixels * c0 + row % c0 {
                channel if channel < second.extent() => {
                    second.at(channel) + pixel(row / c0 % pixels)
                }
                _ => Offsets::HOLE,
            };
            [point, Offsets::of_table((first..first + count).map(offset).collect()), outer]
        }
    }
}
