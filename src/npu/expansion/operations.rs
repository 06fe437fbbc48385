//! The ways to do an operation: as the chip's own instruction, on the same bits as another type, in a wider type, or by a
//! recipe.

use smallvec::SmallVec;

use super::casts::{WORKING_TYPES, holds, signed_twin};
use super::recipes::{Part, Recipe, recipe};
use super::sequence::{Extent, STEP, Sequence, Unit, bytes, steps};
use crate::isa::ElementType::{self, Bf16, F16, F32, I8, I16, I32, U8, U16, U32};
use crate::isa::Rounding;
use crate::npu::VectorInstruction::{self, *};
use crate::npu::chip::Rate;

/// The scores that a sort instruction orders, and the lists that a merge takes.
const SORT_GROUP: usize = 32;
const MERGED_LISTS: usize = 4;
/// A sort holds two lists of 8-byte records, and the indices that they start from.
const SORT_BYTES: usize = 20;
/// The side of the blocks that are transposed.
const SQUARE: usize = 16;

/// The sizes of an operation.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// What the instruction passes over.
    pub(super) extent: Extent,
    /// The inputs that hold its type.
    pub(super) tiles: SmallVec<[Extent; 3]>,
    pub(super) result: Extent,
    /// Whether the input may be overwritten.
    pub(super) is_spare: bool,
}

impl Shape {
    /// An element-wise operation on up to two whole tiles.
    pub(super) fn of(extent: Extent, tiles: usize) -> Self {
        Self {
            extent,
            tiles: SmallVec::from_slice(&[extent; 2][..tiles]),
            result: extent,
            is_spare: false,
        }
    }
}

impl VectorInstruction {
    /// Whether it only moves elements, so that any type of their width will do.
    fn moves(self) -> bool {
        matches!(self, Select | Gather | Scatter | Transpose | Interleave | Deinterleave)
    }

    /// Whether it depends on nothing but the order of the numbers.
    fn ranks(self) -> bool {
        matches!(self, Min | Max | Equal | Less | ReduceMin | ReduceMax | Argmax | Sort)
    }

    /// Whether it gives a mask or indices.
    fn locates(self) -> bool {
        matches!(self, Equal | Less | Argmax)
    }

    /// Whether it gives the same bits on an `other` type.
    fn takes_for(self, element: ElementType, other: ElementType) -> bool {
        match self {
            _ if self.moves() => element.bits() == other.bits(),
            Not | And | Or | Xor => true,
            Add | Sub | Mul | MulAdd | Equal | Ramp | ReduceSum | Cumsum => {
                signed_twin(element) == signed_twin(other)
            }
            _ => false,
        }
    }
}

