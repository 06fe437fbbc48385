//! The inner loops of elementwise operations: generic over elements and closures, never layouts.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use pulp::{Arch, Simd, WithSimd};

use crate::cpu::cache::{StreamBuffer, prefetch, prefetch_run, stream};
use crate::cpu::convert::convert;
use crate::cpu::exp::{ANY, write_exponentials};
use crate::cpu::plan::{INPUT, OPERANDS, OUTPUT};
use crate::cpu::scratch::LINE;
use crate::cpu::simd::vectorize;
use crate::tensor::Number;

/// How many rows, and how many bytes along a row, a streaming kernel fetches ahead.
const ROWS_AHEAD: usize = 4;
const BYTES_AHEAD: usize = 1024;

/// `count` rows of `length` elements in each operand. Distances are in bytes.
///
/// Kernels believe that (1) the inputs' elements are readable, and the output's writable, distinct
/// and no part of an input; (2) an operand's step is its element size, or else 0, and then its row
/// holds `min(length, chunk)` elements, which stand for every chunk; (3) if `streams`, the output is plain, a chunk of it
/// is at most `STREAM_CHUNK` bytes, and the caller holds a fence.
#[derive(Clone, Copy)]
pub struct Rows {
    pub arch: Arch,
    pub starts: [*mut u8; OPERANDS],
    pub steps: [usize; OPERANDS],
    pub pitches: [isize; OPERANDS],
    /// An input that a streaming kernel should fetch ahead.
    pub lone_input: Option<usize>,
    pub length: usize,
    pub count: usize,
    pub chunk: usize,
    pub streams: bool,
}

#[repr(align(64))]
struct Aligned<T>(MaybeUninit<T>);

impl<T> Aligned<T> {
    #[inline(always)]
    fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

impl Rows {
    #[inline(always)]
    fn address(&self, operand: usize, row: usize, column: usize) -> *mut u8 {
        let row_start = self.starts[operand]
            .wrapping_offset((row as isize).wrapping_mul(self.pitches[operand]));
        row_start.wrapping_add(column * self.steps[operand])
    }

    /// The lines at the ends of a streamed row are only partly written, so they have to be read.
    #[inline(always)]
    fn prefetch_edges(&self, row: usize) {
        if self.streams && self.pitches[OUTPUT] != (self.length * self.steps[OUTPUT]) as isize {
            for edge in
                [0, self.length].map(|column| self.address(OUTPUT, row + ROWS_AHEAD, column))
            {
                if !edge.addr().is_multiple_of(LINE) {
                    prefetch(edge);
                }
            }
        }
    }

    /// How far ahead to fetch an input: along its row, unless that is short and the next is elsewhere.
    #[inline]
    fn distance_ahead(&self, input: usize) -> isize {
        let bytes = self.length * self.steps[input];
        let jumps =
            self.count > 1 && bytes < 4 * BYTES_AHEAD && self.pitches[input] != bytes as isize;
        if jumps { self.pitches[input].wrapping_mul(2) } else { BYTES_AHEAD as isize }
    }

    /// Calls `body` with the addresses and the length of each chunk. It must write all of the
    /// output, whose elements have `size` bytes.
    ///
    /// # Safety
    /// The invariants of the type hold.
    #[inline(always)]
    unsafe fn for_each_chunk(self, size: usize, mut body: impl FnMut([*mut u8; OPERANDS], usize)) {
        let mut buffer = StreamBuffer::new();
        let ahead = self.lone_input.map_or(0, |input| self.distance_ahead(input));
        for row in 0..self.count {
            self.prefetch_edges(row);
            let mut done = 0;
            while done < self.length {
                let at = |operand| self.address(operand, row, done);
                let mut addresses = [at(0), at(1), at(2), at(3)];
                let length = self.chunk.min(self.length - done);
                if self.streams {
                    if let Some(input) = self.lone_input {
                        let later = self.address(input, row, done).wrapping_offset(ahead);
                        prefetch_run(later, length * self.steps[input]);
                    }
                    addresses[OUTPUT] = buffer.room(addresses[OUTPUT]);
                }
                body(addresses, length);
                if self.streams {
                    // SAFETY: by (3) the chunk fits the buffer, and `body` has filled it.
                    unsafe { buffer.commit(length * size) }
                }
                done += length;
            }
        }
        buffer.flush();
    }
}

/// An inner loop with its types erased.
pub type Kernel<'a> = &'a dyn RowKernel;

pub trait RowKernel: Sync {
    /// # Safety
    /// The invariants of [`Rows`] hold, for the element types of this kernel. If it reads the
    /// output, that is initialised.
    unsafe fn run(&self, rows: &Rows);
}

/// Copies the first input.
///
/// # Safety
/// As [`RowKernel::run`].
pub unsafe fn copy(rows: &Rows) {
    let size = rows.steps[OUTPUT];
    if rows.streams && rows.steps[INPUT] != 0 && rows.lone_input.is_none() {
        for row in 0..rows.count {
            rows.prefetch_edges(row);
            let (to, from) = (rows.address(OUTPUT, row, 0), rows.address(INPUT, row, 0));
            // SAFETY: invariants (1) to (3).
            unsafe { stream(to, from, rows.length * size) }
        }
        return;
    }
    // SAFETY: invariants (1) to (3).
    unsafe {
        rows.for_each_chunk(size, |[to, from, ..], length| {
            to.copy_from_nonoverlapping(from, length * size)
        });
    }
}

/// One element of each input.
pub trait Values {
    /// # Safety
    /// Each input has an element of its type at `index` from its address.
    unsafe fn read(inputs: &[*mut u8], index: usize) -> Self;
}

macro_rules! tuples {
    ($(($($type:ident $place:tt),*))*) => {$(
        impl<$($type: Copy),*> Values for ($($type,)*) {
            #[inline(always)]
            unsafe fn read(inputs: &[*mut u8], index: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { ($(inputs[$place].cast::<$type>().add(index).read(),)*) }
            }
        }
    )*};
}

tuples! { (A 0) (A 0, B 1) (A 0, B 1, C 2) }

impl Values for () {
    #[inline(always)]
    unsafe fn read(_: &[*mut u8], _: usize) {}
}

/// What becomes of one place in the output, given the inputs there.
pub trait Each<U, V>: Sync {
    /// Leaves the place initialised.
    ///
    /// # Safety
    /// For [`Modify`], it is initialised already.
    unsafe fn at(&self, place: &mut MaybeUninit<U>, values: V);
}

pub struct Assign<F>(pub F);
pub struct Modify<F>(pub F);

impl<U, V, F: Fn(V) -> U + Sync> Each<U, V> for Assign<F> {
    #[inline(always)]
    unsafe fn at(&self, place: &mut MaybeUninit<U>, values: V) {
        place.write(self.0(values));
    }
}

impl<U: Copy, V, F: Fn(U, V) -> U + Sync> Each<U, V> for Modify<F> {
    #[inline(always)]
    unsafe fn at(&self, place: &mut MaybeUninit<U>, values: V) {
        // SAFETY: the caller's promise.
        place.write(self.0(unsafe { place.assume_init() }, values));
    }
}

/// The kernel that runs an [`Each`].
pub struct Apply<U, V, F> {
    pub each: F,
    types: PhantomData<fn(V) -> U>,
}

impl<U, V: Values, F: Each<U, V>> Apply<U, V, F> {
    #[inline(always)]
    pub fn new(each: F) -> Self {
        Self { each, types: PhantomData }
    }

