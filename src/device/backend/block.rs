//! The form in which data passes between a device's storage and the shared arithmetic.

use std::vec;
use std::vec::Vec;

use bytemuck::Pod;

use crate::device::ElementType;

/// A dense row-major matrix. A 4-bit element takes the low half of a byte of its own.
#[derive(Clone, Debug)]
pub struct Block {
    pub element: ElementType,
    pub rows: usize,
    pub columns: usize,
    words: Vec<u64>,
}

impl Block {
    pub fn zeros(element: ElementType, rows: usize, columns: usize) -> Self {
        let words = vec![0; (rows * columns * element.unpacked_bytes()).div_ceil(8)];
        Self { element, rows, columns, words }
    }

    /// The elements, as any type of their width, or as bytes.
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(
            &bytemuck::cast_slice::<_, u8>(&self.words)[..self.rows * self.row_bytes()],
        )
    }

    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        let length = self.rows * self.row_bytes();
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[..length])
    }

    pub fn row_bytes(&self) -> usize {
        self.columns * self.element.unpacked_bytes()
    }
}
