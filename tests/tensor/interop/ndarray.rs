//! Views and arrays of `ndarray`.

use super::{ORIGIN, numbered, seeded, shape_and_strides};
use crate::support::refusal;
use ndarray::{
    Array1, Array2, Array3, ArrayD, ArrayView, ArrayView0, ArrayView2, ArrayView3, ArrayViewD,
    ArrayViewMut2, ArrayViewMutD, Axis, Dimension, Ix6, ShapeBuilder, arr0, array, s,
};
use proptest::prelude::*;
use std::{ptr, rc::Rc};
use tile_algebra::{dynamic::DynLayout, prelude::*};

/// Both have the same shape, and the very same element at each index.
#[track_caller]
fn assert_same<T>(array: ArrayView<T, impl Dimension>, view: View<T, impl Mapping>) {
    assert!((0..view.rank()).map(|mode| view.mode_size(mode)).eq(array.shape().iter().copied()));
    assert!(array.t().iter().map(ptr::from_ref).eq(view.iter().map(ptr::from_ref)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn shared_views_go_both_ways((shape, strides) in shape_and_strides()) {
        let data = numbered();
        let view = View::with_origin(&data, ORIGIN, DynLayout::new(shape, strides))?;
        let array = ArrayViewD::try_from(view.view())?;
        assert_same(array.view(), view.view());
        assert_same(array.view(), View::try_from(array.view())?);
    }

    #[test]
    fn mutable_views_convert_where_ndarray_accepts_them((shape, strides) in shape_and_strides()) {
        let mut data = numbered();
        let upwards: Vec<_> = strides.iter().map(|stride| stride.unsigned_abs()).collect();
        let accepted = shape.contains(&0)
            || ArrayViewMutD::from_shape(shape.clone().strides(upwards), &mut data).is_ok();
        let Ok(mut view) = ViewMut::with_origin(&mut data, ORIGIN, DynLayout::new(shape, strides)) else {
            return Ok(());
        };
        let before: Vec<_> = view.iter().copied().collect();
        let array = ArrayViewMutD::try_from(view.view_mut());
        prop_assert_eq!(array.is_ok(), accepted);
        if let Ok(mut array) = array {
            array *= 2;
            ViewMut::try_from(array)?.into_iter().for_each(|element| *element += 1);
            prop_assert!(view.iter().copied().eq(before.iter().map(|element| 2 * element + 1)));
        }
    }

    #[test]
    fn arrays_sliced_in_place_keep_their_buffer(
        starts in [0..5_isize, 0..5_isize],
        steps in prop::array::uniform2(prop::sample::select(vec![-3_isize, -1, 1, 2])),
    ) {
        let whole = Array3::from_shape_fn((4, 3, 5), |index| format!("{index:?}"));
        let buffer = whole.as_ptr();
        let part = whole.slice_move(s![starts[0]..;steps[0], 1, starts[1]..;steps[1]]).reversed_axes();
        let expected = part.clone();
        let tensor = Owned::try_from(part)?;
        prop_assert_eq!(tensor.storage().as_ptr(), buffer);
        prop_assert!(tensor.iter().eq(expected.t()));
        let back = Array2::try_from(tensor)?;
        prop_assert_eq!(&back, &expected);
        prop_assert_eq!(back.into_raw_vec_and_offset().0.as_ptr(), buffer);
    }
}

#[test]
fn a_fixed_rank_gives_a_typed_layout() {
    let mut array = Array2::from_shape_fn((4, 6), |(i, j)| 10 * i + j);
    let part = array.slice(s![..;-1, 1..;2]);
    let view = View::try_from(part).unwrap();
    assert_eq!(*view.layout(), Layout::new((4, 3), (-6, 2)));
    assert_same(part, view);
    assert_same(ArrayView2::try_from(view).unwrap(), view);
    assert_eq!(view.tiles((2, 2)).tile((1, 1))[(1, 0)], 5);

    let six = ndarray::Array::<u8, Ix6>::zeros((1, 2, 3, 1, 2, 3).f());
    assert_same(six.view(), View::try_from(six.view()).unwrap());

    let (left, right) = array.view_mut().split_at(Axis(1), 1);
    let (mut left, mut right) =
        (ViewMut::try_from(left).unwrap(), ViewMut::try_from(right).unwrap());
    std::mem::swap(&mut left[(1, 0)], &mut right[(0, 4)]);
    assert_eq!((array[(1, 0)], array[(0, 5)]), (5, 10));
}

#[test]
fn sibling_tiles_are_live_arrays_together() {
    let mut matrix = Owned::<u8, _>::zeros(row_major((2, 3))).unwrap();
    let tiles = matrix.view_mut().tiles_mut((2, 2)).into_iter();
    let arrays: Vec<_> = tiles.map(|(_, tile)| ArrayViewMut2::try_from(tile).unwrap()).collect();
    arrays.into_iter().zip(1..).for_each(|(mut array, value)| array.fill(value));
    assert_eq!(matrix.storage(), [1, 1, 2, 1, 1, 2]);
}

#[test]
fn broadcasts_keep_their_zero_strides() {
    let row = array![1, 2, 3];
    let rows = row.broadcast((2, 3)).unwrap();
    let view = View::try_from(rows).unwrap();
    assert_same(rows, view);
    assert_eq!(ArrayView2::try_from(view).unwrap().strides(), [0, 1]);
}

#[test]
fn rank_zero_has_one_element() {
    assert_eq!(View::try_from(arr0(7).view()).unwrap()[()], 7);
    assert_eq!(ArrayView0::try_from(Tensor::scalar(7).view()).unwrap(), arr0(7));
    assert_eq!(ArrayD::try_from(Owned::try_from(arr0(7)).unwrap()).unwrap(), arr0(7).into_dyn());
}

#[test]
fn empty_arrays_keep_their_shape() {
    for shape in [(2, 0), (0, 2), (0, 0), (1, 0)] {
        let mut array = Array2::<f32>::zeros(shape);
        let view = ViewMut::try_from(array.view_mut()).unwrap();
        assert_eq!(ArrayViewMut2::try_from(view).unwrap().dim(), shape);
        assert_eq!(Array2::try_from(Owned::try_from(array).unwrap()).unwrap().dim(), shape);
    }
}

#[test]
fn elements_may_have_no_size() {
    let mut array = Array2::from_elem((2, 3), ()).slice_move(s![..;-1, 1..]);
    let view = ViewMut::try_from(array.view_mut()).unwrap();
    assert_eq!(ArrayViewMut2::try_from(view).unwrap().iter_mut().count(), 4);
    assert_eq!(Array2::try_from(Owned::try_from(array).unwrap()).unwrap().dim(), (2, 2));
}

#[test]
fn owned_arrays_go_both_ways_in_place() {
    let mut array = Array2::from_shape_fn((2, 3).f(), |(i, j)| 10 * i + j);
    array.invert_axis(Axis(1));
    let (expected, origin) = (array.clone(), array.as_ptr());
    let tensor = Owned::try_from(array).unwrap();
    assert_eq!((tensor.as_ptr(), tensor[(1, 0)]), (origin, 12));
    let array = Array2::try_from(tensor).unwrap();
    assert_eq!((array.as_ptr(), array), (origin, expected));
}

#[test]
fn gaps_and_padding_are_dropped_once() {
    let token = Rc::new(());
    let whole = Array1::from_elem(9, token.clone());
    let tensor = Owned::try_from(whole.slice_move(s![2..7;2])).unwrap();
    assert_eq!((tensor.size(), Rc::strong_count(&token)), (3, 6));
    drop(Array1::try_from(tensor).unwrap());
    assert_eq!(Rc::strong_count(&token), 1);

    let nz = Owned::from_fn(Nz::<i32>::layout(2, 3), |(i, j)| (10 * i + j) as i32).unwrap();
    assert_eq!(Array2::try_from(nz).unwrap(), array![[0, 1, 2], [10, 11, 12]]);
}

#[test]
fn what_cannot_be_represented_is_refused() {
    let mut data = [0; 8];
    let interleaved = layout!((3, 2):(2, 3));
    let shared = View::new(&data, interleaved).unwrap();
    assert_same(ArrayView2::try_from(shared).unwrap(), shared);
    assert_eq!(
        refusal(ArrayView3::try_from(shared)),
        "ArrayView::try_from: expected 3 entries, one per mode, but found 2"
    );
    assert_eq!(
        refusal(ArrayViewMut2::try_from(ViewMut::new(&mut data, interleaved).unwrap())),
        "ArrayViewMut::try_from: modes overlap or interleave: stride 3 is below 5, where the mode before it ends"
    );
    assert!(
        refusal(Array2::try_from(Owned::<u8, _>::zeros(interleaved).unwrap()))
            .contains("interleave")
    );

    let nz = Owned::<f32, _>::zeros(Nz::<f32>::layout(16, 16)).unwrap();
    assert!(refusal(ArrayView2::try_from(nz.view())).ends_with("index 8 is at offset 128"));
    let largest = arr0(0);
    assert!(
        refusal(View::try_from(largest.broadcast(isize::MAX as usize).unwrap()))
            .contains("overflows")
    );
}
