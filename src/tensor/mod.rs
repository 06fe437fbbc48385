//! Tensors: elements, the engines that hold them, memory locations and storage formats.
//!
//! | Alias of [`Tensor`] | Like | Elements are |
//! |---|---|---|
//! | [`View`] | `&[T]` | borrowed |
//! | [`ViewMut`] | `&mut [T]` | borrowed exclusively |
//! | [`Array`] | `[T; N]` | inline, under a static layout |
//! | `Owned` | `Vec<T>` | on the heap |
//!
//! Slicing, reshaping and the algebra are methods of the traits in [`layout`](mod@crate::layout). [`Tiles`] cuts a
//! view into disjoint parts, and [`Masked`] lets threads overhang its edges. [`MatrixFormat`] and [`ImageFormat`] make the layouts of NPU storage formats.

mod base;
mod compare;
mod coordinates;
mod display;
#[cfg(feature = "alloc")]
mod dynamic;
pub(crate) mod element;
pub(crate) mod engine;
pub(crate) mod formats;
#[cfg(feature = "fp8")]
mod fp8;
#[cfg(feature = "alloc")]
mod heap;
mod image_formats;
mod indexing;
mod inline;
mod interop;
mod iter;
mod location;
mod masked;
mod memory;
#[cfg(feature = "fp8")]
mod packed;
#[cfg(feature = "fp8")]
mod packed_engine;
pub(crate) mod placement;
mod recast;
mod shares;
mod sizes;
mod tiles;
mod view;

pub use base::{Tensor, View, ViewMut};
pub use coordinates::{
    CoordinateLayout, CoordinateTensor, Derived, coordinate_tensor, try_coordinate_tensor,
};
#[cfg(feature = "alloc")]
pub use dynamic::{DynTileIter, DynTiles};
pub use element::{Castable, Float, Number};
pub use engine::{
    BorrowingEngine, Engine, EngineMut, OwningEngine, Relocatable, ViewEngine, ViewMutEngine,
};
pub use formats::{
    Accumulated, BatchedLayout, BlockScale, Dn, DnExt, FractalElement, MatrixFormat, MatrixLayout,
    Nd, NdExt, Nn, Nz, ScaleADn, ScaleANd, ScaleBDn, ScaleBNd, Zn, Zz,
};
#[cfg(feature = "fp8")]
pub use fp8::Fp8;
#[cfg(feature = "alloc")]
pub use heap::{HeapEngine, Owned};
pub use image_formats::{ImageFormat, ImageLayout, Nc1hwc0, Ncdhw, Nchw, Ndc1hwc0, Nhwc};
pub use inline::{Array, InlineEngine};
#[cfg(feature = "alloc")]
pub use interop::RawParts;
pub use interop::StridedLayout;
#[cfg(feature = "dlpack")]
pub use interop::{DlpackElement, DlpackError};
pub use iter::{Iter, IterMut};
pub use location::{
    BiasTable, CacheHint, FixpipeBuffer, Global, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Local,
    Location, OffChip, Ub,
};
pub use masked::{Masked, MaskedLayout};
#[cfg(feature = "fp8")]
pub use packed::{PackedView, PackedViewMut};
#[cfg(feature = "fp8")]
pub use packed_engine::PackedEngine;
pub use recast::{Recast, Recastable};
pub use shares::Shares;
pub use tiles::{TileIter, TileOf, Tiles};
