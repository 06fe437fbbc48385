//! The output of a row kernel, and the ways to write it: in place, or past the cache.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use bytemuck::Pod;

use super::prefetch::Prefetch;
use super::values::Values;
use crate::compute::copy::Plane;
use crate::compute::mat::{AnyRef, ElementInfo, Mat, MatMut};
use crate::compute::simd::{self, LINE};

/// A mutable window of any element type, which may be new memory.
///
/// Invariants: those of an [`AnyMut`](crate::compute::mat::AnyMut), except that its elements are valid only if
/// `is_initialized`. Only valid values are ever written.
pub struct Target<'a> {
    window: Mat<&'a mut [MaybeUninit<u8>], &'static ElementInfo>,
    is_initialized: bool,
}

impl<'a> Target<'a> {
    /// # Safety
    /// The type's invariants must hold. `steps` count bytes.
    #[inline(always)]
    pub unsafe fn from_raw(
        origin: *mut u8,
        extent: [usize; 2],
        steps: [isize; 2],
        element: &'static ElementInfo,
        is_initialized: bool,
    ) -> Self {
        // SAFETY: the caller's promise.
        Self { window: unsafe { Mat::from_raw(origin, extent, steps, element) }, is_initialized }
    }

    #[inline(always)]
    pub fn new<T: Copy + Send + Sync + 'static>(window: MatMut<'a, T>) -> Self {
        let (origin, extent, steps) = (window.address([0, 0]), window.extent(), window.steps());
        // SAFETY: it is the same window, which is consumed.
        unsafe { Self::from_raw(origin, extent, steps, ElementInfo::of::<T>(), true) }
    }

    #[inline(always)]
    pub fn extent(&self) -> [usize; 2] {
        self.window.extent()
    }

    #[inline(always)]
    pub fn element(&self) -> &'static ElementInfo {
        self.window.element()
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.window.address([0, 0]).addr()
    }

    #[inline(always)]
    pub fn split_rows(self, row: usize) -> (Self, Self) {
        let (top, bottom) = self.window.split_rows(row);
        (Self { window: top, ..self }, Self { window: bottom, ..self })
    }

    #[inline(always)]
    pub fn split_columns(self, column: usize) -> (Self, Self) {
        let (left, right) = self.window.split_columns(column);
        (Self { window: left, ..self }, Self { window: right, ..self })
    }

    /// # Safety
    /// Only valid values of the element type may be written through the result, and only those may be read.
    #[inline(always)]
    unsafe fn as_raw<T>(&self) -> MatMut<'a, T> {
        let window = &self.window;
        // SAFETY: it is the same window, and the caller answers for the type.
        unsafe { Mat::from_raw(window.address([0, 0]), window.extent(), window.steps(), ()) }
    }

    /// The elements, which are `T`s. New ones become zeros.
    #[inline(always)]
    pub fn typed<T: Pod>(self) -> MatMut<'a, T> {
        assert!(self.element().is::<T>());
        if !self.is_initialized {
            // SAFETY: only zeros are written.
            let mut window = unsafe { self.as_raw::<MaybeUninit<T>>() };
            (0..window.rows()).for_each(|row| window.row_mut(row).fill(MaybeUninit::zeroed()));
        }
        // SAFETY: the elements are valid `T`s by now.
        unsafe { self.as_raw() }
    }

    #[inline]
    pub fn copy_from(self, source: AnyRef<'_>) {
        let element = self.element();
        assert!(source.element() == element);
        // SAFETY: the two have one element type.
        unsafe { Plane::between(source, self.window, element.size(), element.is_plain()) }.copy();
    }

    /// Sets each element as `each` says. All rows are contiguous, but if `HOLDS` the last input repeats along them.
    #[inline(always)]
    pub fn apply<U: Copy + 'static, V: Values, F: Each<U, V>, const HOLDS: bool>(
        &mut self,
        each: &F,
        inputs: &[AnyRef<'_>],
    ) {
        assert!(self.element().is::<U>() && (self.is_initialized || !F::UPDATES));
        // SAFETY: `on_row` writes only values of `U`.
        let (mut output, inputs) = (unsafe { self.as_raw::<MaybeUninit<U>>() }, V::windows(inputs));
        for row in 0..output.rows() {
            // SAFETY: the row is initialised if `each` updates it.
            unsafe { each.on_row::<HOLDS>(output.row_mut(row), V::row::<HOLDS>(&inputs, row)) }
        }
    }
}

