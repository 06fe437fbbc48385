//! Bounds that exist for their messages. A plain equality of types would be reported in the compiler's terms.
//!
//! A rule with one impl for its `Self` lets inference through, just as the equality would.

use super::place::In;
use crate::layout::sealed::{TRUSTED, Trusted};
use crate::tensor::{L0A, L0B, L0C, Ub};

#[diagnostic::on_unimplemented(
    message = "the element types differ: `{T}` and `{U}`",
    note = "only `vector.cast` and `fix.store` convert elements"
)]
pub trait SameElement<T, U> {}

#[diagnostic::do_not_recommend]
impl<T> SameElement<T, T> for () {}

#[diagnostic::on_unimplemented(
    message = "a ring's tiles are read by one pipe only, and this tile is for another",
    label = "its ring is read by `{Consumer}`",
    note = "to pass a result on, write it to a slot of a second ring"
)]
pub trait Reads<Consumer> {}

#[diagnostic::do_not_recommend]
impl<P> Reads<P> for P {}

#[diagnostic::on_unimplemented(
    message = "a ring's slots are filled by one pipe only, and this slot is for another",
    label = "its ring is filled by `{Producer}`"
)]
pub trait Fills<Producer> {}

#[diagnostic::do_not_recommend]
impl<P> Fills<P> for P {}

/// No pipe does.
#[diagnostic::on_unimplemented(
    message = "this slot is read before it is filled",
    label = "`ring.next()` gives an empty slot",
    note = "the operation that fills a slot returns the tile to read"
)]
pub trait ReadsEmptySlots {}

macro_rules! places {
    ($($rule:ident: $place:ident, $message:tt;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "this is in `{At}`")]
        pub trait $rule<At> {}

        #[diagnostic::do_not_recommend]
        impl $rule<$place> for () {}

        #[doc(hidden)]
        impl<At> In<$place> for At where (): $rule<At> {
            const SEAL: Trusted = TRUSTED;
        }
    )*};
}

places! {
    IsL0A: L0A, "the left operand of a product must be in L0A";
    IsL0B: L0B, "the right operand of a product must be in L0B";
    IsL0C: L0C, "the sums of a product are in L0C, but this operand is not";
    IsUb: Ub, "the operands of a vector operation must be in UB, in row-major order";
}
