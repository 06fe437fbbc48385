//! The row loops of element-wise operations: generic over elements and closures, and called with their types erased.

mod prefetch;
mod target;
mod values;

use core::marker::PhantomData;

use num_traits::Zero;
use pulp::{Simd, WithSimd};

pub use self::prefetch::Prefetch;
pub use self::target::{Each, Streamer, Target};
pub use self::values::{MOST_INPUTS, Values};
use super::convert::convert_run;
use super::exp::exp_slice;
use super::formula::{Operation, operations};
use super::mat::{AnyRef, MatMut, MatRef};
use super::real::map_lanes;
use super::simd;
use crate::tensor::Number;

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

/// A [`Kernel`] that is compiled for each SIMD level.
pub trait RowLoop: Sync {
    const INPUTS: usize = 1;
    const UPDATES: bool = false;
    const HOLDS_LAST: bool = false;

    fn run_rows<S: Simd>(&self, simd: S, target: Target<'_>, inputs: &[AnyRef<'_>]);
}

impl<L: RowLoop> Kernel for L {
    fn run(&self, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        struct Call<'a, L>(&'a L, Target<'a>, &'a [AnyRef<'a>]);

        impl<L: RowLoop> WithSimd for Call<'_, L> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.run_rows(simd, self.1, self.2);
            }
        }

        simd::dispatch(simd::arch(), Call(self, target, inputs));
    }

    fn updates(&self) -> bool {
        L::UPDATES
    }

    fn holds_last(&self) -> bool {
        L::HOLDS_LAST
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
    #[inline(always)]
    pub fn new(each: F) -> Self {
        Self { each, types: PhantomData }
    }
}

impl<U: Copy + 'static, V: Values, F: Each<U, V>> RowLoop for Apply<U, V, F> {
    const INPUTS: usize = V::COUNT;
    const UPDATES: bool = F::UPDATES;
    /// Broadcasts mostly come last, and every input that can be held costs a copy of the loops.
    const HOLDS_LAST: bool = V::COUNT + F::UPDATES as usize >= 2;

    #[inline(always)]
    fn run_rows<S: Simd>(&self, _: S, mut target: Target<'_>, inputs: &[AnyRef<'_>]) {
        if const { Self::HOLDS_LAST } && !inputs[V::COUNT - 1].has_rows() {
            target.apply::<U, V, F, true>(&self.each, inputs);
        } else {
            target.apply::<U, V, F, false>(&self.each, inputs);
        }
    }
}

/// Casts its input from `A` to `U`.
pub struct Cast<A, U>(pub PhantomData<fn(A) -> U>);

impl<A: Number, U: Number> RowLoop for Cast<A, U> {
    #[inline(always)]
    fn run_rows<S: Simd>(&self, simd: S, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        let (from, mut to) = (inputs[0].typed::<A>(), target.typed::<U>());
        for row in 0..to.rows() {
            convert_run(simd, from.row(row), to.row_mut(row));
        }
    }
}

/// A function of `f32` that fused expressions have too, with its form for `f64`.
pub trait Function: Operation<1> + Sync {
    fn of_doubles<S: Simd>(simd: S, from: &[f64], to: &mut [f64]);
}

impl Function for operations::Exp {
    #[inline(always)]
    fn of_doubles<S: Simd>(simd: S, from: &[f64], to: &mut [f64]) {
        exp_slice(simd, from, to);
    }
}

macro_rules! functions {
    ($($operation:ident = $function:expr;)*) => {$(
        impl Function for operations::$operation {
            #[inline(always)]
            fn of_doubles<S: Simd>(_: S, from: &[f64], to: &mut [f64]) {
                for (place, &value) in to.iter_mut().zip(from) {
                    *place = $function(value);
                }
            }
        }
    )*};
}

functions! {
    Ln = f64::ln;
    Recip = f64::recip;
    Rsqrt = |x: f64| x.sqrt().recip();
    Tanh = f64::tanh;
    Erf = libm::erf;
    Sigmoid = |x: f64| x.min(0.0).exp() / (1.0 + (-x.abs()).exp());
    Sin = f64::sin;
    Cos = f64::cos;
}

/// The [`Function`] `F` of its input, which holds `f32` or `f64`.
pub struct Evaluate<T, F>(pub PhantomData<(T, F)>);

impl<T: Number, F: Function> RowLoop for Evaluate<T, F> {
    #[inline(always)]
    fn run_rows<S: Simd>(&self, simd: S, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        if const { size_of::<T>() == size_of::<f32>() } {
            let (from, mut to) = (inputs[0].typed::<f32>(), target.typed());
            for row in 0..to.rows() {
                map_lanes(
                    simd,
                    from.row(row),
                    to.row_mut(row),
                    0.0,
                    #[inline(always)]
                    |_, values| F::apply(simd, [values]),
                );
            }
        } else {
            let (from, mut to) = (inputs[0].typed(), target.typed());
            for row in 0..to.rows() {
                F::of_doubles(simd, from.row(row), to.row_mut(row));
            }
        }
    }
}

/// Runs a loop for `T::Working` on operands of `T`, converting part of a row at a time.
pub struct Widened<'a, T, L>(pub &'a L, pub PhantomData<T>);

impl<T: Number, L: RowLoop> RowLoop for Widened<'_, T, L> {
    const INPUTS: usize = L::INPUTS;
    const UPDATES: bool = L::UPDATES;

    #[inline(always)]
    fn run_rows<S: Simd>(&self, simd: S, target: Target<'_>, inputs: &[AnyRef<'_>]) {
        const PART: usize = 128;
        let (mut output, inputs) = (target.typed::<T>(), &inputs[..L::INPUTS]);
        let [results, buffers @ ..] = &mut [[T::Working::zero(); PART]; 1 + MOST_INPUTS];
        for row in 0..output.rows() {
            let mut rows: [&[T]; MOST_INPUTS] = [&[]; _];
            for (slice, input) in rows.iter_mut().zip(inputs) {
                *slice = input.typed().row(row);
            }
            for (part, output) in output.row_mut(row).chunks_mut(PART).enumerate() {
                let length = output.len();
                let results = &mut results[..length];
                if L::UPDATES {
                    convert_run(simd, output, results);
                }
                for input in 0..L::INPUTS {
                    convert_run(
                        simd,
                        &rows[input][part * PART..][..length],
                        &mut buffers[input][..length],
                    );
                }
                let widened =
                    buffers.each_ref().map(|buffer| MatRef::of_row(&buffer[..length]).erased());
                self.0.run_rows(simd, Target::new(MatMut::of_row(results)), &widened);
                convert_run(simd, results, output);
            }
        }
    }
}
