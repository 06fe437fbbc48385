//! Coordinate tensors, which tell where each element of a derived layout came from.

use crate::layout::computed::computed;
use crate::{
    int::natural::Natural,
    layout::{
        Coordinate, FixedRank, Indices, IntTuple, Refusal,
        fallible::fallible,
        form::{Numbers, ShapeTree, outline},
        list::{Fold, fold, mode_fold},
        locate::{must_suit, suits},
        measure::measured,
        modes::is_flat,
        sealed::{TRUSTED, Trusted},
        tree::{LayoutOf, Leaf, Tree},
        verdict::refuse,
    },
    tuple::{Cons, MOST_MODES, outline::Outline},
};
use core::{
    array,
    fmt::{self, Debug},
};

/// A tensor whose element at each coordinate is that coordinate, with one index per mode. It holds no memory.
///
/// Give it the operations that a data layout gets, and it tells which coordinate of `Shape` each element of the
/// result stands for, if any: the mask for a divide that overhangs. (Tiles need no mask.)
/// It takes any operation, at the price of run-time strides. In a kernel, use a [`Masked`](super::Masked) view or a
/// [`BasisLayout`](crate::layout::BasisLayout).
///
/// ```
/// # use tile_algebra::prelude::*;
/// let edge = coordinate_tensor((10, 5)).map(|layout| layout.local_tile(ints!((4, 4)), (2, 1)));
/// assert_eq!((edge.get((1, 0)), edge.get((1, 3))), (Some((9, 4)), None));
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CoordinateTensor<L, Shape> {
    /// For each mode of the shape, the layout whose offsets are the indices along it, and its origin.
    /// The entries after those repeat the first.
    indices: [(L, isize); MOST_MODES],
    shape: Shape,
}

/// Gives one mode the stride 1, and the others 0. The strides are run-time values, so no two modes ever merge.
#[derive(Clone, Copy)]
pub struct Along(usize);
mode_fold!(
    impl for Along,
    <At, Mode, Other, Rest> -> Cons<Leaf<Mode::Size, isize>, Rest>,
    |self, mode, _, rest| Cons(Leaf(mode.size(), isize::from(At::SATURATED as usize == self.0)), rest),
);

computed! {
    /// The layout of a new [`CoordinateTensor`] of this shape.
    pub type CoordinateLayout<Shape> = LayoutOf<Fold<ShapeTree<Shape>, Along>>;
}

fallible! {
    /// The [`CoordinateTensor`] of a flat shape.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(coordinate_tensor((2, 3)).get(5), Some((1, 2)));
    /// ```
    pub fn coordinate_tensor / try_coordinate_tensor [Shape: IntTuple] (shape: Shape)
        -> CoordinateTensor<CoordinateLayout<Shape>, Shape>,
    errors "If the size overflows an `isize`.",
    checks { refuse!(is_flat(outline::<Shape>()), "{} cannot be the shape of a coordinate tensor", outline::<Shape>()); }
    {
        let tree = measured(shape.form().shape_tree())?;
        Ok(CoordinateTensor::new(shape, |mode| (fold(tree, Along(mode)).layout(TRUSTED), 0)))
    }
}

/// What an operation on a layout returns: a layout, or a layout and its offset.
pub trait Derived {
    /// The layout.
    type Layout: FixedRank;

    /// The token seals the trait.
    #[doc(hidden)]
    fn with_offset(self, trusted: Trusted) -> (Self::Layout, isize);
}

impl<L: FixedRank> Derived for L {
    type Layout = L;

    fn with_offset(self, _: Trusted) -> (L, isize) {
        (self, 0)
    }
}

impl<L: FixedRank> Derived for (L, isize) {
    type Layout = L;

    fn with_offset(self, _: Trusted) -> Self {
        self
    }
}

impl<L: FixedRank, Shape: IntTuple> CoordinateTensor<L, Shape> {
    const RANK: usize = outline::<Shape>().modes();

    #[inline(always)]
    fn new(shape: Shape, along: impl Fn(usize) -> (L, isize)) -> Self {
        let mut indices = [along(0); MOST_MODES];
        (1..Self::RANK).for_each(|mode| indices[mode] = along(mode));
        Self { indices, shape }
    }

    /// Applies an operation that rearranges coordinates, such as a divide, a partition, a slice or a composition.
    /// `operation` is called once per mode. One that merges modes, as `reshape` may, finds no view and refuses.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(coordinate_tensor((2, 3)).map(|layout| layout.transpose()).get((2, 0)), Some((0, 2)));
    /// ```
    #[inline]
    #[must_use]
    pub fn map<Output: Derived>(
        &self,
        operation: impl Fn(L) -> Output,
    ) -> CoordinateTensor<Output::Layout, Shape> {
        CoordinateTensor::new(self.shape, |mode| {
            let (layout, origin) = self.indices[mode];
            let (layout, offset) = operation(layout).with_offset(TRUSTED);
            (layout, origin + offset)
        })
    }

    /// The coordinate of the original shape that `coordinate` stands for, unless either is out of range.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let in_threes = coordinate_tensor(8).map(|layout| layout.logical_divide(3));
    /// assert_eq!((in_threes.get((1, 2)), in_threes.get((2, 2))), (Some(7), None));
    /// ```
    #[inline]
    #[must_use]
    pub fn get<C: Coordinate>(&self, coordinate: C) -> Option<Indices<Shape>> {
        const { must_suit::<C, L>() }
        let indices = self.indices_at(&coordinate).ok()?;
        let (mut mode, mut is_inside) = (0, true);
        let original = self.shape.map_to_index(&mut |extent| {
            let index = indices[mode] as usize;
            (mode, is_inside) = (mode + 1, is_inside && index < extent);
            index
        });
        is_inside.then_some(original)
    }

    fallible! {
        /// The index along each mode of the original shape that `coordinate` stands for, even outside that shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let edge = coordinate_tensor((10, 5)).map(|layout| layout.local_tile(ints!((4, 4)), (2, 1)));
        /// let [row, column] = edge.at((1, 3));
        /// assert_eq!((row, column), (9, 7));
        /// ```
        pub fn at / try_at [C: Coordinate, const RANK: usize] (&self, coordinate: C) -> [isize; RANK],
        errors "If `coordinate` is out of range for this tensor itself.",
        checks {
            refuse!(
                suits::<C>(L::SHAPE).and(suits::<[usize; RANK]>(outline::<Shape>())),
                "cannot list {} indices of {} at coordinate {}", Outline::of(RANK), outline::<Shape>(), C::COORDINATE
            );
        }
        { self.indices_at(&coordinate).map(|indices| array::from_fn(|mode| indices[mode])) }
    }

    #[inline(always)]
    fn indices_at(&self, coordinate: &impl Coordinate) -> Result<[isize; MOST_MODES], Refusal> {
        let mut indices = [0; MOST_MODES];
        // A shape of rank 0 still has coordinates to check.
        for (index, (layout, origin)) in
            indices.iter_mut().zip(&self.indices).take(Self::RANK.max(1))
        {
            *index = origin + layout.locate(coordinate)?;
        }
        Ok(indices)
    }
}

impl<L: FixedRank, Shape: IntTuple> Debug for CoordinateTensor<L, Shape> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CoordinateTensor").field(&&self.indices[..Self::RANK]).finish()
    }
}
