//! Chooses the extents of a tile.

use crate::cpu::cache::{FREE_WAYS, SETS, gains_from_large_tiles, sets_at_pitch};
use crate::cpu::mover::SHORTEST_LOOP;
use crate::cpu::parallel;
use crate::cpu::plan::{Blocks, INPUT, Memory, Nest, OUTPUT, size};
use crate::cpu::scratch::LINE;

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
/// The neighbouring bytes of the output, and of the input, in a tile that is copied with no staging.
const UNSTAGED_RUN_BYTES: usize = 8192;
/// Bounds on the bytes of a tile's widest operand: enough to be worth planning, yet within L2.
const LEAST_TILE_BYTES: usize = 8 << 10;
const MOST_TILE_BYTES: usize = 160 << 10;
const MOST_LARGE_TILE_BYTES: usize = 256 << 10;
/// Out of cache a tile should be larger, as its streams start slowly.
const LEAST_FAR_TILE_BYTES: usize = 64 << 10;
/// A tile that nothing is staged for is only a unit of work for a thread.
const UNSTAGED_TILE_BYTES: usize = 256 << 10;
/// The tiles across a panel.
pub const PANEL: usize = 16;
/// A shorter run is worth lengthening by repeating a broadcast operand.
pub const LONG_RUN_BYTES: usize = 2048;
/// How many rows, each of one repeated chunk, are staged at a time.
const REPEATED_ROWS: usize = 32;

/// The tiles across a panel if an input is read across the leader. The processor reads on past the
/// end of each run, and the tile that needs those lines should come soon.
pub fn narrow_panel() -> usize {
    if gains_from_large_tiles() { 2 } else { 6 }
}

