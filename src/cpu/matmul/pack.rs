//! Copies a matrix of any layout into [`Panels`], widening its elements.

use core::marker::PhantomData;

use num_traits::Zero;
use pulp::{Simd, WithSimd};

use super::kernel::pieces;
use super::panels::{Columns, Panels};
use super::real::{Real, Widen, dispatch};
use crate::cpu::mover::transpose_plane;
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
}

impl<F: Real> Panels<F> {
    /// Takes the extent and the values of `source`.
    pub(crate) fn pack<T: Widen<Wide = F>>(&mut self, source: Gather<'_, T>) {
        self.reshape(source.rows.len(), source.columns.len());
        let (storage, columns) = self.parts_mut();
        let pack = Pack { source, target: storage.as_mut_ptr(), columns };
        // Transposing costs a second copy, which only long runs pay for.
        if mean_run(source.columns) < SHORTEST_RUN && mean_run(source.rows) >= 2 * SHORTEST_RUN {
            pack.by_transposing();
        } else {
            dispatch(pack);
        }
    }

    /// As [`pack`](Self::pack), for contiguous columns that lie `pitch` apart.
    ///
    /// # Safety
    /// `origin + i + j * pitch` must be readable, for each `(i, j)` within `extent`.
    pub(super) unsafe fn pack_columns(
        &mut self,
        origin: *const F,
        extent: (usize, usize),
        pitch: isize,
    ) {
        self.reshape(extent.0, extent.1);
        let ((storage, columns), arch) = (self.parts_mut(), simd::arch());
        let width = columns.panel_width();
        for (column, wide) in pieces(extent.1, width) {
            let to = storage[columns.locate(column).0..][..extent.0 * width].as_mut_ptr();
            let from = origin.wrapping_offset(column as isize * pitch);
            // SAFETY: the caller's promise, and the slice is the whole panel.
            unsafe { transpose_plane(arch, to, width as isize, from, pitch, (extent.0, wide)) };
        }
    }
}

/// Invariant: `target` and `columns` describe writable panels with the extent of `source`.
/// It is only run by [`dispatch`].
#[derive(Clone, Copy)]
struct Pack<'a, T: Widen> {
    source: Gather<'a, T>,
    target: *mut T::Wide,
    columns: Columns,
}

/// Rows copied together: enough to pay for choosing a copy, and few enough to be prefetched.
const ROW_GROUP: usize = 8;
/// Shorter runs are copied element by element.
const SHORTEST_RUN: usize = 4;
/// Runs found at a time.
const RUN_GROUP: usize = 16;

impl<T: Widen> WithSimd for Pack<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if mean_run(self.source.columns) >= SHORTEST_RUN {
            self.copy_runs::<S>();
        } else {
            self.copy_elements();
        }
    }
}

/// The mean length of the runs of adjacent offsets near the start of a table.
#[inline(always)]
fn mean_run(offsets: &[isize]) -> usize {
    let sample = &offsets[..offsets.len().min(64)];
    sample.len() / (1 + sample.windows(2).filter(|pair| pair[1] != pair[0] + 1).count())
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
    fn copy_runs<S: Simd>(self) {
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
                        16.. => self.copy_run::<S, 16>(first_row, offsets, run),
                        8.. => self.copy_run::<S, 8>(first_row, offsets, run),
                        4.. => self.copy_run::<S, 4>(first_row, offsets, run),
                        _ => self.copy_run::<S, 1>(first_row, offsets, run),
                    }
                }
            }
        }
    }

    /// Copies a run of at least `N` columns in pieces of `N`. The last may overlap the one before.
    #[inline(always)]
    fn copy_run<S: Simd, const N: usize>(self, first_row: usize, row_offsets: &[isize], run: Run) {
        let width = self.columns.panel_width();
        let mut done = 0;
        while done < run.length {
            let start = done.min(run.length - N);
            let source = self.source.base.wrapping_offset(run.source + start as isize);
            let mut target = self.target.wrapping_add(first_row * width + run.target + start);
            for &row in row_offsets {
                let source = source.wrapping_offset(row).cast::<[T; N]>();
                // SAFETY: the piece lies within a run, whose elements are readable by the invariant
                // of `Gather`, and have adjacent places in a panel by that of `Pack`.
                unsafe { T::widen_all::<S>(&source.read(), &mut *target.cast::<[T::Wide; N]>()) };
                target = target.wrapping_add(width);
            }
            done += N;
        }
    }

    #[inline(always)]
    fn copy_elements(self) {
        let Gather { base, rows, columns, .. } = self.source;
        let width = self.columns.panel_width();
        for (panel, offsets) in columns.chunks(width).enumerate() {
            let mut target = self.target.wrapping_add(self.columns.locate(panel * width).0);
            for &row in rows {
                for (index, &column) in offsets.iter().enumerate() {
                    // SAFETY: the invariants of `Gather` and `Pack` cover each row and column.
                    unsafe { *target.add(index) = (*base.offset(row + column)).widen() };
                }
                target = target.wrapping_add(width);
            }
        }
    }

    /// Packs pieces of the source's columns into a buffer as rows, and transposes that.
    fn by_transposing(self) {
        const DEPTH: usize = 256;
        const GROUP: usize = 16;

        let Gather { rows, columns, .. } = self.source;
        let (width, arch) = (self.columns.panel_width(), simd::arch());
        let mut buffer = [T::Wide::zero(); GROUP * DEPTH];
        let (staged, group) = (buffer.as_mut_ptr(), GROUP.min(width));
        for (column, wide) in pieces(columns.len(), group) {
            for (row, deep) in pieces(rows.len(), DEPTH) {
                let (rows, columns) = (&columns[column..][..wide], &rows[row..][..deep]);
                let source = Gather { rows, columns, ..self.source };
                dispatch(Pack { source, target: staged, columns: Columns::one_panel(DEPTH) });
                let target = self.target.wrapping_add(row * width + self.columns.locate(column).0);
                // SAFETY: the buffer holds the piece. Its place lies within one panel, as `group`
                // divides their width.
                unsafe {
                    transpose_plane(
                        arch,
                        target,
                        width as isize,
                        staged,
                        DEPTH as isize,
                        (deep, wide),
                    )
                };
            }
        }
    }
}
