//! Copies a matrix of any layout into [`Panels`], widening its elements.

use core::marker::PhantomData;

use pulp::{Simd, WithSimd};

use super::panels::{Columns, Panels};
use super::real::{Real, Widen};
use crate::cpu::simd;

/// A matrix given by a table of offsets for each axis.
///
/// Invariant: `base + rows[i] + columns[j]` is readable for `'a`, for every `i` and `j`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gather<'a, T> {
    base: *const T,
    rows: &'a [isize],
    columns: &'a [isize],
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Gather<'a, T> {
    /// # Safety
    /// The type's invariant must hold.
    pub(crate) unsafe fn new(base: *const T, rows: &'a [isize], columns: &'a [isize]) -> Self {
        Self { base, rows, columns, borrow: PhantomData }
    }

    /// # Panics
    /// If an offset is negative, or a sum of two lies outside `data`.
    pub(crate) fn of_slice(data: &'a [T], rows: &'a [isize], columns: &'a [isize]) -> Self {
        let furthest = |offsets: &[isize]| offsets.iter().map(|&offset| offset as usize).max();
        if let (Some(row), Some(column)) = (furthest(rows), furthest(columns)) {
            assert!(row.saturating_add(column) < data.len());
        }
        // SAFETY: every sum was just shown to index `data`.
        unsafe { Self::new(data.as_ptr(), rows, columns) }
    }
}

impl<F: Real> Panels<F> {
    /// Takes the extent and the values of `source`.
    pub(crate) fn pack<T: Widen<Wide = F>>(&mut self, source: Gather<'_, T>) {
        self.reshape(source.rows.len(), source.columns.len());
        let (storage, columns) = self.parts_mut();
        simd::arch().dispatch(Pack { source, target: storage.as_mut_ptr(), columns });
    }
}

/// Invariant: `target` and `columns` describe writable panels with the extent of `source`.
#[derive(Clone, Copy)]
struct Pack<'a, T: Widen> {
    source: Gather<'a, T>,
    target: *mut T::Wide,
    columns: Columns,
}

/// Rows copied together: enough to pay for choosing a copy, and few enough to be prefetched.
const ROW_GROUP: usize = 8;
/// Runs found at a time.
const RUN_GROUP: usize = 64;

impl<T: Widen> WithSimd for Pack<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Gather { rows, columns, .. } = self.source;
        if has_long_runs(columns) {
            self.copy_runs();
        } else if has_long_runs(rows) {
            self.copy_columns();
        } else {
            self.copy_elements(0..rows.len(), 0..columns.len());
        }
    }
}

/// Whether runs of adjacent offsets are at least four long, on average.
#[inline(always)]
fn has_long_runs(offsets: &[isize]) -> bool {
    let sample = &offsets[..offsets.len().min(64)];
    let breaks = sample.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
    sample.len() >= 4 * (breaks + 1)
}

/// The number of adjacent offsets at the start of a table that is not empty.
#[inline(always)]
fn run_length(offsets: &[isize]) -> usize {
    let mut length = 1;
    while length < offsets.len() && offsets[length] == offsets[0] + length as isize {
        length += 1;
    }
    length
}

/// Columns that are adjacent both in the source and in a panel.
#[derive(Clone, Copy, Default)]
struct Run {
    source: isize,
    target: usize,
    length: usize,
}

impl<T: Widen> Pack<'_, T> {
    #[inline(always)]
    fn copy_runs(self) {
        let Gather { rows, columns, .. } = self.source;
        let mut runs = [Run::default(); RUN_GROUP];
        let mut column = 0;
        while column < columns.len() {
            let mut count = 0;
            while count < RUN_GROUP && column < columns.len() {
                let (target, room) = self.columns.locate(column);
                let length = run_length(&columns[column..columns.len().min(column + room)]);
                runs[count] = Run { source: columns[column], target, length };
                (count, column) = (count + 1, column + length);
            }
            for (group, offsets) in rows.chunks(ROW_GROUP).enumerate() {
                for &run in &runs[..count] {
                    let first_row = group * ROW_GROUP;
                    match run.length {
                        16.. => self.copy_run::<16>(first_row, offsets, run),
                        8.. => self.copy_run::<8>(first_row, offsets, run),
                        4.. => self.copy_run::<4>(first_row, offsets, run),
                        _ => self.copy_run::<1>(first_row, offsets, run),
                    }
                }
            }
        }
    }

    /// Copies a run of at least `N` columns in pieces of `N`. The last may overlap the one before.
    #[inline(always)]
    fn copy_run<const N: usize>(self, first_row: usize, row_offsets: &[isize], run: Run) {
        let width = self.columns.panel_width();
        let mut done = 0;
        while done < run.length {
            let start = done.min(run.length - N);
            let source = self.source.base.wrapping_offset(run.source + start as isize);
            let mut target = self.target.wrapping_add(first_row * width + run.target + start);
            for &row in row_offsets {
                // SAFETY: the piece lies within a run, whose elements are readable by the invariant
                // of `Gather`, and have adjacent places in a panel by that of `Pack`.
                unsafe {
                    target.cast::<[T::Wide; N]>().write(read_wide(source.wrapping_offset(row)))
                };
                target = target.wrapping_add(width);
            }
            done += N;
        }
    }

    /// Follows the source down its columns, a few at a time.
    #[inline(always)]
    fn copy_columns(self) {
        let (rows, columns) = (self.source.rows.len(), self.source.columns.len());
        for column in (0..columns).step_by(8) {
            self.copy_elements(0..rows, column..columns.min(column + 8));
        }
    }

    #[inline(always)]
    fn copy_elements(self, rows: core::ops::Range<usize>, columns: core::ops::Range<usize>) {
        let mut column = columns.start;
        while column < columns.end {
            let (first, room) = self.columns.locate(column);
            let offsets = &self.source.columns[column..columns.end.min(column + room)];
            for row in rows.clone() {
                let source = self.source.base.wrapping_offset(self.source.rows[row]);
                let target = self.target.wrapping_add(row * self.columns.panel_width() + first);
                for (index, &offset) in offsets.iter().enumerate() {
                    // SAFETY: both tables were indexed with checks, so the invariants of `Gather`
                    // and `Pack` cover this element.
                    unsafe { *target.add(index) = (*source.wrapping_offset(offset)).widen() };
                }
            }
            column += offsets.len();
        }
    }
}

/// # Safety
/// `N` adjacent elements must be readable at `source`.
#[inline(always)]
pub(super) unsafe fn read_wide<T: Widen, const N: usize>(source: *const T) -> [T::Wide; N] {
    // SAFETY: the caller's promise.
    let narrow = unsafe { source.cast::<[T; N]>().read() };
    let mut wide = [bytemuck::Zeroable::zeroed(); N];
    let mut index = 0;
    while index < N {
        wide[index] = narrow[index].widen();
        index += 1;
    }
    wide
}
