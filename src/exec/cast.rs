//! Casts with a chosen rounding.
//!
//! Every value of a vector element is exact in `f64`. It is rounded there, to a value that the target's type has.

use std::vec::Vec;

use half::{bf16, f16};

use super::epilogue::each;
use super::{Workspace, copy_any};
use crate::compute::convert::convert;
use crate::compute::lanes;
use crate::compute::mat::{AnyMut, AnyRef, MatMut, MatRef, patches};
use crate::isa::{ElementType, Rounding};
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

/// [`Number::cast`], to or from `f32`, or from `i8`.
pub(super) fn convert_any(from: AnyRef<'_>, to: AnyMut<'_>) {
    fn from_f32<U: Number>(from: AnyRef<'_>, to: AnyMut<'_>) {
        convert::<f32, U>(from.typed(), to.typed());
    }
    fn to_f32<A: Number>(from: AnyRef<'_>, to: AnyMut<'_>) {
        convert::<A, f32>(from.typed(), to.typed());
    }
    fn from_i8<U: Number>(from: AnyRef<'_>, to: AnyMut<'_>) {
        convert::<i8, U>(from.typed(), to.typed());
    }
    if from.element().is::<i8>() {
        return with_number!(to.element(), from_i8(from, to));
    }
    match (from.element().is::<f32>(), to.element().is::<f32>()) {
        (true, true) => copy_any(from, to),
        (true, false) => with_number!(to.element(), from_f32(from, to)),
        (false, _) => with_number!(from.element(), to_f32(from, to)),
    }
}

/// As [`cast`], between any `types` that the vector unit casts. A window does not tell the microfloats from `u8`.
#[cfg_attr(not(feature = "fp8"), expect(unused_variables, reason = "there are no microfloats"))]
pub(super) fn cast_between(
    types: [ElementType; 2],
    from: AnyRef<'_>,
    to: AnyMut<'_>,
    rules: (Rounding, bool),
    Workspace { wide, staging: [decoded, singles, _], .. }: &mut Workspace,
) {
    #[cfg(feature = "fp8")]
    let from = match types {
        [source, ElementType::F32] if source.is_microfloat() && !rules.1 => {
            return super::microfloats::decode(source, from.bits(), to.bits());
        }
        [source, _] if source.is_microfloat() => {
            let mut decoded = decoded.matrix(ElementType::F32.info(), from.extent());
            super::microfloats::decode(source, from.bits(), decoded.reborrow().bits());
            decoded.into_ref()
        }
        _ => from,
    };
    #[cfg(feature = "fp8")]
    if types[1].is_microfloat() {
        // `f32` has every value of the floats, so `encode` is then the only rounding.
        let is_direct = rules.0 == Rounding::NearestEven && !types[0].is_integer();
        return for_each_strip(to, wide, |origin, values, to| {
            let (from, mut singles) = (
                from.slice(origin, to.extent()),
                singles.matrix(ElementType::F32.info(), to.extent()),
            );
            if is_direct {
                convert_any(from, singles.reborrow());
            } else {
                widen(from, values);
                super::microfloats::round(types[1], values, rules);
                convert::<f64, f32>(
                    MatRef::new(values, to.extent(), to.columns()),
                    singles.reborrow().bits(),
                );
            }
            super::microfloats::encode(types[1], singles.as_ref().bits(), to.bits(), rules.1);
        });
    }
    cast(from, to, rules, wide);
}

/// Rounds each value once. Without `saturate`, integers wrap and floats may become infinite.
pub(super) fn cast(
    from: AnyRef<'_>,
    to: AnyMut<'_>,
    (rounding, saturate): (Rounding, bool),
    wide: &mut Vec<f64>,
) {
    let (source, target) = (from.element(), to.element());
    let is_half = target.is::<f16>() || target.is::<bf16>();
    let is_direct = target.is::<f32>() || (is_half && (source.is::<f32>() || source.is::<i8>()));
    if is_direct && rounding == Rounding::NearestEven && !saturate {
        return convert_any(from, to);
    }
    for_each_strip(to, wide, |origin, values, to| {
        widen(from.slice(origin, to.extent()), values);
        with_number!(target, round_into(values, to, rounding, saturate));
    });
}

