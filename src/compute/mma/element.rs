//! The types that are multiplied, and the words that they widen to.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use pulp::Simd;

use super::level::{Floats, Integers, Level, read};
use crate::compute::real::{self, MOST_LANES, Real};
use crate::tensor::Number;

/// A sum, and also a packed factor: one float, or in an `i32` two neighbours along the depth, as `i16`s.
pub trait Word: Number {
    type Vector<L: Level>: Pod;

    fn splat<L: Level>(level: L, word: Self) -> Self::Vector<L>;
    fn add_sums<L: Level>(level: L, a: Self::Vector<L>, b: Self::Vector<L>) -> Self::Vector<L>;
    fn add_products<L: Level>(
        level: L,
        a: Self::Vector<L>,
        b: Self::Vector<L>,
        sums: Self::Vector<L>,
    ) -> Self::Vector<L>;
    fn total<L: Level>(level: L, sums: Self::Vector<L>) -> Self;
}

pub const fn lanes<W: Word, L: Level>() -> usize {
    size_of::<W::Vector<L>>() / size_of::<W>()
}

impl<F: Real> Word for F {
    type Vector<L: Level> = real::Vector<F, L::Simd>;

    #[inline(always)]
    fn splat<L: Level>(level: L, word: F) -> real::Vector<F, L::Simd> {
        Real::splat(level.simd(), word)
    }
    #[inline(always)]
    fn add_sums<L: Level>(level: L, a: Words<F, L>, b: Words<F, L>) -> Words<F, L> {
        F::add_lanes(level.simd(), a, b)
    }
    #[inline(always)]
    fn add_products<L: Level>(
        level: L,
        a: Words<F, L>,
        b: Words<F, L>,
        sums: Words<F, L>,
    ) -> Words<F, L> {
        F::fma(level.simd(), a, b, sums)
    }
    #[inline(always)]
    fn total<L: Level>(level: L, sums: Words<F, L>) -> F {
        F::sum_of_lanes(level.simd(), sums)
    }
}

impl Word for i32 {
    type Vector<L: Level> = Integers<L>;

    #[inline(always)]
    fn splat<L: Level>(level: L, word: i32) -> Integers<L> {
        level.simd().splat_i32s(word)
    }
    #[inline(always)]
    fn add_sums<L: Level>(level: L, a: Integers<L>, b: Integers<L>) -> Integers<L> {
        level.simd().add_i32s(a, b)
    }
    #[inline(always)]
    fn add_products<L: Level>(
        level: L,
        a: Integers<L>,
        b: Integers<L>,
        sums: Integers<L>,
    ) -> Integers<L> {
        level.dot_pairs(a, b, sums)
    }
    #[inline(always)]
    fn total<L: Level>(_: L, sums: Integers<L>) -> i32 {
        bytemuck::cast_slice(&[sums]).iter().fold(0, |total, &sum| total.wrapping_add(sum))
    }
}

pub type Words<W, L> = <W as Word>::Vector<L>;
/// A vector of the words that `T` widens to.
pub type Widened<T, L> = Words<<T as Multiplicand>::Sum, L>;

/// An element of the operands of a product.
pub trait Multiplicand: Number {
    /// The type that its products are summed in.
    type Sum: Word;
    /// The elements in a word.
    const PER_WORD: usize = 1;
    /// Whether it is its own word.
    const IS_WORD: bool = size_of::<Self>() == size_of::<Self::Sum>();

    /// Widens the start of a line that runs along the depth.
    fn load_along<L: Level>(level: L, line: &[Self]) -> Widened<Self, L>;

    /// Widens the start of the first and the last of the [`PER_WORD`](Self::PER_WORD) lines, across the depth, that
    /// share their words.
    #[inline(always)]
    fn load_across<L: Level>(level: L, [line, _]: [&[Self]; 2]) -> Widened<Self, L> {
        Self::load_along(level, line)
    }
}

impl<F: Real> Multiplicand for F {
    type Sum = F;

    #[inline(always)]
    fn load_along<L: Level>(_: L, line: &[F]) -> Words<F, L> {
        read(line)
    }
}

impl Multiplicand for f16 {
    type Sum = f32;

    #[inline(always)]
    fn load_along<L: Level>(level: L, line: &[f16]) -> Floats<L> {
        level.load_f16(line)
    }
}

impl Multiplicand for bf16 {
    type Sum = f32;

    #[inline(always)]
    fn load_along<L: Level>(level: L, line: &[bf16]) -> Floats<L> {
        level.load_bf16(line)
    }
}

impl Multiplicand for i8 {
    type Sum = i32;
    const PER_WORD: usize = 2;

    #[inline(always)]
    fn load_along<L: Level>(level: L, line: &[i8]) -> Integers<L> {
        level.load_i8(line)
    }
    #[inline(always)]
    fn load_across<L: Level>(level: L, [first, second]: [&[i8]; 2]) -> Integers<L> {
        level.zip_i8(first, second)
    }
}

/// The ragged end of a line, with enough zeros after it for any load.
#[inline(always)]
pub fn padded<T: Multiplicand>(end: &[T]) -> [T; 2 * MOST_LANES] {
    let mut line = [Zeroable::zeroed(); 2 * MOST_LANES];
    line[..end.len()].copy_from_slice(end);
    line
}
