//! What the vector unit takes for an instruction: its cycles, and any sequence and scratch memory that it is built from.

use std::prelude::rust_2024::*;
use std::{format, vec};

use smallvec::SmallVec;

use super::Pricing;
use super::banks::{BLOCK, BLOCKS_PER_STEP};
use crate::isa::{ElementType, Endpoint, Instruction, PipeId, Region, VectorOp};
use crate::npu::check::rules::unsupported;
use crate::npu::expansion::Expansion;
use crate::npu::memory::{Memories, Window};
use crate::npu::work::Work;
use crate::npu::{Checked, Chip};

/// The numbers of blocks of UB.
type Blocks = SmallVec<[usize; 4 * BLOCKS_PER_STEP]>;

/// How a chip runs an instruction of the vector pipe, or a copy that needs something it lacks.
#[derive(Debug, Default)]
pub(crate) struct VectorPlan {
    /// On the vector pipe.
    pub(crate) cycles: f64,
    /// Those of the cycles that are lost to bank conflicts.
    pub(crate) conflict_cycles: u64,
    /// How many of the chip's own instructions it is.
    pub(crate) operations: u64,
    /// The free UB that it needs while it runs.
    pub(crate) scratch_bytes: usize,
    /// What the chip lacks and builds from other instructions, for the profile to list.
    pub(crate) built: Vec<String>,
}

impl VectorPlan {
    /// Every instruction comes here. Those of other pipes mostly have no plan.
    pub(crate) fn of(work: &Work<'_>, memories: &Memories, chip: &Chip) -> Checked<Option<Self>> {
        let mut plan = Self { operations: 1, ..Self::default() };
        if work.operation.pipe != PipeId::Vector {
            return Ok(built_into_copy(work.instruction, chip)
                .map(|what| Self { built: vec![what], ..plan }));
        }
        let (pricing, target) =
            (Pricing { work, memories, chip }, work.write.expect("the vector pipe writes to UB"));
        let Instruction::Vector { work: vector, .. } = work.instruction else {
            let (steps, cycles) = pricing.streaming(&target);
            plan.cycles = pricing.moving(steps * BLOCKS_PER_STEP * BLOCK).max(cycles as f64);
            return Ok(Some(Self { conflict_cycles: (cycles - steps) as u64, ..plan }));
        };
        let Expansion { sequence, built, .. } = Expansion::of(vector, &target, chip)
            .map_err(|missing| unsupported(chip, missing, work.operation.site))?;
        // Intermediate results have no addresses, and so no bank conflicts.
        let (steps, streaming) = match vector.op {
            VectorOp::Fused(_) | VectorOp::CrossLane(_) => (0, 0),
            _ => pricing.streaming(&target),
        };
        let ideal = sequence.cycles.max(steps as f64);
        let cycles = ideal.max(streaming as f64);
        Ok(Some(Self {
            cycles: cycles + sequence.waits(chip),
            conflict_cycles: (cycles - ideal) as u64,
            operations: sequence.operations,
            scratch_bytes: sequence.scratch_bytes,
            built,
        }))
    }
}

/// What a copy that has passed the chip's rules relies on. Neither takes any time.
fn built_into_copy(instruction: &Instruction<'_>, chip: &Chip) -> Option<String> {
    match (instruction.global(), instruction) {
        (_, Instruction::Copy { source: Endpoint::Global(_), .. }) => None,
        (Some(view), _) if view.adds && !chip.has_atomic_add(view.element) => {
            Some(format!("atomic add of {}", view.element))
        }
        (_, Instruction::Fixpipe { target, .. })
            if target.element() == ElementType::Fp8E4M3
                && chip.instructions.saturates.is_none() =>
        {
            Some("switch to saturation for fp8 e4m3".into())
        }
        _ => None,
    }
}

impl Pricing<'_> {
    /// The steps in which the operands pass, and their cycles. Operands advance together, so the bank conflicts of the
    /// first step stand for those of all.
    fn streaming(&self, target: &Region) -> (usize, usize) {
        let operands = || self.work.reads.iter().chain([target]);
        // A repeated input or a reduced result stays in a register, so only the largest operands stream.
        let size = |region: &Region| region.extent[1] * region.extent[2];
        let largest = operands().map(size).max();
        let (mut first_step, mut reads, mut most) = (Blocks::new(), 0, 0);
        for region in operands() {
            reads = first_step.len();
            most = most.max(
                self.blocks(region, (Some(size(region)) == largest).then_some(&mut first_step)),
            );
        }
        let (steps, (reads, writes)) = (most.div_ceil(BLOCKS_PER_STEP), first_step.split_at(reads));
        (steps, steps * self.chip.banks.cycles(reads, writes))
    }

    /// How many 32-byte blocks a region of UB has. The numbers of those of its first step go to `first_step`.
    fn blocks(&self, region: &Region, first_step: Option<&mut Blocks>) -> usize {
        let buffer = &self.memories[region.buffer];
        let (geometry, start) = (&buffer.geometry, buffer.bytes.start);
        let Window { batches, lines, lanes } = geometry.window(region);
        let per_line = lanes.len().div_ceil(geometry.lane_unit);
        if let Some(blocks) = first_step {
            let block = |line, lane| {
                (start + geometry.offset(batches.start, line, lane) * geometry.bits / 8) / BLOCK
            };
            // In every format of UB, both steps are constant.
            let first = block(lines.start, lanes.start);
            let down = block(lines.start + 1, lanes.start) - first;
            let across = if per_line > 1 {
                block(lines.start, lanes.start + geometry.lane_unit) - first
            } else {
                0
            };
            let (mut line, mut index) = (0, 0);
            for _ in 0..BLOCKS_PER_STEP.min(lines.len() * per_line) {
                blocks.push(first + line * down + index * across);
                (line, index) =
                    if index + 1 < per_line { (line, index + 1) } else { (line + 1, 0) };
            }
        }
        batches.len() * lines.len() * per_line
    }
}
