//! The loop of a formula over windows of words.

use core::marker::PhantomData;

use pulp::{Simd, WithSimd};

use super::{Formula, Inputs};
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::simd;

/// The most leaves of a formula.
pub const MOST_INPUTS: usize = 16;

/// The vectors that advance together.
const UNROLL: usize = 4;

/// Evaluates a formula into a window with contiguous rows.
///
/// An input has the target's extent, and rows that are contiguous or repeat one word. `None` is the target itself.
pub type Kernel = fn(&[Option<MatRef<'_, f32>>], MatMut<'_, f32>);

/// The [`Kernel`] of `F`.
pub fn kernel<F: Formula>(inputs: &[Option<MatRef<'_, f32>>], target: MatMut<'_, f32>) {
    simd::arch().dispatch(Rows::<F> { inputs, target, formula: PhantomData });
}

struct Rows<'a, F> {
    inputs: &'a [Option<MatRef<'a, f32>>],
    target: MatMut<'a, f32>,
    formula: PhantomData<F>,
}

/// One row of an input.
#[derive(Clone, Copy)]
enum Row<'a> {
    Words(&'a [f32]),
    Repeated(f32),
    Target,
}

impl<F: Formula> WithSimd for Rows<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (inputs, lanes) = (&self.inputs[..F::INPUTS], S::F32_LANES);
        for row in 0..self.target.rows() {
            let target = self.target.row_mut(row);
            let mut rows = [Row::Target; MOST_INPUTS];
            for leaf in 0..F::INPUTS {
                rows[leaf] = match inputs[leaf] {
                    Some(input) if input.steps()[1] == 0 => Row::Repeated(*input.get([row, 0])),
                    Some(input) => Row::Words(&input.row(row)[..target.len()]),
                    None => Row::Target,
                };
            }
            let (whole, rest) = (target.len() / (UNROLL * lanes), target.len() % (UNROLL * lanes));
            for start in (0..whole).map(|block| block * UNROLL * lanes) {
                let mut inputs = Cursor { rows: &rows, target, start, leaf: 0 };
                let results = F::eval::<S, UNROLL>(simd, &mut inputs);
                let places = S::as_mut_simd_f32s(&mut target[start..][..UNROLL * lanes]).0;
                places.copy_from_slice(&results);
            }
            let mut start = target.len() - rest;
            while start < target.len() {
                let mut inputs = Cursor { rows: &rows, target, start, leaf: 0 };
                let [result] = F::eval::<S, 1>(simd, &mut inputs);
                match S::as_mut_simd_f32s(&mut target[start..]) {
                    ([place, ..], _) => *place = result,
                    (_, last) => simd.partial_store_f32s(last, result),
                }
                start += lanes;
            }
        }
    }
}

/// The words of each input from `start` on. Only a single vector may be cut short by the end of the row.
struct Cursor<'a> {
    rows: &'a [Row<'a>; MOST_INPUTS],
    target: &'a [f32],
    start: usize,
    leaf: usize,
}

impl<S: Simd, const W: usize> Inputs<S, W> for Cursor<'_> {
    #[inline(always)]
    fn next(&mut self, simd: S) -> [S::f32s; W] {
        self.leaf += 1;
        let words = match self.rows[self.leaf - 1] {
            Row::Repeated(word) => return [simd.splat_f32s(word); W],
            Row::Words(words) => &words[self.start..],
            Row::Target => &self.target[self.start..],
        };
        match S::as_simd_f32s(words).0.first_chunk() {
            Some(vectors) => *vectors,
            None if W == 1 => [simd.partial_load_f32s(words); W],
            None => unreachable!("a block lies within its row"),
        }
    }
}
