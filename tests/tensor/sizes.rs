//! Sizes and offsets that have broken other libraries.
#![cfg(target_pointer_width = "64")]

use crate::support::{panic_message, refusal};
use tile_algebra::{layout::try_row_major, prelude::*};

#[test]
fn a_size_that_wraps_to_one_is_refused() {
    let huge = (1 << 63) + 1;
    assert_eq!(
        refusal(try_row_major((huge, huge))),
        "row_major: arithmetic on 1 and 9223372036854775809 overflows an `isize`"
    );
    assert!(Layout::try_new((huge, huge), (0, 0)).is_err());
    assert!(panic_message(|| layout!((huge, huge):(1, 1))).contains("9223372036854775809"));
    assert!(Nz::<f16>::try_layout(huge, huge).is_err());
}

#[test]
fn a_byte_size_that_wraps_is_refused() {
    let layout = row_major(((1 << 61) + 7,));
    assert_eq!(
        refusal(Owned::<f64, _>::zeros(layout)),
        "Owned::zeros: 2305843009213693959 elements of 8 bytes each cannot be allocated"
    );
    assert!(
        refusal(View::new(&[0.0; 7], layout))
            .contains("needs 2305843009213693959 elements, but the buffer holds 7")
    );
}

#[test]
fn more_bytes_than_an_isize_counts_are_refused() {
    // The last fits an `isize` until it is rounded up to the buffer's alignment.
    for elements in [1 << 61, (1 << 61) + 1, (1 << 62) - 16, (1 << 61) - 1] {
        let (layout, reason) = (
            row_major(elements),
            format!("{elements} elements of 4 bytes each cannot be allocated"),
        );
        assert!(refusal(Owned::<f32, _>::zeros(layout)).ends_with(&reason));
        assert!(refusal(Owned::from_fn(layout, |_| 0_f32)).ends_with(&reason));
        assert!(refusal(Owned::from_iter([0_f32], layout)).ends_with(&reason));
        let repeated = View::new(&[0_f32], layout!(elements:0)).unwrap();
        assert!(refusal(repeated.zeros_like()).ends_with(&reason));
        #[cfg(feature = "cpu")]
        assert!(repeated.try_add(&repeated).unwrap_err().to_string().ends_with(&reason));
    }
}

#[test]
fn a_static_number_beyond_a_usize_does_not_wrap() {
    use tile_algebra::{
        dynamic::DynLayout,
        typenum::{B1, NInt, U9223372036854775808, UInt},
    };
    type WrapsToOne = UInt<U9223372036854775808, B1>;
    assert!(DynLayout::try_row_major((WrapsToOne::new(), 2)).is_err());
    assert!(DynLayout::try_new(2, NInt::<WrapsToOne>::new()).is_err());
    assert!(DynLayout::row_major((2, 3)).try_mode(WrapsToOne::new()).is_err());
}

#[test]
fn a_span_that_overflows_is_refused() {
    assert_eq!(
        refusal(Layout::try_new(5, 1 << 62)),
        "Layout::new: arithmetic on 5 and 4611686018427387904 overflows an `isize`"
    );
    let row = View::new(&[0u8; 1024], layout!(256:4)).unwrap();
    assert_eq!(row.step_slice(ints!(0), (0, 256), 1 << 62).size(), 1);
    assert!(layout!(2:4).try_compose(Layout::new(2, 1 << 61)).is_err());
}

#[test]
fn narrow_integers_widen_before_they_multiply() {
    let (rows, row) = ((1i32 << 29) + 1, 1i32 << 29);
    assert_eq!(layout!((rows, 4):(4, 1)).offset(ints!((row, 0))), 1 << 31);
}

#[test]
fn an_origin_counts_towards_the_buffer() {
    let data = [0; 103];
    assert!(View::with_origin(&data, 100, layout!(3:1)).is_ok());
    assert_eq!(
        refusal(View::with_origin(&data[..102], 100, layout!(3:1))),
        "View::new: the layout needs 103 elements, but the buffer holds 102"
    );
    assert!(View::with_origin(&data, usize::MAX, layout!(3:1)).is_err());
}

