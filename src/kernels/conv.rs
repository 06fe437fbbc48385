//! Convolution as a matrix product, with the feature map unfolded on its way to the cube.

use core::ops::Range;

use tile_algebra::device::*;
use tile_algebra::prelude::*;

use super::matmul::Sums;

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
    mut output: ViewMut<'_, impl CastFrom<T::Accumulator>, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let check = Check::new("conv2d");
    let ([images, channels, height, width], [count, filter_channels, high, wide]) =
        (input.mode_sizes(), filters.mode_sizes());
    let [output_images, output_channels, down, across] = output.mode_sizes();
    let positions = check.window(window, (height, width))?;
    check.equal("the number of channels of the filters", filter_channels, channels)?;
    check.equal("the height of the filters", high, window.filter.0)?;
    check.equal("the width of the filters", wide, window.filter.1)?;
    check.equal("the number of images of the output", output_images, images)?;
    check.equal("the number of channels of the output", output_channels, count)?;
    check.equal("the height of the output", down, positions.0)?;
    check.equal("the width of the output", across, positions.1)?;
    check.equal("the length of the bias", bias.map_or(count, <[_]>::len), count)?;
    check.sums(channels.saturating_mul(high * wide), &input, &filters, bias.unwrap_or_default())?;

    let c0 = 32 / size_of::<T>();
    let sizes = [
        down.saturating_mul(across),
        channels.next_multiple_of(c0).saturating_mul(high * wide),
        count,
    ];
    let tiling = check.tiling(device.tiling_for::<T>(images, sizes), sizes)?;
    let Tiling { m, n, l0_k, l1_depth, l0_depth, .. } = tiling;
    let axes = [
        Axis {
            size: height,
            taps: high,
            stride: window.stride.0,
            dilation: window.dilation.0,
            padding: window.pad_rows.0,
        },
        Axis {
            size: width,
            taps: wide,
            stride: window.stride.1,
            dilation: window.dilation.1,
            padding: window.pad_columns.0,
        },
    ];
    // The patches and the weights each get this much of L1 for a buffer.
    let budget = device.capacity(Memory::L1) / (2 * l1_depth + 1);
    let Plan { tile, taps, pixels } = Plan::new(axes, positions, m, budget / 32);
    let group = ((budget / 32 / pixels).max(1) * c0).min(channels).max(1);
    let depth = group.next_multiple_of(c0) * taps[0] * taps[1];
    let l1_k = ((budget / size_of::<T>() / n.next_multiple_of(16) / l0_k).max(1) * l0_k).min(depth);
    let mut output = Output::new(&mut output);
    let mut tiles = output.tiles((1, n, tile[0], tile[1]))?;
    // Tiles that follow one another then share their weights.
    tiles.sort_by_key(|&([_, filter, ..], _)| filter);

    device.launch_shared(tiles, (input, filters, bias), |core, tiles, (input, filters, bias)| {
        let Pipes { load, feed, cube, fix, .. } = core.pipes();
        let x1 = core.ring(L1.nc1hwc0(), "x1", (pixels, group), l1_depth)?;
        let w1 = core.ring(L1.zn(), "w1", (l1_k, n), l1_depth)?;
        let (x0, w0) = (
            core.ring(L0A, "x0", (m, l0_k), l0_depth)?,
            core.ring(L0B, "w0", (l0_k, n), l0_depth)?,
        );
        let sums = Sums::new(core, tiling, bias)?;
        // The weights that are in L1, after where they come from.
        let mut held = None;
        for ([image, filter, y, x], out) in tiles {
            let outputs = out.extent();
            let mut sum = sums.start(filter, (outputs.0 * outputs.1, n.min(count - filter)))?;
            let first_taps = (0..high)
                .step_by(taps[0])
                .flat_map(|i| (0..wide).step_by(taps[1]).map(move |j| (i, j)));
            for (i, j) in first_taps {
                let (rows, pad_rows) = axes[0].under(y, outputs.0, i, taps[0]);
                let (columns, pad_columns) = axes[1].under(x, outputs.1, j, taps[1]);
                let pass = Img2Col::new(taps.into())
                    .stride(window.stride)
                    .dilation(window.dilation)
                    .padding(pad_rows, pad_columns);
                let seen_channels =
                    if rows.is_empty() || columns.is_empty() { 0 } else { channels };
                for channel in (0..seen_channels).step_by(group) {
                    let patch = input.slice(
                        (image, channel, rows.start, columns.start),
                        (1, group, rows.len(), columns.len()),
                    )?;
                    let patch = load.copy(Pixels(patch), x1.next())?;
                    let weights =
                        filters.slice((filter, channel, i, j), (n, group, taps[0], taps[1]))?;
                    for slab in
                        (0..patch.extent().1.next_multiple_of(c0) * taps[0] * taps[1]).step_by(l1_k)
                    {
                        let source = [filter, channel, i, j, slab];
                        let (_, weights) = &*match held.take().filter(|&(of, _)| of == source) {
                            Some(same) => held.insert(same),
                            None => held.insert((
                                source,
                                load.copy(Filters::rows(weights, slab, l1_k), w1.next())?,
                            )),
                        };
                        for k in (0..weights.extent().0).step_by(l0_k) {
                            let lhs =
                                feed.img2col(&patch, pass, (0, slab + k), (m, l0_k), x0.next())?;
                            cube.mma(
                                &mut sum,
                                lhs,
                                feed.copy(weights.window((k, 0), (l0_k, n))?, w0.next())?,
                            )?;
                        }
                    }
                }
            }
            fix.store(sum.finish(), Pixels(out), Epilogue::cast())?;
        }
        Ok(())
    })
}

