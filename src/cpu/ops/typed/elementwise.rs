//! Copies and maps.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::Sink;
use super::inputs::{Inputs, Numbers};
use crate::cpu::OperationError;
use crate::cpu::elementwise::kernel::{
    Apply, Assign, Cast, Each, Exponentials, Kernel, Modify, Values, Widened,
};
use crate::cpu::elementwise::{self, Access, Consecutive, Work};
use crate::cpu::ops::CopyElement;
use crate::cpu::ops::shapes::check_stretch;
use crate::cpu::plan::{INPUT, OUTPUT, Operand};
use crate::cpu::veil::Veil;
use crate::layout::Mapping;
use crate::tensor::{Engine, EngineMut, Float, Number, Tensor};

/// A static shape of up to this many elements is looped over in line, with no plan at all.
const MOST_INLINED: usize = 64;

const fn may_be_inlined<L: Mapping>() -> bool {
    matches!(L::SHAPE.size(), Some(..=MOST_INLINED))
}

type Outcome = Result<(), OperationError>;

/// Broadcasts `inputs` to the sink's shape, and runs `work`, or else `each` if that is given.
///
/// # Safety
/// `work` is for these element types. It and `each` initialise the output, and read it only if the
/// sink is `updating`.
#[inline(always)]
unsafe fn run<U: CopyElement, L: Mapping, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, L>,
    inputs: I,
    work: Work<'_>,
    each: Option<impl Fn(&mut MaybeUninit<U>, I::Values)>,
) -> Outcome {
    let (layout, size) = (sink.layout, sink.layout.size());
    let are_alike = inputs.are_like(layout);
    let are_row_major = layout.is_row_major() && inputs.are_row_major();
    let (mut origins, mut sizes) = inputs.origins();
    (origins[OUTPUT], sizes[OUTPUT]) = (sink.origin.cast(), size_of::<U>());

    if const { may_be_inlined::<L>() }
        && let Some(each) = each.filter(|_| are_alike)
    {
        for index in 0..size {
            // SAFETY: `index` is below the common size, so it is an offset of each row-major
            // operand, and a flat index of any.
            unsafe {
                let (offset, values) = match are_row_major {
                    true => (index as isize, Values::read::<false>(&origins[INPUT..], index)),
                    false => (layout.offset_of_sum(layout.sum_at_index(index)), inputs.at(index)),
                };
                each(&mut *sink.origin.offset(offset).cast(), values);
            }
        }
    } else if are_row_major
        && let Some(rows) =
            inputs.trailing_sizes(layout).and_then(|all| Consecutive::new(all, sizes))
    {
        // SAFETY: each operand is so many consecutive elements, and the borrows keep them apart.
        unsafe { rows.run(origins, work) }
    } else {
        // SAFETY: the sink and the borrowed inputs have the elements that `work` is for.
        let planned =
            |operands: &[&Operand]| unsafe { planned(operation, operands, sink.access, work) };
        inputs.with_operands(&sink.operand(), planned)?;
    }
    sink.is_written = true;
    Ok(())
}

/// # Safety
/// As [`elementwise::run`], except that the shapes are checked here.
unsafe fn planned(
    operation: &'static str,
    operands: &[&Operand],
    access: Access,
    work: Work<'_>,
) -> Outcome {
    for input in &operands[INPUT..] {
        check_stretch(operation, &input.shape, &operands[OUTPUT].shape)?;
    }
    // SAFETY: the caller's promise, and the check.
    unsafe { elementwise::run(operands, access, work) };
    Ok(())
}

#[inline(always)]
pub fn copy<T: CopyElement>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    source: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    let each = |place: &mut MaybeUninit<T>, (value,)| _ = place.write(value);
    // SAFETY: the types are equal.
    unsafe { run(operation, sink, (source,), Work::Copy, Some(each)) }
}

#[inline(always)]
pub fn cast<T: Number, U: Number>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    source: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    let each = |place: &mut MaybeUninit<U>, (value,): (T,)| _ = place.write(value.cast());
    let work =
        if T::KIND == U::KIND { Work::Copy } else { Work::Compute(&Cast::<T, U>(PhantomData)) };
    // SAFETY: equal kinds are equal types.
    unsafe { run(operation, sink, (source,), work, Some(each)) }
}

