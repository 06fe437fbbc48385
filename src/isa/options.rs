//! The plain values that configure device operations.

use core::fmt;

use super::{Call, KernelError, Misuse};
use crate::int::Extent;

/// The size of a batch of matrices. It converts from `(rows, columns)` and `(batches, rows, columns)`, static or not,
/// and from the arrays that `mode_sizes` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Dims {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
}

impl<R: Extent, C: Extent> From<(R, C)> for Dims {
    fn from((rows, columns): (R, C)) -> Self {
        [rows.get(), columns.get()].into()
    }
}

impl<B: Extent, R: Extent, C: Extent> From<(B, R, C)> for Dims {
    fn from((batches, rows, columns): (B, R, C)) -> Self {
        [batches.get(), rows.get(), columns.get()].into()
    }
}

impl From<[usize; 2]> for Dims {
    fn from([rows, columns]: [usize; 2]) -> Self {
        Self { batches: 1, rows, columns }
    }
}

impl From<[usize; 3]> for Dims {
    fn from([batches, rows, columns]: [usize; 3]) -> Self {
        Self { batches, rows, columns }
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { batches: 1, rows, columns } => write!(f, "{rows}×{columns}"),
            Self { batches, rows, columns } => write!(f, "{batches}×{rows}×{columns}"),
        }
    }
}

/// A test of two numbers. Only `NotEqual` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

/// How many numbers become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum. Floats are added pairwise in `f32`; integers wrap.
    Sum,
    /// The least, or NaN if there is one.
    Min,
    /// The greatest, or NaN if there is one.
    Max,
}

/// Which neighbour a cast picks for a value that the target type lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearest, and the even one of two.
    #[default]
    NearestEven,
    /// The nearest, and the one farther from zero of two.
    NearestAway,
    /// The lower.
    Floor,
    /// The higher.
    Ceil,
    /// The one nearer to zero.
    Truncate,
    /// The one whose last bit is set.
    Odd,
}

/// What a cast makes of a value beyond the range of the target type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutOfRange {
    /// The nearest finite value.
    Saturate,
    /// An integer keeps its low bits, and a float may become infinite.
    Overflow,
}

/// The sliding window of a convolution. Pairs are (vertical, horizontal). The limits are the NPU's; the CPU takes up
/// to 32768 of each.
///
/// ```
/// use tile_algebra::device::Img2Col;
///
/// let window = Img2Col::new((3, 3)).stride((2, 1)).padding((1, 1), (0, 0));
/// assert_eq!(window.positions((5, 5)), (3, 3));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Img2Col {
    /// The taps of the filter, from 1 to 511.
    pub filter: (usize, usize),
    /// The step between windows, from 1 to 63.
    pub stride: (usize, usize),
    /// The step between taps, from 1 to 255.
    pub dilation: (usize, usize),
    /// The rows of zeros above and below the map, up to 255.
    pub pad_rows: (usize, usize),
    /// The columns of zeros left and right of the map, up to 255.
    pub pad_columns: (usize, usize),
}

impl Img2Col {
    /// A filter of `(height, width)` taps, with stride 1, dilation 1 and no padding.
    #[must_use]
    pub const fn new(filter: (usize, usize)) -> Self {
        Self { filter, stride: (1, 1), dilation: (1, 1), pad_rows: (0, 0), pad_columns: (0, 0) }
    }

    /// With this step between windows.
    #[must_use]
    pub const fn stride(self, stride: (usize, usize)) -> Self {
        Self { stride, ..self }
    }

    /// With this step between taps.
    #[must_use]
    pub const fn dilation(self, dilation: (usize, usize)) -> Self {
        Self { dilation, ..self }
    }

    /// With `(top, bottom)` rows and `(left, right)` columns of zeros around the map.
    #[must_use]
    pub const fn padding(self, rows: (usize, usize), columns: (usize, usize)) -> Self {
        Self { pad_rows: rows, pad_columns: columns, ..self }
    }

    /// The `(height, width)` of the output for a map of this size. It is 0 along an axis where no window fits.
    #[must_use]
    pub fn positions(&self, (height, width): (usize, usize)) -> (usize, usize) {
        let along = |size: usize, (before, after): (usize, usize), reach: usize, stride: usize| {
            let room = size.saturating_add(before).saturating_add(after).checked_sub(reach);
            room.and_then(|room| room.checked_div(stride))
                .map_or(0, |steps| steps.saturating_add(1))
        };
        let reach = self.reach();
        (
            along(height, self.pad_rows, reach.0, self.stride.0),
            along(width, self.pad_columns, reach.1, self.stride.1),
        )
    }

    /// The pixels from a window's first tap to its last.
    ///
    /// ```
    /// assert_eq!(tile_algebra::device::Img2Col::new((3, 3)).dilation((1, 4)).reach(), (3, 9));
    /// ```
    #[must_use]
    pub fn reach(&self) -> (usize, usize) {
        let along = |taps: usize, dilation: usize| {
            taps.saturating_sub(1).saturating_mul(dilation).saturating_add(1)
        };
        (along(self.filter.0, self.dilation.0), along(self.filter.1, self.dilation.1))
    }

    pub(crate) fn check(&self, call: Call) -> Result<(), KernelError> {
        /// Far beyond any chip's limits. It keeps the devices' size arithmetic from overflowing.
        const MOST: usize = 1 << 15;
        let limits = [
            ("a side of the filter", self.filter, 1, MOST),
            ("the stride", self.stride, 1, MOST),
            ("the dilation", self.dilation, 1, MOST),
            ("the padding", self.pad_rows, 0, MOST),
            ("the padding", self.pad_columns, 0, MOST),
        ];
        limits.into_iter().try_for_each(|(what, (first, second), least, most)| {
            Misuse::within(what, first, least, most, call)
                .and(Misuse::within(what, second, least, most, call))
        })
    }
}
