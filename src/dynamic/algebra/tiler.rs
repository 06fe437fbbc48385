//! What divides and products share: applying a tiler mode by mode, and regrouping the halves.

use alloc::vec::Vec;

use crate::dynamic::argument::TilerEntry;
use crate::dynamic::leaf::{Leaf, Mode, extent};
use crate::dynamic::tree::{Outcome, Tree};
use crate::layout::Refusal;

/// A divide or a product by one layout: the part inside a tile, and the part across tiles.
pub(super) type Split = fn(&Mode, &Mode) -> Outcome<[Mode; 2]>;

/// How the two halves of each tiled mode are grouped.
#[derive(Clone, Copy)]
pub(super) enum Grouping {
    /// `((inside, across), ..)`
    Logical,
    /// `((inside, ..), (across, ..))`
    Zipped,
    /// `((inside, ..), across, ..)`
    Tiled,
    /// `(inside, .., across, ..)`
    Flat,
}

impl Grouping {
    pub(super) fn apply(
        self,
        split: Split,
        layout: &Mode,
        tiler: &Tree<TilerEntry>,
    ) -> Outcome<Mode> {
        if let Self::Logical = self {
            return logical(split, layout, tiler);
        }
        let [inside, across] = zipped(split, layout, tiler)?;
        Ok(match self {
            Self::Tiled => [&inside].into_iter().chain(spread(&across)).cloned().collect(),
            Self::Flat => spread(&inside).iter().chain(spread(&across)).cloned().collect(),
            Self::Zipped | Self::Logical => Tree::pair(inside, across),
        })
    }
}

/// The modes of `mode`, except that a 1-tuple stays wrapped, as in CuTe.
pub(super) fn spread(mode: &Mode) -> &[Mode] {
    if mode.rank() == 1 { core::slice::from_ref(mode) } else { mode.modes() }
}

fn split_by(split: Split, layout: &Mode, entry: &TilerEntry) -> Outcome<[Mode; 2]> {
    match *entry {
        TilerEntry::Skip => Err(Refusal::SkippedMode {}),
        TilerEntry::Layout(ref tile) => split(layout, tile.root()),
        TilerEntry::Extent(count) => {
            split(layout, &Tree::Leaf(Leaf::new(extent(count)?, isize::from(count != 1))))
        }
    }
}

fn logical(split: Split, layout: &Mode, tiler: &Tree<TilerEntry>) -> Outcome<Mode> {
    match tiler {
        Tree::Leaf(TilerEntry::Skip) => Ok(layout.clone()),
        Tree::Leaf(entry) => Ok(split_by(split, layout, entry)?.into_iter().collect()),
        Tree::Tuple(entries) => {
            let (named, further) = layout.split_modes(entries.len())?;
            let tiled = named.iter().zip(entries).map(|(mode, entry)| logical(split, mode, entry));
            tiled.chain(further.iter().cloned().map(Ok)).collect()
        }
    }
}

pub(super) fn zipped(split: Split, layout: &Mode, tiler: &Tree<TilerEntry>) -> Outcome<[Mode; 2]> {
    let entries = match tiler {
        Tree::Leaf(entry) => return split_by(split, layout, entry),
        Tree::Tuple(entries) => entries,
    };
    let (named, further) = layout.split_modes(entries.len())?;
    let (mut insides, mut acrosses) = (Vec::new(), Vec::new());
    for (mode, entry) in named.iter().zip(entries) {
        let [inside, across] = zipped(split, mode, entry)?;
        insides.push(inside);
        acrosses.push(across);
    }
    acrosses.extend_from_slice(further);
    Ok([Tree::Tuple(insides), Tree::Tuple(acrosses)])
}
