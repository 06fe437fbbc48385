//! Swizzled layouts, and the bounds on their offsets.

use crate::{offsets, refusal};
use tile_algebra::prelude::*;

#[test]
fn a_swizzle_is_its_own_inverse() {
    for offset in -300..300 {
        assert_eq!(Swizzle::<2, 1, 3>.apply(offset), offset ^ ((offset >> 4 & 3) << 1));
        assert_eq!(Swizzle::<2, 1, -3>.apply(offset), offset ^ ((offset >> 1 & 3) << 4));
        assert_eq!(Swizzle::<3, 0, 3>.apply(Swizzle::<3, 0, 3>.apply(offset)), offset);
    }
}

#[test]
fn views_are_bounded_by_the_swizzled_offsets() {
    let layout = Swizzle::<2, 1, -2>.over(layout!((10, 2):(2, 1)));
    let needed = offsets(layout).into_iter().max().unwrap() as usize + 1;
    assert!(needed > 20);
    let data: Vec<isize> = (0..needed as isize).collect();
    assert!(
        refusal(View::new(&data[..needed - 1], layout))
            .contains(&format!("needs {needed} elements"))
    );
    let column = View::new(&data, layout).unwrap().fix((.., 1));
    assert!(column.iter().copied().eq((0..10).map(|row| layout.offset((row, 1)))));
    assert_eq!(Owned::<u8, _>::zeros(layout).unwrap().storage().len(), needed);
}

#[test]
fn the_algebra_keeps_the_swizzle() {
    let layout = Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1)));
    let tensor = Array::from_fn(layout, |(i, j)| 10 * i + j);
    assert!(tensor.local_tile(ints!((2, 2)), (3, 1)).iter().eq(&[62, 72, 63, 73]));
    assert!(
        tensor.flip(ints!(0)).step_slice(ints!(0), (0, 8), 3).fix((.., 5)).iter().eq(&[75, 45, 15])
    );
}
