//! Array operations that change strides: flips, stepped slices and broadcasts.

use crate::{
    int::{
        Extent, Static, Stride,
        arithmetic::{CeilDiv, Int, IsKnown, IsOne, Mul, Neg, Sub, ceil_div, mul, neg},
        boolean::IfInt,
        natural::{Natural, Next},
    },
    layout::{
        IntTuple, Pattern, Refusal,
        arranged::{
            Arranged, TreeIn, bare, kind_of, moved, name_of, rearranged, shape_of, tree_of,
            unpadded, unpadded_tree_of, without_basis,
        },
        checked::{laws, obey},
        choose::{Choose, IfTree},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        extents::has_axis,
        fallible::fallible,
        flat::Flat,
        form::{Form, FormOf, Limit, Numbers, ShapeTree, outline},
        interval::{Ends, Interval},
        kind::{Bare, Kind, Rearranged, RearrangedAt, TreeOf},
        list::{
            Fold, IsList, Nth, Replaced, Reversed, inserted, mode_fold, nth, replaced, reversed,
        },
        measure::{measured, representable},
        modes::is_flat,
        squeeze::{WithRepeats, insertable},
        tree::{Leaf, LeafMap, LeavesOf, SizeOf, Tree},
        verdict::Verdict,
    },
    tuple::{Cons, Nested, Nil, outline::Outline},
};
use typenum::U0;

#[derive(Clone, Copy)]
pub struct Negate;

impl LeafMap for Negate {
    type Output<S: Int, D: Int> = Leaf<S, Neg<D>>;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Leaf<S, Neg<D>> {
        Leaf(extent, neg(stride))
    }
}

type WithMode<T, Axis, New> = Replaced<T, Axis, Next<Axis>, New>;
type StrideOf<Mode> = <LeavesOf<Mode> as Flat>::Stride;
type EndIn<Mode, End> = Limit<FormOf<End>, SizeOf<Mode>>;
type Span<Mode, Start, End> = Sub<EndIn<Mode, End>, Start>;
type SteppedMode<Mode, Start, End, Step> =
    Leaf<CeilDiv<Span<Mode, Start, End>, Step>, Mul<StrideOf<Mode>, Step>>;

#[inline(always)]
const fn steppable(start: Option<isize>, end: Option<isize>, step: Option<isize>) -> Verdict {
    let starts_inside = match (start, end) {
        (Some(start), Some(end)) => Verdict::unless(
            start as usize > end as usize,
            Refusal::OutOfRange { index: start as usize as i128, extent: end as usize },
        ),
        _ => Verdict::Undecided,
    };
    Verdict::unless(matches!(step, Some(0)), Refusal::NotPositive { value: 0 }).and(starts_inside)
}

/// A mode stretched to the size of the target's.
#[derive(Clone, Copy)]
pub struct Stretch;
type StretchedStride<Mode> = IfInt<IsKnown<SizeOf<Mode>>, StrideOf<Mode>, isize>;
type Stretched<Mode, Size> = IfTree<
    IsOne<SizeOf<Mode>>,
    Leaf<Size, U0>,
    IfTree<IsList<<Mode as Tree>::Opened>, Mode, Leaf<Size, StretchedStride<Mode>>>,
>;
mode_fold!(
    impl for Stretch,
    <At, Target, Mode, Rest> -> Cons<Stretched<Mode, Target::Size>, Rest>,
    |self, target, mode, rest| {
        let stride = if mode.count() == 1 { 0 } else { mode.leaves(Nil).stride().value() };
        let kept = IsList::<Mode::Opened>::if_tree(mode, Leaf(target.size(), stride.cast()));
        Cons(IsOne::<Mode::Size>::if_tree(Leaf(target.size(), U0::BLANK), kept), rest)
    },
);
type BroadcastTree<T, Shape> = Reversed<Fold<Reversed<ShapeTree<Shape>>, Stretch, Reversed<T>>>;

/// Whether a mode of `size` may become one of `target`.
#[inline(always)]
const fn stretches<A: Arranged>(size: usize, target: usize) -> Verdict {
    Verdict::unless(size != target && size != 1, Refusal::NoBroadcast { left: size, right: target })
        .and(Verdict::unless(
            A::ACCESS.is_exclusive() && size < target,
            Refusal::Overlap { extent: target, stride: 0 },
        ))
}