#[test]
fn negative_strides_need_an_origin() {
    assert!(
        View::with_origin(&['a', 'b', 'c'], 2, layout!(3:-1)).unwrap().iter().eq(&['c', 'b', 'a'])
    );
    assert_eq!(
        refusal(View::new(&['a', 'b', 'c'], layout!(3:-1))),
        "View::new: the layout reaches offset -2 from origin 0, before the buffer starts"
    );
    assert!(Layout::try_new(2, isize::MIN).is_err());
    assert_eq!(View::new(&[7], Layout::new(1, isize::MIN)).unwrap().flip(ints!(0))[0], 7);
    assert_eq!(Owned::from_fn(layout!(3:-2), |i| i + 1).unwrap().storage(), [3, 0, 2, 0, 1]);
    assert_eq!(Array::from_fn(layout!(3:-2), |i| i + 1).storage(), [3, 0, 2, 0, 1]);
}

#[test]
fn empty_layouts_are_valid_in_any_order() {
    for shape in [(1, 0), (0, 1), (2, 0)] {
        let mut view = ViewMut::<u8, _>::new(&mut [], Layout::new(shape, (0, 0))).unwrap();
        assert_eq!((view.size(), view.iter_mut().count(), view.get(0)), (0, 0, None));
    }
    assert_eq!(ViewMut::<u8, _>::new(&mut [], layout!((2, 0):(0, 0))).unwrap().size(), 0);
    assert_eq!(Array::<f32, _>::zeros(layout!((0, 3):(3, 1))).iter().count(), 0);
}

#[test]
fn zero_sized_elements_still_count() {
    assert!(try_row_major((usize::MAX, 2)).is_err());
    assert_eq!(View::new(&[(); 6], row_major((3, 2))).unwrap().iter().count(), 6);
    assert!(View::new(&[(); 5], row_major((3, 2))).is_err());
}

#[test]
fn an_empty_mode_does_not_excuse_the_others() {
    assert!(try_row_major((0, 1 << 62, 4)).is_err());
    assert!(Nz::<f16>::try_layout(1, (1 << 60) + 1).is_err(), "only the padded size overflows");
    assert!(row_major((4,)).try_reshape(((1 << 62) + 1, 4)).is_err());
}

#[test]
fn strides_of_unit_modes_do_not_matter() {
    assert!(
        layout!((1, 2048):(16384, 1)).is_row_major()
            && layout!((1, 2048):(16384, 1)).is_col_major()
    );
    assert!(Layout::new((1, 4), (99, 1)).is_row_major());
    assert!(Layout::new((0, 4), (7, 9)).is_row_major());
    assert!(!row_major((2, 3)).is_col_major() && !layout!(3:-1).is_row_major());
}

#[test]
fn updating_in_place_skips_the_gaps() {
    let (mut data, mut steps) = ([0; 5], 0);
    for element in ViewMut::new(&mut data, layout!(3:2)).unwrap() {
        steps += 1;
        *element = steps;
    }
    assert_eq!(data, [1, 0, 2, 0, 3]);
}

#[test]
fn a_broadcast_view_has_more_elements_than_its_buffer() {
    let view = View::new(&[1, 2, 3], layout!((2, 3):(0, 1))).unwrap();
    assert_eq!(
        Owned::from_fn(view.layout().dense(), |at| view[at]).unwrap().storage(),
        [1, 2, 3, 1, 2, 3]
    );
}

#[test]
fn memory_is_bounded_by_cosize_and_not_capacity() {
    let overlapping = layout!((3, 3):(1, 1));
    assert_eq!((overlapping.capacity(), overlapping.cosize()), (3, 5));
    assert!(View::new(&[0; 4], overlapping).is_err() && View::new(&[0; 5], overlapping).is_ok());
    assert!(View::<u8, _>::new(&[], layout!((2, 2):(0, 0))).is_err());
}
