//! Pointers, shapes and byte strides.
#![allow(unsafe_code)]

use super::{ORIGIN, numbered, seeded, shape_and_strides};
use crate::support::refusal;
use proptest::prelude::*;
use std::{collections::HashSet, ptr};
use tile_algebra::{
    dynamic::DynLayout,
    prelude::*,
    tensor::{RawParts, StridedLayout},
};

type Rows = Layout!((?, ?):(?, 1));

/// The layout of raw parts, which are only checked and never read.
fn layout_at<T, L: StridedLayout>(
    address: usize,
    shape: &[usize],
    byte_strides: &[isize],
) -> Result<L, LayoutError> {
    // SAFETY: the tests pass only parts that are refused, or whose elements have no bytes.
    unsafe {
        ViewMut::<T, L>::from_raw_parts(ptr::without_provenance_mut(address), shape, byte_strides)
    }
    .map(|view| view.layout().clone())
}

fn refused(address: usize, shape: &[usize], byte_strides: &[isize]) -> String {
    let text = refusal(layout_at::<f32, DynLayout>(address, shape, byte_strides));
    assert_eq!(
        text,
        refusal(layout_at::<f32, Layout!((?, ?):(?, ?))>(address, shape, byte_strides))
    );
    text.strip_prefix("ViewMut::from_raw_parts: ").unwrap().to_owned()
}

/// Whether the view converts, which it must if and only if each mode's elements are evenly spaced.
fn converts(view: View<i32, impl Mapping>) -> bool {
    let sizes: Vec<_> = (0..view.rank()).map(|mode| view.mode_size(mode)).collect();
    let digit =
        |index: usize, mode: usize| index / sizes[..mode].iter().product::<usize>() % sizes[mode];
    let distance =
        |index: usize| ptr::from_ref(&view[index]).addr() as isize - view.as_ptr().addr() as isize;
    let step = |mode: usize| match view.size() > 0 && sizes[mode] > 1 {
        true => distance(sizes[..mode].iter().product()),
        false => 0,
    };
    let steps: Vec<_> = (0..sizes.len()).map(step).collect();
    let is_even = (0..view.size()).all(|index| {
        distance(index)
            == (0..sizes.len()).map(|mode| digit(index, mode) as isize * steps[mode]).sum::<isize>()
    });
    let raw = RawParts::try_from(&view);
    assert_eq!(raw.is_ok(), is_even, "{view:?}");
    if let Ok(raw) = raw {
        assert!(view.size() == 0 || raw.pointer == view.as_ptr());
        assert_eq!((raw.shape, raw.byte_strides), (sizes, steps), "{view:?}");
    }
    is_even
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_index_reaches_its_address((shape, strides) in shape_and_strides()) {
        let mut data = numbered();
        let byte_strides: Vec<_> = strides.iter().map(|stride| 4 * stride).collect();
        let origin = data.as_mut_ptr().wrapping_add(ORIGIN);
        // SAFETY: every offset is smaller than `ORIGIN`, and `data` is not changed.
        let view = unsafe { View::<_, DynLayout>::from_raw_parts(origin, &shape, &byte_strides) }?;
        prop_assert_eq!(view.layout().mode_sizes_vec(), &shape[..]);
        for (indices, &element) in view.indexed_iter() {
            let offset: isize = indices.iter().zip(&strides).map(|(&i, stride)| i as isize * stride).sum();
            prop_assert_eq!(element as isize, offset);
        }
        prop_assert!(converts(view.view()));

        let is_injective = view.iter().collect::<HashSet<_>>().len() == view.size();
        // SAFETY: as above, and `view` is no longer used.
        let mutable = unsafe { ViewMut::<_, DynLayout>::from_raw_parts(origin, &shape, &byte_strides) };
        prop_assert!(is_injective || mutable.is_err());
    }

    #[test]
    fn nested_modes_convert_if_they_are_even(
        shape in ((1..4_usize, 1..4_usize, 1..3_usize), 0..4_usize),
        stride in ((-1..3_isize, -2..5_isize, -2..7_isize), -9..9_isize),
    ) {
        converts(View::with_origin(&numbered(), ORIGIN, Layout::new(shape, stride))?);
    }
}

#[test]
fn padding_does_not_count() {
    let data = [0; 2048];
    let nz =
        |rows: usize, columns: usize| View::new(&data, Nz::<i32>::layout(rows, columns)).unwrap();
    assert!(converts(nz(3, 5)) && converts(nz(40, 8)) && !converts(nz(3, 9)));
    assert!(converts(nz(20, 20).tiles((16, 8)).tile((1, 2))));
    assert!(converts(View::new(&data, Nd::layout(3, 5)).unwrap()));
    // One mode with two padded axes.
    let batch = |rows: usize, columns: usize| {
        converts(nz(rows, columns).unsqueeze(ints!(0)).group(ints!((1, 3))))
    };
    assert!(batch(1, 5) && batch(5, 1) && !batch(3, 5));
}

