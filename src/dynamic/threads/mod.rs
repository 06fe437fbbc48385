//! Sharing a tile among threads: tiled copies, atoms and tiled MMAs.

mod atoms;
mod copy;
mod mma;
mod names;

pub use atoms::{DynCopyAtom, DynMmaAtom};
pub use copy::DynTiledCopy;
pub(super) use mma::AXES;
pub use mma::DynTiledMma;
pub use names::atoms;
pub(super) use names::named_atom;
