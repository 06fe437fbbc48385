//! A swizzle by value, and the bounds on its offsets.

use crate::layout::{Refusal, leaves::Leaves, measure::Measure, verdict::Verdict};

/// A swizzle by value, and the origin that is added to a sum of strides before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scramble {
    origin: isize,
    source: isize,
    shift: isize,
    base: u32,
}

impl Scramble {
    /// The most elements whose swizzled offsets are visited to find their exact bounds.
    const MOST_VISITED: usize = 1 << 20;

    pub(crate) const fn new(bits: usize, base: usize, shift: isize) -> Result<Self, Refusal> {
        let top_bit = bits.saturating_add(base).saturating_add(shift.unsigned_abs());
        if shift.unsigned_abs() < bits {
            Err(Refusal::SwizzleOverlap { bits, shift })
        } else if top_bit > isize::BITS as usize - 2 {
            Err(Refusal::SwizzleTooWide { top_bit })
        } else {
            let lowest_source_bit = if shift > 0 { base + shift as usize } else { base };
            Ok(Self {
                origin: 0,
                source: ((1 << bits) - 1) << lowest_source_bit,
                shift,
                base: base as u32,
            })
        }
    }

    /// For parameters that are refused elsewhere, if at all.
    pub(crate) const fn or_identity(bits: usize, base: usize, shift: isize) -> Self {
        match Self::new(bits, base, shift) {
            Ok(scramble) => scramble,
            Err(_) => Self { origin: 0, source: 0, shift: 0, base: 0 },
        }
    }

    pub(crate) const fn origin(self) -> isize {
        self.origin
    }

    /// The longest part of a run of sums that stays a run of offsets, wherever such a part starts.
    pub(crate) const fn limit(self, run: usize) -> usize {
        1 << (run | self.origin as usize | 1 << self.base).trailing_zeros()
    }

    /// Whether the swizzle, leaving its origin aside, has a form for elements `wider / narrower` times as wide.
    pub(crate) const fn rescales(self, wider: usize, narrower: usize) -> Verdict {
        let (run, bits) = (1usize << self.base, self.source.count_ones() as usize);
        let raised = self.base as usize + narrower.trailing_zeros() as usize;
        Verdict::unless(!wider.is_power_of_two(), Refusal::NotPowerOfTwo { value: wider })
            .and(Verdict::unless(
                wider > run,
                Refusal::SwizzleSplitsElement { base: self.base as usize, factor: wider },
            ))
            .and(Verdict::unless(
                !narrower.is_power_of_two(),
                Refusal::NotPowerOfTwo { value: narrower },
            ))
            .and(Verdict::of(Self::new(bits, raised, self.shift)))
    }

    #[inline(always)]
    pub(crate) const fn with_origin(self, origin: isize) -> Self {
        Self { origin, ..self }
    }

    #[inline(always)]
    pub(crate) const fn apply(self, sum: isize) -> isize {
        let offset = sum.wrapping_add(self.origin);
        offset ^ self.aligned_with_target(offset & self.source)
    }

    #[inline(always)]
    const fn aligned_with_target(self, field: isize) -> isize {
        if self.shift < 0 { field << -self.shift } else { field >> self.shift }
    }

    /// A swizzle permutes each aligned block that holds its target field. This masks the place in such a block.
    #[inline(always)]
    const fn in_block(self) -> isize {
        (self.aligned_with_target(self.source) as usize + 1).next_power_of_two() as isize - 1
    }

    /// The number of offsets from 0, or from the lowest if that is lower, to the highest. Where there are too many leaves
    /// or sums to search, it counts whole blocks.
    pub(crate) const fn cosize(self, sums: Measure, leaves: &Result<Leaves, Refusal>) -> usize {
        if sums.is_empty {
            return 0;
        }
        let (Some(lowest), Some(highest)) =
            (sums.lowest.checked_add(self.origin), sums.highest.checked_add(self.origin))
        else {
            return usize::MAX;
        };
        let below = if lowest < 0 { self.extreme(lowest, -1, leaves) } else { 0 };
        self.extreme(highest, 1, leaves).abs_diff(below).saturating_add(1)
    }

    /// The furthest offset in the direction of `sign`. It lies in the block of the furthest sum, `end`.
    const fn extreme(self, end: isize, sign: isize, leaves: &Result<Leaves, Refusal>) -> isize {
        let (first, last) = (end & !self.in_block(), end | self.in_block());
        let (near, far) = if sign > 0 { (first, last) } else { (last, first) };
        let mut search = Search { scramble: self, sign, best: near, budget: Self::MOST_VISITED };
        match leaves {
            Ok(leaves) if search.visit(leaves, 0, end, end.abs_diff(near)) => search.best,
            _ => far,
        }
    }

    /// Bounds on the swizzled offsets, given those on the sums.
    #[inline]
    pub(crate) fn bound(
        self,
        sums: Measure,
        size: usize,
        sum_at: &dyn Fn(usize) -> isize,
    ) -> Result<Measure, Refusal> {
        let moved = |sum: isize| {
            let inside = |offset: &isize| offset.unsigned_abs() < 1 << (isize::BITS - 2);
            sum.checked_add(self.origin)
                .filter(inside)
                .ok_or(Refusal::Overflow { left: self.origin as i128, right: sum as i128 })
        };
        let (lowest, highest) = (moved(sums.lowest)?, moved(sums.highest)?);
        let in_block = self.in_block();
        let mut offsets = sums;
        (offsets.lowest, offsets.highest) = (lowest & !in_block, highest | in_block);
        if (offsets.lowest, offsets.highest) != (lowest, highest)
            && (1..=Self::MOST_VISITED).contains(&size)
        {
            (offsets.lowest, offsets.highest) = (0..size)
                .map(|index| self.apply(sum_at(index)))
                .fold((isize::MAX, isize::MIN), |(lowest, highest), offset| {
                    (lowest.min(offset), highest.max(offset))
                });
        }
        Ok(offsets)
    }
}

/// Steps back from the furthest sum of a layout, through those in its block.
struct Search {
    scramble: Scramble,
    sign: isize,
    best: isize,
    budget: usize,
}

impl Search {
    /// Visits `sum`, and those up to `room` back from it along the leaves from `leaf`. It fails when the budget is spent.
    const fn visit(&mut self, leaves: &Leaves, mut leaf: usize, sum: isize, room: usize) -> bool {
        let offset = self.scramble.with_origin(0).apply(sum);
        if (offset - self.best) * self.sign > 0 {
            self.best = offset;
        }
        while leaf < leaves.count {
            let (step, mut count) = (leaves.strides[leaf].unsigned_abs(), 1);
            while step > 0 && count < leaves.extents[leaf] as usize && count * step <= room {
                let (back, spent) = (count * step, self.budget == 0);
                self.budget = self.budget.saturating_sub(1);
                if spent
                    || !self.visit(leaves, leaf + 1, sum - self.sign * back as isize, room - back)
                {
                    return false;
                }
                count += 1;
            }
            leaf += 1;
        }
        true
    }
}
