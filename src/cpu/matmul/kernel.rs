//! The register-blocked micro-kernel, and the loops that cover a tile with it.

use core::hint::black_box;
use core::marker::PhantomData;

use bytemuck::Zeroable;
use pulp::{Arch, Simd, WithSimd};

use super::panels::{Block, holds_rows};
use super::real::{MOST_LANES, Real, lanes};
use super::sum::Sum;
use crate::cpu::cache::prefetch;
use crate::cpu::scratch::LINE;
use crate::cpu::simd;

/// Rows in a full register block.
pub(super) const ROWS: usize = 6;
const MOST_VECTORS: usize = 4;
/// This many products of `i8`s, each at most 2^14, cannot pass 2^24, below which `f32` is exact.
pub(super) const EXACT_DEPTH: usize = 1024;

/// Vectors across a full register block. With one for each of them and one for a broadcast, 6 x 2
/// takes 15 of AVX2's 16 registers, and 6 x 4 takes 29 of the 32 that AVX-512 and NEON have.
/// The compiler joins four scalars into whatever vector the target guarantees.
const fn vectors<S: Simd>() -> usize {
    if size_of::<S::f32s>() == 32 { 2 } else { MOST_VECTORS }
}

/// The columns of a full register block at the current level.
pub(super) fn panel_width<F: Real>() -> usize {
    let (vectors, lanes) = register_row::<F>(simd::arch());
    vectors * lanes
}

/// The vectors across a full register block at a level, and the lanes of each.
fn register_row<F: Real>(arch: Arch) -> (usize, usize) {
    struct Row<F>(PhantomData<F>);

    impl<F: Real> WithSimd for Row<F> {
        type Output = (usize, usize);

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> (usize, usize) {
            (vectors::<S>(), lanes::<F, S>())
        }
    }
    arch.dispatch(Row::<F>(PhantomData))
}

/// The current level or a narrower one that rounds alike, if so many `columns` are whole vectors of it.
pub(super) fn level_for_rows<F: Real>(columns: usize) -> Option<Arch> {
    let levels = [simd::arch(), simd::narrow(simd::arch())];
    levels.into_iter().find(|&arch| columns.is_multiple_of(register_row::<F>(arch).1))
}

/// Sets the row-major `sums` to `lhs * rhs`, or adds that to them.
pub(crate) fn mma(
    sums: &mut [f32],
    pitch: usize,
    lhs: Block<'_, f32>,
    rhs: Block<'_, f32>,
    accumulate: bool,
) {
    f32::mma(sums, pitch, lhs, rhs, accumulate);
}

/// As [`mma`], for operands packed from `i8`. The sums are exact, and wrap on overflow.
pub(crate) fn mma_i8(
    sums: &mut [i32],
    pitch: usize,
    lhs: Block<'_, f32>,
    rhs: Block<'_, f32>,
    accumulate: bool,
) {
    const WIDTH: usize = 256;

    let ((rows, depth), columns) = (lhs.extent(), rhs.extent().1);
    assert!(rhs.extent().0 == depth && holds_rows(sums.len(), (rows, columns), pitch));
    let mut strip = [0.0; ROWS * WIDTH];
    for (k, deep) in pieces(depth, EXACT_DEPTH).chain((depth == 0).then_some((0, 0))) {
        let kept = if accumulate || k > 0 { !0 } else { 0 };
        for (column, wide) in pieces(columns, WIDTH) {
            for (row, high) in pieces(rows, ROWS) {
                let lhs = lhs.slice((row, k), (high, deep));
                mma(&mut strip, WIDTH, lhs, rhs.slice((k, column), (deep, wide)), false);
                for (row, exact) in (row..row + high).zip(strip.chunks(WIDTH)) {
                    for (sum, &part) in sums[row * pitch + column..][..wide].iter_mut().zip(exact) {
                        *sum = (*sum & kept).wrapping_add(part as i32);
                    }
                }
            }
        }
    }
}

/// Cuts `0..extent` into `(start, length)` pieces of at most `step`.
#[inline]
pub(super) fn pieces(extent: usize, step: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..extent.div_ceil(step)).map(move |index| (index * step, step.min(extent - index * step)))
}

/// `out = alpha * lhs * rhs + beta * out`, where a `beta` of zero leaves `out` unread.
///
/// Invariants: (1) the inner extents agree; (2) `out + i * pitch + j` is writable, and is no
/// operand's element, for each `(i, j)` of the product.
#[derive(Clone, Copy)]
pub(super) struct Update<'a, F> {
    out: *mut F,
    pitch: isize,
    lhs: Block<'a, F>,
    rhs: Block<'a, F>,
    alpha: F,
    beta: F,
}

