//! The checks that a kernel makes of its arguments, before it writes anything.

use core::ops::RangeInclusive;

use super::element::sealed::Bits;
use super::{Dims, ElementType, Img2Col, KernelError, MatrixInput, Misuse, Tiling};
use crate::erased::Axes;
use crate::isa::Call;
use crate::layout::Mapping;
use crate::layout::verdict::Message;
use crate::tensor::{Engine, Tensor, View};
use crate::tuple::outline::Outline;

/// Checks a kernel's arguments. Each error is a [`KernelError::Misuse`] that names the kernel, the offending values
/// and, if the kernel is `#[track_caller]`, the line that called it.
///
/// ```
/// use tile_algebra::device::Check;
///
/// let check = Check::new("rms_norm");
/// check.extent("the output", (2, 3), (2, 3))?;
/// let error = check.equal("the length of gamma", 4, 3).unwrap_err().to_string();
/// assert!(error.starts_with("`rms_norm` at ") && error.ends_with("the length of gamma must be 3, but is 4"));
/// # Ok::<(), tile_algebra::device::KernelError>(())
/// ```
///
/// # Errors
/// Each method fails unless what it states holds.
#[derive(Clone, Copy, Debug)]
pub struct Check(Call);

impl Check {
    /// For the arguments of the function `kernel`.
    #[must_use]
    #[track_caller]
    pub fn new(kernel: &'static str) -> Self {
        Self(Call::here(kernel))
    }

    /// The number `what` is as expected. See [`Check`] for an example.
    pub fn equal(
        self,
        what: &'static str,
        found: usize,
        expected: usize,
    ) -> Result<(), KernelError> {
        Misuse::equal(what, found, expected, self.0)
    }

    /// The number `what` is in the range.
    ///
    /// ```
    /// let check = tile_algebra::device::Check::new("embedding");
    /// assert!(check.within("an id", 9, 0..=9).is_ok() && check.within("an id", 10, 0..=9).is_err());
    /// ```
    pub fn within(
        self,
        what: &'static str,
        found: usize,
        range: RangeInclusive<usize>,
    ) -> Result<(), KernelError> {
        Misuse::within(what, found, *range.start(), *range.end(), self.0)
    }

    /// The number `what` is a multiple of `step`.
    ///
    /// ```
    /// let check = tile_algebra::device::Check::new("attention");
    /// assert!(check.multiple("the number of heads", 9, 3).is_ok() && check.multiple("the number of heads", 9, 2).is_err());
    /// ```
    pub fn multiple(
        self,
        what: &'static str,
        found: usize,
        step: usize,
    ) -> Result<(), KernelError> {
        Misuse::multiple(what, found, step, self.0)
    }

    /// The extent of `what` is as expected. See [`Check`] for an example.
    pub fn extent(
        self,
        what: &'static str,
        found: impl Into<Dims>,
        expected: impl Into<Dims>,
    ) -> Result<(), KernelError> {
        Misuse::extent(what, found, expected, self.0)
    }

    /// The sizes are `m × k`, `k × n` and `m × n`. Returns `[m, k, n]`.
    ///
    /// ```
    /// let check = tile_algebra::device::Check::new("linear");
    /// assert_eq!(check.product([2, 3], [3, 4], [2, 4]), Ok([2, 3, 4]));
    /// assert!(check.product([2, 3], [5, 4], [2, 4]).is_err());
    /// ```
    pub fn product(
        self,
        a @ [m, k]: [usize; 2],
        b @ [inner, n]: [usize; 2],
        c: [usize; 2],
    ) -> Result<[usize; 3], KernelError> {
        if inner != k {
            return Err(Misuse::InnerSizes { lhs: a.into(), rhs: b.into() }.at(self.0));
        }
        self.extent("the output", c, [m, n]).map(|()| [m, k, n])
    }

    /// The tensor has three modes, or is a batched format. Returns its batches, rows and columns.
    ///
    /// ```
    /// use tile_algebra::{device::Check, prelude::*};
    ///
    /// let batch = Owned::<f32, _>::zeros(Nz::<f32>::batched(2, 3, 4))?;
    /// assert_eq!(Check::new("bmm").batch(&batch)?, [2, 3, 4]);
    /// # Ok::<(), KernelError>(())
    /// ```
    pub fn batch(
        self,
        tensor: &Tensor<impl Engine, impl Mapping>,
    ) -> Result<[usize; 3], KernelError> {
        let axes = Axes::of(tensor.layout());
        if let Ok(sizes) = axes.shape()[..].try_into() {
            return Ok(sizes);
        }
        self.equal("the rank of an operand", axes.axes.len(), 3)?;
        Ok(core::array::from_fn(|axis| axes.axes[axis].extent))
    }

