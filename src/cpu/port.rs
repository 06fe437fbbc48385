//! Presents parts of an operand as panels: contiguous rows of the type that a kernel computes in.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use pulp::Arch;

use super::cache::Fetch;
use super::convert::{Converter, convert};
use super::mover::{Side, transfer, transfer_ahead};
use super::plan::{Loop, Memory, Nest, OPERANDS, Offsets, is_dense, size};
use super::scratch::Scratch;
use crate::tensor::Number;

/// `height` rows of `width` elements, `pitch` bytes apart.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    start: *mut u8,
    pitch: isize,
    pub width: usize,
    pub height: usize,
}

impl Panel {
    /// Where a row starts, or would start.
    #[inline(always)]
    pub fn address(&self, row: usize) -> *mut u8 {
        self.start.wrapping_offset(self.distance_to(row))
    }

    /// The bytes from the first row to another.
    #[inline(always)]
    pub fn distance_to(&self, row: usize) -> isize {
        (row as isize).wrapping_mul(self.pitch)
    }

    /// # Safety
    /// The panel holds `T`, and nothing writes it during `'a`.
    #[inline(always)]
    pub unsafe fn of<'a, T>(self, fetch: Fetch) -> Matrix<'a, T> {
        Matrix { panel: self, fetch, elements: PhantomData }
    }

    /// # Safety
    /// The row exists and may be written with `T`, and nothing else touches it while the slice lives.
    #[inline(always)]
    pub unsafe fn row_mut<'a, T>(&self, row: usize) -> &'a mut [MaybeUninit<T>] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.address(row).cast(), self.width) }
    }
}

/// A panel that can be read safely. Invariant: it holds `T`, and nothing writes it during `'a`.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    panel: Panel,
    pub fetch: Fetch,
    elements: PhantomData<&'a T>,
}

impl<'a, T: Number> Matrix<'a, T> {
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.panel.width
    }

    #[inline(always)]
    pub fn height(&self) -> usize {
        self.panel.height
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        assert!(row < self.height());
        // SAFETY: the row exists, so the invariant covers it.
        unsafe { slice::from_raw_parts(self.panel.address(row).cast(), self.width()) }
    }

    /// Only some of the columns.
    #[inline(always)]
    pub fn columns(mut self, first: usize, width: usize) -> Self {
        assert!(first <= self.width() && width <= self.width() - first);
        self.panel.start = self.panel.start.wrapping_add(first * size_of::<T>());
        self.panel.width = width;
        self
    }

    /// `N` rows that lie `gap` apart, from row `first` down.
    #[inline(always)]
    pub fn rows<const N: usize>(&self, first: usize, gap: usize) -> [&'a [T]; N] {
        let mut rows = [self.row(first); N];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = self.row(first + index * gap);
        }
        rows
    }

    /// Goes through `rows` a strip of columns at a time, and returns the columns visited. If they are
    /// far away, it meanwhile asks for what follows in each, and then for the row below.
    #[inline(always)]
    pub fn for_each_strip<const N: usize>(
        &self,
        rows: [&[T]; N],
        mut visit: impl FnMut(usize, [&[T]; N]),
    ) -> usize {
        const AHEAD: usize = 384;
        let (mut done, width) = (0, self.width());
        let to_next_row = self.panel.pitch.wrapping_sub_unsigned(width * size_of::<T>());
        while width - done >= STRIP {
            let is_near_end = (width - done) * size_of::<T>() <= AHEAD;
            let distance = (AHEAD as isize).wrapping_add(if is_near_end { to_next_row } else { 0 });
            let mut strips = rows;
            for strip in &mut strips {
                *strip = &strip[done..][..STRIP];
                self.fetch.beyond(strip, distance);
            }
            visit(done, strips);
            done += STRIP;
        }
        done
    }
}

/// The columns that [`Matrix::for_each_strip`] takes at a time.
pub const STRIP: usize = 16;

/// The element at `index` in each of `rows`.
#[inline(always)]
pub fn column<T: Number, const N: usize>(rows: &[&[T]; N], index: usize) -> [T; N] {
    let mut values = [T::zero(); N];
    for row in 0..N {
        values[row] = rows[row][index];
    }
    values
}

/// The positions of a panel: all of `columns` make up one row.
#[derive(Clone, Copy)]
pub(super) struct Area<'a> {
    pub start: Offsets,
    pub columns: &'a [Loop],
    pub rows: Loop,
}

/// The casts between a stored type and the wider one that kernels compute in.
#[derive(Clone, Copy)]
pub(super) struct Widening {
    widen: Converter,
    narrow: Converter,
    size: usize,
}

impl Widening {
    /// `None` if `T` is its own working type.
    #[inline]
    pub fn of<T: Number>() -> Option<Self> {
        if const { size_of::<T>() == size_of::<T::Working>() } {
            return None;
        }
        let (widen, narrow) = (convert::<T, T::Working>, convert::<T::Working, T>);
        Some(Self { widen, narrow, size: size_of::<T::Working>() })
    }
}

