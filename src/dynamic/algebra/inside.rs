//! Whether a tiler stays inside the layout that it cuts, as it must where there is memory behind it.

use super::divide::tiled_indices;
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::leaf::{Leaf, Mode, extent};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTiler};
use crate::layout::Refusal;

/// How a tiler is applied.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Compose,
    Divide,
}

impl DynLayout {
    /// Refuses a cut that reaches an index outside a mode or, if `exclusive`, any index twice.
    ///
    /// It looks at indices and not at offsets, since a foreign element can lie within the span.
    pub(crate) fn check_inside(&self, cut: Cut, tiler: &DynTiler, exclusive: bool) -> Outcome<()> {
        check_inside(self.root(), cut, &tiler.0, exclusive)
    }
}

fn check_inside(mode: &Mode, cut: Cut, tiler: &Tree<TilerEntry>, exclusive: bool) -> Outcome<()> {
    let tile = match tiler {
        Tree::Leaf(TilerEntry::Skip) => return Ok(()),
        Tree::Leaf(TilerEntry::Extent(count)) => Tree::Leaf(Leaf::new(extent(*count)?, 1)),
        Tree::Leaf(TilerEntry::Layout(tile)) => tile.root().clone(),
        Tree::Tuple(entries) => {
            let mut named = mode.split_modes(entries.len())?.0.iter().zip(entries);
            return named.try_for_each(|(mode, entry)| check_inside(mode, cut, entry, exclusive));
        }
    };
    let indices = match cut {
        Cut::Compose => tile,
        Cut::Divide => tiled_indices(mode, &tile)?,
    };
    indices.check()?;
    if indices.size() == 0 {
        return Ok(());
    }
    let (lowest, highest) = indices.bounds();
    if lowest < 0 || highest >= mode.size() {
        let reach = if lowest < 0 { lowest } else { highest } as i128;
        return Err(Refusal::Overhang { reach, size: mode.size().unsigned_abs() });
    }
    if exclusive { indices.check_injective() } else { Ok(()) }
}
