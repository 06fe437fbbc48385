//! The instructions of each SIMD level that `pulp` has no portable name for.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use half::{bf16, f16};
use pulp::Simd;

pub type Floats<L> = <<L as Level>::Simd as Simd>::f32s;
/// Each lane is one sum, or a pair of `i16`s with the first in its low half.
pub type Integers<L> = <<L as Level>::Simd as Simd>::i32s;

/// A token for a SIMD level. Its loads take as many elements as fill a vector, from the start of a slice.
pub trait Level: Copy {
    type Simd: Simd;
    /// Vectors across a register block. With one for each of them and one for a broadcast, 6 × 2 takes 15 of AVX2's
    /// 16 registers, and 6 × 4 takes 29 of the 32 that AVX-512 and NEON have.
    const VECTORS: usize = 4;

    fn simd(self) -> Self::Simd;

    /// Runs `work` in a function of its own. Only what is inlined into it gets this level's instructions.
    #[inline(always)]
    fn run(self, work: impl FnOnce()) {
        self.simd().vectorize(work);
    }

    fn load_f16(self, elements: &[f16]) -> Floats<Self>;
    fn load_bf16(self, elements: &[bf16]) -> Floats<Self>;
    /// Pairs each even element with the next.
    fn load_i8(self, elements: &[i8]) -> Integers<Self>;
    /// Pairs each element of `first` with that of `second`.
    fn zip_i8(self, first: &[i8], second: &[i8]) -> Integers<Self>;
    /// Adds the dot product of each two pairs to a sum, which wraps.
    fn dot_pairs(
        self,
        a: Integers<Self>,
        b: Integers<Self>,
        sums: Integers<Self>,
    ) -> Integers<Self>;

    /// The [`integer`]s from `first` on, which starts a byte unless there is one lane.
    #[inline(always)]
    fn load_integers<const BITS: usize>(self, bytes: &[i8], first: usize) -> Floats<Self> {
        let mut vector = [Floats::<Self>::zeroed()];
        for (lane, value) in cast_slice_mut(&mut vector).iter_mut().enumerate() {
            *value = integer::<BITS>(bytes, first + lane);
        }
        vector[0]
    }
}

/// One of the signed integers of 8 or 4 bits that `bytes` hold, low halves first.
#[inline(always)]
pub fn integer<const BITS: usize>(bytes: &[i8], index: usize) -> f32 {
    f32::from(if BITS == 8 { bytes[index] } else { bytes[index / 2] << (4 - index % 2 * 4) >> 4 })
}

/// The bits at the start of `elements`.
#[inline(always)]
pub fn read<V: bytemuck::Pod, T: bytemuck::Pod>(elements: &[T]) -> V {
    pod_read_unaligned(cast_slice(&elements[..size_of::<V>() / size_of::<T>()]))
}

