//! A view of global memory with its layout type erased.

use super::{Block, Offsets, WriteLog};
use crate::device::{ElementType, semantics};
use crate::layout::swizzle::Scramble;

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
/// is initialised and may be read during `'a`; (2) if `writable` and there is no `log`, it may be written, and no other
/// thread touches its bytes during `'a`.
#[derive(Clone, Debug)]
pub struct GlobalView<'a> {
    base: *mut u8,
    element: ElementType,
    axes: [Offsets; 3],
    /// A swizzle, applied to each sum of offsets.
    scramble: Option<Scramble>,
    writable: bool,
    /// Whether writes add to what is there, atomically.
    pub adds: bool,
    /// Whether other cores of the launch can reach the same elements.
    pub shared: bool,
    /// Whether the cache hint asks to bypass L2.
    pub bypasses_l2: bool,
    /// Where writes wait while other cores may be running.
    log: Option<&'a WriteLog>,
}

impl GlobalView<'_> {
    /// # Safety
    /// The type's invariants must hold.
    pub(crate) unsafe fn new(
        base: *mut u8,
        element: ElementType,
        axes: [Offsets; 3],
        scramble: Option<Scramble>,
        writable: bool,
    ) -> Self {
        Self {
            base,
            element,
            axes,
            scramble,
            writable,
            adds: false,
            shared: false,
            bypasses_l2: false,
            log: None,
        }
    }

    pub(crate) fn element(&self) -> ElementType {
        self.element
    }

    pub(crate) fn extent(&self) -> [usize; 3] {
        self.axes.each_ref().map(Offsets::extent)
    }

    /// The byte address of offset 0.
    pub(crate) fn address(&self) -> usize {
        self.base.addr()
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

    /// Part of a view that has neither holes nor 4-bit elements.
    pub(crate) fn window(&self, origin: [usize; 3], extent: [usize; 3]) -> Self {
        assert!(
            (0..3).all(|axis| origin[axis] + extent[axis] <= self.axes[axis].extent())
                && self.element.bits() >= 8
        );
        // A swizzle works on whole offsets, so the base must stay under one.
        let moves = self.scramble.is_none() && !extent.contains(&0);
        let start = [0, 1, 2].map(|axis| if moves { self.axes[axis].at(origin[axis]) } else { 0 });
        let axes =
            [0, 1, 2].map(|axis| self.axes[axis].window(origin[axis], extent[axis], start[axis]));
        let base = self
            .base
            .wrapping_offset(start.iter().sum::<isize>() * self.element.unpacked_bytes() as isize);
        Self { base, axes, ..*self }
    }

    /// For a single matrix that can be read directly: a base, and offsets for the rows and the columns. Each sum of two
    /// is an element of the view.
    #[cfg(feature = "cpu")]
    pub(crate) fn tables(&self) -> Option<(*const u8, std::vec::Vec<isize>, std::vec::Vec<isize>)> {
        let [batch, rows, columns] = self
            .axes
            .each_ref()
            .map(|axis| (0..axis.extent()).map(|i| axis.at(i)).collect::<std::vec::Vec<_>>());
        let plain = self.scramble.is_none() && self.log.is_none() && batch == [0];
        (plain && !rows.contains(&Offsets::HOLE) && !columns.contains(&Offsets::HOLE)).then_some((
            self.base.cast_const(),
            rows,
            columns,
        ))
    }

    /// Visits every element of matrix `batch` once, in runs along whichever axis makes fewer.
    pub(crate) fn for_each_run(&self, batch: usize, mut visit: impl FnMut(Run)) {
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
                let at =
                    |i| if axis == 2 { [batch, line, first + i] } else { [batch, first + i, line] };
                match self.scramble {
                    None => visit(Run { offset, length, coordinate: at(0), axis }),
                    Some(scramble) => (0..length).for_each(|i| {
                        visit(Run {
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

    /// Matrix `batch`, as this core sees it.
    pub(crate) fn read(&self, batch: usize) -> Block {
        let [_, rows, columns] = self.extent();
        let mut block = Block::zeros(self.element, rows, columns);
        match self.element.bits() {
            4 => self.for_each_element(batch, |offset, index| {
                // SAFETY: the byte holds an element of the view, so (1) covers it.
                let byte = unsafe { self.base.wrapping_offset(offset >> 1).read() };
                block.values_mut::<u8>()[index] = (byte >> (4 * (offset & 1))) & 0xf;
            }),
            8 => self.gather::<u8>(batch, block.values_mut()),
            16 => self.gather::<u16>(batch, block.values_mut()),
            32 => self.gather::<u32>(batch, block.values_mut()),
            _ => self.gather::<u64>(batch, block.values_mut()),
        }
        if let Some(log) = self.log {
            log.replay_onto(self, batch, &mut block);
        }
        block
    }

    /// Overwrites matrix `batch`, or adds to it.
    pub(crate) fn write(&self, batch: usize, block: &Block) {
        let [_, rows, columns] = self.extent();
        assert!(
            self.writable && block.element == self.element && block.extent() == [rows, columns]
        );
        if let Some(log) = self.log {
            let Self { base, element, scramble, writable, adds, shared, bypasses_l2, .. } = *self;
            let direct = GlobalView {
                base,
                element,
                axes: self.axes.clone(),
                scramble,
                writable,
                adds,
                shared,
                bypasses_l2,
                log: None,
            };
            return log.push(direct, batch, block.clone());
        }
        let total = self.adds.then(|| semantics::add(&self.read(batch), block));
        let block = total.as_ref().unwrap_or(block);
        match self.element.bits() {
            4 => self.for_each_element(batch, |offset, index| {
                // SAFETY: the byte holds an element of the view, so by (2) it is ours alone.
                let byte = unsafe { &mut *self.base.wrapping_offset(offset >> 1) };
                let shift = 4 * (offset & 1);
                *byte = (*byte & !(0xf << shift)) | ((block.values::<u8>()[index] & 0xf) << shift);
            }),
            8 => self.scatter::<u8>(batch, block.values()),
            16 => self.scatter::<u16>(batch, block.values()),
            32 => self.scatter::<u32>(batch, block.values()),
            _ => self.scatter::<u64>(batch, block.values()),
        }
    }

    /// Visits the offset of each element of matrix `batch`, with its row-major index.
    pub(super) fn for_each_element(&self, batch: usize, mut visit: impl FnMut(isize, usize)) {
        self.for_each_indexed_run(batch, |run, first, step| {
            (0..run.length).for_each(|i| visit(run.offset + i as isize, first + i * step));
        });
    }

    /// Visits each run with the row-major index of its first element and the step to the next.
    fn for_each_indexed_run(&self, batch: usize, mut visit: impl FnMut(Run, usize, usize)) {
        let columns = self.axes[2].extent();
        self.for_each_run(batch, |run| {
            visit(
                run,
                run.coordinate[1] * columns + run.coordinate[2],
                if run.axis == 2 { 1 } else { columns },
            );
        });
    }

    /// `T` is an integer as wide as the element.
    fn gather<T: Copy>(&self, batch: usize, values: &mut [T]) {
        self.for_each_indexed_run(batch, |run, first, step| {
            // SAFETY: a run holds nothing but elements of the view, which (1) lets us read.
            let run = unsafe {
                core::slice::from_raw_parts(
                    self.base.cast::<T>().wrapping_offset(run.offset),
                    run.length,
                )
            };
            match step {
                1 => values[first..][..run.len()].copy_from_slice(run),
                _ => values[first..]
                    .iter_mut()
                    .step_by(step)
                    .zip(run)
                    .for_each(|(slot, &x)| *slot = x),
            }
        });
    }

    /// `T` is an integer as wide as the element, the view is writable, and it has no log.
    fn scatter<T: Copy>(&self, batch: usize, values: &[T]) {
        self.for_each_indexed_run(batch, |run, first, step| {
            // SAFETY: a run holds nothing but elements of the view, which by (2) are ours alone.
            let run = unsafe {
                core::slice::from_raw_parts_mut(
                    self.base.cast::<T>().wrapping_offset(run.offset),
                    run.length,
                )
            };
            match step {
                1 => run.copy_from_slice(&values[first..][..run.len()]),
                _ => run
                    .iter_mut()
                    .zip(values[first..].iter().step_by(step))
                    .for_each(|(slot, &x)| *slot = x),
            }
        });
    }
}

/// The output that the cores of a launch share.
#[derive(Debug)]
pub struct SharedOutput<'a>(GlobalView<'a>);

// SAFETY: the view is only reached through `lend`, whose caller rules out data races.
unsafe impl Sync for SharedOutput<'_> {}

impl<'a> SharedOutput<'a> {
    pub(crate) fn new(view: GlobalView<'a>) -> Self {
        Self(GlobalView { shared: true, ..view })
    }

    /// The view for one core.
    ///
    /// # Safety
    /// Views that are in use at the same time must all have a log.
    pub(crate) unsafe fn lend<'c>(&'c self, log: Option<&'c WriteLog>) -> GlobalView<'c> {
        GlobalView { log, ..self.0.clone() }
    }
}
