//! Matrix multiplication.

use core::marker::PhantomData;
use core::panic::Location;

#[cfg(feature = "fp8")]
use microfloat::f8e8m0fnu;

#[cfg(feature = "fp8")]
use super::ScaledInput;
use super::backend::Site;
use super::buffer::Lease;
use super::format::{Nd, Nz};
use super::lower::{self, Factors};
use super::pipe::local;
use super::{
    Buffer, Cube, Fix, KernelError, LocalTile, MatrixInput, Multiplies, Pipe, Slot, Source, Sum,
    Target,
};
use crate::tensor::{BiasTable, L0A, L0B, L0C};
#[cfg(feature = "fp8")]
use crate::tensor::{L0ScaleA, L0ScaleB};

/// A sum of matrix products in L0C, still being added to.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::prelude::*;
///
/// let a = Owned::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], row_major((2, 2)))?;
/// let mut c = Owned::<f32, _>::zeros(row_major((2, 2)))?;
/// Cpu::new().launch([c.view_mut()], |core, outputs| {
///     let Pipes { load, feed, cube, fix, .. } = core.pipes();
///     let (a1, c0) = (core.ring(L1, "a1", (2, 2), 1)?, core.ring(L0C, "c0", (2, 2), 1)?);
///     let (a0, b0) = (core.ring(L0A, "a0", (2, 2), 1)?, core.ring(L0B, "b0", (2, 2), 1)?);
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
    site: Site,
}

impl Total<'_> {
    fn add(&mut self, factors: Option<Factors>, site: Site) -> Result<(), KernelError> {
        let start = core::mem::replace(&mut self.start, lower::Start::Accumulate);
        let (target, extent) = (self.lease.whole(), Some(self.extent));
        let issued = self
            .lease
            .core
            .state
            .enter(&mut |state| state.mma(factors, start, target, extent, site));
        self.bias = None;
        issued
    }
}

impl<'r, S> Accumulator<'r, S> {
    fn new(
        lease: Lease<'r>,
        (rows, columns): (usize, usize),
        bias: Option<Lease<'r>>,
        site: Site,
    ) -> Self {
        let start =
            bias.as_ref().map_or(lower::Start::Zero, |bias| lower::Start::Bias(bias.whole()));
        Self {
            total: Total { lease, extent: [1, rows, columns], start, bias, site },
            sum: PhantomData,
        }
    }

    /// Ends the sum, and hands it to the fix pipe. A sum of no products is its start.
    pub fn finish(mut self) -> LocalTile<'r, S, L0C, Nz, Fix> {
        if !matches!(self.total.start, lower::Start::Accumulate) {
            // The core keeps any error for the operation that reads the tile.
            _ = self.total.add(None, self.total.site);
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
    Bias(&'a Buffer<'a, S, BiasTable, Nd>),
}

impl Pipe<'_, Cube> {
    /// Starts a sum of `(rows, columns)` from zero. See [`Accumulator`] for an example.
    #[track_caller]
    pub fn zeroed<'r, S: Sum>(
        &self,
        slot: Slot<'r, S, L0C, Nz, Cube, Fix>,
        extent: (usize, usize),
    ) -> Accumulator<'r, S> {
        Accumulator::new(slot.lease, extent, None, Location::caller())
    }

    /// Starts a sum of `(rows, columns)` with `bias` in every row.
    #[track_caller]
    pub fn biased<'r, S: Sum>(
        &self,
        slot: Slot<'r, S, L0C, Nz, Cube, Fix>,
        extent: (usize, usize),
        bias: LocalTile<'r, S, BiasTable, Nd, Cube>,
    ) -> Accumulator<'r, S> {
        Accumulator::new(slot.lease, extent, Some(bias.lease), Location::caller())
    }

    /// `sum += lhs · rhs`. Floats add up in `f32`, in an order that depends on the device; integers wrap.
    ///
    /// # Errors
    /// Also unless the extents are `m × k` and `k × n` for a sum of `m × n`.
    #[track_caller]
    pub fn mma<A: MatrixInput, B: Multiplies<A>>(
        &self,
        sum: &mut Accumulator<'_, A::Accumulator>,
        lhs: impl Source<Cube, Element = A, Location = L0A>,
        rhs: impl Source<Cube, Element = B, Location = L0B>,
    ) -> Result<(), KernelError> {
        sum.total.add(
            Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales: None }),
            Location::caller(),
        )
    }

    /// `sum(i, j) += Σₖ lhs(i, k) · lhs_scales(i, k / 32) · rhs(k, j) · rhs_scales(k / 32, j)`: the MX product.
    ///
    /// # Errors
    /// Also unless the extents match, and the inner one is a multiple of 64.
    #[cfg(feature = "fp8")]
    #[track_caller]
    pub fn mma_scaled<A: ScaledInput, B: Multiplies<A>>(
        &self,
        sum: &mut Accumulator<'_, f32>,
        lhs: impl Source<Cube, Element = A, Location = L0A>,
        lhs_scales: impl Source<Cube, Element = f8e8m0fnu, Location = L0ScaleA>,
        rhs: impl Source<Cube, Element = B, Location = L0B>,
        rhs_scales: impl Source<Cube, Element = f8e8m0fnu, Location = L0ScaleB>,
    ) -> Result<(), KernelError> {
        let scales = Some((local(&lhs_scales), local(&rhs_scales)));
        sum.total
            .add(Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales }), Location::caller())
    }

    /// `target = start + lhs · rhs` in a raw buffer, with no flag or barrier issued. Adding to a sum of fewer than ten
    /// whole 16 × 16 fractals needs a [`barrier`](Self::barrier) first.
    #[track_caller]
    pub fn mma_into<A: MatrixInput, B: Multiplies<A>>(
        &self,
        lhs: impl Source<Cube, Element = A, Location = L0A>,
        rhs: impl Source<Cube, Element = B, Location = L0B>,
        target: impl Target<Cube, Element = A::Accumulator, Location = L0C, Output = ()>,
        start: Start<'_, A::Accumulator>,
    ) -> Result<(), KernelError> {
        let (factors, site) = (
            Some(Factors { lhs: local(&lhs), rhs: local(&rhs), scales: None }),
            Location::caller(),
        );
        let start = match start {
            Start::Zero => lower::Start::Zero,
            Start::Accumulate => lower::Start::Accumulate,
            Start::Bias(bias) => lower::Start::Bias(bias.whole()),
        };
        self.fill(target, site, &mut |state, to| state.mma(factors, start, to.local(), None, site))
    }
}
