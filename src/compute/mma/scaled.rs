//! Small integers with a scale for each group: their values, and products that never hold all of those.

use bytemuck::{Zeroable, bytes_of, cast_slice_mut};
use half::{bf16, f16};
use pulp::{Arch, Simd};

use super::element::{Multiplicand, lanes};
use super::level::{Floats, Level, integer, read};
use super::{THIN, Workspace, even_step, mma, pieces};
use crate::compute::convert::convert_run;
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef};
use crate::compute::simd::{self, LINE, prefetch};

/// The values that share a multiplication by their scale, in a product with one row.
const CHUNK: usize = 32;

/// The matrix `values[i, j] · scales[i, j / group]`, or a part of it.
#[derive(Clone, Copy, Debug)]
pub struct Scaled<'a> {
    values: MatRef<'a, i8>,
    scales: AnyRef<'a>,
    /// Whether a byte holds two values, the first in its low half.
    is_packed: bool,
    group: usize,
    first_column: usize,
    columns: usize,
}

impl<'a> Scaled<'a> {
    /// The values are `i8`s that hold signed integers of 8 or 4 `bits`, and the scales are floats. The rows of both
    /// are contiguous.
    pub fn new(values: AnyRef<'a>, scales: AnyRef<'a>, bits: usize, group: usize) -> Self {
        let columns = values.columns() * (8 / bits);
        assert!(values.has_rows() && scales.has_rows());
        assert!(scales.extent() == [values.rows(), columns.div_ceil(group)]);
        Self {
            values: values.bits(),
            scales,
            is_packed: bits == 4,
            group,
            first_column: 0,
            columns,
        }
    }

    pub fn extent(&self) -> [usize; 2] {
        [self.values.rows(), self.columns]
    }

    #[must_use]
    pub fn slice(self, [row, column]: [usize; 2], [rows, columns]: [usize; 2]) -> Self {
        assert!(column + columns <= self.columns);
        Self {
            values: self.values.slice([row, 0], [rows, self.values.columns()]),
            scales: self.scales.slice([row, 0], [rows, self.scales.columns()]),
            first_column: self.first_column + column,
            columns,
            ..self
        }
    }

    /// Rounds each product to `f32`, and then to the float type of `to`, whose rows are contiguous.
    pub fn write(self, to: AnyMut<'_>) {
        assert!(to.extent() == self.extent());
        Task::Write(to).dispatch(self);
    }

    /// Widens the scales of some columns of a row into the start of `to`.
    #[inline(always)]
    fn widen_scales<S: Simd>(&self, simd: S, row: usize, groups: [usize; 2], to: &mut [f32]) {
        let (element, [first, end]) = (self.scales.element(), groups);
        let to = &mut to[..end - first];
        if element.is::<f16>() {
            convert_run(simd, &self.scales.bits::<f16>().row(row)[first..end], to);
        } else if element.is::<bf16>() {
            convert_run(simd, &self.scales.bits::<bf16>().row(row)[first..end], to);
        } else {
            to.copy_from_slice(&self.scales.bits::<f32>().row(row)[first..end]);
        }
    }

    /// The first group that the columns reach into, and the one after the last.
    #[inline(always)]
    fn groups(&self) -> [usize; 2] {
        [self.first_column / self.group, (self.first_column + self.columns).div_ceil(self.group)]
    }
}

