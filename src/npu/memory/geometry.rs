//! Where the elements of an on-chip buffer lie.
//!
//! Every format is one scheme, or its transpose: *lines* of *lanes*, cut lengthwise into *strips*
//! of equal width and crosswise into *bands* of 16 lines. A band of a strip is a fractal. The lines
//! are the rows, or in DN, ZN and NN the columns. ND and DN have a single strip.

use core::ops::Range;
use std::prelude::rust_2024::*;

use crate::isa::{ElementType, FormatId, Memory, Region};

/// The lines of a fractal.
pub(crate) const BAND: usize = 16;

/// A box of a buffer. Unlike a [`Region`], it may reach into the padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) batches: Range<usize>,
    pub(crate) lines: Range<usize>,
    pub(crate) lanes: Range<usize>,
}

/// Sizes and strides count elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub(crate) bits: usize,
    pub(crate) transposed: bool,
    /// The lines and lanes of one matrix, with their padding.
    pub(crate) lines: usize,
    pub(crate) lanes: usize,
    /// The multiples to which they are padded.
    pub(crate) line_unit: usize,
    pub(crate) lane_unit: usize,
    strip_width: usize,
    /// Whether the fractals of a band are adjacent, rather than those of a strip.
    band_major: bool,
}

impl Geometry {
    pub(crate) fn new(
        memory: Memory,
        format: FormatId,
        element: ElementType,
        [rows, columns]: [usize; 2],
    ) -> Self {
        let transposed = matches!(format, FormatId::Dn | FormatId::Zn | FormatId::Nn);
        let band_major = matches!(format, FormatId::Zz | FormatId::Nn);
        let plain = matches!(format, FormatId::Nd | FormatId::Dn);
        let lane_unit = match memory {
            Memory::L0C => BAND,
            Memory::BiasTable => 2 * element.c0(),
            Memory::FixpipeBuffer => 4 * element.c0(),
            _ if band_major && element == ElementType::ScaleE8M0 => 2,
            _ => element.c0(),
        };
        let line_unit = if plain || format == FormatId::Nc1hwc0 { 1 } else { BAND };
        let (lines, lanes) = if transposed { (columns, rows) } else { (rows, columns) };
        let pad = |extent: usize, unit: usize| extent.div_ceil(unit).saturating_mul(unit);
        let (lines, lanes) = (pad(lines, line_unit), pad(lanes, lane_unit));
        let strip_width = if plain { lanes } else { lane_unit };
        let bits = element.bits();
        Self { bits, transposed, lines, lanes, line_unit, lane_unit, strip_width, band_major }
    }

    /// The same format of fractals, for another matrix.
    pub(crate) fn resized(self, [rows, columns]: [usize; 2]) -> Self {
        let (lines, lanes) = self.orient(rows, columns);
        Self {
            lines: lines.next_multiple_of(self.line_unit),
            lanes: lanes.next_multiple_of(self.lane_unit),
            ..self
        }
    }

    /// Whether the fractals of a window of one matrix are adjacent.
    pub(crate) fn is_one_run(&self, window: &Window) -> bool {
        let Window { lines, lanes, .. } = self.whole_fractals(window);
        match self.band_major {
            true => lines.len() <= BAND || lanes.len() == self.lanes,
            false => lanes.len() <= self.strip_width || lines.len() == self.lines,
        }
    }

    /// The size of `batches` matrices. It saturates, as no memory is that large.
    pub(crate) fn bytes(&self, batches: usize) -> usize {
        [self.lines, self.lanes, self.bits].into_iter().fold(batches, usize::saturating_mul) / 8
    }

    /// Turns a (row, column) pair into a (line, lane) pair, or back.
    pub(crate) fn orient<T>(&self, first: T, second: T) -> (T, T) {
        if self.transposed { (second, first) } else { (first, second) }
    }

    pub(crate) fn window(&self, region: &Region) -> Window {
        let axis = |axis: usize| region.origin[axis]..region.origin[axis] + region.extent[axis];
        let (lines, lanes) = self.orient(axis(1), axis(2));
        Window { batches: axis(0), lines, lanes }
    }

    /// Grows a window to the end of its last 32-byte block or strip.
    pub(crate) fn whole_lanes(&self, window: &Window) -> Window {
        let lanes = window.lanes.start..window.lanes.end.next_multiple_of(self.lane_unit);
        Window { lanes, ..window.clone() }
    }

    /// Grows a window to the end of its last fractals.
    pub(crate) fn whole_fractals(&self, window: &Window) -> Window {
        let lines = window.lines.start..window.lines.end.next_multiple_of(self.line_unit);
        Window { lines, ..self.whole_lanes(window) }
    }

