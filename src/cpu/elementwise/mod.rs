//! Runs an elementwise operation over any layouts.
//!
//! Kernels only ever see contiguous runs. A nest is cut into tiles, and in each tile an operand
//! that is not contiguous along the run is staged: moved through scratch memory where it is.

pub(super) mod kernel;
mod schedule;

use core::ops::Range;

use pulp::Arch;

use self::kernel::{Kernel, Rows};
use self::schedule::Schedule;
use super::cache::{StreamFence, outgrows_cache};
use super::mover::{Side, transfer, transfer_ahead};
use super::plan::{INPUT, Loop, Memory, Nest, OPERANDS, OUTPUT, Operand, Plan, Tiles, size, walk};
use super::scratch::Scratch;
use super::{parallel, simd};

/// What an operation does with the old contents of its output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// It reads them.
    Update,
    /// It ignores them.
    Overwrite,
    /// There are none: the memory was just allocated, so the system has put it in the cache.
    Initialize,
}

/// What becomes of the inputs.
#[derive(Clone, Copy)]
pub(super) enum Work<'a> {
    /// The only input is copied unchanged.
    Copy,
    Compute(Kernel<'a>),
}

impl Work<'_> {
    /// # Safety
    /// As [`kernel::RowKernel::run`].
    unsafe fn run(self, rows: &Rows) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Copy => kernel::copy(rows),
                Self::Compute(kernel) => kernel.run(rows),
            }
        }
    }
}

/// Whether `length` positions, with elements of these sizes, are too few for threads or streaming.
#[inline]
pub(super) fn is_small(length: usize, sizes: [usize; OPERANDS]) -> bool {
    length.saturating_mul(sizes.iter().sum()) < 2 * parallel::TASK_BYTES
}

/// As [`run`], with no plan, for operands that are each `length` consecutive elements.
pub(super) unsafe fn run_contiguous(
    starts: [*mut u8; OPERANDS],
    sizes: [usize; OPERANDS],
    length: usize,
    work: Work<'_>,
) {
    let rows = Rows {
        arch: simd::arch(),
        starts,
        steps: sizes,
        pitches: [0; OPERANDS],
        lone_input: None,
        length,
        count: 1,
        chunk: usize::MAX,
        streams: false,
    };
    // SAFETY: the caller's promise.
    unsafe { work.run(&rows) }
}

/// Applies `work` at every position of `operands[OUTPUT]`.
///
/// # Safety
/// 1. Every input broadcasts to the output's shape, and all its elements are readable.
/// 2. The output's elements are distinct, writable, no part of an input, and initialised if
///    `access` is `Update`.
/// 3. The element types are `Copy + Send + Sync`, and are those that `work` expects.
pub(super) unsafe fn run(operands: &[&Operand], access: Access, work: Work<'_>) {
    let output = operands[OUTPUT];
    let mut plan = Plan::default();
    for (from_end, &extent) in output.shape.iter().rev().enumerate() {
        let mut mode = [[].as_slice(); OPERANDS];
        for (axes, operand) in mode.iter_mut().zip(operands) {
            *axes = operand.broadcast_axes(from_end);
        }
        plan.add_mode(extent, mode);
    }
    let mut memories = [Memory::NONE; OPERANDS];
    let mut bytes: usize = 0;
    for (memory, operand) in memories.iter_mut().zip(operands) {
        *memory = operand.memory;
        bytes = bytes.saturating_add(operand.bytes());
    }
    let may_stream = access == Access::Overwrite && output.memory.is_plain && outgrows_cache(bytes);
    let memories = &memories[..operands.len()];
    let job = Job { memories, access, work, may_stream, arch: simd::arch() };
    // SAFETY: the plan visits each position of the output once.
    plan.for_each_nest(&mut |nest| unsafe { job.run_nest(nest) });
}

/// The methods are unsafe as [`run`] is, and their nests must lie within the operands.
struct Job<'a> {
    memories: &'a [Memory],
    access: Access,
    work: Work<'a>,
    may_stream: bool,
    arch: Arch,
}

