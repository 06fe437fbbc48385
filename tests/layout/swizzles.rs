//! Swizzled layouts, and the bounds on their offsets.

use crate::support::{offsets, refusal};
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

proptest::proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn the_cosize_ends_at_the_largest_offset(extents in (0..7_usize, 1..7_usize, 1..4_usize), strides in (-9..40_isize, 0..40_isize, 0..90_isize)) {
        fn check(layout: impl FixedRank) {
            let all = offsets(layout);
            let span = all.iter().max().map_or(0, |highest| highest - all.iter().min().unwrap().min(&0) + 1);
            assert_eq!(layout.cosize(), span as usize, "{layout}");
        }
        let inner = Layout::new(extents, strides);
        check(Swizzle::<2, 1, 3>.over(inner));
        check(Swizzle::<2, 1, -2>.over(inner));
        check(Swizzle::<3, 0, 3>.over(inner).fix((.., extents.1 - 1, ..)).0);
    }
}

#[test]
fn swizzled_layouts_stay_static() {
    let stages =
        Swizzle::<3, 3, 3>.over(layout!((8, 64):(64, 1))).tile_to_shape(ints!((16, 64, 2)));
    assert_eq!(size_of_val(&stages.transpose().zipped_divide(ints!((2, 8))).upcast(ints!(4))), 0);
    assert_eq!(size_of_val(&Array::<u8, _>::zeros(stages)), 2048);

    let vector = stages.max_common_vector(stages.inner());
    assert_eq!((vector, stages.upcast(vector).swizzle()), (ints!(8), Swizzle::<3, 0, 3>));
}

#[test]
fn a_common_vector_divides_the_origin() {
    let inner = layout!((8, 64):(64, 1));
    for (start, vector) in [(0, 8), (8, 8), (12, 4), (2, 2), (5, 1)] {
        let window = Swizzle::<3, 3, 3>.over(inner).slice((0, start), ints!((8, 16))).0;
        assert_eq!(window.max_common_vector(window.inner()), vector);
        assert_eq!(window.max_common_vector(window), 16);
        assert_eq!(window.try_upcast(ints!(4)).is_ok(), vector >= 4);
    }
}