/// Extents of a tile in which every operand uses the cache lines and pages that it touches.
pub fn choose_blocks(nest: &Nest, memories: &[Memory], widest: usize, is_large: bool) -> Blocks {
    if nest.size().saturating_mul(widest) <= LEAST_TILE_BYTES {
        return nest.loops.iter().map(|each| each.extent).collect();
    }
    // Short runs cost most when they are read from memory, and next when their ends split lines.
    let reads_along_output = (INPUT..memories.len()).any(|input| runs_with_output(nest, input));
    let most_bytes = match is_large && reads_along_output && gains_from_large_tiles() {
        true => MOST_LARGE_TILE_BYTES,
        false => MOST_TILE_BYTES,
    };
    let most = (most_bytes / widest).max(1);
    let favouring_input = (is_large && !reads_along_output)
        .then(|| largest_blocks(nest, memories, most, false))
        .filter(|blocks| !splits_lines(nest, blocks, memories[OUTPUT].size));
    let mut blocks = favouring_input.unwrap_or_else(|| largest_blocks(nest, memories, most, true));
    let least_bytes = if is_large { LEAST_FAR_TILE_BYTES } else { LEAST_TILE_BYTES };
    for (place, each) in nest.loops.iter().enumerate() {
        let factor = (least_bytes / widest / volume(&blocks)).max(1);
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

/// Whether an input lies in another order than the output, and they have only short runs in common.
pub fn jumps_about(nest: &Nest, memories: &[Memory]) -> bool {
    let is_overtaken = |place: usize, input: usize| {
        let (each, later) = (nest.loops[place], &nest.loops[place + 1..]);
        each.strides[input] != 0 && later.iter().any(|it| it.distance(input) < each.distance(input))
    };
    let is_short =
        |&place: &usize| size(&nest.loops[..place]) * memories[OUTPUT].size < LONG_RUN_BYTES;
    let mut places = (0..nest.loops.len()).take_while(is_short);
    places.any(|place| (INPUT..memories.len()).any(|input| is_overtaken(place, input)))
}

/// The first tile from [`RUN_BYTES`] that has at `most` so many positions.
fn largest_blocks(nest: &Nest, memories: &[Memory], most: usize, favours_output: bool) -> Blocks {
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
        if volume(&blocks) <= most {
            break;
        }
    }
    blocks
}

/// Whether a tile's runs of output are short, and end in a loop that no skew or overlap can help.
fn splits_lines(nest: &Nest, blocks: &[usize], element_size: usize) -> bool {
    let cut = nest.loops.iter().zip(blocks).position(|(each, &block)| block < each.extent);
    cut.is_some_and(|cut| cut > 0 && volume(&blocks[..=cut]) * element_size < LONG_RUN_BYTES)
}

/// Enlarges a tile that nothing ties to the size of the cache.
pub fn lengthen(nest: &Nest, blocks: &mut [usize], widest: usize, may_stream: bool) {
    // Streams start slowly, so they get all of a task's share.
    let share = if may_stream { nest.size().div_ceil(parallel::most_ranges()) } else { 0 };
    nest.grow(blocks, OUTPUT, share.max(UNSTAGED_TILE_BYTES / widest));
}

/// Shortens the blocks of the loops over rows, until they give at most [`REPEATED_ROWS`].
pub fn limit_repeated_rows(blocks: &mut [usize]) {
    let mut most = REPEATED_ROWS;
    for block in blocks {
        *block = most.min(*block);
        most /= *block;
    }
}

/// Extents of a tile for a copy with no staging.
pub fn unstaged_blocks(nest: &Nest, element_size: usize) -> Blocks {
    let mut blocks = Blocks::from_elem(1, nest.loops.len());
    nest.grow(&mut blocks, OUTPUT, UNSTAGED_RUN_BYTES / element_size);
    nest.grow(&mut blocks, INPUT, UNSTAGED_RUN_BYTES / element_size);
    blocks
}

/// Extents of a tile for a copy with no staging, within the cache. There are none if it does better
/// with scratch memory, which repeats a broadcast input and has padded rows.
pub fn cached_blocks(nest: &Nest, element_size: usize) -> Option<Blocks> {
    if element_size == 0 || nest.loops.iter().any(|each| each.strides[INPUT] == 0) {
        return None;
    }
    let mut blocks = unstaged_blocks(nest, element_size);
    lengthen(nest, &mut blocks, element_size, false);
    if nest.size() * element_size >= parallel::TASK_BYTES {
        cut_for_threads(nest, &mut blocks);
    }
    without_crowding(nest, blocks, element_size)
}

/// Shortens the longest block, so that each thread has tiles of its own.
fn cut_for_threads(nest: &Nest, blocks: &mut [usize]) {
    let parts = volume(blocks).div_ceil(nest.size().div_ceil(parallel::most_ranges()));
    if let Some(longest) = blocks.iter_mut().max() {
        *longest = longest.div_ceil(parts).next_multiple_of(SHORTEST_LOOP).min(*longest);
    }
}

/// `blocks` with no more rows than the first cache has room for. `None` if too many of the output's
/// share a set or two.
fn without_crowding(nest: &Nest, mut blocks: Blocks, element_size: usize) -> Option<Blocks> {
    let loops = &nest.loops;
    // One operand has a line of many rows in use at a time, unless whole lines are moved.
    let (rows, operand) = match (0..loops.len()).min_by_key(|&it| loops[it].distance(INPUT))? {
        0 if loops.len() > 2 && loops[0].extent * element_size < LINE => (1, INPUT),
        0 => return Some(blocks),
        across => (across, OUTPUT),
    };
    let pitch = loops[rows].strides[operand].unsigned_abs() * element_size;
    let sets = sets_at_pitch(pitch);
    // Short blocks of unaligned rows read their edges twice, unless the cache has kept them.
    let loses_edges = !pitch.is_multiple_of(LINE)
        && sets_at_pitch(loops[0].strides[INPUT].unsigned_abs() * element_size) <= 2;
    let is_hopeless = sets == 1 || (sets == 2 && loses_edges);
    if is_hopeless && operand == OUTPUT && blocks[rows] > FREE_WAYS {
        return None;
    }
    if sets < SETS {
        let row_bytes = volume(&blocks) / blocks[rows] * element_size;
        let fewest = (LINE / element_size).max(LEAST_TILE_BYTES.div_ceil(row_bytes));
        blocks[rows] = blocks[rows].min(fewest.max(sets * FREE_WAYS).max(SHORTEST_LOOP));
    }
    Some(blocks)
}

/// Extents of a tile that is transposed in strips: all of the first loop, and part of the second.
pub fn strip_blocks(nest: &Nest, element_size: usize) -> Blocks {
    let (rows, length) = (nest.loops[0].extent, nest.loops[1].extent);
    let share = nest.size().div_ceil(parallel::most_ranges());
    let parts = (rows * length).div_ceil(share.max(parallel::TASK_BYTES / element_size));
    let mut blocks = Blocks::from_elem(1, nest.loops.len());
    blocks[0] = rows;
    blocks[1] = length.div_ceil(parts).next_multiple_of(LINE).min(length);
    blocks
}

#[cfg(all(test, feature = "rayon"))]
mod tests {
    use super::*;
    use crate::cpu::plan::{Loop, Tiles};

    #[test]
    fn a_transpose_within_the_cache_has_tiles_for_every_thread() {
        let loops = [[1, 701, 0, 0], [701, 1, 0, 0]].map(|strides| Loop { extent: 701, strides });
        let nest = Nest::new([0; 4], &loops);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let blocks = pool.install(|| cached_blocks(&nest, 4)).unwrap();
        assert!(Tiles::new(&nest, blocks).count() >= 3);
    }
}
