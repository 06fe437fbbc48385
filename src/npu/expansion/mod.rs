//! The chip's own instructions that a vector instruction stands for.
//!
//! This file walks the instruction, or its expression. `operations` and `casts` find the cheapest way to do each step
//! with what the chip has.

mod casts;
mod operations;
mod recipes;
mod sequence;

use std::format;
use std::prelude::rust_2024::*;

use smallvec::SmallVec;

pub(super) use self::casts::signed_twin;
use self::operations::Shape;
pub(super) use self::sequence::Sequence;
use self::sequence::{BLOCK, Extent, Unit, bytes};
use super::{Chip, VectorInstruction};
use crate::compute::formula::Along;
use crate::isa::ElementType::{self, F16, F32, I8, I16, I32, U32};
use crate::isa::{
    Comparison, CrossLane, Fused, Reduction, Region, Rounding, Step, Term, VectorOp, VectorWork,
};

/// The instruction that is missing and cannot be built, in words.
type Built<T = ()> = Result<T, String>;

/// What a chip runs for one vector instruction.
#[derive(Debug)]
pub(super) struct Expansion<'c> {
    unit: Unit<'c>,
    pub(super) sequence: Sequence,
    /// What the chip lacks and builds from other instructions.
    pub(super) built: Vec<String>,
    /// The bytes of intermediate results that are yet to be used.
    live: usize,
}

/// An operand of a step.
#[derive(Clone, Copy)]
struct Value {
    element: ElementType,
    /// Nothing for a scalar.
    extent: Option<Extent>,
    /// The room that it takes, if it is an intermediate result.
    bytes: usize,
}

impl<'c> Expansion<'c> {
    pub(super) fn of(work: &VectorWork<'_>, target: &Region, chip: &'c Chip) -> Built<Self> {
        let mut this =
            Self { unit: Unit(chip), sequence: Sequence::default(), built: Vec::new(), live: 0 };
        match (work.op, work.reduction) {
            (VectorOp::Fused(fused), _) => this.expression(fused, work, target)?,
            (VectorOp::CrossLane(op), _) => this.cross_lane(op, work.inputs, target)?,
            (_, Some(reduction)) => {
                let input = this.input(&work.inputs[0])?;
                this.reduce(reduction, input, false)?;
            }
            (op, None) => {
                let mut operands = this.inputs(work.inputs)?;
                this.spread(&mut operands, work.extent);
                this.elementwise(op, &operands, work.extent, target.element)?;
            }
        }
        Ok(this)
    }

    fn run(&mut self, sequence: Sequence) {
        self.sequence = self.sequence.then(sequence.holding(self.live));
    }

    fn list(&mut self, what: String) {
        if !self.built.contains(&what) {
            self.built.push(what);
        }
    }

    /// An intermediate result, for which room is taken from now on.
    fn temporary(&mut self, element: ElementType, extent: Extent) -> Value {
        let bytes = self.unit.temporary(element, extent);
        self.live += bytes;
        Value { element, extent: Some(extent), bytes }
    }

    /// An operand starts on a block, so a column inside one is gathered first.
    fn input(&mut self, term: &Term) -> Built<Value> {
        match *term {
            Term::Scalar(element, _) => Ok(Value { element, extent: None, bytes: 0 }),
            Term::Region(region)
                if (region.origin[2] * region.element.bits()).is_multiple_of(8 * BLOCK) =>
            {
                Ok(Value { element: region.element, extent: Some(region.matrix()), bytes: 0 })
            }
            Term::Region(region) => {
                let column = self.temporary(region.element, region.matrix());
                self.instruction(VectorInstruction::Gather, U32, Shape::of(region.matrix(), 1))?;
                self.list("column inside a block".into());
                Ok(column)
            }
        }
    }

    fn inputs(&mut self, terms: &[Term]) -> Built<SmallVec<[Value; 3]>> {
        let mut values = SmallVec::new();
        terms.iter().try_for_each(|term| self.input(term).map(|value| values.push(value)))?;
        Ok(values)
    }

