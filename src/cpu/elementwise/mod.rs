//! Runs an elementwise operation over any layouts.
//!
//! Kernels only ever see contiguous runs. A nest is cut into tiles, and in each tile an operand
//! that is not contiguous along the run is staged: moved through scratch memory where it is.

#[forbid(unsafe_code)]
mod blocks;
#[forbid(unsafe_code)]
mod edges;
mod in_order;
pub(super) mod kernel;
#[forbid(unsafe_code)]
mod lookahead;
mod mixed;
mod rows;
#[forbid(unsafe_code)]
mod schedule;
mod stream;
mod teams;
mod unstaged;

use core::ops::Range;

use pulp::Arch;

use self::kernel::Kernel;
use self::lookahead::{Footprint, Lookahead};
use self::rows::Rows;
use self::schedule::Schedule;
use super::cache::{Fetch, StreamFence, exceeds_cache, outgrows_cache, outgrows_share};
use super::mover::{Side, transfer, transfer_ahead};
use super::parallel::Share;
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
    fn holdable(self) -> Option<usize> {
        match self {
            Self::Copy => None,
            Self::Compute(kernel) => kernel.holdable(),
        }
    }

    /// # Safety
    /// As [`kernel::RowKernel::run`].
    #[inline]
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

/// Work that needs no plan. It is too small for threads or streaming, and each operand is
/// consecutive elements: either all rows, or one that stands for all.
#[derive(Clone, Copy)]
pub(super) struct Consecutive {
    sizes: [usize; OPERANDS],
    pitches: [isize; OPERANDS],
    length: usize,
    count: usize,
}

impl Consecutive {
    /// Each operand has `lengths` elements of `sizes` bytes, and repeats to the output's length.
    /// One that does not exist is as long as the output.
    #[inline(always)]
    pub fn new(lengths: [usize; OPERANDS], sizes: [usize; OPERANDS]) -> Option<Self> {
        let (all, length) = (lengths[OUTPUT], lengths.into_iter().fold(usize::MAX, usize::min));
        let count = if length == all { 1 } else { all.checked_div(length)? };
        let pitch =
            |k: usize| if lengths[k] == all { length.wrapping_mul(sizes[k]) as isize } else { 0 };
        (all.saturating_mul(sizes.iter().sum()) < 2 * parallel::TASK_BYTES
            && lengths.iter().all(|&each| each == all || each == length)
            && schedule::are_worth_running(length, count))
        .then(|| Self { sizes, pitches: [pitch(0), pitch(1), pitch(2), pitch(3)], length, count })
    }

    /// # Safety
    /// As [`run`], for operands that begin at `starts`.
    #[inline]
    pub unsafe fn run(self, starts: [*mut u8; OPERANDS], work: Work<'_>) {
        let Self { sizes, pitches, length, count } = self;
        let row = Rows::single(simd::arch(), starts, sizes, length);
        // SAFETY: the caller's promise.
        unsafe { work.run(&Rows { pitches, count, ..row }) }
    }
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
    let can_stream = access == Access::Overwrite && output.memory.is_plain;
    let memories = &memories[..operands.len()];
    let (arch, read) = (simd::arch(), bytes.saturating_sub(output.bytes()));
    let fetch = Fetch::for_reading(read);
    plan.for_each_nest(&mut |mut nest| {
        nest.face_forwards(OUTPUT);
        nest.simplify(OUTPUT);
        // The processor does not foresee stores that jump about, so each line that has left the
        // cache is waited for.
        let may_stream = can_stream
            && outgrows_share(bytes)
            && (outgrows_cache(bytes) || blocks::jumps_about(&nest, memories));
        let is_large = may_stream || exceeds_cache(read);
        // SAFETY: the plan visits each position of the output once.
        unsafe { Job { memories, access, work, may_stream, is_large, fetch, arch }.run_nest(nest) }
    });
}

/// The methods are unsafe as [`run`] is, and their nests must lie within the operands.
struct Job<'a> {
    memories: &'a [Memory],
    access: Access,
    work: Work<'a>,
    may_stream: bool,
    /// Whether the output or the inputs are out of the cache.
    is_large: bool,
    /// How the inputs that are read in full get to the processor.
    fetch: Fetch,
    arch: Arch,
}

