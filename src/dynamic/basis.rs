//! Basis strides, whose values are coordinates.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;

use super::layout::digits;
use super::leaf::{Leaf, Mode, multiply, narrow};
use super::tree::{Outcome, Tree};
use super::{DynLayout, DynTuple};
use crate::layout::fallible::fallible;
use crate::layout::{LayoutError, Refusal};

/// The entry of a coordinate that a stride adds to. Each byte, from the lowest, is one more than a
/// position in the next level of the nesting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Basis(u64);

impl Basis {
    /// That of an ordinary stride, whose values are integers.
    pub(super) const PLAIN: Self = Self(0);

    /// This entry, inside entry `position` of a tuple.
    pub(super) fn inside(self, position: usize) -> Outcome<Self> {
        let limit = usize::from(u8::MAX);
        if position >= limit {
            Err(Refusal::TooManyModes { modes: position.saturating_add(1), limit })
        } else if self.0.leading_zeros() < u8::BITS {
            Err(Refusal::TooDeep { limit: size_of::<Self>() })
        } else {
            Ok(Self(self.0 << u8::BITS | (position as u64 + 1)))
        }
    }

    /// The positions, from the outermost.
    fn path(self) -> impl DoubleEndedIterator<Item = usize> {
        self.0.to_le_bytes().into_iter().filter_map(|byte| usize::from(byte).checked_sub(1))
    }

    /// Adds `amount` to this entry of `sum`.
    fn add_to(self, sum: &mut Tree<i128>, amount: i128) -> Outcome<()> {
        let entry = self.path().try_fold(sum, |part, position| entry_of(part, position))?;
        add_tuple(entry, &Tree::Leaf(amount))
    }
}

/// An entry of `tuple`, which grows to have it. A 0 stands for any tuple of zeros.
fn entry_of(tuple: &mut Tree<i128>, position: usize) -> Outcome<&mut Tree<i128>> {
    if *tuple == Tree::Leaf(0) {
        *tuple = Tree::Tuple(Vec::new());
    }
    let Tree::Tuple(entries) = tuple else { return Err(Refusal::IntegerAndTuple {}) };
    entries.resize(entries.len().max(position + 1), Tree::Leaf(0));
    Ok(&mut entries[position])
}

/// Adds entry by entry. Each sum fits an `isize`.
pub(super) fn add_tuple(sum: &mut Tree<i128>, term: &Tree<i128>) -> Outcome<()> {
    match (sum, term) {
        (_, Tree::Leaf(0)) => {}
        (Tree::Leaf(left), &Tree::Leaf(right)) => {
            narrow(*left + right).or(Err(Refusal::Overflow { left: *left, right }))?;
            *left += right;
        }
        (Tree::Tuple(_), Tree::Leaf(_)) => return Err(Refusal::IntegerAndTuple {}),
        (sum, Tree::Tuple(terms)) => {
            for (position, term) in terms.iter().enumerate() {
                add_tuple(entry_of(sum, position)?, term)?;
            }
        }
    }
    Ok(())
}

/// A layout whose values are coordinates: the stride `k@i` adds `k` to entry `i`.
///
/// Cut one as you cut a tensor, and it tells which elements each part holds, and which overhang.
/// `k@j@i` adds to entry `j` inside entry `i`, up to 8 levels of 255 entries.
///
/// ```
/// use tile_algebra::dynamic::DynBasisLayout;
/// let identity = DynBasisLayout::identity((7, 6));
/// let tile = identity.try_map(|layout| layout.try_local_tile((4, 2), (1, 2)))?;
/// assert_eq!(tile.to_string(), "(4,4) + (4,2):(1@0,1@1)");
/// assert_eq!(tile.at((3, 1)), (7, 5).into()); // one row past the edge
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynBasisLayout {
    /// The algebra keeps each leaf's basis, and merges only leaves that have the same.
    layout: DynLayout,
    /// With the strides, it takes no entry for both an integer and a tuple.
    origin: Option<Tree<i128>>,
}

