//! Casts runs of numbers, by the rules of [`Number::cast`].
#![allow(dead_code)]

use core::mem::MaybeUninit;
use core::slice;

use half::f16;
use half::slice::HalfFloatSliceExt;
use pulp::{Arch, Simd, WithSimd};

use super::simd;
use crate::tensor::Number;
use crate::tensor::element::narrow_to_odd;
use crate::tensor::element::sealed::Kind;

/// Casts each element of `from` into `to`.
///
/// # Panics
/// If the lengths differ.
pub(crate) fn convert_slice<A: Number, U: Number>(from: &[A], to: &mut [U]) {
    assert_eq!(from.len(), to.len());
    let arch = simd::arch();
    // SAFETY: both slices have this length, and a mutable one overlaps no other.
    unsafe { convert::<A, U>(arch, to.as_mut_ptr().cast(), from.as_ptr().cast(), from.len()) }
}

/// [`convert`] with its types erased.
pub(super) type Converter = unsafe fn(Arch, to: *mut u8, from: *const u8, length: usize);

/// Casts `length` elements.
///
/// # Safety
/// `from` holds that many `A`, `to` has room for that many `U`, and they do not overlap. `arch`
/// comes from [`simd::arch`].
pub(super) unsafe fn convert<A: Number, U: Number>(
    arch: Arch,
    to: *mut u8,
    from: *const u8,
    length: usize,
) {
    struct Run<A, U>(*mut U, *const A, usize);

    impl<A: Number, U: Number> WithSimd for Run<A, U> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            // SAFETY: the promise of `convert`'s caller.
            unsafe { convert_in_line::<S, A, U>(self.0, self.1, self.2) }
        }
    }

    simd::dispatch(arch, Run::<A, U>(to.cast(), from.cast(), length));
}

/// # Safety
/// As [`convert`], and `S` is the level that [`simd::dispatch`] chose.
#[inline(always)]
pub(super) unsafe fn convert_in_line<S: Simd, A: Number, U: Number>(
    to: *mut U,
    from: *const A,
    length: usize,
) {
    // The compiler does not vectorise casts of `f16`, so they go in bulk by way of `f32`.
    let from_f16 = const { matches!(A::KIND, Kind::F16) };
    let to_f16 = const { matches!(U::KIND, Kind::F16) };
    // SAFETY: the caller's promise, and `KIND` names the type.
    unsafe {
        if const { matches!((A::KIND, U::KIND), (Kind::F16, Kind::F32)) } {
            widen::<S>(to.cast(), from.cast(), length);
        } else if const { matches!((A::KIND, U::KIND), (Kind::F32, Kind::F16)) } {
            narrow::<S>(to.cast(), from.cast(), length);
        } else if from_f16 || to_f16 {
            const CHUNK: usize = 256;
            let mut buffer = MaybeUninit::<[f32; CHUNK]>::uninit();
            let middle: *mut f32 = buffer.as_mut_ptr().cast();
            for done in (0..length).step_by(CHUNK) {
                let (to, from, length) = (to.add(done), from.add(done), CHUNK.min(length - done));
                match from_f16 {
                    true => widen::<S>(middle, from.cast(), length),
                    false => each(middle, from, length, before_rounding),
                }
                match to_f16 {
                    true => narrow::<S>(to.cast(), middle, length),
                    false => each(to, middle, length, cast_in_vectors),
                }
            }
        } else {
            each(to, from, length, cast_in_vectors);
        }
    }
}

/// An `f32` that rounds to the same `f16` as `value` does.
#[inline(always)]
fn before_rounding<A: Number>(value: A) -> f32 {
    if const { matches!(A::KIND, Kind::F64) } { narrow_to_odd(value.cast()) } else { value.cast() }
}

