//! The operations that a swizzle changes. All others apply inside it, by [`DynSwizzled::try_map`].

use crate::dynamic::leaf::{divide_exactly, multiply, positive};
use crate::dynamic::tree::Outcome;
use crate::dynamic::{DynLayout, DynSwizzle, DynSwizzled};
use crate::layout::fallible::fallible;
use crate::layout::{LayoutError, Refusal};

impl DynSwizzled {
    fallible! {
        /// [`DynLayout::upcast`], which also divides the origin and lowers the swizzle's base.
        ///
        /// Law: part `p` of the wide element at `w` is the narrow one at `factor * w + p`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(3, 3, 3).over(DynLayout::row_major((8, 64)));
        /// assert_eq!(tile.upcast(8).to_string(), "Sw<3,0,3> o 0 o (8,8):(8,1)");
        /// assert!(tile.try_upcast(16).is_err());
        /// ```
        pub fn upcast / try_upcast(&self, factor: usize) -> Self,
        errors "As for [`DynLayout::upcast`], and unless `factor` is a power of two that divides the origin and \
            that the swizzle keeps together.",
        {
            let origin = divide_exactly(self.origin(), positive(factor)?)?;
            self.swizzle().widened(factor)?.placed(self.layout().try_upcast(factor), origin)
        }
    }

    fallible! {
        /// The reverse of [`Self::upcast`].
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(3, 3, 3).over(DynLayout::row_major((8, 64)));
        /// assert_eq!(tile.downcast(2).to_string(), "Sw<3,4,3> o 0 o (8,128):(128,1)");
        /// ```
        pub fn downcast / try_downcast(&self, factor: usize) -> Self,
        errors "As for [`DynLayout::downcast`], and unless `factor` is a power of two.",
        {
            let origin = multiply(self.origin(), positive(factor)?)?;
            self.swizzle().narrowed(factor)?.placed(self.layout().try_downcast(factor), origin)
        }
    }

    /// [`DynLayout::max_common_vector`], cut down to the runs that the swizzles keep together.
    /// `other` is a [`DynSwizzled`] or a [`DynLayout`].
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
    /// let tile = DynSwizzle::new(3, 3, 3).over(DynLayout::row_major((8, 64)));
    /// assert_eq!((tile.max_common_vector(tile.layout()), tile.max_common_vector(&tile)), (8, 512));
    /// ```
    #[must_use]
    pub fn max_common_vector(&self, other: &impl MaybeSwizzled) -> usize {
        let (layout, swizzled) = other.parts();
        let run = self.layout().max_common_vector(layout);
        if swizzled == Some(self) {
            return run;
        }
        [self].into_iter().chain(swizzled).fold(run, |run, swizzled| swizzled.kept_together(run))
    }

    /// The greatest common divisor of `run`, the origin and the swizzle's unit. It keeps a run of 0.
    pub(in crate::dynamic) fn kept_together(&self, run: usize) -> usize {
        run.min(self.placed_scramble().limit(run))
    }
}

impl DynSwizzle {
    /// The same swizzle, for elements `factor` times as wide.
    pub(in crate::dynamic) fn widened(self, factor: usize) -> Outcome<Self> {
        let base = self.base().checked_sub(exponent(factor)?);
        self.with_base(base.ok_or(Refusal::SwizzleSplitsElement { base: self.base(), factor })?)
    }

    /// The same swizzle, for elements `factor` times as narrow.
    pub(in crate::dynamic) fn narrowed(self, factor: usize) -> Outcome<Self> {
        self.with_base(self.base() + exponent(factor)?)
    }

    fn with_base(self, base: usize) -> Outcome<Self> {
        Self::try_new(self.bits(), base, self.shift()).map_err(|error| error.reason())
    }

    fn placed(self, layout: Result<DynLayout, LayoutError>, origin: isize) -> Outcome<DynSwizzled> {
        layout.and_then(|layout| self.over(layout).moved(origin)).map_err(|error| error.reason())
    }
}

fn exponent(value: usize) -> Outcome<usize> {
    value.is_power_of_two().then(|| value.ilog2() as usize).ok_or(Refusal::NotPowerOfTwo { value })
}

/// A [`DynLayout`] or a [`DynSwizzled`].
pub trait MaybeSwizzled {
    fn parts(&self) -> (&DynLayout, Option<&DynSwizzled>);
}

impl MaybeSwizzled for DynLayout {
    fn parts(&self) -> (&DynLayout, Option<&DynSwizzled>) {
        (self, None)
    }
}

impl MaybeSwizzled for DynSwizzled {
    fn parts(&self) -> (&DynLayout, Option<&DynSwizzled>) {
        (self.layout(), Some(self))
    }
}
