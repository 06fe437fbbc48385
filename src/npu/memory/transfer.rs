//! Moving logical matrices in and out of the memories' fractal storage.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::geometry::Patch;
use super::{Geometry, Memories, Window};
use crate::device::backend::{Block, Region};
use crate::device::semantics::Storage;

/// Calls `$function::<T>` with the unsigned type that is `$bits` wide.
macro_rules! by_width {
    ($bits:expr, $function:ident $arguments:tt) => {
        match $bits {
            8 => $function::<u8> $arguments,
            16 => $function::<u16> $arguments,
            32 => $function::<u32> $arguments,
            _ => $function::<u64> $arguments,
        }
    };
}

impl Memories {
    fn open(&mut self, region: &Region) -> (Geometry, Window, &mut [u8]) {
        let buffer = &self.buffers[region.buffer.0];
        let bytes = &mut cast_slice_mut(&mut self.words[buffer.spec.memory])[buffer.bytes.clone()];
        (buffer.geometry, buffer.geometry.window(region), bytes)
    }
}

impl Storage for Memories {
    fn read(&mut self, region: &Region) -> Block {
        let (geometry, window, bytes) = self.open(region);
        let mut block = Block::zeros(region.element, region.extent[1], region.extent[2]);
        if geometry.bits == 4 {
            let values = block.values_mut::<u8>();
            for_each_element(&geometry, &window, |offset, index| {
                values[index] = bytes[offset / 2] >> (offset % 2 * 4) & 0xf;
            });
        } else {
            by_width!(geometry.bits, gather(&geometry, &window, bytes, &mut block));
        }
        block
    }

    fn write(&mut self, region: &Region, block: &Block) {
        let (geometry, window, bytes) = self.open(region);
        if geometry.bits == 4 {
            let values = block.values::<u8>();
            for_each_element(&geometry, &window, |offset, index| {
                set_nibble(bytes, offset, values[index]);
            });
        } else {
            by_width!(geometry.bits, scatter(&geometry, &window, block, bytes));
        }
    }
}

fn set_nibble(bytes: &mut [u8], offset: usize, value: u8) {
    let shift = offset % 2 * 4;
    bytes[offset / 2] = bytes[offset / 2] & !(0xf << shift) | (value & 0xf) << shift;
}

/// Adjacent elements of a buffer, and their places in the row-major matrix of a window.
struct Piece {
    offset: usize,
    length: usize,
    index: usize,
    step: usize,
}

#[inline]
fn for_each_piece(geometry: &Geometry, window: &Window, mut visit: impl FnMut(Piece)) {
    let (_, columns) = geometry.orient(window.lines.len(), window.lanes.len());
    let (line_step, step) = geometry.orient(columns, 1);
    geometry.for_each_patch(window, |Patch { offset, pitch, lines, lanes }| {
        let first = (lines.start - window.lines.start) * line_step
            + (lanes.start - window.lanes.start) * step;
        let length = lanes.len();
        for line in 0..lines.len() {
            let (offset, index) = (offset + line * pitch, first + line * line_step);
            visit(Piece { offset, length, index, step });
        }
    });
}

fn for_each_element(geometry: &Geometry, window: &Window, mut visit: impl FnMut(usize, usize)) {
    for_each_piece(geometry, window, |Piece { offset, length, index, step }| {
        (0..length).for_each(|lane| visit(offset + lane, index + lane * step));
    });
}

fn gather<T: Pod>(geometry: &Geometry, window: &Window, bytes: &[u8], block: &mut Block) {
    let (stored, dense) = (cast_slice::<u8, T>(bytes), block.values_mut::<T>());
    for_each_piece(geometry, window, |Piece { offset, length, index, step }| {
        let stored = &stored[offset..offset + length];
        if step == 1 {
            dense[index..index + length].copy_from_slice(stored);
        } else {
            for (lane, &value) in stored.iter().enumerate() {
                dense[index + lane * step] = value;
            }
        }
    });
}

fn scatter<T: Pod>(geometry: &Geometry, window: &Window, block: &Block, bytes: &mut [u8]) {
    let (dense, stored) = (block.values::<T>(), cast_slice_mut::<u8, T>(bytes));
    for_each_piece(geometry, window, |Piece { offset, length, index, step }| {
        let stored = &mut stored[offset..offset + length];
        if step == 1 {
            stored.copy_from_slice(&dense[index..index + length]);
        } else {
            for (lane, value) in stored.iter_mut().enumerate() {
                *value = dense[index + lane * step];
            }
        }
    });
}
