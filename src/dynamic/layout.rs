//! `DynLayout`: its invariant, its constructors and its queries.

use alloc::vec::Vec;
use core::fmt;

use super::leaf::{Leaf, Mode, extent, narrow};
use super::tree::{Outcome, Tree};
use super::{DynTuple, MAX_DEPTH};
use crate::layout::Refusal;
use crate::layout::fallible::fallible;

/// A layout whose rank and nesting are run-time values.
///
/// It has the operations of the typed layouts under the same names, and treats every value as they
/// treat a static one. Equality compares structure: `4:1`, `(4):(1)` and `(2,2):(1,2)` all differ.
///
/// ```
/// use tile_algebra::dynamic::DynLayout;
/// let layout: DynLayout = "(_6, _2):(_8, _2)".parse()?;
/// assert_eq!(layout, DynLayout::new((6, 2), (8, 2)));
/// let tiler = DynLayout::new((4, 3), (3, 1));
/// assert_eq!(layout.compose(tiler).to_string(), "((2,2),3):((24,2),8)");
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynLayout {
    /// Passes [`Mode::check`], and is at most [`MAX_DEPTH`] deep.
    root: Mode,
}

impl DynLayout {
    pub(super) fn checked(root: Mode) -> Outcome<Self> {
        if root.depth() > MAX_DEPTH {
            return Err(Refusal::TooDeep { limit: MAX_DEPTH });
        }
        root.check()?;
        Ok(Self { root })
    }

    /// For a result that is no larger, wider or deeper than a layout that exists.
    pub(super) fn rearranged(root: Mode) -> Self {
        Self::checked(root).expect("rearranging a layout keeps it valid")
    }

    /// As [`Self::checked`], for an operation that moves the origin. An empty result stays put.
    pub(super) fn moved((root, offset): (Mode, isize)) -> Outcome<(Self, isize)> {
        let layout = Self::checked(root)?;
        let offset = if layout.size() == 0 { 0 } else { offset };
        Ok((layout, offset))
    }

    pub(super) fn root(&self) -> &Mode {
        &self.root
    }

    fallible! {
        /// The layout `shape:stride`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::new((4, (2, 3)), (1, (4, -8))).to_string(), "(4,(2,3)):(1,(4,-8))");
        /// assert!(DynLayout::try_new((4, 2), 1).is_err());
        /// ```
        pub fn new / try_new(shape: impl Into<DynTuple>, stride: impl Into<DynTuple>) -> Self,
        errors "If the two nest differently or deeper than [`MAX_DEPTH`], an extent is negative, or the size \
            or the span of the offsets overflows an `isize`.",
        { Self::checked(zip(&shape.into().0, &stride.into().0)?) }
    }

    fallible! {
        /// The gapless layout whose last leaf is fastest.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::row_major([2, 3, 4]).to_string(), "(2,3,4):(12,4,1)");
        /// ```
        pub fn row_major / try_row_major(shape: impl Into<DynTuple>) -> Self,
        errors "If an extent is negative or the size overflows.",
        { Self::checked(row_major(&Mode::of_shape(&shape.into().0)?)) }
    }

    fallible! {
        /// The gapless layout whose first leaf is fastest.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::col_major([2, 3, 4]).to_string(), "(2,3,4):(1,2,6)");
        /// ```
        pub fn col_major / try_col_major(shape: impl Into<DynTuple>) -> Self,
        errors "If an extent is negative or the size overflows.",
        { Self::checked(gapless(&Mode::of_shape(&shape.into().0)?)) }
    }

    fallible! {
        /// The gapless layout in which the part with the smallest entry in `order` is fastest.
        ///
        /// `order` follows the nesting of `shape`, but may stop early. An extent of 1 gets stride 0.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::ordered((2, 3, 4), (2, 0, 1)).to_string(), "(2,3,4):(12,1,3)");
        /// ```
        pub fn ordered / try_ordered(shape: impl Into<DynTuple>, order: impl Into<DynTuple>) -> Self,
        errors "If two entries are equal, `order` does not fit `shape`, or the shape is invalid.",
        { Self::checked(ordered(&Mode::of_shape(&shape.into().0)?, &order.into().0)?) }
    }

