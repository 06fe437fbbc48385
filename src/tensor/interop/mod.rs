//! Conversions between tensors and memory that is described in other terms.

mod arrays;
mod from_raw;
#[cfg(feature = "ndarray")]
mod ndarray;
mod slices;
mod strides;
#[cfg(feature = "alloc")]
mod to_raw;

pub use strides::StridedLayout;
#[cfg(feature = "alloc")]
pub use to_raw::RawParts;
