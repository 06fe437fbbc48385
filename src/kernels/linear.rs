//! Linear layers, with an activation or a gate fused in.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::matmul::Sums;
use super::staging::Staging;
use super::weights::{Lent, Weights, slabs};

/// What a layer applies to its sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    #[default]
    None,
    /// `max(x, 0)`.
    Relu,
    /// `x · sigmoid(x)`.
    Silu,
    /// `x / 2 · (1 + erf(x / √2))`.
    Gelu,
    /// `x / 2 · (1 + tanh(√(2 / π) · (x + 0.044715 x³)))`.
    GeluTanh,
}

impl Activation {
    fn apply(self, vector: Pipe<'_, Vector>, sums: &LocalTile<f32>) -> Result<(), KernelError> {
        let x = sums.expr();
        match self {
            Self::None => Ok(()),
            Self::Relu => vector.max(sums, 0.0, sums),
            Self::Silu => vector.eval(x.sigmoid() * x, sums),
            Self::Gelu => vector.eval((x * FRAC_1_SQRT_2).erf().mul_add(0.5, 0.5) * x, sums),
            Self::GeluTanh => {
                // (1 + tanh(z)) / 2 is sigmoid(2z), which does not cancel.
                let slope = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
                vector.eval((x.square().mul_add(0.044715 * slope, slope) * x).sigmoid() * x, sums)
            }
        }
    }
}

/// `y = activation(x · weightsᵀ + bias)`, summed in `f32` and rounded once. The weights may be [quantised](super::quantize).
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Activation, linear};
/// use tile_algebra::prelude::*;
///
/// let x = View::new(&[1.0_f32, 2.0], row_major((1, 2)))?;
/// let weights = View::new(&[10.0, 1.0, -10.0, 1.0], row_major((2, 2)))?;
/// let mut y = Owned::<f32, _>::zeros(row_major((1, 2)))?;
/// linear(&mut Cpu::new(), x, weights, Some(&[0.5, 0.5]), Activation::Relu, y.view_mut())?;
/// assert_eq!((y[(0, 0)], y[(0, 1)]), (12.5, 0.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless `x` is `m × k`, the weights `n × k` and `y` `m × n`, with `n` biases if any. Also if the device finds a fault.
#[track_caller]
pub fn linear<D: Device, T: VectorFloat>(
    device: &mut D,
    x: View<'_, T, impl FixedRank>,
    weights: impl Weights<T>,
    bias: Option<&[f32]>,
    activation: Activation,
    y: ViewMut<'_, impl VectorFloat, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    layer(Check::new("linear"), device, x, (weights, None), bias, activation, y)
}

/// `y = activation(x · gateᵀ) ⊙ (x · upᵀ)`, rounded once: SwiGLU with [`Activation::Silu`], and GeGLU with a GELU.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::kernels::{Activation, gated_linear};
/// use tile_algebra::prelude::*;
///
/// let x = View::new(&[2.0_f32], row_major((1, 1)))?;
/// let (gate, up) = (View::new(&[0.0, 50.0], row_major((2, 1)))?, View::new(&[3.0, 3.0], row_major((2, 1)))?);
/// let mut y = Owned::<f32, _>::zeros(row_major((1, 2)))?;
/// gated_linear(&mut Cpu::new(), x, gate, up, Activation::Silu, y.view_mut())?;
/// assert_eq!((y[(0, 0)], y[(0, 1)]), (0.0, 600.0));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`linear`], or if the two matrices differ in shape or in [`Quantization`](super::Quantization).
#[track_caller]
pub fn gated_linear<D: Device, T: VectorFloat, W: Weights<T>>(
    device: &mut D,
    x: View<'_, T, impl FixedRank>,
    gate: W,
    up: W,
    activation: Activation,
    y: ViewMut<'_, impl VectorFloat, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    layer(Check::new("gated_linear"), device, x, (gate, Some(up)), None, activation, y)
}

