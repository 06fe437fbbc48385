//! Views of the same bytes as elements of another type.

use super::{Location, View, ViewMut, placement::check_aligned};
use crate::{
    int::{
        Const, Static, ToStatic,
        arithmetic::{Int, IsOne},
        natural::{Ceiling, Natural},
    },
    layout::{
        Arranged, FixedRank, Refusal,
        arranged::{TreeIn, name_of, unpadded},
        checked::{laws, obey},
        choose::{Choose, IfTree},
        computed::computed,
        fallible::fallible,
        kind::{Kind, TreeOf},
        recast::{
            Narrowed, Rescaled, Survey, Widened, downcastable, narrowed, upcastable, widened,
        },
        sealed::TRUSTED,
        swizzle::MaybeSwizzle,
        tree::Tree,
        verdict::{Verdict, static_leaves},
    },
    tuple::outline::Outline,
};
use half::{bf16, f16};
use typenum::{U1, U2, U4, U8, U16};

/// An element that a view can be [recast](View::recast) from and to: a number, an array of such elements, or plain data of
/// your own, such as a vector with a larger alignment.
///
/// ```
/// # use tile_algebra::{prelude::*, tensor::Recastable};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C, align(16))]
/// struct Float4([f32; 4]);
///
/// impl Recastable for Float4 {
///     type Bytes = Ints!(16);
/// }
/// assert_eq!(View::new(&[Float4([1.0; 4]); 2], layout!(2:1))?.recast::<f32>().size(), 8);
/// # Ok::<(), LayoutError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a view cannot be recast from or to `{Self}`",
    note = "use a number, an array of numbers, or a `bytemuck::Pod` type that implements `Recastable`"
)]
pub trait Recastable: bytemuck::Pod {
    /// The size in bytes. A recast with a wrong one does not compile.
    type Bytes: Static;
}

macro_rules! recastable {
    ($($Bytes:ty: $($Element:ty)*;)*) => {$($(
        impl Recastable for $Element {
            type Bytes = $Bytes;
        }
    )*)*};
}
recastable! {
    U1: u8 i8;
    U2: u16 i16 f16 bf16;
    U4: u32 i32 f32;
    U8: u64 i64 f64;
    U16: u128 i128;
}

#[cfg(feature = "fp8")]
recastable! { U1: microfloat::f8e4m3fn microfloat::f8e5m2 microfloat::f8e8m0fnu; }

impl<T: Recastable, const N: usize> Recastable for [T; N]
where
    Const<N>: ToStatic,
{
    type Bytes = <<Const<N> as ToStatic>::Static as Natural>::Times<T::Bytes>;
}

/// How many `T`s make a `U`, or 1 if that is narrower.
type Ratio<U, T> = Ceiling<<U as Recastable>::Bytes, <T as Recastable>::Bytes>;
type RecastTree<Tree, Wider, Narrower> = IfTree<
    IsOne<Narrower>,
    IfTree<IsOne<Wider>, Tree, Widened<Tree, Wider>>,
    Narrowed<Tree, Narrower>,
>;

computed! {
    /// The layout of a view of `T`s with the layout `L`, [recast](View::recast) to `U`s.
    pub type Recast<L, T, U> = Rescaled<L, Ratio<U, T>, Ratio<T, U>, RecastTree<TreeOf<L>, Ratio<U, T>, Ratio<T, U>>>;
}

const fn has_its_size<T: Recastable>() -> Verdict {
    let (expected, found) = (T::Bytes::SATURATED, size_of::<T>());
    Verdict::unless(
        expected as usize != found,
        Refusal::StaticMismatch { expected, found: found as i128 },
    )
    .and(Verdict::unless(found == 0, Refusal::NotPositive { value: 0 }))
}

const fn fills<T: Tree>(factor: isize) -> Verdict {
    Survey::of_leaves(&static_leaves!(T), factor).fills()
}

