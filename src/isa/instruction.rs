//! What a core can be told to do.
#![allow(
    missing_docs,
    reason = "a field or a variant has its own text only where its name does not say it all"
)]

use super::{ElementType, FormatId, GlobalView, Img2Col, Memory, PipeId, SyncOp, Unit, VectorWork};

/// A buffer of a core. The number of one that was freed is used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(pub usize);

/// An on-chip buffer of `batches` matrices, densely packed. Its element count is at most 2³⁰, and may be 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferSpec {
    pub name: &'static str,
    /// The place in a ring, if it belongs to one.
    pub slot: Option<usize>,
    /// The pipe that reads that ring.
    pub consumer: Option<PipeId>,
    /// The buffer whose first bytes these are, if it has none of its own. Both are in UB, in ND.
    pub view_of: Option<BufferId>,
    /// The core that has the memory.
    pub unit: Unit,
    /// `Global` stands for the workspace, through which a ring goes where the device has no direct route.
    pub memory: Memory,
    pub format: FormatId,
    pub element: ElementType,
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
}

/// A window of a buffer, in logical `[batch, row, column]` coordinates. It lies inside the buffer and is not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    pub buffer: BufferId,
    pub element: ElementType,
    pub origin: [usize; 3],
    pub extent: [usize; 3],
}

impl Region {
    /// The rows and columns.
    pub(crate) fn matrix(&self) -> [usize; 2] {
        [self.extent[1], self.extent[2]]
    }

    /// The `index`-th matrix of the window.
    pub(crate) fn batch(self, index: usize) -> Self {
        let ([first, row, column], [_, rows, columns]) = (self.origin, self.extent);
        Self { origin: [first + index, row, column], extent: [1, rows, columns], ..self }
    }
}

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Endpoint<'a> {
    Local(Region),
    Global(&'a GlobalView<'a>),
}

impl Endpoint<'_> {
    pub(crate) fn element(&self) -> ElementType {
        match self {
            Self::Local(region) => region.element,
            Self::Global(view) => view.element,
        }
    }

    pub(crate) fn extent(&self) -> [usize; 3] {
        match self {
            Self::Local(region) => region.extent,
            Self::Global(view) => view.extent(),
        }
    }
}

/// Columns of `value` added to each row of a copy into UB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Padding {
    pub left: usize,
    pub right: usize,
    /// The bits of one element.
    pub value: u64,
}

/// The factors of a matrix multiplication: `m × k` in L0A and `k × n` in L0B.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Product {
    pub lhs: Region,
    pub rhs: Region,
    /// The MX scales, `m × k/32` and `k/32 × n`; `k` is then a multiple of 64.
    pub scales: Option<(Region, Region)>,
}

impl Product {
    /// The factors, and then any scales.
    #[inline]
    pub(crate) fn regions(&self) -> impl Iterator<Item = Region> + use<> {
        [self.lhs, self.rhs].into_iter().chain(self.scales.into_iter().flat_map(<[_; 2]>::from))
    }
}

/// What a matrix multiplication adds its product to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Init {
    Zero,
    Accumulate,
    /// One row of `n` in the bias table.
    Bias(Region),
}

/// The quantisation words of a copy out of L0C.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Quantize {
    None,
    Scalar(u64),
    /// One row of `n` words in the fixpipe buffer.
    PerColumn(Region),
}

/// One instruction. Its routes, formats and types are legal on the 3510, and its extents agree.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Instruction<'a> {
    /// `target(b, r, c) = source(b, r, c)`. The types are equal, except that the bias table widens to `f32`.
    #[non_exhaustive]
    Copy {
        pipe: PipeId,
        source: Endpoint<'a>,
        target: Endpoint<'a>,
        padding: Option<Padding>,
        /// Whether the target is a window, so that the kernel relies on the rest of its buffer.
        into_window: bool,
        /// Whether it is `source(b, c, r)` instead, which only a copy into L0A or L0B can be.
        transposes: bool,
    },
    /// On the feed pipe: the block at `origin` of the unfolded `source`, a map of `size` pixels, into L0A.
    #[non_exhaustive]
    Img2Col {
        source: Region,
        size: [usize; 2],
        window: Img2Col,
        origin: [usize; 2],
        target: Region,
    },
    /// On the cube pipe: `target = init + product`. There is no product when a sum has no terms.
    #[non_exhaustive]
    Mma {
        product: Option<Product>,
        init: Init,
        target: Region,
        into_window: bool,
    },
    /// On the fix pipe: out of L0C, converting to the target's type.
    #[non_exhaustive]
    Fixpipe {
        source: Region,
        target: Endpoint<'a>,
        relu: bool,
        quantize: Quantize,
    },
    /// On the vector pipe, over single matrices in UB, of which none is empty. An input may be the target.
    #[non_exhaustive]
    Vector {
        work: VectorWork<'a>,
        target: Region,
    },
    /// On the scalar pipe: the kernel's own code takes these values, which [`peek`](super::CoreBackend::peek) then gives.
    #[non_exhaustive]
    ScalarRead {
        source: Region,
        /// The one core whose later instructions may depend on them, if not all.
        stalls: Option<Unit>,
    },
    /// On the scalar pipe: sets each element to the low bytes of `bits`.
    #[non_exhaustive]
    ScalarWrite {
        target: Region,
        bits: u64,
    },
    Sync(SyncOp),
    /// A ring took the buffer back, so its contents are dead. This is a hint, not work for any pipe.
    Release(BufferId),
    /// As `Release`, and the buffer and its views are no more.
    Free(BufferId),
}

impl<'a> Instruction<'a> {
    /// A plain copy into a whole buffer.
    pub(crate) fn copy(pipe: PipeId, source: Endpoint<'a>, target: Endpoint<'a>) -> Self {
        Self::Copy { pipe, source, target, padding: None, into_window: false, transposes: false }
    }

    /// The operand in global memory. No instruction has two.
    pub(crate) fn global(&self) -> Option<&'a GlobalView<'a>> {
        match *self {
            Self::Copy { source: Endpoint::Global(view), .. }
            | Self::Copy { target: Endpoint::Global(view), .. }
            | Self::Fixpipe { target: Endpoint::Global(view), .. } => Some(view),
            _ => None,
        }
    }
}
