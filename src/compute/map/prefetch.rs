//! Prefetches an input into L2, in step with an output that is being streamed.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "nothing is streamed"))]

use crate::compute::mat::AnyRef;
use crate::compute::simd::{LINE, prefetch_l2};

/// A place in a window, or beyond it. The addresses need not be valid.
#[derive(Clone, Copy)]
pub struct Prefetch {
    /// The first of the rows that are prefetched side by side, and the bytes from each to the next.
    start: *const u8,
    pitch: isize,
    /// The bytes of those rows that are done, those that are done at each turn, and all.
    done: usize,
    step: usize,
    length: usize,
}

impl Prefetch {
    /// The lines of output for each turn, and the addresses in one. Memory serves a few streams faster than one.
    pub const LINES: usize = 8;

    /// Goes through a window of contiguous rows, as fast as an output of `size` bytes to an element is written.
    pub fn of(window: &AnyRef<'_>, size: usize) -> Self {
        /// Longer rows are taken as one that never ends.
        const LONG_ROW_BYTES: usize = 4096;
        let (length, pitch) = (window.columns() * window.element().size(), window.steps()[0]);
        let (start, step) = (window.address([0, 0]), LINE / size * window.element().size());
        if window.rows() == 1 || pitch == length as isize || length > LONG_ROW_BYTES {
            return Self {
                start,
                pitch: step as isize,
                done: 0,
                step: Self::LINES * step,
                length: usize::MAX,
            };
        }
        Self { start, pitch, done: 0, step, length }
    }

    /// Starts so many bytes of output further on, or else below the first rows.
    pub fn ahead(self, bytes: usize) -> Self {
        let lines = if self.length == usize::MAX { bytes / LINE } else { Self::LINES };
        Self { start: self.start.wrapping_offset(self.pitch.wrapping_mul(lines as isize)), ..self }
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.turn(self.done);
        self.done = self.done.wrapping_add(self.step);
        if self.done >= self.length {
            // A row that starts inside a line has one more.
            self.turn(self.length.wrapping_sub(1));
            (*self, self.done) = (self.ahead(0), 0);
        }
    }

    /// Prefetches byte `at` of each row.
    #[inline(always)]
    fn turn(&self, at: usize) {
        for row in 0..Self::LINES as isize {
            prefetch_l2(self.start.wrapping_add(at).wrapping_offset(self.pitch.wrapping_mul(row)));
        }
    }
}
