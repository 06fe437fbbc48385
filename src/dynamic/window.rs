//! Parts of a layout: windows, fixed coordinates, batches, and dropping modes of size 1.

use alloc::vec::Vec;

use super::algebra::compose_from;
use super::leaf::{Leaf, Mode};
use super::modes::fix;
use super::tree::{Outcome, Tree, distinct_modes};
use super::{DynLayout, DynPattern, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// Fixes some coordinates and keeps the modes marked `..`, in one tuple. Also gives the offset.
        ///
        /// This is CuTe's `slice`. A bare `..` keeps the layout as it is.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (column, offset) = DynLayout::row_major((4, 6)).fix((.., 2));
        /// assert_eq!((column.to_string().as_str(), offset), ("(4):(6)", 2));
        /// ```
        pub fn fix / try_fix(&self, coordinate: impl Into<DynPattern>) -> (Self, isize),
        errors "If the coordinate does not fit the nesting or is out of range.",
        {
            let coordinate = coordinate.into().0;
            if coordinate == Tree::Leaf(None) {
                return Ok((self.clone(), 0));
            }
            let mut kept = Vec::new();
            let offset = fix(self.root(), &coordinate, &mut kept)?;
            Self::moved((Tree::Tuple(kept), offset))
        }
    }

    fallible! {
        /// The window of `extent` at `origin`, clamped at the edge, and its offset.
        ///
        /// Law: `offset + window.offset(c) == self.offset(origin + c)`. The two arguments nest alike,
        /// and may stop early: an integer against a nested mode counts its elements. `..` in `extent`
        /// runs to the end.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (window, offset) = DynLayout::row_major((4, 6)).slice((1, 4), (2, 4));
        /// assert_eq!((window.to_string().as_str(), offset), ("(2,2):(6,1)", 10));
        /// ```
        pub fn slice / try_slice(&self, origin: impl Into<DynTuple>, extent: impl Into<DynPattern>)
            -> (Self, isize),
        errors "If the origin lies beyond the edge, an extent is negative, the arguments do not fit the \
            nesting, or the window cuts across the blocks of a nested mode so that it is no layout.",
        { Self::moved(slice(self.root(), &origin.into().0, &extent.into().0)?) }
    }

    fallible! {
        /// The window from `origin` to the end, and its offset.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (rest, offset) = DynLayout::row_major((4, 6)).tail((1, 4));
        /// assert_eq!((rest.to_string().as_str(), offset), ("(3,2):(6,1)", 10));
        /// ```
        pub fn tail / try_tail(&self, origin: impl Into<DynTuple>) -> (Self, isize),
        errors "As for [`Self::slice`].",
        {
            let origin = origin.into().0;
            Self::moved(slice(self.root(), &origin, &Tree::Leaf(None))?)
        }
    }

    fallible! {
        /// Strips the leading batch mode, and gives the offset of batch `index`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (matrix, offset) = DynLayout::new((5, (2, 3)), (6, (3, 1))).batch(4);
        /// assert_eq!((matrix.to_string().as_str(), offset), ("(2,3):(3,1)", 24));
        /// ```
        pub fn batch / try_batch(&self, index: usize) -> (Self, isize),
        errors "If there is no such batch, or the layout is not a leaf mode followed by one nested mode or by \
            at least two modes.",
        { Self::moved(batch(self.root(), index)?) }
    }

    /// Drops those of the named modes that have size 1. A lone nested mode that remains is unwrapped.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::row_major((1, 4, 1)).squeeze((0, 1)).to_string(), "(4,1):(1,1)");
    /// ```
    #[must_use]
    pub fn squeeze(&self, modes: impl Into<DynTuple>) -> Self {
        let named = modes.into().0.leaves();
        let sizes = self.mode_sizes_vec().into_iter().zip(0..);
        let dropped: Vec<bool> =
            sizes.map(|(size, mode)| size == 1 && named.contains(&mode)).collect();
        Self::rearranged(without(self.root(), &dropped))
    }

    fallible! {
        /// Drops all of the named modes. A lone nested mode that remains is unwrapped.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::row_major((1, 4, 1));
        /// assert_eq!(layout.squeeze_exact((0, 2)).to_string(), "(4):(1)");
        /// assert!(layout.try_squeeze_exact(1).is_err());
        /// ```
        pub fn squeeze_exact / try_squeeze_exact(&self, modes: impl Into<DynTuple>) -> Self,
        errors "If one of them does not exist, is named twice, or does not have size 1.",
        { Self::checked(without(self.root(), &self.droppable(&modes.into())?)) }
    }

    fallible! {
        /// Drops each leaf of extent 1 that `pattern` marks with a 1, and unwraps tuples left with one entry.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new(((1, 4), (1, 5)), ((0, 5), (0, 1)));
        /// assert_eq!(layout.squeeze_by(((1, ..), (1, ..))).to_string(), "(4,5):(5,1)");
        /// ```
        pub fn squeeze_by / try_squeeze_by(&self, pattern: impl Into<DynPattern>) -> Self,
        errors "If the pattern is not nested like the shape.",
        {
            let rest = squeeze_by(self.root(), &pattern.into().0)?;
            Self::checked(rest.iter().flat_map(Tree::modes).cloned().collect())
        }
    }

    /// Marks the named modes, if they all have size 1.
    pub(super) fn droppable(&self, modes: &DynTuple) -> Outcome<Vec<bool>> {
        let modes = modes.indices(self.rank())?;
        let marks = distinct_modes(&modes, self.rank())?;
        let sizes = self.mode_sizes_vec();
        match modes.iter().find(|&&mode| sizes[mode] != 1) {
            Some(&mode) => Err(Refusal::NotSqueezable { mode, size: sizes[mode] }),
            None => Ok(marks),
        }
    }
}

