//! Lines up the tensors of an operation, and lends them box by box. [`Block`]'s invariants rest on this file.

use core::cmp::Reverse;
use core::marker::PhantomData;

use smallvec::SmallVec;

use super::block::{Block, BlockMut, BlockRef, Memory, Output};
use super::nest::{Nest, OPERANDS, Tiles};
use super::refine::Plan;
use super::{INDEX, INPUT, OUTPUT};
use crate::compute::mat::ElementInfo;
use crate::cpu::parallel;
use crate::erased::{Axes, Axis, Erased, ErasedMut, Leaf, size};

/// A box of positions in all the tensors of an operation. The output is borrowed mutably there, and nowhere else.
///
/// In a reduction each position is a lane, with further elements at the positions of all the pieces.
pub struct Region<'a> {
    memories: &'a [Memory],
    /// Whether each position of an operand has the pieces, or else is one element.
    has_pieces: [bool; OPERANDS],
    nest: Nest,
    pieces: &'a [Nest],
    borrow: PhantomData<&'a mut [u8]>,
}

/// The axes of a mode, or none if its size is 1 and so it broadcasts.
fn moving_axes(tensor: &Axes, mode: usize) -> &[Axis] {
    let axes = &tensor.axes[tensor.of_mode(mode)];
    if size(axes) == 1 { &[] } else { axes }
}

