//! Tiled copies: which thread holds which elements of a tile.
//!
//! All here is static, so the constructors compute types and no values.

use crate::{
    int::{Static, arithmetic::Div},
    layout::{
        FixedRank, IntTuple, PlainLayout, Refusal,
        atoms::CopyAtom,
        checked::Ruled,
        compose::{Composition, splits, stays_inside},
        computed::computed,
        deferred::{Deferred, tree_function},
        divide::{Divide, Zipped, zippable},
        form::{ShapeTree, outline},
        inverse::{RightInverted, right_inverse_by_value},
        kind::{TreeOf, described},
        leaves::Leaves,
        list::{ModeSizes, Pair, Second},
        measure::{Measure, representable},
        modes::is_flat,
        ordered::LeftFirst,
        product::{RakedProduct, fills_shape, raked_product},
        tree::{Head, LayoutOf, Leaf, ShapeOf, SizeOf, Tree},
        verdict::{Verdict, attempt, enforce, static_leaves},
    },
    tuple::{Nil, outline::Outline},
};
use core::{
    fmt::{self, Debug},
    marker::PhantomData,
};
use typenum::U0;

/// Shares a tile out among threads. `Tv` maps `(thread, value)` to a column-major index in the shape `Tile`. Both are
/// static, so it takes no space.
///
/// Make one with [`tiled_copy`] or [`new`](Self::new), or take an operand of a [`TiledMma`](crate::layout::TiledMma).
/// [`partition`](crate::layout::Partitioning::partition) applies it.
///
/// ```
/// # use tile_algebra::{layout::{TiledCopy, tiled_copy}, prelude::*};
/// fn sum_of_thread(matrix: View<i32, impl FixedRank>, copy: TiledCopy<impl PlainLayout, impl IntTuple>, thread: usize) -> i32 {
///     matrix.partition(copy, thread).iter().sum()
/// }
/// let copy = tiled_copy(layout!((2, 2):(2, 1)), layout!((1, 2):(0, 1)), ints!(2));
/// assert_eq!((copy.tile(), copy.threads(), copy.thread_values().offset((1, 1))), (ints!((2, 4)), 4, 6));
///
/// let data: Vec<i32> = (0..16).collect();
/// assert_eq!(sum_of_thread(View::new(&data, row_major((4, 4)))?, copy, 1), 2 + 3 + 10 + 11);
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TiledCopy<Tv, Tile>(PhantomData<(Tv, Tile)>);

/// The copy with the thread-value tree `Tv`.
pub type CopyOf<Tv, Tile> = TiledCopy<LayoutOf<Tv>, Tile>;

pub const fn is_static<T: Tree>() -> Verdict {
    Verdict::unless(size_of::<T>() > 0, Refusal::NotStatic {}).and(representable::<T>())
}

/// Whether `Tv` is a static pair of threads and values.
const fn is_thread_values<Tv: Tree>() -> Verdict {
    let found = Tv::SHAPE.modes();
    is_static::<Tv>().and(Verdict::unless(found != 2, Refusal::RankMismatch { expected: 2, found }))
}

/// Whether the two make a [`TiledCopy`]. Memory safety rests on it, so each use checks it again.
pub const fn distributes<Tv: Tree, Tile: IntTuple>() -> Verdict {
    let verdict = is_thread_values::<Tv>()
        .and(is_static::<ShapeTree<Tile>>())
        .and(Verdict::unless(!outline::<Tile>().is_tuple(), Refusal::LeafForTuple { modes: 1 }))
        .and(is_flat(outline::<Tile>()));
    match (verdict, outline::<Tile>().size()) {
        (Verdict::Holds, Some(size)) => stays_inside(attempt!(Measure::of_type::<Tv>()), size),
        _ => verdict,
    }
}

pub const fn numbers_each_once(threads: &Leaves) -> Verdict {
    let covered = match right_inverse_by_value(threads) {
        Ok(inverse) => inverse.size() == threads.size(),
        Err(_) => false,
    };
    Verdict::unless(!covered, Refusal::ThreadsNotBijective { size: threads.size() as usize })
}

pub const fn is_bijection<Threads: Tree>() -> Verdict {
    numbers_each_once(&static_leaves!(Threads))
}

