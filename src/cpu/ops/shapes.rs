//! The rules for shapes: on outlines for the compiler, and on sizes at run time.

use crate::cpu::OperationError;
use crate::erased::Shape;
use crate::layout::Mapping;
use crate::layout::extents::Extents;
use crate::layout::results::Broadcast;
use crate::tuple::outline::Outline;

/// Whether the static parts of two shapes show that they differ.
pub const fn differ(a: Outline, b: Outline) -> bool {
    cannot_stretch(a, b) || cannot_stretch(b, a)
}

/// Whether the static parts of two shapes show that `from` does not broadcast to `to`.
pub const fn cannot_stretch(from: Outline, to: Outline) -> bool {
    let (Some(rank), Some(target_rank)) = (from.rank(), to.rank()) else { return false };
    let Some(lead) = target_rank.checked_sub(rank) else { return true };
    let mut mode = 0;
    while mode < rank {
        if let (Some(size), Some(target)) = (from.mode_size(mode), to.mode_size(lead + mode))
            && size != 1
            && size != target
        {
            return true;
        }
        mode += 1;
    }
    false
}

/// Fails the build if the static shape of a layout does not broadcast to that of `$Target`.
macro_rules! must_stretch {
    ($($Layout:ty),+ => $Target:ty) => {$(
        $crate::layout::verdict::refuse!(
            if $crate::cpu::ops::shapes::cannot_stretch(<$Layout>::SHAPE, <$Target>::SHAPE),
            "shape {} does not broadcast to {}", <$Layout>::SHAPE, <$Target>::SHAPE,
        );
    )+};
}

/// Fails the build if the static shapes of two layouts do not broadcast together.
macro_rules! must_broadcast {
    ($Left:ty, $Right:ty) => {
        $crate::layout::verdict::refuse!(
            if matches!(
                $crate::layout::extents::broadcastable(<$Left>::SHAPE, <$Right>::SHAPE),
                $crate::layout::verdict::Verdict::Refused(_)
            ),
            "shapes {} and {} do not broadcast together",
            <$Left>::SHAPE,
            <$Right>::SHAPE,
        );
    };
}

/// Fails the build if the static shapes of a result and of its output differ.
macro_rules! must_match {
    ($Result:ty, $Output:ty) => {
        $crate::layout::verdict::refuse!(
            if $crate::cpu::ops::shapes::differ(<$Result>::SHAPE, <$Output>::SHAPE),
            "the result has shape {}, but the output {}",
            <$Result>::SHAPE,
            <$Output>::SHAPE,
        );
    };
}

pub(super) use {must_broadcast, must_match, must_stretch};

pub fn shape_of(layout: &impl Mapping) -> Shape {
    (0..layout.rank()).map(|mode| layout.size_of_mode(mode)).collect()
}

#[inline(always)]
pub fn are_alike(a: &impl Mapping, b: &impl Mapping) -> bool {
    a.rank() == b.rank() && (0..a.rank()).all(|mode| a.size_of_mode(mode) == b.size_of_mode(mode))
}

#[inline]
pub fn check_match(
    operation: &'static str,
    result: &impl Mapping,
    output: &impl Mapping,
) -> Result<(), OperationError> {
    if are_alike(result, output) {
        return Ok(());
    }
    let (result, output) = (shape_of(result).to_vec(), shape_of(output).to_vec());
    Err(OperationError::ShapeMismatch { operation, result, output })
}

pub fn check_stretch(
    operation: &'static str,
    from: &[usize],
    to: &[usize],
) -> Result<(), OperationError> {
    let mut pairs = from.iter().rev().zip(to.iter().rev());
    if from.len() <= to.len() && pairs.all(|(&size, &target)| size == 1 || size == target) {
        return Ok(());
    }
    Err(OperationError::NoBroadcast { operation, from: from.to_vec(), to: to.to_vec() })
}

pub fn check_axis(
    operation: &'static str,
    axis: usize,
    shape: &[usize],
) -> Result<(), OperationError> {
    if axis < shape.len() {
        return Ok(());
    }
    Err(OperationError::NoSuchAxis { operation, axis, shape: shape.to_vec() })
}

/// The row-major layout of the shape that both broadcast to.
///
/// It does not call `broadcast_with`, whose static check would repeat the caller's as a second error.
#[inline]
pub fn common<A: Mapping, B: Mapping>(
    operation: &'static str,
    left: &A,
    right: &B,
) -> Result<Broadcast<A, B>, OperationError> {
    let rank = left.rank().max(right.rank());
    let sizes = |mode| (aligned_size(left, rank, mode), aligned_size(right, rank, mode));
    if (0..rank).map(sizes).any(|(left, right)| left != right && left != 1 && right != 1) {
        let (left, right) = (shape_of(left).to_vec(), shape_of(right).to_vec());
        return Err(OperationError::NoCommonShape { operation, left, right });
    }
    let size = |mode| match sizes(mode) {
        (1, size) | (size, _) => size,
    };
    let layout = <A::Extents as Extents>::Broadcast::<B::Extents>::dense(rank, size);
    Ok(layout.map_err(|refusal| refusal.of(operation))?)
}

/// The size of a mode once leading modes of size 1 have brought the layout to `rank`.
#[inline(always)]
fn aligned_size(layout: &impl Mapping, rank: usize, mode: usize) -> usize {
    (mode + layout.rank()).checked_sub(rank).map_or(1, |mode| layout.size_of_mode(mode))
}
