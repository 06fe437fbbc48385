//! Widens operands of any strides into words, in the order in which the kernels read them.

use aligned_vec::{AVec, ConstAlign};
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::element::{Multiplicand, Widened, lanes, padded};
use super::level::Level;
use super::pieces;
use crate::compute::copy::copy;
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::simd::{LINE, prefetch};

/// Working memory that starts on a cache line. It keeps stale values rather than clear them.
#[derive(Debug)]
pub struct Buffer(AVec<u8, ConstAlign<LINE>>);

impl Default for Buffer {
    fn default() -> Self {
        Self(AVec::new(LINE))
    }
}

impl Buffer {
    #[inline]
    pub fn take<T: Pod>(&mut self, length: usize) -> &mut [T] {
        let bytes = length.strict_mul(size_of::<T>());
        if self.0.len() < bytes {
            self.grow(bytes);
        }
        cast_slice_mut(&mut self.0[..bytes])
    }

    #[cold]
    fn grow(&mut self, bytes: usize) {
        // `AVec` does not check that a size fits in `isize`.
        assert!(bytes <= isize::MAX as usize / 4);
        self.0.resize(bytes, 0);
    }

    /// A row-major matrix.
    #[inline]
    pub fn matrix<T: Pod>(&mut self, [rows, columns]: [usize; 2]) -> MatMut<'_, T> {
        let pitch = odd_pitch::<T>(columns);
        MatMut::new(self.take(rows * pitch), [rows, columns], pitch)
    }

    /// `matrix` itself if its rows are contiguous, or else a copy whose rows are.
    #[inline]
    pub fn with_rows<'a, T: Pod>(&'a mut self, matrix: MatRef<'a, T>) -> MatRef<'a, T> {
        if matrix.has_rows() {
            return matrix;
        }
        let mut dense = self.matrix(matrix.extent());
        copy(matrix, dense.reborrow());
        dense.into_ref()
    }
}

/// Room for `length` elements in an odd number of cache lines, which keeps rows out of each other's cache sets.
#[inline(always)]
fn odd_pitch<T>(length: usize) -> usize {
    let per_line = LINE / size_of::<T>();
    (length.div_ceil(per_line) | 1) * per_line
}

/// Prefetches some contiguous rows, which need not exist, if they are too short to make streams of their own.
#[inline(always)]
pub fn prefetch_short_rows<T>(matrix: MatRef<'_, T>, rows: core::ops::Range<usize>) {
    let bytes = matrix.columns() * size_of::<T>();
    if bytes <= 8 * LINE && rows.start < matrix.rows() {
        for row in rows {
            (0..bytes)
                .step_by(LINE)
                .for_each(|byte| prefetch(matrix.address([row, 0]).wrapping_add(byte)));
        }
    }
}

/// The left operand as contiguous rows of words. It stays where it lies if it is that already. Otherwise zeros follow
/// each row, up to a whole vector.
#[inline]
pub fn rows<'a, T: Multiplicand, L: Level>(
    level: L,
    lhs: MatRef<'a, T>,
    packed: &'a mut Buffer,
    staging: &'a mut Buffer,
) -> MatRef<'a, T::Sum> {
    let lhs = staging.with_rows(lhs);
    if T::IS_WORD {
        return lhs.erased().typed();
    }
    let (words, lanes) = (lhs.columns().div_ceil(T::PER_WORD), lanes::<T::Sum, L>());
    let pitch = odd_pitch::<T::Sum>(words);
    let packed = packed.take::<Widened<T, L>>(lhs.rows() * pitch / lanes);
    level.run(
        #[inline(always)]
        || {
            let step = const { self::lanes::<T::Sum, L>() * T::PER_WORD };
            for (row, vectors) in packed.chunks_exact_mut(pitch / lanes).enumerate() {
                let parts = lhs.row(row).chunks_exact(step);
                if !parts.remainder().is_empty() {
                    vectors[parts.len()] = T::load_along(level, &padded(parts.remainder()));
                }
                for (vector, part) in vectors.iter_mut().zip(parts) {
                    *vector = T::load_along(level, part);
                }
            }
        },
    );
    MatRef::new(cast_slice(packed), [lhs.rows(), words], pitch)
}

/// The rows of `rhs` that share the words of row `word`. An odd last one is paired with itself, and meets a zero.
#[inline(always)]
pub fn lines<T: Multiplicand>(rhs: MatRef<'_, T>, word: usize) -> [&[T]; 2] {
    let first = rhs.row(word * T::PER_WORD);
    [first, if T::PER_WORD == 1 { first } else { rhs.row((2 * word + 1).min(rhs.rows() - 1)) }]
}

