//! Reductions and softmax.

use core::marker::PhantomData;

use super::Sink;
use crate::cpu::OperationError;
use crate::cpu::ops::CopyElement;
use crate::cpu::ops::shapes::{check_axis, check_match};
use crate::cpu::plan::Operand;
use crate::cpu::port::Widening;
use crate::cpu::reduce::Reduction;
use crate::cpu::reduce::extreme::ArgMax;
use crate::cpu::reduce::rules::Rule;
use crate::layout::Mapping;
use crate::tensor::{Engine, Float, Number, Tensor};

/// `targets` gives each mode of the input the mode of the output that it becomes, unless it is reduced.
/// It never fails, but panics if the shapes do not agree with `targets`.
#[inline]
pub fn reduce<T: Number, R: Rule<Input = T::Working, Output = T::Working>>(
    sink: &mut Sink<'_, T, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
    targets: &[Option<usize>],
    rule: &R,
) -> Result<(), OperationError> {
    // SAFETY: both operands widen to the rule's type.
    unsafe { run(sink, input, targets, rule, false) }
}

/// As [`reduce`], to the index of the greatest element.
#[inline]
pub fn reduce_to_index<T: Number>(
    sink: &mut Sink<'_, usize, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
    targets: &[Option<usize>],
) -> Result<(), OperationError> {
    // SAFETY: the input widens to the rule's type, and the output holds indices.
    unsafe { run(sink, input, targets, &ArgMax::<T::Working>(PhantomData), true) }
}

/// # Safety
/// The element types are as [`Reduction::run`] asks.
#[inline]
unsafe fn run<T: Number, U: CopyElement>(
    sink: &mut Sink<'_, U, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
    targets: &[Option<usize>],
    rule: &impl Rule,
    gives_index: bool,
) -> Result<(), OperationError> {
    let (output, input) = (&sink.operand(), &Operand::new(input.as_ptr(), input.layout()));
    assert_agree(&output.shape, &input.shape, targets);
    let (widening, updates) = (Widening::of::<T>(), sink.updates());
    // SAFETY: the assertion gives (1), the sink and the borrow (2), and the caller (3).
    unsafe { Reduction { output, input, targets, widening, gives_index, updates }.run(rule) };
    Ok(())
}

fn assert_agree(output: &[usize], input: &[usize], targets: &[Option<usize>]) {
    let size_at = |target: usize| {
        let mut sources = input.iter().zip(targets).filter(|(_, to)| **to == Some(target));
        sources.next().map_or(1, |(&size, _)| size)
    };
    let kept = || targets.iter().flatten();
    assert!(
        targets.len() == input.len()
            && kept().is_sorted_by(|a, b| a < b)
            && kept().all(|&target| target < output.len())
            && (0..output.len()).all(|target| output[target] == size_at(target)),
        "the output of a reduction has the kept modes"
    );
}

#[inline]
pub fn softmax<T: Float>(
    sink: &mut Sink<'_, T, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
    axis: usize,
) -> Result<(), OperationError> {
    let operand = Operand::new(input.as_ptr(), input.layout());
    check_axis("softmax", axis, &operand.shape)?;
    check_match("softmax", input.layout(), sink.layout())?;
    // SAFETY: the shapes were checked, and the sink and the borrow vouch for the elements.
    unsafe { crate::cpu::softmax::run::<T>(&sink.operand(), &operand, axis) };
    Ok(())
}
