//! [`Mapping`]: all that a tensor asks of its layout.

use super::{
    Coordinate, Coordinates, Refusal,
    computed::computed,
    extents::Extents,
    fallible::fallible,
    leaves::Leaves,
    locate::{Locate, must_have_rank, must_suit},
    measure::Measure,
    swizzle::Scramble,
    verdict::Verdict,
};
use crate::tuple::outline::Outline;
use core::fmt::{Debug, Display};

/// One step of a walk through a mapping: an axis, then each of its leaves from the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A top-level mode, or one of the logical axes in it, fastest first. Its leaves may hold more indices than `extent`.
    Axis {
        mode: usize,
        extent: usize,
    },
    Leaf {
        extent: usize,
        stride: isize,
    },
}

/// What a fractal format asks of the memory that it describes.
#[derive(Clone, Copy)]
pub struct FormatRule {
    pub element_bits: usize,
    pub c0: usize,
}

/// The part of [`Mapping`] that memory safety rests on, sealed by being private.
///
/// An implementation keeps these promises:
/// 1. Equal calls give equal answers.
/// 2. An index below `element_count` splits over the axes of `for_each_part` and then over their leaves,
///    leftmost fastest. `sum_at_index` is the sum of those digits times their strides, and `sum_at` returns
///    that sum for some such index, or refuses.
/// 3. If `check_injective` passes, no two such indices have the same sum.
pub trait Addressing: Clone + Debug + Display + Eq + Send + Sync + 'static {
    /// The logical shape.
    const SHAPE: Outline;
    /// Shape and stride, for messages.
    const DESCRIPTION: Outline = Self::SHAPE;
    const INJECTIVE: Verdict = Verdict::Undecided;
    const FORMAT: Option<FormatRule> = None;

    type Coordinate: Coordinate + Clone + Debug + Eq + Send + Sync;
    type Extents: Extents;

    fn mode_count(&self) -> usize;
    fn element_count(&self) -> usize;
    /// For `mode < mode_count()`.
    fn size_of_mode(&self, mode: usize) -> usize;
    fn height(&self) -> usize;
    fn for_each_part(&self, visit: impl FnMut(Part));
    fn sum_at<C: Locate>(&self, coordinate: &C) -> Result<isize, Refusal>;
    fn sum_at_index(&self, index: usize) -> isize;
    fn coordinate_at(&self, index: usize) -> Self::Coordinate;
    fn check_injective(&self) -> Result<(), Refusal>;

    /// The one-to-one map from sums to offsets, if it is not the identity.
    #[inline(always)]
    fn scramble(&self) -> Option<Scramble> {
        None
    }

    #[inline(always)]
    fn offset_of_sum(&self, sum: isize) -> isize {
        match self.scramble() {
            Some(scramble) => scramble.apply(sum),
            None => sum,
        }
    }

    #[inline(always)]
    fn locate<C: Locate>(&self, coordinate: &C) -> Result<isize, Refusal> {
        Ok(self.offset_of_sum(self.sum_at(coordinate)?))
    }

    /// The coordinate of `index + 1`, given that of `index`. Counting up is faster than dividing.
    #[inline(always)]
    fn coordinate_after(&self, _coordinate: &Self::Coordinate, index: usize) -> Self::Coordinate {
        self.coordinate_at(index + 1)
    }

    #[inline(always)]
    fn checked_mode_size(&self, mode: usize) -> Result<usize, Refusal> {
        let rank = self.mode_count();
        if mode < rank {
            Ok(self.size_of_mode(mode))
        } else {
            Err(Refusal::NoSuchMode { mode, rank })
        }
    }

    #[inline(always)]
    fn all_mode_sizes<const RANK: usize>(&self) -> Result<[usize; RANK], Refusal> {
        let expected = self.mode_count();
        Verdict::unless(expected != RANK, Refusal::RankMismatch { expected, found: RANK })
            .into_result()?;
        Ok(core::array::from_fn(|mode| self.size_of_mode(mode)))
    }

    /// Visits every extent and stride, padding included.
    #[inline(always)]
    fn for_each_leaf(&self, mut visit: impl FnMut(usize, isize)) {
        self.for_each_part(|part| {
            if let Part::Leaf { extent, stride } = part {
                visit(extent, stride);
            }
        });
    }

    /// Bounds on the sums, padding included.
    #[inline(always)]
    fn measure_sums(&self) -> Result<Measure, Refusal> {
        let mut measure = Ok(Measure::POINT);
        self.for_each_leaf(|extent, stride| {
            measure = measure.and_then(|so_far| so_far.with(extent, stride))
        });
        measure
    }

    /// Bounds on the offsets, padding included.
    #[inline(always)]
    fn measure(&self) -> Result<Measure, Refusal> {
        let measure = self.measure_sums();
        match self.scramble() {
            Some(scramble) => {
                scramble.bound(measure?, self.element_count(), &|index| self.sum_at_index(index))
            }
            None => measure,
        }
    }
}