/// A convolution along its rows, or its columns.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
    /// Before the first pixel.
    padding: usize,
}

impl Axis {
    /// From the first pixel to the last under `taps` taps of so many windows, padding included.
    fn reach(self, windows: usize, taps: usize) -> usize {
        (windows - 1) * self.stride + (taps - 1) * self.dilation + 1
    }

    /// The pixels under some taps of some windows, and the padding before and after them.
    fn under(
        self,
        first: usize,
        windows: usize,
        first_tap: usize,
        taps: usize,
    ) -> (Range<usize>, (usize, usize)) {
        let start = first * self.stride + first_tap * self.dilation;
        let end = start + self.reach(windows, taps);
        let [low, high] =
            [start, end].map(|padded| padded.saturating_sub(self.padding).min(self.size));
        (
            low..high,
            (self.padding.saturating_sub(start), end.saturating_sub(self.padding + self.size)),
        )
    }

    /// The taps to take at a time, and the most pixels under them. They go one by one if the gaps between them hold
    /// more pixels than the windows share.
    fn pass(self, windows: usize) -> (usize, usize) {
        let pixels = |taps| self.reach(windows, taps).min(self.size).max(1);
        let taps = if pixels(self.taps) <= self.taps * pixels(1) { self.taps } else { 1 };
        (taps, pixels(taps))
    }
}

/// How much of the output a tile covers, how much of the filter a pass covers, and the most pixels under both.
struct Plan {
    tile: [usize; 2],
    taps: [usize; 2],
    pixels: usize,
}

impl Plan {
    /// The largest tile of at most `m` outputs with at most `room` pixels under it.
    fn new(axes: [Axis; 2], outputs: (usize, usize), m: usize, room: usize) -> Self {
        let even = |size: usize, most: usize| size.div_ceil(size.div_ceil(most));
        let wide = even(outputs.1, m);
        let mut tile = [even(outputs.0, m / wide), wide];
        loop {
            let [(down, rows), (across, columns)] = [0, 1].map(|axis| axes[axis].pass(tile[axis]));
            if rows.saturating_mul(columns) <= room {
                return Self { tile, taps: [down, across], pixels: rows * columns };
            }
            tile = match tile {
                [1, 1] => return Self { tile, taps: [1, 1], pixels: 1 },
                [1, wide] => [1, wide / 2],
                [high, wide] => [high / 2, wide],
            };
        }
    }
}
