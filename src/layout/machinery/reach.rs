//! Whether some tiles of a divide lie inside their parent, although others overhang it.

use crate::{
    int::arithmetic::Int,
    layout::{
        Refusal,
        divide::{Contiguous, Rest, contiguous, rest},
        form::{Form, Whole},
        leaves::Leaves,
        measure::Measure,
        tiler::{Always, Law},
        tree::{Head, Tail, Tree},
        verdict::{Verdict, attempt, static_leaves},
    },
    tuple::{Cons, Keep, Nil, Number, outline::Outline},
};
use core::marker::PhantomData;

/// The form of a tiler that divided the tree `A`, and gave the steps over tiles `Steps`.
pub trait Reaching {
    type Inside<A: Tree, Steps: Tree, Position: Form>: Law;

    /// Checks the tiles at `position`, whose integers are in range. A `..` or a missing entry stands for all of them.
    fn check_inside(
        self,
        a: impl Tree,
        steps: impl Tree,
        position: impl Form,
    ) -> Result<(), Refusal>;
}

/// The last flat index that a pattern covers. The steps of a divide ascend, so that tile reaches furthest.
#[inline(always)]
fn last_index<P: Form>(position: P, steps: impl Tree) -> usize {
    if const { matches!(P::OUTLINE, Outline::Cons(..)) } {
        last_index(position.first(), steps.head())
            + steps.head().count() * last_index(position.rest(), steps.tail())
    } else {
        position.int_or(steps.count().saturating_sub(1)).cast()
    }
}

/// A lower bound on [`last_index`], which is exact where all is static.
const fn least_last_index(position: Outline, steps: Outline) -> usize {
    match (position, steps.size()) {
        (Outline::Int(Some(index)), _) => index as usize,
        (Outline::Cons(first, others), Some(_)) => {
            let (Outline::Cons(_, later), Some(inner)) = (steps, steps.mode_size(0)) else {
                return 0;
            };
            least_last_index(*first, steps.mode(0))
                .saturating_add(inner.saturating_mul(least_last_index(*others, *later)))
        }
        (Outline::Keep | Outline::Nil, Some(size)) => size.saturating_sub(1),
        _ => 0,
    }
}

#[inline(always)]
const fn ends_inside(tile: Measure, origin: isize, size: usize) -> Verdict {
    let reach = (tile.highest as usize).saturating_add(origin as usize);
    Verdict::unless(reach >= size, Refusal::Overhang { reach: reach as i128, size })
}

pub struct TileInside<A, B, Steps, Position>(PhantomData<(A, B, Steps, Position)>);

impl<A: Tree, B: Tree, Steps: Tree, Position: Form> TileInside<A, B, Steps, Position> {
    const fn verdict() -> Verdict {
        let (Some(size @ 1..), 0) = (A::SHAPE.size(), size_of::<B>()) else {
            return Verdict::Undecided;
        };
        let steps: Leaves = static_leaves!(Rest<A, B>);
        let origin = steps.offset_at(least_last_index(Position::OUTLINE, Steps::SHAPE));
        ends_inside(attempt!(Measure::of_type::<B>()), origin, size).and(Verdict::Undecided)
    }
}

impl<A: Tree, B: Tree, Steps: Tree, Position: Form> Law for TileInside<A, B, Steps, Position> {
    const VERDICT: Verdict = Self::verdict();
}

impl<B: Tree> Reaching for Whole<B> {
    type Inside<A: Tree, Steps: Tree, Position: Form> = TileInside<A, B, Steps, Position>;

    #[inline(always)]
    fn check_inside(
        self,
        a: impl Tree,
        steps: impl Tree,
        position: impl Form,
    ) -> Result<(), Refusal> {
        if steps.count() == 0 {
            return Ok(());
        }
        let origin = rest(a, self.0)?.offset_at(last_index(position, steps));
        ends_inside(Measure::of_layout(self.0), origin, a.count()).into_result()
    }
}

impl<I: Int> Reaching for Number<I> {
    type Inside<A: Tree, Steps: Tree, Position: Form> =
        TileInside<A, Contiguous<I>, Steps, Position>;

    #[inline(always)]
    fn check_inside(
        self,
        a: impl Tree,
        steps: impl Tree,
        position: impl Form,
    ) -> Result<(), Refusal> {
        Whole(contiguous(self.0)).check_inside(a, steps, position)
    }
}

impl Reaching for Keep {
    type Inside<A: Tree, Steps: Tree, Position: Form> = Always;

    #[inline(always)]
    fn check_inside(self, _: impl Tree, _: impl Tree, _: impl Form) -> Result<(), Refusal> {
        Ok(())
    }
}

impl Reaching for Nil {
    type Inside<A: Tree, Steps: Tree, Position: Form> = Always;

    #[inline(always)]
    fn check_inside(self, _: impl Tree, _: impl Tree, _: impl Form) -> Result<(), Refusal> {
        Ok(())
    }
}

pub struct EachInside<Position, First, Others>(PhantomData<(Position, First, Others)>);

impl<Position: Form, First: Law, Others: Law> Law for EachInside<Position, First, Others> {
    /// A flat index is split among the modes at run time.
    const VERDICT: Verdict = match Position::OUTLINE {
        Outline::Int(_) => Verdict::Undecided,
        _ => First::VERDICT.and(Others::VERDICT),
    };
}

impl<H: Reaching, R: Reaching> Reaching for Cons<H, R> {
    type Inside<A: Tree, Steps: Tree, Position: Form> = EachInside<
        Position,
        H::Inside<Head<A::Opened>, Steps::Head, Position::First>,
        R::Inside<Tail<A::Opened>, Steps::Tail, Position::Rest>,
    >;

    #[inline(always)]
    fn check_inside(
        self,
        a: impl Tree,
        steps: impl Tree,
        position: impl Form,
    ) -> Result<(), Refusal> {
        let a = a.opened();
        if is_integer(position) {
            let (index, inner) = (last_index(position, steps), steps.head().count().max(1));
            self.0.check_inside(a.head(), steps.head(), Number(index % inner))?;
            return self.1.check_inside(a.tail(), steps.tail(), Number(index / inner));
        }
        self.0.check_inside(a.head(), steps.head(), position.first())?;
        self.1.check_inside(a.tail(), steps.tail(), position.rest())
    }
}

#[inline(always)]
fn is_integer<P: Form>(_: P) -> bool {
    const { matches!(P::OUTLINE, Outline::Int(_)) }
}
