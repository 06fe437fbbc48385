//! Moving elements along rows, and running sums. Every window has contiguous rows.

use bytemuck::Pod;
use pulp::{Simd, WithSimd};

use super::mat::{MatMut, MatRef};
use super::simd;

/// Calls `work` with each row of `to` and its number, compiled for the SIMD level in use.
#[inline(always)]
pub fn for_each_row<T>(mut to: MatMut<'_, T>, mut work: impl FnMut(usize, &mut [T])) {
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || {
            for row in 0..to.rows() {
                work(row, to.row_mut(row));
            }
        },
    );
}

/// `to[i, j] = function(from[i, j])`.
#[cfg(feature = "fp8")]
#[inline(always)]
pub fn map<A: Copy, B>(from: MatRef<'_, A>, to: MatMut<'_, B>, function: impl Fn(A) -> B) {
    for_each_row(
        to,
        #[inline(always)]
        move |row, places| {
            for (place, &value) in places.iter_mut().zip(from.row(row)) {
                *place = function(value);
            }
        },
    );
}

/// The place of the first index that is not below `count`.
pub fn first_outside(indices: &[u32], count: usize) -> Option<usize> {
    let largest = simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        || indices.iter().fold(0, |largest, &index| index.max(largest)),
    );
    let is_outside = |index: &u32| *index as usize >= count;
    is_outside(&largest).then(|| indices.iter().position(is_outside))?
}

/// `to[i, j] = from[i, indices[i, j]]`.
///
/// # Panics
/// If an index is out of range.
pub fn gather<T: Pod>(from: MatRef<'_, T>, indices: MatRef<'_, u32>, to: MatMut<'_, T>) {
    for_each_row(
        to,
        #[inline(always)]
        move |row, places| {
            let (table, indices) = (from.row(row), indices.row(row));
            let done = simd::gather_words(table, indices, places);
            for (place, &index) in places[done..].iter_mut().zip(&indices[done..]) {
                *place = table[index as usize];
            }
        },
    );
}

/// `to[i, indices[i, j]] = values[i, j]`. Only AVX-512 has an instruction for this, which is no faster.
///
/// # Panics
/// If an index is out of range.
pub fn scatter<T: Pod>(values: MatRef<'_, T>, indices: MatRef<'_, u32>, mut to: MatMut<'_, T>) {
    for row in 0..to.rows() {
        let places = to.row_mut(row);
        for (&value, &index) in values.row(row).iter().zip(indices.row(row)) {
            places[index as usize] = value;
        }
    }
}

/// `to[i, 2j] = even[i, j]` and `to[i, 2j + 1] = odd[i, j]`.
pub fn interleave<T: Pod>(even: MatRef<'_, T>, odd: MatRef<'_, T>, to: MatMut<'_, T>) {
    for_each_row(
        to,
        #[inline(always)]
        move |row, places| {
            let pairs = even.row(row).iter().zip(odd.row(row));
            for (place, (&first, &second)) in places.as_chunks_mut().0.iter_mut().zip(pairs) {
                *place = [first, second];
            }
        },
    );
}

/// `to[i, j] = from[i, 2j + PHASE]`.
pub fn deinterleave<T: Pod, const PHASE: usize>(from: MatRef<'_, T>, to: MatMut<'_, T>) {
    for_each_row(
        to,
        #[inline(always)]
        move |row, places| {
            for (place, pair) in places.iter_mut().zip(from.row(row).as_chunks::<2>().0) {
                *place = pair[PHASE];
            }
        },
    );
}

/// Splits each byte into two integers of 4 bits, the low half first.
pub fn unpack_int4(bytes: MatRef<'_, u8>, is_signed: bool, to: MatMut<'_, i8>) {
    let sign = if is_signed { 8 } else { 0 };
    for_each_row(
        to,
        #[inline(always)]
        move |row, places| {
            for (place, &byte) in places.as_chunks_mut().0.iter_mut().zip(bytes.row(row)) {
                let extend = |half: u8| (half ^ sign).wrapping_sub(sign).cast_signed();
                *place = [extend(byte & 0xf), extend(byte >> 4)];
            }
        },
    );
}

/// The inverse of [`unpack_int4`], which saturates.
pub fn pack_int4(from: MatRef<'_, i8>, is_signed: bool, bytes: MatMut<'_, u8>) {
    let (lowest, highest) = if is_signed { (-8, 7) } else { (0, 15) };
    for_each_row(
        bytes,
        #[inline(always)]
        move |row, places| {
            for (place, &[low, high]) in places.iter_mut().zip(from.row(row).as_chunks().0) {
                let half = |value: i8| value.max(lowest).min(highest).cast_unsigned() & 0xf;
                *place = half(low) | half(high) << 4;
            }
        },
    );
}

/// Replaces each value with the sum of `start` and the values up to it.
pub fn running_sums(start: f64, values: &mut [f64]) {
    struct Scan<'a>(f64, &'a mut [f64]);

    impl WithSimd for Scan<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (Self(mut total, values), zero) = (self, simd.splat_f64s(-0.0));
            let (vectors, tail) = S::as_mut_simd_f64s(values);
            for vector in vectors {
                let mut sums = *vector;
                for level in 0..S::F64_LANES.ilog2() {
                    let moved = simd.rotate_right_f64s(sums, 1 << level);
                    let kept = simd.mask_between_m64s(1 << level, S::F64_LANES as u64).mask();
                    sums = simd.add_f64s(sums, simd.select_f64s(kept, moved, zero));
                }
                *vector = simd.add_f64s(sums, simd.splat_f64s(total));
                total += bytemuck::cast_slice::<_, f64>(&[sums])[S::F64_LANES - 1];
            }
            for value in tail {
                total += *value;
                *value = total;
            }
        }
    }

    simd::arch().dispatch(Scan(start, values));
}
