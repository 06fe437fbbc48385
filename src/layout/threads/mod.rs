//! Sharing tiles out among threads.

pub(crate) mod access;
pub mod atoms;
pub(crate) mod copy;
pub(crate) mod mma;
pub(crate) mod partition;
pub(crate) mod projection;
pub(crate) mod share;
