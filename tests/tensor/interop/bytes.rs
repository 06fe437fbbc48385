//! Bytes as elements, and elements as bytes.

use crate::support::refusal;
use tile_algebra::prelude::*;

#[test]
fn bytes_are_viewed_in_place() {
    let mut words = Owned::<u64, _>::zeros(row_major(1)).unwrap();
    let bytes = words.as_bytes_mut().unwrap();
    ViewMut::from_bytes(bytes, col_major((2, 2))).unwrap()[(0, 1)] = f16::ONE;
    assert_eq!(bytes[4..6], 0x3c00_u16.to_ne_bytes());
    let view = View::<f16, _>::from_bytes(bytes, row_major(4)).unwrap();
    assert_eq!((view.as_ptr().cast(), view[2]), (bytes.as_ptr(), f16::ONE));
    assert_eq!(view.as_bytes(), Some(&*bytes));
    assert_eq!(view.flip(ints!(0)).as_bytes(), None);
}

#[test]
fn bytes_that_are_no_elements_are_refused() {
    let mut words = Owned::<u32, _>::zeros(row_major(4)).unwrap();
    let bytes = words.as_bytes_mut().unwrap();
    let address = bytes.as_ptr().addr() + 2;
    assert_eq!(
        refusal(View::<f32, _>::from_bytes(&bytes[2..10], row_major(2))),
        format!(
            "View::from_bytes: address {address} is no multiple of 4, the alignment of the elements"
        )
    );
    assert_eq!(
        refusal(ViewMut::<f32, _>::from_bytes(&mut bytes[..9], row_major(2))),
        "ViewMut::from_bytes: 9 bytes are no whole number of 4-byte elements"
    );
    assert_eq!(
        refusal(View::<f32, _>::from_bytes(bytes, row_major(5))),
        "View::from_bytes: the layout needs 5 elements, but the buffer holds 4"
    );
    assert!(refusal(ViewMut::<f32, _>::from_bytes(bytes, Layout::new(2, 0))).contains("overlap"));
}

#[test]
fn no_bytes_are_never_misaligned() {
    assert_eq!(View::<f64, _>::from_bytes(&[], row_major((0, 3))).unwrap().size(), 0);
    assert_eq!(ViewMut::<f64, _>::from_bytes(&mut [], row_major(0)).unwrap().size(), 0);
}
