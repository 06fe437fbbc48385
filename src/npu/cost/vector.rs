//! What the vector unit takes for an instruction: its cycles, and any sequence and scratch memory that it is built from.

use std::prelude::rust_2024::*;
use std::{format, vec};

use smallvec::SmallVec;

use super::Pricing;
use super::banks::{BLOCK, BLOCKS_PER_STEP};
use crate::isa::{ElementType, Endpoint, Instruction, PipeId, Region, VectorOp};
use crate::npu::check::rules::unsupported;
use crate::npu::expansion::Expansion;
use crate::npu::memory::Memories;
use crate::npu::work::Work;
use crate::npu::{Checked, Chip};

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
        type Blocks = SmallVec<[usize; 3 * BLOCKS_PER_STEP]>;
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
        let reads: Blocks = self.work.reads.iter().filter(streams).flat_map(first_step).collect();
        let writes: Blocks =
            Some(target).filter(streams).into_iter().flat_map(first_step).collect();
        let cycles = steps * self.chip.banks.cycles(&reads, &writes);
        (steps, cycles)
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
