//! The operations of the vector unit. Floats compute in `f32` and round once; integers wrap.

use super::cast::{cast_between, ramp, saturate_halves};
use super::transfer::repeated;
use super::{Buffers, Storage, Workspace, copy_any, lanes};
use crate::compute::formula::operations::*;
use crate::compute::formula::{self, Along, Apply, Kernel, Leaf, MOST_INPUTS, Strips, kernel};
use crate::compute::mat::{AnyMut, AnyRef};
use crate::compute::reduce::Fold;
use crate::isa::{
    Comparison, CrossLane, ElementType, Fused, GlobalView, Reduction, Region, Term, VectorOp,
    VectorWork,
};

type Unary<Op, A = Leaf> = Apply<Op, (A,)>;
type Binary<Op, A = Leaf> = Apply<Op, (A, Leaf)>;
type Ternary<Op> = Apply<Op, (Leaf, Leaf, Leaf)>;

/// How a chip's arithmetic differs from IEEE's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modes {
    /// Whether `exp`, `ln`, `sqrt` and division take subnormal inputs and results for zero.
    pub(crate) flushes_subnormals: bool,
    /// Whether 16-bit float results and the fixpipe's e4m3 saturate. With nothing, only e4m3 does.
    pub(crate) saturates: Option<bool>,
}

pub(crate) fn execute(
    work: &VectorWork<'_>,
    target: &Region,
    buffers: &mut Buffers<'_>,
    workspace: &mut Workspace,
) {
    let in_place = work.reduction.is_none()
        && !matches!(work.op, VectorOp::Repeat | VectorOp::Cast { .. } | VectorOp::CrossLane(_));
    buffers.update(target, work.regions(), in_place, |sources, mut to| {
        run(work, |region| sources.find(region), to.reborrow(), workspace);
        if workspace.modes.saturates == Some(true) && rounds(work) {
            saturate_halves(to);
        }
    });
}

/// Runs `work` into a window with contiguous rows. `find` lends each input, or nothing for the target itself.
#[inline]
pub(crate) fn run<'s>(
    work: &VectorWork<'s>,
    find: impl Fn(&Region) -> Option<AnyRef<'s>>,
    to: AnyMut<'_>,
    workspace: &mut Workspace,
) {
    let (op, terms, extent) = (work.op, work.inputs, work.extent);
    if let VectorOp::CrossLane(op) = op {
        let inputs: [_; 3] = core::array::from_fn(|index| match terms.get(index)? {
            Term::Region(region) => find(region),
            Term::Scalar(element, bits) => Some(repeated(bits, element.info(), [1, 1])),
        });
        return lanes::run(op, terms[0].element(), &inputs, to, workspace);
    }
    let strips = &mut workspace.strips;
    if workspace.modes.flushes_subnormals {
        strips.flush_below = least_normal(work);
    }
    let mut inputs = [None; MOST_INPUTS];
    for (input, term) in inputs.iter_mut().zip(terms) {
        *input = match term {
            Term::Region(region) => find(region).map(|input| input.broadcast(extent)),
            Term::Scalar(element, bits) => Some(repeated(bits, element.info(), extent)),
        };
    }
    let inputs = &mut inputs[..terms.len()];
    if let (
        Some((Along::Rows, Reduction::Sum)),
        VectorOp::Fused(&Fused { sums: Some(kernel), .. }),
    ) = (work.reduction, op)
    {
        return formula::sum_rows(kernel, inputs, extent, to, strips);
    }
    if let Some((along, reduction)) = work.reduction {
        let fold = match reduction {
            Reduction::Sum => Fold::Sum,
            Reduction::Min => Fold::Min,
            Reduction::Max => Fold::Max,
        };
        let kernel = if let VectorOp::Fused(fused) = op { Some(fused.kernel) } else { None };
        return formula::reduce(kernel, inputs, extent, (along, fold), to, strips);
    }
    match (op, &*inputs) {
        (VectorOp::Repeat, &[Some(from)]) => copy_any(from, to),
        (VectorOp::Cast { to: element, rounding, saturate }, &[Some(from)]) => {
            cast_between([terms[0].element(), element], from, to, (rounding, saturate), workspace);
        }
        (VectorOp::Ramp { start, row_step, column_step }, _) => {
            ramp(start, [row_step, column_step], to, &mut workspace.wide);
        }
        _ => {
            if let VectorOp::Compare(Comparison::Greater | Comparison::GreaterOrEqual) = op {
                inputs.swap(0, 1);
            }
            formula::evaluate(kernel_of(op, terms[0].element()), inputs, to, strips);
        }
    }
}

