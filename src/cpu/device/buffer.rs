//! An on-chip buffer, as the CPU keeps it.

use std::vec::Vec;

use bytemuck::Pod;

use crate::cpu::scratch::odd_pitch;
use crate::device::Memory;
use crate::device::backend::{Block, BufferSpec, Region};

const CACHE_LINE: usize = 64;

/// Memory that outlives a launch. It holds stale values, never uninitialised ones.
#[derive(Debug, Default)]
pub(super) struct Store {
    words: Vec<u64>,
}

#[derive(Debug)]
pub(super) struct Buffer {
    pub(super) spec: BufferSpec,
    pub(super) store: Store,
}

impl Buffer {
    pub(super) fn new(spec: BufferSpec, store: Store) -> Self {
        Self { spec, store }
    }

    /// The elements from one row to the next. In L0C it is an odd number of cache lines, which spreads the rows of a
    /// micro-tile over the cache's sets.
    pub(super) fn pitch(&self) -> usize {
        if self.spec.memory == Memory::L0C {
            odd_pitch(self.spec.columns)
        } else {
            self.spec.columns
        }
    }

    /// The row-major storage from the region's first element on, as bytes or as elements.
    pub(super) fn rows_from<T: Pod>(&mut self, region: &Region) -> &mut [T] {
        let (pitch, bytes, [batch, row, column]) =
            (self.pitch(), self.spec.element.unpacked_bytes(), region.origin);
        let length = (self.spec.batches * self.spec.rows * pitch * bytes + CACHE_LINE).div_ceil(8);
        if self.store.words.len() < length {
            self.store.words = std::vec![0; length];
        }
        let all: &mut [u8] = bytemuck::cast_slice_mut(&mut self.store.words);
        let aligned = all.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        bytemuck::cast_slice_mut(
            &mut all[aligned + ((batch * self.spec.rows + row) * pitch + column) * bytes..],
        )
    }

    pub(super) fn read_rows(&mut self, region: &Region) -> Block {
        let mut block = Block::zeros(region.element, region.extent[1], region.extent[2]);
        let (pitch, length) = (self.pitch() * region.element.unpacked_bytes(), block.row_bytes());
        for (row, stored) in
            block.values_mut::<u8>().chunks_mut(length).zip(self.rows_from(region).chunks(pitch))
        {
            row.copy_from_slice(&stored[..length]);
        }
        block
    }

    pub(super) fn write_rows(&mut self, region: &Region, block: &Block) {
        let (pitch, length) = (self.pitch() * region.element.unpacked_bytes(), block.row_bytes());
        for (row, stored) in
            block.values::<u8>().chunks(length).zip(self.rows_from(region).chunks_mut(pitch))
        {
            stored[..length].copy_from_slice(row);
        }
    }
}
