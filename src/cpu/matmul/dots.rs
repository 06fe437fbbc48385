//! Deep products with few rows or few columns. The micro-kernel would leave most of its lanes empty,
//! or pack what it uses only a few times, so here the vectors lie along the inner extent.

use core::ops::Range;

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::axis::Axis;
use super::kernel::ROWS;
use super::operand::{Matrix, Operand, Window};
use super::panels::Aligned;
use super::product::FEW_ROWS;
use super::real::{Real, Widen, lanes};
use crate::cpu::mover::transpose_plane;
use crate::cpu::scratch::odd_pitch;
use crate::cpu::simd;
use crate::tensor::Number;

/// The depth that repays the joining of lanes, for each line of the thinner operand.
const DEPTH_PER_LINE: usize = 32;
/// The bytes of a line that are taken at a time. Those of a register block fit the first cache.
const DEPTH_BYTES: usize = 4096;
/// The rows and columns of a full register block. Its size decides the order of a sum, so windows
/// have to begin with one: at a multiple of [`ROWS`], and of a panel's width.
const HEIGHT: usize = ROWS / 2;
const WIDTH: usize = 4;

/// How an operand's lines lie: the rows of the left one, or the columns of the right one.
#[derive(Clone, Copy)]
enum Grain {
    /// They are contiguous, and this far apart.
    Along(isize),
    /// They are few and interleaved, and each has this stride.
    Across(isize),
}

impl Grain {
    fn of(lines: &Axis, depth: &Axis) -> Option<Self> {
        if depth.is_contiguous() {
            return lines.stride().map(Self::Along);
        }
        let is_few = lines.is_contiguous() && lines.extent() <= FEW_ROWS;
        depth.stride().filter(|_| is_few).map(Self::Across)
    }

    /// The elements of scratch memory that so many lines need.
    fn room(self, count: usize, depth: usize) -> usize {
        if let Self::Across(_) = self { count * odd_pitch(depth) } else { 0 }
    }

    /// Makes the lines contiguous, in `room` if need be.
    ///
    /// # Safety
    /// So many lines of this grain, and of this depth, are readable from `start`.
    unsafe fn lines<F: Real>(
        self,
        start: *const F,
        (count, depth): (usize, usize),
        room: &mut [F],
    ) -> Lines<F> {
        match self {
            Self::Along(pitch) => Lines { start, pitch, count },
            Self::Across(stride) => {
                let to = room[..self.room(count, depth)].as_mut_ptr();
                let pitch = odd_pitch(depth) as isize;
                // SAFETY: the caller's promise, and the room was just measured.
                unsafe { transpose_plane(simd::arch(), to, pitch, start, stride, (count, depth)) };
                Lines { start: to, pitch, count }
            }
        }
    }
}

/// The grains of the left and the right operand.
#[derive(Clone, Copy)]
pub(super) struct Dots([Grain; 2]);

impl Dots {
    /// `None` unless operands of `T` do best this way.
    pub(super) fn of<T: Widen>(lhs: &Operand, rhs: &Operand) -> Option<Self> {
        let (m, k, n) = (lhs.rows.extent(), lhs.columns.extent(), rhs.columns.extent());
        let is_plain = T::IS_WIDE && lhs.scramble.is_none() && rhs.scramble.is_none();
        if !is_plain || m.min(n) > FEW_ROWS.min(k / DEPTH_PER_LINE) {
            return None;
        }
        Some(Self([Grain::of(&lhs.rows, &lhs.columns)?, Grain::of(&rhs.columns, &rhs.rows)?]))
    }

    /// The most of the inner extent to take at a time.
    pub(super) fn depth<T>() -> usize {
        DEPTH_BYTES / size_of::<T>()
    }

    /// Adds a `part` of the inner extent to the row-major `sums` of a window of the product.
    ///
    /// # Safety
    /// `self` must be that of these operands. The window and the part must exist and be readable.
    pub(super) unsafe fn add_product<T: Widen, S: Number>(
        self,
        [lhs, rhs]: [&Matrix<'_, T>; 2],
        window: &Window,
        part: Range<usize>,
        scratch: &mut Aligned<T::Wide>,
        (sums, pitch): (&mut [S], usize),
    ) {
        let (Self([left, right]), (rows, columns), depth) = (self, window.extent(), part.len());
        let for_left = left.room(rows, depth);
        scratch.grow(for_left + right.room(columns, depth));
        let (left_room, right_room) = scratch.as_mut_slice().split_at_mut(for_left);
        let lhs = lhs.corner(&Window { rows: window.rows.clone(), columns: part.clone() });
        let rhs = rhs.corner(&Window { rows: part, columns: window.columns.clone() });
        // SAFETY: the caller's promise, and `T` is `T::Wide`.
        let (left, right) = unsafe {
            let left = left.lines(lhs.cast(), (rows, depth), left_room);
            (left, right.lines(rhs.cast(), (columns, depth), right_room))
        };
        simd::arch().dispatch(Product::<T::Wide, S> { left, right, depth, sums, pitch });
    }
}

#[derive(Clone, Copy)]
struct Lines<F> {
    start: *const F,
    pitch: isize,
    count: usize,
}

impl<F> Lines<F> {
    #[inline(always)]
    fn group<const N: usize>(&self, first: usize) -> [*const F; N] {
        assert!(first + N <= self.count);
        let mut lines = [self.start; N];
        for (index, line) in lines.iter_mut().enumerate() {
            *line = line.wrapping_offset((first + index) as isize * self.pitch);
        }
        lines
    }
}

/// Invariant: each of the lines has `depth` readable elements.
struct Product<'a, F, S> {
    left: Lines<F>,
    right: Lines<F>,
    depth: usize,
    sums: &'a mut [S],
    pitch: usize,
}