/// Whether the static `Tv` reaches each index below `size`, and no other.
pub const fn covers<Tv: Tree>(size: usize) -> Verdict {
    let reached = attempt!(right_inverse_by_value(&static_leaves!(Tv))).size() as usize;
    let misses = reached != size || attempt!(Measure::of_type::<Tv>()).cosize() != size;
    is_thread_values::<Tv>().and(Verdict::unless(misses, Refusal::MissesElements { size }))
}

/// The size of a tree that is refused unless it is static.
pub const fn static_size<T: Tree>() -> usize {
    match T::SHAPE.size() {
        Some(size) => size,
        None => 0,
    }
}

const fn divides(divisor: usize, value: usize) -> Verdict {
    Verdict::unless(
        divisor == 0 || !value.is_multiple_of(divisor),
        Refusal::NotDivisible { value: value as isize, divisor: divisor as isize },
    )
}

type Count<N> = Leaf<N, U0>;
type Blocks<Threads, Values> = TreeOf<RakedProduct<Threads, Values>>;
type ByThread<Threads, Values, Vector> = LeftFirst<
    Pair<
        Count<SizeOf<TreeOf<Threads>>>,
        Pair<Count<Vector>, Count<Div<SizeOf<TreeOf<Values>>, Vector>>>,
    >,
>;
tree_function!(Invert<> given (), |Operands| Composition<RightInverted<Head<Operands>>, Second<Operands>>);

/// A larger tile, as `(place in the small tile, which small tile)`.
type Copies<Tile, Target> = Zipped<Divide, LeftFirst<ShapeTree<Target>>, Tile>;
tree_function!(Repeat<Tv: PlainLayout> given Tv, |Z| Repeated<Composition<Head<Z>, TreeOf<Tv>>, Second<Z>>);
type Repeated<Tv, Repeats> = Pair<Head<Tv>, Pair<Second<Tv>, Repeats>>;
pub type Widened<Tv, Tile, Target> = Deferred<Copies<Tile, Target>, Repeat<Tv>>;

pub const fn widens<Tv: PlainLayout, Tile: IntTuple, Target: IntTuple>() -> Verdict {
    distributes::<Tv::Tree, Tile>()
        .and(is_static::<ShapeTree<Target>>())
        .and(fills_shape::<ShapeTree<Tile>, ShapeTree<Target>>())
        .and(zippable::<Divide, LayoutOf<LeftFirst<ShapeTree<Target>>>, Tile, Nil>())
        .and(splits::<Head<Copies<Tile, Target>>, Tv::Tree>())
        .and(distributes::<Widened<Tv, Tile, Target>, Target>())
}

type Received<Atom> = TreeOf<<Atom as CopyAtom>::Destination>;
type AtomShape<Atom> = ShapeOf<ModeSizes<Received<Atom>>>;
/// `((lane, value), (warp, issue))`, for the threads and values of `Tv`.
type Issues<Tv, Atom> = Zipped<Divide, TreeOf<Tv>, AtomShape<Atom>>;
/// From a thread and a value of the atom's `Side` to those that receive the element.
type Receivers<Atom, Side> = Deferred<Pair<Received<Atom>, TreeOf<Side>>, Invert>;
tree_function!(Issue<> given (), |Operands| Zip<Composition<Head<Head<Operands>>, Second<Operands>>, Second<Head<Operands>>>);
type Zip<Atom, Rest> = Pair<Pair<Head<Atom>, Head<Rest>>, Pair<Second<Atom>, Second<Rest>>>;
type Issued<Tv, Atom, Side> = Deferred<Pair<Issues<Tv, Atom>, Receivers<Atom, Side>>, Issue>;

const fn issues<Tv: PlainLayout, Tile: IntTuple, Atom: CopyAtom, Side: PlainLayout>() -> Verdict {
    let (expected, found) =
        (static_size::<Head<Received<Atom>>>(), static_size::<Head<Side::Tree>>());
    let size = static_size::<Received<Atom>>();
    distributes::<Tv::Tree, Tile>()
        .and(is_thread_values::<Received<Atom>>())
        .and(is_thread_values::<Side::Tree>())
        .and(covers::<Received<Atom>>(size))
        .and(covers::<Side::Tree>(size))
        .and(Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found }))
        .and(divides(expected, static_size::<Head<Tv::Tree>>()))
        .and(divides(static_size::<Second<Received<Atom>>>(), static_size::<Second<Tv::Tree>>()))
        .and(zippable::<Divide, Tv, AtomShape<Atom>, Nil>())
        .and(splits::<RightInverted<Received<Atom>>, Side::Tree>())
        .and(splits::<Head<Issues<Tv, Atom>>, Receivers<Atom, Side>>())
}

