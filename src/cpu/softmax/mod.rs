//! Runs softmax over any layouts, in three passes: the peak, the exponentials and their sum, the scaling.

mod kernel;
mod rows;

use pulp::Arch;
use smallvec::SmallVec;

use self::kernel::{Lane, Passes};
use super::cache::Fetch;
use super::plan::{Blocks, INPUT, Loop, Nest, OPERANDS, OUTPUT, Operand, Plan, Tiles, walk};
use super::port::{Area, Port, Widening};
use super::reduce::strategy::{LANES, SHORT_LOOP, STAGED_ELEMENTS};
use super::{parallel, simd};
use crate::tensor::Number;

/// The most elements whose exponentials wait in scratch memory. Longer lanes compute them twice.
const MOST_STAGED: usize = 64 << 10;
/// About how many elements a tile has if its rows need no staging. The passes of its first and last
/// rows overlap with no others.
const UNSTAGED_ELEMENTS: usize = 64 << 10;

/// Normalises `input` along `axis` into `output`.
///
/// # Safety
/// Both have one shape, which has `axis`, and hold floats of type `T`. The input's elements are
/// readable. The output's are distinct, writable and no part of the input.
pub(super) unsafe fn run<T: Number>(output: &Operand, input: &Operand, axis: usize) {
    // SAFETY: the caller's promise, and widening gives the working type.
    unsafe { run_erased(output, input, axis, Widening::of::<T>(), &Passes::of::<T::Working>()) }
}

unsafe fn run_erased(
    output: &Operand,
    input: &Operand,
    axis: usize,
    widening: Option<Widening>,
    passes: &Passes,
) {
    let (mut kept, mut along) = (Plan::default(), Plan::default());
    for (mode, &extent) in input.shape.iter().enumerate() {
        let mut axes = [[].as_slice(); OPERANDS];
        (axes[OUTPUT], axes[INPUT]) = (output.axes(mode), input.axes(mode));
        if mode == axis { &mut along } else { &mut kept }.add_mode(extent, axes);
    }
    let (mut pieces, mut first) = (0, None);
    along.for_each_nest(&mut |mut piece| {
        pieces += 1;
        piece.simplify(INPUT);
        first.get_or_insert(piece);
    });
    let Some(first) = &first else { return };
    let (length, arch) = (input.shape[axis], simd::arch());
    let job = Job { output, input, along, first, pieces, length, widening, passes, arch };
    // SAFETY: the plan visits each lane once.
    kept.for_each_nest(&mut |lanes| unsafe { job.run_nest(lanes) });
}

/// A lane is the elements that sum to one. The methods are unsafe as [`run`] is.
struct Job<'a> {
    output: &'a Operand,
    input: &'a Operand,
    /// The positions within a lane: how many pieces they form, and the first of those.
    along: Plan<'a>,
    pieces: usize,
    first: &'a Nest,
    length: usize,
    widening: Option<Widening>,
    passes: &'a Passes,
    arch: Arch,
}

