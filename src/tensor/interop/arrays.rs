//! Rust's arrays of numbers, nested up to four deep, as tensors with a static row-major layout.

use crate::{
    int::Static,
    layout::{LayoutError, Mapping, Refusal, results::RowMajor, row_major},
    tensor::{Array, Engine, Number, Tensor, View, ViewMut},
};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use core::slice;
use typenum::{Const, ToUInt, U};

const FITS: &str = "an array holds the row-major layout of its own shape";

macro_rules! nested_arrays {
    ($($Nested:ty: $($N:ident)+;)*) => {$(
        /// Views a nested array through the static row-major layout of its shape.
        impl<'a, T: Number, $(const $N: usize),+> From<&'a $Nested> for View<'a, T, RowMajor<($(U<$N>,)+)>>
        where
            $(Const<$N>: ToUInt<Output: Static>),+
        {
            #[inline]
            fn from(array: &'a $Nested) -> Self {
                let layout = row_major(($(U::<$N>::default(),)+));
                View::new(cast_slice(slice::from_ref(array)), layout).expect(FITS)
            }
        }

        /// Views a nested array mutably through the static row-major layout of its shape.
        impl<'a, T: Number, $(const $N: usize),+> From<&'a mut $Nested> for ViewMut<'a, T, RowMajor<($(U<$N>,)+)>>
        where
            $(Const<$N>: ToUInt<Output: Static>),+
        {
            #[inline]
            fn from(array: &'a mut $Nested) -> Self {
                let layout = row_major(($(U::<$N>::default(),)+));
                ViewMut::new(cast_slice_mut(slice::from_mut(array)), layout).expect(FITS)
            }
        }

        /// Holds a nested array under the static row-major layout of its shape.
        impl<T: Number, $(const $N: usize),+> From<$Nested> for Array<T, RowMajor<($(U<$N>,)+)>>
        where
            $(Const<$N>: ToUInt<Output: Static>),+
        {
            #[inline]
            fn from(array: $Nested) -> Self {
                let mut tensor = Self::zeros(row_major(($(U::<$N>::default(),)+)));
                let elements: &[T] = cast_slice(slice::from_ref(&array));
                tensor.storage_mut()[..elements.len()].copy_from_slice(elements);
                tensor
            }
        }

        /// Copies a tensor of any layout into a nested array. Other mode sizes are refused.
        impl<T: Number, E: Engine<Element = T>, L: Mapping, $(const $N: usize),+> TryFrom<&Tensor<E, L>> for $Nested {
            type Error = LayoutError;

            fn try_from(tensor: &Tensor<E, L>) -> Result<Self, LayoutError> {
                check_shape(tensor.layout(), &[$($N),+]).map_err(|refusal| refusal.of("array::try_from"))?;
                Ok(copied(tensor, row_major(($($N,)+))))
            }
        }
    )*};
}

nested_arrays! {
    [T; A]: A;
    [[T; B]; A]: A B;
    [[[T; C]; B]; A]: A B C;
    [[[[T; D]; C]; B]; A]: A B C D;
}

fn check_shape(layout: &impl Mapping, shape: &[usize]) -> Result<(), Refusal> {
    if layout.rank() != shape.len() {
        return Err(Refusal::RankMismatch { expected: shape.len(), found: layout.rank() });
    }
    shape.iter().enumerate().try_for_each(|(mode, &expected)| match layout.mode_size(mode) {
        found if found == expected => Ok(()),
        found => Err(Refusal::StaticMismatch { expected: expected as isize, found: found as i128 }),
    })
}

fn copied<T: Number, Nested: Pod>(
    tensor: &Tensor<impl Engine<Element = T>, impl Mapping>,
    layout: impl Mapping,
) -> Nested {
    let mut array = Nested::zeroed();
    let view = ViewMut::new(cast_slice_mut(slice::from_mut(&mut array)), layout).expect(FITS);
    view.into_iter().zip(tensor).for_each(|(place, &value): (&mut T, _)| *place = value);
    array
}
