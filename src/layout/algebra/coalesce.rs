//! Merging contiguous leaves, and dropping those that add nothing.

use crate::{
    int::{
        arithmetic::{Int, IsZero},
        boolean::{And, Bool, IfInt, No, Yes},
    },
    layout::{
        IntTuple, Refusal,
        arranged::{Arranged, TreeIn, bare, name_of, shape_of, tree_of, unpadded_tree_of},
        checked::{laws, obey},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        flat::Flat,
        form::{AtInteger, Form, FormOf, Numbers, outline},
        kind::{Bare, TreeOf},
        tree::{Leaf, LeafMap, LeavesOf, Simplest, Tree},
        verdict::Verdict,
    },
    tuple::{Keep, Nil, outline::Outline},
};
use core::{convert::Infallible, marker::PhantomData};
use typenum::U1;

/// If `Filter`, gives each leaf of static stride 0 the extent 1.
#[derive(Clone, Copy)]
pub struct Simplify<Filter>(PhantomData<Filter>);

impl<Filter: Bool> LeafMap for Simplify<Filter> {
    type Output<S: Int, D: Int> = Leaf<IfInt<And<Filter, IsZero<D>>, U1, S>, D>;

    #[inline(always)]
    fn apply<S: Int, D: Int>(self, extent: S, stride: D) -> Self::Output<S, D> {
        Leaf(extent.cast(), stride)
    }
}

/// The coalesced leaves of `T`, after filtering if `Filter`.
pub type FewestLeaves<T, Filter> =
    <LeavesOf<<T as Tree>::MapLeaves<Simplify<Filter>>> as Flat>::Coalesced;
#[inline(always)]
pub fn fewest_leaves<T: Tree, Filter: Bool>(tree: T) -> FewestLeaves<T, Filter> {
    tree.map_leaves(Simplify::<Filter>(PhantomData)).leaves(Nil).coalesced()
}

impl<Filter: Bool> AtInteger for Simplify<Filter> {
    type Error = Infallible;
    type Output<I: Int, Part: Tree, Extra: Form> = Simplest<FewestLeaves<Part, Filter>>;

    #[inline(always)]
    fn apply<I: Int, Part: Tree, Extra: Form>(
        &mut self,
        _: I,
        part: Part,
        _: Extra,
    ) -> Result<Simplest<FewestLeaves<Part, Filter>>, Infallible> {
        Ok(Tree::simplest(fewest_leaves::<_, Filter>(part)))
    }
}

tree_function!(ByProfile<Profile: IntTuple, Filter: Bool> given Profile, |T| <FormOf<Profile> as Numbers>::Zip<Simplify<Filter>, T, Keep>);
type Simplified<T, Profile, Filter> = Deferred<T, ByProfile<Profile, Filter>>;

computed! {
    /// The result of [`Coalescing::coalesce_by`], or by default of [`Coalescing::coalesce`].
    pub type Coalesced<L, Profile = U1> = Bare<L, Simplified<TreeOf<L>, Profile, No>>;
    /// The result of [`Coalescing::filter_by`], or by default of [`Coalescing::filter`].
    pub type Filtered<L, Profile = U1> = Bare<L, Simplified<TreeOf<L>, Profile, Yes>>;
}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "the public aliases name each case")]
fn simplified<A: Arranged, Profile: IntTuple, Filter: Bool>(
    parent: A,
    profile: Profile,
) -> Result<A::With<Bare<A::Layout, Simplified<TreeIn<A>, Profile, Filter>>>, Refusal> {
    let Ok(tree) =
        profile.form().zip(&mut Simplify::<Filter>(PhantomData), unpadded_tree_of(&parent)?, Keep);
    keeps_emptiness(Some(tree_of(&parent).count()), Some(tree.count()))
        .into_result()
        .map(|()| bare(parent, deferred::<TreeIn<A>, ByProfile<Profile, Filter>>(tree)))
}

const fn simplifiable<A: Arranged, Profile: IntTuple, Filter: Bool>() -> Verdict {
    guides(outline::<Profile>(), shape_of::<A>())
        .and(keeps_emptiness(
            shape_of::<A>().size(),
            Simplified::<TreeIn<A>, Profile, Filter>::SHAPE.size(),
        ))
        .and(crate::layout::measure::representable::<Simplified<TreeIn<A>, Profile, Filter>>())
}

