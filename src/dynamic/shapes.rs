//! Arithmetic on shapes.

use super::DynTuple;
use super::leaf::{Leaf, Mode, divide_up, positive};
use super::tree::{Outcome, Tree};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

impl DynTuple {
    fallible! {
        /// The size of each mode of a shape. An integer gives a tuple of one.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynTuple;
        /// assert_eq!(DynTuple::from(((2, 3), 4)).product_each(), (6, 4).into());
        /// ```
        pub fn product_each / try_product_each(&self) -> Self,
        errors "If an extent is negative or the size overflows.",
        { Ok(Mode::of_shape(&self.0)?.modes().iter().map(Mode::size).collect()) }
    }

    fallible! {
        /// How many of `divisor` cover this shape.
        ///
        /// Tuples divide entry by entry, and a short `divisor` is padded with 1. An integer is used
        /// up on a tuple's entries from left to right. Law: `size(result) * size(divisor) >= size(self)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynTuple;
        /// assert_eq!(DynTuple::from((10, 7, 3)).ceil_div((4, 2)), (3, 4, 3).into());
        /// ```
        pub fn ceil_div / try_ceil_div(&self, divisor: impl Into<DynTuple>) -> Self,
        errors "If a shape is invalid, `divisor` holds a 0 or has too many entries, or the count falls short, as for \
            `(4,4)` by 5.",
        { Rounding::Up.divide(self, &divisor.into()) }
    }

    fallible! {
        /// [`Self::ceil_div`], where of each two integers one divides the other.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynTuple;
        /// assert_eq!(DynTuple::from((4, 6)).shape_div(8), (1, 3).into());
        /// assert!(DynTuple::from((6, 4)).try_shape_div(4).is_err());
        /// ```
        pub fn shape_div / try_shape_div(&self, divisor: impl Into<DynTuple>) -> Self,
        errors "As for [`Self::ceil_div`], and if neither of two integers divides the other, or two tuples differ in rank.",
        { Rounding::Exact.divide(self, &divisor.into()) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Up,
    Exact,
}

impl Rounding {
    fn divide(self, shape: &DynTuple, divisor: &DynTuple) -> Outcome<DynTuple> {
        self.by_modes(&Mode::of_shape(&shape.0)?, &Mode::of_shape(&divisor.0)?).map(DynTuple)
    }

    fn by_modes(self, shape: &Mode, divisor: &Mode) -> Outcome<Tree<i128>> {
        let (Tree::Tuple(modes), Tree::Tuple(divisors)) = (shape, divisor) else {
            return self.by_integer(shape, positive(divisor.size().unsigned_abs())?);
        };
        if divisors.len() > modes.len() || (self == Self::Exact && divisors.len() < modes.len()) {
            return Err(Refusal::RankMismatch { expected: modes.len(), found: divisors.len() });
        }
        let one = Tree::Leaf(Leaf::POINT);
        let divisors = divisors.iter().chain(core::iter::repeat(&one));
        modes.iter().zip(divisors).map(|(mode, divisor)| self.by_modes(mode, divisor)).collect()
    }

    fn by_integer(self, shape: &Mode, mut divisor: isize) -> Outcome<Tree<i128>> {
        let (size, whole) = (shape.size(), divisor);
        let mut count = 1;
        let quotients = shape.try_map(|&Leaf { extent, .. }| {
            if self == Self::Exact && extent % divisor != 0 && divisor % extent != 0 {
                return Err(Refusal::NotDivisible { value: extent, divisor });
            }
            let quotient = divide_up(extent, divisor);
            divisor = divide_up(divisor, extent.max(1));
            count *= quotient;
            Ok(quotient as i128)
        })?;
        // Rounding the divisor up on the way can leave CuTe's count short.
        if count < divide_up(size, whole) {
            return Err(Refusal::NotDivisible { value: size, divisor: whole });
        }
        Ok(quotients)
    }
}
