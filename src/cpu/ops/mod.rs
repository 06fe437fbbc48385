//! The public operations. They reach the engines through `typed`, which holds the unsafe calls.

mod arithmetic;
mod axes;
mod copy;
mod cow;
mod formulas;
mod map;
mod operators;
mod reduce;
mod shapes;
mod statistics;
mod typed;

pub use arithmetic::*;
pub use axes::{Axes, KeepDims};
pub use copy::*;
pub use cow::{CowEngine, CowTensor, Strided};
pub use map::*;
pub use reduce::*;
pub use statistics::*;

/// An element that [`copy`](copy()) and [`map_into`] may move as bytes, and across threads.
///
/// Other elements have [`copy_cloned`] and [`map_ref`](crate::tensor::Tensor::map_ref).
#[diagnostic::on_unimplemented(
    message = "the fast operations need `Copy + Send + Sync + 'static` elements, not `{Self}`",
    note = "`copy_cloned` and `map_ref` take any element"
)]
pub trait CopyElement: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> CopyElement for T {}

/// Declares an operation and its `try_` form. Neither calls the other, because the compiler shows
/// only the direct caller of the function whose `checks` fail.
macro_rules! fallible {
    (
        $(#[$attribute:meta])*
        pub fn $name:ident / $try_name:ident [$($generics:tt)*] ($($parameters:tt)*) -> $output:ty,
        errors $errors:literal,
        checks { $($checks:tt)* }
        $body:block
    ) => {
        $(#[$attribute])*
        ///
        /// # Panics
        #[doc = $errors]
        #[inline]
        #[track_caller]
        pub fn $name<$($generics)*>($($parameters)*) -> $output {
            $($checks)*
            $crate::cpu::error::or_panic($crate::cpu::ops::attempt(|| $body))
        }

        #[doc = concat!("As `", stringify!($name), "`, but returns an error instead of panicking.")]
        ///
        /// # Errors
        #[doc = $errors]
        #[inline]
        pub fn $try_name<$($generics)*>(
            $($parameters)*
        ) -> Result<$output, $crate::cpu::OperationError> {
            $($checks)*
            $body
        }
    };
}
use fallible;

/// Gives `?` a scope.
#[inline(always)]
fn attempt<R>(body: impl FnOnce() -> R) -> R {
    body()
}
