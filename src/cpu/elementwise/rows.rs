//! Feeds the rows of a tile to an inner loop.

use core::marker::PhantomData;

use pulp::{Arch, Simd, WithSimd};

use super::lookahead::Lookahead;
use crate::cpu::cache::Fetch;
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::simd;

/// An address in each operand.
pub type Addresses = [*mut u8; OPERANDS];

/// `count` rows of `length` elements in each operand. Distances are in bytes.
///
/// Kernels believe that:
/// 1. the inputs' elements are readable, and the output's writable, distinct and no part of an input;
/// 2. an operand's step is its element size, or else 0. Then it repeats every `chunk` elements, and
///    its row holds the first `chunk + LINE / steps[OUTPUT]` of them, or all if they are fewer.
///    If the kernel allows, an input's size and step are 0. It is then held: one element is its row;
/// 3. if `streams`, the output is plain, a chunk of it is whole lines, and the caller holds a fence.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub arch: Arch,
    pub starts: Addresses,
    /// The size of each operand's elements.
    pub sizes: [usize; OPERANDS],
    pub steps: [usize; OPERANDS],
    pub pitches: [isize; OPERANDS],
    pub length: usize,
    pub count: usize,
    pub chunk: usize,
    pub streams: bool,
    /// Whether a streamed row's elements before its first whole line are written, and those after
    /// its last. If not, a neighbouring tile streams them.
    pub writes_edges: [bool; 2],
    /// How each input is fetched ahead while streaming.
    pub fetches: [Fetch; OPERANDS],
    /// What the next tile will stage. It is fetched while this one is streamed.
    pub lookahead: Lookahead<'a>,
}

/// A loop over contiguous elements.
pub trait InnerLoop {
    /// The size of each operand's elements, or 0 if there is no such operand.
    const SIZES: [usize; OPERANDS];
    /// The input that is held. Its size is given as 0.
    const HELD: Option<usize> = None;
    /// Whether it reads the output, which then cannot be streamed.
    const UPDATES: bool = false;
    /// Whether it is short enough for each member of a team to get a copy.
    const IS_LIGHT: bool = true;

    /// Writes `length` elements of the output.
    ///
    /// # Safety
    /// Each operand has that many elements at its address, as invariant (1) of [`Rows`] asks, and
    /// `S` is the level that [`simd::dispatch`] chose.
    unsafe fn run<S: Simd>(&self, addresses: Addresses, length: usize);
}

/// A way to go through rows.
pub(super) trait Way {
    /// # Safety
    /// The rows keep their invariants for `inner`, and are what this way asks for.
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L);
}

/// Any rows, with ordinary stores.
pub(super) struct Cached;

impl Way for Cached {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, _: S, inner: &L) {
        // Chunks are the outer loop, so that a row costs little more than its elements.
        let (mut column, mut left) = (rows.starts, rows.length);
        while left > 0 {
            let (mut at, length) = (column, left.min(rows.chunk));
            for _ in 0..rows.count {
                // SAFETY: by (1) and (2) a chunk holds only elements of its own operand.
                unsafe { inner.run::<S>(at, length) };
                at = rows.next_row::<L>(at);
            }
            column = each::<L>(column, |operand, at| at.wrapping_add(length * rows.steps[operand]));
            left -= length;
        }
    }
}

/// Moves the address of each operand that `L` has.
#[inline(always)]
pub(super) fn each<L: InnerLoop>(
    from: Addresses,
    moved: impl Fn(usize, *mut u8) -> *mut u8,
) -> Addresses {
    let at =
        |k: usize| if L::SIZES[k] > 0 || L::HELD == Some(k) { moved(k, from[k]) } else { from[k] };
    [at(0), at(1), at(2), at(3)]
}

/// The addresses `elements` further on.
#[inline(always)]
pub(super) fn advanced<L: InnerLoop>(addresses: Addresses, elements: usize) -> Addresses {
    each::<L>(addresses, |operand, at| at.wrapping_add(elements * L::SIZES[operand]))
}

/// The unsafe methods need the type's invariants to hold, for the elements of the inner loop.
impl Rows<'_> {
    /// One row of contiguous operands, which is not streamed.
    #[inline]
    pub fn single(arch: Arch, starts: Addresses, sizes: [usize; OPERANDS], length: usize) -> Self {
        Self {
            arch,
            starts,
            sizes,
            steps: sizes,
            pitches: [0; OPERANDS],
            length,
            count: 1,
            chunk: usize::MAX,
            streams: false,
            writes_edges: [true; 2],
            fetches: [Fetch::Plain; OPERANDS],
            lookahead: Lookahead::NONE,
        }
    }

    /// Runs `inner` on every element.
    #[inline(always)]
    pub unsafe fn run<L: InnerLoop>(&self, inner: &L) {
        // Every plain type has one of these sizes.
        // SAFETY: the caller's promise.
        unsafe {
            if const { !L::UPDATES && matches!(L::SIZES[OUTPUT], 1 | 2 | 4 | 8) } && self.streams {
                self.stream(inner);
            } else {
                self.dispatch::<Cached, L>(inner);
            }
        }
    }

    /// Each way gets a function for each SIMD level, in which it has all the registers to itself.
    #[inline(always)]
    pub(super) unsafe fn dispatch<W: Way, L: InnerLoop>(&self, inner: &L) {
        struct AtLevel<'a, W, L>(&'a Rows<'a>, &'a L, PhantomData<W>);

        impl<W: Way, L: InnerLoop> WithSimd for AtLevel<'_, W, L> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                // SAFETY: the promise of `dispatch`'s caller.
                unsafe { W::run(*self.0, simd, self.1) }
            }
        }

        simd::dispatch(self.arch, AtLevel::<W, L>(self, inner, PhantomData));
    }

    /// Where a chunk starts. `column` is a multiple of the chunk's length.
    #[inline(always)]
    pub(super) fn chunk_at(&self, row: usize, column: usize) -> Addresses {
        let at = |operand: usize| {
            let down = (row as isize).wrapping_mul(self.pitches[operand]);
            self.starts[operand].wrapping_offset(down).wrapping_add(column * self.steps[operand])
        };
        [at(0), at(1), at(2), at(3)]
    }

    #[inline(always)]
    pub(super) fn next_row<L: InnerLoop>(&self, addresses: Addresses) -> Addresses {
        each::<L>(addresses, |operand, at| at.wrapping_offset(self.pitches[operand]))
    }
}
