//! Softmax over any layouts. A lane is the elements that sum to one.

mod kernel;

use core::marker::PhantomData;

use self::kernel::{Normalizers, Pass, softmax_rows};
use super::plan::{self, BlockMut, BlockRef, Extents, INPUT, ModeUse, Nest, Region, Staging};
use super::reduce::strategy::{LANES, SHORT_LOOP, STAGED_ELEMENTS, for_each_part};
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::real::Real;
use crate::erased::{Erased, ErasedMut};
use crate::tensor::Float;

/// The most elements whose exponentials wait in a staging buffer. Longer lanes compute them twice.
const MOST_STAGED: usize = 64 << 10;
/// Shorter lanes are quicker as columns.
const SHORTEST_ROW: usize = 24;

/// Normalises `input` along `axis` into `output`. Both hold `T`, and have one shape.
pub(super) fn softmax<T: Float>(output: &mut ErasedMut<'_>, input: &Erased<'_>, axis: usize) {
    if const { size_of::<T>() == 8 } {
        for_each_tile(output, input, axis, &|job, tiles| job.run::<T, f64>(tiles));
    } else {
        for_each_tile(output, input, axis, &|job, tiles| job.run::<T, f32>(tiles));
    }
}

type SomeTiles<'a, 'b> = &'a mut dyn Iterator<Item = Region<'b>>;

fn for_each_tile(
    output: &mut ErasedMut<'_>,
    input: &Erased<'_>,
    axis: usize,
    run: &(dyn Fn(Job, SomeTiles<'_, '_>) + Sync),
) {
    let mode = |mode| if mode == axis { ModeUse::Along(mode) } else { ModeUse::Kept(mode) };
    let modes: smallvec::SmallVec<[ModeUse; 6]> = (0..input.axes().rank()).map(mode).collect();
    plan::for_each_lanes(output, input, &modes, false, &mut |mut all| {
        let Some(first) = all.pieces().first() else { return };
        let (lanes, length) = (all.nest(), all.pieces().iter().map(Nest::size).sum::<usize>());
        let is_fastest = first.loops[0].distance(INPUT) <= lanes.loops[0].distance(INPUT);
        let in_rows = length >= SHORTEST_ROW && (is_fastest || lanes.size() < SHORT_LOOP / 2);
        let tiles = if in_rows {
            lanes.tiles_along_first((4 * STAGED_ELEMENTS / length).max(1))
        } else if length < SHORT_LOOP {
            lanes.tiles(INPUT, LANES.min(STAGED_ELEMENTS / length))
        } else {
            lanes.tiles(INPUT, LANES)
        };
        let bytes = (lanes.size() * length).saturating_mul(2 * input.element().size());
        all.for_each_tiles(&tiles, bytes, &|tiles| run(Job { in_rows, length }, tiles));
    });
}

#[derive(Clone, Copy)]
struct Job {
    /// Whether a window has a lane in each row. Otherwise it has one in each column.
    in_rows: bool,
    length: usize,
}

/// Lends the kernels windows of `F`, for blocks of `T`.
struct Windows<T, F> {
    input: Staging,
    output: Staging,
    elements: PhantomData<(T, F)>,
}

impl<T: Float, F: Real> Windows<T, F> {
    fn read(&mut self, from: &BlockRef<'_>, run: usize, visit: impl FnOnce(MatRef<'_, F>)) {
        visit(self.input.read::<T>(from, run).erased().typed());
    }

    fn map(
        &mut self,
        (from, to, run): (BlockRef<'_>, BlockMut<'_>, usize),
        visit: impl FnOnce(MatRef<'_, F>, MatMut<'_, F>),
    ) {
        let from = self.input.read::<T>(&from, run).erased().typed();
        self.output.write::<T>(to, run, |to| visit(from, to.erased().typed()));
    }
}

