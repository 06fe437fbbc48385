//! The checker: program order is a kernel's meaning, and its flags and barriers must justify it.

mod global;
mod local;
mod order;
pub(super) mod rules;
mod runs;
mod shadow;
mod vector;

pub(super) use self::global::{GlobalChecker, OtherCores};
pub(super) use self::local::LocalChecker;
pub(super) use self::order::Order;
pub(super) use self::shadow::Access;
