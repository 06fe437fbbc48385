//! Feeds the rows of a tile to an inner loop, and streams its results past the cache if asked to.

use core::mem::MaybeUninit;

use pulp::{Arch, Simd, WithSimd};

use crate::cpu::cache::{Fetch, prefetch, stream_line};
use crate::cpu::plan::{INPUT, OPERANDS, OUTPUT};
use crate::cpu::scratch::LINE;
use crate::cpu::simd;

/// How many rows ahead the partly written lines of the output are fetched.
const ROWS_AHEAD: usize = 8;
/// The bytes that are computed before any of them is streamed. They fit in registers. Fewer halve
/// the speed if the output lies just above an input within its page, as it often does: a load then
/// waits for the slow store before it, whose address looks the same.
pub const BURST: usize = 4 * LINE;

/// An address in each operand.
pub type Addresses = [*mut u8; OPERANDS];

/// `count` rows of `length` elements in each operand. Distances are in bytes.
///
/// Kernels believe that:
/// 1. the inputs' elements are readable, and the output's writable, distinct and no part of an input;
/// 2. an operand's step is its element size, or else 0. Then it repeats every `chunk` elements, and
///    its row holds the first `chunk + LINE / steps[OUTPUT]` of them, or all if they are fewer;
/// 3. if `streams`, the output is plain, a chunk of it is whole lines, and the caller holds a fence.
#[derive(Clone, Copy)]
pub struct Rows {
    pub arch: Arch,
    pub starts: Addresses,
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
}

/// A loop over contiguous elements.
pub trait InnerLoop {
    /// The size of each operand's elements, or 0 if there is no such operand.
    const SIZES: [usize; OPERANDS];
    /// Whether it reads the output, which then cannot be streamed.
    const UPDATES: bool = false;

    /// Writes `length` elements of the output.
    ///
    /// # Safety
    /// Each operand has that many elements at its address, as invariant (1) of [`Rows`] asks, and
    /// `S` is the level that [`simd::dispatch`] chose.
    unsafe fn run<S: Simd>(&self, addresses: Addresses, length: usize);
}

/// Working memory that starts with a cache line.
#[repr(align(64))]
pub struct Aligned<T>(MaybeUninit<T>);

impl<T> Aligned<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Whole cache lines of a row of the output, and where each operand has their first element.
struct Lines {
    start: Addresses,
    bytes: usize,
}

impl Lines {
    const NONE: Self = Self { start: [core::ptr::null_mut(); OPERANDS], bytes: 0 };
}

/// The bytes from `address` to the next start of a line.
#[inline(always)]
fn to_line(address: *mut u8) -> usize {
    address.addr().wrapping_neg() % LINE
}

/// Moves the address of each operand that `L` has.
#[inline(always)]
fn each<L: InnerLoop>(from: Addresses, moved: impl Fn(usize, *mut u8) -> *mut u8) -> Addresses {
    let at = |k: usize| if L::SIZES[k] > 0 { moved(k, from[k]) } else { from[k] };
    [at(0), at(1), at(2), at(3)]
}

/// The addresses `elements` further on.
#[inline(always)]
fn advanced<L: InnerLoop>(addresses: Addresses, elements: usize) -> Addresses {
    each::<L>(addresses, |operand, at| at.wrapping_add(elements * L::SIZES[operand]))
}

/// The unsafe methods need the type's invariants to hold, for the elements of the inner loop.
impl Rows {
    /// One row of contiguous operands, which is not streamed.
    #[inline]
    pub fn single(arch: Arch, starts: Addresses, sizes: [usize; OPERANDS], length: usize) -> Self {
        Self {
            arch,
            starts,
            steps: sizes,
            pitches: [0; OPERANDS],
            length,
            count: 1,
            chunk: usize::MAX,
            streams: false,
            writes_edges: [true; 2],
            fetches: [Fetch::Plain; OPERANDS],
        }
    }

