//! Blocks of raw elements, to and from the types that arithmetic runs in.

use std::borrow::Cow;
use std::vec::Vec;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::device::ElementType;
use crate::device::backend::Block;
use crate::tensor::Number;

/// Evaluates `$body` with `$T` standing for the Rust type of an integer element.
macro_rules! with_integer {
    ($element:expr, $T:ident => $body:expr) => {
        with_integer!(@ $element, $T, $body, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32)
    };
    (@ $element:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $element {
            $(ElementType::$variant => { type $T = $type; $body })*
            other => unreachable!("the typed interface does no such arithmetic on {other}"),
        }
    };
}

/// The values of a block: exact for every float and for integers of up to 24 bits.
pub(crate) fn to_f32(block: &Block) -> Cow<'_, [f32]> {
    Cow::Owned(match block.element {
        ElementType::F32 => return Cow::Borrowed(block.values()),
        ElementType::F16 => block.values::<f16>().to_f32_vec(),
        ElementType::Bf16 => converted::<bf16, f32>(block),
        #[cfg(feature = "fp8")]
        ElementType::Fp8E4M3 => {
            looked_up(block, |code| microfloat::f8e4m3fn::from_bits(code).to_f32())
        }
        #[cfg(feature = "fp8")]
        ElementType::Fp8E5M2 => {
            looked_up(block, |code| microfloat::f8e5m2::from_bits(code).to_f32())
        }
        #[cfg(feature = "fp8")]
        ElementType::Fp4E2M1 => {
            looked_up(block, |code| microfloat::f4e2m1fn::from_bits(code & 0xf).to_f32())
        }
        #[cfg(feature = "fp8")]
        ElementType::ScaleE8M0 => {
            looked_up(block, |code| microfloat::f8e8m0fnu::from_bits(code).to_f32())
        }
        integer => with_integer!(integer, T => converted::<T, f32>(block)),
    })
}

/// Rounds to the nearest value, ties to even. Integers and fp8, which has no infinity, saturate.
pub(crate) fn from_f32(element: ElementType, [rows, columns]: [usize; 2], values: &[f32]) -> Block {
    let mut block = Block::zeros(element, rows, columns);
    match element {
        ElementType::F32 => block.values_mut().copy_from_slice(values),
        ElementType::F16 => block.values_mut::<f16>().convert_from_f32_slice(values),
        ElementType::Bf16 => fill(&mut block, values, f32::cast::<bf16>),
        #[cfg(feature = "fp8")]
        ElementType::Fp8E4M3 => {
            let limit = microfloat::f8e4m3fn::MAX.to_f32();
            fill(&mut block, values, |value| {
                microfloat::f8e4m3fn::from_f32(value.clamp(-limit, limit))
            });
        }
        integer => {
            with_integer!(integer, T => fill(&mut block, values, |value| value.round_ties_even() as T))
        }
    }
    block
}

pub(super) fn to_i64(block: &Block) -> Vec<i64> {
    with_integer!(block.element, T => converted::<T, i64>(block))
}

/// Keeps the low bits of each value.
pub(super) fn wrapped(element: ElementType, [rows, columns]: [usize; 2], values: &[i64]) -> Block {
    let mut block = Block::zeros(element, rows, columns);
    with_integer!(element, T => fill(&mut block, values, |value| value as T));
    block
}

/// The least and the greatest value of an integer type.
pub(super) fn integer_range(element: ElementType) -> (i64, i64) {
    with_integer!(element, T => (T::MIN.into(), T::MAX.into()))
}

/// The exact values of a block of vector elements.
pub(super) fn to_f64(block: &Block) -> Vec<f64> {
    if block.element.is_integer() {
        with_integer!(block.element, T => converted::<T, f64>(block))
    } else {
        to_f32(block).iter().map(|&value| value.into()).collect()
    }
}

pub(super) fn fill<A: Copy, B: bytemuck::Pod>(
    block: &mut Block,
    values: &[A],
    convert: impl Fn(A) -> B,
) {
    block.values_mut().iter_mut().zip(values).for_each(|(slot, &value)| *slot = convert(value));
}

fn converted<A: Number, B: Number>(block: &Block) -> Vec<B> {
    block.values::<A>().iter().map(|value| value.cast()).collect()
}

#[cfg(feature = "fp8")]
fn looked_up(block: &Block, decode: fn(u8) -> f32) -> Vec<f32> {
    let table: [f32; 256] = core::array::from_fn(|code| decode(code as u8));
    block.values::<u8>().iter().map(|&code| table[usize::from(code)]).collect()
}