computed! {
    /// The result of [`tiled_copy`].
    pub type TiledCopyOf<Threads, Values, Vector> = CopyOf<
        Deferred<Pair<Blocks<Threads, Values>, ByThread<Threads, Values, Vector>>, Invert>,
        ShapeOf<ModeSizes<Blocks<Threads, Values>>>,
    >;
    /// The thread-value layout of the result of [`TiledCopy::tile_to_shape`].
    pub type RepeatedValues<Tv, Tile, Target> = LayoutOf<Widened<Tv, Tile, Target>>;
    /// The thread-value layout of the result of [`TiledCopy::source`].
    pub type SourceValues<Tv, Atom> = LayoutOf<Issued<Tv, Atom, <Atom as CopyAtom>::Source>>;
    /// The thread-value layout of the result of [`TiledCopy::destination`].
    pub type DestinationValues<Tv, Atom> = LayoutOf<Issued<Tv, Atom, <Atom as CopyAtom>::Destination>>;
}

const fn copies<Threads: PlainLayout, Values: PlainLayout, Vector: Static>() -> Verdict {
    is_static::<Pair<Threads::Tree, Values::Tree>>()
        .and(is_bijection::<Threads::Tree>())
        .and(Verdict::unless(
            is_bijection::<Values::Tree>().is_refused(),
            Refusal::ValuesNotBijective { size: static_size::<Values::Tree>() },
        ))
        .and(divides(Vector::SATURATED as usize, static_size::<Values::Tree>()))
        .and(raked_product::<Threads, Values>::RULING.verdict)
        .and(splits::<RightInverted<Blocks<Threads, Values>>, ByThread<Threads, Values, Vector>>())
}

#[track_caller]
const fn must_copy<Threads: PlainLayout, Values: PlainLayout, Vector: Static>() {
    let operands = [described::<Threads>(), described::<Values>(), Outline::Int(Vector::KNOWN)];
    enforce(
        copies::<Threads, Values, Vector>(),
        "threads {} cannot copy the values {} in vectors of {}",
        &operands,
    );
}

/// The copy in which each thread holds a block shaped like `values`, and the blocks lie as `threads` does. Each of the
/// two numbers its coordinates from 0, each once, and the lower rank is padded.
///
/// In mode `k`, value `v` of thread `t` is at `position(v)[k] + values.mode_size(k) * position(t)[k]`. A thread's values
/// are split as `(vector, values / vector)`; whether a vector is contiguous depends on what is partitioned.
///
/// ```
/// # use tile_algebra::{layout::tiled_copy, prelude::*};
/// let copy = tiled_copy(layout!((4, 8):(8, 1)), layout!((1, 4):(0, 1)), ints!(4));
/// assert_eq!(copy.tile(), ints!((4, 32)));
/// assert_eq!(layout!((8, 64):(64, 1)).partition(copy, 9), (layout!(((4, 1), 2, 2):((1, 0), 256, 32)), 68));
/// ```
#[doc(alias = "make_tiled_copy")]
#[must_use]
pub const fn tiled_copy<Threads: PlainLayout, Values: PlainLayout, Vector: Static>(
    _threads: Threads,
    _values: Values,
    _vector: Vector,
) -> TiledCopyOf<Threads, Values, Vector> {
    const { must_copy::<Threads, Values, Vector>() }
    TiledCopy::UNCHECKED
}

impl<Tv, Tile> TiledCopy<Tv, Tile> {
    pub(crate) const UNCHECKED: Self = Self(PhantomData);
}

impl<Tv: PlainLayout, Tile: IntTuple> TiledCopy<Tv, Tile> {
    const OPERANDS: [Outline; 2] = [described::<Tv>(), outline::<Tile>()];