    /// A long single row as two, which are then streamed side by side, and what is left of it.
    pub fn halved(&self) -> Option<[Self; 2]> {
        let is_alone = self.streams && self.count == 1 && self.writes_edges == [true; 2];
        (is_alone && self.length / 16 >= self.chunk).then(|| {
            let half = self.length / 2 / self.chunk * self.chunk;
            let pitches = self.steps.map(|step| (half * step) as isize);
            let (starts, length) = (self.chunk_at(0, 2 * half), self.length - 2 * half);
            [Self { pitches, length: half, count: 2, ..*self }, Self { starts, length, ..*self }]
        })
    }

    /// Where a chunk starts. `column` is a multiple of the chunk's length.
    #[inline(always)]
    fn chunk_at(&self, row: usize, column: usize) -> Addresses {
        let at = |operand: usize| {
            let down = (row as isize).wrapping_mul(self.pitches[operand]);
            self.starts[operand].wrapping_offset(down).wrapping_add(column * self.steps[operand])
        };
        [at(0), at(1), at(2), at(3)]
    }

    /// Runs `inner` on every element, compiled for each SIMD level.
    #[inline(always)]
    pub unsafe fn run(&self, inner: &impl InnerLoop) {
        struct AtLevel<'a, L>(&'a Rows, &'a L);

        impl<L: InnerLoop> WithSimd for AtLevel<'_, L> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                // SAFETY: the promise of `run`'s caller.
                unsafe { self.0.run_at(simd, self.1) }
            }
        }

        simd::dispatch(self.arch, AtLevel(self, inner));
    }

    #[inline(always)]
    unsafe fn run_at<S: Simd, L: InnerLoop>(self, simd: S, inner: &L) {
        // Every plain type has one of these sizes.
        if const { !L::UPDATES && matches!(L::SIZES[OUTPUT], 1 | 2 | 4 | 8) } && self.streams {
            // SAFETY: the caller's promise.
            return unsafe { self.stream(simd, inner) };
        }
        let mut row = self.starts;
        for _ in 0..self.count {
            let (mut at, mut left) = (row, self.length);
            loop {
                // SAFETY: by (1) and (2) a chunk holds only elements of its own operand.
                unsafe { inner.run::<S>(at, self.chunk.min(left)) };
                if left <= self.chunk {
                    break;
                }
                (at, left) = (self.next_chunk::<L>(at), left - self.chunk);
            }
            row = each::<L>(row, |operand, at| at.wrapping_offset(self.pitches[operand]));
        }
    }

    #[inline(always)]
    fn next_chunk<L: InnerLoop>(&self, addresses: Addresses) -> Addresses {
        each::<L>(addresses, |operand, at| at.wrapping_add(self.chunk * self.steps[operand]))
    }

    /// If an input comes from memory, takes chunks from two distant rows in turn: two streams are
    /// served faster than one.
    #[inline(always)]
    unsafe fn stream<S: Simd, L: InnerLoop>(&self, simd: S, inner: &L) {
        let ahead = [0, self.ahead(1), self.ahead(2), self.ahead(3)];
        let has_far_input = self.fetches.contains(&Fetch::Once);
        let half = if has_far_input { self.count.div_ceil(2) } else { self.count };
        let chunk_bytes = self.chunk * L::SIZES[OUTPUT];
        // SAFETY: the caller's promise.
        unsafe { self.write_edges::<S, L>(inner) };
        for first in 0..half {
            let (mut this, mut other) = (self.whole_lines::<L>(first), Lines::NONE);
            if first + half < self.count {
                other = self.whole_lines::<L>(first + half);
            }
            loop {
                let taken = chunk_bytes.min(this.bytes);
                // SAFETY: these lines lie in the row. They start less than a line into a chunk,
                // which (2) allows for.
                unsafe { self.stream_lines(simd, inner, this.start, taken, ahead) };
                this = Lines { start: self.next_chunk::<L>(this.start), bytes: this.bytes - taken };
                if other.bytes > 0 {
                    (this, other) = (other, this);
                } else if this.bytes == 0 {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn whole_lines<L: InnerLoop>(&self, row: usize) -> Lines {
        let (size, start) = (L::SIZES[OUTPUT], self.chunk_at(row, 0));
        let head = to_line(start[OUTPUT]);
        let bytes = (self.length * size).saturating_sub(head) / LINE * LINE;
        Lines { start: advanced::<L>(start, head / size), bytes }
    }

    /// How far ahead to fetch an input: along its row, unless that is short and the next is elsewhere.
    #[inline]
    fn ahead(&self, input: usize) -> isize {
        let (bytes, pitch) = (self.length * self.steps[input], self.pitches[input]);
        if self.count > 1 && (1..=4 * Fetch::AHEAD).contains(&bytes) && pitch != bytes as isize {
            return pitch.wrapping_mul((2 * Fetch::AHEAD).div_ceil(bytes) as isize);
        }
        Fetch::AHEAD as isize
    }

    /// Streams `left` bytes of the output, which are whole lines within reach of one chunk.
    #[inline(always)]
    unsafe fn stream_lines<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        mut at: Addresses,
        left: usize,
        ahead: [isize; OPERANDS],
    ) {
        // SAFETY: the bursts and the rest make up the caller's lines.
        unsafe {
            for _ in 0..left / BURST {
                self.stream_burst(simd, inner, at, BURST, ahead);
                at = advanced::<L>(at, BURST / L::SIZES[OUTPUT]);
            }
            if !left.is_multiple_of(BURST) {
                self.stream_burst(simd, inner, at, left % BURST / LINE * LINE, ahead);
            }
        }
    }

    /// As [`stream_lines`](Self::stream_lines), for at most [`BURST`] bytes.
    #[inline(always)]
    unsafe fn stream_burst<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        at: Addresses,
        bytes: usize,
        ahead: [isize; OPERANDS],
    ) {
        let length = bytes / L::SIZES[OUTPUT];
        for input in INPUT..OPERANDS {
            let later = at[input].wrapping_offset(ahead[input]);
            self.fetches[input].run(later, length * L::SIZES[input]);
        }
        let mut buffer = Aligned::<[u8; BURST]>::new();
        let results = buffer.start();
        // SAFETY: the caller's promise. The lines fit the buffer, and by (3) they may be streamed.
        unsafe {
            inner.run::<S>([results, at[1], at[2], at[3]], length);
            for line in 0..bytes / LINE {
                stream_line(simd, at[OUTPUT].add(line * LINE), results.add(line * LINE));
            }
        }
    }

    /// Writes what the rows have before and after their whole lines. Such lines have to be read
    /// first, and in a pass of their own those reads overlap.
    #[inline(always)]
    unsafe fn write_edges<S: Simd, L: InnerLoop>(&self, inner: &L) {
        let (size, per_line) = (L::SIZES[OUTPUT], LINE / L::SIZES[OUTPUT]);
        let spans =
            self.starts[OUTPUT].addr() | self.pitches[OUTPUT] as usize | (self.length * size);
        if spans.is_multiple_of(LINE) {
            return;
        }
        let sides = usize::from(!self.writes_edges[0])..1 + usize::from(self.writes_edges[1]);
        for row in 0..self.count {
            for side in sides.clone() {
                let head = (to_line(self.chunk_at(row, 0)[OUTPUT]) / size).min(self.length);
                let length = if side == 0 { head } else { self.length - head } % per_line;
                let column = if side == 0 { 0 } else { self.length - length };
                let within = column % self.chunk;
                let at = advanced::<L>(self.chunk_at(row, column - within), within);
                if length > 0 {
                    let ahead = self.pitches[OUTPUT].wrapping_mul(ROWS_AHEAD as isize);
                    prefetch(at[OUTPUT].wrapping_offset(ahead));
                    // SAFETY: an edge lies in the row, starts in a chunk and is shorter than a line.
                    unsafe { inner.run::<S>(at, length) };
                }
            }
        }
    }
}
