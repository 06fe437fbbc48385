//! XOR swizzles, which spread the rows of a tile over memory banks.

use super::{
    PlainLayout, Refusal,
    kind::{Kind, Structured},
    measure::Measure,
    sealed::Trusted,
    tree::Tree,
    verdict::{Verdict, refuse},
};
use crate::{
    int::{Stride, arithmetic::Int},
    tuple::outline::Outline,
};
use core::fmt::{self, Debug, Display};
use typenum::U0;

/// XORs one field of `BITS` bits of an offset into another. It is its own inverse.
///
/// For `SHIFT >= 0` the field at bit `BASE + SHIFT` goes into the one at bit `BASE`; for a negative `SHIFT`
/// the field at `BASE` goes into the one at `BASE - SHIFT`. Fields that overlap do not compile.
///
/// ```
/// # use tile_algebra::prelude::*;
/// assert_eq!(Swizzle::<2, 4, 2>.apply(220), 236);
///
/// // Each row of this tile starts in another bank.
/// let tile = Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1)));
/// assert_eq!([0, 1, 2].map(|row| tile.offset((row, 0))), [0, 9, 18]);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Swizzle<const BITS: usize, const BASE: usize, const SHIFT: isize>;

impl<const BITS: usize, const BASE: usize, const SHIFT: isize> Swizzle<BITS, BASE, SHIFT> {
    const VERDICT: Verdict = Verdict::of(Scramble::new(BITS, BASE, SHIFT));
    const NUMBERS: [Outline; 3] = [Outline::of(BITS), Outline::of(BASE), Outline::Int(Some(SHIFT))];

    /// The swizzled offset.
    #[inline(always)]
    #[must_use]
    pub fn apply(self, offset: isize) -> isize {
        refuse!(
            Self::VERDICT,
            "Sw<{},{},{}> is no swizzle",
            Self::NUMBERS[0],
            Self::NUMBERS[1],
            Self::NUMBERS[2]
        );
        Self::SCRAMBLE.apply(offset)
    }

    /// The layout whose offsets are those of `layout`, swizzled.
    #[inline(always)]
    #[must_use]
    pub fn over<L: PlainLayout>(self, layout: L) -> Swizzled<Self, L> {
        refuse!(
            Self::VERDICT,
            "Sw<{},{},{}> is no swizzle",
            Self::NUMBERS[0],
            Self::NUMBERS[1],
            Self::NUMBERS[2]
        );
        Swizzled { swizzle: self, origin: U0::BLANK, layout }
    }
}

impl<const BITS: usize, const BASE: usize, const SHIFT: isize> Display
    for Swizzle<BITS, BASE, SHIFT>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sw<{BITS},{BASE},{SHIFT}>")
    }
}

impl<const BITS: usize, const BASE: usize, const SHIFT: isize> Debug
    for Swizzle<BITS, BASE, SHIFT>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

pub trait AnySwizzle: Copy + Display + Eq + Send + Sync + 'static {
    const SCRAMBLE: Scramble;
}

impl<const BITS: usize, const BASE: usize, const SHIFT: isize> AnySwizzle
    for Swizzle<BITS, BASE, SHIFT>
{
    const SCRAMBLE: Scramble = match Scramble::new(BITS, BASE, SHIFT) {
        Ok(scramble) => scramble,
        Err(_) => Scramble { origin: 0, source: 0, shift: 0 },
    };
}

/// A swizzle by value, and the origin that is added to a sum of strides before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scramble {
    origin: isize,
    source: isize,
    shift: isize,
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
            Ok(Self { origin: 0, source: ((1 << bits) - 1) << lowest_source_bit, shift })
        }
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
        // A swizzle permutes each aligned block that holds its target field.
        let in_block =
            (self.aligned_with_target(self.source) as usize + 1).next_power_of_two() as isize - 1;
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

/// A layout followed by a [`Swizzle`]: `offset(c) = swizzle(origin + layout.offset(c))`.
///
/// Slicing moves `origin` and reports an offset of 0, since a swizzle does not commute with addition.
/// Its `cosize` is an upper bound: whole blocks of the swizzle, where the layout fills them or has over 2²⁰ elements.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let tile = Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1)));
/// let (row, moved_by) = tile.fix((2, ..));
/// assert_eq!(row.to_string(), "Sw<3,0,3> o 16 o (_8):(_1)");
/// assert_eq!(moved_by + row.offset(5), tile.offset((2, 5)));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Swizzled<Sw, L, Origin = U0> {
    swizzle: Sw,
    origin: Origin,
    layout: L,
}

impl<Sw: AnySwizzle, L: PlainLayout, Origin: Stride> Structured for Swizzled<Sw, L, Origin> {
    type Tree = L::Tree;
    type Kind = Swizzling<Sw>;
    type Axes = L::Axes;

    #[inline(always)]
    fn axes(&self) -> Self::Axes {
        self.layout.axes()
    }
    #[inline(always)]
    fn tree(&self) -> L::Tree {
        self.layout.tree()
    }
    #[inline(always)]
    fn kind(&self) -> Swizzling<Sw> {
        Swizzling { swizzle: self.swizzle, origin: self.origin.value() }
    }
}

impl<Sw: AnySwizzle, L: PlainLayout, Origin: Stride> Display for Swizzled<Sw, L, Origin> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if Origin::KNOWN.is_some() { "_" } else { "" };
        write!(f, "{} o {mark}{} o {}", self.swizzle, self.origin.value(), self.layout)
    }
}

impl<Sw: AnySwizzle, L: PlainLayout, Origin: Stride> Debug for Swizzled<Sw, L, Origin> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

#[derive(Clone, Copy)]
pub struct Swizzling<Sw> {
    swizzle: Sw,
    origin: isize,
}

impl<Sw: AnySwizzle> Kind for Swizzling<Sw> {
    type Untagged = Self;
    type Bare = Self;
    type TaggedIf<Keep: Tree> = Self;
    type Dressed<T: Tree> = Swizzled<Sw, T::Layout, isize>;

    #[inline(always)]
    fn untagged(self) -> Self {
        self
    }
    #[inline(always)]
    fn bare(self) -> Self {
        self
    }
    #[inline(always)]
    fn tagged_if<Keep: Tree>(self) -> Self {
        self
    }
    #[inline(always)]
    fn dress<T: Tree>(self, tree: T, trusted: Trusted) -> Self::Dressed<T> {
        Swizzled { swizzle: self.swizzle, origin: self.origin, layout: tree.layout(trusted) }
    }
    #[inline(always)]
    fn moved(self, offset: isize) -> (Self, isize) {
        (Self { origin: self.origin.wrapping_add(offset), ..self }, 0)
    }
    #[inline(always)]
    fn scramble(self) -> Option<Scramble> {
        Some(Sw::SCRAMBLE.with_origin(self.origin))
    }
}
