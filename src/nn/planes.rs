//! Work on each plane of a batch of images: several planes at a time, one in each SIMD lane.
//!
//! A block of planes is copied so that a pixel's lanes lie side by side. One loop over pixels then
//! serves every layout and every window, and the blocks go to different threads.

use std::sync::Mutex;
use std::vec::Vec;

use super::Real;
use super::arguments::repeated;
use super::grid::{COLUMN, Grid, GridMut, GridView, ROW, grid, part};
use crate::cpu::{self, parallel, simd};
use crate::layout::LayoutError;
use crate::tensor::{View, ViewMut};

pub(super) const LANES: usize = 8;

/// One pixel of each plane of a block.
pub(super) type Lanes<T> = [T; LANES];

/// Work on fewer bytes than this is over before another thread could help.
const TASK_BYTES: usize = 256 << 10;

/// The pixels of a block, row by row. Lanes beyond its planes hold values that nothing uses.
struct Block<T> {
    pixels: Vec<Lanes<T>>,
    size: [usize; 2],
}

impl<T: Real> Block<T> {
    fn new(shape: [usize; 4]) -> Result<Self, LayoutError> {
        let size = [shape[ROW], shape[COLUMN]];
        Ok(Self { pixels: repeated([T::zero(); LANES], size[0] * size[1])?, size })
    }

    fn layout(&self, [images, channels]: [usize; 2]) -> Grid {
        let [height, width] = self.size;
        let strides = [channels, 1, width * LANES, LANES].map(|stride| stride as isize);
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

/// Has `compute` set every pixel of `target` from the same planes of `sources`, which all have its
/// images and channels. It is vectorised only if it is `#[inline(always)]`.
pub(super) fn for_each_block<T: Real, const N: usize>(
    sources: [GridView<'_, T>; N],
    target: GridMut<'_, T>,
    compute: impl Fn([&[Lanes<T>]; N], &mut [Lanes<T>]) + Sync,
) -> Result<(), LayoutError> {
    if target.size() == 0 {
        return Ok(());
    }
    let shape @ [_, channels, height, width] = target.mode_sizes();
    let most = [(LANES / channels).max(1), channels.min(LANES)];
    let elements = sources.iter().fold(target.size(), |sum, view| sum.saturating_add(view.size()));
    let tiles = target.tiles_mut((most[0], most[1], height, width)).into_iter();
    let worthwhile = tiles.len().min(elements / (TASK_BYTES / size_of::<T>()));
    let tasks = if worthwhile < 2 { 1 } else { worthwhile.min(parallel::threads()) };

    // All memory is claimed before anything is written.
    let shapes = || sources.iter().map(|view| view.mode_sizes()).chain([shape]);
    let room = |_| shapes().map(Block::new).collect::<Result<Vec<_>, _>>().map(Mutex::new);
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
                || compute(pixels, &mut result.pixels),
            );
            cpu::copy(&result.view([images, channels]), &mut tile);
        }
    });
    Ok(())
}
