//! Products of small static shapes: unrolled, and read and written where they lie.

use core::marker::PhantomData;

use bytemuck::Zeroable;
use num_traits::{One, Zero};
use pulp::{Simd, WithSimd};

use super::batches::{Matrices, Operands};
use super::element::MatmulElement;
use super::shapes::from_right;
use super::tiles::Scaling;
use crate::compute::mat::{Mat, MatMut, MatRef};
use crate::compute::real::{Real, Vector, lanes};
use crate::compute::simd;
use crate::erased::last_matrix;
use crate::layout::Mapping;
use crate::tensor::Number;
use crate::tensor::element::sealed::{Arithmetic, Kind};
use crate::tuple::outline::Outline;

/// The largest extent that is unrolled.
const LIMIT: usize = 16;

/// The layouts of the two inputs.
pub(super) trait Inputs {
    /// The static extents, or zeros if the matrices are not both static and small.
    const ROWS: usize;
    const DEPTH: usize;
    const COLUMNS: usize;
}

impl<A: Mapping, B: Mapping> Inputs for (A, B) {
    const ROWS: usize = small_extents(A::SHAPE, B::SHAPE)[0];
    const DEPTH: usize = small_extents(A::SHAPE, B::SHAPE)[1];
    const COLUMNS: usize = small_extents(A::SHAPE, B::SHAPE)[2];
}

/// `f16` is left to the packer, as widening it one element at a time is slow.
pub(super) const fn suits<T: Number, L: Inputs>() -> bool {
    L::ROWS > 0 && !matches!(T::KIND, Kind::F16)
}

const fn small_extents(lhs: Outline, rhs: Outline) -> [usize; 3] {
    match [from_right(lhs, 1), from_right(lhs, 0), from_right(rhs, 1), from_right(rhs, 0)] {
        [Some(m @ 1..=LIMIT), Some(k @ 1..=LIMIT), Some(inner), Some(n @ 1..=LIMIT)]
            if inner == k =>
        {
            [m, k, n]
        }
        _ => [0; 3],
    }
}

/// The inputs and the output of one product.
type Windows<'a, T, U> = ([MatRef<'a, T>; 2], MatMut<'a, U>);

/// Multiplies the `windows`, which must exist and have the extents of `L`, with the narrowest vectors that hold a row.
#[inline(always)]
pub(super) fn multiply<'a, T: MatmulElement, U: Number, L: Inputs>(
    scaling: Scaling<T::Sum>,
    windows: impl FnOnce() -> Option<Windows<'a, T, U>>,
) {
    struct Work<L, S, F>(PhantomData<L>, Scaling<S>, F);

    impl<'a, T: MatmulElement, U: Number, L: Inputs, F> WithSimd for Work<L, T::Sum, F>
    where
        F: FnOnce() -> Option<Windows<'a, T, U>>,
    {
        type Output = ();

        /// Eight sums in flight, or twelve short ones, hide the latency of a multiply-add.
        #[inline(always)]
        fn with_simd<I: Simd>(self, simd: I) {
            let ([lhs, rhs], out) = self.2().expect("the matrices are strided");
            let mut small = Small { lhs, rhs, out, scaling: self.1, inputs: self.0 };
            if const { L::COLUMNS <= lanes::<T::Unrolled, I>() } {
                small.cover::<I, 8, 1>(simd);
            } else if const { L::ROWS > 8 && size_of::<I::f32s>() == 16 } {
                small.cover::<I, 6, 2>(simd);
            } else {
                small.cover::<I, 4, 2>(simd);
            }
        }
    }

    let work = Work(PhantomData::<L>, scaling, windows);
    #[cfg(target_arch = "x86_64")]
    if const { L::COLUMNS * size_of::<T::Unrolled>() <= 32 } {
        let Some(avx2) = simd::avx2(simd::arch()) else {
            return out_of_line(move || work.with_simd(pulp::Scalar));
        };
        return simd::with_avx2(
            avx2,
            #[inline(always)]
            move || match const { L::COLUMNS * size_of::<T::Unrolled>() <= 16 } {
                true => work.with_simd(pulp::x86::V3_128b(avx2)),
                false => work.with_simd(avx2),
            },
        );
    }
    simd::arch().dispatch(work);
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn out_of_line(work: impl FnOnce()) {
    work();
}

/// Multiplies a batch whose matrices are strided, and says whether this is one.
pub(super) fn multiply_batches<T: MatmulElement, U: Number, A: Mapping, B: Mapping>(
    operands: &mut Operands<'_>,
    layouts: (&A, &B, &impl Mapping),
    scaling: Scaling<T::Sum>,
) -> bool {
    /// Tells the compiler what the layout knows.
    #[inline(always)]
    fn known<T, Borrow>(window: Mat<Borrow>, layout: &impl Mapping) -> Option<Mat<Borrow>> {
        let (extent, strides) = last_matrix(layout)?;
        let agrees = |side: usize| {
            window.extent()[side] == extent[side]
                && (extent[side] == 1
                    || window.steps()[side] == strides[side] * size_of::<T>() as isize)
        };
        (agrees(0) && agrees(1)).then_some(window)
    }

    let (a, b, c) = layouts;
    if last_matrix(a).is_none() || last_matrix(b).is_none() || last_matrix(c).is_none() {
        return false;
    }
    let Some(batches) = operands.batches() else { return true };
    batches.for_each(&|Matrices { lhs, rhs, out }| {
        multiply::<T, U, (A, B)>(
            scaling,
            #[inline(always)]
            move || {
                let lhs = known::<T, _>(lhs.strided().ok()?.typed(), a)?;
                let rhs = known::<T, _>(rhs.strided().ok()?.typed(), b)?;
                Some(([lhs, rhs], known::<U, _>(out.strided().ok()?.typed(), c)?))
            },
        );
    });
    true
}

struct Small<'a, T: MatmulElement, U, L> {
    lhs: MatRef<'a, T>,
    rhs: MatRef<'a, T>,
    out: MatMut<'a, U>,
    scaling: Scaling<T::Sum>,
    inputs: PhantomData<L>,
}

