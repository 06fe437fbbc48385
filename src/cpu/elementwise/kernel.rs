//! The inner loops of elementwise operations: generic over elements and closures, never layouts.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use pulp::Simd;

use super::rows::{Addresses, InnerLoop, Rows};
use crate::cpu::convert::convert_in_line;
use crate::cpu::exp::{ANY, write_exponentials};
use crate::cpu::plan::{INPUT, OPERANDS, OUTPUT};
use crate::cpu::scratch::Aligned;
use crate::cpu::simd;
use crate::tensor::Number;

/// An inner loop with its types erased.
pub type Kernel<'a> = &'a dyn RowKernel;

pub trait RowKernel: Sync {
    /// # Safety
    /// The invariants of [`Rows`] hold, for the element types of this kernel. If it reads the
    /// output, that is initialised.
    unsafe fn run(&self, rows: &Rows);

    /// The input that may be held, as [`Rows`] describes.
    fn holdable(&self) -> Option<usize> {
        None
    }
}

/// Copies the first input.
///
/// # Safety
/// As [`RowKernel::run`].
pub unsafe fn copy(rows: &Rows) {
    struct Bytes;

    impl InnerLoop for Bytes {
        const SIZES: [usize; OPERANDS] = [1, 1, 0, 0];

        #[inline(always)]
        unsafe fn run<S: Simd>(&self, [to, from, ..]: Addresses, length: usize) {
            // SAFETY: the caller's promise.
            unsafe { to.copy_from_nonoverlapping(from, length) }
        }
    }

    let size = rows.steps[OUTPUT];
    let (length, chunk) = (rows.length * size, rows.chunk.saturating_mul(size));
    let (sizes, steps) = (Bytes::SIZES, rows.steps.map(|step| step.min(1)));
    let bytes = Rows { sizes, steps, length, chunk, ..*rows };
    // SAFETY: these are the same rows, counted in bytes.
    unsafe { bytes.run(&Bytes) }
}

/// One element of each input.
pub trait Values {
    const COUNT: usize;
    /// The size of each, and then zeros.
    const SIZES: [usize; OPERANDS - INPUT];

    /// # Safety
    /// Each input has an element of its type at `index` from its address. If `HOLDS_LAST`, the last
    /// has it at the address itself.
    unsafe fn read<const HOLDS_LAST: bool>(inputs: &[*mut u8], index: usize) -> Self;
}

macro_rules! tuples {
    ($(($($type:ident $place:tt),*))*) => {$(
        impl<$($type: Copy),*> Values for ($($type,)*) {
            const COUNT: usize = [$($place),*].len();
            const SIZES: [usize; OPERANDS - INPUT] = {
                let mut sizes = [0; OPERANDS - INPUT];
                $(sizes[$place] = size_of::<$type>();)*
                sizes
            };

            #[inline(always)]
            unsafe fn read<const HOLDS_LAST: bool>(inputs: &[*mut u8], index: usize) -> Self {
                let index = |place: usize| if HOLDS_LAST && place + 1 == Self::COUNT { 0 } else { index };
                // SAFETY: the caller's promise.
                unsafe { ($(inputs[$place].cast::<$type>().add(index($place)).read(),)*) }
            }
        }
    )*};
}

tuples! { (A 0) (A 0, B 1) (A 0, B 1, C 2) }

impl Values for () {
    const COUNT: usize = 0;
    const SIZES: [usize; OPERANDS - INPUT] = [0; OPERANDS - INPUT];

    #[inline(always)]
    unsafe fn read<const HOLDS_LAST: bool>(_: &[*mut u8], _: usize) {}
}

/// What becomes of one place in the output, given the inputs there.
pub trait Each<U, V>: Sync {
    const READS_PLACE: bool;

    /// What the place gets, in exchange for its `old` contents.
    ///
    /// # Safety
    /// If the place is read, they are initialised.
    unsafe fn at(&self, old: MaybeUninit<U>, values: V) -> U;

    /// Taking a slice tells LLVM that the output aliases nothing. It has to be a method of this trait:
    /// rustc would inline any function that it can resolve early, and drop that knowledge. LLVM drops it too
    /// if the slice goes to any other function, even to make an iterator.
    ///
    /// # Safety
    /// As [`Values::read`] and [`at`](Self::at), for each place.
    #[inline(always)]
    unsafe fn on_run<const HOLDS_LAST: bool>(
        &self,
        output: &mut [MaybeUninit<U>],
        inputs: &[*mut u8],
    ) where
        V: Values,
    {
        for index in 0..output.len() {
            // SAFETY: the caller's promise, and the index is one of the output's.
            unsafe {
                let place = (&raw mut *output).cast::<MaybeUninit<U>>().add(index);
                let old = if Self::READS_PLACE { place.read() } else { MaybeUninit::uninit() };
                *place = MaybeUninit::new(self.at(old, V::read::<HOLDS_LAST>(inputs, index)));
            }
        }
    }
}

pub struct Assign<F>(pub F);
pub struct Modify<F>(pub F);

impl<U, V, F: Fn(V) -> U + Sync> Each<U, V> for Assign<F> {
    const READS_PLACE: bool = false;

    #[inline(always)]
    unsafe fn at(&self, _: MaybeUninit<U>, values: V) -> U {
        self.0(values)
    }
}

impl<U: Copy, V, F: Fn(U, V) -> U + Sync> Each<U, V> for Modify<F> {
    const READS_PLACE: bool = true;

    #[inline(always)]
    unsafe fn at(&self, old: MaybeUninit<U>, values: V) -> U {
        // SAFETY: the caller's promise.
        self.0(unsafe { old.assume_init() }, values)
    }
}

