//! Conversions between tensors and memory that is described in other terms.

mod arrays;
#[cfg(feature = "dlpack")]
mod dlpack;
mod foreign;
#[cfg(feature = "ndarray")]
mod ndarray;
mod slices;
mod strides;
#[cfg(feature = "alloc")]
mod to_raw;

#[cfg(feature = "dlpack")]
pub use dlpack::{DlpackElement, DlpackError};
pub use strides::StridedLayout;
#[cfg(feature = "alloc")]
pub use to_raw::RawParts;
