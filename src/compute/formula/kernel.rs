//! The loops of a formula over windows of words.
//!
//! It reads through pointers, so that a row, a repeated word and the target itself all take the same two instructions.
//! With slices the loop would branch or select for each input.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::{ptr, slice};

use bytemuck::cast_slice_mut;
use pulp::{Simd, WithSimd};

use super::lookahead::Prefetcher;
use super::operations::Add;
use super::{Formula, Inputs, Lookahead, Operation};
use crate::compute::mat::{AnyMut, AnyRef};
use crate::compute::reduce::DEPTH;
use crate::compute::simd;

/// The most leaves of a formula.
pub const MOST_INPUTS: usize = 16;

/// The vectors that advance together.
const UNROLL: usize = 4;

/// Evaluates a formula into a window of words with contiguous rows.
///
/// An input has the target's extent, and rows that are contiguous or repeat one word. `None` is the target itself. The
/// last argument is [`Inputs::flush_below`].
pub type Kernel = fn(&[Option<AnyRef<'_>>], &mut AnyMut<'_>, &mut Lookahead, f32);

/// Adds the sum of each row of a formula to its total. The inputs are as for a [`Kernel`], but none is `None`.
pub type SumKernel = fn(&[Option<AnyRef<'_>>], &mut [f64], &mut Lookahead, f32);

/// The [`Kernel`] of `F`.
pub fn kernel<F: Formula>(
    inputs: &[Option<AnyRef<'_>>],
    target: &mut AnyMut<'_>,
    lookahead: &mut Lookahead,
    flush_below: f32,
) {
    assert!(target.element().has_bits_of::<f32>() && target.has_rows());
    let inputs = Checked::<F>::new(inputs, target.extent(), lookahead, flush_below);
    simd::arch().dispatch(Map(inputs, target));
}

/// The [`SumKernel`] of `F`.
pub fn sum_kernel<F: Formula>(
    inputs: &[Option<AnyRef<'_>>],
    totals: &mut [f64],
    lookahead: &mut Lookahead,
    flush_below: f32,
) {
    assert!(inputs[..F::INPUTS].iter().all(Option::is_some));
    let extent = [totals.len(), inputs[0].map_or(0, |input| input.columns())];
    simd::arch().dispatch(Sum(Checked::<F>::new(inputs, extent, lookahead, flush_below), totals));
}

/// Invariant: (1) each window holds words, has this `extent`, and has rows that are contiguous or repeat one word.
struct Checked<'a, F> {
    inputs: &'a [Option<AnyRef<'a>>],
    extent: [usize; 2],
    lookahead: &'a mut Lookahead,
    flush_below: f32,
    formula: PhantomData<F>,
}

/// A block of each repeated word.
#[repr(align(64))]
struct Repeats<S: Simd>([MaybeUninit<[S::f32s; UNROLL]>; MOST_INPUTS]);

/// The place of each input in its row.
///
/// Invariant: (2) each leaf may read `left` words from its address, or a block of them if it does not move.
struct Cursors {
    /// An address, and 1 if it moves along or 0 if it stays.
    places: [(*const f32, usize); MOST_INPUTS],
    leaf: usize,
    left: usize,
    flush_below: f32,
}

impl<'a, F: Formula> Checked<'a, F> {
    #[inline]
    fn new(
        inputs: &'a [Option<AnyRef<'a>>],
        extent: [usize; 2],
        lookahead: &'a mut Lookahead,
        flush_below: f32,
    ) -> Self {
        for input in inputs[..F::INPUTS].iter().flatten() {
            assert!(
                input.element().has_bits_of::<f32>() && (input.has_rows() || input.steps()[1] == 0)
            );
            assert!(input.rows() == extent[0] && input.columns() == extent[1]);
        }
        Self { inputs, extent, lookahead, flush_below, formula: PhantomData }
    }

    /// Calls `visit` with the cursors at the start of each row, with nothing `left` yet. `target` gives a row's address.
    #[inline(always)]
    fn for_each_row<S: Simd>(
        self,
        simd: S,
        target: impl Fn(usize) -> *const f32,
        mut visit: impl FnMut(usize, &mut Cursors, Prefetcher),
    ) {
        let (inputs, mut repeats) =
            (&self.inputs[..F::INPUTS], Repeats::<S>([MaybeUninit::uninit(); MOST_INPUTS]));
        let mut cursors = Cursors {
            places: [(ptr::null(), 0); MOST_INPUTS],
            leaf: 0,
            left: 0,
            flush_below: self.flush_below,
        };
        for row in 0..self.extent[0] {
            let (mut leaf, mut repeats) = (0, repeats.0.iter_mut());
            _ = F::for_each_leaf(
                #[inline(always)]
                || {
                    cursors.places[leaf] = match (&inputs[leaf], repeats.next()) {
                        (Some(input), Some(repeat)) if input.steps()[1] == 0 => {
                            let word = *input.bits::<f32>().get([row, 0]);
                            (ptr::from_ref(repeat.write([simd.splat_f32s(word); UNROLL])).cast(), 0)
                        }
                        (Some(input), _) => (input.address([row, 0]).cast_const().cast(), 1),
                        (None, _) => (target(row), 1),
                    };
                    leaf += 1;
                },
            );
            let prefetcher = self
                .lookahead
                .for_row(cursors.places[0].0.addr(), self.extent[1] * size_of::<f32>());
            visit(row, &mut cursors, prefetcher);
        }
    }
}

/// Invariant: (3) the target is as (1) asks of an input, and its rows are contiguous.
struct Map<'a, 't, F>(Checked<'a, F>, &'a mut AnyMut<'t>);

impl<F: Formula> WithSimd for Map<'_, '_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self(inputs, target), block) = (self, UNROLL * S::F32_LANES);
        let (start, columns) = (|row| target.address([row, 0]).cast::<f32>(), target.columns());
        inputs.for_each_row(
            simd,
            |row| start(row).cast_const(),
            #[inline(always)]
            |row, cursors, mut prefetcher| {
                // A long row starts with part of a vector, so that no store straddles two cache lines.
                let mut to = start(row);
                let head = if columns >= 16 * block {
                    (to.addr() / 4).wrapping_neg() % S::F32_LANES
                } else {
                    0
                };
                let (mut length, mut rest) =
                    if head > 0 { (head, columns - head) } else { (columns, 0) };
                while length > 0 {
                    cursors.left = length;
                    while cursors.left >= block {
                        prefetcher.advance(block * size_of::<f32>());
                        let results = cursors.eval::<F, S, UNROLL>(simd);
                        // SAFETY: by (3) the target's row has this many words left, and we borrow it.
                        unsafe { to.cast::<[S::f32s; UNROLL]>().write_unaligned(results) };
                        to = to.wrapping_add(block);
                    }
                    while cursors.left > 0 {
                        let length = cursors.left.min(S::F32_LANES);
                        let [result] = cursors.eval::<F, S, 1>(simd);
                        // SAFETY: as above, and nothing reads the row while the slice lives.
                        store(simd, unsafe { slice::from_raw_parts_mut(to, length) }, result);
                        to = to.wrapping_add(length);
                    }
                    (length, rest) = (rest, 0);
                }
            },
        );
    }
}