impl<'a, F: Real> Update<'a, F> {
    /// # Safety
    /// Invariant (2) must hold for `'a`.
    pub(super) unsafe fn new(
        out: *mut F,
        pitch: isize,
        lhs: Block<'a, F>,
        rhs: Block<'a, F>,
        alpha: F,
        beta: F,
    ) -> Self {
        assert_eq!(lhs.extent().1, rhs.extent().0);
        Self { out, pitch, lhs, rhs, alpha, beta }
    }

    pub(super) fn of_slice(
        out: &'a mut [F],
        pitch: usize,
        lhs: Block<'a, F>,
        rhs: Block<'a, F>,
        alpha: F,
        beta: F,
    ) -> Self {
        assert!(holds_rows(out.len(), (lhs.extent().0, rhs.extent().1), pitch));
        // SAFETY: every row was just shown to lie within `out`, which is borrowed exclusively.
        unsafe { Self::new(out.as_mut_ptr(), pitch as isize, lhs, rhs, alpha, beta) }
    }

    pub(super) fn run(self) {
        simd::arch().dispatch(self);
    }
}

impl<F: Real> WithSimd for Update<'_, F> {
    type Output = ();

    /// A few rows of `lhs` stay in the first-level cache while `rhs` streams from the second.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (rows, columns) = (self.lhs.extent().0, self.rhs.extent().1);
        assert!(self.rhs.is_padded() || columns.is_multiple_of(lanes::<F, S>()));
        let mut row = 0;
        while row < rows {
            row += match rows - row {
                // Two blocks of like height keep more sums in flight than a full one and a low one.
                4 | 7 | 8 => self.strip::<S, 4>(simd, row),
                ROWS.. => self.strip::<S, ROWS>(simd, row),
                5 => self.strip::<S, 5>(simd, row),
                3 => self.strip::<S, 3>(simd, row),
                2 => self.strip::<S, 2>(simd, row),
                _ => self.strip::<S, 1>(simd, row),
            };
        }
    }
}

impl<F: Real> Update<'_, F> {
    /// Updates the `R` rows from `row` on, which must exist, and returns `R`.
    #[inline(always)]
    fn strip<S: Simd, const R: usize>(&self, simd: S, row: usize) -> usize {
        let lanes = lanes::<F, S>();
        let mut column = 0;
        while column < self.rhs.extent().1 {
            let width = self.rhs.locate(0, column).1.min(vectors::<S>() * lanes);
            let tile = Tile { update: self, row, column, width };
            match width.div_ceil(lanes) {
                4 if const { vectors::<S>() >= 4 } => {
                    Simd::vectorize(simd, InRegisters::<F, R, 4>(tile))
                }
                3 if const { vectors::<S>() >= 3 } => {
                    Simd::vectorize(simd, InRegisters::<F, R, 3>(tile))
                }
                2 => Simd::vectorize(simd, InRegisters::<F, R, 2>(tile)),
                _ => Simd::vectorize(simd, InRegisters::<F, R, 1>(tile)),
            }
            column += width;
        }
        R
    }
}

/// The part of an [`Update`] that one register block computes.
#[derive(Clone, Copy)]
struct Tile<'a, F> {
    update: &'a Update<'a, F>,
    row: usize,
    column: usize,
    width: usize,
}

/// Invariants: (3) the product has `R` rows from `row` on; (4) `width` columns from `column` on are
/// adjacent in `rhs`, and need exactly `V` vectors; (5) they fill those, or `rhs` is padded.
struct InRegisters<'a, F, const R: usize, const V: usize>(Tile<'a, F>);

impl<F: Real, const R: usize, const V: usize> WithSimd for InRegisters<'_, F, R, V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Tile { update, row, column, width } = self.0;
        let out = update.out.wrapping_offset(row as isize * update.pitch).wrapping_add(column);
        let out_row = |i: usize| out.wrapping_offset(i as isize * update.pitch);
        let full_width = V * lanes::<F, S>();
        for i in 0..R {
            for j in (0..full_width).step_by(LINE / size_of::<F>()) {
                prefetch(out_row(i).wrapping_add(j).cast());
            }
        }

        let sums = self.multiply(simd);
        let scale = Scale::<F, S>::new(simd, update.alpha, update.beta);
        if width == full_width {
            for (i, sums) in sums.into_iter().enumerate() {
                // SAFETY: by (3) and (4) these are elements of the product, so by (2) writable.
                unsafe { scale.merge(out_row(i), sums) };
            }
        } else {
            // Masked stores are slow on some processors, so a ragged edge goes through the stack.
            for (i, sums) in spilled(&sums).iter().enumerate() {
                let mut edge = [F::Vector::<S>::zeroed(); V];
                let edge = edge.as_mut_ptr().cast::<F>();
                // SAFETY: as above for `width` elements of `out`, and `edge` holds any full row.
                unsafe {
                    if scale.reads_old {
                        copy_few(edge, out_row(i), width, full_width);
                    }
                    scale.merge(edge, *sums);
                    copy_few(out_row(i), edge, width, full_width);
                }
            }
        }
    }
}

