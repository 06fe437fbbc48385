//! Arithmetic on leaves that may be static or not. A result is static when its operands are.
//!
//! A predicate means "known to hold", so it is `No` for a run-time leaf. Run-time values saturate, and
//! every layout refuses the saturated ones.

use super::{
    Extent, Stride,
    boolean::{And, Bool, IfInt, No, Not, Or, Xor, Yes},
    natural::{self, Ceiling, Difference, Equals, Floor, IsBelow, IsMultiple, Natural, Sum},
};
use core::fmt::Debug;
use typenum::{NInt, NonZero, U0};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an extent or a stride: only `usize`, `isize` and static numbers can"
)]
pub trait Int: Copy + Debug + Eq + Send + Sync + 'static {
    /// The value, if it is static.
    const KNOWN: Option<isize>;
    /// The value if it is static, and 0 if not.
    const BLANK: Self;

    type IsKnown: Bool;
    type IsNegative: Bool;
    type IsZero: Bool;
    type IsOne: Bool;
    /// The absolute value if it is static, and 0 if not.
    type Magnitude: Natural;
    /// The entry of a coordinate that a basis stride adds to, counted from 1. It is 0 for a plain number.
    type Entry: Natural;
    type AsExtent: Extent;
    type AsStride: Stride;

    // Members and not plain aliases, so that an unknown operand is mentioned once and not copied into a formula.
    type Mul<Other: Int>: Int;
    type CeilDiv<Other: Int>: Int;
    type Min<Other: Int>: Int;
    type Sub<Other: Int>: Int;
    type IsSame<Other: Int>: Bool;

    /// A `usize` keeps its bits, so one above `isize::MAX` comes back negative.
    fn value(self) -> isize;
    /// A static type ignores `value`, so values need no recursion over digits.
    fn from_value(value: isize) -> Self;

    #[inline(always)]
    fn cast<Other: Int>(self) -> Other {
        Other::from_value(self.value())
    }
}

macro_rules! static_operations {
    ($Magnitude:ty, $Negative:ty) => {
        type Mul<Other: Int> = IfInt<
            Or<Other::IsKnown, <Self as Int>::IsZero>,
            Signed<
                Xor<$Negative, Other::IsNegative>,
                <$Magnitude as Natural>::Times<Other::Magnitude>,
            >,
            isize,
        >;
        type CeilDiv<Other: Int> =
            IfInt<Other::IsKnown, Signed<$Negative, Ceiling<$Magnitude, Other::Magnitude>>, isize>;
        type Min<Other: Int> =
            IfInt<Other::IsKnown, IfInt<IsBelow<$Magnitude, Other::Magnitude>, Self, Other>, isize>;
        type Sub<Other: Int> =
            IfInt<Other::IsKnown, Difference<$Magnitude, Other::Magnitude>, isize>;
        type IsSame<Other: Int> = And<
            And<Other::IsKnown, Not<Xor<$Negative, Other::IsNegative>>>,
            Equals<$Magnitude, Other::Magnitude>,
        >;
    };
}

impl<N: Natural> Int for N {
    const KNOWN: Option<isize> = Some(N::SATURATED);
    const BLANK: Self = N::INSTANCE;

    type IsKnown = Yes;
    type IsNegative = No;
    type IsZero = <N as Natural>::IsZero;
    type IsOne = <N as Natural>::IsOne;
    type Magnitude = N;
    type Entry = U0;
    type AsExtent = N;
    type AsStride = N;
    static_operations!(N, No);

    #[inline(always)]
    fn value(self) -> isize {
        N::SATURATED
    }
    #[inline(always)]
    fn from_value(_: isize) -> Self {
        N::INSTANCE
    }
}

impl<N: Natural + NonZero> Int for NInt<N> {
    const KNOWN: Option<isize> = Some(-N::SATURATED);
    const BLANK: Self = natural::instance();

    type IsKnown = Yes;
    type IsNegative = Yes;
    type IsZero = No;
    type IsOne = No;
    type Magnitude = N;
    type Entry = U0;
    type AsExtent = N;
    type AsStride = Self;
    static_operations!(N, Yes);

    #[inline(always)]
    fn value(self) -> isize {
        -N::SATURATED
    }
    #[inline(always)]
    fn from_value(_: isize) -> Self {
        Self::BLANK
    }
}

