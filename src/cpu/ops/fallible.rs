//! The two forms of an operation on tensors: one that panics, and one that returns the error.

use core::fmt::Display;

use crate::cpu::OperationError;

/// Declares an operation and its `try_` form. Neither calls the other, because the compiler shows
/// only the direct caller of the function whose `checks` fail.
///
/// The error is an [`OperationError`](crate::cpu::OperationError). After `=> Error`, it is what the
/// `of` method of the body's error makes of the operation's name.
macro_rules! fallible {
    (
        $(#[$attribute:meta])*
        pub fn $name:ident / $try_name:ident [$($generics:tt)*] ($($parameters:tt)*) -> $Output:ty,
        errors $errors:expr $(=> $Error:ident)?,
        checks { $($checks:tt)* }
        $body:block
    ) => {
        $(#[$attribute])*
        ///
        /// # Panics
        #[doc = $errors]
        #[inline]
        #[track_caller]
        pub fn $name<$($generics)*>($($parameters)*) -> $Output {
            $($checks)*
            $crate::cpu::or_panic($crate::cpu::fallible!(@result $name $body $($Error)?))
        }

        #[doc = concat!("`", stringify!($name), "`, returning an error instead of panicking.")]
        ///
        /// # Errors
        #[doc = $errors]
        #[inline]
        pub fn $try_name<$($generics)*>(
            $($parameters)*
        ) -> Result<$Output, $crate::cpu::fallible!(@error $($Error)?)> {
            $($checks)*
            $crate::cpu::fallible!(@result $name $body $($Error)?)
        }
    };
    (@error) => { $crate::cpu::OperationError };
    (@error $Error:ident) => { $Error };
    (@result $name:ident $body:block) => { $crate::cpu::attempt(|| $body) };
    (@result $name:ident $body:block $Error:ident) => {
        $body.map_err(|failure| failure.of(stringify!($name)))
    };
}
pub(crate) use fallible;

/// Gives `?` a scope.
#[inline(always)]
pub(crate) fn attempt<T>(
    body: impl FnOnce() -> Result<T, OperationError>,
) -> Result<T, OperationError> {
    body()
}

#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => fail(&error),
    }
}

#[cold]
#[track_caller]
fn fail(error: &dyn Display) -> ! {
    panic!("{error}")
}
