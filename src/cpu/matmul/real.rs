//! The two types that products are summed in, and how stored elements widen to them.

use half::{bf16, f16};
use pulp::{Simd, WithSimd};

use crate::cpu::simd;
use crate::tensor::{Float, Number};

/// `f32` or `f64`, with its vector at each SIMD level.
pub trait Real: Float + Widen<Wide = Self> {
    /// Holds [`lanes`] values of `Self`, and nothing else.
    type Vector<S: Simd>: bytemuck::Pod;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn product<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a * b + c`, fused where the level can.
    fn fused<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    /// The sum of the lanes.
    fn total<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
}

macro_rules! reals {
    ($($type:ident: $vector:ident $splat:ident $product:ident $fused:ident $total:ident,)*) => {$(
        impl Real for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }
            #[inline(always)]
            fn product<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$product(a, b)
            }
            #[inline(always)]
            fn fused<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$fused(a, b, c)
            }
            #[inline(always)]
            fn total<S: Simd>(simd: S, vector: S::$vector) -> Self {
                simd.$total(vector)
            }
        }
    )*};
}

reals! {
    f32: f32s splat_f32s mul_f32s mul_add_e_f32s reduce_sum_f32s,
    f64: f64s splat_f64s mul_f64s mul_add_e_f64s reduce_sum_f64s,
}

/// The most lanes that any level has.
pub(super) const MOST_LANES: usize = 16;

pub(super) const fn lanes<F: Real, S: Simd>() -> usize {
    size_of::<F::Vector<S>>() / size_of::<F>()
}

/// A stored element that is exactly representable in the type that its products are summed in.
pub trait Widen: Number {
    type Wide: Real;
    /// Whether `Wide` is `Self`.
    const IS_WIDE: bool = Self::IS_FLOAT && size_of::<Self>() == size_of::<Self::Wide>();

    /// Has no branch, so that loops around it vectorise.
    fn widen(self) -> Self::Wide;

    /// Widens as many elements as both slices have.
    ///
    /// # Safety
    /// `S` must be the level that [`dispatch`] chose.
    #[inline(always)]
    unsafe fn widen_all<S: Simd>(narrow: &[Self], wide: &mut [Self::Wide]) {
        widen_each(narrow, wide);
    }
}

#[inline(always)]
fn widen_each<T: Widen>(narrow: &[T], wide: &mut [T::Wide]) {
    let (mut index, length) = (0, narrow.len().min(wide.len()));
    while index < length {
        wide[index] = narrow[index].widen();
        index += 1;
    }
}

/// Runs `work` at the current level, as [`simd::dispatch`] does.
#[inline]
pub(super) fn dispatch(work: impl WithSimd<Output = ()>) {
    simd::dispatch(simd::arch(), work);
}

macro_rules! widen_by_cast {
    ($($type:ident: $wide:ident),*) => {$(
        impl Widen for $type {
            type Wide = $wide;

            #[inline(always)]
            fn widen(self) -> $wide {
                self.cast()
            }
        }
    )*};
}

widen_by_cast!(f64: f64, f32: f32, bf16: f32, i8: f32);

impl Widen for f16 {
    type Wide = f32;

    #[inline(always)]
    fn widen(self) -> f32 {
        const EXPONENT: u32 = 0x1f << 23;
        const REBIAS: u32 = (127 - 15) << 23;
        const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

        let bits = u32::from(self.to_bits());
        let moved = (bits & 0x7fff) << 13;
        let subnormal = f32::from_bits(moved + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
        let rebias = if moved >= EXPONENT { 2 * REBIAS } else { REBIAS };
        let magnitude = if moved & EXPONENT == 0 { subnormal.to_bits() } else { moved + rebias };
        f32::from_bits(magnitude | ((bits & 0x8000) << 16))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn widen_all<S: Simd>(narrow: &[Self], wide: &mut [f32]) {
        use core::arch::x86_64::_mm256_cvtph_ps;

        let mut done = 0;
        if !S::IS_SCALAR {
            for (narrow, wide) in narrow.as_chunks::<8>().0.iter().zip(wide.as_chunks_mut::<8>().0)
            {
                // SAFETY: every other level that `dispatch` chooses has F16C.
                *wide = bytemuck::cast(unsafe { _mm256_cvtph_ps(bytemuck::cast(*narrow)) });
                done += 8;
            }
        }
        widen_each(&narrow[done..], &mut wide[done..]);
    }
}
