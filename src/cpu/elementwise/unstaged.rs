//! Copies that go straight from the input to the output.

use pulp::Arch;

use super::{Job, blocks};
use crate::cpu::cache::{StreamFence, fits_share};
#[cfg(target_arch = "x86_64")]
use crate::cpu::mover::lines::Scatter;
use crate::cpu::mover::{Side, streamed, strips, transfer, transfer_streaming};
use crate::cpu::parallel;
use crate::cpu::plan::{INPUT, Nest, OUTPUT, Tiles};

/// Copies the input's side of a tile to the output's, given the input's distance to the next tile.
type TileCopy = unsafe fn(Arch, to: Side<'_>, from: Side<'_>, ahead: isize);

impl Job<'_> {
    /// Copies a nest that is ordered as its output is and touches `bytes`, unless staging is faster.
    /// Tells whether it did.
    pub(super) unsafe fn copy_unstaged(&self, nest: &Nest, bytes: usize) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let Some(scatter) = self.choose_scatter(nest) {
            // SAFETY: the caller's promise, and elements that may be streamed are plain.
            unsafe { scatter.copy() };
            return true;
        }
        let Some((tiles, copy)) = self.choose_unstaged(nest, bytes) else { return false };
        parallel::for_each_range(tiles.count(), bytes, &|range| {
            let _fence = self.may_stream.then(|| StreamFence);
            for (tile, ahead) in tiles.with_distances(range) {
                let (to, from) = (self.side(&tile, OUTPUT), self.side(&tile, INPUT));
                // SAFETY: tiles are disjoint parts of the nest, and `copy` was chosen for them. It
                // streams only if it may, and then the fence is held.
                unsafe { copy(self.arch, to, from, ahead[INPUT]) }
            }
        });
        true
    }

    #[cfg(target_arch = "x86_64")]
    fn choose_scatter<'a>(&'a self, nest: &'a Nest) -> Option<Scatter<'a>> {
        let (to, from) = (self.side(nest, OUTPUT), self.side(nest, INPUT));
        if self.may_stream && !strips::suits(to, from) {
            Scatter::new(self.arch, to, from)
        } else {
            None
        }
    }

    fn choose_unstaged<'a>(&self, nest: &'a Nest, bytes: usize) -> Option<(Tiles<'a>, TileCopy)> {
        let (to, from) = (self.side(nest, OUTPUT), self.side(nest, INPUT));
        let size = to.memory.size;
        if self.may_stream && streamed::suits(to, from) {
            let tiles = Tiles::new(nest, blocks::unstaged_blocks(nest, size));
            Some((tiles.following(INPUT, blocks::PANEL), transfer_streaming))
        } else if self.may_stream && strips::suits(to, from) {
            Some((Tiles::new(nest, blocks::strip_blocks(nest, size)), strips::copy))
        } else if self.may_stream
            || !fits_share(bytes)
            || from.memory.is_swizzled()
            || to.memory.is_swizzled()
        {
            None
        } else {
            // SAFETY: the promise of whoever calls it, as for the other copies.
            let copy: TileCopy = |arch, to, from, _| unsafe { transfer(arch, to, from) };
            Some((Tiles::new(nest, blocks::cached_blocks(nest, size)?), copy))
        }
    }
}
