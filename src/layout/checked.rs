//! Laws as types: an operation's compile-time check, which its method enforces and [`Checked`] lets users ask about.

use super::{
    IntTuple, Layout, Refusal,
    arranged::{Arranged, Like, name_of, without_basis},
    form::{FormOf, ShapeTree, outline},
    kind::{Structured, is_its_type},
    locate::{Coordinate, suits},
    mapping::Addressing,
    measure::representable,
    ordered::{Ordered, orders},
    verdict::{Verdict, enforce},
};
use crate::tuple::outline::Outline;
use core::{
    fmt::{self, Debug},
    marker::PhantomData,
};

/// A verdict, with the message for its refusal.
#[derive(Clone, Copy)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Each `{}` is the next outline.
    pub template: &'static str,
    pub outlines: &'static [Outline],
}

/// An operation with the types of its operands.
pub trait Ruled {
    const RULING: Ruling;
}

/// Fails the build if the operation is refused. It must stand in a `const` block in the public function itself: the
/// compiler shows that function's caller, and no other.
#[track_caller]
pub const fn obey<Operation: Ruled>() {
    let Ruling { verdict, template, outlines } = Operation::RULING;
    enforce(verdict, template, outlines);
}

/// No operation yet.
impl Ruled for () {
    const RULING: Ruling = Ruling { verdict: Verdict::Holds, template: "", outlines: &[] };
}

/// One operation after others. The first refusal counts.
impl<Earlier: Ruled, Last: Ruled> Ruled for (Earlier, Last) {
    const RULING: Ruling =
        if Earlier::RULING.verdict.is_refused() { Earlier::RULING } else { Last::RULING };
}

/// A chain of operations on types alone, with what their laws say about it. Each operation on layouts is a `const fn`
/// of the same name here, and none is refused until [`get`](Self::get) or [`assert`](Self::assert).
///
/// In a `const` item, `cargo check` and so the editor report a mistake, on your line:
///
/// ```
/// # use tile_algebra::{layout::Checked, prelude::*};
/// const ATOM: Layout!((2, 4):(4, 1)) = layout!((2, 4):(4, 1));
/// const TILE: Layout!(((2, 3), (4, 2)):((4, 8), (1, 24))) =
///     Checked::of(&ATOM).tile_to_shape(ints!((6, 8))).writable().get();
/// const _: () = Checked::of(&TILE).local_partition(layout!((2, 4):(4, 1)), 0).assert();
/// ```
///
/// An operation that is refused fails the build even in a branch that never runs. [`then`](Self::then) is the branch
/// that does not:
///
/// ```
/// # use tile_algebra::{layout::Checked, prelude::*};
/// fn steps(row: View<f32, impl FixedRank>) -> usize {
///     Checked::of(&row)
///         .logical_divide(ints!(4))
///         .then(|| row.try_logical_divide(ints!(4)).ok())
///         .flatten()
///         .map_or(row.size(), |vectors| vectors.mode_size(1))
/// }
/// let data = [0.0; 8];
/// assert_eq!(steps(View::new(&data, layout!(8:1))?), 2);
/// assert_eq!(steps(View::new(&data, layout!(6:1))?), 6);
/// assert_eq!(steps(View::new(&data, row_major(6))?), 6);
/// # Ok::<(), LayoutError>(())
/// ```
#[must_use = "nothing is refused until `get` or `assert`"]
pub struct Checked<A, Laws = ()>(PhantomData<fn() -> (A, Laws)>);

impl<A, Laws> Copy for Checked<A, Laws> {}
impl<A, Laws> Clone for Checked<A, Laws> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Arranged, Laws: Ruled> Debug for Checked<A, Laws> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checked").field("refusal", &self.refusal()).finish()
    }
}

impl<A: Arranged> Default for Checked<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: Arranged> Checked<A> {
    /// Starts from the type of a layout or a view.
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    /// Starts from a layout or a view. A view has stricter laws.
    pub const fn of(_operand: &A) -> Self {
        Self::new()
    }
}

/// The law of [`ordered`](super::ordered()).
pub struct Ordering<S, Order>(PhantomData<(S, Order)>);

impl<S: IntTuple, Order: IntTuple> Ruled for Ordering<S, Order> {
    const RULING: Ruling = Ruling {
        verdict: orders::<ShapeTree<S>, FormOf<Order>>().and(representable::<ShapeTree<S>>()),
        template: "cannot lay out {} in the order {}",
        outlines: &[outline::<S>(), outline::<Order>()],
    };
}

