//! A chip is data: capacities, routes, types and rates.

mod builder;
mod instructions;
mod presets;
mod tiling;

use core::time::Duration;
use std::collections::BTreeMap;
use std::prelude::rust_2024::*;

pub use self::builder::{ChipBuilder, ChipError};
pub(super) use self::instructions::Rate;
pub use self::instructions::VectorInstruction;
use super::cost::Banks;
use crate::isa::{ElementType, Memory};

/// The description of an NPU: its cores, memories, copy routes, matrix types and rates.
///
/// The default is [`Chip::ascend_3510`]. To describe another, change a preset with [`Chip::builder`].
///
/// ```
/// use tile_algebra::{device::Memory, npu::Chip};
///
/// let chip = Chip::ascend_2201();
/// assert_eq!((chip.cores(), chip.capacity(Memory::L0C)), (24, 128 * 1024));
/// assert!(!chip.has_route(Memory::L0C, Memory::Ub));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Chip {
    pub(super) name: String,
    pub(super) cores: usize,
    pub(super) vector_cores: usize,
    pub(super) clock_hz: f64,
    pub(super) memories: BTreeMap<Memory, Space>,
    /// The bytes per cycle of each copy route, for one core.
    pub(super) routes: BTreeMap<(Memory, Memory), f64>,
    /// The inner extent that the cube covers in a cycle, for each operand type.
    pub(super) matrix_depths: BTreeMap<ElementType, usize>,
    /// The (accumulator, output) types between which a copy out of L0C can quantise.
    pub(super) quantizations: Vec<(ElementType, ElementType)>,
    pub(super) flag_ids: usize,
    pub(super) cross_flags: CrossFlags,
    pub(super) cube: CubeLimits,
    pub(super) overlaps_vector_operations: bool,
    /// Whether a copy into L1 can turn a column-major matrix into NZ.
    pub(super) loads_dn_as_nz: bool,
    pub(super) left_operand_is_zz: bool,
    pub(super) instructions: instructions::Instructions,
    pub(super) banks: Banks,
    pub(super) global: GlobalMemory,
    pub(super) latencies: Latencies,
    pub(super) launch_overhead: Duration,
}

/// One on-chip memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Space {
    capacity: usize,
    alignment: usize,
}

/// How flags between cores work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CrossFlags {
    /// The ids of modes 0 to 2 that the all-core barrier leaves.
    pub(super) ids: usize,
    /// Whether a wait holds up the issue of all later instructions, and not only its pipe.
    pub(super) waits_stall_core: bool,
    /// Whether there is mode 4.
    pub(super) reach_one_vector_core: bool,
}

/// What the cube core's instructions cannot do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CubeLimits {
    /// The widest elements that go from L0C to L1.
    pub(super) most_bits_into_l1: usize,
    /// The longest row pitch or batch stride, in elements, of a load that converts into fractals.
    pub(super) most_pitch: usize,
    pub(super) stores_column_major: bool,
    pub(super) widens_bf16_bias: bool,
    /// Whether a product of one row wants its left operand as a plain vector.
    pub(super) one_row_is_gemv: bool,
}

/// What all cores share. Rates are bytes per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GlobalMemory {
    pub(super) rate: f64,
    pub(super) l2_rate: f64,
    pub(super) l2_bytes: usize,
    /// Each run of adjacent bytes is moved in pieces of this size.
    pub(super) piece_bytes: usize,
    /// The least cycles for which a copy holds its pipe.
    pub(super) least_cycles: f64,
}

/// The cycles between an instruction's last step and its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Latencies {
    pub(super) global_copy: f64,
    pub(super) local_copy: f64,
    pub(super) cube: f64,
    pub(super) vector: f64,
}

impl Chip {
    /// The name that reports use.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cores of a launch, each a cube core and two vector cores.
    #[must_use]
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// The cores of a launch that uses vector cores alone.
    #[must_use]
    pub fn vector_cores(&self) -> usize {
        self.vector_cores
    }

    /// Cycles per second.
    #[must_use]
    pub fn clock_hz(&self) -> f64 {
        self.clock_hz
    }

    /// The time to start a launch on all cores. One on fewer pays in proportion.
    #[must_use]
    pub fn launch_overhead(&self) -> Duration {
        self.launch_overhead
    }

    /// The usable bytes of an on-chip memory, per core: 0 if the chip lacks it, or for global memory.
    #[must_use]
    pub fn capacity(&self, memory: Memory) -> usize {
        self.memories.get(&memory).map_or(0, |space| space.capacity)
    }

    /// The number of bytes of which every operand's address in `memory` must be a multiple.
    #[must_use]
    pub fn alignment(&self, memory: Memory) -> usize {
        self.memories.get(&memory).map_or(1, |space| space.alignment)
    }

    /// Whether the chip can copy from one memory to the other.
    #[must_use]
    pub fn has_route(&self, from: Memory, to: Memory) -> bool {
        self.routes.contains_key(&(from, to))
    }

    /// Whether the cube takes operands of this type.
    #[must_use]
    pub fn multiplies(&self, element: ElementType) -> bool {
        self.matrix_depths.contains_key(&element)
    }
}

impl Default for Chip {
    fn default() -> Self {
        Self::ascend_3510()
    }
}