    /// Strides count blocks. So where operands are in UB, each element of a column must fill one before it can repeat.
    fn spread(&mut self, operands: &mut [Value], [_, columns]: Extent) {
        let is_needed = columns > 1 && self.unit.computes_in_ub();
        for operand in operands.iter_mut().filter(|_| is_needed) {
            let Some(column @ [_, 1]) = operand.extent else { continue };
            let blocks = self.temporary(operand.element, column);
            self.run(self.unit.pass(operand.element, column));
            self.list("column broadcast".into());
            self.live -= operand.bytes;
            *operand = blocks;
        }
    }

    fn instruction(
        &mut self,
        instruction: VectorInstruction,
        element: ElementType,
        shape: Shape,
    ) -> Built {
        let name = || format!("{instruction} of {element}");
        let sequence = self.unit.operation(instruction, element, &shape).ok_or_else(name)?;
        if !self.unit.0.has_vector_instruction(instruction, element) {
            self.list(name());
        }
        self.run(sequence);
        Ok(())
    }

    fn cast(
        &mut self,
        types @ [from, to]: [ElementType; 2],
        rules: (Rounding, bool),
        extent: Extent,
    ) -> Built {
        let name = || match rules.0 {
            Rounding::NearestEven => format!("cast from {from} to {to}"),
            rounding => format!("cast from {from} to {to} with `Rounding::{rounding:?}`"),
        };
        let sequence = self.unit.cast(types, rules, extent).ok_or_else(name)?;
        if sequence.operations > 1 {
            self.list(name());
        }
        self.run(sequence);
        Ok(())
    }

    fn convert(&mut self, from: ElementType, to: ElementType, extent: Extent) -> Built {
        self.cast([from, to], (Rounding::NearestEven, true), extent)
    }

    fn elementwise(
        &mut self,
        op: VectorOp,
        operands: &[Value],
        extent: Extent,
        result: ElementType,
    ) -> Built {
        use VectorInstruction as I;
        let last = operands.last();
        let element = last.map_or(result, |operand| operand.element);
        let by_scalar = last.is_some_and(|operand| operand.extent.is_none());
        let instruction = match op {
            VectorOp::Cast { to, rounding, saturate } => {
                return self.cast([element, to], (rounding, saturate), extent);
            }
            VectorOp::Repeat => None,
            VectorOp::Abs if signed_twin(element) != element => None,
            VectorOp::Ramp { .. } => Some(I::Ramp),
            VectorOp::Abs => Some(I::Abs),
            VectorOp::Exp => Some(I::Exp),
            VectorOp::Ln => Some(I::Ln),
            VectorOp::Sqrt => Some(I::Sqrt),
            VectorOp::Recip => Some(I::Recip),
            VectorOp::Rsqrt => Some(I::Rsqrt),
            VectorOp::Tanh => Some(I::Tanh),
            VectorOp::Erf => Some(I::Erf),
            VectorOp::Sigmoid => Some(I::Sigmoid),
            VectorOp::Sin => Some(I::Sin),
            VectorOp::Cos => Some(I::Cos),
            VectorOp::Not => Some(I::Not),
            VectorOp::Add => Some(I::Add),
            VectorOp::Sub => Some(I::Sub),
            VectorOp::Mul => Some(I::Mul),
            VectorOp::Div => Some(I::Div),
            VectorOp::Min => Some(I::Min),
            VectorOp::Max => Some(I::Max),
            VectorOp::And => Some(I::And),
            VectorOp::Or => Some(I::Or),
            VectorOp::Xor => Some(I::Xor),
            VectorOp::ShiftLeft | VectorOp::ShiftRight => {
                Some(if by_scalar { I::Shift } else { I::ShiftByTile })
            }
            VectorOp::Prelu => Some(if by_scalar { I::LeakyRelu } else { I::Prelu }),
            VectorOp::AbsDiff => Some(I::AbsDiff),
            VectorOp::ExpDiff => Some(I::ExpDiff),
            VectorOp::MulAdd => Some(I::MulAdd),
            VectorOp::Compare(Comparison::Equal | Comparison::NotEqual) => Some(I::Equal),
            VectorOp::Compare(_) => Some(I::Less),
            VectorOp::Select => Some(I::Select),
            VectorOp::Fused(_) | VectorOp::CrossLane(_) => unreachable!("{op:?} is no single step"),
        };
        let Some(instruction) = instruction else {
            self.run(self.unit.pass(element, extent));
            return Ok(());
        };
        let numbers = &operands[usize::from(instruction == I::Select)..];
        let tiles = numbers.iter().filter_map(|operand| operand.extent).collect();
        self.instruction(instruction, element, Shape { tiles, ..Shape::of(extent, 0) })
    }