/// Copies in pieces of constant sizes, as a call would cost more than a shallow product's row.
///
/// # Safety
/// As `copy_nonoverlapping`, and `count` is less than `bound`, which is at most a full row.
#[inline(always)]
unsafe fn copy_few<F>(to: *mut F, from: *const F, count: usize, bound: usize) {
    const { assert!(MOST_VECTORS * MOST_LANES <= 64) };
    for piece in [32, 16, 8, 4, 2, 1] {
        if piece < bound && count & piece != 0 {
            let done = count & !(2 * piece - 1);
            // SAFETY: the pieces are the bits of `count`, and the larger ones come before this.
            unsafe { to.add(done).copy_from_nonoverlapping(from.add(done), piece) };
        }
    }
}

/// Copies the sums, so that indexing them at run time cannot keep the originals out of registers.
#[inline(always)]
fn spilled<T: Copy>(sums: &T) -> T {
    black_box(*sums)
}

impl<F: Real, const R: usize, const V: usize> InRegisters<'_, F, R, V> {
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S) -> [[F::Vector<S>; V]; R] {
        let Tile { update: Update { lhs, rhs, .. }, row, column, .. } = self.0;
        let rhs_pitch = rhs.row_pitch();
        // Hidden from the optimiser, which would otherwise derive them afresh at every step.
        let rows: [isize; R] = black_box(core::array::from_fn(|i| i as isize * lhs.row_pitch()));
        let mut sums = [[Zeroable::zeroed(); V]; R];
        let mut right = rhs.locate(0, column).0;
        let mut k = 0;
        while k < lhs.extent().1 {
            let (mut left, adjacent) = lhs.locate(row, k);
            k += adjacent;
            let end = left.wrapping_add(adjacent);
            while left != end {
                // SAFETY: by (1) this row of `rhs` exists, and by (4) and (5) it has `V` vectors.
                let vectors = unsafe { right.cast::<[F::Vector<S>; V]>().read_unaligned() };
                let mut i = 0;
                while i < R {
                    // SAFETY: by (3) the row exists, and `locate` counted this column.
                    let factor = unsafe { *left.offset(rows[i]) };
                    add_multiple(simd, &mut sums[i], factor, &vectors);
                    i += 1;
                }
                (left, right) = (left.wrapping_add(1), right.wrapping_offset(rhs_pitch));
            }
        }
        sums
    }
}

/// `sums += factor * vectors`: the step that every path is made of.
#[inline(always)]
pub(super) fn add_multiple<F: Real, S: Simd, const V: usize>(
    simd: S,
    sums: &mut [F::Vector<S>; V],
    factor: F,
    vectors: &[F::Vector<S>; V],
) {
    let factor = F::splat(simd, factor);
    let mut v = 0;
    while v < V {
        sums[v] = F::fused(simd, factor, vectors[v], sums[v]);
        v += 1;
    }
}

/// Turns sums into `alpha * sums + beta * old`.
struct Scale<F: Real, S: Simd> {
    simd: S,
    alpha: F::Vector<S>,
    beta: F::Vector<S>,
    reads_old: bool,
}

impl<F: Real, S: Simd> Scale<F, S> {
    #[inline(always)]
    fn new(simd: S, alpha: F, beta: F) -> Self {
        let reads_old = !beta.is_zero();
        Self { simd, alpha: F::splat(simd, alpha), beta: F::splat(simd, beta), reads_old }
    }

    /// # Safety
    /// `V` vectors' worth of elements must be writable at `out`.
    #[inline(always)]
    unsafe fn merge<const V: usize>(&self, out: *mut F, sums: [F::Vector<S>; V]) {
        for (v, sum) in sums.into_iter().enumerate() {
            let place = out.cast::<F::Vector<S>>().wrapping_add(v);
            let mut new = F::product(self.simd, self.alpha, sum);
            if self.reads_old {
                // SAFETY: the caller's promise.
                new = F::fused(self.simd, self.beta, unsafe { place.read_unaligned() }, new);
            }
            // SAFETY: the caller's promise.
            unsafe { place.write_unaligned(new) };
        }
    }
}
