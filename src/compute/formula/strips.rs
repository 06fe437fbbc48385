//! Runs a kernel on windows of any numbers up to 32 bits. Narrow ones pass through strips that stay in L1d.

use aligned_vec::AVec;
use bytemuck::{Pod, cast_slice_mut};
use half::{bf16, f16};

use super::{Kernel, Leaf, Lookahead, MOST_INPUTS, SumKernel};
use crate::compute::convert::convert;
use crate::compute::copy::copy;
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo, MatMut, MatRef, patches};
use crate::compute::reduce::{Fold, reduce_columns, reduce_rows};
use crate::compute::simd;
use crate::tensor::Number;

/// The words in a strip.
const STRIP: usize = 1024;
/// The words that are reduced at a time, if whole lines allow.
const BAND: usize = 4096;

/// Working memory, which grows to its largest use.
#[derive(Debug)]
pub struct Strips {
    inputs: AVec<f32>,
    values: AVec<f32>,
    pub lookahead: Lookahead,
    /// See [`Inputs::flush_below`](super::Inputs::flush_below).
    pub flush_below: f32,
}

impl Default for Strips {
    fn default() -> Self {
        Self {
            inputs: AVec::new(64),
            values: AVec::new(64),
            lookahead: Lookahead::default(),
            flush_below: 0.0,
        }
    }
}

/// The lines that a reduction turns into one element each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    /// The result is one column.
    Rows,
    /// The result is one row.
    Columns,
}