struct Sum<'a, F>(Checked<'a, F>, &'a mut [f64]);

impl<F: Formula> WithSimd for Sum<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self(inputs, totals), block, zero) =
            (self, UNROLL * S::F32_LANES, simd.splat_f32s(-0.0));
        let columns = inputs.extent[1];
        inputs.for_each_row(
            simd,
            |_| unreachable!("no input of a sum is its target"),
            #[inline(always)]
            |row, cursors, mut prefetcher| {
                for first in (0..columns).step_by(DEPTH * block) {
                    let mut sums = [zero; UNROLL];
                    cursors.left = (columns - first).min(DEPTH * block);
                    while cursors.left >= block {
                        prefetcher.advance(block * size_of::<f32>());
                        let terms = cursors.eval::<F, S, UNROLL>(simd);
                        sums = Add::apply(simd, [sums, terms]);
                    }
                    while cursors.left > 0 {
                        let (length, mut terms) = (cursors.left.min(S::F32_LANES), [zero]);
                        store(
                            simd,
                            &mut cast_slice_mut(&mut terms)[..length],
                            cursors.eval::<F, S, 1>(simd)[0],
                        );
                        sums[0] = simd.add_f32s(sums[0], terms[0]);
                    }
                    let [a, b] = Add::apply(simd, [[sums[0], sums[1]], [sums[2], sums[3]]]);
                    totals[row] += f64::from(simd.reduce_sum_f32s(simd.add_f32s(a, b)));
                }
            },
        );
    }
}

/// Writes as many lanes as `places` has, which is at most all.
#[inline(always)]
fn store<S: Simd>(simd: S, places: &mut [f32], vector: S::f32s) {
    match S::as_mut_simd_f32s(places) {
        ([place], _) => *place = vector,
        (_, last) => simd.partial_store_f32s(last, vector),
    }
}

impl Cursors {
    /// Evaluates the next `W` vectors. Only a single one may be cut short by what is `left`.
    #[inline(always)]
    fn eval<F: Formula, S: Simd, const W: usize>(&mut self, simd: S) -> [S::f32s; W] {
        self.leaf = 0;
        let results = F::eval::<S, W>(simd, self);
        self.left = self.left.saturating_sub(W * S::F32_LANES);
        results
    }
}

impl<S: Simd, const W: usize> Inputs<S, W> for Cursors {
    #[inline(always)]
    fn flush_below(&self) -> f32 {
        self.flush_below
    }

    #[inline(always)]
    fn next(&mut self, simd: S) -> [S::f32s; W] {
        let (length, (address, moves)) = (self.left.min(W * S::F32_LANES), self.places[self.leaf]);
        self.places[self.leaf].0 = address.wrapping_add(moves * length);
        self.leaf += 1;
        if length == W * S::F32_LANES {
            // SAFETY: by (2), as `W` vectors are at most a block.
            unsafe { address.cast::<[S::f32s; W]>().read_unaligned() }
        } else {
            // SAFETY: by (2), as these are fewer words than that.
            [simd.partial_load_f32s(unsafe { slice::from_raw_parts(address, length) }); W]
        }
    }
}
