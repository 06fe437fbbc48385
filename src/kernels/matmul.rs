//! The tiled matrix product.

use std::vec::Vec;

use tile_algebra::device::place::{L1Nd, L1Zn};
use tile_algebra::device::*;
use tile_algebra::prelude::*;

/// `c = a · b`, summed in `f32` (or `i32`, for `i8`) and cast to the type of `c`.
///
/// ```
/// # #[cfg(all(feature = "cpu", feature = "npu"))] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let a = Owned::from_vec(vec![1_i8, 2, 3, 4, 5, 6], row_major((2, 3)))?;
/// let mut c = Owned::<i32, _>::zeros(row_major((2, 2)))?;
/// kernels::matmul(&mut Cpu::new(), a.view(), a.view().transpose(), c.view_mut())?;
/// assert_eq!(c[(0, 1)], 32);
/// let profile = kernels::matmul(&mut Npu::default(), a.view(), a.view().transpose(), c.view_mut())?;
/// assert_eq!((c[(0, 1)], profile.cores()), (32, 1));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless the shapes are `m × k`, `k × n` and `m × n`; static ones that disagree do not compile. Also if the device
/// finds a fault.
#[track_caller]
pub fn matmul<D: Device, T: MatrixInput, A: FixedRank, B: FixedRank, C: FixedRank>(
    device: &mut D,
    a: View<'_, T, A>,
    b: View<'_, T, B>,
    c: ViewMut<'_, impl CastFrom<T::Accumulator>, C>,
) -> Result<D::Report, KernelError> {
    const { Check::static_product::<A, B, C>() };
    product(Check::new("matmul"), device, a, b, None, c, None)
}

/// As [`matmul`], with the caller's own tiling.
///
/// ```
/// # #[cfg(feature = "npu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let a = Owned::<f16, _>::zeros(row_major((64, 64)))?;
/// let mut c = a.zeros_like()?;
/// let profile = kernels::matmul_with(&mut Npu::default(), a.view(), a.view(), c.view_mut(), Tiling::new(32, 32, 64))?;
/// assert_eq!(profile.cores(), 4);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Also if an entry of the tiling is 0, or its buffers overflow a memory.
#[track_caller]
pub fn matmul_with<D: Device, T: MatrixInput, A: FixedRank, B: FixedRank, C: FixedRank>(
    device: &mut D,
    a: View<'_, T, A>,
    b: View<'_, T, B>,
    c: ViewMut<'_, impl CastFrom<T::Accumulator>, C>,
    tiling: Tiling,
) -> Result<D::Report, KernelError> {
    const { Check::static_product::<A, B, C>() };
    product(Check::new("matmul_with"), device, a, b, None, c, Some(tiling))
}

/// As [`matmul`], adding `bias[j]` to column `j`.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let a = Owned::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], row_major((2, 2)))?;
/// let mut c = a.zeros_like()?;
/// kernels::matmul_bias(&mut Cpu::new(), a.view(), a.view(), &[0.5, -10.0], c.view_mut())?;
/// assert_eq!((c[(0, 0)], c[(0, 1)]), (7.5, 0.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Also unless there is one bias per column.
#[track_caller]
pub fn matmul_bias<D: Device, T: MatrixInput, A: FixedRank, B: FixedRank, C: FixedRank>(
    device: &mut D,
    a: View<'_, T, A>,
    b: View<'_, T, B>,
    bias: &[T::Accumulator],
    c: ViewMut<'_, impl CastFrom<T::Accumulator>, C>,
) -> Result<D::Report, KernelError> {
    const { Check::static_product::<A, B, C>() };
    product(Check::new("matmul_bias"), device, a, b, Some(bias), c, None)
}

fn product<D: Device, T: MatrixInput>(
    check: Check,
    device: &mut D,
    a: View<'_, T, impl FixedRank>,
    b: View<'_, T, impl FixedRank>,
    bias: Option<&[T::Accumulator]>,
    mut c: ViewMut<'_, impl CastFrom<T::Accumulator>, impl FixedRank>,
    tiling: Option<Tiling>,
) -> Result<D::Report, KernelError> {
    let sizes @ [_, k, n] = check.product(a.mode_sizes(), b.mode_sizes(), c.mode_sizes())?;
    check.equal("the length of the bias", bias.map_or(n, <[_]>::len), n)?;
    check.sums(k, &a, &b, bias.unwrap_or_default())?;
    let tiling = check.tiling(tiling.unwrap_or_else(|| device.tiling_for::<T>(1, sizes)), sizes)?;
    let mut c = Output::new(&mut c);
    let blocks = in_blocks(c.tiles((tiling.m, tiling.n))?, tiling);

    device.launch_shared(blocks, (a, b, bias), |core, blocks, (a, b, bias)| {
        let (operands, sums) = (Operands::new(core, tiling)?, Sums::new(core, tiling, bias)?);
        for ([row, column], out) in blocks.flatten() {
            let mut sum = sums.start(column, out.extent())?;
            let (rows, columns) =
                (a.slice((row, 0), (tiling.m, k))?, b.slice((0, column), (k, tiling.n))?);
            operands.multiply(&mut sum, rows, columns, k)?;
            core.pipes().fix.store(sum.finish(), out, Epilogue::cast())?;
        }
        Ok(())
    })
}

