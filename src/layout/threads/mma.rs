//! Copies of an MMA atom side by side, and the tiled copies of their operands.

use crate::{
    int::arithmetic::{Int, Mul},
    layout::{
        PlainLayout, Refusal, TiledCopy,
        atoms::MmaAtom,
        compose::{Composition, splits},
        computed::computed,
        copy::{CopyOf, covers, is_bijection, is_static, static_size},
        deferred::{Deferred, tree_function},
        inverse::RightInverted,
        kind::{TreeOf, described},
        list::{Nth, Pair, Second},
        tree::{Head, Leaf, SizeOf, Tree},
        verdict::{Verdict, enforce},
    },
    tuple::{Cons, outline::Outline},
};
use core::marker::PhantomData;
use typenum::{U0, U1, U2};

/// Copies of an [`MmaAtom`], numbered along M, N and K by the static layout `Atoms`, whose rank is at most 3. With `T`
/// threads in the atom, thread `t` is lane `t % T` of copy `t / T`.
///
/// Its operands are [`TiledCopy`]s, so a [`partition`](crate::layout::Partitioning::partition) by one has the modes: the lane's
/// values, the repeats along each of the operand's two axes, and any further modes.
///
/// ```
/// # use tile_algebra::{layout::{TiledMma, atoms::Sm80M16N8K16F16}, prelude::*};
/// let mma = TiledMma::new(Sm80M16N8K16F16, layout!((2, 2):(1, 2)));
/// assert_eq!((mma.threads(), mma.a().tile(), mma.b().tile(), mma.c().tile()), (128, ints!((32, 16)), ints!((16, 16)), ints!((32, 16))));
///
/// let (share, origin) = layout!((64, 32):(1, 64)).partition(mma.a(), 37);
/// assert_eq!((share, origin), (layout!(((2, 2, 2), 2, 2):((64, 8, 512), 32, 1024)), 145));
/// ```
#[doc(alias = "make_tiled_mma")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TiledMma<Atom, Atoms>(PhantomData<(Atom, Atoms)>);

/// The number of copies along axis 0, 1 or 2.
type Along<Atoms, Axis> = SizeOf<Nth<TreeOf<Atoms>, Axis>>;
/// From a copy's position to a column-major index in an operand's tile.
type Steps<Atoms, M, N, K> =
    Cons<Leaf<Along<Atoms, U0>, M>, Pair<Leaf<Along<Atoms, U1>, N>, Leaf<Along<Atoms, U2>, K>>>;
/// From an index in the atom's operand to one in a tile of `Height` rows.
type Block<Rows, Columns, Height> = Pair<Leaf<Rows, U1>, Leaf<Columns, Height>>;

/// What decides an operand: `((block, the atom's layout), (steps, the numbering of the copies))`.
type Parts<Block, Tv, Steps, Atoms> =
    Pair<Pair<Block, TreeOf<Tv>>, Pair<Steps, RightInverted<TreeOf<Atoms>>>>;
type Composed<Both> = Composition<Head<Both>, Second<Both>>;
type Joined<Lanes, Copies> = Pair<Pair<Head<Lanes>, Copies>, Second<Lanes>>;
tree_function!(Operand<> given (), |P| Joined<Composed<Head<P>>, Composed<Second<P>>>);

type M<Atom> = <Atom as MmaAtom>::M;
type N<Atom> = <Atom as MmaAtom>::N;
type K<Atom> = <Atom as MmaAtom>::K;
type TileM<Atom, Atoms> = <Mul<M<Atom>, Along<Atoms, U0>> as Int>::AsExtent;
type TileN<Atom, Atoms> = <Mul<N<Atom>, Along<Atoms, U1>> as Int>::AsExtent;
type TileK<Atom, Atoms> = <Mul<K<Atom>, Along<Atoms, U2>> as Int>::AsExtent;

type PartsA<Atom, Atoms> = Parts<
    Block<M<Atom>, K<Atom>, TileM<Atom, Atoms>>,
    <Atom as MmaAtom>::A,
    Steps<Atoms, M<Atom>, U0, Mul<K<Atom>, TileM<Atom, Atoms>>>,
    Atoms,
