//! Views that may overhang their elements, for threads at a ragged edge.

use super::{BorrowingEngine, Engine, EngineMut, Tensor, View, ViewMut};
use crate::layout::{
    BasisLayout, Coordinate, FixedRank, Indices, Mapping, Refusal,
    arranged::{Access, Arranged, TreeIn},
    basis::{Identity, identity_of},
    computed::computed,
    fallible::{fallible, or_panic},
    form::Numbers,
    kind::{PerAxis, ToMax, TreeOf, per_axis},
    locate::{Picking, must_have_rank, must_suit},
    measure::{measured, representable},
    sealed::{TRUSTED, Trusted},
    tree::Tree,
    verdict::refuse,
};
use crate::tuple::{Nested, outline::Outline};
use core::fmt::{self, Debug};

type Origin<V> = Indices<PerAxis<TreeIn<V>, ToMax>>;

computed! {
    /// The layout of a new [`Masked`] view of a view with the layout `L`.
    pub type MaskedLayout<L> = Identity<PerAxis<TreeOf<L>, ToMax>>;
}

/// A part of the view `V` whose coordinates need not all have an element. Reading one gives an `Option`.
///
/// It takes the operations of a [`BasisLayout`], and keeps track of where each coordinate came from. The first operation
/// after `masked()` may overhang, and rounds the counts up. Later ones must stay inside what that gave, since they would
/// otherwise reach into the next tile. `WHOLE` says that none has been applied.
///
/// ```
/// # use tile_algebra::{layout::tiled_copy, prelude::*};
/// let data: Vec<i32> = (0..50).collect();
/// let matrix = View::new(&data, row_major((10, 5)))?;
/// let copy = tiled_copy(layout!((2, 2):(2, 1)), layout!((1, 2):(0, 1)), ints!(2));
///
/// // Every share has the same static shape, here 2 values by 2 by 1.
/// let share = matrix.masked().local_tile(ints!((4, 4)), (2, 1)).partition(copy, 2);
/// assert_eq!([0, 1, 2, 3].map(|index| share.get(index)), [Some(&49), None, None, None]);
///
/// // An edge tile counts as its maximum extent.
/// let same = matrix.tiles(ints!((4, 4))).tile((2, 1)).masked().partition(copy, 2);
/// assert!(share.iter().eq(same.iter()));
/// # Ok::<(), LayoutError>(())
/// ```
//
// Invariant: if `V` is mutable, no two coordinates stand for the same one of `parent`. Shares of one view each hold all of it,
// so `parent` is never handed out, and is only indexed by what `coordinates` gives.
pub struct Masked<V: Arranged, L, const WHOLE: bool = false> {
    parent: V,
    coordinates: BasisLayout<L, Origin<V>>,
}

impl<V: Arranged + Copy, L: Copy, const WHOLE: bool> Copy for Masked<V, L, WHOLE> {}
impl<V: Arranged + Copy, L: Copy, const WHOLE: bool> Clone for Masked<V, L, WHOLE> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: Arranged, L: FixedRank, const WHOLE: bool> Debug for Masked<V, L, WHOLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} masked by {}", self.coordinates, self.parent.arrangement())
    }
}

impl<E: Engine + BorrowingEngine, L: FixedRank> Tensor<E, L> {
    /// This view as a [`Masked`] one, which can be divided and partitioned past its edges. A tile gets its maximum extent.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 5];
    /// let mut odd = ViewMut::new(&mut data, layout!(5:1))?.masked().local_partition(layout!(2:1), 1);
    /// (0..odd.size()).filter_map(|index| odd.get_mut(index).map(|element| *element = 7)).for_each(drop);
    /// assert_eq!(data, [0, 7, 0, 7, 0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If the size of a tile's maximum extent overflows an `isize`.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn masked(self) -> Masked<Self, MaskedLayout<L>, true> {
        refuse!(if !is_maskable(L::SHAPE), "cannot mask {}: each mode needs an extent", L::DESCRIPTION);
        refuse!(representable::<TreeOf<MaskedLayout<L>>>(), "cannot mask {}", L::DESCRIPTION);
        let shape = per_axis::<_, ToMax>(self.layout().tree(), |_, max| max);
        // Without clips it is the layout's own shape, which was measured.
        if const { L::SHAPE.has_clips() } {
            or_panic(measured(shape.form().shape_tree()), "masked");
        }
        Masked { coordinates: identity_of(shape, TRUSTED), parent: self }
    }
}

