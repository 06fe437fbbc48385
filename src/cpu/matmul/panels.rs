//! The packed form of a matrix, and borrowed blocks of it.

use core::marker::PhantomData;
use std::vec::Vec;

use super::kernel;
use super::real::{MOST_LANES, Real};
use crate::cpu::scratch::LINE;

/// A growable buffer that starts on a cache line. It keeps stale values rather than clear them.
#[derive(Debug, Default)]
pub(super) struct Aligned<T>(Vec<T>);

impl<T: Copy + Default> Aligned<T> {
    fn start(&self) -> usize {
        (self.0.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>()).min(self.0.len())
    }

    /// Makes the buffer at least `length` long.
    pub(super) fn grow(&mut self, length: usize) {
        let padded = length.strict_add(LINE / size_of::<T>());
        if self.0.len() < padded {
            self.0 = std::vec![T::default(); padded];
        }
    }

    pub(super) fn as_slice(&self) -> &[T] {
        &self.0[self.start()..]
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [T] {
        let start = self.start();
        &mut self.0[start..]
    }
}

/// Where the columns of a matrix lie: in panels of `1 << shift` adjacent ones, `pitch` apart.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Columns {
    shift: u32,
    pitch: usize,
}

impl Columns {
    /// For at most `width` columns, which is a power of two.
    pub(super) const fn one_panel(width: usize) -> Self {
        Self { shift: width.ilog2(), pitch: 0 }
    }

    #[inline(always)]
    pub(super) fn panel_width(self) -> usize {
        1 << self.shift
    }

    /// The offset of a column, and how many columns its panel has from there on.
    #[inline(always)]
    pub(super) fn locate(self, column: usize) -> (usize, usize) {
        let within = column & (self.panel_width() - 1);
        ((column >> self.shift) * self.pitch + within, self.panel_width() - within)
    }
}

/// A matrix cut into panels as wide as the micro-kernel, each of them row-major.
///
/// A right operand is then read as one stream, and the rows of a left operand lie close together,
/// so one format serves both.
#[derive(Debug, Default)]
pub(crate) struct Panels<F> {
    /// Invariant: holds every panel in full, and [`MOST_LANES`] more elements.
    storage: Aligned<F>,
    extent: (usize, usize),
    columns: Columns,
}

impl<F: Real> Panels<F> {
    /// Sets the extent. Elements hold stale values until they are written.
    pub(crate) fn reshape(&mut self, rows: usize, columns: usize) {
        self.reshape_in_panels_of(kernel::panel_width::<F>(), rows, columns);
    }

    pub(super) fn reshape_in_panels_of(&mut self, width: usize, rows: usize, columns: usize) {
        assert!(width.is_power_of_two());
        // The spare rows spread one row's pieces over the sets of the cache.
        let pitch = (rows.strict_add(kernel::ROWS) | 1).strict_mul(width);
        self.storage.grow(columns.div_ceil(width).strict_mul(pitch).strict_add(MOST_LANES));
        self.columns = Columns { shift: width.ilog2(), pitch };
        self.extent = (rows, columns);
    }

    pub(crate) fn extent(&self) -> (usize, usize) {
        self.extent
    }

    /// Element `(i, j)` is at `i * panel_width() + locate(j).0`.
    pub(super) fn parts_mut(&mut self) -> (&mut [F], Columns) {
        (self.storage.as_mut_slice(), self.columns)
    }

    /// Writes `values` along a row, from `column` on.
    pub(crate) fn write_row(&mut self, row: usize, mut column: usize, mut values: &[F]) {
        assert!(row < self.extent.0 && fits(column, values.len(), self.extent.1));
        let (storage, columns) = self.parts_mut();
        while !values.is_empty() {
            let (offset, room) = columns.locate(column);
            let (piece, rest) = values.split_at(room.min(values.len()));
            storage[row * columns.panel_width() + offset..][..piece.len()].copy_from_slice(piece);
            (column, values) = (column + piece.len(), rest);
        }
    }

    pub(crate) fn block(&self) -> Block<'_, F> {
        Block {
            first_row: self.storage.as_slice().as_ptr(),
            row_pitch: self.columns.panel_width() as isize,
            first_column: 0,
            columns: self.columns,
            extent: self.extent,
            padded: true,
            borrow: PhantomData,
        }
    }
}

fn fits(origin: usize, extent: usize, limit: usize) -> bool {
    origin <= limit && extent <= limit - origin
}

/// An operand of the micro-kernel: part of some [`Panels`], or a matrix with contiguous rows.
///
/// Invariants: (1) for `(i, j)` within `extent`, [`locate`](Self::locate) gives an element that is
/// readable for `'a`, as are the following ones that it counts; (2) if `padded`, so are
/// [`MOST_LANES`] elements after each of those.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block<'a, F> {
    first_row: *const F,
    row_pitch: isize,
    first_column: usize,
    columns: Columns,
    extent: (usize, usize),
    padded: bool,
    borrow: PhantomData<&'a [F]>,
}

impl<'a, F: Real> Block<'a, F> {
    /// # Safety
    /// `origin + i * row_pitch + j` must be readable for `'a`, for each `(i, j)` within `extent`.
    pub(super) unsafe fn from_raw(
        origin: *const F,
        extent: (usize, usize),
        row_pitch: isize,
    ) -> Self {
        Self {
            first_row: origin,
            row_pitch,
            first_column: 0,
            columns: Columns::one_panel(1 << (usize::BITS - 1)),
            extent,
            padded: false,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn extent(&self) -> (usize, usize) {
        self.extent
    }

    #[inline(always)]
    pub(super) fn row_pitch(&self) -> isize {
        self.row_pitch
    }

    #[inline(always)]
    pub(super) fn is_padded(&self) -> bool {
        self.padded
    }

    #[inline]
    pub(crate) fn slice(self, origin: (usize, usize), extent: (usize, usize)) -> Self {
        assert!(fits(origin.0, extent.0, self.extent.0) && fits(origin.1, extent.1, self.extent.1));
        let first_row = self.first_row.wrapping_offset(origin.0 as isize * self.row_pitch);
        Self { first_row, first_column: self.first_column + origin.1, extent, ..self }
    }

    /// The address of an element, and how many of its row are adjacent from there on.
    #[inline(always)]
    pub(super) fn locate(&self, row: usize, column: usize) -> (*const F, usize) {
        let (offset, room) = self.columns.locate(self.first_column + column);
        let address =
            self.first_row.wrapping_offset(row as isize * self.row_pitch + offset as isize);
        (address, room.min(self.extent.1 - column))
    }

    /// Fills `values` from a row, from `column` on.
    pub(crate) fn read_row(&self, row: usize, mut column: usize, mut values: &mut [F]) {
        assert!(row < self.extent.0 && fits(column, values.len(), self.extent.1));
        while !values.is_empty() {
            let (address, room) = self.locate(row, column);
            let (piece, rest) = values.split_at_mut(room.min(values.len()));
            // SAFETY: the position was checked, so by (1) `room` adjacent elements are readable.
            piece.copy_from_slice(unsafe { core::slice::from_raw_parts(address, piece.len()) });
            (column, values) = (column + piece.len(), rest);
        }
    }
}

/// Whether `length` elements hold a row-major matrix whose rows do not overlap.
pub(super) fn holds_rows(length: usize, (rows, columns): (usize, usize), pitch: usize) -> bool {
    let last_row = || (rows - 1).saturating_mul(pitch);
    rows == 0 || columns == 0 || (columns <= pitch && fits(last_row(), columns, length))
}
