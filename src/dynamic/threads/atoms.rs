//! What one instruction does with each thread's values, and the names of the known ones.

use alloc::string::String;
use core::fmt;

use super::mma::AXES;
use crate::dynamic::DynLayout;
use crate::dynamic::leaf::{multiply, positive};
use crate::dynamic::tree::Outcome;
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

/// An instruction that multiplies A (M×K) by B (N×K) into C (M×N), by value.
///
/// It parses from a name that [`atoms`](crate::dynamic::atoms) lists, and `Display` prints the name.
///
/// ```
/// let atom: tile_algebra::dynamic::DynMmaAtom = "sm80_m16n8k16_f16".parse()?;
/// assert_eq!((atom.shape(), atom.threads()), ([16, 8, 16], 32));
/// assert_eq!(atom.layout_c().offset((5, 0)), 1 + 2 * 16); // thread 5's value 0 is in row 1, column 2
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DynMmaAtom {
    name: String,
    shape: [usize; 3],
    operands: [DynLayout; 3],
}

impl DynMmaAtom {
    fallible! {
        /// An atom of your own, from its `[M, N, K]` and the thread-value layouts of A, B and C.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynMmaAtom};
        /// let (own, shared) = (DynLayout::new((2, 1), (1, 0)), DynLayout::new((2, 1), (0, 0)));
        /// assert_eq!(DynMmaAtom::new("pair", [2, 1, 1], [own.clone(), shared, own]).threads(), 2);
        /// ```
        pub fn new / try_new(name: &str, shape: [usize; 3], operands: [DynLayout; 3]) -> Self,
        errors "Unless each layout has rank 2 and the same threads, and reaches just the elements of its operand.",
        {
            for (layout, [down, across]) in operands.iter().zip(AXES) {
                check_operand(layout, &operands[0], multiply(positive(shape[down])?, positive(shape[across])?)?)?;
            }
            Ok(Self { name: name.into(), shape, operands })
        }
    }

    /// M, N and K.
    #[must_use]
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The number of threads that take part.
    #[must_use]
    pub fn threads(&self) -> usize {
        self.operands[0].root().modes()[0].size().unsigned_abs()
    }

    /// The layout from `(thread, value)` to a column-major index in A.
    #[must_use]
    pub fn layout_a(&self) -> &DynLayout {
        &self.operands[0]
    }

    /// The same for B.
    #[must_use]
    pub fn layout_b(&self) -> &DynLayout {
        &self.operands[1]
    }

    /// The same for C.
    #[must_use]
    pub fn layout_c(&self) -> &DynLayout {
        &self.operands[2]
    }

    pub(in crate::dynamic) fn operands(&self) -> &[DynLayout; 3] {
        &self.operands
    }
}

/// An instruction that moves elements between threads, such as `ldmatrix`, by value.
///
/// It parses from a name that [`atoms`](crate::dynamic::atoms) lists, and `Display` prints the name.
///
/// ```
/// let atom: tile_algebra::dynamic::DynCopyAtom = "ldmatrix_x1".parse()?;
/// // Thread 5 supplies the address of elements 40 to 47, and receives 10 and 11.
/// assert_eq!((atom.source().offset((5, 0)), atom.destination().offset((5, 0))), (40, 10));
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DynCopyAtom {
    name: String,
    source: DynLayout,
    destination: DynLayout,
}

impl DynCopyAtom {
    fallible! {
        /// An atom of your own, from two layouts that take `(thread, value)` to the number of an element.
        pub fn new / try_new(name: &str, source: DynLayout, destination: DynLayout) -> Self,
        errors "Unless both have rank 2 and the same threads, and reach the same elements from 0 without a gap.",
        {
            for layout in [&source, &destination] {
                check_operand(layout, &source, positive(source.cosize())?)?;
            }
            Ok(Self { name: name.into(), source, destination })
        }
    }

    /// The elements that each thread supplies.
    #[must_use]
    pub fn source(&self) -> &DynLayout {
        &self.source
    }

    /// The elements that each thread receives.
    #[must_use]
    pub fn destination(&self) -> &DynLayout {
        &self.destination
    }
}

/// Refuses a thread-value layout whose threads are not those of `first`, or whose offsets are not `0..size`.
fn check_operand(layout: &DynLayout, first: &DynLayout, size: isize) -> Outcome<()> {
    let threads = |layout: &DynLayout| Ok(layout.root().modes_for(2)?[0].size().unsigned_abs());
    let (expected, found) = (threads(first)?, threads(layout)?);
    if expected != found {
        return Err(Refusal::SizeMismatch { expected, found });
    }
    let size = size.unsigned_abs();
    let covers = layout.cosize() == size && layout.right_inverse().size() == size;
    covers.then_some(()).ok_or(Refusal::MissesElements { size })
}

impl fmt::Display for DynMmaAtom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Display for DynCopyAtom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
