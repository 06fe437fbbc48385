//! The cost model: an instruction holds its pipe for bytes over bandwidth, or for its steps, and
//! its result follows after a fixed latency.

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
use crate::isa::{FormatId, Instruction, Memory, PipeId, Region};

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
        (None, PipeId::Cube) => (pricing.mma(&local), latencies.cube),
        (None, PipeId::Vector) => (vector.map_or(0.0, |plan| plan.cycles), latencies.vector),
        (None, _) => (pricing.local_copy(&local), latencies.local_copy),
    };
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

    fn local_copy(&self, target: &Region) -> f64 {
        let geometry = &self.memories[target.buffer].geometry;
        let window = geometry.whole_fractals(&geometry.window(target));
        self.moving(
            window.batches.len() * window.lines.len() * window.lanes.len() * geometry.bits / 8,
        )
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
        self.moving(bytes).max(self.chip.global.least_cycles)
    }

    fn mma(&self, target: &Region) -> f64 {
        let steps = match self.work.instruction {
            Instruction::Mma { product: Some(product), .. } => {
                product.lhs.extent[2].div_ceil(self.chip.matrix_depths[&product.lhs.element])
            }
            _ => 1,
        };
        (target.extent[1].div_ceil(BAND) * target.extent[2].div_ceil(BAND) * steps) as f64
    }
}
