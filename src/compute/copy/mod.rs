//! Copies between windows of any strides, which know only the size of an element.
#![allow(unsafe_code)]

mod shuffle;
#[cfg(test)]
mod tests;

use core::marker::PhantomData;
use core::mem::{MaybeUninit, swap};

use bytemuck::Pod;
use pulp::Arch;

use self::shuffle::{LANE, Shuffle};
use super::mat::{Mat, MatMut, MatRef};
use super::simd::{self, LINE, vectorize_narrow};

/// `to[i, j] = from[i, j]`, for windows of one extent.
#[inline]
pub fn copy<T: Pod>(from: MatRef<'_, T>, to: MatMut<'_, T>) {
    // SAFETY: both windows hold `T`s, which are plain bits.
    unsafe { Plane::between(from, to, size_of::<T>(), true) }.copy();
}

/// Cells are copied across a shorter loop, not along it.
const SHORTEST_LOOP: usize = 8;
/// L1d has room for a line of so many rows, however far apart they are.
const BAND: usize = 8;

/// A loop with its steps in bytes.
#[derive(Clone, Copy)]
pub struct Step {
    pub extent: usize,
    pub to: isize,
    pub from: isize,
}

impl Step {
    pub const ONCE: Self = Self { extent: 1, to: 0, from: 0 };
}

