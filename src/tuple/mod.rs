//! Nested tuples, turned into lists so that each algorithm is written once, for a head and a tail.

pub(crate) mod outline;

use crate::int::{Extent, arithmetic::Int};
use core::{fmt::Debug, ops::RangeFull};

/// The most modes on one level of a layout.
pub(crate) const MOST_MODES: usize = 12;

/// Calls `$each!` for every tuple of 1 to [`MOST_MODES`] entries. An entry is two type names and two value names.
macro_rules! for_each_arity {
    ($each:ident) => {
        for_each_arity!($each (A M a m) (B N b n) (C O c o) (D P d p) (E Q e q) (F R f r)
            (G S g s) (H T h t) (I U i u) (J V j v) (K W k w) (L X l x));
    };
    ($each:ident $first:tt) => { $each!($first); };
    ($each:ident $first:tt $($rest:tt)+) => {
        $each!($first $($rest)+);
        for_each_arity!($each $($rest)+);
    };
}
pub(crate) use for_each_arity;

/// The empty list.
#[derive(Clone, Copy)]
pub struct Nil;

/// A head and the list that follows it.
#[derive(Clone, Copy)]
pub struct Cons<Head, Tail>(pub(crate) Head, pub(crate) Tail);

/// An integer in a list.
#[derive(Clone, Copy)]
pub struct Number<I>(pub(crate) I);

/// The placeholder `..` in a list.
#[derive(Clone, Copy)]
pub struct Keep;

/// Anything that users write as an argument: an integer, `..`, a layout, or nested tuples of them.
#[diagnostic::on_unimplemented(
    message = "expected a `usize`, a static number or a tuple of them, but found `{Self}`",
    label = "write it like `(m, 8)` or `ints!((4, 8))`",
    note = "`ints!` converts other integer types, and a window is `slice(origin, extent)`"
)]
pub trait Nested: Copy + Debug + Eq + Send + Sync + 'static {
    /// The static values, with 0 for the others.
    const KNOWN_PART: Self;

    /// The same, with every tuple as a list.
    type Form: Copy;
    /// Nested alike, with a `usize` for each integer.
    type Index: Nested<Index = Self::Index>;

    fn form(self) -> Self::Form;
    /// Replaces each integer, from left to right.
    fn map_to_index(self, map: &mut impl FnMut(usize) -> usize) -> Self::Index;
}

/// The integer at a position, counted from the left over all levels.
#[inline(always)]
pub(crate) fn nth_integer(tuple: impl Nested, wanted: usize) -> usize {
    let (mut position, mut found) = (0, 0);
    tuple.map_to_index(&mut |integer| {
        if position == wanted {
            found = integer;
        }
        position += 1;
        integer
    });
    found
}

#[diagnostic::do_not_recommend]
impl<I: Extent> Nested for I {
    const KNOWN_PART: Self = I::BLANK;

    type Form = Number<I>;
    type Index = usize;

    #[inline(always)]
    fn form(self) -> Number<I> {
        Number(self)
    }
    #[inline(always)]
    fn map_to_index(self, map: &mut impl FnMut(usize) -> usize) -> usize {
        map(Int::cast(self))
    }
}

impl Nested for RangeFull {
    const KNOWN_PART: Self = ..;

    type Form = Keep;
    type Index = ();

    #[inline(always)]
    fn form(self) -> Keep {
        Keep
    }
    fn map_to_index(self, _: &mut impl FnMut(usize) -> usize) {}
}

impl Nested for () {
    const KNOWN_PART: Self = ();

    type Form = Nil;
    type Index = ();

    #[inline(always)]
    fn form(self) -> Nil {
        Nil
    }
    fn map_to_index(self, _: &mut impl FnMut(usize) -> usize) {}
}

macro_rules! list {
    (type) => { Nil };
    (type $head:ty $(, $tail:ty)*) => { Cons<$head, list!(type $($tail),*)> };
    (value) => { Nil };
    (value $head:expr $(, $tail:expr)*) => { Cons($head, list!(value $($tail),*)) };
}
pub(crate) use list;

macro_rules! nested_tuple {
    ($(($Entry:ident $_Other:ident $entry:ident $_other:ident))+) => {
        impl<$($Entry: Nested),+> Nested for ($($Entry,)+) {
            const KNOWN_PART: Self = ($($Entry::KNOWN_PART,)+);

            type Form = list!(type $($Entry::Form),+);
            type Index = ($($Entry::Index,)+);

            #[inline(always)]
            fn form(self) -> Self::Form {
                let ($($entry,)+) = self;
                list!(value $($entry.form()),+)
            }
            #[inline(always)]
            fn map_to_index(self, map: &mut impl FnMut(usize) -> usize) -> Self::Index {
                let ($($entry,)+) = self;
                ($($entry.map_to_index(map),)+)
            }
        }
    };
}
for_each_arity!(nested_tuple);
