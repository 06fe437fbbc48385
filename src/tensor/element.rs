//! Element types and the casts between them.
