//! Matrices of weights: floats, or small integers with a scale for each group.

use core::ops::Range;

use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// A matrix of weights that is read as `T`, with a row for each output: a `View` of `T`, or a [`Quantized`] one. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix of weights for `{T}`",
    note = "pass a view of `{T}`, or a `Quantized`"
)]
pub trait Weights<T>: Lend<T> {}

/// How weights are stored as signed integers: `weight(i, j) = value(i, j) · scale(i, j / group)`.
///
/// ```
/// use tile_algebra::kernels::Quantization;
///
/// assert_eq!(Quantization::int8(32).columns(100), (100, 4));
/// assert_eq!(Quantization::int4(32).columns(100), (50, 4));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantization {
    pub(super) bits: usize,
    pub(super) group: usize,
}

impl Quantization {
    /// A byte for each weight, and a scale for each `group` along a row. The last group may be shorter.
    #[must_use]
    pub const fn int8(group: usize) -> Self {
        Self { bits: 8, group }
    }

    /// Two weights in each byte, the first in its low half. The `group` must be even.
    #[must_use]
    pub const fn int4(group: usize) -> Self {
        Self { bits: 4, group }
    }

    /// The bytes and the scales in a row of so many weights.
    #[must_use]
    pub fn columns(self, weights: usize) -> (usize, usize) {
        (weights.div_ceil(8 / self.bits), weights.div_ceil(self.group.max(1)))
    }

    /// The `values` and the `scales` suit `[rows, columns]` weights.
    pub(super) fn check(
        self,
        check: Check,
        [rows, columns]: [usize; 2],
        [values, scales]: [[usize; 2]; 2],
    ) -> Result<(), KernelError> {
        check.within("the size of a group", self.group, 1..=usize::MAX)?;
        check.multiple("the size of a group", self.group, 8 / self.bits)?;
        let (bytes, groups) = self.columns(columns);
        check.extent("the quantised values", values, (rows, bytes))?;
        check.extent("the scales", scales, (rows, groups))
    }
}

/// Weights as [`quantize`](super::quantize), which has an example, writes them. Each is rounded to the type that it is read as.
#[derive(Clone, Copy, Debug)]
pub struct Quantized<'a, S, V: FixedRank, L: FixedRank> {
    values: View<'a, i8, V>,
    scales: View<'a, S, L>,
    format: Quantization,
}

impl<'a, S: VectorFloat, V: FixedRank, L: FixedRank> Quantized<'a, S, V, L> {
    /// The kernel that takes them checks their shapes.
    #[must_use]
    pub fn new(values: View<'a, i8, V>, scales: View<'a, S, L>, format: Quantization) -> Self {
        Self { values, scales, format }
    }
}

/// How weights get into a launch.
pub trait Lend<T>: Copy + Sync {
    type Scale: VectorFloat;
    type Operands: SharedOperands;

    /// Their number, if each has so many `columns`.
    fn rows(&self, check: Check, columns: usize) -> Result<usize, KernelError>;
    fn format(&self) -> Option<Quantization>;
    fn operands(self) -> Self::Operands;
    fn lent<'c>(
        &self,
        handles: <Self::Operands as SharedOperands>::Handles<'c>,
    ) -> Lent<'c, T, Self::Scale>;
}

/// Weights, as a core has them.
#[derive(Clone, Copy)]
pub enum Lent<'c, T, S> {
    Floats(Input<'c, T>),
    Quantized(Groups<'c, S>),
}

#[derive(Clone, Copy)]
pub struct Groups<'c, S> {
    values: Input<'c, i8>,
    scales: Input<'c, S>,
    pub(super) format: Quantization,
}

impl<T: VectorFloat, L: FixedRank> Weights<T> for View<'_, T, L> {}

impl<T: VectorFloat, L: FixedRank> Lend<T> for View<'_, T, L> {
    type Scale = T;
    type Operands = Self;

    fn rows(&self, check: Check, columns: usize) -> Result<usize, KernelError> {
        let [rows, found] = self.mode_sizes();
        check.equal("the length of a row of weights", found, columns).map(|()| rows)
    }

    fn format(&self) -> Option<Quantization> {
        None
    }

    fn operands(self) -> Self {
        self
    }

    fn lent<'c>(&self, floats: <Self as SharedOperands>::Handles<'c>) -> Lent<'c, T, T> {
        Lent::Floats(floats)
    }
}

impl<T: VectorFloat, S: VectorFloat, V: FixedRank, L: FixedRank> Weights<T>
    for Quantized<'_, S, V, L>
{
}

impl<'a, T, S: VectorFloat, V: FixedRank, L: FixedRank> Lend<T> for Quantized<'a, S, V, L> {
    type Scale = S;
    type Operands = (View<'a, i8, V>, View<'a, S, L>);

    fn rows(&self, check: Check, columns: usize) -> Result<usize, KernelError> {
        let sizes @ [[rows, _], _] = [self.values.mode_sizes(), self.scales.mode_sizes()];
        self.format.check(check, [rows, columns], sizes).map(|()| rows)
    }

    fn format(&self) -> Option<Quantization> {
        Some(self.format)
    }

    fn operands(self) -> Self::Operands {
        (self.values, self.scales)
    }

    fn lent<'c>(
        &self,
        (values, scales): <Self::Operands as SharedOperands>::Handles<'c>,
    ) -> Lent<'c, T, S> {
        Lent::Quantized(Groups { values, scales, format: self.format })
    }
}

/// Cuts `0..columns` into slabs of at most `most`, each of which is whole groups or lies within one.
pub(super) fn slabs(
    format: Option<Quantization>,
    columns: usize,
    most: usize,
) -> impl Iterator<Item = Range<usize>> {
    let group = format.map_or(1, |format| format.group);
    let step = if most >= columns { most } else { (most / group).max(1) * group };
    (0..columns).step_by(step).flat_map(move |start| {
        let end = columns.min(start.saturating_add(step));
        (start..end).step_by(most).map(move |first| first..end.min(first + most))
    })
}

impl<'c, S> Groups<'c, S> {
    /// The values and the scales of a [slab](slabs) of some rows.
    pub(super) fn slice(
        self,
        row: usize,
        rows: usize,
        slab: &Range<usize>,
    ) -> Result<(Input<'c, i8>, Input<'c, S>), KernelError> {
        let (Quantization { bits, group }, (bytes, groups)) =
            (self.format, self.format.columns(slab.len()));
        let values = self.values.slice((row, slab.start / (8 / bits)), (rows, bytes))?;
        Ok((values, self.scales.slice((row, slab.start / group), (rows, groups))?))
    }
}

/// The rings that bring quantised weights to the vector pipe.
pub(super) struct GroupRings<'c, S> {
    pub(super) values: Ring<'c, i8, Ub, Load, Vector>,
    pub(super) scales: Ring<'c, S, Ub, Load, Vector>,
}

impl<'c, S: VectorFloat> GroupRings<'c, S> {
    /// The most UB that these and `dequantize` take for each weight, as there may be a scale for each.
    pub(super) fn bytes(format: Quantization) -> usize {
        2 + 10 + (2 * size_of::<S>() + 4).div_ceil(format.group)
    }

    pub(super) fn new(
        core: Core<'c>,
        format: Quantization,
        (rows, columns): (usize, usize),
    ) -> Result<Self, KernelError> {
        let (bytes, groups) = format.columns(columns);
        Ok(Self {
            values: core.ring(Ub, "values", (rows, bytes), 2)?,
            scales: core.ring(Ub, "scales", (rows, groups), 2)?,
        })
    }
}
