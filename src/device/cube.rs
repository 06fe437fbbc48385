//! Matrix multiplication.

use core::marker::PhantomData;

#[cfg(feature = "fp8")]
use microfloat::f8e8m0fnu;

#[cfg(feature = "fp8")]
use super::ScaledInput;
use super::buffer::Lease;
use super::example::{kernel_end, kernel_start};
use super::lower::{self, Factors};
use super::pipe::local;
use super::place::In;
use super::{
    Buffer, Cube, Fix, KernelError, LocalTile, MatrixInput, Multiplies, Pipe, Slot, Source, Sum,
    Target,
};
use crate::isa::Call;
use crate::tensor::{BiasTable, L0A, L0B, L0C};
#[cfg(feature = "fp8")]
use crate::tensor::{L0ScaleA, L0ScaleB};

/// A sum of matrix products in L0C, still being added to.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::prelude::*;
///
/// let a = Owned::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], row_major((2, 2)))?;
/// let mut c = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// Npu::default().launch([c.view_mut()], |core, outputs| {
///     let Pipes { load, feed, cube, fix, .. } = core.pipes();
///     let (a1, c0) = (core.ring(L1, "a1", (16, 16), 1)?, core.ring(L0C, "c0", (16, 16), 1)?);
///     let (a0, b0) = (core.ring(L0A, "a0", (16, 16), 1)?, core.ring(L0B, "b0", (16, 16), 1)?);
///     for output in outputs {
///         let staged = load.copy(a.view(), a1.next())?;
///         let mut square = cube.zeroed(c0.next(), (2, 2));
///         cube.mma(&mut square, feed.copy(&staged, a0.next())?, feed.copy(&staged, b0.next())?)?;
///         fix.store(square.finish(), output, Epilogue::cast())?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(c[(1, 0)], 15.0);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "a sum is stored after `finish`"]
pub struct Accumulator<'r, S> {
    total: Total<'r>,
    sum: PhantomData<S>,
}

#[derive(Debug)]
struct Total<'r> {
    lease: Lease<'r>,
    extent: [usize; 3],
    /// The cube starts a sum with its first product, so a bias is held until then.
    start: lower::Start,
    bias: Option<Lease<'r>>,
    call: Call,
}

impl Total<'_> {
    fn add(&mut self, factors: Option<Factors>, call: Call) -> Result<(), KernelError> {
        let start = core::mem::replace(&mut self.start, lower::Start::Accumulate);
        let (target, extent) = (self.lease.whole(), Some(self.extent));
        let issued = self
            .lease
            .core
            .state
            .enter(&mut |state| state.mma(factors, start, target, extent, call));
        self.bias = None;
        issued
    }
}

impl<'r, S> Accumulator<'r, S> {
    fn new(
        lease: Lease<'r>,
        (rows, columns): (usize, usize),
        bias: Option<Lease<'r>>,
        call: Call,
    ) -> Self {
        let start =
            bias.as_ref().map_or(lower::Start::Zero, |bias| lower::Start::Bias(bias.whole()));
        Self {
            total: Total { lease, extent: [1, rows, columns], start, bias, call },
            sum: PhantomData,
        }
    }

    /// Ends the sum, and hands it to the fix pipe. A sum of no products is its start.
    pub fn finish(mut self) -> LocalTile<'r, S, L0C, Fix> {
        if !matches!(self.total.start, lower::Start::Accumulate) {
            // The core keeps any error for the operation that reads the tile.
            _ = self.total.add(None, self.total.call);
        }
        LocalTile::new(self.total.lease.published())
    }
}

/// What [`Pipe::mma_into`] adds its product to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Start<'a, S> {
    /// Zero.
    Zero,
    /// What the target holds.
    Accumulate,
    /// This row, in every row.
    Bias(Buffer<'a, S, BiasTable>),
}

