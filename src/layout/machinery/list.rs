//! A tree as a list of modes: joining, picking and reversing, each as a fold.

use crate::{
    int::{
        arithmetic::{IsOne, IsSame},
        boolean::{And, Not},
        natural::{Equals, IsBelow, Natural},
    },
    layout::{
        choose::{Choose, IfTree},
        tree::{Head, Leaf, ModeFold, SizeOf, Tail, Tree, UNIT, Unit},
    },
    tuple::{Cons, Nil},
};
use core::marker::PhantomData;
use typenum::{U0, U1};

pub type IsList<T> = <T as Tree>::IsList;
pub type IsNil<T> = <T as Tree>::IsNil;
pub type RankOf<T> = <T as Tree>::Rank;
pub type HasOneMode<T> = IsOne<RankOf<T>>;
pub type Second<T> = Head<Tail<T>>;

pub type Single<A> = Cons<A, Nil>;
pub type Pair<A, B> = Cons<A, Single<B>>;
#[inline(always)]
pub fn pair<A, B>(first: A, second: B) -> Pair<A, B> {
    Cons(first, Cons(second, Nil))
}

pub type Fold<T, Step, Other = Nil, End = Nil> = <T as Tree>::Fold<Step, U0, Other, End>;
#[inline(always)]
pub fn fold<T: Tree, Step: ModeFold>(tree: T, step: Step) -> Fold<T, Step> {
    tree.fold::<_, U0, _, _>(step, Nil, Nil)
}

/// The modes of `T`, then those of the list `Rest`.
pub type Concat<T, Rest> = Fold<T, KeepEach, Nil, Rest>;
#[inline(always)]
pub fn concat<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Concat<T, Rest> {
    tree.fold::<_, U0, _, _>(KeepEach, Nil, rest)
}

/// A leaf becomes a list of one mode.
pub type AsList<T> = IfTree<IsList<T>, T, Single<T>>;
#[inline(always)]
pub fn as_list<T: Tree>(tree: T) -> AsList<T> {
    T::IsList::if_tree(tree, Cons(tree, Nil))
}

/// A list whose only mode is a list becomes that list.
pub type Unwrapped<T> = IfTree<And<HasOneMode<T>, IsList<Head<T>>>, Head<T>, T>;
#[inline(always)]
pub fn unwrapped<T: Tree>(list: T) -> Unwrapped<T> {
    And::<HasOneMode<T>, IsList<Head<T>>>::if_tree(list.head(), list)
}

/// The modes of `T` before `Rest`, except that a list of one mode stays wrapped, as in CuTe.
pub type Spread<T, Rest> = IfTree<HasOneMode<T>, Cons<T, Rest>, Concat<T, Rest>>;
#[inline(always)]
pub fn spread<T: Tree, Rest: Tree>(tree: T, rest: Rest) -> Spread<T, Rest> {
    HasOneMode::<T>::if_tree(Cons(tree, rest), concat(tree, rest))
}

pub type Nth<T, N> = Fold<T, Find<N>, Nil, Unit>;
#[inline(always)]
pub fn nth<T: Tree, N: Natural>(tree: T) -> Nth<T, N> {
    tree.fold::<_, U0, _, _>(Find(PhantomData::<N>), Nil, UNIT)
}

pub type Reversed<T> = Fold<T, MoveToEnd>;
#[inline(always)]
pub fn reversed<T: Tree>(tree: T) -> Reversed<T> {
    fold(tree, MoveToEnd)
}

/// Whether some mode of `Numbers` has the static size `N`.
pub type Lists<Numbers, N> = IsOne<SizeOf<Fold<Numbers, Spot<N>, Nil, Leaf<U0, U0>>>>;

/// A mode of extent 1 for each mode of `T`.
pub type Units<T> = Fold<T, ToUnit>;

/// A leaf `size:0` for each mode of `T`.
pub type ModeSizes<T> = Fold<T, ToSize>;
#[inline(always)]
pub fn mode_sizes<T: Tree>(tree: T) -> ModeSizes<T> {
    fold(tree, ToSize)
}

