//! Conversions to and from the views and arrays of `ndarray`.

use super::{StridedLayout, strides::disassemble};
use crate::{
    dynamic::DynLayout,
    layout::{Layout, LayoutError, Mapping, Refusal, sealed::TRUSTED},
    tensor::{
        CacheHint, Location, Owned, View, ViewEngine, ViewMut, ViewMutEngine, placement::Allocation,
    },
};
use alloc::vec::Vec;
use core::ptr;
use ndarray::{
    Array, ArrayView, ArrayViewMut, Axis, Dimension, Ix0, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn,
    LayoutRef, ShapeBuilder, StrideShape,
};

/// A rank of `ndarray`, and the layout that it becomes.
pub trait Rank: Dimension {
    type Layout: StridedLayout;
}

macro_rules! ranks {
    ($($Rank:ty => ($($Extent:ty: $Stride:ty),*),)*) => {$(
        impl Rank for $Rank {
            type Layout = Layout<($($Extent,)*), ($($Stride,)*)>;
        }
    )*};
}

ranks! {
    Ix0 => (),
    Ix1 => (usize: isize),
    Ix2 => (usize: isize, usize: isize),
    Ix3 => (usize: isize, usize: isize, usize: isize),
    Ix4 => (usize: isize, usize: isize, usize: isize, usize: isize),
    Ix5 => (usize: isize, usize: isize, usize: isize, usize: isize, usize: isize),
    Ix6 => (usize: isize, usize: isize, usize: isize, usize: isize, usize: isize, usize: isize),
}

impl Rank for IxDyn {
    type Layout = DynLayout;
}

fn layout_of<L: StridedLayout>(shape: &[usize], strides: &[isize]) -> Result<L, Refusal> {
    L::assemble(TRUSTED, shape, |mode| Ok(strides[mode]))
}

/// A fixed rank gives a flat [`Layout`](struct@Layout) of run-time values, and `IxDyn` a [`DynLayout`].
/// Only a size or a span of `isize::MAX` is refused.
///
/// ```
/// # use tile_algebra::prelude::*;
/// use ndarray::{array, s};
/// let array = array![[1, 2, 3], [4, 5, 6]];
/// let view = View::try_from(array.slice(s![.., ..;-2]))?;
/// assert_eq!((view.layout().to_string().as_str(), view[(1, 0)]), ("(2,2):(3,-2)", 6));
/// # Ok::<(), LayoutError>(())
/// ```
impl<'a, T, D: Rank> TryFrom<ArrayView<'a, T, D>> for View<'a, T, D::Layout> {
    type Error = LayoutError;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, LayoutError> {
        let layout = layout_of(array.shape(), array.strides())
            .map_err(|refusal| refusal.of("View::try_from"))?;
        // SAFETY: the layout reaches the array's elements, which it borrowed for `'a` (invariants 1 and 2).
        Ok(unsafe { Self::from_parts(ViewEngine::new(array.as_ptr(), CacheHint::Normal), layout) })
    }
}

/// As for a shared view.
impl<'a, T, D: Rank> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T, D::Layout> {
    type Error = LayoutError;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, LayoutError> {
        let layout = layout_of(array.shape(), array.strides())
            .map_err(|refusal| refusal.of("ViewMut::try_from"))?;
        let engine = ViewMutEngine::new(array.as_mut_ptr(), CacheHint::Normal);
        // SAFETY: the layout reaches the array's elements, which are distinct and were its alone for `'a`.
        Ok(unsafe { Self::from_parts(engine, layout) })
    }
}

/// Takes over the array's buffer. If the array was sliced in place, the elements outside its span are dropped, and the
/// rest move to the front of that buffer.
impl<T, D: Rank> TryFrom<Array<T, D>> for Owned<T, D::Layout> {
    type Error = LayoutError;

    fn try_from(array: Array<T, D>) -> Result<Self, LayoutError> {
        let refused = |refusal: Refusal| refusal.of("Owned::try_from");
        let layout = layout_of(array.shape(), array.strides()).map_err(refused)?;
        let Allocation { origin, length } = Allocation::of(&layout).map_err(refused)?;
        let (mut data, first) = array.into_raw_vec_and_offset();
        // For elements of no size, ndarray always answers 0.
        let start = first.unwrap_or(0).saturating_sub(origin);
        data.truncate(start + length);
        data.drain(..start);
        Self::from_vec(data, layout)
    }
}

/// A layout as ndarray's constructors take it: from its lowest offset upwards, to be inverted afterwards.
struct Upwards<D> {
    shape: D,
    strides: Vec<isize>,
}

impl<D: Dimension> Upwards<D> {
    fn of(layout: &impl Mapping) -> Result<Self, Refusal> {
        let (sizes, strides) = disassemble(layout)?;
        let (expected, found) = (D::NDIM.unwrap_or(sizes.len()), sizes.len());
        if expected != found {
            return Err(Refusal::RankMismatch { expected, found });
        }
        Ok(Self { shape: dimension(sizes.into_iter()), strides })
    }

