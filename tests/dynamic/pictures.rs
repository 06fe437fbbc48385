//! Text grids and SVG documents.

use tile_algebra::dynamic::{DynLayout, Picture, PictureError};
use tile_algebra::prelude::*;

use crate::reference::{layout, moved_values, sorted};

/// The text of each cell, row by row.
fn cells(picture: &Picture) -> Vec<Vec<String>> {
    let text = picture.to_string();
    let rows = text.lines().filter_map(|line| line.strip_suffix('|'));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().into()).collect()).collect()
}

#[test]
fn a_fractal_layout_shows_its_logical_extent() {
    let nz = Nz::<f32>::layout(3, 10);
    let rows = cells(&Picture::new(&nz).unwrap());
    assert_eq!(rows.len(), 3);
    assert_eq!(rows[1], ["8", "9", "10", "11", "12", "13", "14", "15", "136", "137"]);
}

#[test]
fn a_swizzle_spreads_a_column_over_the_banks() {
    let swizzled = Swizzle::<2, 0, 2>.over(layout!((4, 4):(4, 1)));
    let picture = Picture::new(&swizzled).unwrap().by_bank(2, 2, 4).unwrap();
    let column: Vec<_> = cells(&picture).into_iter().map(|row| row[0].clone()).collect();
    assert_eq!(column, ["0 B0", "5 B1", "10 B2", "15 B3"]);
    assert!(picture.to_svg().contains(">Sw&lt;2,0,2&gt; o "));
    let backwards = Picture::new(&layout("3:-1")).unwrap().by_bank(2, 4, 32).unwrap();
    assert_eq!(cells(&backwards), [["0  B0", "-1 B31", "-2 B31"]]);
}

#[test]
fn marks_agree_with_the_partitions() {
    let (matrix, threads) = (DynLayout::row_major((4, 6)), layout("(2,3):(3,1)"));
    let thread_values = layout("(6,4):(4,1)");
    let picture = || Picture::new(&matrix).unwrap();
    let marked = |picture: Picture, mark: String| {
        let cells = cells(&picture).concat();
        let mine = cells.iter().filter(|cell| cell.contains(&mark));
        mine.map(|cell| cell.split(' ').next().unwrap().parse().unwrap()).collect::<Vec<isize>>()
    };
    let sorted = |part| sorted(moved_values(&part));
    for n in 0..6 {
        let by_thread = marked(picture().by_thread(&threads).unwrap(), format!("T{n}"));
        assert_eq!(by_thread, sorted(matrix.local_partition(&threads, n)));
        let by_value = marked(picture().by_thread_value(&thread_values).unwrap(), format!("T{n}V"));
        assert_eq!(by_value, sorted(matrix.thread_partition(&thread_values, n)));
        let by_tile = marked(picture().by_tile(2, 2).unwrap(), format!("#{n}"));
        assert_eq!(by_tile, sorted(matrix.local_tile((2, 2), n)));
    }
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let draw = |text| Picture::new(&layout(text));
    assert_eq!(draw("(128,128):(1,128)").unwrap().to_svg().matches("<rect").count(), 1 + 128 * 128);
    assert!(matches!(draw("(128,129):(1,128)"), Err(PictureError::TooManyCells { .. })));
    assert!(matches!(draw("(0,1000000000):(1,1)"), Err(PictureError::TooManyCells { .. })));
    assert!(matches!(draw("():()"), Err(PictureError::Rank { rank: 0, .. })));
    let empty = draw("(0,3):(1,1)").unwrap().by_tile(2, 2).unwrap();
    assert_eq!(
        (empty.to_string(), empty.to_svg().matches("<rect").count()),
        ("(0,3):(1,1)".into(), 1)
    );

    let square = || draw("(2,2):(1,2)").unwrap();
    assert!(square().by_tile(0, 1).is_err() && square().by_bank(4, 4, 0).is_err());
    assert!(square().by_thread(&layout("(2,2):(1,4)")).is_err());
    assert!(square().by_thread_value(&layout("(2,2):(1,4)")).is_err());
    assert!(square().moved(isize::MAX).is_err());
}