impl Job {
    fn run<T: Float, F: Real>(self, tiles: SomeTiles<'_, '_>) {
        let (input, output) = (Staging::new(), Staging::new());
        let windows = &mut Windows::<T, F> { input, output, elements: PhantomData };
        for mut tile in tiles {
            let size = tile.nest().size();
            let new_lanes = || Normalizers::<F>::new(size, self.in_rows);
            if let Some(whole) = self.whole(&mut tile, size_of::<T>() == size_of::<F>()) {
                windows.map(whole, |from, mut to| {
                    if self.in_rows {
                        return softmax_rows(from, to);
                    }
                    let mut lanes = new_lanes();
                    lanes.run(Pass::Peaks(from));
                    lanes.run(Pass::Exponentials(from, to.reborrow()));
                    lanes.run(Pass::Scaling(to));
                });
                continue;
            }
            let mut lanes = new_lanes();
            self.for_each_part(&mut tile, &mut |from, _, run| {
                windows.read(&from, run, |from| lanes.run(Pass::Peaks(from)));
            });
            let (mut recount, mut unused) = (lanes.clone(), std::vec::Vec::new());
            self.for_each_part(&mut tile, &mut |from, _, run| {
                windows.read(&from, run, |from| {
                    unused.resize(from.rows() * from.columns(), F::zero());
                    let to = MatMut::new(&mut unused, from.extent(), from.columns());
                    lanes.run(Pass::Exponentials(from, to));
                });
            });
            self.for_each_part(&mut tile, &mut |from, to, run| {
                windows.map((from, to, run), |from, mut to| {
                    recount.run(Pass::Exponentials(from, to.reborrow()));
                    lanes.run(Pass::Scaling(to));
                });
            });
        }
    }

    /// The dimensions of a piece in the order of a window, and how many of them make a row.
    fn order(self, tile: &Region<'_>, piece: usize) -> (Extents, usize) {
        let (lanes, along) = (tile.nest().loops.len(), tile.pieces()[piece].loops.len());
        let mut dims: Extents = (0..lanes + along).collect();
        if self.in_rows {
            dims.rotate_left(lanes);
        }
        (dims, if self.in_rows { along } else { lanes })
    }

    /// The tile as one window, if it is one piece that is small or needs no staging.
    fn whole<'t>(
        self,
        tile: &'t mut Region<'_>,
        is_working_type: bool,
    ) -> Option<(BlockRef<'t>, BlockMut<'t>, usize)> {
        let [_] = tile.pieces() else { return None };
        let ((dims, run), size) = (self.order(tile, 0), tile.nest().size() * self.length);
        let (from, to) = (tile.piece(0).arranged(&dims), tile.output_piece(0).arranged(&dims));
        let is_direct = || is_working_type && from.is_matrix(run) && to.is_matrix(run);
        (size <= MOST_STAGED || is_direct()).then_some((from, to, run))
    }

    /// Cuts the lanes of `tile` into windows that are small enough to stage.
    fn for_each_part(
        self,
        tile: &mut Region<'_>,
        visit: &mut dyn FnMut(BlockRef<'_>, BlockMut<'_>, usize),
    ) {
        let (lanes, wanted) = (tile.nest().loops.len(), STAGED_ELEMENTS / tile.nest().size());
        for (piece, nest) in tile.pieces().iter().enumerate() {
            let (dims, run) = self.order(tile, piece);
            let extents: Extents = nest.loops.iter().map(|each| each.extent).collect();
            let mut blocks = Extents::from_elem(1, extents.len());
            nest.grow(&mut blocks, INPUT, wanted.max(1));
            for_each_part(&extents, &blocks, &mut |starts, lengths| {
                let (mut from, mut to) = (tile.piece(piece), tile.output_piece(piece));
                for (dim, (&start, &length)) in (lanes..).zip(starts.iter().zip(lengths)) {
                    (from, to) = (from.narrow(dim, start, length), to.narrow(dim, start, length));
                }
                visit(from.arranged(&dims), to.arranged(&dims), run);
            });
        }
    }
}
