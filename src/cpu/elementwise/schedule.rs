//! Chooses the tiles of a region, and which operands pass through a staging buffer.

use crate::compute::copy::rows_in_l1d;
use crate::compute::map::{Kernel, Streamer};
use crate::compute::simd::LINE;
use crate::cpu::plan::{
    Extents, INPUT, Loops, Nest, OPERANDS, OUTPUT, Region, Tiles, is_dense, size,
};
use crate::cpu::processor::Processor;

/// A shorter row is worth lengthening even if that means staging another operand.
const SHORT_ROW: usize = 32;
/// So few rows are over, however short they are, before they could be joined.
const FEW_ROWS: usize = 64;
/// From this length on, a run of memory is read or written at full speed.
const LONG_RUN_BYTES: usize = 2048;
/// A tile whose staged operands lie in the output's order need only repay the cost of starting it.
const SMALL_TILE_BYTES: usize = 56 << 10;
/// A tile that nothing is staged for is only a unit of work for a thread.
const UNSTAGED_TILE_BYTES: usize = 256 << 10;
/// In a shorter row, too large a share of the lines is only partly written.
const STREAMED_ROW_BYTES: usize = 4 * LINE;
/// A transpose into rows so crowded that L1d holds fewer does better by way of a staging buffer.
const LEAST_ROWS_IN_L1D: usize = 16;

/// Whether `count` rows of `length` elements take less time as they are than joined into longer ones.
#[inline]
pub fn are_worth_running(length: usize, count: usize) -> bool {
    length >= 2 * SHORT_ROW || count <= FEW_ROWS
}

pub struct Schedule {
    pub tiles: Tiles,
    /// How many of a tile's fastest loops make up a row.
    pub run: usize,
    pub is_staged: [bool; OPERANDS],
    /// Whether the input's next tile is prefetched while one is streamed. In a plain transpose that gains nothing.
    pub prefetches_tiles: bool,
    /// Whether the output is written past the cache.
    pub streams: bool,
    /// Whether each tile is copied straight from the input to the output, with no rows and no kernel.
    pub copies_tiles: bool,
}

impl Schedule {
    /// `footprint` is the bytes of all the tensors, if the output is of a kind that may be streamed.
    pub fn new(
        processor: &Processor,
        region: &Region<'_>,
        kernel: &dyn Kernel,
        footprint: Option<usize>,
    ) -> Self {
        let (nest, operands) = (region.nest(), OUTPUT..region.operands());
        let size_of = |operand: usize| region.element(operand).size().max(1);
        let widest = operands.clone().map(size_of).fold(1, usize::max);
        let leader = (INPUT..operands.end).find(|&input| crosses(nest, input, size_of(OUTPUT)));
        let mut blocks = match leader {
            Some(_) => crossed_blocks(region, processor.tile_bytes / widest),
            None => {
                let mut blocks = Extents::from_elem(1, nest.loops.len());
                nest.grow(&mut blocks, OUTPUT, SMALL_TILE_BYTES / widest);
                blocks
            }
        };
        let tile: Loops =
            nest.loops.iter().zip(&blocks).map(|(each, &block)| each.with_extent(block)).collect();
        let needs_staging = |operand: usize, run: usize| {
            let may_be_held = operand + 1 == operands.end && kernel.holds_last();
            let is_held = may_be_held && tile[..run].iter().all(|each| each.strides[operand] == 0);
            region.is_swizzled(operand) || !(is_held || is_dense(&tile[..run], operand))
        };
        let joins = |run: usize| {
            let is_free = |operand| needs_staging(operand, run) || !needs_staging(operand, run + 1);
            let is_short = size(&tile[..run]) < SHORT_ROW && size(&nest.loops[run..]) > FEW_ROWS;
            tile[run - 1].extent == nest.loops[run - 1].extent
                && tile[run].extent > 1
                && (is_short || operands.clone().all(is_free))
        };
        let mut run = (1..tile.len()).find(|&run| !joins(run)).unwrap_or(tile.len());
        let mut is_staged: [bool; OPERANDS] =
            core::array::from_fn(|k| k < operands.end && needs_staging(k, run));

        let streams = footprint
            .is_some_and(|bytes| processor.should_stream(bytes, leader.is_some()))
            && !is_staged[OUTPUT]
            && size(&tile[..run]) * size_of(OUTPUT) >= STREAMED_ROW_BYTES;
        let prefetches_tiles = leader.is_some() && kernel.is_copy() && run > 1;
        // A few long rows are transposed a strip at a time, straight into the streamer's buffer.
        let is_strips = tile[0].extent * LINE <= Streamer::MOST_BYTES
            && tile.get(1).is_some_and(|along| along.strides[INPUT] == 1);
        if streams && kernel.is_copy() && run == 2 && is_strips && !region.is_swizzled(INPUT) {
            (run, is_staged) = (1, [false; OPERANDS]);
        }
        let is_crowded = || {
            let across = tile.iter().min_by_key(|each| each.distance(INPUT)).unwrap_or(&tile[0]);
            let room =
                rows_in_l1d(across.strides[OUTPUT].unsigned_abs().wrapping_mul(size_of(OUTPUT)));
            tile[0].strides[INPUT] != 1 && room < across.extent.min(LEAST_ROWS_IN_L1D)
        };
        let copies_tiles = kernel.is_copy() && !streams && (is_staged[OUTPUT] || !is_crowded());
        if leader.is_none() && (copies_tiles || !is_staged.contains(&true)) {
            nest.grow(&mut blocks, OUTPUT, UNSTAGED_TILE_BYTES / widest);
        }
        // Reads suffer most from jumping about, so the tiles follow an input that crosses the output.
        let tiles = Tiles::new(nest, blocks).following(leader.unwrap_or(OUTPUT));
        Self { tiles, run, is_staged, prefetches_tiles, streams, copies_tiles }
    }
}

