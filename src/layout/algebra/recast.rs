//! The same memory, counted in wider or narrower elements.

use crate::{
    int::{
        Extent,
        arithmetic::{CeilDiv, Int, IsKnown, IsOne, IsZero, Mul, ceil_div, mul},
        boolean::IfInt,
    },
    layout::{
        PlainLayout, Refusal,
        computed::computed,
        fallible::fallible,
        kind::{TreeOf, described},
        leaves::Leaves,
        measure::{measured, representable},
        sealed::TRUSTED,
        tree::{LayoutOf, Leaf, LeafMap, Tree},
        verdict::{Verdict, refuse, static_leaves},
    },
    tuple::outline::Outline,
};

#[derive(Clone, Copy)]
pub struct Widen<Factor>(Factor);

impl<Factor: Int> LeafMap for Widen<Factor> {
    type Output<S: Int, D: Int> = Leaf<
        IfInt<IsZero<D>, S, CeilDiv<S, CeilDiv<Factor, D>>>,
        IfInt<IsZero<D>, D, CeilDiv<D, Factor>>,
    >;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Self::Output<S, D> {
        let wide_extent = if stride.value() == 0 {
            extent.value()
        } else {
            ceil_div(extent, ceil_div(self.0, stride)).value()
        };
        Leaf(wide_extent.cast(), ceil_div(stride, self.0).cast())
    }
}

#[derive(Clone, Copy)]
pub struct Narrow<Factor>(Factor);

impl<Factor: Int> LeafMap for Narrow<Factor> {
    type Output<S: Int, D: Int> = Leaf<
        IfInt<IsOne<D>, Mul<S, Factor>, IfInt<IsKnown<D>, S, isize>>,
        IfInt<IsOne<D>, D, Mul<D, Factor>>,
    >;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Self::Output<S, D> {
        if stride.value() == 1 {
            Leaf(mul(extent, self.0).cast(), stride.cast())
        } else {
            Leaf(extent.cast(), mul(stride, self.0).cast())
        }
    }
}

/// Leaves that move by less than a wide element must run forwards, and together not spill into the next one.
const fn widens(leaves: &Leaves, factor: isize) -> Verdict {
    let (mut spill, mut leaf) = (0usize, 0);
    while factor > 0 && leaf < leaves.count {
        let (extent, stride) = (leaves.extents[leaf], leaves.strides[leaf]);
        leaf += 1;
        if extent <= 1 || stride % factor == 0 {
            continue;
        } else if factor % stride != 0 {
            return Verdict::Refused(Refusal::NotDivisible { value: stride, divisor: factor });
        } else if stride < 0 {
            return Verdict::Refused(Refusal::NegativeStride { stride });
        }
        spill += ((extent - 1) * stride % factor) as usize;
    }
    positive(factor).and(Verdict::unless(
        spill >= factor as usize,
        Refusal::Carries { reach: spill, extent: factor as usize },
    ))
}

const fn narrows(leaves: &Leaves, factor: isize) -> Verdict {
    let (mut found, mut leaf) = (0, 0);
    while leaf < leaves.count {
        found += (leaves.strides[leaf] == 1) as usize;
        leaf += 1;
    }
    positive(factor).and(Verdict::unless(found != 1, Refusal::UnitStrides { found }))
}

const fn positive(value: isize) -> Verdict {
    Verdict::unless(value <= 0, Refusal::NotPositive { value })
}

const fn upcastable<T: Tree>(factor: Option<isize>) -> Verdict {
    let Some(factor) = factor else { return Verdict::Undecided };
    widens(&static_leaves!(T), factor)
}

const fn downcastable<T: Tree>(factor: Option<isize>) -> Verdict {
    let Some(factor) = factor else { return Verdict::Undecided };
    narrows(&static_leaves!(T), factor)
}

computed! {
    /// The result of [`Recasting::upcast`].
    pub type Upcast<L, Factor> = LayoutOf<<TreeOf<L> as Tree>::MapLeaves<Widen<Factor>>>;
    /// The result of [`Recasting::downcast`].
    pub type Downcast<L, Factor> = LayoutOf<<TreeOf<L> as Tree>::MapLeaves<Narrow<Factor>>>;
}

/// Changing the width of the elements that a layout counts. The nesting stays.
pub trait Recasting: PlainLayout {
    fallible! {
        /// The layout of the wide elements, of `factor` narrow ones each, that this layout touches.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((8, 3):(1, 16)).upcast(ints!(4)), layout!((2, 3):(1, 4)));
        /// ```
        fn upcast / try_upcast [Factor: Extent] (self, factor: Factor) -> Upcast<Self, Factor>,
        errors "If `factor` is 0, or a run of narrow elements would start inside a wide one.",
        checks { refuse!(upcastable::<Self::Tree>(Factor::KNOWN), "cannot upcast {} by {}", described::<Self>(), Outline::Int(Factor::KNOWN)); }
        {
            if const { upcastable::<Self::Tree>(Factor::KNOWN).is_undecided() } {
                widens(&Leaves::of(self.tree())?, factor.value()).into_result()?;
            }
            Ok(self.tree().map_leaves(Widen(factor)).layout(TRUSTED))
        }
    }

    fallible! {
        /// The layout of all `factor` narrow parts of each element. The leaf of stride 1 grows.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3):(1, 4)).downcast(ints!(4)), layout!((8, 3):(1, 16)));
        /// ```
        fn downcast / try_downcast [Factor: Extent] (self, factor: Factor) -> Downcast<Self, Factor>,
        errors "If `factor` is 0, the result overflows, or not exactly one leaf has stride 1.",
        checks {
            refuse!(
                downcastable::<Self::Tree>(Factor::KNOWN).and(representable::<<Self::Tree as Tree>::MapLeaves<Narrow<Factor>>>()),
                "cannot downcast {} by {}", described::<Self>(), Outline::Int(Factor::KNOWN)
            );
        }
        {
            if const { downcastable::<Self::Tree>(Factor::KNOWN).is_undecided() } {
                narrows(&Leaves::of(self.tree())?, factor.value()).into_result()?;
            }
            Ok(measured(self.tree().map_leaves(Narrow(factor)))?.layout(TRUSTED))
        }
    }
}

impl<L: PlainLayout> Recasting for L {}