/// As [`mma`], with the transpose of `weights`, rounded to `T`, on the right.
pub fn mma_scaled<T: Multiplicand<Sum = f32>>(
    mut sums: MatMut<'_, f32>,
    lhs: MatRef<'_, T>,
    weights: Scaled<'_>,
    accumulate: bool,
    workspace: &mut Workspace,
) {
    let [columns, depth] = weights.extent();
    assert!(sums.extent() == [lhs.rows(), columns] && lhs.columns() == depth && depth > 0);
    let in_chunks = [weights.group, weights.first_column].map(|count| count % CHUNK) == [0; 2];
    if T::IS_WORD && lhs.rows() == 1 && in_chunks {
        let row = workspace.staging.with_rows(lhs).erased().typed().row(0);
        return Task::Dot { sums: sums.row_mut(0), row, accumulate }.dispatch(weights);
    }
    // A strip stays in L1d for a few rows to read, and in L2 until it is packed for many.
    let bytes = if lhs.rows() <= THIN { 16 << 10 } else { 256 << 10 };
    let most_columns = (bytes / size_of::<T>() / depth).max(2 * THIN);
    let mut buffer = core::mem::take(&mut workspace.dequantized);
    for (column, wide) in pieces(columns, even_step(columns, most_columns, 16)) {
        let mut strip = buffer.matrix::<T>([wide, depth]);
        weights.slice([column, 0], [wide, depth]).write(strip.reborrow().erased());
        let sums = sums.reborrow().slice([0, column], [lhs.rows(), wide]);
        mma(sums, lhs, strip.as_ref().transposed(), accumulate, workspace);
    }
    workspace.dequantized = buffer;
}

pub(super) enum Task<'a> {
    Write(AnyMut<'a>),
    Dot { sums: &'a mut [f32], row: &'a [f32], accumulate: bool },
}

impl Task<'_> {
    fn dispatch(self, scaled: Scaled<'_>) {
        match simd::arch() {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(avx512) => self.run(avx512, scaled),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(avx2) => self.run(avx2, scaled),
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(neon) => self.run(neon, scaled),
            _ => self.run(pulp::Scalar, scaled),
        }
    }

    pub(super) fn run<L: Level>(self, level: L, scaled: Scaled<'_>) {
        match (self, scaled.is_packed) {
            (Self::Write(to), false) => write::<L, 8>(level, scaled, to),
            (Self::Write(to), true) => write::<L, 4>(level, scaled, to),
            (Self::Dot { sums, row, accumulate }, is_packed) => {
                if !accumulate {
                    sums.fill(0.0);
                }
                for (k, deep) in pieces(row.len(), DOT_DEPTH) {
                    let dot = if is_packed { dot::<L, 4> } else { dot::<L, 8> };
                    dot(level, sums, &row[k..k + deep], scaled.slice([0, k], [sums.len(), deep]));
                }
            }
        }
    }
}