impl Level for pulp::Scalar {
    type Simd = Self;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }
    #[inline(always)]
    fn load_f16(self, elements: &[f16]) -> f32 {
        elements[0].to_f32_const()
    }
    #[inline(always)]
    fn load_bf16(self, elements: &[bf16]) -> f32 {
        cast(u32::from(elements[0].to_bits()) << 16)
    }
    #[inline(always)]
    fn load_i8(self, elements: &[i8]) -> i32 {
        self.zip_i8(elements, &elements[1..])
    }
    #[inline(always)]
    fn zip_i8(self, first: &[i8], second: &[i8]) -> i32 {
        (i32::from(first[0]) & 0xffff) | (i32::from(second[0]) << 16)
    }
    #[inline(always)]
    fn dot_pairs(self, a: i32, b: i32, sums: i32) -> i32 {
        sums.wrapping_add(i32::from(a as i16) * i32::from(b as i16) + (a >> 16) * (b >> 16))
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use pulp::x86::{V3, V4};

    use super::*;
    use crate::compute::simd::{widen_f16, with_f16c};

    /// The shifts that bring each half byte of a word to its top.
    const TO_TOP: [i32; 8] = [28, 24, 20, 16, 12, 8, 4, 0];

    impl Level for V3 {
        type Simd = Self;
        const VECTORS: usize = 2;

        #[inline(always)]
        fn simd(self) -> Self {
            self
        }
        #[inline(always)]
        fn run(self, work: impl FnOnce()) {
            with_f16c(self, work);
        }
        #[inline(always)]
        fn load_f16(self, elements: &[f16]) -> Floats<Self> {
            cast(widen_f16(self, read(elements)))
        }
        #[inline(always)]
        fn load_bf16(self, elements: &[bf16]) -> Floats<Self> {
            let avx2 = self.avx2;
            // One shuffle within each half is quicker than widening across them, and shifting.
            const PLACES: [u32; 8] = {
                let (mut places, mut lane) = ([0; 8], 0);
                while lane < 8 {
                    places[lane] = 0x0100_ffff + 0x0202_0000 * lane as u32;
                    lane += 1;
                }
                places
            };
            let twice = avx2._mm256_broadcastsi128_si256(read(elements));
            cast(avx2._mm256_shuffle_epi8(twice, cast(PLACES)))
        }
        #[inline(always)]
        fn load_i8(self, elements: &[i8]) -> Integers<Self> {
            cast(self.avx2._mm256_cvtepi8_epi16(read(elements)))
        }
        #[inline(always)]
        fn zip_i8(self, first: &[i8], second: &[i8]) -> Integers<Self> {
            let V3 { sse2, avx2, .. } = self;
            let first = sse2._mm_set_epi64x(0, read(first));
            let second = sse2._mm_set_epi64x(0, read(second));
            cast(avx2._mm256_cvtepi8_epi16(sse2._mm_unpacklo_epi8(first, second)))
        }
        #[inline(always)]
        fn dot_pairs(
            self,
            a: Integers<Self>,
            b: Integers<Self>,
            sums: Integers<Self>,
        ) -> Integers<Self> {
            self.add_i32s(sums, cast(self.avx2._mm256_madd_epi16(cast(a), cast(b))))
        }
        #[inline(always)]
        fn load_integers<const BITS: usize>(self, bytes: &[i8], first: usize) -> Floats<Self> {
            let (V3 { sse2, avx, avx2, .. }, bytes) = (self, &bytes[first * BITS / 8..]);
            cast(avx._mm256_cvtepi32_ps(if BITS == 8 {
                avx2._mm256_cvtepi8_epi32(sse2._mm_set_epi64x(0, read(bytes)))
            } else {
                let words = avx._mm256_set1_epi32(read(bytes));
                avx2._mm256_srai_epi32::<28>(avx2._mm256_sllv_epi32(words, cast(TO_TOP)))
            }))
        }
    }

    impl Level for V4 {
        type Simd = Self;

        #[inline(always)]
        fn simd(self) -> Self {
            self
        }
        #[inline(always)]
        fn load_f16(self, elements: &[f16]) -> Floats<Self> {
            cast(self.avx512f._mm512_cvtph_ps(read(elements)))
        }
        #[inline(always)]
        fn load_bf16(self, elements: &[bf16]) -> Floats<Self> {
            let avx512 = self.avx512f;
            cast(avx512._mm512_slli_epi32::<16>(avx512._mm512_cvtepu16_epi32(read(elements))))
        }
        #[inline(always)]
        fn load_i8(self, elements: &[i8]) -> Integers<Self> {
            cast(self.avx512bw._mm512_cvtepi8_epi16(read(elements)))
        }
        #[inline(always)]
        fn zip_i8(self, first: &[i8], second: &[i8]) -> Integers<Self> {
            let (first, second) = (read(first), read(second));
            let low = self.sse2._mm_unpacklo_epi8(first, second);
            let high = self.sse2._mm_unpackhi_epi8(first, second);
            cast(self.avx512bw._mm512_cvtepi8_epi16(self.avx._mm256_set_m128i(high, low)))
        }
        #[inline(always)]
        fn dot_pairs(
            self,
            a: Integers<Self>,
            b: Integers<Self>,
            sums: Integers<Self>,
        ) -> Integers<Self> {
            self.add_i32s(sums, cast(self.avx512bw._mm512_madd_epi16(cast(a), cast(b))))
        }
        #[inline(always)]
        fn load_integers<const BITS: usize>(self, bytes: &[i8], first: usize) -> Floats<Self> {
            let (avx512, bytes) = (self.avx512f, &bytes[first * BITS / 8..]);
            cast(avx512._mm512_cvtepi32_ps(if BITS == 8 {
                avx512._mm512_cvtepi8_epi32(read(bytes))
            } else {
                let [low, high]: [i32; 2] = read(bytes);
                let words = cast([[low; 8], [high; 8]]);
                avx512._mm512_srai_epi32::<28>(avx512._mm512_sllv_epi32(words, cast([TO_TOP; 2])))
            }))
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Level for pulp::aarch64::Neon {
    type Simd = Self;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }
    #[inline(always)]
    fn load_f16(self, elements: &[f16]) -> Floats<Self> {
        cast(crate::compute::simd::widen_four_f16(self, read(elements)))
    }
    #[inline(always)]
    fn load_bf16(self, elements: &[bf16]) -> Floats<Self> {
        let bits: [u16; 4] = read(elements);
        cast(bits.map(|bits| u32::from(bits) << 16))
    }
    #[inline(always)]
    fn load_i8(self, elements: &[i8]) -> Integers<Self> {
        cast(self.neon.vmovl_s8(read(elements)))
    }
    #[inline(always)]
    fn zip_i8(self, first: &[i8], second: &[i8]) -> Integers<Self> {
        let (first, second): (u32, u32) = (read(first), read(second));
        cast(self.neon.vmovl_s8(self.neon.vzip1_s8(cast([first, 0]), cast([second, 0]))))
    }
    /// A register block parts each operand's pairs once, and then needs only the widening multiply-adds.
    #[inline(always)]
    fn dot_pairs(
        self,
        a: Integers<Self>,
        b: Integers<Self>,
        sums: Integers<Self>,
    ) -> Integers<Self> {
        let (neon, a, b) = (self.neon, cast(a), cast(b));
        let sums = neon.vmlal_s16(cast(sums), neon.vmovn_s32(a), neon.vmovn_s32(b));
        cast(neon.vmlal_s16(sums, neon.vshrn_n_s32::<16>(a), neon.vshrn_n_s32::<16>(b)))
    }
}