/// The rings that carry two matrices from global memory to the cube.
pub(super) struct Operands<'c, T> {
    pipes: Pipes<'c>,
    tiling: Tiling,
    a1: Ring<'c, T, L1, Load, Feed>,
    b1: Ring<'c, T, L1Zn, Load, Feed>,
    a0: Ring<'c, T, L0A, Feed, Cube>,
    b0: Ring<'c, T, L0B, Feed, Cube>,
}

impl<'c, T: MatrixInput> Operands<'c, T> {
    pub(super) fn new(core: Core<'c>, tiling: Tiling) -> Result<Self, KernelError> {
        let Tiling { m, n, l1_k, l0_k, l1_depth, l0_depth, .. } = tiling;
        Ok(Self {
            pipes: core.pipes(),
            tiling,
            a1: core.ring(L1, "a1", (m, l1_k), l1_depth)?,
            b1: core.ring(L1.zn(), "b1", (l1_k, n), l1_depth)?,
            a0: core.ring(L0A, "a0", (m, l0_k), l0_depth)?,
            b0: core.ring(L0B, "b0", (l0_k, n), l0_depth)?,
        })
    }

    /// Adds `a · b` to `sum`. They are one tile high and one tile wide, and their inner extent is `depth`.
    pub(super) fn multiply(
        &self,
        sum: &mut Accumulator<'_, T::Accumulator>,
        a: Input<'_, T>,
        b: Input<'_, T>,
        depth: usize,
    ) -> Result<(), KernelError> {
        let (Pipes { load, feed, cube, .. }, Tiling { m, n, l1_k, l0_k, .. }) =
            (self.pipes, self.tiling);
        for slab in (0..depth).step_by(l1_k) {
            let a = load.copy(a.slice((0, slab), (m, l1_k))?, self.a1.next())?;
            let b = load.copy(b.slice((slab, 0), (l1_k, n))?, self.b1.next())?;
            for k in (0..a.extent().1).step_by(l0_k) {
                let lhs = feed.copy(a.window((0, k), (m, l0_k))?, self.a0.next())?;
                let rhs = feed.copy(b.window((k, 0), (l0_k, n))?, self.b0.next())?;
                cube.mma(sum, lhs, rhs)?;
            }
        }
        Ok(())
    }
}

/// The accumulators, and the rings that carry a bias to them if there is one.
pub(super) struct Sums<'c, S> {
    pipes: Pipes<'c>,
    c0: Ring<'c, S, L0C, Cube, Fix>,
    bias: Option<BiasRings<'c, S>>,
}

struct BiasRings<'c, S> {
    values: Input<'c, S>,
    staged: Ring<'c, S, L1Nd, Load, Feed>,
    table: Ring<'c, S, BiasTable, Feed, Cube>,
}

impl<'c, S: Sum> Sums<'c, S> {
    pub(super) fn new(
        core: Core<'c>,
        tiling: Tiling,
        bias: Option<Input<'c, S>>,
    ) -> Result<Self, KernelError> {
        let rings = |values| -> Result<_, KernelError> {
            let staged = core.ring(L1.nd(), "bias1", (1, tiling.n), 1)?;
            Ok(BiasRings { values, staged, table: core.ring(BiasTable, "bias", (1, tiling.n), 1)? })
        };
        let c0 = core.ring(L0C, "c0", (tiling.m, tiling.n), tiling.accumulators)?;
        Ok(Self { pipes: core.pipes(), c0, bias: bias.map(rings).transpose()? })
    }

    /// Starts the sum of a tile whose first column is `column`.
    pub(super) fn start(
        &self,
        column: usize,
        extent: (usize, usize),
    ) -> Result<Accumulator<'_, S>, KernelError> {
        let Pipes { load, feed, cube, .. } = self.pipes;
        let Some(bias) = &self.bias else { return Ok(cube.zeroed(self.c0.next(), extent)) };
        let row = load.copy(bias.values.slice([column], [extent.1])?, bias.staged.next())?;
        Ok(cube.biased(self.c0.next(), extent, feed.copy(row, bias.table.next())?))
    }
}

/// Groups tiles into blocks, so that neighbours, which share operands, go to one core.
fn in_blocks<Tile>(
    mut tiles: Vec<([usize; 2], Tile)>,
    tiling: Tiling,
) -> Vec<Vec<([usize; 2], Tile)>> {
    let (down, across) = tiling.block_tiles;
    let block = |[row, column]: [usize; 2]| (row / tiling.m / down, column / tiling.n / across);
    tiles.sort_by_key(|&(origin, _)| block(origin));
    let mut blocks: Vec<Vec<([usize; 2], Tile)>> = Vec::new();
    for tile in tiles {
        match blocks.last_mut() {
            Some(last) if block(last[0].0) == block(tile.0) => last.push(tile),
            _ => blocks.push([tile].into()),
        }
    }
    blocks
}