    /// No integer sum of `depth` products of `a` and `b` can overflow, with any of the biases. The operands are read only
    /// if the depth and the biases leave that in doubt.
    ///
    /// ```
    /// use tile_algebra::{device::Check, prelude::*};
    ///
    /// let x = View::new(&[-128_i8], row_major(1))?;
    /// assert!(Check::new("linear").sums(131_071, &x, &x, &[]).is_ok());
    /// assert!(Check::new("linear").sums(131_072, &x, &x, &[]).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sums<T: MatrixInput>(
        self,
        depth: usize,
        a: &View<'_, T, impl Mapping>,
        b: &View<'_, T, impl Mapping>,
        biases: &[T::Accumulator],
    ) -> Result<(), KernelError> {
        if T::TYPE != ElementType::I8 {
            return Ok(());
        }
        let start = biases.iter().map(|bias| (bias.raw_bits() as i32).unsigned_abs()).max();
        let reach = |term: u128| depth as u128 * term + u128::from(start.unwrap_or(0));
        if reach(128 * 128) <= i32::MAX as u128 {
            return Ok(());
        }
        let size = |factor: &T| u128::from((factor.raw_bits() as i8).unsigned_abs());
        let largest = [a.iter().map(size).max(), b.iter().map(size).max()];
        match reach(largest.iter().map(|size| size.unwrap_or(0)).product()) {
            bound if bound <= i32::MAX as u128 => Ok(()),
            bound => Err(Misuse::SumOverflow { depth, bound }.at(self.0)),
        }
    }

    /// No entry of the tiling is 0. Returns it with tiles no larger than a product of `[m, k, n]` needs.
    ///
    /// ```
    /// use tile_algebra::device::{Check, Tiling};
    ///
    /// assert_eq!(Check::new("linear").tiling(Tiling::new(64, 64, 64), [1, 100, 8]), Ok(Tiling::new(1, 8, 64)));
    /// ```
    pub fn tiling(self, tiling: Tiling, sizes: [usize; 3]) -> Result<Tiling, KernelError> {
        tiling.fitted(sizes, self.0)
    }

    /// The window is within its limits, and fits the padded map of this `(height, width)`. Returns its positions.
    ///
    /// ```
    /// use tile_algebra::device::{Check, Img2Col};
    ///
    /// assert_eq!(Check::new("conv").window(Img2Col::new((3, 3)), (5, 4)), Ok((3, 2)));
    /// assert!(Check::new("conv").window(Img2Col::new((3, 3)), (2, 4)).is_err());
    /// ```
    pub fn window(
        self,
        window: Img2Col,
        size: (usize, usize),
    ) -> Result<(usize, usize), KernelError> {
        window.check(self.0)?;
        let sides = [
            ("the padded height of the input", size.0, window.pad_rows, window.reach().0),
            ("the padded width of the input", size.1, window.pad_columns, window.reach().1),
        ];
        for (what, size, (before, after), reach) in sides {
            Misuse::within(what, size.saturating_add(before + after), reach, usize::MAX, self.0)?;
        }
        Ok(window.positions(size))
    }

    /// Panics if the types already rule out `c = a · b`. In a `const` block of a kernel, that fails the build at the
    /// kernel's caller.
    ///
    /// ```
    /// use tile_algebra::{device::Check, prelude::*};
    ///
    /// fn square<A: FixedRank>(_: View<f32, A>) {
    ///     const { Check::static_product::<A, A, A>() }
    /// }
    /// square(View::new(&[0.0; 4], row_major(ints!((2, 2))))?);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub const fn static_product<A: Mapping, B: Mapping, C: Mapping>() {
        let (a, b, c) = (A::SHAPE, B::SHAPE, C::SHAPE);
        let are_matrices = is_matrix(a) && is_matrix(b) && is_matrix(c);
        if !are_matrices || differ(a, 1, b, 0) || differ(a, 0, c, 0) || differ(b, 1, c, 1) {
            let text =
                "cannot multiply shapes {} and {} into {}: they must be (m,k), (k,n) and (m,n)";
            Message::new(text, &[a, b, c]).fail();
        }
    }

    /// As [`static_product`](Self::static_product), for an input and an output that are matrices of one shape.
    pub const fn static_alike<X: Mapping, Y: Mapping>() {
        let (x, y) = (X::SHAPE, Y::SHAPE);
        if !(is_matrix(x) && is_matrix(y)) || differ(x, 0, y, 0) || differ(x, 1, y, 1) {
            Message::new("the input {} and the output {} must be matrices of one shape", &[x, y])
                .fail();
        }
    }
}

/// Whether two modes are both static, and differ in size.
const fn differ(a: Outline, mode_of_a: usize, b: Outline, mode_of_b: usize) -> bool {
    matches!((a.mode_size(mode_of_a), b.mode_size(mode_of_b)), (Some(x), Some(y)) if x != y)
}

const fn is_matrix(shape: Outline) -> bool {
    matches!(shape.rank(), Some(2))
}
