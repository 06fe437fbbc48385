//! Static and run-time integers: the leaves of shapes, strides and coordinates.
//!
//! A static integer is a [`typenum`] number, which has no size and is known to the compiler.
//! A run-time extent is a `usize`, and a run-time stride an `isize`. [`ints!`](crate::ints) writes
//! either kind.

pub(crate) mod arithmetic;
pub(crate) mod boolean;
#[doc(hidden)]
pub mod literal;
pub(crate) mod natural;

use arithmetic::Int;
use natural::Natural;
use typenum::{NInt, NonZero, ToUInt};

#[doc(no_inline)]
pub use typenum::Const;

/// A count or an index: a static number, or a `usize`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn area(rows: impl Extent, columns: impl Extent) -> usize {
///     rows.get() * columns.get()
/// }
/// assert_eq!(area(ints!(16), 3), 48);
/// ```
#[diagnostic::on_unimplemented(
    message = "an extent must be a `usize` or a static number that is not negative",
    note = "write a static one as `ints!(8)`"
)]
pub trait Extent: Int {
    /// The value.
    #[must_use]
    #[inline(always)]
    fn get(self) -> usize {
        self.value() as usize
    }
}

/// A distance between elements: a static number of either sign, or an `isize`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// use tile_algebra::int::Stride;
///
/// fn pitched(pitch: impl Stride) -> impl PlainLayout {
///     Layout::new((2, 3), (pitch, ints!(1)))
/// }
/// assert_eq!((pitched(ints!(8)).cosize(), pitched(-4).cosize()), (11, 7));
/// ```
#[diagnostic::on_unimplemented(
    message = "a stride must be an `isize` or a static number",
    note = "`layout!` converts other integers"
)]
pub trait Stride: Int {}

/// A number that is known at compile time and is not negative, such as `ints!(8)` or [`typenum::U8`].
/// Its value is the constant `USIZE`.
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn lanes<N: Static>(_: N) -> usize {
///     const { assert!(N::USIZE.is_power_of_two()) };
///     N::USIZE
/// }
/// assert_eq!(lanes(ints!(8)), 8);
/// ```
#[diagnostic::on_unimplemented(
    message = "this number must be known at compile time",
    note = "write it as `ints!(1)`"
)]
pub trait Static: Extent + Stride + typenum::Unsigned + Natural {}

#[diagnostic::do_not_recommend]
impl<N: Natural> Extent for N {}
impl Extent for usize {}

#[diagnostic::do_not_recommend]
impl<N: Natural> Stride for N {}
#[diagnostic::do_not_recommend]
impl<N: Natural + NonZero> Stride for NInt<N> {}
impl Stride for isize {}

#[diagnostic::do_not_recommend]
impl<N: Natural> Static for N {}

/// A const generic that can become a [`Static`] number: one up to 1024, a power of two or a power of ten.
///
/// ```
/// # use tile_algebra::prelude::*;
/// use tile_algebra::int::{Const, ToStatic};
///
/// fn scratch<const M: usize>() -> usize
/// where
///     Const<M>: ToStatic,
/// {
///     size_of_val(&Array::<f32, _>::zeros(row_major((Const::<M>::STATIC, ints!(8)))))
/// }
/// assert_eq!(scratch::<48>(), 48 * 8 * 4);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to have a static number",
    note = "bound a const generic `M` by `Const<M>: ToStatic`; it holds up to 1024, and for powers of two and of ten"
)]
pub trait ToStatic {
    /// The number's type.
    type Static: Static;
    /// The number.
    const STATIC: Self::Static = Int::BLANK;
}

#[diagnostic::do_not_recommend]
impl<const N: usize> ToStatic for Const<N>
where
    Self: ToUInt<Output: Static>,
{
    type Static = <Self as ToUInt>::Output;
}
