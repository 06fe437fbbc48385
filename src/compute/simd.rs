//! The choice of SIMD instructions, made at run time.
#![allow(unsafe_code)]

use core::cell::Cell;
use core::fmt;

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;
use half::f16;
use half::slice::HalfFloatSliceExt;
use pulp::{Arch, Simd, WithSimd};

/// A set of SIMD instructions that operations can run with.
///
/// Operations use the best one that the processor has. A test can [`force`](Self::force) another.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::cpu::SimdLevel;
///
/// for level in SimdLevel::available() {
///     level.force(|| assert_eq!(SimdLevel::current(), level));
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Only what the compilation target guarantees.
    Scalar,
    /// NEON, on AArch64.
    Neon,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

/// The processor lacks the instructions that [`SimdLevel::try_force`] was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this processor does not have {level}")]
#[non_exhaustive]
pub struct SimdUnavailable {
    /// The level that was asked for.
    pub level: SimdLevel,
}

std::thread_local! {
    /// The token of the forced level, or else that of the best one once it has been asked for.
    static CURRENT: Cell<Option<Arch>> = const { Cell::new(None) };
}

impl SimdLevel {
    const BEST_FIRST: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Scalar];

    /// The levels that this processor has, best first. The last is always `Scalar`.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        Self::BEST_FIRST.into_iter().filter(|level| level.token().is_some())
    }

    /// The level that an operation called now, on this thread, runs with.
    #[must_use]
    #[inline]
    pub fn current() -> Self {
        Self::of(arch())
    }

    #[inline]
    pub(crate) fn of(token: Arch) -> Self {
        match token {
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => Self::Neon,
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => Self::Avx2,
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => Self::Avx512,
            _ => Self::Scalar,
        }
    }

    /// Runs `work` with this level. It holds for the operations that `work` calls on this thread,
    /// including the tasks that they hand to rayon. Other threads are not affected.
    ///
    /// # Panics
    /// If the processor does not have this level.
    #[track_caller]
    pub fn force<R>(self, work: impl FnOnce() -> R) -> R {
        match self.try_force(work) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// As [`force`](Self::force).
    ///
    /// # Errors
    /// If the processor does not have this level. Then `work` is not run.
    pub fn try_force<R>(self, work: impl FnOnce() -> R) -> Result<R, SimdUnavailable> {
        let token = self.token().ok_or(SimdUnavailable { level: self })?;
        let _restore = Override::replace(Some(token));
        Ok(work())
    }

    /// The proof that this level's instructions exist, if they do.
    #[inline]
    fn token(self) -> Option<Arch> {
        match self {
            Self::Scalar => Some(Arch::Scalar),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => pulp::aarch64::Neon::try_new().map(Arch::Neon),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 if std::is_x86_feature_detected!("f16c") => {
                pulp::x86::V3::try_new().map(Arch::V3)
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if std::is_x86_feature_detected!("f16c") => {
                pulp::x86::V4::try_new().map(Arch::V4)
            }
            _ => None,
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Scalar => "scalar",
            Self::Neon => "NEON",
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        })
    }
}

/// The token of [`SimdLevel::current`]. On x86, `V3` and `V4` from here also prove F16C.
#[inline]
pub(crate) fn arch() -> Arch {
    #[cold]
    fn detect() -> Arch {
        let best = SimdLevel::BEST_FIRST.into_iter().find_map(SimdLevel::token);
        CURRENT.set(best);
        best.unwrap_or(Arch::Scalar)
    }

    chosen_arch().unwrap_or_else(detect)
}

/// What [`arch`] gives, if this thread has its level already.
#[inline(always)]
pub(crate) fn chosen_arch() -> Option<Arch> {
    CURRENT.get()
}

/// Puts back this thread's forced level when dropped.
pub(crate) struct Override(Option<Arch>);

impl Override {
    fn replace(token: Option<Arch>) -> Self {
        Self(CURRENT.replace(token))
    }

    /// This thread's level, which whatever thread drops it takes on.
    pub(crate) fn current() -> Self {
        Self(CURRENT.get())
    }

    /// Lifts this thread's forced level, as rayon may run a stranger's task here while we wait.
    #[cfg(feature = "rayon")]
    pub(crate) fn suspend() -> Self {
        Self::replace(None)
    }

    /// Applies the suspended level to the calling thread.
    #[cfg(feature = "rayon")]
    pub(crate) fn resume_here(&self) -> Self {
        Self::replace(self.0)
    }
}

impl Drop for Override {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Runs `work` with the instructions of `arch`. Only what is inlined into `work` gets them, so
/// mark it, and all that it calls in a loop, `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorize<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    arch.dispatch(
        #[inline(always)]
        move || {
            align_frame();
            work()
        },
    )
}

/// Makes the calling function keep its spilled vectors aligned, at the price of a register. They may
/// otherwise straddle lines, and in about one process of fifty a page, which halves a loop's speed.
#[inline(always)]
pub(crate) fn align_frame() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code, reason = "only its address counts")] u8);

    core::hint::black_box(core::mem::MaybeUninit::<Line>::uninit().as_mut_ptr());
}

