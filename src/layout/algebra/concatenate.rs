//! A layout from layouts, one for each mode.

use crate::{
    int::arithmetic::Int,
    layout::{
        Checked, Layout, Refusal, Tiler,
        arranged::Arranged,
        checked::{Ruled, Ruling, obey},
        compose::{Applied, applied},
        computed::computed,
        fallible::fallible,
        form::outline,
        measure::representable,
        sealed::TRUSTED,
        tiler::{Always, TilerOp},
        tree::{LayoutOf, Tree, UNIT, Unit},
        verdict::Verdict,
    },
    tuple::{Nil, outline::Outline},
};

/// Keeps each layout of a tiler, and nothing of the operand.
pub struct Take;

impl TilerOp for Take {
    type Integer<I: Int> = Unit;
    type Output<A: Tree, B: Tree> = B;
    type Further<A: Tree> = Nil;
    type Law<A: Tree, B: Tree, Owner: Arranged> = Always;

    fn integer<I: Int>(_: I) -> Unit {
        UNIT
    }
    #[inline(always)]
    fn apply<A: Tree, B: Tree, Owner: Arranged>(_: A, b: B) -> Result<B, Refusal> {
        Ok(b)
    }
    #[inline(always)]
    fn further<A: Tree>(_: A) -> Nil {
        Nil
    }
}

const fn holds_only_layouts(modes: Outline) -> bool {
    match modes {
        Outline::Cons(head, tail) => holds_only_layouts(*head) && holds_only_layouts(*tail),
        _ => matches!(modes, Outline::Nil | Outline::Layout(..)),
    }
}

pub struct Concatenation<Modes>(core::marker::PhantomData<Modes>);

impl<Modes: Tiler> Ruled for Concatenation<Modes> {
    const RULING: Ruling = Ruling {
        verdict: Verdict::unless(!holds_only_layouts(outline::<Modes>()), Refusal::NotLayouts {})
            .and(representable::<Applied<Take, Nil, Modes>>()),
        template: "cannot make a layout of {}",
        outlines: &[outline::<Modes>()],
    };
}

impl Checked<Layout<(), ()>> {
    /// Starts from [`make_layout`].
    pub const fn make_layout<Modes: Tiler>(
        _modes: Modes,
    ) -> Checked<Concatenated<Modes>, Concatenation<Modes>> {
        Self::new().next()
    }
}

computed! {
    /// The result of [`make_layout`].
    pub type Concatenated<Modes> = LayoutOf<Applied<Take, Nil, Modes>>;
}

fallible! {
    /// The layout whose mode `k` is entry `k` of a tuple of layouts. Unlike [`append`](crate::layout::Repeating::append),
    /// it keeps the first layout as one mode.
    ///
    /// ```
    /// # use tile_algebra::{layout::make_layout, prelude::*};
    /// assert_eq!(make_layout((layout!((2, 2):(8, 4)), layout!(4:1))), layout!(((2, 2), 4):((8, 4), 1)));
    /// ```
    pub fn make_layout / try_make_layout [Modes: Tiler] (modes: Modes) -> Concatenated<Modes>,
    errors "If the result overflows.",
    checks { const { obey::<Concatenation<Modes>>() } }
    { Ok(applied::<Take, _, _>(&Layout::from_parts((), (), TRUSTED), modes)?.layout(TRUSTED)) }
}