impl Job<'_> {
    unsafe fn run_nest(&self, mut nest: Nest) {
        nest.face_forwards(OUTPUT);
        nest.simplify(OUTPUT);
        let position_bytes: usize = self.memories.iter().map(|memory| memory.size).sum();
        let bytes = nest.size().saturating_mul(position_bytes);
        if matches!(self.work, Work::Copy) && bytes <= schedule::DIRECT_COPY_BYTES {
            // SAFETY: the caller's promise.
            return unsafe {
                transfer(self.arch, self.side(&nest, OUTPUT), self.side(&nest, INPUT))
            };
        }
        let (blocks, schedule) = Schedule::new(&nest, self.memories, self.may_stream);
        let tiles =
            Tiles::new(&nest, blocks).shortening_first(schedule.skew).following(schedule.leader);
        // SAFETY: tiles are disjoint parts of the nest, so tasks write distinct elements.
        let task = |range| unsafe { self.run_tiles(&schedule, &tiles, range) };
        parallel::for_each_range(tiles.count(), bytes, &task);
    }

    fn side<'a>(&'a self, nest: &'a Nest, operand: usize) -> Side<'a> {
        Side { memory: &self.memories[operand], nest, operand }
    }

    unsafe fn run_tiles(&self, schedule: &Schedule, tiles: &Tiles<'_>, range: Range<usize>) {
        let _fence = schedule.streams.then(|| StreamFence);
        let mut scratch = Scratch::new();
        let near = schedule.place(self.memories, &mut scratch);
        let mut previous = Nest::default();
        let mut upcoming = range.map(|index| tiles.get(index)).peekable();
        while let Some(tile) = upcoming.next() {
            let next =
                upcoming.peek().filter(|_| self.may_stream).map_or(tile.start, |next| next.start);
            let local = schedule.localize(&tile);
            let same_extents = tile.loops == previous.loops;
            for operand in (0..self.memories.len()).filter(|&operand| schedule.is_staged(operand)) {
                let is_there = same_extents && tile.start[operand] == previous.start[operand];
                if !is_there && (operand != OUTPUT || self.access == Access::Update) {
                    let nest = &schedule.staged_part(&local, operand);
                    let stage = Side { memory: &near[operand], nest, operand };
                    let ahead = next[operand].wrapping_sub(tile.start[operand]);
                    // SAFETY: the schedule made room for a whole tile of this operand.
                    unsafe { transfer_ahead(self.arch, stage, self.side(&tile, operand), ahead) }
                }
            }
            // SAFETY: `local` finds each operand of the tile in `near`, and the inputs are there.
            unsafe { self.compute(schedule, &near, &local) }
            if schedule.is_staged(OUTPUT) {
                let stage = Side { memory: &near[OUTPUT], nest: &local, operand: OUTPUT };
                // SAFETY: the kernel has just written the whole staged tile.
                unsafe { transfer(self.arch, self.side(&tile, OUTPUT), stage) }
            }
            previous = tile;
        }
    }

    /// Runs the kernel on a tile whose operands are all contiguous along the run.
    unsafe fn compute(&self, schedule: &Schedule, memories: &[Memory; OPERANDS], tile: &Nest) {
        let (run, rest) = tile.loops.split_at(schedule.run_loops);
        let (across, outer) = rest.split_first().unwrap_or((&Loop::ONCE, &[]));
        let mut rows = Rows {
            arch: self.arch,
            starts: [core::ptr::null_mut(); OPERANDS],
            steps: schedule.steps,
            pitches: core::array::from_fn(|k| across.strides[k] * memories[k].size as isize),
            lone_input: schedule.lone_input,
            length: size(run),
            count: across.extent,
            chunk: schedule.chunk,
            streams: schedule.streams,
        };
        walk(outer, tile.start, &mut |at| {
            rows.starts = core::array::from_fn(|operand| memories[operand].address(at[operand]));
            // SAFETY: the rows are elements of the tile, and `run_tiles` holds the fence.
            unsafe { self.work.run(&rows) }
        });
    }
}