fn write<L: Level, const BITS: usize>(level: L, scaled: Scaled<'_>, mut to: AnyMut<'_>) {
    const STRIP: usize = 1024;

    let ([rows, columns], element) = (scaled.extent(), to.element());
    let (mut scales, mut strip) = ([0.0; STRIP], [0.0; STRIP]);
    level.run(
        #[inline(always)]
        || {
            for (column, wide) in pieces(columns, STRIP) {
                let part = scaled.slice([0, column], [rows, wide]);
                let groups = part.groups();
                for row in 0..rows {
                    let (simd, to) = (level.simd(), to.reborrow().slice([row, column], [1, wide]));
                    part.widen_scales(simd, row, groups, &mut scales);
                    let (floats, narrow) = match element.is::<f32>() {
                        true => (to.bits().into_row(0), None),
                        false => (&mut strip[..wide], Some(to)),
                    };
                    write_row::<L, BITS>(level, &part, row, groups[0], &scales, floats);
                    match narrow {
                        Some(to) if element.is::<f16>() => {
                            convert_run(simd, floats, to.bits::<f16>().into_row(0));
                        }
                        Some(to) => convert_run(simd, floats, to.bits::<bf16>().into_row(0)),
                        None => {}
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn write_row<L: Level, const BITS: usize>(
    level: L,
    scaled: &Scaled<'_>,
    row: usize,
    first_group: usize,
    scales: &[f32],
    mut to: &mut [f32],
) {
    let (simd, lanes, line) = (level.simd(), lanes::<f32, L>(), scaled.values.row(row));
    let (mut k, mut index) = (scaled.first_column, 0);
    while !to.is_empty() {
        let (scale, end) = (scales[index], (first_group + index + 1).saturating_mul(scaled.group));
        let mut group;
        (group, to) = to.split_at_mut((end - k).min(to.len()));
        // A vector must start on a byte.
        while group.len() >= lanes && (k * BITS).is_multiple_of(8) {
            let products =
                simd.mul_f32s(level.load_integers::<BITS>(line, k), simd.splat_f32s(scale));
            let places;
            ((places, group), k) = (group.split_at_mut(lanes), k + lanes);
            cast_slice_mut(places).copy_from_slice(bytes_of(&products));
        }
        for place in group {
            (*place, k) = (integer::<BITS>(line, k) * scale, k + 1);
        }
        index += 1;
    }
}

/// A row of so many elements stays in L1d.
const DOT_DEPTH: usize = 4096;

/// Adds the dot product of `row` and each row of `weights`, whose groups are whole chunks, to its sum. As in
/// `thin::dot_columns`, the rows that are read side by side lie far apart, so that each is a long stream.
fn dot<L: Level, const BITS: usize>(level: L, sums: &mut [f32], row: &[f32], weights: Scaled<'_>) {
    const STREAMS: usize = 4;
    const AHEAD: usize = 8 * LINE;

    let (groups, distance) = (weights.groups(), sums.len().div_ceil(STREAMS));
    let first_chunks = (weights.group - weights.first_column % weights.group) / CHUNK;
    let bytes =
        weights.first_column * BITS / 8..(weights.first_column + row.len()).div_ceil(8 / BITS);
    let mut scales = [[0.0; DOT_DEPTH / CHUNK]; STREAMS];
    level.run(
        #[inline(always)]
        move || {
            let (simd, lanes, (chunks, rest)) =
                (level.simd(), lanes::<f32, L>(), row.as_chunks::<CHUNK>());
            for first in 0..distance {
                let mut lines: [&[i8]; STREAMS] = [&[]; STREAMS];
                for (stream, (line, scales)) in lines.iter_mut().zip(&mut scales).enumerate() {
                    let at = (first + stream * distance).min(sums.len() - 1);
                    *line = &weights.values.row(at)[bytes.clone()];
                    prefetch(weights.scales.address([at, 0]).wrapping_add(2 * LINE));
                    weights.widen_scales(simd, at, groups, scales);
                }
                let mut totals = [Floats::<L>::zeroed(); STREAMS];
                let (mut group, mut chunks_left) = (0, first_chunks);
                for (index, factors) in chunks.iter().enumerate() {
                    for stream in 0..STREAMS {
                        let length = CHUNK * BITS / 8;
                        let chunk = &lines[stream][index * length..(index + 1) * length];
                        prefetch(chunk.as_ptr().wrapping_add(AHEAD));
                        let mut sum =
                            simd.mul_f32s(level.load_integers::<BITS>(chunk, 0), read(factors));
                        for vector in 1..CHUNK / lanes {
                            let values = level.load_integers::<BITS>(chunk, vector * lanes);
                            sum =
                                simd.mul_add_e_f32s(values, read(&factors[vector * lanes..]), sum);
                        }
                        let scale = simd.splat_f32s(scales[stream][group]);
                        totals[stream] = simd.mul_add_e_f32s(sum, scale, totals[stream]);
                    }
                    chunks_left -= 1;
                    if chunks_left == 0 {
                        (group, chunks_left) = (group + 1, weights.group / CHUNK);
                    }
                }
                for stream in 0..STREAMS {
                    let mut total = simd.reduce_sum_f32s(totals[stream]);
                    for (k, factor) in (chunks.len() * CHUNK..).zip(rest) {
                        total +=
                            factor * (integer::<BITS>(lines[stream], k) * scales[stream][group]);
                    }
                    if let Some(sum) = sums.get_mut(first + stream * distance) {
                        *sum += total;
                    }
                }
            }
        },
    );
}
