//! What the vector unit takes for an instruction: its cycles, and any sequence and scratch memory that it is built from.

use std::prelude::rust_2024::*;

use super::Pricing;
use super::banks::{BLOCK, BLOCKS_PER_STEP};
use crate::isa::{Instruction, Region, VectorOp};
use crate::npu::expansion::Expansion;
use crate::npu::memory::Memories;
use crate::npu::work::Work;
use crate::npu::{Checked, Chip};

/// How a chip runs an instruction of the vector pipe.
#[derive(Debug, Default)]
pub(crate) struct VectorPlan {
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
    pub(crate) fn of(work: &Work<'_>, memories: &Memories, chip: &Chip) -> Checked<Self> {
        let (pricing, mut plan) = (Pricing { work, memories, chip }, Self::default());
        let target = work.write.expect("the vector pipe writes to UB");
        let expansion = match work.instruction {
            Instruction::Vector { work, .. } => Expansion::of(work, &target),
            _ => None,
        };
        if let Some(expansion) = expansion {
            (plan.cycles, plan.operations) =
                (pricing.expression(&expansion), expansion.steps.len() as u64);
            plan.scratch_bytes =
                if chip.overlaps_vector_operations { expansion.scratch_bytes } else { 0 };
        } else {
            (plan.cycles, plan.operations) =
                (pricing.vector(&target, &mut plan.conflict_cycles), 1);
        }
        Ok(plan)
    }
}

impl Pricing<'_> {
    /// Operands advance in step, so the bank conflicts of the first step stand for those of all.
    fn vector(&self, target: &Region, conflicts: &mut u64) -> f64 {
        let operands = || self.work.reads.iter().chain([target]);
        let steps = operands()
            .map(|region| self.blocks(region).0)
            .fold(0, usize::max)
            .div_ceil(BLOCKS_PER_STEP);
        let first_step = |region| self.blocks(region).1.take(BLOCKS_PER_STEP);
        // A repeated input or a reduced result stays in a register, so only the largest operands stream.
        let size = |region: &Region| region.extent[1] * region.extent[2];
        let largest = operands().map(size).max();
        let streams = |region: &&Region| Some(size(region)) == largest;
        let reads: Vec<usize> =
            self.work.reads.iter().filter(streams).flat_map(first_step).collect();
        let writes: Vec<usize> =
            Some(target).filter(streams).into_iter().flat_map(first_step).collect();
        let cycles = steps * self.chip.banks.cycles(&reads, &writes);
        *conflicts += (cycles - steps) as u64;
        match self.work.instruction {
            Instruction::Vector { work, .. } => {
                self.arithmetic(work.op, work.extent).max(cycles as f64)
            }
            _ => self.moving(steps * BLOCKS_PER_STEP * BLOCK).max(cycles as f64),
        }
    }

    /// The least cycles of an operation that is bound by its arithmetic.
    fn arithmetic(&self, op: VectorOp, [rows, columns]: [usize; 2]) -> f64 {
        use VectorOp::{Div, Exp, ExpDiff, Ln, Sqrt};
        if matches!(op, Exp | Ln | Sqrt | Div | ExpDiff) {
            (rows * columns) as f64 / self.chip.slow_vector_rate
        } else {
            0.0
        }
    }

    /// Intermediate results have no addresses, and so no bank conflicts. Where vector operations overlap, each must
    /// wait for the one before.
    fn expression(&self, Expansion { steps, .. }: &Expansion) -> f64 {
        let waits = if self.chip.overlaps_vector_operations { steps.len() - 1 } else { 0 };
        let cycles = steps.iter().map(|&(op, extent)| {
            let steps = (Expansion::bytes(extent) / BLOCK).div_ceil(BLOCKS_PER_STEP);
            self.arithmetic(op, extent).max(steps as f64)
        });
        cycles.sum::<f64>() + waits as f64 * self.chip.latencies.vector
    }

    /// How many 32-byte blocks a region of UB has, and the numbers of those of its first matrix, line by line.
    fn blocks(&self, region: &Region) -> (usize, impl Iterator<Item = usize>) {
        let buffer = &self.memories[region.buffer];
        let (geometry, start) = (buffer.geometry, buffer.bytes.start);
        let window = geometry.window(region);
        let per_line = window.lanes.len().div_ceil(geometry.lane_unit);
        let count = window.lines.len() * per_line;
        let block = move |index: usize| {
            let line = window.lines.start + index / per_line;
            let lane = window.lanes.start + index % per_line * geometry.lane_unit;
            (start + geometry.offset(window.batches.start, line, lane) * geometry.bits / 8) / BLOCK
        };
        (region.extent[0] * count, (0..count).map(block))
    }
}
