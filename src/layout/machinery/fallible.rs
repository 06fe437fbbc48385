//! The two forms of an operation: one that panics, and its `try_` twin.

use crate::layout::{LayoutError, Refusal};
use core::fmt::Display;

/// Declares both forms of an operation, which share a signature, the compile-time `checks` and a body.
///
/// The body returns the [`Cause`](OperationFailure::Cause) of the error that follows `=>`. With none, it is an
/// operation on layouts: it has no effect but its result, must compile to nothing, and fails with a [`LayoutError`].
///
/// Neither form calls the other, because the compiler shows only the direct caller of a refused function.
macro_rules! fallible {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident / $try_name:ident $([$($generics:tt)*])? ($($parameters:tt)*) -> $Output:ty,
        errors $errors:expr, $($rest:tt)+
    ) => {
        $crate::layout::fallible::fallible! {
            $(#[$attribute])*
            #[must_use]
            $visibility fn $name / $try_name $([$($generics)*])? ($($parameters)*) -> $Output,
            errors $errors => $crate::layout::LayoutError, inline (always), $($rest)+
        }
    };
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident / $try_name:ident $([$($generics:tt)*])? ($($parameters:tt)*) -> $Output:ty,
        errors $errors:expr => $Error:ty,
        $(inline $always:tt,)?
        $(checks { $($checks:tt)* })?
        $body:block
    ) => {
        $(#[$attribute])*
        ///
        /// # Panics
        #[doc = $errors]
        #[inline $($always)?]
        #[track_caller]
        $visibility fn $name<$($($generics)*)?>($($parameters)*) -> $Output {
            $($($checks)*)?
            let result = $crate::layout::fallible::run::<$Error, _>(#[inline(always)] || $body);
            $crate::layout::fallible::or_fail::<$Error, _>(result, stringify!($name))
        }

        #[doc = concat!("`", stringify!($name), "`, returning an error instead of panicking.")]
        ///
        /// # Errors
        #[doc = $errors]
        #[inline $($always)?]
        $visibility fn $try_name<$($($generics)*)?>($($parameters)*) -> Result<$Output, $Error> {
            $($($checks)*)?
            let result = $crate::layout::fallible::run::<$Error, _>(#[inline(always)] || $body);
            result.map_err(|cause| $crate::layout::fallible::OperationFailure::of(cause, stringify!($name)))
        }
    };
}
pub(crate) use fallible;

/// The error of a `try_` form.
pub(crate) trait OperationFailure: Display + Sized {
    /// What went wrong, which need not say in which operation.
    type Cause;

    fn of(cause: Self::Cause, operation: &'static str) -> Self;
}

impl OperationFailure for LayoutError {
    type Cause = Refusal;

    #[inline(always)]
    fn of(cause: Refusal, operation: &'static str) -> Self {
        cause.of(operation)
    }
}

/// Panics at the caller's line, with the error's text.
#[inline(always)]
#[track_caller]
pub(crate) fn or_fail<Error: OperationFailure, T>(
    result: Result<T, Error::Cause>,
    operation: &'static str,
) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => fail::<Error>(cause, operation),
    }
}

/// [`or_fail`], for an operation on layouts.
#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, Refusal>, operation: &'static str) -> T {
    or_fail::<LayoutError, T>(result, operation)
}

#[cold]
#[inline(never)]
#[track_caller]
fn fail<Error: OperationFailure>(cause: Error::Cause, operation: &'static str) -> ! {
    panic!("{}", Error::of(cause, operation))
}

/// Gives `?` in an operation's body somewhere to return to.
#[inline(always)]
pub(crate) fn run<Error: OperationFailure, T>(
    body: impl FnOnce() -> Result<T, Error::Cause>,
) -> Result<T, Error::Cause> {
    body()
}
