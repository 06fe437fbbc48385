//! The trees that are lists of modes.

use super::{AxisMap, LeafMap, ModeFold, Tree, UNIT, Unit};
use crate::{
    int::{
        arithmetic::{CeilDiv, Int, Mul, ceil_div},
        boolean::{Both, No, Yes},
        natural::{Natural, Next},
    },
    layout::{
        Layout,
        choose::{Choose, IfTree},
        flat::Flat,
        plain::Growing,
        sealed::Trusted,
    },
    tuple::{Cons, Nil, outline::Outline},
};
use typenum::{U0, U1};

impl Tree for Nil {
    const SHAPE: Outline = Outline::Nil;
    const STRIDE: Outline = Outline::Nil;
    const BLANK: Self = Nil;

    type IsStatic = Yes;
    type IsList = Yes;
    type IsNil = Yes;
    type IsClip = No;
    type Rank = U0;
    type Head = Unit;
    type Tail = Nil;
    type Opened = Nil;
    type Simplest = Unit;
    type Size = U1;
    type Layout = Layout<(), ()>;
    type Leaves<Rest: Flat> = Rest;
    type MapLeaves<Map: LeafMap> = Nil;
    type MapAxes<Map: AxisMap> = Nil;
    type Fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree> = End;
    type Cover<Count: Int> = Nil;

    #[inline(always)]
    fn head(self) -> Unit {
        UNIT
    }
    #[inline(always)]
    fn simplest(self) -> Unit {
        UNIT
    }
    #[inline(always)]
    fn tail(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn opened(self) -> Nil {
        Nil
    }
    #[inline(always)]
    fn size(self) -> U1 {
        U1::BLANK
    }
    #[inline(always)]
    fn layout(self, trusted: Trusted) -> Self::Layout {
        Layout::from_parts((), (), trusted)
    }
    #[inline(always)]
    fn leaves<Rest: Flat>(self, rest: Rest) -> Rest {
        rest
    }
    #[inline(always)]
    fn map_leaves<Map: LeafMap>(self, _: Map) -> Nil {
        Nil
    }
    #[inline(always)]
    fn map_axes<Map: AxisMap>(self, _: &mut impl FnMut(usize, usize) -> usize) -> Nil {
        Nil
    }
    #[inline(always)]
    fn fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree>(
        self,
        _: Step,
        _: Other,
        end: End,
    ) -> End {
        end
    }
    #[inline(always)]
    fn cover<Count: Int>(self, _: Count) -> Nil {
        Nil
    }
    #[inline(always)]
    fn offset_at(self, _: usize) -> isize {
        0
    }
    #[inline(always)]
    fn for_each_leaf(self, _: &mut impl FnMut(usize, isize)) {}
    #[inline(always)]
    fn from_leaves(_: &mut impl FnMut() -> (isize, isize)) -> Nil {
        Nil
    }
}

impl<H: Tree, T: Tree> Tree for Cons<H, T> {
    const SHAPE: Outline = Outline::Cons(&H::SHAPE, &T::SHAPE);
    const STRIDE: Outline = Outline::Cons(&H::STRIDE, &T::STRIDE);
    const BLANK: Self = Cons(H::BLANK, T::BLANK);

    type IsStatic = Both<H::IsStatic, T::IsStatic>;
    type IsList = Yes;
    type IsNil = No;
    type IsClip = No;
    type Rank = Next<T::Rank>;
    type Head = H;
    type Tail = T;
    type Opened = Self;
    type Simplest = IfTree<T::IsNil, H, Self>;
    type Size = Mul<H::Size, T::Size>;
    type Layout = <T::Layout as Growing>::Preceded<H::Layout>;
    type Leaves<Rest: Flat> = H::Leaves<T::Leaves<Rest>>;
    type MapLeaves<Map: LeafMap> = Cons<H::MapLeaves<Map>, T::MapLeaves<Map>>;
    type MapAxes<Map: AxisMap> = Cons<H::MapAxes<Map>, T::MapAxes<Map>>;
    type Fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree> =
        Step::Output<Position, H, Other::Head, T::Fold<Step, Position::Next, Other::Tail, End>>;
    type Cover<Count: Int> =
        IfTree<T::IsNil, Cons<H::Cover<Count>, Nil>, Cons<H, T::Cover<CeilDiv<Count, H::Size>>>>;

    #[inline(always)]
    fn head(self) -> H {
        self.0
    }
    #[inline(always)]
    fn tail(self) -> T {
        self.1
    }
    #[inline(always)]
    fn simplest(self) -> Self::Simplest {
        T::IsNil::if_tree(self.0, self)
    }
    #[inline(always)]
    fn opened(self) -> Self {
        self
    }
    #[inline(always)]
    fn size(self) -> Self::Size {
        // Every tree whose size is asked for has been measured, so this cannot overflow.
        Int::from_value(self.0.size().value().wrapping_mul(self.1.size().value()))
    }
    #[inline(always)]
    fn layout(self, trusted: Trusted) -> Self::Layout {
        self.1.layout(trusted).preceded(self.0.layout(trusted), trusted)
    }
    #[inline(always)]
    fn leaves<Rest: Flat>(self, rest: Rest) -> Self::Leaves<Rest> {
        self.0.leaves(self.1.leaves(rest))
    }
    #[inline(always)]
    fn map_leaves<Map: LeafMap>(self, map: Map) -> Self::MapLeaves<Map> {
        Cons(self.0.map_leaves(map), self.1.map_leaves(map))
    }
    #[inline(always)]
    fn map_axes<Map: AxisMap>(
        self,
        map: &mut impl FnMut(usize, usize) -> usize,
    ) -> Self::MapAxes<Map> {
        Cons(self.0.map_axes::<Map>(map), self.1.map_axes::<Map>(map))
    }
    #[inline(always)]
    fn fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree>(
        self,
        step: Step,
        other: Other,
        end: End,
    ) -> Self::Fold<Step, Position, Other, End> {
        let rest = self.1.fold::<_, Position::Next, _, _>(step, other.tail(), end);
        step.step::<Position, _, _, _>(self.0, other.head(), rest)
    }
    #[inline(always)]
    fn cover<Count: Int>(self, count: Count) -> Self::Cover<Count> {
        let Cons(head, tail) = self;
        T::IsNil::if_tree(
            Cons(head.cover(count), Nil),
            Cons(head, tail.cover(ceil_div(count, head.size()))),
        )
    }
    #[inline(always)]
    fn offset_at(self, index: usize) -> isize {
        if const { T::SHAPE.modes() == 0 } {
            return self.0.offset_at(index);
        }
        let inner = self.0.count().max(1);
        // Left as a remainder, that of a small index would become a branch before it became a mask.
        let (digit, rest) = if const { matches!(H::SHAPE.size(), Some(size) if size.is_power_of_two()) }
        {
            (index & (inner - 1), index >> inner.trailing_zeros())
        } else {
            (index % inner, index / inner)
        };
        self.0.offset_at(digit).wrapping_add(self.1.offset_at(rest))
    }
    #[inline(always)]
    fn for_each_leaf(self, visit: &mut impl FnMut(usize, isize)) {
        self.0.for_each_leaf(visit);
        self.1.for_each_leaf(visit);
    }
    #[inline(always)]
    fn from_leaves(next: &mut impl FnMut() -> (isize, isize)) -> Self {
        Cons(H::from_leaves(next), T::from_leaves(next))
    }
}