/// One task's access to one operand. A panel is valid until the port is next used or moved.
pub(super) struct Port<'a> {
    arch: Arch,
    memory: &'a Memory,
    operand: usize,
    widening: Option<Widening>,
    is_far: bool,
    stored: Scratch,
    widened: Scratch,
}

impl<'a> Port<'a> {
    #[inline]
    pub fn new(arch: Arch, memory: &'a Memory, operand: usize, widening: Option<Widening>) -> Self {
        let (stored, widened) = (Scratch::new(), Scratch::new());
        Self { arch, memory, operand, widening, is_far: false, stored, widened }
    }

    /// Tells how the operand as a whole is best fetched.
    #[inline]
    pub fn set_fetch(&mut self, fetch: Fetch) {
        self.is_far = fetch != Fetch::Plain;
    }

    /// Whether panels with these columns are the operand's own memory, and so cost nothing.
    pub fn is_direct(&self, columns: &[Loop]) -> bool {
        self.widening.is_none() && self.is_contiguous(columns)
    }

    fn is_contiguous(&self, columns: &[Loop]) -> bool {
        !self.memory.is_swizzled() && is_dense(columns, self.operand)
    }

    /// The panel of stored elements: in place if its rows are contiguous, else in scratch memory.
    fn stored_panel(&mut self, area: Area<'_>) -> Panel {
        if !self.is_contiguous(area.columns) {
            return dense_panel(&mut self.stored, area, self.memory.size);
        }
        Panel {
            start: self.memory.address(area.start[self.operand]),
            pitch: area.rows.strides[self.operand].wrapping_mul(self.memory.size as isize),
            width: size(area.columns),
            height: area.rows.extent,
        }
    }

    /// The panel in which to prepare `area` for [`write`](Self::write). Asking again for the same
    /// area gives the same panel, with its contents.
    pub fn room(&mut self, area: Area<'_>) -> Panel {
        match self.widening {
            Some(widening) => dense_panel(&mut self.widened, area, widening.size),
            None => self.stored_panel(area),
        }
    }

    /// The elements of `area`, in its [`room`](Self::room).
    ///
    /// # Safety
    /// They are readable, and of the type that the widening is for.
    pub unsafe fn read(&mut self, area: Area<'_>) -> Panel {
        let stored = self.stored_panel(area);
        if !self.is_contiguous(area.columns) {
            let ahead = self.distance_to_next(area).unwrap_or(0);
            // SAFETY: the panel has room for the area.
            self.with_sides(area, stored, |own, staged| unsafe {
                transfer_ahead(self.arch, staged, own, ahead)
            });
        }
        let Some(widening) = self.widening else { return stored };
        let wide = self.room(area);
        // SAFETY: both panels have the area's extents.
        unsafe { convert_rows(self.arch, widening.widen, wide, stored) };
        wide
    }

    /// If the columns of a far `area` lie back to back, the next one most likely follows it.
    fn distance_to_next(&self, Area { columns, rows, .. }: Area<'_>) -> Option<isize> {
        let &[columns] = columns else { return None };
        (self.is_far && is_dense(&[rows, columns], self.operand))
            .then(|| (rows.extent * columns.extent) as isize)
    }

    /// Stores what was prepared in the [`room`](Self::room) of `area`.
    ///
    /// # Safety
    /// The room was filled, and the elements are writable and of the type that the widening is for.
    pub unsafe fn write(&mut self, area: Area<'_>) {
        let stored = self.stored_panel(area);
        if let Some(widening) = self.widening {
            // SAFETY: both panels have the area's extents.
            unsafe { convert_rows(self.arch, widening.narrow, stored, self.room(area)) };
        }
        if !self.is_contiguous(area.columns) {
            // SAFETY: the panel holds the area.
            self.with_sides(area, stored, |own, staged| unsafe {
                transfer(self.arch, own, staged)
            });
        }
    }

    /// Describes `area` in the operand's own memory, and in a dense panel.
    fn with_sides(&self, area: Area<'_>, panel: Panel, then: impl FnOnce(Side<'_>, Side<'_>)) {
        let mut own = Nest::new(area.start, area.columns);
        own.loops.push(area.rows);
        let mut dense = Nest::new([0; OPERANDS], &own.loops);
        let mut stride = 1;
        for each in &mut dense.loops {
            each.strides[self.operand] = stride as isize;
            stride *= each.extent;
        }
        let (memory, operand) = (self.memory, self.operand);
        let staged = Side { memory: &memory.moved_to(panel.start), nest: &dense, operand };
        then(Side { memory, nest: &own, operand }, staged);
    }
}

fn dense_panel(scratch: &mut Scratch, area: Area<'_>, element_size: usize) -> Panel {
    let (width, height) = (size(area.columns), area.rows.extent);
    let pitch = width * element_size;
    Panel { start: scratch.reserve(pitch * height, 1), pitch: pitch as isize, width, height }
}

/// # Safety
/// The panels have equal extents, and each row meets the needs of `converter`.
unsafe fn convert_rows(arch: Arch, converter: Converter, to: Panel, from: Panel) {
    for row in 0..from.height {
        // SAFETY: the caller's promise.
        unsafe { converter(arch, to.address(row), from.address(row), from.width) }
    }
}
