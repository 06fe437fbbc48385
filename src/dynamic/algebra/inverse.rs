//! From offsets back to indices.

use alloc::vec::Vec;

use super::coalesce::merged;
use super::complement::{ascending, weighted};
use crate::dynamic::DynLayout;
use crate::dynamic::leaf::{Leaf, Mode, divide_exactly};
use crate::dynamic::tree::Outcome;
use crate::layout::fallible::fallible;

impl DynLayout {
    /// The index of each offset from 0 up to the first gap.
    ///
    /// Law: `self.offset(result.offset(i)) == i` for each `i` below the size of the result.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::row_major((2, 3)).right_inverse().to_string(), "(3,2):(2,1)");
    /// ```
    #[must_use]
    pub fn right_inverse(&self) -> Self {
        Self::rearranged(Mode::bare_or_flat(right_inverse(self.root())))
    }

    fallible! {
        /// A layout that takes each offset of `self` back to its index.
        ///
        /// Law: `result.offset(self.offset(i)) == i`. With stride-0 leaves, the result is one of the
        /// indices that share the offset.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new(8, 2).left_inverse().to_string(), "(2,8):(0,1)");
        /// ```
        pub fn left_inverse / try_left_inverse(&self) -> Self,
        errors "If the layout is empty, has a negative stride, overlaps through non-zero strides, or has a \
            stride that is no multiple of the next smaller one.",
        { Self::checked(left_inverse(self.root())?) }
    }

    /// How many elements a copy between the two layouts can move as one vector.
    ///
    /// Law: each offset below the result is reached at one index that both layouts share.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let padded = DynLayout::new((4, 6), (1, 8));
    /// assert_eq!(padded.max_common_vector(&DynLayout::col_major((4, 6))), 4);
    /// ```
    #[must_use]
    pub fn max_common_vector(&self, other: &DynLayout) -> usize {
        if self.size() == 0 || other.size() == 0 {
            return 0;
        }
        common_run(self.root(), &right_inverse(other.root())).unsigned_abs()
    }
}

fn right_inverse(layout: &Mode) -> Vec<Leaf> {
    if layout.size() == 0 {
        return [Leaf::new(0, 0)].into();
    }
    let mut sorted: Vec<_> = weighted(&merged(layout.leaves())).collect();
    // CuTe's unstable sort, which decides among equal strides. At most 62 extents exceed 1.
    for position in 0..sorted.len() {
        for later in position + 1..sorted.len() {
            if sorted[later].0.stride < sorted[position].0.stride {
                sorted.swap(position, later);
            }
        }
    }
    let mut covered = 1;
    let mut chain = Vec::new();
    for (leaf, weight) in sorted {
        if leaf.stride == covered {
            chain.push(Leaf::new(leaf.extent, weight));
            covered *= leaf.extent;
        }
    }
    merged(chain)
}

fn left_inverse(layout: &Mode) -> Outcome<Mode> {
    let mut digits = Vec::new();
    let (mut below, mut weight_below) = (Leaf::new(layout.size(), 1), 0);
    for (leaf, weight) in ascending(&merged(layout.leaves()))? {
        digits.push(Leaf::new(divide_exactly(leaf.stride, below.stride)?, weight_below));
        (below, weight_below) = (leaf, weight);
    }
    digits.push(Leaf::new(below.extent, weight_below));
    let result = Mode::flat(digits);
    result.check()?;
    Ok(Mode::bare_or_flat(merged(result.leaves())))
}

/// How far `layout(inverse(k)) == k` holds, following `inverse` while no index of `layout` carries.
fn common_run(layout: &Mode, inverse: &[Leaf]) -> isize {
    let digits: Vec<_> = weighted(&merged(layout.leaves())).collect();
    let mut room: Vec<isize> = digits.iter().map(|(leaf, _)| leaf.extent - 1).collect();
    let mut run = 1;
    for &Leaf { extent, stride: index, .. } in inverse {
        if index >= layout.size() || layout.offset(index) != run {
            break;
        }
        let moves = || digits.iter().map(|(leaf, weight)| index / weight % leaf.extent);
        let fitting = moves().zip(&room).filter_map(|(step, room)| room.checked_div(step));
        let steps = fitting.fold(extent - 1, isize::min);
        run *= steps + 1;
        if steps + 1 < extent {
            break;
        }
        moves().zip(&mut room).for_each(|(step, room)| *room -= steps * step);
    }
    run
}
