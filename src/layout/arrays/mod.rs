//! What array libraries do to shapes: slices, axes, reshapes and broadcasts.

pub(crate) mod extents;
pub(crate) mod modes;
pub(crate) mod reshape;
pub(crate) mod slicing;
pub(crate) mod squeeze;
pub(crate) mod striding;
