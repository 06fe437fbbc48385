//! The work done on the way out of L0C.

use super::numbers;
use crate::device::backend::Block;
use crate::device::{ElementType, Quantizer};

/// Applies ReLU, then the quantisation word of each column if there are any, and converts to `output`.
pub(super) fn apply(
    mut sum: Block,
    relu: bool,
    words: Option<&[u64]>,
    output: ElementType,
) -> Block {
    if relu && sum.element == ElementType::I32 {
        sum.values_mut::<i32>().iter_mut().for_each(|x| *x = (*x).max(0));
    } else if relu {
        sum.values_mut::<f32>().iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x });
    }
    let Some(words) = words else {
        return if output == sum.element {
            sum
        } else {
            numbers::from_f32(output, sum.extent(), sum.values())
        };
    };
    let mut values = numbers::to_f32(&sum).into_owned();
    for (x, &word) in values.iter_mut().zip(words.iter().cycle()) {
        let quantizer = Quantizer::from_bits(word);
        *x *= quantizer.scale();
        if output.is_integer() {
            *x = f32::from(x.clamp(-256.0, 255.0).round_ties_even() as i16 + quantizer.offset());
        }
    }
    numbers::from_f32(output, sum.extent(), &values)
}
