//! The storage formats of Ascend NPUs for feature maps.

use super::{
    FractalElement,
    formats::{InFormat, rule, tag},
};
use crate::layout::computed::computed;
use crate::{
    int::{
        arithmetic::{CeilDiv, Int, ceil_div},
        natural::{Natural, Next},
    },
    layout::{
        IntTuple, Refusal,
        clipped::{Tag, Tagged},
        fallible::fallible,
        form::{Numbers, ShapeTree, outline},
        kind::Kind,
        list::{Nth, Pair, Replaced, nth, pair, replaced},
        mapping::FormatRule,
        measure::{measured, representable},
        modes::has_flat_rank,
        ordered::Compacting,
        sealed::TRUSTED,
        tree::{Clip, Leaf, SizeOf, Tree},
        verdict::refuse,
    },
    tuple::outline::Outline,
};
use core::marker::PhantomData;
use typenum::{U0, U1, U2};

/// How a format arranges a feature map.
pub trait Channels: Tag {
    const RANK: usize;
    type Arranged<Shape: Tree>: Tree;

    fn arranged<Shape: Tree>(shape: Shape) -> Result<Self::Arranged<Shape>, Refusal>;
}

computed! {
    /// The result of [`ImageFormat::layout`].
    pub type ImageLayout<F, Shape> = InFormat<F, <F as Channels>::Arranged<ShapeTree<Shape>>>;
}

/// A storage format for feature maps. Static extents give a fully static layout.
pub trait ImageFormat: Channels + Sized {
    fallible! {
        /// The layout of a flat shape, whose extents come in the order of the format's name. In a format with
        /// C1 and C0, the one logical channel count stands in the place of C1.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(Nhwc::layout((1, 5, 5, 3)).offset((0, 1, 0, 2)), 17);
        /// let blocked = Nc1hwc0::<f16>::layout(ints!((2, 20, 5, 5)));
        /// assert_eq!(blocked.plain(), layout!((2, (16, 2), 5, 5):(800, (1, 400), 80, 16)));
        /// ```
        fn layout / try_layout [Shape: IntTuple] (shape: Shape) -> ImageLayout<Self, Shape>,
        errors "If the size overflows.",
        checks {
            refuse!(
                has_flat_rank(outline::<Shape>(), Self::RANK).and(representable::<Self::Arranged<ShapeTree<Shape>>>()),
                "{} cannot hold the shape {}", Outline::Text(Self::NAME), outline::<Shape>()
            );
        }
        { Ok(Tagged::NEW.dress(Self::arranged(measured(shape.form().shape_tree())?)?, TRUSTED)) }
    }
}

impl<F: Channels> ImageFormat for F {}

macro_rules! plain_formats {
    ($($(#[$documentation:meta])* $Format:ident = $name:literal, rank $rank:literal;)*) => {$(
        tag!($(#[$documentation])* $Format = $name, None);

        impl Channels for $Format {
            const RANK: usize = $rank;
            type Arranged<Shape: Tree> = Shape::RightFirst<U1>;

            #[inline(always)]
            fn arranged<Shape: Tree>(shape: Shape) -> Result<Self::Arranged<Shape>, Refusal> {
                Ok(shape.right_first(U1::BLANK))
            }
        }
    )*};
}
plain_formats! {
    /// Batch, channels, height and width, row-major.
    Nchw = "NCHW", rank 4;
    /// Batch, height, width and channels, row-major.
    Nhwc = "NHWC", rank 4;
    /// Batch, channels, depth, height and width, row-major.
    Ncdhw = "NCDHW", rank 5;
}

type ChannelCount<Shape, At> = SizeOf<Nth<Shape, At>>;
/// The shape with C1 for its channels, row-major over vectors of C0.
type Vectors<Shape, At, C0> = <Replaced<
    Shape,
    At,
    Next<At>,
    Leaf<CeilDiv<ChannelCount<Shape, At>, C0>, U0>,
> as Compacting>::RightFirst<C0>;
type ChannelMode<Shape, At, C0> = Clip<
    ChannelCount<Shape, At>,
    ChannelCount<Shape, At>,
    Pair<Leaf<C0, U1>, Nth<Vectors<Shape, At, C0>, At>>,
>;
type Blocked<Shape, At, C0> =
    Replaced<Vectors<Shape, At, C0>, At, Next<At>, ChannelMode<Shape, At, C0>>;

#[inline(always)]
fn blocked<Shape: Tree, At: Natural, C0: Int>(
    shape: Shape,
) -> Result<Blocked<Shape, At, C0>, Refusal> {
    let channels = nth::<_, At>(shape).size();
    let outer =
        replaced::<_, At, Next<At>, _>(shape, Leaf(ceil_div(channels, C0::BLANK), U0::BLANK));
    measured(pair(outer, Leaf::<C0, U0>::BLANK))?;
    let vectors = outer.right_first(C0::BLANK);
    let padded = pair(Leaf::<C0, U1>::BLANK, nth::<_, At>(vectors));
    Ok(replaced::<_, At, Next<At>, _>(vectors, Clip { valid: channels, max: channels, padded }))
}

macro_rules! blocked_formats {
    ($($(#[$documentation:meta])* $Format:ident = $name:literal, channels at $At:ty;)*) => {$(
        tag!($(#[$documentation])* $Format<T> = $name, rule::<T>());

        impl<T: FractalElement> Channels for $Format<T> {
            const RANK: usize = <$At as Natural>::SATURATED as usize + 3;
            type Arranged<Shape: Tree> = Blocked<Shape, $At, T::C0>;

            #[inline(always)]
            fn arranged<Shape: Tree>(shape: Shape) -> Result<Self::Arranged<Shape>, Refusal> {
                blocked::<_, $At, T::C0>(shape)
            }
        }
    )*};
}
blocked_formats! {
    /// Batch, channels, height and width, stored as N, C1, H, W, C0: channel `c` is at `(c / C0, c % C0)`.
    Nc1hwc0 = "NC1HWC0", channels at U1;
    /// Batch, depth, channels, height and width, stored as N, D, C1, H, W, C0.
    Ndc1hwc0 = "NDC1HWC0", channels at U2;
}
