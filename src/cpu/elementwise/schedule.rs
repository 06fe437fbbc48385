//! Decides how a nest is tiled, and which operands pass through scratch memory.

use super::stream::BURST;
use crate::cpu::cache::Fetch;
use crate::cpu::plan::{
    Blocks, INPUT, Loop, Loops, Memory, Nest, OPERANDS, OUTPUT, is_dense, size,
};
use crate::cpu::scratch::{LINE, Scratch, padded_pitch};

/// A copy that touches no more than this stays in the nearest caches, in whatever order it goes.
pub const DIRECT_COPY_BYTES: usize = 32 << 10;

/// How many neighbouring bytes a tile should hold, in its shorter and its longer direction. The
/// first pair that makes no tile too large is taken.
const RUN_BYTES: [(usize, usize); 10] = [
    (2048, 2048),
    (1024, 2048),
    (512, 2048),
    (1024, 1024),
    (512, 1024),
    (256, 1024),
    (256, 512),
    (128, 256),
    (64, 64),
    (0, 0),
];
/// The neighbouring bytes of the output, and of the input, in a tile that is streamed with no staging.
const STREAMED_TILE_BYTES: (usize, usize) = (8192, 1024);
/// Bounds on the bytes of a tile's widest operand: enough to be worth planning, yet within L2.
const LEAST_TILE_BYTES: usize = 8 << 10;
const MOST_TILE_BYTES: usize = 160 << 10;
/// A tile that nothing is staged for is only a unit of work for a thread.
const UNSTAGED_TILE_BYTES: usize = 256 << 10;
/// A shorter run is worth lengthening even if that means staging another operand.
const SHORT_RUN: usize = 32;
/// So few rows are over, however short they are, before they could be joined.
const FEW_ROWS: usize = 64;
/// A shorter run is worth lengthening by repeating a broadcast operand.
const LONG_RUN_BYTES: usize = 2048;
/// About how much of one row is streamed, or computed from a repeated chunk, at a time.
const CHUNK_BYTES: usize = 512;
/// How long a chunk may get for the sake of being whole lines, without which nothing is streamed.
const LONGEST_STREAMED_CHUNK: usize = 32 << 10;
/// How many rows, each of one repeated chunk, are staged at a time.
const REPEATED_ROWS: usize = 32;
/// In a shorter run, too large a share of the cache lines is only partly written.
const STREAMED_RUN_BYTES: usize = 256;

pub struct Schedule {
    /// How many of a tile's fastest loops make up the kernel's run.
    pub run_loops: usize,
    /// The bytes from one element of the run to the next: 0 if every chunk of it is the same.
    pub steps: [usize; OPERANDS],
    /// The most elements that a kernel may take at once.
    pub chunk: usize,
    pub streams: bool,
    /// The operand whose memory order the tiles follow. Reads suffer most from jumping about.
    pub leader: usize,
    /// How much to shorten the first tile of each row by, so that the others start with a cache line.
    pub skew: usize,
    /// Where no skew suits all rows: how far a tile reaches into the next, so that it can stream the
    /// line that they share.
    pub overlap: usize,
    /// Which operands are inputs that the kernel reads straight from memory, and only once.
    pub is_far: [bool; OPERANDS],
    /// How much of a repeating run is staged: a chunk and a line, in whole periods.
    repeated: usize,
    /// The loops of a whole tile. A staged operand has its strides in scratch memory.
    local: Loops,
    /// The elements of scratch memory that each operand needs: 0 unless it is staged.
    room: [usize; OPERANDS],
}

