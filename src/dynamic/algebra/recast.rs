//! Changing the width of the element that a layout counts.

use crate::dynamic::DynLayout;
use crate::dynamic::leaf::{Leaf, Mode, divide_exactly, divide_up, multiply, positive};
use crate::dynamic::tree::Outcome;
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynLayout {
    fallible! {
        /// The layout in elements `factor` times as wide, with the same nesting.
        ///
        /// Law: its offsets are the wide elements that `self` touches.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::row_major((3, 8)).upcast(4).to_string(), "(3,2):(2,1)");
        /// assert!(DynLayout::row_major((3, 6)).try_upcast(4).is_err());
        /// ```
        pub fn upcast / try_upcast(&self, factor: usize) -> Self,
        errors "If `factor` is 0, a stride neither divides it nor is a multiple of it, a leaf runs backwards \
            within a wide element, or leaves add up across the end of one.",
        { Self::checked(upcast(self.root(), positive(factor)?)?) }
    }

    fallible! {
        /// The layout in elements `factor` times as narrow. The leaf of stride 1 takes the parts.
        ///
        /// Law: the size grows `factor`-fold, and the offsets are all parts of the elements of `self`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::row_major((3, 2)).downcast(4).to_string(), "(3,8):(8,1)");
        /// ```
        pub fn downcast / try_downcast(&self, factor: usize) -> Self,
        errors "If `factor` is 0, no leaf has stride 1, or several longer than 1 do.",
        { Self::checked(downcast(self.root(), positive(factor)?)?) }
    }
}

fn upcast(layout: &Mode, factor: isize) -> Outcome<Mode> {
    // How far into its wide element the last narrow one lies.
    let mut within = 0;
    let wide = layout.try_map(|&leaf| {
        let Leaf { extent, stride, .. } = leaf;
        if extent <= 1 || stride % factor == 0 {
            return Ok(Leaf::new(extent, divide_up(stride, factor)));
        }
        if stride.abs() > factor {
            return Err(Refusal::NotDivisible { value: stride, divisor: factor });
        }
        if stride < 0 {
            return Err(Refusal::NegativeStride { stride });
        }
        within += leaf.reach() % factor;
        Ok(Leaf::new(divide_up(extent, divide_exactly(factor, stride)?), 1))
    })?;
    if within >= factor {
        return Err(Refusal::Carries {
            reach: within.unsigned_abs(),
            extent: factor.unsigned_abs(),
        });
    }
    Ok(wide)
}

fn downcast(layout: &Mode, factor: isize) -> Outcome<Mode> {
    let leaves = layout.leaves();
    let found = leaves.iter().filter(|leaf| leaf.stride == 1 && leaf.extent != 1).count();
    if found > 1 {
        return Err(Refusal::UnitStrides { found });
    }
    // A leaf of extent 1 takes the parts only if no longer one can.
    let units = leaves.iter().enumerate().filter(|(_, leaf)| leaf.stride == 1);
    let longest = units.min_by_key(|(_, leaf)| leaf.extent == 1);
    let (widened, _) = longest.ok_or(Refusal::UnitStrides { found })?;
    let mut positions = 0..;
    layout.try_map(|&Leaf { extent, stride, .. }| {
        Ok(if positions.next() == Some(widened) {
            Leaf::new(multiply(extent, factor)?, 1)
        } else {
            Leaf::new(extent, multiply(stride, factor)?)
        })
    })
}
