//! An instruction, or a buffer, in one line.

use std::prelude::rust_2024::*;
use std::{format, vec};

use half::{bf16, f16};

use crate::isa::{
    BufferSpec, Dims, ElementType, Endpoint, Init, Instruction, Memory, Quantize, Region, Step,
    Term, VectorOp, VectorWork,
};
use crate::npu::memory::{self, Buffer, Memories};
use crate::npu::work::Work;

pub(crate) fn buffer(Buffer { spec, format, bytes, .. }: &Buffer) -> String {
    let BufferSpec { memory, element, batches, rows, columns, view_of, .. } = *spec;
    let (name, shape) = (memory::name(spec), Dims { batches, rows, columns });
    let (place, kind) = (
        if memory == Memory::Global { "workspace".into() } else { memory.to_string() },
        view_of.map_or("", |_| "view as "),
    );
    format!(
        "{name}: {place} {:#x}..{:#x}, {kind}{shape} {element} {format}",
        bytes.start, bytes.end
    )
}

/// An instruction's text. It has no addresses in global memory, which differ between the turns of a loop.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    /// With the values of a vector operation's scalars.
    pub exact: String,
    /// Without them, as they may differ too.
    pub general: String,
}

impl Summary {
    pub(crate) fn of(work: &Work<'_>, memories: &Memories, built: &[String]) -> Self {
        Self {
            exact: instruction(work, memories, built, value),
            general: instruction(work, memories, built, |_, _| "scalar".into()),
        }
    }
}

type ScalarText = fn(ElementType, u32) -> String;

fn value(element: ElementType, bits: u32) -> String {
    match element {
        ElementType::F32 => format!("{:?}", f32::from_bits(bits)),
        ElementType::F16 => format!("{:?}", f16::from_bits(bits as u16)),
        ElementType::Bf16 => format!("{:?}", bf16::from_bits(bits as u16)),
        ElementType::I8 => (bits as i8).to_string(),
        ElementType::I16 => (bits as i16).to_string(),
        ElementType::I32 => (bits as i32).to_string(),
        ElementType::U8 | ElementType::U16 | ElementType::U32 => bits.to_string(),
        _ => format!("{bits:#x}"),
    }
}

fn instruction(
    work: &Work<'_>,
    memories: &Memories,
    built: &[String],
    scalar: ScalarText,
) -> String {
    let region = |region: &Region| {
        let (spec, [batch, row, column]) = (&memories[region.buffer].spec, region.origin);
        let origin = match region.origin {
            [0, 0, 0] => String::new(),
            [0, ..] => format!("({row}, {column})"),
            _ => format!("({batch}, {row}, {column})"),
        };
        let place = if spec.memory == Memory::Global { "workspace " } else { "" };
        format!("{place}{}{origin}", memory::name(spec))
    };
    let end = |end: &Endpoint<'_>| match (end, &work.global) {
        (Endpoint::Local(local), _) => region(local),
        (Endpoint::Global(view), global) => match global
            .as_ref()
            .and_then(|global| global.placement.strides())
        {
            Some([.., across]) if view.extent()[1] == 1 => {
                format!("GM({}, stride {across})", view.element)
            }
            Some([_, down, across]) => format!("GM({}, strides {down}, {across})", view.element),
            None => format!("GM({}, in blocks)", view.element),
        },
    };
    let becomes = if work.instruction.global().is_some_and(|view| view.adds) { "+=" } else { "=" };
    let (text, extent) = match work.instruction {
        Instruction::Copy { source, target, padding, transposes, .. } => {
            let padding = padding.map_or(String::new(), |padding| {
                format!(", padded by {} and {}", padding.left, padding.right)
            });
            (
                format!(
                    "{} {becomes} {}{}{padding}",
                    end(target),
                    end(source),
                    if *transposes { "ᵀ" } else { "" }
                ),
                target.extent(),
            )
        }
        Instruction::Img2Col { source, target, .. } => {
            (format!("{} = img2col({})", region(target), region(source)), target.extent)
        }
        Instruction::Mma { product, init, target, .. } => {
            let term = product.map_or("0".into(), |product| {
                let factors: Vec<String> =
                    product.regions().map(|factor| region(&factor)).collect();
                format!("{}, depth {}", factors.join(" · "), product.lhs.extent[2])
            });
            let start = match init {
                Init::Zero => "=".into(),
                Init::Accumulate => "+=".into(),
                Init::Bias(bias) => format!("= {} +", region(bias)),
            };
            (format!("{} {start} {term}", region(target)), target.extent)
        }
        Instruction::Fixpipe { source, target, relu, quantize } => {
            let sums = if *relu { format!("relu({})", region(source)) } else { region(source) };
            let value = match quantize {
                Quantize::None => sums,
                Quantize::Scalar(_) => format!("quantize({sums}, scalar)"),
                Quantize::PerColumn(words) => format!("quantize({sums}, {})", region(words)),
            };
            (format!("{} {becomes} {value}", end(target)), source.extent)
        }
        Instruction::Vector { work, target } => (
            format!("{} = {}", region(target), formula(work, &region, scalar)),
            [1, work.extent[0], work.extent[1]],
        ),
        Instruction::ScalarRead { source, .. } => {
            (memory::name(&memories[source.buffer].spec), source.extent)
        }
        Instruction::ScalarWrite { target, .. } => {
            (format!("{} = scalar", memory::name(&memories[target.buffer].spec)), target.extent)
        }
        Instruction::Sync(_) | Instruction::Release(_) | Instruction::Free(_) => {
            unreachable!("it is no work")
        }
    };
    let built =
        if built.is_empty() { String::new() } else { format!("; builds {}", built.join(", ")) };
    format!("{text}, {}{built}", Dims::from(extent))
}

fn formula(
    work: &VectorWork<'_>,
    region: &dyn Fn(&Region) -> String,
    scalar: ScalarText,
) -> String {
    let mut inputs = work.inputs.iter().map(|input| match input {
        Term::Region(tile) => region(tile),
        &Term::Scalar(element, bits) => scalar(element, bits),
    });
    let mut steps = vec![Step::Input; work.inputs.len()];
    match work.op {
        VectorOp::Fused(fused) => steps = fused.steps(),
        op => steps.push(Step::Apply(op, work.inputs.len())),
    }
    let mut stack = Vec::new();
    for step in steps {
        match step {
            Step::Input => stack.extend(inputs.next()),
            Step::Apply(VectorOp::Repeat, _) => {}
            Step::Apply(op, arity) => {
                let name = match op {
                    VectorOp::Cast { rounding, .. } => format!("cast {rounding:?}"),
                    VectorOp::Compare(comparison) => format!("{comparison:?}"),
                    VectorOp::CrossLane(op) => format!("{op:?}"),
                    VectorOp::Ramp { .. } => "Ramp".into(),
                    _ => format!("{op:?}"),
                };
                let arguments = stack.split_off(stack.len() - arity).join(", ");
                stack.push(format!("{name}({arguments})"));
            }
        }
    }
    match work.reduction {
        Some((along, reduction)) => format!("{reduction:?}Of{along:?}({})", stack.concat()),
        None => stack.concat(),
    }
}
