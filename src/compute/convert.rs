//! Casts, by the rules of [`Number::cast`].

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use pulp::{Simd, WithSimd};

use super::copy::copy;
use super::mat::{MatMut, MatRef};
use super::simd::{self, narrow_f16, widen_f16};
use crate::tensor::Number;
use crate::tensor::element::narrow_to_odd;
use crate::tensor::element::sealed::Kind;

/// `to[i, j] = from[i, j].cast()`, for windows of one extent and any strides.
#[inline]
pub fn convert<A: Number, U: Number>(from: MatRef<'_, A>, to: MatMut<'_, U>) {
    if const { A::KIND as u8 == U::KIND as u8 } {
        return copy(from.erased().typed(), to);
    }
    assert!(from.extent() == to.extent(), "a cast needs windows of one extent");
    let (flat_from, flat_to) = (from.flattened(), to.as_ref().flattened());
    let is_column = to.columns() == 1 || (!to.has_rows() && to.rows() > 1);
    let (from, to) = match flat_from.extent() == flat_to.extent() && flat_to.rows() == 1 {
        true => (flat_from, to.flattened()),
        false if is_column => (from.transposed(), to.transposed()),
        false => (from, to),
    };
    if from.has_rows() && to.has_rows() { convert_rows(from, to) } else { convert_blocks(from, to) }
}

/// For windows whose rows are contiguous.
fn convert_rows<A: Number, U: Number>(from: MatRef<'_, A>, to: MatMut<'_, U>) {
    struct Rows<'a, A, U>(MatRef<'a, A>, MatMut<'a, U>);

    impl<A: Number, U: Number> WithSimd for Rows<'_, A, U> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(mut self, simd: S) {
            for row in 0..self.1.rows() {
                convert_run(simd, self.0.row(row), self.1.row_mut(row));
            }
        }
    }

    simd::dispatch(simd::arch(), Rows(from, to));
}

/// For any windows: a block at a time, by way of contiguous rows.
fn convert_blocks<A: Number, U: Number>(from: MatRef<'_, A>, mut to: MatMut<'_, U>) {
    const BLOCK: usize = 1024;
    /// So few elements are done before a block is cleared.
    const FEW: usize = 32;
    let [rows, columns] = to.extent();
    if rows * columns <= FEW {
        for at in (0..rows).flat_map(|i| (0..columns).map(move |j| [i, j])) {
            *to.get_mut(at) = from.get(at).cast();
        }
        return;
    }
    let width = columns.min(BLOCK / rows.min(16));
    let (mut gathered, mut results) = ([A::zero(); BLOCK], None);
    for top in (0..rows).step_by(BLOCK / width) {
        for left in (0..columns).step_by(width) {
            let extent = [(BLOCK / width).min(rows - top), width.min(columns - left)];
            let mut from = from.slice([top, left], extent);
            let to = to.reborrow().slice([top, left], extent);
            if !from.has_rows() {
                copy(from, MatMut::new(&mut gathered, extent, extent[1]));
                from = MatRef::new(&gathered, extent, extent[1]);
            }
            if to.has_rows() {
                convert_rows(from, to);
            } else {
                let results = results.get_or_insert_with(|| [U::zero(); BLOCK]);
                convert_rows(from, MatMut::new(results, extent, extent[1]));
                copy(MatRef::new(results, extent, extent[1]), to);
            }
        }
    }
}

/// Casts each element of `from` into `to`, which is as long, for code that runs within [`simd::dispatch`].
#[inline(always)]
pub fn convert_run<S: Simd, A: Number, U: Number>(simd: S, from: &[A], to: &mut [U]) {
    assert!(from.len() == to.len(), "a cast needs runs of one length");
    if const { A::KIND as u8 == U::KIND as u8 } {
        return to.copy_from_slice(cast_slice(from));
    }
    if const { !matches!(A::KIND, Kind::F16) && !matches!(U::KIND, Kind::F16) } {
        for (to, &from) in to.iter_mut().zip(from) {
            *to = cast_lane::<S, A, U>(from);
        }
        return;
    }
    // The compiler does not vectorise casts of `f16`, so they go eight at a time by way of `f32`.
    let (sources, targets) = (from.as_chunks().0, to.as_chunks_mut().0);
    for (to, &from) in targets.iter_mut().zip(sources) {
        *to = cast_eight(simd, from);
    }
    if from.len().is_multiple_of(8) {
        return;
    }
    if let (Some(&from), Some(to)) = (from.last_chunk(), to.last_chunk_mut()) {
        *to = cast_eight(simd, from);
    } else {
        for (to, &from) in to.iter_mut().zip(from) {
            *to = cast_eight(simd, [from; 8])[0];
        }
    }
}

/// Casts from or to `f16`.
#[inline(always)]
fn cast_eight<S: Simd, A: Number, U: Number>(simd: S, values: [A; 8]) -> [U; 8] {
    let (mut middle, mut results) = ([0.0; 8], [U::zero(); 8]);
    if const { matches!(A::KIND, Kind::F16) } {
        middle = widen_f16(simd, pod_read_unaligned(cast_slice(&values)));
        for (result, value) in results.iter_mut().zip(middle) {
            *result = cast_lane::<S, f32, U>(value);
        }
    } else {
        for (middle, value) in middle.iter_mut().zip(values) {
            // Rounding to odd keeps a second rounding from changing the result.
            *middle = if A::KIND == Kind::F64 { narrow_to_odd(value.cast()) } else { value.cast() };
        }
        cast_slice_mut(&mut results).copy_from_slice(&narrow_f16(simd, middle));
    }
    results
}

/// [`Number::cast`], in other steps where the compiler would not vectorise its own.
#[inline(always)]
fn cast_lane<S: Simd, A: Number, U: Number>(value: A) -> U {
    let truncates =
        const { cfg!(target_arch = "x86_64") && !S::IS_SCALAR && A::IS_FLOAT && !U::IS_FLOAT };
    let is_to_bf16 = const { !A::IS_FLOAT && matches!(U::KIND, Kind::Bf16) };
    // Each type on the way holds exactly the values that matter. Adding 1.5 times the power of two whose last place
    // is 1 leaves an integer in the low bits, in two's complement.
    let bits = match (size_of::<A>(), size_of::<U>()) {
        (..=4, ..=2) if truncates => {
            (clamp::<f32, U>(value.cast()).trunc() + (3 << 22) as f32).to_bits()
        }
        (_, ..=4) if truncates => {
            (clamp::<f64, U>(value.cast()).trunc() + (3_u64 << 51) as f64).to_bits() as u32
        }
        (..=2, _) if is_to_bf16 => return value.cast::<f32>().cast(),
        (4, _) if is_to_bf16 => return value.cast::<f64>().cast(),
        _ => return value.cast(),
    };
    // Saturating once more would lead the compiler back to its own way. The target is little-endian.
    pod_read_unaligned(&bits.to_le_bytes()[..size_of::<U>()])
}

/// The nearest value in the range of `U`, whose ends `F` must hold exactly, and 0 for NaN.
#[inline(always)]
fn clamp<F: Number, U: Number>(value: F) -> F {
    let (lowest, highest) = (U::LOWEST.cast(), U::HIGHEST.cast());
    let value = if value.partial_cmp(&value).is_none() { F::zero() } else { value };
    let value = if value > lowest { value } else { lowest };
    if value < highest { value } else { highest }
}
