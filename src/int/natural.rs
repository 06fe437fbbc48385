//! Arithmetic on typenum's unsigned numbers that is defined for every pair of them.
//!
//! typenum's own operators are one trait each, so generic code would need a `where` clause for every
//! step. Here each result is again a [`Natural`]. All recursion is on the digits of `Self`, so it ends.
//!
//! It relies on each number having one spelling, so a numeral with a leading zero is not a `Natural`.
#![allow(unsafe_code)]

use super::{
    arithmetic::Int,
    boolean::{And, Bool, IfNatural, No, Not, Or, Xor, Yes},
};
use core::{fmt::Debug, marker::PhantomData};
use generic_array::{GenericArray, sequence::GenericSequence};
use typenum::{B0, B1, NInt, NonZero, U0, U1, U2, UInt, UTerm, Unsigned};

pub type Next<N> = <N as Natural>::Next;
pub type Sum<A, B> = <A as Natural>::Plus<B, No>;
/// `A - B`; unspecified if that is negative.
pub type Difference<A, B> = <A as Natural>::Minus<B, No>;
pub type IsBelow<A, B> = <A as Natural>::Borrows<B, No>;
pub type Equals<A, B> = <A as Natural>::Equals<B>;
pub type Floor<N, D> = <<D as Natural>::Into<N> as Quotient>::Floor;
pub type Ceiling<N, D> = <<D as Natural>::Into<N> as Quotient>::Ceiling;
pub type IsMultiple<N, D> = <<D as Natural>::Into<N> as Quotient>::Exact;

#[diagnostic::on_unimplemented(
    message = "expected a `usize`, a static number or a tuple of them, but found `{Self}`",
    label = "write it like `(m, 8)` or `ints!((4, 8))`",
    note = "`ints!` converts other integer types, and a window is `slice(origin, extent)`"
)]
pub trait Natural: Unsigned + Debug + Eq + Send + Sync {
    /// The value, or `isize::MAX` for any larger one, which no layout accepts. typenum's own constants wrap, so
    /// they would disagree with the arithmetic in types.
    const SATURATED: isize;
    const INSTANCE: Self;

    type IsZero: Bool;
    type IsOne: Bool;
    type IsOdd: Bool;
    type Halved: Natural;
    type Doubled: Natural;
    /// The largest power of two that divides it, or 0 for 0.
    type EvenPart: Natural;
    type Next: Natural + NonZero;
    type Negated: Int;
    type Plus<Other: Natural, Carry: Bool>: Natural;
    type Minus<Other: Natural, Borrow: Bool>: Natural;
    /// Whether `Self - Other - Borrow` is negative.
    type Borrows<Other: Natural, Borrow: Bool>: Bool;
    type Equals<Other: Natural>: Bool;
    type Times<Other: Natural>: Natural;
    /// `Dividend / Self`. Factors of two cost one step each.
    type Into<Dividend: Natural>: Quotient;
    /// `Dividend / (2 * Self + 1)`. A step of its own, so that dividing by 1 starts no long division.
    type OddInto<Dividend: Natural>: Quotient;
    type LongDivision<Divisor: Natural>: Partial;

    /// Has the memory layout of `[T; Self]`. `GenericArray<T, Self>` itself would need a bound that
    /// cannot be proved by induction.
    type Array<T>;
    /// Fills an array in memory order.
    fn array<T>(next: &mut impl FnMut() -> T) -> Self::Array<T>;
}

#[diagnostic::do_not_recommend]
impl Natural for UTerm {
    const SATURATED: isize = 0;
    const INSTANCE: Self = UTerm;

    type IsZero = Yes;
    type IsOne = No;
    type IsOdd = No;
    type Halved = U0;
    type Doubled = U0;
    type EvenPart = U0;
    type Next = U1;
    type Negated = U0;
    type Plus<Other: Natural, Carry: Bool> = IfNatural<Carry, Other::Next, Other>;
    type Minus<Other: Natural, Borrow: Bool> = U0;
    type Borrows<Other: Natural, Borrow: Bool> = Or<Borrow, Not<Other::IsZero>>;
    type Equals<Other: Natural> = Other::IsZero;
    type Times<Other: Natural> = U0;
    type Into<Dividend: Natural> = Divided<U0, Dividend::IsZero>;
    type OddInto<Dividend: Natural> = Divided<Dividend, Yes>;
    type LongDivision<Divisor: Natural> = SoFar<U0, U0>;

    type Array<T> = GenericArray<T, U0>;
    fn array<T>(next: &mut impl FnMut() -> T) -> Self::Array<T> {
        GenericArray::generate(|_| next())
    }
}

const fn saturated(high: isize, digit: isize) -> isize {
    high.saturating_mul(2).saturating_add(digit)
}

/// The one value of a type-level number, whose constructor typenum does not make `const`.
pub(super) const fn instance<N: Copy + Default>() -> N {
    assert!(size_of::<N>() == 0);
    // SAFETY: `N` has no bytes, and `Default` shows that it has a value, which is then this one.
    unsafe { core::mem::zeroed() }
}

#[diagnostic::do_not_recommend]
impl<High: Natural + NonZero> Natural for UInt<High, B0> {
    const SATURATED: isize = saturated(High::SATURATED, 0);
    const INSTANCE: Self = instance();

