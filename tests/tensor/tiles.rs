//! Tiles cover their view exactly once.

use crate::support::{panic_message, refusal, seeded};
use proptest::prelude::*;
use tile_algebra::prelude::*;

/// Marks each element with its coordinate through the tiles, and checks that through the view.
fn tiles_cover<M: Extent, N: Extent>(
    mut view: ViewMut<u64, impl FixedRank>,
    shape: (M, N),
) -> bool {
    let mark = |row: usize, column: usize| (1 + 1000 * row + column) as u64;
    let Ok(tiles) = view.view_mut().try_tiles_mut(shape) else { return false };
    for ((i, j), mut tile) in tiles.into_iter().collect::<Vec<_>>() {
        assert_eq!(tile.max_extent(), shape);
        for (row, column) in col_major(tile.extent()).coordinates() {
            tile[(row, column)] += mark(i * shape.0.get() + row, j * shape.1.get() + column);
        }
    }
    let [rows, columns] = view.mode_sizes();
    assert!(
        col_major((rows, columns))
            .coordinates()
            .all(|(row, column)| view[(row, column)] == mark(row, column))
    );
    true
}

fn zeroed<L: FixedRank>(layout: L) -> Owned<u64, L> {
    Owned::zeros(layout).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..seeded() })]

    #[test]
    fn flat_layouts_take_any_tile(rows in 0..12usize, columns in 0..12usize, tile in (1..14usize, 1..14usize)) {
        prop_assert!(tiles_cover(zeroed(layout!((rows, columns):(-2, 30))).view_mut(), tile));
        prop_assert!(tiles_cover(zeroed(row_major((rows, columns))).view_mut(), ints!((4, 1))));
        prop_assert!(tiles_cover(zeroed(Swizzle::<2, 0, 2>.over(row_major((rows, columns)))).view_mut(), tile));
    }

    #[test]
    fn fractals_take_tiles_that_respect_their_blocks(rows in 0..40usize, columns in 0..14usize, tile in (1..20usize, 1..10usize)) {
        let aligned = tile.1 % 4 == 0 || 4 % tile.1 == 0 || columns <= tile.1.max(4);
        let mut matrix = zeroed(Nz::<u64>::layout(rows, columns));
        prop_assert_eq!(tiles_cover(matrix.view_mut(), tile), aligned);
    }

    #[test]
    fn tiles_take_tiles(rows in 1..30usize, columns in 1..14usize, inner in (1..7usize, 1..3usize)) {
        let mut matrix = zeroed(Nz::<u64>::layout(rows, columns));
        for (_, tile) in matrix.view_mut().tiles_mut(ints!((12, 8))) {
            prop_assert!(tiles_cover(tile, inner));
        }
    }
}

#[test]
fn a_tile_has_only_its_valid_coordinates() {
    let matrix = Owned::from_iter(0.., row_major((10, 5))).unwrap();
    let tiles = matrix.view().tiles(ints!((4, 4)));
    let edge = tiles.tile((2, 1));
    assert_eq!(
        (edge.size(), edge.get((1, 0)), edge.get((2, 0)), edge.get((0, 1))),
        (2, Some(&49), None, None)
    );
    assert!(edge.into_full().is_err() && tiles.try_tile((3, 0)).is_err());
    assert_eq!(
        tiles.tile((1, 0)).into_full().unwrap().plain().layout().to_string(),
        "(_4,_4):(5,_1)"
    );
    assert_eq!(panic_message(|| tiles.tile((0, 2))), "tile: index 2 is out of range for extent 2");
    assert_eq!(edge.slice((1, 0), ints!((3, 3))).max_extent(), ints!((3, 3)));
}

#[test]
fn bad_tile_shapes_are_named() {
    let matrix = Owned::<f16, _>::zeros(Nz::<f16>::layout(32, 48)).unwrap();
    assert_eq!(
        refusal(matrix.view().try_tiles((0, 16))),
        "tiles: expected a positive number, but found 0"
    );
    assert_eq!(
        refusal(matrix.view().try_tiles((16, 24))),
        "tiles: tiles of 24 cut across blocks of 16: one must be a multiple of the other"
    );
    assert_eq!(matrix.view().tiles((usize::MAX, usize::MAX)).tile((0, 0)).extent(), (32, 48));
}

#[test]
fn batched_formats_take_nested_tile_shapes() {
    let batches = Owned::from_fn(Nz::<u64>::batched(3, 20, 6), |(b, (r, c))| {
        (10_000 * b + 100 * r + c) as u64
    })
    .unwrap();
    let tiles = batches.view().tiles((2, (16, 4)));
    assert_eq!(tiles.grid(), (2, (2, 2)));
    let corner = tiles.tile((1, (1, 1)));
    assert_eq!((corner.extent(), corner.batch(0)[(3, 1)]), ((1, (4, 2)), 21_905));
}

#[test]
fn the_iterator_hands_out_each_tile_once_from_either_end() {
    let mut data = [0; 7];
    let mut tiles = ViewMut::new(&mut data, layout!(7:1)).unwrap().tiles_mut(2).into_iter();
    assert_eq!(tiles.len(), 4);
    let positions = [tiles.next_back(), tiles.nth(1), tiles.next(), tiles.next()]
        .map(|tile| tile.map(|tile| tile.0));
    assert_eq!(positions, [Some(3), Some(1), Some(2), None]);
}
