//! `f32` and `f64` as vectors of each SIMD level.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use pulp::Simd;

use crate::tensor::Float;

/// The most lanes that any level has.
pub const MOST_LANES: usize = 16;

/// The vector of `F` at the level `S`.
pub type Vector<F, S> = <F as Real>::Vector<S>;

/// `f32` or `f64`, with arithmetic on its vectors.
pub trait Real: Float {
    /// Holds [`lanes`] values of `Self`, and nothing else.
    type Vector<S: Simd>: Pod;

    fn splat<S: Simd>(simd: S, value: Self) -> Vector<Self, S>;
    fn add_lanes<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn sub_lanes<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn mul_lanes<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    /// `a` where it is greater than `b`, and `b` elsewhere, also if either is NaN.
    fn greater_or<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    /// `a` where it is less than `b`, and `b` elsewhere, also if either is NaN.
    fn less_or<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    /// `a · b + c`, fused where the level can.
    fn fma<S: Simd>(
        simd: S,
        a: Vector<Self, S>,
        b: Vector<Self, S>,
        c: Vector<Self, S>,
    ) -> Vector<Self, S>;
    fn sum_of_lanes<S: Simd>(simd: S, vector: Vector<Self, S>) -> Self;
}

pub const fn lanes<F: Real, S: Simd>() -> usize {
    size_of::<Vector<F, S>>() / size_of::<F>()
}

/// The whole vectors of a row, and the elements after them.
#[inline(always)]
pub fn as_vectors<F: Real, S: Simd>(row: &[F]) -> (&[Vector<F, S>], &[F]) {
    let (whole, tail) = row.split_at(row.len() - row.len() % lanes::<F, S>());
    (cast_slice(whole), tail)
}

/// A vector that starts with `values`, which do not fill it, and ends as `padding` does.
#[inline(always)]
pub fn load_padded<F: Real, S: Simd>(simd: S, values: &[F], padding: Vector<F, S>) -> Vector<F, S> {
    if S::IS_SCALAR || values.is_empty() {
        return padding;
    }
    let words = cast_slice(values);
    let mask = simd.mask_between_m32s(0, words.len() as u32).mask();
    cast(simd.select_u32s(mask, simd.partial_load_u32s(words), cast(padding)))
}

/// Sets `to` to `map` of `from`, which is as long, four vectors at a time. `map` is also given the place of the first
/// of them. `padding` fills the last four.
#[inline(always)]
pub fn map_lanes<F: Real, S: Simd>(
    simd: S,
    from: &[F],
    to: &mut [F],
    padding: F,
    mut map: impl FnMut(usize, [Vector<F, S>; 4]) -> [Vector<F, S>; 4],
) {
    let (vectors, tail) = as_vectors::<F, S>(from);
    let (targets, last_target) = to[..from.len()].split_at_mut(from.len() - tail.len());
    let (blocks, rest) = vectors.as_chunks();
    let (targets, rest_targets) = cast_slice_mut(targets).as_chunks_mut();
    for (index, (block, target)) in blocks.iter().zip(targets).enumerate() {
        *target = map(4 * index, *block);
    }
    if rest.is_empty() && tail.is_empty() {
        return;
    }
    let padding = F::splat(simd, padding);
    let results =
        map(4 * blocks.len(), padded_block(rest, load_padded(simd, tail, padding), padding));
    let mut last = results[0];
    for k in 0..3 {
        if let Some(target) = rest_targets.get_mut(k) {
            (*target, last) = (results[k], results[k + 1]);
        }
    }
    if !tail.is_empty() {
        simd.partial_store_u32s(cast_slice_mut(last_target), cast(last));
    }
}

/// `first`, which is shorter than the block, then `next`, and then `padding`.
#[inline(always)]
fn padded_block<V: Copy, const N: usize>(first: &[V], next: V, padding: V) -> [V; N] {
    let mut block = [padding; N];
    for (k, vector) in block.iter_mut().enumerate() {
        *vector = first.get(k).copied().unwrap_or(if k == first.len() { next } else { padding });
    }
    block
}

/// Whether the level's `min` and `max` give their second operand unless the first is strictly beyond it.
const fn orders_as_x86<S: Simd>() -> bool {
    cfg!(target_arch = "x86_64") && !S::IS_SCALAR
}

/// A table of `pulp`'s names for each type.
macro_rules! reals {
    ($($type:ident: $vector:ident $splat:ident $fma:ident $sum:ident $select:ident,
        $($plain:ident = $operation:ident)*, $($ordered:ident = $extreme:ident or $test:ident)*;)*) => {$(
        impl Real for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }
            #[inline(always)]
            fn fma<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$fma(a, b, c)
            }
            #[inline(always)]
            fn sum_of_lanes<S: Simd>(simd: S, vector: S::$vector) -> Self {
                simd.$sum(vector)
            }
            $(#[inline(always)]
            fn $plain<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$operation(a, b)
            })*
            $(#[inline(always)]
            fn $ordered<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                if const { orders_as_x86::<S>() } { simd.$extreme(a, b) } else { simd.$select(simd.$test(a, b), a, b) }
            })*
        }
    )*};
}

reals! {
    f32: f32s splat_f32s mul_add_e_f32s reduce_sum_f32s select_f32s,
        add_lanes = add_f32s sub_lanes = sub_f32s mul_lanes = mul_f32s,
        greater_or = max_f32s or greater_than_f32s less_or = min_f32s or less_than_f32s;
    f64: f64s splat_f64s mul_add_e_f64s reduce_sum_f64s select_f64s,
        add_lanes = add_f64s sub_lanes = sub_f64s mul_lanes = mul_f64s,
        greater_or = max_f64s or greater_than_f64s less_or = min_f64s or less_than_f64s;
}
