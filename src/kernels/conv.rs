//! Convolution as a matrix product, with the feature map unfolded on its way to the cube.

use core::ops::Range;

use super::matmul::Sums;
use super::shapes;
use crate::device::backend::Call;
use crate::device::*;
use crate::layout::{FixedRank, Slicing};
use crate::tensor::{L0A, L0B, L1, View, ViewMut};

/// The 2-D cross-correlation that networks call convolution, with an optional bias per filter.
///
/// Shapes are `(images, channels, height, width)` for the input, `(filters, channels, window.filter)` for the filters,
/// and `(images, filters, window.positions((height, width)))` for the output. NCHW and NHWC differ only in their strides.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use tile_algebra::{kernels, prelude::*};
///
/// let ones = Owned::from_vec(vec![1.0_f32; 9], row_major((1, 1, 3, 3)))?;
/// let mut out = Owned::<f32, _>::zeros(row_major((1, 1, 3, 3)))?;
/// let window = Img2Col::new((3, 3)).padding((1, 1), (1, 1));
/// kernels::conv2d(&mut Cpu::new(), ones.view(), ones.view(), Some(&[0.5]), window, out.view_mut())?;
/// assert_eq!((out[(0, 0, 0, 0)], out[(0, 0, 1, 1)]), (4.5, 9.5));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the window is outside its limits or larger than the padded input, if the shapes disagree, or if the device finds
/// a fault.
#[track_caller]
pub fn conv2d<D: Device, T: MatrixInput>(
    device: &mut D,
    input: View<'_, T, impl FixedRank>,
    filters: View<'_, T, impl FixedRank>,
    bias: Option<&[T::Accumulator]>,
    window: Img2Col,
    output: ViewMut<'_, impl CastFrom<T::Accumulator>, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let call = Call::here("conv2d");
    let ([_, channels, height, width], [_, count, down, across]) =
        (input.mode_sizes(), output.mode_sizes());
    shapes::convolution(
        call,
        input.mode_sizes(),
        filters.mode_sizes(),
        window,
        output.mode_sizes(),
    )?;
    shapes::one_each(call, "the length of the bias", bias, count)?;
    let (c0, taps) = (32 / size_of::<T>(), window.filter.0 * window.filter.1);
    let depth = channels.next_multiple_of(c0).saturating_mul(taps);
    let tiling = device.tiling::<T>().fitted([down.saturating_mul(across), count, depth], call)?;
    let Tiling { m, n, l0_k, l1_depth, l0_depth, .. } = tiling;
    let budget = device.capacity(Memory::L1) / 4;
    let Plan { tile, pixels, strips } =
        Plan::new(window, (height, width), (down, across), m, budget);
    let group = (strips * c0).min(channels).max(1);
    // The pixels under a single very wide window may leave no room for a second buffer.
    let patch_depth = if pixels > budget / 32 { 1 } else { l1_depth };

    device.launch(output.try_tiles_mut((1, n, tile.0, tile.1))?, |core, tiles| {
        let Pipes { load, feed, cube, fix, .. } = core.pipes();
        let (x1, x0) = (
            core.ring(L1.nc1hwc0(), "x1", (pixels, group), patch_depth)?,
            core.ring(L0A, "x0", (m, l0_k), l0_depth)?,
        );
        let (w1, w0) = (
            core.ring(L1.zn(), "w1", (l0_k, n), l1_depth)?,
            core.ring(L0B, "w0", (l0_k, n), l0_depth)?,
        );
        let sums = Sums::new(core, tiling, bias)?;
        for ((image, j, y, x), out) in tiles {
            let (_, columns, high, wide) = out.extent();
            let (rows, pad_rows) = under(
                y * tile.0,
                high,
                window.stride.0,
                window.reach().0,
                window.pad_rows.0,
                height,
            );
            let (cols, pad_columns) = under(
                x * tile.1,
                wide,
                window.stride.1,
                window.reach().1,
                window.pad_columns.0,
                width,
            );
            let seen_channels = if rows.is_empty() || cols.is_empty() { 0 } else { channels };

            let mut sum = sums.start(j, (high * wide, columns))?;
            for first in (0..seen_channels).step_by(group) {
                let patch = input.try_slice(
                    (image, first, rows.start, cols.start),
                    (1, group, rows.len(), cols.len()),
                )?;
                let patch = load.copy(Pixels(patch), x1.next())?;
                let weights = filters.try_slice((j * n, first, 0, 0), (n, group, .., ..))?;
                for k in (0..patch.extent().1.next_multiple_of(c0) * taps).step_by(l0_k) {
                    let slab = load.copy(Filters::rows(weights, k, l0_k), w1.next())?;
                    let lhs = feed.img2col(
                        &patch,
                        window.padding(pad_rows, pad_columns),
                        (0, k),
                        (m, l0_k),
                        x0.next(),
                    )?;
                    cube.mma(&mut sum, lhs, feed.copy(slab, w0.next())?)?;
                }
            }
            fix.store(sum.finish(), Pixels(out), Epilogue::cast())?;
        }
        Ok(())
    })
}

/// Along one axis, the pixels under `count` windows from window `first` on, and the padding before and after them.
fn under(
    first: usize,
    count: usize,
    stride: usize,
    reach: usize,
    padding: usize,
    size: usize,
) -> (Range<usize>, (usize, usize)) {
    let (start, end) = (first * stride, (first + count - 1) * stride + reach);
    let [low, high] = [start, end].map(|padded| padded.saturating_sub(padding).min(size));
    (low..high, (padding.saturating_sub(start), end.saturating_sub(padding + size)))
}

/// How much of the output a tile covers, and how much of the input a buffer holds.
struct Plan {
    tile: (usize, usize),
    pixels: usize,
    /// Strips of 32 bytes of channels.
    strips: usize,
}

impl Plan {
    /// The largest tile of at most `m` outputs for which one strip of its input fits in `bytes`.
    fn new(
        window: Img2Col,
        size: (usize, usize),
        outputs: (usize, usize),
        m: usize,
        bytes: usize,
    ) -> Self {
        let pixels = |(high, wide): (usize, usize)| {
            let rows = size.0.min((high - 1) * window.stride.0 + window.reach().0);
            rows.saturating_mul(size.1.min((wide - 1) * window.stride.1 + window.reach().1)).max(1)
        };
        let wide = outputs.1.min(m);
        let mut tile = (outputs.0.min(m / wide), wide);
        while pixels(tile) > bytes / 32 && tile != (1, 1) {
            tile = if tile.0 > 1 { (tile.0 / 2, tile.1) } else { (1, tile.1 / 2) };
        }
        Self { tile, pixels: pixels(tile), strips: (bytes / 32 / pixels(tile)).max(1) }
    }
}
