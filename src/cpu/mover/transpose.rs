//! Transposes in registers, for cells of 1, 2, 4 or 8 plain bytes.
//!
//! `N` rows of `N` cells, each row one 16-byte lane, are transposed by `log2(N)` rounds of
//! interleaving row `i` with row `i + N / 2`. A wider vector does one such square per lane.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

use pulp::Arch;

use super::{Plane, PlaneCopy, narrow};
use crate::cpu::scratch::LINE;
use crate::cpu::simd::vectorize_narrow;

pub(super) const LANE: usize = 16;

/// A vector of 16-byte lanes. Its methods need the instructions of the level it is chosen for.
pub(super) trait Interleave: Copy {
    /// Interleaves the cells of each lane: those of the low halves, and those of the high halves.
    unsafe fn interleave<const CELL: usize>(self, other: Self) -> [Self; 2];
}

/// Such a vector that is read lane by lane.
pub(super) trait Lanes: Interleave {
    const COUNT: usize;

    /// Reads each lane from `lane_stride` bytes after the one before.
    unsafe fn load(from: *const u8, lane_stride: isize) -> Self;
    unsafe fn store(self, to: *mut u8);
}

/// The copy for a plane that is a transpose large enough for this level's vectors.
pub(super) fn choose(arch: Arch, plane: &Plane) -> Option<PlaneCopy> {
    match arch {
        // The moves wait for memory, so AVX-512 has nothing to add to AVX2.
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) | Arch::V4(_) => narrow::choose_transpose::<x86::__m256i, x86::__m128i>(plane)
            .or_else(|| choose_for::<x86::__m256i>(plane))
            .or_else(|| choose_for::<x86::__m128i>(plane)),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => narrow::choose_transpose::<neon::uint8x16_t, neon::uint8x16_t>(plane)
            .or_else(|| choose_for::<neon::uint8x16_t>(plane)),
        _ => None,
    }
}

fn choose_for<V: Lanes>(plane: &Plane) -> Option<PlaneCopy> {
    let &Plane { cell, inner, outer, .. } = plane;
    let fits = inner.extent * cell >= V::COUNT * LANE && outer.extent * cell >= LANE;
    match cell {
        _ if !(plane.is_transpose() && fits) => None,
        1 => Some(transpose::<V, 1, 16>),
        2 => Some(transpose::<V, 2, 8>),
        4 => Some(transpose::<V, 4, 4>),
        8 => Some(transpose::<V, 8, 2>),
        _ => None,
    }
}

/// A [`PlaneCopy`] for a plane and level that [`choose`] accepted, with `N` cells to a lane.
unsafe fn transpose<V: Lanes, const CELL: usize, const N: usize>(
    arch: Arch,
    plane: &Plane,
    to: *mut u8,
    from: *const u8,
) {
    // Each way has a function to itself, as the registers do not suffice for more.
    // SAFETY: the caller's promise.
    unsafe {
        match plane.ahead {
            None => vectorize_narrow(
                arch,
                #[inline(always)]
                move || by_squares::<V, CELL, N>(plane, to, from),
            ),
            Some(ahead) => vectorize_narrow(
                arch,
                #[inline(always)]
                move || by_lines::<V, CELL, N>(plane, to, from, ahead),
            ),
        }
    }
}

/// The start of each band of `height` rows. The last moves back to end at the edge, and repeats some.
#[inline(always)]
pub(super) fn bands(rows: usize, height: usize) -> impl Iterator<Item = usize> {
    (0..rows).step_by(height).map(move |row| row.min(rows - height))
}

/// [`transpose`], with no prefetching.
#[inline(always)]
unsafe fn by_squares<V: Lanes, const CELL: usize, const N: usize>(
    &Plane { inner, outer, .. }: &Plane,
    to: *mut u8,
    from: *const u8,
) {
    for row in bands(inner.extent, N * V::COUNT) {
        let mut target = to.wrapping_add(row * CELL);
        let mut source = from.wrapping_offset(row as isize * inner.from);
        let mut left = outer.extent;
        loop {
            // SAFETY: these cells lie in the plane, and the level has `V`.
            unsafe { squares::<V, CELL, N>(target, outer.to, source, inner.from) }
            // Like the last band, the last square moves back.
            let step = if left >= 2 * N {
                N
            } else if left > N {
                left - N
            } else {
                break;
            };
            target = target.wrapping_offset(outer.to.wrapping_mul(step as isize));
            (source, left) = (source.wrapping_add(step * CELL), left - step);
        }
    }
}

/// [`transpose`], which asks for what it reads soon.
#[inline(always)]
unsafe fn by_lines<V: Lanes, const CELL: usize, const N: usize>(
    plane: &Plane,
    to: *mut u8,
    from: *const u8,
    ahead: isize,
) {
    let plane @ Plane { inner, outer, .. } = *plane;
    let (band, lines) = (N * V::COUNT, outer.extent * CELL / LINE);
    for row in bands(inner.extent, band) {
        let source = from.wrapping_offset(row as isize * inner.from);
        let target = to.wrapping_add(row * CELL);
        let square = |column: usize| {
            let target = target.wrapping_offset(column as isize * outer.to);
            (target, source.wrapping_add(column * CELL))
        };
        let ahead = plane.band(from, row..row + band, ahead);
        let (mut target, mut source) = square(0);
        for line in 0..lines {
            let mut due = ahead.due_after(line * LINE);
            ahead.fetch_first_lines(line * LINE, band);
            for _ in 0..LINE / LANE {
                // A burst of requests would overflow their queue, and some would be dropped.
                due = ahead.fetch(due, band.div_ceil(LINE / LANE));
                // SAFETY: these `band` by `N` cells lie in the plane, and the level has `V`.
                unsafe { squares::<V, CELL, N>(target, outer.to, source, inner.from) }
                target = target.wrapping_offset(outer.to.wrapping_mul(N as isize));
                source = source.wrapping_add(LANE);
            }
        }
        if lines * LINE < outer.extent * CELL {
            ahead.fetch_first_lines(lines * LINE, band);
            ahead.fetch(ahead.due_after(lines * LINE), band);
        }
        for column in (lines * (LINE / CELL)..outer.extent).step_by(N) {
            let (target, source) = square(column.min(outer.extent - N));
            // SAFETY: as above.
            unsafe { squares::<V, CELL, N>(target, outer.to, source, inner.from) }
        }
    }
}

