//! XOR swizzles, which spread the rows of a tile over memory banks.

pub use super::scramble::Scramble;
use super::{
    PlainLayout, Refusal,
    choose::Choose,
    kind::{Kind, Plain, Structured},
    sealed::Trusted,
    tree::Tree,
    verdict::{Verdict, enforce},
};
use crate::{
    int::{
        Const, Stride,
        arithmetic::{CeilDiv, Int, IsKnown, IsZero, Magnitude, Min, Mul, ceil_div, mul},
        boolean::IfInt,
        natural::Natural,
    },
    tuple::outline::Outline,
};
use core::fmt::{self, Debug, Display};
use typenum::{U0, U1};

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
        const { enforce(Self::VERDICT, "Sw<{},{},{}> is no swizzle", &Self::NUMBERS) };
        const { Scramble::or_identity(BITS, BASE, SHIFT) }.apply(offset)
    }

    /// The layout whose offsets are those of `layout`, swizzled.
    #[inline(always)]
    #[must_use]
    pub const fn over<L: PlainLayout>(self, layout: L) -> Swizzled<Self, L> {
        const { enforce(Self::VERDICT, "Sw<{},{},{}> is no swizzle", &Self::NUMBERS) };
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

/// The `BASE` of a [`Swizzle`], as `Const<BASE>`. Only code that is generic over the base needs this bound.
///
/// ```
/// # use tile_algebra::{int::Const, layout::SwizzleBase, prelude::*};
/// fn atom<const BASE: usize>() -> impl FixedRank
/// where
///     Const<BASE>: SwizzleBase,
/// {
///     Swizzle::<3, BASE, 3>.over(layout!((8, 64):(64, 1)))
/// }
/// assert_eq!(atom::<3>().offset((1, 0)), 72);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be the base of a swizzle",
    note = "a base is at most 62; bound a const generic `BASE` by `Const<BASE>: SwizzleBase`"
)]
pub trait SwizzleBase: Rung {}
#[diagnostic::do_not_recommend]
impl<Base: Rung> SwizzleBase for Base {}

/// A row of the table that does arithmetic on a const generic. Its ends lead to themselves.
pub trait Rung {
    type Lower: SwizzleBase;
    type Higher: SwizzleBase;
    /// Two to the power of the base.
    type Run: Natural;
    type Swizzle<const BITS: usize, const SHIFT: isize>: AnySwizzle;
}

macro_rules! rungs {
    ($Run:ty, $lower:literal $base:literal $higher:literal $($more:literal)*) => {
        #[diagnostic::do_not_recommend]
        impl Rung for Const<$base> {
            type Lower = Const<$lower>;
            type Higher = Const<$higher>;
            type Run = $Run;
            type Swizzle<const BITS: usize, const SHIFT: isize> = Swizzle<BITS, $base, SHIFT>;
        }
        rungs!(typenum::UInt<$Run, typenum::B0>, $base $higher $($more)*);
    };
    ($Run:ty, $last:literal $again:literal) => {};
}
rungs!(U1, 0 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38
    39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 62);

/// A base, for elements that are `Factor` times narrower.
pub type Raised<Base, Factor> =
    <<<Factor as Natural>::Halved as Natural>::IsZero as Choose>::RaisedUnless<Base, Factor>;
/// A base, for elements that are `Factor` times wider.
pub type Lowered<Base, Factor> =
    <<<Factor as Natural>::Halved as Natural>::IsZero as Choose>::LoweredUnless<Base, Factor>;

pub trait AnySwizzle: Copy + Display + Eq + Send + Sync + 'static {
    const INSTANCE: Self;
    /// The bits, the base and the shift.
    const PARAMETERS: (usize, usize, isize);

    type Base: SwizzleBase;
    type With<Base: SwizzleBase>: AnySwizzle;
}

impl<const BITS: usize, const BASE: usize, const SHIFT: isize> AnySwizzle
    for Swizzle<BITS, BASE, SHIFT>
