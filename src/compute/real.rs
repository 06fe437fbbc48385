//! `f32` and `f64` as vectors of each SIMD level.

use bytemuck::Pod;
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
