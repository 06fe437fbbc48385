//! How the operations on tensors fail.

use crate::cpu::OperationError;
use crate::layout::fallible::{OperationFailure, or_fail};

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
