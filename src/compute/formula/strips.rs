//! Runs a kernel on windows of any numbers up to 32 bits. Narrow ones pass through strips that stay in L1d.

use aligned_vec::AVec;
use bytemuck::{Pod, cast_slice_mut};
use half::{bf16, f16};
use smallvec::SmallVec;

use super::{Kernel, Leaf, MOST_INPUTS};
use crate::compute::convert::convert;
use crate::compute::copy::copy;
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo, MatMut, MatRef, patches};
use crate::compute::reduce::{Fold, reduce_columns, reduce_rows};
use crate::compute::simd;
use crate::tensor::Number;

/// The words in a strip.
const STRIP: usize = 1024;
/// The words that are reduced at a time, if whole lines allow.
const BAND: usize = 2048;

/// Working memory, which grows to its largest use.
#[derive(Debug)]
pub struct Strips {
    inputs: AVec<f32>,
    values: AVec<f32>,
}

impl Default for Strips {
    fn default() -> Self {
        Self { inputs: AVec::new(64), values: AVec::new(64) }
    }
}

/// The lines that a reduction turns into one element each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    Rows,
    Columns,
}

type Words<'a> = SmallVec<[Option<MatRef<'a, f32>>; MOST_INPUTS]>;

/// Sets `target` to a formula of `inputs`, which are as [`Kernel`] describes them but for their types. A float is
/// rounded once, and an integer keeps its low bits.
pub fn evaluate(
    kernel: Kernel,
    inputs: &mut [Option<AnyRef<'_>>],
    target: AnyMut<'_>,
    strips: &mut Strips,
) {
    run(kernel, inputs, target, &mut strips.inputs);
}

/// Sets the column or row `target` to the fold of each line of a formula, which has this `extent`. With no kernel, the
/// formula is its one input.
pub fn reduce(
    kernel: Option<Kernel>,
    inputs: &[Option<AnyRef<'_>>],
    extent @ [rows, columns]: [usize; 2],
    (along, fold): (Along, Fold),
    mut target: AnyMut<'_>,
    strips: &mut Strips,
) {
    let element = target.element();
    let ready = inputs[0].filter(|input| kernel.is_none() && is_word(input.element()));
    let band = match (along, ready) {
        (_, Some(_)) => extent,
        (Along::Rows, _) => [(BAND / columns).max(1), columns],
        (Along::Columns, _) => [rows, (BAND / rows).max(64)],
    };
    for (origin, part @ [high, wide]) in patches(extent, band) {
        let (lines, shape) =
            if along == Along::Rows { (high, [high, 1]) } else { (wide, [1, wide]) };
        let staged = if ready.is_some() { 0 } else { high * wide };
        let (values, results) = room(&mut strips.values, staged + lines).split_at_mut(staged);
        let words = ready.unwrap_or_else(|| {
            let mut parts: SmallVec<[_; MOST_INPUTS]> =
                inputs.iter().map(|input| input.map(|input| input.slice(origin, part))).collect();
            let kernel = kernel.unwrap_or(super::kernel::<Leaf>);
            run(kernel, &mut parts, MatMut::new(values, part, wide).erased(), &mut strips.inputs);
            MatRef::new(values, part, wide).erased()
        });
        if is_float(element) {
            fold_lines::<f32>(along, fold, words, results);
        } else if element.is::<u32>() {
            fold_lines::<u32>(along, fold, words, results);
        } else {
            fold_lines::<i32>(along, fold, words, results);
        }
        let (results, places) = (MatRef::of_row(results), target.reborrow().slice(origin, shape));
        narrow(results, if along == Along::Rows { places.transposed() } else { places });
    }
}

fn fold_lines<T: Number>(along: Along, fold: Fold, words: AnyRef<'_>, results: &mut [f32]) {
    match along {
        Along::Rows => reduce_rows::<T>(fold, words.bits(), cast_slice_mut(results)),
        Along::Columns => reduce_columns::<T>(fold, words.bits(), cast_slice_mut(results)),
    }
}

fn run(
    kernel: Kernel,
    inputs: &mut [Option<AnyRef<'_>>],
    mut target: AnyMut<'_>,
    strips: &mut AVec<f32>,
) {
    // One long row has fewer ends than many short ones.
    let joins = |window: AnyRef<'_>| {
        let joined = window.flattened();
        joined.rows() == 1 && (joined.has_rows() || joined.steps()[1] == 0)
    };
    if target.rows() > 1 && joins(target.as_ref()) && inputs.iter().flatten().copied().all(joins) {
        target = target.flattened();
        inputs.iter_mut().flatten().for_each(|input| *input = input.flattened());
    }
    if is_word(target.element()) && inputs.iter().flatten().all(|input| is_word(input.element())) {
        let mut words = Words::new();
        inputs.iter().for_each(|input| words.push(input.map(AnyRef::bits)));
        return kernel(&words, target.bits());
    }

    let wide = target.columns().min(STRIP);
    let strips = room(strips, (inputs.len() + 1) * STRIP);
    for (origin, part) in patches(target.extent(), [STRIP / wide, wide]) {
        let (results, strips) = strips.split_at_mut(STRIP);
        let mut words = Words::new();
        for (input, strip) in inputs.iter().zip(strips.chunks_mut(STRIP)) {
            words.push(input.map(|input| as_words(input.slice(origin, part), strip)));
        }
        let target = target.reborrow().slice(origin, part);
        if is_word(target.element()) {
            kernel(&words, target.bits());
            continue;
        }
        let mut results = MatMut::new(results, part, part[1]);
        if inputs.iter().any(Option::is_none) {
            widen(target.as_ref(), results.reborrow());
        }
        kernel(&words, results.reborrow());
        narrow(results.as_ref(), target);
    }
}

fn room(words: &mut AVec<f32>, length: usize) -> &mut [f32] {
    if words.len() < length {
        words.resize(length, 0.0);
    }
    &mut words[..length]
}

fn is_word(element: &ElementInfo) -> bool {
    element.size() == size_of::<f32>()
}

fn is_float(element: &ElementInfo) -> bool {
    element.is::<f32>() || element.is::<f16>() || element.is::<bf16>()
}

/// The input itself, or its distinct elements widened into `strip`.
fn as_words<'a>(input: AnyRef<'a>, strip: &'a mut [f32]) -> MatRef<'a, f32> {
    if is_word(input.element()) {
        return input.bits();
    }
    let distinct =
        [0, 1].map(|axis| if input.steps()[axis] == 0 { 1 } else { input.extent()[axis] });
    widen(input.slice([0, 0], distinct), MatMut::new(strip, distinct, distinct[1]));
    MatRef::new(strip, distinct, distinct[1]).broadcast(input.extent())
}

fn widen(from: AnyRef<'_>, to: MatMut<'_, f32>) {
    match from.element() {
        element if element.is::<f16>() => convert::<f16, f32>(from.bits(), to),
        element if element.is::<bf16>() => convert::<bf16, f32>(from.bits(), to),
        element if element.is::<i8>() => convert::<i8, i32>(from.bits(), to.erased().bits()),
        element if element.is::<u8>() => convert::<u8, i32>(from.bits(), to.erased().bits()),
        element if element.is::<i16>() => convert::<i16, i32>(from.bits(), to.erased().bits()),
        _ => convert::<u16, i32>(from.typed(), to.erased().bits()),
    }
}

fn narrow(from: MatRef<'_, f32>, to: AnyMut<'_>) {
    match to.element() {
        element if is_word(element) => copy(from, to.bits()),
        element if element.is::<f16>() => convert::<f32, f16>(from, to.bits()),
        element if element.is::<bf16>() => convert::<f32, bf16>(from, to.bits()),
        element if element.size() == 1 => truncate(from, to.bits(), |word| word as u8),
        _ => truncate(from, to.bits(), |word| word as u16),
    }
}

fn truncate<T: Pod>(from: MatRef<'_, f32>, to: MatMut<'_, T>, low_bits: impl Fn(u32) -> T) {
    let (from, mut to) =
        if to.has_rows() { (from, to) } else { (from.transposed(), to.transposed()) };
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || {
            for row in 0..from.rows() {
                for (place, word) in to.row_mut(row).iter_mut().zip(from.row(row)) {
                    *place = low_bits(word.to_bits());
                }
            }
        },
    );
}