/// Filtering out a leaf of extent 0 would conjure up offsets.
#[inline(always)]
const fn keeps_emptiness(before: Option<usize>, after: Option<usize>) -> Verdict {
    Verdict::unless(matches!((before, after), (Some(0), Some(1..))), Refusal::Empty {})
}

/// A profile may stop early, but has no entry without a mode.
const fn guides(profile: Outline, shape: Outline) -> Verdict {
    let (entries, rank) = (profile.modes(), shape.opened().modes());
    if !profile.is_tuple() {
        return Verdict::Holds;
    }
    let (mut verdict, mut mode) =
        (Verdict::unless(entries > rank, Refusal::TilerTooLong { entries, rank }), 0);
    while mode < entries {
        verdict = verdict.and(guides(profile.mode(mode), shape.opened().mode(mode)));
        mode += 1;
    }
    verdict
}

laws! {
    coalesce []() -> Coalesced<A::Layout>:
        simplifiable::<A, U1, No>(), "cannot coalesce {}", name_of::<A>();
    coalesce_by [Profile: IntTuple](profile: Profile) -> Coalesced<A::Layout, Profile>:
        simplifiable::<A, Profile, No>(), "cannot coalesce {} by {}", name_of::<A>(), outline::<Profile>();
    filter []() -> Filtered<A::Layout>:
        simplifiable::<A, U1, Yes>(), "cannot filter {}", name_of::<A>();
    filter_by [Profile: IntTuple](profile: Profile) -> Filtered<A::Layout, Profile>:
        simplifiable::<A, Profile, Yes>(), "cannot filter {} by {}", name_of::<A>(), outline::<Profile>();
}

/// Fewer leaves for the same function, in a layout or a view.
///
/// Leaves merge where static values prove them contiguous. A run-time value never changes a result's nesting.
pub trait Coalescing: Arranged {
    fallible! {
        /// The same size and the same offset at every flat index, at a depth of at most 1.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, (1, 6)):(1, (6, 2))).coalesce(), layout!(12:1));
        /// let n = 256;
        /// assert_eq!(layout!((192, n):(1, 192)).coalesce().to_string(), "49152:_1");
        /// ```
        fn coalesce / try_coalesce(self) -> Self::With<Coalesced<Self::Layout>>,
        errors "If a format or a tile is padded.",
        checks { const { obey::<coalesce<Self>>() } }
        { simplified::<_, _, No>(self, U1::BLANK) }
    }

    fallible! {
        /// Coalesces the part under each integer of `profile`. Modes past its end stay as they are.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((2, (1, 6)):(1, (6, 2))).coalesce_by((1, 1)), layout!((2, 6):(1, 2)));
        /// ```
        fn coalesce_by / try_coalesce_by [Profile: IntTuple] (self, profile: Profile) -> Self::With<Coalesced<Self::Layout, Profile>>,
        errors "If a format or a tile is padded.",
        checks { const { obey::<coalesce_by<Self, Profile>>() } }
        { simplified::<_, _, No>(self, profile) }
    }

    fallible! {
        /// Drops the leaves of static stride 0, and coalesces: the same offsets, with fewer repeats.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((4, 3, 2):(1, 0, 4)).filter(), layout!(8:1));
        /// ```
        fn filter / try_filter(self) -> Self::With<Filtered<Self::Layout>>,
        errors "If a format or a tile is padded, or a dropped leaf has extent 0.",
        checks { const { obey::<filter<Self>>() } }
        { simplified::<_, _, Yes>(self, U1::BLANK) }
    }

    fallible! {
        /// Filters the part under each integer of `profile`. Modes past its end stay as they are.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((4, (3, 2)):(1, (0, 4))).filter_by((1, 1)), layout!((4, 2):(1, 4)));
        /// ```
        fn filter_by / try_filter_by [Profile: IntTuple] (self, profile: Profile) -> Self::With<Filtered<Self::Layout, Profile>>,
        errors "As for [`filter`](Self::filter).",
        checks { const { obey::<filter_by<Self, Profile>>() } }
        { simplified::<_, _, Yes>(self, profile) }
    }
}

impl<A: Arranged> Coalescing for A {}
