//! Layouts whose nesting is part of their type, and their algebra.
//!
//! Three traits describe layouts, and generic code needs just one of them per parameter:
//!
//! | Bound | Covers | Gives |
//! |---|---|---|
//! | [`Mapping`] | every layout, of run-time rank too | sizes, offsets, coordinates |
//! | [`FixedRank`] | [`Layout`](struct@Layout), [`Formatted`], [`Tile`], [`Swizzled`] | every operation that makes a view |
//! | [`PlainLayout`] | [`Layout`](struct@Layout) | the whole algebra |
//!
//! The operations are methods of the other traits here, one per family, which the prelude brings into scope.
//! A result obeys its law, or the call is refused: by the compiler if the deciding values are static, and
//! otherwise at run time. [`results`] names the types of the results.

pub(crate) mod arranged;
pub(crate) mod choose;
pub(crate) mod clipped;
mod coalesce;
mod complement;
mod compose;
pub(crate) mod deferred;
mod divide;
pub(crate) mod error;
pub(crate) mod extents;
pub(crate) mod flat;
pub(crate) mod form;
mod inverse;
pub(crate) mod iterators;
pub(crate) mod kind;
mod leaves;
pub(crate) mod list;
pub(crate) mod locate;
pub(crate) mod mapping;
pub(crate) mod measure;
pub(crate) mod modes;
mod notation;
pub(crate) mod ordered;
mod partition;
mod plain;
mod product;
mod recast;
mod reshape;
mod slicing;
mod sorted;
mod squeeze;
mod striding;
pub(crate) mod swizzle;
mod tiler;
pub(crate) mod tree;
pub(crate) mod verdict;
pub(crate) mod window;

pub use clipped::{Formatted, Tile};
pub use coalesce::Coalescing;
pub use complement::Complementing;
pub use compose::Composing;
pub use divide::Divides;
pub use error::{LayoutError, Refusal};
pub use extents::ResultLayouts;
pub use form::{IntTuple, Pattern, Tiler};
pub use inverse::Inverses;
pub use iterators::Coordinates;
pub use kind::FixedRank;
pub use locate::Coord;
pub use mapping::{Coordinate, Mapping};
pub use modes::Modes;
pub use ordered::{col_major, ordered, row_major, try_col_major, try_ordered, try_row_major};
pub use partition::Partitioning;
pub use plain::{Congruent, Layout, PlainLayout};
pub use product::Products;
pub use recast::Recasting;
pub use reshape::Reshaping;
pub use slicing::Slicing;
pub use squeeze::Squeezing;
pub use striding::Striding;
pub use swizzle::{Swizzle, Swizzled};

/// The types of the layouts that operations return, for signatures and fields. `L` is the operand's layout.
pub mod results {
    pub use super::{
        coalesce::{Coalesced, Filtered},
        complement::{Complement, ComplementIn},
        compose::Composed,
        divide::{FlatDivide, LogicalDivide, TiledDivide, ZippedDivide},
        extents::{Broadcast, Dense, Product, Reduced, ReducedAllKeeping, ReducedKeeping},
        inverse::{CommonVector, LeftInverse, RightInverse},
        modes::{Flattened, Grouped, Mode, Selected, Transposed, Untagged},
        ordered::{ColMajor, Ordered, RowMajor},
        partition::{LocalPartition, LocalTile, ThreadPartition},
        product::{
            Appended, BlockedProduct, FlatProduct, LogicalProduct, Prepended, RakedProduct,
            TiledProduct, TiledToShape, TiledToShapeOrdered, ZippedProduct,
        },
        recast::{Downcast, Upcast},
        reshape::{Collapsed, Expanded, Reshaped},
        slicing::{Batch, Fixed, Sliced},
        squeeze::{Squeezed, SqueezedBy, SqueezedExactly, Unsqueezed},
        striding::{BroadcastAlong, BroadcastTo, Flipped, StepSliced},
    };
}

pub(crate) mod sealed {
    /// Only this crate can make one. Generic code can call the methods of private supertraits, so each of those
    /// that builds a layout or a view without checking it asks for one.
    #[derive(Clone, Copy)]
    pub struct Trusted(());

    pub const TRUSTED: Trusted = Trusted(());
}