/// Turns the infinities of a 16-bit float into its largest values, and NaN into 0. Other types stay as they are.
pub(super) fn saturate_halves(values: AnyMut<'_>) {
    let infinity = match values.element() {
        element if element.is::<f16>() => f16::INFINITY.to_bits(),
        element if element.is::<bf16>() => bf16::INFINITY.to_bits(),
        _ => return,
    };
    let mut values = values.bits::<u16>();
    for (at, _) in patches(values.extent(), [1, 1]) {
        let bits = values.get_mut(at);
        *bits = if *bits & 0x7fff > infinity {
            0
        } else {
            *bits - u16::from(*bits & 0x7fff == infinity)
        };
    }
}

/// Writes the running sums of each row, rounded as by [`cast`]. Integers wrap.
pub(super) fn running_sums(from: AnyRef<'_>, to: AnyMut<'_>, wide: &mut Vec<f64>) {
    let is_float =
        to.element().is::<f32>() || to.element().is::<f16>() || to.element().is::<bf16>();
    let mut total = -0.0;
    for_each_strip(to, wide, |origin, values, to| {
        widen(from.slice(origin, to.extent()), values);
        for row in values.chunks_mut(to.columns()) {
            lanes::running_sums(if origin[1] == 0 { -0.0 } else { total }, row);
            total = row[row.len() - 1];
        }
        if !is_float {
            // Only the low bits count, and without the others the sums stay exact.
            total = f64::from(total as i64 as u32);
        }
        with_number!(to.element(), round_into(values, to, Rounding::NearestEven, false));
    });
}

/// Writes `start + row · steps[0] + column · steps[1]`, rounded as by [`cast`]. Integers wrap.
pub(super) fn ramp(start: i32, steps: [i32; 2], to: AnyMut<'_>, wide: &mut Vec<f64>) {
    for_each_strip(to, wide, |[top, left], values, to| {
        for (row, values) in (top as i64..).zip(values.chunks_mut(to.columns())) {
            let first = i64::from(start) + row * i64::from(steps[0]);
            for (column, value) in (left as i64..).zip(values) {
                *value = (first + column * i64::from(steps[1])) as f64;
            }
        }
        with_number!(to.element(), round_into(values, to, Rounding::NearestEven, false));
    });
}

/// Visits each patch of `to`, row by row, with its origin and with room for its values.
fn for_each_strip(
    mut to: AnyMut<'_>,
    wide: &mut Vec<f64>,
    mut visit: impl FnMut([usize; 2], &mut [f64], AnyMut<'_>),
) {
    wide.resize(STRIP, 0.0);
    let columns = to.columns().min(STRIP);
    for (origin, extent) in patches(to.extent(), [STRIP / columns, columns]) {
        visit(origin, &mut wide[..extent[0] * extent[1]], to.reborrow().slice(origin, extent));
    }
}

fn widen(from: AnyRef<'_>, values: &mut [f64]) {
    fn typed<A: Number>(from: AnyRef<'_>, values: &mut [f64]) {
        convert::<A, f64>(from.typed(), MatMut::new(values, from.extent(), from.columns()));
    }
    with_number!(from.element(), typed(from, values));
}

fn round_into<U: Number>(values: &mut [f64], to: AnyMut<'_>, rounding: Rounding, saturate: bool) {
    let (lowest, highest) = (U::min_value().cast::<f64>(), U::max_value().cast::<f64>());
    if U::IS_FLOAT && rounding == Rounding::NearestEven && !saturate {
        // The conversion rounds in just this way.
    } else if U::IS_FLOAT {
        // Adding 1 to a float's bits gives its neighbour.
        let step = |from: U| {
            let mut next = from;
            bytemuck::bytes_of_mut(&mut next)[0] += 1;
            next.cast::<f64>() - from.cast::<f64>()
        };
        let steps = Steps { relative: step(U::one()), least: step(U::zero()) };
        round_floats(values, steps, highest, rounding, saturate);
    } else {
        match rounding {
            Rounding::NearestEven => each(MatMut::of_row(values), |x, _| x.round_ties_even()),
            _ => round(values, Steps { relative: 0.0, least: 1.0 }, rounding),
        }
        if !saturate {
            wrap(values, highest - lowest + 1.0, highest);
        }
    }
    convert::<f64, U>(MatRef::new(values, to.extent(), to.columns()), to.typed());
}

/// The spacing of a type's values: a share of the power of two below each, but no less than `least`.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub(super) relative: f64,
    pub(super) least: f64,
}

pub(super) fn round_floats(
    values: &mut [f64],
    steps: Steps,
    limit: f64,
    rounding: Rounding,
    saturate: bool,
) {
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
