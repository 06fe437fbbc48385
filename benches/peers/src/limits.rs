//! What the machine can do at best: plain streams of memory, and bare multiply-adds.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// The least that a workload has to do.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Read and write so many MiB.
    Stream { read: f64, written: f64 },
    /// So many multiply-adds of `f32`.
    MultiplyAdds(usize),
}

impl Limit {
    pub const fn reading(mebibytes: f64) -> Self {
        Self::Stream { read: mebibytes, written: 0.0 }
    }

    pub const fn copying(mebibytes: f64) -> Self {
        Self::Stream { read: mebibytes, written: mebibytes }
    }

    /// The best time in nanoseconds, with the work shared among the threads of the current pool.
    pub fn measure(self) -> f64 {
        let threads = rayon::current_num_threads();
        match self {
            Self::MultiplyAdds(count) => {
                let (arch, mut done) = (Arch::new(), 0);
                let time = best_of(2000, || done = arch.dispatch(MultiplyAdds));
                time * count as f64 / (done * threads) as f64
            }
            Self::Stream { read, written } => {
                let share = |mebibytes: f64| {
                    let blocks = (mebibytes * f64::from(1 << 20)) as usize / BLOCK / threads;
                    vec![Block([1; WORDS]); blocks]
                };
                let mut shares: Vec<_> =
                    (0..threads).map(|_| (share(read), share(written))).collect();
                let time = |style| {
                    best_of(3, || {
                        shares
                            .par_iter_mut()
                            .for_each(|(input, output)| stream(style, black_box(input), output));
                    })
                };
                (0..3).flat_map(|_| Style::all()).map(time).fold(f64::INFINITY, f64::min)
            }
        }
    }
}

fn best_of(rounds: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_nanos() as f64
    };
    (0..rounds).map(time).fold(f64::INFINITY, f64::min)
}

/// Independent chains in the widest vectors. Gives the number of multiply-adds that it did.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const CHAINS: usize = 12;
        const STEPS: usize = 20_000;
        let factor = simd.splat_f32s(black_box(0.5));
        let mut sums = black_box([factor; CHAINS]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(factor, factor, *sum);
            }
        }
        black_box(sums);
        CHAINS * STEPS * size_of::<S::f32s>() / size_of::<f32>()
    }
}

const LINE: usize = 64;
const BLOCK: usize = 4 * LINE;
const WORDS: usize = BLOCK / size_of::<u32>();

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block([u32; WORDS]);

/// How the input is asked for. An output that goes through the cache is asked for along with it.
#[derive(Clone, Copy, PartialEq)]
enum Prefetch {
    Never,
    IntoCache,
    PastCache,
}

/// One way to go through memory.
#[derive(Clone, Copy)]
struct Style {
    /// How many distant parts are worked on in turn, and how many of them are written past the cache.
    parts: usize,
    streamed: usize,
    prefetch: Prefetch,
}

impl Style {
    fn all() -> impl Iterator<Item = Self> {
        let splits =
            [(1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (4, 0), (4, 2), (4, 4), (8, 0), (8, 4)];
        let prefetches = [Prefetch::Never, Prefetch::IntoCache, Prefetch::PastCache];
        splits.into_iter().flat_map(move |(parts, streamed)| {
            prefetches.map(|prefetch| Self { parts, streamed, prefetch })
        })
    }
}

/// Reads `input`, which is one or more times as long as `output`, and writes `output` if there is any.
fn stream(style: Style, input: &[Block], output: &mut [Block]) {
    let length = if output.is_empty() { input.len() } else { output.len() };
    let (part, inputs) = (length / style.parts, input.len() / length);
    Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut all = [0; WORDS];
            for step in 0..part {
                for which in 0..style.parts {
                    let index = which * part + step;
                    for block in (0..inputs).map(|which| &input[which * length + index]) {
                        fetch_beyond(block, style.prefetch);
                        all.iter_mut().zip(&block.0).for_each(|(all, word)| *all ^= word);
                    }
                    match output.get_mut(index) {
                        Some(block) if which < style.streamed => {
                            write_past_cache(block, Block(all))
                        }
                        Some(block) => {
                            if style.prefetch != Prefetch::Never {
                                fetch_beyond(block, Prefetch::IntoCache);
                            }
                            *block = Block(all);
                        }
                        None => {}
                    }
                }
            }
            black_box(Block(all));
        },
    );
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Asks for the second block after this one.
#[inline(always)]
fn fetch_beyond(_block: &Block, _prefetch: Prefetch) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T0, _mm_prefetch};
        let later = std::ptr::from_ref(_block).wrapping_add(2).cast::<i8>();
        let lines = (0..BLOCK / LINE).map(|line| later.wrapping_add(line * LINE));
        // SAFETY: x86-64 has SSE, and a prefetch accesses nothing.
        unsafe {
            match _prefetch {
                Prefetch::Never => {}
                Prefetch::IntoCache => lines.for_each(|line| _mm_prefetch::<_MM_HINT_T0>(line)),
                Prefetch::PastCache => lines.for_each(|line| _mm_prefetch::<_MM_HINT_NTA>(line)),
            }
        }
    }
}

#[inline(always)]
fn write_past_cache(place: &mut Block, value: Block) {
    #[cfg(target_arch = "x86_64")]
    for (place, words) in place.0.chunks_exact_mut(4).zip(value.0.as_chunks::<4>().0) {
        // SAFETY: the place is an aligned vector, and `stream` fences before anything touches it.
        unsafe {
            std::arch::x86_64::_mm_stream_si128(place.as_mut_ptr().cast(), pulp::cast(*words))
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        *place = value;
    }
}