pub(super) fn slice(
    mode: &Mode,
    origin: &Tree<i128>,
    extent: &Tree<Option<i128>>,
) -> Outcome<(Mode, isize)> {
    match (origin, extent) {
        (&Tree::Leaf(origin), &Tree::Leaf(extent)) => {
            let origin = edge_or_index(mode, origin)?;
            let count = super::leaf::extent(
                extent.unwrap_or(i128::MAX).min((mode.size() - origin) as i128),
            )?;
            window(mode, origin, count)
        }
        (Tree::Tuple(_), Tree::Leaf(None)) => slice(mode, origin, &origin.map(|_| None)),
        (Tree::Tuple(origins), Tree::Tuple(extents)) => {
            mode.modes_for(origins.len())?;
            let modes = mode.modes_for(extents.len())?.iter();
            let parts = modes.zip(origins).zip(extents).map(|((m, o), e)| slice(m, o, e));
            let (parts, offsets): (Vec<_>, Vec<isize>) = parts.collect::<Outcome<_>>()?;
            Ok((Tree::Tuple(parts), offsets.iter().sum()))
        }
        (Tree::Leaf(_), Tree::Tuple(entries)) => {
            Err(Refusal::TupleForLeaf { entries: entries.len() })
        }
        (Tree::Tuple(entries), Tree::Leaf(_)) => {
            Err(Refusal::LeafForTuple { modes: entries.len() })
        }
    }
}

/// `origin`, if a window can start there. At the very edge it is empty.
pub(super) fn edge_or_index(mode: &Mode, origin: i128) -> Outcome<isize> {
    if origin == mode.size() as i128 { Ok(mode.size()) } else { mode.index(origin) }
}

/// The `count` elements from `origin`, which all lie inside `mode`.
pub(super) fn window(mode: &Mode, origin: isize, count: isize) -> Outcome<(Mode, isize)> {
    if count == mode.size() {
        return Ok((mode.clone(), 0));
    }
    let offset = if count == 0 { 0 } else { mode.offset(origin) };
    let leaves = mode.leaves();
    let block: isize = leaves.iter().rev().skip(1).map(|leaf| leaf.extent).product();
    if !leaves.is_empty() && origin % block == 0 && count % block == 0 {
        // Whole blocks keep the nesting, on which fractal formats rely.
        let mut positions = 1..;
        let whole = mode.map(|&leaf| match positions.next() == Some(leaves.len()) {
            true => leaf.with(count / block, leaf.stride),
            false => leaf,
        });
        return Ok((whole, offset));
    }
    let [origin_at, extent, block] = [origin, count, block].map(isize::unsigned_abs);
    let part = compose_from(mode, origin, &Tree::Leaf(Leaf::new(count, 1)));
    Ok((part.or(Err(Refusal::SplitsBlock { origin: origin_at, extent, block }))?, offset))
}

fn batch(layout: &Mode, index: usize) -> Outcome<(Mode, isize)> {
    let (batches, one) = match layout.modes() {
        [batches @ Tree::Leaf(_), nested @ Tree::Tuple(_)] => (batches, nested.clone()),
        [batches @ Tree::Leaf(_), rest @ ..] if rest.len() >= 2 => {
            (batches, Tree::Tuple(rest.to_vec()))
        }
        modes => return Err(Refusal::Unbatched { rank: modes.len() }),
    };
    Ok((one, batches.offset(batches.index(index as i128)?)))
}

fn without(layout: &Mode, dropped: &[bool]) -> Mode {
    let modes = layout.modes().iter().zip(dropped);
    let kept: Vec<Mode> = modes.filter(|(_, dropped)| !**dropped).map(|(m, _)| m.clone()).collect();
    match &kept[..] {
        [nested @ Tree::Tuple(_)] => nested.clone(),
        _ => Tree::Tuple(kept),
    }
}

/// What remains of `mode`, if anything.
fn squeeze_by(mode: &Mode, pattern: &Tree<Option<i128>>) -> Outcome<Option<Mode>> {
    match (mode, pattern) {
        (Tree::Leaf(Leaf { extent: 1, .. }), Tree::Leaf(Some(1))) => Ok(None),
        (Tree::Leaf(_), Tree::Leaf(_)) => Ok(Some(mode.clone())),
        (Tree::Tuple(modes), Tree::Leaf(_)) => Err(Refusal::LeafForTuple { modes: modes.len() }),
        (_, Tree::Tuple(entries)) => {
            let modes = mode.modes_for(entries.len())?.iter().zip(entries);
            let rest = modes.filter_map(|(mode, entry)| squeeze_by(mode, entry).transpose());
            let mut rest: Vec<Mode> = rest.collect::<Outcome<_>>()?;
            Ok(if rest.len() <= 1 { rest.pop() } else { Some(Tree::Tuple(rest)) })
        }
    }
}
