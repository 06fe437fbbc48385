//! The first NaN or infinity that an instruction makes out of finite inputs.

use std::prelude::rust_2024::*;
use std::vec;

use crate::compute::formula::Along;
use crate::exec::{self, Buffers, Workspace};
use crate::isa::{
    BufferId, BufferSpec, CrossLane, ElementType, Endpoint, FormatId, GlobalView, Init,
    Instruction, Memory, PipeId, Region, Term, Unit, VectorOp,
};
use crate::npu::memory::Memories;
use crate::npu::work::Work;
use crate::npu::{Checked, FaultKind, Position};

/// The elements of an input that element `(i, j)` of a result comes from.
#[derive(Clone, Copy)]
enum Reach {
    Element,
    Row,
    /// Row `i`, up to column `j`.
    RowSoFar,
    Column,
}

/// Which elements of an operand are NaN or infinite.
struct Flaws {
    extent: [usize; 3],
    bits: Vec<u32>,
    element: ElementType,
}

/// The inputs of an instruction, before it runs.
pub(crate) struct Inputs(Vec<(Flaws, Reach)>);

/// Nothing for a finite number, and otherwise whether it is NaN.
fn flaw(element: ElementType, bits: u32) -> Option<bool> {
    let (exponent, mantissa) = match element {
        ElementType::F32 => (0x7f80_0000, 0x7f_ffff),
        ElementType::F16 => (0x7c00, 0x3ff),
        ElementType::Bf16 => (0x7f80, 0x7f),
        ElementType::Fp8E5M2 => (0x7c, 0x3),
        ElementType::Fp8E4M3 => (0x7f, 0x7f),
        ElementType::ScaleE8M0 => (0xff, 0xff),
        _ => return None,
    };
    (bits & exponent == exponent).then_some(bits & mantissa != 0)
}

impl Flaws {
    fn of_region(region: &Region, data: &mut Buffers<'_>) -> Self {
        let (count, size) = (region.extent.iter().product(), region.element.info().size());
        let mut words = vec![0_u64; count];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..count * size];
        data.peek(region, bytes);
        let bits = bytes
            .chunks(size)
            .map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte)));
        Self { extent: region.extent, bits: bits.collect(), element: region.element }
    }

    fn of_view(view: &GlobalView<'_>) -> Self {
        let (mut data, extent @ [batches, rows, columns], element) =
            (Buffers::default(), view.extent(), view.element);
        let (unit, memory, format) = (Unit::Vector0, Memory::Ub, FormatId::Nd);
        let spec = BufferSpec {
            name: "",
            slot: None,
            consumer: None,
            view_of: None,
            unit,
            memory,
            format,
            element,
            batches,
            rows,
            columns,
        };
        data.allocate(BufferId(0), &spec);
        let all = Region { buffer: BufferId(0), element, origin: [0; 3], extent };
        let load = Instruction::copy(PipeId::Load, Endpoint::Global(view), Endpoint::Local(all));
        exec::execute(&load, &mut data, &mut Workspace::default());
        Self::of_region(&all, &mut data)
    }

    /// A side of 1 repeats.
    fn at(&self, at: [usize; 3]) -> Option<bool> {
        let index = (0..3)
            .fold(0, |index, axis| index * self.extent[axis] + at[axis].min(self.extent[axis] - 1));
        flaw(self.element, self.bits[index])
    }

    fn reaches(&self, reach: Reach, [batch, row, column]: [usize; 3]) -> bool {
        let [_, rows, columns] = self.extent;
        match reach {
            Reach::Element => self.at([batch, row, column]).is_some(),
            Reach::Row => (0..columns).any(|column| self.at([batch, row, column]).is_some()),
            Reach::RowSoFar => (0..=column).any(|column| self.at([batch, row, column]).is_some()),
            Reach::Column => (0..rows).any(|row| self.at([batch, row, column]).is_some()),
        }
    }
}

impl Inputs {
    /// Nothing, for an instruction that only moves values.
    pub(crate) fn of(work: &Work<'_>, data: &mut Buffers<'_>) -> Option<Self> {
        let mut of = |region: &Region, reach| (Flaws::of_region(region, data), reach);
        let mut inputs = match *work.instruction {
            Instruction::Vector { work, .. } => {
                let reach = match (work.op, work.reduction) {
                    (VectorOp::CrossLane(CrossLane::Transpose), _) => return None,
                    (VectorOp::CrossLane(CrossLane::Cumsum), _) => Reach::RowSoFar,
                    (VectorOp::CrossLane(_), _) | (_, Some((Along::Rows, _))) => Reach::Row,
                    (_, Some((Along::Columns, _))) => Reach::Column,
                    (_, None) => Reach::Element,
                };
                let input = |term: &Term| match *term {
                    Term::Region(region) => of(&region, reach),
                    Term::Scalar(element, bits) => {
                        (Flaws { extent: [1; 3], bits: vec![bits], element }, reach)
                    }
                };
                work.inputs.iter().map(input).collect()
            }
            Instruction::Mma { product: Some(product), init, target, .. } => {
                let start = match init {
                    Init::Zero => None,
                    Init::Accumulate => Some((target, Reach::Element)),
                    Init::Bias(bias) => Some((bias, Reach::Element)),
                };
                let factors =
                    product.regions().zip([Reach::Row, Reach::Column].into_iter().cycle());
                factors.chain(start).map(|(region, reach)| of(&region, reach)).collect()
            }
            Instruction::Fixpipe { source, .. } => vec![of(&source, Reach::Element)],
            Instruction::Copy {
                source: Endpoint::Local(source),
                target: Endpoint::Global(view),
                ..
            } if view.adds => {
                vec![of(&source, Reach::Element)]
            }
            _ => return None,
        };
        inputs.extend(
            work.instruction
                .global()
                .filter(|view| view.adds)
                .map(|view| (Flaws::of_view(view), Reach::Element)),
        );
        inputs.retain(|(flaws, _): &(Flaws, _)| {
            flaws.bits.iter().any(|&bits| flaw(flaws.element, bits).is_some())
        });
        Some(Self(inputs))
    }

    /// Looks at the result, once the instruction has run.
    pub(crate) fn check(
        &self,
        work: &Work<'_>,
        memories: &Memories,
        data: &mut Buffers<'_>,
    ) -> Checked {
        let result = match (&work.write, work.instruction.global()) {
            (Some(region), _) => Flaws::of_region(region, data),
            (None, Some(view)) => Flaws::of_view(view),
            (None, None) => return Ok(()),
        };
        let [batches, rows, columns] = result.extent;
        for (index, &bits) in result.bits.iter().enumerate() {
            let Some(is_nan) = flaw(result.element, bits) else { continue };
            let at @ [batch, row, column] =
                [index / columns / rows, index / columns % rows, index % columns];
            if self.0.iter().any(|(input, reach)| input.reaches(*reach, at)) {
                continue;
            }
            let position = match work.write {
                Some(Region { buffer, origin, .. }) => {
                    memories[buffer].position([0, 1, 2].map(|axis| origin[axis] + at[axis]))
                }
                None => Position {
                    buffer: None,
                    memory: Memory::Global,
                    batch: (batches > 1).then_some(batch),
                    row,
                    column,
                },
            };
            return Err(FaultKind::NotFinite { operation: work.operation, position, is_nan }.into());
        }
        Ok(())
    }
}
