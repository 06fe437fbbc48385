//! Describing a chip by its differences from another.

use std::format;
use std::prelude::rust_2024::*;

use super::{Chip, Space};
use crate::isa::{ElementType, Memory};

const MOST_CORES: usize = 1 << 16;
const MOST_BYTES: usize = 1 << 28;
const MOST_ALIGNMENT: usize = 4096;
const MOST_FLAG_IDS: usize = 64;

/// A setting of a [`ChipBuilder`] that no chip can have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{setting} must be {expected}, but is {value}")]
#[non_exhaustive]
pub struct ChipError {
    /// What was set.
    pub setting: String,
    /// What it was set to.
    pub value: f64,
    /// What it may be.
    pub expected: String,
}

/// Changes to a chip, begun by [`Chip::builder`].
///
/// ```
/// use tile_algebra::device::{ElementType, Memory};
/// use tile_algebra::npu::Chip;
///
/// let chip = Chip::ascend_2201().builder().route(Memory::L0C, Memory::Ub, 128.0).matrix_depth(ElementType::F32, 0).build()?;
/// assert!(chip.has_route(Memory::L0C, Memory::Ub) && !chip.multiplies(ElementType::F32));
/// # Ok::<(), tile_algebra::npu::ChipError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ChipBuilder(Chip);

impl Chip {
    /// Starts a chip that is like this one until told otherwise.
    ///
    /// ```
    /// use tile_algebra::{device::Memory, npu::Chip};
    ///
    /// let small = Chip::default().builder().name("edge").cores(2).capacity(Memory::L1, 64 << 10);
    /// assert_eq!(small.build()?.capacity(Memory::L1), 65536);
    ///
    /// let error = Chip::default().builder().cores(0).build().unwrap_err();
    /// assert_eq!(error.to_string(), "the number of cores must be from 1 to 65536, but is 0");
    /// # Ok::<(), tile_algebra::npu::ChipError>(())
    /// ```
    pub fn builder(self) -> ChipBuilder {
        ChipBuilder(self)
    }
}

impl ChipBuilder {
    pub(super) fn with(mut self, change: impl FnOnce(&mut Chip)) -> Self {
        change(&mut self.0);
        self
    }

    fn with_space(self, memory: Memory, change: impl FnOnce(&mut Space)) -> Self {
        let absent = Space { capacity: 0, alignment: 32 };
        self.with(|chip| change(chip.memories.entry(memory).or_insert(absent)))
    }

    /// The name that reports use.
    pub fn name(self, name: &str) -> Self {
        self.with(|chip| chip.name = name.into())
    }

    /// The cores of a launch, from 1 to 65536.
    pub fn cores(self, cores: usize) -> Self {
        self.with(|chip| chip.cores = cores)
    }

    /// The cores of a launch that uses vector units alone, from 1 to 65536.
    pub fn vector_cores(self, cores: usize) -> Self {
        self.with(|chip| chip.vector_cores = cores)
    }

    /// Cycles per second.
    pub fn clock_hz(self, clock_hz: f64) -> Self {
        self.with(|chip| chip.clock_hz = clock_hz)
    }

    /// The usable bytes of an on-chip memory, up to 256 MiB. With 0, the chip lacks that memory.
    pub fn capacity(self, memory: Memory, bytes: usize) -> Self {
        self.with_space(memory, |space| space.capacity = bytes)
    }

    /// The alignment of addresses in an on-chip memory: a power of two from 32 to 4096.
    pub fn alignment(self, memory: Memory, bytes: usize) -> Self {
        self.with_space(memory, |space| space.alignment = bytes)
    }

    /// Adds a copy route, or changes its rate for one core.
    pub fn route(self, from: Memory, to: Memory, bytes_per_cycle: f64) -> Self {
        self.with(|chip| _ = chip.routes.insert((from, to), bytes_per_cycle))
    }

