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
    pub(crate) fn zeros(element: ElementType, rows: usize, columns: usize) -> Self {
        let words = vec![0; (rows * columns * element.unpacked_bytes()).div_ceil(8)];
        Self { element, rows, columns, words }
    }

    /// The elements, as any type of their width, or as bytes.
    pub(crate) fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(
            &bytemuck::cast_slice::<_, u8>(&self.words)[..self.rows * self.row_bytes()],
        )
    }

    pub(crate) fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        let length = self.rows * self.row_bytes();
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[..length])
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.columns * self.element.unpacked_bytes()
    }

    /// A single element, whose bits are the low ones of `bits`.
    pub(crate) fn scalar(element: ElementType, bits: u64) -> Self {
        let mut block = Self::zeros(element, 1, 1);
        match element.unpacked_bytes() {
            1 => block.values_mut()[0] = bits as u8,
            2 => block.values_mut()[0] = bits as u16,
            4 => block.values_mut()[0] = bits as u32,
            _ => block.values_mut()[0] = bits,
        }
        block
    }

    pub(crate) fn extent(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub(crate) fn row(&self, row: usize) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[row * self.row_bytes()..][..self.row_bytes()]
    }

    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [u8] {
        let length = self.row_bytes();
        &mut bytemuck::cast_slice_mut(&mut self.words)[row * length..][..length]
    }

    /// Repeats a single row, a single column or both, to reach `extent`.
    pub(crate) fn repeated(self, extent: [usize; 2]) -> Self {
        if self.extent() == extent {
            return self;
        }
        let mut whole = Self::zeros(self.element, extent[0], extent[1]);
        for row in 0..whole.rows {
            let (from, to) = (self.row(row.min(self.rows - 1)), whole.row_mut(row));
            to[..from.len()].copy_from_slice(from);
            let mut done = from.len();
            while done < to.len() {
                let more = done.min(to.len() - done);
                to.copy_within(..more, done);
                done += more;
            }
        }
        whole
    }
}
