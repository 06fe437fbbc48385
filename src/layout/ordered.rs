//! Compact layouts of a shape, in a chosen order of its modes.

use super::{
    IntTuple, Refusal,
    checked::{Ordering, obey},
    choose::{Choose, IfTree},
    computed::computed,
    fallible::fallible,
    flat::Flat,
    form::{AtInteger, Form, FormOf, Numbers, ShapeTree},
    leaves::Leaves,
    list::{Fold, mode_fold},
    locate::nested_within,
    measure::measured,
    sealed::TRUSTED,
    tree::{Clip, LayoutOf, Leaf, LeavesOf, SizeOf, Tree},
    verdict::{Verdict, attempt},
};
use crate::{
    int::{
        arithmetic::{Int, IsOne, IsSmaller, Mul},
        boolean::IfInt,
        natural::Natural,
    },
    layout::measure::must_be_shape,
    tuple::{Cons, Keep, Nil},
};
use core::{convert::Infallible, marker::PhantomData};
use typenum::{U0, U1};

/// Replaces a tree's strides by compact ones that start at `Start`. As in CuTe, a static extent 1 gets stride 0.
pub trait Compacting {
    type LeftFirst<Start: Int>: Tree;
    type RightFirst<Start: Int>: Tree;

    fn left_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start>;
    fn right_first<Start: Int>(self, start: Start) -> Self::RightFirst<Start>;
}

impl<S: Int, D: Int> Compacting for Leaf<S, D> {
    type LeftFirst<Start: Int> = Leaf<S, IfInt<IsOne<S>, U0, Start>>;
    type RightFirst<Start: Int> = Self::LeftFirst<Start>;

    #[inline(always)]
    fn left_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start> {
        Leaf(self.0, start.cast())
    }
    #[inline(always)]
    fn right_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start> {
        self.left_first(start)
    }
}

impl<V: Int, M: Int, P: Tree> Compacting for Clip<V, M, P> {
    type LeftFirst<Start: Int> = <Leaf<V, U0> as Compacting>::LeftFirst<Start>;
    type RightFirst<Start: Int> = Self::LeftFirst<Start>;

    #[inline(always)]
    fn left_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start> {
        Leaf(self.valid, U0::BLANK).left_first(start)
    }
    #[inline(always)]
    fn right_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start> {
        self.left_first(start)
    }
}

impl Compacting for Nil {
    type LeftFirst<Start: Int> = Nil;
    type RightFirst<Start: Int> = Nil;

    #[inline(always)]
    fn left_first<Start: Int>(self, _: Start) -> Nil {
        Nil
    }
    #[inline(always)]
    fn right_first<Start: Int>(self, _: Start) -> Nil {
        Nil
    }
}

impl<H: Tree, T: Tree> Compacting for Cons<H, T> {
    type LeftFirst<Start: Int> = Cons<H::LeftFirst<Start>, T::LeftFirst<Mul<Start, H::Size>>>;
    type RightFirst<Start: Int> = Cons<H::RightFirst<Mul<Start, T::Size>>, T::RightFirst<Start>>;

    #[inline(always)]
    fn left_first<Start: Int>(self, start: Start) -> Self::LeftFirst<Start> {
        Cons(self.0.left_first(start), self.1.left_first(product(start, self.0.size())))
    }
    #[inline(always)]
    fn right_first<Start: Int>(self, start: Start) -> Self::RightFirst<Start> {
        Cons(self.0.right_first(product(start, self.1.size())), self.1.right_first(start))
    }
}

/// Callers measure the shape first, so no product of its extents overflows.
#[inline(always)]
fn product<A: Int, B: Int>(a: A, b: B) -> Mul<A, B> {
    Int::from_value(a.value().wrapping_mul(b.value()))
}

pub type LeftFirst<T> = <T as Compacting>::LeftFirst<U1>;
pub type RightFirst<T> = <T as Compacting>::RightFirst<U1>;

computed! {
    /// The result of [`row_major`].
    pub type RowMajor<S> = LayoutOf<RightFirst<ShapeTree<S>>>;
    /// The result of [`col_major`].
    pub type ColMajor<S> = LayoutOf<LeftFirst<ShapeTree<S>>>;
    /// The result of [`ordered`].
    pub type Ordered<S, Order> = LayoutOf<InOrder<ShapeTree<S>, FormOf<Order>>>;
}

fallible! {
    /// The compact layout of a shape in which the last leaf runs fastest, as in C and NumPy.
    ///
    /// An index into a nested mode still runs over its first leaf fastest, so only for a flat shape is the result
    /// [`is_row_major`](super::Mapping::is_row_major).
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((2, 3, 4)).to_string(), "(2,3,4):(12,4,_1)");
    /// assert_eq!(row_major(ints!((2, 3))), layout!((2, 3):(3, 1)));
    /// ```
    pub fn row_major / try_row_major [S: IntTuple] (shape: S) -> RowMajor<S>,
    errors "If the size overflows an `isize`.",
    checks { const { must_be_shape::<ShapeTree<S>>() } }
    { Ok(measured(shape.form().shape_tree())?.right_first(U1::BLANK).layout(TRUSTED)) }
}

