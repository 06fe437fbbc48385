//! The plain values that configure device operations.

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
    /// The sum. Floats are added in `f64` and rounded once; integers wrap.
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

/// The sliding window of a convolution. Pairs are (vertical, horizontal).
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