/// The right operand as row-major panels of words, `V` vectors wide.
pub struct Panels<'a, W, const V: usize> {
    words: MatRef<'a, W>,
    /// The rows and the columns from one panel to the next.
    step: [usize; 2],
}

impl<'a, W, const V: usize> Panels<'a, W, V> {
    #[inline(always)]
    pub fn get(&self, index: usize, extent: [usize; 2]) -> MatRef<'a, W> {
        assert!(self.words.has_rows());
        self.words.slice([index * self.step[0], index * self.step[1]], extent)
    }
}

/// Packs the right operand, and fills its last panel with zeros. One that `stays`, whose rows must be contiguous
/// words, is left where it lies if it makes whole panels.
#[inline(always)]
pub fn panels<'a, T: Multiplicand, L: Level, const V: usize>(
    level: L,
    rhs: MatRef<'a, T>,
    stays: bool,
    packed: &'a mut Buffer,
    staging: &mut Buffer,
) -> Panels<'a, T::Sum, V> {
    let width = V * lanes::<T::Sum, L>();
    if T::IS_WORD && stays && rhs.columns().is_multiple_of(width) {
        return Panels { words: rhs.erased().typed(), step: [0, width] };
    }
    // An odd pitch spreads the pieces of one row over the sets of the cache.
    let pitch = rhs.rows().div_ceil(T::PER_WORD) | 1;
    let height = rhs.columns().div_ceil(width) * pitch;
    let panels = packed.take::<[Widened<T, L>; V]>(height);
    if height > 0 {
        pack_panels::<T, L, V>(level, rhs, panels, pitch, staging);
    }
    Panels { words: MatRef::new(cast_slice(panels), [height, width], width), step: [pitch, 0] }
}

fn pack_panels<T: Multiplicand, L: Level, const V: usize>(
    level: L,
    rhs: MatRef<'_, T>,
    panels: &mut [[Widened<T, L>; V]],
    pitch: usize,
    staging: &mut Buffer,
) {
    let ([depth, columns], width) = (rhs.extent(), V * lanes::<T::Sum, L>());
    if rhs.has_rows() {
        return widen_panels::<T, L, V>(level, rhs, panels, pitch);
    }
    for ((column, wide), panel) in pieces(columns, width).zip(panels.chunks_mut(pitch)) {
        let part = rhs.slice([0, column], [depth, wide]);
        if T::IS_WORD {
            if wide < width {
                panel.fill([Zeroable::zeroed(); V]);
            }
            copy(part, MatMut::new(cast_slice_mut(panel), [depth, wide], width));
        } else {
            widen_panels::<T, L, V>(level, staging.with_rows(part), panel, pitch);
        }
    }
}

/// [`pack_panels`], for contiguous rows.
fn widen_panels<T: Multiplicand, L: Level, const V: usize>(
    level: L,
    rhs: MatRef<'_, T>,
    panels: &mut [[Widened<T, L>; V]],
    pitch: usize,
) {
    level.run(
        #[inline(always)]
        move || {
            let lanes = lanes::<T::Sum, L>();
            let (whole, ragged) = (rhs.columns() / (V * lanes), rhs.columns() % (V * lanes));
            for word in 0..rhs.rows().div_ceil(T::PER_WORD) {
                let [first, last] = lines(rhs, word);
                let parts = first.chunks_exact(V * lanes).zip(last.chunks_exact(V * lanes));
                for (panel, (first, last)) in parts.enumerate() {
                    for (v, vector) in panels[panel * pitch + word].iter_mut().enumerate() {
                        *vector = T::load_across(level, [&first[v * lanes..], &last[v * lanes..]]);
                    }
                }
                if ragged > 0 {
                    for (v, vector) in panels[whole * pitch + word].iter_mut().enumerate() {
                        *vector = load_end::<T, L>(level, [first, last], (whole * V + v) * lanes);
                    }
                }
            }
        },
    );
}

/// Widens some [`lines`] from `column` on, with zeros for the lanes beyond their end.
#[inline(always)]
pub fn load_end<T: Multiplicand, L: Level>(
    level: L,
    [first, last]: [&[T]; 2],
    column: usize,
) -> Widened<T, L> {
    match first.len().saturating_sub(column) {
        0 => Zeroable::zeroed(),
        left if left >= lanes::<T::Sum, L>() => {
            T::load_across(level, [&first[column..], &last[column..]])
        }
        _ if T::PER_WORD == 1 => T::load_along(level, &padded(&first[column..])),
        _ => T::load_across(level, [&padded(&first[column..]), &padded(&last[column..])]),
    }
}
