//! Writing, printing and evaluating layouts.

use crate::support::{offsets, panic_message, refusal};
use tile_algebra::prelude::*;

#[test]
fn notation_marks_static_values() {
    let (m, down) = (4, -3_i64);
    assert_eq!(layout!((6, 2):(8, -2)).to_string(), "(_6,_2):(_8,_-2)");
    assert_eq!(layout!((m, 8):(1, m)).to_string(), "(4,_8):(_1,4)");
    assert_eq!(layout!(({ m + 1 }, (2,)):(down, (0,))).to_string(), "(5,(_2)):(-3,(_0))");
    assert_eq!(format!("{:?}", layout!(8:1)), "_8:_1");
    assert_eq!(layout!((8):(1)).to_string(), "(_8):(_1)");
    assert_eq!(layout!(():()).to_string(), "():()");
}

#[test]
fn macros_name_types() {
    type Rows = Ints!(16);
    const COLUMNS: usize = 3;
    let m = 5;
    let _: Layout!((Rows, (?, const { COLUMNS })):(-1, (?, 0))) =
        layout!((16, (m, 3)):(-1, (m, 0)));
    let _: Ints!((.., ?)) = ints!((.., m));
}

#[test]
fn a_level_holds_twelve_modes() {
    let layout = row_major(ints!((2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2)));
    assert_eq!(layout.offset((1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1)), 2051);
    assert_eq!(layout.transpose().coalesce(), layout!(4096:1));
    assert_eq!(layout.fix((1, .., .., .., .., .., .., .., .., .., .., ..)).0.rank(), 11);
}

#[test]
fn every_kind_of_coordinate_agrees() {
    let three = 3;
    let layout = layout!(((2, three), 4):((12, -1), three));
    for index in 0..24 {
        let (i, j, k) = (index % 2, index / 2 % 3, index / 6);
        let expected = 12 * i as isize - j as isize + 3 * k as isize;
        assert_eq!(layout.offset(index), expected);
        assert_eq!(layout.offset(((i, j), k)), expected);
        assert_eq!(layout.offset((i + 2 * j, k)), expected);
        assert_eq!(layout.offset([i + 2 * j, k]), expected);
        assert_eq!(layout.offset(vec![i + 2 * j, k]), expected);
        assert_eq!(layout.coordinate(index), ((i, j), k));
    }
}

#[test]
fn each_index_is_checked_against_its_own_extent() {
    let layout = row_major((3, (2, 2)));
    assert_eq!(
        refusal(layout.try_offset((0, (2, 0)))),
        "offset: index 2 is out of range for extent 2"
    );
    assert_eq!(refusal(layout.try_offset((0, 4))), "offset: index 4 is out of range for extent 4");
    assert_eq!(refusal(layout.try_offset(12)), "offset: index 12 is out of range for extent 12");
    assert_eq!(
        refusal(layout.try_offset(vec![1])),
        "offset: expected 2 entries, one per mode, but found 1"
    );
    assert_eq!(
        panic_message(|| layout.offset((3, 0))),
        "offset: index 3 is out of range for extent 3"
    );
}

#[test]
fn size_queries_match_the_worked_examples() {
    fn all(layout: impl Mapping) -> [usize; 6] {
        [
            layout.size(),
            layout.capacity(),
            layout.cosize(),
            layout.rank(),
            layout.leaf_count(),
            layout.depth(),
        ]
    }
    assert_eq!(all(layout!((3, 4):(7, 1))), [12, 21, 18, 2, 2, 1]);
    assert_eq!(all(layout!(((16, 2), (16, 3)):((16, 256), (1, 512)))), [1536, 1536, 1536, 2, 4, 2]);
    assert_eq!(all(layout!(4:-1)), [4, 4, 4, 1, 1, 0]);
    assert_eq!(all(layout!(():())), [1, 0, 1, 0, 0, 1]);
    assert_eq!(all(layout!((0, 3):(1, 5))), [0, 15, 0, 2, 2, 1]);
}

#[test]
fn compact_orders() {
    assert_eq!(offsets(row_major((2, 3))), [0, 3, 1, 4, 2, 5]);
    assert_eq!(offsets(col_major((2, 3))), [0, 1, 2, 3, 4, 5]);
    assert_eq!(
        ordered(ints!(((2, 3), (4, 5))), ints!(((0, 2), (1, 3)))),
        layout!(((2, 3), (4, 5)):((1, 8), (2, 24)))
    );
    assert_eq!(ordered((2, 3, 4), ints!((2, 0, 1))).to_string(), "(2,3,4):(12,_1,3)");
}

#[test]
fn filtering_does_not_fill_an_empty_layout() {
    let none = 0;
    assert_eq!(
        refusal(layout!((3, none):(1, 0)).try_filter()),
        "filter: an extent of 0 leaves nothing to work on"
    );
    assert_eq!(layout!((none, 3):(1, 0)).filter().size(), 0);
}

#[test]
fn a_negative_extent_is_named() {
    let rows = -2;
    assert_eq!(panic_message(|| layout!(rows:1)), "-2 is out of range for an extent or an index");
}

#[test]
fn coordinate_tensors_mask_an_overhang() {
    let (rows, columns) = (10, 5);
    let divided =
        coordinate_tensor((rows, columns)).map(|layout| layout.zipped_divide(ints!((4, 4))));
    let data = row_major((rows, columns)).zipped_divide(ints!((4, 4)));
    let mut inside = Vec::new();
    for coordinate @ ((i, j), (tile_row, tile_column)) in data.coordinates() {
        assert_eq!(
            divided.at(coordinate),
            [4 * tile_row + i, 4 * tile_column + j].map(|index| index as isize)
        );
        inside.extend(divided.get(coordinate).map(|original| {
            assert_eq!(original, (4 * tile_row + i, 4 * tile_column + j));
            data.offset(coordinate)
        }));
    }
    inside.sort();
    assert!(inside.into_iter().eq(0..50));
}

#[test]
fn counting_coordinates_agrees_with_dividing() {
    fn check(layout: impl Mapping) {
        let by_division = |index| layout.coordinate(index);
        assert!(layout.coordinates().eq((0..layout.size()).map(by_division)));
        assert!(layout.coordinates().step_by(3).eq((0..layout.size()).step_by(3).map(by_division)));
        assert!(layout.coordinates().skip(2).eq((2..layout.size()).map(by_division)));
        assert!(layout.coordinates().rev().eq((0..layout.size()).rev().map(by_division)));
    }
    check(row_major((3, (1, 2), (), 2)));
    check(row_major((3, 0)));
    check(layout!(():()));
    check(Nz::<f32>::batched(2, 17, 3));
}