const fn broadcasts<A: Arranged>(shape: Outline) -> Verdict {
    let (expected, found, mut mode) = (shape_of::<A>().modes(), shape.modes(), 0);
    let mut verdict = Verdict::unless(found < expected, Refusal::RankMismatch { expected, found })
        .and(is_flat(shape));
    while found >= expected && mode < found {
        let size = if mode + expected < found {
            Some(1)
        } else {
            shape_of::<A>().mode_size(mode + expected - found)
        };
        if let (Some(size), Some(target)) = (size, shape.mode_size(mode)) {
            verdict = verdict.and(stretches::<A>(size, target));
        }
        mode += 1;
    }
    verdict
}

tree_function!(Flip<Axis: Static> given Axis, |T| WithMode<T, Axis, <Nth<T, Axis> as Tree>::MapLeaves<Negate>>);
tree_function!(StepAlong<Axis: Static, Start: Extent, End: Pattern, Step: Stride> given (Axis, Start, End),
    |T| WithMode<T, Axis, SteppedMode<Nth<T, Axis>, Start, End, Step>>);
tree_function!(StretchTo<Shape: IntTuple> given Shape, |T| BroadcastTree<T, Shape>);

computed! {
    /// The result of [`Striding::flip`].
    pub type Flipped<L, Axis> = RearrangedAt<L, Deferred<TreeOf<L>, Flip<Axis>>>;
    /// The result of [`Striding::step_slice`].
    pub type StepSliced<L, Axis, Range, Step> =
        RearrangedAt<L, Deferred<TreeOf<L>, StepAlong<Axis, <Range as Ends>::Start, <Range as Ends>::End, Step>>>;
    /// The result of [`Striding::broadcast_to`].
    pub type BroadcastTo<L, Shape> = Bare<L, Deferred<TreeOf<L>, StretchTo<Shape>>>;
    /// The result of [`Striding::broadcast_along`].
    pub type BroadcastAlong<L, Axis, Count> =
        Rearranged<L, Deferred<TreeOf<L>, WithRepeats<Axis, Count>>>;
}

laws! {
    flip [Axis: Static](mode: Axis) -> Flipped<A::Layout, Axis>:
        without_basis::<A>().and(has_axis(shape_of::<A>().rank(), Axis::KNOWN)), "cannot flip {}", name_of::<A>();
    step_slice [Axis: Static, Range: Interval, Step: Stride](mode: Axis, range: Range, step: Step) -> StepSliced<A::Layout, Axis, Range, Step>:
        without_basis::<A>().and(has_axis(shape_of::<A>().rank(), Axis::KNOWN))
            .and(Verdict::unless(Nth::<TreeIn<A>, Axis>::SHAPE.opened().is_tuple(), Refusal::NestedMode { mode: Axis::SATURATED as usize }))
            .and(steppable(Range::Start::KNOWN, EndIn::<Nth<TreeIn<A>, Axis>, Range::End>::KNOWN, Step::KNOWN)),
        "cannot step through {}", name_of::<A>();
    broadcast_to [Shape: IntTuple](shape: Shape) -> BroadcastTo<A::Layout, Shape>:
        without_basis::<A>().and(broadcasts::<A>(outline::<Shape>())).and(representable::<BroadcastTree<TreeIn<A>, Shape>>()),
        "cannot broadcast {} to {}", name_of::<A>(), outline::<Shape>();
    broadcast_along [Axis: Static, Count: Extent](mode: Axis, count: Count) -> BroadcastAlong<A::Layout, Axis, Count>:
        insertable::<TreeIn<A>, Axis>().and(match Count::KNOWN {
        Some(count) => stretches::<A>(1, count as usize),
        None => Verdict::Undecided,
        }),
        "cannot broadcast {} along mode {}", name_of::<A>(), Outline::Int(Axis::KNOWN);
}

/// Flips, stepped slices and broadcasts, of a layout or a view. Where the origin moves, a layout also gives its offset.
pub trait Striding: Arranged {
    fallible! {
        /// Reverses one mode: index `i` becomes `size - 1 - i`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3):(3, 1)).flip(ints!(1)), (layout!((2, 3):(3, -1)), 2));
        /// ```
        fn flip / try_flip [Axis: Static] (self, _mode: Axis) -> Self::At<Flipped<Self::Layout, Axis>>,
        errors "If that mode of a format or a tile is padded.",
        checks { const { obey::<flip<Self, Axis>>() } }
        {
            let (tree, kind) = (tree_of(&self), kind_of(&self).untagged());
            let mode = unpadded(nth::<_, Axis>(tree))?;
            let flipped = replaced::<_, Axis, Next<Axis>, _>(tree, mode.map_leaves(Negate));
            let flipped = deferred::<TreeIn<Self>, Flip<Axis>>(flipped);
            Ok(moved(self, kind, flipped, mode.offset_at(mode.count().saturating_sub(1))))
        }
    }