    #[track_caller]
    const fn must_distribute() {
        enforce(
            distributes::<Tv::Tree, Tile>(),
            "{} cannot share out a tile of {}",
            &Self::OPERANDS,
        );
    }

    #[track_caller]
    const fn must_widen<Target: IntTuple>() {
        enforce(
            widens::<Tv, Tile, Target>(),
            "cannot repeat a tile of {} over {}",
            &[outline::<Tile>(), outline::<Target>()],
        );
    }

    #[track_caller]
    const fn must_issue<Atom: CopyAtom, Side: PlainLayout>() {
        enforce(
            issues::<Tv, Tile, Atom, Side>(),
            "the atom cannot load the values {} of a tile of {}",
            &Self::OPERANDS,
        );
    }

    /// Any thread-value layout, over a flat tuple. Threads may share elements, and elements may go to none.
    ///
    /// ```
    /// # use tile_algebra::{layout::TiledCopy, prelude::*};
    /// let corners = TiledCopy::new(layout!((2, 2):(12, 3)), ints!((4, 4)));
    /// assert_eq!(layout!((4, 4):(10, 1)).partition(corners, 1), (layout!((2, 1, 1):(30, 0, 0)), 3));
    /// ```
    #[must_use]
    pub const fn new(_thread_values: Tv, _tile: Tile) -> Self {
        const { Self::must_distribute() }
        Self::UNCHECKED
    }

    /// The layout from `(thread, value)` to a column-major index in the tile.
    #[doc(alias = "layout_TV")]
    #[must_use]
    pub const fn thread_values(self) -> Tv {
        <Tv as FixedRank>::STATIC
    }

    /// The shape of the tile.
    #[doc(alias = "tiler_MN")]
    #[must_use]
    pub const fn tile(self) -> Tile {
        Tile::KNOWN_PART
    }

    /// The number of threads.
    #[must_use]
    pub const fn threads(self) -> usize {
        const { static_size::<Head<Tv::Tree>>() }
    }

    /// The same threads over a tile that is a multiple of this one. Their values become `(values, repeats)`.
    ///
    /// ```
    /// # use tile_algebra::{layout::TiledCopy, prelude::*};
    /// let twice = TiledCopy::new(layout!((4, 2):(2, 1)), ints!((8))).tile_to_shape(ints!((16)));
    /// assert_eq!(twice.thread_values(), layout!((4, (2, (2))):(2, (1, (8)))));
    /// ```
    #[must_use]
    pub const fn tile_to_shape<Target: IntTuple>(
        self,
        _target: Target,
    ) -> TiledCopy<RepeatedValues<Tv, Tile, Target>, Target> {
        const { Self::must_widen::<Target>() }
        TiledCopy::UNCHECKED
    }

    /// What each thread must point at, for `atom` to hand it the values of this copy. They are split as
    /// `(one issue, issues)`. Consecutive threads issue the atom together.
    ///
    /// ```
    /// # use tile_algebra::{layout::{TiledMma, atoms::*}, prelude::*};
    /// let a = TiledMma::new(Sm80M16N8K16F16, layout!(1:0)).a();
    /// let (row, origin) = layout!((16, 16):(16, 1)).partition(a.source(LdMatrixX4), 17);
    /// assert_eq!((row.coalesce(), origin), (layout!(8:1), 24));
    /// ```
    #[must_use]
    pub const fn source<Atom: CopyAtom>(
        self,
        _atom: Atom,
    ) -> TiledCopy<SourceValues<Tv, Atom>, Tile> {
        const { Self::must_issue::<Atom, Atom::Source>() }
        TiledCopy::UNCHECKED
    }

    /// This copy, with its values split as for [`source`](Self::source). [`retile`](crate::layout::Partitioning::retile) has an
    /// example.
    #[must_use]
    pub const fn destination<Atom: CopyAtom>(
        self,
        _atom: Atom,
    ) -> TiledCopy<DestinationValues<Tv, Atom>, Tile> {
        const { Self::must_issue::<Atom, Atom::Destination>() }
        TiledCopy::UNCHECKED
    }
}

impl<Tv: PlainLayout, Tile: IntTuple> Debug for TiledCopy<Tv, Tile> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} over ", self.thread_values())?;
        crate::layout::notation::write_shape(f, ShapeTree::<Tile>::BLANK)
    }
}
