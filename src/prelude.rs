//! The names that most programs need: `use tile_algebra::prelude::*`.

pub use crate::{
    Ints, Layout, bf16, f16,
    int::{Extent, Static},
    ints, layout,
    layout::{
        Coalescing, Complementing, Composing, Coord, Divides, FixedRank, IntTuple, Inverses,
        Layout, LayoutError, Mapping, Modes, Partitioning, Pattern, PlainLayout, Products,
        Recasting, Reshaping, ResultLayouts, Slicing, Squeezing, Striding, Swizzle, Tiler,
        col_major, ordered, row_major,
    },
    tensor::{
        Accumulated, Array, BiasTable, BlockScale, CacheHint, Dn, DnExt, Engine, EngineMut,
        FixpipeBuffer, Float, Global, ImageFormat, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1,
        MatrixFormat, Nc1hwc0, Ncdhw, Nchw, Nd, NdExt, Ndc1hwc0, Nhwc, Nn, Number, Nz, ScaleADn,
        ScaleANd, ScaleBDn, ScaleBNd, Tensor, Ub, View, ViewMut, Zn, Zz, coordinate_tensor,
    },
};

#[cfg(feature = "alloc")]
pub use crate::tensor::Owned;

#[cfg(feature = "cpu")]
pub use crate::cpu::{self, CopyElement, Cpu, KeepDims, OperationError, SimdLevel};
#[cfg(feature = "std")]
pub use crate::device::{
    Comparison, Core, Cube, Device, Epilogue, Feed, Fix, Img2Col, KernelError, Load, MatrixInput,
    Memory, Pipes, Quantizer, Reduction, Rounding, Start, Store, Tiling, Vector,
};
#[cfg(feature = "npu")]
pub use crate::npu::{Chip, Npu};