/// What becomes of one place in the output, given the inputs there.
pub trait Each<U: Copy, V: Values>: Sync {
    /// Whether it is given the old value.
    const UPDATES: bool;

    fn at(&self, old: Option<U>, values: V) -> U;

    /// Taking a slice tells LLVM that the output aliases nothing. It has to be a method of this trait: rustc would
    /// inline any function that it can resolve early, and drop that knowledge. No implementation overrides it.
    ///
    /// # Safety
    /// If it updates, `output` is initialised.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an iterator would drop that knowledge too")]
    unsafe fn on_row<const HOLDS: bool>(&self, output: &mut [MaybeUninit<U>], inputs: V::Row<'_>) {
        let inputs = V::cut::<HOLDS>(inputs, output.len());
        for index in 0..output.len() {
            // SAFETY: the caller's promise.
            let old =
                unsafe { if Self::UPDATES { Some(output[index].assume_init()) } else { None } };
            output[index] = MaybeUninit::new(self.at(old, V::at::<HOLDS>(inputs, index)));
        }
    }
}

#[repr(align(64))]
struct Lines<const BYTES: usize>([u8; BYTES]);

/// Writes windows of one plain type past the cache, in whole lines. Its [`scope`](Self::scope) ends with a fence, and
/// until then it keeps each window, as nothing may touch what was streamed.
pub struct Streamer<'a> {
    element: &'static ElementInfo,
    /// Holds only values of `element`.
    results: Lines<{ Streamer::MOST_BYTES }>,
    seam: Seam,
    borrow: PhantomData<fn(Target<'a>) -> Target<'a>>,
}

/// The last `length` bytes of a row, which wait for the rest of their line. They belong just before `end`.
struct Seam {
    line: Lines<LINE>,
    end: *mut u8,
    length: usize,
}

impl<'a> Streamer<'a> {
    /// The most that [`write`](Self::write) takes at once.
    pub const MOST_BYTES: usize = 8192;

    pub fn scope(element: &'static ElementInfo, work: impl FnOnce(&mut Self)) {
        assert!(element.is_plain() && element.align() <= LINE);
        let seam = Seam { line: Lines([0; LINE]), end: core::ptr::null_mut(), length: 0 };
        work(&mut Self { element, results: Lines([0; _]), seam, borrow: PhantomData });
    }

