//! A layout cut into a grid of tiles.

use alloc::vec::Vec;

use super::leaf::{Mode, extent};
use super::tree::{Outcome, Tree};
use super::window::slice;
use super::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::mapping::in_range;

/// A tile shape that cuts a layout into windows which are all layouts.
#[derive(Clone, Debug)]
pub(crate) struct TileGrid {
    shape: DynTuple,
    /// The number of tiles for each integer of `shape`.
    counts: Vec<usize>,
}

impl TileGrid {
    pub(crate) fn new(layout: &DynLayout, shape: DynTuple) -> Outcome<Self> {
        let mut counts = Vec::new();
        count_tiles(layout.root(), &shape.0, &mut counts)?;
        Ok(Self { shape, counts })
    }

    pub(crate) fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The index for each count that `position` lists, if it is inside the grid.
    pub(crate) fn locate(&self, position: &DynTuple) -> Outcome<Vec<usize>> {
        let (position, expected) = (position.0.leaves(), self.counts.len());
        if position.len() != expected {
            return Err(Refusal::RankMismatch { expected, found: position.len() });
        }
        let inside = |(index, &extent): (i128, &usize)| {
            let index = usize::try_from(index).or(Err(Refusal::OutOfRange { index, extent }))?;
            in_range(index, extent).map(|()| index)
        };
        position.into_iter().zip(&self.counts).map(inside).collect()
    }

    /// The window of the layout that was cut at `position * shape`, and its offset.
    pub(crate) fn tile(&self, layout: &DynLayout, position: &[usize]) -> (DynLayout, isize) {
        let mut indices = position.iter();
        let mut index = || *indices.next().expect("an index for each count") as i128;
        let origin = self.shape.0.map(|extent| extent * index());
        let window = slice(layout.root(), &origin, &self.shape.0.map(|&extent| Some(extent)));
        window.and_then(DynLayout::moved).expect("no tile cuts across a block")
    }
}

fn count_tiles(mode: &Mode, shape: &Tree<i128>, counts: &mut Vec<usize>) -> Outcome<()> {
    match *shape {
        Tree::Leaf(0) => Err(Refusal::NotPositive { value: 0 }),
        Tree::Leaf(tile) => {
            let (tile, size) = (extent(tile)?.unsigned_abs(), mode.size().unsigned_abs());
            if tile < size {
                check_blocks(mode, tile)?;
            }
            counts.push(size.div_ceil(tile));
            Ok(())
        }
        Tree::Tuple(ref entries) => {
            let mut modes = mode.modes_for(entries.len())?.iter().zip(entries);
            modes.try_for_each(|(mode, entry)| count_tiles(mode, entry, counts))
        }
    }
}

/// Each leaf but the last ends a block, which must hold whole tiles or lie within one.
fn check_blocks(mode: &Mode, tile: usize) -> Outcome<()> {
    let (mut block, size) = (1, mode.size().unsigned_abs());
    for leaf in mode.leaves() {
        block *= leaf.extent.unsigned_abs();
        if block < size && !block.is_multiple_of(tile) && !tile.is_multiple_of(block) {
            return Err(Refusal::TileSplitsBlock { tile, block });
        }
    }
    Ok(())
}