impl Unit<'_> {
    /// The cheapest way. Nothing, if it cannot be built.
    pub(super) fn operation(
        self,
        instruction: VectorInstruction,
        element: ElementType,
        shape: &Shape,
    ) -> Option<Sequence> {
        let has = |element| self.0.has_vector_instruction(instruction, element);
        let is_like = |&other: &ElementType| has(other) && instruction.takes_for(element, other);
        if has(element) || [I8, U8, I16, U16, I32, U32, F16, Bf16, F32].iter().any(is_like) {
            return self.native(instruction, element, shape);
        }
        let suits = |&wide: &ElementType| match wide {
            _ if wide == element || !holds(wide, element) => false,
            _ if instruction.moves() || instruction.ranks() => true,
            F32 => !element.is_integer() || instruction == Div,
            _ => wide.is_integer(),
        };
        let promoted = WORKING_TYPES
            .into_iter()
            .filter(suits)
            .filter_map(|wide| self.promoted(instruction, [element, wide], shape));
        let cooked = recipe(instruction, element, shape)
            .and_then(|recipe| self.follow(&recipe, element, shape));
        self.cheapest(promoted.chain(cooked).chain(self.unsigned(instruction, element, shape)))
    }

    /// Casts each input to the `wide` type, and the result back.
    pub(super) fn promoted(
        self,
        instruction: VectorInstruction,
        [element, wide]: [ElementType; 2],
        shape: &Shape,
    ) -> Option<Sequence> {
        let mut sequence =
            self.operation(instruction, wide, &Shape { is_spare: true, ..shape.clone() })?;
        // Lanes that change places do not stay in registers.
        let is_in_ub = matches!(instruction, Sort | Cumsum | Gather | Scatter | Transpose);
        let room =
            |extent| if is_in_ub { bytes(wide, extent) } else { self.temporary(wide, extent) };
        let mut held = 0;
        for &tile in &shape.tiles {
            sequence =
                sequence.then(self.cast([element, wide], (Rounding::NearestEven, true), tile)?);
            held += room(tile);
        }
        if !instruction.locates() {
            let may_wrap = !instruction.moves() && !instruction.ranks();
            sequence = sequence.then(self.cast(
                [wide, element],
                (Rounding::NearestEven, !may_wrap),
                shape.result,
            )?);
            held += if shape.tiles.contains(&shape.result) { 0 } else { room(shape.result) };
        }
        Some(sequence.holding(held))
    }

    /// With its top bit flipped, an unsigned integer ranks as its signed twin does.
    fn unsigned(
        self,
        instruction: VectorInstruction,
        element: ElementType,
        shape: &Shape,
    ) -> Option<Sequence> {
        let twin =
            Some(signed_twin(element)).filter(|&twin| twin != element && instruction.ranks())?;
        let flips = shape.tiles.len() + usize::from(!instruction.locates());
        let flip = self.operation(Add, twin, &Shape::of(shape.extent, 1))?;
        let held = shape.tiles.iter().map(|&tile| self.temporary(twin, tile)).sum();
        Some(self.operation(instruction, twin, shape)?.then(flip.times(flips)).holding(held))
    }

    fn follow(self, recipe: &Recipe, element: ElementType, shape: &Shape) -> Option<Sequence> {
        let extent = if recipe.covers_result { shape.result } else { shape.extent };
        let (each, mut sequence) = (Shape::of(extent, 2), Sequence::default());
        for &(count, part) in &recipe.parts {
            let step = match part {
                Part::Same(instruction) => self.operation(instruction, element, &each),
                Part::On(instruction, other) => self.operation(instruction, other, &each),
                Part::ToAndFrom(other) => {
                    let cast = |types| self.cast(types, (Rounding::NearestEven, true), extent);
                    Some(cast([element, other])?.then(cast([other, element])?))
                }
            };
            sequence = sequence.then(step?.times(count));
        }
        if recipe.is_routine {
            // Its steps share the routine's own tiles.
            return Some(Sequence {
                scratch_bytes: recipe.temporaries * bytes(element, extent),
                ..sequence
            });
        }
        Some(sequence.holding(recipe.temporaries * self.temporary(element, extent)))
    }

    /// The chip's instruction, as often as the shape needs it, and with what it needs around it.
    fn native(
        self,
        instruction: VectorInstruction,
        element: ElementType,
        shape: &Shape,
    ) -> Option<Sequence> {
        let cycles = |steps: usize, elements: usize| match self.0.instructions.rate(instruction) {
            Rate::Cycles(each) => each * steps as f64,
            Rate::ElementsPerCycle(rate) => (elements as f64 / rate).max(steps as f64),
        };
        let over = |extent: Extent| {
            Sequence::single(cycles(steps(element, extent), extent[0] * extent[1]))
        };
        let [rows, mut columns] = shape.extent;
        Some(match instruction {
            // Each step of a row gives one element, until one is left. A row of one block shares its step with others.
            ReduceSum | ReduceMin | ReduceMax | Argmax if columns > element.c0() => {
                let mut sequence = Sequence::default();
                while columns > 1 {
                    let parts = columns.div_ceil(STEP * element.c0());
                    let held = if parts == 1 || shape.is_spare {
                        0
                    } else {
                        self.temporary(element, [rows, parts])
                    };
                    sequence = sequence
                        .then(Sequence::single(cycles(rows * parts, rows * columns)).holding(held));
                    columns = parts;
                }
                sequence
            }
            // Row by row: number the scores, sort each group, merge the best of the lists, and pick out the indices.
            Sort => {
                let padded = columns.next_multiple_of(SORT_GROUP);
                let mut row =
                    self.operation(Ramp, I32, &Shape::of([1, padded], 0))?.then(over([1, padded]));
                let (mut lists, mut length, kept) =
                    (padded / SORT_GROUP, SORT_GROUP, shape.result[1]);
                while lists > 1 {
                    row = row.then(over([1, padded.min(lists * length.min(kept))]));
                    (lists, length) = (lists.div_ceil(MERGED_LISTS), length * MERGED_LISTS);
                }
                let indices = self.operation(Deinterleave, I32, &Shape::of([1, 2 * kept], 1))?;
                row.then(indices).times(rows).holding(SORT_BYTES * padded)
            }
            // The instruction takes offsets in bytes, so the indices are scaled and moved to their rows.
            Gather | Scatter if columns > 1 => {
                let offsets = Shape::of(shape.extent, 1);
                let offsets =
                    self.operation(Mul, I32, &offsets)?.then(self.operation(Add, I32, &offsets)?);
                offsets.then(over(shape.extent)).holding(self.temporary(I32, shape.extent))
            }
            Transpose => over([rows.next_multiple_of(SQUARE), columns.next_multiple_of(SQUARE)]),
            _ => over(shape.extent),
        })
    }
}
