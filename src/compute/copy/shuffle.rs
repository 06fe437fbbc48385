//! Transposes in registers, for cells of 1, 2, 4 or 8 bytes.
//!
//! `N` rows of `N` cells, each row one 16-byte lane, are transposed by `log2(N)` rounds of interleaving row `i` with
//! row `i + N / 2`. A wider vector does one such square in each lane.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

use bytemuck::{Pod, cast};

pub const LANE: usize = 16;

/// The instructions for a vector of lanes.
pub trait Shuffle: Copy {
    type Vector: Pod;
    const LANES: usize = size_of::<Self::Vector>() / LANE;

    fn join(self, lane: impl Fn(usize) -> [u8; LANE]) -> Self::Vector;
    /// Interleaves the cells of each lane: those of the low halves, and those of the high halves.
    fn interleave<const CELL: usize>(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// The `N` columns of `N * LANES` rows, which end with zeros if they are shorter than a lane.
    #[inline(always)]
    fn transpose<const CELL: usize, const N: usize, const BYTES: usize>(
        self,
        row: impl Fn(usize) -> [u8; BYTES],
    ) -> [Self::Vector; N] {
        let mut vectors = [bytemuck::Zeroable::zeroed(); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = self.join(
                #[inline(always)]
                |lane| {
                    let mut padded = [0; LANE];
                    padded[..BYTES].copy_from_slice(&row(lane * N + index));
                    padded
                },
            );
        }
        for _ in 0..N.ilog2() {
            let before = vectors;
            for pair in 0..N / 2 {
                [vectors[2 * pair], vectors[2 * pair + 1]] =
                    self.interleave::<CELL>(before[pair], before[pair + N / 2]);
            }
        }
        vectors
    }
}

#[cfg(target_arch = "x86_64")]
pub use self::x86::{Avx2, Sse2};

#[cfg(target_arch = "x86_64")]
mod x86 {
    use core::arch::x86_64::{__m128i, __m256i};

    use pulp::x86::V3;

    use super::{LANE, Shuffle, cast};

    #[derive(Clone, Copy)]
    pub struct Sse2(pub V3);

    impl Shuffle for Sse2 {
        type Vector = __m128i;

        #[inline(always)]
        fn join(self, lane: impl Fn(usize) -> [u8; LANE]) -> __m128i {
            cast(lane(0))
        }

        #[inline(always)]
        fn interleave<const CELL: usize>(self, a: __m128i, b: __m128i) -> [__m128i; 2] {
            let sse2 = self.0.sse2;
            match CELL {
                1 => [sse2._mm_unpacklo_epi8(a, b), sse2._mm_unpackhi_epi8(a, b)],
                2 => [sse2._mm_unpacklo_epi16(a, b), sse2._mm_unpackhi_epi16(a, b)],
                4 => [sse2._mm_unpacklo_epi32(a, b), sse2._mm_unpackhi_epi32(a, b)],
                _ => [sse2._mm_unpacklo_epi64(a, b), sse2._mm_unpackhi_epi64(a, b)],
            }
        }
    }

    #[derive(Clone, Copy)]
    pub struct Avx2(pub V3);

    impl Shuffle for Avx2 {
        type Vector = __m256i;

        #[inline(always)]
        fn join(self, lane: impl Fn(usize) -> [u8; LANE]) -> __m256i {
            self.0.avx._mm256_set_m128i(cast(lane(1)), cast(lane(0)))
        }

        #[inline(always)]
        fn interleave<const CELL: usize>(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
            let avx2 = self.0.avx2;
            match CELL {
                1 => [avx2._mm256_unpacklo_epi8(a, b), avx2._mm256_unpackhi_epi8(a, b)],
                2 => [avx2._mm256_unpacklo_epi16(a, b), avx2._mm256_unpackhi_epi16(a, b)],
                4 => [avx2._mm256_unpacklo_epi32(a, b), avx2._mm256_unpackhi_epi32(a, b)],
                _ => [avx2._mm256_unpacklo_epi64(a, b), avx2._mm256_unpackhi_epi64(a, b)],
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Shuffle for pulp::aarch64::Neon {
    type Vector = [u8; LANE];

    #[inline(always)]
    fn join(self, lane: impl Fn(usize) -> [u8; LANE]) -> [u8; LANE] {
        lane(0)
    }

    #[inline(always)]
    fn interleave<const CELL: usize>(self, a: [u8; LANE], b: [u8; LANE]) -> [[u8; LANE]; 2] {
        let neon = self.neon;
        match CELL {
            1 => cast([neon.vzip1q_u8(cast(a), cast(b)), neon.vzip2q_u8(cast(a), cast(b))]),
            2 => cast([neon.vzip1q_u16(cast(a), cast(b)), neon.vzip2q_u16(cast(a), cast(b))]),
            4 => cast([neon.vzip1q_u32(cast(a), cast(b)), neon.vzip2q_u32(cast(a), cast(b))]),
            _ => cast([neon.vzip1q_u64(cast(a), cast(b)), neon.vzip2q_u64(cast(a), cast(b))]),
        }
    }
}