impl Pipe<'_, Cube> {
    /// Starts a sum of `(rows, columns)` from zero.
    #[doc = kernel_start!(f32; 2)]
    /// let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// let sum = cube.zeroed::<f32>(c0.next(), (1, 2)); // `mma` would add to it
    /// fix.store(sum.finish(), y, Epilogue::cast())?;
    #[doc = kernel_end!("[0.0, 0.0]")]
    #[track_caller]
    pub fn zeroed<'r, S: Sum>(
        &self,
        slot: Slot<'r, S, L0C, Cube, Fix>,
        extent: (usize, usize),
    ) -> Accumulator<'r, S> {
        Accumulator::new(slot.lease, extent, None, Call::here("zeroed"))
    }

    /// Starts a sum of `(rows, columns)` with `bias` in every row.
    #[doc = kernel_start!(f32; 2)]
    /// let (staged, table) = (core.ring(L1.nd(), "staged", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
    /// let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// let bias = feed.copy(load.copy(&[1.5_f32, -2.0], staged.next())?, table.next())?;
    /// let sum = cube.biased(c0.next(), (1, 2), bias); // `mma` would add to it
    /// fix.store(sum.finish(), y, Epilogue::cast())?;
    #[doc = kernel_end!("[1.5, -2.0]")]
    #[track_caller]
    pub fn biased<'r, S: Sum>(
        &self,
        slot: Slot<'r, S, L0C, Cube, Fix>,
        extent: (usize, usize),
        bias: LocalTile<'r, S, BiasTable, Cube>,
    ) -> Accumulator<'r, S> {
        Accumulator::new(slot.lease, extent, Some(bias.lease), Call::here("biased"))
    }

    /// `sum += lhs · rhs`. Floats add up in `f32`, in an order that depends on the device; an integer sum that
    /// overflows wraps on the CPU, and is reported by the NPU. See
    /// [`Accumulator`] for an example.
    #[doc = kernel_start!(i32; 2)]
    /// let (a1, a0) = (core.ring(L1, "a1", (1, 1), 1)?, core.ring(L0A, "a0", (1, 1), 1)?);
    /// let (b1, b0) = (core.ring(L1.zn(), "b1", (1, 2), 1)?, core.ring(L0B, "b0", (1, 2), 1)?);
    /// let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// let mut sum = cube.zeroed(c0.next(), (1, 2));
    /// let lhs = feed.copy(load.copy(&[100_i8], a1.next())?, a0.next())?;
    /// let rhs = feed.copy(load.copy(&[2_i8, -3], b1.next())?, b0.next())?;
    /// cube.mma(&mut sum, lhs, rhs)?;
    /// fix.store(sum.finish(), y, Epilogue::cast())?;
    #[doc = kernel_end!("[200, -300]")]
    ///
    /// # Errors
    /// Also unless the extents are `m × k` and `k × n` for a sum of `m × n`.
    #[track_caller]
    pub fn mma<A: MatrixInput, B: Multiplies<A>>(
        &self,
        sum: &mut Accumulator<'_, A::Accumulator>,
        lhs: impl Source<Cube, Element = A, Place: In<L0A>>,
        rhs: impl Source<Cube, Element = B, Place: In<L0B>>,
    ) -> Result<(), KernelError> {
        sum.total.add(
            Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales: None }),
            Call::here("mma"),
        )
    }

    /// `sum(i, j) += Σₖ lhs(i, k) · lhs_scales(i, k / 32) · rhs(k, j) · rhs_scales(k / 32, j)`: the MX product.
    #[doc = kernel_start!(f32; 1)]
    /// use tile_algebra::microfloat::{f8e4m3fn, f8e8m0fnu};
    ///
    /// let ones = [f8e4m3fn::from_f32(1.0); 64];
    /// let scales = [1.0, 2.0].map(f8e8m0fnu::from_f32);
    /// let (a1, a0) = (core.ring(L1, "a1", (1, 64), 1)?, core.ring(L0A, "a0", (1, 64), 1)?);
    /// let (b1, b0) = (core.ring(L1.zn(), "b1", (64, 1), 1)?, core.ring(L0B, "b0", (64, 1), 1)?);
    /// let (s1, s0) = (core.ring(L1.zz(), "s1", (1, 2), 1)?, core.ring(L0ScaleA, "s0", (1, 2), 1)?);
    /// let (t1, t0) = (core.ring(L1.nn(), "t1", (2, 1), 1)?, core.ring(L0ScaleB, "t0", (2, 1), 1)?);
    /// let c0 = core.ring(L0C, "c0", (1, 1), 1)?;
    /// let a = feed.copy(load.copy(&ones, a1.next())?, a0.next())?;
    /// let s = feed.copy(load.copy(&scales, s1.next())?, s0.next())?;
    /// let b = feed.copy(load.copy(View::new(&ones, col_major((64, 1)))?, b1.next())?, b0.next())?;
    /// let t = feed.copy(load.copy(View::new(&scales, col_major((2, 1)))?, t1.next())?, t0.next())?;
    /// let mut sum = cube.zeroed(c0.next(), (1, 1));
    /// cube.mma_scaled(&mut sum, a, s, b, t)?;
    /// fix.store(sum.finish(), y, Epilogue::cast())?;
    #[doc = kernel_end!("[32.0 + 32.0 * 4.0]")]
    ///
    /// # Errors
    /// Also unless the extents match, and the inner one is a multiple of 64.
    #[cfg(feature = "fp8")]
    #[track_caller]
    pub fn mma_scaled<A: ScaledInput, B: Multiplies<A>>(
        &self,
        sum: &mut Accumulator<'_, f32>,
        lhs: impl Source<Cube, Element = A, Place: In<L0A>>,
        lhs_scales: impl Source<Cube, Element = f8e8m0fnu, Place = L0ScaleA>,
        rhs: impl Source<Cube, Element = B, Place: In<L0B>>,
        rhs_scales: impl Source<Cube, Element = f8e8m0fnu, Place = L0ScaleB>,
    ) -> Result<(), KernelError> {
        let scales = Some((local(&lhs_scales), local(&rhs_scales)));
        sum.total.add(
            Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales }),
            Call::here("mma_scaled"),
        )
    }

    /// `target = start + lhs · rhs` in a raw buffer, with no flag or barrier issued. Adding to a sum of fewer than ten
    /// whole 16 × 16 fractals needs a [`barrier`](Self::barrier) first.
    #[doc = kernel_start!(f32; 1)]
    /// let (l1, a0) = (core.ring(L1, "l1", (16, 16), 1)?, core.ring(L0A, "a0", (16, 16), 1)?);
    /// let (b0, c0) = (core.ring(L0B, "b0", (16, 16), 1)?, core.buffer(L0C, "c0", (1, 1))?);
    /// let three = load.copy(&[3.0_f32], l1.next())?;
    /// let (lhs, rhs) = (feed.copy(&three, a0.next())?, feed.copy(&three, b0.next())?);
    /// cube.mma_into(&lhs, &rhs, c0, Start::Zero)?;
    /// cube.barrier()?;
    /// cube.mma_into(lhs, rhs, c0, Start::Accumulate)?;
    /// let done = core.reserve_flag(cube, fix);
    /// cube.set_flag(fix, done)?;
    /// fix.wait_flag(cube, done)?;
    /// fix.store(c0, y, Epilogue::cast())?;
    #[doc = kernel_end!("[18.0]")]
    #[track_caller]
    pub fn mma_into<A: MatrixInput, B: Multiplies<A>>(
        &self,
        lhs: impl Source<Cube, Element = A, Place: In<L0A>>,
        rhs: impl Source<Cube, Element = B, Place: In<L0B>>,
        target: impl Target<Cube, Element = A::Accumulator, Place: In<L0C>, Output = ()>,
        start: Start<'_, A::Accumulator>,
    ) -> Result<(), KernelError> {
        let (factors, call) = (
            Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales: None }),
            Call::here("mma_into"),
        );
        let start = match start {
            Start::Zero => lower::Start::Zero,
            Start::Accumulate => lower::Start::Accumulate,
            Start::Bias(bias) => lower::Start::Bias(bias.local),
        };
        self.fill(target, call, &mut |state, to| state.mma(factors, start, to.local(), None, call))
    }
}