/// The kernel that runs an [`Each`].
pub struct Apply<U, V, F> {
    pub each: F,
    types: PhantomData<fn(V) -> U>,
}

impl<U, V: Values, F: Each<U, V>> Apply<U, V, F> {
    /// Broadcasts mostly come last, and every input that can be held costs a copy of the loops.
    const CAN_HOLD_LAST: bool = V::COUNT + F::READS_PLACE as usize >= 2;

    #[inline(always)]
    pub fn new(each: F) -> Self {
        Self { each, types: PhantomData }
    }
}

/// The inner loop of an [`Apply`].
struct Applying<'a, U, V, F, const HOLDS_LAST: bool>(&'a Apply<U, V, F>);

impl<U, V: Values, F: Each<U, V>, const HOLDS_LAST: bool> InnerLoop
    for Applying<'_, U, V, F, HOLDS_LAST>
{
    const SIZES: [usize; OPERANDS] = {
        let mut sizes = [size_of::<U>(), V::SIZES[0], V::SIZES[1], V::SIZES[2]];
        if HOLDS_LAST {
            sizes[V::COUNT] = 0;
        }
        sizes
    };
    const HELD: Option<usize> = if HOLDS_LAST { Some(V::COUNT) } else { None };
    const UPDATES: bool = F::READS_PLACE;

    #[inline(always)]
    unsafe fn run<S: Simd>(&self, [output, inputs @ ..]: Addresses, length: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0
                .each
                .on_run::<HOLDS_LAST>(slice::from_raw_parts_mut(output.cast(), length), &inputs)
        }
    }
}

impl<U, V: Values, F: Each<U, V>> RowKernel for Apply<U, V, F> {
    unsafe fn run(&self, rows: &Rows) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { Self::CAN_HOLD_LAST } && rows.sizes[V::COUNT] == 0 {
                rows.run(&Applying::<U, V, F, true>(self));
            } else {
                rows.run(&Applying::<U, V, F, false>(self));
            }
        }
    }

    fn holdable(&self) -> Option<usize> {
        Self::CAN_HOLD_LAST.then_some(V::COUNT)
    }
}

/// Casts the first input from `A` to `U`.
pub struct Cast<A, U>(pub PhantomData<fn(A) -> U>);

impl<A: Number, U: Number> InnerLoop for Cast<A, U> {
    const SIZES: [usize; OPERANDS] = [size_of::<U>(), size_of::<A>(), 0, 0];

    #[inline(always)]
    unsafe fn run<S: Simd>(&self, [output, input, ..]: Addresses, length: usize) {
        // SAFETY: the caller's promise.
        unsafe { convert_in_line::<S, A, U>(output.cast(), input.cast(), length) }
    }
}

impl<A: Number, U: Number> RowKernel for Cast<A, U> {
    unsafe fn run(&self, rows: &Rows) {
        // SAFETY: the caller's promise.
        unsafe { rows.run(self) }
    }
}

/// The exponential of the first input.
pub struct Exponentials<T>(pub PhantomData<T>);

impl<T: Number> InnerLoop for Exponentials<T> {
    const SIZES: [usize; OPERANDS] = [size_of::<T>(), size_of::<T>(), 0, 0];
    const IS_LIGHT: bool = false;

    #[inline(always)]
    unsafe fn run<S: Simd>(&self, [output, input, ..]: Addresses, length: usize) {
        // SAFETY: the caller's promise, and only indices of the output are asked for.
        unsafe {
            let output = slice::from_raw_parts_mut(output.cast(), length);
            write_exponentials::<T, S, ANY>(output, |index| input.cast::<T>().add(index).read());
        }
    }
}

impl<T: Number> RowKernel for Exponentials<T> {
    unsafe fn run(&self, rows: &Rows) {
        // SAFETY: the caller's promise.
        unsafe { rows.run(self) }
    }
}

/// Runs a kernel for `T::Working` on operands of `T`, converting a few at a time.
pub struct Widened<'a, T> {
    pub kernel: Kernel<'a>,
    /// The operands to convert on the way in. They include the output only if it is not streamed.
    pub read: core::ops::Range<usize>,
    pub element: PhantomData<T>,
}

impl<T: Number> InnerLoop for Widened<'_, T> {
    const SIZES: [usize; OPERANDS] = [size_of::<T>(); OPERANDS];
    const IS_LIGHT: bool = false;

    #[inline(always)]
    unsafe fn run<S: Simd>(&self, addresses: Addresses, length: usize) {
        const PART: usize = 256;
        let mut buffers = [(); OPERANDS].map(|()| Aligned::<[T::Working; PART]>::new());
        let (arch, wide) = (simd::arch(), buffers.each_mut().map(Aligned::start));
        for done in (0..length).step_by(PART) {
            let length = PART.min(length - done);
            let narrow = |operand: usize| addresses[operand].cast::<T>().wrapping_add(done);
            // SAFETY: a part fits each buffer, and the kernel reads only those that were filled.
            unsafe {
                for operand in self.read.clone() {
                    convert_in_line::<S, T, T::Working>(
                        wide[operand].cast(),
                        narrow(operand),
                        length,
                    );
                }
                let sizes = [size_of::<T::Working>(); OPERANDS];
                self.kernel.run(&Rows::single(arch, wide, sizes, length));
                convert_in_line::<S, T::Working, T>(narrow(OUTPUT), wide[OUTPUT].cast(), length);
            }
        }
    }
}

impl<T: Number> RowKernel for Widened<'_, T> {
    unsafe fn run(&self, rows: &Rows) {
        // SAFETY: the caller's promise.
        unsafe { rows.run(self) }
    }
}