impl DynBasisLayout {
    pub(super) fn checked(layout: DynLayout, origin: Option<Tree<i128>>) -> Outcome<Self> {
        let mut named =
            origin.as_ref().map_or(Tree::Leaf(0), |origin| origin.map(|&n| n.abs().min(1)));
        for leaf in layout.root().leaves() {
            leaf.basis
                .add_to(&mut named, i128::from(leaf.basis != Basis::PLAIN || leaf.stride != 0))?;
        }
        Ok(Self { layout, origin })
    }

    /// An ordinary layout, whose coordinates are single integers.
    pub(super) fn plain(layout: DynLayout, origin: Option<isize>) -> Self {
        Self { layout, origin: origin.map(|origin| Tree::Leaf(origin as i128)) }
    }

    /// The layout and its origin, if the values are integers.
    pub(super) fn as_plain(&self) -> Option<(&DynLayout, Option<isize>)> {
        let origin = match self.origin {
            None => None,
            Some(Tree::Leaf(origin)) => Some(origin as isize),
            Some(Tree::Tuple(_)) => return None,
        };
        self.bases().is_empty().then_some((&self.layout, origin))
    }

    /// The strides without what they add to. Only questions about the shape make sense of it.
    pub(super) fn factors(&self) -> &DynLayout {
        &self.layout
    }

    pub(super) fn has_origin(&self) -> bool {
        self.origin.is_some()
    }

    /// The strides alone, and the origin.
    pub(super) fn split(self) -> (Self, Option<DynTuple>) {
        (Self { layout: self.layout, origin: None }, self.origin.map(DynTuple))
    }

    fn bases(&self) -> BTreeSet<Basis> {
        let all = self.layout.root().leaves().into_iter().map(|leaf| leaf.basis);
        all.filter(|&basis| basis != Basis::PLAIN).collect()
    }

    fallible! {
        /// CuTe's `make_identity_layout`. A bare integer gets the plain stride 1.
        ///
        /// Law: each coordinate is its own value.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynBasisLayout;
        /// assert_eq!(DynBasisLayout::identity((4, (2, 3))).to_string(), "(4,(2,3)):(1@0,(1@0@1,1@1@1))");
        /// ```
        pub fn identity / try_identity(shape: impl Into<DynTuple>) -> Self,
        errors "If the shape is invalid, or too long or deep for a basis.",
        { Self::checked(DynLayout::checked(identity(&Mode::of_shape(&shape.into().0)?)?)?, None) }
    }

    /// The extents, nested as in the layout.
    #[must_use]
    pub fn shape(&self) -> DynTuple {
        self.layout.shape()
    }

    /// The value at coordinate 0. Every value nests like it.
    #[must_use]
    pub fn origin(&self) -> DynTuple {
        let mut origin = self.origin.clone().unwrap_or(Tree::Leaf(0));
        for basis in self.bases() {
            basis.add_to(&mut origin, 0).expect("the origin nests as the strides need");
        }
        DynTuple(origin)
    }

    fallible! {
        /// The value at a coordinate, which splits as for [`DynLayout::offset`].
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynBasisLayout;
        /// assert_eq!(DynBasisLayout::identity((8, 6)).at(13), (5, 1).into());
        /// ```
        pub fn at / try_at(&self, coordinate: impl Into<DynTuple>) -> DynTuple,
        errors "If the coordinate does not fit the nesting or is out of range, or an entry overflows.",
        { self.value(&coordinate.into().0).map(DynTuple) }
    }

    pub(super) fn value(&self, coordinate: &Tree<i128>) -> Outcome<Tree<i128>> {
        self.sum(digits(self.layout.root(), coordinate)?.leaves())
    }

    /// The value at any index. As in a composition, the last leaf has no bound.
    pub(super) fn extended(&self, mut index: i128) -> Outcome<Tree<i128>> {
        let mut digits = Vec::new();
        for leaf in self.layout.root().leaves().split_last().map_or(&[][..], |(_, bounded)| bounded)
        {
            digits.push(index.checked_rem(leaf.extent as i128).ok_or(Refusal::Empty {})?);
            index /= leaf.extent as i128;
        }
        digits.push(index);
        self.sum(digits)
    }

    fn sum(&self, digits: Vec<i128>) -> Outcome<Tree<i128>> {
        let mut sum = self.origin().0;
        for (leaf, digit) in self.layout.root().leaves().into_iter().zip(digits) {
            leaf.basis.add_to(&mut sum, digit * leaf.stride as i128)?;
        }
        Ok(sum)
    }