    /// The extents, nested as in the layout.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).shape(), (3, (2, 2)).into());
    /// ```
    #[must_use]
    pub fn shape(&self) -> DynTuple {
        DynTuple(self.root.map(|leaf| leaf.extent as i128))
    }

    /// The strides, nested as in the layout.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).stride(), (7, (1, 2)).into());
    /// ```
    #[must_use]
    pub fn stride(&self) -> DynTuple {
        DynTuple(self.root.map(|leaf| leaf.stride as i128))
    }

    /// The extent and stride of each leaf, from left to right.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).leaves(), [(3, 7), (2, 1), (2, 2)]);
    /// ```
    #[must_use]
    pub fn leaves(&self) -> Vec<(usize, isize)> {
        self.root.leaves().iter().map(|leaf| (leaf.extent.unsigned_abs(), leaf.stride)).collect()
    }

    /// The size of each mode: the shape, in NumPy's sense. For a rank that the caller knows,
    /// [`mode_sizes`](crate::layout::Mapping::mode_sizes) gives an array.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).mode_sizes_vec(), [3, 4]);
    /// ```
    #[must_use]
    pub fn mode_sizes_vec(&self) -> Vec<usize> {
        self.root.modes().iter().map(|mode| mode.size().unsigned_abs()).collect()
    }

    /// The number of modes. A bare leaf has one.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).rank(), 2);
    /// ```
    #[must_use]
    pub fn rank(&self) -> usize {
        self.root.rank()
    }

    /// The height of the nesting: 0 for a bare leaf, 1 for a flat tuple.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).depth(), 2);
    /// ```
    #[must_use]
    pub fn depth(&self) -> usize {
        self.root.depth()
    }

    /// The number of `extent:stride` pairs.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).leaf_count(), 3);
    /// ```
    #[must_use]
    pub fn leaf_count(&self) -> usize {
        self.root.leaves().len()
    }

    /// The number of coordinates: the product of the extents.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).size(), 12);
    /// ```
    #[must_use]
    pub fn size(&self) -> usize {
        self.root.size().unsigned_abs()
    }

    /// The span from the lowest offset to the highest, both included; 0 if the layout is empty.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).cosize(), 18);
    /// ```
    #[must_use]
    pub fn cosize(&self) -> usize {
        self.root.cosize().unsigned_abs()
    }

    /// The largest `extent * |stride|` of any leaf. Bound memory by [`Self::cosize`], not by this.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynLayout;
    /// assert_eq!(DynLayout::new((3, (2, 2)), (7, (1, 2))).capacity(), 21);
    /// ```
    #[must_use]
    pub fn capacity(&self) -> usize {
        // No overflow: `(extent - 1) * |stride|` and `|stride|` both fit an `isize`.
        let ends = self.leaves().into_iter().map(|(extent, stride)| extent * stride.unsigned_abs());
        ends.max().unwrap_or(0)
    }

    fallible! {
        /// The value at a coordinate. An integer splits over the leaves it meets, leftmost fastest.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// let layout = DynLayout::new((4, (2, 3)), (6, (3, 1)));
        /// assert_eq!([layout.offset(13), layout.offset((1, 3)), layout.offset((1, (1, 1)))], [10; 3]);
        /// ```
        pub fn offset / try_offset(&self, coordinate: impl Into<DynTuple>) -> isize,
        errors "If the coordinate does not fit the nesting or is out of range.",
        { offset(&self.root, &coordinate.into().0) }
    }

    fallible! {
        /// The coordinate of an index, nested like the shape. A tuple of indices is split mode by mode.
        ///
        /// Law: `layout.offset(layout.coordinate(i)) == layout.offset(i)`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynLayout;
        /// assert_eq!(DynLayout::row_major((4, (2, 3))).coordinate(13), (1, (1, 1)).into());
        /// ```
        pub fn coordinate / try_coordinate(&self, index: impl Into<DynTuple>) -> DynTuple,
        errors "If the index does not fit the nesting or is out of range.",
        { digits(&self.root, &index.into().0).map(DynTuple) }
    }
}

