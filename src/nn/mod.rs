//! Network operators.
