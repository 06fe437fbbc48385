//! Work on each plane of a batch of images: several planes at a time, one in each SIMD lane.
//!
//! A block of planes is copied so that a pixel's lanes lie side by side. One loop over pixels then
//! serves every layout and every window, and the blocks go to different threads.
//!
//! A pool, or a depthwise convolution with one filter for each channel, copies 8 planes at a time so that each has a SIMD lane, and
//! shares those blocks among threads. Each thread needs memory for 8 planes of every argument. One or two planes go without SIMD.
//! An average pool to 1×1 is a `cpu::mean_into`.

use std::sync::Mutex;
use std::vec::Vec;

use super::Real;
use super::grid::{CHANNEL, COLUMN, Grid, GridMut, GridView, IMAGE, ROW, grid, part, repeated};
use crate::cpu::{self, parallel, simd};
use crate::layout::LayoutError;
use crate::tensor::{View, ViewMut};

const LANES: usize = 8;

/// With fewer planes than this, filling a few of many lanes costs more than it saves.
const FEWEST_PLANES: usize = 3;

/// Sets every pixel of a block from the same planes of `N` sources. A pixel has `L` lanes.
pub(super) trait PlaneKernel<T, const N: usize>: Sync {
    /// Vectorised only if it is `#[inline(always)]`.
    fn run<const L: usize>(&self, sources: [&[[T; L]]; N], target: &mut [[T; L]]);
}

/// Work on fewer bytes than this is over before another thread could help.
const TASK_BYTES: usize = 256 << 10;

/// The pixels of a block, row by row. Lanes beyond its planes hold values that nothing uses.
struct Block<T, const L: usize> {
    pixels: Vec<[T; L]>,
    size: [usize; 2],
}

impl<T: Real, const L: usize> Block<T, L> {
    fn new(shape: [usize; 4]) -> Result<Self, LayoutError> {
        let size = [shape[ROW], shape[COLUMN]];
        Ok(Self { pixels: repeated([T::zero(); L], size[0] * size[1])?, size })
    }

    fn layout(&self, [images, channels]: [usize; 2]) -> Grid {
        let [height, width] = self.size;
        let strides = [channels, 1, width * L, L].map(|stride| stride as isize);
        grid([images, channels, height, width], strides)
    }

    fn load(&mut self, source: GridView<'_, T>, first: [usize; 2], count: [usize; 2]) {
        let (layout, [height, width]) = (self.layout(count), self.size);
        let planes = part(source, [first[0], first[1], 0, 0], [count[0], count[1], height, width]);
        let block = ViewMut::new(self.pixels.as_flattened_mut(), layout);
        cpu::copy(&planes, &mut block.expect("a lane for each plane"));
    }

    fn view(&self, count: [usize; 2]) -> GridView<'_, T> {
        View::new(self.pixels.as_flattened(), self.layout(count)).expect("a lane for each plane")
    }
}

/// Runs `kernel` on all planes of `target`. The `sources` have its images and channels.
pub(super) fn for_each_block<T: Real, const N: usize>(
    sources: [GridView<'_, T>; N],
    target: GridMut<'_, T>,
    kernel: &impl PlaneKernel<T, N>,
) -> Result<(), LayoutError> {
    if target.mode_size(IMAGE) * target.mode_size(CHANNEL) < FEWEST_PLANES {
        in_lanes::<T, N, 1>(sources, target, kernel)
    } else {
        in_lanes::<T, N, LANES>(sources, target, kernel)
    }
}

fn in_lanes<T: Real, const N: usize, const L: usize>(
    sources: [GridView<'_, T>; N],
    target: GridMut<'_, T>,
    kernel: &impl PlaneKernel<T, N>,
) -> Result<(), LayoutError> {
    if target.size() == 0 {
        return Ok(());
    }
    let shape @ [_, channels, height, width] = target.mode_sizes();
    let most = [(L / channels).max(1), channels.min(L)];
    let elements = sources.iter().fold(target.size(), |sum, view| sum.saturating_add(view.size()));
    let tiles = target.tiles_mut((most[0], most[1], height, width)).into_iter();
    let worthwhile = tiles.len().min(elements / (TASK_BYTES / size_of::<T>()));
    let tasks = if worthwhile < 2 { 1 } else { worthwhile.min(parallel::threads()) };

    // All memory is claimed before anything is written.
    let shapes = || sources.iter().map(|view| view.mode_sizes()).chain([shape]);
    let room = |_| shapes().map(Block::<T, L>::new).collect::<Result<Vec<_>, _>>().map(Mutex::new);
    let rooms = (0..tasks).map(room).collect::<Result<Vec<_>, _>>()?;
    let tiles = Mutex::new(tiles);
    let next = || tiles.lock().expect("taking a tile does not panic").next();
    parallel::for_each_task(tasks, &|task| {
        let mut room = rooms[task].lock().expect("each task has its own");
        let (result, inputs) = room.split_last_mut().expect("a block for the target");
        while let Some(((image, channel, _, _), mut tile)) = next() {
            let (images, channels, _, _) = tile.extent();
            for (block, &source) in inputs.iter_mut().zip(&sources) {
                block.load(source, [image * most[0], channel * most[1]], [images, channels]);
            }
            let pixels = core::array::from_fn(|source| &inputs[source].pixels[..]);
            simd::vectorize(
                simd::arch(),
                #[inline(always)]
                || kernel.run(pixels, &mut result.pixels),
            );
            cpu::copy(&result.view([images, channels]), &mut tile);
        }
    });
    Ok(())
}