    pub(super) fn moved(&self, offset: &Tree<i128>) -> Outcome<Self> {
        let mut origin = self.origin().0;
        add_tuple(&mut origin, offset)?;
        Self::checked(self.layout.clone(), Some(origin))
    }

    /// Applies an operation of [`DynLayout`] that rearranges or cuts it: a composition, a divide, a
    /// slice or a partition. `operation` returns a layout and an offset, and may run several times.
    ///
    /// Law: entry by entry, the values are those that `operation` picks from an ordinary layout.
    ///
    /// # Errors
    /// If `operation` fails, or needs an order of the strides, as a complement or an inverse does.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynBasisLayout;
    /// let identity = DynBasisLayout::identity((8, 6));
    /// assert_eq!(identity.try_map(|layout| layout.try_fix((3, ..)))?.to_string(), "(3,0) + (6):(1@1)");
    /// assert!(identity.try_map(|layout| Ok((layout.try_complement()?, 0))).is_err());
    /// # Ok::<(), tile_algebra::layout::LayoutError>(())
    /// ```
    pub fn try_map(
        &self,
        operation: impl Fn(&DynLayout) -> Result<(DynLayout, isize), LayoutError>,
    ) -> Result<Self, LayoutError> {
        self.map(&|layout| operation(layout).map(|(layout, offset)| (layout, Some(offset))))
    }

    /// As [`Self::try_map`]. An operation that gives no offset leaves the origin as it is.
    pub(super) fn map<E: From<LayoutError>>(&self, operation: Operation<E>) -> Result<Self, E> {
        let refused = |reason: Refusal| reason.of("offset");
        let (layout, offset) = operation(&self.layout)?;
        let bases = self.bases();
        let is_plain = |leaf: &Leaf| leaf.basis == Basis::PLAIN && leaf.stride != 0;
        if !bases.is_empty() && layout.root().leaves().iter().any(is_plain) {
            return Err(Refusal::BasisStrides {}.of("stride").into());
        }
        let Some(offset) = offset else {
            return Ok(Self::checked(layout, self.origin.clone()).map_err(refused)?);
        };
        // The offset is linear in the strides, so doubling those of one basis adds its share once more.
        let (mut origin, mut left) = (self.origin().0, offset as i128);
        for basis in bases {
            let doubled = operation(&self.doubled(basis).map_err(refused)?)?.1;
            let share = doubled.unwrap_or(offset) as i128 - offset as i128;
            basis.add_to(&mut origin, share).map_err(refused)?;
            left -= share;
        }
        Basis::PLAIN.add_to(&mut origin, left).map_err(refused)?;
        Ok(Self::checked(layout, Some(origin)).map_err(refused)?)
    }

    fn doubled(&self, basis: Basis) -> Outcome<DynLayout> {
        DynLayout::checked(self.layout.root().try_map(|leaf| {
            Ok(leaf.with(leaf.extent, multiply(leaf.stride, 1 + isize::from(leaf.basis == basis))?))
        })?)
    }
}

/// What makes a layout of another, and perhaps moves its origin.
pub(super) type Operation<'a, E> = &'a dyn Fn(&DynLayout) -> Result<(DynLayout, Option<isize>), E>;

fn identity(shape: &Mode) -> Outcome<Mode> {
    let Tree::Tuple(modes) = shape else { return Ok(shape.map(|leaf| Leaf::new(leaf.extent, 1))) };
    let placed = modes.iter().enumerate().map(|(position, mode)| {
        identity(mode)?.try_map(|&leaf| Ok(Leaf { basis: leaf.basis.inside(position)?, ..leaf }))
    });
    placed.collect()
}

impl fmt::Display for DynBasisLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.origin.is_some() {
            write!(f, "{} + ", self.origin())?;
        }
        write!(f, "{}:", self.shape())?;
        self.layout.root().write(f, ["(", ")"], |leaf, f| {
            write!(f, "{}", leaf.stride)?;
            leaf.basis.path().rev().try_for_each(|position| write!(f, "@{position}"))
        })
    }
}

impl fmt::Debug for DynBasisLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