impl Job<'_> {
    unsafe fn run_nest(&self, mut lanes: Nest) {
        lanes.simplify(INPUT);
        let is_fastest = self.first.loops[0].distance(INPUT) <= lanes.loops[0].distance(INPUT);
        let in_rows =
            self.length >= rows::SHORTEST && (is_fastest || lanes.size() < SHORT_LOOP / 2);
        let is_unstaged = in_rows
            && self.pieces == 1
            && self.ports().iter().all(|port| port.is_direct(&self.first.loops));
        let elements = if is_unstaged { UNSTAGED_ELEMENTS } else { STAGED_ELEMENTS };
        let together = (elements / self.length).max(1);
        let tiles = if in_rows {
            let mut blocks = Blocks::from_elem(1, lanes.loops.len());
            blocks[0] = together.min(lanes.loops[0].extent);
            Tiles::new(&lanes, blocks)
        } else {
            lanes.tiles(INPUT, if self.length < SHORT_LOOP { together.min(LANES) } else { LANES })
        };
        let bytes = (lanes.size() * self.length).saturating_mul(2 * self.input.memory.size);
        parallel::for_each_range(tiles.count(), bytes, &|range| {
            let [input, output] = &mut self.ports();
            input.set_fetch(Fetch::for_reading(self.input.bytes()));
            for tile in range.map(|index| tiles.get(index)) {
                // SAFETY: no other task has these lanes.
                unsafe { self.run_tile(input, output, &tile, in_rows) }
            }
        });
    }

    #[inline(always)]
    fn ports(&self) -> [Port<'_>; 2] {
        let port = |operand, place| Port::new(self.arch, operand, place, self.widening);
        [port(&self.input.memory, INPUT), port(&self.output.memory, OUTPUT)]
    }

    /// A panel has a lane in each row if `in_rows`, else in each column.
    unsafe fn run_tile(
        &self,
        input: &mut Port<'_>,
        output: &mut Port<'_>,
        tile: &Nest,
        in_rows: bool,
    ) {
        let (Passes { peak, exponentials, scale, whole_rows }, arch) = (*self.passes, self.arch);
        let new_lanes = || SmallVec::<[Lane; 16]>::from_elem(Lane::EMPTY, tile.size());
        let whole = area(tile, self.first, in_rows);
        let is_direct = input.is_direct(whole.columns) && output.is_direct(whole.columns);
        let is_one_area = self.pieces == 1 && (in_rows || self.first.loops.len() == 1);
        // SAFETY: an area lies in the tile's lanes, and its two panels have equal extents and the
        // working type. `exponentials` fills the output's panel.
        unsafe {
            if is_one_area && (is_direct || tile.size() * self.length <= MOST_STAGED) {
                let (from, to) = (input.read(whole), output.room(whole));
                if in_rows {
                    whole_rows(arch, to, from);
                } else {
                    let mut lanes = new_lanes();
                    peak(arch, false, &mut lanes, from);
                    exponentials(arch, false, &mut lanes, to, from);
                    scale(arch, false, &lanes, to);
                }
                return output.write(whole);
            }
            let mut lanes = new_lanes();
            self.for_each_area(tile, in_rows, &mut |part| {
                peak(arch, in_rows, &mut lanes, input.read(part));
            });
            self.for_each_area(tile, in_rows, &mut |part| {
                exponentials(arch, in_rows, &mut lanes, output.room(part), input.read(part));
            });
            let mut recount = lanes.clone();
            self.for_each_area(tile, in_rows, &mut |part| {
                let to = output.room(part);
                exponentials(arch, in_rows, &mut recount, to, input.read(part));
                scale(arch, in_rows, &lanes, to);
                output.write(part);
            });
        }
    }

    /// Cuts the lanes of `tile` into areas that are small enough to stage.
    fn for_each_area(&self, tile: &Nest, in_rows: bool, visit: &mut dyn FnMut(Area<'_>)) {
        self.along.for_each_nest(&mut |mut piece| {
            piece.simplify(INPUT);
            let parts = piece.tiles(INPUT, (STAGED_ELEMENTS / tile.size()).max(1));
            for part in (0..parts.count()).map(|index| parts.get(index)) {
                let area = area(tile, &part, in_rows);
                let left_over = if in_rows { &[] } else { &part.loops[1..] };
                walk(left_over, area.start, &mut |start| visit(Area { start, ..area }));
            }
        });
    }
}

/// The positions `along` in each of `lanes`. Of the nest that gives the rows, one loop counts.
fn area<'a>(lanes: &'a Nest, along: &'a Nest, in_rows: bool) -> Area<'a> {
    let start = Loop { extent: 1, strides: along.start }.advance(lanes.start, 1);
    let (columns, rows) = if in_rows { (along, lanes) } else { (lanes, along) };
    Area { start, columns: &columns.loops, rows: rows.loops[0] }
}
