//! Conversions between tensors and memory that is described in other terms.

mod arrays;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;
mod slices;
mod strides;

#[cfg(feature = "alloc")]
pub use raw::RawParts;
pub use strides::StridedLayout;
