//! Small integers with a scale for each group: their values, and products that never hold all of those.

use bytemuck::{Zeroable, bytes_of, cast_slice_mut};
use half::{bf16, f16};
use pulp::{Arch, Simd};

use super::element::{Multiplicand, lanes};
use super::level::{Floats, Level, integer, read};
use super::{THIN, Workspace, even_step, mma, pieces};
use crate::compute::convert::{convert, convert_run};
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef};
use crate::compute::real::MOST_LANES;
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
                    let dot =
                        if is_packed { dot::<L, 4, { CHUNK / 2 }> } else { dot::<L, 8, CHUNK> };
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
    for (column, wide) in pieces(columns, STRIP) {
        let [first_group, end] = scaled.slice([0, column], [rows, wide]).groups();
        let groups = end - first_group;
        for (top, high) in pieces(rows, STRIP / groups) {
            let (part, mut to) = (
                scaled.slice([top, column], [high, wide]),
                to.reborrow().slice([top, column], [high, wide]),
            );
            widen(
                part.scales.slice([0, first_group], [high, groups]),
                MatMut::new(&mut scales, [high, groups], groups),
            );
            level.run(
                #[inline(always)]
                || {
                    for row in 0..high {
                        let (simd, to) = (level.simd(), to.reborrow().slice([row, 0], [1, wide]));
                        let (floats, narrow) = match element.is::<f32>() {
                            true => (to.bits().into_row(0), None),
                            false => (&mut strip[..wide], Some(to)),
                        };
                        write_row::<L, BITS>(
                            level,
                            &part,
                            row,
                            first_group,
                            &scales[row * groups..],
                            floats,
                        );
                        match narrow {
                            Some(to) if element.is::<f16>() => {
                                convert_run(simd, floats, to.bits::<f16>().into_row(0))
                            }
                            Some(to) => convert_run(simd, floats, to.bits::<bf16>().into_row(0)),
                            None => {}
                        }
                    }
                },
            );
        }
    }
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
        while group.len() >= MOST_LANES && (k * BITS).is_multiple_of(8) {
            let (bytes, places) = (
                &line[k * BITS / 8..][..MOST_LANES * BITS / 8],
                group.split_off_mut(..MOST_LANES).expect("it is that long"),
            );
            for (index, places) in places.chunks_exact_mut(lanes).enumerate() {
                let products = simd.mul_f32s(
                    level.load_integers::<BITS>(bytes, index * lanes),
                    simd.splat_f32s(scale),
                );
                cast_slice_mut(places).copy_from_slice(bytes_of(&products));
            }
            k += MOST_LANES;
        }
        for place in group {
            (*place, k) = (integer::<BITS>(line, k) * scale, k + 1);
        }
        index += 1;
    }
}

/// A row of so many elements stays in L1d.
const DOT_DEPTH: usize = 4096;

/// Rows that are read side by side, and the scales that are widened at a time for each.
const STREAMS: usize = 4;
const SCALES: usize = 512;

