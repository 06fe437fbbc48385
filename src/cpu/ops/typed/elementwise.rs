//! Copies and maps.

use core::marker::PhantomData;

use super::Sink;
use super::inputs::{Inputs, Numbers};
use crate::compute::map::{
    Apply, Assign, Cast, Each, Evaluate, Function, Identity, Kernel, Modify, RowLoop, Values,
    Widened,
};
use crate::cpu::OperationError;
use crate::cpu::elementwise::are_worth_running;
use crate::cpu::ops::CopyElement;
use crate::cpu::ops::shapes::{check_stretch, shape_of};
use crate::cpu::parallel::TASK_BYTES;
use crate::cpu::veil::Veil;
use crate::erased::Erased;
use crate::layout::Mapping;
use crate::tensor::element::sealed::Arithmetic;
use crate::tensor::{Castable, Engine, EngineMut, Float, Number, Tensor};

/// A static shape of up to this many elements is looped over in line, with no plan at all.
const MOST_INLINED: usize = 64;

const fn may_be_inlined<L: Mapping>() -> bool {
    matches!(L::SHAPE.size(), Some(..=MOST_INLINED))
}

type Outcome = Result<(), OperationError>;

/// Broadcasts `inputs` to the sink's shape and runs `kernel`, or else `each`, which does the same for one element.
#[inline(always)]
fn run<U: CopyElement, L: Mapping, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, L>,
    inputs: I,
    kernel: &dyn Kernel,
    each: Option<impl Fn(Option<U>, I::Values) -> U>,
) -> Outcome {
    let layout = sink.layout();
    if const { may_be_inlined::<L>() }
        && let Some(each) = each.filter(|_| inputs.are_like(layout))
    {
        match inputs.slices().filter(|_| layout.is_row_major()) {
            Some(slices) => {
                sink.write_each(true, |old, at| each(old, Values::at::<false>(slices, at)))
            }
            None => sink.write_each(false, |old, at| each(old, inputs.at(at))),
        }
        return Ok(());
    }
    // Work that is too small for threads or streaming needs no plan, if each operand is all its rows or one of them.
    let size = layout.size();
    if size.saturating_mul(size_of::<U>() + size_of::<I::Values>()) < 2 * TASK_BYTES
        && layout.is_row_major()
        && let Some(columns @ 1..) = inputs.trailing_size(layout)
        && let extent = [if columns == size { 1 } else { size / columns }, columns]
        && are_worth_running(columns, extent[0])
        && inputs.with_rows(extent, |rows| sink.write_rows(extent, rows, kernel)).is_some()
    {
        return Ok(());
    }
    inputs.with_erased(|inputs| {
        check_stretches(operation, inputs, &shape_of(layout))?;
        sink.write_planned(inputs, kernel);
        Ok(())
    })
}

fn check_stretches(operation: &'static str, inputs: &[&Erased<'_>], shape: &[usize]) -> Outcome {
    inputs.iter().try_for_each(|input| check_stretch(operation, &input.axes().shape(), shape))
}

#[inline(always)]
pub fn copy<T: CopyElement>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    source: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    run(operation, sink, (source,), &Identity, Some(|_, (value,)| value))
}

#[inline(always)]
pub fn cast<T: Castable, U: Castable>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    source: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    #[inline(always)]
    fn cast_one<T: Castable, U: Castable>((value,): (T,)) -> U {
        value.to_number().cast()
    }
    if const { !(T::IS_NUMBER && U::IS_NUMBER) } {
        return map(operation, sink, (source,), cast_one);
    }
    let is_copy = T::Exact::KIND == U::Exact::KIND;
    let kernel: &dyn Kernel =
        if is_copy { &Identity } else { &Cast::<T::Exact, U::Exact>(PhantomData) };
    run(operation, sink, (source,), kernel, Some(|_, values| cast_one(values)))
}

#[inline(always)]
pub fn map<U: CopyElement, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    inputs: I,
    function: impl Fn(I::Values) -> U + Sync,
) -> Outcome {
    apply(operation, sink, inputs, Assign(function))
}

#[inline(always)]
pub fn update<U: CopyElement, L: Mapping, I: Inputs>(
    operation: &'static str,
    target: &mut Tensor<impl EngineMut<Element = U>, L>,
    inputs: I,
    function: impl Fn(U, I::Values) -> U + Sync,
) -> Outcome {
    let veil = if const { may_be_inlined::<L>() } { Veil::NONE } else { Veil::new() };
    apply(operation, &mut Sink::updating(target), inputs, Modify(veiling(veil, function)))
}

/// `function`, which may well give back the old value. Its type does not depend on a layout.
#[inline(always)]
fn veiling<U: CopyElement, V>(
    veil: Veil,
    function: impl Fn(U, V) -> U + Sync,
) -> impl Fn(U, V) -> U + Sync {
    #[inline(always)]
    move |old, values| function(veil.hide(old), values)
}

#[inline(always)]
fn apply<U: CopyElement, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    inputs: I,
    each: impl Each<U, I::Values>,
) -> Outcome {
    let kernel = Apply::new(each);
    run(operation, sink, inputs, &kernel, Some(|old, values| kernel.each.at(old, values)))
}

type Working<T, I> = <<I as Inputs>::Values as Numbers<T>>::Working;

/// As [`map`], computing in the working type. For the kernel to be compiled only once, the type of
/// `formula` must not depend on a layout.
#[inline(always)]
pub fn arithmetic<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    inputs: I,
    formula: impl Fn(Working<T, I>) -> T::Working + Sync,
) -> Outcome {
    apply_widened(operation, sink, inputs, Assign(formula))
}

/// As [`update`], computing in the working type.
#[inline(always)]
pub fn update_arithmetic<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    target: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    inputs: I,
    formula: impl Fn(T::Working, Working<T, I>) -> T::Working + Sync,
) -> Outcome {
    apply_widened(operation, &mut Sink::updating(target), inputs, Modify(formula))
}

#[inline(always)]
fn apply_widened<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    inputs: I,
    each: impl Each<T::Working, Working<T, I>>,
) -> Outcome {
    let kernel = Apply::new(each);
    let each =
        |old: Option<T>, values: I::Values| kernel.each.at(old.map(T::cast), values.widen()).cast();
    widened(operation, sink, inputs, &kernel, Some(each))
}

#[inline(always)]
pub fn function<T: Float, F: Function>(
    operation: &'static str,
    _: F,
    sink: &mut Sink<'_, T, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    // A loop in line would round differently, as it has no fused multiply-add.
    widened(
        operation,
        sink,
        (input,),
        &Evaluate::<T::Working, F>(PhantomData),
        None::<fn(Option<T>, (T,)) -> T>,
    )
}

/// As [`run`], with `kernel` for the working type of `T`.
#[inline(always)]
fn widened<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    inputs: I,
    kernel: &impl RowLoop,
    each: Option<impl Fn(Option<T>, I::Values) -> T>,
) -> Outcome {
    let kernel: &dyn Kernel = if const { size_of::<T>() == size_of::<T::Working>() } {
        kernel
    } else {
        &Widened::<T, _>(kernel, PhantomData)
    };
    run(operation, sink, inputs, kernel, each)
}
