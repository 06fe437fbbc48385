//! Decides how the tiles of a nest are run, and which operands pass through scratch memory.

use super::Job;
use super::blocks::{
    LONG_RUN_BYTES, PANEL, choose_blocks, lengthen, limit_repeated_rows, narrow_panel,
};
use super::stream::BURST;
use super::teams::TURN;
use crate::cpu::cache::{Fetch, gains_from_lookahead};
use crate::cpu::plan::{
    Blocks, INPUT, Loop, Loops, Memory, Nest, OPERANDS, OUTPUT, Tiles, is_dense, size,
};
use crate::cpu::scratch::{LINE, Scratch, padded_pitch};

/// A copy that touches no more than this stays in the nearest caches, in whatever order it goes.
pub const DIRECT_COPY_BYTES: usize = 32 << 10;

/// A shorter run is worth lengthening even if that means staging another operand.
const SHORT_RUN: usize = 32;
/// So few rows are over, however short they are, before they could be joined.
const FEW_ROWS: usize = 64;
/// About how much of a row is computed from a repeated chunk at a time.
const CHUNK_BYTES: usize = 512;
/// What a streamed chunk is best a multiple of, and how long it may get for the sake of that.
/// Unless it is whole lines, nothing is streamed.
const STREAMED_CHUNKS: [(usize, usize); 3] = [(TURN, 8 << 10), (BURST, 32 << 10), (LINE, 32 << 10)];
/// In a shorter run, too large a share of the cache lines is only partly written.
const STREAMED_RUN_BYTES: usize = 256;

pub struct Schedule {
    /// How many of a tile's fastest loops make up the kernel's run.
    pub run_loops: usize,
    /// The input that stands still along the run, if the kernel can hold it.
    pub held: Option<usize>,
    /// The bytes from one element of the run to the next: 0 if every chunk of it is the same.
    pub steps: [usize; OPERANDS],
    /// The most elements that a kernel may take at once.
    pub chunk: usize,
    pub streams: bool,
    /// The operand whose memory order the tiles follow. Reads suffer most from jumping about.
    pub leader: usize,
    /// Whether the leader's next tile is fetched while one is written: if nothing else is read then.
    pub looks_ahead: bool,
    /// The tiles across a panel.
    pub panel: usize,
    /// How much to shorten the first tile of each row by, so that the others start with a cache line.
    pub skew: usize,
    /// How far a tile may reach into the next: to take over a last one that is less than a line
    /// long, or for an overlap.
    pub reach: usize,
    /// Whether no skew suits all rows, so that each tile streams the line that it shares with the next.
    pub overlaps: bool,
    /// How the kernel fetches each input that it reads straight from memory, and only once.
    pub fetches: [Fetch; OPERANDS],
    /// How much of a repeating run is staged: a chunk and a line, in whole periods.
    repeated: usize,
    /// The loops of a whole tile. A staged operand has its strides in scratch memory.
    local: Loops,
    /// The elements of scratch memory that each operand needs: 0 unless it is staged.
    room: [usize; OPERANDS],
}

