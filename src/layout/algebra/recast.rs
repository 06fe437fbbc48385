//! The same memory, counted in wider or narrower elements.

use crate::{
    int::{
        Extent,
        arithmetic::{CeilDiv, Int, IsKnown, IsOne, IsZero, Mul, ceil_div, mul},
        boolean::{And, Bool, IfInt, Not, Or},
    },
    layout::{
        FixedRank, Refusal,
        arranged::{Arranged, TreeIn, name_of, unpadded, without_basis},
        checked::{laws, obey},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        kind::{Dressed, Kind, SwizzleOf, TreeOf},
        leaves::Leaves,
        list::Lists,
        measure::{measured, representable},
        sealed::TRUSTED,
        swizzle::{MaybeSwizzle, rescales},
        tree::{Leaf, LeafMap, LeavesOf, Tree},
        verdict::{Verdict, static_leaves},
    },
    tuple::outline::Outline,
};
use core::marker::PhantomData;
use typenum::{Bit, U0, U1};

#[derive(Clone, Copy)]
pub struct ToStride;

impl LeafMap for ToStride {
    type Output<S: Int, D: Int> = Leaf<D, U0>;

    fn apply<S: Int, D: Int>(self, _: S, stride: D) -> Leaf<D, U0> {
        Leaf(stride, U0::BLANK)
    }
}

/// Whether a leaf has the static stride 1. Run-time strides beside it are pitches: they change, and their extents do not.
type HasUnit<T> = Lists<LeavesOf<<T as Tree>::MapLeaves<ToStride>>, U1>;
type IsPitch<HasUnit, D> = And<HasUnit, Not<IsKnown<D>>>;

#[derive(Clone, Copy)]
pub struct Widen<Factor, HasUnit>(Factor, PhantomData<HasUnit>);

#[inline(always)]
fn wide_extent(extent: impl Int, stride: impl Int, factor: impl Int) -> isize {
    if stride.value() == 0 {
        extent.value()
    } else {
        ceil_div(extent, ceil_div(factor, stride)).value()
    }
}

impl<Factor: Int, HasUnit: Bool> LeafMap for Widen<Factor, HasUnit> {
    type Output<S: Int, D: Int> = Leaf<
        IfInt<Or<IsZero<D>, IsPitch<HasUnit, D>>, S, CeilDiv<S, CeilDiv<Factor, D>>>,
        IfInt<IsZero<D>, D, CeilDiv<D, Factor>>,
    >;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Self::Output<S, D> {
        Leaf(wide_extent(extent, stride, self.0).cast(), ceil_div(stride, self.0).cast())
    }
}

#[derive(Clone, Copy)]
pub struct Narrow<Factor, HasUnit>(Factor, PhantomData<HasUnit>);

impl<Factor: Int, HasUnit: Bool> LeafMap for Narrow<Factor, HasUnit> {
    type Output<S: Int, D: Int> = Leaf<
        IfInt<IsOne<D>, Mul<S, Factor>, IfInt<Or<IsKnown<D>, HasUnit>, S, isize>>,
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

/// What the laws of recasting need to know of the leaves. They are added one by one, so that a check needs no memory.
#[derive(Clone, Copy)]
pub struct Survey {
    factor: isize,
    unit_strides: usize,
    /// The extent of the last leaf of stride 1.
    run: isize,
    /// The leaves that move by less than a wide element, and how far into one they reach together.
    inner_leaves: usize,
    spill: usize,
    /// The last stride of such a leaf that is not 1, and the first that does not fit.
    inner_stride: Option<isize>,
    misfit: Option<isize>,
}

impl Survey {
    #[inline(always)]
    const fn new(factor: isize) -> Self {
        Self {
            factor,
            unit_strides: 0,
            run: 1,
            inner_leaves: 0,
            spill: 0,
            inner_stride: None,
            misfit: None,
        }
    }

    #[inline(always)]
    const fn push(&mut self, extent: isize, stride: isize) {
        if stride == 1 {
            self.unit_strides += 1;
            self.run = if extent == 1 { self.run } else { extent };
        }
        if self.factor <= 0 || extent <= 1 || stride % self.factor == 0 {
            return;
        }
        self.inner_leaves += 1;
        if stride != 1 {
            self.inner_stride = Some(stride);
        }
        if stride > 0 && self.factor % stride == 0 {
            self.spill = self.spill.saturating_add(((extent - 1) * stride % self.factor) as usize);
        } else if self.misfit.is_none() {
            self.misfit = Some(stride);
        }
    }

