//! Presents blocks as matrices whose rows are contiguous, in the type that arithmetic runs in.

use bytemuck::Pod;

use super::block::{BlockMut, BlockRef, Buffer, Spacing};
use crate::compute::convert::convert;
use crate::compute::mat::{ElementInfo, MatMut, MatRef};
use crate::tensor::Number;

/// One task's staging buffers for one operand. A block that is a matrix already is used where it lies.
///
/// In each method the first `run` dimensions of the block make a row, and the others count the rows.
pub struct Staging {
    stored: Buffer,
    widened: Buffer,
}

const fn is_narrow<T: Number>() -> bool {
    size_of::<T>() != size_of::<T::Working>()
}

impl Staging {
    pub fn new() -> Self {
        Self { stored: Buffer::new(), widened: Buffer::new() }
    }

    pub fn read<'s, T: Number>(
        &'s mut self,
        block: &BlockRef<'s>,
        run: usize,
    ) -> MatRef<'s, T::Working> {
        let stored = if block.is_matrix(run) {
            block.window(run, &[])
        } else {
            self.stored.gather(block, run, Spacing::Even);
            self.stored.contents().window(run, &[])
        };
        if const { !is_narrow::<T>() } {
            return stored.typed();
        }
        let room =
            self.widened.room(ElementInfo::of::<T::Working>(), block.dims(), run, Spacing::Even);
        room.for_each_window(run, 0, |_, wide| {
            convert::<T, T::Working>(stored.typed(), wide.typed())
        });
        self.widened.contents().window(run, &[]).typed()
    }

    /// Stores what `fill` puts in a matrix of any values.
    pub fn write<T: Number>(
        &mut self,
        block: BlockMut<'_>,
        run: usize,
        fill: impl FnOnce(MatMut<'_, T::Working>),
    ) {
        self.update::<T>(block, run, false, fill);
    }

    /// As [`write`](Self::write), in the stored type.
    pub fn write_as<T: Pod>(
        &mut self,
        block: BlockMut<'_>,
        run: usize,
        fill: impl FnOnce(MatMut<'_, T>),
    ) {
        through(&mut self.stored, block, run, false, fill);
    }

    /// As [`write`](Self::write), but if it `reads`, the matrix starts with the block's values.
    pub fn update<T: Number>(
        &mut self,
        block: BlockMut<'_>,
        run: usize,
        reads: bool,
        fill: impl FnOnce(MatMut<'_, T::Working>),
    ) {
        if const { !is_narrow::<T>() } {
            return through(&mut self.stored, block, run, reads, fill);
        }
        let room =
            self.widened.room(ElementInfo::of::<T::Working>(), block.dims(), run, Spacing::Even);
        let mut wide = matrix(room, run);
        through(&mut self.stored, block, run, reads, |stored: MatMut<'_, T>| {
            if reads {
                convert(stored.as_ref(), wide.reborrow());
            }
            fill(wide.reborrow());
            convert(wide.as_ref(), stored);
        });
    }
}

/// Lets `fill` write a block as a matrix, by way of `buffer` if it is none.
fn through<T: Pod>(
    buffer: &mut Buffer,
    block: BlockMut<'_>,
    run: usize,
    reads: bool,
    fill: impl FnOnce(MatMut<'_, T>),
) {
    if block.is_matrix(run) {
        return fill(matrix(block, run));
    }
    let staged = match reads {
        true => buffer.gather(&block.as_ref(), run, Spacing::Even),
        false => buffer.room(block.memory.element, block.dims(), run, Spacing::Even),
    };
    fill(matrix(staged, run));
    block.copy_from(&buffer.contents());
}

fn matrix<T: Pod>(block: BlockMut<'_>, run: usize) -> MatMut<'_, T> {
    let mut only = None;
    block.for_each_window(run, 0, |_, window| only = Some(window));
    only.expect("a block is not empty").typed()
}
