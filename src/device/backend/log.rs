//! Writes to a shared output, held back until no other core is running.

use core::cell::RefCell;
use std::collections::HashMap;
use std::vec::Vec;

use super::{Block, GlobalView};
use crate::device::semantics;

/// One core's writes, in program order.
#[derive(Debug, Default)]
pub struct WriteLog(RefCell<Vec<(GlobalView<'static>, usize, Block)>>);

// SAFETY: only the views' pointers are not `Send`, and only `apply` follows them, on its own terms.
unsafe impl Send for WriteLog {}

impl WriteLog {
    pub(super) fn push(&self, view: GlobalView<'static>, batch: usize, block: Block) {
        self.0.borrow_mut().push((view, batch, block));
    }

    /// Performs the writes.
    ///
    /// # Safety
    /// The output must still be borrowed mutably, and no other thread may be using it.
    pub(crate) unsafe fn apply(self) {
        self.0.into_inner().iter().for_each(|(view, batch, block)| view.write(*batch, block));
    }

    /// Brings `block`, just read from matrix `batch` of `view`, up to date with this core's own writes.
    pub(super) fn replay_onto(&self, view: &GlobalView<'_>, batch: usize, block: &mut Block) {
        let bytes = block.element.unpacked_bytes();
        let address = |view: &GlobalView<'_>, offset: isize| {
            view.address().wrapping_add_signed(offset * bytes as isize)
        };
        let mut places = HashMap::new();
        view.for_each_element(batch, |offset, index| {
            _ = places.insert(address(view, offset), index)
        });
        let carry = |from: &Block, i: usize, to: &mut Block, j: usize| {
            to.values_mut::<u8>()[j * bytes..][..bytes]
                .copy_from_slice(&from.values()[i * bytes..][..bytes]);
        };
        for (target, batch, written) in self.0.borrow().iter() {
            let mut common = Vec::new();
            target.for_each_element(*batch, |offset, index| {
                common.extend(places.get(&address(target, offset)).map(|&place| (index, place)));
            });
            let mut after = written.clone();
            if target.adds {
                common.iter().for_each(|&(index, place)| carry(block, place, &mut after, index));
                after = semantics::add(&after, written);
            }
            common.iter().for_each(|&(index, place)| carry(&after, index, block, place));
        }
    }
}
