//! The form that the algebra works on: shape and stride zipped into one tree.
//!
//! Each type function has a value function beside it, and the compiler checks that the two agree.

use super::{
    Layout, PlainLayout,
    choose::{Choose, IfTree},
    deferred::Deferring,
    flat::Flat,
    mapping::Part,
    ordered::Compacting,
    plain::Growing,
    sealed::Trusted,
};
use crate::{
    int::{
        arithmetic::{CeilDiv, Int, Mul, ceil_div},
        boolean::{Bool, Both, No, Yes},
        natural::{Natural, Next},
    },
    tuple::{Cons, Nil, outline::Outline},
};
use typenum::{U0, U1};

/// One `extent:stride`.
#[derive(Clone, Copy)]
pub struct Leaf<Extent, Stride>(pub(crate) Extent, pub(crate) Stride);

/// The first `valid` indices of a padded tree, out of at most `max`. It counts as one leaf.
///
/// `padded` holds no further clip, and is as short as it can be: see [`Tree::Cover`].
#[derive(Clone, Copy)]
pub struct Clip<Valid, Max, Padded> {
    pub(crate) valid: Valid,
    pub(crate) max: Max,
    pub(crate) padded: Padded,
}

pub type Unit = Leaf<U1, U0>;
pub const UNIT: Unit = Unit::BLANK;
pub type Head<T> = <T as Tree>::Head;
pub type Tail<T> = <T as Tree>::Tail;
pub type Simplest<T> = <T as Tree>::Simplest;
pub type SizeOf<T> = <T as Tree>::Size;
pub type LayoutOf<T> = <T as Tree>::Layout;
pub type ShapeOf<T> = <LayoutOf<T> as PlainLayout>::Shape;
pub type LeavesOf<T> = <T as Tree>::Leaves<Nil>;

/// A leaf, or a list of trees. A leaf acts as a list of itself and every list ends in `1:0` modes, so
/// `Head` and `Tail` always exist.
pub trait Tree: Copy + Compacting + Deferring {
    const SHAPE: Outline;
    const STRIDE: Outline;
    /// The static values, with 0 for the others.
    const BLANK: Self;

    type IsStatic: Bool;
    type IsList: Bool;
    type IsNil: Bool;
    type IsClip: Bool;
    type Rank: Natural;
    type Head: Tree;
    type Tail: Tree;
    /// The padded tree of a clip; anything else is unchanged.
    type Opened: Tree;
    /// An empty list becomes `1:0`, and a list of one mode that mode.
    type Simplest: Tree;
    type Size: Int;
    /// The plain layout, padding included.
    type Layout: PlainLayout;
    /// The leaves, padding included, put before `Rest`.
    type Leaves<Rest: Flat>: Flat;
    /// Replaces each leaf, padding included.
    type MapLeaves<Map: LeafMap>: Tree;
    /// Replaces each leaf and each clip by a number.
    type MapAxes<Map: AxisMap>: Tree;
    /// Folds the modes from the right, together with those of `Other`. The first is at `Position`.
    type Fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree>: Tree;
    /// The last leaf resized, so that the tree just holds `Count` indices.
    type Cover<Count: Int>: Tree;

    fn head(self) -> Self::Head;
    fn tail(self) -> Self::Tail;
    fn opened(self) -> Self::Opened;
    fn simplest(self) -> Self::Simplest;
    fn size(self) -> Self::Size;
    fn layout(self, trusted: Trusted) -> Self::Layout;
    fn leaves<Rest: Flat>(self, rest: Rest) -> Self::Leaves<Rest>;
    fn map_leaves<Map: LeafMap>(self, map: Map) -> Self::MapLeaves<Map>;
    fn map_axes<Map: AxisMap>(
        self,
        map: &mut impl FnMut(usize, usize) -> usize,
    ) -> Self::MapAxes<Map>;
    fn fold<Step: ModeFold, Position: Natural, Other: Tree, End: Tree>(
        self,
        step: Step,
        other: Other,
        end: End,
    ) -> Self::Fold<Step, Position, Other, End>;
    fn cover<Count: Int>(self, count: Count) -> Self::Cover<Count>;

    /// The offset of a flat index. The last leaf is not reduced modulo its extent.
    fn offset_at(self, index: usize) -> isize;
    /// Visits each extent and stride from left to right, padding included.
    fn for_each_leaf(self, visit: &mut impl FnMut(usize, isize));
    /// A tree without clips, whose run-time values come from `next`, one call per leaf.
    fn from_leaves(next: &mut impl FnMut() -> (isize, isize)) -> Self;

    #[inline(always)]
    fn count(self) -> usize {
        self.size().cast()
    }

    #[inline(always)]
    fn mode_size(self, mode: usize) -> usize {
        if const { Self::SHAPE.modes() > 1 } && mode > 0 {
            self.tail().mode_size(mode - 1)
        } else {
            self.head().count()
        }
    }

    /// Visits the axes of one top-level mode: the whole of it, or each clip in it.
    #[inline(always)]
    fn for_each_axis(self, mode: usize, visit: &mut impl FnMut(Part)) {
        if const { Self::SHAPE.is_tuple() && Self::SHAPE.has_clips() } {
            self.head().for_each_axis(mode, visit);
            if const { Self::SHAPE.modes() > 1 } {
                self.tail().for_each_axis(mode, visit);
            }
        } else {
            visit(Part::Axis { mode, extent: self.count() });
            self.for_each_leaf(&mut |extent, stride| visit(Part::Leaf { extent, stride }));
        }
    }

    #[inline(always)]
    fn for_each_part(self, first_mode: usize, visit: &mut impl FnMut(Part)) {
        if const { Self::SHAPE.modes() > 0 } {
            self.head().for_each_axis(first_mode, visit);
            self.tail().for_each_part(first_mode + 1, visit);
        }
    }
}

pub trait LeafMap: Copy {
    type Output<Extent: Int, Stride: Int>: Tree;
    fn apply<Extent: Int, Stride: Int>(
        self,
        extent: Extent,
        stride: Stride,
    ) -> Self::Output<Extent, Stride>;
}

/// The type of the number that stands for an axis with these extents.
pub trait AxisMap {
    type Output<Valid: Int, Max: Int>: Int;
}

pub trait ModeFold: Copy {
    type Output<Position: Natural, Mode: Tree, Other: Tree, Rest: Tree>: Tree;

    /// A fold that is used for its type alone keeps this default.
    fn step<Position: Natural, Mode: Tree, Other: Tree, Rest: Tree>(
        self,
        _mode: Mode,
        _other: Other,
        _rest: Rest,
    ) -> Self::Output<Position, Mode, Other, Rest> {
        Tree::BLANK
    }
}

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
        self.0.offset_at(index % inner).wrapping_add(self.1.offset_at(index / inner))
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
