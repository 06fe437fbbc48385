//! Sharing tiles out among threads.

pub(crate) mod access;
pub(crate) mod partition;
