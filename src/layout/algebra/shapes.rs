//! Arithmetic on extents and shapes, whose results are static where the operands are.

use crate::{
    int::{
        arithmetic::{Add, CeilDiv, Int},
        natural::Natural,
    },
    layout::{
        Checked, IntTuple, Layout, PlainLayout, Refusal,
        checked::{Ruled, Ruling, obey},
        choose::{Choose, IfTree},
        computed::computed,
        fallible::fallible,
        form::{FormOf, Numbers, ShapeTree, outline},
        list::{Fold, ModeSizes, mode_fold, mode_sizes},
        measure::{measured, must_be_shape, representable},
        ordered::ColMajor,
        sealed::TRUSTED,
        tree::{Leaf, LeavesOf, ShapeOf, SizeOf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Nil, Number, outline::Outline},
};
use typenum::U0;

/// The division of a shape's form by a shape's tree.
pub trait Shaping {
    type Over<By: Tree>: Tree;

    fn over<By: Tree>(self, by: By, rounding: Rounding) -> Result<Self::Over<By>, Refusal>;
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Up,
    /// Of two integers one must divide the other.
    Exact,
}

impl Rounding {
    #[inline(always)]
    const fn allows(self, value: usize, divisor: usize) -> Verdict {
        let is_uneven = !value.is_multiple_of(divisor) && !divisor.is_multiple_of(value);
        Verdict::unless(divisor == 0, Refusal::NotPositive { value: 0 }).and(Verdict::unless(
            matches!(self, Self::Exact) && is_uneven,
            Refusal::NotDivisible { value: value as isize, divisor: divisor as isize },
        ))
    }
}

type Quotient<A, B> = Leaf<CeilDiv<A, B>, U0>;
#[inline(always)]
fn quotient<A: Int, B: Int>(a: A, b: B) -> Quotient<A, B> {
    Leaf(crate::int::arithmetic::ceil_div(a, b), U0::BLANK)
}

impl<I: Int> Shaping for Number<I> {
    type Over<By: Tree> = Quotient<I, By::Size>;

    #[inline(always)]
    fn over<By: Tree>(self, by: By, rounding: Rounding) -> Result<Self::Over<By>, Refusal> {
        rounding
            .allows(self.0.cast(), by.count())
            .into_result()
            .map(|()| quotient(self.0, by.size()))
    }
}

impl Shaping for Nil {
    type Over<By: Tree> = Nil;

    #[inline(always)]
    fn over<By: Tree>(self, _: By, _: Rounding) -> Result<Nil, Refusal> {
        Ok(Nil)
    }
}

impl<H: Numbers, R: Numbers> Shaping for Cons<H, R> {
    type Over<By: Tree> = Cons<
        H::Over<By::Head>,
        R::Over<IfTree<By::IsList, By::Tail, Quotient<By::Size, SizeOf<H::Tree>>>>,
    >;

    #[inline(always)]
    fn over<By: Tree>(self, by: By, rounding: Rounding) -> Result<Self::Over<By>, Refusal> {
        let left = By::IsList::if_tree(by.tail(), quotient(by.size(), self.0.shape_tree().size()));
        Ok(Cons(self.0.over(by.head(), rounding)?, self.1.over(left, rounding)?))
    }
}

const fn divides(shape: Outline, mut by: Outline, rounding: Rounding) -> Verdict {
    if !shape.is_tuple() {
        return match (shape.size(), by.size()) {
            (Some(value), Some(divisor)) => rounding.allows(value, divisor),
            _ => Verdict::Undecided,
        };
    }
    let (expected, found, mut mode) = (shape.modes(), by.modes(), 0);
    let ranks_differ =
        found > expected || (found < expected && matches!(rounding, Rounding::Exact));
    let mut verdict =
        Verdict::unless(by.is_tuple() && ranks_differ, Refusal::RankMismatch { expected, found });
    while mode < expected {
        verdict = verdict.and(divides(
            shape.mode(mode),
            if by.is_tuple() { by.mode(mode) } else { by },
            rounding,
        ));
        by = match (by, shape.mode_size(mode)) {
            (Outline::Int(Some(left)), Some(size @ 1..)) => {
                Outline::of((left as usize).div_ceil(size))
            }
            (Outline::Int(_), _) => Outline::Int(None),
            _ => by,
        };
        mode += 1;
    }
    verdict
}

const fn divisible<A: IntTuple, B: IntTuple>(rounding: Rounding) -> Verdict {
    let (shape, by) = (outline::<A>(), outline::<B>());
    representable::<ShapeTree<A>>()
        .and(representable::<ShapeTree<B>>())
        .and(divides(shape, by, rounding))
        .and(match (shape.size(), by.size(), outline::<ShapeQuotient<A, B>>().size()) {
            (Some(size), Some(by), Some(quotient)) => covers(size, by, quotient),
            _ => Verdict::Undecided,
        })
}

pub struct Division<A, B, const EXACT: bool>(core::marker::PhantomData<(A, B)>);

impl<A: IntTuple, B: IntTuple, const EXACT: bool> Ruled for Division<A, B, EXACT> {
    const RULING: Ruling = Ruling {
        verdict: divisible::<A, B>(if EXACT { Rounding::Exact } else { Rounding::Up }),
        template: "cannot divide {} by {}",
        outlines: &[outline::<A>(), outline::<B>()],
    };
}

impl Checked<Layout<(), ()>> {
    /// Starts from the column-major layout of the result of [`ceil_div`].
    pub const fn ceil_div<A: IntTuple, B: IntTuple>(
        _shape: A,
        _by: B,
    ) -> Checked<ColMajor<ShapeQuotient<A, B>>, Division<A, B, false>> {
        Self::new().next()
    }

    /// Starts from the column-major layout of the result of [`shape_div`].
    pub const fn shape_div<A: IntTuple, B: IntTuple>(
        _shape: A,
        _by: B,
    ) -> Checked<ColMajor<ShapeQuotient<A, B>>, Division<A, B, true>> {
        Self::new().next()
    }
}

/// Rounding the divisor up between entries can leave too little, as for `(4,4)` by 5.
#[inline(always)]
const fn covers(size: usize, by: usize, quotient: usize) -> Verdict {
    Verdict::unless(
        quotient.saturating_mul(by) < size,
        Refusal::NotDivisible { value: size as isize, divisor: by as isize },
    )
}

#[inline(always)]
fn divided<A: IntTuple, B: IntTuple>(
    shape: A,
    by: B,
    rounding: Rounding,
) -> Result<ShapeQuotient<A, B>, Refusal> {
    let (size, by) =
        (measured(shape.form().shape_tree())?.count(), measured(by.form().shape_tree())?);
    let quotient = shape.form().over(by, rounding)?;
    if const { outline::<A>().is_tuple() } {
        covers(size, by.count(), quotient.count()).into_result()?;
    }
    Ok(quotient.layout(TRUSTED).shape())
}

#[derive(Clone, Copy)]
pub struct AddUp;
mode_fold!(impl for AddUp, <At, Mode, Other, Rest> -> Leaf<Add<Mode::Size, Rest::Size>, U0>);
type Total<S> = SizeOf<Fold<LeavesOf<ShapeTree<S>>, AddUp, Nil, Leaf<U0, U0>>>;

computed! {
    /// The result of [`product`].
    pub type ShapeProduct<S> = <SizeOf<ShapeTree<S>> as Int>::AsExtent;
    /// The result of [`sum`].
    pub type ShapeSum<S> = <Total<S> as Int>::AsExtent;
    /// The result of [`product_each`].
    pub type ProductEach<S> = ShapeOf<ModeSizes<ShapeTree<S>>>;
    /// The result of [`ceil_div`] and [`shape_div`].
    pub type ShapeQuotient<A, B> = ShapeOf<<FormOf<A> as Shaping>::Over<ShapeTree<B>>>;
}

fallible! {
    /// The product of all the integers of a shape, as an [`Extent`](crate::int::Extent).
    ///
    /// ```
    /// # use tile_algebra::{layout::product, prelude::*};
    /// fn doubled(extent: impl Extent) -> impl Extent {
    ///     product((extent, ints!(2)))
    /// }
    /// assert_eq!((product(ints!((4, (2, 3)))), doubled(5).get()), (ints!(24), 10));
    /// ```
    pub fn product / try_product [S: IntTuple] (shape: S) -> ShapeProduct<S>,
    errors "If it overflows an `isize`.",
    checks { const { must_be_shape::<ShapeTree<S>>() } }
    { Ok(measured(shape.form().shape_tree())?.size().cast()) }
}

fallible! {
    /// The sum of all the integers of a shape, as an [`Extent`](crate::int::Extent).
    ///
    /// ```
    /// # use tile_algebra::{layout::sum, prelude::*};
    /// assert_eq!((sum(ints!((32, 1))), sum((ints!(4), (2, 3)))), (ints!(33), 9));
    /// ```
    pub fn sum / try_sum [S: IntTuple] (shape: S) -> ShapeSum<S>,
    errors "If it overflows an `isize`.",
    {
        let mut total = Ok(0usize);
        shape.map_to_index(&mut |extent| {
            total = total.and_then(|total| match total.checked_add(extent) {
                Some(sum) if sum < isize::MAX as usize => Ok(sum),
                _ => Err(Refusal::Overflow { left: total as i128, right: extent as i128 }),
            });
            extent
        });
        total.map(Int::cast)
    }
}

fallible! {
    /// The tuple of the sizes of a shape's modes. An integer gives a tuple of one.
    ///
    /// ```
    /// # use tile_algebra::{layout::product_each, prelude::*};
    /// assert_eq!(product_each(ints!(((2, 3), 4))), ints!((6, 4)));
    /// ```
    pub fn product_each / try_product_each [S: IntTuple] (shape: S) -> ProductEach<S>,
    errors "If the size overflows an `isize`.",
    checks { const { must_be_shape::<ShapeTree<S>>() } }
    { Ok(mode_sizes(measured(shape.form().shape_tree())?).layout(TRUSTED).shape()) }
}

fallible! {
    /// Divides a shape, rounding up: `product(result) * product(by) >= product(shape)`.
    ///
    /// Two tuples go entry by entry, and a shorter `by` is padded with 1. An integer is divided by the product of a
    /// tuple. A tuple is divided by an integer from the left, each entry taking as much of it as it can.
    ///
    /// ```
    /// # use tile_algebra::{layout::ceil_div, prelude::*};
    /// assert_eq!(ceil_div(ints!((10, 7, 3)), ints!((4, 2))), ints!((3, 4, 3)));
    /// assert_eq!(ceil_div(200, ints!(128)), 2);
    /// ```
    pub fn ceil_div / try_ceil_div [A: IntTuple, B: IntTuple] (shape: A, by: B) -> ShapeQuotient<A, B>,
    errors "If `by` holds a 0, the result would break the law, or a size overflows an `isize`.",
    checks { const { obey::<Division<A, B, false>>() } }
    { divided(shape, by, Rounding::Up) }
}

fallible! {
    /// [`ceil_div`], where tuples have equal ranks, and of two integers one divides the other.
    ///
    /// ```
    /// # use tile_algebra::{layout::{shape_div, try_shape_div}, prelude::*};
    /// assert_eq!(shape_div(ints!((4, 6)), ints!(8)), ints!((1, 3)));
    /// assert!(try_shape_div((6, 4), 4).is_err());
    /// ```
    pub fn shape_div / try_shape_div [A: IntTuple, B: IntTuple] (shape: A, by: B) -> ShapeQuotient<A, B>,
    errors "If neither of two integers divides the other, or as for [`ceil_div`].",
    checks { const { obey::<Division<A, B, true>>() } }
    { divided(shape, by, Rounding::Exact) }
}