impl Job<'_> {
    /// `nest` is ordered as the output is.
    unsafe fn run_nest(&self, nest: Nest) {
        let position_bytes: usize = self.memories.iter().map(|memory| memory.size).sum();
        let bytes = nest.size().saturating_mul(position_bytes);
        if matches!(self.work, Work::Copy) && bytes <= schedule::DIRECT_COPY_BYTES {
            // SAFETY: the caller's promise.
            return unsafe {
                transfer(self.arch, self.side(&nest, OUTPUT), self.side(&nest, INPUT))
            };
        }
        let is_small = bytes < 2 * parallel::TASK_BYTES && !self.may_stream;
        let stands = |k: usize| nest.loops[0].strides[k] == 0 && !self.memories[k].is_swizzled();
        let held = self.work.holdable().filter(|&input| stands(input));
        if is_small && schedule::needs_no_staging(&nest, self.memories, held) {
            // SAFETY: the caller's promise, and every operand is contiguous along the first loop.
            return unsafe { self.compute(self.no_rows(held), self.memories, &nest, 1) };
        }
        // SAFETY: the caller's promise.
        if matches!(self.work, Work::Copy) && unsafe { self.copy_unstaged(&nest, bytes) } {
            return;
        }
        let (blocks, schedule) = Schedule::new(&nest, self, held);
        let tiles = Tiles::new(&nest, blocks)
            .shortening_first(schedule.skew)
            .following(schedule.leader, schedule.panel);
        // SAFETY: tiles are disjoint parts of the nest, so tasks write distinct elements.
        let task = |range| unsafe { self.run_tiles(&schedule, &tiles, range) };
        parallel::for_each_range(tiles.count(), bytes, &task);
    }

    /// Contiguous rows of this job's elements, which have no place or length yet.
    fn no_rows(&self, held: Option<usize>) -> Rows<'static> {
        let size =
            |k: usize| self.memories.get(k).filter(|_| held != Some(k)).map(|each| each.size);
        let sizes = core::array::from_fn(|k| size(k).unwrap_or(0));
        Rows::single(self.arch, [core::ptr::null_mut(); OPERANDS], sizes, 0)
    }

    fn side<'a>(&'a self, nest: &'a Nest, operand: usize) -> Side<'a> {
        Side { memory: &self.memories[operand], nest, operand }
    }

    unsafe fn run_tiles(&self, schedule: &Schedule, tiles: &Tiles<'_>, range: Range<usize>) {
        let _fence = schedule.streams.then(|| StreamFence);
        let mut scratch = Scratch::new();
        let near = schedule.place(self.memories, &mut scratch);
        let (mut previous, mut footprint) = (Nest::default(), Footprint::default());
        let rows = Rows {
            chunk: schedule.chunk,
            streams: schedule.streams,
            steps: schedule.steps,
            fetches: schedule.fetches,
            ..self.no_rows(schedule.held)
        };
        let leader = schedule.leader;
        let mut tiles = range.filter_map(|index| schedule.tile(tiles, index)).peekable();
        while let Some((tile, writes_edges)) = tiles.next() {
            let next = tiles.peek().map(|(next, _)| next).filter(|_| self.is_large);
            let local = schedule.localize(&tile);
            let same_extents = tile.loops == previous.loops;
            for operand in (0..self.memories.len()).filter(|&operand| schedule.is_staged(operand)) {
                let is_there = same_extents && tile.start[operand] == previous.start[operand];
                if !is_there && (operand != OUTPUT || self.access == Access::Update) {
                    let nest = &schedule.staged_part(&local, operand);
                    let stage = Side { memory: &near[operand], nest, operand };
                    let start = tile.start[operand];
                    let ahead = next.map_or(0, |next| next.start[operand].wrapping_sub(start));
                    // SAFETY: the schedule made room for a whole tile of this operand.
                    unsafe { transfer_ahead(self.arch, stage, self.side(&tile, operand), ahead) }
                }
            }
            let lookahead = match next {
                Some(next) if schedule.looks_ahead => {
                    let bursts = tile.size() * self.memories[OUTPUT].size / stream::BURST;
                    footprint.lookahead(next, (leader, &self.memories[leader]), bursts)
                }
                _ => Lookahead::NONE,
            };
            let rows = Rows { writes_edges, lookahead, ..rows };
            // SAFETY: `local` finds each operand of the tile in `near`, and the inputs are there.
            unsafe { self.compute(rows, &near, &local, schedule.run_loops) }
            if schedule.is_staged(OUTPUT) {
                let stage = Side { memory: &near[OUTPUT], nest: &local, operand: OUTPUT };
                // SAFETY: the kernel has just written the whole staged tile.
                unsafe { transfer(self.arch, self.side(&tile, OUTPUT), stage) }
            }
            previous = tile;
        }
    }

    /// Runs the kernel on a tile whose operands are all contiguous along its first `run_loops`.
    /// Only the places and the extents of `rows` remain to be set.
    unsafe fn compute(&self, mut rows: Rows, memories: &[Memory], tile: &Nest, run_loops: usize) {
        let (run, rest) = tile.loops.split_at(run_loops);
        // Through the cache a kernel takes a chunk of every row in turn, which would jump about.
        let is_row_by_row = !rows.streams && size(run) > rows.chunk;
        let (across, outer) =
            rest.split_first().filter(|_| !is_row_by_row).unwrap_or((&Loop::ONCE, rest));
        (rows.length, rows.count) = (size(run), across.extent);
        for (operand, memory) in memories.iter().enumerate() {
            rows.pitches[operand] = across.strides[operand] * memory.size as isize;
        }
        let (lookahead, mut share) = (rows.lookahead, Share { index: 0, parts: size(outer) });
        walk(outer, tile.start, &mut |at| {
            rows.lookahead = lookahead.share(share);
            share.index += 1;
            for (operand, memory) in memories.iter().enumerate() {
                rows.starts[operand] = memory.address(at[operand]);
            }
            // SAFETY: the rows are elements of the tile, and `run_tiles` holds the fence.
            unsafe {
                match rows.split() {
                    Some(parts) => parts.iter().for_each(|part| self.work.run(part)),
                    None => self.work.run(&rows),
                }
            }
        });
    }
}