impl<F: Real, S: Number> WithSimd for Product<'_, F, S> {
    type Output = ();

    #[inline(always)]
    fn with_simd<I: Simd>(mut self, simd: I) {
        /// The operand with more lines is read once if only so many columns are taken at a time.
        const PANEL: usize = 2 * WIDTH;
        let (rows, columns) = (self.left.count, self.right.count);
        let panel = if columns > rows { PANEL } else { columns };
        for first in (0..columns).step_by(panel) {
            for row in (0..rows).step_by(HEIGHT) {
                let (mut column, end) = (first, columns.min(first + panel));
                while column < end {
                    let corner = (row, column);
                    // Eight sums in flight hide the latency of a multiply-add.
                    column += match (rows - row, end - column) {
                        (HEIGHT.., WIDTH..) => self.block::<I, HEIGHT, WIDTH, 1>(simd, corner),
                        (HEIGHT.., 2..) => self.block::<I, HEIGHT, 2, 2>(simd, corner),
                        (HEIGHT.., _) => self.block::<I, HEIGHT, 1, 2>(simd, corner),
                        (2, WIDTH..) => self.block::<I, 2, WIDTH, 1>(simd, corner),
                        (2, 2..) => self.block::<I, 2, 2, 2>(simd, corner),
                        (2, _) => self.block::<I, 2, 1, 4>(simd, corner),
                        (_, WIDTH..) => self.block::<I, 1, WIDTH, 2>(simd, corner),
                        (_, 2..) => self.block::<I, 1, 2, 4>(simd, corner),
                        _ => self.block::<I, 1, 1, 4>(simd, corner),
                    };
                }
            }
        }
    }
}

impl<F: Real, S: Number> Product<'_, F, S> {
    /// Adds `R` by `C` dot products, each of which takes `V` vectors at a time. Gives `C`.
    #[inline(always)]
    fn block<I: Simd, const R: usize, const C: usize, const V: usize>(
        &mut self,
        simd: I,
        (row, column): (usize, usize),
    ) -> usize {
        let (left, right) = (self.left.group::<R>(row), self.right.group::<C>(column));
        let (lanes, mut done) = (lanes::<F, I>(), 0);
        let mut sums = [[[F::Vector::<I>::zeroed(); C]; R]; V];
        while self.depth - done >= V * lanes {
            for sums in &mut sums {
                // SAFETY: these elements lie within the depth.
                unsafe { add_vectors::<F, I, R, C>(simd, sums, left, right, done) };
                done += lanes;
            }
        }
        let (mut all, one) = (sums[0], F::splat(simd, F::one()));
        for more in &sums[1..] {
            for (sum, &more) in all.as_flattened_mut().iter_mut().zip(more.as_flattened()) {
                *sum = F::fused(simd, more, one, *sum);
            }
        }
        while self.depth - done >= lanes {
            // SAFETY: as above.
            unsafe { add_vectors::<F, I, R, C>(simd, &mut all, left, right, done) };
            done += lanes;
        }
        let mut totals = [[F::zero(); C]; R];
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(all.as_flattened()) {
            *total = F::total(simd, sum);
        }
        for k in done..self.depth {
            for (totals, left) in totals.iter_mut().zip(left) {
                for (total, right) in totals.iter_mut().zip(right) {
                    // SAFETY: as above.
                    *total += unsafe { *left.add(k) * *right.add(k) };
                }
            }
        }
        for (row, totals) in (row..).zip(totals) {
            for (sum, total) in self.sums[row * self.pitch + column..][..C].iter_mut().zip(totals) {
                *sum = sum.add_wrapping(total.cast());
            }
        }
        C
    }
}

/// Adds the products of the vectors at `index` of each left line and each right one.
///
/// # Safety
/// Those vectors are readable.
#[inline(always)]
unsafe fn add_vectors<F: Real, I: Simd, const R: usize, const C: usize>(
    simd: I,
    sums: &mut [[F::Vector<I>; C]; R],
    left: [*const F; R],
    right: [*const F; C],
    index: usize,
) {
    // SAFETY: the caller's promise.
    let load = |line: *const F| unsafe { line.add(index).cast::<F::Vector<I>>().read_unaligned() };
    let mut factors = [Zeroable::zeroed(); R];
    for (factor, line) in factors.iter_mut().zip(left) {
        *factor = load(line);
    }
    for (column, line) in right.into_iter().enumerate() {
        let vector = load(line);
        for (sums, factor) in sums.iter_mut().zip(factors) {
            sums[column] = F::fused(simd, factor, vector, sums[column]);
        }
    }
}
