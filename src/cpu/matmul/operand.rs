//! Tensors whose layout is a run-time value, so that the loops are compiled once for all layouts.

use core::ops::Range;
use std::vec::Vec;

use smallvec::SmallVec;

use super::axis::Axis;
use super::pack::Gather;
use super::panels::{Block, Panels};
use super::real::Widen;
use super::shapes::Shape;
use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::layout::swizzle::Scramble;

/// A tensor's address and modes.
pub struct Erased {
    base: *mut (),
    modes: SmallVec<[Axis; 3]>,
    scramble: Option<Scramble>,
}

impl Erased {
    #[inline]
    pub(super) fn new<T>(base: *const T, layout: &impl Mapping) -> Self {
        let mut erased = Self {
            base: base.cast_mut().cast(),
            modes: SmallVec::new(),
            scramble: layout.scramble(),
        };
        layout.for_each_part(|part| erased.push(part));
        erased
    }

    fn push(&mut self, part: Part) {
        let rank = self.modes.len();
        match (part, self.modes.last_mut()) {
            (Part::Axis { mode, extent }, Some(last)) if mode < rank => last.nest(extent),
            (Part::Axis { extent, .. }, _) => self.modes.push(Axis::new(extent)),
            (Part::Leaf { extent, stride }, last) => {
                last.expect("an axis precedes its leaves").push(extent, stride)
            }
        }
    }

    pub(super) fn shape(&self) -> Shape {
        self.modes.iter().map(Axis::extent).collect()
    }

    /// Takes the matrices from the last modes, and broadcasts the others to `batches`. A vector
    /// lacks rows or columns, and gets an axis of extent 1 instead.
    pub(super) fn into_operand(
        mut self,
        [has_rows, has_columns]: [bool; 2],
        batches: &[usize],
    ) -> Operand {
        let mut take = |present: bool| present.then(|| self.modes.pop()).flatten();
        let columns = take(has_columns).unwrap_or_else(|| Axis::new(1));
        let rows = take(has_rows).unwrap_or_else(|| Axis::new(1));
        let batches = batches.iter().rev().filter_map(|&extent| {
            let own = take(true).filter(|axis| axis.extent() == extent);
            (extent != 1).then(|| own.unwrap_or_else(|| Axis::new(extent)))
        });
        Operand {
            batches: batches.collect(),
            base: self.base,
            rows,
            columns,
            scramble: self.scramble,
        }
    }
}

/// A batch of matrices. Element `(i, j)` of one is at `base` plus the scrambled sum of its offsets
/// along `batches`, `rows` and `columns`.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub(super) base: *mut (),
    /// Fastest first.
    pub(super) batches: SmallVec<[Axis; 1]>,
    pub(super) rows: Axis,
    pub(super) columns: Axis,
    pub(super) scramble: Option<Scramble>,
}

impl Operand {
    /// One matrix with a stride for each mode.
    #[inline]
    pub(super) fn strided<T>(
        base: *const T,
        extent: (usize, usize),
        strides: (isize, isize),
    ) -> Self {
        let (rows, columns) =
            (Axis::strided(extent.0, strides.0), Axis::strided(extent.1, strides.1));
        Self {
            base: base.cast_mut().cast(),
            batches: SmallVec::new(),
            rows,
            columns,
            scramble: None,
        }
    }

    pub(super) fn transpose(&mut self) {
        core::mem::swap(&mut self.rows, &mut self.columns);
    }

    pub(super) fn matrix<T>(&self, mut batch: usize) -> Matrix<'_, T> {
        let mut origin = 0;
        for axis in &self.batches {
            let extent = axis.extent();
            let (rest, index) =
                if batch < extent { (0, batch) } else { (batch / extent, batch % extent) };
            (origin, batch) = (origin + axis.offset(index), rest);
        }
        Matrix { operand: self, base: self.base.cast(), origin }
    }

    /// The pitch of the rows, if each is contiguous and they are evenly spaced.
    pub(super) fn row_pitch(&self) -> Option<isize> {
        self.rows.stride().filter(|_| self.has_contiguous_rows())
    }

    pub(super) fn has_contiguous_rows(&self) -> bool {
        self.columns.is_contiguous() && self.scramble.is_none()
    }
}

/// A rectangle of a matrix.
#[derive(Clone, Debug)]
pub(super) struct Window {
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

impl Window {
    pub(super) fn extent(&self) -> (usize, usize) {
        (self.rows.len(), self.columns.len())
    }
}

/// The offsets of a window's rows and columns.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) rows: Vec<isize>,
    pub(super) columns: Vec<isize>,
}

/// One matrix of an [`Operand`].
pub(super) struct Matrix<'a, T> {
    pub(super) operand: &'a Operand,
    base: *mut T,
    origin: isize,
}

impl<'a, T> Matrix<'a, T> {
    /// The address of the element whose row and column offsets add up to `offset`.
    #[inline]
    pub(super) fn at(&self, offset: isize) -> *mut T {
        let offset = self.origin + offset;
        self.base.wrapping_offset(
            self.operand.scramble.map_or(offset, |scramble| scramble.apply(offset)),
        )
    }

    pub(super) fn corner(&self, window: &Window) -> *mut T {
        let Operand { rows, columns, .. } = self.operand;
        self.at(rows.offset(window.rows.start) + columns.offset(window.columns.start))
    }

    pub(super) fn tabulate(&self, window: &Window, tables: &mut Tables) {
        self.operand.rows.tabulate(window.rows.clone(), &mut tables.rows);
        self.operand.columns.tabulate(window.columns.clone(), &mut tables.columns);
    }
}

impl<'a, T: Widen> Matrix<'a, T> {
    /// The pitch with which the micro-kernel could read this matrix where it lies.
    pub(super) fn pitch_in_place(&self) -> Option<isize> {
        self.operand.row_pitch().filter(|_| T::IS_WIDE)
    }

    /// The window as an operand of the micro-kernel, packed into `panels` unless it may and can be
    /// read in place.
    ///
    /// # Safety
    /// The window must lie within the matrix, whose elements must be readable `T`s for `'a`.
    pub(super) unsafe fn block(
        &self,
        window: &Window,
        in_place: bool,
        tables: &mut Tables,
        panels: &'a mut Panels<T::Wide>,
    ) -> Block<'a, T::Wide> {
        if let Some(pitch) = self.pitch_in_place().filter(|_| in_place) {
            // SAFETY: the caller's promise; `T` is `T::Wide`, and the rows are contiguous.
            return unsafe { Block::from_raw(self.corner(window).cast(), window.extent(), pitch) };
        }
        let Operand { rows, columns, scramble, .. } = self.operand;
        if let Some(pitch) = columns.stride()
            && T::IS_WIDE
            && rows.is_contiguous()
            && !columns.is_contiguous()
            && scramble.is_none()
        {
            // SAFETY: the caller's promise; `T` is `T::Wide`, and the columns are contiguous.
            unsafe { panels.pack_columns(self.corner(window).cast(), window.extent(), pitch) };
            return panels.block();
        }
        self.tabulate(window, tables);
        if scramble.is_none() {
            // SAFETY: the caller's promise, and without a scramble offsets simply add.
            panels.pack(unsafe { Gather::new(self.at(0), &tables.rows, &tables.columns) });
        } else {
            panels.reshape(window.rows.len(), window.columns.len());
            for (i, row) in tables.rows.iter().enumerate() {
                for (j, column) in tables.columns.iter().enumerate() {
                    // SAFETY: the caller's promise.
                    panels.write_row(i, j, &[unsafe { *self.at(row + column) }.widen()]);
                }
            }
        }
        panels.block()
    }
}
