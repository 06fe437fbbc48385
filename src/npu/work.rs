//! What an instruction reads and writes, in the one form that the checker, the cost model and the trace share.

use std::prelude::rust_2024::*;

use super::Operation;
use super::memory::{Footprint, Memories, Pattern, Placement};
use crate::isa::{Call, Endpoint, GlobalView, Init, Instruction, Product, Quantize, Region};
use crate::isa::{FormatId, Memory, PipeId, Unit};

/// What a write does to the padding beyond its extent. It never leaves a value there that a kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spill {
    None,
    /// Whole 32-byte blocks are written.
    Blocks,
    /// As `Blocks`. The other lines of the last fractals are not written, but count as stale.
    BlocksOfFractals,
    /// Whole fractals are written.
    Fractals,
}

/// The operand of an instruction that lies in global memory. None has two.
#[derive(Debug)]
pub(super) struct GlobalOperand<'a> {
    pub(super) view: &'a GlobalView<'a>,
    pub(super) placement: Placement,
    pub(super) footprint: Footprint,
    pub(super) pattern: Pattern,
}

/// An instruction that moves or computes data.
#[derive(Debug)]
pub(super) struct Work<'a> {
    pub(super) instruction: &'a Instruction<'a>,
    pub(super) operation: Operation,
    /// The on-chip inputs. That of a copy comes first.
    pub(super) reads: Vec<Region>,
    /// The target, unless it is the global operand.
    pub(super) write: Option<Region>,
    pub(super) spill: Spill,
    pub(super) global: Option<GlobalOperand<'a>>,
    /// The memories that a copy goes from and to.
    pub(super) route: Option<(Memory, Memory)>,
}

impl<'a> Work<'a> {
    /// The instruction is none of those that only order others or free buffers.
    pub(super) fn of(instruction: &'a Instruction<'a>, call: Call, memories: &Memories) -> Self {
        let mut reads = Vec::new();
        let (pipe, source, target) = match *instruction {
            Instruction::Copy { pipe, source, target, .. } => (pipe, Some(source), target),
            Instruction::Img2Col { source, target, .. } => {
                (PipeId::Feed, Some(Endpoint::Local(source)), Endpoint::Local(target))
            }
            Instruction::Fixpipe { source, target, quantize, .. } => {
                if let Quantize::PerColumn(words) = quantize {
                    reads.push(words);
                }
                (PipeId::Fix, Some(Endpoint::Local(source)), target)
            }
            Instruction::Mma { product, init, target, .. } => {
                reads.extend(product.iter().flat_map(Product::regions));
                match init {
                    Init::Zero => {}
                    Init::Accumulate => reads.push(target),
                    Init::Bias(bias) => reads.push(bias),
                }
                (PipeId::Cube, None, Endpoint::Local(target))
            }
            Instruction::Vector { work, target } => {
                reads.extend(work.regions());
                (PipeId::Vector, None, Endpoint::Local(target))
            }
            Instruction::ScalarWrite { target, .. } => {
                (PipeId::Scalar, None, Endpoint::Local(target))
            }
            Instruction::ScalarRead { source, .. } => {
                let (unit, pipe) = (memories[source.buffer].spec.unit, PipeId::Scalar);
                let operation = Operation { name: call.operation, unit, pipe, site: call.site };
                let (reads, spill) = (std::vec![source], Spill::None);
                return Self {
                    instruction,
                    operation,
                    reads,
                    write: None,
                    spill,
                    global: None,
                    route: None,
                };
            }
            Instruction::Sync(_) | Instruction::Release(_) | Instruction::Free(_) => {
                unreachable!("it moves no data")
            }
        };
        let memory = |operand| match operand {
            Endpoint::Local(region) => memories[region.buffer].spec.memory,
            Endpoint::Global(_) => Memory::Global,
        };
        let route = source.map(|source| (memory(source), memory(target)));
        let global = instruction.global().map(|view| {
            let placement = Placement::of(view);
            GlobalOperand {
                view,
                footprint: Footprint::of(&placement),
                pattern: placement.pattern(),
                placement,
            }
        });
        if let Some(Endpoint::Local(region)) = source {
            reads.insert(0, region);
        }
        let write = if let Endpoint::Local(region) = target { Some(region) } else { None };
        let format = write.map(|region| memories[region.buffer].spec.format);
        let pattern = global.as_ref().map(|global| global.pattern);
        let into_window = matches!(instruction, Instruction::Copy { into_window: true, .. });
        let spill = spill(pipe, memory(target), converts(format, pattern), into_window);
        let unit = match (pipe, write) {
            (PipeId::Feed | PipeId::Cube | PipeId::Fix, _) => Unit::Cube,
            (PipeId::Store, _) | (_, None) => memories[reads[0].buffer].spec.unit,
            (_, Some(target)) => memories[target.buffer].spec.unit,
        };
        let operation = Operation { name: call.operation, unit, pipe, site: call.site };
        Self { instruction, operation, reads, write, spill, global, route }
    }
}

/// Whether a copy from a global operand changes its storage order into one of fractals.
fn converts(format: Option<FormatId>, source: Option<Pattern>) -> bool {
    match (format, source) {
        (Some(FormatId::Nz), Some(source)) => source != Pattern::Nz,
        (Some(FormatId::Zn), Some(source)) => source != Pattern::Zn,
        (format, _) => format == Some(FormatId::Nc1hwc0),
    }
}

fn spill(pipe: PipeId, memory: Memory, converts: bool, into_window: bool) -> Spill {
    match pipe {
        PipeId::Vector | PipeId::Scalar => Spill::None,
        PipeId::Load if converts && into_window => Spill::Blocks,
        PipeId::Load if converts && memory == Memory::L1 => Spill::BlocksOfFractals,
        PipeId::Fix => Spill::Blocks,
        _ => Spill::Fractals,
    }
}