    /// Gives the extent of the result. Down columns it is an element-wise operation.
    fn reduce(
        &mut self,
        (along, reduction): (Along, Reduction),
        input: Value,
        is_spare: bool,
    ) -> Built<Extent> {
        use VectorInstruction as I;
        let (element, extent @ [rows, columns]) = (input.element, input.extent.unwrap_or([1, 1]));
        let [of_rows, of_columns] = match reduction {
            Reduction::Sum => [I::ReduceSum, I::Add],
            Reduction::Min => [I::ReduceMin, I::Min],
            Reduction::Max => [I::ReduceMax, I::Max],
        };
        let (instruction, result) =
            if along == Along::Rows { (of_rows, [rows, 1]) } else { (of_columns, [1, columns]) };
        let shape = Shape { result, is_spare, ..Shape::of(extent, 1) };
        if reduction == Reduction::Sum && !element.is_integer() && element != F32 {
            // The chip's own sum would round to the narrow type at every step.
            let name = format!("sum of {element} in f32");
            self.run(
                self.unit
                    .promoted(instruction, [element, F32], &shape)
                    .ok_or_else(|| name.clone())?,
            );
            self.list(name);
        } else {
            self.instruction(instruction, element, shape)?;
        }
        Ok(result)
    }

    /// Each step is on `f32`. An intermediate result overwrites an operand that is one too, and has its extent.
    fn expression(&mut self, fused: &Fused, work: &VectorWork<'_>, target: &Region) -> Built {
        let (mut program, mut inputs) = (SmallVec::<[Step; 32]>::new(), work.inputs.iter());
        (fused.steps)(&mut |step| program.push(step));
        let (mut stack, narrows) = (SmallVec::<[Value; 8]>::new(), target.element != F32);
        for (index, &step) in program.iter().enumerate() {
            let is_kept = index + 1 < program.len() || work.reduction.is_some() || narrows;
            let (op, arity) = match step {
                Step::Apply(op, arity) => (op, arity),
                Step::Input => {
                    let input = self.input(inputs.next().expect("an input for each leaf"))?;
                    stack.push(input);
                    if input.element == F32 {
                        continue;
                    }
                    (VectorOp::Cast { to: F32, rounding: Rounding::NearestEven, saturate: true }, 1)
                }
            };
            let first = stack.len() - arity;
            let operands = &mut stack[first..];
            let side = |axis: usize| {
                operands.iter().filter_map(|value| Some(value.extent?[axis])).fold(1, usize::max)
            };
            let extent = [side(0), side(1)];
            self.spread(operands, extent);
            let spare = operands.iter_mut().find(|value| {
                value.bytes > 0 && value.element == F32 && value.extent == Some(extent)
            });
            let result = match spare {
                _ if !is_kept => Value { element: F32, extent: Some(extent), bytes: 0 },
                Some(spare) => Value { bytes: core::mem::take(&mut spare.bytes), ..*spare },
                None => self.temporary(F32, extent),
            };
            self.elementwise(op, operands, extent, F32)?;
            self.live -= stack.drain(first..).map(|value| value.bytes).sum::<usize>();
            stack.push(result);
        }
        let mut extent = work.extent;
        if let Some(reduction) = work.reduction {
            if narrows {
                self.temporary(F32, target.matrix());
            }
            extent = self.reduce(reduction, stack[0], stack[0].bytes > 0)?;
        }
        if narrows || self.sequence.operations == 0 {
            self.convert(F32, target.element, extent)?;
        }
        Ok(())
    }

