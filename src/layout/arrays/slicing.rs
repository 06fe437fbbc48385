//! Windows, fixed coordinates and single batches.

use crate::{
    int::{Extent, boolean::Not},
    layout::{
        IntTuple, Pattern, Refusal, Tiler,
        arranged::{
            Arranged, TreeIn, kind_of, moved, moved_to, name_of, shape_of, tree_of, without_basis,
        },
        checked::{laws, obey},
        choose::{Choose, IfTree},
        computed::computed,
        deferred::{Deferred, deferred, tree_function},
        fallible::fallible,
        form::{FormOf, Numbers, outline},
        kind::{Flag, Kind, KindOf, RearrangedAt, RetaggedKind, Shifted, TreeOf},
        list::{Unwrapped, unwrapped},
        locate::{Picking, fits},
        measure::representable,
        tree::{Head, Tail, Tree},
        verdict::Verdict,
        window::{Slice, sliceable},
    },
    tuple::{Nil, Number, outline::Outline},
};
use core::ops::RangeFull;

tree_function!(WindowOf<Origin: IntTuple, Window: Tiler> given (Origin, Window),
    |T| <FormOf<Origin> as Numbers>::Zip<Slice, T, FormOf<Window>>);
tree_function!(OpensNoClip<Origin: IntTuple> given Origin, |T| Flag<Not<<FormOf<Origin> as Numbers>::Opens<T>>>);
tree_function!(KeptBy<P: Pattern> given P, |T| Kept<T, FormOf<P>>);
tree_function!(WithoutBatch<> given (), |T| Unwrapped<Tail<T>>);

computed! {
    /// The result of [`Slicing::slice`]. Addressing a format's padded leaves drops its tag.
    pub type Sliced<L, Origin, Window> =
        Shifted<RetaggedKind<L, OpensNoClip<Origin>>, Deferred<TreeOf<L>, WindowOf<Origin, Window>>>;
    /// The result of [`Slicing::fix`].
    pub type Fixed<L, P> = RearrangedAt<L, Deferred<TreeOf<L>, KeptBy<P>>>;
    /// The result of [`Slicing::batch`].
    pub type Batch<L> = Shifted<KindOf<L>, Deferred<TreeOf<L>, WithoutBatch>>;
}

type IsPlaceholder<P> = <P as crate::layout::form::Form>::IsPlaceholder;
type Kept<T, P> = IfTree<IsPlaceholder<P>, T, <P as Picking>::Kept<T, Nil>>;

laws! {
    slice [Origin: IntTuple, Window: Tiler](origin: Origin, extent: Window) -> Sliced<A::Layout, Origin, Window>:
        without_basis::<A>().and(sliceable(outline::<Origin>(), outline::<Window>(), shape_of::<A>(), TreeIn::<A>::STRIDE)),
        "cannot slice {} at {} with extent {}", name_of::<A>(), outline::<Origin>(), outline::<Window>();
    tail [Origin: IntTuple](origin: Origin) -> Sliced<A::Layout, Origin, RangeFull>:
        without_basis::<A>().and(sliceable(outline::<Origin>(), Outline::Keep, shape_of::<A>(), TreeIn::<A>::STRIDE)),
        "cannot take the tail of {} from {}", name_of::<A>(), outline::<Origin>();
    fix [P: Pattern](coordinate: P) -> Fixed<A::Layout, P>:
        fits(outline::<P>(), shape_of::<A>()).and(representable::<Kept<TreeIn<A>, FormOf<P>>>()),
        "cannot fix {} in {}", outline::<P>(), name_of::<A>();
    batch [Index: Extent](index: Index) -> Batch<A::Layout>:
        is_batched::<TreeIn<A>>().and(fits(Outline::Int(Index::KNOWN), Head::<TreeIn<A>>::SHAPE)),
        "cannot take a batch of {}", name_of::<A>();
}