/// Visits regions that have each element of `output` once, ordered as it lies in memory.
///
/// # Panics
/// If an input does not broadcast to the output's shape.
pub fn for_each_region(
    output: Output<'_>,
    inputs: &[&Erased<'_>],
    visit: &mut dyn FnMut(Region<'_>),
) {
    let (mut plan, rank) = (Plan::default(), output.axes.rank());
    assert!(inputs.len() < OPERANDS && inputs.iter().all(|input| input.axes().rank() <= rank));
    for mode in (0..rank).rev() {
        let mut axes = [[].as_slice(); OPERANDS];
        axes[OUTPUT] = moving_axes(output.axes, mode);
        for (axes, input) in axes[INPUT..].iter_mut().zip(inputs) {
            let own = (mode + input.axes().rank()).checked_sub(rank);
            *axes = own.map_or(&[], |own| moving_axes(input.axes(), own));
        }
        plan.add_mode(size(axes[OUTPUT]), axes);
    }
    let mut memories = [output.memory; OPERANDS];
    for (memory, input) in memories[INPUT..].iter_mut().zip(inputs) {
        *memory = Memory::of(input);
    }
    let (memories, has_pieces) = (&memories[..=inputs.len()], [false; OPERANDS]);
    plan.for_each_nest(&mut |mut nest| {
        nest.face_forwards(OUTPUT);
        nest.simplify(OUTPUT);
        visit(Region { memories, has_pieces, nest, pieces: &[], borrow: PhantomData });
    });
}

/// What becomes of a mode of the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModeUse {
    /// It tells lanes apart, and is this mode of the output.
    Kept(usize),
    /// It runs within a lane, and the output lacks it.
    Reduced,
    /// It runs within a lane, and is this mode of the output.
    Along(usize),
}

/// Visits regions that have each lane once, ordered as the input lies in memory. The largest piece is the first. If
/// `with_index`, the operand [`INDEX`] of the pieces is the flat index within a lane.
///
/// # Panics
/// If the shapes do not agree with `modes`, which must keep their order and not mix `Reduced` with `Along`.
pub fn for_each_lanes(
    output: &mut ErasedMut<'_>,
    input: &Erased<'_>,
    modes: &[ModeUse],
    with_index: bool,
    visit: &mut dyn FnMut(Region<'_>),
) {
    let (output, shape) = (Output::new(output), input.axes().shape());
    let target = |mode: &ModeUse| match *mode {
        ModeUse::Kept(target) | ModeUse::Along(target) => Some(target),
        ModeUse::Reduced => None,
    };
    let is_along = modes.iter().any(|mode| matches!(mode, ModeUse::Along(_)));
    let source = |of: usize| modes.iter().position(|mode| target(mode) == Some(of));
    assert!(
        modes.len() == shape.len()
            && !(is_along && modes.contains(&ModeUse::Reduced))
            && modes
                .iter()
                .filter_map(target)
                .chain([output.axes.rank()])
                .is_sorted_by(|a, b| a < b)
            && (output.axes.shape().iter().enumerate())
                .all(|(mode, &size)| size == source(mode).map_or(1, |at| shape[at])),
        "the output has the modes that are kept"
    );
    if output.axes.size() == 0 {
        return;
    }
    let mut stride = isize::from(with_index);
    let mut index_axis = |(mode, &extent): (usize, &usize)| {
        let axis = Axis::straight(mode, extent, stride);
        if !matches!(modes[mode], ModeUse::Kept(_)) {
            stride = stride.wrapping_mul(extent as isize);
        }
        axis
    };
    let indices: SmallVec<[Axis; 4]> = shape.iter().enumerate().map(&mut index_axis).collect();
    let (mut lanes, mut within) = (Plan::default(), Plan::default());
    for (mode, usage) in modes.iter().enumerate() {
        let mut axes = [[].as_slice(); OPERANDS];
        axes[OUTPUT] = target(usage).map_or(&[], |target| moving_axes(output.axes, target));
        axes[INPUT] = moving_axes(input.axes(), mode);
        if let ModeUse::Kept(_) = usage {
            lanes.add_mode(shape[mode], axes);
        } else {
            axes[INDEX] = &indices[mode..=mode];
            within.add_mode(shape[mode], axes);
        }
    }
    let mut pieces = SmallVec::<[Nest; 1]>::new();
    within.for_each_nest(&mut |mut piece| {
        piece.simplify(INPUT);
        pieces.push(piece);
    });
    pieces.sort_by_key(|piece| Reverse(piece.size()));
    let (memories, has_pieces) =
        (&[output.memory, Memory::of(input)], [is_along, true, false, false]);
    lanes.for_each_nest(&mut |mut nest| {
        nest.simplify(INPUT);
        visit(Region { memories, has_pieces, nest, pieces: &pieces, borrow: PhantomData });
    });
}

impl<'a> Region<'a> {
    pub fn nest(&self) -> &Nest {
        &self.nest
    }

    /// The boxes that together hold the positions within a lane.
    pub fn pieces(&self) -> &'a [Nest] {
        self.pieces
    }

    /// The number of tensors.
    pub fn operands(&self) -> usize {
        self.memories.len()
    }

    pub fn element(&self, operand: usize) -> &'static ElementInfo {
        self.memories[operand].element
    }

    pub fn is_swizzled(&self, operand: usize) -> bool {
        self.memories[operand].is_swizzled()
    }

    /// An operand at the positions of `nest`, which lie in the region. The callers choose a borrow that they may lend.
    fn block<Borrow>(&self, nest: &Nest, operand: usize, piece: Option<usize>) -> Block<Borrow> {
        assert!(piece.is_some() == self.has_pieces[operand]);
        let (mut start, mut dims) = (0, SmallVec::new());
        for nest in [Some(nest), piece.map(|piece| &self.pieces[piece])].into_iter().flatten() {
            start += nest.start[operand];
            for each in &nest.loops {
                dims.push(Leaf { extent: each.extent, stride: each.strides[operand] });
            }
        }
        Block { memory: self.memories[operand], start, dims, borrow: PhantomData }
    }

    /// An input of an element-wise operation, with a dimension for each loop.
    pub fn input(&self, operand: usize) -> BlockRef<'a> {
        assert!(operand != OUTPUT);
        self.block(&self.nest, operand, None)
    }

    /// A piece of each lane of the input. It has the loops of the nest, and then those of the piece.
    pub fn piece(&self, piece: usize) -> BlockRef<'a> {
        self.block(&self.nest, INPUT, Some(piece))
    }

    /// The output, if it has one element at each position.
    pub fn output(&mut self) -> BlockMut<'_> {
        self.block(&self.nest, OUTPUT, None)
    }

    pub fn into_output(self) -> BlockMut<'a> {
        self.block(&self.nest, OUTPUT, None)
    }

    /// As [`piece`](Self::piece), of an output that has whole lanes.
    pub fn output_piece(&mut self, piece: usize) -> BlockMut<'_> {
        self.block(&self.nest, OUTPUT, Some(piece))
    }

    /// The positions of `nest`, which lie in the region. The callers lend each of them once.
    fn part(&self, nest: Nest) -> Self {
        Self { nest, ..*self }
    }

    /// Shares out all the tiles among tasks, as suits work that touches so many `bytes`.
    pub fn for_each_tiles<'r>(
        &'r mut self,
        tiles: &Tiles,
        bytes: usize,
        task: &(dyn Fn(&mut dyn Iterator<Item = Region<'r>>) + Sync),
    ) {
        assert!(tiles.are_of(&self.nest));
        // The ranges are disjoint, and so are the tiles.
        parallel::for_each_range(tiles.count(), bytes, &|range| {
            task(&mut range.map(|index| self.part(tiles.get(index))));
        });
    }
}