impl fmt::Display for DynLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.shape(), self.stride())
    }
}

impl fmt::Debug for DynLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn zip(shape: &Tree<i128>, stride: &Tree<i128>) -> Outcome<Mode> {
    match (shape, stride) {
        (&Tree::Leaf(size), &Tree::Leaf(step)) => {
            Ok(Tree::Leaf(Leaf::new(extent(size)?, narrow(step)?)))
        }
        (Tree::Leaf(_), Tree::Tuple(steps)) => Err(Refusal::TupleForLeaf { entries: steps.len() }),
        (Tree::Tuple(sizes), Tree::Leaf(_)) => Err(Refusal::LeafForTuple { modes: sizes.len() }),
        (Tree::Tuple(_), Tree::Tuple(steps)) => {
            shape.modes_for(steps.len())?.iter().zip(steps).map(|(s, d)| zip(s, d)).collect()
        }
    }
}

/// Unlike [`Mode::compact`], this gives an extent of 1 the stride that any other would get.
fn gapless(shape: &Mode) -> Mode {
    let mut size = 1;
    shape.map(|&Leaf { extent, .. }| {
        let stride = size;
        size *= extent;
        Leaf::new(extent, stride)
    })
}

pub(super) fn row_major(shape: &Mode) -> Mode {
    fn mirrored(mode: &Mode) -> Mode {
        match mode {
            Tree::Leaf(_) => mode.clone(),
            Tree::Tuple(modes) => modes.iter().rev().map(mirrored).collect(),
        }
    }
    mirrored(&gapless(&mirrored(shape)))
}

pub(super) fn ordered(shape: &Mode, order: &Tree<i128>) -> Outcome<Mode> {
    fn parts<'a>(shape: &'a Mode, order: &Tree<i128>) -> Outcome<Tree<(isize, &'a Mode)>> {
        match order {
            &Tree::Leaf(entry) => Ok(Tree::Leaf((narrow(entry)?, shape))),
            Tree::Tuple(entries) => {
                let modes = shape.modes_for(entries.len())?.iter().zip(entries);
                let parts: Tree<_> = modes.map(|(s, o)| parts(s, o)).collect::<Outcome<_>>()?;
                Ok(if let Tree::Leaf(_) = shape { parts.modes()[0].clone() } else { parts })
            }
        }
    }

    let parts = parts(shape, order)?;
    let mut sorted = parts.leaves();
    sorted.sort_unstable_by_key(|&(entry, _)| entry);
    let mut next = 1;
    let mut placed = alloc::collections::BTreeMap::new();
    for (entry, part) in sorted {
        if placed.insert(entry, part.compact(&mut next)).is_some() {
            return Err(Refusal::TiedOrder { entry });
        }
    }
    parts.graft(&mut |(entry, _)| Ok(placed[entry].clone()))
}

pub(super) fn offset(mode: &Mode, coordinate: &Tree<i128>) -> Outcome<isize> {
    match coordinate {
        &Tree::Leaf(index) => Ok(mode.offset(mode.index(index)?)),
        Tree::Tuple(entries) => {
            mode.modes_for(entries.len())?.iter().zip(entries).map(|(m, c)| offset(m, c)).sum()
        }
    }
}

pub(super) fn digits(mode: &Mode, coordinate: &Tree<i128>) -> Outcome<Tree<i128>> {
    match (mode, coordinate) {
        (_, &Tree::Leaf(index)) => {
            let mut rest = mode.index(index)?;
            Ok(mode.map(|leaf| {
                let digit = rest % leaf.extent;
                rest /= leaf.extent;
                digit as i128
            }))
        }
        (Tree::Leaf(_), Tree::Tuple(entries)) if entries.len() == 1 => digits(mode, &entries[0]),
        (_, Tree::Tuple(entries)) => {
            mode.modes_for(entries.len())?.iter().zip(entries).map(|(m, c)| digits(m, c)).collect()
        }
    }
}
