//! Typed layouts whose values are known only at run time, where the compiler cannot refuse for us.

use tile_algebra::{dynamic::DynLayout, layout::Refusal, prelude::*};

#[test]
fn a_composition_that_is_no_layout_is_refused() {
    let (outer, inner) = (Layout::new((4, 6, 8), (2, 3, 5)), Layout::new(6, 3));
    assert!((0..6).map(|i| outer.offset(inner.offset(i) as usize)).eq([0, 6, 7, 8, 9, 15]));
    assert!(matches!(outer.try_compose(inner).unwrap_err().reason(), Refusal::Straddles { .. }));
}

#[test]
fn a_composition_whose_modes_carry_is_refused() {
    let (outer, inner) = (Layout::new((6, 2), (1, 7)), Layout::new((3, 2), (2, 3)));
    assert_eq!(outer.offset(inner.offset(5) as usize), 8);
    assert!(matches!(outer.try_compose(inner).unwrap_err().reason(), Refusal::Carries { .. }));
    let by_value = DynLayout::from(outer).try_compose(inner);
    assert!(matches!(by_value.unwrap_err().reason(), Refusal::Carries { .. }));
}

#[test]
fn a_complement_that_would_leave_holes_is_refused() {
    assert!(Layout::new((2, 2), (1, 3)).try_complement_in(12).is_err());
}

#[test]
fn a_last_tile_is_refused_or_cut_short() {
    let data = [0, 1, 2, 3, 4, 5, 6, 7, -1];
    let eight = View::new(&data, row_major(8)).unwrap();
    for refused in [eight.try_logical_divide(3).err(), eight.into_dyn().try_logical_divide(3).err()]
    {
        assert!(matches!(refused.unwrap().reason(), Refusal::Overhang { reach: 8, size: 8, .. }));
    }
    assert!(View::new(&data[..8], row_major(8).logical_divide(3)).is_err());
    assert!(eight.tiles(3).tile(2).iter().eq(&[6, 7]));
}

#[test]
fn every_window_of_a_swizzled_layout_keeps_its_offsets() {
    let swizzle = Swizzle::<2, 1, -2>;
    let data: Vec<isize> = (0..32).collect();
    let view = View::new(&data, swizzle.over(Layout::new((10, 2), (2, 1)))).unwrap();
    for (top, left) in row_major((10, 2)).coordinates() {
        let window = view.slice((top, left), (3, 2));
        assert_eq!(window.mode_sizes(), [(10 - top).min(3), 2 - left]);
        for ((i, j), &offset) in window.indexed_iter() {
            assert_eq!(offset, swizzle.apply((2 * (top + i) + left + j) as isize));
        }
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_view_widens_narrow_indices_too() {
    let (rows, row) = ((1_i32 << 29) + 1, 1_i32 << 29);
    let nothings = [(); (1 << 31) + 4];
    assert!(View::new(&nothings[1..], layout!((rows, 4):(4, 1))).is_err());
    assert!(
        View::new(&nothings, layout!((rows, 4):(4, 1))).unwrap().get(ints!((row, 3))).is_some()
    );
    assert_eq!(DynLayout::new((rows, 4), (4, 1)).offset((row, 0)), 1 << 31);
}

#[test]
fn run_time_axes_are_checked() {
    let matrix = View::new(&[0; 6], DynLayout::row_major((2, 3))).unwrap();
    let missing = matrix.clone().try_broadcast_along(5, 4).unwrap_err();
    assert!(matches!(missing.reason(), Refusal::NoSuchMode { mode: 5, .. }));
}
