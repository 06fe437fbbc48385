//! CuTe's algebra, with a file per family of operations.

pub(crate) mod coalesce;
pub(crate) mod complement;
pub(crate) mod compose;
pub(crate) mod concatenate;
pub(crate) mod divide;
pub(crate) mod inverse;
pub(crate) mod product;
pub(crate) mod recast;
pub(crate) mod shapes;