/// Adds the dot product of `row` and each row of `weights`, whose groups are whole chunks of so many `BYTES`, to its
/// sum. As in `thin::dot_columns`, the rows that are read side by side lie far apart, so that each is a long stream.
fn dot<L: Level, const BITS: usize, const BYTES: usize>(
    level: L,
    sums: &mut [f32],
    row: &[f32],
    weights: Scaled<'_>,
) {
    let ([first_group, end], count) = (weights.groups(), sums.len());
    let (groups, distance) = (end - first_group, count.div_ceil(STREAMS));
    let (first_byte, all_scales) =
        (weights.first_column * BITS / 8, weights.scales.slice([0, first_group], [count, groups]));
    let values = weights.values.slice([0, first_byte], [count, row.len().div_ceil(8 / BITS)]);
    let chunks = [weights.group - weights.first_column % weights.group, weights.group]
        .map(|length| length / CHUNK);
    let (mut scales, batch) = ([[0.0; SCALES]; STREAMS], SCALES / groups);
    let batch_bytes = all_scales.steps()[0].wrapping_mul(batch as isize);
    for (start, length) in pieces(distance, batch) {
        for (stream, scales) in scales.iter_mut().enumerate() {
            let top = (start + stream * distance).min(count);
            let part = all_scales.slice([top, 0], [length.min(count - top), groups]);
            widen(part, MatMut::new(scales, part.extent(), groups));
        }
        let (sums, scales) = (&mut *sums, &scales);
        level.run(
            #[inline(always)]
            move || {
                for index in 0..length {
                    let mut lines: [&[i8]; STREAMS] = [&[]; STREAMS];
                    for (stream, line) in lines.iter_mut().enumerate() {
                        let at = (start + index + stream * distance).min(count - 1);
                        *line = values.row(at);
                        let next_batch = all_scales.address([at, 0]).wrapping_offset(batch_bytes);
                        prefetch(next_batch);
                        prefetch(next_batch.wrapping_add(LINE));
                    }
                    let totals = dot_lines::<L, BITS, BYTES>(
                        level,
                        row,
                        lines,
                        scales,
                        index * groups,
                        chunks,
                    );
                    for (stream, total) in totals.into_iter().enumerate() {
                        if let Some(sum) = sums.get_mut(start + index + stream * distance) {
                            *sum += total;
                        }
                    }
                }
            },
        );
    }
}

/// The lines' scales start at `group`. It has `chunks_left`, and later groups have `chunks`.
#[inline(always)]
fn dot_lines<L: Level, const BITS: usize, const BYTES: usize>(
    level: L,
    row: &[f32],
    lines: [&[i8]; STREAMS],
    scales: &[[f32; SCALES]; STREAMS],
    mut group: usize,
    [mut chunks_left, chunks]: [usize; 2],
) -> [f32; STREAMS] {
    const AHEAD: usize = 8 * LINE;

    let (simd, lanes, (whole, rest)) = (level.simd(), lanes::<f32, L>(), row.as_chunks::<CHUNK>());
    // A check of bounds within the loop would make the compiler spill its vectors.
    let mut chunked: [&[[i8; BYTES]]; STREAMS] = [&[]; STREAMS];
    for (chunked, line) in chunked.iter_mut().zip(lines) {
        *chunked = &line.as_chunks().0[..whole.len()];
    }
    let (mut vectors, mut index) = ([Floats::<L>::zeroed(); STREAMS], 0);
    while index < whole.len() {
        for stream in 0..STREAMS {
            let (chunk, factors) = (&chunked[stream][index], &whole[index]);
            prefetch(chunk.as_ptr().wrapping_add(AHEAD));
            let mut sum = simd.mul_f32s(level.load_integers::<BITS>(chunk, 0), read(factors));
            for vector in 1..CHUNK / lanes {
                let values = level.load_integers::<BITS>(chunk, vector * lanes);
                sum = simd.mul_add_e_f32s(values, read(&factors[vector * lanes..]), sum);
            }
            let scale = simd.splat_f32s(scales[stream][group % SCALES]);
            vectors[stream] = simd.mul_add_e_f32s(sum, scale, vectors[stream]);
        }
        (index, chunks_left) = (index + 1, chunks_left - 1);
        if chunks_left == 0 {
            (group, chunks_left) = (group + 1, chunks);
        }
    }
    let mut totals = [0.0; STREAMS];
    for (total, vector) in totals.iter_mut().zip(vectors) {
        *total = simd.reduce_sum_f32s(vector);
    }
    for (k, factor) in (whole.len() * CHUNK..).zip(rest) {
        for stream in 0..STREAMS {
            totals[stream] += factor * (integer::<BITS>(lines[stream], k) * scales[stream][group]);
        }
    }
    totals
}

fn widen(scales: AnyRef<'_>, to: MatMut<'_, f32>) {
    match scales.element() {
        element if element.is::<f16>() => convert::<f16, f32>(scales.bits(), to),
        element if element.is::<bf16>() => convert::<bf16, f32>(scales.bits(), to),
        _ => convert::<f32, f32>(scales.bits(), to),
    }
}