/// Transposes `N * V::COUNT` rows of `N` cells.
///
/// # Safety
/// The processor has `V`, and the cells are plain, readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn squares<V: Lanes, const CELL: usize, const N: usize>(
    to: *mut u8,
    to_pitch: isize,
    from: *const u8,
    from_pitch: isize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let lane_stride = from_pitch.wrapping_mul(N as isize);
        store_transposed::<V, CELL, N>(
            to,
            to_pitch,
            #[inline(always)]
            |row| V::load(from.offset(row as isize * from_pitch), lane_stride),
        );
    }
}

/// Stores what is [`transposed`].
///
/// # Safety
/// The processor has `V`, and `N` vectors are writable, `to_pitch` bytes apart.
#[inline(always)]
pub(super) unsafe fn store_transposed<V: Lanes, const CELL: usize, const N: usize>(
    to: *mut u8,
    to_pitch: isize,
    load: impl Fn(usize) -> V,
) {
    // SAFETY: the caller's promise.
    unsafe {
        for (index, row) in transposed::<V, CELL, N>(load).iter().enumerate() {
            row.store(to.offset(index as isize * to_pitch));
        }
    }
}

/// Transposes each lane of the `N` vectors that `load` gives.
///
/// # Safety
/// The processor has `V`.
#[inline(always)]
pub(super) unsafe fn transposed<V: Interleave, const CELL: usize, const N: usize>(
    load: impl Fn(usize) -> V,
) -> [V; N] {
    let mut rows = [load(0); N];
    for (index, row) in rows.iter_mut().enumerate().skip(1) {
        *row = load(index);
    }
    for _ in 0..N.ilog2() {
        let before = rows;
        for pair in 0..N / 2 {
            // SAFETY: the caller's promise.
            [rows[2 * pair], rows[2 * pair + 1]] =
                unsafe { before[pair].interleave::<CELL>(before[pair + N / 2]) };
        }
    }
    rows
}

/// Implements [`Interleave`] from the pair of instructions for each cell size.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! interleave_with {
    ($($cell:pat => $low:ident $high:ident,)*) => {
        #[inline(always)]
        unsafe fn interleave<const CELL: usize>(self, other: Self) -> [Self; 2] {
            use bytemuck::cast;
            // SAFETY: the caller has the instructions.
            unsafe {
                match CELL {
                    $($cell => [
                        cast($low(cast(self), cast(other))),
                        cast($high(cast(self), cast(other))),
                    ],)*
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    pub(super) use core::arch::x86_64::*;

    impl super::Lanes for __m128i {
        const COUNT: usize = 1;

        #[inline(always)]
        unsafe fn load(from: *const u8, _: isize) -> Self {
            // SAFETY: the caller's lane is readable.
            unsafe { from.cast::<Self>().read_unaligned() }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut u8) {
            // SAFETY: the caller's vector is writable.
            unsafe { to.cast::<Self>().write_unaligned(self) }
        }
    }

    impl super::Interleave for __m128i {
        interleave_with! {
            1 => _mm_unpacklo_epi8 _mm_unpackhi_epi8,
            2 => _mm_unpacklo_epi16 _mm_unpackhi_epi16,
            4 => _mm_unpacklo_epi32 _mm_unpackhi_epi32,
            _ => _mm_unpacklo_epi64 _mm_unpackhi_epi64,
        }
    }

    impl super::Lanes for __m256i {
        const COUNT: usize = 2;

        #[inline(always)]
        unsafe fn load(from: *const u8, lane_stride: isize) -> Self {
            // SAFETY: the caller has AVX2, and both lanes are readable.
            unsafe { _mm256_loadu2_m128i(from.offset(lane_stride).cast(), from.cast()) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut u8) {
            // SAFETY: the caller's vector is writable.
            unsafe { to.cast::<Self>().write_unaligned(self) }
        }
    }

    impl super::Interleave for __m256i {
        interleave_with! {
            1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8,
            2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
            4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32,
            _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64,
        }
    }

    impl super::Interleave for __m512i {
        interleave_with! {
            1 => _mm512_unpacklo_epi8 _mm512_unpackhi_epi8,
            2 => _mm512_unpacklo_epi16 _mm512_unpackhi_epi16,
            4 => _mm512_unpacklo_epi32 _mm512_unpackhi_epi32,
            _ => _mm512_unpacklo_epi64 _mm512_unpackhi_epi64,
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    pub(super) use core::arch::aarch64::*;

    impl super::Lanes for uint8x16_t {
        const COUNT: usize = 1;

        #[inline(always)]
        unsafe fn load(from: *const u8, _: isize) -> Self {
            // SAFETY: the caller's lane is readable.
            unsafe { vld1q_u8(from) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut u8) {
            // SAFETY: the caller's vector is writable.
            unsafe { vst1q_u8(to, self) }
        }
    }

    impl super::Interleave for uint8x16_t {
        interleave_with! {
            1 => vzip1q_u8 vzip2q_u8,
            2 => vzip1q_u16 vzip2q_u16,
            4 => vzip1q_u32 vzip2q_u32,
            _ => vzip1q_u64 vzip2q_u64,
        }
    }
}
