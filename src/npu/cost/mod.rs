//! The cost model.
//!
//! An instruction holds its pipe for bytes over bandwidth, or for its steps. Its result follows after a fixed latency, which
//! the pipe's next instruction overlaps. Waits and barriers stall a pipe, and the three cores of a group overlap. A read by the kernel stalls all three, or
//! only its own if it is through `vector_cores()`. A launch takes its overhead plus the longest of
//! three times: its slowest core, its first touch of each byte at the rate of global memory, and all its traffic at the rate
//! of L2. A fused expression costs its operations and casts, without bank conflicts. On the 2201 each also waits for the one before,
//! and the intermediate results count toward UB. Written bytes count against global memory only as far as L2 has to evict them.
//!
//!
//! L2 is assumed to hold whatever is read again. The bank conflicts of an operation's first step stand for all its steps.

mod banks;
mod timeline;
mod traffic;
mod vector;

pub(super) use self::banks::Banks;
pub(super) use self::timeline::{Cost, Timeline};
pub(super) use self::traffic::Traffic;
pub(super) use self::vector::VectorPlan;
use super::Chip;
use super::memory::{BAND, Memories, Pattern};
use super::work::{GlobalOperand, Work};
use crate::isa::{BufferSpec, ElementType, FormatId, Instruction, Memory, PipeId, Region};

/// The bytes per cycle of an img2col whose horizontal stride is not 1.
const STRIDED_IMG2COL_RATE: f64 = 32.0;
/// The most elements per cycle that leave L0C.
const FIXPIPE_ELEMENT_RATE: f64 = 64.0;

/// Prices an instruction that has passed the chip's rules, and adds what it moves to `traffic`.
pub(super) fn charge(
    work: &Work<'_>,
    memories: &Memories,
    chip: &Chip,
    vector: Option<&VectorPlan>,
    traffic: &mut Traffic,
) -> Cost {
    let pricing = Pricing { work, memories, chip };
    let latencies = &chip.latencies;
    // The target, unless that is global.
    let local = work.write.unwrap_or_else(|| work.reads[0]);
    let (occupancy, latency) = match (&work.global, work.operation.pipe) {
        (Some(global), _) => (pricing.global_copy(global, &local, traffic), latencies.global_copy),
        (None, PipeId::Cube) => (pricing.mma(&local, traffic), latencies.cube),
        (None, PipeId::Vector) => (vector.map_or(0.0, |plan| plan.cycles), latencies.vector),
        (None, PipeId::Scalar) => {
            (local.extent.iter().product::<usize>() as f64, latencies.local_copy)
        }
        (None, _) => pricing.local_copy(&local, traffic),
    };
    if let Some(plan) = vector {
        traffic.bank_conflict_cycles += plan.conflict_cycles;
        plan.built.iter().for_each(|what| traffic.add_built(what));
    }
    if let Some(route) = work.route {
        let (element, extent) = match &work.global {
            Some(global) => (global.view.element, global.view.extent()),
            None => (local.element, local.extent),
        };
        traffic.add(route, (extent.iter().product::<usize>() * element.bits()).div_ceil(8));
    }
    Cost { occupancy, latency }
}

/// Each method gives the cycles for which the instruction holds its pipe.
struct Pricing<'a> {
    work: &'a Work<'a>,
    memories: &'a Memories,
    chip: &'a Chip,
}