impl Schedule {
    /// The tile's extents and the schedule for a nest that is ordered as its output is.
    pub fn new(nest: &Nest, memories: &[Memory], may_stream: bool, fetch: Fetch) -> (Blocks, Self) {
        let widest = memories.iter().fold(1, |widest, memory| memory.size.max(widest));
        let mut blocks = choose_blocks(nest, memories, widest, fetch);
        let whole = |blocks: &[usize]| -> Loops {
            nest.loops.iter().zip(blocks).map(|(each, &block)| each.with_extent(block)).collect()
        };
        let mut local = whole(&blocks);
        let run_loops = count_run_loops(nest, &local, widest);
        let is_direct = |operand: usize| {
            let memory = &memories[operand];
            memory.size == 0 || (!memory.is_swizzled() && is_dense(&local[..run_loops], operand))
        };
        let direct: [bool; OPERANDS] =
            core::array::from_fn(|k| k >= memories.len() || is_direct(k));
        let last = run_loops - 1;
        let repeats = |k: usize| k != OUTPUT && nest.loops[last].strides[k] == 0;
        if blocks[last] > 1 && (0..OPERANDS).all(|k| direct[k] || repeats(k)) {
            // Nothing ties the run to the size of the cache.
            nest.grow(&mut blocks, OUTPUT, UNSTAGED_TILE_BYTES / widest);
            if direct.contains(&false) {
                blocks[run_loops..]
                    .iter_mut()
                    .for_each(|block| *block = (*block).min(REPEATED_ROWS));
            }
            local = whole(&blocks);
        }

        let output_size = memories[OUTPUT].size;
        let run = size(&local[..run_loops]);
        let any_repeats = (0..OPERANDS).any(|k| !direct[k] && repeats(k));
        let period = if any_repeats { size(&local[..last]) } else { 1 };
        let in_units = |unit| chunk(period, output_size, unit, LONGEST_STREAMED_CHUNK);
        let in_lines = (may_stream && direct[OUTPUT] && run * output_size >= STREAMED_RUN_BYTES)
            .then(|| in_units(BURST).or_else(|| in_units(LINE)))
            .flatten();
        let streams = in_lines.is_some();
        let repeating =
            any_repeats.then(|| chunk(period, output_size, LINE, LONG_RUN_BYTES).unwrap_or(period));
        let chunk = in_lines.or(repeating).unwrap_or(usize::MAX);
        let repeated = chunk.saturating_add(LINE / output_size.max(1));
        let repeated = repeated.checked_next_multiple_of(period).unwrap_or(usize::MAX);
        let (steps, room) = ([0; OPERANDS], [0; OPERANDS]);
        let is_whole = |k: usize| nest.loops.iter().all(|each| each.strides[k] != 0);
        let leader = (INPUT..memories.len()).find(|&k| !direct[k] && is_whole(k)).unwrap_or(OUTPUT);
        let is_far = core::array::from_fn(|k| k != OUTPUT && direct[k] && is_whole(k));
        let (skew, overlap) = match streams && run_loops == 1 {
            true => fit_to_lines(nest, blocks[0], &memories[OUTPUT]),
            false => (0, 0),
        };
        // A run that is not cut short for the sake of staging has hardly any such lines.
        let overlap = if leader == OUTPUT { 0 } else { overlap };
        local[0].extent += overlap;
        // Rounded up, so that each staged row starts with a line.
        let run = if overlap > 0 { run + overlap + 1 } else { run };
        let mut schedule = Self {
            run_loops,
            steps,
            chunk,
            repeated,
            streams,
            leader,
            skew,
            overlap,
            is_far,
            local,
            room,
        };
        for (operand, memory) in memories.iter().enumerate() {
            if direct[operand] {
                schedule.steps[operand] = memory.size;
            } else if repeats(operand) {
                schedule.stage(operand, run.min(repeated), memory.size);
            } else {
                schedule.steps[operand] = memory.size;
                schedule.stage(operand, run, memory.size);
            }
        }
        (blocks, schedule)
    }

    /// Lays out a tile of `operand` in scratch memory, in rows of `length` elements.
    fn stage(&mut self, operand: usize, length: usize, element_size: usize) {
        let (run, rest) = self.local.split_at_mut(self.run_loops);
        let mut stride = 1;
        for each in run {
            each.strides[operand] = stride as isize;
            stride *= each.extent;
        }
        stride = padded_pitch(length, element_size);
        for each in rest.iter_mut().filter(|each| each.strides[operand] != 0) {
            each.strides[operand] = stride as isize;
            stride = padded_pitch(stride * each.extent, element_size);
        }
        self.room[operand] = stride;
    }