fallible! {
    /// The compact layout of a shape in which the first leaf runs fastest, as in Fortran and CuTe.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(col_major((2, 3, 4)).to_string(), "(2,3,4):(_1,2,6)");
    /// ```
    pub fn col_major / try_col_major [S: IntTuple] (shape: S) -> ColMajor<S>,
    errors "If the size overflows an `isize`.",
    checks { const { must_be_shape::<ShapeTree<S>>() } }
    { Ok(measured(shape.form().shape_tree())?.left_first(U1::BLANK).layout(TRUSTED)) }
}

fallible! {
    /// The compact layout of a shape in which the part under the smallest entry of `order` runs fastest.
    ///
    /// `order` is static, has no two equal entries, and is nested like the shape or more coarsely.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(ordered(ints!((2, 3, 4)), ints!((2, 0, 1))), layout!((2, 3, 4):(12, 1, 3)));
    /// ```
    pub fn ordered / try_ordered [S: IntTuple, Order: IntTuple] (shape: S, order: Order) -> Ordered<S, Order>,
    errors "If the size overflows an `isize`.",
    checks { const { obey::<Ordering<S, Order>>() } }
    { Ok(in_order(measured(shape.form().shape_tree())?, order.form()).layout(TRUSTED)) }
}

/// Whether `Order` is an order for the parts of `Shape`.
pub const fn orders<Shape: Tree, Order: Numbers>() -> Verdict {
    let entries = attempt!(Leaves::of_type::<Order::Tree>());
    let mut verdict = nested_within(Order::OUTLINE, Shape::SHAPE)
        .and(Verdict::unless(!entries.is_known(), Refusal::NotStatic {}));
    let mut pair = 0;
    while pair < entries.count * entries.count {
        let (one, other) = (pair / entries.count, pair % entries.count);
        let entry = entries.extents[one];
        verdict = verdict.and(Verdict::unless(
            one != other && entry == entries.extents[other],
            Refusal::TiedOrder { entry },
        ));
        pair += 1;
    }
    verdict
}

/// A leaf `size:entry` for each entry of an order.
type Ranks<Shape, Order> = LeavesOf<<Order as Numbers>::Zip<SizeAndEntry, Shape, Keep>>;

pub type InOrder<Shape, Order> = <Order as Numbers>::Zip<Place<Ranks<Shape, Order>>, Shape, Keep>;
#[inline(always)]
pub fn in_order<Shape: Tree, Order: Numbers>(shape: Shape, order: Order) -> InOrder<Shape, Order> {
    let Ok(ranks) = order.zip(&mut SizeAndEntry, shape, Keep);
    let Ok(placed) = order.zip(&mut Place(ranks.leaves(Nil)), shape, Keep);
    placed
}

pub struct SizeAndEntry;
impl AtInteger for SizeAndEntry {
    type Error = Infallible;
    type Output<Entry: Int, Part: Tree, Extra: Form> = Leaf<Part::Size, Entry>;

    #[inline(always)]
    fn apply<Entry: Int, Part: Tree, Extra: Form>(
        &mut self,
        entry: Entry,
        part: Part,
        _: Extra,
    ) -> Result<Leaf<Part::Size, Entry>, Infallible> {
        Ok(Leaf(part.size(), entry))
    }
}

pub struct Place<Ranks>(Ranks);
impl<Ranks: Flat> AtInteger for Place<Ranks> {
    type Error = Infallible;
    type Output<Entry: Int, Part: Tree, Extra: Form> =
        Part::LeftFirst<SizeOf<Fold<Ranks, Faster<Entry>>>>;

    #[inline(always)]
    fn apply<Entry: Int, Part: Tree, Extra: Form>(
        &mut self,
        _: Entry,
        part: Part,
        _: Extra,
    ) -> Result<Self::Output<Entry, Part, Extra>, Infallible> {
        Ok(part.left_first(super::list::fold(self.0, Faster(PhantomData::<Entry>)).size()))
    }
}

type IsFaster<Rank, Entry> = IsSmaller<<LeavesOf<Rank> as Flat>::Stride, Entry>;

/// Keeps the ranks whose entry is below `Entry`.
#[derive(Clone, Copy)]
pub struct Faster<Entry>(PhantomData<Entry>);
mode_fold!(
    impl<Entry: Int> for Faster<Entry>,
    <At, Rank, Other, Rest> -> IfTree<IsFaster<Rank, Entry>, Cons<Rank, Rest>, Rest>,
    |self, rank, _, rest| IsFaster::<Rank, Entry>::if_tree(Cons(rank, rest), rest),
);
