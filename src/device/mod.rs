//! What a kernel is written against.
