//! What formulas are made of. A test gives the integer 1 where it holds, and 0 elsewhere.

use core::marker::PhantomData;
use core::ops::{BitAnd, BitOr, BitXor};
use core::slice;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Operation;
use crate::compute::exp::exp;
use crate::compute::ln::ln;
use crate::compute::real::Real;
use crate::compute::transcendental::{erf, sigmoid, sinusoid, tanh};
use crate::tensor::Number;

/// A table of functions that take all their vectors at once, to hide the latency of each step.
macro_rules! functions {
    ($($name:ident $(, $flushes:ident)? = $function:expr;)*) => {$(
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Operation<1> for $name {
            $(const $flushes: bool = true;)?
            const MINDS_TINY_ARGUMENTS: bool = false;

            #[inline(always)]
            fn apply<S: Simd, const W: usize>(simd: S, [x]: [[S::f32s; W]; 1]) -> [S::f32s; W] {
                $function(simd, x)
            }
        }
    )*};
}

functions! {
    Exp, FLUSHES = exp::<f32, _, _>;
    Sigmoid, FLUSHES = sigmoid;
    Tanh = tanh;
    Erf = erf;
    Sin = sinusoid::<_, _, false>;
    Cos = sinusoid::<_, _, true>;
}

/// A table of operations on one vector of each argument.
macro_rules! operations {
    ($($name:ident $(<$word:ident>)? [$arity:literal] $(, $flushes:ident)? = |$simd:pat_param, $arguments:pat_param| $value:expr;)*) => {$(
        #[derive(Clone, Copy, Debug)]
        pub struct $name$(<$word>(PhantomData<$word>))?;

        impl$(<$word: Integer>)? Operation<$arity> for $name$(<$word>)? {
            $(const $flushes: bool = true;)?

            #[inline(always)]
            fn apply<S: Simd, const W: usize>($simd: S, all: [[S::f32s; W]; $arity]) -> [S::f32s; W] {
                each_vector::<S, W, $arity>(all, #[inline(always)] |$arguments| $value)
            }
        }
    )*};
}

operations! {
    Neg[1] = |simd, [a]| simd.neg_f32s(a);
    Abs[1] = |simd, [a]| simd.abs_f32s(a);
    Square[1] = |simd, [a]| simd.mul_f32s(a, a);
    Sqrt[1], FLUSHES = |simd, [a]| simd.sqrt_f32s(a);
    Recip[1], FLUSHES = |simd, [a]| simd.div_f32s(simd.splat_f32s(1.0), a);
    Rsqrt[1], FLUSHES = |simd, [a]| simd.div_f32s(simd.splat_f32s(1.0), simd.sqrt_f32s(a));
    Ln[1], FLUSHES = |simd, [a]| ln(simd, a);
    Add[2] = |simd, [a, b]| simd.add_f32s(a, b);
    Sub[2] = |simd, [a, b]| simd.sub_f32s(a, b);
    Mul[2] = |simd, [a, b]| simd.mul_f32s(a, b);
    Div[2], FLUSHES = |simd, [a, b]| simd.div_f32s(a, b);
    Min[2] = |simd, [a, b]| least(simd, a, b);
    Max[2] = |simd, [a, b]| simd.neg_f32s(least(simd, simd.neg_f32s(a), simd.neg_f32s(b)));
    Prelu[2] = |simd, [a, slope]| prelu(simd, a, slope);
    MulAdd[3] = |simd, [a, b, c]| simd.mul_add_f32s(a, b, c);
    Less[2] = |simd, [a, b]| truth(simd, simd.less_than_f32s(a, b), true);
    LessOrEqual[2] = |simd, [a, b]| truth(simd, simd.less_than_or_equal_f32s(a, b), true);
    Equal[2] = |simd, [a, b]| truth(simd, simd.equal_f32s(a, b), true);
    NotEqual[2] = |simd, [a, b]| truth(simd, simd.equal_f32s(a, b), false);
    Select[3] = |simd, [mask, a, b]| simd.select_f32s(is_zero(simd, mask), b, a);

    // An `i32` that sorts as the number does.
    FloatKey[1] = |simd, [a]| float_key(simd, a);
    UnsignedKey[1] = |simd, [a]| simd.xor_f32s(a, simd.splat_f32s(-0.0));

    // Integers wrap. These do not depend on the sign.
    Not[1] = |_, all| each_lane::<S, i32, _>(all, |[a]| !a);
    And[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.bitand(b));
    Or[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.bitor(b));
    Xor[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.bitxor(b));
    ShiftLeft[2] = |_, all| each_lane::<S, u32, _>(all, |[a, places]| a.unbounded_shl(places));
    IntAdd[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.wrapping_add(b));
    IntSub[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.wrapping_sub(b));
    IntMul[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| a.wrapping_mul(b));
    IntEqual[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| i32::from(a == b));
    IntNotEqual[2] = |_, all| each_lane::<S, i32, _>(all, |[a, b]| i32::from(a != b));

    IntAbs<T>[1] = |_, all| each_lane::<S, T, _>(all, |[a]| distance(a, T::zero()));
    IntAbsDiff<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| distance(a, b));
    IntDiv<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| a.div_wrapping(b));
    IntMin<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| a.min(b));
    IntMax<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| a.max(b));
    IntPrelu<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| if a < T::zero() { a.mul_wrapping(b) } else { a });
    ShiftRight<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, places]| a.shifted_right(places));
    IntLess<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| u8::from(a < b).cast());
    IntLessOrEqual<T>[2] = |_, all| each_lane::<S, T, _>(all, |[a, b]| u8::from(a <= b).cast());
}

