//! How far a layout reaches, with checked arithmetic, and whether it overlaps itself.

use crate::{
    layout::{
        Refusal,
        leaves::Leaves,
        tree::{LeavesOf, Tree},
        verdict::{Verdict, attempt, enforce},
    },
    tuple::{MOST_MODES, outline::Outline},
};

/// The size and the extreme offsets of the leaves added so far.
///
/// Extents of 0 count as 1 in the overflow checks, so that no part of an empty layout overflows either.
/// `isize::MAX` itself is refused, because saturating arithmetic uses it for "too large".
#[derive(Clone, Copy)]
pub struct Measure {
    product: isize,
    pub is_empty: bool,
    pub lowest: isize,
    pub highest: isize,
}

impl Measure {
    pub const POINT: Self = Self { product: 1, is_empty: false, lowest: 0, highest: 0 };

    #[inline(always)]
    pub const fn with(mut self, extent: usize, stride: isize) -> Result<Self, Refusal> {
        if extent == 0 {
            self.is_empty = true;
            return Ok(self);
        }
        let limit = isize::MAX as usize - 1;
        self.product = match (self.product as usize).checked_mul(extent) {
            Some(product) if product <= limit => product as isize,
            _ => {
                return Err(Refusal::Overflow {
                    left: self.product as i128,
                    right: extent as i128,
                });
            }
        };
        let room = limit - 1 - self.highest.abs_diff(self.lowest);
        match (extent - 1).checked_mul(stride.unsigned_abs()) {
            Some(reach) if reach <= room && stride < 0 => self.lowest -= reach as isize,
            Some(reach) if reach <= room => self.highest += reach as isize,
            _ => return Err(Refusal::Overflow { left: extent as i128, right: stride as i128 }),
        }
        Ok(self)
    }

    #[inline(always)]
    pub fn of(tree: impl Tree) -> Result<Self, Refusal> {
        let mut measure = Ok(Self::POINT);
        tree.for_each_leaf(&mut |extent, stride| {
            measure = measure.and_then(|so_far| so_far.with(extent, stride))
        });
        measure
    }

    /// The bounds of a layout's tree, which was measured when the layout was made, so that nothing overflows.
    #[inline(always)]
    pub fn of_layout(tree: impl Tree) -> Self {
        debug_assert!(Self::of(tree).is_ok(), "every layout has been measured");
        let mut measure = Self::POINT;
        tree.for_each_leaf(&mut |extent, stride| {
            let reach = (extent.saturating_sub(1) as isize).wrapping_mul(stride);
            let bound = if stride < 0 { &mut measure.lowest } else { &mut measure.highest };
            *bound = bound.wrapping_add(reach);
            measure.product = measure.product.wrapping_mul(extent.max(1) as isize);
            measure.is_empty |= extent == 0;
        });
        measure
    }

    /// Counts unknown extents as 1 and unknown strides as 0, so a refusal holds whatever they are.
    pub const fn of_type<T: Tree>() -> Result<Self, Refusal> {
        Self::POINT.with_outline(T::SHAPE, T::STRIDE)
    }

    const fn with_outline(self, shape: Outline, stride: Outline) -> Result<Self, Refusal> {
        match (shape.opened(), stride) {
            (Outline::Int(Some(extent)), Outline::Int(Some(stride))) => {
                self.with(extent as usize, stride)
            }
            (Outline::Int(Some(extent)), _) => self.with(extent as usize, 0),
            (Outline::Cons(first_shape, shapes), Outline::Cons(first_stride, strides)) => {
                match self.with_outline(*first_shape, *first_stride) {
                    Ok(so_far) => so_far.with_outline(*shapes, *strides),
                    refused => refused,
                }
            }
            _ => Ok(self),
        }
    }

    /// The number of offsets from the lowest to the highest.
    #[inline(always)]
    pub const fn cosize(self) -> usize {
        if self.is_empty { 0 } else { self.highest.abs_diff(self.lowest) + 1 }
    }
}

/// Whether a tree's static values allow it to be a layout.
pub const fn representable<T: Tree>() -> Verdict {
    let modes = T::SHAPE.width();
    Verdict::unless(modes > MOST_MODES, Refusal::TooManyModes { modes, limit: MOST_MODES })
        .and(Verdict::of(Measure::of_type::<T>()))
}

/// In a `const` block, fails the build unless `T` is [`representable`].
#[track_caller]
pub const fn must_be_layout<T: Tree>() {
    enforce(
        representable::<T>(),
        "{} is no layout",
        &[Outline::Layout(const { &T::SHAPE }, const { &T::STRIDE })],
    );
}

/// Likewise, for the tree of a shape.
#[track_caller]
pub const fn must_be_shape<T: Tree>() {
    enforce(representable::<T>(), "{} is no shape", &[T::SHAPE]);
}

