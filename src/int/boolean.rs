//! Type-level truth values, and choices between types.

use super::{arithmetic::Int, natural::Natural};
use crate::layout::choose::Choose;
use typenum::{B0, B1, UInt};

pub type Yes = B1;
pub type No = B0;
pub type Not<A> = <A as Bool>::Not;
pub type And<A, B> = <A as Bool>::And<B>;
/// `And`, but unresolved for as long as either side is.
pub type Both<A, B> = <A as Bool>::Both<B>;
pub type Or<A, B> = <A as Bool>::Or<B>;
pub type Xor<A, B> = <A as Bool>::Xor<B>;
pub type IfNatural<Condition, Then, Else> = <Condition as Bool>::IfNatural<Then, Else>;
pub type IfInt<Condition, Then, Else> = <Condition as Bool>::IfInt<Then, Else>;

/// A truth value, which is also a binary digit.
///
/// An associated type cannot be generic over its bound, so each kind of result has its own `If`.
/// [`Choose`] holds those for layouts. The compiler evaluates both arms.
pub trait Bool: typenum::Bit + Choose {
    type Not: Bool;
    type And<Other: Bool>: Bool;
    type Both<Other: Bool>: Bool;
    type Or<Other: Bool>: Bool;
    type Xor<Other: Bool>: Bool;
    /// `2 * High + Self`, with no leading zero.
    type After<High: Natural>: Natural;
    type IfNatural<Then: Natural, Else: Natural>: Natural;
    type IfInt<Then: Int, Else: Int>: Int;
}

impl Bool for Yes {
    type Not = No;
    type And<Other: Bool> = Other;
    type Both<Other: Bool> = Other;
    type Or<Other: Bool> = Yes;
    type Xor<Other: Bool> = Other::Not;
    type After<High: Natural> = UInt<High, B1>;
    type IfNatural<Then: Natural, Else: Natural> = Then;
    type IfInt<Then: Int, Else: Int> = Then;
}

impl Bool for No {
    type Not = Yes;
    type And<Other: Bool> = No;
    type Both<Other: Bool> = Other::And<No>;
    type Or<Other: Bool> = Other;
    type Xor<Other: Bool> = Other;
    type After<High: Natural> = High::Doubled;
    type IfNatural<Then: Natural, Else: Natural> = Else;
    type IfInt<Then: Int, Else: Int> = Else;
}