macro_rules! run_time_ints {
    ($($int:ty),*) => {$(
        impl Int for $int {
            const KNOWN: Option<isize> = None;
            const BLANK: Self = 0;

            type IsKnown = No;
            type IsNegative = No;
            type IsZero = No;
            type IsOne = No;
            type Magnitude = U0;
            type Entry = U0;
            type AsExtent = usize;
            type AsStride = isize;
            type Mul<Other: Int> = IfInt<Other::IsZero, U0, isize>;
            type CeilDiv<Other: Int> = isize;
            type Min<Other: Int> = isize;
            type Sub<Other: Int> = isize;
            type IsSame<Other: Int> = No;

            #[inline(always)]
            fn value(self) -> isize {
                self as isize
            }
            #[inline(always)]
            fn from_value(value: isize) -> Self {
                value as Self
            }
        }
    )*};
}
run_time_ints!(usize, isize);

pub type Magnitude<A> = <A as Int>::Magnitude;
pub type IsKnown<A> = <A as Int>::IsKnown;
pub type IsNegative<A> = <A as Int>::IsNegative;
pub type IsZero<A> = <A as Int>::IsZero;
pub type IsOne<A> = <A as Int>::IsOne;
pub type BothKnown<A, B> = And<IsKnown<A>, IsKnown<B>>;
pub type Signed<Negative, N> = IfInt<Negative, <N as Natural>::Negated, N>;
type IfKnown<A, B, Result> = IfInt<BothKnown<A, B>, Result, isize>;

pub type IsSame<A, B> = <A as Int>::IsSame<B>;
/// `|A| < |B|`
pub type IsSmaller<A, B> = And<BothKnown<A, B>, IsBelow<Magnitude<A>, Magnitude<B>>>;
pub type IsLess<A, B> = Or<
    And<IsNegative<A>, Or<Not<IsNegative<B>>, IsSmaller<B, A>>>,
    And<Not<Or<IsNegative<A>, IsNegative<B>>>, IsSmaller<A, B>>,
>;
pub type IsDivisible<A, B> =
    Or<IsOne<B>, And<BothKnown<A, B>, IsMultiple<Magnitude<A>, Magnitude<B>>>>;

/// A static 0 absorbs a run-time factor. A stride stands first, so that a basis stride keeps its entry.
pub type Mul<A, B> = <A as Int>::Mul<B>;
#[inline(always)]
pub fn mul<A: Int, B: Int>(a: A, b: B) -> Mul<A, B> {
    Int::from_value(a.value().saturating_mul(b.value()))
}

pub type Neg<A> = IfKnown<A, A, Signed<Not<IsNegative<A>>, Magnitude<A>>>;
#[inline(always)]
pub fn neg<A: Int>(a: A) -> Neg<A> {
    Int::from_value(a.value().saturating_neg())
}

/// `|A| + |B|`
pub type Add<A, B> = IfKnown<A, B, Sum<Magnitude<A>, Magnitude<B>>>;
/// `A - B`, for `A >= B >= 0`.
pub type Sub<A, B> = <A as Int>::Sub<B>;
/// `|A| / |B|`, rounded down.
pub type Div<A, B> = IfKnown<A, B, Floor<Magnitude<A>, Magnitude<B>>>;

/// `|A| / |B|`, rounded up, with the sign of `A`.
pub type CeilDiv<A, B> = <A as Int>::CeilDiv<B>;
/// Divides by 0 as by 1; callers rule out the cases where that would matter.
#[inline(always)]
pub fn ceil_div<A: Int, B: Int>(a: A, b: B) -> CeilDiv<A, B> {
    let quotient = a.value().unsigned_abs().div_ceil(b.value().unsigned_abs().max(1)) as isize;
    Int::from_value(if a.value() < 0 { quotient.wrapping_neg() } else { quotient })
}

/// The larger of two counts.
pub type Max<A, B> = IfKnown<A, B, IfInt<IsSmaller<A, B>, B, A>>;

/// The smaller of two counts.
pub type Min<A, B> = <A as Int>::Min<B>;
#[inline(always)]
pub fn min<A: Int, B: Int>(a: A, b: B) -> Min<A, B> {
    Int::from_value((a.value() as usize).min(b.value() as usize) as isize)
}
