//! The checks that a layout must pass before it is laid over a buffer.

use super::location::sealed::Properties;
use crate::layout::{
    Mapping, Refusal,
    measure::Measure,
    verdict::{Verdict, enforce},
};

/// What the types decide about `L` over elements of `element_bits` bits.
pub(crate) const fn suits_elements<L: Mapping>(element_bits: usize, mutable: bool) -> Verdict {
    let format = match L::FORMAT {
        Some(rule) => Verdict::unless(
            rule.element_bits != element_bits,
            Refusal::WrongElementWidth { format_bits: rule.element_bits, element_bits },
        ),
        None => Verdict::Holds,
    };
    if mutable { format.and(L::INJECTIVE) } else { format }
}

/// [`suits_elements`], for the elements of an ordinary engine.
pub(crate) const fn suits<T, L: Mapping>(mutable: bool) -> Verdict {
    suits_elements::<L>(size_of::<T>().saturating_mul(8), mutable)
}

/// In a `const` block, fails the build unless `L` [`suits`] a view of `T`s.
#[track_caller]
pub(super) const fn must_view<T, L: Mapping>(mutable: bool) {
    let template = if mutable {
        "cannot view these elements mutably through {}"
    } else {
        "cannot view these elements through {}"
    };
    enforce(suits::<T, L>(mutable), template, &[L::DESCRIPTION]);
}

pub(super) const fn suits_memory<L: Mapping, Memory: Properties>() -> Verdict {
    match (L::FORMAT, Memory::C0) {
        (Some(rule), Some(expected)) => {
            Verdict::unless(rule.c0 != expected, Refusal::WrongC0 { found: rule.c0, expected })
        }
        _ => Verdict::Holds,
    }
}

/// Checks that every offset from `origin`, padding included, is inside a buffer of `length` elements.
#[inline(always)]
pub(crate) fn check_fits(measure: Measure, origin: usize, length: usize) -> Result<(), Refusal> {
    if !measure.is_empty && measure.lowest < 0 && measure.lowest.unsigned_abs() > origin {
        return Err(Refusal::BeforeBuffer { offset: measure.lowest as i128, origin });
    }
    let past_origin =
        if measure.is_empty || measure.highest < 0 { 0 } else { measure.highest as usize + 1 };
    if origin > length || past_origin > length - origin {
        return Err(Refusal::ShortBuffer { needed: origin as i128 + past_origin as i128, length });
    }
    Ok(())
}

pub(super) fn check_aligned<T>(pointer: *const T) -> Result<(), Refusal> {
    match pointer.is_aligned() {
        true => Ok(()),
        false => Err(Refusal::Misaligned { address: pointer.addr(), alignment: align_of::<T>() }),
    }
}

/// The smallest buffer that holds a layout and its origin.
#[derive(Clone, Copy)]
#[cfg(feature = "alloc")]
pub(crate) struct Allocation {
    pub(crate) origin: usize,
    pub(crate) length: usize,
}

#[cfg(feature = "alloc")]
impl Allocation {
    #[inline]
    pub(crate) fn of(measure: Measure) -> Self {
        if measure.is_empty {
            return Self { origin: 0, length: 0 };
        }
        let origin = measure.lowest.min(0).unsigned_abs();
        Self { origin, length: origin + (measure.highest + 1).max(0) as usize }
    }
}