    /// Streams what `fill` writes into a window like `target`, which has contiguous rows.
    #[inline]
    pub fn write(
        &mut self,
        target: Target<'a>,
        ahead: &mut [Prefetch],
        fill: impl FnOnce(Target<'_>),
    ) {
        let (extent @ [rows, columns], size) = (target.extent(), self.element.size());
        assert!(rows.strict_mul(columns).strict_mul(size) <= Self::MOST_BYTES);
        let (origin, steps) =
            (self.results.0.as_mut_ptr(), [(columns * size) as isize, size as isize]);
        // SAFETY: the window fits `results`, which holds valid values, and the two borrows follow one another.
        unsafe {
            fill(Target::from_raw(origin, extent, steps, self.element, true));
            self.seam.stream(AnyRef::from_raw(origin, extent, steps, self.element), target, ahead);
        }
    }

    /// Streams `source` to `target`. Both have contiguous rows.
    pub fn copy(&mut self, source: AnyRef<'_>, target: Target<'a>, ahead: &mut [Prefetch]) {
        assert!(source.element() == self.element);
        // SAFETY: the elements are plain, and the scope has `target` until it drops the seam.
        unsafe { self.seam.stream(source, target, ahead) }
    }
}

impl Seam {
    /// # Safety
    /// The source is plain, and nothing touches the target until `self` is dropped.
    #[inline]
    unsafe fn stream(
        &mut self,
        mut source: AnyRef<'_>,
        Target { mut window, .. }: Target<'_>,
        ahead: &mut [Prefetch],
    ) {
        /// How many rows early the ends of scattered rows are prefetched, to find their pages and any partial lines.
        const AHEAD: usize = 4;
        let size = source.element().size();
        assert!(source.element() == window.element() && source.extent() == window.extent());
        assert!(source.has_rows() && window.has_rows());
        let is_dense = |steps: [isize; 2]| steps[0] == (source.columns() * size) as isize;
        let is_one_run = window.rows() == 1 || is_dense(window.steps());
        if is_one_run && is_dense(source.steps()) {
            (source, window) = (source.flattened(), window.flattened());
        }
        for row in 0..window.rows() {
            let (mut from, mut to) =
                (source.address([row, 0]).cast_const(), window.address([row, 0]));
            let mut left = window.columns() * size;
            if !is_one_run {
                let start = window.address([row + AHEAD, 0]);
                simd::prefetch(start);
                if !start.wrapping_add(left).addr().is_multiple_of(LINE) {
                    simd::prefetch(start.wrapping_add(left));
                }
            }
            if to != self.end {
                self.flush();
            }
            let head = (to.addr().wrapping_neg() % LINE).min(left);
            // SAFETY: the head, the lines and the tail make up the row on both sides, and a line that is streamed
            // from the seam is a whole one of this row and the last.
            unsafe {
                if self.length > 0 {
                    self.line.0.as_mut_ptr().add(self.length).copy_from_nonoverlapping(from, head);
                    self.length += head;
                    if self.length == LINE {
                        stream_lines(
                            self.line.0.as_ptr(),
                            self.end.sub(LINE - head),
                            1,
                            is_one_run,
                            ahead,
                        );
                        self.length = 0;
                    }
                } else if head > 0 {
                    to.copy_from_nonoverlapping(from, head);
                }
                (from, to, left) = (from.add(head), to.add(head), left - head);
                stream_lines(from, to, left / LINE, is_one_run, ahead);
                (from, to, left) =
                    (from.add(left / LINE * LINE), to.add(left / LINE * LINE), left % LINE);
                if left > 0 {
                    self.line.0.as_mut_ptr().copy_from_nonoverlapping(from, left);
                    self.length = left;
                }
            }
            self.end = to.wrapping_add(left);
        }
    }

    /// Writes what waits through the cache.
    #[inline]
    fn flush(&mut self) {
        if self.length > 0 {
            // SAFETY: these bytes are the end of what `stream` was given, which nothing has touched since.
            unsafe {
                self.end
                    .sub(self.length)
                    .copy_from_nonoverlapping(self.line.0.as_ptr(), self.length)
            }
            self.length = 0;
        }
    }
}

impl Drop for Seam {
    fn drop(&mut self) {
        self.flush();
        #[cfg(target_arch = "x86_64")]
        // SAFETY: x86-64 has SSE.
        unsafe {
            core::arch::x86_64::_mm_sfence();
        }
    }
}

/// If the target `goes_on`, its pages are looked up early, as a streamed store that waits for one holds up all others.
///
/// # Safety
/// So many `lines` of plain bytes are readable at `from`. `to` starts as many writable ones, which nothing touches
/// before a fence.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
unsafe fn stream_lines(
    from: *const u8,
    to: *mut u8,
    lines: usize,
    goes_on: bool,
    ahead: &mut [Prefetch],
) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd::avx2(simd::arch()) {
        const PAGE: usize = 4096;
        use core::arch::x86_64::{_mm256_loadu_si256, _mm256_stream_si256};
        return simd::with_avx2(
            avx2,
            #[inline(always)]
            move || {
                for line in 0..lines {
                    let address = to.wrapping_add(line * LINE);
                    if address.addr().is_multiple_of(Prefetch::LINES * LINE) {
                        ahead.iter_mut().for_each(Prefetch::advance);
                        if goes_on && address.addr().is_multiple_of(PAGE) {
                            // At the end of a page, the line draws no others into the cache.
                            simd::prefetch(address.wrapping_add(3 * PAGE - 1));
                        }
                    }
                    for at in [line * LINE, line * LINE + LINE / 2] {
                        // SAFETY: the caller's promise, and the token proves AVX.
                        unsafe {
                            _mm256_stream_si256(
                                to.add(at).cast(),
                                _mm256_loadu_si256(from.add(at).cast()),
                            )
                        }
                    }
                }
            },
        );
    }
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, lines * LINE) }
}
