//! How a programmer builds an operation from others. The counts of the library routines are assumed: they are those of
//! the polynomials that this crate computes with.

use smallvec::SmallVec;

use self::Part::{On, Same, ToAndFrom};
use super::operations::Shape;
use crate::isa::ElementType::{self, F32, I32};
use crate::npu::VectorInstruction::{self, *};

#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    /// On the recipe's own type.
    Same(VectorInstruction),
    On(VectorInstruction, ElementType),
    /// A cast to this type, and one back.
    ToAndFrom(ElementType),
}

#[derive(Debug)]
pub(super) struct Recipe {
    /// Each with how often it runs. None leads back to the operation itself.
    pub(super) parts: SmallVec<[(usize, Part); 8]>,
    /// The tiles of intermediate results.
    pub(super) temporaries: usize,
    /// Whether it is a library routine, which keeps those in UB on every chip.
    pub(super) is_routine: bool,
    /// Whether its parts pass over the result, and not over the input.
    pub(super) covers_result: bool,
}

fn inline(temporaries: usize, parts: &[(usize, Part)]) -> Recipe {
    Recipe { parts: parts.into(), temporaries, is_routine: false, covers_result: false }
}

fn routine(parts: &[(usize, Part)]) -> Recipe {
    Recipe { is_routine: true, ..inline(2, parts) }
}

/// A recipe that rounds more than once is only for `f32`, in which narrower floats are then computed.
pub(super) fn recipe(
    instruction: VectorInstruction,
    element: ElementType,
    shape: &Shape,
) -> Option<Recipe> {
    let (is_integer, is_f32, columns) = (element.is_integer(), element == F32, shape.extent[1]);
    let once = |temporaries, instructions: &[VectorInstruction]| Recipe {
        parts: instructions.iter().map(|&instruction| (1, Same(instruction))).collect(),
        ..inline(temporaries, &[])
    };
    // Two formulas with so many products and sums, a choice between them, and the sign.
    let piecewise = |products, sums, slow: &[(usize, Part)]| {
        let mut recipe = routine(&[
            (1, Same(Abs)),
            (1, Same(Min)),
            (products, Same(Mul)),
            (sums, Same(Add)),
            (2, Same(Less)),
            (2, Same(Select)),
        ]);
        recipe.parts.extend_from_slice(slow);
        recipe
    };
    Some(match instruction {
        Recip => once(0, &[Div]),
        Rsqrt if is_f32 => once(0, &[Sqrt, Div]),
        ExpDiff if is_f32 => once(0, &[Sub, Exp]),
        Sigmoid if is_f32 => {
            routine(&[(1, Same(Mul)), (1, Same(Exp)), (1, Same(Add)), (1, Same(Div))])
        }
        Tanh if is_f32 => piecewise(9, 7, &[(1, Same(Exp)), (1, Same(Div))]),
        Erf if is_f32 => piecewise(16, 16, &[(1, Same(Exp))]),
        Sin | Cos if is_f32 => routine(&[(12, Same(Mul)), (10, Same(Add)), (2, ToAndFrom(I32))]),
        // Adds each row to itself, moved by 1, 2, 4 and so on. A move by less than a block is a gather.
        Cumsum if is_f32 || is_integer => {
            let passes = columns.next_power_of_two().ilog2().max(1) as usize;
            routine(&[
                (passes, Same(Add)),
                (passes.min(element.c0().ilog2() as usize), Same(Gather)),
            ])
        }

        Abs => once(1, &[Sub, Max]),
        AbsDiff if is_integer => once(1, &[Max, Min, Sub]),
        AbsDiff => once(0, &[Sub, Abs]),
        LeakyRelu => once(0, &[Prelu]),
        Prelu => once(1, &[Min, Mul, Max, Add]),
        MulAdd if is_integer => once(1, &[Mul, Add]),
        Xor => once(1, &[And, Not, Or, And]),
        Less if is_integer => once(1, &[Min, Equal]),
        // A shift by each power of two, kept where the count has that bit.
        ShiftByTile => inline(
            2,
            &[And, Equal, Shift, Select]
                .map(|part| (element.bits().ilog2() as usize + 1, Same(part))),
        ),
        // Estimates the quotient in `f32`, then that of the remainder, and mends the last unit.
        Div if is_integer && element.bits() == 32 => inline(
            3,
            &[
                (2, ToAndFrom(F32)),
                (2, On(Div, F32)),
                (2, Same(Mul)),
                (4, Same(Sub)),
                (2, Same(Less)),
                (2, Same(Select)),
            ],
        ),

        // Once rows are columns, it is an element-wise operation.
        ReduceSum if is_integer || is_f32 => once(1, &[Transpose, Add]),
        ReduceMin => once(1, &[Transpose, Min]),
        ReduceMax => once(1, &[Transpose, Max]),
        Argmax => inline(
            2,
            &[
                (1, Same(ReduceMax)),
                (1, Same(Equal)),
                (1, On(Ramp, F32)),
                (1, On(Select, F32)),
                (1, On(ReduceMin, F32)),
            ],
        ),

        Interleave => inline(1, &[(1, Same(Select)), (1, On(Ramp, I32)), (1, Same(Gather))]),
        Deinterleave | Transpose => {
            Recipe { covers_result: true, ..inline(0, &[(1, On(Ramp, I32)), (1, Same(Gather))]) }
        }
        // One pass for each column of indices, which picks the lanes that it names.
        Scatter => Recipe {
            covers_result: true,
            ..inline(1, &[(1, On(Ramp, I32)), (columns, On(Equal, I32)), (columns, Same(Select))])
        },
        _ => return None,
    })
}
