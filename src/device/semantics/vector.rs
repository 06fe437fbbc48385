//! The operations of the vector unit. Floats compute in `f32` and round once; integers wrap.

use std::vec::Vec;

use super::cast::cast;
use super::numbers;
use crate::device::backend::{Block, VectorOp};
use crate::device::{Comparison, ElementType, Reduction, Rounding};

/// The result of `op`, a block of the given type and extent.
pub(super) fn apply(
    op: VectorOp,
    inputs: Vec<Block>,
    element: ElementType,
    extent: [usize; 2],
) -> Block {
    let [rows, columns] = extent;
    match op {
        VectorOp::ReduceRows(reduction) => {
            return reduce(&inputs[0], reduction, extent, |row, _| row);
        }
        VectorOp::ReduceColumns(reduction) => {
            return reduce(&inputs[0], reduction, extent, |_, column| column);
        }
        _ => {}
    }
    let mut inputs: Vec<Block> = inputs.into_iter().map(|input| input.repeated(extent)).collect();
    match op {
        VectorOp::Repeat => inputs.swap_remove(0),
        VectorOp::Ramp { start, row_step, column_step } => {
            let at = |i: usize| {
                i64::from(start)
                    + (i / columns) as i64 * i64::from(row_step)
                    + (i % columns) as i64 * i64::from(column_step)
            };
            let values: Vec<f64> = (0..rows * columns).map(|i| at(i) as f64).collect();
            cast(&values, element, extent, Rounding::NearestEven, false)
        }
        VectorOp::Cast { rounding: Rounding::NearestEven, saturate: false }
            if !inputs[0].element.is_integer() && !element.is_integer() =>
        {
            numbers::from_f32(element, extent, &numbers::to_f32(&inputs[0]))
        }
        VectorOp::Cast { rounding, saturate } => {
            cast(&numbers::to_f64(&inputs[0]), element, extent, rounding, saturate)
        }
        VectorOp::Compare(comparison) => {
            let mut mask = Block::zeros(element, rows, columns);
            let pairs = numbers::to_f64(&inputs[0]).into_iter().zip(numbers::to_f64(&inputs[1]));
            mask.values_mut::<u8>()
                .iter_mut()
                .zip(pairs)
                .for_each(|(bit, (a, b))| *bit = holds(comparison, a, b).into());
            mask
        }
        VectorOp::Select => {
            let (mut chosen, bytes) = (inputs.swap_remove(2), element.unpacked_bytes());
            let pairs =
                chosen.values_mut::<u8>().chunks_mut(bytes).zip(inputs[1].values().chunks(bytes));
            for ((slot, value), _) in
                pairs.zip(inputs[0].values::<u8>()).filter(|(_, mask)| **mask != 0)
            {
                slot.copy_from_slice(value);
            }
            chosen
        }
        _ => arithmetic(op, &inputs.iter().collect::<Vec<_>>()),
    }
}

/// The elementwise sum of two blocks that are alike.
pub(crate) fn add(a: &Block, b: &Block) -> Block {
    arithmetic(VectorOp::Add, &[a, b])
}

fn arithmetic(op: VectorOp, inputs: &[&Block]) -> Block {
    let (element, extent) = (inputs[0].element, inputs[0].extent());
    if element.is_integer() {
        let inputs: Vec<_> = inputs.iter().map(|input| numbers::to_i64(input)).collect();
        numbers::wrapped(element, extent, &on_integers(op, &inputs))
    } else {
        let inputs: Vec<_> = inputs.iter().map(|input| numbers::to_f32(input)).collect();
        numbers::from_f32(element, extent, &on_floats(op, &inputs))
    }
}

fn on_floats(op: VectorOp, inputs: &[impl AsRef<[f32]>]) -> Vec<f32> {
    match op {
        VectorOp::Abs => unary(inputs, f32::abs),
        VectorOp::Exp => unary(inputs, f32::exp),
        VectorOp::Ln => unary(inputs, f32::ln),
        VectorOp::Sqrt => unary(inputs, f32::sqrt),
        VectorOp::Add => binary(inputs, |a, b| a + b),
        VectorOp::Sub => binary(inputs, |a, b| a - b),
        VectorOp::Mul => binary(inputs, |a, b| a * b),
        VectorOp::Div => binary(inputs, |a, b| a / b),
        VectorOp::Min => binary(inputs, least),
        VectorOp::Max => binary(inputs, greatest),
        VectorOp::Prelu => binary(inputs, |a, slope| if a < 0.0 { a * slope } else { a }),
        VectorOp::AbsDiff => binary(inputs, |a, b| (a - b).abs()),
        VectorOp::ExpDiff => binary(inputs, |a, b| (a - b).exp()),
        VectorOp::MulAdd => ternary(inputs, f32::mul_add),
        _ => unreachable!("the typed interface has no {op:?} on floats"),
    }
}

