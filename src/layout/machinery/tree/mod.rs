//! The form that the algebra works on: shape and stride zipped into one tree.
//!
//! Each type function has a value function beside it, and the compiler checks that the two agree.

mod branch;
mod leaf;

use crate::{
    int::{arithmetic::Int, boolean::Bool, natural::Natural},
    layout::{
        PlainLayout, deferred::Deferring, flat::Flat, mapping::Part, ordered::Compacting,
        sealed::Trusted,
    },
    tuple::{Nil, outline::Outline},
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
pub trait Tree: Copy + Send + Sync + 'static + Compacting + Deferring {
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