where
    Const<BASE>: SwizzleBase,
{
    const INSTANCE: Self = Self;
    const PARAMETERS: (usize, usize, isize) = (BITS, BASE, SHIFT);

    type Base = Const<BASE>;
    type With<Base: SwizzleBase> = Base::Swizzle<BITS, SHIFT>;
}

/// A layout followed by a [`Swizzle`]: `offset(c) = swizzle(origin + layout.offset(c))`.
///
/// An operation acts on the inner layout, and keeps the swizzle. Slicing moves `origin`, which then is a run-time value,
/// and reports an offset of 0, since a swizzle does not commute with addition. Anything else keeps a layout static.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let tile = Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1)));
/// let (row, moved_by) = tile.fix((2, ..));
/// assert_eq!(row.to_string(), "Sw<3,0,3> o 16 o (_8):(_1)");
/// assert_eq!(moved_by + row.offset(5), tile.offset((2, 5)));
///
/// let stages = tile.tile_to_shape(ints!((16, 8, 3)));
/// assert_eq!((size_of_val(&stages), stages.cosize(), stages.origin()), (0, 384, ints!(0)));
/// assert_eq!((row.swizzle(), row.inner(), row.shape()), (Swizzle, layout!((8):(1)), ints!((8))));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Swizzled<Sw, L, Origin = U0> {
    swizzle: Sw,
    origin: Origin,
    layout: L,
}

impl<Sw: Copy, L: PlainLayout, Origin: Stride> Swizzled<Sw, L, Origin> {
    /// The swizzle.
    #[must_use]
    pub const fn swizzle(self) -> Sw {
        self.swizzle
    }

    /// What is added to the inner layout's offsets before they are swizzled.
    #[must_use]
    pub const fn origin(self) -> Origin {
        self.origin
    }

    /// The layout under the swizzle.
    #[must_use]
    pub const fn inner(self) -> L {
        self.layout
    }

    /// The extents.
    #[inline(always)]
    #[must_use]
    pub fn shape(self) -> L::Shape {
        self.layout.shape()
    }
}

impl<Sw: AnySwizzle, L: PlainLayout, Origin: Stride> Structured for Swizzled<Sw, L, Origin> {
    const FROM_TYPE: Self =
        Self { swizzle: Sw::INSTANCE, origin: Origin::BLANK, layout: L::FROM_TYPE };