/// A copy of two loops over cells. A cell is an element, or a contiguous run of them.
///
/// Invariants, during `'a`:
/// 1. Each position of the loops has `cell` bytes that are readable from `from`, and as many that are writable from
///    `to` and may hold the former. No byte belongs to both sides.
/// 2. If `is_plain`, the source's bytes are initialised and hold no pointer, so they survive a trip through a vector.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    from: *const u8,
    to: *mut u8,
    cell: usize,
    inner: Step,
    outer: Step,
    is_plain: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Plane<'a> {
    /// # Safety
    /// The type's invariants must hold.
    #[inline(always)]
    pub unsafe fn new(
        from: *const u8,
        to: *mut u8,
        cell: usize,
        loops: [Step; 2],
        is_plain: bool,
    ) -> Self {
        Self { from, to, cell, inner: loops[0], outer: loops[1], is_plain, borrow: PhantomData }
    }

    /// # Safety
    /// Both windows are for one type of `size` bytes, the source is initialised, and invariant 2 holds.
    #[inline(always)]
    pub unsafe fn between<A, B, Tag: Copy>(
        from: Mat<&'a [A], Tag>,
        to: Mat<&'a mut [B], Tag>,
        size: usize,
        is_plain: bool,
    ) -> Self {
        assert!(from.extent() == to.extent(), "a copy needs windows of one extent");
        let step = |axis: usize| Step {
            extent: to.extent()[axis],
            to: to.steps()[axis],
            from: from.steps()[axis],
        };
        let (inner, outer, borrow) = (step(1), step(0), PhantomData);
        let (from, to) = (from.address([0, 0]), to.address([0, 0]));
        Self { from, to, cell: size, inner, outer, is_plain, borrow }
    }

    pub fn copy(mut self) {
        if self.cell == 0 || self.inner.extent == 0 || self.outer.extent == 0 {
            return;
        }
        let is_crossed = self.outer.to.unsigned_abs() < self.inner.to.unsigned_abs();
        if self.inner.extent == 1 || (self.outer.extent > 1 && is_crossed) {
            swap(&mut self.inner, &mut self.outer);
        }
        while self.inner.to == self.cell as isize && self.inner.from == self.cell as isize {
            (self.cell, self.inner, self.outer) =
                (self.cell * self.inner.extent, self.outer, Step::ONCE);
        }
        match self.cell {
            1 => self.small::<u8, 1, 16>(),
            2 => self.small::<u16, 2, 8>(),
            4 => self.small::<u32, 4, 4>(),
            8 => self.small::<u64, 8, 2>(),
            16 => self.in_parts::<[u8; 16], 1>(),
            32 => self.in_parts::<[u8; 32], 1>(),
            3 => self.in_parts::<[u8; 2], 2>(),
            5..8 => self.in_parts::<[u8; 4], 2>(),
            9..16 => self.in_parts::<[u8; 8], 2>(),
            17..32 => self.in_parts::<[u8; 16], 2>(),
            33..=64 => self.in_parts::<[u8; 32], 2>(),
            65..=128 => self.in_parts::<[u8; 64], 2>(),
            129..=256 => self.in_parts::<[u8; 128], 2>(),
            // SAFETY: these are the two sides of a cell, by invariant 1.
            cell => self.each_cell(|from, to| unsafe { to.copy_from_nonoverlapping(from, cell) }),
        }
    }

    /// For cells that are a `C` of `CELL` bytes, `N` of which fill a lane. `inner` is the target's faster loop.
    #[inline(always)]
    fn small<C: Copy, const CELL: usize, const N: usize>(&self) {
        let (Self { inner, outer, .. }, cell) = (*self, CELL as isize);
        if inner.to != cell {
            return self.in_parts::<C, 1>();
        }
        let is_transpose = outer.from == cell;
        if is_transpose && self.is_plain && inner.extent >= N && outer.extent >= N.min(8) {
            // AVX-512 has nothing to add, as the moves are bound by the cache.
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = simd::avx2(simd::arch()) {
                return match inner.extent >= 2 * N {
                    true => self.transpose::<_, CELL, N>(Arch::V3(avx2), shuffle::Avx2(avx2)),
                    false => self.transpose::<_, CELL, N>(Arch::V3(avx2), shuffle::Sse2(avx2)),
                };
            }
            #[cfg(target_arch = "aarch64")]
            if let arch @ Arch::Neon(neon) = simd::arch() {
                return self.transpose::<_, CELL, N>(arch, neon);
            }
        }
        // The compiler vectorises these patterns once it knows their strides.
        let interleaves = is_transpose && outer.to == cell * inner.extent as isize;
        let deinterleaves = is_transpose && inner.from == cell * outer.extent as isize;
        match (inner.extent, outer.extent) {
            (2, _) if interleaves => self.interleave::<C, 2>(),
            (3, _) if interleaves => self.interleave::<C, 3>(),
            (4, _) if interleaves => self.interleave::<C, 4>(),
            (_, 2) if deinterleaves => self.deinterleave::<C, 2>(),
            (_, 3) if deinterleaves => self.deinterleave::<C, 3>(),
            (_, 4) if deinterleaves => self.deinterleave::<C, 4>(),
            (4.., _) if inner.from == 0 => self.splat::<C>(),
            (SHORTEST_LOOP.., _) if inner.from == -cell => self.gather::<C, -1>(),
            (SHORTEST_LOOP.., _) if inner.from == 2 * cell => self.gather::<C, 2>(),
            _ => self.in_parts::<C, 1>(),
        }
    }

    /// The two sides of the cell that is so many steps along `inner` and `outer`.
    #[inline(always)]
    fn at(&self, inner: usize, outer: usize) -> (*const u8, *mut u8) {
        let (i, o) = (inner as isize, outer as isize);
        let from = self.from.wrapping_offset(i * self.inner.from + o * self.outer.from);
        (from, self.to.wrapping_offset(i * self.inner.to + o * self.outer.to))
    }

    /// Calls `copy` with the two sides of each cell.
    #[inline(always)]
    fn each_cell(mut self, copy: impl Fn(*const u8, *mut u8)) {
        if self.inner.extent < SHORTEST_LOOP && self.inner.extent < self.outer.extent {
            swap(&mut self.inner, &mut self.outer);
        }
        // Where the source lies the other way, a few of its rows are read side by side.
        let is_crossed = self.outer.extent > 1
            && (1..self.inner.from.unsigned_abs()).contains(&self.outer.from.unsigned_abs());
        let band =
            if is_crossed && self.inner.extent >= 2 * BAND { BAND } else { self.inner.extent };
        let mut first = 0;
        while first < self.inner.extent {
            let count = band.min(self.inner.extent - first);
            for row in 0..self.outer.extent {
                let (mut from, mut to) = self.at(first, row);
                for _ in 0..count {
                    copy(from, to);
                    (from, to) =
                        (from.wrapping_offset(self.inner.from), to.wrapping_offset(self.inner.to));
                }
            }
            first += count;
        }
    }

    /// Copies each cell as one `C`, or as two that overlap.
    #[inline(never)]
    fn in_parts<C, const PARTS: usize>(&self) {
        let (plane, last) = (self, self.cell.strict_sub(size_of::<C>()));
        let arch = if const { size_of::<C>() > LANE } { simd::arch() } else { Arch::Scalar };
        vectorize_narrow(
            arch,
            #[inline(always)]
            move || {
                let plane = *plane;
                // SAFETY: both parts lie in the cell, which invariant 1 covers.
                plane.each_cell(
                    #[inline(always)]
                    |from, to| unsafe {
                        store(to, load::<C>(from));
                        if PARTS == 2 {
                            store(to.add(last), load::<C>(from.add(last)));
                        }
                    },
                );
            },
        );
    }

    /// Fills contiguous rows of at least four `C`s with one cell each.
    #[inline(never)]
    fn splat<C: Copy>(&self) {
        match self.inner.extent {
            ..8 => self.splat_by::<C, 4>(),
            8..32 => self.splat_by::<C, 8>(),
            _ => self.splat_by::<C, 32>(),
        }
    }

    #[inline(always)]
    fn splat_by<C: Copy, const N: usize>(&self) {
        let (plane, last) = (self, self.inner.extent.strict_sub(N));
        vectorize_narrow(
            simd::arch(),
            #[inline(always)]
            move || {
                let plane = *plane;
                for row in 0..plane.outer.extent {
                    let ((from, to), mut column) = (plane.at(0, row), 0);
                    // SAFETY: each store has `N` cells of this row, which invariant 1 covers.
                    unsafe {
                        let cells = [load::<C>(from); N];
                        while column < last {
                            store(to.add(column * size_of::<C>()), MaybeUninit::new(cells));
                            column += N;
                        }
                        store(to.add(last * size_of::<C>()), MaybeUninit::new(cells));
                    }
                }
            },
        );
    }

    /// Into contiguous rows, from `C`s that lie `STRIDE` apart.
    #[inline(never)]
    fn gather<C, const STRIDE: isize>(&self) {
        let (plane, cell) = (self, size_of::<C>() as isize);
        vectorize_narrow(
            simd::arch(),
            #[inline(always)]
            move || {
                let plane = *plane;
                for (from, to) in (0..plane.outer.extent).map(|row| plane.at(0, row)) {
                    for at in (0..plane.inner.extent as isize).map(|column| column * cell) {
                        // SAFETY: these are the two sides of a cell, by invariant 1.
                        unsafe { store(to.offset(at), load::<C>(from.offset(at * STRIDE))) }
                    }
                }
            },
        );
    }

    /// From `N` contiguous rows into one that takes a `C` from each in turn.
    #[inline(never)]
    fn interleave<C, const N: isize>(&self) {
        let (Self { from, to, inner, outer, .. }, cell) = (*self, size_of::<C>() as isize);
        vectorize_narrow(
            simd::arch(),
            #[inline(always)]
            move || {
                for group in 0..outer.extent as isize {
                    for row in 0..N {
                        let (source, target) =
                            (row * inner.from + group * cell, (group * N + row) * cell);
                        // SAFETY: these are the two sides of a cell, by invariant 1.
                        unsafe { store(to.offset(target), load::<C>(from.offset(source))) }
                    }
                }
            },
        );
    }

    /// The inverse of [`interleave`](Self::interleave).
    #[inline(never)]
    fn deinterleave<C: Copy, const N: usize>(&self) {
        let (Self { from, to, inner, outer, .. }, cell) = (*self, size_of::<C>());
        vectorize_narrow(
            simd::arch(),
            #[inline(always)]
            move || {
                for group in 0..inner.extent {
                    // Reading the group before any write lets the compiler merge the reads.
                    let mut cells = [MaybeUninit::<C>::uninit(); N];
                    // SAFETY: these are the two sides of `N` cells, by invariant 1.
                    unsafe {
                        for (row, value) in cells.iter_mut().enumerate() {
                            *value = load(from.add((group * N + row) * cell));
                        }
                        for (row, &value) in cells.iter().enumerate() {
                            store(to.offset(row as isize * outer.to).add(group * cell), value);
                        }
                    }
                }
            },
        );
    }

    /// For plain cells that are contiguous along `inner` in the target and along `outer` in the source, with room for
    /// a vector of squares, or for their left halves if `N` is 16.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(never)]
    fn transpose<S: Shuffle, const CELL: usize, const N: usize>(&self, arch: Arch, shuffle: S) {
        vectorize_narrow(
            arch,
            #[inline(always)]
            move || match const { N == 16 } && self.outer.extent < N {
                true => self.by_squares::<S, CELL, N, { LANE / 2 }>(shuffle),
                false => self.by_squares::<S, CELL, N, LANE>(shuffle),
            },
        );
    }

    /// Takes `BYTES` of each row at a time. The last square in each direction moves back to end at the edge.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(always)]
    fn by_squares<S: Shuffle, const CELL: usize, const N: usize, const BYTES: usize>(
        &self,
        shuffle: S,
    ) {
        let (plane @ Self { inner, outer, .. }, height, width) =
            (*self, N * S::LANES, BYTES / CELL);
        let (last_row, last_column) =
            (inner.extent.strict_sub(height), outer.extent.strict_sub(width));
        // A band writes part of a line in each row of the target, which should still be in L1d for the next band.
        let is_wide = outer.extent > 2 * LINE / CELL;
        let block = if is_wide {
            rows_in_l1d(outer.to.unsigned_abs()).next_multiple_of(LINE / CELL)
        } else {
            outer.extent
        };
        let mut left = 0;
        while left < outer.extent {
            let (first, last) = (left.min(last_column), (left + block - width).min(last_column));
            let mut row = 0;
            while row < inner.extent {
                let ((mut from, mut to), mut rest) =
                    (plane.at(row.min(last_row), first), last - first);
                loop {
                    // SAFETY: these `height` by `width` cells lie in the plane, and by invariant 2 they are integers.
                    unsafe {
                        let columns = shuffle.transpose::<CELL, N, BYTES>(
                            #[inline(always)]
                            |row| load(from.offset(row as isize * inner.from)).assume_init(),
                        );
                        for (column, &cells) in columns[..width].iter().enumerate() {
                            store(to.offset(column as isize * outer.to), MaybeUninit::new(cells));
                        }
                    }
                    if rest >= width {
                        (from, to) = (
                            from.wrapping_add(BYTES),
                            to.wrapping_offset(width as isize * outer.to),
                        );
                        rest -= width;
                    } else if rest > 0 {
                        ((from, to), rest) = (plane.at(row.min(last_row), last), 0);
                    } else {
                        break;
                    }
                }
                row += height;
            }
            left += block;
        }
    }
}

