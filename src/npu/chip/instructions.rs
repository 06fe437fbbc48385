//! Which vector operations, casts and atomics a chip has.

use core::fmt;
use std::format;
use std::prelude::rust_2024::*;

use super::{Chip, ChipBuilder, ChipError};
use crate::exec::Workspace;
use crate::isa::ElementType::{
    self, Bf16, F16, F32, Fp4E2M1, Fp8E4M3, Fp8E5M2, I8, I16, I32, ScaleE8M0, U8, U16, U32,
};
use crate::isa::Rounding::{self, Ceil, Floor, NearestAway, NearestEven, Odd, Truncate};

const TYPES: usize = ElementType::ALL.len();

macro_rules! vector_instructions {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// An instruction that a chip's vector unit may have, for some types. What a chip lacks, the simulator builds from
        /// what it has, and [lists](crate::npu::Profile::built). See [`ChipBuilder::vector_instruction`] for an example.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "most are named after their operations")]
        pub enum VectorInstruction {
            $($(#[$doc])* $variant,)*
        }

        impl VectorInstruction {
            /// Every value, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];
        }

        impl fmt::Display for VectorInstruction {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

vector_instructions! {
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    Div = "div",
    Min = "min",
    Max = "max",
    Abs = "abs",
    MulAdd = "mul_add",
    AbsDiff = "abs_diff",
    /// `prelu` with a scalar slope.
    LeakyRelu = "leaky ReLU",
    Prelu = "prelu",
    Exp = "exp",
    ExpDiff = "exp_diff",
    Ln = "ln",
    Sqrt = "sqrt",
    /// One as exact as a division. Those of the presets are not.
    Recip = "recip",
    /// One as exact as a division. Those of the presets are not.
    Rsqrt = "rsqrt",
    Tanh = "tanh",
    Erf = "erf",
    Sigmoid = "sigmoid",
    Sin = "sin",
    Cos = "cos",
    Not = "not",
    And = "and",
    Or = "or",
    Xor = "xor",
    /// Either way, by a scalar.
    Shift = "shift",
    ShiftByTile = "shift by a tile",
    /// `compare` for equality or inequality.
    Equal = "equality test",
    /// `compare` for order.
    Less = "order test",
    Select = "select",
    Ramp = "ramp",
    /// Of each step of a row, as are the next three.
    ReduceSum = "row sum",
    ReduceMin = "row minimum",
    ReduceMax = "row maximum",
    Argmax = "argmax",
    Cumsum = "cumsum",
    /// Of groups of 32, and the merging of four sorted lists.
    Sort = "sort",
    Gather = "gather",
    Scatter = "scatter",
    /// Of 16 × 16 blocks.
    Transpose = "transpose",
    Interleave = "interleave",
    Deinterleave = "deinterleave",
    /// A cast to or from packed, signed 4-bit integers.
    Int4 = "4-bit cast",
}

/// A set of element types, or of roundings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Set(u32);

impl Set {
    fn of(members: impl IntoIterator<Item = usize>) -> Self {
        Self(members.into_iter().fold(0, |bits, member| bits | 1 << member))
    }

    fn of_types(types: &[ElementType]) -> Self {
        Self::of(types.iter().map(|&element| element as usize))
    }

    fn has(self, member: usize) -> bool {
        self.0 >> member & 1 == 1
    }
}

/// How fast an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rate {
    /// For each step of 256 bytes.
    Cycles(f64),
    ElementsPerCycle(f64),
}

/// The instruction set of a chip's vector unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instructions {
    types: [Set; VectorInstruction::ALL.len()],
    rates: [Rate; VectorInstruction::ALL.len()],
    /// The roundings of the cast from each type to each other.
    casts: [[Set; TYPES]; TYPES],
    atomic_adds: Set,
    /// The longest row of 8- or 16-bit elements that a gather or a scatter can index.
    pub(crate) narrow_gather_reach: usize,
    flushes_subnormals: bool,
    /// Nothing, if the kernel is taken to switch the mode as it needs.
    pub(crate) saturates: Option<bool>,
}

const FLOATS: &[ElementType] = &[F16, F32];
const INTEGERS: &[ElementType] = &[I8, U8, I16, U16, I32, U32];
const WIDE_INTEGERS: &[ElementType] = &[I16, U16, I32, U32];
const ROUNDINGS: &[Rounding] = &[NearestEven, NearestAway, Floor, Ceil, Truncate];

impl Instructions {
    pub(super) fn of_2201() -> Self {
        use VectorInstruction::*;
        let mut set = Self {
            types: [Set::default(); _],
            rates: [Rate::Cycles(1.0); _],
            casts: [[Set::default(); _]; _],
            atomic_adds: Set::of_types(&[I8, I16, I32, F16, Bf16, F32]),
            narrow_gather_reach: usize::MAX,
            flushes_subnormals: false,
            saturates: None,
        };
        set.add(&[Add, Sub, Mul, Min, Max, Ramp], &[FLOATS, &[I16, I32]]);
        set.add(&[Div, Exp, Ln, Sqrt, Abs, LeakyRelu, MulAdd, Less, Select], &[FLOATS]);
        set.add(&[ReduceSum, ReduceMin, ReduceMax, Argmax, Sort], &[FLOATS]);
        set.add(&[Not, And, Or], &[&[I16, U16]]);
        set.add(&[Shift], &[WIDE_INTEGERS]);
        set.add(&[Equal], &[FLOATS, &[I32]]);
        set.add(&[Gather, Deinterleave], &[FLOATS, &[Bf16], WIDE_INTEGERS]);
        set.add(&[Transpose], &[FLOATS, &[Bf16], INTEGERS]);
        set.add(&[Int4], &[&[F16]]);

        set.run_at(&[Div, Exp, ExpDiff, Ln, Sqrt], Rate::ElementsPerCycle(32.0));
        set.run_at(&[ReduceSum, ReduceMin, ReduceMax, Argmax], Rate::Cycles(7.0));
        set.run_at(&[Gather], Rate::ElementsPerCycle(5.0));
        set.run_at(&[Sort], Rate::ElementsPerCycle(2.0));
        set.run_at(&[Deinterleave], Rate::Cycles(2.0));

        set.add_casts_between(F32, &[F16, Bf16, I16, I32], ROUNDINGS);
        set.add_casts_between(F16, &[I8, U8, I16, I32], ROUNDINGS);
        set.add_cast(Bf16, I32, ROUNDINGS);
        set.add_cast(I32, I16, ROUNDINGS);
        set.add_cast(F32, F16, &[Odd]);
        set
    }

    pub(super) fn of_3510() -> Self {
        use VectorInstruction::*;
        let mut set =
            Self { narrow_gather_reach: 1 << 16, flushes_subnormals: true, ..Self::of_2201() };
        let all = [FLOATS, &[Bf16], INTEGERS];
        set.add(&[Add, Sub, Min, Max, Equal, Less, Select], &all);
        set.add(&[Gather, Scatter, Interleave, Deinterleave], &all);
        set.add(&[Mul, MulAdd], &[&[Bf16], WIDE_INTEGERS]);
        set.add(&[Abs], &[&[I8, I16, I32]]);
        set.add(&[Prelu, AbsDiff, ExpDiff], &[FLOATS]);
        set.add(&[Not, And, Or, Xor, Shift, ShiftByTile], &[INTEGERS]);
        set.add(&[ReduceSum, ReduceMin, ReduceMax, Argmax], &[WIDE_INTEGERS]);
        set.add(&[Ramp], &[&[I8]]);

        set.run_at(&[Div, Exp, ExpDiff, Ln, Sqrt], Rate::ElementsPerCycle(16.0));
        set.run_at(&[ReduceSum, ReduceMin, ReduceMax, Argmax, Deinterleave], Rate::Cycles(1.0));
        set.run_at(&[Gather, Scatter], Rate::Cycles(2.0));

        set.add_casts_between(Bf16, &[F16, Fp4E2M1, ScaleE8M0], ROUNDINGS);
        set.add_casts_between(F32, &[Fp8E4M3, Fp8E5M2], &[NearestEven]);
        INTEGERS.iter().for_each(|&integer| set.add_casts_between(integer, INTEGERS, ROUNDINGS));
        set
    }

    fn add(&mut self, instructions: &[VectorInstruction], types: &[&[ElementType]]) {
        let added = Set::of_types(&types.concat());
        instructions.iter().for_each(|&instruction| self.types[instruction as usize].0 |= added.0);
    }

    fn run_at(&mut self, instructions: &[VectorInstruction], rate: Rate) {
        instructions.iter().for_each(|&instruction| self.rates[instruction as usize] = rate);
    }

    fn add_cast(&mut self, from: ElementType, to: ElementType, roundings: &[Rounding]) {
        self.casts[from as usize][to as usize].0 |=
            Set::of(roundings.iter().map(|&rounding| rounding as usize)).0;
    }

    fn add_casts_between(
        &mut self,
        one: ElementType,
        others: &[ElementType],
        roundings: &[Rounding],
    ) {
        for &other in others {
            self.add_cast(one, other, roundings);
            self.add_cast(other, one, roundings);
        }
    }

    pub(crate) fn rate(&self, instruction: VectorInstruction) -> Rate {
        self.rates[instruction as usize]
    }

    /// Whether there is such a cast, with whatever rounding.
    pub(crate) fn converts(&self, from: ElementType, to: ElementType) -> bool {
        self.casts[from as usize][to as usize] != Set::default()
    }

    pub(super) fn check(&self) -> Result<(), ChipError> {
        for (instruction, &rate) in VectorInstruction::ALL.iter().zip(&self.rates) {
            if let Rate::Cycles(cycles) = rate {
                super::builder::rate(&format!("the cycles of a step of {instruction}"), cycles)?;
            }
        }
        Ok(())
    }
}

impl Chip {
    /// Whether the vector unit has this instruction for this type. See [`ChipBuilder::vector_instruction`] for an example.
    #[must_use]
    pub fn has_vector_instruction(
        &self,
        instruction: VectorInstruction,
        element: ElementType,
    ) -> bool {
        self.instructions.types[instruction as usize].has(element as usize)
    }

    /// Whether one instruction casts between these types with this rounding. See [`ChipBuilder::cast`] for an example.
    #[must_use]
    pub fn has_cast(&self, from: ElementType, to: ElementType, rounding: Rounding) -> bool {
        self.instructions.casts[from as usize][to as usize].has(rounding as usize)
    }

    /// Whether a copy to global memory can add this type atomically.
    #[must_use]
    pub fn has_atomic_add(&self, element: ElementType) -> bool {
        self.instructions.atomic_adds.has(element as usize)
    }

    /// Working memory for instructions that compute as this chip does.
    pub(in crate::npu) fn workspace(&self) -> Workspace {
        let mut workspace = Workspace::default();
        workspace.modes.flushes_subnormals = self.instructions.flushes_subnormals;
        workspace.modes.saturates = self.instructions.saturates;
        workspace
    }
}

impl ChipBuilder {
    /// Gives the vector unit this instruction for these types, and for no others.
    ///
    /// ```
    /// use tile_algebra::device::ElementType::{F16, F32};
    /// use tile_algebra::npu::{Chip, VectorInstruction::Tanh};
    ///
    /// let chip = Chip::default().builder().vector_instruction(Tanh, &[F32]).vector_cycles(Tanh, 4.0).build()?;
    /// assert!(chip.has_vector_instruction(Tanh, F32) && !chip.has_vector_instruction(Tanh, F16));
    /// # Ok::<(), tile_algebra::npu::ChipError>(())
    /// ```
    pub fn vector_instruction(self, instruction: VectorInstruction, types: &[ElementType]) -> Self {
        self.with(|chip| chip.instructions.types[instruction as usize] = Set::of_types(types))
    }

    /// The cycles that this instruction takes for each step of 256 bytes.
    pub fn vector_cycles(self, instruction: VectorInstruction, cycles: f64) -> Self {
        self.with(|chip| chip.instructions.run_at(&[instruction], Rate::Cycles(cycles)))
    }

    /// Gives the vector unit this cast with these roundings, and no others. With none, it lacks the cast.
    ///
    /// ```
    /// use tile_algebra::device::{ElementType::{F32, I8}, Rounding::Floor};
    ///
    /// let chip = tile_algebra::npu::Chip::default().builder().cast(F32, I8, &[Floor]).build()?;
    /// assert!(chip.has_cast(F32, I8, Floor) && !chip.has_cast(I8, F32, Floor));
    /// # Ok::<(), tile_algebra::npu::ChipError>(())
    /// ```
    pub fn cast(self, from: ElementType, to: ElementType, roundings: &[Rounding]) -> Self {
        self.with(|chip| {
            chip.instructions.casts[from as usize][to as usize] = Set::default();
            chip.instructions.add_cast(from, to, roundings);
        })
    }

    /// The types that a copy to global memory can add atomically.
    pub fn atomic_adds(self, types: &[ElementType]) -> Self {
        self.with(|chip| chip.instructions.atomic_adds = Set::of_types(types))
    }

    /// Fixes the one mode that governs overflow. When it is on, `f16` and `bf16` results of the vector unit and the
    /// fixpipe saturate, with NaN as 0, and so does the fixpipe's e4m3. When it is off, they become infinite, and NaN.
    ///
    /// The presets compute as the CPU does: it is off but for the fixpipe's e4m3, and the profile lists that switch.
    pub fn saturates(self, saturates: bool) -> Self {
        self.with(|chip| chip.instructions.saturates = Some(saturates))
    }

    /// Whether `exp`, `ln`, `sqrt` and division take subnormal inputs and results for zero.
    pub fn flushes_subnormals(self, flushes: bool) -> Self {
        self.with(|chip| chip.instructions.flushes_subnormals = flushes)
    }
}
