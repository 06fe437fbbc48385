//! Nested arrays, slices and vectors.

use crate::support::refusal;
use std::rc::Rc;
use tile_algebra::{dynamic::DynLayout, prelude::*};

#[test]
fn nested_arrays_get_static_layouts() {
    let mut rows = [[0.0_f32; 4]; 3];
    ViewMut::from(&mut rows)[(2, 1)] = 5.0;
    assert_eq!(rows[2][1], 5.0);
    let view = View::from(&rows);
    assert_eq!(*view.layout(), layout!((3, 4):(4, 1)));
    assert_eq!(view.as_ptr(), rows.as_ptr().cast());

    assert_eq!(View::from(&[7, 8, 9]).layout().to_string(), "(_3):(_1)");
    assert_eq!(Array::from([[[1, 2], [3, 4]], [[5, 6], [7, 8]]])[(1, 0, 1)], 6);
    assert_eq!(View::from(&[[[[0_u8; 5]; 4]; 3]; 2]).mode_sizes(), [2, 3, 4, 5]);
    assert_eq!(View::from(&[[0_u8; 1000]; 2]).mode_sizes(), [2, 1000]);
}

#[test]
fn arrays_may_be_empty_at_any_depth() {
    assert_eq!(View::from(&[[0_u8; 0]; 3]).mode_sizes(), [3, 0]);
    assert_eq!(ViewMut::from(&mut [[0_f64; 3]; 0]).mode_sizes(), [0, 3]);
    assert_eq!(<[[u8; 0]; 3]>::try_from(&Array::from([[0_u8; 0]; 3])), Ok([[]; 3]));
    assert_eq!(<[[u8; 3]; 0]>::try_from(&Array::from([[0_u8; 3]; 0])), Ok([]));
}

#[test]
fn any_layout_copies_into_an_array_of_its_shape() {
    let nz = Owned::from_fn(Nz::<i32>::layout(2, 3), |(i, j)| (10 * i + j) as i32).unwrap();
    assert_eq!((&nz).try_into(), Ok([[0, 1, 2], [10, 11, 12]]));
    assert_eq!(
        refusal(<[[i32; 2]; 2]>::try_from(&nz)),
        "array::try_from: the type fixes a value at 2, but it is 3"
    );
    assert_eq!(
        refusal(<[i32; 6]>::try_from(&nz)),
        "array::try_from: expected 1 entries, one per mode, but found 2"
    );
}

#[test]
fn only_row_major_tensors_are_slices() {
    let mut data = [1, 2, 3, 4];
    let mut matrix = ViewMut::new(&mut data, row_major((2, 2))).unwrap();
    assert_eq!(matrix.view_mut().transpose().as_mut_slice(), None);
    assert_eq!(matrix.view_mut().fix((.., 0)).as_mut_slice(), None);
    assert_eq!(matrix.view_mut().tail((2, 2)).as_mut_slice(), Some(&mut [][..]));
    matrix.tail((1, 0)).as_mut_slice().unwrap().fill(0);
    assert_eq!(data, [1, 2, 0, 0]);
}

#[test]
fn a_vector_goes_in_and_comes_back_without_a_copy() {
    let data = vec![1, 2, 3];
    let address = data.as_ptr();
    let mut backwards = Owned::from_vec(data, DynLayout::new(3, -1)).unwrap();
    backwards[0] = 9;
    assert_eq!(backwards.clone()[2], 1);
    let data = backwards.into_vec();
    assert_eq!((data.as_ptr(), &data[..]), (address, &[1, 2, 9][..]));
}

#[test]
fn an_aligned_buffer_moves_each_element_once() {
    let token = Rc::new(());
    let data = Owned::from_fn(layout!(3:2), |_| Some(token.clone())).unwrap().into_vec();
    assert_eq!((data.len(), Rc::strong_count(&token)), (5, 4));
    drop(data);
    assert_eq!(Rc::strong_count(&token), 1);
    assert_eq!(Owned::from_fn(row_major(3), |_| ()).unwrap().into_vec().len(), 3);
}