/// Runs `work` with the level of a token from [`arch`]. On x86 it may also use F16C, which `pulp`
/// does not enable, unless the level is scalar.
#[inline(always)]
pub(crate) fn dispatch(arch: Arch, work: impl WithSimd<Output = ()>) {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(avx2) => with_f16c(
            avx2,
            #[inline(always)]
            || work.with_simd(avx2),
        ),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(avx512) => Simd::vectorize(avx512, work),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(neon) => Simd::vectorize(neon, work),
        _ => work.with_simd(pulp::Scalar),
    }
}

/// Runs `work` in a function of its own, which has AVX2, FMA and F16C.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn with_f16c(_: pulp::x86::V3, work: impl FnOnce()) {
    #[target_feature(enable = "avx2,fma,f16c")]
    fn enabled(work: impl FnOnce()) {
        work();
    }
    // SAFETY: this crate has no tokens but those from `arch`, which prove F16C too.
    unsafe { enabled(work) }
}

/// The token for AVX2, if `arch` is that level or a higher one.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn avx2(arch: Arch) -> Option<pulp::x86::V3> {
    match arch {
        Arch::V4(avx512) => Some(*avx512),
        Arch::V3(avx2) => Some(avx2),
        _ => None,
    }
}

/// As [`vectorize`], with AVX2. A closure that goes to the token directly may be taken for `Fn`, and
/// is then called through a shim, which lacks the instructions unless it happens to be inlined.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn with_avx2<R>(simd: pulp::x86::V3, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// As [`vectorize`], but with AVX2 in place of AVX-512: one copy fewer of code that would not gain.
#[inline(always)]
pub(crate) fn vectorize_narrow<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    return match avx2(arch) {
        Some(simd) => with_avx2(simd, work),
        None => work(),
    };
    #[cfg(not(target_arch = "x86_64"))]
    arch.dispatch(work)
}

/// The size of a cache line, as far as blocking and alignment care.
pub(crate) const LINE: usize = 64;

/// Prefetches the line at `address`, which need not be valid, into L1d.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    prefetch_as::<3>(address.cast());
}

/// As [`prefetch`], into L2.
#[inline(always)]
pub(crate) fn prefetch_l2<T>(address: *const T) {
    prefetch_as::<2>(address.cast());
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch_as<const LOCALITY: i32>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE, and a prefetch accesses nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<LOCALITY>(address);
    }
}

/// Widens eight values. On x86 it is one instruction only within [`dispatch`].
#[inline(always)]
pub(crate) fn widen_f16<S: Simd>(_: S, values: [f16; 8]) -> [f32; 8] {
    #[cfg(target_arch = "x86_64")]
    if !S::IS_SCALAR {
        // SAFETY: this crate has no tokens but those from `arch`, which prove F16C.
        return cast(unsafe { core::arch::x86_64::_mm256_cvtph_ps(cast(values)) });
    }
    let mut wide = [0.0; 8];
    values.convert_to_f32_slice(&mut wide);
    wide
}

/// Widens the four values that fill a NEON vector.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(crate) fn widen_four_f16(_: pulp::aarch64::Neon, values: [f16; 4]) -> [f32; 4] {
    use core::arch::aarch64::{float16x4_t, vcvt_f32_f16};
    // SAFETY: any 64 bits are four halves, and the token proves NEON.
    bytemuck::cast(unsafe { vcvt_f32_f16(core::mem::transmute::<[f16; 4], float16x4_t>(values)) })
}

/// The inverse of [`widen_f16`], which rounds to the nearest value.
#[inline(always)]
pub(crate) fn narrow_f16<S: Simd>(_: S, values: [f32; 8]) -> [f16; 8] {
    #[cfg(target_arch = "x86_64")]
    if !S::IS_SCALAR {
        use core::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtps_ph};
        // SAFETY: as in `widen_f16`.
        return cast(unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(values)) });
    }
    let mut narrow = [f16::ZERO; 8];
    narrow.convert_from_f32_slice(&values);
    narrow
}

/// Sets the first of `places` to the entries of `table` at `indices`, as many as the level has an instruction for, and
/// says how many. An index out of range gives the last entry. It is fast only within [`vectorize_narrow`].
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn gather_words<T: bytemuck::Pod>(
    table: &[T],
    indices: &[u32],
    places: &mut [T],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let (4, Some(simd), Ok(count @ 1..)) =
        (size_of::<T>(), avx2(arch()), i32::try_from(table.len()))
    {
        let last = simd.splat_u32x8(count.cast_unsigned() - 1);
        let places = bytemuck::cast_slice_mut::<T, u32>(places).as_chunks_mut::<8>().0;
        let indices = indices.as_chunks::<8>().0;
        for (places, &indices) in places.iter_mut().zip(indices) {
            let indices = cast(simd.min_u32x8(cast(indices), last));
            // SAFETY: the token proves AVX2, and each index is from 0 to the last of `table`, whose entries are 4 plain bytes.
            *places = cast(unsafe {
                core::arch::x86_64::_mm256_i32gather_epi32::<4>(table.as_ptr().cast(), indices)
            });
        }
        return 8 * places.len().min(indices.len());
    }
    0
}