/// Parts of a layout or a view that start somewhere inside it.
///
/// A view gives a view. A layout gives the new layout and the offset of its origin.
pub trait Slicing: Arranged {
    fallible! {
        /// The window at `origin`, clamped at the edges: `window[c] == parent[origin + c]`.
        ///
        /// `origin` is nested like the shape or more coarsely, and may lie at the very end, which leaves nothing.
        /// `extent` is nested like `origin`, and `..` in it runs to the end. It may also be a layout, whose shape is used.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let (window, offset) = row_major((6, 8)).slice((4, 2), (4, 4));
        /// assert_eq!((window.to_string(), offset), ("(2,4):(8,_1)".into(), 34));
        ///
        /// let nz = Nz::<f16>::layout(32, 48);
        /// assert_eq!(nz.slice((16, 32), (64, 5)).0.extent(), (16, 5));
        /// assert!(nz.try_slice((0, 8), (16, 16)).is_err()); // would leave one fractal for the wrong next
        /// ```
        fn slice / try_slice [Origin: IntTuple, Window: Tiler] (self, origin: Origin, extent: Window)
            -> Self::At<Sliced<Self::Layout, Origin, Window>>,
        errors "If the origin is past the end, or the window starts inside a block of a nested mode and leaves it. \
            A plain layout has no logical extent, so there the window must also end with a whole block.",
        checks { const { obey::<slice<Self, Origin, Window>>() } }
        { sliced(self, origin, extent) }
    }

    fallible! {
        /// Everything from `origin` to the end: `slice(origin, ..)`.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(layout!((6, 8):(8, 1)).tail(ints!((4, 2))), (layout!((2, 6):(8, 1)), 34));
        /// ```
        fn tail / try_tail [Origin: IntTuple] (self, origin: Origin) -> Self::At<Sliced<Self::Layout, Origin, RangeFull>>,
        errors "As for [`slice`](Self::slice).",
        checks { const { obey::<tail<Self, Origin>>() } }
        { sliced(self, origin, ..) }
    }

    fallible! {
        /// Fixes the integers of a coordinate, and keeps the parts under each `..` as the modes of the result.
        /// CuTe calls this slicing.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let data: Vec<i32> = (0..12).collect();
        /// let column = View::new(&data, row_major((3, 4)))?.fix((.., 1));
        /// assert!(column.iter().eq(&[1, 5, 9]));
        /// # Ok::<(), LayoutError>(())
        /// ```
        fn fix / try_fix [P: Pattern] (self, coordinate: P) -> Self::At<Fixed<Self::Layout, P>>,
        errors "If an index is out of range.",
        checks { const { obey::<fix<Self, P>>() } }
        {
            let (tree, kind) = (tree_of(&self), kind_of(&self).untagged());
            let kept = IsPlaceholder::<FormOf<P>>::if_tree(tree, FormOf::<P>::kept(tree, Nil));
            moved_to(self, kind, deferred::<TreeIn<Self>, KeptBy<P>>(kept), coordinate.form(), tree)
        }
    }

    fallible! {
        /// Batch `index`, without the batch mode: `batch[c] == parent[(index, c)]`. A format keeps its tag.
        ///
        /// The layout needs a leading leaf mode, then one nested mode, which is unwrapped, or at least two modes.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let batches = Nz::<f16>::batched(4, 20, 40);
        /// assert_eq!(batches.batch(2), (Nz::<f16>::layout(20, 40), 2 * 1536));
        /// assert!(batches.try_batch(4).is_err());
        /// ```
        fn batch / try_batch [Index: Extent] (self, index: Index) -> Self::At<Batch<Self::Layout>>,
        errors "If `index` is out of range.",
        checks { const { obey::<batch<Self, Index>>() } }
        {
            let (tree, kind) = (tree_of(&self), kind_of(&self));
            let batch = deferred::<TreeIn<Self>, WithoutBatch>(unwrapped(tree.tail()));
            moved_to(self, kind, batch, Number(index), tree.head())
        }
    }
}

impl<A: Arranged> Slicing for A {}

#[inline(always)]
#[expect(clippy::type_complexity, reason = "`Sliced` already names the layout")]
fn sliced<A: Arranged, Origin: IntTuple, Window: Tiler>(
    parent: A,
    origin: Origin,
    window: Window,
) -> Result<A::At<Sliced<A::Layout, Origin, Window>>, Refusal> {
    let (mut slice, kind) = (Slice { offset: 0 }, kind_of(&parent));
    let tree = origin.form().zip(&mut slice, tree_of(&parent), window.form())?;
    let kind = kind.tagged_if::<Deferred<TreeIn<A>, OpensNoClip<Origin>>>();
    Ok(moved(parent, kind, deferred::<TreeIn<A>, WindowOf<Origin, Window>>(tree), slice.offset))
}

const fn is_batched<T: Tree>() -> Verdict {
    let (shape, rank) = (T::SHAPE, T::SHAPE.modes());
    let has_matrices = rank > 2 || (rank == 2 && shape.mode(1).is_tuple());
    Verdict::unless(shape.mode(0).is_tuple() || !has_matrices, Refusal::Unbatched { rank })
}