/// Whether `work` makes new numbers, and does not just pick among its inputs.
fn rounds(work: &VectorWork<'_>) -> bool {
    use CrossLane::{Cumsum, Dequantize};
    match work.op {
        VectorOp::Repeat => matches!(work.reduction, Some((_, Reduction::Sum))),
        VectorOp::CrossLane(op) => matches!(op, Cumsum | Dequantize { .. }),
        op => !matches!(op, VectorOp::Select | VectorOp::Min | VectorOp::Max),
    }
}

/// Of the type that a chip computes `work` in. It widens `f16` wherever one instruction will not do.
fn least_normal(work: &VectorWork<'_>) -> f32 {
    use VectorOp::{Div, Exp, Ln, Recip, Sqrt};
    match matches!(work.op, Exp | Ln | Sqrt | Div | Recip)
        && work.inputs[0].element() == ElementType::F16
    {
        true => half::f16::MIN_POSITIVE.to_f32(),
        false => f32::MIN_POSITIVE,
    }
}

/// Working memory for atomic adds.
#[derive(Debug, Default)]
pub(crate) struct Adder {
    totals: Storage,
    strips: Strips,
}

impl Adder {
    /// `total += added`, where the rows of `added` are contiguous.
    pub(crate) fn add(&mut self, element: ElementType, added: AnyRef<'_>, total: AnyMut<'_>) {
        let (add, inputs) = (kernel_of(VectorOp::Add, element), &mut [None, Some(added)]);
        if total.has_rows() {
            return formula::evaluate(add, inputs, total, &mut self.strips);
        }
        let mut dense = self.totals.matrix(element.info(), total.extent());
        copy_any(total.as_ref(), dense.reborrow());
        formula::evaluate(add, inputs, dense.reborrow(), &mut self.strips);
        copy_any(dense.as_ref(), total);
    }

    /// As [`add`](Self::add), to the part at `origin` of one of the matrices of `view`.
    pub(crate) fn add_at(
        &mut self,
        view: &GlobalView<'_>,
        batch: usize,
        origin: [usize; 2],
        added: AnyRef<'_>,
    ) {
        let ([outer, batches, ..], [.., top, left]) = (view.sizes, view.origin);
        let part = GlobalView {
            origin: [view.origin[0], view.origin[1], top + origin[0], left + origin[1]],
            sizes: [outer, batches, added.rows(), added.columns()],
            ..*view
        };
        part.write(batch, &mut |at, total| {
            self.add(view.element, added.slice(at, total.extent()), total)
        });
    }
}

/// The loop of an operation whose first input is an `element`. That of `Greater` takes its inputs the other way round.
#[inline]
fn kernel_of(op: VectorOp, element: ElementType) -> Kernel {
    match (op, element) {
        (VectorOp::Fused(fused), _) => fused.kernel,
        (VectorOp::Select, _) => kernel::<Ternary<Select>>,
        (_, ElementType::F32 | ElementType::F16 | ElementType::Bf16) => on_floats(op),
        (_, ElementType::U32) => on_integers::<u32>(op),
        _ => on_integers::<i32>(op),
    }
}

