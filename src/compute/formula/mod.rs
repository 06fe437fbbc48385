//! Element-wise formulas, evaluated over a window in one pass.
//!
//! A formula is a type, so its loop is compiled for it alone. It works on 32-bit *words*: floats as `f32`, and
//! integers as `i32` or `u32`. `strips` widens narrower types on the way in, and narrows them on the way out.

mod kernel;
mod lookahead;
pub mod operations;
mod strips;

use core::marker::PhantomData;

use pulp::Simd;

pub use self::kernel::{Kernel, MOST_INPUTS, SumKernel, kernel, sum_kernel};
pub use self::lookahead::{Lookahead, Stream};
pub use self::strips::{Along, Strips, evaluate, reduce, sum_rows};

/// A tree of [`Operation`]s over some inputs. The kernel believes that its methods each visit every leaf once.
pub trait Formula {
    /// The number of leaves.
    const INPUTS: usize;

    /// Calls `step` once for each leaf, and hands it back. The compiler would not always unroll a loop.
    fn for_each_leaf<Step: FnMut()>(step: Step) -> Step;

    /// The value for `W` vectors of each input. They advance together, which hides the latency of each step.
    fn eval<S: Simd, const W: usize>(simd: S, inputs: &mut impl Inputs<S, W>) -> [S::f32s; W];
}

/// The leaves of a formula, from left to right.
pub trait Inputs<S: Simd, const W: usize> {
    fn next(&mut self, simd: S) -> [S::f32s; W];

    /// The size below which an operation that [`FLUSHES`](Operation::FLUSHES) takes a number for zero.
    fn flush_below(&self) -> f32;
}

/// A function of `N` words.
pub trait Operation<const N: usize> {
    /// Whether a chip may flush its subnormal arguments and results to zero.
    const FLUSHES: bool = false;
    /// Whether flushing an argument can change the result.
    const MINDS_TINY_ARGUMENTS: bool = true;

    fn apply<S: Simd, const W: usize>(simd: S, arguments: [[S::f32s; W]; N]) -> [S::f32s; W];
}

/// A leaf. Its `Source` is for whoever finds the operand.
#[derive(Clone, Copy, Debug)]
pub struct Leaf<Source = ()>(pub Source);

/// `Op` applied to a tuple of formulas.
#[derive(Clone, Copy, Debug)]
pub struct Apply<Op, Arguments>(pub PhantomData<Op>, pub Arguments);

impl<Source> Formula for Leaf<Source> {
    const INPUTS: usize = 1;

    #[inline(always)]
    fn for_each_leaf<Step: FnMut()>(mut step: Step) -> Step {
        step();
        step
    }

    #[inline(always)]
    fn eval<S: Simd, const W: usize>(simd: S, inputs: &mut impl Inputs<S, W>) -> [S::f32s; W] {
        inputs.next(simd)
    }
}

/// Turns what is smaller than `least` into a zero of its sign.
#[inline(always)]
fn flush<S: Simd>(simd: S, vectors: &mut [S::f32s], least: f32) {
    for vector in vectors {
        let is_tiny = simd.less_than_f32s(simd.abs_f32s(*vector), simd.splat_f32s(least));
        *vector = simd.select_f32s(is_tiny, simd.and_f32s(*vector, simd.splat_f32s(-0.0)), *vector);
    }
}

macro_rules! arities {
    ($($arity:literal: $($argument:ident)*;)*) => {$(
        impl<Op: Operation<$arity>, $($argument: Formula),*> Formula for Apply<Op, ($($argument,)*)> {
            const INPUTS: usize = 0 $(+ $argument::INPUTS)*;

            #[inline(always)]
            fn for_each_leaf<Step: FnMut()>(step: Step) -> Step {
                $(let step = $argument::for_each_leaf(step);)*
                step
            }

            #[inline(always)]
            fn eval<S: Simd, const W: usize>(simd: S, inputs: &mut impl Inputs<S, W>) -> [S::f32s; W] {
                let mut arguments = [$($argument::eval(simd, inputs)),*];
                if Op::FLUSHES && Op::MINDS_TINY_ARGUMENTS && inputs.flush_below() > 0.0 {
                    flush(simd, arguments.as_flattened_mut(), inputs.flush_below());
                }
                let mut results = Op::apply(simd, arguments);
                if Op::FLUSHES && inputs.flush_below() > 0.0 {
                    flush(simd, &mut results, inputs.flush_below());
                }
                results
            }
        }
    )*};
}

arities!(1: A; 2: A B; 3: A B C;);
