//! CuTe's algebra by value, a file per family of operations.

mod coalesce;
mod complement;
mod compose;
mod divide;
mod inside;
mod inverse;
mod partition;
mod product;
mod recast;
mod swizzled;
mod tiler;

pub(super) use coalesce::merged;
pub(super) use compose::{compose, compose_from};
pub(super) use divide::tiles_of;
pub(crate) use inside::Cut;
pub(super) use product::padded;