fn on_floats(op: VectorOp) -> Kernel {
    match op {
        VectorOp::Abs => kernel::<Unary<Abs>>,
        VectorOp::Exp => kernel::<Unary<Exp>>,
        VectorOp::Ln => kernel::<Unary<Ln>>,
        VectorOp::Sqrt => kernel::<Unary<Sqrt>>,
        VectorOp::Recip => kernel::<Unary<Recip>>,
        VectorOp::Rsqrt => kernel::<Unary<Rsqrt>>,
        VectorOp::Tanh => kernel::<Unary<Tanh>>,
        VectorOp::Erf => kernel::<Unary<Erf>>,
        VectorOp::Sigmoid => kernel::<Unary<Sigmoid>>,
        VectorOp::Sin => kernel::<Unary<Sin>>,
        VectorOp::Cos => kernel::<Unary<Cos>>,
        VectorOp::Add => kernel::<Binary<Add>>,
        VectorOp::Sub => kernel::<Binary<Sub>>,
        VectorOp::Mul => kernel::<Binary<Mul>>,
        VectorOp::Div => kernel::<Binary<Div>>,
        VectorOp::Min => kernel::<Binary<Min>>,
        VectorOp::Max => kernel::<Binary<Max>>,
        VectorOp::Prelu => kernel::<Binary<Prelu>>,
        VectorOp::AbsDiff => kernel::<Unary<Abs, Binary<Sub>>>,
        VectorOp::ExpDiff => kernel::<Unary<Exp, Binary<Sub>>>,
        VectorOp::MulAdd => kernel::<Ternary<MulAdd>>,
        VectorOp::Compare(Comparison::Equal) => kernel::<Binary<Equal>>,
        VectorOp::Compare(Comparison::NotEqual) => kernel::<Binary<NotEqual>>,
        VectorOp::Compare(Comparison::Less | Comparison::Greater) => kernel::<Binary<Less>>,
        VectorOp::Compare(_) => kernel::<Binary<LessOrEqual>>,
        _ => unreachable!("the typed interface has no {op:?} on floats"),
    }
}

fn on_integers<T: Integer>(op: VectorOp) -> Kernel {
    match op {
        VectorOp::Abs => kernel::<Unary<IntAbs<T>>>,
        VectorOp::Not => kernel::<Unary<Not>>,
        VectorOp::Add => kernel::<Binary<IntAdd>>,
        VectorOp::Sub => kernel::<Binary<IntSub>>,
        VectorOp::Mul => kernel::<Binary<IntMul>>,
        VectorOp::Div => kernel::<Binary<IntDiv<T>>>,
        VectorOp::Min => kernel::<Binary<IntMin<T>>>,
        VectorOp::Max => kernel::<Binary<IntMax<T>>>,
        VectorOp::And => kernel::<Binary<And>>,
        VectorOp::Or => kernel::<Binary<Or>>,
        VectorOp::Xor => kernel::<Binary<Xor>>,
        VectorOp::ShiftLeft => kernel::<Binary<ShiftLeft>>,
        VectorOp::ShiftRight => kernel::<Binary<ShiftRight<T>>>,
        VectorOp::Prelu => kernel::<Binary<IntPrelu<T>>>,
        VectorOp::AbsDiff => kernel::<Binary<IntAbsDiff<T>>>,
        VectorOp::MulAdd => kernel::<Binary<IntAdd, Binary<IntMul>>>,
        VectorOp::Compare(Comparison::Equal) => kernel::<Binary<IntEqual>>,
        VectorOp::Compare(Comparison::NotEqual) => kernel::<Binary<IntNotEqual>>,
        VectorOp::Compare(Comparison::Less | Comparison::Greater) => kernel::<Binary<IntLess<T>>>,
        VectorOp::Compare(_) => kernel::<Binary<IntLessOrEqual<T>>>,
        _ => unreachable!("the typed interface has no {op:?} on integers"),
    }
}
