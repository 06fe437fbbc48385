//! How the operations on tensors fail.

use crate::cpu::OperationError;
use crate::layout::fallible::{OperationFailure, or_fail};

/// The generator of `try_` twins, with [`OperationError`] as the error.
macro_rules! fallible {
    (
        $(#[$attribute:meta])*
        pub fn $name:ident / $try_name:ident $generics:tt $parameters:tt -> $Output:ty,
        errors $errors:expr, $($rest:tt)+
    ) => {
        $crate::layout::fallible::fallible! {
            $(#[$attribute])*
            pub fn $name / $try_name $generics $parameters -> $Output,
            errors $errors => $crate::cpu::OperationError, $($rest)+
        }
    };
}
pub(crate) use fallible;

impl OperationFailure for OperationError {
    /// It names its operation already.
    type Cause = Self;

    fn of(cause: Self, _: &'static str) -> Self {
        cause
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, impl Into<OperationError>>) -> T {
    or_fail::<OperationError, T>(result.map_err(Into::into), "")
}
