//! Softmax of whole rows, with its three passes in one loop.
//!
//! While a row's exponentials keep the multipliers busy, the row below is searched for its peak and
//! the row above is scaled. Those two passes are mostly loads and stores, so they then cost little.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use pulp::{Arch, Simd, WithSimd};

use super::kernel::{OUTPUT_AHEAD, greater, peak_of};
use crate::cpu::cache::Fetch;
use crate::cpu::exp::{NEGATIVE, exp};
use crate::cpu::port::Panel;
use crate::cpu::processor::Family;
use crate::cpu::simd::align_frame;
use crate::tensor::Number;

/// The fewest elements in a row. It must fill the widest vector, and shorter rows are quicker on
/// their side.
pub const SHORTEST: usize = 24;
/// The vectors of a block. Their exponentials advance together.
const BLOCK: usize = 4;
/// How many blocks are added in the working type before their sum moves on to `f64`.
const SUMMED_BLOCKS: usize = 32;
/// About how many bytes early the input is asked for.
const INPUT_AHEAD: usize = 2048;

/// Normalises each row of `from` into `to`.
///
/// # Safety
/// The panels hold `T`, do not overlap, and have equal extents with rows of at least [`SHORTEST`].
/// `from` is readable and `to` writable.
pub unsafe fn normalize<T: Number>(arch: Arch, to: Panel, from: Panel) {
    arch.dispatch(Rows::<T> { to, from, element: PhantomData });
}

/// Only [`normalize`] makes one, so the panels are as that asks.
struct Rows<T> {
    to: Panel,
    from: Panel,
    element: PhantomData<T>,
}

impl<T: Number> WithSimd for Rows<T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        align_frame();
        // Even the scalar level has vectors of 16 bytes on most targets.
        match const { if S::IS_SCALAR { 16 } else { size_of::<S::u8s>() } } / size_of::<T>() {
            16 => self.run::<S, 16>(),
            8 => self.run::<S, 8>(),
            _ => self.run::<S, 4>(),
        }
    }
}

impl<T: Number> Rows<T> {
    /// With vectors of `N` elements.
    #[inline(always)]
    fn run<S: Simd, const N: usize>(self) {
        let Self { to, from, .. } = self;
        let row_bytes = from.width * size_of::<T>();
        let input = match row_bytes <= 2 * INPUT_AHEAD {
            true => from.distance_to(INPUT_AHEAD.div_ceil(row_bytes)),
            false => INPUT_AHEAD as isize,
        };
        let is_far = Family::SkylakeServer.is_present();
        let ahead = Ahead { input, output: if is_far { 2 * OUTPUT_AHEAD } else { OUTPUT_AHEAD } };
        // SAFETY: nothing writes the input.
        let from = unsafe { from.of::<T>(Fetch::Plain) };
        // A row's last vector repeats some lanes of the one before, which are given no weight.
        let repeated = N - from.width() % N;
        let is_new =
            core::hint::black_box(core::array::from_fn(|lane| u8::from(lane >= repeated).cast()));
        let mut peak = peak_of(from.row(0));
        let (mut above, mut factor): (&mut [T], T) = (&mut [], T::one());
        for row in 0..from.height() {
            // SAFETY: each row of the output is taken once.
            let to = unsafe { &mut to.row_mut::<T>(row)[..from.width()] };
            let here = from.row(row);
            let below = if row + 1 < from.height() { from.row(row + 1) } else { &[] };
            let mut sweep =
                Sweep { peak, factor, sums: [T::zero(); N], peaks: [T::LOWEST; N], total: 0.0 };
            sweep.run::<S>(to, [here, below], above, ahead, &is_new);
            (peak, factor) = (joined(sweep.peaks, greater), sweep.total.recip().cast());
            // SAFETY: the sweep has written all of it.
            above = unsafe { to.assume_init_mut() };
        }
        above.iter_mut().for_each(|value| *value *= factor);
    }
}

/// How many bytes early each is asked for.
#[derive(Clone, Copy)]
struct Ahead {
    input: isize,
    output: isize,
}

/// One pass along three neighbouring rows.
struct Sweep<T, const N: usize> {
    /// The peak of the row here, and what the row above is scaled by.
    peak: T,
    factor: T,
    /// The exponentials so far: the latest, lane by lane, and the earlier ones.
    sums: [T; N],
    total: f64,
    /// What has been found in the row below.
    peaks: [T; N],
}