/// Implements [`ModeFold`] from the result of one step, as a type and optionally as a value.
macro_rules! mode_fold {
    (
        impl$(<$($Parameter:ident: $bound:path),+>)? for $Step:ty,
        <$Position:ident, $Mode:ident, $Other:ident, $Rest:ident> -> $Output:ty
        $(, |$this:ident, $mode:pat_param, $other:pat_param, $rest:pat_param| $value:expr)? $(,)?
    ) => {
        impl$(<$($Parameter: $bound),+>)? $crate::layout::tree::ModeFold for $Step {
            type Output<$Position: Natural, $Mode: Tree, $Other: Tree, $Rest: Tree> = $Output;
            $(
                #[inline(always)]
                fn step<$Position: Natural, $Mode: Tree, $Other: Tree, $Rest: Tree>(
                    $this,
                    $mode: $Mode,
                    $other: $Other,
                    $rest: $Rest,
                ) -> Self::Output<$Position, $Mode, $Other, $Rest> {
                    $value
                }
            )?
        }
    };
}
pub(crate) use mode_fold;

#[derive(Clone, Copy)]
pub struct KeepEach;
mode_fold!(impl for KeepEach, <At, Mode, Other, Rest> -> Cons<Mode, Rest>, |self, mode, _, rest| Cons(mode, rest));

#[derive(Clone, Copy)]
pub struct Find<N>(PhantomData<N>);
mode_fold!(
    impl<N: Natural> for Find<N>,
    <At, Mode, Other, Rest> -> IfTree<Equals<At, N>, Mode, Rest>,
    |self, mode, _, rest| Equals::<At, N>::if_tree(mode, rest),
);

#[derive(Clone, Copy)]
pub struct MoveToEnd;
mode_fold!(
    impl for MoveToEnd,
    <At, Mode, Other, Rest> -> Concat<Rest, Single<Mode>>,
    |self, mode, _, rest| concat(rest, Cons(mode, Nil)),
);

#[derive(Clone, Copy)]
pub struct Spot<N>(PhantomData<N>);
mode_fold!(impl<N: Natural> for Spot<N>, <At, Mode, Other, Rest> -> IfTree<IsSame<Mode::Size, N>, Unit, Rest>);

#[derive(Clone, Copy)]
pub struct ToUnit;
mode_fold!(impl for ToUnit, <At, Mode, Other, Rest> -> Cons<Leaf<U1, U0>, Rest>);

#[derive(Clone, Copy)]
pub struct ToSize;
mode_fold!(
    impl for ToSize,
    <At, Mode, Other, Rest> -> Cons<Leaf<Mode::Size, U0>, Rest>,
    |self, mode, _, rest| Cons(Leaf(mode.size(), U0::new()), rest),
);

/// The modes of `T` at positions `Start..End`.
pub type Between<T, Start, End> = Fold<T, Within<Start, End>>;
#[inline(always)]
pub fn between<T: Tree, Start: Natural, End: Natural>(tree: T) -> Between<T, Start, End> {
    fold(tree, Within(PhantomData::<(Start, End)>))
}

/// The modes of `T`, with `New` in the place of those at `Start..End`.
pub type Replaced<T, Start, End, New> =
    Concat<Between<T, U0, Start>, Cons<New, Between<T, End, RankOf<T>>>>;
#[inline(always)]
pub fn replaced<T: Tree, Start: Natural, End: Natural, New: Tree>(
    tree: T,
    new: New,
) -> Replaced<T, Start, End, New> {
    concat(between::<_, U0, Start>(tree), Cons(new, between::<_, End, T::Rank>(tree)))
}

pub type Inserted<T, Position, New> = Replaced<T, Position, Position, New>;
#[inline(always)]
pub fn inserted<T: Tree, Position: Natural, New: Tree>(
    tree: T,
    new: New,
) -> Inserted<T, Position, New> {
    replaced::<_, Position, Position, _>(tree, new)
}

type IsWithin<At, Start, End> = And<Not<IsBelow<At, Start>>, IsBelow<At, End>>;

#[derive(Clone, Copy)]
pub struct Within<Start, End>(PhantomData<(Start, End)>);
mode_fold!(
    impl<Start: Natural, End: Natural> for Within<Start, End>,
    <At, Mode, Other, Rest> -> IfTree<IsWithin<At, Start, End>, Cons<Mode, Rest>, Rest>,
    |self, mode, _, rest| IsWithin::<At, Start, End>::if_tree(Cons(mode, rest), rest),
);
