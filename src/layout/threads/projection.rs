//! Tuples without the entries that a projection drops.

use crate::{
    layout::{
        Pattern, Refusal, Tiler, form::FormOf, locate::Picking, modes::is_flat, tiler::Tiling,
        verdict::Verdict,
    },
    tuple::{Nested, outline::Outline},
};
use core::marker::PhantomData;

/// Declares a tuple as seen through a projection, which is again that kind of argument.
macro_rules! projected {
    ($Name:ident, $Argument:ident, $Form:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $Name<T, Projection>(pub T, pub PhantomData<Projection>);

        impl<T: $Argument, Projection: Pattern> Nested for $Name<T, Projection> {
            const KNOWN_PART: Self = Self(T::KNOWN_PART, PhantomData);

            type Form = <FormOf<T> as $Form>::Projected<FormOf<Projection>>;
            type Index = ();

            #[inline(always)]
            fn form(self) -> Self::Form {
                $Form::projected::<FormOf<Projection>>(self.0.form())
            }
            fn map_to_index(self, _: &mut impl FnMut(usize) -> usize) {}
        }
    };
}
projected!(ProjectedTiler, Tiler, Tiling);
projected!(ProjectedPattern, Pattern, Picking);

/// Whether a projection is a flat tuple, with an entry for each of a tuple's.
pub const fn projects(projection: Outline, tuple: Outline) -> Verdict {
    let (expected, found) = (tuple.modes(), projection.modes());
    Verdict::unless(!tuple.is_tuple(), Refusal::TupleForLeaf { entries: found })
        .and(Verdict::unless(!projection.is_tuple(), Refusal::LeafForTuple { modes: expected }))
        .and(Verdict::unless(expected != found, Refusal::RankMismatch { expected, found }))
        .and(is_flat(projection))
}
