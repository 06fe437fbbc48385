//! The shapes and strides of `ndarray`, and conversions to and from its arrays.

use super::{StridedLayout, strides::disassemble};
use crate::{
    dynamic::DynLayout,
    layout::{Layout, LayoutError, Mapping, Refusal, mapping::Addressing, sealed::TRUSTED},
    tensor::{Location, Owned, OwningEngine, placement::Allocation},
};
use alloc::vec::Vec;
use core::ptr;
use ndarray::{
    Array, Axis, Dimension, Ix0, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn, LayoutRef, ShapeBuilder,
    StrideShape,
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

pub(super) fn layout_of<L: StridedLayout>(
    shape: &[usize],
    strides: &[isize],
) -> Result<L, Refusal> {
    L::assemble(TRUSTED, shape, |mode| Ok(strides[mode]))
}

/// Takes over the array's buffer. If the array was sliced in place, the elements outside its span are dropped, and the
/// rest move to the front of that buffer.
impl<T, D: Rank> TryFrom<Array<T, D>> for Owned<T, D::Layout> {
    type Error = LayoutError;

    fn try_from(array: Array<T, D>) -> Result<Self, LayoutError> {
        let refused = |refusal: Refusal| refusal.of("Owned::try_from");
        let layout: D::Layout = layout_of(array.shape(), array.strides()).map_err(refused)?;
        layout.check_injective().map_err(refused)?;
        let Allocation { origin, length } = Allocation::of(layout.measure().map_err(refused)?);
        let (mut data, first) = array.into_raw_vec_and_offset();
        // For elements of no size, ndarray always answers 0.
        let start = first.unwrap_or(0).saturating_sub(origin);
        data.truncate(start + length);
        data.drain(..start);
        Self::from_vec(data, layout)
    }
}

/// A layout as ndarray's constructors take it: from its lowest offset upwards, to be inverted afterwards.
pub(super) struct Upwards<D> {
    shape: D,
    strides: Vec<isize>,
}

impl<D: Dimension> Upwards<D> {
    pub(super) fn of(layout: &impl Mapping) -> Result<Self, Refusal> {
        let (sizes, strides) = disassemble(layout)?;
        let (expected, found) = (D::NDIM.unwrap_or(sizes.len()), sizes.len());
        if expected != found {
            return Err(Refusal::RankMismatch { expected, found });
        }
        Ok(Self { shape: dimension(sizes.into_iter()), strides })
    }

    /// For a mutable layout, ndarray wants each stride to exceed the reach of the smaller ones.
    pub(super) fn without_interleaving(self) -> Result<Self, Refusal> {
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
    pub(super) fn start<T>(&self, origin: *mut T) -> *mut T {
        if self.is_empty() { ptr::dangling_mut() } else { origin.wrapping_offset(self.lowest()) }
    }

    pub(super) fn stride_shape(&self) -> StrideShape<D> {
        let strides = self.strides.iter().map(|stride| stride.unsigned_abs());
        match self.is_empty() {
            // Given the strides of `(2,0):(0,0)`, ndarray would see an overlap.
            true => self.shape.clone().into(),
            false => self.shape.clone().strides(dimension(strides)),
        }
    }

    pub(super) fn invert<T>(&self, array: &mut LayoutRef<T, D>) {
        let downwards = (0..self.strides.len()).filter(|&mode| self.strides[mode] < 0);
        downwards.for_each(|mode| array.invert_axis(Axis(mode)));
    }
}

fn dimension<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dimension = D::zeros(values.len());
    values.enumerate().for_each(|(axis, value)| dimension[axis] = value);
    dimension
}

/// Hands over the buffer of [`Owned::into_vec`], and keeps the strides. It refuses what a mutable view refuses.
impl<T, L: Mapping, Memory: Location, D: Dimension> TryFrom<Owned<T, L, Memory>> for Array<T, D> {
    type Error = LayoutError;

    fn try_from(tensor: Owned<T, L, Memory>) -> Result<Self, LayoutError> {
        let refused = |refusal: Refusal| refusal.of("ndarray::Array::try_from");
        let upwards = Upwards::of(tensor.layout())
            .and_then(Upwards::without_interleaving)
            .map_err(refused)?;
        let origin = tensor.engine().origin_index();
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
