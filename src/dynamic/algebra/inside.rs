//! Whether a tiler stays inside the layout that it cuts, as it must where there is memory behind it.

use alloc::vec::Vec;

use super::divide::{divide, tiled_indices};
use super::partition::{project, take_tiles};
use super::tiler::zipped;
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::leaf::{Leaf, Mode, extent};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynPattern, DynTiledCopy, DynTiler};
use crate::layout::Refusal;

/// What an operation takes of a layout.
pub(crate) enum Cut {
    Compose(DynTiler),
    Divide(DynTiler),
    /// Only the tiles at a position.
    Tiles(DynTiler, DynPattern),
    Share(DynTiledCopy),
}

impl Cut {
    /// This cut, without the entries where `projection` holds `..`.
    pub(crate) fn projected(self, projection: &DynPattern) -> Outcome<Self> {
        let of = |tiler: DynTiler| project(&tiler.0, &projection.0).map(DynTiler);
        Ok(match self {
            Self::Divide(tiler) => Self::Divide(of(tiler)?),
            Self::Tiles(tiler, at) => {
                Self::Tiles(of(tiler)?, DynPattern(project(&at.0, &projection.0)?))
            }
            other => other,
        })
    }
}

/// Which indices of each mode are taken.
enum Taken {
    Tile,
    AllTiles,
    /// The highest index among the tiles taken. Each mode uses up its digit.
    TilesUpTo(isize),
}

impl DynLayout {
    /// Refuses a cut that reaches an index outside a mode or, if `exclusive`, any index twice.
    ///
    /// It looks at indices and not at offsets, since a foreign element can lie within the span.
    pub(crate) fn check_inside(&self, cut: Cut, exclusive: bool) -> Outcome<()> {
        match cut {
            Cut::Compose(tiler) => check_inside(self.root(), &tiler.0, &mut Taken::Tile, exclusive),
            Cut::Divide(tiler) => {
                check_inside(self.root(), &tiler.0, &mut Taken::AllTiles, exclusive)
            }
            Cut::Tiles(tiler, position) => {
                let [_, tiles] = zipped(divide, self.root(), &tiler.0)?;
                tiles.check()?;
                let mut kept = Vec::new();
                let first = take_tiles(&tiles.compact(&mut 1), position.0, &mut kept)?;
                let mut taken = Taken::TilesUpTo(first + Tree::Tuple(kept).bounds().1);
                check_inside(self.root(), &tiler.0, &mut taken, exclusive)
            }
            Cut::Share(copy) => {
                if exclusive {
                    copy.thread_values().root().mode(1)?.check_injective()?;
                }
                self.check_inside(Cut::Divide(copy.tile().clone().into()), exclusive)
            }
        }
    }
}

fn check_inside(
    mode: &Mode,
    tiler: &Tree<TilerEntry>,
    taken: &mut Taken,
    exclusive: bool,
) -> Outcome<()> {
    let tile = match tiler {
        Tree::Leaf(TilerEntry::Skip) => return Ok(()),
        Tree::Leaf(TilerEntry::Extent(count)) => Tree::Leaf(Leaf::new(extent(*count)?, 1)),
        Tree::Leaf(TilerEntry::Layout(tile)) => tile.root().clone(),
        Tree::Tuple(entries) => {
            let (named, further) = mode.split_modes(entries.len())?;
            for (mode, entry) in named.iter().zip(entries) {
                check_inside(mode, entry, taken, exclusive)?;
            }
            if let Taken::TilesUpTo(last) = taken {
                *last /= further.iter().map(Mode::size).product::<isize>().max(1);
            }
            return Ok(());
        }
    };
    let indices = if let Taken::Tile = taken { tile } else { tiled_indices(mode, &tile)? };
    indices.check()?;
    if indices.size() == 0 {
        return Ok(());
    }
    let (lowest, mut highest) = indices.bounds();
    if let (Taken::TilesUpTo(last), [tile, tiles]) = (taken, indices.modes()) {
        // The tiles' origins increase, so the last one taken reaches furthest.
        highest = tile.bounds().1 + tiles.offset(*last % tiles.size());
        *last /= tiles.size();
    }
    if lowest < 0 || highest >= mode.size() {
        let reach = if lowest < 0 { lowest } else { highest } as i128;
        return Err(Refusal::Overhang { reach, size: mode.size().unsigned_abs() });
    }
    if exclusive { indices.check_injective() } else { Ok(()) }
}