    /// Taking a slice tells the compiler that the output aliases nothing.
    ///
    /// # Safety
    /// Each input is as long as the output, and [`Each::at`] may be called on it.
    #[inline(always)]
    unsafe fn on_run(&self, output: &mut [MaybeUninit<U>], inputs: &[*mut u8]) {
        for (index, place) in output.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { self.each.at(place, V::read(inputs, index)) }
        }
    }
}

impl<U, V: Values, F: Each<U, V>> RowKernel for Apply<U, V, F> {
    unsafe fn run(&self, rows: &Rows) {
        vectorize(
            rows.arch,
            #[inline(always)]
            // SAFETY: by (1) and (2) a chunk holds only elements of its own operand.
            || unsafe {
                rows.for_each_chunk(
                    size_of::<U>(),
                    #[inline(always)]
                    |[output, inputs @ ..], length| {
                        self.on_run(slice::from_raw_parts_mut(output.cast(), length), &inputs);
                    },
                );
            },
        );
    }
}

/// Casts the first input from `A` to `U`.
pub struct Cast<A, U>(pub PhantomData<fn(A) -> U>);

impl<A: Number, U: Number> RowKernel for Cast<A, U> {
    unsafe fn run(&self, rows: &Rows) {
        // SAFETY: invariants (1) and (2).
        unsafe {
            rows.for_each_chunk(size_of::<U>(), |[output, input, ..], length| {
                convert::<A, U>(rows.arch, output, input, length);
            });
        }
    }
}

/// The exponential of the first input.
pub struct Exponentials<T>(pub PhantomData<T>);

impl<T: Number> RowKernel for Exponentials<T> {
    unsafe fn run(&self, rows: &Rows) {
        struct AtLevel<'a, T>(&'a Rows, PhantomData<T>);

        impl<T: Number> WithSimd for AtLevel<'_, T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) {
                // SAFETY: invariants (1) and (2), and only indices of the chunk are asked for.
                unsafe {
                    self.0.for_each_chunk(
                        size_of::<T>(),
                        #[inline(always)]
                        |[output, input, ..], length| {
                            let output = slice::from_raw_parts_mut(output.cast(), length);
                            write_exponentials::<T, S, ANY>(output, |index| {
                                input.cast::<T>().add(index).read()
                            });
                        },
                    );
                }
            }
        }

        rows.arch.dispatch(AtLevel::<T>(rows, PhantomData));
    }
}

/// Runs a kernel for `T::Working` on operands of `T`, converting a few at a time.
pub struct Widened<'a, T> {
    pub kernel: Kernel<'a>,
    /// The operands to convert on the way in.
    pub read: core::ops::Range<usize>,
    pub element: PhantomData<T>,
}

impl<T: Number> RowKernel for Widened<'_, T> {
    unsafe fn run(&self, rows: &Rows) {
        const PART: usize = 256;
        let mut buffers = [(); OPERANDS].map(|()| Aligned::<[T::Working; PART]>::new());
        let starts = buffers.each_mut().map(Aligned::start);
        let steps = [size_of::<T::Working>(); OPERANDS];
        let mut wide = Rows { starts, steps, count: 1, chunk: PART, streams: false, ..*rows };
        // SAFETY: a part fits each buffer, and the kernel reads only those that were filled.
        unsafe {
            rows.for_each_chunk(size_of::<T>(), |addresses, length| {
                for done in (0..length).step_by(PART) {
                    wide.length = PART.min(length - done);
                    let narrow = |operand: usize| addresses[operand].add(done * size_of::<T>());
                    for operand in self.read.clone() {
                        convert::<T, T::Working>(
                            rows.arch,
                            starts[operand],
                            narrow(operand),
                            wide.length,
                        );
                    }
                    self.kernel.run(&wide);
                    convert::<T::Working, T>(
                        rows.arch,
                        narrow(OUTPUT),
                        starts[OUTPUT],
                        wide.length,
                    );
                }
            });
        }
    }
}