computed! {
    /// The coordinates of the mapping `L`: nested like its logical shape, with a `usize` for each extent.
    pub type CoordinateOf<L> = <L as Addressing>::Coordinate;
}

/// Any layout that a tensor can have: a function from coordinates to offsets, counted in elements.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn last(tensor: View<char, impl Mapping>) -> char {
///     tensor[tensor.size() - 1]
/// }
/// assert_eq!(last(View::new(&['a', 'b', 'c'], layout!(2:2))?), 'c');
/// # Ok::<(), LayoutError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layout",
    note = "a shape alone has no order: write `row_major(shape)` or `col_major(shape)`"
)]
pub trait Mapping: Addressing {
    /// The number of top-level modes. A bare leaf has rank 1.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!((layout!(8:1).rank(), row_major((4, (2, 3))).rank()), (1, 2));
    /// ```
    #[must_use]
    #[inline(always)]
    fn rank(&self) -> usize {
        self.mode_count()
    }

    /// The number of coordinates. Padding does not count.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Nz::<f16>::layout(20, 40).size(), 800);
    /// ```
    #[must_use]
    #[inline(always)]
    fn size(&self) -> usize {
        self.element_count()
    }

    fallible! {
        /// The number of indices along one top-level mode.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(row_major((4, (2, 3))).mode_size(1), 6);
        /// ```
        fn mode_size / try_mode_size(&self, mode: usize) -> usize,
        errors "If there is no such mode.",
        { self.checked_mode_size(mode) }
    }

    fallible! {
        /// The size of every mode.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let [rows, columns] = Nz::<f16>::layout(20, 40).mode_sizes();
        /// assert_eq!((rows, columns), (20, 40));
        /// ```
        fn mode_sizes / try_mode_sizes [const RANK: usize] (&self) -> [usize; RANK],
        errors "If a run-time rank is not `RANK`. A static one does not compile.",
        checks { const { must_have_rank::<Self, RANK>() } }
        { self.all_mode_sizes() }
    }

    /// The number of offsets from the lowest to the highest, padding included: the memory that the layout
    /// needs. It is 0 for an empty layout. A swizzled layout counts from offset 0, if it reaches no lower.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(layout!((2, 3):(8, -1)).cosize(), 11);
    /// ```
    #[must_use]
    #[inline]
    fn cosize(&self) -> usize {
        match (self.scramble(), self.measure_sums()) {
            (_, Err(_)) => usize::MAX,
            (None, Ok(sums)) => sums.cosize(),
            (Some(scramble), Ok(sums)) => {
                scramble.cosize(sums, &Leaves::gathered(|push| self.for_each_leaf(push)))
            }
        }
    }

    /// The largest `extent * |stride|` of any leaf, as in the Ascend tensor API, which spaces batches by it.
    /// It can be below [`cosize`](Self::cosize), so never allocate by it.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let overlapping = layout!((4, 4):(1, 1));
    /// assert_eq!((overlapping.capacity(), overlapping.cosize()), (4, 7));
    /// ```
    #[must_use]
    fn capacity(&self) -> usize {
        let mut capacity = 0;
        self.for_each_leaf(|extent, stride| {
            capacity = capacity.max(extent.saturating_mul(stride.unsigned_abs()))
        });
        capacity
    }

