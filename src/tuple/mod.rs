//! Nested tuples of integers.