    /// For a mutable layout, ndarray wants each stride to exceed the reach of the smaller ones.
    fn without_interleaving(self) -> Result<Self, Refusal> {
        let mut modes: Vec<_> = self.modes().filter(|&(extent, _)| extent > 1).collect();
        modes.sort_unstable_by_key(|&(_, stride)| stride.abs());
        let mut span = 1;
        for (extent, stride) in modes {
            if stride.abs() < span && !self.is_empty() {
                return Err(Refusal::Interleaved { stride: stride.abs(), span });
            }
            span += (extent as isize - 1) * stride.abs();
        }
        Ok(self)
    }

    fn modes(&self) -> impl Iterator<Item = (usize, isize)> {
        self.strides.iter().enumerate().map(|(mode, &stride)| (self.shape[mode], stride))
    }

    fn is_empty(&self) -> bool {
        self.shape.size() == 0
    }

    fn lowest(&self) -> isize {
        self.modes().map(|(extent, stride)| (extent as isize - 1) * stride.min(0)).sum()
    }

    /// The address of the lowest element. The origin of an empty view may be anything.
    fn start<T>(&self, origin: *mut T) -> *mut T {
        if self.is_empty() { ptr::dangling_mut() } else { origin.wrapping_offset(self.lowest()) }
    }

    fn stride_shape(&self) -> StrideShape<D> {
        let strides = self.strides.iter().map(|stride| stride.unsigned_abs());
        match self.is_empty() {
            // Given the strides of `(2,0):(0,0)`, ndarray would see an overlap.
            true => self.shape.clone().into(),
            false => self.shape.clone().strides(dimension(strides)),
        }
    }

    fn invert<T>(&self, array: &mut LayoutRef<T, D>) {
        let downwards = (0..self.strides.len()).filter(|&mode| self.strides[mode] < 0);
        downwards.for_each(|mode| array.invert_axis(Axis(mode)));
    }
}

fn dimension<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dimension = D::zeros(values.len());
    values.enumerate().for_each(|(axis, value)| dimension[axis] = value);
    dimension
}

/// Each mode becomes an axis. Another rank than `D`'s, a swizzle, and a mode whose elements are not evenly spaced are
/// refused.
///
/// ```
/// # use tile_algebra::prelude::*;
/// use ndarray::{ArrayView2, array};
/// let edge = View::from(&[[1, 2, 3], [4, 5, 6]]).tiles((2, 2)).tile((0, 1));
/// assert_eq!(ArrayView2::try_from(edge)?, array![[3], [6]]);
/// # Ok::<(), LayoutError>(())
/// ```
impl<'a, T, L: Mapping, Memory: Location, D: Dimension> TryFrom<View<'a, T, L, Memory>>
    for ArrayView<'a, T, D>
{
    type Error = LayoutError;

    fn try_from(view: View<'a, T, L, Memory>) -> Result<Self, LayoutError> {
        let upwards =
            Upwards::of(view.layout()).map_err(|refusal| refusal.of("ArrayView::try_from"))?;
        let start = upwards.start(view.as_ptr().cast_mut());
        // SAFETY: these strides are not negative, and from `start` they reach the view's elements, which lie in one
        // allocation and are borrowed for `'a` (invariants 1 and 2). A layout's size and span fit an `isize`.
        let mut array = unsafe { Self::from_shape_ptr(upwards.stride_shape(), start) };
        upwards.invert(array.as_mut());
        Ok(array)
    }
}

/// As for a shared view. Modes that interleave, as in `(3,2):(2,3)`, are refused too, because ndarray forbids them.
impl<'a, T, L: Mapping, Memory: Location, D: Dimension> TryFrom<ViewMut<'a, T, L, Memory>>
    for ArrayViewMut<'a, T, D>
{
    type Error = LayoutError;

    fn try_from(mut view: ViewMut<'a, T, L, Memory>) -> Result<Self, LayoutError> {
        let upwards = Upwards::of(view.layout())
            .and_then(Upwards::without_interleaving)
            .map_err(|refusal| refusal.of("ArrayViewMut::try_from"))?;
        let start = upwards.start(view.as_mut_ptr());
        // SAFETY: as for a shared view, and the elements are distinct and were the view's alone (invariants 2 and 3).
        let mut array = unsafe { Self::from_shape_ptr(upwards.stride_shape(), start) };
        upwards.invert(array.as_mut());
        Ok(array)
    }
}

/// Hands over the buffer of [`Owned::into_vec`], and keeps the strides. It refuses what a mutable view refuses.
impl<T, L: Mapping, Memory: Location, D: Dimension> TryFrom<Owned<T, L, Memory>> for Array<T, D> {
    type Error = LayoutError;

    fn try_from(tensor: Owned<T, L, Memory>) -> Result<Self, LayoutError> {
        let refused = |refusal: Refusal| refusal.of("ndarray::Array::try_from");
        let upwards = Upwards::of(tensor.layout())
            .and_then(Upwards::without_interleaving)
            .map_err(refused)?;
        let origin = Allocation::of(tensor.layout()).map_err(refused)?.origin;
        let mut data = tensor.into_vec();
        // Padding may come before the lowest element.
        data.drain(..origin - upwards.lowest().unsigned_abs());
        data.truncate(if upwards.is_empty() { 0 } else { data.len() });
        let mut array = Self::from_shape_vec(upwards.stride_shape(), data)
            .expect("the storage holds the layout, whose modes do not interleave");
        upwards.invert(array.as_mut());
        Ok(array)
    }
}
