//! Sharing tiles out among threads.

pub(crate) mod partition;