/// Sets `target` to a formula of `inputs`, which are as [`Kernel`] describes them but for their types. A float is
/// rounded once, and an integer keeps its low bits. If the target holds floats, narrow integers become floats.
#[inline]
pub fn evaluate(
    kernel: Kernel,
    inputs: &mut [Option<AnyRef<'_>>],
    target: AnyMut<'_>,
    strips: &mut Strips,
) {
    let element = target.element();
    run(
        (kernel, strips.flush_below),
        inputs,
        (target, element),
        &mut strips.inputs,
        &mut strips.lookahead,
    );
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
    let mut parts = [None; MOST_INPUTS];
    for (origin, part @ [high, wide]) in patches(extent, band) {
        let (lines, shape) =
            if along == Along::Rows { (high, [high, 1]) } else { (wide, [1, wide]) };
        let staged = if ready.is_some() { 0 } else { high * wide };
        let (values, results) = room(&mut strips.values, staged + lines).split_at_mut(staged);
        let words = ready.unwrap_or_else(|| {
            let to = MatMut::new(values, part, wide).erased();
            for (place, input) in parts.iter_mut().zip(inputs) {
                *place = input.map(|input| input.slice(origin, part));
            }
            let kernel = kernel.unwrap_or(super::kernel::<Leaf>);
            run(
                (kernel, strips.flush_below),
                &mut parts[..inputs.len()],
                (to, element),
                &mut strips.inputs,
                &mut strips.lookahead,
            );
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

/// As [`reduce`], for the sums of the rows of a formula over floats. They stay in registers.
pub fn sum_rows(
    kernel: SumKernel,
    inputs: &[Option<AnyRef<'_>>],
    extent @ [_, columns]: [usize; 2],
    mut target: AnyMut<'_>,
    Strips { inputs: strips, lookahead, flush_below, .. }: &mut Strips,
) {
    const ROWS: usize = 32;
    let (strips, wide) = (room(strips, inputs.len() * STRIP), columns.min(STRIP));
    let patch =
        if inputs.iter().flatten().all(is_ready) { [ROWS, columns] } else { [STRIP / wide, wide] };
    for ([first, _], band @ [rows, _]) in patches(extent, [ROWS, columns]) {
        let mut totals = [-0.0; ROWS];
        for ([top, left], part) in patches(band, patch) {
            with_words(inputs, [first + top, left], part, true, strips, |words| {
                kernel(words, &mut totals[top..][..part[0]], lookahead, *flush_below);
            });
        }
        let totals = totals.map(|total| total as f32);
        narrow(
            MatRef::of_row(&totals[..rows]),
            target.reborrow().slice([first, 0], [rows, 1]).transposed(),
        );
    }
}

/// Lends a part of each input as a kernel can take it. What it cannot goes through a strip.
#[inline]
fn with_words(
    inputs: &[Option<AnyRef<'_>>],
    origin: [usize; 2],
    part: [usize; 2],
    as_floats: bool,
    strips: &mut [f32],
    borrower: impl FnOnce(&[Option<AnyRef<'_>>]),
) {
    let mut words = [None; MOST_INPUTS];
    for ((input, strip), place) in inputs.iter().zip(strips.chunks_mut(STRIP)).zip(&mut words) {
        *place = input.map(|input| as_words(input.slice(origin, part), as_floats, strip));
    }
    borrower(&words);
}

fn fold_lines<T: Number>(along: Along, fold: Fold, words: AnyRef<'_>, results: &mut [f32]) {
    match along {
        Along::Rows => reduce_rows::<T>(fold, words.bits(), cast_slice_mut(results)),
        Along::Columns => reduce_columns::<T>(fold, words.bits(), cast_slice_mut(results)),
    }
}

/// `result` is the type that the words in `target` stand for.
#[inline]
fn run(
    (kernel, flush_below): (Kernel, f32),
    inputs: &mut [Option<AnyRef<'_>>],
    (mut target, result): (AnyMut<'_>, &ElementInfo),
    strips: &mut AVec<f32>,
    lookahead: &mut Lookahead,
) {
    // One long row has fewer ends than many short ones. A column is worth gathering for that.
    let joins =
        |window: &AnyRef<'_>| window.flattened().rows() == 1 && has_lanes(&window.flattened());
    if target.rows() > 1
        && (target.columns() == 1
            || (joins(&target.as_ref()) && inputs.iter().flatten().all(joins)))
    {
        inputs.iter_mut().flatten().for_each(|input| *input = input.flattened());
        target = target.flattened();
    }
    if is_ready(&target.as_ref()) && inputs.iter().flatten().all(is_ready) {
        kernel(inputs, &mut target, lookahead, flush_below);
    } else {
        run_in_strips(
            (kernel, flush_below),
            inputs,
            (&mut target, is_float(result)),
            room(strips, (inputs.len() + 1) * STRIP),
            lookahead,
        );
    }
}

fn run_in_strips(
    (kernel, flush_below): (Kernel, f32),
    inputs: &[Option<AnyRef<'_>>],
    (target, as_floats): (&mut AnyMut<'_>, bool),
    strips: &mut [f32],
    lookahead: &mut Lookahead,
) {
    let wide = target.columns().min(STRIP);
    for (origin, part) in patches(target.extent(), [STRIP / wide, wide]) {
        let ((results, strips), mut target) =
            (strips.split_at_mut(STRIP), target.reborrow().slice(origin, part));
        with_words(inputs, origin, part, as_floats, strips, |words| {
            if is_ready(&target.as_ref()) {
                return kernel(words, &mut target, lookahead, flush_below);
            }
            let mut results = MatMut::new(results, part, part[1]);
            if inputs.iter().any(Option::is_none) {
                widen(target.as_ref(), as_floats, results.reborrow());
            }
            kernel(words, &mut results.reborrow().erased(), lookahead, flush_below);
            narrow(results.as_ref(), target);
        });
    }
}

fn room(words: &mut AVec<f32>, length: usize) -> &mut [f32] {
    if words.len() < length {
        words.resize(length, 0.0);
    }
    &mut words[..length]
}

#[inline]
fn is_word(element: &ElementInfo) -> bool {
    element.size() == size_of::<f32>()
}

#[inline]
fn has_lanes(window: &AnyRef<'_>) -> bool {
    window.has_rows() || window.steps()[1] == 0
}

/// Whether a kernel can take the window as it is.
#[inline]
fn is_ready(window: &AnyRef<'_>) -> bool {
    is_word(window.element()) && has_lanes(window)
}

fn is_float(element: &ElementInfo) -> bool {
    element.is::<f32>() || element.is::<f16>() || element.is::<bf16>()
}

/// The input itself, or its distinct elements widened into `strip`.
fn as_words<'a>(input: AnyRef<'a>, as_floats: bool, strip: &'a mut [f32]) -> AnyRef<'a> {
    if is_ready(&input) {
        return input;
    }
    let distinct =
        [0, 1].map(|axis| if input.steps()[axis] == 0 { 1 } else { input.extent()[axis] });
    widen(input.slice([0, 0], distinct), as_floats, MatMut::new(strip, distinct, distinct[1]));
    MatRef::new(strip, distinct, distinct[1]).broadcast(input.extent()).erased()
}

fn widen(from: AnyRef<'_>, as_floats: bool, to: MatMut<'_, f32>) {
    fn integers<U: Number>(from: AnyRef<'_>, to: MatMut<'_, U>) {
        match from.element() {
            element if element.is::<i8>() => convert::<i8, U>(from.bits(), to),
            element if element.is::<u8>() => convert::<u8, U>(from.bits(), to),
            element if element.is::<i16>() => convert::<i16, U>(from.bits(), to),
            _ => convert::<u16, U>(from.typed(), to),
        }
    }
    match from.element() {
        element if is_word(element) => copy(from.bits(), to),
        element if element.is::<f16>() => convert::<f16, f32>(from.bits(), to),
        element if element.is::<bf16>() => convert::<bf16, f32>(from.bits(), to),
        _ if as_floats => integers::<f32>(from, to),
        _ => integers::<i32>(from, to.erased().bits()),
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
