//! The names that most programs need: `use tile_algebra::prelude::*`.

pub use crate::{
    Ints, Layout, bf16, f16,
    int::{Extent, Static},
    ints, layout,
    layout::{
        Coordinate, FixedRank, IntTuple, Layout, LayoutError, Mapping, Pattern, PlainLayout,
        Swizzle, Tiler, col_major, ordered, row_major,
    },
    tensor::{
        Accumulated, Array, BiasTable, BlockScale, CacheHint, Dn, DnExt, Engine, EngineMut,
        FixpipeBuffer, Float, Global, ImageFormat, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1,
        MatrixFormat, Nc1hwc0, Ncdhw, Nchw, Nd, NdExt, Ndc1hwc0, Nhwc, Nn, Number, Nz, ScaleADn,
        ScaleANd, ScaleBDn, ScaleBNd, Tensor, Ub, View, ViewMut, Zn, Zz, coordinate_tensor,
    },
};

// These traits only hold methods, so their names need not take up room.
pub use crate::layout::{
    Coalescing as _, Complementing as _, Composing as _, Dividing as _, Inverting as _,
    Partitioning as _, Rearranging as _, Recasting as _, Repeating as _, Reshaping as _,
    ResultLayouts as _, Slicing as _, Squeezing as _, Striding as _,
};

#[cfg(feature = "fp8")]
pub use crate::tensor::Fp8 as _;
#[cfg(feature = "alloc")]
pub use crate::tensor::Owned;

#[cfg(feature = "cpu")]
pub use crate::cpu::{self, CopyElement, Cpu, KeepDims, OperationError, SimdLevel};
#[cfg(feature = "std")]
pub use crate::device::{
    CastFrom, Comparison, Core, Device, Epilogue, Img2Col, KernelError, LocalTile, MatrixInput,
    Memory, Pipes, Quantizer, Reduction, Tiling, VectorFloat,
};
#[cfg(feature = "npu")]
pub use crate::npu::{Chip, Npu};