/// [`Number::cast`], in other steps where the compiler would not vectorise its own.
#[inline(always)]
fn cast_in_vectors<A: Number, U: Number>(value: A) -> U {
    let truncates = const { cfg!(target_arch = "x86_64") && A::IS_FLOAT && !U::IS_FLOAT };
    let is_to_bf16 = const { !A::IS_FLOAT && matches!(U::KIND, Kind::Bf16) };
    // Each type on the way holds exactly the values that matter.
    // SAFETY: what is `bounded` lies in the range of `U`, and the integer type has all of that.
    let whole = unsafe {
        match (size_of::<A>(), size_of::<U>()) {
            (..=4, ..=2) if truncates => bounded::<f32, U>(value.cast()).to_int_unchecked::<i32>(),
            _ if truncates && matches!(U::KIND, Kind::U32) => {
                bounded::<f64, U>(value.cast()).to_int_unchecked::<u32>().cast_signed()
            }
            (_, ..=4) if truncates => bounded::<f64, U>(value.cast()).to_int_unchecked::<i32>(),
            (..=2, _) if is_to_bf16 => return value.cast::<f32>().cast(),
            (4, _) if is_to_bf16 => return value.cast::<f64>().cast(),
            _ => return value.cast(),
        }
    };
    // Saturating once more would lead the compiler back to its own way. The target is little-endian.
    bytemuck::pod_read_unaligned(&whole.to_le_bytes()[..size_of::<U>()])
}

/// The nearest value in the range of `U`, whose ends `F` must hold exactly, and 0 for NaN.
#[inline(always)]
fn bounded<F: Number, U: Number>(value: F) -> F {
    let (lowest, highest) = (U::LOWEST.cast(), U::HIGHEST.cast());
    let value = if value.partial_cmp(&value).is_none() { F::zero() } else { value };
    let value = if value > lowest { value } else { lowest };
    if value < highest { value } else { highest }
}

/// This and the functions below are unsafe as [`convert_in_line`] is.
#[inline(always)]
unsafe fn each<A, U>(to: *mut U, from: *const A, length: usize, cast: impl Fn(A) -> U) {
    for index in 0..length {
        // SAFETY: the caller's promise.
        unsafe { to.add(index).write(cast(from.add(index).read())) }
    }
}

#[inline(always)]
unsafe fn widen<S: Simd>(to: *mut f32, from: *const f16, length: usize) {
    // SAFETY: the caller's promise. The output is zeroed before it is seen as a slice.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if !S::IS_SCALAR && length >= f16c::WIDTH {
            return f16c::widen(to, from, length);
        }
        to.write_bytes(0, length);
        let to = slice::from_raw_parts_mut(to, length);
        slice::from_raw_parts(from, length).convert_to_f32_slice(to);
    }
}

#[inline(always)]
unsafe fn narrow<S: Simd>(to: *mut f16, from: *const f32, length: usize) {
    // SAFETY: as in `widen`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if !S::IS_SCALAR && length >= f16c::WIDTH {
            return f16c::narrow(to, from, length);
        }
        to.write_bytes(0, length);
        let from = slice::from_raw_parts(from, length);
        slice::from_raw_parts_mut(to, length).convert_from_f32_slice(from);
    }
}

/// `half` makes a call for every vector. These need F16C, and at least one vector.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use core::arch::x86_64::*;

    use half::f16;

    pub const WIDTH: usize = 8;

    /// Calls `step` where each vector starts. The last one ends with the run, so it may overlap.
    #[inline(always)]
    fn each_vector(length: usize, step: impl Fn(usize)) {
        for vector in 0..length / WIDTH {
            step(vector * WIDTH);
        }
        if !length.is_multiple_of(WIDTH) {
            step(length - WIDTH);
        }
    }

    #[inline(always)]
    pub unsafe fn widen(to: *mut f32, from: *const f16, length: usize) {
        each_vector(
            length,
            #[inline(always)]
            // SAFETY: each vector lies within the caller's run.
            |at| unsafe {
                _mm256_storeu_ps(to.add(at), _mm256_cvtph_ps(_mm_loadu_si128(from.add(at).cast())));
            },
        );
    }

    #[inline(always)]
    pub unsafe fn narrow(to: *mut f16, from: *const f32, length: usize) {
        each_vector(
            length,
            #[inline(always)]
            // SAFETY: each vector lies within the caller's run.
            |at| unsafe {
                let halves =
                    _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(from.add(at)));
                _mm_storeu_si128(to.add(at).cast(), halves);
            },
        );
    }
}
