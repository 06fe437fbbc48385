//! Products of small static shapes: unrolled, and read and written where they lie.

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::kernel::add_multiple;
use super::real::{Real, Widen, lanes};
use super::shapes::from_right;
use super::sum::Scaling;
#[cfg(target_arch = "x86_64")]
use crate::cpu::processor::Family;
use crate::cpu::simd;
use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::tensor::Number;
use crate::tuple::outline::Outline;

/// The largest extent that is unrolled.
const LIMIT: usize = 16;

/// The layouts of the left input, the right input and the output.
pub(super) trait SmallLayouts: Copy + Sync {
    /// The static extents, or zeros if the matrices are not all static and small.
    const ROWS: usize;
    const DEPTH: usize;
    const COLUMNS: usize;
    const ARE_SMALL: bool = Self::ROWS > 0;

    /// The (row, column) strides of each, if two strides describe it.
    fn strides(self) -> Option<[(isize, isize); 3]>;
}

impl<A: Mapping, B: Mapping, C: Mapping> SmallLayouts for (&A, &B, &C) {
    const ROWS: usize = small_extents(A::SHAPE, B::SHAPE)[0];
    const DEPTH: usize = small_extents(A::SHAPE, B::SHAPE)[1];
    const COLUMNS: usize = small_extents(A::SHAPE, B::SHAPE)[2];

    #[inline(always)]
    fn strides(self) -> Option<[(isize, isize); 3]> {
        Some([matrix_strides(self.0)?, matrix_strides(self.1)?, matrix_strides(self.2)?])
    }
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

/// The strides of the last two modes, unless they are nested or swizzled.
#[inline(always)]
fn matrix_strides(layout: &impl Mapping) -> Option<(isize, isize)> {
    let (mut strides, mut leaves, mut position) = ([0; 2], [0; 2], 0);
    layout.for_each_part(
        #[inline(always)]
        |part| match part {
            Part::Axis { mode, .. } => position = layout.rank() - 1 - mode,
            Part::Leaf { stride, .. } if position < 2 => {
                (strides[position], leaves[position]) = (stride, leaves[position] + 1);
            }
            Part::Leaf { .. } => {}
        },
    );
    (leaves[0] == 1 && leaves[1] == 1 && layout.scramble().is_none())
        .then_some((strides[1], strides[0]))
}

/// Invariant: `layouts` are small and have strides. With those, the inputs are readable, and the
/// output is writable and apart from them.
pub(super) struct Small<L, T, S, U> {
    pub(super) layouts: L,
    pub(super) lhs: *const T,
    pub(super) rhs: *const T,
    pub(super) out: *mut U,
    pub(super) scaling: Scaling<S>,
}

impl<L: SmallLayouts, T: Widen, S: Number, U: Number> Small<L, T, S, U> {
    #[cfg(target_arch = "x86_64")]
    const ROW_BYTES: usize = L::COLUMNS * size_of::<T::Wide>();

    /// Narrow units broadcast a factor to each half of a wide vector, which is twice the work.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn suits_half_vectors() -> bool {
        let fills_pairs = const { Self::ROW_BYTES < 32 || Self::ROW_BYTES.is_multiple_of(32) };
        (const { Self::ROW_BYTES <= 16 }) || (fills_pairs && Family::FirstZen.is_present())
    }