    type Tree = L::Tree;
    type Kind = Swizzling<Sw, Origin>;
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
    fn kind(&self) -> Self::Kind {
        Swizzling { swizzle: self.swizzle, origin: self.origin }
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
pub struct Swizzling<Sw, Origin> {
    swizzle: Sw,
    origin: Origin,
}

impl<Sw: AnySwizzle, Origin: Stride> Kind for Swizzling<Sw, Origin> {
    type Untagged = Self;
    type Bare = Self;
    type Moved = Swizzling<Sw, isize>;
    type Swizzle = Self;
    type TaggedIf<Keep: Tree> = Self;
    type Dressed<T: Tree> = Swizzled<Sw, T::Layout, Origin>;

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
    fn moved(self, offset: isize) -> (Self::Moved, isize) {
        (Swizzling { swizzle: self.swizzle, origin: self.origin.value().wrapping_add(offset) }, 0)
    }
    #[inline(always)]
    fn swizzle(self) -> Self {
        self
    }
}

/// The swizzle of a kind, with its origin, or [`NoSwizzle`].
pub trait MaybeSwizzle: Copy {
    /// With the origin if that is static, and with 0 if not.
    const SCRAMBLE: Option<Scramble>;
    /// Whether the parameters make a swizzle.
    const VALID: Verdict = Verdict::Holds;

    /// A power of two: aligned runs of so many sums stay runs of offsets. It is 0 without a swizzle.
    type Limit: Int;
    /// The bare kind, for elements that are `Wider / Narrower` times as wide.
    type Rescaled<Wider: Int, Narrower: Int>: Kind;

    fn scramble(self) -> Option<Scramble>;
    /// The caller has refused what [`rescales`] does.
    fn rescaled<Wider: Int, Narrower: Int>(
        self,
        wider: Wider,
        narrower: Narrower,
    ) -> Result<Self::Rescaled<Wider, Narrower>, Refusal>;
}

#[derive(Clone, Copy)]
pub struct NoSwizzle;

impl MaybeSwizzle for NoSwizzle {
    const SCRAMBLE: Option<Scramble> = None;

    type Limit = U0;
    type Rescaled<Wider: Int, Narrower: Int> = Plain;

    #[inline(always)]
    fn scramble(self) -> Option<Scramble> {
        None
    }
    #[inline(always)]
    fn rescaled<Wider: Int, Narrower: Int>(self, _: Wider, _: Narrower) -> Result<Plain, Refusal> {
        Ok(Plain)
    }
}

type RunOf<Sw> = <<Sw as AnySwizzle>::Base as Rung>::Run;

impl<Sw: AnySwizzle, Origin: Stride> MaybeSwizzle for Swizzling<Sw, Origin> {
    const SCRAMBLE: Option<Scramble> = {
        let (bits, base, shift) = Sw::PARAMETERS;
        Some(Scramble::or_identity(bits, base, shift).with_origin(match Origin::KNOWN {
            Some(origin) => origin,
            None => 0,
        }))
    };
    const VALID: Verdict =
        Verdict::of(Scramble::new(Sw::PARAMETERS.0, Sw::PARAMETERS.1, Sw::PARAMETERS.2));

    type Limit = IfInt<
        IsZero<Origin>,
        RunOf<Sw>,
        IfInt<IsKnown<Origin>, Min<<Magnitude<Origin> as Natural>::EvenPart, RunOf<Sw>>, usize>,
    >;
    type Rescaled<Wider: Int, Narrower: Int> = Swizzling<
        Sw::With<Raised<Lowered<Sw::Base, Magnitude<Wider>>, Magnitude<Narrower>>>,
        <Mul<CeilDiv<Origin, Wider>, Narrower> as Int>::AsStride,
    >;

    #[inline(always)]
    fn scramble(self) -> Option<Scramble> {
        Self::SCRAMBLE.map(|scramble| scramble.with_origin(self.origin.value()))
    }
    #[inline(always)]
    fn rescaled<Wider: Int, Narrower: Int>(
        self,
        wider: Wider,
        narrower: Narrower,
    ) -> Result<Self::Rescaled<Wider, Narrower>, Refusal> {
        rescales_origin(self.origin.value(), wider.value(), narrower.value()).into_result()?;
        let origin = mul(ceil_div(self.origin, wider), narrower).cast();
        Ok(Swizzling { swizzle: AnySwizzle::INSTANCE, origin })
    }
}

/// For positive factors.
#[inline(always)]
const fn rescales_origin(origin: isize, wider: isize, narrower: isize) -> Verdict {
    Verdict::unless(origin % wider != 0, Refusal::NotDivisible { value: origin, divisor: wider })
        .and(Verdict::unless(
            origin.checked_mul(narrower).is_none(),
            Refusal::Overflow { left: origin as i128, right: narrower as i128 },
        ))
}

/// What the types decide about [`MaybeSwizzle::rescaled`]. The factors decide the type of a swizzle.
pub const fn rescales<Sw: MaybeSwizzle>(wider: Option<isize>, narrower: Option<isize>) -> Verdict {
    match (Sw::SCRAMBLE, wider, narrower) {
        (None, ..) => Verdict::Holds,
        (Some(scramble), Some(wider @ 1..), Some(narrower @ 1..)) => scramble
            .rescales(wider as usize, narrower as usize)
            .and(rescales_origin(scramble.origin(), wider, narrower)),
        (_, Some(_), Some(_)) => Verdict::Refused(Refusal::NotPositive { value: 0 }),
        _ => Verdict::Refused(Refusal::NotStatic {}),
    }
}