fn layer<D: Device, T: VectorFloat, W: Weights<T>>(
    check: Check,
    device: &mut D,
    x: View<'_, T, impl FixedRank>,
    (weights, up): (W, Option<W>),
    bias: Option<&[f32]>,
    activation: Activation,
    mut y: ViewMut<'_, impl VectorFloat, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let ([m, k], format) = (x.mode_sizes(), weights.format());
    let n = weights.rows(check, k)?;
    check.extent("the output", y.mode_sizes::<2>(), (m, n))?;
    check.equal("the length of the bias", bias.map_or(n, <[_]>::len), n)?;
    if let Some(up) = up {
        check.equal("the number of rows of `up`", up.rows(check, k)?, n)?;
        if let (Some(found), Some(expected)) = (up.format(), format) {
            check.equal("the bits of `up`", found.bits, expected.bits)?;
            check.equal("the size of a group of `up`", found.group, expected.group)?;
        }
    }
    // The fix pipe can do no more than a ReLU.
    let uses_vector = up.is_some() || !matches!(activation, Activation::None | Activation::Relu);
    let ubs = if device.vector_cores() > device.cores() { 2 } else { 1 };
    // Packed weights come in pairs.
    let sizes = [m, k.next_multiple_of(2), n];
    let mut tiling = device.tiling_for::<T>(1, sizes);
    if let Some(ub) = device.limit(Memory::Ub) {
        let room = if uses_vector && format.is_some() { ub / 2 } else { ub };
        if let Some(format) = format {
            tiling = Staging::<T, W::Scale>::fit(tiling, format, room, ubs);
        }
        if uses_vector {
            // Two sums, a result and three intermediate results, in rows of whole blocks.
            tiling.n = tiling.n.next_multiple_of(16);
            tiling = tiling.limit_outputs(room / (6 * 4));
        }
    } else if m == 1 {
        // No weight is read twice, so smaller tiles would only cut the streams short. Tiles this wide all round alike.
        tiling.n = n.div_ceil(device.cores().min(64).min(n / 96).max(1)).max(1);
    }
    let tiling @ Tiling { m, n, l1_k, l0_k, l1_depth, l0_depth, .. } =
        check.tiling(tiling, sizes)?;
    let (mut y, operands) =
        (Output::new(&mut y), (x, weights.operands(), up.map(W::operands), bias));

    device.launch_shared(y.tiles((m, n))?, operands, |core, tiles, (x, first, second, bias)| {
        let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();
        let (first, second) = (weights.lent(first), second.map(|handles| weights.lent(handles)));
        let (x1, x0) =
            (core.ring(L1, "x1", (m, l1_k), l1_depth)?, core.ring(L0A, "x0", (m, l0_k), l0_depth)?);
        let (w1, w0) =
            (Staging::new(core, tiling, format, ubs)?, core.ring(L0B, "w0", (l0_k, n), l0_depth)?);
        let c0 = Sums::new(core, tiling, bias)?;
        let product = |weights: Lent<T, W::Scale>,
                       [row, column]: [usize; 2],
                       extent: (usize, usize)| {
            let mut sum = c0.start(column, extent)?;
            for slab in slabs(format, k, l1_k) {
                let x = load.copy(x.slice((row, slab.start), (m, slab.len()))?, x1.next())?;
                let w = w1.load(weights, column..column + extent.1, &slab)?;
                for inner in (0..slab.len()).step_by(l0_k) {
                    let lhs = feed.copy(x.window((0, inner), (m, l0_k))?, x0.next())?;
                    let rhs = feed.copy_transposed(w.window((0, inner), (n, l0_k))?, w0.next())?;
                    cube.mma(&mut sum, lhs, rhs)?;
                }
            }
            Ok::<_, KernelError>(sum.finish())
        };

        if !uses_vector {
            let plain = Epilogue::cast();
            let epilogue = if activation == Activation::Relu { plain.relu() } else { plain };
            for (origin, out) in tiles {
                fix.store(product(first, origin, out.extent())?, out, epilogue)?;
            }
            return Ok(());
        }
        let (sums, output) =
            (core.ring(Ub, "sums", (m, n), 2)?, core.ring(Ub, "output", (m, n), 1)?);
        for (origin, out) in tiles {
            let extent = out.extent();
            let sum = |weights| {
                fix.store(product(weights, origin, extent)?, sums.next(), Epilogue::cast())
            };
            let activated = sum(first)?;
            activation.apply(vector, &activated)?;
            let result = match second {
                Some(up) => vector.eval(activated.expr() * &sum(up)?, output.next())?,
                None => vector.cast(activated, output.next())?,
            };
            store.copy(result, out)?;
        }
        Ok(())
    })
}
