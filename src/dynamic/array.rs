//! Array operations on modes: reordering, reversing, stepping, broadcasting and reducing.

use core::ops::{Range, RangeBounds};

use super::algebra::compose_from;
use super::layout::row_major;
use super::leaf::{Leaf, Mode, divide_up, extent, multiply};
use super::modes::{between, insert, select};
use super::tree::{Outcome, Tree, distinct_modes};
use super::window::{edge_or_index, window};
use super::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// Reorders the modes: mode `k` of the result is mode `order[k]`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::row_major((2, 3, 4));
        /// assert_eq!(layout.permute((2, 0, 1)).to_string(), "(4,2,3):(1,12,4)");
        /// ```
        pub fn permute / try_permute(&self, order: impl Into<DynTuple>) -> Self,
        errors "If `order` does not name each mode once.",
        {
            let order = order.into().indices(self.rank())?;
            self.root().modes_for(order.len())?;
            Self::checked(select(self.root(), &order)?)
        }
    }

    /// Reverses the order of the modes.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::row_major((2, 3)).transpose(), DynLayout::col_major((3, 2)));
    /// ```
    #[must_use]
    pub fn transpose(&self) -> Self {
        match self.root() {
            Tree::Leaf(_) => self.clone(),
            Tree::Tuple(modes) => Self::rearranged(modes.iter().rev().cloned().collect()),
        }
    }

    fallible! {
        /// Inserts a mode `1:0`, at the position `mode`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::row_major((2, 3)).unsqueeze(1).to_string(), "(2,1,3):(3,0,1)");
        /// ```
        pub fn unsqueeze / try_unsqueeze(&self, mode: usize) -> Self,
        errors "If `mode` exceeds the rank.",
        { Self::checked(insert(self.root(), mode, Tree::Leaf(Leaf::POINT))?) }
    }

    fallible! {
        /// Reverses one mode, and gives the offset of its last element, where the result starts.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (flipped, offset) = DynLayout::row_major((2, 3)).flip(1);
        /// assert_eq!((flipped.to_string().as_str(), offset), ("(2,3):(3,-1)", 2));
        /// ```
        pub fn flip / try_flip(&self, mode: usize) -> (Self, isize),
        errors "If there is no such mode.",
        { Self::moved(change_mode(self.root(), mode, |part| Ok(flip(part)))?) }
    }

    fallible! {
        /// Every `step`-th index of `range` along one mode, and the offset of the first.
        ///
        /// The range is clamped at the edge. A negative step starts from its last index.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let (backwards, offset) = DynLayout::row_major((2, 10)).step_slice(1, 2..9, -3);
        /// assert_eq!((backwards.to_string().as_str(), offset), ("(2,3):(10,-3)", 8));
        /// ```
        pub fn step_slice / try_step_slice(&self, mode: usize, range: impl RangeBounds<usize>, step: isize)
            -> (Self, isize),
        errors "If there is no such mode, the range starts past its end or the edge, `step` is 0, or the indices of a \
            nested mode are no layout.",
        {
            let stepped = change_mode(self.root(), mode, |part| step_slice(part, between(range, usize::MAX), step));
            Self::moved(stepped?)
        }
    }

    fallible! {
        /// Repeats the layout to `shape` through strides of 0, by NumPy's rules.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let column = DynLayout::row_major((4, 1));
        /// assert_eq!(column.broadcast_to((5, 4, 3)).to_string(), "(5,4,3):(0,1,0)");
        /// ```
        pub fn broadcast_to / try_broadcast_to(&self, shape: impl Into<DynTuple>) -> Self,
        errors "If `shape` has fewer modes, a mode has neither size 1 nor the size asked for, or the size \
            overflows.",
        { Self::checked(broadcast_to(self.root(), &shape.into().sizes()?)?) }
    }

    fallible! {
        /// Inserts a mode `count:0`, at the position `mode`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let repeated = DynLayout::row_major((2, 3)).broadcast_along(2, 4);
        /// assert_eq!(repeated.to_string(), "(2,3,4):(3,1,0)");
        /// ```
        pub fn broadcast_along / try_broadcast_along(&self, mode: usize, count: usize) -> Self,
        errors "If `mode` exceeds the rank, or the size overflows.",
        { Self::checked(insert(self.root(), mode, repeated(count)?)?) }
    }

    fallible! {
        /// The row-major layout of the result of reducing one axis or several, which are dropped.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::col_major((2, 3, 4));
        /// assert_eq!(layout.reduced(1).to_string(), "(2,4):(4,1)");
        /// assert_eq!(layout.reduced((0, 1, 2)).rank(), 0);
        /// ```
        pub fn reduced / try_reduced(&self, axes: impl Into<DynTuple>) -> Self,
        errors "If an axis does not exist or is named twice.",
        { Self::checked(reduced(self.root(), &axes.into(), None)?) }
    }

    fallible! {
        /// The row-major layout of the result of reducing one axis or several, which stay with extent 1.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::col_major((2, 3, 4)).reduced_keeping(1).mode_sizes_vec(), [2, 1, 4]);
        /// ```
        pub fn reduced_keeping / try_reduced_keeping(&self, axes: impl Into<DynTuple>) -> Self,
        errors "If an axis does not exist or is named twice.",
        { Self::checked(reduced(self.root(), &axes.into(), Some(1))?) }
    }
}