impl Schedule {
    /// The tile's extents and the schedule for a nest that is ordered as its output is.
    pub fn new(nest: &Nest, job: &Job<'_>, held: Option<usize>) -> (Blocks, Self) {
        let Job { memories, may_stream, is_large, fetch, .. } = *job;
        let widest = memories.iter().fold(1, |widest, memory| memory.size.max(widest));
        let output_size = memories[OUTPUT].size;
        let mut blocks = choose_blocks(nest, memories, widest, is_large);
        let whole = |blocks: &[usize]| -> Loops {
            nest.loops.iter().zip(blocks).map(|(each, &block)| each.with_extent(block)).collect()
        };
        let mut local = whole(&blocks);
        let run_loops =
            count_run_loops(nest, &local, widest, held, may_stream.then_some(output_size));
        let held = held.filter(|&k| local[..run_loops].iter().all(|each| each.strides[k] == 0));
        let is_direct = |operand: usize| {
            let memory = &memories[operand];
            memory.size == 0 || (!memory.is_swizzled() && is_dense(&local[..run_loops], operand))
        };
        let direct: [bool; OPERANDS] =
            core::array::from_fn(|k| k >= memories.len() || held == Some(k) || is_direct(k));
        let last = run_loops - 1;
        let repeats = |k: usize| k != OUTPUT && nest.loops[last].strides[k] == 0;
        let has_long_tiles = blocks[last] > 1 && (0..OPERANDS).all(|k| direct[k] || repeats(k));
        if has_long_tiles {
            lengthen(nest, &mut blocks, widest, may_stream);
            if direct.contains(&false) {
                limit_repeated_rows(&mut blocks[run_loops..]);
            }
            local = whole(&blocks);
        }

        let run = size(&local[..run_loops]);
        let any_repeats = (0..OPERANDS).any(|k| !direct[k] && repeats(k));
        let period = if any_repeats { size(&local[..last]) } else { 1 };
        let in_units = |(unit, most_bytes)| chunk(period, output_size, unit, most_bytes);
        let in_lines = (may_stream && direct[OUTPUT] && run * output_size >= STREAMED_RUN_BYTES)
            .then(|| STREAMED_CHUNKS.into_iter().find_map(in_units))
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
        let is_far = |k: usize| k != OUTPUT && direct[k] && is_whole(k);
        let fetch = match fetch {
            Fetch::Once if leader != OUTPUT => Fetch::Keep,
            // The tiles are then small, and follow each other in memory.
            Fetch::Keep if leader == OUTPUT && !has_long_tiles => Fetch::Plain,
            _ => fetch,
        };
        let fetches = core::array::from_fn(|k| if is_far(k) { fetch } else { Fetch::Plain });
        let is_crossed = leader != OUTPUT && fetches.contains(&Fetch::Keep);
        let panel = if is_crossed && streams { narrow_panel() } else { PANEL };
        let per_line = LINE / output_size.max(1);
        let is_cut = blocks[0] < nest.loops[0].extent && blocks[0].is_multiple_of(per_line);
        let fits_lines = streams && run_loops == 1 && is_cut;
        let skew = fits_lines.then(|| common_skew(nest, &memories[OUTPUT])).flatten();
        // A run that is not cut short for the sake of staging has hardly any partial lines.
        let reach = if fits_lines && leader != OUTPUT { per_line - 1 } else { 0 };
        let (overlaps, skew) = (reach > 0 && skew.is_none(), skew.unwrap_or(0));
        local[0].extent += reach;
        // Rounded up, so that each staged row starts with a line.
        let run = if reach > 0 { run + per_line } else { run };
        let mut schedule = Self {
            run_loops,
            held,
            steps,
            chunk,
            repeated,
            streams,
            leader,
            looks_ahead: streams && leader != OUTPUT && !is_crossed && gains_from_lookahead(),
            panel,
            skew,
            reach,
            overlaps,
            fetches,
            local,
            room,
        };
        for (operand, memory) in memories.iter().enumerate() {
            if direct[operand] {
                schedule.steps[operand] = if held == Some(operand) { 0 } else { memory.size };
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

    /// Tile number `index` with what it reaches of the next, and whether it writes each of its edges.
    /// `None` if the tile before has reached the end.
    pub fn tile(&self, tiles: &Tiles<'_>, index: usize) -> Option<(Nest, [bool; 2])> {
        let mut tile = tiles.get(index);
        if self.reach == 0 {
            return Some((tile, [true; 2]));
        }
        let (before, after) = tiles.around_first(index);
        if before > 0 && tile.loops[0].extent + after <= self.reach {
            return None;
        }
        let is_last = after <= self.reach;
        if is_last || self.overlaps {
            tile.loops[0].extent += after.min(self.reach);
        }
        Some((tile, [before == 0, is_last]))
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
pub fn needs_no_staging(nest: &Nest, memories: &[Memory], held: Option<usize>) -> bool {
    let (run, rest) = nest.loops.split_at(1);
    let is_direct = |(operand, memory): (usize, &Memory)| {
        held == Some(operand) || (!memory.is_swizzled() && is_dense(run, operand))
    };
    memories.iter().enumerate().all(is_direct) && are_worth_running(size(run), size(rest))
}

/// Whether `count` rows of `length` elements take less time as they are than joined into longer ones.
#[inline]
pub fn are_worth_running(length: usize, count: usize) -> bool {
    length >= 2 * SHORT_RUN || count <= FEW_ROWS
}

/// A multiple of `period` elements and of `unit` bytes, if there is one within `most_bytes`.
fn chunk(period: usize, element_size: usize, unit: usize, most_bytes: usize) -> Option<usize> {
    let bytes = (period * element_size).max(1);
    let periods = unit >> bytes.trailing_zeros().min(unit.ilog2());
    let repeats = (CHUNK_BYTES / (periods * bytes)).max(1);
    (periods * bytes <= most_bytes).then_some(period * periods * repeats)
}

/// How many elements into a line each row of the plain output starts, if that is the same for all.
fn common_skew(nest: &Nest, output: &Memory) -> Option<usize> {
    let per_line = LINE / output.size;
    let is_whole_lines = |each: &Loop| each.strides[OUTPUT].unsigned_abs().is_multiple_of(per_line);
    let skew = output.address(nest.start[OUTPUT]).addr() % LINE / output.size;
    nest.loops[1..].iter().all(is_whole_lines).then_some(skew)
}

/// How many loops of `tile` the kernel should see as one run. All but the last are whole.
/// `streamed_size` is that of the output's elements, if they may be streamed.
fn count_run_loops(
    nest: &Nest,
    tile: &[Loop],
    widest: usize,
    held: Option<usize>,
    streamed_size: Option<usize>,
) -> usize {
    // Joining such rows saves their seams, and lengthens no chunk.
    let is_a_chunk = |length: usize| {
        let (unit, most_bytes) = STREAMED_CHUNKS[0];
        streamed_size
            .is_some_and(|size| length * size <= most_bytes && (length * size).is_multiple_of(unit))
    };
    let joins = |count: usize| {
        let (run, next) = (&tile[..count], &tile[count]);
        let repeats_or_goes_on = |k: usize| next.strides[k] == 0 || is_dense(&tile[..=count], k);
        let is_cheap = |k: usize| repeats_or_goes_on(k) || (!is_dense(run, k) && held != Some(k));
        let is_whole = tile[count - 1].extent == nest.loops[count - 1].extent;
        let is_short = size(run) < SHORT_RUN;
        let is_long = size(run) * widest >= LONG_RUN_BYTES
            && !(is_a_chunk(size(run)) && (0..OPERANDS).all(repeats_or_goes_on));
        is_whole && next.extent > 1 && (is_short || (!is_long && (0..OPERANDS).all(is_cheap)))
    };
    (1..tile.len()).find(|&count| !joins(count)).unwrap_or(tile.len())
}