impl<T: Number, const N: usize> Sweep<T, N> {
    /// Fills `to`. The rows are equally long, unless `above` or `below` is empty.
    #[inline(always)]
    fn run<S: Simd>(
        &mut self,
        to: &mut [MaybeUninit<T>],
        [here, below]: [&[T]; 2],
        above: &mut [T],
        ahead: Ahead,
        is_new: &[T; N],
    ) {
        // The last vector overlaps the one before, so it is read before that is scaled.
        let last_above = above.last_chunk::<N>().copied();
        let (targets, rest) = to.as_chunks_mut::<N>();
        let (rest, vectors) = (rest.len(), targets.len());
        let [heres, belows] = [here.as_chunks::<N>().0, below.as_chunks::<N>().0];
        let aboves = above.as_chunks_mut::<N>().0;
        for (index, to) in targets.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
            if index % SUMMED_BLOCKS == 0 && index > 0 {
                self.carry();
            }
            let here = &heres.as_chunks::<BLOCK>().0[index];
            Fetch::Keep.beyond(to, ahead.output);
            if let Some(below @ &[a, b, c, d]) = belows.as_chunks::<BLOCK>().0.get(index) {
                Fetch::Keep.beyond(below, ahead.input);
                self.search(lanewise(lanewise(a, b, greater), lanewise(c, d, greater), greater));
            }
            // A load would wait for an earlier store to the same place in another page.
            let [a, b, c, d] = *here;
            // Going backwards keeps rows a power of two apart from meeting in the first cache.
            let mirrored = vectors / BLOCK - 1 - index;
            if let Some(above) = aboves.as_chunks_mut::<BLOCK>().0.get_mut(mirrored) {
                self.scale(above.as_flattened_mut());
            }
            let a = self.write::<S>(&mut to[0], a);
            let b = self.write::<S>(&mut to[1], b);
            let c = self.write::<S>(&mut to[2], c);
            let d = self.write::<S>(&mut to[3], d);
            self.add(lanewise(
                lanewise(a, b, T::add_wrapping),
                lanewise(c, d, T::add_wrapping),
                T::add_wrapping,
            ));
        }
        for index in vectors / BLOCK * BLOCK..vectors {
            if let Some(above) = aboves.get_mut(index) {
                self.scale(above);
            }
            if let Some(&below) = belows.get(index) {
                self.search(below);
            }
            let results = self.write::<S>(&mut targets[index], heres[index]);
            self.add(results);
        }
        if let (1.., Some(to), Some(&here)) = (rest, to.last_chunk_mut(), here.last_chunk()) {
            if let (Some(above), Some(mut values)) = (above.last_chunk_mut(), last_above) {
                self.scale(&mut values);
                *above = values;
            }
            if let Some(&below) = below.last_chunk() {
                self.search(below);
            }
            let results = self.write::<S>(to, here);
            self.add(lanewise(results, *is_new, |a, b| a * b));
        }
        self.carry();
    }

    #[inline(always)]
    fn scale(&self, values: &mut [T]) {
        values.iter_mut().for_each(|value| *value *= self.factor);
    }

    #[inline(always)]
    fn search(&mut self, values: [T; N]) {
        self.peaks = lanewise(self.peaks, values, greater);
    }

    #[inline(always)]
    fn write<S: Simd>(&self, to: &mut [MaybeUninit<T>; N], values: [T; N]) -> [T; N] {
        let results = exp::<T, S, NEGATIVE, N>(lanewise(values, [self.peak; N], |a, b| a - b));
        to.write_copy_of_slice(&results);
        results
    }

    #[inline(always)]
    fn add(&mut self, results: [T; N]) {
        self.sums = lanewise(self.sums, results, T::add_wrapping);
    }

    #[inline(always)]
    fn carry(&mut self) {
        self.total += joined(self.sums, T::add_wrapping).cast::<f64>();
        self.sums = [T::zero(); N];
    }
}

#[inline(always)]
fn lanewise<T: Number, const N: usize>(mut a: [T; N], b: [T; N], join: fn(T, T) -> T) -> [T; N] {
    for lane in 0..N {
        a[lane] = join(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn joined<T: Number, const N: usize>(lanes: [T; N], join: fn(T, T) -> T) -> T {
    // Were the compiler to see these steps, it would use their narrow vectors throughout.
    let mut lanes = core::hint::black_box(lanes);
    for round in 1..N.ilog2() + 1 {
        for lane in 0..N >> round {
            lanes[lane] = join(lanes[lane], lanes[lane + (N >> round)]);
        }
    }
    lanes[0]
}
