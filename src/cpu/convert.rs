//! Casts runs of numbers, by the rules of [`Number::cast`].

use core::mem::MaybeUninit;
use core::slice;

use pulp::Arch;

use super::simd::vectorize;
use crate::tensor::Number;
use crate::tensor::element::sealed::Kind;

/// Casts each element of `from` into `to`.
///
/// # Panics
/// If the lengths differ.
pub(crate) fn convert_slice<A: Number, U: Number>(from: &[A], to: &mut [U]) {
    assert_eq!(from.len(), to.len());
    let arch = super::simd::arch();
    // SAFETY: both slices have this length, and a mutable one overlaps no other.
    unsafe { convert::<A, U>(arch, to.as_mut_ptr().cast(), from.as_ptr().cast(), from.len()) }
}

/// [`convert`] with its types erased.
pub(super) type Converter = unsafe fn(Arch, to: *mut u8, from: *const u8, length: usize);

/// Casts `length` elements.
///
/// # Safety
/// `from` holds that many `A`, `to` has room for that many `U`, and they do not overlap. `arch`
/// comes from [`simd::arch`](super::simd::arch).
pub(super) unsafe fn convert<A: Number, U: Number>(
    arch: Arch,
    to: *mut u8,
    from: *const u8,
    length: usize,
) {
    // The compiler does not vectorise casts of `f16`, so they go in bulk by way of `f32`. Only
    // `f64` would be rounded twice that way.
    let from_f16 = const { matches!(A::KIND, Kind::F16) };
    let to_f16 = const { matches!(U::KIND, Kind::F16) && !matches!(A::KIND, Kind::F64) };
    // SAFETY: the caller's promise, and `KIND` names the type.
    unsafe {
        if const { matches!((A::KIND, U::KIND), (Kind::F16, Kind::F32)) } {
            half_floats::widen(arch, to.cast(), from.cast(), length);
        } else if const { matches!((A::KIND, U::KIND), (Kind::F32, Kind::F16)) } {
            half_floats::narrow(arch, to.cast(), from.cast(), length);
        } else if from_f16 || to_f16 {
            const CHUNK: usize = 256;
            let mut buffer = MaybeUninit::<[f32; CHUNK]>::uninit();
            let middle = buffer.as_mut_ptr().cast();
            for done in (0..length).step_by(CHUNK) {
                let length = CHUNK.min(length - done);
                convert::<A, f32>(arch, middle, from.add(done * size_of::<A>()), length);
                convert::<f32, U>(arch, to.add(done * size_of::<U>()), middle, length);
            }
        } else {
            let to = slice::from_raw_parts_mut(to.cast(), length);
            let from = slice::from_raw_parts(from.cast(), length);
            vectorize(
                arch,
                #[inline(always)]
                || cast_each::<A, U>(to, from),
            );
        }
    }
}

#[inline(always)]
fn cast_each<A: Number, U: Number>(to: &mut [MaybeUninit<U>], from: &[A]) {
    for (to, from) in to.iter_mut().zip(from) {
        to.write(from.cast());
    }
}

/// Casts between `f16` and `f32`. The functions are unsafe as [`convert`] is.
mod half_floats {
    use core::slice;

    use half::f16;
    use half::slice::HalfFloatSliceExt;
    use pulp::Arch;

    pub unsafe fn widen(arch: Arch, to: *mut f32, from: *const f16, length: usize) {
        // SAFETY: the caller's promise; the output is zeroed before it is seen as a slice.
        unsafe {
            match arch {
                #[cfg(target_arch = "x86_64")]
                Arch::V3(_) | Arch::V4(_) if length >= f16c::WIDTH => f16c::widen(to, from, length),
                _ => {
                    to.write_bytes(0, length);
                    let to = slice::from_raw_parts_mut(to, length);
                    slice::from_raw_parts(from, length).convert_to_f32_slice(to);
                }
            }
        }
    }

    pub unsafe fn narrow(arch: Arch, to: *mut f16, from: *const f32, length: usize) {
        // SAFETY: the caller's promise; the output is zeroed before it is seen as a slice.
        unsafe {
            match arch {
                #[cfg(target_arch = "x86_64")]
                Arch::V3(_) | Arch::V4(_) if length >= f16c::WIDTH => {
                    f16c::narrow(to, from, length)
                }
                _ => {
                    to.write_bytes(0, length);
                    let from = slice::from_raw_parts(from, length);
                    slice::from_raw_parts_mut(to, length).convert_from_f32_slice(from);
                }
            }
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
            (0..length / WIDTH).for_each(|vector| step(vector * WIDTH));
            step(length - WIDTH);
        }

        #[target_feature(enable = "avx,f16c")]
        pub unsafe fn widen(to: *mut f32, from: *const f16, length: usize) {
            // SAFETY: each vector lies within the caller's run.
            each_vector(length, |at| unsafe {
                _mm256_storeu_ps(to.add(at), _mm256_cvtph_ps(_mm_loadu_si128(from.add(at).cast())));
            });
        }

        #[target_feature(enable = "avx,f16c")]
        pub unsafe fn narrow(to: *mut f16, from: *const f32, length: usize) {
            // SAFETY: each vector lies within the caller's run.
            each_vector(length, |at| unsafe {
                let wide = _mm256_loadu_ps(from.add(at));
                _mm_storeu_si128(
                    to.add(at).cast(),
                    _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(wide),
                );
            });
        }
    }
}