/// Whether an input lies in another order than the output, and they have only short runs in common.
fn crosses(nest: &Nest, input: usize, output_size: usize) -> bool {
    let is_short =
        |&place: &usize| size(&nest.loops[..place]).saturating_mul(output_size) < LONG_RUN_BYTES;
    (0..nest.loops.len()).take_while(is_short).any(|place| {
        let (each, later) = (nest.loops[place], &nest.loops[place + 1..]);
        each.strides[input] != 0 && later.iter().any(|it| it.distance(input) < each.distance(input))
    })
}

/// A tile of at `most` so many positions, in which every operand has runs as long as can be.
fn crossed_blocks(region: &Region<'_>, most: usize) -> Extents {
    /// The bytes of a run in the output and in the inputs, best first.
    const RUNS: [[usize; 2]; 9] = [
        [4096, 4096],
        [2048, 2048],
        [1024, 2048],
        [1024, 1024],
        [1024, 512],
        [512, 512],
        [512, 256],
        [256, 256],
        [LINE, LINE],
    ];
    let nest = region.nest();
    let ones = Extents::from_elem(1, nest.loops.len());
    let volume = |blocks: &Extents| blocks.iter().fold(1, |all, block| block.saturating_mul(all));
    let with_runs = |runs: [usize; 2]| {
        let mut blocks = ones.clone();
        for operand in OUTPUT..region.operands() {
            let wanted = runs[operand.min(INPUT)] / region.element(operand).size().max(1);
            if operand == OUTPUT || crosses(nest, operand, region.element(OUTPUT).size()) {
                nest.grow(&mut blocks, operand, wanted);
            }
        }
        blocks
    };
    if nest.size() <= most {
        return nest.loops.iter().map(|each| each.extent).collect();
    }
    let mut blocks =
        RUNS.into_iter().map(with_runs).find(|blocks| volume(blocks) <= most).unwrap_or(ones);
    for (place, each) in nest.loops.iter().enumerate() {
        blocks[place] = each.extent.min(blocks[place] * (most / 2 / volume(&blocks)).max(1));
    }
    // Even tiles each take as long as prefetching the next does.
    for (block, each) in blocks.iter_mut().zip(&nest.loops).skip(1) {
        *block =
            each.extent.div_ceil(each.extent.div_ceil(*block)).next_multiple_of(LINE).min(*block);
    }
    blocks
}
