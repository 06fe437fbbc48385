//! Casts with a chosen rounding.

use std::vec::Vec;

use half::{bf16, f16};

use super::numbers;
use crate::device::backend::Block;
use crate::device::{ElementType, Rounding};
use crate::tensor::Number;

/// Rounds each value once. Without `saturate`, integers wrap and floats may become infinite.
pub(super) fn cast(
    values: &[f64],
    element: ElementType,
    extent: [usize; 2],
    rounding: Rounding,
    saturate: bool,
) -> Block {
    if element.is_integer() {
        let (lowest, highest) =
            if saturate { numbers::integer_range(element) } else { (i64::MIN, i64::MAX) };
        let whole: Vec<i64> =
            values.iter().map(|&x| (to_whole(x, rounding) as i64).clamp(lowest, highest)).collect();
        return numbers::wrapped(element, extent, &whole);
    }
    let mut block = Block::zeros(element, extent[0], extent[1]);
    match element {
        ElementType::F16 => {
            numbers::fill(&mut block, values, |x| to_float::<f16, u16>(x, rounding, saturate))
        }
        ElementType::Bf16 => {
            numbers::fill(&mut block, values, |x| to_float::<bf16, u16>(x, rounding, saturate))
        }
        _ => numbers::fill(&mut block, values, |x| to_float::<f32, u32>(x, rounding, saturate)),
    }
    block
}

fn to_whole(x: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => x.round_ties_even(),
        Rounding::NearestAway => x.round(),
        Rounding::Floor => x.floor(),
        Rounding::Ceil => x.ceil(),
        Rounding::Truncate => x.trunc(),
        Rounding::Odd if x.floor() % 2.0 == 0.0 => x.ceil(),
        Rounding::Odd => x.floor(),
    }
}

/// `Bits` is the unsigned integer as wide as `F`. Adding 1 to a float's bits moves it one step away from zero.
fn to_float<F: Number, Bits: Number>(x: f64, rounding: Rounding, saturate: bool) -> Bits {
    let value = |bits: Bits| bytemuck::cast::<Bits, F>(bits).cast::<f64>();
    let limit = F::max_value().cast::<f64>();
    let x = if saturate { x.clamp(-limit, limit) } else { x };
    let nearest: Bits = bytemuck::cast(x.cast::<F>());
    if rounding == Rounding::NearestEven || x.is_nan() || value(nearest) == x {
        return nearest;
    }
    let inner = if value(nearest).abs() > x.abs() { nearest - Bits::one() } else { nearest };
    let outer = inner + Bits::one();
    let away = match rounding {
        Rounding::NearestEven | Rounding::NearestAway => {
            nearest == outer || x - value(inner) == value(outer) - x
        }
        Rounding::Floor => x < 0.0,
        Rounding::Ceil => x > 0.0,
        Rounding::Truncate => false,
        Rounding::Odd => inner.cast::<u64>() % 2 == 0,
    };
    if away { outer } else { inner }
}
