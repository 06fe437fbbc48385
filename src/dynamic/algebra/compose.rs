//! Composition, with the test that makes it sound.

use alloc::vec::Vec;

use super::coalesce::merged;
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::leaf::{Leaf, Mode, divide_up, extent, multiply};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTiler};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The layout that applies `tiler` first, then `self`.
        ///
        /// Law: `result.offset(i) == self.offset(tiler.offset(i))`, and the shape is the tiler's with
        /// leaves possibly split. Where the tiler reaches past the size, the last leaf extends. A tuple
        /// tiler gives one mode for each of its entries, and drops further modes.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new((6, 2), (1, 7));
        /// assert_eq!(layout.compose(DynLayout::new(4, 3)).to_string(), "(2,2):(3,7)");
        /// assert!(layout.try_compose(DynLayout::new((3, 2), (2, 3))).is_err());
        /// ```
        pub fn compose / try_compose(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "If a leaf of the tiler does not split evenly over the leaves of `self`, or if adding the \
            tiler's leaves carries from one leaf of `self` into the next.",
        { Self::checked(compose_by(self.root(), &tiler.into().0)?) }
    }
}

fn compose_by(outer: &Mode, tiler: &Tree<TilerEntry>) -> Outcome<Mode> {
    match tiler {
        Tree::Leaf(TilerEntry::Skip) => Ok(outer.clone()),
        Tree::Leaf(TilerEntry::Layout(inner)) => compose(outer, inner.root()),
        Tree::Leaf(TilerEntry::Extent(count)) => {
            compose(outer, &Tree::Leaf(Leaf::new(extent(*count)?, 1)))
        }
        Tree::Tuple(entries) => {
            let (named, _) = outer.split_modes(entries.len())?;
            named.iter().zip(entries).map(|(mode, entry)| compose_by(mode, entry)).collect()
        }
    }
}

pub(in crate::dynamic) fn compose(outer: &Mode, inner: &Mode) -> Outcome<Mode> {
    compose_from(outer, 0, inner)
}

/// The layout of `i -> outer(origin + inner(i)) - outer(origin)`. Unless `origin` is 0, no stride
/// of `inner` may be negative.
pub(in crate::dynamic) fn compose_from(outer: &Mode, origin: isize, inner: &Mode) -> Outcome<Mode> {
    let Some(mut walk) = Walk::new(outer, origin) else {
        let empty = inner.leaves().iter().any(|leaf| leaf.extent == 0);
        return empty.then(|| inner.map(|leaf| Leaf::new(leaf.extent, 0))).ok_or(Refusal::Empty {});
    };
    let result = inner.graft(&mut |&leaf| walk.split(leaf))?;
    walk.finish()?;
    Ok(result)
}

/// A leaf of the outer layout, and the highest index in it that the inner one reaches.
struct Digit {
    leaf: Leaf,
    reach: usize,
}

/// Composing leaf by leaf is right when the inner leaves add up without carries, which this tracks.
struct Walk {
    bounded: Vec<Digit>,
    /// The outer layout's last leaf has no bound.
    last: Leaf,
    reaches_last: bool,
    forwards: bool,
    backwards: bool,
}

impl Walk {
    /// `None` if an extent of 0 leaves `outer` without values.
    fn new(outer: &Mode, origin: isize) -> Option<Self> {
        let mut leaves = outer.leaves();
        if let Some(last) = leaves.last_mut() {
            // Its stride says how the layout extends, so it must survive coalescing.
            last.extent = last.extent.max(2);
        }
        let mut leaves = merged(leaves);
        let last = leaves.pop().unwrap_or(Leaf::POINT);
        let mut rest = origin;
        let digits = leaves.into_iter().map(|leaf| {
            let reach = rest.checked_rem(leaf.extent)?.unsigned_abs();
            rest /= leaf.extent;
            Some(Digit { leaf, reach })
        });
        let bounded = digits.collect::<Option<_>>()?;
        Some(Self { bounded, last, reaches_last: false, forwards: false, backwards: false })
    }

    /// The outer layout composed with one inner leaf.
    fn split(&mut self, inner: Leaf) -> Outcome<Mode> {
        let Leaf { extent: mut count, stride: mut step, .. } = inner;
        if step == 0 {
            return Ok(Tree::Leaf(Leaf::new(count, 0)));
        }
        if count <= 1 {
            return Ok(Tree::Leaf(self.last.with(count, self.unused_stride(step))));
        }
        *if step > 0 { &mut self.forwards } else { &mut self.backwards } = true;

        let mut pieces = Vec::new();
        for Digit { leaf, reach } in &mut self.bounded {
            let distance = (count - 1).saturating_mul(step.abs());
            if distance < leaf.extent {
                *reach = reach.saturating_add(distance.unsigned_abs());
                pieces.push(leaf.with(count, step * leaf.stride));
                return Ok(Mode::bare_or_flat(pieces));
            }
            if step % leaf.extent == 0 {
                step /= leaf.extent;
                continue;
            }
            let taken = leaf.extent / step.abs();
            if leaf.extent % step != 0 || count % taken != 0 {
                let (count, extent) = (count.unsigned_abs(), leaf.extent.unsigned_abs());
                return Err(Refusal::Straddles { count, step, extent });
            }
            *reach = reach.saturating_add((leaf.extent - step.abs()).unsigned_abs());
            pieces.push(leaf.with(taken, step * leaf.stride));
            count /= taken;
            step = step.signum();
        }
        self.reaches_last = true;
        pieces.push(self.last.with(count, multiply(step, self.last.stride)?));
        Ok(Mode::bare_or_flat(pieces))
    }

    /// CuTe's stride for a leaf that takes no step. Any other would be as lawful.
    fn unused_stride(&self, step: isize) -> isize {
        let step = self.bounded.iter().fold(step, |step, digit| divide_up(step, digit.leaf.extent));
        step.checked_mul(self.last.stride).filter(|&stride| stride != isize::MIN).unwrap_or(0)
    }

    fn finish(self) -> Outcome<()> {
        let mut reached = usize::from(self.reaches_last);
        for Digit { leaf, reach } in self.bounded {
            let extent = leaf.extent.unsigned_abs();
            if reach >= extent {
                return Err(Refusal::Carries { reach, extent });
            }
            reached += usize::from(reach > 0);
        }
        if self.forwards && self.backwards && reached > 1 {
            return Err(Refusal::MixedSigns {});
        }
        Ok(())
    }
}
