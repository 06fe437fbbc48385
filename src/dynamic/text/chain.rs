//! The value of pieces joined by `o`.

use alloc::vec::Vec;

use super::ParseError;
use super::evaluate::{Evaluated, Value};
use super::pasted::{Address, Pointer};
use super::syntax::{Form, Node};
use crate::dynamic::DynSwizzle;
use crate::dynamic::composed::Stage;
use crate::dynamic::leaf::{divide_exactly, positive};
use crate::dynamic::tree::Outcome;
use crate::layout::Refusal;

/// The values of the layout `last`, passed through `outer` from right to left.
pub(super) fn chain(outer: &[&Node], last: &Node) -> Evaluated {
    let mut composed = last.placed()?;
    let mut pieces = outer.iter().rev().peekable();
    while let Some(piece) = pieces.next() {
        let stages = match &piece.form {
            Form::Pointer(pointer) => {
                let is_unset = pointer.address == Address::Unset;
                let swizzle = pointer.swizzle.as_deref().or_else(|| {
                    pieces
                        .next_if(|next| is_unset && matches!(next.form, Form::Swizzle(_)))
                        .copied()
                });
                swizzle.map_or(Ok(Vec::new()), |swizzle| swizzled_pointer(swizzle, pointer))?
            }
            _ => match piece.value()? {
                Value::Tuple(offset) => [Stage::Add(offset)].into(),
                Value::Swizzle(swizzle) => [Stage::Swizzle(swizzle)].into(),
                other => match other.as_composed() {
                    Some(layout) => layout.into_stages(),
                    None => {
                        return piece
                            .mismatch("a layout, a swizzle, a pointer or an offset", &other);
                    }
                },
            },
        };
        for stage in stages {
            composed.push(stage).map_err(|reason| reason.of("offset"))?;
        }
    }
    Ok(Value::simplest(composed)?)
}

fn swizzled_pointer(swizzle: &Node, pointer: &Pointer) -> Result<Vec<Stage>, ParseError> {
    let address = if let Address::Bytes(address) = pointer.address { address } else { 0 };
    let stages = in_elements(swizzle.read_swizzle()?, pointer.bits, address);
    stages.map_err(|reason| swizzle.invalid(reason.of("swizzle")))
}

/// `x -> (swizzle(address + x * bytes) - address) / bytes`, counted in elements throughout.
fn in_elements(on_bytes: DynSwizzle, bits: Option<usize>, address: u64) -> Outcome<Vec<Stage>> {
    if on_bytes.bits() == 0 {
        return Ok(Vec::new());
    }
    let bits = bits.ok_or(Refusal::UnknownWidth {})?;
    let on_bits = on_bytes.narrowed(8)?;
    let swizzle = Stage::Swizzle(on_bits.widened(bits)?);
    // The pattern repeats, so only the place in it matters.
    let period = 1 << (on_bytes.base() + on_bytes.bits() + on_bytes.shift().unsigned_abs());
    Ok(match divide_exactly((address % period * 8) as isize, positive(bits)?)? {
        0 => [swizzle].into(),
        place => [Stage::Add(place.into()), swizzle, Stage::Add((-place).into())].into(),
    })
}
