//! Layouts whose nesting is part of their type, and their algebra.
//!
//! Three traits describe layouts, and generic code needs just one of them per parameter:
//!
//! | Bound | Covers | Gives |
//! |---|---|---|
//! | [`Mapping`] | every layout, of run-time rank too | sizes, offsets, coordinates |
//! | [`FixedRank`] | [`Layout`](struct@Layout), [`Formatted`], [`Tile`], [`Swizzled`] | static sizes, and the algebra |
//! | [`PlainLayout`] | [`Layout`](struct@Layout) | also `shape`, `stride`, complements, and use as a tiler |
//!
//! The operations are methods, in a trait per family. The prelude brings them all into scope.
//!
//! | Trait | Operations | On views too |
//! |---|---|---|
//! | [`Slicing`] | `slice`, `tail`, `fix`, `batch` | yes |
//! | [`Squeezing`] | `squeeze`, `squeeze_exact`, `squeeze_by`, `unsqueeze` | yes |
//! | [`Rearranging`] | `mode`, `select`, `permute`, `transpose`, `group`, `flatten`, `plain` | yes |
//! | [`Striding`] | `flip`, `step_slice`, `broadcast_to`, `broadcast_along` | yes |
//! | [`Reshaping`] | `reshape`, `collapse`, `expand` | yes |
//! | [`Coalescing`] | `coalesce`, `filter`, and both `_by` a profile | yes |
//! | [`Composing`] | `compose` | yes |
//! | [`Dividing`] | `logical_divide`, `zipped_divide`, `tiled_divide`, `flat_divide` | yes |
//! | [`Partitioning`] | `local_tile`, `local_partition`, `thread_partition`, `partition`, `retile` | yes |
//! | [`Complementing`] | `complement`, `complement_in` | |
//! | [`Repeating`] | The six products, `tile_to_shape`, `append`, `prepend` | |
//! | [`Inverting`] | `right_inverse`, `left_inverse`, `max_common_vector` | |
//! | [`Recasting`] | `upcast`, `downcast` | as `recast` |
//! | [`ResultLayouts`] | `dense`, `broadcast_with`, `reduced`, `reduced_keeping` | |
//!
//! A result obeys its law, or the call is refused: by the compiler if the deciding values are static, and
//! otherwise at run time. [`results`] names the types of the results, and [`Checked`] runs the laws in a constant.
//!
//! [`TiledCopy`] and [`TiledMma`] share tiles out among threads, and a [`BasisLayout`] keeps track of coordinates.
//!
//! Every trait here is sealed, but those of [`atoms`]. What generic code can reach through their private supertraits is not part of the API.

mod algebra;
mod arrays;
pub(crate) mod basis;
pub(crate) mod checked;
pub(crate) mod clipped;
pub(crate) mod error;
mod interval;
pub(crate) mod iterators;
#[doc(hidden)]
pub mod literal;
mod machinery;
pub(crate) mod mapping;
pub(crate) mod ordered;
mod plain;
pub(crate) mod swizzle;
mod threads;

// The folders are for readers. Code names a file alone, as `layout::tree`.
pub(crate) use {algebra::*, arrays::*, machinery::*, threads::*};

pub use access::WarpAccess;
pub use arranged::Arranged;
pub use basis::{Basis, BasisLayout, identity_layout, try_identity_layout};
pub use checked::Checked;
pub use clipped::{Formatted, Tile};
pub use coalesce::Coalescing;
pub use complement::Complementing;
pub use compose::Composing;
pub use concatenate::{make_layout, try_make_layout};
pub use copy::{TiledCopy, tiled_copy};
pub use divide::Dividing;
pub use error::{LayoutError, Refusal};
pub use extents::ResultLayouts;
pub use form::{Indices, IntTuple, Pattern, Tiler};
pub use interval::Interval;
pub use inverse::Inverting;
pub use iterators::Coordinates;
pub use kind::FixedRank;
pub use locate::Coordinate;
pub use mapping::{CoordinateOf, Mapping};
pub use mma::TiledMma;
pub use modes::Rearranging;
pub use ordered::{col_major, ordered, row_major, try_col_major, try_ordered, try_row_major};
pub use partition::Partitioning;
pub use plain::{Congruent, Layout, PlainLayout, StrideTuple};
pub use product::Repeating;
pub use recast::Recasting;
pub use reshape::Reshaping;
pub use shapes::{
    ceil_div, product, product_each, shape_div, sum, try_ceil_div, try_product, try_product_each,
    try_shape_div, try_sum,
};
pub use slicing::Slicing;
pub use squeeze::Squeezing;
pub use striding::Striding;
pub use swizzle::{Swizzle, SwizzleBase, Swizzled};
pub use threads::atoms;

/// The types of the layouts that operations return, for signatures and fields. `L` is the operand's layout.
/// These pages write `Computed` for what the compiler works out from the parameters.
///
/// ```
/// # use tile_algebra::{layout::results::Transposed, prelude::*};
/// struct Both<L: FixedRank> {
///     rows: L,
///     columns: Transposed<L>,
/// }
/// let rows = row_major((2, 3));
/// let both = Both { rows, columns: rows.transpose() };
/// assert_eq!(both.rows.offset((1, 2)), both.columns.offset((2, 1)));
/// ```
pub mod results {
    #[cfg(doc)]
    #[doc(hidden)]
    pub use super::computed::Computed;
    pub use super::{
        basis::Identity,
        coalesce::{Coalesced, Filtered},
        complement::{Complement, ComplementIn},
        compose::Composed,
        concatenate::Concatenated,
        copy::{DestinationValues, RepeatedValues, SourceValues, TiledCopyOf},
        divide::{FlatDivide, LogicalDivide, TiledDivide, ZippedDivide},
        extents::{Broadcast, Dense, MatrixProduct, Reduced, ReducedAllKeeping, ReducedKeeping},
        inverse::{CommonVector, LeftInverse, RightInverse},
        kind::TypedSize,
        mma::{OperandA, OperandB, OperandC},
        modes::{Flattened, Grouped, Mode, Selected, Transposed, Untagged},
        ordered::{ColMajor, Ordered, RowMajor},
        partition::{
            FragmentLayout, LocalPartition, LocalTile, Partition, ProjectedPartition,
            ProjectedTile, Retiled, ThreadPartition,
        },
        product::{
            Appended, BlockedProduct, FlatProduct, LogicalProduct, Prepended, RakedProduct,
            TiledProduct, TiledToShape, TiledToShapeOrdered, ZippedProduct,
        },
        recast::{Downcast, Upcast},
        reshape::{Collapsed, Expanded, Reshaped},
        shapes::{ProductEach, ShapeProduct, ShapeQuotient, ShapeSum},
        slicing::{Batch, Fixed, Sliced},
        squeeze::{Squeezed, SqueezedBy, SqueezedExactly, Unsqueezed},
        striding::{BroadcastAlong, BroadcastTo, Flipped, StepSliced},
    };
}

pub(crate) mod sealed {
    /// Only this crate can make one. Generic code can call the methods of private supertraits, so each of those
    /// that builds a layout or a view without checking it asks for one. No other crate can name it, so a trait that
    /// mentions it is sealed too.
    #[derive(Clone, Copy)]
    pub struct Trusted(());

    pub const TRUSTED: Trusted = Trusted(());
}