const fn recasts<A: Arranged, T: Recastable, U: Recastable>() -> Verdict {
    let (from, to) = (size_of::<T>(), size_of::<U>());
    let sizes = has_its_size::<T>().and(has_its_size::<U>());
    if sizes.is_refused() || from == to {
        sizes
    } else if from < to {
        Verdict::unless(
            !to.is_multiple_of(from),
            Refusal::PartialElement { bytes: to, element_size: from },
        )
        .and(fills::<TreeIn<A>>(Ratio::<U, T>::SATURATED))
        .and(upcastable::<A, Ratio<U, T>>())
    } else {
        Verdict::unless(
            !from.is_multiple_of(to),
            Refusal::PartialElement { bytes: from, element_size: to },
        )
        .and(downcastable::<A, Ratio<T, U>>())
    }
}

laws! {
    /// It is for a view of `T`s.
    recast [T: Recastable, U: Recastable]() -> Recast<A::Layout, T, U>:
        recasts::<A, T, U>(), "cannot recast {} from elements of {} bytes to {}",
        name_of::<A>(), Outline::of(size_of::<T>()), Outline::of(size_of::<U>());
}

/// The layout of the `U`s that have the bytes of a view's elements: all of them, and each as often. The caller has
/// obeyed [`recast`].
#[inline(always)]
fn recast_layout<L: FixedRank, T: Recastable, U: Recastable>(
    layout: L,
    origin: *const T,
) -> Result<Recast<L, T, U>, Refusal> {
    let (wider, narrower, tree) =
        (Ratio::<U, T>::BLANK, Ratio::<T, U>::BLANK, unpadded(layout.tree())?);
    if const { size_of::<T>() < size_of::<U>() } {
        Survey::of(tree, wider.value()).fills().into_result()?;
    }
    if const { align_of::<T>() < align_of::<U>() } {
        check_aligned(origin.cast::<U>())?;
    }
    let narrow = if const { size_of::<T>() > size_of::<U>() } {
        narrowed(tree, narrower)?
    } else {
        Tree::BLANK
    };
    let tree = IsOne::<Ratio<T, U>>::if_tree(
        IsOne::<Ratio<U, T>>::if_tree(tree, widened(tree, wider)),
        narrow,
    );
    Ok(layout.kind().swizzle().rescaled(wider, narrower)?.dress(tree, TRUSTED))
}

impl<'a, T: Recastable, L: FixedRank, Memory: Location> View<'a, T, L, Memory> {
    fallible! {
        /// The same bytes as elements of type `U`. The leaf of stride 1 shrinks or grows, as for
        /// [`upcast` and `downcast`](crate::layout::Recasting).
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let data: Vec<u16> = (0..24).collect();
        /// let vectors = View::new(&data, layout!((2, 8):(12, 1)))?.recast::<[u16; 4]>();
        /// assert_eq!((*vectors.layout(), vectors[(1, 1)]), (layout!((2, 2):(3, 1)), [16, 17, 18, 19]));
        /// assert!(View::new(&data, row_major((4, 6)))?.try_recast::<[u16; 4]>().is_err());
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn recast / try_recast [U: Recastable] (self) -> View<'a, U, Recast<L, T, U>, Memory>,
        errors "If the view is padded or misaligned for `U`. For a wider `U`, unless one leaf has stride 1 and holds whole `U`s, \
            and all other strides and a swizzle's origin are whole `U`s. For a narrower one, unless exactly one leaf has stride 1.",
        checks { const { obey::<recast<Self, T, U>>() } }
        { recast_layout::<L, T, U>(*self.layout(), self.as_ptr()).map(|layout| self.retyped(layout, TRUSTED)) }
    }
}

impl<'a, T: Recastable, L: FixedRank, Memory: Location> ViewMut<'a, T, L, Memory> {
    fallible! {
        /// [`View::recast`], mutably.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let mut data = [0_u8; 4];
        /// ViewMut::new(&mut data, layout!(4:1))?.recast::<[u8; 2]>()[1] = [7, 8];
        /// assert_eq!(data, [0, 0, 7, 8]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        pub fn recast / try_recast [U: Recastable] (self) -> ViewMut<'a, U, Recast<L, T, U>, Memory>,
        errors "As for a shared view.",
        checks { const { obey::<recast<Self, T, U>>() } }
        { recast_layout::<L, T, U>(*self.layout(), self.as_ptr()).map(|layout| self.retyped(layout, TRUSTED)) }
    }
}