/// How many rows that lie `pitch` bytes apart can each keep a line in L1d, beside those of another operand. Near a
/// simple fraction of a page they crowd into as few sets as at the fraction itself.
pub fn rows_in_l1d(pitch: usize) -> usize {
    const SETS: usize = 64;
    const WAYS: usize = 6;
    let exact = SETS >> pitch.trailing_zeros().saturating_sub(LINE.ilog2()).min(SETS.ilog2());
    let comes_round = |&sets: &usize| {
        let drift = pitch.wrapping_mul(sets) % (SETS * LINE);
        pitch >= LINE && drift.min(SETS * LINE - drift) * WAYS < LINE
    };
    (1..=8).find(comes_round).unwrap_or(exact) * WAYS
}

/// `MaybeUninit` carries padding and pointers unchanged.
///
/// # Safety
/// The bytes of a `C` are readable.
#[inline(always)]
unsafe fn load<C>(from: *const u8) -> MaybeUninit<C> {
    // SAFETY: the caller's promise.
    unsafe { from.cast::<MaybeUninit<C>>().read_unaligned() }
}

/// # Safety
/// The bytes of a `C` are writable.
#[inline(always)]
unsafe fn store<C>(to: *mut u8, value: MaybeUninit<C>) {
    // SAFETY: the caller's promise.
    unsafe { to.cast::<MaybeUninit<C>>().write_unaligned(value) }
}