    #[inline(always)]
    pub fn of(tree: impl Tree, factor: isize) -> Self {
        let mut survey = Self::new(factor);
        tree.for_each_leaf(&mut |extent, stride| survey.push(extent as isize, stride));
        survey
    }

    pub const fn of_leaves(leaves: &Leaves, factor: isize) -> Self {
        let (mut survey, mut leaf) = (Self::new(factor), 0);
        while leaf < leaves.count {
            survey.push(leaves.extents[leaf], leaves.strides[leaf]);
            leaf += 1;
        }
        survey
    }

    #[inline(always)]
    const fn positive(self) -> Verdict {
        Verdict::unless(self.factor <= 0, Refusal::NotPositive { value: self.factor })
    }

    /// Leaves that move by less than a wide element must run forwards, and together not spill into the next one.
    #[inline(always)]
    const fn widens(self) -> Verdict {
        match self.misfit {
            Some(stride) if self.factor % stride == 0 => {
                Verdict::Refused(Refusal::NegativeStride { stride })
            }
            Some(stride) => {
                Verdict::Refused(Refusal::NotDivisible { value: stride, divisor: self.factor })
            }
            None => self.positive().and(Verdict::unless(
                self.spill >= self.factor as usize,
                Refusal::Carries { reach: self.spill, extent: self.factor as usize },
            )),
        }
    }

    /// Whether one leaf of stride 1 fills each wide element, so that all of it belongs to the layout. For a factor above 1.
    #[inline(always)]
    pub const fn fills(self) -> Verdict {
        let (divisor, found) = (self.factor, self.unit_strides);
        match self.inner_stride {
            Some(value) => Verdict::Refused(Refusal::NotDivisible { value, divisor }),
            None => {
                Verdict::unless(found == 0 || self.inner_leaves > 1, Refusal::UnitStrides { found })
                    .and(Verdict::unless(
                        self.run % divisor != 0,
                        Refusal::NotDivisible { value: self.run, divisor },
                    ))
            }
        }
    }