#[inline(always)]
pub fn map<U: CopyElement, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    inputs: I,
    function: impl Fn(I::Values) -> U + Sync,
) -> Outcome {
    // SAFETY: `Assign` only writes.
    unsafe { apply(operation, sink, inputs, Assign(function)) }
}

#[inline(always)]
pub fn update<U: CopyElement, L: Mapping, I: Inputs>(
    operation: &'static str,
    target: &mut Tensor<impl EngineMut<Element = U>, L>,
    inputs: I,
    function: impl Fn(U, I::Values) -> U + Sync,
) -> Outcome {
    let veil = if const { may_be_inlined::<L>() } { Veil::NONE } else { Veil::new() };
    let function = veiling(veil, function);
    // SAFETY: the sink is `updating`.
    unsafe { apply(operation, &mut Sink::updating(target), inputs, Modify(function)) }
}

/// `function`, which may well give back the old value. Its type does not depend on a layout.
#[inline(always)]
fn veiling<U: CopyElement, V>(
    veil: Veil,
    function: impl Fn(U, V) -> U + Sync,
) -> impl Fn(U, V) -> U + Sync {
    #[inline(always)]
    move |old, values| function(veil.over(old), values)
}

/// # Safety
/// `each` reads the output only if the sink is `updating`.
#[inline(always)]
unsafe fn apply<U: CopyElement, I: Inputs>(
    operation: &'static str,
    sink: &mut Sink<'_, U, impl Mapping>,
    inputs: I,
    each: impl Each<U, I::Values>,
) -> Outcome {
    let kernel = Apply::new(each);
    // SAFETY: the caller's promise, and the kernel is for these types.
    unsafe {
        let each =
            |place: &mut MaybeUninit<U>, values| _ = place.write(kernel.each.at(*place, values));
        run(operation, sink, inputs, Work::Compute(&kernel), Some(each))
    }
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
    let kernel = Apply::new(Assign(formula));
    let each = |place: &mut MaybeUninit<T>, values: I::Values| {
        place.write(kernel.each.0(values.widen()).cast());
    };
    // SAFETY: the kernel is for the working type, and only writes.
    unsafe { widened(operation, sink, inputs, &kernel, Some(each)) }
}

/// As [`update`], computing in the working type.
#[inline(always)]
pub fn update_arithmetic<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    target: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    inputs: I,
    formula: impl Fn(T::Working, Working<T, I>) -> T::Working + Sync,
) -> Outcome {
    let kernel = Apply::new(Modify(formula));
    // SAFETY: the kernel is for the working type, and the sink is `updating`.
    unsafe {
        let each = |place: &mut MaybeUninit<T>, values: I::Values| {
            place.write(kernel.each.0(place.assume_init().cast(), values.widen()).cast());
        };
        widened(operation, &mut Sink::updating(target), inputs, &kernel, Some(each))
    }
}

#[inline(always)]
pub fn exponentials<T: Float>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    input: &Tensor<impl Engine<Element = T>, impl Mapping>,
) -> Outcome {
    // A loop in line would round differently, as it has no fused multiply-add.
    let each = None::<fn(&mut MaybeUninit<T>, (T,))>;
    // SAFETY: the kernel is for the working type, and only writes.
    unsafe { widened(operation, sink, (input,), &Exponentials::<T::Working>(PhantomData), each) }
}

/// # Safety
/// As [`run`], with `kernel` for the working type of `T`.
#[inline(always)]
unsafe fn widened<T: Number, I: Inputs<Values: Numbers<T>>>(
    operation: &'static str,
    sink: &mut Sink<'_, T, impl Mapping>,
    inputs: I,
    kernel: Kernel<'_>,
    each: Option<impl Fn(&mut MaybeUninit<T>, I::Values)>,
) -> Outcome {
    let first = if sink.access == Access::Update { OUTPUT } else { INPUT };
    let adaptor = Widened { kernel, read: first..INPUT + I::COUNT, element: PhantomData::<T> };
    let kernel =
        if const { size_of::<T>() == size_of::<T::Working>() } { kernel } else { &adaptor };
    // SAFETY: a working type of the same size is `T` itself; otherwise every operand is converted.
    unsafe { run(operation, sink, inputs, Work::Compute(kernel), each) }
}