impl Pricing<'_> {
    fn moving(&self, bytes: usize) -> f64 {
        let cycles = self.work.route.map_or(0.0, |route| bytes as f64 / self.chip.routes[&route]);
        match self.work.instruction {
            Instruction::Fixpipe { source, .. } => {
                cycles.max(source.extent.iter().product::<usize>() as f64 / FIXPIPE_ELEMENT_RATE)
            }
            Instruction::Img2Col { window, .. } if window.stride.1 != 1 => {
                cycles.max(bytes as f64 / STRIDED_IMG2COL_RATE)
            }
            _ => cycles,
        }
    }

    /// Also gives the latency.
    fn local_copy(&self, target: &Region, traffic: &mut Traffic) -> (f64, f64) {
        let (geometry, latencies) = (&self.memories[target.buffer].geometry, &self.chip.latencies);
        let window = geometry.whole_fractals(&geometry.window(target));
        let bytes =
            window.batches.len() * window.lines.len() * window.lanes.len() * geometry.bits / 8;
        match self.work.route {
            Some((Memory::Global, _) | (_, Memory::Global)) => {
                traffic.workspace_bytes += bytes as u64;
                (self.moving(bytes).max(self.chip.global.least_cycles), latencies.global_copy)
            }
            Some((_, Memory::BiasTable))
                if self.work.reads[0].element == ElementType::Bf16
                    && !self.chip.cube.widens_bf16_bias =>
            {
                // A vector core loads it, casts it and stores it, and then the cube core loads that.
                traffic.add_built("bf16 bias, cast on a vector core");
                (
                    self.moving(bytes),
                    latencies.local_copy + latencies.vector + 2.0 * latencies.global_copy,
                )
            }
            _ => (self.moving(bytes), latencies.local_copy),
        }
    }

    fn global_copy(
        &self,
        global: &GlobalOperand<'_>,
        local: &Region,
        traffic: &mut Traffic,
    ) -> f64 {
        let spec = &self.memories[local.buffer].spec;
        let [batches, rows, columns] = global.view.extent();
        let has_route = match (global.pattern, spec.memory, spec.format) {
            (Pattern::Gather, ..) => false,
            (Pattern::Nd, _, FormatId::Nd) | (Pattern::Dn, _, FormatId::Dn) => true,
            (Pattern::Nz, _, FormatId::Nz | FormatId::Nc1hwc0) | (Pattern::Zn, _, FormatId::Zn) => {
                true
            }
            (Pattern::Dn, Memory::L1, FormatId::Nz) => self.chip.loads_dn_as_nz,
            (Pattern::Dn, Memory::L1, FormatId::Nd) => false,
            (Pattern::Dn, Memory::L0C, _) => self.chip.cube.stores_column_major,
            (Pattern::Nd | Pattern::Dn, Memory::L1 | Memory::L0C, _) => true,
            _ => false,
        };
        let piece = self.chip.global.piece_bytes;
        // Without a route, elements that are adjacent on one side only go one by one.
        let bytes = if has_route || global.pattern == Pattern::Gather || rows.min(columns) == 1 {
            global.footprint.bytes_in_pieces(piece)
        } else {
            batches * rows * columns * piece
        };
        traffic.add_global(global, self.work.write.is_none(), !has_route);
        let copies = self.copies(global, spec);
        if copies > 1 {
            traffic.add_built("load with a long pitch, in parts");
        }
        self.moving(bytes).max(copies as f64 * self.chip.global.least_cycles)
    }

    /// A load that converts into fractals takes a copy for each line, or each matrix, that its strides cannot reach.
    fn copies(&self, global: &GlobalOperand<'_>, to: &BufferSpec) -> usize {
        let converts = to.memory == Memory::L1
            && to.format != FormatId::Nd
            && matches!(global.pattern, Pattern::Nd | Pattern::Dn);
        let Some(strides) = global.placement.strides().filter(|_| converts) else { return 1 };
        let extent = global.view.extent();
        let is_long = |axis: usize| {
            extent[axis] > 1 && strides[axis].unsigned_abs() > self.chip.cube.most_pitch
        };
        match (1..3).find(|&axis| is_long(axis)) {
            Some(axis) => extent[0] * extent[axis],
            None if is_long(0) => extent[0],
            None => 1,
        }
    }

    fn mma(&self, target: &Region, traffic: &mut Traffic) -> f64 {
        let steps = match self.work.instruction {
            Instruction::Mma { product: Some(product), .. } => {
                if target.extent[1] == 1 && self.chip.cube.one_row_is_gemv {
                    traffic.add_built("one-row product, as 16 rows");
                }
                product.lhs.extent[2].div_ceil(self.chip.matrix_depths[&product.lhs.element])
            }
            _ => 1,
        };
        let cycles =
            (target.extent[1].div_ceil(BAND) * target.extent[2].div_ceil(BAND) * steps) as f64;
        if let Instruction::Mma { product: None, .. } = self.work.instruction {
            // A product of depth 0 does nothing, so zeros have to be fed to one of depth 1.
            traffic.add_built("sum of no products, from zeros");
            return cycles + self.chip.latencies.local_copy;
        }
        cycles
    }
}