    type IsZero = No;
    type IsOne = No;
    type IsOdd = No;
    type Halved = High;
    type Doubled = UInt<Self, B0>;
    type EvenPart = <High::EvenPart as Natural>::Doubled;
    type Next = UInt<High, B1>;
    type Negated = NInt<Self>;
    type Plus<Other: Natural, Carry: Bool> =
        After<High::Plus<Other::Halved, And<Carry, Other::IsOdd>>, Xor<Carry, Other::IsOdd>>;
    type Minus<Other: Natural, Borrow: Bool> =
        After<High::Minus<Other::Halved, Or<Borrow, Other::IsOdd>>, Xor<Borrow, Other::IsOdd>>;
    type Borrows<Other: Natural, Borrow: Bool> =
        High::Borrows<Other::Halved, Or<Borrow, Other::IsOdd>>;
    type Equals<Other: Natural> = And<Not<Other::IsOdd>, High::Equals<Other::Halved>>;
    type Times<Other: Natural> = <High::Times<Other> as Natural>::Doubled;
    type Into<Dividend: Natural> =
        <High::Into<Dividend::Halved> as Quotient>::Losing<Dividend::IsOdd>;
    type OddInto<Dividend: Natural> = <Dividend::LongDivision<UInt<Self, B1>> as Partial>::Finished;
    type LongDivision<Divisor: Natural> =
        <High::LongDivision<Divisor> as Partial>::BringDown<B0, Divisor>;

    type Array<T> = GenericArray<High::Array<T>, U2>;
    #[inline]
    fn array<T>(next: &mut impl FnMut() -> T) -> Self::Array<T> {
        GenericArray::generate(|_| High::array(next))
    }
}

#[diagnostic::do_not_recommend]
impl<High: Natural> Natural for UInt<High, B1> {
    const SATURATED: isize = saturated(High::SATURATED, 1);
    const INSTANCE: Self = instance();

    type IsZero = No;
    type IsOne = High::IsZero;
    type IsOdd = Yes;
    type Halved = High;
    type Doubled = UInt<Self, B0>;
    type EvenPart = U1;
    type Next = UInt<High::Next, B0>;
    type Negated = NInt<Self>;
    type Plus<Other: Natural, Carry: Bool> =
        After<High::Plus<Other::Halved, Or<Carry, Other::IsOdd>>, Not<Xor<Carry, Other::IsOdd>>>;
    type Minus<Other: Natural, Borrow: Bool> = After<
        High::Minus<Other::Halved, And<Borrow, Other::IsOdd>>,
        Not<Xor<Borrow, Other::IsOdd>>,
    >;
    type Borrows<Other: Natural, Borrow: Bool> =
        High::Borrows<Other::Halved, And<Borrow, Other::IsOdd>>;
    type Equals<Other: Natural> = And<Other::IsOdd, High::Equals<Other::Halved>>;
    type Times<Other: Natural> = Sum<<High::Times<Other> as Natural>::Doubled, Other>;
    type Into<Dividend: Natural> = High::OddInto<Dividend>;
    type OddInto<Dividend: Natural> = <Dividend::LongDivision<UInt<Self, B1>> as Partial>::Finished;
    type LongDivision<Divisor: Natural> =
        <High::LongDivision<Divisor> as Partial>::BringDown<B1, Divisor>;

    type Array<T> = OddArray<GenericArray<High::Array<T>, U2>, T>;
    #[inline]
    fn array<T>(next: &mut impl FnMut() -> T) -> Self::Array<T> {
        OddArray(GenericArray::generate(|_| High::array(next)), next())
    }
}

type After<High, Digit> = <Digit as Bool>::After<High>;

/// An array and one more element.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OddArray<Even, T>(Even, T);

/// The result of a division. Division by zero gives 0.
pub trait Quotient {
    type Floor: Natural;
    type Ceiling: Natural;
    type Exact: Bool;
    /// The same quotient, for a dividend that lost `Digit` when both numbers were halved.
    type Losing<Digit: Bool>: Quotient;
}

pub struct Divided<Floor, Exact>(PhantomData<(Floor, Exact)>);

impl<Whole: Natural, Exact: Bool> Quotient for Divided<Whole, Exact> {
    type Floor = Whole;
    type Ceiling = IfNatural<Exact, Whole, Whole::Next>;
    type Exact = Exact;
    type Losing<Digit: Bool> = Divided<Whole, And<Exact, Digit::Not>>;
}

/// A long division that has seen the leading digits of its dividend.
pub trait Partial {
    type Finished: Quotient;
    type BringDown<Digit: Bool, Divisor: Natural>: Partial;
    type TrySubtract<Divisor: Natural>: Partial;
    type SubtractUnless<TooSmall: Bool, Divisor: Natural>: Partial;
}

pub struct SoFar<Whole, Remainder>(PhantomData<(Whole, Remainder)>);

impl<Whole: Natural, Remainder: Natural> Partial for SoFar<Whole, Remainder> {
    type Finished = Divided<Whole, Remainder::IsZero>;
    type BringDown<Digit: Bool, Divisor: Natural> =
        <SoFar<Whole, After<Remainder, Digit>> as Partial>::TrySubtract<Divisor>;
    type TrySubtract<Divisor: Natural> = Self::SubtractUnless<IsBelow<Remainder, Divisor>, Divisor>;
    type SubtractUnless<TooSmall: Bool, Divisor: Natural> =
        SoFar<After<Whole, TooSmall::Not>, Difference<Remainder, IfNatural<TooSmall, U0, Divisor>>>;
}