>;
type PartsB<Atom, Atoms> = Parts<
    Block<N<Atom>, K<Atom>, TileN<Atom, Atoms>>,
    <Atom as MmaAtom>::B,
    Steps<Atoms, U0, N<Atom>, Mul<K<Atom>, TileN<Atom, Atoms>>>,
    Atoms,
>;
type PartsC<Atom, Atoms> = Parts<
    Block<M<Atom>, N<Atom>, TileM<Atom, Atoms>>,
    <Atom as MmaAtom>::C,
    Steps<Atoms, M<Atom>, Mul<N<Atom>, TileM<Atom, Atoms>>, U0>,
    Atoms,
>;

computed! {
    /// The result of [`TiledMma::a`].
    pub type OperandA<Atom, Atoms> = CopyOf<Deferred<PartsA<Atom, Atoms>, Operand>, (TileM<Atom, Atoms>, TileK<Atom, Atoms>)>;
    /// The result of [`TiledMma::b`].
    pub type OperandB<Atom, Atoms> = CopyOf<Deferred<PartsB<Atom, Atoms>, Operand>, (TileN<Atom, Atoms>, TileK<Atom, Atoms>)>;
    /// The result of [`TiledMma::c`].
    pub type OperandC<Atom, Atoms> = CopyOf<Deferred<PartsC<Atom, Atoms>, Operand>, (TileM<Atom, Atoms>, TileN<Atom, Atoms>)>;
}

const fn is_operand<P: Tree>(expected: usize) -> Verdict {
    let found = static_size::<Head<Second<Head<P>>>>();
    is_static::<Head<Head<P>>>()
        .and(is_static::<Second<Head<P>>>())
        .and(covers::<Second<Head<P>>>(static_size::<Head<Head<P>>>()))
        .and(Verdict::unless(expected != found, Refusal::SizeMismatch { expected, found }))
        .and(splits::<Head<Head<P>>, Second<Head<P>>>())
        .and(splits::<Head<Second<P>>, Second<Second<P>>>())
}

impl<Atom: MmaAtom, Atoms: PlainLayout> TiledMma<Atom, Atoms> {
    const LANES: usize = static_size::<Head<TreeOf<Atom::C>>>();
    const VERDICT: Verdict = is_static::<Atoms::Tree>()
        .and(Verdict::unless(
            Atoms::RANK > 3,
            Refusal::TooManyModes { modes: Atoms::RANK, limit: 3 },
        ))
        .and(is_bijection::<Atoms::Tree>())
        .and(is_operand::<PartsA<Atom, Atoms>>(Self::LANES))
        .and(is_operand::<PartsB<Atom, Atoms>>(Self::LANES))
        .and(is_operand::<PartsC<Atom, Atoms>>(Self::LANES));
    const OPERANDS: [Outline; 4] = [
        Outline::Int(Atom::M::KNOWN),
        Outline::Int(Atom::N::KNOWN),
        Outline::Int(Atom::K::KNOWN),
        described::<Atoms>(),
    ];

    /// `atoms` numbers the copies from 0, each once.
    #[must_use]
    pub const fn new(_atom: Atom, _atoms: Atoms) -> Self {
        const { enforce(Self::VERDICT, "cannot lay out an atom of {}x{}x{} as {}", &Self::OPERANDS) }
        Self(PhantomData)
    }

    /// The number of threads.
    #[must_use]
    pub const fn threads(self) -> usize {
        const { Self::LANES * static_size::<Atoms::Tree>() }
    }

    /// How the threads hold a tile of A, which is M×K.
    #[doc(alias = "partition_A")]
    #[must_use]
    pub const fn a(self) -> OperandA<Atom, Atoms> {
        TiledCopy::UNCHECKED
    }

    /// How the threads hold a tile of B, which is N×K.
    #[doc(alias = "partition_B")]
    #[must_use]
    pub const fn b(self) -> OperandB<Atom, Atoms> {
        TiledCopy::UNCHECKED
    }

    /// How the threads hold a tile of C, which is M×N.
    #[doc(alias = "partition_C")]
    #[must_use]
    pub const fn c(self) -> OperandC<Atom, Atoms> {
        TiledCopy::UNCHECKED
    }
}