/// Checks the run-time values of a tree whose type is [`representable`].
#[inline(always)]
pub fn measured<T: Tree>(tree: T) -> Result<T, Refusal> {
    if const { size_of::<T>() > 0 } {
        Measure::of(tree)?;
    }
    Ok(tree)
}

/// A sufficient test that no two coordinates share an offset, exact for up to two leaves that matter.
///
/// It passes when each stride exceeds the combined reach of all smaller ones.
pub const fn injective(extents: &[isize], strides: &[isize]) -> Verdict {
    let (mut leaf, mut moving, mut culprit) = (0, 0, None);
    while leaf < extents.len() {
        if extents[leaf] == 0 {
            return Verdict::Holds;
        }
        moving += (extents[leaf] > 1) as usize;
        let (mut other, mut reach) = (0, 0usize);
        while other < extents.len() {
            if other != leaf
                && extents[other] > 1
                && strides[other].unsigned_abs() <= strides[leaf].unsigned_abs()
            {
                reach = reach.saturating_add(
                    strides[other].unsigned_abs().saturating_mul(extents[other] as usize - 1),
                );
            }
            other += 1;
        }
        if extents[leaf] > 1 && strides[leaf].unsigned_abs() <= reach {
            culprit = Some(leaf);
        }
        leaf += 1;
    }
    match culprit {
        Some(leaf) if moving != 2 || two_leaves_collide(extents, strides, leaf) => {
            Verdict::Refused(Refusal::Overlap {
                extent: extents[leaf] as usize,
                stride: strides[leaf],
            })
        }
        _ => Verdict::Holds,
    }
}

/// Two leaves first meet at the least common multiple of their strides.
const fn two_leaves_collide(extents: &[isize], strides: &[isize], one: usize) -> bool {
    let mut other = 0;
    while other == one || extents[other] == 1 {
        other += 1;
    }
    let (first, second) = (strides[one].unsigned_abs(), strides[other].unsigned_abs());
    let (mut divisor, mut remainder) = (first, second);
    while remainder != 0 {
        (divisor, remainder) = (remainder, divisor % remainder);
    }
    divisor == 0
        || (second / divisor < extents[one] as usize && first / divisor < extents[other] as usize)
}

const fn injective_leaves(leaves: &Leaves) -> Verdict {
    if !leaves.is_known() {
        return Verdict::Undecided;
    }
    injective(leaves.extents.split_at(leaves.count).0, leaves.strides.split_at(leaves.count).0)
}

pub const fn injective_outline(shape: Outline, stride: Outline) -> Verdict {
    injective_leaves(&attempt!(Leaves::of_outline(shape, stride)))
}

/// Finishes the test that [`injective_outline`] began on the tree's type.
#[inline(always)]
pub fn check_injective<T: Tree>(tree: T) -> Result<(), Refusal> {
    match const { injective_outline(T::SHAPE, T::STRIDE) } {
        Verdict::Undecided => match unordered_leaf(tree) {
            None => Ok(()),
            // Sparing the search spares a GPU thread its stack.
            Some((extent, stride)) if const { is_pitched::<T>() } => {
                Verdict::unless(tree.count() > 0, Refusal::Overlap { extent, stride }).into_result()
            }
            Some(_) => check_unordered(tree),
        },
        Verdict::Refused(refusal) => Err(refusal),
        Verdict::Holds => Ok(()),
    }
}

/// Whether a tree has one leaf, or two of which one has stride 1. Such leaves collide unless they are ordered.
const fn is_pitched<T: Tree>() -> bool {
    let strides = LeavesOf::<T>::STRIDE;
    let has_unit =
        matches!(strides.mode_size(0), Some(1)) || matches!(strides.mode_size(1), Some(1));
    !T::SHAPE.has_clips() && (strides.modes() == 1 || (strides.modes() == 2 && has_unit))
}

#[cold]
#[inline(never)]
fn check_unordered(tree: impl Tree) -> Result<(), Refusal> {
    injective_leaves(&Leaves::of(tree)?).into_result()
}

/// The last leaf whose stride does not exceed the reach of all smaller ones, in a form that the optimiser unrolls.
#[inline(always)]
fn unordered_leaf(tree: impl Tree) -> Option<(usize, isize)> {
    let mut unordered = None;
    tree.for_each_leaf(&mut |extent, stride| {
        let reach = |extent: usize, stride: isize| {
            extent.saturating_sub(1).wrapping_mul(stride.unsigned_abs())
        };
        let mut total = 0usize;
        tree.for_each_leaf(&mut |other_extent, other| {
            if other.unsigned_abs() <= stride.unsigned_abs() {
                total = total.wrapping_add(reach(other_extent, other));
            }
        });
        if extent > 1 && stride.unsigned_abs() <= total.wrapping_sub(reach(extent, stride)) {
            unordered = Some((extent, stride));
        }
    });
    unordered
}
