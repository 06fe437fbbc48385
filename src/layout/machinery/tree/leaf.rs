//! The trees of one mode: leaves and clips.

use super::{AxisMap, Clip, Leaf, LeafMap, ModeFold, Tree};
use crate::{
    int::{
        arithmetic::Int,
        boolean::{Both, No, Yes},
        natural::Natural,
    },
    layout::{Layout, flat::Flat, sealed::Trusted},
    tuple::{Cons, Nil, outline::Outline},
};
use typenum::{U0, U1};

/// What a leaf and a clip share: each is a list of itself.
macro_rules! single_mode {
    () => {
        type IsList = No;
        type IsNil = No;
        type Rank = U1;
        type Head = Self;
        type Tail = Nil;
        type Simplest = Self;
        type Fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree> =
            Step::Output<Position, Self, Other::Head, End>;

        #[inline(always)]
        fn head(self) -> Self {
            self
        }
        #[inline(always)]
        fn simplest(self) -> Self {
            self
        }
        #[inline(always)]
        fn tail(self) -> Nil {
            Nil
        }
        #[inline(always)]
        fn fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree>(
            self,
            step: Step,
            other: Other,
            end: End,
        ) -> Self::Fold<Step, Position, Other, End> {
            step.step::<Position, _, _, _>(self, other.head(), end)
        }
    };
}

impl<S: Int, D: Int> Tree for Leaf<S, D> {
    const SHAPE: Outline = Outline::Int(S::KNOWN);
    const STRIDE: Outline = Outline::Int(D::KNOWN);
    const BLANK: Self = Leaf(S::BLANK, D::BLANK);

    single_mode!();
    type IsStatic = Both<S::IsKnown, D::IsKnown>;
    type IsClip = No;
    type Opened = Self;
    type Size = S;
    type Layout = Layout<S::AsExtent, D::AsStride>;
    type Leaves<Rest: Flat> = Cons<Self, Rest>;
    type MapLeaves<Map: LeafMap> = Map::Output<S, D>;
    type MapAxes<Map: AxisMap> = Leaf<Map::Output<S, S>, U0>;
    type Cover<Count: Int> = Leaf<Count, D>;

    #[inline(always)]
    fn opened(self) -> Self {
        self
    }
    #[inline(always)]
    fn size(self) -> S {
        self.0
    }
    #[inline(always)]
    fn layout(self, trusted: Trusted) -> Self::Layout {
        Layout::from_parts(self.0.cast(), self.1.cast(), trusted)
    }
    #[inline(always)]
    fn leaves<Rest: Flat>(self, rest: Rest) -> Cons<Self, Rest> {
        Cons(self, rest)
    }
    #[inline(always)]
    fn map_leaves<Map: LeafMap>(self, map: Map) -> Map::Output<S, D> {
        map.apply(self.0, self.1)
    }
    #[inline(always)]
    fn map_axes<Map: AxisMap>(
        self,
        map: &mut impl FnMut(usize, usize) -> usize,
    ) -> Self::MapAxes<Map> {
        Leaf(map(self.count(), self.count()).cast(), U0::BLANK)
    }
    #[inline(always)]
    fn cover<Count: Int>(self, count: Count) -> Leaf<Count, D> {
        Leaf(count, self.1)
    }
    #[inline(always)]
    fn offset_at(self, index: usize) -> isize {
        (index as isize).wrapping_mul(self.1.value())
    }
    #[inline(always)]
    fn for_each_leaf(self, visit: &mut impl FnMut(usize, isize)) {
        visit(self.count(), self.1.value());
    }
    #[inline(always)]
    fn from_leaves(next: &mut impl FnMut() -> (isize, isize)) -> Self {
        let (extent, stride) = next();
        Leaf(extent.cast(), stride.cast())
    }
}

impl<V: Int, M: Int, P: Tree> Tree for Clip<V, M, P> {
    const SHAPE: Outline = Outline::Clip(V::KNOWN, &P::SHAPE);
    const STRIDE: Outline = P::STRIDE;
    const BLANK: Self = Clip { valid: V::BLANK, max: M::BLANK, padded: P::BLANK };

    single_mode!();
    type IsStatic = Both<Both<V::IsKnown, M::IsKnown>, P::IsStatic>;
    type IsClip = Yes;
    type Opened = P;
    type Size = V;
    type Layout = P::Layout;
    type Leaves<Rest: Flat> = P::Leaves<Rest>;
    type MapLeaves<Map: LeafMap> = P::MapLeaves<Map>;
    type MapAxes<Map: AxisMap> = Leaf<Map::Output<V, M>, U0>;
    type Cover<Count: Int> = Clip<Count, M, P::Cover<Count>>;

    #[inline(always)]
    fn opened(self) -> P {
        self.padded
    }
    #[inline(always)]
    fn size(self) -> V {
        self.valid
    }
    #[inline(always)]
    fn layout(self, trusted: Trusted) -> P::Layout {
        self.padded.layout(trusted)
    }
    #[inline(always)]
    fn leaves<Rest: Flat>(self, rest: Rest) -> P::Leaves<Rest> {
        self.padded.leaves(rest)
    }
    #[inline(always)]
    fn map_leaves<Map: LeafMap>(self, map: Map) -> P::MapLeaves<Map> {
        self.padded.map_leaves(map)
    }
    #[inline(always)]
    fn map_axes<Map: AxisMap>(
        self,
        map: &mut impl FnMut(usize, usize) -> usize,
    ) -> Self::MapAxes<Map> {
        Leaf(map(self.valid.cast(), self.max.cast()).cast(), U0::BLANK)
    }
    #[inline(always)]
    fn cover<Count: Int>(self, count: Count) -> Self::Cover<Count> {
        Clip { valid: count, max: self.max, padded: self.padded.cover(count) }
    }
    #[inline(always)]
    fn offset_at(self, index: usize) -> isize {
        // Leaves that static values prove contiguous, such as the rows of NZ, need no division.
        self.padded.leaves(Nil).coalesced().offset_at(index)
    }
    #[inline(always)]
    fn for_each_leaf(self, visit: &mut impl FnMut(usize, isize)) {
        self.padded.for_each_leaf(visit);
    }
    fn from_leaves(next: &mut impl FnMut() -> (isize, isize)) -> Self {
        let padded = P::from_leaves(next);
        Clip { valid: padded.size().cast(), max: padded.size().cast(), padded }
    }
}
