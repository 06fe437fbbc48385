//! The macros that write integers and tuples, and what they expand to.

use super::{
    arithmetic::{Int, Signed},
    boolean::{Bool, No, Yes},
    natural::{Natural, Sum},
};
use core::fmt::Display;
use typenum::{U, U1024};

/// A shape, coordinate or tiler: an integer, or nested tuples of them.
///
/// | You write | You get |
/// |---|---|
/// | `8`, `-2`, `const { TILE / 2 }` | a static number, below 2⁴⁰ in magnitude |
/// | `m`, `{ m + 1 }` | a `usize`, from any integer type |
/// | `..` | itself: the placeholder of patterns and tilers |
/// | `(8)`, `(4, (m, 2))` | a tuple |
///
/// ```
/// # use tile_algebra::prelude::*;
/// let m = 3;
/// assert_eq!(row_major(ints!((m, 8))).to_string(), "(3,_8):(_8,_1)");
/// ```
///
/// # Panics
/// If a run-time value is negative or too large for a `usize`.
#[macro_export]
macro_rules! ints {
    ($($ints:tt)+) => { $crate::__ints!(extent [$($ints)+]) };
}

/// The type of an [`ints!`] value. `?` is a run-time value; a name or `{ Type }` is a type.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let m = 3;
/// let _: Ints!((?, 8)) = ints!((m, 8));
/// ```
#[macro_export]
macro_rules! Ints {
    ($($ints:tt)+) => { $crate::__ints!(usize [$($ints)+]) };
}

/// Expands one entry. Its role is `extent` or `stride` for values, and `usize` or `isize` for types.
/// An entry of two tokens travels in square brackets.
#[doc(hidden)]
#[macro_export]
macro_rules! __ints {
    ($role:ident ($($entry:tt),* $(,)?)) => { ($($crate::__ints!($role $entry),)*) };
    ($role:ident ($($entries:tt)+)) => { $crate::__ints!(@split $role [] $($entries)+) };
    ($role:ident [$entry:tt]) => { $crate::__ints!($role $entry) };
    ($role:ident [- $number:tt]) => { $crate::__ints!(@static $role (-$number)) };
    ($role:ident [const { $number:expr }]) => { $crate::__ints!(@static $role ($number)) };
    (extent ..) => { .. };
    (usize ..) => { ::core::ops::RangeFull };
    (usize ?) => { usize };
    (isize ?) => { isize };
    (usize $name:ident) => { $name };
    (isize $name:ident) => { $name };
    (usize { $name:ty }) => { $name };
    (isize { $name:ty }) => { $name };
    ($role:ident $name:ident) => { $crate::int::literal::RunTime::$role($name) };
    ($role:ident { $value:expr }) => { $crate::int::literal::RunTime::$role($value) };
    ($role:ident $number:tt) => { $crate::__ints!(@static $role $number) };

    (@split $role:ident [$($done:tt)*]) => { ($($crate::__ints!($role $done),)*) };
    (@split $role:ident [$($done:tt)*] $entry:tt $(, $($rest:tt)*)?) => {
        $crate::__ints!(@split $role [$($done)* $entry] $($($rest)*)?)
    };
    (@split $role:ident [$($done:tt)*] $prefix:tt $entry:tt $(, $($rest:tt)*)?) => {
        $crate::__ints!(@split $role [$($done)* [$prefix $entry]] $($($rest)*)?)
    };
    (@split $($other:tt)*) => { ::core::compile_error!("put an expression in braces: `{ m + 1 }`, or `const { N + 1 }`") };

    (@static usize $number:tt) => { $crate::__static!($number) };
    (@static isize $number:tt) => { $crate::__static!($number) };
    (@static $role:ident $number:tt) => { $crate::int::literal::instance::<$crate::__static!($number)>() };
}

/// The type of a constant. The common ones are listed because that compiles faster.
#[doc(hidden)]
#[macro_export]
macro_rules! __static {
    (0) => { $crate::typenum::U0 };
    (1) => { $crate::typenum::U1 };
    (2) => { $crate::typenum::U2 };
    (3) => { $crate::typenum::U3 };
    (4) => { $crate::typenum::U4 };
    (5) => { $crate::typenum::U5 };
    (6) => { $crate::typenum::U6 };
    (8) => { $crate::typenum::U8 };
    (12) => { $crate::typenum::U12 };
    (16) => { $crate::typenum::U16 };
    (32) => { $crate::typenum::U32 };
    (64) => { $crate::typenum::U64 };
    (128) => { $crate::typenum::U128 };
    (256) => { $crate::typenum::U256 };
    ($number:expr) => {
        $crate::int::literal::Constant<
            { $crate::int::literal::is_negative($number as i128) },
            { $crate::int::literal::digit($number as i128, 3) },
            { $crate::int::literal::digit($number as i128, 2) },
            { $crate::int::literal::digit($number as i128, 1) },
            { $crate::int::literal::digit($number as i128, 0) },
        >
    };
}

/// A constant from its sign and four digits in base 1024, which is as far as typenum's table is complete.
pub type Constant<
    const NEGATIVE: bool,
    const D3: usize,
    const D2: usize,
    const D1: usize,
    const D0: usize,
> = Signed<<Sign<NEGATIVE> as AsBool>::Bool, Shifted<Shifted<Shifted<U<D3>, U<D2>>, U<D1>>, U<D0>>>;
type Shifted<High, Digit> = Sum<<High as Natural>::Times<U1024>, Digit>;

pub struct Sign<const NEGATIVE: bool>;
pub trait AsBool {
    type Bool: Bool;
}
impl AsBool for Sign<true> {
    type Bool = Yes;
}
impl AsBool for Sign<false> {
    type Bool = No;
}

#[track_caller]
pub const fn is_negative(number: i128) -> bool {
    assert!(
        number.unsigned_abs() >> 40 == 0,
        "a static number must be below 1099511627776 (2^40); write a larger one in braces, as a run-time value"
    );
    number < 0
}

pub const fn digit(number: i128, position: u32) -> usize {
    (number.unsigned_abs() >> (10 * position)) as usize % 1024
}

#[inline(always)]
pub const fn instance<I: Int>() -> I {
    I::BLANK
}

/// An integer that a macro takes as a run-time value.
#[diagnostic::on_unimplemented(
    message = "a name or `{{expression}}` here must be a run-time integer, but this is `{Self}`",
    note = "to combine static numbers or tuples held in variables, use a plain tuple or `Layout::new`"
)]
pub trait RunTime: Copy + Display + TryInto<usize> + TryInto<isize> {
    #[inline(always)]
    #[track_caller]
    fn extent(self) -> usize {
        let Ok(extent) = self.try_into() else { out_of_range(self, "an extent or an index") };
        extent
    }

    #[inline(always)]
    #[track_caller]
    fn stride(self) -> isize {
        let Ok(stride) = self.try_into() else { out_of_range(self, "a stride") };
        stride
    }
}

#[cold]
#[track_caller]
fn out_of_range(value: impl Display, role: &str) -> ! {
    panic!("{value} is out of range for {role}")
}

macro_rules! run_time {
    ($($int:ty)*) => { $(#[diagnostic::do_not_recommend] impl RunTime for $int {})* };
}
run_time!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