    fallible! {
        /// Every `step`-th index in a range of one mode, which is not nested. The range's end is clamped. A negative
        /// step starts from the last index of the range.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let data: Vec<i32> = (0..10).collect();
        /// let row = View::new(&data, layout!(10:1))?;
        /// assert!(row.step_slice(ints!(0), 1..8, 3).iter().eq(&[1, 4, 7]));
        /// assert!(row.step_slice(ints!(0), .., -4).iter().eq(&[9, 5, 1]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn step_slice / try_step_slice [Axis: Static, Range: Interval, Step: Stride] (self, _mode: Axis, range: Range, step: Step)
            -> Self::At<StepSliced<Self::Layout, Axis, Range, Step>>,
        errors "If `step` is 0, or the range starts after its end or the mode's.",
        checks { const { obey::<step_slice<Self, Axis, Range, Step>>() } }
        {
            let (tree, kind) = (tree_of(&self), kind_of(&self).untagged());
            let (mode, (start, end)) = (nth::<_, Axis>(tree), range.ends());
            let (start, end) = (start.value(), end.form().limit(mode.size()).value());
            steppable(Some(start), Some(end), Some(step.value())).into_result()?;
            let count = ceil_div((end - start).cast::<Span<Nth<TreeIn<Self>, Axis>, Range::Start, Range::End>>(), step);
            let stepped = replaced::<_, Axis, Next<Axis>, _>(tree, Leaf(count, mul(mode.leaves(Nil).stride(), step)));
            let stepped = deferred::<TreeIn<Self>, StepAlong<Axis, Range::Start, Range::End, Step>>(stepped);
            let first = if step.value() < 0 && start < end { end - 1 } else { start };
            Ok(moved(self, kind, stepped, mode.offset_at(first as usize)))
        }
    }

    fallible! {
        /// Stretches to a flat shape by NumPy's rules: modes are matched from the right, and a missing mode or one of
        /// size 1 repeats with stride 0.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((3, 1):(1, 3)).broadcast_to(ints!((2, 3, 4))), layout!((2, 3, 4):(0, 1, 0)));
        /// ```
        fn broadcast_to / try_broadcast_to [Shape: IntTuple] (self, shape: Shape) -> Self::With<BroadcastTo<Self::Layout, Shape>>,
        errors "If a size is neither the target's nor 1, a nested mode of run-time size would have to stretch, a mutable \
            view would repeat an element, or a format or a tile is padded.",
        checks { const { obey::<broadcast_to<Self, Shape>>() } }
        {
            let (modes, target) = (reversed(unpadded_tree_of(&self)?), reversed(measured(shape.form().shape_tree())?));
            let stretched = target.fold::<_, U0, _, _>(Stretch, modes, Nil);
            for mode in 0..const { outline::<Shape>().modes() } {
                let size = if mode < const { shape_of::<Self>().modes() } { modes.mode_size(mode) } else { 1 };
                let (wanted, reached) = (target.mode_size(mode), stretched.mode_size(mode));
                let reaches = Verdict::unless(reached != wanted, Refusal::NoBroadcast { left: size, right: wanted });
                stretches::<Self>(size, wanted).and(reaches).into_result()?;
            }
            Ok(bare(self, deferred::<TreeIn<Self>, StretchTo<Shape>>(reversed(stretched))))
        }
    }

    fallible! {
        /// Inserts a mode `count:0`, which becomes the mode with the given number.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, 3):(3, 1)).broadcast_along(ints!(1), ints!(4)), layout!((2, 4, 3):(3, 0, 1)));
        /// ```
        fn broadcast_along / try_broadcast_along [Axis: Static, Count: Extent] (self, _mode: Axis, count: Count)
            -> Self::With<BroadcastAlong<Self::Layout, Axis, Count>>,
        errors "If the size overflows, or a mutable view would repeat an element.",
        checks { const { obey::<broadcast_along<Self, Axis, Count>>() } }
        {
            stretches::<Self>(1, count.get()).into_result()?;
            let tree = measured(inserted::<_, Axis, _>(tree_of(&self), Leaf(count, U0::BLANK)))?;
            Ok(rearranged(self, deferred::<TreeIn<Self>, WithRepeats<Axis, Count>>(tree)))
        }
    }
}

impl<A: Arranged> Striding for A {}
