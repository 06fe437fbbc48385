//! Decides how a reduction walks its input. Only layouts decide, never the number of threads.

use crate::cpu::parallel::TASK_BYTES;
use crate::cpu::plan::{Extents, INPUT, Nest, Tiles};

/// A shorter loop does not fill the vectors.
pub const SHORT_LOOP: usize = 32;
/// About how many states are updated side by side.
pub const LANES: usize = 1024;
/// About how many elements are staged at a time.
pub const STAGED_ELEMENTS: usize = 4096;
/// How many are staged at a time, if that keeps short rows whole.
pub const STAGED_WHOLE: usize = 2 * STAGED_ELEMENTS;
/// The number of tasks that a large reduction with few outputs is cut into.
const TASKS: usize = 32;

/// Which way the vectors lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Along the elements of one output.
    Along,
    /// Across neighbouring outputs.
    Across,
    /// Across outputs too few to fill them, so also across groups of each one's elements.
    Folded,
}

pub struct Strategy {
    pub direction: Direction,
    /// The lanes that are computed together. With `Along`, a tile has one loop.
    pub tiles: Tiles,
    /// The parts that each output's elements are cut into, to be reduced independently.
    pub segments: usize,
}

impl Strategy {
    /// Both nests are ordered as the input is, and an output has `count` elements of `size` bytes.
    pub fn new(outputs: &Nest, piece: Option<&Nest>, count: usize, size: usize) -> Self {
        let direction = piece.map_or(Direction::Across, |piece| direction(outputs, piece));
        let output_bytes = count.saturating_mul(size).max(1);
        let tiles = match direction {
            Direction::Along => {
                // A tile sweeps the planner out of L2, so large work takes larger ones.
                let bytes = output_bytes.saturating_mul(outputs.size()) / (TASKS / 2);
                let lanes = bytes.clamp(TASK_BYTES, 2 * TASK_BYTES) / output_bytes;
                outputs.tiles_along_first(lanes.clamp(1, LANES))
            }
            Direction::Across if outputs.loops[0].extent < SHORT_LOOP => {
                outputs.tiles(INPUT, LANES)
            }
            Direction::Across if are_short_rows(outputs, count) => {
                // An odd number of lines spreads the staged rows over the sets of the cache.
                outputs.tiles_along_first((((STAGED_WHOLE / count).min(LANES) / 16 - 1) | 1) * 16)
            }
            Direction::Across | Direction::Folded => outputs.tiles_along_first(LANES),
        };
        let worthwhile = output_bytes.saturating_mul(tiles.volume()) / (2 * TASK_BYTES);
        Self { direction, segments: worthwhile.min(TASKS / tiles.count()).max(1), tiles }
    }
}

/// Whether each output's few elements lie together. They are then staged at once, as one stream.
fn are_short_rows(outputs: &Nest, count: usize) -> bool {
    (2..SHORT_LOOP).contains(&count) && outputs.loops[0].strides[INPUT].unsigned_abs() == count
}

fn direction(outputs: &Nest, piece: &Nest) -> Direction {
    let (kept, reduced) = (outputs.loops[0], piece.loops[0]);
    let reduced_is_fastest = reduced.distance(INPUT) <= kept.distance(INPUT);
    let longest = piece.loops.iter().fold(1, |longest, each| each.extent.max(longest));
    if reduced_is_fastest
        && (reduced.extent >= SHORT_LOOP || piece.size() < LANES && outputs.size() < 8)
    {
        Direction::Along
    } else if kept.extent < 4 * SHORT_LOOP && kept.extent * longest >= 2 * LANES {
        Direction::Folded
    } else {
        Direction::Across
    }
}

/// Cuts a box into parts of at most `blocks`, and visits the start and the extent of each along every dimension.
pub fn for_each_part(
    extents: &[usize],
    blocks: &[usize],
    visit: &mut dyn FnMut(&[usize], &[usize]),
) {
    let mut starts = Extents::from_elem(0, extents.len());
    loop {
        let extent = |dim: usize| blocks[dim].min(extents[dim] - starts[dim]);
        visit(&starts, &(0..extents.len()).map(extent).collect::<Extents>());
        let Some(dim) = (0..extents.len()).find(|&dim| blocks[dim] < extents[dim] - starts[dim])
        else {
            return;
        };
        starts[..dim].fill(0);
        starts[dim] += blocks[dim];
    }
}