fn on_integers(op: VectorOp, inputs: &[Vec<i64>]) -> Vec<i64> {
    // A negative count is a huge one. From 32 places on, every element is shifted out.
    let places = |count: i64| (count as u64).min(32);
    match op {
        VectorOp::Abs => unary(inputs, i64::abs),
        VectorOp::Not => unary(inputs, |a| !a),
        VectorOp::Add => binary(inputs, |a, b| a + b),
        VectorOp::Sub => binary(inputs, |a, b| a - b),
        VectorOp::Mul => binary(inputs, i64::wrapping_mul),
        VectorOp::Div => binary(inputs, |a, b| a.checked_div(b).unwrap_or(0)),
        VectorOp::Min => binary(inputs, i64::min),
        VectorOp::Max => binary(inputs, i64::max),
        VectorOp::And => binary(inputs, |a, b| a & b),
        VectorOp::Or => binary(inputs, |a, b| a | b),
        VectorOp::Xor => binary(inputs, |a, b| a ^ b),
        VectorOp::ShiftLeft => binary(inputs, |a, count| a << places(count)),
        VectorOp::ShiftRight => binary(inputs, |a, count| a >> places(count)),
        VectorOp::Prelu => binary(inputs, |a, slope| if a < 0 { a * slope } else { a }),
        VectorOp::AbsDiff => binary(inputs, |a, b| (a - b).abs()),
        VectorOp::MulAdd => ternary(inputs, |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        _ => unreachable!("the typed interface has no {op:?} on integers"),
    }
}

fn unary<T: Copy>(inputs: &[impl AsRef<[T]>], f: impl Fn(T) -> T) -> Vec<T> {
    inputs[0].as_ref().iter().map(|&a| f(a)).collect()
}

fn binary<T: Copy>(inputs: &[impl AsRef<[T]>], f: impl Fn(T, T) -> T) -> Vec<T> {
    inputs[0].as_ref().iter().zip(inputs[1].as_ref()).map(|(&a, &b)| f(a, b)).collect()
}

fn ternary<T: Copy>(inputs: &[impl AsRef<[T]>], f: impl Fn(T, T, T) -> T) -> Vec<T> {
    let triples = inputs[0].as_ref().iter().zip(inputs[1].as_ref()).zip(inputs[2].as_ref());
    triples.map(|((&a, &b), &c)| f(a, b, c)).collect()
}

fn least<T: PartialOrd>(a: T, b: T) -> T {
    if a <= b || a.partial_cmp(&a).is_none() { a } else { b }
}

fn greatest<T: PartialOrd>(a: T, b: T) -> T {
    if a >= b || a.partial_cmp(&a).is_none() { a } else { b }
}

fn holds(comparison: Comparison, a: f64, b: f64) -> bool {
    match comparison {
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::GreaterOrEqual => a >= b,
        Comparison::Greater => a > b,
    }
}

/// `place` says which result the element at a row and a column goes into.
fn reduce(
    input: &Block,
    reduction: Reduction,
    extent: [usize; 2],
    place: impl Fn(usize, usize) -> usize,
) -> Block {
    fn fold<T: Copy + PartialOrd + core::ops::Add<Output = T>>(
        values: &[T],
        columns: usize,
        reduction: Reduction,
        place: impl Fn(usize, usize) -> usize,
    ) -> Vec<T> {
        let mut totals: Vec<T> = Vec::new();
        for (row, values) in values.chunks(columns).enumerate() {
            for (column, &x) in values.iter().enumerate() {
                match (totals.get_mut(place(row, column)), reduction) {
                    (None, _) => totals.push(x),
                    (Some(total), Reduction::Sum) => *total = *total + x,
                    (Some(total), Reduction::Min) => *total = least(*total, x),
                    (Some(total), Reduction::Max) => *total = greatest(*total, x),
                }
            }
        }
        totals
    }
    if input.element.is_integer() {
        numbers::wrapped(
            input.element,
            extent,
            &fold(&numbers::to_i64(input), input.columns, reduction, place),
        )
    } else {
        let totals = fold(&numbers::to_f64(input), input.columns, reduction, place);
        cast(&totals, input.element, extent, Rounding::NearestEven, false)
    }
}
