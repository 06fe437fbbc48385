//! Typed layouts and tensors for accelerator kernels, with a SIMD CPU backend and a simulated NPU that checks
//! memory use and synchronisation.
//!
//! ```
//! use tile_algebra::prelude::*;
//!
//! let data: Vec<i32> = (0..50).collect();
//! let matrix = View::new(&data, row_major((10, 5)))?;
//! let edge = matrix.tiles(ints!((4, 4))).tile((2, 1));
//! assert_eq!((edge.extent(), edge[(1, 0)]), ((2, 1), 49));
//! # Ok::<(), LayoutError>(())
//! ```
//!
//! Start with the [`manual`]. The [`prelude`] has the names that most programs need.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `alloc` | yes | Owned tensors, and layouts of run-time rank |
//! | `std` | yes | The device interface and the kernels |
//! | `cpu` | yes | SIMD operations on tensors, and the CPU device |
//! | `npu` | yes | The simulated NPU |
//! | `rayon` | yes | Threads for large work |
//! | `fp8` | | 8-bit and packed 4-bit floats |
//! | `nn` | | Network operators |
//! | `ndarray` | | Conversions to and from `ndarray` |
//! | `dlpack` | | Conversions to and from DLPack, for PyTorch and others |
//! | `cli` | | The `tile-algebra` program |
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;
// The kernels name the crate as a user does, so that they can be copied as they are.
#[cfg(feature = "std")]
extern crate self as tile_algebra;

pub mod int;
mod tuple;

pub mod layout;

#[cfg(feature = "alloc")]
pub mod dynamic;

pub mod tensor;

#[cfg(feature = "std")]
mod compute;
#[cfg(feature = "std")]
mod erased;
#[cfg(feature = "std")]
mod isa;

#[cfg(feature = "std")]
pub mod device;
#[cfg(feature = "std")]
mod exec;

#[cfg(feature = "std")]
pub mod backend;
#[cfg(feature = "std")]
pub mod tune;

#[cfg(feature = "std")]
pub mod kernels;

#[cfg(feature = "cpu")]
pub mod cpu;
#[cfg(feature = "npu")]
pub mod npu;

#[cfg(feature = "nn")]
pub mod nn;

pub mod prelude;

#[cfg(feature = "dlpack")]
pub use dlpark;
#[doc(no_inline)]
pub use half::{bf16, f16};
#[cfg(feature = "fp8")]
pub use microfloat;
pub use typenum;

// Its examples are tests only with every feature that they use.
#[cfg(any(
    all(doc, not(doctest)),
    all(doctest, feature = "dlpack", feature = "ndarray", feature = "nn", feature = "npu")
))]
pub mod manual;