    #[inline(always)]
    const fn narrows(self) -> Verdict {
        let found = self.unit_strides;
        self.positive().and(Verdict::unless(found != 1, Refusal::UnitStrides { found }))
    }
}

const fn widens<T: Tree>(factor: Option<isize>) -> Verdict {
    let Some(factor) = factor else { return Verdict::Undecided };
    Survey::of_leaves(&static_leaves!(T), factor).widens()
}

const fn narrows<T: Tree>(factor: Option<isize>) -> Verdict {
    let Some(factor) = factor else { return Verdict::Undecided };
    Survey::of_leaves(&static_leaves!(T), factor).narrows()
}

type KeepsPitches<T, Factor> = And<HasUnit<T>, IsKnown<Factor>>;
tree_function!(Widening<Factor: Extent> given Factor, |T| T::MapLeaves<Widen<Factor, KeepsPitches<T, Factor>>>);
tree_function!(Narrowing<Factor: Extent> given Factor, |T| T::MapLeaves<Narrow<Factor, HasUnit<T>>>);
pub type Widened<T, Factor> = Deferred<T, Widening<Factor>>;
pub type Narrowed<T, Factor> = Deferred<T, Narrowing<Factor>>;
/// The tree `T` as a layout like `L`, for elements that are `Wider / Narrower` times as wide.
pub type Rescaled<L, Wider, Narrower, T> =
    Dressed<<SwizzleOf<L> as MaybeSwizzle>::Rescaled<Wider, Narrower>, T>;

pub const fn upcastable<A: Arranged, Factor: Extent>() -> Verdict {
    without_basis::<A>()
        .and(widens::<TreeIn<A>>(Factor::KNOWN))
        .and(rescales::<SwizzleOf<A::Layout>>(Factor::KNOWN, Some(1)))
}

pub const fn downcastable<A: Arranged, Factor: Extent>() -> Verdict {
    without_basis::<A>()
        .and(narrows::<TreeIn<A>>(Factor::KNOWN))
        .and(representable::<Narrowed<TreeIn<A>, Factor>>())
        .and(rescales::<SwizzleOf<A::Layout>>(Some(1), Factor::KNOWN))
}

/// For a tree that passed [`Survey::widens`].
#[inline(always)]
pub fn widened<T: Tree, Factor: Extent>(tree: T, factor: Factor) -> Widened<T, Factor> {
    deferred::<T, Widening<Factor>>(tree.map_leaves(Widen(factor, PhantomData)))
}

/// The caller has refused what [`downcastable`] does.
#[inline(always)]
pub fn narrowed<T: Tree, Factor: Extent>(
    tree: T,
    factor: Factor,
) -> Result<Narrowed<T, Factor>, Refusal> {
    Survey::of(tree, factor.value()).narrows().into_result()?;
    measured(deferred::<T, Narrowing<Factor>>(tree.map_leaves(Narrow(factor, PhantomData))))
}

/// Refuses a pitch that moves by less than a wide element, since the type promised to keep its extent.
#[inline(always)]
fn check_extents(narrow: impl Tree, wide: impl Tree, factor: isize) -> Result<(), Refusal> {
    let (mut found, mut expected) = (1isize, 1isize);
    narrow.for_each_leaf(&mut |extent, stride| found *= wide_extent(extent, stride, factor).max(1));
    wide.for_each_leaf(&mut |extent, _| expected *= extent.max(1) as isize);
    Verdict::unless(found != expected, Refusal::StaticMismatch { expected, found: found as i128 })
        .into_result()
}

computed! {
    /// The result of [`Recasting::upcast`].
    pub type Upcast<L, Factor> = Rescaled<L, Factor, U1, Widened<TreeOf<L>, Factor>>;
    /// The result of [`Recasting::downcast`].
    pub type Downcast<L, Factor> = Rescaled<L, U1, Factor, Narrowed<TreeOf<L>, Factor>>;
}

laws! {
    upcast [Factor: Extent](factor: Factor) -> Upcast<A::Layout, Factor>:
        upcastable::<A, Factor>(), "cannot upcast {} by {}", name_of::<A>(), Outline::Int(Factor::KNOWN);
    downcast [Factor: Extent](factor: Factor) -> Downcast<A::Layout, Factor>:
        downcastable::<A, Factor>(), "cannot downcast {} by {}", name_of::<A>(), Outline::Int(Factor::KNOWN);
}

/// Changing the width of the elements that a layout counts: part `p` of the wide element at `w` is the narrow one at
/// `factor * w + p`. The nesting stays. A view has `recast`.
///
/// A swizzle's base follows, so the factor must then be a static power of two. A padded format or tile is refused.
pub trait Recasting: FixedRank {
    fallible! {
        /// The layout of the wide elements, of `factor` narrow ones each, that this layout touches.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((8, 3):(1, 16)).upcast(ints!(4)), layout!((2, 3):(1, 4)));
        ///
        /// let halves = Swizzle::<3, 3, 3>.over(layout!((8, 64):(64, 1)));
        /// assert_eq!(halves.upcast(ints!(8)), Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1))));
        /// ```
        fn upcast / try_upcast [Factor: Extent] (self, factor: Factor) -> Upcast<Self, Factor>,
        errors "If `factor` is 0, a run of narrow elements would start inside a wide one, or `factor` does not divide a \
            swizzle's origin. Beside a static stride 1, a run-time stride must keep its static extent.",
        checks { const { obey::<upcast<Self, Factor>>() } }
        {
            let tree = unpadded(self.tree())?;
            Survey::of(tree, factor.value()).widens().into_result()?;
            let wide = widened(tree, factor);
            if const { KeepsPitches::<Self::Tree, Factor>::BOOL } {
                check_extents(tree, wide, factor.value())?;
            }
            Ok(self.kind().swizzle().rescaled(factor, U1::BLANK)?.dress(wide, TRUSTED))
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
        checks { const { obey::<downcast<Self, Factor>>() } }
        {
            let narrow = narrowed(unpadded(self.tree())?, factor)?;
            Ok(self.kind().swizzle().rescaled(U1::BLANK, factor)?.dress(narrow, TRUSTED))
        }
    }
}

impl<L: FixedRank> Recasting for L {}
