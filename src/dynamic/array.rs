//! Array operations on axes: reordering, reversing, stepping, broadcasting and reducing.

use alloc::vec::Vec;
use core::ops::Range;

use super::DynLayout;
use super::algebra::compose_from;
use super::layout::row_major;
use super::leaf::{Leaf, Mode, divide_up, extent, multiply};
use super::modes::{insert, select};
use super::tree::{Outcome, Tree, distinct_modes};
use super::window::{edge_or_index, window};
use crate::layout::{LayoutError, Refusal};

impl DynLayout {
    /// Reorders the modes: mode `k` of the result is mode `axes[k]`.
    ///
    /// # Errors
    /// If `axes` does not name each mode once.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let layout = DynLayout::row_major((2, 3, 4));
    /// assert_eq!(layout.permute(&[2, 0, 1]).to_string(), "(4,2,3):(1,12,4)");
    /// ```
    pub fn try_permute(&self, axes: &[usize]) -> Result<Self, LayoutError> {
        let all = self.root().modes_for(axes.len());
        Self::finish("permute", all.and_then(|_| select(self.root(), axes)))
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

    /// Inserts a mode `1:0`, which becomes mode `axis`.
    ///
    /// # Errors
    /// If `axis` exceeds the rank.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::row_major((2, 3)).unsqueeze(1).to_string(), "(2,1,3):(3,0,1)");
    /// ```
    pub fn try_unsqueeze(&self, axis: usize) -> Result<Self, LayoutError> {
        Self::finish("unsqueeze", insert(self.root(), axis, Tree::Leaf(Leaf::POINT)))
    }

    /// Reverses mode `axis`, and gives the offset of its last element, where the result starts.
    ///
    /// # Errors
    /// If there is no such mode.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let (flipped, offset) = DynLayout::row_major((2, 3)).flip(1);
    /// assert_eq!((flipped.to_string().as_str(), offset), ("(2,3):(3,-1)", 2));
    /// ```
    pub fn try_flip(&self, axis: usize) -> Result<(Self, isize), LayoutError> {
        Self::finish_moved("flip", change_mode(self.root(), axis, |mode| Ok(flip(mode))))
    }

    /// Every `step`-th index of `range` along `axis`, and the offset of the first.
    ///
    /// The range is clamped at the edge. A negative step starts from its last index.
    ///
    /// # Errors
    /// If there is no such mode, the range starts beyond the edge, `step` is 0, or the indices of a
    /// nested mode are no layout.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let (backwards, offset) = DynLayout::row_major((2, 10)).step_slice(1, 2..9, -3);
    /// assert_eq!((backwards.to_string().as_str(), offset), ("(2,3):(10,-3)", 8));
    /// ```
    pub fn try_step_slice(
        &self,
        axis: usize,
        range: Range<usize>,
        step: isize,
    ) -> Result<(Self, isize), LayoutError> {
        let stepped = change_mode(self.root(), axis, |mode| step_slice(mode, range, step));
        Self::finish_moved("step_slice", stepped)
    }

    /// The shape that all of `shapes` broadcast to, by NumPy's rules.
    ///
    /// # Errors
    /// If two extents of one axis differ and neither is 1.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::common_shape(&[&[5, 1, 3], &[4, 1], &[]]), [5, 4, 3]);
    /// ```
    pub fn try_common_shape(shapes: &[&[usize]]) -> Result<Vec<usize>, LayoutError> {
        let rank = shapes.iter().map(|shape| shape.len()).max().unwrap_or(0);
        let mut common = alloc::vec![1; rank];
        for shape in shapes {
            for (left, &right) in common.iter_mut().rev().zip(shape.iter().rev()) {
                if *left == 1 {
                    *left = right;
                } else if right != 1 && right != *left {
                    return Err(Refusal::NoBroadcast { left: *left, right }.of("common_shape"));
                }
            }
        }
        Ok(common)
    }

    /// Repeats the layout to `shape` through strides of 0, by NumPy's rules.
    ///
    /// # Errors
    /// If `shape` has fewer axes, a mode has neither size 1 nor the size asked for, or the size
    /// overflows.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let column = DynLayout::row_major((4, 1));
    /// assert_eq!(column.broadcast_to(&[5, 4, 3]).to_string(), "(5,4,3):(0,1,0)");
    /// ```
    pub fn try_broadcast_to(&self, shape: &[usize]) -> Result<Self, LayoutError> {
        Self::finish("broadcast_to", broadcast_to(self.root(), shape))
    }

    /// Inserts a mode `extent:0`, which becomes mode `axis`.
    ///
    /// # Errors
    /// If `axis` exceeds the rank, or the size overflows.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let repeated = DynLayout::row_major((2, 3)).broadcast_along(2, 4);
    /// assert_eq!(repeated.to_string(), "(2,3,4):(3,1,0)");
    /// ```
    pub fn try_broadcast_along(&self, axis: usize, extent: usize) -> Result<Self, LayoutError> {
        let mode = repeated(extent);
        Self::finish("broadcast_along", mode.and_then(|mode| insert(self.root(), axis, mode)))
    }

    /// The row-major layout of the result of reducing `axes`, which are dropped.
    ///
    /// # Errors
    /// If an axis does not exist or is named twice.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// let layout = DynLayout::col_major((2, 3, 4));
    /// assert_eq!(layout.reduced(&[1]).to_string(), "(2,4):(4,1)");
    /// assert_eq!(layout.reduced(&[0, 1, 2]).rank(), 0);
    /// ```
    pub fn try_reduced(&self, axes: &[usize]) -> Result<Self, LayoutError> {
        Self::finish("reduced", reduced(self.root(), axes, None))
    }

    /// The row-major layout of the result of reducing `axes`, which stay with extent 1.
    ///
    /// # Errors
    /// If an axis does not exist or is named twice.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::col_major((2, 3, 4)).reduced_keeping(&[1]).mode_sizes(), [2, 1, 4]);
    /// ```
    pub fn try_reduced_keeping(&self, axes: &[usize]) -> Result<Self, LayoutError> {
        Self::finish("reduced_keeping", reduced(self.root(), axes, Some(1)))
    }

    panicking! {
        fn common_shape = try_common_shape(shapes: &[&[usize]]) -> Vec<usize>;
    }

    panicking! {
        fn permute = try_permute(&self, axes: &[usize]) -> Self;
        fn unsqueeze = try_unsqueeze(&self, axis: usize) -> Self;
        fn flip = try_flip(&self, axis: usize) -> (Self, isize);
        fn step_slice = try_step_slice(
            &self, axis: usize, range: Range<usize>, step: isize
        ) -> (Self, isize);
        fn broadcast_to = try_broadcast_to(&self, shape: &[usize]) -> Self;
        fn broadcast_along = try_broadcast_along(&self, axis: usize, extent: usize) -> Self;
        fn reduced = try_reduced(&self, axes: &[usize]) -> Self;
        fn reduced_keeping = try_reduced_keeping(&self, axes: &[usize]) -> Self;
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
    (mode.map(|leaf| Leaf::new(leaf.extent, -leaf.stride)), lowest + highest)
}

fn step_slice(mode: &Mode, range: Range<usize>, step: isize) -> Outcome<(Mode, isize)> {
    if step == 0 {
        return Err(Refusal::NotPositive { value: 0 });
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

fn reduced(layout: &Mode, axes: &[usize], remainder: Option<isize>) -> Outcome<Mode> {
    let modes = layout.modes().iter().zip(distinct_modes(axes, layout.rank())?);
    let sizes = modes.filter_map(|(mode, named)| if named { remainder } else { Some(mode.size()) });
    Ok(row_major(&Tree::flat(sizes.map(|size| Leaf::new(size, 0)))))
}