impl<T: MatmulElement, U: Number, L: Inputs> Small<'_, T, U, L> {
    /// Covers the output with register blocks of `R` rows and `V` vectors.
    #[inline(always)]
    fn cover<I: Simd, const R: usize, const V: usize>(&mut self, simd: I) {
        let width = V * lanes::<T::Unrolled, I>();
        for index in 0..L::COLUMNS / width {
            self.cover_columns::<I, R, V>(simd, index * width, width);
        }
        if const { !L::COLUMNS.is_multiple_of(V * lanes::<T::Unrolled, I>()) } {
            self.cover_columns::<I, R, V>(simd, L::COLUMNS / width * width, L::COLUMNS % width);
        }
    }

    #[inline(always)]
    fn cover_columns<I: Simd, const R: usize, const V: usize>(
        &mut self,
        simd: I,
        column: usize,
        width: usize,
    ) {
        // The heights differ by one at most, as a low block has too few sums in flight.
        let (height, taller) = const { split_evenly(L::ROWS, R) };
        if const { split_evenly(L::ROWS, R).1 > 0 } {
            for index in 0..taller {
                self.block::<I, R, V>(simd, (index * (height + 1), column), (height + 1, width));
            }
        }
        for index in taller..L::ROWS.div_ceil(R) {
            self.block::<I, R, V>(simd, (index * height + taller, column), (height, width));
        }
    }

    /// Computes a rectangle within the output. Its extent is a constant once this is inlined.
    #[inline(always)]
    fn block<I: Simd, const R: usize, const V: usize>(
        &mut self,
        simd: I,
        (row, column): (usize, usize),
        (height, width): (usize, usize),
    ) {
        let mut sums = [[Vector::<T::Unrolled, I>::zeroed(); V]; R];
        unrolled::<L>(
            #[inline(always)]
            |k| {
                let mut vectors = [Vector::<T::Unrolled, I>::zeroed(); V];
                let lanes: &mut [T::Unrolled] = bytemuck::cast_slice_mut(&mut vectors);
                for (j, lane) in lanes[..width].iter_mut().enumerate() {
                    *lane = self.rhs.get([k, column + j]).cast();
                }
                for (i, sums) in sums[..height].iter_mut().enumerate() {
                    let factor = T::Unrolled::splat(simd, self.lhs.get([row + i, k]).cast());
                    for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                        *sum = T::Unrolled::fma(simd, factor, vector, *sum);
                    }
                }
            },
        );
        let Scaling { alpha, beta } = self.scaling;
        if alpha.is_one() && beta.is_zero() {
            for (i, sums) in sums[..height].iter().enumerate() {
                let lanes = &bytemuck::cast_slice::<_, T::Unrolled>(sums)[..width];
                for (j, sum) in lanes.iter().enumerate() {
                    *self.out.get_mut([row + i, column + j]) = sum.cast::<T::Sum>().cast();
                }
            }
            return;
        }
        for (i, sums) in sums[..height].iter().enumerate() {
            let lanes = &bytemuck::cast_slice::<_, T::Unrolled>(sums)[..width];
            let mut new = [T::Sum::zeroed(); LIMIT];
            for (new, lane) in new.iter_mut().zip(lanes) {
                *new = alpha.mul_wrapping(lane.cast());
            }
            if !beta.is_zero() {
                for (j, new) in new[..width].iter_mut().enumerate() {
                    let old = self.out.get_mut([row + i, column + j]).cast();
                    *new = new.add_wrapping(beta.mul_wrapping(old));
                }
            }
            for (j, new) in new[..width].iter().enumerate() {
                *self.out.get_mut([row + i, column + j]) = new.cast();
            }
        }
    }
}

/// Cuts `rows` into the fewest blocks of at most `most`. Gives the height of the lowest, and how
/// many are taller by one.
const fn split_evenly(rows: usize, most: usize) -> (usize, usize) {
    match rows.div_ceil(most) {
        0 => (0, 0),
        blocks => (rows / blocks, rows % blocks),
    }
}

/// Calls `step` with each index of the inner extent, without a loop.
#[inline(always)]
fn unrolled<L: Inputs>(mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($index:literal)*) => { $(if const { $index < L::DEPTH } { step($index) })* };
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}