    pub fn is_staged(&self, operand: usize) -> bool {
        self.room[operand] > 0
    }

    /// Where the kernel finds each operand: in its own memory, or in `scratch`.
    pub fn place(&self, memories: &[Memory], scratch: &mut Scratch) -> [Memory; OPERANDS] {
        let align = memories.iter().fold(LINE, |align, memory| memory.align.max(align));
        let bytes = |k: usize| (self.room[k] * memories[k].size).next_multiple_of(align);
        let mut free = scratch.reserve((0..memories.len()).map(bytes).sum(), align);
        let mut near = [Memory::NONE; OPERANDS];
        for (operand, memory) in memories.iter().enumerate() {
            near[operand] = if self.is_staged(operand) { memory.moved_to(free) } else { *memory };
            free = free.wrapping_add(bytes(operand));
        }
        near
    }

    /// The offsets of `tile` in the memories that [`place`](Self::place) gives.
    pub fn localize(&self, tile: &Nest) -> Nest {
        let start = core::array::from_fn(|k| if self.is_staged(k) { 0 } else { tile.start[k] });
        let mut local = Nest::new(start, &self.local);
        for (each, actual) in local.loops.iter_mut().zip(&tile.loops) {
            each.extent = actual.extent;
        }
        local
    }

    /// What has to be staged of a localized tile: of a repeating run, only the start.
    pub fn staged_part(&self, local: &Nest, operand: usize) -> Nest {
        let mut part = Nest::new(local.start, &local.loops);
        if self.steps[operand] == 0 {
            let (last, period) =
                part.loops[..self.run_loops].split_last_mut().expect("a run has a loop");
            last.extent = last.extent.min(self.repeated / size(period));
        }
        part
    }
}

/// Whether a small nest, ordered as its output is, does best to run its first loop as it is.
pub fn needs_no_staging(nest: &Nest, memories: &[Memory]) -> bool {
    let (run, rest) = nest.loops.split_at(1);
    let is_direct =
        |(operand, memory): (usize, &Memory)| !memory.is_swizzled() && is_dense(run, operand);
    memories.iter().enumerate().all(is_direct) && are_worth_running(size(run), size(rest))
}

/// Whether `count` rows of `length` elements take less time as they are than joined into longer ones.
#[inline]
pub fn are_worth_running(length: usize, count: usize) -> bool {
    length >= 2 * SHORT_RUN || count <= FEW_ROWS
}

/// Extents of a tile for a copy that is streamed with no staging.
pub fn streamed_blocks(nest: &Nest, element_size: usize) -> Blocks {
    let mut blocks = Blocks::from_elem(1, nest.loops.len());
    nest.grow(&mut blocks, OUTPUT, STREAMED_TILE_BYTES.0 / element_size);
    nest.grow(&mut blocks, INPUT, STREAMED_TILE_BYTES.1 / element_size);
    blocks
}

/// A multiple of `period` elements and of `unit` bytes, if there is one within `most_bytes`.
fn chunk(period: usize, element_size: usize, unit: usize, most_bytes: usize) -> Option<usize> {
    let bytes = (period * element_size).max(1);
    let periods = unit >> bytes.trailing_zeros().min(unit.ilog2());
    let repeats = (CHUNK_BYTES / (periods * bytes)).max(1);
    (periods * bytes <= most_bytes).then_some(period * periods * repeats)
}