    /// The height of the nesting, as in CuTe: 0 for a bare leaf, and 1 for a flat tuple.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((4, (2, 3))).depth(), 2);
    /// ```
    #[must_use]
    fn depth(&self) -> usize {
        self.height()
    }

    /// The number of `extent:stride` pairs, which the Ascend tensor API calls depth.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(row_major((4, (2, 3))).leaf_count(), 3);
    /// ```
    #[must_use]
    fn leaf_count(&self) -> usize {
        let mut count = 0;
        self.for_each_leaf(|_, _| count += 1);
        count
    }

    fallible! {
        /// The layout's value at a coordinate.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let layout = row_major((4, 6));
        /// assert_eq!(layout.offset((1, 1)), 7);
        /// assert_eq!(layout.offset(5), 7); // the leftmost mode runs fastest
        /// assert!(layout.try_offset((4, 0)).is_err());
        /// ```
        fn offset / try_offset [C: Coordinate] (&self, coordinate: C) -> isize,
        errors "If an index is out of range.",
        checks { const { must_suit::<C, Self>() } }
        { self.locate(&coordinate) }
    }

    fallible! {
        /// The coordinate of a flat index: `offset(coordinate(i)) == offset(i)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(row_major((4, (2, 3))).coordinate(13), (1, (1, 1)));
        /// ```
        fn coordinate / try_coordinate(&self, index: usize) -> CoordinateOf<Self>,
        errors "If `index` is not below the size.",
        { in_range(index, self.size()).map(|()| self.coordinate_at(index)) }
    }

    /// Every coordinate, with the leftmost index running fastest.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert!(row_major((2, 2)).coordinates().eq([(0, 0), (1, 0), (0, 1), (1, 1)]));
    /// ```
    #[inline]
    fn coordinates(&self) -> Coordinates<Self> {
        Coordinates::new(self.clone())
    }

    /// Whether the offsets are `0..size` when the last mode runs fastest. Strides of extent-1 modes do not
    /// matter, and an empty layout is contiguous.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert!(layout!((1, 2048):(16384, 1)).is_row_major());
    /// assert!(!layout!((2, 2048):(16384, 1)).is_row_major());
    /// ```
    #[must_use]
    fn is_row_major(&self) -> bool {
        is_contiguous(self, |mode| {
            (mode + 1..self.rank()).map(|faster| self.size_of_mode(faster)).product()
        })
    }

    /// [`is_row_major`](Self::is_row_major), for the first mode running fastest.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert!(row_major((2, 3)).transpose().is_col_major());
    /// ```
    #[must_use]
    fn is_col_major(&self) -> bool {
        is_contiguous(self, |mode| (0..mode).map(|faster| self.size_of_mode(faster)).product())
    }
}

#[diagnostic::do_not_recommend]
impl<L: Addressing> Mapping for L {}

#[inline(always)]
pub(crate) fn in_range(index: usize, extent: usize) -> Result<(), Refusal> {
    if index < extent { Ok(()) } else { Err(Refusal::OutOfRange { index: index as i128, extent }) }
}

/// Whether index `i` of each mode is at offset `i * stride_of_mode(mode)`.
fn is_contiguous(mapping: &impl Addressing, stride_of_mode: impl Fn(usize) -> usize) -> bool {
    if mapping.element_count() == 0 {
        return true;
    }
    let (mut contiguous, mut current_mode) = (mapping.scramble().is_none(), None);
    // The strides that this leaf and the next axis should have, and the indices left in this axis.
    let (mut expected, mut next_axis, mut left) = (0usize, 0, 0);
    mapping.for_each_part(|part| match part {
        Part::Axis { mode, extent } => {
            expected = if current_mode == Some(mode) { next_axis } else { stride_of_mode(mode) };
            (current_mode, next_axis, left) = (Some(mode), expected * extent, extent);
        }
        Part::Leaf { extent, stride } => {
            contiguous &= left == 1 || extent == 1 || usize::try_from(stride) == Ok(expected);
            (expected, left) = (expected.saturating_mul(extent), left.div_ceil(extent));
        }
    });
    contiguous
}