fn change_mode(
    layout: &Mode,
    axis: usize,
    change: impl FnOnce(&Mode) -> Outcome<(Mode, isize)>,
) -> Outcome<(Mode, isize)> {
    let (changed, offset) = change(layout.mode(axis)?)?;
    let mut modes = layout.modes().to_vec();
    modes[axis] = changed;
    match (layout, &modes[..]) {
        (Tree::Leaf(_), [bare]) => Ok((bare.clone(), offset)),
        _ => Ok((Tree::Tuple(modes), offset)),
    }
}

fn flip(mode: &Mode) -> (Mode, isize) {
    let (lowest, highest) = mode.bounds();
    (mode.map(|leaf| leaf.with(leaf.extent, -leaf.stride)), lowest + highest)
}

fn step_slice(mode: &Mode, range: Range<usize>, step: isize) -> Outcome<(Mode, isize)> {
    if step == 0 {
        return Err(Refusal::NotPositive { value: 0 });
    }
    if range.start > range.end {
        return Err(Refusal::OutOfRange { index: range.start as i128, extent: range.end });
    }
    let start = edge_or_index(mode, range.start as i128)?;
    let end = isize::try_from(range.end).unwrap_or(isize::MAX).clamp(start, mode.size());
    if step < 0 {
        let (flipped, origin) = flip(mode);
        let mirrored = (mode.size() - end).unsigned_abs()..(mode.size() - start).unsigned_abs();
        let (stepped, offset) = step_slice(&flipped, mirrored, multiply(step, -1)?)?;
        return Ok((stepped, origin + offset));
    }
    let count = divide_up(end - start, step);
    if step == 1 || count == 0 {
        return window(mode, start, count);
    }
    Ok((compose_from(mode, start, &Tree::Leaf(Leaf::new(count, step)))?, mode.offset(start)))
}

fn repeated(count: usize) -> Outcome<Mode> {
    Ok(Tree::Leaf(Leaf::new(extent(count as i128)?, 0)))
}

fn broadcast_to(layout: &Mode, shape: &[usize]) -> Outcome<Mode> {
    let too_few = Refusal::RankMismatch { expected: layout.rank(), found: shape.len() };
    let (added, matched) = shape.split_at(shape.len().checked_sub(layout.rank()).ok_or(too_few)?);
    let matched =
        layout.modes().iter().zip(matched).map(|(mode, &right)| match mode.size().unsigned_abs() {
            left if left == right => Ok(mode.clone()),
            1 => repeated(right),
            left => Err(Refusal::NoBroadcast { left, right }),
        });
    added.iter().map(|&count| repeated(count)).chain(matched).collect()
}

fn reduced(layout: &Mode, axes: &DynTuple, remainder: Option<isize>) -> Outcome<Mode> {
    let modes =
        layout.modes().iter().zip(distinct_modes(&axes.indices(layout.rank())?, layout.rank())?);
    let sizes = modes.filter_map(|(mode, named)| if named { remainder } else { Some(mode.size()) });
    Ok(row_major(&Tree::flat(sizes.map(|size| Leaf::new(size, 0)))))
}