impl Checked<Layout<(), ()>> {
    /// Starts from [`ordered`](super::ordered()).
    pub const fn ordered<S: IntTuple, Order: IntTuple>(
        _shape: S,
        _order: Order,
    ) -> Checked<Ordered<S, Order>, Ordering<S, Order>> {
        Checked(PhantomData)
    }
}

impl<A: Arranged, Laws: Ruled> Checked<A, Laws> {
    /// Why the first refused operation is refused. Run-time values may still refuse a chain that has no such reason.
    #[must_use]
    pub const fn refusal(self) -> Option<Refusal> {
        match Laws::RULING.verdict {
            Verdict::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// Insists that no operation is refused.
    ///
    /// # Panics
    /// If one is. In a constant, that is a compile error.
    #[track_caller]
    pub const fn assert(self) {
        obey::<Laws>();
    }

    /// The static layout at the end of the chain. Where an operation moves the origin, this is without its offset.
    ///
    /// # Panics
    /// If an operation is refused, or the layout has run-time values. In a constant, that is a compile error.
    #[track_caller]
    #[must_use]
    pub const fn get(self) -> A::Layout {
        self.assert();
        let verdict = without_basis::<A>().and(is_its_type::<A::Layout>());
        enforce(verdict, "{} cannot be made from its type", &[name_of::<A>()]);
        <A::Layout as Structured>::FROM_TYPE
    }

    /// Runs `body` unless an operation is refused. If one is, `body` is not built, so it may use the operation.
    #[inline(always)]
    pub fn then<Output, Body: FnOnce() -> Output>(self, body: Body) -> Option<Output> {
        // The compiler builds the function that a constant points to, and not the one that it does not.
        let branch: fn(Body) -> Option<Output> =
            const { if Laws::RULING.verdict.is_refused() { skip } else { run } };
        branch(body)
    }

    pub(crate) const fn next<B, Next>(self) -> Checked<B, Next> {
        Checked(PhantomData)
    }
}

#[inline(always)]
fn skip<Output, Body: FnOnce() -> Output>(_: Body) -> Option<Output> {
    None
}

#[inline(always)]
fn run<Output, Body: FnOnce() -> Output>(body: Body) -> Option<Output> {
    Some(body())
}

/// A chain after one more operation, whose result has the layout `L`.
pub type Then<A, Laws, L, Operation> = Checked<Like<A, L>, (Laws, Operation)>;

/// The table of a family's laws. A row has an operation's parameters beside its operand `A`, its result, its verdict
/// and its message. It declares a [`Ruled`] type named like the operation, and that method of [`Checked`].
macro_rules! laws {
    ($(
        $(#[$documentation:meta])*
        $name:ident [$($Parameter:ident: $bound:path),*] ($($argument:ident: $Argument:ty),*) -> $Output:ty:
            $verdict:expr, $template:literal $(, $outline:expr)*;
    )+) => {$(
        #[allow(non_camel_case_types, reason = "it is named like its operation")]
        pub struct $name<A, $($Parameter),*> {
            operands: core::marker::PhantomData<(A, $($Parameter,)*)>,
        }

        impl<A: $crate::layout::Arranged, $($Parameter: $bound),*> $crate::layout::checked::Ruled for $name<A, $($Parameter),*> {
            const RULING: $crate::layout::checked::Ruling =
                $crate::layout::checked::Ruling { verdict: $verdict, template: $template, outlines: &[$($outline),*] };
        }

        impl<A: $crate::layout::Arranged, Laws: $crate::layout::checked::Ruled> $crate::layout::Checked<A, Laws> {
            #[doc = concat!("Adds `", stringify!($name), "` to the chain.")]
            $(#[$documentation])*
            #[allow(clippy::forget_non_drop, forgetting_copy_types, forgetting_references, reason = "a `const fn` cannot drop a generic range")]
            pub const fn $name<$($Parameter: $bound),*>(self, $($argument: $Argument),*)
                -> $crate::layout::checked::Then<A, Laws, $Output, $name<A, $($Parameter),*>>
            {
                $(core::mem::forget($argument);)*
                self.next()
            }
        }
    )+};
}
pub(crate) use laws;

laws! {
    /// It asks that no two coordinates share an offset, as a mutable view does, and keeps the layout.
    writable []() -> A::Layout:
        <A::Layout as Addressing>::INJECTIVE, "cannot view elements mutably through {}", name_of::<A>();
    /// It keeps the layout.
    offset [C: Coordinate](coordinate: C) -> A::Layout:
        suits::<C>(<A::Layout as Addressing>::SHAPE), "coordinate {} does not fit {}", C::COORDINATE, name_of::<A>();
}
