//! Layouts and views of wider and narrower elements.

use crate::support::{refusal, seeded};
use proptest::prelude::*;
use tile_algebra::prelude::*;

#[test]
fn static_extents_stay_beside_a_pitch() {
    let pitch = 40;
    assert_eq!(layout!((8, 32):(pitch, 1)).upcast(ints!(4)), layout!((8, 8):({ 10 }, 1)));
    assert_eq!(layout!((8, 32):(pitch, 1)).downcast(ints!(2)), layout!((8, 64):({ 80 }, 1)));
    // This pitch would halve its extent, which the type has promised to keep.
    assert!(layout!((4, 2):({ 2 }, 1)).try_upcast(ints!(4)).is_err());
    assert_eq!(layout!(8:{ 1 }).upcast(ints!(4)).size(), 2);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_wide_view_holds_exactly_the_narrow_elements(shape in (0..5_usize, 1..9_usize), strides in (-9..13_isize, 0..3_isize)) {
        let data: Vec<u8> = (0..=255).collect();
        let narrow = View::with_origin(&data, 64, Layout::new(shape, strides)).unwrap();
        match narrow.try_recast::<[u8; 4]>() {
            Ok(wide) => {
                let (mut parts, mut elements): (Vec<_>, Vec<_>) = (wide.iter().flatten().collect(), narrow.iter().collect());
                parts.sort();
                elements.sort();
                prop_assert_eq!(parts, elements);
            }
            Err(_) => prop_assert!(strides.1 != 1 || shape.1 % 4 != 0 || strides.0 % 4 != 0),
        }
    }
}

#[test]
fn a_swizzled_view_is_recast_both_ways() {
    let mut halves = Array::from_fn(Swizzle::<3, 3, 3>.over(layout!((8, 64):(64, 1))), |(i, j)| {
        (100 * i + j) as u16
    });
    let right = halves.view_mut().local_tile(ints!((8, 32)), (0, 1)).recast::<[u16; 8]>();
    assert_eq!(right[(5, 2)], [548, 549, 550, 551, 552, 553, 554, 555]);
    assert!(right.recast::<u16>().fix((3, ..)).iter().copied().eq(332..364));
    assert!(
        refusal(halves.slice((0, 4), ints!((8, 8))).try_recast::<[u16; 8]>())
            .ends_with("4 is not divisible by 8")
    );
}

#[test]
fn a_misaligned_view_is_refused() {
    let words = [0_u32; 3];
    let bytes = View::from(&words).recast::<u8>();
    assert_eq!(bytes.slice((4,), (8,)).recast::<f32>().size(), 2);
    assert!(refusal(bytes.slice((2,), (8,)).try_recast::<f32>()).contains("no multiple of 4"));
}
