//! Lines up operands whose modes nest differently, or end inside a block.

use std::vec::Vec;

use smallvec::SmallVec;

use super::nest::{Loop, Loops, Nest, OPERANDS, size};
use crate::erased::{self, Axis, Leaf, run_at};

/// How each operand lays out one mode: no axis if it is broadcast, several if it is batched or grouped.
pub type Mode<'a> = [&'a [Axis]; OPERANDS];

/// The leaves that an index splits over, fastest first. None stands for stride 0.
type Digits = SmallVec<[Leaf; 4]>;

/// The index space of some modes, as nests that cover each position exactly once.
#[derive(Default)]
pub struct Plan<'a> {
    /// The loops that every nest has.
    whole: Loops,
    uneven: Vec<Uneven<'a>>,
    is_empty: bool,
}

/// A mode that is no single box.
enum Uneven<'a> {
    /// Only the first `extent` positions of `loops` exist.
    Ragged { extent: usize, loops: Loops },
    /// The operands' blocks share no factor, so the mode goes run by run.
    Unaligned { extent: usize, mode: Mode<'a> },
}

impl<'a> Plan<'a> {
    /// Adds a mode of `extent` positions, which must be its size in each operand that has axes for it.
    pub fn add_mode(&mut self, extent: usize, mode: Mode<'a>) {
        assert!(mode.iter().all(|axes| axes.is_empty() || erased::size(axes) == extent));
        self.is_empty |= extent == 0;
        if extent <= 1 {
            return;
        }
        if let Some(strides) = single_strides(&mode) {
            return self.whole.push(Loop { extent, strides });
        }
        let Some(factors) = refine_mode(extent, &mode) else {
            return self.uneven.push(Uneven::Unaligned { extent, mode });
        };
        for (extent, loops) in factors {
            if size(&loops) == extent {
                self.whole.extend(loops);
            } else {
                self.uneven.push(Uneven::Ragged { extent, loops });
            }
        }
    }

    pub fn for_each_nest(&self, visit: &mut dyn FnMut(Nest)) {
        if !self.is_empty {
            expand(Nest::new([0; OPERANDS], &self.whole), &self.uneven, visit);
        }
    }
}

/// Visits `nest` extended by each combination of the pieces of `uneven`.
fn expand(mut nest: Nest, uneven: &[Uneven<'_>], visit: &mut dyn FnMut(Nest)) {
    let Some((first, rest)) = uneven.split_first() else { return visit(nest) };
    match first {
        // Each digit of the extent stands for one box: so many whole blocks of the faster loops.
        Uneven::Ragged { extent, loops } => {
            let mut left = *extent;
            for (place, each) in loops.iter().enumerate().rev() {
                let block = size(&loops[..place]);
                let digit = left / block;
                if digit > 0 {
                    let mut piece = nest.clone();
                    piece.loops.extend_from_slice(&loops[..place]);
                    piece.loops.push(each.with_extent(digit));
                    expand(piece, rest, visit);
                }
                nest.start = each.advance(nest.start, digit);
                left %= block;
            }
        }
        Uneven::Unaligned { extent, mode } => {
            let mut index = 0;
            while index < *extent {
                let mut piece = nest.clone();
                let mut run = Loop::ONCE.with_extent(extent - index);
                for (operand, axes) in mode.iter().enumerate().filter(|(_, axes)| !axes.is_empty())
                {
                    let straight = run_at(axes, index);
                    piece.start[operand] += straight.offset;
                    run.strides[operand] = straight.stride;
                    run.extent = run.extent.min(straight.length);
                }
                index += run.extent;
                piece.loops.push(run);
                expand(piece, rest, visit);
            }
        }
    }
}

/// The strides of a mode that no operand nests.
fn single_strides(mode: &Mode<'_>) -> Option<[isize; OPERANDS]> {
    let mut strides = [0; OPERANDS];
    for (stride, axes) in strides.iter_mut().zip(mode) {
        match axes {
            [] => {}
            [axis] if axis.leaves.len() == 1 => *stride = axis.leaves[0].stride,
            _ => return None,
        }
    }
    Some(strides)
}

/// The first `extent` indices of `digits`. Those beyond are padding.
struct Span {
    extent: usize,
    digits: Digits,
}

/// Joins the axes of a mode, except at a seam: where an index jumps over the padding of one.
fn spans(axes: &[Axis]) -> SmallVec<[Span; 2]> {
    let mut spans = SmallVec::<[Span; 2]>::new();
    let padded =
        |span: &Span| span.digits.iter().fold(1, |all, leaf| leaf.extent.saturating_mul(all));
    for axis in axes.iter().filter(|axis| axis.extent > 1) {
        match spans.last_mut() {
            Some(last) if padded(last) == last.extent => {
                last.extent *= axis.extent;
                last.digits.extend_from_slice(&axis.leaves);
            }
            _ => spans.push(Span { extent: axis.extent, digits: Digits::from_slice(&axis.leaves) }),
        }
    }
    spans
}

/// Cuts a mode at the seams of all operands, and gives the extent and the common loops of each factor.
fn refine_mode(mut extent: usize, mode: &Mode<'_>) -> Option<SmallVec<[(usize, Loops); 2]>> {
    let (mut operands, mut factors) = (mode.map(spans), SmallVec::new());
    while extent > 1 {
        let factor = operands.iter().filter_map(|spans| Some(spans.first()?.extent)).min()?;
        let mut fast: [Digits; OPERANDS] = Default::default();
        for (fast, spans) in fast.iter_mut().zip(&mut operands) {
            match spans.first_mut() {
                None => {}
                Some(span) if span.extent == factor => *fast = spans.remove(0).digits,
                Some(span) if span.extent.is_multiple_of(factor) => {
                    (*fast, span.digits) = split(core::mem::take(&mut span.digits), factor)?;
                    span.extent /= factor;
                }
                Some(_) => return None,
            }
        }
        factors.push((factor, refine(factor, fast)?));
        extent /= factor;
    }
    Some(factors)
}

/// Splits `digits` after the first `count` positions, if a leaf ends or can be cut there.
fn split(mut digits: Digits, mut count: usize) -> Option<(Digits, Digits)> {
    let mut fast = Digits::new();
    while count > 1 && !digits.is_empty() {
        let step = gcd(count, digits[0].extent);
        if step == 1 {
            return None;
        }
        fast.push(Leaf { extent: step, stride: take(&mut digits, step) });
        count /= step;
    }
    Some((fast, digits))
}

/// The coarsest loops that are straight in every operand and cover `extent`, if there are any.
fn refine(mut extent: usize, mut digits: [Digits; OPERANDS]) -> Option<Loops> {
    let mut loops = Loops::new();
    while extent > 1 {
        let leading = digits.iter().filter_map(|digits| Some(digits.first()?.extent));
        let step = leading.filter(|&leaf| leaf < extent).reduce(gcd).unwrap_or(extent);
        if step == 1 {
            return None;
        }
        let strides = digits.each_mut().map(|digits| take(digits, step));
        loops.push(Loop { extent: step, strides });
        extent = extent.div_ceil(step);
    }
    Some(loops)
}

/// Takes a factor of `step` off the fastest leaf, and returns its stride.
fn take(digits: &mut Digits, step: usize) -> isize {
    let Some(&Leaf { extent, stride }) = digits.first() else { return 0 };
    if extent <= step {
        digits.remove(0);
    } else {
        digits[0] =
            Leaf { extent: extent.div_ceil(step), stride: stride.wrapping_mul(step as isize) };
    }
    stride
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