/// An empty tuple has no stride to continue with, so what overhangs it would repeat its element.
const fn is_maskable(shape: Outline) -> bool {
    match shape {
        Outline::Cons(head, Outline::Nil) => is_maskable(*head),
        Outline::Cons(head, tail) => is_maskable(*head) && is_maskable(*tail),
        _ => !matches!(shape, Outline::Nil),
    }
}

impl<V: Arranged, Own: FixedRank, const WHOLE: bool> Arranged for Masked<V, Own, WHOLE> {
    const ACCESS: Access = V::ACCESS;
    const OVERHANGS: bool = WHOLE;
    const HAS_BASIS: bool = true;

    type Layout = Own;
    type With<L: FixedRank> = Masked<V, L>;
    type At<L: FixedRank> = Masked<V, L>;

    #[inline(always)]
    fn arrangement(&self) -> Own {
        self.coordinates.arrangement()
    }
    #[inline(always)]
    fn with<L: FixedRank>(self, layout: L, trusted: Trusted) -> Masked<V, L> {
        Masked { parent: self.parent, coordinates: self.coordinates.with(layout, trusted) }
    }
    fn at<L: FixedRank>(self, layout: L, offset: isize, trusted: Trusted) -> Masked<V, L> {
        Masked {
            parent: self.parent,
            coordinates: Arranged::at(self.coordinates, layout, offset, trusted),
        }
    }
    #[inline(always)]
    fn at_position<L: FixedRank>(
        self,
        layout: L,
        offset: isize,
        from: (impl Picking, impl Tree),
        trusted: Trusted,
    ) -> Masked<V, L> {
        Masked {
            parent: self.parent,
            coordinates: self.coordinates.at_position(layout, offset, from, trusted),
        }
    }
}

