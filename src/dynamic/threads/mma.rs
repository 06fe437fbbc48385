//! Copies of an MMA atom that multiply a larger tile together.

use super::copy::placed_in;
use super::{DynMmaAtom, DynTiledCopy};
use crate::dynamic::algebra::{compose, padded, tiles_of};
use crate::dynamic::leaf::{Leaf, Mode, multiply};
use crate::dynamic::tree::{Outcome, Tree};
use crate::dynamic::{DynLayout, DynTuple};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

/// The axes of A, B and C, among M, N and K.
pub(in crate::dynamic) const AXES: [[usize; 2]; 3] = [[0, 2], [1, 2], [0, 1]];

/// CuTe's `TiledMMA` by value: copies of an atom along M, N and K.
///
/// With `T` threads in an atom, thread `t` is lane `t % T` of copy `t / T`.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, DynTiledMma};
/// let mma = DynTiledMma::new(&"sm80_m16n8k16_f16".parse()?, &DynLayout::col_major((2, 2)));
/// let (mine, offset) = DynLayout::col_major((64, 32)).partition(mma.a(), 37);
/// assert_eq!(format!("{offset} + {mine}"), "145 + ((2,2,2),2,2):((64,8,512),32,1024)");
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DynTiledMma {
    operands: [DynTiledCopy; 3],
}

impl DynTiledMma {
    fallible! {
        /// `atoms` numbers the copies of `atom` along `(M, N, K)`, and is padded to rank 3.
        pub fn new / try_new(atom: &DynMmaAtom, atoms: &DynLayout) -> Self,
        errors "If `atoms` has more than three modes or is no bijection onto `0..size`.",
        {
            if atoms.rank() > 3 {
                return Err(Refusal::TooManyModes { modes: atoms.rank(), limit: 3 });
            }
            atoms.check_threads()?;
            let atoms = DynLayout::checked(padded(atoms.root(), 3))?;
            let [a, b, c] = [0, 1, 2].map(|which| operand(atom, &atoms, which));
            Ok(Self { operands: [a?, b?, c?] })
        }
    }

    /// How the threads share the M×K operand, for [`DynLayout::partition`].
    ///
    /// Law: where a thread's copy is at `(am, an, ak)` of `(Am, An, Ak)` and its value `v` at `(r, c)` of the
    /// atom, element `(v, i, j)` of its share is at `(r + M * (am + Am * i), c + K * (ak + Ak * j))`.
    #[must_use]
    pub fn a(&self) -> &DynTiledCopy {
        &self.operands[0]
    }

    /// As [`Self::a`], for the N×K operand.
    #[must_use]
    pub fn b(&self) -> &DynTiledCopy {
        &self.operands[1]
    }

    /// As [`Self::a`], for the M×N result.
    #[must_use]
    pub fn c(&self) -> &DynTiledCopy {
        &self.operands[2]
    }
}

fn operand(atom: &DynMmaAtom, atoms: &DynLayout, which: usize) -> Outcome<DynTiledCopy> {
    let (axes, copies) = (AXES[which], atoms.root().modes());
    let [down, across] =
        axes.map(|axis| multiply(atom.shape()[axis] as isize, copies[axis].size()));
    let shape = DynTuple::from([down?, across?]);
    let tile = Mode::of_shape(&shape.0)?.compact(&mut 1);
    let [first, places] = tiles_of(&tile, &axes.map(|axis| atom.shape()[axis]).into())?;

    // The copies along the third axis hold the same elements.
    let steps = (0..3).map(|axis| match axes.iter().position(|&own| own == axis) {
        Some(own) => places.modes()[own].clone(),
        None => Tree::Leaf(Leaf::new(copies[axis].size(), 0)),
    });
    let by_number = compose(&steps.collect(), atoms.right_inverse().root())?;
    let [lanes, values] = placed_in(&first, &atom.operands()[which])?;
    let thread_values = DynLayout::checked(Tree::pair(Tree::pair(lanes, by_number), values))?;
    DynTiledCopy::try_new(thread_values, shape).map_err(|error| error.reason())
}
