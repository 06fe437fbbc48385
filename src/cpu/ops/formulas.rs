//! What the named operations compute. Arithmetic is in the working type.
//!
//! A closure written inside a function that is generic over layouts would get a kernel of its own for
//! each layout. These get one for each element type.

use crate::tensor::Number;
use crate::tensor::element::sealed::Kind;

pub fn constant<T: Copy>(value: T) -> impl Fn(()) -> T {
    move |()| value
}

pub fn pairwise<T>(combine: impl Fn(T, T) -> T) -> impl Fn((T, T)) -> T {
    move |(a, b)| combine(a, b)
}

pub fn in_place<T>(combine: impl Fn(T, T) -> T) -> impl Fn(T, (T,)) -> T {
    move |a, (b,)| combine(a, b)
}

pub fn in_place_with<T: Number>(combine: impl Fn(T, T) -> T, right: T) -> impl Fn(T, ()) -> T {
    move |left, ()| combine(left, right)
}

pub fn with_right<T: Number>(combine: impl Fn(T, T) -> T, right: T) -> impl Fn((T,)) -> T {
    move |(left,)| combine(left, right)
}

pub fn with_left<T: Number>(combine: impl Fn(T, T) -> T, left: T) -> impl Fn((T,)) -> T {
    move |(right,)| combine(left, right)
}

pub fn blend<T: Number>(alpha: T, beta: T) -> impl Fn((T, T)) -> T {
    move |(a, b)| alpha.mul_wrapping(a).add_wrapping(beta.mul_wrapping(b))
}

#[inline(always)]
pub fn mul_add<T: Number>((a, b, c): (T, T, T)) -> T {
    a.mul_add_wrapping(b, c)
}

#[inline(always)]
pub fn negate<T: Number>((a,): (T,)) -> T {
    a.neg_wrapping()
}

#[inline(always)]
pub fn square<T: Number>((a,): (T,)) -> T {
    a.mul_wrapping(a)
}

#[inline(always)]
pub fn sqrt<T: Number>((a,): (T,)) -> T {
    if T::KIND == Kind::F64 { a.cast::<f64>().sqrt().cast() } else { a.cast::<f32>().sqrt().cast() }
}

pub fn scale<T: Number>(factor: T) -> impl Fn((T,)) -> T {
    with_right(T::mul_wrapping, factor)
}

pub fn pow<T: Number>(exponent: T) -> impl Fn((T,)) -> T {
    move |(base,)| match T::KIND {
        Kind::F64 => base.cast::<f64>().powf(exponent.cast()).cast(),
        _ => base.cast::<f32>().powf(exponent.cast()).cast(),
    }
}
