//! Coordinate tensors, which tell where each element of a derived layout came from.

use crate::layout::computed::computed;
use crate::{
    int::natural::Natural,
    layout::{
        Coord, FixedRank, IntTuple, Refusal,
        error::or_panic,
        form::{Numbers, ShapeTree, outline},
        list::{Fold, fold, mode_fold},
        locate::suits,
        measure::measured,
        modes::is_flat,
        sealed::TRUSTED,
        tree::{LayoutOf, Leaf, Tree},
        verdict::refuse,
    },
    tuple::Cons,
};
use core::array;

/// A tensor whose element at each coordinate is that coordinate, with one index per mode. It holds no memory.
///
/// Give it the operations that a data layout gets, and it tells which coordinate each element of the result stands
/// for, and whether that lies inside the shape: the mask for a divide that overhangs. (Tiles need no mask.)
///
/// ```
/// # use tile_algebra::prelude::*;
/// let edge = coordinate_tensor::<2, _>((10, 5)).map(|layout| layout.local_tile(ints!((4, 4)), (2, 1)));
/// assert_eq!(edge.at((1, 3)), [9, 7]);
/// assert!(edge.is_inside((1, 0)) && !edge.is_inside((1, 1)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CoordinateTensor<L, const RANK: usize> {
    /// For each mode of the shape, the layout whose offsets are the indices along it, and its origin.
    indices: [(L, isize); RANK],
    shape: [usize; RANK],
}

/// Gives one mode the stride 1, and the others 0. The strides are run-time values, so no two modes ever merge.
#[derive(Clone, Copy)]
pub struct Along(usize);
mode_fold!(
    impl for Along,
    <At, Mode, Other, Rest> -> Cons<Leaf<Mode::Size, isize>, Rest>,
    |self, mode, _, rest| Cons(Leaf(mode.size(), isize::from(At::USIZE == self.0)), rest),
);

computed! {
    /// The layout of a new [`CoordinateTensor`] of this shape.
    pub type CoordinateLayout<Shape> = LayoutOf<Fold<ShapeTree<Shape>, Along>>;
}

/// The [`CoordinateTensor`] of a flat shape of rank `RANK`.
///
/// # Panics
/// If the size overflows an `isize`.
#[track_caller]
pub fn coordinate_tensor<const RANK: usize, Shape: IntTuple>(
    shape: Shape,
) -> CoordinateTensor<CoordinateLayout<Shape>, RANK> {
    refuse!(
        is_flat(outline::<Shape>()).and(suits::<[usize; RANK]>(outline::<Shape>())),
        "{} cannot be the shape of this coordinate tensor",
        outline::<Shape>()
    );
    let shape = or_panic(measured(shape.form().shape_tree()), "coordinate_tensor");
    CoordinateTensor {
        indices: array::from_fn(|mode| (fold(shape, Along(mode)).layout(TRUSTED), 0)),
        shape: array::from_fn(|mode| shape.mode_size(mode)),
    }
}

/// What an operation on a layout returns: a layout, or a layout and its offset.
pub trait Derived {
    type Layout: FixedRank;
    fn with_offset(self) -> (Self::Layout, isize);
}

impl<L: FixedRank> Derived for L {
    type Layout = L;

    fn with_offset(self) -> (L, isize) {
        (self, 0)
    }
}

impl<L: FixedRank> Derived for (L, isize) {
    type Layout = L;

    fn with_offset(self) -> Self {
        self
    }
}

impl<L: FixedRank, const RANK: usize> CoordinateTensor<L, RANK> {
    /// Applies an operation that rearranges coordinates, such as a divide, a partition, a slice or a composition.
    /// `operation` is called once per mode, and returns a layout, or a layout and its offset.
    pub fn map<Output: Derived>(
        &self,
        operation: impl Fn(L) -> Output,
    ) -> CoordinateTensor<Output::Layout, RANK> {
        let indices = self.indices.map(|(layout, origin)| {
            let (layout, offset) = operation(layout).with_offset();
            (layout, origin + offset)
        });
        CoordinateTensor { indices, shape: self.shape }
    }

    /// The coordinate in the original shape that `coordinate` stands for. It may lie outside that shape.
    ///
    /// # Panics
    /// If `coordinate` is out of range for this tensor itself.
    #[inline]
    #[track_caller]
    pub fn at<C: Coord>(&self, coordinate: C) -> [isize; RANK] {
        refuse!(suits::<C>(L::SHAPE), "coordinate {} does not fit {}", C::COORDINATE, L::SHAPE);
        or_panic(self.original(&coordinate), "at")
    }

    /// Whether [`at`](Self::at) lies inside the original shape.
    ///
    /// # Panics
    /// If `coordinate` is out of range for this tensor itself.
    #[inline]
    #[track_caller]
    pub fn is_inside<C: Coord>(&self, coordinate: C) -> bool {
        refuse!(suits::<C>(L::SHAPE), "coordinate {} does not fit {}", C::COORDINATE, L::SHAPE);
        let original = or_panic(self.original(&coordinate), "is_inside");
        original.iter().zip(self.shape).all(|(&index, extent)| (index as usize) < extent)
    }

    #[inline(always)]
    fn original(&self, coordinate: &impl Coord) -> Result<[isize; RANK], Refusal> {
        let mut original = [0; RANK];
        for (index, (layout, origin)) in original.iter_mut().zip(&self.indices) {
            *index = origin + layout.locate(coordinate)?;
        }
        Ok(original)
    }
}