#[test]
fn layouts_without_strides_are_refused() {
    let data = [0; 64];
    assert_eq!(
        refusal(RawParts::try_from(&View::new(&data, layout!((3, (2, 2)):(2, (1, 6)))).unwrap())),
        "RawParts::try_from: mode 1 has no single stride: it starts with steps of 1, but index 2 is at offset 6"
    );
    let swizzled = View::new(&data, Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1)))).unwrap();
    assert_eq!(
        refusal(RawParts::try_from(&swizzled)),
        "RawParts::try_from: a swizzled layout has no strides"
    );
}

#[test]
fn a_mutable_pointer_writes_the_tensor() {
    let mut matrix = Owned::<i64, _>::zeros(col_major((2, 3))).unwrap();
    let raw = RawParts::try_from(&mut matrix).unwrap();
    // SAFETY: these are the parts of `matrix`, which is not used meanwhile.
    unsafe { *raw.pointer.byte_offset(raw.byte_strides[0] + 2 * raw.byte_strides[1]) = 7 };
    assert_eq!(matrix[(1, 2)], 7);
}

#[test]
fn bad_parts_are_refused_with_their_values() {
    assert_eq!(refused(64, &[2, 3], &[4]), "expected 2 entries, one per mode, but found 1");
    assert_eq!(refused(0, &[2, 3], &[12, 4]), "the pointer is null, but the shape has 6 elements");
    assert_eq!(
        refused(66, &[2, 3], &[12, 4]),
        "address 66 is no multiple of 4, the alignment of the elements"
    );
    assert_eq!(
        refused(64, &[2, 3], &[20, -6]),
        "mode 1 has a stride of -6 bytes, which is no whole number of 4-byte elements"
    );
    assert!(refused(64, &[3, 2], &[4, 8]).ends_with("mode 2:2 revisits elements"));
    assert!(refused(64, &[2, 1], &[0, 4]).ends_with("mode 2:0 revisits elements"));
}

#[test]
fn sizes_and_addresses_that_overflow_are_refused() {
    let quarter = 1 << (usize::BITS - 2);
    assert_eq!(
        refused(64, &[17, 1], &[-4, 0]),
        "no allocation can hold bytes -64..4 from address 64"
    );
    assert!(
        refused(usize::MAX - 7, &[2, 1], &[4, 0]).starts_with("no allocation can hold bytes 0..8")
    );
    assert!(refused(64, &[3, 1], &[quarter, 0]).starts_with("no allocation"));
    assert!(refused(64, &[2, 1], &[isize::MIN, 0]).starts_with("no allocation"));
    for shape in [[usize::MAX, 2], [quarter as usize, 4], [0, usize::MAX]] {
        assert!(refusal(layout_at::<(), Rows>(1, &shape, &[0, 0])).contains("overflows"));
        assert!(refusal(layout_at::<(), DynLayout>(1, &shape, &[0, 0])).contains("overflows"));
    }
    assert!(refusal(layout_at::<u8, DynLayout>(64, &[2], &[isize::MIN])).contains("overflows"));
}

#[test]
fn the_type_says_what_is_accepted() {
    assert!(refusal(layout_at::<f32, Rows>(64, &[2, 3], &[4, 8])).ends_with("at 1, but it is 2"));
    assert!(refusal(layout_at::<f32, Rows>(64, &[2], &[4])).contains("expected 2 entries"));
    assert!(refusal(layout_at::<f32, Layout!(4:?)>(64, &[5], &[4])).ends_with("at 4, but it is 5"));
}

#[test]
fn what_takes_no_step_is_ignored() {
    let column = [1.0_f32, 2.0];
    // SAFETY: both elements lie in `column`.
    let view =
        unsafe { View::<_, Rows>::from_raw_parts(column.as_ptr(), &[2, 1], &[4, isize::MAX]) };
    assert!(view.unwrap().iter().eq(&column));
    for address in [0, 3] {
        assert_eq!(layout_at::<f32, Rows>(address, &[5, 0], &[3, 7]).unwrap().mode_sizes(), [5, 0]);
    }
    let empty = View::new(&column, row_major((2, 1))).unwrap().tail((2, 1));
    assert_eq!(RawParts::try_from(&empty).unwrap().pointer, ptr::dangling());
}

#[test]
fn elements_of_no_size_are_distinct() {
    assert_eq!(layout_at::<(), DynLayout>(1, &[2, 3], &[0, 0]), Ok(DynLayout::row_major((2, 3))));
    assert!(refusal(layout_at::<(), DynLayout>(1, &[2], &[1])).contains("0-byte elements"));
    let raw = RawParts::try_from(&View::new(&[(); 6], row_major((2, 3))).unwrap()).unwrap();
    assert_eq!(raw.byte_strides, [0, 0]);
}
