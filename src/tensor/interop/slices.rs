//! Tensors as slices and as bytes, and bytes as tensors.

use crate::{
    layout::{LayoutError, Mapping, Refusal, verdict::refuse},
    tensor::{
        Engine, EngineMut, Tensor, View, ViewMut,
        placement::{check_aligned, suits},
    },
};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// The elements as a slice, if the layout [is row-major](Mapping::is_row_major).
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// assert_eq!(matrix.fix((1, ..)).as_slice(), Some(&[3, 4][..]));
    /// assert_eq!(matrix.fix((.., 1)).as_slice(), None);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn as_slice(&self) -> Option<&[E::Element]> {
        self.row_major_elements()
    }

    /// [`as_slice`](Self::as_slice), mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [4, 3, 2, 1];
    /// let mut row = ViewMut::new(&mut data, row_major((2, 2)))?.fix((1, ..));
    /// row.as_mut_slice().unwrap().sort();
    /// assert_eq!(data, [4, 3, 1, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn as_mut_slice(&mut self) -> Option<&mut [E::Element]>
    where
        E: EngineMut,
    {
        self.row_major_elements_mut()
    }
}

impl<E: Engine<Element: Pod>, L: Mapping> Tensor<E, L> {
    /// The bytes of [`as_slice`](Self::as_slice), in the machine's byte order.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(Tensor::scalar(1.5_f32).as_bytes(), Some(&1.5_f32.to_ne_bytes()[..]));
    /// ```
    #[must_use]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.as_slice().map(cast_slice)
    }
}

impl<E: EngineMut<Element: Pod>, L: Mapping> Tensor<E, L> {
    /// [`as_bytes`](Self::as_bytes), mutably: a place to read a file into.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut pair = Array::<u16, _>::zeros(layout!(2:1));
    /// pair.as_bytes_mut().unwrap().copy_from_slice(&[1, 1, 0, 0]);
    /// assert_eq!(pair.storage(), [257, 0]);
    /// ```
    #[must_use]
    pub fn as_bytes_mut(&mut self) -> Option<&mut [u8]> {
        self.as_mut_slice().map(cast_slice_mut)
    }
}

impl<'a, T: Pod, L: Mapping> View<'a, T, L> {
    /// [`new`](Self::new), over the bytes of the elements in the machine's byte order. `T` is any
    /// [`Number`](crate::tensor::Number), or other [`Pod`] type that has bytes.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let file = Array::from([1.0_f32, 2.0, 3.0, 4.0]);
    /// let bytes = file.as_bytes().unwrap();
    /// assert_eq!(View::<f32, _>::from_bytes(bytes, col_major((2, 2)))?[(0, 1)], 3.0);
    /// assert!(View::<f32, _>::from_bytes(&bytes[1..5], row_major(1)).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the bytes are misaligned or no whole number of elements, or an offset lies outside them.
    pub fn from_bytes(bytes: &'a [u8], layout: L) -> Result<Self, LayoutError> {
        refuse!(if size_of::<T>() == 0, "elements of no size cannot be read from bytes");
        refuse!(suits::<T, L>(false), "cannot view these elements through {}", L::DESCRIPTION);
        let refused = |refusal: Refusal| refusal.of("View::from_bytes");
        check_elements::<T>(bytes).map_err(refused)?;
        let elements = if bytes.is_empty() { &[] } else { cast_slice(bytes) };
        Self::new(elements, layout).map_err(|error| refused(error.reason()))
    }
}

impl<'a, T: Pod, L: Mapping> ViewMut<'a, T, L> {
    /// [`View::from_bytes`], mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut bytes = [0; 2];
    /// ViewMut::<i8, _>::from_bytes(&mut bytes, row_major(2))?[1] = -1;
    /// assert_eq!(bytes, [0, 255]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the bytes are misaligned or no whole number of elements, or as for [`new`](Self::new).
    pub fn from_bytes(bytes: &'a mut [u8], layout: L) -> Result<Self, LayoutError> {
        refuse!(if size_of::<T>() == 0, "elements of no size cannot be read from bytes");
        refuse!(
            suits::<T, L>(true),
            "cannot view these elements mutably through {}",
            L::DESCRIPTION
        );
        let refused = |refusal: Refusal| refusal.of("ViewMut::from_bytes");
        check_elements::<T>(bytes).map_err(refused)?;
        let elements = if bytes.is_empty() { &mut [] } else { cast_slice_mut(bytes) };
        Self::new(elements, layout).map_err(|error| refused(error.reason()))
    }
}

fn check_elements<T>(bytes: &[u8]) -> Result<(), Refusal> {
    let element_size = size_of::<T>();
    match bytes.len() {
        0 => Ok(()),
        length if length.is_multiple_of(element_size) => check_aligned(bytes.as_ptr().cast::<T>()),
        length => Err(Refusal::PartialElement { bytes: length, element_size }),
    }
}
