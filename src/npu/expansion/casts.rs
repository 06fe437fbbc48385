//! Casts that a chip lacks, as chains of those that it has. A chain rounds as one cast would.

use super::sequence::{Extent, Sequence, Unit};
use crate::isa::ElementType::{
    self, Bf16, F16, F32, Fp4E2M1, Fp8E4M3, Fp8E5M2, I8, I16, I32, ScaleE8M0, U8, U16, U32,
};
use crate::isa::Rounding;

/// The types that a chain may pass through, or an operation be done in.
pub(super) const WORKING_TYPES: [ElementType; 5] = [I16, F16, Bf16, I32, F32];

/// The signed integer with the bits of an unsigned one. Any other type is its own.
pub(crate) fn signed_twin(element: ElementType) -> ElementType {
    match element {
        U8 => I8,
        U16 => I16,
        U32 => I32,
        other => other,
    }
}

/// Whether `wide` has every value of `narrow`.
pub(super) fn holds(wide: ElementType, narrow: ElementType) -> bool {
    let others: &[ElementType] = match wide {
        F32 => &[F16, Bf16, I8, U8, I16, U16, Fp8E4M3, Fp8E5M2, Fp4E2M1, ScaleE8M0],
        Bf16 => &[I8, U8, Fp8E4M3, Fp8E5M2, Fp4E2M1, ScaleE8M0],
        F16 => &[I8, U8, Fp8E4M3, Fp8E5M2, Fp4E2M1],
        I32 => &[I8, U8, I16, U16],
        U32 => &[U8, U16],
        I16 => &[I8, U8],
        U16 => &[U8],
        _ => &[],
    };
    wide == narrow || others.contains(&narrow)
}

impl Unit<'_> {
    /// Nothing, if it cannot be built.
    pub(super) fn cast(
        self,
        [from, to]: [ElementType; 2],
        rules @ (rounding, _): (Rounding, bool),
        extent: Extent,
    ) -> Option<Sequence> {
        if from == to || self.0.has_cast(from, to, rounding) {
            return Some(self.pass(wider(from, to), extent));
        }
        let stops = || {
            WORKING_TYPES.into_iter().filter(|&stop| {
                stop != from && stop != to && (holds(stop, from) || holds(stop, to))
            })
        };
        let chain = |types: &[ElementType]| self.chain(types, rules, extent);
        let shortest = chain(&[from, to])
            .or_else(|| self.cheapest(stops().filter_map(|stop| chain(&[from, stop, to]))))
            .or_else(|| {
                self.cheapest(
                    stops().flat_map(|a| stops().filter_map(move |b| chain(&[from, a, b, to]))),
                )
            });
        shortest.or_else(|| {
            // An unsigned integer goes as its signed twin, and a test, an addition and a choice mend its upper half.
            let twins =
                [from, to].map(|element| if element == U8 { U8 } else { signed_twin(element) });
            let mend = self
                .pass(wider(from, to), extent)
                .times(3)
                .holding(self.temporary(wider(from, to), extent));
            Some(
                self.cast(Some(twins).filter(|&twins| twins != [from, to])?, rules, extent)?
                    .then(mend),
            )
        })
    }

    fn chain(
        self,
        types: &[ElementType],
        (rounding, saturate): (Rounding, bool),
        extent: Extent,
    ) -> Option<Sequence> {
        let (source, target) = (types[0], types[types.len() - 1]);
        let (mut sequence, mut is_whole, mut held) = (Sequence::default(), source.is_integer(), 0);
        for (&from, &to) in types.iter().zip(&types[1..]) {
            let is_exact = holds(to, source) || holds(to, from) || (is_whole && to.is_integer());
            // Rounding to odd keeps a second rounding to nearest from changing the result.
            let is_early = to != target
                && !to.is_integer()
                && matches!(rounding, Rounding::NearestEven | Rounding::NearestAway);
            let rounding = if is_early { Rounding::Odd } else { rounding };
            let is_exact = is_exact || (is_whole && target.is_integer());
            let (has, pass) = (
                |rounding| self.0.has_cast(from, to, rounding),
                self.pass(wider(from, to), extent),
            );
            let hop = if has(rounding) || (is_exact && self.0.instructions.converts(from, to)) {
                pass
            } else if rounding == Rounding::Odd && has(Rounding::Floor) && has(Rounding::Ceil) {
                // Both neighbours, a test of the last bit of one, and a choice.
                pass.times(5).holding(2 * self.temporary(to, extent))
            } else {
                return None;
            };
            let made = if to == target { 0 } else { self.temporary(to, extent) };
            sequence = sequence.then(hop.holding(held + made));
            (held, is_whole) = (made, is_whole || to.is_integer());
        }
        if !saturate && target.is_integer() && types.len() > 2 && !holds(target, source) {
            // A mask keeps the low bits, which a cast on the way would not.
            sequence = sequence.then(self.pass(wider(source, target), extent));
        }
        Some(sequence)
    }
}

fn wider(a: ElementType, b: ElementType) -> ElementType {
    if a.bits() >= b.bits() { a } else { b }
}
