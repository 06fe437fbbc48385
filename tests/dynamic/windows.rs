//! Each element of a part of a layout is the parent's element at the matching coordinate.

use proptest::collection::vec;
use tile_algebra::dynamic::{DynLayout, DynPattern, DynSwizzle};

use crate::random::{check, layouts};
use crate::reference::{layout, moved_values, values};

/// The offsets of `parent` at the given indices of each mode, first mode fastest.
pub fn gather(parent: &DynLayout, indices: &[Vec<usize>]) -> Vec<isize> {
    indices.iter().enumerate().fold(vec![0], |faster, (mode, indices)| {
        let offsets = values(&parent.mode(mode));
        let shifted =
            |&index: &usize| faster.iter().map(|o| o + offsets[index]).collect::<Vec<_>>();
        indices.iter().flat_map(shifted).collect()
    })
}

#[test]
fn slices_and_tails() {
    check((layouts(4), vec((0..5_usize, 0..9_usize), 4)), |(a, windows)| {
        let (origin, extent): (Vec<_>, Vec<_>) = windows[..a.rank()].iter().copied().unzip();
        let clamped = |extent: &[usize]| -> Vec<Vec<usize>> {
            let modes = a.mode_sizes_vec().into_iter().enumerate();
            modes.map(|(k, size)| (origin[k]..size).take(extent[k]).collect()).collect()
        };
        if let Ok(tail) = a.try_tail(&origin[..]) {
            assert_eq!(moved_values(&tail), gather(&a, &clamped(&a.mode_sizes_vec())));
        }
        let Ok(window) = a.try_slice(&origin[..], &extent[..]) else {
            assert!(
                a.depth() > 1 || origin.iter().zip(a.mode_sizes_vec()).any(|(&o, size)| o > size)
            );
            return false;
        };
        assert_eq!(moved_values(&window), gather(&a, &clamped(&extent)));
        assert!(window.0.mode_sizes_vec().into_iter().eq(clamped(&extent).iter().map(Vec::len)));
        true
    });
}

#[test]
fn fixed_coordinates() {
    check((layouts(4), vec(proptest::option::of(0..3_usize), 4)), |(a, entries)| {
        let entries = &entries[..a.rank()];
        let coord: DynPattern =
            entries.iter().map(|e| e.map_or((..).into(), DynPattern::from)).collect();
        let Ok(part) = a.try_fix(coord) else { return false };
        let modes = entries.iter().zip(a.mode_sizes_vec());
        let indices: Vec<_> =
            modes.map(|(e, size)| e.map_or((0..size).collect(), |i| vec![i])).collect();
        assert_eq!(moved_values(&part), gather(&a, &indices));
        true
    });
}

#[test]
fn windows_of_a_fractal_layout_are_exact_or_refused() {
    let nz = layout("((16,2),(16,3)):((16,256),(1,512))");
    assert_eq!(nz.slice((16, 32), (64, 64)), (layout("((16,1),(16,1)):((16,256),(1,512))"), 1280));
    assert_eq!(nz.slice((0, 0), (5, 5)), (layout("(5,5):(16,1)"), 0));
    assert_eq!(nz.slice((8, 0), (32, 16)), (layout("(24,(16,1)):(16,(1,512))"), 128));
    assert_eq!(nz.tail(((1, 1), (0, 2))), (layout("((15,1),(16,1)):((16,256),(1,512))"), 1296));
    let error = nz.try_slice((0, 8), (16, 16)).unwrap_err();
    assert_eq!(error.to_string(), "slice: a window at 8 of extent 16 cuts across blocks of 16");
}

#[test]
fn batch_matches_on_structure_and_checks_the_index() {
    assert!(layout("(5,(2,3)):(6,(3,1))").try_batch(5).is_err());
    for unbatched in ["5:1", "(5,6):(6,1)", "((5,1),(2,3)):((6,0),(3,1))", "():()"] {
        assert!(layout(unbatched).try_batch(0).is_err(), "{unbatched}");
    }
    assert_eq!(layout("(2,(2,3),4):(24,(3,1),6)").batch(1), (layout("((2,3),4):((3,1),6)"), 24));
}

#[test]
fn squeezing_never_drops_an_element_or_leaves_an_empty_mode() {
    let nested = layout("((1,1),(2,3),1):((0,0),(3,1),0)");
    assert_eq!(nested.squeeze([2, 1, 0, 0]), layout("(2,3):(3,1)"));
    assert_eq!(nested.squeeze_by(((1, 1), (1, 1), ..)), layout("((2,3),1):((3,1),0)"));
    assert!(nested.try_squeeze_exact([1]).is_err() && nested.try_squeeze_by((1, 1, 1)).is_err());
    assert_eq!(layout("(1,1):(0,0)").squeeze_by((1, 1)), layout("():()"));
}

#[test]
fn parts_of_a_swizzled_layout_keep_their_offset_inside() {
    let whole = DynSwizzle::new(2, 1, 2).over(layout("(10,2):(2,1)"));
    let (column, window) = (whole.fix((.., 1)), whole.slice((3, 0), (9, 2)));
    for row in 0..7 {
        assert_eq!(column.offset(row), whole.offset((row, 1)));
        assert_eq!(window.offset((row, 1)), whole.offset((row + 3, 1)));
    }
    assert_eq!(window.compose((2, 1)).offset(1), whole.offset((4, 0)));
}
