//! The row loops of element-wise operations: generic over elements and closures, and called with their types erased.

mod target;
#[forbid(unsafe_code)]
mod values;

use core::marker::PhantomData;

use num_traits::Zero;
use pulp::{Simd, WithSimd};

pub use self::target::{Each, Streamer, Target};
pub use self::values::Values;
use super::convert::{convert, convert_run};
use super::exp::exp_slice;
use super::mat::{AnyRef, MatMut, MatRef};
use super::real::Real;
use super::simd;
use crate::tensor::Number;

/// The most inputs that a kernel has.
pub const MOST_INPUTS: usize = 3;

/// A loop over the rows of some windows. Code that allocates a result believes that it writes every element.
pub trait Kernel: Sync {
    /// The windows have one extent, and contiguous rows.
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]);

    /// Whether it reads the target's old values.
    fn updates(&self) -> bool {
        false
    }

    /// Whether the last input may instead repeat one element along each row, which is then held in a register.
    fn holds_last(&self) -> bool {
        false
    }

    /// Whether it copies its only input.
    fn is_copy(&self) -> bool {
        false
    }
}

pub struct Identity;

impl Kernel for Identity {
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        target.copy_from(inputs[0]);
    }

    fn is_copy(&self) -> bool {
        true
    }
}

/// Sets each place to a function of the inputs.
pub struct Assign<F>(pub F);
/// Sets each place to a function of its old value and the inputs.
pub struct Modify<F>(pub F);

impl<U: Copy, V: Values, F: Fn(V) -> U + Sync> Each<U, V> for Assign<F> {
    const UPDATES: bool = false;

    #[inline(always)]
    fn at(&self, _: Option<U>, values: V) -> U {
        self.0(values)
    }
}

impl<U: Copy, V: Values, F: Fn(U, V) -> U + Sync> Each<U, V> for Modify<F> {
    const UPDATES: bool = true;

    #[inline(always)]
    fn at(&self, old: Option<U>, values: V) -> U {
        self.0(old.expect("an update is given the old value"), values)
    }
}

/// The kernel that runs an [`Each`].
pub struct Apply<U, V, F> {
    pub each: F,
    types: PhantomData<fn(V) -> U>,
}

impl<U: Copy, V: Values, F: Each<U, V>> Apply<U, V, F> {
    /// Broadcasts mostly come last, and every input that can be held costs a copy of the loops.
    const HOLDS_LAST: bool = V::COUNT + F::UPDATES as usize >= 2;

    #[inline(always)]
    pub fn new(each: F) -> Self {
        Self { each, types: PhantomData }
    }
}

impl<U: Copy + 'static, V: Values, F: Each<U, V>> Kernel for Apply<U, V, F> {
    fn run(&self, mut target: Target<'_>, inputs: &[AnyRef<'_>]) {
        struct Rows<'a, 't, U, V, F>(&'a Apply<U, V, F>, &'a mut Target<'t>, &'a [AnyRef<'a>]);

        impl<U: Copy + 'static, V: Values, F: Each<U, V>> WithSimd for Rows<'_, '_, U, V, F> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) {
                let Self(kernel, target, inputs) = self;
                if const { Apply::<U, V, F>::HOLDS_LAST } && !inputs[V::COUNT - 1].has_rows() {
                    target.apply::<U, V, F, true>(&kernel.each, inputs);
                } else {
                    target.apply::<U, V, F, false>(&kernel.each, inputs);
                }
            }
        }

        simd::dispatch(simd::arch(), Rows(self, &mut target, inputs));
    }

    fn updates(&self) -> bool {
        F::UPDATES
    }

    fn holds_last(&self) -> bool {
        Self::HOLDS_LAST
    }
}

/// Casts its input from `A` to `U`.
pub struct Cast<A, U>(pub PhantomData<fn(A) -> U>);

impl<A: Number, U: Number> Kernel for Cast<A, U> {
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        convert::<A, U>(inputs[0].typed(), target.typed());
    }
}

/// The exponential of its input, which holds `f32` or `f64`.
pub struct Exp;

impl Kernel for Exp {
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        match target.element().is::<f32>() {
            true => simd::dispatch(simd::arch(), ExpRows::<f32>(inputs[0].typed(), target.typed())),
            false => {
                simd::dispatch(simd::arch(), ExpRows::<f64>(inputs[0].typed(), target.typed()))
            }
        }
    }
}

struct ExpRows<'a, F>(MatRef<'a, F>, MatMut<'a, F>);

impl<F: Real> WithSimd for ExpRows<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for row in 0..self.1.rows() {
            exp_slice(simd, self.0.row(row), self.1.row_mut(row));
        }
    }
}

/// Runs a kernel for `T::Working` on operands of `T`, converting part of a row at a time.
pub struct Widened<'a, T>(pub &'a dyn Kernel, pub PhantomData<T>);

impl<T: Number> Kernel for Widened<'_, T> {
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        simd::dispatch(simd::arch(), WidenedRows::<T>(self.0, target.typed(), inputs));
    }

    fn updates(&self) -> bool {
        self.0.updates()
    }
}

struct WidenedRows<'a, T>(&'a dyn Kernel, MatMut<'a, T>, &'a [AnyRef<'a>]);

impl<T: Number> WithSimd for WidenedRows<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const PART: usize = 512;
        let Self(kernel, mut output, inputs) = self;
        let [results, buffers @ ..] = &mut [[T::Working::zero(); PART]; 1 + MOST_INPUTS];
        for row in 0..output.rows() {
            for (part, output) in output.row_mut(row).chunks_mut(PART).enumerate() {
                let results = &mut results[..output.len()];
                if kernel.updates() {
                    convert_run(simd, output, results);
                }
                let mut widened = [MatRef::<T::Working>::of_row(&[]).erased(); MOST_INPUTS];
                for ((input, buffer), widened) in inputs.iter().zip(&mut *buffers).zip(&mut widened)
                {
                    let buffer = &mut buffer[..output.len()];
                    convert_run(
                        simd,
                        &input.typed::<T>().row(row)[part * PART..][..output.len()],
                        buffer,
                    );
                    *widened = MatRef::of_row(buffer).erased();
                }
                kernel.run(Target::new(MatMut::of_row(results)), &widened[..inputs.len()]);
                convert_run(simd, results, output);
            }
        }
    }
}
