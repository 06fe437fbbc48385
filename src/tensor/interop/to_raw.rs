//! Tensors as a pointer, a shape and strides in bytes.

use super::strides::disassemble;
use crate::{
    layout::{LayoutError, Mapping},
    tensor::{Engine, EngineMut, Tensor},
};
use alloc::vec::Vec;
use core::ptr;

/// A tensor as NumPy's array interface and C callers describe one. [`View::from_raw_parts`](crate::tensor::View::from_raw_parts)
/// goes the other way.
///
/// It converts from `&tensor`, with a `*const` pointer, and from `&mut tensor`, with a `*mut` one. Like
/// [`as_ptr`](Tensor::as_ptr), it borrows nothing: use the pointer only while that reference could have lived.
///
/// A tile, a nested mode or a storage format converts if the elements of each mode are evenly spaced. A layout that
/// has an uneven mode or a swizzle is refused.
///
/// ```
/// # use tile_algebra::{prelude::*, tensor::RawParts};
/// let matrix = Owned::<f32, _>::zeros(row_major((4, 6)))?;
/// let raw = RawParts::try_from(&matrix.transpose())?;
/// assert_eq!((raw.pointer, raw.shape, raw.byte_strides), (matrix.as_ptr(), vec![6, 4], vec![4, 24]));
/// assert!(RawParts::try_from(&Owned::<f32, _>::zeros(Nz::<f32>::layout(32, 32))?).is_err());
/// # Ok::<(), LayoutError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawParts<Pointer> {
    /// The address of the element at index 0 of every mode. That of an empty tensor is aligned and not null.
    pub pointer: Pointer,
    /// The size of each mode.
    pub shape: Vec<usize>,
    /// The bytes from one element of each mode to the next. It is 0 where there is no next element.
    pub byte_strides: Vec<isize>,
}

impl<T> RawParts<*mut T> {
    fn new(origin: *mut T, layout: &impl Mapping) -> Result<Self, LayoutError> {
        let (shape, mut byte_strides) =
            disassemble(layout).map_err(|refusal| refusal.of("RawParts::try_from"))?;
        // No overflow: a stride that is not 0 separates two elements of one allocation.
        byte_strides.iter_mut().for_each(|stride| *stride *= size_of::<T>() as isize);
        let pointer = if layout.size() == 0 { ptr::dangling_mut() } else { origin };
        Ok(Self { pointer, shape, byte_strides })
    }
}

impl<T, E: Engine<Element = T>, L: Mapping> TryFrom<&Tensor<E, L>> for RawParts<*const T> {
    type Error = LayoutError;

    fn try_from(tensor: &Tensor<E, L>) -> Result<Self, LayoutError> {
        let RawParts { pointer, shape, byte_strides } =
            RawParts::new(tensor.as_ptr().cast_mut(), tensor.layout())?;
        Ok(Self { pointer, shape, byte_strides })
    }
}

impl<T, E: EngineMut<Element = T>, L: Mapping> TryFrom<&mut Tensor<E, L>> for RawParts<*mut T> {
    type Error = LayoutError;

    fn try_from(tensor: &mut Tensor<E, L>) -> Result<Self, LayoutError> {
        Self::new(tensor.as_mut_ptr(), tensor.layout())
    }
}