impl<E: Engine + BorrowingEngine, P: FixedRank, L: FixedRank, const WHOLE: bool>
    Masked<Tensor<E, P>, L, WHOLE>
{
    /// The number of coordinates, with an element or not.
    #[inline(always)]
    #[must_use]
    pub fn size(&self) -> usize {
        self.coordinates.size()
    }

    fallible! {
        /// The size of every mode.
        pub fn mode_sizes / try_mode_sizes [const RANK: usize] (&self) -> [usize; RANK],
        errors "Never: a wrong `RANK` does not compile.",
        checks { const { must_have_rank::<L, RANK>() } }
        { self.arrangement().all_mode_sizes() }
    }

    /// For each coordinate, the one of the masked view that it stands for.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let edge = View::new(&[0; 50], row_major((10, 5)))?.masked().local_tile(ints!((4, 4)), (2, 1));
    /// assert_eq!(edge.coordinates().at((3, 0)), (11, 4));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn coordinates(&self) -> BasisLayout<L, Origin<Tensor<E, P>>> {
        self.coordinates
    }

    /// The element at a coordinate, unless it is masked, or the coordinate is out of range.
    #[inline(always)]
    #[must_use]
    pub fn get<C: Coordinate>(&self, coordinate: C) -> Option<&E::Element> {
        const { must_suit::<C, L>() }
        self.parent.get(self.coordinates.wrapping_at(&coordinate).ok()?)
    }

    /// [`get`](Self::get), mutably.
    #[inline(always)]
    #[must_use]
    pub fn get_mut<C: Coordinate>(&mut self, coordinate: C) -> Option<&mut E::Element>
    where
        E: EngineMut,
    {
        const { must_suit::<C, L>() }
        self.parent.get_mut(self.coordinates.wrapping_at(&coordinate).ok()?)
    }

    /// [`get`](Self::get) at each flat index.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&E::Element>> {
        (0..self.size()).map(
            #[inline(always)]
            |index| self.get(index),
        )
    }

    /// A shared view of the same elements.
    #[inline(always)]
    #[must_use]
    pub fn view(&self) -> Masked<View<'_, E::Element, P, E::Location>, L, WHOLE> {
        Masked { parent: self.parent.view(), coordinates: self.coordinates }
    }

    /// Lends the elements out for a while.
    #[inline(always)]
    #[must_use]
    pub fn view_mut(&mut self) -> Masked<ViewMut<'_, E::Element, P, E::Location>, L, WHOLE>
    where
        E: EngineMut,
    {
        Masked { parent: self.parent.view_mut(), coordinates: self.coordinates }
    }

    /// A second masked view of the same elements. The caller keeps the two apart.
    #[inline(always)]
    pub(super) fn alias(&self) -> Self {
        Masked { parent: self.parent.alias(TRUSTED), coordinates: self.coordinates }
    }

    #[inline(always)]
    fn check_size(&self, other: &impl Mapping) -> Result<(), Refusal> {
        let (expected, found) = (self.size(), other.size());
        if expected == found { Ok(()) } else { Err(Refusal::SizeMismatch { expected, found }) }
    }

    /// Sets `target[i]` to the element at each flat index `i`, or to `fill` where that is masked.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let edge = View::new(&[1, 2, 3, 4, 5], layout!(5:1))?.masked().local_tile(ints!(3), 1);
    /// let mut registers = Array::zeros(edge.fragment_layout());
    /// edge.load_into(&mut registers, -1);
    /// assert_eq!(registers.storage(), [4, 5, -1]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If the sizes differ. Static ones do not compile.
    #[doc(alias = "copy_if")]
    #[inline(always)]
    #[track_caller]
    pub fn load_into<Target: Mapping>(
        &self,
        target: &mut Tensor<impl EngineMut<Element = E::Element>, Target>,
        fill: E::Element,
    ) where
        E::Element: Copy,
    {
        refuse!(if sizes_differ(L::SHAPE, Target::SHAPE), "cannot load {} into {}: the sizes differ", L::SHAPE, Target::SHAPE);
        or_panic(self.check_size(target.layout()), "load_into");
        for index in 0..self.size() {
            // On a GPU, `get` would choose between the address and null, and then test for null.
            let element =
                self.coordinates.wrapping_at(&index).and_then(|at| self.parent.element(&at));
            target[index] = element.copied().unwrap_or(fill);
        }
    }

    /// Sets the element at each flat index `i` to `source[i]`, unless it is masked.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 5];
    /// ViewMut::new(&mut data, layout!(5:1))?.masked().local_tile(ints!(3), 1).store_from(&View::from(&[7, 8, 9]));
    /// assert_eq!(data, [0, 0, 0, 7, 8]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Panics
    /// If the sizes differ. Static ones do not compile.
    #[inline(always)]
    #[track_caller]
    pub fn store_from<Source: Mapping>(
        &mut self,
        source: &Tensor<impl Engine<Element = E::Element>, Source>,
    ) where
        E: EngineMut<Element: Copy>,
    {
        refuse!(if sizes_differ(L::SHAPE, Source::SHAPE), "cannot store {} into {}: the sizes differ", Source::SHAPE, L::SHAPE);
        or_panic(self.check_size(source.layout()), "store_from");
        for index in 0..self.size() {
            if let Ok(at) = self.coordinates.wrapping_at(&index)
                && let Ok(element) = self.parent.element_mut(&at)
            {
                *element = source[index];
            }
        }
    }
}

const fn sizes_differ(one: Outline, other: Outline) -> bool {
    matches!((one.size(), other.size()), (Some(one), Some(other)) if one != other)
}