    /// Removes a copy route.
    pub fn without_route(self, from: Memory, to: Memory) -> Self {
        self.with(|chip| _ = chip.routes.remove(&(from, to)))
    }

    /// Lets the cube do `16 × 16 × depth` multiply-adds of this type a cycle. With 0, it lacks the type.
    pub fn matrix_depth(self, element: ElementType, depth: usize) -> Self {
        self.with(|chip| match depth {
            0 => _ = chip.matrix_depths.remove(&element),
            _ => _ = chip.matrix_depths.insert(element, depth),
        })
    }

    /// The usable flag ids of each pair of pipes, from 1 to 64.
    pub fn flag_ids(self, ids: usize) -> Self {
        self.with(|chip| chip.flag_ids = ids)
    }

    /// Whether a vector operation needs a barrier to see the result of the one before it.
    pub fn overlaps_vector_operations(self, overlaps: bool) -> Self {
        self.with(|chip| chip.overlaps_vector_operations = overlaps)
    }

    /// The sustained rate of global memory, for the whole chip.
    pub fn global_rate(self, bytes_per_second: f64) -> Self {
        self.with(|chip| chip.global.rate = bytes_per_second)
    }

    /// The size of the L2 cache, and its rate for the whole chip.
    pub fn l2(self, bytes: usize, bytes_per_second: f64) -> Self {
        self.with(|chip| (chip.global.l2_bytes, chip.global.l2_rate) = (bytes, bytes_per_second))
    }

    /// The cycles from the last step of a copy to or from global memory until its result.
    pub fn global_latency(self, cycles: u32) -> Self {
        self.with(|chip| chip.latencies.global_copy = cycles.into())
    }

    /// The time to start a launch on all cores. One on fewer pays in proportion.
    pub fn launch_overhead(self, time: core::time::Duration) -> Self {
        self.with(|chip| chip.launch_overhead = time)
    }

    /// The chip.
    ///
    /// # Errors
    /// If a setting is outside its stated range, a rate is not a finite number from 0.001 up, or
    /// global memory was given a capacity or an alignment.
    pub fn build(self) -> Result<Chip, ChipError> {
        let chip = self.0;
        within("the number of cores", chip.cores, 1, MOST_CORES)?;
        within("the number of vector cores", chip.vector_cores, 1, MOST_CORES)?;
        within("the number of flag ids", chip.flag_ids, 1, MOST_FLAG_IDS)?;
        rate("the clock rate", chip.clock_hz)?;
        rate("the rate of global memory", chip.global.rate)?;
        rate("the rate of L2", chip.global.l2_rate)?;
        for ((from, to), &bytes_per_cycle) in &chip.routes {
            rate(&format!("the rate from {from} to {to}"), bytes_per_cycle)?;
        }
        for (&memory, &Space { capacity, alignment }) in &chip.memories {
            let setting = format!("the alignment of {memory}");
            let value = capacity.max(alignment) as f64;
            require(memory != Memory::Global, "the size or alignment of GM", value, "left unset")?;
            within(&format!("the capacity of {memory}"), capacity, 0, MOST_BYTES)?;
            within(&setting, alignment, 32, MOST_ALIGNMENT)?;
            require(alignment.is_power_of_two(), &setting, alignment as f64, "a power of two")?;
        }
        chip.instructions.check()?;
        Ok(chip)
    }
}

fn require(holds: bool, setting: &str, value: f64, expected: &str) -> Result<(), ChipError> {
    let error = || ChipError { setting: setting.into(), value, expected: expected.into() };
    holds.then_some(()).ok_or_else(error)
}

fn within(setting: &str, value: usize, least: usize, most: usize) -> Result<(), ChipError> {
    let expected = format!("from {least} to {most}");
    require((least..=most).contains(&value), setting, value as f64, &expected)
}

pub(super) fn rate(setting: &str, value: f64) -> Result<(), ChipError> {
    require(value.is_finite() && value >= 1e-3, setting, value, "finite and at least 0.001")
}