    fn cross_lane(&mut self, op: CrossLane, terms: &[Term], target: &Region) -> Built {
        use VectorInstruction as I;
        let (element, source, result) = (terms[0].element(), terms[0].matrix(), target.matrix());
        let mut operands = self.inputs(terms)?;
        let over = |extent| Shape { result, ..Shape::of(extent, 1) };
        let is_target = |term: &Term| matches!(term, Term::Region(region) if region == target);
        let is_in_place = match op {
            CrossLane::Gather | CrossLane::Transpose => is_target(&terms[0]),
            CrossLane::Scatter => is_target(&terms[2]),
            _ => false,
        };
        if is_in_place {
            self.live += bytes(element, result);
            self.run(self.unit.pass(element, result));
            self.list("copy for an operation in place".into());
        }
        match op {
            CrossLane::Gather => self.instruction(
                I::Gather,
                element,
                Shape { tiles: [source][..].into(), ..over(result) },
            ),
            CrossLane::Scatter => {
                if !is_target(&terms[0]) {
                    self.run(self.unit.pass(element, result));
                }
                let extent = [result[0], terms[1].matrix()[1]];
                self.spread(&mut operands[2..], extent);
                self.instruction(
                    I::Scatter,
                    element,
                    Shape { tiles: [result, extent][..].into(), ..over(extent) },
                )
            }
            CrossLane::Transpose => self.instruction(I::Transpose, element, over(source)),
            CrossLane::Interleave => {
                self.spread(&mut operands, [result[0], result[1] / 2]);
                self.instruction(I::Interleave, element, over(result))
            }
            CrossLane::EvenColumns | CrossLane::OddColumns => {
                self.instruction(I::Deinterleave, element, over(source))
            }
            CrossLane::Argmax => self.instruction(I::Argmax, element, over(source)),
            CrossLane::TopIndices(_) => self.instruction(I::Sort, element, over(source)),
            // They lie between the indices in the sort's records.
            CrossLane::TopValues => {
                self.instruction(I::Deinterleave, I32, over([result[0], 2 * result[1]]))
            }
            CrossLane::Cumsum => self.instruction(I::Cumsum, element, over(source)),
            CrossLane::UnpackInt4 => self.int4(element, target.element, result, true),
            CrossLane::PackInt4 => self.int4(target.element, element, source, false),
            CrossLane::Dequantize { bits, group } => {
                let products = self.temporary(F32, result);
                match bits {
                    4 => self.int4(I8, F32, result, true)?,
                    _ => self.convert(I8, F32, result)?,
                }
                self.live = self.live.min(products.bytes);
                if element != F32 {
                    self.temporary(F32, source);
                    self.convert(element, F32, source)?;
                }
                // Each group is a row of its own, with its scale in a column.
                let groups = [result[0] * source[1], group.min(result[1])];
                self.spread(
                    &mut [Value { element: F32, extent: Some([groups[0], 1]), bytes: 0 }],
                    groups,
                );
                self.instruction(I::Mul, F32, Shape::of(groups, 2))?;
                if target.element == F32 {
                    Ok(())
                } else {
                    self.convert(F32, target.element, result)
                }
            }
        }
    }

    /// Between `packed` bytes and `extent` numbers of the type `wide`, by way of a type that the chip casts them to.
    fn int4(
        &mut self,
        packed: ElementType,
        wide: ElementType,
        extent: Extent,
        unpacks: bool,
    ) -> Built {
        let instruction = VectorInstruction::Int4;
        let has = |element: &ElementType| self.unit.0.has_vector_instruction(instruction, *element);
        let name = || format!("{instruction} of {wide}");
        let middle = [wide, F16, F32, I8, I16].into_iter().find(has).ok_or_else(name)?;
        if middle != wide {
            self.temporary(middle, extent);
            let [from, to] = if unpacks { [middle, wide] } else { [wide, middle] };
            self.convert(from, to, extent)?;
            self.list(name());
        }
        if packed != I8 {
            // Flipping the top bit of each half takes 8 from it.
            self.instruction(
                VectorInstruction::Xor,
                I16,
                Shape::of([extent[0], extent[1].div_ceil(4)], 1),
            )?;
            self.instruction(VectorInstruction::Add, middle, Shape::of(extent, 1))?;
            self.list(format!("unsigned {instruction}"));
        }
        self.instruction(instruction, middle, Shape::of(extent, 1))
    }
}