/// The skew and the overlap with which no cut of the first loop splits a line of the plain output.
fn fit_to_lines(nest: &Nest, block: usize, output: &Memory) -> (usize, usize) {
    let per_line = LINE / output.size;
    let is_whole_lines = |each: &Loop| each.strides[OUTPUT].unsigned_abs().is_multiple_of(per_line);
    if block >= nest.loops[0].extent || !block.is_multiple_of(per_line) {
        (0, 0)
    } else if nest.loops[1..].iter().all(is_whole_lines) {
        (output.address(nest.start[OUTPUT]).addr() % LINE / output.size, 0)
    } else {
        (0, per_line - 1)
    }
}

/// Extents of a tile in which every operand uses the cache lines and pages that it touches.
fn choose_blocks(nest: &Nest, memories: &[Memory], widest: usize, fetch: Fetch) -> Blocks {
    if nest.size().saturating_mul(widest) <= LEAST_TILE_BYTES {
        return nest.loops.iter().map(|each| each.extent).collect();
    }
    // Short runs cost most when they are read from memory, and next when their ends split lines.
    let reads_along_output = (INPUT..memories.len()).any(|input| runs_with_output(nest, input));
    let favouring_input = (fetch == Fetch::Once && !reads_along_output)
        .then(|| largest_blocks(nest, memories, widest, false))
        .filter(|blocks| !splits_lines(nest, blocks, memories[OUTPUT].size));
    let mut blocks =
        favouring_input.unwrap_or_else(|| largest_blocks(nest, memories, widest, true));
    for (place, each) in nest.loops.iter().enumerate() {
        let factor = (LEAST_TILE_BYTES / widest / volume(&blocks)).max(1);
        let factor = if factor > 1 { factor.next_power_of_two() } else { 1 };
        blocks[place] = (blocks[place] * factor).min(each.extent);
    }
    blocks
}

fn volume(blocks: &[usize]) -> usize {
    blocks.iter().fold(1, |all, &one| all.saturating_mul(one))
}

fn runs_with_output(nest: &Nest, operand: usize) -> bool {
    operand == OUTPUT || nest.loops[0].strides[operand].unsigned_abs() == 1
}

/// The first tile from [`RUN_BYTES`] that is not too large.
fn largest_blocks(nest: &Nest, memories: &[Memory], widest: usize, favours_output: bool) -> Blocks {
    let mut blocks = Blocks::new();
    for (short, long) in RUN_BYTES {
        blocks = Blocks::from_elem(1, nest.loops.len());
        for (operand, memory) in memories.iter().enumerate() {
            let bytes =
                if runs_with_output(nest, operand) == favours_output { long } else { short };
            if nest.loops[0].strides[operand] != 0 {
                nest.grow(&mut blocks, operand, bytes / memory.size.max(1));
            }
        }
        if volume(&blocks) <= (MOST_TILE_BYTES / widest).max(1) {
            break;
        }
    }
    blocks
}

/// Whether a tile's runs of output are short, and end in a loop that [`fit_to_lines`] cannot help.
fn splits_lines(nest: &Nest, blocks: &[usize], element_size: usize) -> bool {
    let cut = nest.loops.iter().zip(blocks).position(|(each, &block)| block < each.extent);
    cut.is_some_and(|cut| cut > 0 && volume(&blocks[..=cut]) * element_size < LONG_RUN_BYTES)
}

/// How many loops of `tile` the kernel should see as one run. All but the last are whole.
fn count_run_loops(nest: &Nest, tile: &[Loop], widest: usize) -> usize {
    let joins = |count: usize| {
        let (run, next) = (&tile[..count], &tile[count]);
        let is_cheap = |operand: usize| {
            next.strides[operand] == 0
                || !is_dense(run, operand)
                || is_dense(&tile[..=count], operand)
        };
        let is_whole = tile[count - 1].extent == nest.loops[count - 1].extent;
        let is_short = size(run) < SHORT_RUN;
        let is_long = size(run) * widest >= LONG_RUN_BYTES;
        is_whole && next.extent > 1 && (is_short || (!is_long && (0..OPERANDS).all(is_cheap)))
    };
    (1..tile.len()).find(|&count| !joins(count)).unwrap_or(tile.len())
}
