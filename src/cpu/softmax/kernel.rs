//! The three passes of softmax: the peak of each lane, the exponentials and their sum, and the scaling.

use pulp::{Simd, WithSimd};
use smallvec::SmallVec;

use crate::compute::exp::exp_of_negative;
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::real::{MOST_LANES, Real, Vector, as_vectors, lanes, map_lanes};
use crate::compute::reduce::{DEPTH, fold_columns, fold_lanes, join_lanes, run_length};
use crate::compute::simd::{LINE, arch, prefetch};
use crate::tensor::Number;

/// The bytes of the longest row that L1d holds beside the next one, in both the input and the output.
const LONGEST_PREFETCHED_ROW: usize = 8192;
/// How many bytes ahead both are prefetched otherwise.
const WITHIN_ROW: [isize; 2] = [2048; 2];

/// Normalises each row of `from` into `to`.
pub fn softmax_rows<F: Real>(from: MatRef<'_, F>, to: MatMut<'_, F>) {
    arch().dispatch(WholeRows { from, to });
}

struct WholeRows<'a, F> {
    from: MatRef<'a, F>,
    to: MatMut<'a, F>,
}

impl<F: Real> WithSimd for WholeRows<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { from, mut to } = self;
        // Each pass ends in a long chain of steps, which the same pass over the next rows overlaps.
        const GROUP: usize = 8;
        let group = (run_length::<F>() / from.columns()).clamp(1, GROUP);
        let ahead = match from.columns() * size_of::<F>() <= LONGEST_PREFETCHED_ROW {
            true => [from.steps()[0], to.steps()[0]].map(|step| step.wrapping_mul(group as isize)),
            false => WITHIN_ROW,
        };
        for first in (0..from.rows()).step_by(group) {
            let values = &mut [F::zero(); GROUP][..group.min(from.rows() - first)];
            for (row, peak) in (first..).zip(&mut *values) {
                *peak = peak_of(simd, from.row(row));
            }
            for (row, value) in (first..).zip(&mut *values) {
                let sum = exponentials_of_row(simd, from.row(row), to.row_mut(row), *value, ahead);
                *value = sum.recip().cast();
            }
            for (row, &factor) in (first..).zip(&*values) {
                scale_row(to.row_mut(row), factor);
            }
        }
    }
}

/// NaN may be passed over, as it spoils the sum anyway.
#[inline(always)]
fn greater<F: Real>(a: F, b: F) -> F {
    if a > b { a } else { b }
}

#[inline(always)]
fn peak_of<F: Real, S: Simd>(simd: S, row: &[F]) -> F {
    let peaks = fold_lanes(
        simd,
        row,
        F::LOWEST,
        #[inline(always)]
        |values| values,
        #[inline(always)]
        |a, b| F::greater_or(simd, a, b),
    );
    join_lanes::<F, S>(peaks, greater)
}

/// Writes `exp(x - peak)` and gives the sum. This pass is the slow one, so it prefetches the input and the output that
/// lie `ahead` bytes on.
#[inline(always)]
fn exponentials_of_row<F: Real, S: Simd>(
    simd: S,
    from: &[F],
    to: &mut [F],
    peak: F,
    ahead: [isize; 2],
) -> f64 {
    let (peak, mut total) = (F::splat(simd, peak), 0.0);
    for (from, to) in from.chunks(run_length::<F>()).zip(to.chunks_mut(run_length::<F>())) {
        let next = [
            from.as_ptr().wrapping_byte_offset(ahead[0]),
            to.as_ptr().wrapping_byte_offset(ahead[1]),
        ];
        let mut sums = F::splat(simd, F::zero());
        map_lanes(
            simd,
            from,
            to,
            F::LOWEST,
            #[inline(always)]
            |first, mut values| {
                for line in 0..size_of_val(&values).div_ceil(LINE) {
                    let offset = first * lanes::<F, S>() + line * LINE / size_of::<F>();
                    prefetch(next[0].wrapping_add(offset));
                    prefetch(next[1].wrapping_add(offset));
                }
                for value in &mut values {
                    *value = F::sub_lanes(simd, *value, peak);
                }
                let results @ [a, b, c, d] = exp_of_negative::<F, S, 4>(simd, values);
                let all = F::add_lanes(simd, F::add_lanes(simd, a, b), F::add_lanes(simd, c, d));
                sums = F::add_lanes(simd, sums, all);
                results
            },
        );
        total += F::sum_of_lanes(simd, sums).cast::<f64>();
    }
    total
}