/// `i32` or `u32`.
pub trait Integer: Number + Ord {
    /// Keeps the sign. A negative count is a huge one.
    fn shifted_right(self, places: Self) -> Self;
}

impl Integer for i32 {
    #[inline(always)]
    fn shifted_right(self, places: Self) -> Self {
        self.unbounded_shr(places.cast_unsigned())
    }
}

impl Integer for u32 {
    #[inline(always)]
    fn shifted_right(self, places: Self) -> Self {
        self.unbounded_shr(places)
    }
}

#[inline(always)]
fn each_vector<S: Simd, const W: usize, const N: usize>(
    arguments: [[S::f32s; W]; N],
    operation: impl Fn([S::f32s; N]) -> S::f32s,
) -> [S::f32s; W] {
    let mut results = arguments[0];
    for vector in 0..W {
        let mut these = [results[vector]; N];
        for argument in 1..N {
            these[argument] = arguments[argument][vector];
        }
        results[vector] = operation(these);
    }
    results
}

/// The compiler makes vector instructions of this wherever the level has them.
#[inline(always)]
fn each_lane<S: Simd, T: Integer, const N: usize>(
    arguments: [S::f32s; N],
    operation: impl Fn([T; N]) -> T,
) -> S::f32s {
    // Otherwise it may vectorise the loop over blocks instead, with a gather for each lane.
    core::hint::black_box(());
    let (words, mut results) = (cast_slice::<_, T>(&arguments), arguments[0]);
    for (lane, result) in cast_slice_mut(slice::from_mut(&mut results)).iter_mut().enumerate() {
        let mut these = [T::zero(); N];
        for argument in 0..N {
            these[argument] = words[argument * S::F32_LANES + lane];
        }
        *result = operation(these);
    }
    results
}

/// Of the two orders of comparing, one gives any NaN, and one gives -0 over 0. Both survive the `or`.
#[inline(always)]
fn least<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    simd.or_f32s(f32::less_or(simd, a, b), f32::less_or(simd, b, a))
}

/// The bits of the size, negated with the number. So zeros are equal. Every NaN is the greatest.
#[inline(always)]
fn float_key<S: Simd>(simd: S, a: S::f32s) -> S::f32s {
    let size = simd.transmute_u32s_f32s(simd.abs_f32s(a));
    let negated = simd.sub_u32s(simd.splat_u32s(0), size);
    let key = simd.select_u32s(simd.less_than_f32s(a, simd.splat_f32s(0.0)), negated, size);
    simd.transmute_f32s_u32s(simd.select_u32s(
        simd.equal_f32s(a, a),
        key,
        simd.splat_u32s(u32::MAX >> 1),
    ))
}

#[inline(always)]
fn prelu<S: Simd>(simd: S, a: S::f32s, slope: S::f32s) -> S::f32s {
    simd.select_f32s(simd.less_than_f32s(a, simd.splat_f32s(0.0)), simd.mul_f32s(a, slope), a)
}

#[inline(always)]
fn truth<S: Simd>(simd: S, mask: S::m32s, wanted: bool) -> S::f32s {
    let (set, clear) = (simd.splat_u32s(wanted.into()), simd.splat_u32s((!wanted).into()));
    simd.transmute_f32s_u32s(simd.select_u32s(mask, set, clear))
}

#[inline(always)]
fn is_zero<S: Simd>(simd: S, word: S::f32s) -> S::m32s {
    simd.equal_u32s(simd.transmute_u32s_f32s(word), simd.splat_u32s(0))
}

#[inline(always)]
fn distance<T: Integer>(a: T, b: T) -> T {
    a.max(b).sub_wrapping(a.min(b))
}
