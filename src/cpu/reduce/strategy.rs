//! Decides how a reduction walks its input. Only layouts decide, never the number of threads.

use smallvec::SmallVec;

use super::INDEX;
use crate::cpu::parallel::{Share, TASK_BYTES};
use crate::cpu::plan::{Axis, Blocks, INPUT, Nest, OPERANDS, OUTPUT, Operand, Plan, Tiles};

/// A shorter loop does not fill the vectors.
pub const SHORT_LOOP: usize = 32;
/// About how many states are updated side by side.
pub const LANES: usize = 1024;
/// About how long a row is made by folding.
pub const FOLDED_ROW_BYTES: usize = 1024;
/// About how many elements are staged at a time.
pub const STAGED_ELEMENTS: usize = 4096;
/// How many are staged at a time, if that keeps short rows whole.
pub const STAGED_WHOLE: usize = 2 * STAGED_ELEMENTS;
/// The most elements that are summed before their total is carried on in higher precision.
pub const LONGEST_RUN: usize = 4096;
/// The number of tasks that a large reduction with few outputs is cut into.
const TASKS: usize = 32;

/// The boxes that together hold the elements of one output.
pub type Pieces = SmallVec<[Nest; 1]>;

/// For each mode of the input, the mode of the output that it becomes, or `None` if it is reduced.
pub type Targets = SmallVec<[Option<usize>; 6]>;

/// The plan over the kept modes, and the pieces of the reduced ones, largest first.
pub fn divide<'a>(
    output: &'a Operand,
    input: &'a Operand,
    targets: &[Option<usize>],
    tracks_index: bool,
) -> (Plan<'a>, Pieces) {
    // The flat index over the reduced modes is one more operand, which no memory backs.
    let mut stride: usize = usize::from(tracks_index);
    let indices: SmallVec<[Axis; 4]> = (0..targets.len())
        .map(|mode| {
            let axis = Axis::straight(mode, input.shape[mode], stride as isize);
            stride =
                stride.wrapping_mul(if targets[mode].is_none() { input.shape[mode] } else { 1 });
            axis
        })
        .collect();
    let (mut kept, mut reduced) = (Plan::default(), Plan::default());
    for (mode, target) in targets.iter().enumerate() {
        let mut axes = [[].as_slice(); OPERANDS];
        axes[INPUT] = input.axes(mode);
        if let Some(target) = *target {
            axes[OUTPUT] = output.axes(target);
            kept.add_mode(input.shape[mode], axes);
        } else {
            let mut axes = axes;
            axes[INDEX] = &indices[mode..=mode];
            reduced.add_mode(input.shape[mode], axes);
        }
    }
    let mut pieces = Pieces::new();
    if output.size() > 0 {
        reduced.for_each_nest(&mut |mut piece| {
            piece.simplify(INPUT);
            pieces.push(piece);
        });
    }
    pieces.sort_by_key(|piece| core::cmp::Reverse(piece.size()));
    (kept, pieces)
}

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
    /// The outputs that are computed together. With `Along`, a tile has one loop.
    pub tiles: Tiles,
    /// The parts that each output's elements are cut into, to be reduced independently.
    pub segments: usize,
}

impl Strategy {
    /// Both nests are ordered as the input is, and an output has `count` elements of `size` bytes.
    pub fn new(
        outputs: &Nest,
        piece: Option<&Nest>,
        count: usize,
        size: usize,
        shortest_run: usize,
    ) -> Self {
        let direction =
            piece.map_or(Direction::Across, |piece| direction(outputs, piece, shortest_run));
        let output_bytes = count.saturating_mul(size).max(1);
        let first_only = |block: usize| {
            let mut blocks = Blocks::from_elem(1, outputs.loops.len());
            blocks[0] = block.min(outputs.loops[0].extent);
            Tiles::new(outputs, blocks)
        };
        let tiles = match direction {
            Direction::Along => first_only((TASK_BYTES / output_bytes).clamp(1, LANES)),
            Direction::Across if outputs.loops[0].extent < SHORT_LOOP => {
                outputs.tiles(INPUT, LANES)
            }
            Direction::Across if are_short_rows(outputs, count) => {
                // An odd number of lines spreads the staged rows over the sets of the cache.
                first_only((((STAGED_WHOLE / count).min(LANES) / 16 - 1) | 1) * 16)
            }
            Direction::Across | Direction::Folded => first_only(LANES),
        };
        let worthwhile = output_bytes.saturating_mul(tiles.volume()) / (2 * TASK_BYTES);
        Self { direction, segments: worthwhile.min(TASKS / tiles.count()).max(1), tiles }
    }
}

/// Whether each output's few elements lie together. They are then staged at once, as one stream.
fn are_short_rows(outputs: &Nest, count: usize) -> bool {
    (2..SHORT_LOOP).contains(&count) && outputs.loops[0].strides[INPUT].unsigned_abs() == count
}

fn direction(outputs: &Nest, piece: &Nest, shortest_run: usize) -> Direction {
    let (kept, reduced) = (outputs.loops[0], piece.loops[0]);
    let reduced_is_fastest = reduced.distance(INPUT) <= kept.distance(INPUT);
    let longest = piece.loops.iter().fold(1, |longest, each| each.extent.max(longest));
    if reduced_is_fastest
        && (reduced.extent >= shortest_run || piece.size() < LANES && outputs.size() < 8)
    {
        Direction::Along
    } else if kept.extent < 4 * SHORT_LOOP && kept.extent * longest >= 2 * LANES {
        Direction::Folded
    } else {
        Direction::Across
    }
}

/// A share of `piece`, unless that is empty.
pub fn segment(piece: &Nest, share: Share) -> Option<Nest> {
    let mut part = Nest::new(piece.start, &piece.loops);
    // Of the loops that are long enough, the slowest keeps each part's elements together.
    let cut = part.loops.iter_mut().max_by_key(|each| each.extent.min(4 * share.parts))?;
    let range = share.of(cut.extent);
    part.start = cut.advance(part.start, range.start);
    cut.extent = range.len();
    (!range.is_empty()).then_some(part)
}
