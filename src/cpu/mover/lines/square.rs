//! Transposes squares whose rows are whole cache lines, with AVX-512.
//!
//! Each line is read or written at once, so it does not matter how many share a set of the cache.

use core::arch::x86_64::{__m512i as Line, _mm512_maskz_loadu_epi8, _mm512_shuffle_i32x4};

use crate::cpu::mover::transpose::transposed;
use crate::cpu::scratch::{LINE, to_line};

/// Shorter rows would lose more by an extra square than by reading lines twice.
const LEAST_ALIGNED_BYTES: usize = 4 * LINE;

/// Some neighbouring columns of a band of rows, a line wide at most.
#[derive(Clone, Copy)]
pub struct Square<const CELL: usize> {
    pub first: usize,
    pub width: usize,
}

impl<const CELL: usize> Square<CELL> {
    /// The cells of a line.
    pub const SIDE: usize = LINE / CELL;

    /// Cuts `columns` where the lines of the row at `start` are.
    #[inline(always)]
    pub fn across(start: *const u8, columns: usize) -> impl Iterator<Item = Self> {
        let head = if columns * CELL >= LEAST_ALIGNED_BYTES { to_line(start) / CELL } else { 0 };
        let (mut first, mut end) = (0, if head > 0 { head } else { Self::SIDE });
        core::iter::from_fn(move || {
            let square = (first < columns).then(|| Self { first, width: end.min(columns) - first });
            (first, end) = (end, end + Self::SIDE);
            square
        })
    }

    /// Gives `store` the number of each column, and its cells from [`SIDE`](Self::SIDE) rows.
    ///
    /// # Safety
    /// The processor has AVX-512, and `N` cells are a lane. The columns are plain and readable in
    /// each row, which starts where `row` says.
    #[inline(always)]
    pub unsafe fn transpose<const N: usize>(
        self,
        row: impl Fn(usize) -> *const u8,
        mut store: impl FnMut(usize, Line),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let [a, b] = [self.lanes::<N>(&row, 0), self.lanes::<N>(&row, N)];
            let [c, d] = [self.lanes::<N>(&row, 2 * N), self.lanes::<N>(&row, 3 * N)];
            for index in 0..N {
                let [upper, lower] = [unzip(a[index], b[index]), unzip(c[index], d[index])];
                let [even, odd] = [unzip(upper[0], lower[0]), unzip(upper[1], lower[1])];
                for (lane, line) in [even[0], odd[0], even[1], odd[1]].into_iter().enumerate() {
                    if lane * N + index < self.width {
                        store(self.first + lane * N + index, line);
                    }
                }
            }
        }
    }

    /// The `N` rows from `top` on, with each of their lanes transposed.
    ///
    /// # Safety
    /// As [`transpose`](Self::transpose).
    #[inline(always)]
    unsafe fn lanes<const N: usize>(
        self,
        row: &impl Fn(usize) -> *const u8,
        top: usize,
    ) -> [Line; N] {
        let mask = u64::MAX >> (LINE - self.width * CELL);
        // SAFETY: the caller's promise, and a masked load touches only these columns.
        unsafe {
            transposed::<Line, CELL, N>(
                #[inline(always)]
                |index| {
                    _mm512_maskz_loadu_epi8(mask, row(top + index).add(self.first * CELL).cast())
                },
            )
        }
    }
}

/// The even lanes of both lines, and their odd lanes.
///
/// # Safety
/// The processor has AVX-512.
#[inline(always)]
unsafe fn unzip(a: Line, b: Line) -> [Line; 2] {
    // SAFETY: the caller's promise.
    unsafe {
        [_mm512_shuffle_i32x4::<0b10_00_10_00>(a, b), _mm512_shuffle_i32x4::<0b11_01_11_01>(a, b)]
    }
}
