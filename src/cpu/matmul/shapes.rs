//! Which shapes multiply, and to what: as in NumPy's `matmul`.

use crate::cpu::OperationError;
pub(super) use crate::cpu::ops::shapes::{differ as cannot_hold, shape_of};
use crate::erased::Shape;
use crate::tuple::outline::Outline;

/// The batch extents, the one extent that reaches the product, and the inner extent.
type Split<'a> = (&'a [usize], Option<usize>, usize);

pub(super) fn product_shape(lhs: &[usize], rhs: &[usize]) -> Result<Shape, OperationError> {
    let left: Option<Split<'_>> = match *lhs {
        [] => None,
        [inner] => Some((&[], None, inner)),
        [ref batches @ .., rows, inner] => Some((batches, Some(rows), inner)),
    };
    let right: Option<Split<'_>> = match *rhs {
        [] => None,
        [inner] => Some((&[], None, inner)),
        [ref batches @ .., inner, columns] => Some((batches, Some(columns), inner)),
    };
    let pair = left.zip(right).filter(|(left, right)| left.2 == right.2);
    let Some(((left, rows, _), (right, columns, _))) = pair else {
        return Err(OperationError::InnerExtents { left: lhs.into(), right: rhs.into() });
    };
    let (longer, shorter) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = Shape::from_slice(longer);
    for (common, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *common == 1 {
            *common = other;
        } else if other != 1 && other != *common {
            return Err(OperationError::NoCommonBatches { left: lhs.into(), right: rhs.into() });
        }
    }
    shape.extend(rows.into_iter().chain(columns));
    Ok(shape)
}

/// The size of the mode at `position` from the last, if it exists and is static.
pub(super) const fn from_right(shape: Outline, position: usize) -> Option<usize> {
    match shape.rank() {
        Some(rank) if position < rank => shape.mode_size(rank - 1 - position),
        _ => None,
    }
}

/// Whether the static sizes already rule out a product.
pub(super) const fn cannot_multiply(lhs: Outline, rhs: Outline) -> bool {
    let is_vector = matches!(rhs.rank(), Some(1));
    let mut refused = matches!(lhs.rank(), Some(0)) || matches!(rhs.rank(), Some(0));
    if let (Some(left), Some(right)) = (from_right(lhs, 0), from_right(rhs, !is_vector as usize)) {
        refused |= left != right;
    }
    let mut position = 2;
    while position < lhs.modes() {
        if let (Some(left), Some(right)) = (from_right(lhs, position), from_right(rhs, position)) {
            refused |= left != right && left != 1 && right != 1;
        }
        position += 1;
    }
    refused
}
