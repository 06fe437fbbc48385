//! Casts with a chosen rounding.
//!
//! Every value of a vector element is exact in `f64`. It is rounded there, to a value that the target's type has.

use std::vec::Vec;

use half::{bf16, f16};

use super::copy_any;
use super::epilogue::each;
use crate::compute::convert::convert;
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef, patches};
use crate::isa::Rounding;
use crate::tensor::Number;

/// The elements that are rounded at a time.
const STRIP: usize = 512;

/// Calls `$function::<T>` with the vector element that an `ElementInfo` names.
macro_rules! with_number {
    ($element:expr, $function:ident $arguments:tt) => {
        with_number!($element, $function $arguments: f32 f16 bf16 i32 u32 i16 u16 i8 u8)
    };
    ($element:expr, $function:ident $arguments:tt: $($type:ident)*) => {
        match $element {
            $(element if element.is::<$type>() => $function::<$type> $arguments,)*
            _ => unreachable!("the typed interface converts only vector elements"),
        }
    };
}

/// [`Number::cast`], to or from `f32`.
pub(super) fn convert_any(from: AnyRef<'_>, to: AnyMut<'_>) {
    fn from_f32<U: Number>(from: AnyRef<'_>, to: AnyMut<'_>) {
        convert::<f32, U>(from.typed(), to.typed());
    }
    fn to_f32<A: Number>(from: AnyRef<'_>, to: AnyMut<'_>) {
        convert::<A, f32>(from.typed(), to.typed());
    }
    match (from.element().is::<f32>(), to.element().is::<f32>()) {
        (true, true) => copy_any(from, to),
        (true, false) => with_number!(to.element(), from_f32(from, to)),
        (false, _) => with_number!(from.element(), to_f32(from, to)),
    }
}

/// Rounds each value once. Without `saturate`, integers wrap and floats may become infinite.
pub(super) fn cast(
    from: AnyRef<'_>,
    to: AnyMut<'_>,
    (rounding, saturate): (Rounding, bool),
    wide: &mut Vec<f64>,
) {
    fn widen<A: Number>(from: AnyRef<'_>, values: MatMut<'_, f64>) {
        convert::<A, f64>(from.typed(), values);
    }
    let is_half = to.element().is::<f16>() || to.element().is::<bf16>();
    let is_direct = to.element().is::<f32>() || (is_half && from.element().is::<f32>());
    if is_direct && rounding == Rounding::NearestEven && !saturate {
        return convert_any(from, to);
    }
    write_rounded(to, (rounding, saturate), wide, |origin, values| {
        let from = from.slice(origin, values.extent());
        with_number!(from.element(), widen(from, values));
    });
}

/// Writes the values that `source` gives for each patch, rounded as by [`cast`].
pub(super) fn write_rounded(
    mut to: AnyMut<'_>,
    (rounding, saturate): (Rounding, bool),
    wide: &mut Vec<f64>,
    source: impl Fn([usize; 2], MatMut<'_, f64>),
) {
    wide.resize(STRIP, 0.0);
    let columns = to.columns().min(STRIP);
    for (origin, extent) in patches(to.extent(), [STRIP / columns, columns]) {
        let (values, to) =
            (&mut wide[..extent[0] * extent[1]], to.reborrow().slice(origin, extent));
        source(origin, MatMut::new(values, extent, extent[1]));
        with_number!(to.element(), round_into(values, to, rounding, saturate));
    }
}

fn round_into<U: Number>(values: &mut [f64], to: AnyMut<'_>, rounding: Rounding, saturate: bool) {
    let (lowest, highest) = (U::min_value().cast::<f64>(), U::max_value().cast::<f64>());
    if U::IS_FLOAT {
        // Adding 1 to a float's bits gives its neighbour.
        let step = |from: U| {
            let mut next = from;
            bytemuck::bytes_of_mut(&mut next)[0] += 1;
            next.cast::<f64>() - from.cast::<f64>()
        };
        let steps = Steps { relative: step(U::one()), least: step(U::zero()) };
        round_floats(values, steps, highest, rounding, saturate);
    } else {
        round(values, Steps { relative: 0.0, least: 1.0 }, rounding);
        if !saturate {
            wrap(values, highest - lowest + 1.0, highest);
        }
    }
    convert::<f64, U>(MatRef::new(values, to.extent(), to.columns()), to.typed());
}

/// The spacing of a type's values: a share of the power of two below each, but no less than `least`.
#[derive(Clone, Copy)]
struct Steps {
    relative: f64,
    least: f64,
}

fn round_floats(values: &mut [f64], steps: Steps, limit: f64, rounding: Rounding, saturate: bool) {
    use Rounding::{Ceil, Floor, Odd, Truncate};
    // A finite value that is rounded toward zero stays finite.
    let low = if saturate || matches!(rounding, Ceil | Truncate | Odd) { -limit } else { f64::MIN };
    let high =
        if saturate || matches!(rounding, Floor | Truncate | Odd) { limit } else { f64::MAX };
    each(
        MatMut::of_row(values),
        |x, _| if saturate || x.is_finite() { x.clamp(low, high) } else { x },
    );
    round(values, steps, rounding);
}

fn round(values: &mut [f64], steps: Steps, rounding: Rounding) {
    fn by(values: &mut [f64], steps: Steps, to_whole: impl Fn(f64) -> f64) {
        each(MatMut::of_row(values), |x, _| {
            let power = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
            let step = (power * steps.relative).max(steps.least);
            if x.is_finite() { to_whole(x / step) * step } else { x }
        });
    }
    match rounding {
        Rounding::NearestEven => by(values, steps, f64::round_ties_even),
        Rounding::NearestAway => by(values, steps, f64::round),
        Rounding::Floor => by(values, steps, f64::floor),
        Rounding::Ceil => by(values, steps, f64::ceil),
        Rounding::Truncate => by(values, steps, f64::trunc),
        Rounding::Odd => by(values, steps, |x| {
            if (x / 2.0).floor() * 2.0 == x.floor() { x.ceil() } else { x.floor() }
        }),
    }
}

/// Keeps the low bits of whole numbers.
fn wrap(values: &mut [f64], modulus: f64, highest: f64) {
    each(MatMut::of_row(values), |x, _| {
        let low = x - (x / modulus).floor() * modulus;
        if low > highest { low - modulus } else { low }
    });
}
