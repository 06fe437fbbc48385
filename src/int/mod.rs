//! Static and run-time integers.