#[inline(always)]
fn scale_row<F: Real>(row: &mut [F], factor: F) {
    for value in row {
        *value *= factor;
    }
}

/// What is known so far of some lanes, which are the rows of the windows that follow, or else their columns.
#[derive(Clone)]
pub struct Normalizers<F> {
    in_rows: bool,
    /// Padded to whole blocks of vectors.
    peaks: SmallVec<[F; 64]>,
    sums: SmallVec<[f64; 16]>,
}

pub enum Pass<'a, F> {
    /// Raises each lane's peak.
    Peaks(MatRef<'a, F>),
    /// Writes `exp(x - peak)`, and adds it to the lane's sum.
    Exponentials(MatRef<'a, F>, MatMut<'a, F>),
    /// Divides by the lane's sum, in place.
    Scaling(MatMut<'a, F>),
}

impl<F: Real> Normalizers<F> {
    pub fn new(lanes: usize, in_rows: bool) -> Self {
        let peaks = SmallVec::from_elem(F::LOWEST, lanes.next_multiple_of(4 * MOST_LANES));
        Self { in_rows, peaks, sums: SmallVec::from_elem(0.0, lanes) }
    }

    pub fn run(&mut self, pass: Pass<'_, F>) {
        arch().dispatch(Passing(self, pass));
    }

    #[inline(always)]
    fn along_rows<S: Simd>(&mut self, simd: S, mut pass: Pass<'_, F>) {
        for (row, (peak, sum)) in self.peaks.iter_mut().zip(&mut self.sums).enumerate() {
            match &mut pass {
                Pass::Peaks(from) => *peak = greater(*peak, peak_of(simd, from.row(row))),
                Pass::Exponentials(from, to) => {
                    *sum += exponentials_of_row(
                        simd,
                        from.row(row),
                        to.row_mut(row),
                        *peak,
                        WITHIN_ROW,
                    );
                }
                Pass::Scaling(to) => scale_row(to.row_mut(row), sum.recip().cast()),
            }
        }
    }

    #[inline(always)]
    fn down_columns<S: Simd>(&mut self, simd: S, pass: Pass<'_, F>) {
        match pass {
            Pass::Peaks(from) => fold_columns(from, &mut self.peaks, |value, _, _| value, greater),
            Pass::Exponentials(from, to) => self.exponentials_of_columns(simd, from, to),
            Pass::Scaling(mut to) => {
                let factors = &mut self.peaks.clone()[..];
                for (factor, sum) in factors.iter_mut().zip(&self.sums) {
                    *factor = sum.recip().cast();
                }
                for row in 0..to.rows() {
                    for (value, &factor) in to.row_mut(row).iter_mut().zip(&*factors) {
                        *value *= factor;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn exponentials_of_columns<S: Simd>(
        &mut self,
        simd: S,
        from: MatRef<'_, F>,
        mut to: MatMut<'_, F>,
    ) {
        let (peaks, _) = as_vectors::<F, S>(&self.peaks);
        let sums = &mut SmallVec::<[F; 64]>::from_elem(F::zero(), self.peaks.len())[..];
        for row in 0..from.rows() {
            let vectors: &mut [Vector<F, S>] = bytemuck::cast_slice_mut(sums);
            map_lanes(
                simd,
                from.row(row),
                to.row_mut(row),
                F::LOWEST,
                #[inline(always)]
                |first, mut values| {
                    for (value, &peak) in values.iter_mut().zip(&peaks[first..first + 4]) {
                        *value = F::sub_lanes(simd, *value, peak);
                    }
                    let results = exp_of_negative::<F, S, 4>(simd, values);
                    for (sum, result) in vectors[first..first + 4].iter_mut().zip(results) {
                        *sum = F::add_lanes(simd, *sum, result);
                    }
                    results
                },
            );
            if (row + 1).is_multiple_of(DEPTH) || row + 1 == from.rows() {
                for (total, sum) in self.sums.iter_mut().zip(&mut *sums) {
                    *total += core::mem::take(sum).cast::<f64>();
                }
            }
        }
    }
}

struct Passing<'a, 'b, F>(&'a mut Normalizers<F>, Pass<'b, F>);

impl<F: Real> WithSimd for Passing<'_, '_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(lanes, pass) = self;
        if lanes.in_rows { lanes.along_rows(simd, pass) } else { lanes.down_columns(simd, pass) }
    }
}