    /// Runs with the narrowest vectors that hold a row.
    ///
    /// # Safety
    /// The type's invariant must hold.
    #[inline(always)]
    pub(super) unsafe fn run(self) {
        #[cfg(target_arch = "x86_64")]
        if const { Self::ROW_BYTES <= 32 } || Self::suits_half_vectors() {
            return match simd::chosen_arch().and_then(simd::avx2) {
                Some(avx2) => self.run_narrow(avx2),
                // SAFETY: the caller's promise.
                None => unsafe {
                    let Self { layouts, lhs, rhs, out, scaling } = self;
                    Self::choose_and_run_narrow(layouts, [lhs, rhs], out, scaling);
                },
            };
        }
        simd::arch().dispatch(self);
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn run_narrow(self, avx2: pulp::x86::V3) {
        if Self::suits_half_vectors() {
            return simd::with_avx2(
                avx2,
                #[inline(always)]
                move || self.with_simd(pulp::x86::V3_128b(avx2)),
            );
        }
        simd::with_avx2(
            avx2,
            #[inline(always)]
            move || self.with_simd(avx2),
        );
    }

    /// Apart from its caller, which would otherwise save registers for it on every call. It takes
    /// the fields one by one, as the caller would also store a whole on every call.
    ///
    /// # Safety
    /// They must keep the type's invariant.
    #[cfg(target_arch = "x86_64")]
    #[cold]
    #[inline(never)]
    unsafe fn choose_and_run_narrow(
        layouts: L,
        [lhs, rhs]: [*const T; 2],
        out: *mut U,
        scaling: Scaling<S>,
    ) {
        let small = Self { layouts, lhs, rhs, out, scaling };
        match simd::avx2(simd::arch()) {
            Some(avx2) => small.run_narrow(avx2),
            None => small.with_simd(pulp::Scalar),
        }
    }

    /// Covers the output with register blocks of `R` rows and `V` vectors.
    #[inline(always)]
    fn cover<I: Simd, const R: usize, const V: usize>(&self, simd: I) {
        let width = V * lanes::<T::Wide, I>();
        for index in 0..L::COLUMNS / width {
            self.cover_columns::<I, R, V>(simd, index * width, width);
        }
        if const { !L::COLUMNS.is_multiple_of(V * lanes::<T::Wide, I>()) } {
            self.cover_columns::<I, R, V>(simd, L::COLUMNS / width * width, L::COLUMNS % width);
        }
    }

    #[inline(always)]
    fn cover_columns<I: Simd, const R: usize, const V: usize>(
        &self,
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
        &self,
        simd: I,
        (row, column): (usize, usize),
        (height, width): (usize, usize),
    ) {
        // Asked for here, inside the dispatched code, static strides become constants.
        let [lhs, rhs, out] = self.layouts.strides().expect("the invariant");
        let offset = |(down, across): (isize, isize), i: usize, j: usize| {
            i as isize * down + j as isize * across
        };
        let mut sums = [[<T::Wide as Real>::Vector::<I>::zeroed(); V]; R];
        unrolled::<L>(
            #[inline(always)]
            |k| {
                let mut vectors = [Zeroable::zeroed(); V];
                let lanes: &mut [T::Wide] = bytemuck::cast_slice_mut(&mut vectors);
                for (j, lane) in lanes[..width].iter_mut().enumerate() {
                    // SAFETY: the indices are within the extents, so the invariant covers them.
                    *lane = unsafe { *self.rhs.offset(offset(rhs, k, column + j)) }.widen();
                }
                for (i, sums) in sums[..height].iter_mut().enumerate() {
                    // SAFETY: as above.
                    let factor = unsafe { *self.lhs.offset(offset(lhs, row + i, k)) };
                    add_multiple(simd, sums, factor.widen(), &vectors);
                }
            },
        );
        let Scaling { alpha, beta } = self.scaling;
        if alpha.is_one() && beta.is_zero() {
            for (i, sums) in sums[..height].iter().enumerate() {
                for (j, sum) in bytemuck::cast_slice::<_, T::Wide>(sums)[..width].iter().enumerate()
                {
                    // SAFETY: as above.
                    unsafe {
                        *self.out.offset(offset(out, row + i, column + j)) = sum.cast::<S>().cast()
                    };
                }
            }
            return;
        }
        for (i, sums) in sums[..height].iter().enumerate() {
            let lanes = &bytemuck::cast_slice::<_, T::Wide>(sums)[..width];
            let element = |j: usize| self.out.wrapping_offset(offset(out, row + i, column + j));
            let mut new = [S::zero(); LIMIT];
            for (new, lane) in new.iter_mut().zip(lanes) {
                *new = alpha.mul_wrapping(lane.cast());
            }
            if !beta.is_zero() {
                for (j, new) in new[..width].iter_mut().enumerate() {
                    // SAFETY: as above.
                    *new = new.add_wrapping(beta.mul_wrapping(unsafe { *element(j) }.cast()));
                }
            }
            for (j, new) in new[..width].iter().enumerate() {
                // SAFETY: as above.
                unsafe { *element(j) = new.cast() };
            }
        }
    }
}

impl<L: SmallLayouts, T: Widen, S: Number, U: Number> WithSimd for Small<L, T, S, U> {
    type Output = ();

    /// Eight sums in flight, or twelve short ones, hide the latency of a multiply-add.
    #[inline(always)]
    fn with_simd<I: Simd>(self, simd: I) {
        if const { L::COLUMNS <= lanes::<T::Wide, I>() } {
            self.cover::<I, 8, 1>(simd);
        } else if const { L::ROWS > 8 && size_of::<I::f32s>() == 16 } {
            self.cover::<I, 6, 2>(simd);
        } else {
            self.cover::<I, 4, 2>(simd);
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
fn unrolled<L: SmallLayouts>(mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($index:literal)*) => { $(if const { $index < L::DEPTH } { step($index) })* };
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}