    #[inline]
    pub(crate) fn offset(&self, batch: usize, line: usize, lane: usize) -> usize {
        let width = self.strip_width;
        let (strip, lane) = (lane / width, lane % width);
        let in_matrix = if self.band_major {
            line / BAND * BAND * self.lanes + (strip * BAND + line % BAND) * width
        } else {
            (strip * self.lines + line) * width
        };
        batch * self.lines * self.lanes + in_matrix + lane
    }

    /// The `[batch, row, column]` of the element at a byte.
    pub(crate) fn coordinate(&self, byte: usize) -> [usize; 3] {
        let (offset, matrix, width) =
            (byte * 8 / self.bits, self.lines * self.lanes, self.strip_width);
        let (batch, piece) = (offset / matrix, offset % matrix / width);
        let (line, strip) = if self.band_major {
            let in_band = piece % (BAND * self.lanes / width);
            (piece * width / (BAND * self.lanes) * BAND + in_band % BAND, in_band / BAND)
        } else {
            (piece % self.lines, piece / self.lines)
        };
        let (row, column) = self.orient(line, strip * width + offset % width);
        [batch, row, column]
    }

    /// The runs of adjacent bytes that hold a window, in ascending order, for a buffer at `address`.
    pub(crate) fn runs(&self, window: &Window, address: usize) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut push = |offset: usize, length: usize| {
            let start = address + offset * self.bits / 8;
            let end = address + ((offset + length) * self.bits).div_ceil(8);
            match runs.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => runs.push(start..end),
            }
        };
        // Each patch has lines that are a strip's width apart.
        let (height, pitch) = (if self.band_major { BAND } else { self.lines }, self.strip_width);
        for batch in window.batches.clone() {
            for lines in cut(&window.lines, height) {
                for lanes in cut(&window.lanes, pitch) {
                    let offset = self.offset(batch, lines.start, lanes.start);
                    if lanes.len() == pitch {
                        push(offset, lines.len() * pitch);
                    } else {
                        (0..lines.len()).for_each(|line| push(offset + line * pitch, lanes.len()));
                    }
                }
            }
        }
        runs
    }
}

/// Cuts a range at the multiples of `unit`.
fn cut(range: &Range<usize>, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = *range;
    let units = if start < end { start / unit..end.div_ceil(unit) } else { 0..0 };
    units.map(move |index| start.max(index * unit)..end.min((index + 1) * unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The offset formulas of the formats' published shapes and strides, for 20 × 40 elements.
    #[test]
    fn offsets_are_those_of_the_formats() {
        use {ElementType::*, FormatId::*};
        type Formula = fn(usize, usize) -> usize;
        let cases: [(Memory, FormatId, ElementType, Formula); 9] = [
            (Memory::Ub, Nd, F16, |r, c| r * 48 + c),
            (Memory::Ub, Dn, F32, |r, c| r + c * 24),
            (Memory::L1, Nz, F16, |r, c| r * 16 + c % 16 + c / 16 * 512),
            (Memory::L1, Zn, F32, |r, c| r % 8 + r / 8 * 8 * 48 + c * 8),
            (Memory::L0C, Nz, F32, |r, c| r * 16 + c % 16 + c / 16 * 512),
            (Memory::L0A, Zz, I8, |r, c| r % 16 * 32 + r / 16 * 16 * 64 + c % 32 + c / 32 * 512),
            (Memory::L1, Zz, ScaleE8M0, |r, c| r % 16 * 2 + r / 16 * 16 * 40 + c % 2 + c / 2 * 32),
            (Memory::L1, Nn, ScaleE8M0, |r, c| r % 2 + r / 2 * 32 + c % 16 * 2 + c / 16 * 16 * 20),
            (Memory::L1, Nc1hwc0, F16, |r, c| (c / 16 * 20 + r) * 16 + c % 16),
        ];
        for (memory, format, element, formula) in cases {
            let geometry = Geometry::new(memory, format, element, [20, 40]);
            let matrix = geometry.bytes(1) * 8 / element.bits();
            for (row, column) in (0..20).flat_map(|row| (0..40).map(move |column| (row, column))) {
                let (line, lane) = geometry.orient(row, column);
                let offset = geometry.offset(1, line, lane);
                assert_eq!(offset, matrix + formula(row, column), "{format} ({row}, {column})");
                assert_eq!(geometry.coordinate(offset * element.bits() / 8), [1, row, column]);
            }
        }
    }
}
